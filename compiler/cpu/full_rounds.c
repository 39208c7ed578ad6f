/* full_rounds.c: runs a loop without masks for as long as no lane leaves it.
 *
 *   before:  do work while ((i += step) < n)     after:  do work while (all((i += step) < n))
 *                                                        if (i < n)
 *                                                            do work while ((i += step) < n)
 *
 * That is for loops which lanes leave by their ids, as in a stride over the grid or the group. They
 * leave together or a round apart, so nearly all the work is done in the first copy. */
#include "compiler/cpu/cost.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"

enum { MAX_SIZE = 200 };

/* The block that both repeats the loop and is its only way out, or NULL. */
static const us_block *deciding_block(const us_cfg *cfg, const us_loop *loop)
{
    const us_block *found = NULL;
    unsigned size = 0;
    for (unsigned b = loop->header->index; b <= loop->last; b++) {
        const us_block *block = cfg->blocks.at[b];
        US_EACH_IN_BLOCK (block->llvm, in)
            size++;
        if (!us_block_leaves(block, loop))
            continue;
        if (found || !us_block_condition(block) ||
            (block->successors.at[0] != loop->header && block->successors.at[1] != loop->header))
            return NULL;
        found = block;
    }
    return size <= MAX_SIZE ? found : NULL;
}

bool us_has_full_rounds(const us_shapes *s, const us_loop *loop)
{
    const us_block *latch = us_end_of(s, loop)->divergent ? deciding_block(s->cfg, loop) : NULL;
    LLVMValueRef test = latch ? us_block_condition(latch) : NULL;
    return test && us_opcode(test) == LLVMICmp &&
           us_shape_of(s, LLVMGetOperand(test, 0)).kind <= US_SHAPE_ADDRESS &&
           us_shape_of(s, LLVMGetOperand(test, 1)).kind <= US_SHAPE_ADDRESS;
}

static void put_copy_in_front(us_ir *ir, const us_cfg *cfg, const us_loop *loop)
{
    LLVMBuilderRef b = ir->builder;
    const us_block *latch = deciding_block(cfg, loop);
    unsigned repeats = latch->successors.at[1] == loop->header;
    LLVMBasicBlockRef entry = loop->header->dominator->llvm,
                      exit = LLVMGetSuccessor(LLVMGetBasicBlockTerminator(latch->llvm), !repeats);
    LLVMBasicBlockRef before = us_split_before(ir, LLVMGetBasicBlockTerminator(entry));
    LLVMBasicBlockRef between = LLVMAppendBasicBlockInContext(ir->context, cfg->function, "");
    us_map copies = {0};
    us_map_put(ir, &copies, entry, before);
    us_map_put(ir, &copies, exit, between);
    LLVMBasicBlockRef header = us_clone_blocks(ir, loop->header->llvm, cfg->function, &copies);
    LLVMPositionBuilderAtEnd(b, before);
    LLVMBuildBr(b, header);

    LLVMValueRef branch = LLVMGetBasicBlockTerminator(us_map_get(&copies, latch->llvm));
    LLVMValueRef test = LLVMGetCondition(branch);
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
    us_build_before(ir, branch);
    LLVMValueRef goes_on = LLVMBuildICmp(b, repeats ? us_opposite(predicate) : predicate,
                                         LLVMGetOperand(test, 0), LLVMGetOperand(test, 1), "");
    LLVMBuildCondBr(b, us_call(ir, US_ALL, ir->i1, US_VALUES(goes_on)), header, between);
    us_replace(branch, NULL);
    LLVMPositionBuilderAtEnd(b, between);
    LLVMBuildCondBr(b, goes_on, entry, exit);

    for (LLVMValueRef phi = LLVMGetFirstInstruction(loop->header->llvm); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi))
        LLVMSetOperand(phi, LLVMGetIncomingBlock(phi, 0) != entry,
                       us_copy_of(&copies, us_loop_next(loop, phi)));
    for (LLVMValueRef phi = LLVMGetFirstInstruction(exit); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi)) {
        LLVMValueRef value = us_copy_of(&copies, LLVMGetIncomingValue(phi, 0));
        LLVMAddIncoming(phi, &value, &between, 1);
    }
}

/* Inner loops come first, so a loop that holds one that is chosen is seen to. */
static unsigned choose_loops(const us_shapes *s, const us_loop **chosen)
{
    unsigned count = 0;
    for (unsigned i = 0; i < s->cfg->loops.count; i++) {
        const us_loop *loop = s->cfg->loops.at[i];
        bool wanted = us_has_full_rounds(s, loop);
        for (unsigned j = 0; j < count && wanted; j++)
            wanted = !us_loop_holds(loop, chosen[j]->header);
        if (wanted)
            chosen[count++] = loop;
    }
    return count;
}

bool us_split_off_full_rounds(us_cpu_kernel *k, us_region *region)
{
    us_ir *ir = k->ir;
    if (region->plan.width == 1 || !region->whole)
        return false;
    const us_shapes *s = us_shapes_of(k, us_cfg_of(ir, region->whole), region->plan);
    const us_loop **loops = US_NEW(&ir->arena, const us_loop *, s->cfg->loops.count);
    unsigned count = choose_loops(s, loops);
    if (count && region->part == region->whole)
        region->item = region->part = us_copy_item_function(k, region->whole, &(us_map){0});
    for (unsigned i = 0; i < count; i++)
        put_copy_in_front(ir, s->cfg, loops[i]);
    return count;
}
