/* strides.c: how a stride passes through arithmetic.
 *
 * Widening a 32-bit index breaks its stride where the lanes wrap round. But lanes on the two sides
 * of a wrap are 4 GiB apart, so while no allocation is that large, those that really access memory
 * are all on one side. That is what US_SHAPE_ADDRESS rests on. */
#include "compiler/cpu/shapes.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

static us_shape at_best(us_shape shape, us_shape_kind kind)
{
    shape.kind = us_max(shape.kind, kind);
    /* Only an exact stride of 0 is of use, apart from a guess. */
    if (shape.kind == US_SHAPE_ADDRESS && !shape.stride)
        shape.kind = US_SHAPE_LIKELY;
    if (shape.kind == US_SHAPE_VARYING)
        shape.stride = 0;
    if (shape.kind != US_SHAPE_EXACT)
        shape.zeros = shape.unit_zeros = 0;
    return shape;
}

static us_shape with_stride(us_shape shape, int64_t stride, us_shape_kind kind)
{
    shape.stride = stride;
    shape.zeros = shape.unit_zeros = 0;
    return at_best(shape, kind);
}

static us_shape combine(us_shape a, us_shape b, uint64_t stride)
{
    return at_best((us_shape){.stride = (int64_t)stride,
                              .kind = a.kind,
                              .ids = a.ids | b.ids,
                              .zeros = us_min(a.zeros, b.zeros),
                              .no_wrap = a.no_wrap && b.no_wrap,
                              .breaks = a.breaks || b.breaks,
                              .unit_zeros = us_min(a.unit_zeros, b.unit_zeros)},
                   b.kind);
}

us_shape us_merge_shapes(us_shape a, us_shape b, bool by_lane)
{
    if (a.kind == US_SHAPE_UNSEEN || b.kind == US_SHAPE_UNSEEN)
        return a.kind == US_SHAPE_UNSEEN ? b : a;
    us_shape shape = combine(a, b, a.stride ? a.stride : b.stride);
    if (a.stride == b.stride && !by_lane)
        return shape;
    /* An index that is clamped or wrapped at the edges keeps its stride in between. */
    bool agree = a.stride == b.stride || (by_lane && (!a.stride || !b.stride));
    return at_best(shape, agree && shape.stride ? US_SHAPE_LIKELY : US_SHAPE_VARYING);
}

static us_shape scale(us_shape shape, uint64_t factor)
{
    shape.stride = (int64_t)(shape.stride * factor);
    unsigned zeros = __builtin_ctzll(factor | UINT64_C(1) << 63);
    shape.zeros = us_min(shape.zeros + zeros, 63);
    shape.unit_zeros = us_min(shape.unit_zeros + zeros, 63);
    return at_best(shape, US_SHAPE_EXACT);
}

/* Of a value that is kept modulo 2^bits, and then used at a greater width. */
static us_shape extend(const us_shapes *s, us_shape shape, unsigned bits, bool cannot_wrap)
{
    if (us_is_uniform(shape))
        return shape;
    bool small = s->kernel->variant->known.facts & US_FACT_SMALL_ALLOCATIONS;
    shape.no_wrap = cannot_wrap;
    return at_best(shape,
                   cannot_wrap || (small && bits >= 32) ? US_SHAPE_ADDRESS : US_SHAPE_LIKELY);
}

static unsigned bits_of(LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind)
        return LLVMGetIntTypeWidth(type);
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind ? 64 : 0;
}

static us_shape gep_shape(const us_shapes *s, LLVMValueRef gep)
{
    us_shape shape = us_shape_of(s, LLVMGetOperand(gep, 0));
    for (int i = 1; i < LLVMGetNumOperands(gep); i++) {
        LLVMValueRef operand = LLVMGetOperand(gep, i);
        us_shape index = us_shape_of(s, operand);
        if (bits_of(operand) < 64)
            index = extend(s, index, bits_of(operand), index.no_wrap);
        index = scale(index, us_gep_term_of(s->kernel->ir, gep, i).scale);
        shape = combine(shape, index, (uint64_t)shape.stride + index.stride);
    }
    shape.zeros = shape.unit_zeros = 0;
    return shape;
}

/* The number of low bits that can differ between lanes, were lane 0 aligned; 64 if unknown. */
static unsigned span_of(const us_shapes *s, us_shape shape)
{
    bool regular = shape.stride > 0 && shape.stride < INT32_MAX && us_is_power_of_two(shape.stride);
    return regular ? __builtin_ctzll(shape.stride * s->plan.width) : 64;
}

static bool is_aligned(const us_shapes *s, us_shape shape)
{
    return shape.kind == US_SHAPE_EXACT && shape.zeros >= span_of(s, shape);
}

