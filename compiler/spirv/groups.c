/* groups.c: what the work-items of a group or a sub-group do together, from five built-ins: a
 * barrier, a fold, a broadcast, a shuffle and a ballot. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

/* Sub-groups have at most this many lanes, so a ballot fits in its first word. */
enum { MAX_SUB_GROUP = 32 };

static bool is_sub_group(const spv_inst *in, uint32_t scope)
{
    return spv_number(in, spv_word(in, scope)) == SpvScopeSubgroup;
}

static void require_sub_group(const spv_inst *in)
{
    SPV_REQUIRE(in, is_sub_group(in, 3), "opcode %u is supported for sub-groups only", in->op);
}

static bool is_non_uniform(SpvOp op)
{
    return (op >= SpvOpGroupNonUniformElect && op <= SpvOpGroupNonUniformQuadSwap) ||
           op == SpvOpGroupNonUniformRotateKHR ||
           (op >= SpvOpSubgroupShuffleINTEL && op <= SpvOpSubgroupShuffleXorINTEL);
}

/* The checker reads "us.whole" as: every lane of the sub-group must come here. */
static us_term together(us_ir *ir, const spv_inst *in, us_builtin builtin, us_term *arguments)
{
    us_term call = us_call_builtin(ir, builtin, arguments);
    if (builtin >= US_SUB_GROUP_BARRIER && !is_non_uniform(in->op))
        us_set_metadata(ir, call, "us.whole", NULL, 0);
    return call;
}

/* The built-ins take numbers of 8 to 64 bits. */
static us_term to_number(us_ir *ir, const spv_inst *in, us_term lane)
{
    unsigned width = t_width(ir, LLVMTypeOf(lane));
    SPV_REQUIRE(in, width == 1 || (width >= 8 && width <= 64 && us_is_power_of_two(width)),
                "group operations on %u bits are not supported", width);
    if (LLVMTypeOf(lane) == ir->ptr)
        return LLVMBuildPtrToInt(ir->builder, lane, ir->i64, "");
    return width == 1 ? t_resize(ir, lane, ir->i32, false) : lane;
}

static us_term from_number(us_ir *ir, us_term number, LLVMTypeRef type)
{
    if (type == ir->ptr)
        return LLVMBuildIntToPtr(ir->builder, number, type, "");
    return type == ir->i1 ? t_resize(ir, number, type, false) : number;
}

/* Calls the built-in for each component of arguments[0]. */
static us_term for_components(spv_reader *r, const spv_inst *in, us_builtin builtin,
                              us_term *arguments)
{
    us_term lanes[SPV_MAX_LANES];
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    spv_require_class(in, type, SPV_ANY_LANES);
    for (unsigned i = 0, count = spv_unpack(r, arguments[0], lanes); i < count; i++) {
        arguments[0] = to_number(r->ir, in, lanes[i]);
        lanes[i] = from_number(r->ir, together(r->ir, in, builtin, arguments), t_element(type));
    }
    return spv_pack(r, type, lanes);
}

static us_term shuffle(spv_reader *r, const spv_inst *in, us_term value, us_term lane)
{
    return for_components(r, in, US_SUB_GROUP_SHUFFLE, (us_term[]){value, lane});
}

static us_term ballot(us_ir *ir, const spv_inst *in, us_term predicate)
{
    return together(ir, in, US_SUB_GROUP_BALLOT, &predicate);
}

static us_term active_lanes(us_ir *ir, const spv_inst *in)
{
    return ballot(ir, in, us_const_int(ir->i1, 1));
}

static us_term first_active(us_ir *ir, const spv_inst *in)
{
    return t_trailing_zeros(ir, active_lanes(ir, in));
}

static us_term has_lane(us_ir *ir, us_term mask, us_term lane)
{
    us_term moved = LLVMBuildLShr(ir->builder, mask, t_mask(ir, lane, MAX_SUB_GROUP - 1), "");
    return t_resize(ir, moved, ir->i1, false);
}

static void barrier(us_ir *ir, const spv_inst *in)
{
    together(ir, in, is_sub_group(in, 1) ? US_SUB_GROUP_BARRIER : US_BARRIER,
             (us_term[]){us_i32(ir, 0)});
}

/* One item of each group adds to a counter, and waits until its top bit flips. The shares come to
 * 2^31, so the counter needs no reset. All groups must run at once, as in a cooperative launch. */
