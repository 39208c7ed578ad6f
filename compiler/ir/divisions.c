/* divisions.c: a GPU does not trap on a division, and a vector divides in inactive lanes too.
 *
 *   before:  %q = udiv %a, %b      after:  %q = udiv %a, (%b == 0 ? 1 : %b)
 *
 * A signed division also takes the dividend 0 for INT_MIN / -1, which keeps a uniform divisor
 * uniform. */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/passes.h"

static void guard(us_ir *ir, LLVMValueRef in, bool is_signed)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef divisor = LLVMGetOperand(in, 1);
    LLVMTypeRef type = LLVMTypeOf(in);
    if (LLVMIsAConstantInt(divisor) && !LLVMIsNull(divisor) && divisor != LLVMConstAllOnes(type))
        return;
    us_build_before(ir, in);
    divisor = LLVMBuildFreeze(b, divisor, "");
    LLVMValueRef safe = us_build_op(ir, US_OP_UMAX, divisor, us_const_int(type, 1));
    if (is_signed) {
        LLVMValueRef dividend = LLVMBuildFreeze(b, LLVMGetOperand(in, 0), "");
        LLVMValueRef overflows = LLVMBuildAnd(
            b, LLVMBuildICmp(b, LLVMIntEQ, dividend, us_op_identity(US_OP_SMAX, type), ""),
            LLVMBuildICmp(b, LLVMIntEQ, divisor, LLVMConstAllOnes(type), ""), "");
        LLVMSetOperand(in, 0, LLVMBuildSelect(b, overflows, LLVMConstNull(type), dividend, ""));
    }
    LLVMSetOperand(in, 1, safe);
}

void us_guard_divisions(us_ir *ir, LLVMValueRef function)
{
    US_EACH_INSTRUCTION (function, in) {
        if (us_is_division(in))
            guard(ir, in, us_opcode(in) == LLVMSDiv || us_opcode(in) == LLVMSRem);
    }
}
