/* lanes.c: moves between the scalar, the wide and the per-lane form of a value. */
#include "compiler/cpu/widen.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"

#include <stdlib.h>

bool us_is_lane_type(LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind != LLVMVectorTypeKind && kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind;
}

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static unsigned part_count(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        return LLVMCountStructElementTypes(type);
    return is_vector(type) ? LLVMGetVectorSize(type) : LLVMGetArrayLength2(type);
}

static LLVMTypeRef part_type(LLVMTypeRef type, unsigned part)
{
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, part)
                                                       : LLVMGetElementType(type);
}

static LLVMValueRef part_of(us_ir *ir, LLVMValueRef whole, unsigned part)
{
    if (is_vector(LLVMTypeOf(whole)))
        return LLVMBuildExtractElement(ir->builder, whole, us_i32(ir, part), "");
    return LLVMBuildExtractValue(ir->builder, whole, part, "");
}

static LLVMValueRef with_part(us_ir *ir, LLVMValueRef whole, unsigned part, LLVMValueRef value)
{
    if (is_vector(LLVMTypeOf(whole)))
        return LLVMBuildInsertElement(ir->builder, whole, value, us_i32(ir, part), "");
    return LLVMBuildInsertValue(ir->builder, whole, value, part, "");
}

LLVMTypeRef us_wide_type(const us_widener *w, LLVMTypeRef type)
{
    if (us_is_lane_type(type))
        return LLVMVectorType(type, w->width);
    unsigned count = part_count(type);
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind)
        return LLVMArrayType2(us_wide_type(w, LLVMGetElementType(type)), count);
    LLVMTypeRef *parts = US_NEW(&w->ir->arena, LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        parts[i] = us_wide_type(w, part_type(type, i));
    return LLVMStructTypeInContext(w->ir->context, parts, count, false);
}

static LLVMValueRef spread(const us_widener *w, LLVMValueRef scalar)
{
    LLVMTypeRef type = LLVMTypeOf(scalar);
    if (us_is_lane_type(type))
        return us_splat(w->ir, scalar, w->width);
    LLVMValueRef wide = LLVMGetPoison(us_wide_type(w, type));
    for (unsigned i = 0; i < part_count(type); i++)
        wide = with_part(w->ir, wide, i, spread(w, part_of(w->ir, scalar, i)));
    return wide;
}

static LLVMValueRef lane_of(const us_widener *w, LLVMValueRef wide, LLVMTypeRef type,
                            LLVMValueRef lane)
{
    if (us_is_lane_type(type))
        return LLVMBuildExtractElement(w->ir->builder, wide, lane, "");
    LLVMValueRef value = LLVMGetPoison(type);
    for (unsigned i = 0; i < part_count(type); i++)
        value = with_part(w->ir, value, i,
                          lane_of(w, part_of(w->ir, wide, i), part_type(type, i), lane));
    return value;
}

LLVMValueRef us_with_lane(const us_widener *w, LLVMValueRef wide, LLVMValueRef lane,
                          LLVMValueRef value)
{
    us_ir *ir = w->ir;
    if (is_vector(LLVMTypeOf(wide)))
        return LLVMBuildInsertElement(ir->builder, wide, value, lane, "");
    for (unsigned i = 0; i < part_count(LLVMTypeOf(wide)); i++)
        wide = with_part(ir, wide, i,
                         us_with_lane(w, part_of(ir, wide, i), lane, part_of(ir, value, i)));
    return wide;
}

LLVMValueRef us_blend(const us_widener *w, LLVMValueRef mask, LLVMValueRef chosen,
                      LLVMValueRef other)
{
    us_ir *ir = w->ir;
    if (mask == LLVMConstAllOnes(LLVMTypeOf(mask)))
        return chosen;
    if (is_vector(LLVMTypeOf(chosen)))
        return LLVMBuildSelect(ir->builder, mask, chosen, other, "");
    for (unsigned i = 0; i < part_count(LLVMTypeOf(chosen)); i++)
        other = with_part(ir, other, i,
                          us_blend(w, mask, part_of(ir, chosen, i), part_of(ir, other, i)));
    return other;
}

unsigned us_first_sharing(const us_widener *w, unsigned ids, unsigned copy)
{
    unsigned along = copy % w->shapes->plan.jam[0];
    return (ids & US_ALONG ? along : 0) + (ids & US_ACROSS ? copy - along : 0);
}

LLVMValueRef us_built(const us_widener *w, LLVMValueRef value, unsigned copy)
{
    const us_copies *copies = us_map_get(&w->values, value);
    return copies ? copies->of[copy] : value;
}

LLVMValueRef us_lane_numbers(us_ir *ir, LLVMTypeRef integer, unsigned width)
{
    LLVMValueRef *lanes = US_NEW(&ir->arena, LLVMValueRef, width);
    for (unsigned i = 0; i < width; i++)
        lanes[i] = us_const_int(integer, i);
    return LLVMConstVector(lanes, width);
}

