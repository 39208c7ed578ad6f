#include "compiler/cpu/survey.h"

#include "compiler/cpu/widen.h"
#include "compiler/ir/pointers.h"

bool us_is_sub_group_operation(LLVMValueRef in)
{
    us_builtin builtin = us_builtin_of(in);
    return builtin >= US_SUB_GROUP_BARRIER && builtin <= US_WAIT;
}

static bool reads_atomic(const us_cfg *cfg, const us_loop *loop, LLVMValueRef value, us_ir *ir)
{
    us_map seen = {0};
    us_values work = {0};
    US_PUSH(&ir->arena, work, value);
    while (work.count) {
        LLVMValueRef in = work.at[--work.count];
        if (!us_loop_holds(loop, us_cfg_block_of(cfg, in)) || us_map_get(&seen, in))
            continue;
        if (us_access_pointer(in) && !us_is_plain_access(in))
            return true;
        us_map_put(ir, &seen, in, in);
        for (int i = 0; i < LLVMGetNumOperands(in); i++)
            US_PUSH(&ir->arena, work, LLVMGetOperand(in, i));
    }
    return false;
}

bool us_has_waiting_loop(us_ir *ir, const us_cfg *cfg)
{
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        if (block->loop && us_block_condition(block) &&
            reads_atomic(cfg, block->loop, us_block_condition(block), ir))
            return true;
    }
    return false;
}

/* The dimensions, as bits, in which the local id must be 0 for `value` to be 0. */
static unsigned zeroed_by(const us_cfg *cfg, LLVMValueRef value)
{
    for (unsigned d = 0; d < 3; d++)
        if (value == LLVMGetParam(cfg->function, US_ITEM_LOCAL_ID + d))
            return 1U << d;
    LLVMOpcode op = us_opcode(value);
    if (op == LLVMOr || (op == LLVMAdd && LLVMGetNUW(value)))
        return zeroed_by(cfg, LLVMGetOperand(value, 0)) | zeroed_by(cfg, LLVMGetOperand(value, 1));
    bool keeps =
        op == LLVMZExt || ((op == LLVMTrunc || op == LLVMShl) && LLVMGetNUW(value)) ||
        (op == LLVMMul && LLVMGetNUW(value) && LLVMIsAConstantInt(LLVMGetOperand(value, 1)) &&
         !LLVMIsNull(LLVMGetOperand(value, 1)));
    return keeps ? zeroed_by(cfg, LLVMGetOperand(value, 0)) : 0;
}

static unsigned zeroed_on_entry(const us_cfg *cfg, const us_block *block)
{
    LLVMValueRef test =
        block->predecessors.count == 1 ? us_block_condition(block->dominator) : NULL;
    if (!test || us_opcode(test) != LLVMICmp || !LLVMIsNull(LLVMGetOperand(test, 1)))
        return 0;
    LLVMIntPredicate equal = block->dominator->successors.at[0] == block ? LLVMIntEQ : LLVMIntNE;
    return LLVMGetICmpPredicate(test) == equal ? zeroed_by(cfg, LLVMGetOperand(test, 0)) : 0;
}

/* True if all items would do the very same, so that one can do it for all. */
static bool is_shared_work(const us_shapes *s, const us_block *block)
{
    US_EACH_IN_BLOCK (block->llvm, in) {
        bool stores = us_opcode(in) == LLVMStore;
        if (us_is_pure(in) || us_opcode(in) == LLVMPHI || LLVMIsATerminatorInst(in) ||
            (us_is_plain_access(in) && !stores))
            continue;
        if (!us_is_plain_access(in) || !us_runs_with_all(s, block) ||
            !us_is_unanimous(s, LLVMGetOperand(in, 0)) ||
            !us_is_unanimous(s, LLVMGetOperand(in, 1)))
            return false;
    }
    return true;
}

/* Leaders' sections are most of a hierarchical kernel, and the last step of every reduction. */
static bool is_first_alone(const us_shapes *s)
{
    const us_cpu_kernel *k = s->kernel;
    unsigned *zeroed = US_NEW(&k->ir->arena, unsigned, s->cfg->blocks.count);
    for (unsigned d = 0; d < 3; d++)
        zeroed[0] |= (unsigned)(k->extent[d] == 1) << d;
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        const us_block *block = s->cfg->blocks.at[b];
        if (b)
            zeroed[b] = zeroed[block->dominator->index] | zeroed_on_entry(s->cfg, block);
        if (zeroed[b] != 7 && !is_shared_work(s, block))
            return false;
    }
    return true;
}

static unsigned size_of(const us_shapes *s, LLVMValueRef in)
{
    enum { GATHER_SIZE = 4, LANE_LOOP_SIZE = 12, CHECK_SIZE = 20 };
    if (us_is_intrinsic(in, "us.check"))
        return CHECK_SIZE;
    if (!us_access_pointer(in))
        return 1;
    us_shape shape = us_shape_of(s, us_access_pointer(in));
    if (!us_is_plain_access(in) || shape.kind == US_SHAPE_LIKELY)
        return LANE_LOOP_SIZE;
    if (shape.kind == US_SHAPE_VARYING)
        return GATHER_SIZE;
    us_access_way way =
        shape.stride ? us_access_way_of(s->kernel, in, shape.stride) : US_ACCESS_CONTIGUOUS;
    return way == US_ACCESS_SEPARATE ? 2 * s->plan.width
           : way == US_ACCESS_SPREAD ? LANE_LOOP_SIZE
                                     : 1;
}

us_survey us_survey_of(const us_cpu_kernel *k, LLVMValueRef item)
{
    const us_cfg *cfg = us_cfg_of(k->ir, item);
    const us_shapes *s = us_group_shapes_of(k, cfg);
    us_survey found = {.waits = us_has_waiting_loop(k->ir, cfg),
                       .first_alone = k->has_barriers && is_first_alone(s)};
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        US_EACH_IN_BLOCK (block->llvm, in) {
            found.size += size_of(s, in);
            found.has_sub_groups |= us_is_sub_group_operation(in);
            found.ordered |= us_is_intrinsic(in, US_ACCUMULATE);
        }
    }
    found.first_alone &= !found.has_sub_groups;
    return found;
}
