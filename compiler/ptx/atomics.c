/* atomics.c: atom and red, and the barriers that lie in shared memory. */
#include "compiler/ir/pointers.h"
#include "compiler/ptx/reader.h"

/* A barrier's word holds the arrivals that it still needs, those of a whole phase, and the phase.
 */
enum { EXPECTED_SHIFT = 32, PHASE_SHIFT = 63 };

static bool is_barrier(const ptx_statement *s)
{
    return s->op == PTX_OP_mbarrier || ptx_has(s, PTX_mbarrier);
}

static us_term compare_and_swap(ptx_reader *r, us_term address, us_term expected, us_term wanted)
{
    us_ir *ir = r->ir;
    LLVMAtomicOrdering ordering = ptx_ordering(
        r->s, is_barrier(r->s) ? LLVMAtomicOrderingRelease : LLVMAtomicOrderingMonotonic);
    bool acquires =
        ordering != LLVMAtomicOrderingMonotonic && ordering != LLVMAtomicOrderingRelease;
    us_term both = LLVMBuildAtomicCmpXchg(
        ir->builder, address, t_bits(ir, expected), t_bits(ir, wanted), ordering,
        acquires ? LLVMAtomicOrderingAcquire : LLVMAtomicOrderingMonotonic, false);
    return LLVMBuildExtractValue(ir->builder, ptx_with_scope(r, both), 0, "");
}

static us_term after_arrivals(const ptx_reader *r, us_term state, us_term count)
{
    us_ir *ir = r->ir;
    if (ptx_has(r->s, PTX_arrive_drop))
        state = t_sub(ir, state, t_shl(ir, count, EXPECTED_SHIFT));
    state = t_sub(ir, state, count);
    us_term expected = t_mask(ir, t_lshr(ir, state, EXPECTED_SHIFT), INT32_MAX);
    return t_select(ir, t_int_is(ir, t_mask(ir, state, UINT32_MAX), LLVMIntEQ, 0),
                    t_xor(ir, t_or(ir, state, expected), t_int(state, INT64_MIN)), state);
}

/* inc, dec, arrivals, and the sums of 16-bit reals. */
static us_term updated(ptx_reader *r, const ptx_type *type, us_term old, us_term operand)
{
    us_ir *ir = r->ir;
    if (is_barrier(r->s))
        return after_arrivals(r, old, operand);
    if (ptx_has(r->s, PTX_inc))
        return t_select(ir, t_icmp(ir, old, LLVMIntUGE, operand), t_int(old, 0),
                        t_offset(ir, old, 1));
    if (ptx_has(r->s, PTX_dec))
        return t_select(ir, t_icmp(ir, t_offset(ir, old, -1), LLVMIntUGE, operand), operand,
                        t_offset(ir, old, -1));
    us_term lanes[2];
    for (unsigned i = 0; i < type->lanes; i++)
        lanes[i] = ptx_finish_real(
            r, t_add(ir, ptx_widen_lane(ir, old, type, i), ptx_widen_lane(ir, operand, type, i)),
            type, US_ROUND_NEAREST);
    return ptx_join(ir, lanes, type->lanes);
}

static us_term update_in_loop(ptx_reader *r, const ptx_type *type, us_term address, us_term operand)
{
    us_ir *ir = r->ir;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(ir->builder);
    LLVMBasicBlockRef after = us_new_block(ir), loop = us_new_block(ir);
    LLVMBuildBr(ir->builder, loop);
    LLVMPositionBuilderAtEnd(ir->builder, loop);
    us_term guess = LLVMBuildPhi(ir->builder, LLVMTypeOf(operand), "");
    us_term old = compare_and_swap(r, address, guess, updated(r, type, guess, operand));
    LLVMAddIncoming(guess, (us_term[]){t_int(old, 0), old}, (LLVMBasicBlockRef[]){before, loop}, 2);
    LLVMBuildCondBr(ir->builder, t_icmp(ir, old, LLVMIntEQ, guess), after, loop);
    LLVMPositionBuilderAtEnd(ir->builder, after);
    return old;
}

static LLVMAtomicRMWBinOp update_of(ptx_modifier operation, const ptx_type *type)
{
    bool is_signed = type->class == PTX_SIGNED;
    switch (operation) {
    case PTX_and: return LLVMAtomicRMWBinOpAnd;
    case PTX_or: return LLVMAtomicRMWBinOpOr;
    case PTX_xor: return LLVMAtomicRMWBinOpXor;
    case PTX_add: return ptx_is_real(type) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd;
    case PTX_min: return is_signed ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
    case PTX_max: return is_signed ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
    default: return LLVMAtomicRMWBinOpXchg;
    }
}