static void meet_other_groups(us_ir *ir, const spv_unit *unit)
{
    us_term others = us_i64(ir, 1), ids = us_i64(ir, 0);
    for (int i = 0; i < 3; i++) {
        others = t_mul(ir, others, us_call_builtin(ir, US_GROUP_COUNT, (us_term[]){us_i32(ir, i)}));
        ids = t_or(ir, ids, us_call_builtin(ir, US_GROUP_ID, (us_term[]){us_i32(ir, i)}));
    }
    others = t_resize(ir, t_offset(ir, others, -1), ir->i32, false);
    us_term share = t_select(ir, t_int_is(ir, ids, LLVMIntEQ, 0),
                             t_sub(ir, us_i32(ir, INT32_MIN), others), us_i32(ir, 1));
    us_term counter = us_call_builtin(
        ir, US_VARIABLE, (us_term[]){us_i64(ir, (int64_t)unit->grid_counter), us_i64(ir, 4)});

    LLVMBasicBlockRef pending =
        us_begin_if(ir, t_int_is(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), LLVMIntEQ, 0));
    us_term before = LLVMBuildAtomicRMW(ir->builder, LLVMAtomicRMWBinOpAdd, counter, share,
                                        LLVMAtomicOrderingAcquireRelease, false);
    us_set_scope(ir, US_SCOPE_DEVICE, before);
    LLVMBasicBlockRef done = us_new_block(ir), wait = us_new_block(ir);
    LLVMBuildBr(ir->builder, wait);
    LLVMPositionBuilderAtEnd(ir->builder, wait);
    us_term now = us_set_scope(ir, US_SCOPE_DEVICE, spv_load(ir, ir->i32, counter, 4));
    LLVMSetOrdering(now, LLVMAtomicOrderingAcquire);
    LLVMBuildCondBr(ir->builder, t_sign_bit(ir, t_xor(ir, before, now)), done, wait);
    LLVMPositionBuilderAtEnd(ir->builder, done);
    us_end_if(ir, pending);
}

LLVMValueRef spv_read_control_barrier(spv_reader *r, const spv_inst *in)
{
    /* A barrier orders the memory of those who meet at it; to others that takes fences. */
    bool fenced = in->op != SpvOpGroupWaitEvents && spv_orders_others(in, 2, is_sub_group(in, 1));
    if (fenced)
        spv_fence(r, in, 2, 3);
    barrier(r->ir, in);
    if (spv_is_grid_barrier(in)) {
        meet_other_groups(r->ir, in->unit);
        barrier(r->ir, in);
    }
    if (fenced)
        spv_fence(r, in, 2, 3);
    return NULL;
}

/* The work-items copy at once, each its share; waiting for the event is then a barrier. */
LLVMValueRef spv_read_async_copy(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term to = spv_operand_as(r, in, 4, ir->ptr), from = spv_operand_as(r, in, 5, ir->ptr);
    us_term count = spv_count(r, in, 6, ir->i64), stride = spv_count(r, in, 7, ir->i64);
    const spv_type *target = spv_type_of(in, spv_word(in, 4)), *element = spv_pointee(in, target);
    /* clang passes an array where its first element is meant. */
    while (element->op == SpvOpTypeArray)
        element = element->element;
    bool gathers = target->storage == SpvStorageClassWorkgroup;
    us_term first = us_call_builtin(ir, US_LOCAL_INDEX, NULL), step = spv_group_items(ir);
    if (is_sub_group(in, 3)) {
        first = t_resize(ir, spv_lane_id(ir), ir->i64, false);
        step = t_resize(ir, us_intrinsic(ir, "llvm.ctpop", US_VALUES(spv_all_lanes(ir))), ir->i64,
                        false);
    }

    LLVMBasicBlockRef before = LLVMGetInsertBlock(ir->builder);
    LLVMBasicBlockRef after = us_new_block(ir), loop = us_new_block(ir);
    LLVMBuildCondBr(ir->builder, t_icmp(ir, first, LLVMIntULT, count), loop, after);
    LLVMPositionBuilderAtEnd(ir->builder, loop);
    us_term index = LLVMBuildPhi(ir->builder, ir->i64, ""), spaced = t_mul(ir, index, stride);
    unsigned align = spv_scalar_of(element)->align;
    LLVMBuildMemCpy(ir->builder, spv_element(ir, to, element->size, gathers ? index : spaced),
                    align, spv_element(ir, from, element->size, gathers ? spaced : index), align,
                    us_i64(ir, (int64_t)element->size));
    us_term next = t_add(ir, index, step);
    LLVMAddIncoming(index, (us_term[]){first, next}, (LLVMBasicBlockRef[]){before, loop}, 2);
    LLVMBuildCondBr(ir->builder, t_icmp(ir, next, LLVMIntULT, count), loop, after);
    LLVMPositionBuilderAtEnd(ir->builder, after);
    return spv_read_undefined(r, in);
}

