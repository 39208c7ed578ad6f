#include "compiler/ir/cfg.h"

us_block *us_cfg_block(const us_cfg *cfg, LLVMBasicBlockRef block)
{
    return us_map_get(&cfg->by_llvm, block);
}

us_block *us_cfg_block_of(const us_cfg *cfg, LLVMValueRef value)
{
    return LLVMIsAInstruction(value) ? us_cfg_block(cfg, LLVMGetInstructionParent(value)) : NULL;
}

bool us_dominates(const us_block *above, const us_block *below)
{
    while (below && below->index > above->index)
        below = below->dominator;
    return below == above;
}

bool us_loop_holds(const us_loop *loop, const us_block *block)
{
    return !loop || (block && block->index >= loop->header->index && block->index <= loop->last);
}

bool us_block_leaves(const us_block *block, const us_loop *loop)
{
    for (unsigned i = 0; i < block->successors.count; i++)
        if (!us_loop_holds(loop, block->successors.at[i]))
            return true;
    return false;
}

LLVMValueRef us_loop_next(const us_loop *loop, LLVMValueRef phi)
{
    return LLVMGetIncomingValue(phi, LLVMGetIncomingBlock(phi, 0) == loop->header->dominator->llvm);
}

LLVMValueRef us_block_condition(const us_block *block)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->llvm);
    return LLVMIsABranchInst(branch) && LLVMIsConditional(branch) ? LLVMGetCondition(branch) : NULL;
}

static void take_order(us_cfg *cfg, us_blocks order)
{
    cfg->blocks = order;
    for (unsigned i = 0; i < order.count; i++)
        order.at[i]->index = i;
}

static us_block *add_block(us_ir *ir, us_cfg *cfg, LLVMBasicBlockRef llvm)
{
    us_block *block = US_NEW(&ir->arena, us_block, 1);
    block->llvm = llvm;
    us_map_put(ir, &cfg->by_llvm, llvm, block);
    return block;
}

static void find_reverse_postorder(us_ir *ir, us_cfg *cfg)
{
    us_blocks path = {0}, order = {0};
    US_PUSH(&ir->arena, path, add_block(ir, cfg, LLVMGetEntryBasicBlock(cfg->function)));
    while (path.count) {
        us_block *block = path.at[path.count - 1];
        LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->llvm);
        if (block->successors.count == LLVMGetNumSuccessors(branch)) {
            US_PUSH(&ir->arena, order, block);
            path.count--;
            continue;
        }
        LLVMBasicBlockRef target = LLVMGetSuccessor(branch, block->successors.count);
        us_block *next = us_cfg_block(cfg, target);
        if (!next) {
            next = add_block(ir, cfg, target);
            US_PUSH(&ir->arena, path, next);
        }
        US_PUSH(&ir->arena, block->successors, next);
        US_PUSH(&ir->arena, next->predecessors, block);
    }
    while (order.count)
        US_PUSH(&ir->arena, path, order.at[--order.count]);
    take_order(cfg, path);
}

static us_block *common_dominator(us_block *a, us_block *b)
{
    while (a != b) {
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

/* Cooper, Harvey and Kennedy's iteration. */
static void find_dominators(const us_cfg *cfg)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = 1; i < cfg->blocks.count; i++) {
            us_block *block = cfg->blocks.at[i], *found = NULL;
            for (unsigned p = 0; p < block->predecessors.count; p++) {
                us_block *from = block->predecessors.at[p];
                if (from->dominator || from->index == 0)
                    found = found ? common_dominator(found, from) : from;
            }
            changed |= block->dominator != found;
            block->dominator = found;
        }
    }
}

/* Walks back from the latches. A block that already has a loop lies in an inner one. */
static void find_loop(us_ir *ir, us_cfg *cfg, us_block *header)
{
    us_blocks work = {0};
    for (unsigned p = 0; p < header->predecessors.count; p++)
        if (us_dominates(header, header->predecessors.at[p]))
            US_PUSH(&ir->arena, work, header->predecessors.at[p]);
    if (!work.count)
        return;
    us_loop *loop = header->loop = US_NEW(&ir->arena, us_loop, 1);
    *loop = (us_loop){.header = header, .index = cfg->loops.count};
    US_PUSH(&ir->arena, cfg->loops, loop);
    while (work.count) {
        us_block *block = work.at[--work.count];
        us_loop *inner = block->loop;
        while (inner && inner->parent)
            inner = inner->parent;
        if (inner == loop)
            continue;
        if (inner) {
            inner->parent = loop;
            block = inner->header;
        } else {
            block->loop = loop;
        }
        for (unsigned p = 0; p < block->predecessors.count; p++)
            US_PUSH(&ir->arena, work, block->predecessors.at[p]);
    }
}

static bool nested_in(const us_loop *inner, const us_loop *outer)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner == outer;
}

/* A preorder of the dominator tree, in which what follows a loop hangs from its header, last. */
static void order_compactly(us_ir *ir, us_cfg *cfg)
{
    us_blocks *inside = US_NEW(&ir->arena, us_blocks, cfg->blocks.count);
    us_blocks *after = US_NEW(&ir->arena, us_blocks, cfg->blocks.count);
    for (unsigned i = cfg->blocks.count; i-- > 1;) {
        us_block *block = cfg->blocks.at[i];
        us_blocks *siblings = &inside[block->dominator->index];
        for (us_loop *left = block->dominator->loop; left && !nested_in(block->loop, left);
             left = left->parent)
            siblings = &after[left->header->index];
        US_PUSH(&ir->arena, *siblings, block);
    }
    us_blocks work = {0}, order = {0};
    US_PUSH(&ir->arena, work, cfg->blocks.at[0]);
    while (work.count) {
        us_block *block = work.at[--work.count];
        for (us_loop *loop = block->loop; loop; loop = loop->parent)
            loop->last = order.count;
        US_PUSH(&ir->arena, order, block);
        for (unsigned i = 0; i < after[block->index].count; i++)
            US_PUSH(&ir->arena, work, after[block->index].at[i]);
        for (unsigned i = 0; i < inside[block->index].count; i++)
            US_PUSH(&ir->arena, work, inside[block->index].at[i]);
    }
    take_order(cfg, order);
}

us_cfg *us_cfg_of(us_ir *ir, LLVMValueRef function)
{
    us_cfg *cfg = US_NEW(&ir->arena, us_cfg, 1);
    cfg->function = function;
    find_reverse_postorder(ir, cfg);
    find_dominators(cfg);
    for (unsigned i = cfg->blocks.count; i--;)
        find_loop(ir, cfg, cfg->blocks.at[i]);
    for (unsigned i = cfg->loops.count; i--;) {
        us_loop *loop = cfg->loops.at[i];
        loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
    }
    order_compactly(ir, cfg);
    return cfg;
}
