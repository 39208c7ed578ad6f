/* branch.c: the rarely taken branches that checks are made of. */
#include "compiler/check/checker.h"

us_fork us_fork_before(us_ir *ir, LLVMValueRef in, LLVMValueRef usual_condition)
{
    us_fork fork = {.join = LLVMGetInstructionParent(in)};
    LLVMPositionBuilderAtEnd(ir->builder, us_split_before(ir, in));
    fork.rare = us_new_block(ir);
    fork.usual = us_new_block(ir);
    us_mark_likely(ir, LLVMBuildCondBr(ir->builder, usual_condition, fork.usual, fork.rare), true);
    LLVMPositionBuilderAtEnd(ir->builder, fork.usual);
    LLVMBuildBr(ir->builder, fork.join);
    LLVMPositionBuilderAtEnd(ir->builder, fork.rare);
    LLVMBuildBr(ir->builder, fork.join);
    return fork;
}

LLVMValueRef us_phi_of_two(us_ir *ir, LLVMValueRef a, LLVMBasicBlockRef from_a, LLVMValueRef b,
                           LLVMBasicBlockRef from_b)
{
    LLVMValueRef phi = LLVMBuildPhi(ir->builder, LLVMTypeOf(a), "");
    LLVMAddIncoming(phi, (LLVMValueRef[]){a, b}, (LLVMBasicBlockRef[]){from_a, from_b}, 2);
    return phi;
}

void us_build_after(us_ir *ir, LLVMValueRef in)
{
    do
        in = LLVMGetNextInstruction(in);
    while (us_opcode(in) == LLVMPHI);
    us_build_before(ir, in);
}

void us_build_at_end(us_ir *ir, LLVMBasicBlockRef block)
{
    LLVMPositionBuilderBefore(ir->builder, LLVMGetBasicBlockTerminator(block));
}
