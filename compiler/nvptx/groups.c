/* groups.c: group operations on blocks, and sub-group operations on warps.
 *
 * A sub-group is an aligned run of a warp's lanes. Each operation names the lanes that take part:
 * all that the sub-group has where they are known to be together, and else the active ones. */
#include "compiler/ir/build.h"
#include "compiler/math/terms.h"
#include "compiler/nvptx/kernel.h"

typedef struct {
    us_ir *ir;
    unsigned size;
    us_term lane, members; /* the lane counts within the sub-group, the mask within the warp */
    us_term count;         /* the members are this many first lanes; NULL if they are any */
    bool has_redux;
} team;

static us_term local_index(us_ir *ir)
{
    return t_resize(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), ir->i32, false);
}

static us_term group_items(const us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    const uint32_t *known = k->variant->known.local_size;
    us_term items = us_i32(ir, known[0] ? known[0] * known[1] * known[2] : 1);
    for (int d = 0; d < 3 && !known[0]; d++) {
        us_term size = us_call_builtin(ir, US_LOCAL_SIZE, (us_term[]){us_i32(ir, d)});
        items = t_mul(ir, items, t_resize(ir, size, ir->i32, false));
    }
    return items;
}

/* The warp's lane at which the sub-group starts. */
static us_term first_lane(const team *t)
{
    return t->size == US_WARP ? us_i32(t->ir, 0)
                              : t_mask(t->ir, local_index(t->ir), US_WARP - t->size);
}

static team team_of(const us_ptx_kernel *k, unsigned size, bool whole)
{
    us_ir *ir = k->ir;
    us_term index = local_index(ir), items = group_items(k), count = us_i32(ir, size);
    team t = {ir, size, t_mask(ir, index, size - 1), .has_redux = k->variant->architecture >= 80};
    if (whole && !(LLVMIsAConstantInt(items) && LLVMConstIntGetZExtValue(items) % size == 0))
        count = us_build_op(ir, US_OP_UMIN, count, t_sub(ir, items, t_sub(ir, index, t.lane)));
    us_term lanes =
        LLVMBuildLShr(ir->builder, us_i32(ir, -1), t_sub(ir, us_i32(ir, US_WARP), count), "");
    t.members = LLVMBuildShl(ir->builder, lanes, first_lane(&t), "");
    if (whole)
        t.count = count;
    else
        t.members = t_and(ir, t.members, us_intrinsic(ir, "llvm.nvvm.activemask", NULL, 0));
    return t;
}

/* A mask of the warp's lanes, as one of the sub-group's. */
static us_term own_lanes(const team *t, us_term mask)
{
    return LLVMBuildLShr(t->ir->builder, mask, first_lane(t), "");
}

static us_term shuffle(const team *t, const char *mode, us_term value, us_term source)
{
    us_ir *ir = t->ir;
    /* PTX's third operand holds the segment's mask, and the lane at which a source is clamped. */
    us_term limits = us_i32(ir, (US_WARP - t->size) << 8 | (mode[0] == 'u' ? 0 : US_WARP - 1));
    us_term bits = t_bits(ir, value), result = NULL;
    LLVMTypeRef type = LLVMTypeOf(bits);
    for (unsigned at = 0; at < t_width(ir, type); at += 32) {
        us_term word = t_resize(ir, t_lshr(ir, bits, at), ir->i32, false);
        word = us_intrinsic(ir, us_text(ir, "llvm.nvvm.shfl.sync.%s.i32", mode),
                            US_VALUES(t->members, word, source, limits));
        word = t_shl(ir, t_resize(ir, word, type, false), at);
        result = result ? t_or(ir, result, word) : word;
    }
    return t_from_bits(ir, result, LLVMTypeOf(value));
}

/* -1 for none. */
static us_term highest_lane(us_ir *ir, us_term mask)
{
    return t_sub(ir, us_i32(ir, US_WARP - 1), t_leading_zeros(ir, mask));
}

static us_term previous_member(const team *t)
{
    us_ir *ir = t->ir;
    if (t->count)
        return t_offset(ir, t->lane, -1);
    us_term below = t_offset(ir, LLVMBuildShl(ir->builder, us_i32(ir, 1), t->lane, ""), -1);
    return highest_lane(ir, t_and(ir, own_lanes(t, t->members), below));
}

