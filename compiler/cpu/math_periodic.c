/* math_periodic.c: sine, cosine, tangent and remainders, while the quotient is small enough to be
 * taken out with a few fused multiply-adds. */
#include "compiler/cpu/math_forms.h"

#include <math.h>

/* |x| = quadrant * pi/2 + r. LLVM merges the work of a sine and a cosine of one angle. */
typedef struct {
    us_term quadrant;     /* in the low bits of an integer as wide as x */
    us_term sine, cosine; /* of r */
} angle;

static angle reduce(us_ir *ir, us_term x, us_term *rare)
{
    static const double half_pi[2][3] = {
        {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
        {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50}};
    /* (sin r - r) / r^3 and (cos r - 1) / r^2, in r^2 */
    static const double single_sine[] = {-0.166666523, 0.00833203644, -0.00019498491};
    static const double single_cosine[] = {-0.5, 0.0416666418, -0.00138871477, 2.44139555e-05};
    static const double double_sine[] = {-0.1666666666666663,     0.008333333333322103,
                                         -0.0001984126982957697,  2.7557313616908963e-06,
                                         -2.5050747043538184e-08, 1.589618740851873e-10};
    static const double double_cosine[] = {-0.5,
                                           0.041666666666666595,
                                           -0.0013888888888873034,
                                           2.4801587288837328e-05,
                                           -2.7557314175081184e-07,
                                           2.087570025983513e-09,
                                           -1.1358505889672238e-11};
    bool single = us_is_single(ir, x);
    us_term r = t_abs(ir, x);
    *rare = t_is(ir, r, LLVMRealOGT, single ? 0x1p18 : 0x1p36);

    /* Adding this leaves no bits after the point. */
    double rounder = single ? 0x1.8p23 : 0x1.8p52;
    us_term shifted = t_fma(ir, r, t_real(r, M_2_PI), t_real(r, rounder));
    us_term quadrant = t_plus(ir, shifted, -rounder);
    for (int i = 0; i < 3; i++)
        r = t_fma(ir, quadrant, t_real(r, -half_pi[single][i]), r);

    us_term z = t_mul(ir, r, r);
    us_term sine = single ? US_POLYNOMIAL(ir, z, single_sine) : US_POLYNOMIAL(ir, z, double_sine);
    us_term cosine =
        single ? US_POLYNOMIAL(ir, z, single_cosine) : US_POLYNOMIAL(ir, z, double_cosine);
    return (angle){t_bits(ir, shifted), t_mad(ir, sine, t_mul(ir, z, r), r),
                   t_mad(ir, cosine, z, t_real(z, 1))};
}

/* Negates `x` if the top bit of `sign` is set. */
static us_term flip(us_ir *ir, us_term x, us_term sign)
{
    us_term top = t_and(ir, sign, t_bits(ir, t_real(x, -0.0)));
    return t_from_bits(ir, t_xor(ir, t_bits(ir, x), top), LLVMTypeOf(x));
}

static us_term bit_to_top(us_ir *ir, us_term bits, unsigned bit)
{
    return t_shl(ir, bits, t_width(ir, LLVMTypeOf(bits)) - 1 - bit);
}

static us_term is_odd(us_ir *ir, us_term integer)
{
    return t_int_is(ir, t_mask(ir, integer, 1), LLVMIntNE, 0);
}

US_MATH_FORM(us_form_sin)
{
    angle x = reduce(ir, a[0], rare);
    return flip(ir, t_select(ir, is_odd(ir, x.quadrant), x.cosine, x.sine),
                t_xor(ir, bit_to_top(ir, x.quadrant, 1), t_bits(ir, a[0])));
}

US_MATH_FORM(us_form_cos)
{
    angle x = reduce(ir, a[0], rare);
    return flip(ir, t_select(ir, is_odd(ir, x.quadrant), x.sine, x.cosine),
                bit_to_top(ir, t_offset(ir, x.quadrant, 1), 1));
}

US_MATH_FORM(us_form_tan)
{
    angle x = reduce(ir, a[0], rare);
    us_term odd = is_odd(ir, x.quadrant);
    return flip(ir,
                t_div(ir, t_select(ir, odd, x.cosine, x.sine), t_select(ir, odd, x.sine, x.cosine)),
                t_xor(ir, bit_to_top(ir, x.quadrant, 0), t_bits(ir, a[0])));
}

/* |x| mod |y|, exactly. The rounded quotient is right or one too large. */
static us_term modulo(us_ir *ir, const us_term *a, us_term *quotient, us_term *rare)
{
    us_term x = t_abs(ir, a[0]), y = t_abs(ir, a[1]);
    us_term guess = us_intrinsic(ir, "llvm.trunc", US_VALUES(t_div(ir, x, y)));
    us_term rest = t_fma(ir, t_neg(ir, guess), y, x), over = t_is(ir, rest, LLVMRealOLT, 0);
    *rare = t_or(ir, t_is(ir, guess, LLVMRealOGE, us_is_single(ir, x) ? 0x1p23 : 0x1p52),
                 t_is(ir, y, LLVMRealOEQ, INFINITY));
    *quotient = t_select(ir, over, t_plus(ir, guess, -1), guess);
    return t_select(ir, over, t_add(ir, rest, y), rest);
}

US_MATH_FORM(us_form_fmod)
{
    us_term quotient;
    return t_copysign(ir, modulo(ir, a, &quotient, rare), a[0]);
}

US_MATH_FORM(us_form_remainder)
{
    us_term quotient, rest = modulo(ir, a, &quotient, rare), half = t_times(ir, quotient, 0.5);
    us_term other = t_sub(ir, rest, t_abs(ir, a[1])), distance = t_neg(ir, other);
    us_term tie_goes_up = t_and(ir, t_fcmp(ir, rest, LLVMRealOEQ, distance),
                                t_fcmp(ir, t_rint(ir, half), LLVMRealONE, half));
    us_term up = t_or(ir, t_fcmp(ir, rest, LLVMRealOGT, distance), tie_goes_up);
    return flip(ir, t_select(ir, up, other, rest), t_bits(ir, a[0]));
}
