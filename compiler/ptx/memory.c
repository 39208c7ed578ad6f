/* memory.c: loads, stores, atomics, fences and state spaces. */
#include "compiler/ir/pointers.h"
#include "compiler/ptx/reader.h"

static us_term pointer_from(ptx_reader *r, const ptx_operand *operand, bool is_shared)
{
    us_ir *ir = r->ir;
    if (operand->form == PTX_NAME && ptx_defined(operand->symbol)->kind == PTX_VARIABLE)
        return us_byte_offset(ir, ptx_variable_address(r, ptx_defined(operand->symbol)),
                              us_i64(ir, (int64_t)operand->bits));
    ptx_operand number = *operand;
    number.in_brackets = false;
    return is_shared ? ptx_shared_pointer(ir, ptx_get(r, &number, &ptx_b32))
                     : LLVMBuildIntToPtr(ir->builder, ptx_get(r, &number, &ptx_b64), ir->ptr, "");
}

static us_term address_at(ptx_reader *r, unsigned index, bool is_shared)
{
    PTX_REQUIRE(r, ptx_operand_at(r, index)->in_brackets, "needs an address in brackets");
    return pointer_from(r, ptx_operand_at(r, index), is_shared);
}

static us_scope scope_of(const ptx_statement *s)
{
    return ptx_has(s, PTX_cta)   ? US_SCOPE_GROUP
           : ptx_has(s, PTX_sys) ? US_SCOPE_SYSTEM
                                 : US_SCOPE_DEVICE;
}

static LLVMAtomicOrdering ordering_of(const ptx_statement *s, LLVMAtomicOrdering otherwise)
{
    switch (ptx_which(s, PTX_relaxed, PTX_sc)) {
    case PTX_relaxed: return LLVMAtomicOrderingMonotonic;
    case PTX_acquire: return LLVMAtomicOrderingAcquire;
    case PTX_release: return LLVMAtomicOrderingRelease;
    case PTX_acq_rel: return LLVMAtomicOrderingAcquireRelease;
    case PTX_sc: return LLVMAtomicOrderingSequentiallyConsistent;
    default: return otherwise;
    }
}

static const ptx_type *stored_type(const ptx_reader *r)
{
    const ptx_type *type = ptx_type_at(r, 0);
    PTX_REQUIRE(r, type->bits > 1, "cannot keep a predicate in memory");
    return type;
}

/* CUDA's own samples follow an atomicInc or a volatile flag with plain loads and no fence. Only an
 * access that names its order is held to that. */
static us_term with_scope(ptx_reader *r, us_term atomic)
{
    if (ptx_which(r->s, PTX_relaxed, PTX_sc) == PTX_MODIFIER_COUNT && r->s->op != PTX_OP_red)
        us_set_metadata(r->ir, atomic, US_IMPLIED_ACQUIRE, NULL, 0);
    return us_set_scope(r->ir, scope_of(r->s), atomic);
}

static us_term qualify(ptx_reader *r, us_term access, unsigned size)
{
    /* PTX's memory model takes a volatile access for a relaxed one. */
    bool is_volatile = ptx_has(r->s, PTX_volatile);
    LLVMAtomicOrdering ordering =
        ordering_of(r->s, is_volatile ? LLVMAtomicOrderingMonotonic : LLVMAtomicOrderingNotAtomic);
    LLVMSetAlignment(access, size);
    LLVMSetVolatile(access, is_volatile);
    if (ordering == LLVMAtomicOrderingNotAtomic)
        return access;
    LLVMSetOrdering(access, ordering);
    return with_scope(r, access);
}

static us_term transfer(ptx_reader *r, bool loads)
{
    us_ir *ir = r->ir;
    const ptx_type *type = stored_type(r);
    const ptx_operand *data = ptx_operand_at(r, !loads);
    unsigned size = type->bits * type->lanes / 8,
             count = data->form == PTX_GROUP ? data->items.count : 1;
    ptx_modifier vector = ptx_which(r->s, PTX_v2, PTX_v8);
    PTX_REQUIRE(r, count == (vector == PTX_MODIFIER_COUNT ? 1U : 2U << (vector - PTX_v2)),
                "has the wrong number of values");
    us_term start = address_at(r, loads, ptx_has(r->s, PTX_shared));
    for (unsigned i = 0; i < count; i++) {
        const ptx_operand *item = data->form == PTX_GROUP ? &data->items.at[i] : data;
        us_term address = i ? us_byte_offset(ir, start, us_i64(ir, i * size)) : start;
        if (item->form == PTX_SINK)
            continue;
        if (loads)
            ptx_put(
                r, item,
                qualify(r, LLVMBuildLoad2(ir->builder, ptx_llvm_type(ir, type), address, ""), size),
                type->class == PTX_SIGNED);
        else
            qualify(r, LLVMBuildStore(ir->builder, ptx_get(r, item, type), address), size);
    }
    return NULL;
}

us_term ptx_read_load(ptx_reader *r)
{
    return transfer(r, true);
}

us_term ptx_read_store(ptx_reader *r)
{
    return transfer(r, false);
}