static us_term fold(spv_reader *r, const spv_inst *in, us_term value, us_op op, us_fold kind)
{
    us_ir *ir = r->ir;
    return for_components(r, in, is_sub_group(in, 3) ? US_SUB_GROUP_FOLD : US_GROUP_FOLD,
                          (us_term[]){value, us_i32(ir, op), us_i32(ir, kind), us_i32(ir, 0)});
}

static us_term holds_for_all(us_ir *ir, const spv_inst *in, us_term predicate)
{
    return t_int_is(ir, ballot(ir, in, t_not(ir, predicate)), LLVMIntEQ, 0);
}

static us_term all_equal(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term value = spv_operand(r, in, 4), mine[SPV_MAX_LANES], first[SPV_MAX_LANES];
    unsigned count = spv_unpack(r, shuffle(r, in, value, first_active(ir, in)), first);
    spv_unpack(r, value, mine);
    us_term same = us_const_int(ir->i1, 1);
    for (unsigned i = 0; i < count; i++)
        same = t_and(ir, same,
                     us_is_float(LLVMTypeOf(value)) ? t_fcmp(ir, mine[i], LLVMRealOEQ, first[i])
                                                    : t_icmp(ir, mine[i], LLVMIntEQ, first[i]));
    return holds_for_all(ir, in, same);
}

/* clang passes OpenCL's int where a bool is due. */
static us_term predicate_at(spv_reader *r, const spv_inst *in, uint32_t index)
{
    return t_int_is(r->ir, spv_operand_of(r, in, index, SPV_INTEGERS | SPV_SCALAR), LLVMIntNE, 0);
}

static us_term vote(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    if (in->op == SpvOpGroupNonUniformElect || in->op == SpvOpGroupNonUniformAllEqual) {
        require_sub_group(in);
        return in->op == SpvOpGroupNonUniformAllEqual
                   ? all_equal(r, in)
                   : t_icmp(ir, spv_lane_id(ir), LLVMIntEQ, first_active(ir, in));
    }
    bool all = in->op == SpvOpGroupAll || in->op == SpvOpGroupNonUniformAll;
    us_term predicate = predicate_at(r, in, 4);
    if (!is_sub_group(in, 3))
        return fold(r, in, predicate, all ? US_OP_AND : US_OP_OR, US_FOLD_REDUCE);
    return all ? holds_for_all(ir, in, predicate)
               : t_int_is(ir, ballot(ir, in, predicate), LLVMIntNE, 0);
}

static us_term as_result(spv_reader *r, const spv_inst *in, us_term integer)
{
    return t_resize(r->ir, integer, spv_result_of(r, in, SPV_INTEGERS | SPV_SCALAR), false);
}

LLVMValueRef spv_read_vote(spv_reader *r, const spv_inst *in)
{
    return as_result(r, in, vote(r, in));
}

LLVMValueRef spv_read_broadcast(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term value = spv_operand(r, in, 4);
    if (in->op != SpvOpGroupBroadcast)
        require_sub_group(in);
    if (in->op == SpvOpGroupNonUniformBroadcastFirst)
        return shuffle(r, in, value, first_active(ir, in));

    us_term ids[SPV_MAX_LANES], index = NULL;
    unsigned count = spv_unpack(r, spv_operand_of(r, in, 5, SPV_INTEGERS), ids);
    SPV_REQUIRE(in, count <= 3, "a local id has more than three dimensions");
    for (unsigned i = count; i--;) {
        us_term id = t_resize(ir, ids[i], ir->i64, false);
        if (index) {
            us_term size = us_call_builtin(ir, US_LOCAL_SIZE, (us_term[]){us_i32(ir, i)});
            id = t_add(ir, t_mul(ir, index, size), id);
        }
        index = id;
    }
    if (is_sub_group(in, 3))
        return shuffle(r, in, value, t_resize(ir, index, ir->i32, false));
    return for_components(r, in, US_GROUP_BROADCAST, (us_term[]){value, index, us_i32(ir, 0)});
}

