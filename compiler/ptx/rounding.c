/* rounding.c: arithmetic in the directed rounding modes, without changing the processor's.
 *
 * Each operation rounds to nearest, finds the sign of what that lost, and steps to the neighbour
 * if it went the wrong way. For floats the loss is exact in doubles; doubles are first scaled to
 * near 1, where nothing underflows. */
#include "compiler/ptx/reader.h"

#include <math.h>
#include <spirv/unified1/OpenCL.std.h>

/* `lost` has the sign of the exact result minus `nearest`, and is 0 or NaN if they are equal. */
static us_term settle(us_ir *ir, us_term nearest, us_term lost, us_rounding rounding)
{
    us_term bits = t_bits(ir, nearest), negative = t_sign_bit(ir, nearest);
    LLVMTypeRef type = LLVMTypeOf(bits);
    us_term inexact = t_is(ir, lost, LLVMRealONE, 0);
    us_term too_large = t_and(ir, inexact, t_xor(ir, negative, t_sign_bit(ir, lost)));
    us_term cut = t_sub(ir, bits, t_resize(ir, too_large, type, false));
    if (rounding == PTX_ROUND_TO_ODD) {
        cut = t_or(ir, cut, t_resize(ir, inexact, type, false));
    } else if (rounding != US_ROUND_TO_ZERO) {
        us_term outward = rounding == US_ROUND_DOWN ? negative : t_not(ir, negative);
        cut = t_add(ir, cut, t_resize(ir, t_and(ir, inexact, outward), type, false));
    }
    return t_from_bits(ir, cut, LLVMTypeOf(nearest));
}

static us_term widen(us_ir *ir, us_term x)
{
    return LLVMBuildFPCast(ir->builder, x, ir->f64, "");
}

/* Knuth's: a + b is the result plus *lost. */
static us_term two_sum(us_ir *ir, us_term a, us_term b, us_term *lost)
{
    us_term sum = t_add(ir, a, b), of_b = t_sub(ir, sum, a);
    *lost = t_add(ir, t_sub(ir, a, t_sub(ir, sum, of_b)), t_sub(ir, b, of_b));
    return sum;
}

static us_term scaled(us_ir *ir, us_term x, us_term exponent)
{
    return us_std_build(ir, us_std_real(OpenCLstd_Ldexp), (us_term[]){x, exponent});
}

static us_term is_finite(us_ir *ir, us_term x)
{
    return t_is(ir, t_abs(ir, x), LLVMRealOLT, INFINITY);
}

/* After Boldo and Muller's exact error of a fused multiply-add. */
static us_term lost_by_double_fma(us_ir *ir, us_term a, us_term b, us_term c, us_term nearest)
{
    /* Beyond this many binary places, only the sign of the smaller term matters. */
    enum { FAR = 200 };
    us_term of_a, of_b, of_c, first, second;
    a = us_frexp(ir, a, &of_a);
    b = us_frexp(ir, b, &of_b);
    c = us_frexp(ir, c, &of_c);
    us_term exponent = t_add(ir, of_a, of_b), distance = t_sub(ir, of_c, exponent);
    us_term high = t_mul(ir, a, b), low = t_fma(ir, a, b, t_neg(ir, high));
    us_term sum = two_sum(ir, scaled(ir, c, t_clamp(ir, distance, -FAR, FAR)), low, &first);
    sum = two_sum(ir, high, sum, &second);
    us_term lost = t_add(
        ir, t_add(ir, t_sub(ir, sum, scaled(ir, nearest, t_neg(ir, exponent))), second), first);
    us_term c_prevails =
        t_or(ir, t_is(ir, high, LLVMRealOEQ, 0),
             t_and(ir, t_int_is(ir, distance, LLVMIntSGT, FAR), t_is(ir, c, LLVMRealONE, 0)));
    return t_select(ir, t_and(ir, is_finite(ir, high), is_finite(ir, c)),
                    t_select(ir, c_prevails, high, lost), t_real(c, 0));
}

us_term ptx_rounded_fma(us_ir *ir, us_term a, us_term b, us_term c, us_rounding rounding)
{
    if (rounding == US_ROUND_NEAREST)
        return t_fma(ir, a, b, c);
    /* Terms that cancel give -0 when rounding down. */
    us_term nearest = rounding == US_ROUND_DOWN
                          ? t_neg(ir, t_fma(ir, t_neg(ir, a), b, t_neg(ir, c)))
                          : t_fma(ir, a, b, c);
    if (LLVMTypeOf(a) == ir->f64)
        return settle(ir, nearest, lost_by_double_fma(ir, a, b, c, nearest), rounding);
    us_term rest, sum = two_sum(ir, t_mul(ir, widen(ir, a), widen(ir, b)), widen(ir, c), &rest);
    return settle(ir, nearest, t_add(ir, t_sub(ir, sum, widen(ir, nearest)), rest), rounding);
}

us_term ptx_rounded_divide(us_ir *ir, us_term a, us_term b, us_rounding rounding)
{
    us_term nearest = t_div(ir, a, b), quotient = widen(ir, nearest);
    if (rounding == US_ROUND_NEAREST)
        return nearest;
    if (LLVMTypeOf(a) == ir->f64) {
        us_term of_a, of_b;
        a = us_frexp(ir, a, &of_a);
        b = us_frexp(ir, b, &of_b);
        quotient = scaled(ir, quotient, t_sub(ir, of_b, of_a));
    }
    us_term rest = t_fma(ir, t_neg(ir, quotient), widen(ir, b), widen(ir, a));
    return settle(ir, nearest, t_select(ir, t_sign_bit(ir, b), t_neg(ir, rest), rest), rounding);
}

us_term ptx_rounded_sqrt(us_ir *ir, us_term a, us_rounding rounding)
{
    us_term nearest = t_sqrt(ir, a);
    if (rounding == US_ROUND_NEAREST)
        return nearest;
    us_term square = widen(ir, a);
    us_term factor =
        t_select(ir, t_is(ir, square, LLVMRealOLT, 1), t_real(square, 0x1p100), t_real(square, 1));
    us_term root = t_mul(ir, widen(ir, nearest), factor);
    return settle(ir, nearest,
                  t_fma(ir, t_neg(ir, root), root, t_mul(ir, square, t_mul(ir, factor, factor))),
                  rounding);
}

us_term ptx_rounded_to_bfloat16(us_ir *ir, us_term x, us_rounding rounding)
{
    if (LLVMTypeOf(x) == ir->f64) {
        us_term nearest = LLVMBuildFPTrunc(ir->builder, x, ir->f32, "");
        x = settle(ir, nearest, t_sub(ir, x, widen(ir, nearest)), PTX_ROUND_TO_ODD);
    }
    us_term nearest = us_float_to_bfloat16(ir, x);
    if (rounding == US_ROUND_NEAREST)
        return nearest;
    return settle(ir, nearest, t_sub(ir, x, us_bfloat16_to_float(ir, nearest)), rounding);
}
