#include "compiler/ir/clone.h"

#include "compiler/ir/build.h"

void us_map_parameters(us_ir *ir, us_map *copies, LLVMValueRef from, LLVMValueRef to)
{
    for (unsigned i = 0; i < LLVMCountParams(from); i++)
        us_map_put(ir, copies, LLVMGetParam(from, i), LLVMGetParam(to, i));
}

LLVMValueRef us_clone_instruction(us_ir *ir, LLVMValueRef in)
{
    LLVMValueRef copy = LLVMInstructionClone(in);
    LLVMInsertIntoBuilder(ir->builder, copy);
    return copy;
}

LLVMValueRef us_clone_with(us_ir *ir, LLVMValueRef in, LLVMValueRef *operands)
{
    LLVMValueRef copy = us_clone_instruction(ir, in);
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        LLVMSetOperand(copy, i, operands[i]);
    return copy;
}

void us_drop_promises(LLVMValueRef in)
{
    switch (us_opcode(in)) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMShl:
    case LLVMTrunc:
        LLVMSetNSW(in, false);
        LLVMSetNUW(in, false);
        break;
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMLShr:
    case LLVMAShr: LLVMSetExact(in, false); break;
    case LLVMOr: LLVMSetIsDisjoint(in, false); break;
    case LLVMZExt:
    case LLVMUIToFP: LLVMSetNNeg(in, false); break;
    case LLVMGetElementPtr: LLVMGEPSetNoWrapFlags(in, 0); break;
    default: break;
    }
}

LLVMValueRef us_copy_of(const us_map *copies, LLVMValueRef value)
{
    LLVMValueRef copy = us_map_get(copies, value);
    return copy ? copy : value;
}

static void connect(const us_map *copies, LLVMValueRef in)
{
    LLVMValueRef copy = us_map_get(copies, in);
    if (us_opcode(in) != LLVMPHI) {
        for (int i = 0; i < LLVMGetNumOperands(in); i++)
            LLVMSetOperand(copy, i, us_copy_of(copies, LLVMGetOperand(in, i)));
        return;
    }
    for (unsigned i = 0; i < LLVMCountIncoming(in); i++) {
        LLVMBasicBlockRef from = us_map_get(copies, LLVMGetIncomingBlock(in, i));
        LLVMValueRef value = us_copy_of(copies, LLVMGetIncomingValue(in, i));
        if (from)
            LLVMAddIncoming(copy, &value, &from, 1);
    }
}

LLVMBasicBlockRef us_clone_blocks(us_ir *ir, LLVMBasicBlockRef start, LLVMValueRef function,
                                  us_map *copies)
{
    US_LIST(LLVMBasicBlockRef) blocks = {0};
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    US_PUSH(&ir->arena, blocks, start);
    us_map_put(ir, copies, start, LLVMAppendBasicBlockInContext(ir->context, function, ""));
    for (unsigned b = 0; b < blocks.count; b++) {
        LLVMPositionBuilderAtEnd(ir->builder, us_map_get(copies, blocks.at[b]));
        US_EACH_IN_BLOCK (blocks.at[b], in) {
            us_map_put(ir, copies, in,
                       us_opcode(in) == LLVMPHI ? LLVMBuildPhi(ir->builder, LLVMTypeOf(in), "")
                                                : us_clone_instruction(ir, in));
        }
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(blocks.at[b]);
        for (unsigned i = 0; i < LLVMGetNumSuccessors(branch); i++) {
            LLVMBasicBlockRef next = LLVMGetSuccessor(branch, i);
            if (us_map_get(copies, next))
                continue;
            us_map_put(ir, copies, next, LLVMAppendBasicBlockInContext(ir->context, function, ""));
            US_PUSH(&ir->arena, blocks, next);
        }
    }
    for (unsigned b = 0; b < blocks.count; b++)
        US_EACH_IN_BLOCK (blocks.at[b], in)
            connect(copies, in);
    return us_map_get(copies, start);
}
