/* reals.c: arithmetic on reals, and conversions. The approximate instructions are computed with
 * the accuracy of OpenCL's functions, which is within what PTX promises. */
#include "compiler/ptx/reader.h"

#include <math.h>

us_rounding ptx_rounding(const ptx_statement *s)
{
    static const us_rounding modes[] = {US_ROUND_NEAREST, US_ROUND_TO_ZERO, US_ROUND_DOWN,
                                        US_ROUND_UP};
    ptx_modifier mode = ptx_which(s, PTX_rn, PTX_rpi);
    return mode == PTX_MODIFIER_COUNT ? US_ROUND_NEAREST : modes[(mode - PTX_rn) % 4];
}

static unsigned fraction_bits(const ptx_type *type)
{
    return type->class == PTX_BRAIN ? 7 : type->bits == 16 ? 10 : type->bits == 32 ? 23 : 52;
}

/* A conversion's .ftz is about its floats alone. */
static us_term flushed(const ptx_reader *r, us_term bits, const ptx_type *type)
{
    us_ir *ir = r->ir;
    if (!ptx_has(r->s, PTX_ftz) || (r->s->op == PTX_OP_cvt && type->bits != 32))
        return bits;
    unsigned fraction = fraction_bits(type);
    uint64_t sign = UINT64_C(1) << (type->bits - 1);
    us_term tiny =
        t_int_is(ir, t_mask(ir, bits, (int64_t)(sign - (UINT64_C(1) << fraction))), LLVMIntEQ, 0);
    return t_select(ir, tiny, t_mask(ir, bits, (int64_t)sign), bits);
}

static us_term lane_bits(us_ir *ir, us_term value, const ptx_type *type, unsigned lane)
{
    value = t_bits(ir, value);
    return t_resize(ir, lane ? t_lshr(ir, value, type->bits) : value,
                    LLVMIntTypeInContext(ir->context, type->bits), false);
}

us_term ptx_widen_lane(us_ir *ir, us_term value, const ptx_type *type, unsigned lane)
{
    us_term bits = lane_bits(ir, value, type, lane);
    if (type->class == PTX_BRAIN)
        return us_bfloat16_to_float(ir, bits);
    if (type->bits == 16)
        return LLVMBuildFPExt(ir->builder, t_from_bits(ir, bits, ir->f16), ir->f32, "");
    return t_from_bits(ir, bits, ptx_llvm_type(ir, type));
}

/* Whether the instruction can pass on more of a float NaN than that it is one. */
static bool shows_nans(const ptx_statement *s)
{
    return s->op == PTX_OP_copysign || ptx_has(s, PTX_xorsign) ||
           (s->op == PTX_OP_cvt && s->types[0]->bits == 64);
}

us_term ptx_real_lane(ptx_reader *r, unsigned index, const ptx_type *type, unsigned lane)
{
    us_term value = ptx_get_at(r, index, type);
    if (LLVMTypeOf(value) == r->ir->f32 && !shows_nans(r->s))
        value = ptx_float_number(r->ir, value);
    if (type->bits > 16 && !ptx_has(r->s, PTX_ftz))
        return value;
    return ptx_widen_lane(r->ir, flushed(r, lane_bits(r->ir, value, type, lane), type), type, 0);
}

/* `narrow` is `x` in a type of at most 32 bits. */
static us_term with_gpu_nan(const ptx_reader *r, us_term narrow, us_term x, const ptx_type *type)
{
    us_ir *ir = r->ir;
    const ptx_statement *s = r->s;
    bool from_double = LLVMTypeOf(x) == ir->f64;
    if (type->bits == 32 && !from_double) {
        bool only_moves = s->op == PTX_OP_copysign ||
                          (s->op == PTX_OP_cvt && s->types[1] && s->types[1]->class == PTX_BRAIN);
        return only_moves ? narrow : ptx_float_result(ir, narrow);
    }
    us_term bits = t_bits(ir, narrow);
    us_term nan = from_double ? ptx_narrowed_nan(ir, x, LLVMTypeOf(bits), fraction_bits(type))
                              : ptx_usual_nan(LLVMTypeOf(bits));
    return t_from_bits(ir, t_select(ir, t_is_nan(ir, x), nan, bits), LLVMTypeOf(narrow));
}