static us_shape mask_shape(const us_shapes *s, us_shape a, uint64_t mask)
{
    if (!a.stride)
        return at_best(a, US_SHAPE_LIKELY);
    unsigned span = span_of(s, a), low = __builtin_ctzll(a.stride);
    uint64_t filled = mask | ((UINT64_C(1) << low) - 1);
    unsigned kept = ~filled ? __builtin_ctzll(~filled) : 64;
    if (kept == 64 || (is_aligned(s, a) && kept >= span)) {
        a.breaks |= kept < 64;
        return a;
    }
    if (is_aligned(s, a) && !(mask & ((UINT64_C(1) << span) - 1)))
        return with_stride(a, 0, US_SHAPE_EXACT);
    if (filled >> kept == 0 && kept >= 32)
        return extend(s, a, kept, false);
    return at_best(a, kept > span ? US_SHAPE_LIKELY : US_SHAPE_VARYING);
}

static us_shape shift_shape(const us_shapes *s, us_shape a, unsigned bits, uint64_t count)
{
    if (count >= bits)
        return at_best(a, US_SHAPE_VARYING);
    /* The shift narrows the gap of an earlier wrap, which may then fit in an allocation. */
    us_shape_kind kind = a.kind == US_SHAPE_EXACT ? US_SHAPE_EXACT : US_SHAPE_LIKELY;
    if (a.stride && count <= (unsigned)__builtin_ctzll(a.stride))
        return extend(s, with_stride(a, a.stride >> count, kind), bits - count, false);
    if (is_aligned(s, a) && count >= span_of(s, a))
        return with_stride(a, 0, US_SHAPE_EXACT);
    return with_stride(a, 0,
                       !a.stride || count > span_of(s, a) ? US_SHAPE_LIKELY : US_SHAPE_VARYING);
}

/* `x < 128` is the same for 16 lanes that start at a multiple of 16, and maybe for a whole row. */
static us_shape compare_shape(const us_shapes *s, LLVMValueRef compare, us_shape a, uint64_t bound)
{
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(compare);
    bound += predicate == LLVMIntUGT || predicate == LLVMIntSGT || predicate == LLVMIntULE ||
             predicate == LLVMIntSLE;
    unsigned span = span_of(s, a), copies = s->plan.jam[0], row_span = span + __builtin_ctz(copies);
    unsigned zeros =
        us_min(__builtin_ctzll(bound | UINT64_C(1) << 63), bits_of(LLVMGetOperand(compare, 0)) - 1);
    if (predicate == LLVMIntEQ || predicate == LLVMIntNE || !is_aligned(s, a) || zeros < span)
        return at_best(a, a.stride ? US_SHAPE_VARYING : US_SHAPE_LIKELY);
    if (copies > 1 && us_is_power_of_two(copies) && !a.breaks &&
        us_min(a.unit_zeros, zeros) >= row_span)
        a.ids &= ~US_ALONG;
    return with_stride(a, 0, US_SHAPE_EXACT);
}

/* No multiple of the divisor lies between the lanes of an aligned vector. */
static bool keeps_lanes_together(const us_shapes *s, us_shape a, uint64_t divisor)
{
    return is_aligned(s, a) && (int64_t)divisor > 0 &&
           (unsigned)__builtin_ctzll(divisor) >= span_of(s, a);
}

static us_shape whole_vector_shape(us_shape a, uint64_t divisor, bool remainder)
{
    if (!remainder)
        return with_stride(a, 0, US_SHAPE_EXACT);
    a.zeros = us_min(a.zeros, __builtin_ctzll(divisor));
    a.unit_zeros = us_min(a.unit_zeros, __builtin_ctzll(divisor));
    a.no_wrap = a.breaks = true;
    return a;
}

static bool is_minimum_or_maximum(LLVMValueRef call)
{
    return us_is_intrinsic(call, "llvm.smin") || us_is_intrinsic(call, "llvm.smax") ||
           us_is_intrinsic(call, "llvm.umin") || us_is_intrinsic(call, "llvm.umax");
}

/* Sets *out if the operation, on `a` and a constant, has a rule of its own. */
static bool constant_rule(const us_shapes *s, LLVMValueRef in, us_shape a, us_shape *out)
{
    LLVMValueRef second = LLVMGetOperand(in, 1);
    if (!LLVMIsAConstantInt(second) || bits_of(second) > 64)
        return false;
    uint64_t constant = LLVMConstIntGetSExtValue(second);
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMMul || op == LLVMShl) {
        *out = scale(a, op == LLVMMul ? constant : UINT64_C(1) << constant % 64);
        out->no_wrap &= LLVMGetNSW(in) != 0;
        return true;
    }
    if (us_is_uniform(a))
        return false;
    if (op == LLVMAnd)
        *out = mask_shape(s, a, constant);
    else if (op == LLVMLShr || op == LLVMAShr)
        *out = shift_shape(s, a, bits_of(in), constant);
    else if (op == LLVMICmp)
        *out = compare_shape(s, in, a, constant);
    else if ((op == LLVMUDiv || op == LLVMURem) && keeps_lanes_together(s, a, constant))
        *out = whole_vector_shape(a, constant, op == LLVMURem);
    else if (us_is_division(in) && constant < 2 * (uint64_t)s->plan.width)
        *out = at_best(a, US_SHAPE_VARYING);
    else
        return false;
    return true;
}

