/* lanes.c: moves between the scalar, the wide and the per-lane form of a value. */
#include "compiler/cpu/widen.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"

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

LLVMValueRef us_as_built(const us_widener *w, LLVMValueRef value, unsigned copy)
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
    LLVMValueRef built = us_as_built(w, value, copy);
    if (shape.kind != US_SHAPE_EXACT)
        return built;
    if (!shape.stride)
        return spread(w, built);
    return us_advance(w, built, us_lane_numbers(w->ir, w->ir->i32, w->width), shape.stride);
}

LLVMValueRef us_lane(const us_widener *w, LLVMValueRef value, unsigned copy, LLVMValueRef lane)
{
    us_shape shape = us_shape_of(w->shapes, value);
    LLVMValueRef built = us_as_built(w, value, copy);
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