static us_term bounded(const ptx_reader *r, us_term x, const ptx_type *type)
{
    us_ir *ir = r->ir;
    if (ptx_has(r->s, PTX_satfinite)) {
        us_term most = t_real(x, type->class == PTX_BRAIN ? 0x1.fep127 : 0x1.ffcp15);
        x = t_select(ir, t_fcmp(ir, t_abs(ir, x), LLVMRealOGT, most), t_copysign(ir, most, x), x);
    }
    if (ptx_has(r->s, PTX_sat)) {
        x = t_select(ir, t_is(ir, x, LLVMRealOGT, 0), x, t_real(x, 0));
        x = t_select(ir, t_is(ir, x, LLVMRealOLT, 1), x, t_real(x, 1));
    } else if (ptx_has(r->s, PTX_relu)) {
        x = t_select(ir, t_is(ir, x, LLVMRealOLE, 0), t_real(x, 0), x);
    }
    return x;
}

us_term ptx_finish_real(ptx_reader *r, us_term x, const ptx_type *type, us_rounding rounding)
{
    us_ir *ir = r->ir;
    x = bounded(r, x, type);
    us_conversion conversion = {.to = type->bits == 16 ? ir->f16 : ptx_llvm_type(ir, type),
                                .rounding = rounding};
    us_term rounded = type->class == PTX_BRAIN ? ptx_rounded_to_bfloat16(ir, x, rounding)
                                               : us_convert(ir, x, conversion);
    x = type->bits == 64 ? rounded : with_gpu_nan(r, rounded, x, type);
    return ptx_has(r->s, PTX_ftz) || type->bits == 16 ? flushed(r, t_bits(ir, x), type) : x;
}

/* Without a rounding mode, the assembler may fuse a product with a sum. */
static us_term plain(const ptx_reader *r, us_term result)
{
    if (!ptx_has(r->s, PTX_rn) && LLVMIsAInstruction(result))
        LLVMSetFastMathFlags(result, LLVMFastMathAllowContract);
    return result;
}

/* Unlike LLVM's, these order the zeros. */
static us_term extreme(ptx_reader *r, us_term a, us_term b)
{
    us_ir *ir = r->ir;
    bool least = r->s->op == PTX_OP_min;
    us_term sign = t_from_bits(ir, t_xor(ir, t_bits(ir, a), t_bits(ir, b)), LLVMTypeOf(a));
    if (ptx_has(r->s, PTX_abs)) {
        a = t_abs(ir, a);
        b = t_abs(ir, b);
    }
    us_term tie =
        t_from_bits(ir, (least ? t_or : t_and)(ir, t_bits(ir, a), t_bits(ir, b)), LLVMTypeOf(a));
    us_term result = t_select(ir, t_fcmp(ir, a, LLVMRealOEQ, b), tie,
                              us_build_op(ir, least ? US_OP_SMIN : US_OP_SMAX, a, b));
    if (ptx_has(r->s, PTX_NaN))
        result = t_select(ir, t_fcmp(ir, a, LLVMRealUNO, b), t_real(a, NAN), result);
    return ptx_has(r->s, PTX_xorsign) ? t_copysign(ir, result, sign) : result;
}

