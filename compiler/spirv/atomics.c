/* atomics.c: atomic operations and fences. A scope or an order that is not a constant, as at -O0,
 * counts as the strongest. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

static uint64_t number_or(const spv_inst *in, uint32_t index, uint64_t otherwise)
{
    const spv_constant *constant = spv_find_constant(in, spv_word(in, index));
    return spv_is_number(constant) ? constant->bits[0] : otherwise;
}

static LLVMAtomicOrdering ordering(const spv_inst *in, uint32_t index, bool reads, bool writes)
{
    uint64_t semantics = number_or(in, index, SpvMemorySemanticsSequentiallyConsistentMask);
    if (semantics & SpvMemorySemanticsSequentiallyConsistentMask)
        return LLVMAtomicOrderingSequentiallyConsistent;
    bool both = semantics & SpvMemorySemanticsAcquireReleaseMask;
    bool acquires = reads && (both || semantics & SpvMemorySemanticsAcquireMask);
    bool releases = writes && (both || semantics & SpvMemorySemanticsReleaseMask);
    if (acquires)
        return releases ? LLVMAtomicOrderingAcquireRelease : LLVMAtomicOrderingAcquire;
    return releases ? LLVMAtomicOrderingRelease : LLVMAtomicOrderingMonotonic;
}

static bool is_within_group(uint64_t scope)
{
    return scope == SpvScopeWorkgroup || scope == SpvScopeSubgroup || scope == SpvScopeInvocation;
}

bool spv_orders_others(const spv_inst *in, uint32_t scope, bool of_sub_group)
{
    uint64_t reach = number_or(in, scope, SpvScopeCrossDevice);
    return !is_within_group(reach) || (of_sub_group && reach == SpvScopeWorkgroup);
}

/* An atomic's pointer comes just before its scope. */
static us_term with_scope(us_ir *ir, const spv_inst *in, uint32_t index, us_term atomic)
{
    SpvScope scope = number_or(in, index, SpvScopeCrossDevice);
    /* OpenCL 1.2's atomics hold for the device, but compilers give them a group's scope. */
    if (scope == SpvScopeWorkgroup && in->unit->is_opencl_c && us_opcode(atomic) != LLVMFence &&
        spv_type_of(in, spv_word(in, index - 1))->storage != SpvStorageClassWorkgroup)
        scope = SpvScopeDevice;
    return us_set_scope(ir,
                        is_within_group(scope)    ? US_SCOPE_GROUP
                        : scope == SpvScopeDevice ? US_SCOPE_DEVICE
                                                  : US_SCOPE_SYSTEM,
                        atomic);
}

unsigned spv_require_atomic(const us_ir *ir, const spv_inst *in, LLVMTypeRef type, unsigned class)
{
    spv_require_class(in, type, class | SPV_SCALAR);
    unsigned width = t_width(ir, type);
    SPV_REQUIRE(in, width >= 8 && width <= 64 && us_is_power_of_two(width),
                "atomics of %u bits are not supported", width);
    return width / 8;
}

/* `semantics` is the operand's index. Returns `atomic`, which has just been built. */
static us_term note_order(spv_reader *r, const spv_inst *in, uint32_t semantics, us_term atomic)
{
    us_ir *ir = r->ir;
    if (!ir->notes_orders || spv_is_number(spv_find_constant(in, spv_word(in, semantics))))
        return atomic;
    const uint32_t both =
        SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask;
    const uint32_t masks[] = {both | SpvMemorySemanticsAcquireMask,
                              both | SpvMemorySemanticsReleaseMask};
    us_term sides[2], bits = spv_operand_as(r, in, semantics, ir->i32);
    LLVMInstructionRemoveFromParent(atomic);
    for (unsigned i = 0; i < 2; i++)
        sides[i] = LLVMBuildIsNotNull(
            ir->builder, LLVMBuildAnd(ir->builder, bits, us_i32(ir, masks[i]), ""), "");
    us_call(ir, US_TRUE_ORDER, ir->none, sides, 2);
    LLVMInsertIntoBuilder(ir->builder, atomic);
    return atomic;
}

LLVMValueRef spv_read_atomic_access(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    if (in->op == SpvOpAtomicLoad) {
        LLVMTypeRef type = spv_result(r, in);
        unsigned align = spv_require_atomic(ir, in, type, SPV_ANY_LANES);
        us_term load = spv_load(ir, type, spv_operand_as(r, in, 3, ir->ptr), align);
        LLVMSetOrdering(load, ordering(in, 5, true, false));
        return with_scope(ir, in, 4, note_order(r, in, 5, load));
    }
    us_term value = in->op == SpvOpAtomicStore ? spv_operand(r, in, 4) : us_i32(ir, 0);
    unsigned align = spv_require_atomic(ir, in, LLVMTypeOf(value), SPV_ANY_LANES);
    us_term store = spv_store(ir, value, spv_operand_as(r, in, 1, ir->ptr), align);
    LLVMSetOrdering(store, ordering(in, 3, false, true));
    return with_scope(ir, in, 2, note_order(r, in, 3, store));
}

