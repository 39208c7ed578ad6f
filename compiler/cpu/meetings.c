/* meetings.c: decides whether the items of a group must run independently, and if not, makes each
 * meeting of lanes an operation on the lanes that are there.
 *
 *   if (lane & 1) a = shuffle(x, all lanes);       if (warp == 0) a = shuffle(x, all lanes);
 *   else          b = shuffle(y, all lanes);       barrier();
 *
 * Lockstep serves the right one, but not the left: there, lanes that are set aside during one
 * shuffle go on to another that pairs with it. The same test tells if items that PTX lets meet at
 * different barriers may do so. */
#include "compiler/cpu/shapes.h"
#include "compiler/cpu/survey.h"
#include "compiler/math/terms.h"
#include "support/numbers.h"

/* A set of the places where items can wait. Two may pair if they have a bit in common. */
typedef uint64_t waits;
enum { MASK_CLASSES = 12 };
#define AT_BARRIER (UINT64_C(1) << 63)

static us_meeting meeting_of(LLVMValueRef in)
{
    return us_builtin_of(in) == US_SUB_GROUP_MEET ? us_constant_operand(in, 3) : US_MEET_NOBODY;
}

static bool names_all(const us_ir *ir, LLVMValueRef meeting)
{
    return LLVMGetOperand(meeting, 2) == us_i32(ir, -1);
}

static waits waits_at(LLVMValueRef in)
{
    if (us_builtin_of(in) >= US_BARRIER && us_builtin_of(in) <= US_GROUP_BROADCAST)
        return AT_BARRIER;
    if (meeting_of(in) == US_MEET_NOBODY)
        return 0;
    waits masks = LLVMIsAConstantInt(LLVMGetOperand(in, 2))
                      ? UINT64_C(1)
                            << (us_constant_operand(in, 2) * 0x9e3779b1 >> 32) % MASK_CLASSES
                      : (UINT64_C(1) << MASK_CLASSES) - 1;
    return masks << MASK_CLASSES * us_min(meeting_of(in), US_MEET_ADD);
}

/* For each block, where an item that starts it can wait before it must wait for its whole
 * sub-group, or with `whole_group` for its whole group. */
static const waits *waits_ahead(us_ir *ir, const us_cfg *cfg, bool whole_group)
{
    waits *ahead = US_NEW(&ir->arena, waits, cfg->blocks.count);
    bool *held = US_NEW(&ir->arena, bool, cfg->blocks.count);
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        US_EACH_IN_BLOCK (cfg->blocks.at[b]->llvm, in) {
            waits here = held[b] ? 0 : waits_at(in);
            ahead[b] |= here;
            held[b] |= here == AT_BARRIER || (here && !whole_group && names_all(ir, in));
        }
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned b = cfg->blocks.count; b--;) {
            const us_blocks *successors = &cfg->blocks.at[b]->successors;
            for (unsigned i = 0; i < successors->count && !held[b]; i++) {
                changed |= (ahead[successors->at[i]->index] & ~ahead[b]) != 0;
                ahead[b] |= ahead[successors->at[i]->index];
            }
        }
    }
    return ahead;
}

/* Where the lanes that are set aside while `block` runs can wait. */
static waits waits_elsewhere(const us_shapes *s, const waits *ahead, const us_block *block)
{
    waits found = 0;
    for (unsigned b = block->index + 1; b < s->cfg->blocks.count; b++)
        found |= us_may_be_pending(s, block, s->cfg->blocks.at[b]) ? ahead[b] : 0;
    for (const us_loop *loop = block->loop; loop; loop = loop->parent) {
        for (unsigned b = loop->header->index; b <= loop->last && us_end_of(s, loop)->divergent;
             b++) {
            const us_blocks *successors = &s->cfg->blocks.at[b]->successors;
            for (unsigned i = 0; i < successors->count; i++)
                found |=
                    us_loop_holds(loop, successors->at[i]) ? 0 : ahead[successors->at[i]->index];
        }
    }
    return found;
}