LLVMValueRef us_advance(const us_widener *w, LLVMValueRef scalar, LLVMValueRef count,
                        int64_t stride)
{
    us_ir *ir = w->ir;
    bool wide = is_vector(LLVMTypeOf(count)), is_pointer = LLVMTypeOf(scalar) == ir->ptr;
    if (!stride || LLVMIsNull(count))
        return wide ? spread(w, scalar) : scalar;
    LLVMTypeRef type = is_pointer ? ir->i64 : LLVMTypeOf(scalar);
    type = wide ? us_wide_type(w, type) : type;
    LLVMValueRef distance =
        LLVMBuildMul(ir->builder, LLVMBuildIntCast2(ir->builder, count, type, false, ""),
                     us_const_int(type, stride), "");
    if (is_pointer)
        return us_byte_offset(ir, scalar, distance);
    return LLVMBuildAdd(ir->builder, wide ? spread(w, scalar) : scalar, distance, "");
}

LLVMValueRef us_wide(const us_widener *w, LLVMValueRef value, unsigned copy)
{
    us_shape shape = us_shape_of(w->shapes, value);
    LLVMValueRef built = us_built(w, value, copy);
    if (shape.kind != US_SHAPE_EXACT)
        return built;
    if (!shape.stride)
        return spread(w, built);
    return us_advance(w, built, us_lane_numbers(w->ir, w->ir->i32, w->width), shape.stride);
}

LLVMValueRef us_lane(const us_widener *w, LLVMValueRef value, unsigned copy, LLVMValueRef lane)
{
    us_shape shape = us_shape_of(w->shapes, value);
    LLVMValueRef built = us_built(w, value, copy);
    if (shape.kind == US_SHAPE_EXACT)
        return us_advance(w, built, lane, shape.stride);
    return lane_of(w, built, LLVMTypeOf(value), lane);
}

static LLVMValueRef compute_lane(const us_widener *w, const us_site *site, LLVMValueRef value,
                                 LLVMValueRef lane, int *budget)
{
    if (us_shape_of(w->shapes, value).kind != US_SHAPE_ADDRESS || !us_is_pure(value) ||
        us_opcode(value) == LLVMCall || --*budget < 0)
        return us_lane(w, value, site->copy, lane);
    LLVMValueRef *operands = us_operands(w->ir, value);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        operands[i] = compute_lane(w, site, operands[i], lane, budget);
    LLVMValueRef copy = us_clone_with(w->ir, value, operands);
    if (!site->full)
        us_drop_promises(copy);
    return copy;
}

LLVMValueRef us_compute_lane(const us_widener *w, const us_site *site, LLVMValueRef value,
                             LLVMValueRef lane)
{
    enum { BUDGET = 24 };
    int budget = BUDGET;
    return compute_lane(w, site, value, lane, &budget);
}

LLVMValueRef us_mask_bits(const us_widener *w, LLVMValueRef mask)
{
    return LLVMBuildBitCast(w->ir->builder, mask, LLVMIntTypeInContext(w->ir->context, w->width),
                            "");
}

LLVMValueRef us_any(const us_widener *w, LLVMValueRef mask)
{
    return LLVMBuildIsNotNull(w->ir->builder, us_mask_bits(w, mask), "");
}

LLVMValueRef us_first_lane(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    if (site->full)
        return us_i32(ir, 0);
    LLVMValueRef bits = us_mask_bits(w, site->mask);
    LLVMValueRef last = us_const_int(LLVMTypeOf(bits), (int64_t)(UINT64_C(1) << (w->width - 1)));
    LLVMValueRef first =
        us_intrinsic(ir, "llvm.cttz",
                     US_VALUES(LLVMBuildOr(ir->builder, bits, last, ""), LLVMConstAllOnes(ir->i1)));
    return LLVMBuildIntCast2(ir->builder, first, ir->i32, false, "");
}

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
        return us_built(w, pointer, copy);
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
            index = us_built(w, index, copy);
        } else {
            index = narrow_index(w, index, &shift);
            if (!index || term.scale << shift < 2)
                return NULL;
            index = LLVMBuildTruncOrBitCast(ir->builder, us_built(w, index, copy), ir->i32, "");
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
        return shape.kind == US_SHAPE_EXACT ? us_built(w, value, site->copy)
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
    return LLVMBuildGEP2(ir->builder, LLVMArrayType2(ir->i8, scale), us_built(w, base, copy), &sum,
                         1, "");
}

LLVMValueRef us_permute(us_ir *ir, LLVMValueRef a, LLVMValueRef b, unsigned width,
                        int (*pick)(int lane, int argument), int argument)
{
    LLVMValueRef *lanes = US_NEW(&ir->arena, LLVMValueRef, width);
    for (unsigned i = 0; i < width; i++) {
        int from = pick((int)i, argument);
        lanes[i] = from < 0 ? LLVMGetPoison(ir->i32) : us_i32(ir, from);
    }
    return LLVMBuildShuffleVector(ir->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(lanes, width), "");
}

LLVMBasicBlockRef us_begin_if_reached(const us_widener *w, const us_site *site)
{
    return us_begin_if(w->ir, site->reached ? LLVMConstAllOnes(w->ir->i1) : us_any(w, site->mask));
}