us_term ptx_read_address(ptx_reader *r)
{
    us_ir *ir = r->ir;
    bool is_shared = ptx_has(r->s, PTX_shared), narrows = ptx_has(r->s, PTX_to);
    us_term pointer = pointer_from(r, ptx_operand_at(r, 1), is_shared && !narrows);
    us_term number = LLVMBuildPtrToInt(ir->builder, pointer, ir->i64, "");
    if (is_shared && narrows) {
        number =
            t_sub(ir, number, LLVMBuildPtrToInt(ir->builder, ptx_shared_window(ir), ir->i64, ""));
        number = ptx_shared_offset(ir, pointer, t_resize(ir, number, ir->i32, false));
    }
    return t_resize(ir, number, ptx_llvm_type(ir, ptx_integer_type(r)), false);
}

/* Constants and parameters lie in global memory here. */
us_term ptx_read_space_test(ptx_reader *r)
{
    us_ir *ir = r->ir;
    us_term pointer = pointer_from(r, ptx_operand_at(r, 1), false);
    us_term is_shared = us_call_builtin(ir, US_IS_LOCAL, &pointer);
    us_term is_local = us_call_builtin(ir, US_IS_PRIVATE, &pointer);
    switch (ptx_which(r->s, PTX_global, PTX_param)) {
    case PTX_shared: return is_shared;
    case PTX_local: return is_local;
    case PTX_global: return t_not(ir, t_or(ir, is_shared, is_local));
    default: return us_const_int(ir->i1, 0);
    }
}

/* cp.async copies at once, so there is nothing to commit or wait for. */
us_term ptx_read_copy(ptx_reader *r)
{
    us_ir *ir = r->ir;
    if (ptx_which(r->s, PTX_commit_group, PTX_wait_all) != PTX_MODIFIER_COUNT)
        return NULL;
    us_term to = address_at(r, 0, true), from = address_at(r, 1, false);
    us_term size = ptx_get_at(r, 2, &ptx_b32), copied = size;
    const ptx_operand *limit = r->s->operand_count > 3 ? ptx_operand_at(r, 3) : NULL;
    const ptx_type *type =
        limit && limit->form == PTX_NAME ? ptx_defined(limit->symbol)->type : &ptx_b32;
    if (limit && type && type->bits != 64) {
        copied = type->bits == 1 ? t_select(ir, ptx_get(r, limit, type), us_i32(ir, 0), size)
                                 : us_build_op(ir, US_OP_UMIN, ptx_get(r, limit, &ptx_b32), size);
        LLVMBuildMemSet(ir->builder, to, us_const_int(ir->i8, 0),
                        t_resize(ir, size, ir->i64, false), 4);
    }
    LLVMBuildMemCpy(ir->builder, to, 4, from, 4, t_resize(ir, copied, ir->i64, false));
    return NULL;
}

us_term ptx_read_fence(ptx_reader *r)
{
    LLVMAtomicOrdering ordering =
        ordering_of(r->s, r->s->op == PTX_OP_membar ? LLVMAtomicOrderingSequentiallyConsistent
                                                    : LLVMAtomicOrderingAcquireRelease);
    PTX_REQUIRE(r, ordering != LLVMAtomicOrderingMonotonic, "cannot be relaxed");
    us_set_scope(r->ir, scope_of(r->s), LLVMBuildFence(r->ir->builder, ordering, false, ""));
    return NULL;
}

static us_term compare_and_swap(ptx_reader *r, us_term address, us_term expected, us_term wanted)
{
    us_ir *ir = r->ir;
    LLVMAtomicOrdering ordering = ordering_of(r->s, LLVMAtomicOrderingMonotonic);
    bool acquires =
        ordering != LLVMAtomicOrderingMonotonic && ordering != LLVMAtomicOrderingRelease;
    us_term both = LLVMBuildAtomicCmpXchg(
        ir->builder, address, t_bits(ir, expected), t_bits(ir, wanted), ordering,
        acquires ? LLVMAtomicOrderingAcquire : LLVMAtomicOrderingMonotonic, false);
    return LLVMBuildExtractValue(ir->builder, with_scope(r, both), 0, "");
}

/* inc, dec, and the sums of 16-bit reals. */
static us_term updated(ptx_reader *r, const ptx_type *type, us_term old, us_term operand)
{
    us_ir *ir = r->ir;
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

/* atom d, [a], b [, c]; red has no d. */
us_term ptx_read_atomic(ptx_reader *r)
{
    const ptx_type *type = stored_type(r);
    unsigned at = r->s->op == PTX_OP_atom;
    ptx_modifier operation = ptx_which(r->s, PTX_and, PTX_cas);
    PTX_REQUIRE(r, ptx_is_real(type) ? operation == PTX_add : operation != PTX_MODIFIER_COUNT,
                "is not supported");
    us_term address = address_at(r, at, ptx_has(r->s, PTX_shared));
    us_term operand = ptx_get_at(r, at + 1, type), old;
    if (operation == PTX_cas)
        old = compare_and_swap(r, address, operand, ptx_get_at(r, at + 2, type));
    else if (operation == PTX_inc || operation == PTX_dec ||
             (ptx_is_real(type) && type->bits == 16))
        old = update_in_loop(r, type, address, operand);
    else
        old = with_scope(
            r, LLVMBuildAtomicRMW(r->ir->builder, update_of(operation, type), address, operand,
                                  ordering_of(r->s, LLVMAtomicOrderingMonotonic), false));
    return at ? old : NULL;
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