/* A mask that an earlier meeting gave names only lanes that were there. */
static bool has_own_members(const us_shapes *s, const us_block *block, LLVMValueRef meeting)
{
    LLVMValueRef mask = LLVMGetOperand(meeting, 2);
    LLVMValueRef source = us_opcode(mask) == LLVMTrunc ? LLVMGetOperand(mask, 0) : mask;
    if (us_builtin_of(source) != US_SUB_GROUP_MEET ||
        (meeting_of(source) != US_MEET_NOBODY && meeting_of(source) != US_MEET_BALLOT &&
         meeting_of(source) != US_MEET_MATCH))
        return false;
    const us_block *home = us_cfg_block_of(s->cfg, source);
    for (unsigned b = block->index + 1; b < s->cfg->blocks.count; b++)
        if (us_may_be_pending(s, block, s->cfg->blocks.at[b]) &&
            !us_may_be_pending(s, home, s->cfg->blocks.at[b]))
            return false;
    return home->loop == block->loop;
}

/* Whether some meeting, or with `whole_group` some barrier, may pair with one elsewhere. */
static bool may_pair_apart(const us_shapes *s, bool whole_group)
{
    const waits *ahead = waits_ahead(s->kernel->ir, s->cfg, whole_group);
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        const us_block *block = s->cfg->blocks.at[b];
        if (us_runs_with_all(s, block))
            continue;
        US_EACH_IN_BLOCK (block->llvm, in) {
            waits here = waits_at(in) & (whole_group ? AT_BARRIER : ~AT_BARRIER);
            if (here && here & waits_elsewhere(s, ahead, block) &&
                (whole_group || !has_own_members(s, block, in)))
                return true;
        }
    }
    return false;
}

/* Whether a sub-group operation can follow a wait with no barrier of the group between them. */
static bool lanes_meet_after_wait(const us_cpu_kernel *k)
{
    const us_cfg *cfg = us_cfg_of(k->ir, k->item);
    bool *starts_parted = US_NEW(&k->ir->arena, bool, cfg->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned b = 0; b < cfg->blocks.count; b++) {
            const us_block *block = cfg->blocks.at[b];
            bool parted = starts_parted[b];
            US_EACH_IN_BLOCK (block->llvm, in) {
                us_builtin builtin = us_builtin_of(in);
                if (parted && (builtin == US_SUB_GROUP_MEET ||
                               (builtin >= US_SUB_GROUP_BARRIER && builtin <= US_SUB_GROUP_BALLOT)))
                    return true;
                parted = builtin == US_WAIT || (parted && waits_at(in) != AT_BARRIER);
            }
            for (unsigned i = 0; i < block->successors.count && parted; i++) {
                changed |= !starts_parted[block->successors.at[i]->index];
                starts_parted[block->successors.at[i]->index] = true;
            }
        }
    }
    return false;
}

/* A yield parts the lanes of a sub-group until the next barrier, and copies the code up to there.
 * The checks want the scheduler's exact view of who waits. */
static bool yields_serve(const us_cpu_kernel *k)
{
    enum { MAX_YIELDS = 4 };
    unsigned count = 0;
    US_EACH_INSTRUCTION (k->item, in)
        count += us_builtin_of(in) == US_WAIT;
    return count && count <= MAX_YIELDS && !k->variant->checks && !lanes_meet_after_wait(k);
}

static bool needs_independence(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    waits all = 0;
    US_EACH_INSTRUCTION (k->item, in) {
        if ((us_builtin_of(in) == US_WAIT && !k->yields) || us_builtin_of(in) == US_NAMED_BARRIER)
            return true;
        all |= waits_at(in);
    }
    bool has_meetings = all & ~AT_BARRIER,
         barriers_pair = all & AT_BARRIER && ir->info->may_exit_early;
    if (!has_meetings && !barriers_pair)
        return false;
    us_normalize_items(k);
    const us_cfg *cfg = us_cfg_of(ir, k->item);
    k->takes_turns = k->yields || us_has_waiting_loop(ir, cfg);
    return (has_meetings &&
            may_pair_apart(us_shapes_of(k, cfg, (us_plan){.width = k->width, .jam = {1, 1}}),
                           false)) ||
           (barriers_pair && may_pair_apart(us_group_shapes_of(k, cfg), true));
}

