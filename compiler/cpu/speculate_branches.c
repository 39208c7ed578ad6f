/* speculate_branches.c: a version of a region for the units in which all items go the usual way.
 *
 *   before:  if (x < n && y < n) work      after:  guard:  x < n && y < n, in every lane
 *                                                  whole:  work
 *
 * It takes the branches that compare ids, since those can be decided before the region runs, and
 * differ only at the edges of a range. Without them the work needs no masks. */
#include "compiler/cpu/guard.h"
#include "compiler/ir/build.h"

enum { MAX_GUESSES = 64, LOOP_WEIGHT = 8 };

typedef struct {
    const us_block *block;
    unsigned successor;
    LLVMValueRef limit, step; /* of a loop: the guess is right if limit <= step. Else NULL. */
} guess;

/* The work that only this way out of the block leads to. */
static unsigned work_behind(const us_cfg *cfg, const us_block *block, unsigned successor)
{
    const us_block *start = block->successors.at[successor];
    unsigned work = 0;
    for (unsigned b = start->index; b < cfg->blocks.count && start->predecessors.count == 1; b++) {
        const us_block *behind = cfg->blocks.at[b];
        if (!us_dominates(start, behind))
            continue;
        US_EACH_IN_BLOCK (behind->llvm, in) {
            if (behind == start && us_is_rare_call(in))
                return 0;
            if (!LLVMIsATerminatorInst(in))
                work += behind->loop == block->loop ? 1 : LOOP_WEIGHT;
        }
    }
    return work;
}

static bool guess_direction(const us_shapes *s, const us_block *block, guess *out)
{
    LLVMValueRef condition = us_block_condition(block);
    if (us_is_unanimous(s, condition) || !us_can_evaluate(s->kernel->ir, condition))
        return false;
    unsigned first = work_behind(s->cfg, block, 0), second = work_behind(s->cfg, block, 1);
    *out = (guess){.block = block, .successor = second > first};
    return first != second && us_holds_in_runs(s, condition, out->successor == 0);
}

static bool is_one_of(const us_shapes *s, LLVMValueRef value, us_item_parameter first)
{
    for (unsigned d = 0; d < 3; d++)
        if (value == LLVMGetParam(s->cfg->function, first + d))
            return true;
    return false;
}

/* True if `value` is an id, or `sum`, or chosen from such values. */
static bool only_advances(const us_shapes *s, LLVMValueRef value, LLVMValueRef position,
                          LLVMValueRef sum, unsigned depth)
{
    LLVMOpcode op = us_opcode(value);
    if (value == sum || is_one_of(s, value, US_ITEM_GLOBAL_ID))
        return true;
    if (!depth || (op != LLVMPHI && op != LLVMSelect))
        return false;
    for (int i = op == LLVMSelect; i < LLVMGetNumOperands(value); i++) {
        LLVMValueRef choice = LLVMGetOperand(value, i);
        if (choice != position && !only_advances(s, choice, position, sum, depth - 1))
            return false;
    }
    return true;
}

/* A loop that strides over the grid runs once if the grid covers its range. DPC++ wraps kernels of
 * odd sizes in such a loop, to round their range up. */
static bool guess_single_round(const us_shapes *s, const us_block *block, guess *out)
{
    LLVMValueRef compare = us_block_condition(block);
    if (us_opcode(compare) != LLVMICmp || !block->loop || block->loop->parent)
        return false;
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
    unsigned side = predicate == LLVMIntUGT || predicate == LLVMIntULE;
    LLVMValueRef sum = LLVMGetOperand(compare, side), limit = LLVMGetOperand(compare, !side);
    if (predicate < LLVMIntUGT || predicate > LLVMIntULE || us_opcode(sum) != LLVMAdd ||
        !us_is_unanimous(s, limit) || !us_can_evaluate(s->kernel->ir, limit))
        return false;
    unsigned step = is_one_of(s, LLVMGetOperand(sum, 1), US_ITEM_GLOBAL_SIZE);
    *out = (guess){block, .successor = predicate == LLVMIntULT || predicate == LLVMIntUGT,
                   .limit = limit, .step = LLVMGetOperand(sum, step)};
    /* A position that starts as an id and only grows by the step cannot make the sum wrap. */
    enum { DEPTH = 4 };
    LLVMValueRef position = LLVMGetOperand(sum, !step);
    return is_one_of(s, out->step, US_ITEM_GLOBAL_SIZE) && us_opcode(position) == LLVMPHI &&
           only_advances(s, position, position, sum, DEPTH) &&
           s->kernel->variant->known.facts & US_FACT_IDS_FIT_INT;
}

static void follow(const us_cpu_kernel *k, us_region *region, const guess *guesses, unsigned count)
{
    us_ir *ir = k->ir;
    us_map copies = {0};
    us_begin_guard(k, region, &copies);
    for (const guess *g = guesses; g < guesses + count; g++) {
        LLVMValueRef value = us_evaluate(ir, region, region->item,
                                         g->limit ? g->limit : us_block_condition(g->block));
        if (g->limit)
            value = LLVMBuildICmp(ir->builder, LLVMIntULE, value,
                                  us_evaluate(ir, region, region->item, g->step), "");
        us_require(ir, value, g->limit || g->successor == 0);
        LLVMSetCondition(LLVMGetBasicBlockTerminator(us_map_get(&copies, g->block->llvm)),
                         us_const_int(ir->i1, g->successor == 0));
    }
}

bool us_speculate_branches(us_cpu_kernel *k, us_region *region)
{
    us_ir *ir = k->ir;
    const us_cfg *cfg = us_cfg_of(ir, region->item);
    const us_shapes *s = us_group_shapes_of(k, cfg);
    bool *reached = US_NEW(&ir->arena, bool, cfg->blocks.count);
    guess guesses[MAX_GUESSES];
    unsigned count = 0;
    reached[0] = true;
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        bool guessed = reached[b] && count < MAX_GUESSES && us_block_condition(block) &&
                       (guess_single_round(s, block, &guesses[count]) ||
                        guess_direction(s, block, &guesses[count]));
        for (unsigned i = 0; i < block->successors.count && reached[b]; i++)
            reached[block->successors.at[i]->index] |= !guessed || i == guesses[count].successor;
        count += guessed;
    }
    if (count)
        follow(k, region, guesses, count);
    return count;
}
