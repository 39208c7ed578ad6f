/* warps.c: barriers, and what the threads of a warp do together.
 *
 * An instruction with a member mask is a meeting, to which the members may come by different
 * instructions. One without, from before sm_70, acts on the threads that are there. */
#include "compiler/ptx/reader.h"

/* `value` is an integer, and the result has 32 bits. */
static us_term meet(us_ir *ir, us_meeting meeting, us_term value, us_term lane, us_term members)
{
    us_term arguments[] = {t_resize(ir, value, ir->i64, false), lane, members, us_i32(ir, meeting)};
    return t_resize(ir, us_call_builtin(ir, US_SUB_GROUP_MEET, arguments), ir->i32, false);
}

/* The mask is the instruction's last operand. */
static us_term meet_members(ptx_reader *r, us_meeting meeting, us_term value)
{
    return meet(r->ir, meeting, value, us_i32(r->ir, 0),
                ptx_get_at(r, r->s->operand_count - 1, &ptx_b32));
}

static us_term ballot(ptx_reader *r, us_term predicate)
{
    return ptx_has(r->s, PTX_sync) ? meet_members(r, US_MEET_BALLOT, predicate)
                                   : us_call_builtin(r->ir, US_SUB_GROUP_BALLOT, &predicate);
}

static us_term living_members(ptx_reader *r)
{
    return meet_members(r, US_MEET_BALLOT, us_i32(r->ir, 1));
}

static us_term is_zero(us_ir *ir, us_term value)
{
    return t_int_is(ir, value, LLVMIntEQ, 0);
}

/* Returns how many threads voted true, if `vote` is not NULL. */
static us_term pass_barrier(ptx_reader *r, us_term vote)
{
    us_ir *ir = r->ir;
    us_term zero = us_i32(ir, 0);
    unsigned at = vote != NULL;
    if (ptx_barriers_of(r->s) & r->kernel->counted_barriers) {
        us_term arguments[] = {
            vote ? vote : us_const_int(ir->i1, 0), ptx_get_at(r, at, &ptx_b32),
            ptx_counts_threads(r->s) ? ptx_get_at(r, at + 1, &ptx_b32) : zero,
            us_i32(ir, ptx_has(r->s, PTX_arrive) ? US_STOP_ARRIVE : US_STOP_NAMED_BARRIER), zero};
        return t_resize(ir, us_call_builtin(ir, US_NAMED_BARRIER, arguments), ir->i32, false);
    }
    if (!vote)
        return us_call_builtin(ir, US_BARRIER, &zero);
    return us_call_builtin(ir, US_GROUP_FOLD,
                           (us_term[]){t_resize(ir, vote, ir->i32, false), us_i32(ir, US_OP_ADD),
                                       us_i32(ir, US_FOLD_REDUCE), zero});
}

/* bar.warp.sync mask | bar[.red d,] number [, count] [, predicate] */
us_term ptx_read_barrier(ptx_reader *r)
{
    us_ir *ir = r->ir;
    if (ptx_has(r->s, PTX_warp)) {
        meet_members(r, US_MEET_SYNC, us_i32(ir, 0));
        return NULL;
    }
    PTX_REQUIRE(r, ptx_counts_threads(r->s) || !ptx_has(r->s, PTX_arrive),
                "needs a count of threads");
    if (!ptx_has(r->s, PTX_red)) {
        pass_barrier(r, NULL);
        return NULL;
    }
    us_term vote = ptx_get_at(r, ptx_counts_threads(r->s) ? 3 : 2, &ptx_pred);
    if (ptx_has(r->s, PTX_and))
        return is_zero(ir, pass_barrier(r, t_not(ir, vote)));
    us_term ayes = pass_barrier(r, vote);
    return ptx_has(r->s, PTX_popc) ? ayes : t_not(ir, is_zero(ir, ayes));
}

us_term ptx_read_vote(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term vote = ptx_get_at(r, 1, &ptx_pred);
    switch (ptx_which(r->s, PTX_uni, PTX_ballot)) {
    case PTX_all: return is_zero(ir, ballot(r, t_not(ir, vote)));
    case PTX_any: return t_not(ir, is_zero(ir, ballot(r, vote)));
    case PTX_uni: {
        us_term none = is_zero(ir, ballot(r, vote));
        return t_or(ir, none, is_zero(ir, ballot(r, t_not(ir, vote))));
    }
    default: return ballot(r, vote);
    }
}

/* c packs the last lane of a segment, and the bits that number the segments. */
us_term ptx_read_shuffle(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term lane = ptx_lane(ir), c = ptx_get_at(r, 3, &ptx_b32);
    us_term b = t_mask(ir, ptx_get_at(r, 2, &ptx_b32), PTX_WARP - 1);
    us_term segment = t_mask(ir, t_lshr(ir, c, 8), PTX_WARP - 1), within = t_not(ir, segment);
    us_term first = t_and(ir, lane, segment);
    us_term limit = t_or(ir, first, t_and(ir, t_mask(ir, c, PTX_WARP - 1), within)), source;
    ptx_modifier mode = ptx_which(r->s, PTX_up, PTX_idx);
    switch (mode) {
    case PTX_up: source = t_sub(ir, lane, b); break;
    case PTX_down: source = t_add(ir, lane, b); break;
    case PTX_bfly: source = t_xor(ir, lane, b); break;
    default: source = t_or(ir, first, t_and(ir, b, within));
    }
    us_term inside = t_icmp(ir, source, mode == PTX_up ? LLVMIntSGE : LLVMIntSLE, limit);
    us_term value = ptx_get_at(r, 1, &ptx_b32);
    source = t_select(ir, inside, source, lane);
    value = ptx_has(r->s, PTX_sync)
                ? meet(ir, US_MEET_SHUFFLE, value, source, ptx_get_at(r, 4, &ptx_b32))
                : us_call_builtin(ir, US_SUB_GROUP_SHUFFLE, (us_term[]){value, source});
    return ptx_put_pair(r, value, inside);
}

us_term ptx_read_match(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term equal = meet_members(r, US_MEET_MATCH, ptx_get_at(r, 1, ptx_integer_type(r)));
    if (ptx_has(r->s, PTX_any))
        return equal;
    us_term all = t_icmp(ir, equal, LLVMIntEQ, living_members(r));
    return ptx_put_pair(r, t_select(ir, all, equal, us_i32(ir, 0)), all);
}

static us_meeting reduction_of(const ptx_reader *r)
{
    bool is_signed = ptx_integer_type(r)->class == PTX_SIGNED;
    switch (ptx_which(r->s, PTX_and, PTX_max)) {
    case PTX_and: return US_MEET_AND;
    case PTX_or: return US_MEET_OR;
    case PTX_xor: return US_MEET_XOR;
    case PTX_min: return is_signed ? US_MEET_SMIN : US_MEET_UMIN;
    case PTX_max: return is_signed ? US_MEET_SMAX : US_MEET_UMAX;
    default: return US_MEET_ADD;
    }
}

us_term ptx_read_reduce(ptx_reader *r)
{
    us_meeting reduction = reduction_of(r);
    return meet_members(r, reduction, ptx_get_at(r, 1, &ptx_b32));
}

us_term ptx_read_active_mask(ptx_reader *r)
{
    us_term zero = us_i32(r->ir, 0);
    return meet(r->ir, US_MEET_NOBODY, zero, zero, zero);
}

us_term ptx_read_elect(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term leader = t_trailing_zeros(ir, living_members(r));
    return ptx_put_pair(r, leader, t_icmp(ir, leader, LLVMIntEQ, ptx_lane(ir)));
}
