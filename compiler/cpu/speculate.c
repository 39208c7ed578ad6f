/* speculate.c: a version of a region for the units in which all items go the usual way.
 *
 *   before:  if (x < n && y < n) work      after:  guard:  x < n && y < n, in every lane
 *                                                  whole:  work
 *
 * It takes the branches that compare ids, since those can be decided before the region runs, and
 * differ only at the edges of a range. Without them the work needs no masks. */
#include "compiler/cpu/shapes.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"

enum { MAX_GUESSES = 16, CONDITION_BUDGET = 64, LOOP_WEIGHT = 8 };

typedef struct {
    const us_block *block;
    unsigned successor;
    LLVMValueRef limit, step; /* of a loop: the guess is right if limit <= step. Else NULL. */
} guess;

static bool is_known_at_entry(const us_ir *ir, LLVMValueRef value, int *budget)
{
    if (!LLVMIsAInstruction(value))
        return true;
    bool settled = us_argument_offset(ir, value) >= 0 || us_get_metadata(ir, value, US_SETTLED);
    bool computed =
        us_is_pure(value) && (us_opcode(value) != LLVMCall || LLVMIsAIntrinsicInst(value));
    if (--*budget < 0 || !(settled || computed))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!is_known_at_entry(ir, LLVMGetOperand(value, i), budget))
            return false;
    return true;
}

static bool can_evaluate(const us_ir *ir, LLVMValueRef value)
{
    int budget = CONDITION_BUDGET;
    return is_known_at_entry(ir, value, &budget);
}

/* Whether `condition` can have the value `wanted` for long runs of items. */
static bool holds_in_runs(const us_shapes *s, LLVMValueRef condition, bool wanted)
{
    LLVMOpcode op = us_opcode(condition);
    if (us_is_unanimous(s, condition))
        return true;
    if (op == LLVMICmp) {
        LLVMValueRef left = LLVMGetOperand(condition, 0);
        LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
        if (us_opcode(left) == LLVMLoad)
            return true; /* an item's next region */
        return predicate != (wanted ? LLVMIntEQ : LLVMIntNE) &&
               us_shape_of(s, left).kind <= US_SHAPE_LIKELY &&
               us_shape_of(s, LLVMGetOperand(condition, 1)).kind <= US_SHAPE_LIKELY;
    }
    if (op == LLVMFreeze)
        return holds_in_runs(s, LLVMGetOperand(condition, 0), wanted);
    if (op == LLVMXor && LLVMIsAConstantInt(LLVMGetOperand(condition, 1)))
        return holds_in_runs(s, LLVMGetOperand(condition, 0), !wanted);
    if (op != LLVMAnd && op != LLVMOr && op != LLVMSelect)
        return false;
    for (int i = 0; i < LLVMGetNumOperands(condition); i++)
        if (!holds_in_runs(s, LLVMGetOperand(condition, i), wanted))
            return false;
    return true;
}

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
    if (us_is_unanimous(s, condition) || !can_evaluate(s->kernel->ir, condition))
        return false;
    unsigned first = work_behind(s->cfg, block, 0), second = work_behind(s->cfg, block, 1);
    *out = (guess){.block = block, .successor = second > first};
    return first != second && holds_in_runs(s, condition, out->successor == 0);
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
        !us_is_unanimous(s, limit) || !can_evaluate(s->kernel->ir, limit))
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

static LLVMValueRef evaluate(us_ir *ir, us_map *copies, LLVMValueRef value)
{
    LLVMValueRef copy = us_map_get(copies, value);
    if (copy || !LLVMIsAInstruction(value))
        return copy ? copy : value;
    LLVMValueRef *operands = us_operands(ir, value);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        operands[i] = evaluate(ir, copies, operands[i]);
    copy = us_clone_with(ir, value, operands);
    us_drop_promises(copy);
    us_map_put(ir, copies, value, copy);
    return copy;
}

/* Each term is tested alone, so that one on y alone is not repeated for each x. */
static void require(us_ir *ir, LLVMValueRef condition, bool wanted)
{
    LLVMOpcode op = us_opcode(condition);
    bool shortcut =
        op == LLVMSelect && LLVMGetOperand(condition, 1 + wanted) == us_const_int(ir->i1, !wanted);
    if (op == (wanted ? LLVMAnd : LLVMOr) || shortcut) {
        require(ir, LLVMGetOperand(condition, 0), wanted);
        require(ir, LLVMGetOperand(condition, shortcut ? 2 - wanted : 1), wanted);
        return;
    }
    condition = LLVMBuildFreeze(ir->builder, condition, "");
    LLVMBasicBlockRef after =
        us_begin_if(ir, wanted ? LLVMBuildNot(ir->builder, condition, "") : condition);
    LLVMBuildStore(ir->builder, us_const_int(ir->i8, 1),
                   us_byte_offset(ir, us_item_parameter_here(ir, US_ITEM_SAVING),
                                  us_i64(ir, US_SAVED_GUARD_FAILED)));
    us_end_if(ir, after);
}

static LLVMValueRef build_guard(const us_cpu_kernel *k, LLVMValueRef item, const guess *guesses,
                                unsigned count)
{
    us_ir *ir = k->ir;
    LLVMValueRef guard = us_add_item_function(k);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, guard, ""));
    us_map copies = {0};
    us_map_parameters(ir, &copies, item, guard);
    for (const guess *g = guesses; g < guesses + count; g++) {
        LLVMValueRef value =
            evaluate(ir, &copies, g->limit ? g->limit : us_block_condition(g->block));
        if (g->limit)
            value =
                LLVMBuildICmp(ir->builder, LLVMIntULE, value, evaluate(ir, &copies, g->step), "");
        require(ir, value, g->limit || g->successor == 0);
    }
    LLVMBuildRetVoid(ir->builder);
    return guard;
}

static LLVMValueRef build_whole(const us_cpu_kernel *k, LLVMValueRef item, const guess *guesses,
                                unsigned count)
{
    us_ir *ir = k->ir;
    LLVMValueRef whole = us_add_item_function(k);
    us_map copies = {0};
    us_map_parameters(ir, &copies, item, whole);
    us_clone_blocks(ir, LLVMGetEntryBasicBlock(item), whole, &copies);
    for (const guess *g = guesses; g < guesses + count; g++)
        LLVMSetCondition(LLVMGetBasicBlockTerminator(us_map_get(&copies, g->block->llvm)),
                         us_const_int(ir->i1, g->successor == 0));
    return whole;
}

void us_speculate(us_cpu_kernel *k, us_region *region)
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
    if (!count)
        return;
    region->guard = build_guard(k, region->item, guesses, count);
    region->whole = build_whole(k, region->item, guesses, count);
}