static const struct folder {
    SpvOp uniform, non_uniform;
    us_op op;
    unsigned class;
} folders[] = {
    {SpvOpGroupIAdd, SpvOpGroupNonUniformIAdd, US_OP_ADD, SPV_INTEGERS},
    {SpvOpGroupFAdd, SpvOpGroupNonUniformFAdd, US_OP_ADD, SPV_REALS},
    {SpvOpGroupIMulKHR, SpvOpGroupNonUniformIMul, US_OP_MUL, SPV_INTEGERS},
    {SpvOpGroupFMulKHR, SpvOpGroupNonUniformFMul, US_OP_MUL, SPV_REALS},
    {SpvOpGroupSMin, SpvOpGroupNonUniformSMin, US_OP_SMIN, SPV_INTEGERS},
    {SpvOpGroupUMin, SpvOpGroupNonUniformUMin, US_OP_UMIN, SPV_INTEGERS},
    {SpvOpGroupFMin, SpvOpGroupNonUniformFMin, US_OP_SMIN, SPV_REALS},
    {SpvOpGroupSMax, SpvOpGroupNonUniformSMax, US_OP_SMAX, SPV_INTEGERS},
    {SpvOpGroupUMax, SpvOpGroupNonUniformUMax, US_OP_UMAX, SPV_INTEGERS},
    {SpvOpGroupFMax, SpvOpGroupNonUniformFMax, US_OP_SMAX, SPV_REALS},
    {SpvOpGroupBitwiseAndKHR, SpvOpGroupNonUniformBitwiseAnd, US_OP_AND, SPV_INTEGERS},
    {SpvOpGroupBitwiseOrKHR, SpvOpGroupNonUniformBitwiseOr, US_OP_OR, SPV_INTEGERS},
    {SpvOpGroupBitwiseXorKHR, SpvOpGroupNonUniformBitwiseXor, US_OP_XOR, SPV_INTEGERS},
    {SpvOpGroupLogicalAndKHR, SpvOpGroupNonUniformLogicalAnd, US_OP_AND, SPV_BOOLS},
    {SpvOpGroupLogicalOrKHR, SpvOpGroupNonUniformLogicalOr, US_OP_OR, SPV_BOOLS},
    {SpvOpGroupLogicalXorKHR, SpvOpGroupNonUniformLogicalXor, US_OP_XOR, SPV_BOOLS},
};

/* Lane by lane, since a butterfly would pass its partial results through inactive lanes. */
static us_term fold_clusters(spv_reader *r, const spv_inst *in, us_term value, us_op op)
{
    us_ir *ir = r->ir;
    require_sub_group(in);
    uint64_t size = spv_number(in, spv_word(in, 6));
    SPV_REQUIRE(in, us_is_power_of_two(size) && size <= MAX_SUB_GROUP,
                "a cluster's size is not a power of two up to %d", MAX_SUB_GROUP);
    us_term active = active_lanes(ir, in), first = t_mask(ir, spv_lane_id(ir), -(int64_t)size);
    us_term identity = us_op_identity(op, LLVMTypeOf(value)), result = NULL;
    for (unsigned i = 0; i < size; i++) {
        us_term lane = t_offset(ir, first, i);
        us_term other =
            t_select(ir, has_lane(ir, active, lane), shuffle(r, in, value, lane), identity);
        result = i ? us_build_op(ir, op, result, other) : other;
    }
    return result;
}

LLVMValueRef spv_read_fold(spv_reader *r, const spv_inst *in)
{
    const struct folder *folder = folders;
    while (folder->uniform != in->op && folder->non_uniform != in->op)
        folder++;
    bool from_int = folder->class == SPV_BOOLS && spv_result(r, in) == r->ir->i32;
    us_term value = from_int ? predicate_at(r, in, 5) : spv_operand_of(r, in, 5, folder->class);
    switch (spv_word(in, 4)) {
    case SpvGroupOperationReduce: value = fold(r, in, value, folder->op, US_FOLD_REDUCE); break;
    case SpvGroupOperationInclusiveScan:
        value = fold(r, in, value, folder->op, US_FOLD_INCLUSIVE);
        break;
    case SpvGroupOperationExclusiveScan:
        value = fold(r, in, value, folder->op, US_FOLD_EXCLUSIVE);
        break;
    case SpvGroupOperationClusteredReduce: value = fold_clusters(r, in, value, folder->op); break;
    default: spv_fail(in, "group operation %u is not supported", spv_word(in, 4));
    }
    return from_int ? as_result(r, in, value) : value;
}

static us_term ballot_operand(spv_reader *r, const spv_inst *in, uint32_t index)
{
    us_ir *ir = r->ir;
    us_term words = spv_operand_as(r, in, index, LLVMVectorType(ir->i32, 4));
    return t_and(ir, LLVMBuildExtractElement(ir->builder, words, us_i32(ir, 0), ""),
                 spv_all_lanes(ir));
}

