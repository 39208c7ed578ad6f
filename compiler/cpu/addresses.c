/* addresses.c: the cheapest forms of an address that are right for the lanes that use it. */
#include "compiler/cpu/widen.h"
#include "compiler/ir/pointers.h"

#include <stdlib.h>

/* The 32-bit value of exact shape that `index` extends, or NULL. *shift is set to how far left. */
static LLVMValueRef narrow_index(const us_widener *w, LLVMValueRef index, unsigned *shift)
{
    LLVMOpcode op = us_opcode(index);
    LLVMValueRef narrow = NULL;
    *shift = 0;
    if ((op == LLVMSExt || op == LLVMZExt) && LLVMTypeOf(LLVMGetOperand(index, 0)) == w->ir->i32) {
        narrow = LLVMGetOperand(index, 0);
    } else if (op == LLVMAnd && LLVMGetOperand(index, 1) == us_i64(w->ir, UINT32_MAX)) {
        narrow = LLVMGetOperand(index, 0);
    } else if (op == LLVMAShr && us_opcode(LLVMGetOperand(index, 0)) == LLVMShl &&
               LLVMGetOperand(LLVMGetOperand(index, 0), 1) == us_i64(w->ir, 32) &&
               LLVMIsAConstantInt(LLVMGetOperand(index, 1)) &&
               us_constant_operand(index, 1) <= 32) {
        narrow = LLVMGetOperand(LLVMGetOperand(index, 0), 0);
        *shift = 32 - us_constant_operand(index, 1);
    }
    return narrow && us_shape_of(w->shapes, narrow).kind == US_SHAPE_EXACT ? narrow : NULL;
}

/* Lane 0's address without asking which lanes are active; NULL if that may be wrong. An index that
 * stays inside a small allocation is so far from 2^31 that, taken as signed, no lane wraps. */
static LLVMValueRef base_by_bounds(const us_widener *w, LLVMValueRef pointer, unsigned copy)
{
    enum { MAX_STRIDE = 1 << 16 };
    us_ir *ir = w->ir;
    us_shape shape = us_shape_of(w->shapes, pointer);
    if (shape.kind == US_SHAPE_EXACT)
        return us_as_built(w, pointer, copy);
    if (us_opcode(pointer) != LLVMGetElementPtr || !LLVMIsInBounds(pointer) ||
        shape.kind != US_SHAPE_ADDRESS || llabs(shape.stride) > MAX_STRIDE ||
        !(w->kernel->variant->known.facts & US_FACT_SMALL_ALLOCATIONS))
        return NULL;
    LLVMValueRef base = base_by_bounds(w, LLVMGetOperand(pointer, 0), copy);
    for (int i = 1; base && i < LLVMGetNumOperands(pointer); i++) {
        us_gep_term term = us_gep_term_of(ir, pointer, i);
        LLVMValueRef index = LLVMGetOperand(pointer, i);
        unsigned shift = 0;
        if (us_shape_of(w->shapes, index).kind == US_SHAPE_EXACT &&
            (LLVMTypeOf(index) == ir->i64 || us_is_uniform(us_shape_of(w->shapes, index)))) {
            index = us_as_built(w, index, copy);
        } else {
            index = narrow_index(w, index, &shift);
            if (!index || term.scale << shift < 2)
                return NULL;
            index = LLVMBuildTruncOrBitCast(ir->builder, us_as_built(w, index, copy), ir->i32, "");
        }
        index = LLVMBuildMul(ir->builder, LLVMBuildIntCast2(ir->builder, index, ir->i64, true, ""),
                             us_i64(ir, term.scale << shift), "");
        base = us_byte_offset(ir, us_byte_offset(ir, base, index), us_i64(ir, term.bytes));
    }
    return base;
}

static LLVMValueRef base_by_first_lane(const us_widener *w, const us_site *site, LLVMValueRef value)
{
    LLVMValueRef first = us_first_lane(w, site), lane = us_compute_lane(w, site, value, first);
    if (!site->reached)
        lane = LLVMBuildFreeze(w->ir->builder, lane, "");
    return us_advance(w, lane, first, (int64_t)-(uint64_t)us_shape_of(w->shapes, value).stride);
}

LLVMValueRef us_base(const us_widener *w, const us_site *site, LLVMValueRef value)
{
    us_shape shape = us_shape_of(w->shapes, value);
    bool accesses = us_access_pointer(site->in) || us_is_intrinsic(site->in, "llvm.prefetch");
    if (!accesses || shape.kind > US_SHAPE_ADDRESS)
        return shape.kind == US_SHAPE_EXACT ? us_as_built(w, value, site->copy)
                                            : base_by_first_lane(w, site, value);
    /* The copies of a row share one address, and differ by constants. */
    us_site row = *site;
    unsigned along = shape.breaks ? 0 : site->copy % w->shapes->plan.jam[0];
    row.copy -= along;
    LLVMValueRef base = shape.kind == US_SHAPE_EXACT || !site->full
                            ? base_by_bounds(w, value, row.copy)
                            : base_by_first_lane(w, &row, value);
    return base ? us_advance(w, base, us_i32(w->ir, (int64_t)along * w->width), shape.stride)
                : base_by_first_lane(w, site, value);
}

/* An offset within a small allocation fits in 32 bits, and a gather takes twice as many of those.
 */
LLVMValueRef us_accessed_addresses(const us_widener *w, LLVMValueRef pointer, unsigned copy)
{
    enum { MAX_SCALE = 8 };
    us_ir *ir = w->ir;
    LLVMValueRef base = pointer;
    int64_t scales = MAX_SCALE;
    for (; !us_is_uniform(us_shape_of(w->shapes, base)); base = LLVMGetOperand(base, 0)) {
        if (us_opcode(base) != LLVMGetElementPtr || !LLVMIsInBounds(base) ||
            !(w->kernel->variant->known.facts & US_FACT_SMALL_ALLOCATIONS))
            return us_wide(w, pointer, copy);
        for (int i = 1; i < LLVMGetNumOperands(base); i++)
            scales |= us_gep_term_of(ir, base, i).scale | us_gep_term_of(ir, base, i).bytes;
    }
    int64_t scale = scales & -scales;
    LLVMTypeRef type = us_wide_type(w, ir->i32);
    LLVMValueRef sum = LLVMConstNull(type);
    for (LLVMValueRef gep = pointer; gep != base; gep = LLVMGetOperand(gep, 0)) {
        for (int i = 1; i < LLVMGetNumOperands(gep); i++) {
            us_gep_term term = us_gep_term_of(ir, gep, i);
            LLVMValueRef index = LLVMBuildIntCast2(
                ir->builder, us_wide(w, LLVMGetOperand(gep, i), copy), type, true, "");
            index = LLVMBuildMul(ir->builder, index, us_const_int(type, term.scale / scale), "");
            sum = LLVMBuildAdd(
                ir->builder, sum,
                LLVMBuildAdd(ir->builder, index, us_const_int(type, term.bytes / scale), ""), "");
        }
    }
    return LLVMBuildGEP2(ir->builder, LLVMArrayType2(ir->i8, scale), us_as_built(w, base, copy),
                         &sum, 1, "");
}