static us_term compute(ptx_reader *r, const ptx_type *type, us_term a, us_term b, us_term c)
{
    us_ir *ir = r->ir;
    us_rounding rounding = ptx_rounding(r->s);
    bool is_plain = rounding == US_ROUND_NEAREST;
    switch (r->s->op) {
    case PTX_OP_add:
        return is_plain ? plain(r, t_add(ir, a, b))
                        : ptx_rounded_fma(ir, a, t_real(a, 1), b, rounding);
    case PTX_OP_sub:
        return is_plain ? plain(r, t_sub(ir, a, b))
                        : ptx_rounded_fma(ir, b, t_real(a, -1), a, rounding);
    case PTX_OP_mul:
        /* The zero that changes no sum. */
        return is_plain
                   ? plain(r, t_mul(ir, a, b))
                   : ptx_rounded_fma(ir, a, b, t_real(a, rounding == US_ROUND_DOWN ? 0.0 : -0.0),
                                     rounding);
    case PTX_OP_mad:
    case PTX_OP_fma:
        return ptx_rounded_fma(ir, a, b, c, type->bits == 16 ? PTX_ROUND_TO_ODD : rounding);
    case PTX_OP_div:
        /* The approximate one multiplies by a reciprocal that is flushed to zero. */
        if (ptx_has(r->s, PTX_approx))
            b = t_select(ir, t_is(ir, t_abs(ir, b), LLVMRealOGT, 0x1p126), t_times(ir, b, INFINITY),
                         b);
        return ptx_rounded_divide(ir, a, b, rounding);
    case PTX_OP_rcp: return ptx_rounded_divide(ir, t_real(a, 1), a, rounding);
    case PTX_OP_sqrt: return ptx_rounded_sqrt(ir, a, rounding);
    case PTX_OP_abs: return t_abs(ir, a);
    case PTX_OP_neg: return t_neg(ir, a);
    case PTX_OP_copysign: return t_copysign(ir, b, a);
    case PTX_OP_min:
    case PTX_OP_max: return extreme(r, a, b);
    case PTX_OP_rsqrt: return us_call_math(ir, "rsqrt", &a, 1);
    case PTX_OP_sin: return us_call_math(ir, "sin", &a, 1);
    case PTX_OP_cos: return us_call_math(ir, "cos", &a, 1);
    case PTX_OP_lg2: return us_call_math(ir, "log2", &a, 1);
    case PTX_OP_ex2: return us_call_math(ir, "exp2", &a, 1);
    default: return us_call_math(ir, "tanh", &a, 1);
    }
}

/* A GPU flushes what would be subnormal if the exponent had no lower end, though rounding to a
 * subnormal may carry it up to the least normal number. `doubled` is the same for twice the value.
 */
static us_term flushed_if_tiny(us_ir *ir, us_term bits, us_term doubled, const ptx_type *type)
{
    int64_t sign = INT64_MIN >> (64 - type->bits);
    us_term tiny =
        t_int_is(ir, t_mask(ir, doubled, ~sign), LLVMIntULT, INT64_C(2) << fraction_bits(type));
    return t_select(ir, tiny, t_mask(ir, bits, sign), bits);
}

static bool may_round_up_to_normal(const ptx_statement *s)
{
    return ptx_has(s, PTX_ftz) && !ptx_has(s, PTX_approx) && !ptx_has(s, PTX_full) &&
           (s->op == PTX_OP_mul || s->op == PTX_OP_fma || s->op == PTX_OP_mad ||
            s->op == PTX_OP_div);
}

/* What the processor does in one instruction has a GPU's NaNs already. */
static us_term with_double_nan(const ptx_reader *r, us_term result, const us_term *operands)
{
    us_ir *ir = r->ir;
    const ptx_statement *s = r->s;
    if (ptx_has(s, PTX_ftz)) /* it works on the high word alone, as on a float */
        return t_select(ir, t_is_nan(ir, result),
                        t_from_bits(ir, us_i64(ir, (int64_t)INT32_MAX << 32), ir->f64), result);
    bool is_one_instruction = ptx_rounding(s) == US_ROUND_NEAREST && s->op != PTX_OP_abs &&
                              s->op != PTX_OP_neg && s->op != PTX_OP_min && s->op != PTX_OP_max &&
                              s->op != PTX_OP_rsqrt;
    return is_one_instruction ? result
                              : ptx_pass_on_nans(ir, result, operands, s->operand_count - 1);
}