/* Among any lanes, each follows a link to an earlier member and doubles that link's reach. */
static us_term inclusive_scan(const team *t, us_op op, us_term value)
{
    us_ir *ir = t->ir;
    us_term link = previous_member(t);
    for (unsigned reach = 1; reach < t->size; reach *= 2) {
        us_term valid, earlier;
        if (t->count) {
            valid = t_int_is(ir, t->lane, LLVMIntUGE, reach);
            earlier = shuffle(t, "up", value, us_i32(ir, reach));
        } else {
            valid = t_int_is(ir, link, LLVMIntSGE, 0);
            us_term source = t_select(ir, valid, link, t->lane);
            earlier = shuffle(t, "idx", value, source);
            link = shuffle(t, "idx", link, source);
        }
        value = t_select(ir, valid, us_build_op(ir, op, earlier, value), value);
    }
    return value;
}

static us_term reduce(const team *t, us_op op, us_term value)
{
    static const char *const instructions[] = {
        [US_OP_ADD] = "add",   [US_OP_SMIN] = "min", [US_OP_SMAX] = "max", [US_OP_UMIN] = "umin",
        [US_OP_UMAX] = "umax", [US_OP_AND] = "and",  [US_OP_OR] = "or",    [US_OP_XOR] = "xor"};
    us_ir *ir = t->ir;
    if (t->has_redux && t->size == US_WARP && LLVMTypeOf(value) == ir->i32 && instructions[op])
        return us_intrinsic(ir, us_text(ir, "llvm.nvvm.redux.sync.%s", instructions[op]),
                            US_VALUES(value, t->members));
    if (t->count != us_i32(ir, t->size))
        return shuffle(t, "idx", inclusive_scan(t, op, value),
                       highest_lane(ir, own_lanes(t, t->members)));
    /* In this order the sums are those of the scan's last lane, to the bit. */
    for (unsigned reach = 1; reach < t->size; reach *= 2)
        value = us_build_op(ir, op, value, shuffle(t, "bfly", value, us_i32(ir, reach)));
    return value;
}

static us_term exclusive_of(const team *t, us_op op, us_term inclusive)
{
    us_ir *ir = t->ir;
    us_term previous = previous_member(t), valid = t_int_is(ir, previous, LLVMIntSGE, 0);
    return t_select(ir, valid, shuffle(t, "idx", inclusive, t_select(ir, valid, previous, t->lane)),
                    us_op_identity(op, LLVMTypeOf(inclusive)));
}

static us_term fold_lanes(const team *t, us_term value, us_op op, us_fold kind)
{
    if (kind == US_FOLD_REDUCE)
        return reduce(t, op, value);
    value = inclusive_scan(t, op, value);
    return kind == US_FOLD_INCLUSIVE ? value : exclusive_of(t, op, value);
}

/* One of an array with room for a value from each warp. */
static us_term exchange_slot(us_ir *ir, us_term index)
{
    us_term array = us_ptx_shared_array(ir, "us_exchange", US_WARP * sizeof(uint64_t));
    return LLVMBuildGEP2(ir->builder, ir->i64, array, &index, 1, "");
}

static void publish(us_ir *ir, us_term is_sender, us_term value, us_term slot)
{
    LLVMBasicBlockRef pending = us_begin_if(ir, is_sender);
    LLVMBuildStore(ir->builder, value, exchange_slot(ir, slot));
    us_end_if(ir, pending);
    us_ptx_barrier(ir);
}