/* The result is the same in all lanes if, and as surely as, the operands are. */
static us_shape plain_rule(const us_shapes *s, LLVMValueRef in)
{
    us_shape shape = {.kind = US_SHAPE_EXACT, .no_wrap = true};
    for (int i = 0; i < LLVMGetNumOperands(in); i++) {
        us_shape operand = us_shape_of(s, LLVMGetOperand(in, i));
        shape =
            combine(shape, at_best(operand, operand.stride ? US_SHAPE_VARYING : US_SHAPE_EXACT), 0);
    }
    return shape;
}

static us_shape binary_rule(const us_shapes *s, LLVMValueRef in, us_shape a)
{
    us_shape b = us_shape_of(s, LLVMGetOperand(in, 1)), shape;
    LLVMOpcode op = us_opcode(in);
    if (constant_rule(s, in, a, &shape))
        return shape;
    if (op == LLVMAdd || op == LLVMSub || (op == LLVMOr && LLVMGetIsDisjoint(in))) {
        shape = combine(
            a, b, op == LLVMSub ? (uint64_t)a.stride - b.stride : (uint64_t)a.stride + b.stride);
        shape.no_wrap &= op == LLVMOr || LLVMGetNSW(in);
        return shape;
    }
    for (unsigned side = 0; side < 2 && (op == LLVMOr || op == LLVMXor); side++) {
        us_shape lanes = side ? b : a, high = side ? a : b;
        if (is_aligned(s, lanes) && us_is_uniform(high) && high.zeros >= span_of(s, lanes)) {
            shape = combine(a, b, lanes.stride);
            shape.breaks = true;
            return shape;
        }
    }
    if (us_is_division(in) && a.stride && us_is_uniform(b)) {
        bool remainder = op == LLVMURem || op == LLVMSRem;
        return at_best(combine(a, b, remainder ? a.stride : 0), US_SHAPE_LIKELY);
    }
    return plain_rule(s, in);
}

static us_shape integer_rule(const us_shapes *s, LLVMValueRef in)
{
    LLVMValueRef first = LLVMGetOperand(in, 0);
    us_shape a = us_shape_of(s, first);
    if (LLVMIsABinaryOperator(in) || us_opcode(in) == LLVMICmp)
        return binary_rule(s, in, a);
    switch (us_opcode(in)) {
    case LLVMGetElementPtr: return gep_shape(s, in);
    case LLVMSExt: return extend(s, a, bits_of(first), a.no_wrap);
    case LLVMZExt: return extend(s, a, bits_of(first), a.no_wrap && LLVMGetNNeg(in));
    case LLVMTrunc: a.no_wrap &= LLVMGetNSW(in) != 0; return a;
    case LLVMFreeze: return a;
    case LLVMPtrToInt:
    case LLVMIntToPtr: return bits_of(in) == bits_of(first) ? a : plain_rule(s, in);
    case LLVMSelect: {
        us_shape shape = us_merge_shapes(us_shape_of(s, LLVMGetOperand(in, 1)),
                                         us_shape_of(s, LLVMGetOperand(in, 2)), !us_is_uniform(a));
        shape.ids |= a.ids;
        shape.breaks |= (a.ids & US_ALONG) != 0;
        return shape;
    }
    default: break;
    }
    us_shape shape = plain_rule(s, in);
    if (!us_is_uniform(shape) && is_minimum_or_maximum(in))
        return us_merge_shapes(a, us_shape_of(s, LLVMGetOperand(in, 1)), true);
    return shape;
}

us_shape us_derive_shape(const us_shapes *s, LLVMValueRef in)
{
    unsigned bits = bits_of(in);
    if (!bits || bits > 64)
        return plain_rule(s, in);
    us_shape shape = integer_rule(s, in);
    if (shape.stride && bits < 8)
        return at_best(shape, US_SHAPE_VARYING);
    shape.stride = (int64_t)((uint64_t)shape.stride << (64 - bits)) >> (64 - bits);
    shape.no_wrap |= us_is_uniform(shape);

    return at_best(shape, US_SHAPE_EXACT);
}
