/* masks.c: carries masks between blocks as full-width lanes, where the processor has no mask
 * registers.
 *
 *   before:  %m = phi <8 x i1>      after:  %w = phi <8 x i32>
 *                                           %m = icmp slt %w, 0
 *
 * LLVM would pack such a mask into 16-bit lanes at the end of each block, and unpack it in the
 * next. Run last, since instcombine undoes it. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"

static bool is_mask(const us_cpu_kernel *k, LLVMValueRef value)
{
    return LLVMTypeOf(value) == LLVMVectorType(k->ir->i1, k->width);
}

static LLVMValueRef narrow_before(us_ir *ir, LLVMValueRef wide, LLVMValueRef in)
{
    while (us_opcode(in) == LLVMPHI)
        in = LLVMGetNextInstruction(in);
    us_build_before(ir, in);
    return LLVMBuildICmp(ir->builder, LLVMIntSLT, wide, LLVMConstNull(LLVMTypeOf(wide)), "");
}

static LLVMValueRef widen_at_end(us_ir *ir, LLVMValueRef mask, LLVMTypeRef type,
                                 LLVMBasicBlockRef block)
{
    us_build_before(ir, LLVMGetBasicBlockTerminator(block));
    return LLVMBuildSExt(ir->builder, mask, type, "");
}

static void widen_phi(us_ir *ir, LLVMValueRef phi, LLVMTypeRef type)
{
    us_build_before(ir, phi);
    LLVMValueRef wide = LLVMBuildPhi(ir->builder, type, "");
    us_map by_block = {0};
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, i);
        LLVMValueRef value = us_map_get(&by_block, from);
        value = value ? value : widen_at_end(ir, LLVMGetIncomingValue(phi, i), type, from);
        us_map_put(ir, &by_block, from, value);
        LLVMAddIncoming(wide, &value, &from, 1);
    }
    us_replace(phi, narrow_before(ir, wide, phi));
}

static void widen_across_blocks(us_ir *ir, LLVMValueRef mask, LLVMTypeRef type)
{
    LLVMBasicBlockRef home = LLVMGetInstructionParent(mask);
    us_values users = {0};
    US_EACH_USE (mask, use) {
        if (LLVMGetInstructionParent(LLVMGetUser(use)) != home)
            US_PUSH(&ir->arena, users, LLVMGetUser(use));
    }
    LLVMValueRef wide = users.count ? widen_at_end(ir, mask, type, home) : NULL;
    for (unsigned u = 0; u < users.count; u++)
        for (int i = 0; i < LLVMGetNumOperands(users.at[u]); i++)
            if (LLVMGetOperand(users.at[u], i) == mask)
                LLVMSetOperand(users.at[u], i, narrow_before(ir, wide, users.at[u]));
}

void us_widen_masks(const us_cpu_kernel *k, LLVMValueRef function)
{
    us_ir *ir = k->ir;
    bool narrow = !k->has_sub_groups && k->width * 32 > k->target.vector_bits;
    LLVMTypeRef type = LLVMVectorType(narrow ? ir->i16 : ir->i32, k->width);
    us_values masks = {0};
    US_EACH_INSTRUCTION (function, in) {
        if (us_opcode(in) == LLVMPHI && is_mask(k, in))
            US_PUSH(&ir->arena, masks, in);
    }
    while (masks.count)
        widen_phi(ir, masks.at[--masks.count], type);
    US_EACH_INSTRUCTION (function, in) {
        if (is_mask(k, in))
            US_PUSH(&ir->arena, masks, in);
    }
    while (masks.count)
        widen_across_blocks(ir, masks.at[--masks.count], type);
}
