#include "compiler/nvptx/divergence.h"

#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/pointers.h"

/* Post-dominators, as positions in a walk backward from the end, which is position 0. */
typedef struct {
    us_blocks order;
    unsigned *position; /* by block index; 0 if the block never ends */
    unsigned *parent;   /* by position */
} post_dominators;

static unsigned common_ancestor(const post_dominators *tree, unsigned a, unsigned b)
{
    while (a != b) {
        if (a > b)
            a = tree->parent[a];
        else
            b = tree->parent[b];
    }
    return a;
}

static void reach(us_ir *ir, post_dominators *tree, us_block *block, unsigned from)
{
    if (tree->position[block->index])
        return;
    tree->position[block->index] = tree->order.count;
    tree->parent[tree->order.count] = from;
    US_PUSH(&ir->arena, tree->order, block);
}

static void find_joins(us_ir *ir, us_divergence *d)
{
    const us_blocks *blocks = &d->cfg->blocks;
    post_dominators tree = {.position = US_NEW(&ir->arena, unsigned, blocks->count),
                            .parent = US_NEW(&ir->arena, unsigned, blocks->count + 1)};
    US_PUSH(&ir->arena, tree.order, NULL);
    for (unsigned b = 0; b < blocks->count; b++)
        if (!blocks->at[b]->successors.count)
            reach(ir, &tree, blocks->at[b], 0);
    for (unsigned at = 1; at < tree.order.count; at++)
        for (unsigned i = 0; i < tree.order.at[at]->predecessors.count; i++)
            reach(ir, &tree, tree.order.at[at]->predecessors.at[i], at);

    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned at = 1; at < tree.order.count; at++) {
            const us_blocks *next = &tree.order.at[at]->successors;
            unsigned parent = tree.parent[at];
            for (unsigned i = 0; i < next->count; i++)
                parent = common_ancestor(&tree, parent, tree.position[next->at[i]->index]);
            changed |= parent != tree.parent[at];
            tree.parent[at] = parent;
        }
    }
    for (unsigned at = 1; at < tree.order.count; at++)
        d->forks[tree.order.at[at]->index].join = tree.order.at[tree.parent[at]];
}

static void find_region(us_ir *ir, us_divergence *d, const us_block *block)
{
    us_fork *fork = &d->forks[block->index];
    us_map seen = {0};
    for (unsigned done = 0; block;
         block = done < fork->region.count ? fork->region.at[done++] : NULL)
        for (unsigned i = 0; i < block->successors.count; i++) {
            us_block *next = block->successors.at[i];
            if (next == fork->join || us_map_get(&seen, next))
                continue;
            us_map_put(ir, &seen, next, next);
            US_PUSH(&ir->arena, fork->region, next);
            d->forks[next->index].conditional = true;
        }
}

unsigned us_varies_by(const us_divergence *d, LLVMValueRef value)
{
    const unsigned *by = us_map_get(&d->values, value);
    return by ? *by : 0;
}

static bool raise(us_ir *ir, us_divergence *d, LLVMValueRef value, unsigned by)
{
    if (!(by & ~us_varies_by(d, value)))
        return false;
    unsigned *known = us_map_get(&d->values, value);
    if (!known)
        us_map_put(ir, &d->values, value, known = US_NEW(&ir->arena, unsigned, 1));
    *known |= by;
    return true;
}

static unsigned derive(const us_divergence *d, LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    us_builtin builtin = us_builtin_of(in);
    if (builtin == US_GLOBAL_ID || builtin == US_LOCAL_ID)
        return US_BY_X << us_constant_operand(in, 0);
    if (builtin == US_LOCAL_INDEX || op == LLVMAlloca)
        return US_BY_IDS;
    /* A flat kernel has no groups, and the items of any other thread are of one group. */
    if (builtin == US_GROUP_FOLD && us_constant_operand(in, 2) == US_FOLD_REDUCE)
        return 0;
    if (!us_is_pure(in) && op != LLVMPHI && !LLVMIsATerminatorInst(in) && !us_is_plain_access(in))
        return US_BY_IDS | US_BY_DATA;

    unsigned by = 0;
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        by |= us_varies_by(d, LLVMGetOperand(in, i));
    return by && (op == LLVMLoad || us_is_float(LLVMTypeOf(in))) ? by | US_BY_DATA : by;
}

/* Items bring different values to the join: through its phis, and from the blocks that they may
 * have run a different number of times on the way. */
static void mark_join(us_ir *ir, us_divergence *d, const us_fork *fork)
{
    if (!fork->join)
        return;
    US_EACH_IN_BLOCK (fork->join->llvm, in)
        if (us_opcode(in) == LLVMPHI)
            raise(ir, d, in, fork->parts);
    for (unsigned i = 0; i < fork->region.count; i++) {
        const us_block *block = fork->region.at[i];
        if (us_dominates(block, fork->join) && us_loop_holds(block->loop, fork->join))
            US_EACH_IN_BLOCK (block->llvm, in)
                if (!LLVMIsATerminatorInst(in))
                    raise(ir, d, in, fork->parts);
    }
}

static bool visit(us_ir *ir, us_divergence *d, const us_block *block)
{
    bool changed = false;
    US_EACH_IN_BLOCK (block->llvm, in)
        changed |= raise(ir, d, in, derive(d, in));
    us_fork *fork = &d->forks[block->index];
    unsigned parts = us_varies_by(d, LLVMGetBasicBlockTerminator(block->llvm));
    if (parts != fork->parts) {
        if (!fork->parts)
            find_region(ir, d, block);
        fork->parts = parts;
        mark_join(ir, d, fork);
    }
    return changed;
}

us_divergence *us_divergence_of(us_ir *ir, LLVMValueRef function)
{
    us_divergence *d = US_NEW(&ir->arena, us_divergence, 1);
    d->cfg = us_cfg_of(ir, function);
    d->forks = US_NEW(&ir->arena, us_fork, d->cfg->blocks.count);
    find_joins(ir, d);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned b = 0; b < d->cfg->blocks.count; b++)
            changed |= visit(ir, d, d->cfg->blocks.at[b]);
    }
    return d;
}

bool us_fork_repeats(const us_divergence *d, const us_block *block)
{
    const us_blocks *region = &d->forks[block->index].region;
    for (unsigned i = 0; i < region->count; i++)
        if (region->at[i] == block)
            return true;
    return false;
}