/* Each warp folds its own values and publishes the total; each thread then folds the totals. */
static us_term fold_group(const us_ptx_kernel *k, us_term value, us_op op, us_fold kind)
{
    us_ir *ir = k->ir;
    LLVMTypeRef type = LLVMTypeOf(value);
    team t = team_of(k, US_WARP, true);
    us_term warp = t_div(ir, local_index(ir), us_i32(ir, US_WARP));
    us_term warps = t_div(ir, t_offset(ir, group_items(k), US_WARP - 1), us_i32(ir, US_WARP));
    us_term own = kind == US_FOLD_REDUCE ? reduce(&t, op, value) : inclusive_scan(&t, op, value);
    publish(ir, t_icmp(ir, t_offset(ir, t.lane, 1), LLVMIntEQ, t.count), own, warp);

    us_term total = us_variable(ir, type);
    LLVMBuildStore(ir->builder, us_op_identity(op, type), total);
    us_counted_loop loop = us_begin_loop(ir, us_i64(ir, 0), t_resize(ir, warps, ir->i64, false), 1);
    us_term so_far = LLVMBuildLoad2(ir->builder, type, total, "");
    us_term next = us_build_op(
        ir, op, so_far, LLVMBuildLoad2(ir->builder, type, exchange_slot(ir, loop.counter), ""));
    if (kind != US_FOLD_REDUCE)
        next =
            t_select(ir, t_icmp(ir, t_resize(ir, loop.counter, ir->i32, false), LLVMIntULT, warp),
                     next, so_far);
    LLVMBuildStore(ir->builder, next, total);
    us_end_loop(ir, &loop);
    us_ptx_barrier(ir);
    if (kind == US_FOLD_REDUCE)
        return next;
    return us_build_op(ir, op, next, kind == US_FOLD_INCLUSIVE ? own : exclusive_of(&t, op, own));
}

static us_term broadcast(us_ir *ir, us_term value, us_term sender)
{
    publish(ir, t_icmp(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), LLVMIntEQ, sender), value,
            us_i32(ir, 0));
    value = LLVMBuildLoad2(ir->builder, LLVMTypeOf(value), exchange_slot(ir, us_i32(ir, 0)), "");
    us_ptx_barrier(ir);
    return value;
}

static void lower_for_group(const us_ptx_kernel *k, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    us_term value = LLVMGetOperand(call, 0);
    us_split_before(ir, call);
    value = us_builtin_of(call) == US_GROUP_BROADCAST
                ? broadcast(ir, value, LLVMGetOperand(call, 1))
                : fold_group(k, value, us_constant_operand(call, 1), us_constant_operand(call, 2));
    LLVMBuildBr(ir->builder, LLVMGetInstructionParent(call));
    us_replace(call, value);
}

static us_term lower_for_sub_group(const us_ptx_kernel *k, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    us_build_before(ir, call);
    team t = team_of(k, k->sub_group_size, us_get_metadata(ir, call, "us.whole"));
    us_term value = LLVMGetOperand(call, 0);
    switch (us_builtin_of(call)) {
    case US_SUB_GROUP_FOLD:
        return fold_lanes(&t, value, us_constant_operand(call, 1), us_constant_operand(call, 2));
    case US_SUB_GROUP_SHUFFLE: return shuffle(&t, "idx", value, LLVMGetOperand(call, 1));
    case US_SUB_GROUP_BALLOT:
        return own_lanes(
            &t, t_and(ir, t.members,
                      us_intrinsic(ir, "llvm.nvvm.vote.ballot.sync", US_VALUES(t.members, value))));
    default: us_intrinsic(ir, "llvm.nvvm.bar.warp.sync", &t.members, 1); return NULL;
    }
}

static bool is_for_sub_group(us_builtin builtin)
{
    return builtin >= US_SUB_GROUP_BARRIER && builtin <= US_SUB_GROUP_BALLOT;
}

void us_ptx_mark_converged(us_ir *ir, const us_divergence *d)
{
    for (unsigned b = 0; b < d->cfg->blocks.count; b++)
        US_EACH_IN_BLOCK (d->cfg->blocks.at[b]->llvm, in)
            if (!d->forks[b].conditional && is_for_sub_group(us_builtin_of(in)))
                us_set_metadata(ir, in, "us.whole", NULL, 0);
}

void us_ptx_lower_groups(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_builtin builtin = us_builtin_of(in);
        if (builtin == US_BARRIER) {
            us_build_before(ir, in);
            us_ptx_barrier(ir);
            us_replace(in, NULL);
        } else if (builtin == US_GROUP_FOLD || builtin == US_GROUP_BROADCAST) {
            lower_for_group(k, in);
        } else if (is_for_sub_group(builtin)) {
            us_replace(in, lower_for_sub_group(k, in));
        }
    }
}