static const struct update {
    SpvOp op;
    LLVMAtomicRMWBinOp llvm;
    unsigned class;
    bool by_one; /* it has no operand */
} updates[] = {
    {SpvOpAtomicExchange, LLVMAtomicRMWBinOpXchg, SPV_ANY_LANES, false},
    {SpvOpAtomicFlagTestAndSet, LLVMAtomicRMWBinOpXchg, SPV_INTEGERS, true},
    {SpvOpAtomicIIncrement, LLVMAtomicRMWBinOpAdd, SPV_INTEGERS, true},
    {SpvOpAtomicIDecrement, LLVMAtomicRMWBinOpSub, SPV_INTEGERS, true},
    {SpvOpAtomicIAdd, LLVMAtomicRMWBinOpAdd, SPV_INTEGERS, false},
    {SpvOpAtomicISub, LLVMAtomicRMWBinOpSub, SPV_INTEGERS, false},
    {SpvOpAtomicSMin, LLVMAtomicRMWBinOpMin, SPV_INTEGERS, false},
    {SpvOpAtomicUMin, LLVMAtomicRMWBinOpUMin, SPV_INTEGERS, false},
    {SpvOpAtomicSMax, LLVMAtomicRMWBinOpMax, SPV_INTEGERS, false},
    {SpvOpAtomicUMax, LLVMAtomicRMWBinOpUMax, SPV_INTEGERS, false},
    {SpvOpAtomicAnd, LLVMAtomicRMWBinOpAnd, SPV_INTEGERS, false},
    {SpvOpAtomicOr, LLVMAtomicRMWBinOpOr, SPV_INTEGERS, false},
    {SpvOpAtomicXor, LLVMAtomicRMWBinOpXor, SPV_INTEGERS, false},
    {SpvOpAtomicFAddEXT, LLVMAtomicRMWBinOpFAdd, SPV_REALS, false},
    {SpvOpAtomicFMinEXT, LLVMAtomicRMWBinOpFMin, SPV_REALS, false},
    {SpvOpAtomicFMaxEXT, LLVMAtomicRMWBinOpFMax, SPV_REALS, false},
};

LLVMValueRef spv_read_atomic_update(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    const struct update *update = updates;
    while (update->op != in->op)
        update++;
    bool is_flag = in->op == SpvOpAtomicFlagTestAndSet;
    LLVMTypeRef type = is_flag ? ir->i32 : spv_result(r, in);
    spv_require_atomic(ir, in, type, update->class);
    us_term value = update->by_one ? us_const_int(type, 1) : spv_operand_as(r, in, 6, type);
    us_term old = LLVMBuildAtomicRMW(ir->builder, update->llvm, spv_operand_as(r, in, 3, ir->ptr),
                                     value, ordering(in, 5, true, true), false);
    with_scope(ir, in, 4, note_order(r, in, 5, old));
    return is_flag ? t_int_is(ir, old, LLVMIntNE, 0) : old;
}

LLVMValueRef spv_read_compare_exchange(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    LLVMTypeRef type = spv_result(r, in);
    spv_require_atomic(ir, in, type, SPV_ANY_LANES);
    us_term wanted = spv_operand_as(r, in, 7, type), expected = spv_operand_as(r, in, 8, type);
    if (us_is_float(type)) {
        wanted = t_bits(ir, wanted);
        expected = t_bits(ir, expected);
    }
    us_term exchange =
        LLVMBuildAtomicCmpXchg(ir->builder, spv_operand_as(r, in, 3, ir->ptr), expected, wanted,
                               ordering(in, 5, true, true), ordering(in, 6, true, false), false);
    note_order(r, in, 5, exchange);
    return t_from_bits(
        ir, LLVMBuildExtractValue(ir->builder, with_scope(ir, in, 4, exchange), 0, ""), type);
}

void spv_fence(spv_reader *r, const spv_inst *in, uint32_t scope, uint32_t semantics)
{
    LLVMAtomicOrdering order = ordering(in, semantics, true, true);
    if (order != LLVMAtomicOrderingMonotonic)
        with_scope(r->ir, in, scope,
                   note_order(r, in, semantics, LLVMBuildFence(r->ir->builder, order, false, "")));
}

LLVMValueRef spv_read_memory_barrier(spv_reader *r, const spv_inst *in)
{
    spv_fence(r, in, 1, 2);
    return NULL;
}