static us_term query_ballot(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term mask = ballot_operand(r, in, in->op == SpvOpGroupNonUniformBallotBitCount ? 5 : 4);
    switch (in->op) {
    case SpvOpGroupNonUniformInverseBallot: return has_lane(ir, mask, spv_lane_id(ir));
    case SpvOpGroupNonUniformBallotBitExtract:
        return has_lane(ir, mask, spv_count(r, in, 5, ir->i32));
    case SpvOpGroupNonUniformBallotFindLSB: return t_trailing_zeros(ir, mask);
    case SpvOpGroupNonUniformBallotFindMSB:
        return t_sub(ir, us_i32(ir, MAX_SUB_GROUP - 1), t_leading_zeros(ir, mask));
    default: break;
    }
    if (spv_word(in, 4) != SpvGroupOperationReduce) {
        bool inclusive = spv_word(in, 4) == SpvGroupOperationInclusiveScan;
        mask = t_and(ir, mask, spv_lanes_below(ir, t_offset(ir, spv_lane_id(ir), inclusive)));
    }
    return us_intrinsic(ir, "llvm.ctpop", &mask, 1);
}

LLVMValueRef spv_read_ballot(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    require_sub_group(in);
    if (in->op != SpvOpGroupNonUniformBallot)
        return as_result(r, in, query_ballot(r, in));
    return LLVMBuildInsertElement(ir->builder, LLVMConstNull(LLVMVectorType(ir->i32, 4)),
                                  ballot(ir, in, predicate_at(r, in, 4)), us_i32(ir, 0), "");
}

LLVMValueRef spv_read_permute(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool has_scope = in->op != SpvOpSubgroupShuffleINTEL && in->op != SpvOpSubgroupShuffleXorINTEL;
    if (has_scope)
        require_sub_group(in);
    us_term value = spv_operand(r, in, 3 + has_scope);
    us_term source = spv_count(r, in, 4 + has_scope, ir->i32);
    if (in->op == SpvOpGroupNonUniformShuffle || in->op == SpvOpSubgroupShuffleINTEL)
        return shuffle(r, in, value, source);

    us_term lane = spv_lane_id(ir);
    if (in->op == SpvOpGroupNonUniformShuffleUp)
        source = t_sub(ir, lane, source);
    else if (in->op == SpvOpGroupNonUniformShuffleDown || in->op == SpvOpGroupNonUniformRotateKHR)
        source = t_add(ir, lane, source);
    else
        source = t_xor(ir, lane, source);
    if (in->op == SpvOpGroupNonUniformRotateKHR && in->count > 6) {
        us_term within = t_offset(ir, spv_count(r, in, 6, ir->i32), -1);
        source = t_or(ir, t_and(ir, source, within), t_and(ir, lane, t_not(ir, within)));
    }
    return shuffle(r, in, value, source);
}

/* Shifts through two values that lie end to end. */
LLVMValueRef spv_read_shuffle_window(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool down = in->op == SpvOpSubgroupShuffleDownINTEL;
    us_term current = spv_operand(r, in, down ? 3 : 4);
    us_term beyond = spv_operand_as(r, in, down ? 4 : 3, LLVMTypeOf(current));
    us_term source = (down ? t_add : t_sub)(ir, spv_lane_id(ir), spv_count(r, in, 5, ir->i32));
    us_term near = shuffle(r, in, current, source);
    if (beyond == current)
        return near;
    us_term inside = t_icmp(ir, source, LLVMIntULT, us_call_builtin(ir, US_SUB_GROUP_SIZE, NULL));
    return t_select(ir, inside, near, shuffle(r, in, beyond, source));
}

/* Component i of lane l is element i * (lanes in a full sub-group) + l. */
LLVMValueRef spv_read_block_access(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool reads = in->op == SpvOpSubgroupBlockReadINTEL;
    us_term pointer = spv_operand_as(r, in, reads ? 3 : 1, ir->ptr), lanes[SPV_MAX_LANES];
    us_term value = reads ? spv_read_undefined(r, in) : spv_operand(r, in, 2);
    LLVMTypeRef type = LLVMTypeOf(value);
    spv_require_class(in, type, SPV_INTEGERS | SPV_REALS);
    unsigned size = LLVMABISizeOfType(ir->layout, t_element(type));
    us_term index = t_resize(ir, spv_lane_id(ir), ir->i64, false);
    us_term step = t_resize(ir, us_call_builtin(ir, US_SUB_GROUP_SIZE, NULL), ir->i64, false);
    for (unsigned i = 0, count = spv_unpack(r, value, lanes); i < count; i++) {
        us_term address = spv_element(ir, pointer, size, index);
        lanes[i] = reads ? spv_load(ir, t_element(type), address, size)
                         : spv_store(ir, lanes[i], address, size);
        index = t_add(ir, index, step);
    }
    return reads ? spv_pack(r, type, lanes) : NULL;
}