static us_term ballot(us_ir *ir, us_term predicate)
{
    return us_call_builtin(ir, US_SUB_GROUP_BALLOT, &predicate);
}

static us_term shuffle(us_ir *ir, us_term value, us_term lane)
{
    return us_call_builtin(ir, US_SUB_GROUP_SHUFFLE, (us_term[]){value, lane});
}

static us_term active_lanes(us_ir *ir)
{
    return ballot(ir, us_const_int(ir->i1, 1));
}

static us_term match(us_ir *ir, us_term value, unsigned width)
{
    us_term equal = us_i32(ir, 0);
    for (unsigned i = 0; i < width; i++) {
        us_term same = t_icmp(ir, shuffle(ir, value, us_i32(ir, i)), LLVMIntEQ, value);
        equal = t_or(ir, equal, t_shl(ir, t_resize(ir, same, ir->i32, false), i));
    }
    return t_and(ir, equal, active_lanes(ir));
}

/* Parts of a sub-group may fold side by side, each with its own mask. */
static us_term fold(us_ir *ir, LLVMValueRef meeting, us_term value, unsigned width)
{
    us_op op = meeting_of(meeting) == US_MEET_ADD
                   ? US_OP_ADD
                   : US_OP_SMIN + (meeting_of(meeting) - US_MEET_SMIN);
    if (names_all(ir, meeting))
        return us_call_builtin(ir, US_SUB_GROUP_FOLD,
                               (us_term[]){value, us_i32(ir, op), us_i32(ir, US_FOLD_REDUCE)});
    us_term members = t_and(ir, LLVMGetOperand(meeting, 2), active_lanes(ir)),
            result = us_op_identity(op, ir->i32);
    for (unsigned i = 0; i < width; i++)
        result = t_select(ir, t_int_is(ir, t_mask(ir, members, INT64_C(1) << i), LLVMIntNE, 0),
                          us_build_op(ir, op, result, shuffle(ir, value, us_i32(ir, i))), result);
    return result;
}

static us_term meet_here(const us_cpu_kernel *k, LLVMValueRef meeting)
{
    us_ir *ir = k->ir;
    us_term value = LLVMGetOperand(meeting, 0), low = t_resize(ir, value, ir->i32, false);
    us_term lane = LLVMGetOperand(meeting, 1), members = LLVMGetOperand(meeting, 2);
    switch (meeting_of(meeting)) {
    case US_MEET_NOBODY: return active_lanes(ir);
    case US_MEET_SYNC: us_call_builtin(ir, US_SUB_GROUP_BARRIER, NULL); return value;
    case US_MEET_BALLOT: return t_and(ir, ballot(ir, t_int_is(ir, value, LLVMIntNE, 0)), members);
    case US_MEET_MATCH:
        return t_and(ir, match(ir, us_opcode(value) == LLVMZExt ? low : value, k->width), members);
    case US_MEET_SHUFFLE: {
        us_term result = t_resize(ir, shuffle(ir, low, lane), ir->i64, false);
        if (!k->variant->checks) /* only the checker fills the high half */
            return result;
        us_term high = shuffle(ir, t_resize(ir, t_lshr(ir, value, 32), ir->i32, false), lane);
        return t_or(ir, result, t_shl(ir, t_resize(ir, high, ir->i64, false), 32));
    }
    default: return fold(ir, meeting, low, k->width);
    }
}

void us_arrange_meetings(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    k->yields = yields_serve(k);
    k->independent = needs_independence(k);
    k->yields &= !k->independent;
    k->has_barriers |= k->yields;
    if (k->independent)
        us_prepare_stops(k);
    US_EACH_INSTRUCTION (k->item, in) {
        us_builtin builtin = us_builtin_of(in);
        if (builtin == US_AWAITED && !k->independent && !k->yields)
            us_replace(in, NULL); /* its loop has been optimised away */
        if (builtin != US_SUB_GROUP_MEET || (k->independent && meeting_of(in) != US_MEET_NOBODY))
            continue;
        us_build_before(ir, in);
        us_replace(in, t_resize(ir, meet_here(k, in), ir->i64, false));
    }
}
