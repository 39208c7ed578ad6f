/* memory.c: loads, stores, copies, fences and state spaces. */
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

us_term ptx_address_at(ptx_reader *r, unsigned index, bool is_shared)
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

LLVMAtomicOrdering ptx_ordering(const ptx_statement *s, LLVMAtomicOrdering otherwise)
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

const ptx_type *ptx_stored_type(const ptx_reader *r)
{
    const ptx_type *type = ptx_type_at(r, 0);
    PTX_REQUIRE(r, type->bits > 1, "cannot keep a predicate in memory");
    return type;
}

/* CUDA's own samples follow an atomicInc or a volatile flag with plain loads and no fence. Only an
 * access that names its order is held to that. */
us_term ptx_with_scope(ptx_reader *r, us_term atomic)
{
    if (ptx_which(r->s, PTX_relaxed, PTX_sc) == PTX_MODIFIER_COUNT && r->s->op != PTX_OP_red)
        us_set_metadata(r->ir, atomic, US_IMPLIED_ACQUIRE, NULL, 0);
    return us_set_scope(r->ir, scope_of(r->s), atomic);
}

static us_term qualify(ptx_reader *r, us_term access, unsigned size)
{
    /* PTX's memory model takes a volatile access for a relaxed one; .cv also fetches anew. */
    bool is_volatile = ptx_has(r->s, PTX_volatile) || ptx_has(r->s, PTX_cv);
    LLVMAtomicOrdering ordering =
        ptx_ordering(r->s, is_volatile ? LLVMAtomicOrderingMonotonic : LLVMAtomicOrderingNotAtomic);
    LLVMSetAlignment(access, size);
    LLVMSetVolatile(access, is_volatile);
    if (ordering == LLVMAtomicOrderingNotAtomic)
        return access;
    LLVMSetOrdering(access, ordering);
    return ptx_with_scope(r, access);
}

unsigned ptx_vector_length(const ptx_reader *r)
{
    ptx_modifier vector = ptx_which(r->s, PTX_v2, PTX_v8);
    return vector == PTX_MODIFIER_COUNT ? 1 : 2U << (vector - PTX_v2);
}

const ptx_operand *ptx_element_at(const ptx_reader *r, unsigned operand, unsigned index)
{
    const ptx_operand *data = ptx_operand_at(r, operand);
    PTX_REQUIRE(r, ptx_vector_length(r) == (data->form == PTX_GROUP ? data->items.count : 1),
                "has the wrong number of values");
    return data->form == PTX_GROUP ? &data->items.at[index] : data;
}

us_term ptx_element_address(us_ir *ir, us_term start, const ptx_type *type, unsigned index)
{
    return index ? us_byte_offset(ir, start, us_i64(ir, index * type->bits * type->lanes / 8))
                 : start;
}

static us_term transfer(ptx_reader *r, bool loads)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_stored_type(r);
    unsigned size = type->bits * type->lanes / 8;
    us_term start = ptx_address_at(r, loads, ptx_has(r->s, PTX_shared));
    for (unsigned i = 0; i < ptx_vector_length(r); i++) {
        const ptx_operand *item = ptx_element_at(r, !loads, i);
        us_term address = ptx_element_address(ir, start, type, i);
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
    if (ptx_has(r->s, PTX_mbarrier))
        return ptx_has(r->s, PTX_noinc) ? ptx_read_memory_barrier(r) : NULL;
    us_term to = ptx_address_at(r, 0, true), from = ptx_address_at(r, 1, false);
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
        ptx_ordering(r->s, r->s->op == PTX_OP_membar ? LLVMAtomicOrderingSequentiallyConsistent
                                                     : LLVMAtomicOrderingAcquireRelease);
    PTX_REQUIRE(r, ordering != LLVMAtomicOrderingMonotonic, "cannot be relaxed");
    us_set_scope(r->ir, scope_of(r->s), LLVMBuildFence(r->ir->builder, ordering, false, ""));
    return NULL;
}
