/* warps.c: barriers, and what the threads of a warp do together. The threads that a mask names must
 * reach the same instruction, as they do in all code that converges. */
#include "compiler/ptx/reader.h"

static us_term ballot(us_ir *ir, us_term predicate)
{
    return us_call_builtin(ir, US_SUB_GROUP_BALLOT, &predicate);
}

static us_term shuffle(us_ir *ir, us_term value, us_term lane)
{
    return us_call_builtin(ir, US_SUB_GROUP_SHUFFLE, (us_term[]){value, lane});
}

/* The active lanes, among those of the mask at `index` if the instruction has one. */
static us_term members(ptx_reader *r, unsigned index)
{
    us_term active = ballot(r->ir, us_const_int(r->ir->i1, 1));
    return index < r->s->operand_count ? t_and(r->ir, active, ptx_get_at(r, index, &ptx_b32))
                                       : active;
}

/* bar[.red d,] number [, count] [, predicate]. Whatever its number, it is one for the block. */
us_term ptx_read_barrier(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term zero = us_i32(ir, 0);
    bool reduces = ptx_has(r->s, PTX_red);
    PTX_REQUIRE(r, r->s->operand_count == (reduces ? 3 : 1),
                "for a part of a block is not supported");
    if (!reduces) {
        us_call_builtin(ir, ptx_has(r->s, PTX_warp) ? US_SUB_GROUP_BARRIER : US_BARRIER, &zero);
        return NULL;
    }
    us_op op = ptx_has(r->s, PTX_popc) ? US_OP_ADD : ptx_has(r->s, PTX_and) ? US_OP_AND : US_OP_OR;
    us_term vote = t_resize(ir, ptx_get_at(r, 2, &ptx_pred), ir->i32, false);
    us_term all = us_call_builtin(
        ir, US_GROUP_FOLD, (us_term[]){vote, us_i32(ir, op), us_i32(ir, US_FOLD_REDUCE), zero});
    return op == US_OP_ADD ? all : t_int_is(ir, all, LLVMIntNE, 0);
}

us_term ptx_read_vote(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term voters = members(r, 2),
            ayes = t_and(ir, ballot(ir, ptx_get_at(r, 1, &ptx_pred)), voters);
    us_term all = t_icmp(ir, ayes, LLVMIntEQ, voters), any = t_int_is(ir, ayes, LLVMIntNE, 0);
    switch (ptx_which(r->s, PTX_uni, PTX_ballot)) {
    case PTX_all: return all;
    case PTX_any: return any;
    case PTX_uni: return t_or(ir, all, t_not(ir, any));
    default: return ayes;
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
    return ptx_put_pair(
        r, shuffle(ir, ptx_get_at(r, 1, &ptx_b32), t_select(ir, inside, source, lane)), inside);
}

static us_term has_lane(us_ir *ir, us_term mask, unsigned lane)
{
    return t_int_is(ir, t_mask(ir, mask, INT64_C(1) << lane), LLVMIntNE, 0);
}

us_term ptx_read_match(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term value = ptx_get_at(r, 1, ptx_integer_type(r)), others = members(r, 2),
            equal = us_i32(ir, 0);
    for (unsigned i = 0; i < PTX_WARP; i++) {
        us_term same =
            t_icmp(ir, LLVMBuildFreeze(ir->builder, shuffle(ir, value, us_i32(ir, i)), ""),
                   LLVMIntEQ, value);
        equal = t_or(ir, equal, t_shl(ir, t_resize(ir, same, ir->i32, false), i));
    }
    equal = t_and(ir, equal, others);
    if (ptx_has(r->s, PTX_any))
        return equal;
    us_term all = t_icmp(ir, equal, LLVMIntEQ, others);
    return ptx_put_pair(r, t_select(ir, all, others, us_i32(ir, 0)), all);
}

static us_op reduction_of(const ptx_reader *r)
{
    bool is_signed = ptx_integer_type(r)->class == PTX_SIGNED;
    switch (ptx_which(r->s, PTX_and, PTX_max)) {
    case PTX_and: return US_OP_AND;
    case PTX_or: return US_OP_OR;
    case PTX_xor: return US_OP_XOR;
    case PTX_min: return is_signed ? US_OP_SMIN : US_OP_UMIN;
    case PTX_max: return is_signed ? US_OP_SMAX : US_OP_UMAX;
    default: return US_OP_ADD;
    }
}

/* Parts of a warp may reduce side by side, each with its own mask. */
us_term ptx_read_reduce(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_op op = reduction_of(r);
    us_term value = ptx_get_at(r, 1, &ptx_b32), others = members(r, 2),
            result = us_op_identity(op, ir->i32);
    const ptx_operand *mask = ptx_operand_at(r, 2);
    if (mask->form == PTX_INTEGER && (uint32_t)mask->bits == UINT32_MAX)
        return us_call_builtin(ir, US_SUB_GROUP_FOLD,
                               (us_term[]){value, us_i32(ir, op), us_i32(ir, US_FOLD_REDUCE)});
    for (unsigned i = 0; i < PTX_WARP; i++)
        result = t_select(ir, has_lane(ir, others, i),
                          us_build_op(ir, op, result, shuffle(ir, value, us_i32(ir, i))), result);
    return result;
}

/* activemask, and elect. */
us_term ptx_read_lanes(ptx_reader *r)
{
    us_ir *ir = r->ir;
    if (r->s->op == PTX_OP_activemask)
        return members(r, 1);
    us_term leader = t_trailing_zeros(ir, members(r, 1));
    return ptx_put_pair(r, leader, t_icmp(ir, leader, LLVMIntEQ, ptx_lane(ir)));
}
