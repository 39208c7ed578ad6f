/* math_exp.c: exponentials, logarithms and the functions made from them, without branches. */
#include "compiler/cpu/math_forms.h"

#include <math.h>

/* x = n ln 2 + r, with |r| at most half of ln 2. */
typedef struct {
    us_term n, r;
} reduced;

/* Beyond this power of two every result is zero or infinite. */
static double power_limit(const us_ir *ir, us_term x)
{
    return t_bias(ir, LLVMTypeOf(x)) + 64;
}

static us_term within(us_ir *ir, us_term x, double limit)
{
    return us_at_least(ir, us_at_most(ir, x, limit), -limit);
}

static reduced reduce(us_ir *ir, us_term x)
{
    static const double ln2[2][2] = {{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
                                     {0x1.62e43p-1, -0x1.05c61p-29}};
    us_term n = t_rint(ir, t_times(ir, x, M_LOG2E));
    for (int i = 0; i < 2; i++)
        x = t_fma(ir, n, t_real(x, -ln2[us_is_single(ir, x)][i]), x);
    return (reduced){n, x};
}

/* (e^r - 1 - r) / r^2 */
static us_term exp_tail(us_ir *ir, us_term r)
{
    static const double single[] = {0.49999997, 0.166665435, 0.0416672006, 0.00836658105,
                                    0.00138824957};
    static const double twice[] = {0.5000000000000011,     0.1666666666666641,
                                   0.04166666666652915,    0.008333333333495582,
                                   0.0013888888943931435,  0.00019841269504898944,
                                   2.480149275438578e-05,  2.755758719596811e-06,
                                   2.7630381403469116e-07, 2.500001787495649e-08};
    return us_is_single(ir, r) ? US_POLYNOMIAL(ir, r, single) : US_POLYNOMIAL(ir, r, twice);
}

static us_term scale(us_ir *ir, us_term x, us_term n)
{
    return us_call_step(ir, US_STEP_SCALE, US_VALUES(x, n));
}

static us_term exp_of(us_ir *ir, reduced x)
{
    us_term one = t_real(x.r, 1);
    return scale(ir, t_mad(ir, t_mad(ir, exp_tail(ir, x.r), x.r, one), x.r, one), x.n);
}

/* Only while 2^n is finite. */
static us_term expm1_of(us_ir *ir, reduced x)
{
    us_term small = t_mad(ir, exp_tail(ir, x.r), t_mul(ir, x.r, x.r), x.r);
    us_term power = scale(ir, t_real(x.r, 1), x.n);
    return t_fma(ir, power, small, t_plus(ir, power, -1));
}

US_MATH_FORM(us_form_exp)
{
    return exp_of(ir, reduce(ir, within(ir, a[0], power_limit(ir, a[0]) * M_LN2)));
}

US_MATH_FORM(us_form_exp2)
{
    us_term x = within(ir, a[0], power_limit(ir, a[0])), n = t_rint(ir, x);
    return exp_of(ir, (reduced){n, t_times(ir, t_sub(ir, x, n), M_LN2)});
}

/* From here on e^-x is lost beside 1. */
#define LARGE 40

US_MATH_FORM(us_form_expm1)
{
    reduced x = reduce(ir, within(ir, a[0], power_limit(ir, a[0]) * M_LN2));
    return t_select(ir, t_is(ir, a[0], LLVMRealOGT, LARGE), exp_of(ir, x),
                    t_copysign(ir, expm1_of(ir, x), a[0]));
}

static reduced reduce_magnitude(us_ir *ir, us_term x)
{
    return reduce(ir, us_at_most(ir, t_abs(ir, x), power_limit(ir, x) * M_LN2));
}

static us_term half_exp_of(us_ir *ir, reduced x)
{
    return exp_of(ir, (reduced){t_plus(ir, x.n, -1), x.r});
}

US_MATH_FORM(us_form_sinh)
{
    reduced x = reduce_magnitude(ir, a[0]);
    us_term t = expm1_of(ir, x);
    us_term moderate = t_times(ir, t_add(ir, t, t_div(ir, t, t_plus(ir, t, 1))), 0.5);
    us_term large = t_is(ir, t_abs(ir, a[0]), LLVMRealOGT, LARGE);
    return t_copysign(ir, t_select(ir, large, half_exp_of(ir, x), moderate), a[0]);
}

US_MATH_FORM(us_form_cosh)
{
    us_term half = half_exp_of(ir, reduce_magnitude(ir, a[0]));
    return t_add(ir, half, t_div(ir, t_real(half, 0.25), half));
}

US_MATH_FORM(us_form_tanh)
{
    us_term t = expm1_of(ir, reduce(ir, us_at_most(ir, t_times(ir, t_abs(ir, a[0]), 2), LARGE)));
    return t_copysign(ir, t_div(ir, t, t_plus(ir, t, 2)), a[0]);
}

/* x = 2^exponent * mantissa, with the mantissa between the roots of 1/2 and 2. */
typedef struct {
    us_term exponent, mantissa;
} split;

static split split_of(us_ir *ir, us_term x)
{
    us_term exponent = us_call_step(ir, US_STEP_EXPONENT, &x, 1);
    us_term mantissa = us_call_step(ir, US_STEP_MANTISSA, &x, 1);
    us_term high = t_is(ir, mantissa, LLVMRealOGT, M_SQRT2);
    return (split){t_select(ir, high, t_plus(ir, exponent, 1), exponent),
                   t_select(ir, high, t_times(ir, mantissa, 0.5), mantissa)};
}

static us_term log_of_mantissa(us_ir *ir, us_term mantissa)
{
    /* (log(1 + f) - f) / f^2 */
    static const double single[] = {-0.499999911, 0.333339512, -0.250017554, 0.199620679,
                                    -0.165705428, 0.149180606, -0.143072993, 0.087343134};
    /* (2 atanh s - 2 s) / s^3, in s^2 */
    static const double twice[] = {0.6666666666666735,  0.39999999999411046, 0.28571428743271776,
                                   0.22222198475173563, 0.18183569777529274, 0.15313902368984358,
                                   0.14797515802510924};
    us_term f = t_plus(ir, mantissa, -1);
    if (us_is_single(ir, f))
        return t_mad(ir, US_POLYNOMIAL(ir, f, single), t_mul(ir, f, f), f);
    /* log(1 + f) = 2 atanh s, and 2 s = f - s f. */
    us_term s = t_div(ir, f, t_plus(ir, mantissa, 1)), z = t_mul(ir, s, s);
    return t_mad(ir, s, t_mad(ir, z, US_POLYNOMIAL(ir, z, twice), t_neg(ir, f)), f);
}

US_MATH_FORM(us_form_log)
{
    split x = split_of(ir, a[0]);
    return t_fma(ir, x.exponent, t_real(a[0], M_LN2), log_of_mantissa(ir, x.mantissa));
}

US_MATH_FORM(us_form_log2)
{
    split x = split_of(ir, a[0]);
    return t_fma(ir, log_of_mantissa(ir, x.mantissa), t_real(a[0], M_LOG2E), x.exponent);
}

static us_term to_double(us_ir *ir, us_term x)
{
    return LLVMBuildFPExt(ir->builder, x, ir->f64, "");
}

static us_term to_single(us_ir *ir, us_term x)
{
    return LLVMBuildFPTrunc(ir->builder, x, ir->f32, "");
}

/* In doubles, which carry the 31 bits that y log2 x needs. A power that a float holds is exact. */
static us_term positive_power(us_ir *ir, us_term base, us_term y)
{
    /* 2 atanh s / (s ln 2), in s^2 */
    static const double log2_terms[] = {2.8853900817902027, 0.961796673200138, 0.5770836115544081,
                                        0.4116711363571755, 0.34075932183017943};
    static const double exp2_terms[] = {1,
                                        0.6931472028603823,
                                        0.24022647912924147,
                                        0.055503324627447025,
                                        0.009618437402896864,
                                        0.0013398877057402914,
                                        0.00015353355952165944};
    split x = split_of(ir, base);
    us_term mantissa = to_double(ir, x.mantissa);
    us_term s = t_div(ir, t_plus(ir, mantissa, -1), t_plus(ir, mantissa, 1));
    us_term log2_x =
        t_mad(ir, s, US_POLYNOMIAL(ir, t_mul(ir, s, s), log2_terms), to_double(ir, x.exponent));
    us_term power = within(ir, t_mul(ir, log2_x, to_double(ir, y)), power_limit(ir, y));
    us_term n = t_rint(ir, power);
    return scale(ir, to_single(ir, US_POLYNOMIAL(ir, t_sub(ir, power, n), exp2_terms)),
                 to_single(ir, n));
}

static us_term is_whole(us_ir *ir, us_term x)
{
    return t_fcmp(ir, t_rint(ir, x), LLVMRealOEQ, x);
}

US_MATH_FORM(us_form_pow)
{
    us_term x = a[0], y = a[1], size = t_abs(ir, x), whole = is_whole(ir, y);
    us_term is_one = t_or(ir, t_is(ir, size, LLVMRealOEQ, 1), t_is(ir, y, LLVMRealOEQ, 0));
    us_term power = t_select(ir, is_one, t_real(x, 1), positive_power(ir, size, y));
    us_term odd = t_and(ir, whole, t_not(ir, is_whole(ir, t_times(ir, y, 0.5))));
    us_term negative = t_and(ir, t_is(ir, x, LLVMRealOLT, 0), t_is(ir, x, LLVMRealOGT, -INFINITY));
    return t_select(ir, t_and(ir, negative, t_not(ir, whole)), t_real(x, NAN),
                    t_select(ir, odd, t_copysign(ir, power, x), power));
}

US_MATH_FORM(us_form_erf)
{
    /* erf x / x as a fraction in x^2, up to where erf rounds to 1. */
    static const double above[] = {1.12837911,    0.190373987,    0.0527439527,
                                   0.00376409735, 0.000284827373, 2.0500554e-06};
    static const double below[] = {
        1, 0.5020473, 0.114095256, 0.0149661861, 0.00116212782, 3.80884994e-05};
    us_term size = t_abs(ir, a[0]), z = t_mul(ir, size, size);
    us_term value =
        t_div(ir, t_mul(ir, size, US_POLYNOMIAL(ir, z, above)), US_POLYNOMIAL(ir, z, below));
    value = t_select(ir, t_is(ir, size, LLVMRealOGT, 3.92), t_real(z, 1), us_at_most(ir, value, 1));
    return t_copysign(ir, value, a[0]);
}
