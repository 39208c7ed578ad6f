/* scalar.c: lowers our own calls in an item function that runs one item at a time. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/kernel.h"
#include "compiler/cpu/math.h"
#include "compiler/ir/build.h"

LLVMValueRef us_build_scalar_check(us_ir *ir, LLVMValueRef call, LLVMValueRef *operands,
                                   LLVMValueRef active)
{
    us_lanes *arguments = US_NEW(&ir->arena, us_lanes, LLVMGetNumArgOperands(call));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        arguments[i] = (us_lanes){us_splat(ir, operands[i], 1), .base = operands[i]};
    LLVMValueRef result = us_check_widen(ir, call, arguments, us_splat(ir, active, 1), 1);
    return result ? LLVMBuildExtractElement(ir->builder, result, us_i32(ir, 0), "") : NULL;
}

static LLVMValueRef accumulate(us_ir *ir, LLVMValueRef call, LLVMValueRef *operands)
{
    LLVMValueRef old = LLVMBuildLoad2(ir->builder, LLVMTypeOf(call), operands[0], "");
    LLVMBuildStore(ir->builder, us_build_op(ir, us_constant_operand(call, 2), old, operands[1]),
                   operands[0]);
    return old;
}

static void lower_call(us_cpu_kernel *k, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    LLVMValueRef *operands = us_operands(ir, call);
    us_build_before(ir, call);
    if (us_is_intrinsic(call, US_SHAPED)) {
        us_replace(call, operands[0]);
    } else if (us_is_intrinsic(call, US_ACCUMULATE)) {
        us_replace(call, accumulate(ir, call, operands));
    } else if (us_is_intrinsic(call, "us.math")) {
        us_replace(call, us_cpu_build_math(ir, call, operands, 1, k->target.vector_bits));
    } else if (us_is_intrinsic(call, "us.check")) {
        us_split_before(ir, call);
        LLVMValueRef result = us_build_scalar_check(ir, call, operands, LLVMConstAllOnes(ir->i1));
        LLVMBuildBr(ir->builder, LLVMGetInstructionParent(call));
        us_replace(call, result);
    }
}

void us_lower_scalar(us_cpu_kernel *k, LLVMValueRef item)
{
    US_EACH_INSTRUCTION (item, in) {
        if (us_is_intrinsic(in, "us"))
            lower_call(k, in);
    }
}
