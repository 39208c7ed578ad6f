/* contraction.c: decides once which products are fused.
 *
 *   before:  %p = fmul contract %a, %b      after:  %s = llvm.fma(%a, %b, %c)
 *            %s = fadd contract %p, %c
 *
 * Left to the code generator, the choice would depend on unrolling and on the vector width. */
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"

static bool may_contract(LLVMValueRef in)
{
    return LLVMGetFastMathFlags(in) & LLVMFastMathAllowContract;
}

static bool is_sum(LLVMValueRef in)
{
    return (us_opcode(in) == LLVMFAdd || us_opcode(in) == LLVMFSub) && may_contract(in);
}

/* Fusing pays if it leaves no use of the product. */
static bool is_fusable(LLVMValueRef product)
{
    if (us_opcode(product) != LLVMFMul || !may_contract(product))
        return false;
    US_EACH_USE (product, use) {
        LLVMValueRef sum = LLVMGetUser(use);
        if (!is_sum(sum) || LLVMGetOperand(sum, 0) == LLVMGetOperand(sum, 1))
            return false;
    }
    return true;
}

static void fuse_sum(us_ir *ir, LLVMValueRef sum)
{
    unsigned side = !is_fusable(LLVMGetOperand(sum, 0));
    LLVMValueRef product = LLVMGetOperand(sum, side);
    if (!is_fusable(product))
        return;
    us_build_before(ir, sum);
    LLVMValueRef terms[] = {LLVMGetOperand(product, 0), LLVMGetOperand(product, 1),
                            LLVMGetOperand(sum, !side)};
    if (us_opcode(sum) == LLVMFSub)
        terms[side ? 0 : 2] = LLVMBuildFNeg(ir->builder, terms[side ? 0 : 2], "");
    us_replace(sum, us_intrinsic(ir, "llvm.fma", terms, 3));
}

static void settle_fmuladd(us_ir *ir, LLVMValueRef in, bool fuse)
{
    us_build_before(ir, in);
    LLVMValueRef a = LLVMGetOperand(in, 0), b = LLVMGetOperand(in, 1), c = LLVMGetOperand(in, 2);
    us_replace(in, fuse ? us_intrinsic(ir, "llvm.fma", US_VALUES(a, b, c))
                        : LLVMBuildFAdd(ir->builder, LLVMBuildFMul(ir->builder, a, b, ""), c, ""));
}

static LLVMValueRef without_flags(us_ir *ir, LLVMValueRef in)
{
    unsigned count = LLVMGetNumOperands(in);
    LLVMValueRef *operands = us_operands(ir, in);
    if (us_opcode(in) == LLVMCall)
        return LLVMBuildCall2(ir->builder, LLVMGetCalledFunctionType(in), LLVMGetCalledValue(in),
                              operands, count - 1, "");
    if (us_opcode(in) != LLVMPHI)
        return us_build_like(ir, in, LLVMTypeOf(in), operands);
    LLVMValueRef phi = LLVMBuildPhi(ir->builder, LLVMTypeOf(in), "");
    for (unsigned i = 0; i < count; i++)
        LLVMAddIncoming(phi, &operands[i], (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(in, i)}, 1);
    return phi;
}

void us_fix_contraction(us_ir *ir, bool has_fma)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        /* Few processors fuse halves, and doing it exactly without them is slow. */
        bool fuse = has_fma && us_is_float(LLVMTypeOf(in)) &&
                    us_size_of(ir, us_scalar_type(LLVMTypeOf(in))) > 2;
        if (us_is_intrinsic(in, "llvm.fmuladd"))
            settle_fmuladd(ir, in, fuse);
        else if (fuse && is_sum(in))
            fuse_sum(ir, in);
    }
    /* Setting flags can only add some, so each such instruction is built again without. */
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (!LLVMCanValueUseFastMathFlags(in) || !LLVMGetFastMathFlags(in))
            continue;
        us_build_before(ir, in);
        us_replace(in, without_flags(ir, in));
    }
}