us_term ptx_read_real(ptx_reader *r)
{
    const ptx_type *type = ptx_type_at(r, 0);
    PTX_REQUIRE(r, ptx_is_real(type), "needs a real type");
    us_term lanes[2];
    for (unsigned lane = 0; lane < type->lanes; lane++) {
        us_term a[3] = {0};
        for (unsigned i = 1; i < r->s->operand_count; i++)
            a[i - 1] = ptx_real_lane(r, i, type, lane);
        us_term result = compute(r, type, a[0], a[1], a[2]);
        if (type->bits == 64)
            result = with_double_nan(r, result, a);
        lanes[lane] = ptx_finish_real(r, result, type, US_ROUND_NEAREST);
        if (!may_round_up_to_normal(r->s))
            continue;
        us_ir *ir = r->ir;
        us_term doubled =
            compute(r, type, t_add(ir, a[0], a[0]), a[1], a[2] ? t_add(ir, a[2], a[2]) : NULL);
        lanes[lane] = flushed_if_tiny(ir, lanes[lane],
                                      ptx_finish_real(r, doubled, type, US_ROUND_NEAREST), type);
    }
    return type->lanes == 1 ? lanes[0] : ptx_join(r->ir, lanes, type->lanes);
}

static us_term convert_to_real(ptx_reader *r, unsigned index, const ptx_type *to,
                               const ptx_type *from)
{
    static const char *const rounders[] = {"llvm.roundeven", "llvm.trunc", "llvm.ceil",
                                           "llvm.floor"};
    us_ir *ir = r->ir;
    us_rounding rounding = ptx_rounding(r->s);
    us_term x;
    if (ptx_is_real(from)) {
        x = ptx_real_lane(r, index, from, 0);
        if (ptx_which(r->s, PTX_rni, PTX_rpi) != PTX_MODIFIER_COUNT)
            x = us_intrinsic(ir, rounders[rounding], &x, 1);
        if (ptx_has(r->s, PTX_ftz) && LLVMTypeOf(x) == ir->f32)
            x = ptx_float_result(ir, x); /* flushing is an operation on the float */
    } else {
        LLVMTypeRef type = to->bits == 64 || to->class == PTX_BRAIN ? ir->f64 : ir->f32;
        x = us_convert(
            ir, ptx_get_at(r, index, from),
            (us_conversion){type, .from_signed = from->class == PTX_SIGNED, .rounding = rounding});
    }
    us_term result = ptx_finish_real(r, x, to, rounding);
    if (!ptx_has(r->s, PTX_ftz) || to->bits != 32 || LLVMTypeOf(x) != ir->f64)
        return result;
    return flushed_if_tiny(ir, result, ptx_finish_real(r, t_add(ir, x, x), to, rounding), to);
}

us_term ptx_read_convert(ptx_reader *r)
{
    us_ir *ir = r->ir;
    if (ptx_which(r->s, PTX_pack, PTX_e5m2x2) != PTX_MODIFIER_COUNT)
        return ptx_read_packed_conversion(r);
    const ptx_type *to = ptx_type_at(r, 0), *from = ptx_type_at(r, 1);
    PTX_REQUIRE(r, to->bits > 1 && from->bits > 1 && from->lanes == 1,
                "cannot convert these types");
    if (to->lanes == 2)
        return ptx_join(
            ir, US_VALUES(convert_to_real(r, 2, to, from), convert_to_real(r, 1, to, from)));
    if (ptx_is_real(to))
        return convert_to_real(r, 1, to, from);

    us_term x = ptx_is_real(from) ? ptx_real_lane(r, 1, from, 0) : ptx_get_at(r, 1, from);
    us_term result = us_convert(ir, x,
                                (us_conversion){ptx_llvm_type(ir, to), from->class == PTX_SIGNED,
                                                to->class == PTX_SIGNED, ptx_rounding(r->s),
                                                ptx_is_real(from) || ptx_has(r->s, PTX_sat)});
    if (!ptx_is_real(from) || (from->bits < 64 && to->bits < 64))
        return result;
    return t_select(ir, t_is_nan(ir, x), t_shl(ir, t_int(result, 1), to->bits - 1), result);
}