/* Returns what was there. */
static us_term update(ptx_reader *r, const ptx_type *type, us_term address, us_term operand)
{
    ptx_modifier operation = ptx_which(r->s, PTX_and, PTX_cas);
    PTX_REQUIRE(r, ptx_is_real(type) ? operation == PTX_add : operation != PTX_MODIFIER_COUNT,
                "is not supported");
    if (operation == PTX_cas)
        return compare_and_swap(r, address, operand, ptx_get_at(r, 3, type));
    if (operation == PTX_inc || operation == PTX_dec || (ptx_is_real(type) && type->bits == 16))
        return update_in_loop(r, type, address, operand);
    return ptx_with_scope(
        r, LLVMBuildAtomicRMW(r->ir->builder, update_of(operation, type), address, operand,
                              ptx_ordering(r->s, LLVMAtomicOrderingMonotonic), false));
}

/* atom d, [a], b [, c]; red has no d. A vector's elements are atomic one by one. */
us_term ptx_read_atomic(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_stored_type(r);
    unsigned at = r->s->op == PTX_OP_atom;
    us_term start = ptx_address_at(r, at, ptx_has(r->s, PTX_shared)), operands[PTX_MAX_VECTOR];
    unsigned count = ptx_vector_length(r);
    for (unsigned i = 0; i < count; i++)
        operands[i] = ptx_get(r, ptx_element_at(r, at + 1, i), type);
    for (unsigned i = 0; i < count; i++) {
        us_term old = update(r, type, ptx_element_address(ir, start, type, i), operands[i]);
        if (at)
            ptx_put(r, ptx_element_at(r, 0, i), old, type->class == PTX_SIGNED);
    }
    return NULL;
}

static us_term wide_count(ptx_reader *r, unsigned index)
{
    return t_resize(r->ir, ptx_get_at(r, index, &ptx_b32), r->ir->i64, false);
}

/* mbarrier.*_wait done, [barrier], state or parity */
static us_term has_phase_ended(ptx_reader *r, us_term barrier)
{
    us_ir *ir = r->ir;
    us_term state = LLVMBuildLoad2(ir->builder, ir->i64, barrier, "");
    LLVMSetAlignment(state, sizeof(uint64_t));
    LLVMSetOrdering(state, ptx_has(r->s, PTX_relaxed) ? LLVMAtomicOrderingMonotonic
                                                      : LLVMAtomicOrderingAcquire);
    us_term phase = ptx_has(r->s, PTX_parity) ? t_shl(ir, wide_count(r, 2), PHASE_SHIFT)
                                              : ptx_get_at(r, 2, &ptx_b64);
    return t_sign_bit(ir, t_xor(ir, ptx_with_scope(r, state), phase));
}

/* No copy that counts its bytes is supported, so there are never any to expect. */
us_term ptx_read_memory_barrier(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_statement *s = r->s;
    bool waits = ptx_has(s, PTX_test_wait) || ptx_has(s, PTX_try_wait);
    bool arrives = ptx_has(s, PTX_arrive) || ptx_has(s, PTX_arrive_drop);
    unsigned at = s->op == PTX_OP_mbarrier && (waits || arrives);
    us_term barrier = ptx_address_at(r, at, ptx_has(s, PTX_shared));
    if (waits)
        return has_phase_ended(r, barrier);
    if (ptx_has(s, PTX_init)) {
        us_term count = wide_count(r, 1);
        LLVMBuildStore(ir->builder, t_or(ir, count, t_shl(ir, count, EXPECTED_SHIFT)), barrier);
    }
    if (!arrives)
        return NULL;
    bool counts = s->operand_count > 2 && !ptx_has(s, PTX_expect_tx);
    us_term state = update_in_loop(r, &ptx_b64, barrier, counts ? wide_count(r, 2) : us_i64(ir, 1));
    return at ? state : NULL;
}

static bool may_be_shared_with_others(const us_ir *ir, us_term load)
{
    us_term root = us_pointer_root(LLVMGetOperand(load, 0));
    return !root || (root != LLVMGetParam(ir->kernel, 0) && us_opcode(root) != LLVMAlloca);
}

static void relax_source(us_ir *ir, us_term value, unsigned depth)
{
    LLVMOpcode op = us_opcode(value);
    if (op == LLVMLoad && LLVMGetOrdering(value) == LLVMAtomicOrderingNotAtomic &&
        may_be_shared_with_others(ir, value)) {
        LLVMSetOrdering(value, LLVMAtomicOrderingMonotonic);
        us_set_scope(ir, US_SCOPE_SYSTEM, value);
    }
    bool passes_on = op == LLVMPHI || op == LLVMBitCast || op == LLVMTrunc || op == LLVMZExt ||
                     op == LLVMAnd || op == LLVMOr;
    for (int i = 0; depth && passes_on && i < LLVMGetNumOperands(value) && i < 4; i++)
        relax_source(ir, LLVMGetOperand(value, i), depth - 1);
}

void ptx_relax_first_guesses(us_ir *ir)
{
    enum { DEPTH = 6 };
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_opcode(in) == LLVMAtomicCmpXchg)
            relax_source(ir, LLVMGetOperand(in, 1), DEPTH);
}
