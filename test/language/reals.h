/* reals.h: the real functions of OpenCL.std, for reals.cl and its test. */
#pragma once

/* X(what the kernel computes, its bound in ulps for half, float and double, the exact value in r).
 * The bounds are OpenCL's or tighter; 0.5 means correctly rounded. The operands are x, y and z of
 * type T and the int n; on the host a and b are x and y as doubles. Adding 0 hides the sign of a
 * zero where that is free. */
#define REAL_FUNCTIONS(X)                                                                     \
    X(acos(x), 2, 4, 4, mpfr_acos(r, x, RN))                                                  \
    X(acosh(x), 2, 4, 4, mpfr_acosh(r, x, RN))                                                \
    X(acospi(x), 2, 5, 5, mpfr_acospi(r, x, RN))                                              \
    X(asin(x), 2, 4, 4, mpfr_asin(r, x, RN))                                                  \
    X(asinh(x), 2, 4, 4, mpfr_asinh(r, x, RN))                                                \
    X(asinpi(x), 2, 5, 5, mpfr_asinpi(r, x, RN))                                              \
    X(atan(x), 2, 5, 5, mpfr_atan(r, x, RN))                                                  \
    X(atanh(x), 2, 5, 5, mpfr_atanh(r, x, RN))                                                \
    X(atanpi(x), 2, 5, 5, mpfr_atanpi(r, x, RN))                                              \
    X(cbrt(x), 2, 2, 2, mpfr_cbrt(r, x, RN))                                                  \
    X(cos(x), 2, 4, 4, mpfr_cos(r, x, RN))                                                    \
    X(cosh(x), 2, 4, 4, mpfr_cosh(r, x, RN))                                                  \
    X(cospi(x), 2, 4, 4, mpfr_cospi(r, x, RN))                                                \
    X(erf(x), 4, 16, 16, mpfr_erf(r, x, RN))                                                  \
    X(erfc(x), 4, 16, 16, mpfr_erfc(r, x, RN))                                                \
    X(exp(x), 2, 3, 3, mpfr_exp(r, x, RN))                                                    \
    X(exp2(x), 2, 3, 3, mpfr_exp2(r, x, RN))                                                  \
    X(exp10(x), 2, 3, 3, mpfr_exp10(r, x, RN))                                                \
    X(expm1(x), 2, 3, 3, mpfr_expm1(r, x, RN))                                                \
    X(log(x), 2, 3, 3, mpfr_log(r, x, RN))                                                    \
    X(log2(x), 2, 3, 3, mpfr_log2(r, x, RN))                                                  \
    X(log10(x), 2, 3, 3, mpfr_log10(r, x, RN))                                                \
    X(log1p(x), 2, 2, 2, mpfr_log1p(r, x, RN))                                                \
    X(sin(x), 2, 4, 4, mpfr_sin(r, x, RN))                                                    \
    X(sinh(x), 2, 4, 4, mpfr_sinh(r, x, RN))                                                  \
    X(sinpi(x), 2, 4, 4, mpfr_sinpi(r, x, RN))                                                \
    X(tan(x), 2, 5, 5, mpfr_tan(r, x, RN))                                                    \
    X(tanh(x), 2, 5, 5, mpfr_tanh(r, x, RN))                                                  \
    X(tanpi(x), 2, 6, 6, mpfr_tanpi(r, x, RN))                                                \
    X(tgamma(x) + (T)0, 4, 16, 16, (mpfr_gamma(r, x, RN), mpfr_add_d(r, r, 0, RN)))           \
    X(sqrt(x), 0.5, 0.5, 0.5, mpfr_sqrt(r, x, RN))                                            \
    X(rsqrt(x), 1, 2, 2, (mpfr_sqrt(r, x, RN), mpfr_ui_div(r, 1, r, RN)))                     \
    X(lgamma(fmin(fabs(x), (T)4096)), 4, 16, 16,                                              \
      (IS(fmin(fabs(a), 4096)), mpfr_lngamma(r, r, RN)))                                      \
    X(ceil(x), 0.5, 0.5, 0.5, mpfr_rint_ceil(r, x, RN))                                       \
    X(floor(x), 0.5, 0.5, 0.5, mpfr_rint_floor(r, x, RN))                                     \
    X(round(x), 0.5, 0.5, 0.5, mpfr_rint_round(r, x, RN))                                     \
    X(trunc(x), 0.5, 0.5, 0.5, mpfr_rint_trunc(r, x, RN))                                     \
    X(rint(x), 0.5, 0.5, 0.5, mpfr_rint(r, x, RN))                                            \
    X(fabs(x), 0.5, 0.5, 0.5, mpfr_abs(r, x, RN))                                             \
    X(atan2(x, y), 2, 6, 6, mpfr_atan2(r, x, y, RN))                                          \
    X(atan2pi(x, y), 2, 6, 6, mpfr_atan2pi(r, x, y, RN))                                      \
    X(hypot(x, y), 2, 4, 4, mpfr_hypot(r, x, y, RN))                                          \
    X(pow(x, y), 4, 16, 16, mpfr_pow(r, x, y, RN))                                            \
    X(powr(x, y), 4, 16, 16, mpfr_nan_p(y) ? mpfr_set_nan(r) : (void)mpfr_powr(r, x, y, RN))  \
    X(fmod(x, y), 0.5, 0.5, 0.5, mpfr_fmod(r, x, y, RN))                                      \
    X(remainder(x, y), 0.5, 0.5, 0.5, mpfr_remainder(r, x, y, RN))                            \
    X(fdim(x, y), 0.5, 0.5, 0.5, mpfr_dim(r, x, y, RN))                                       \
    X(x / y, 0.5, 0.5, 0.5, mpfr_div(r, x, y, RN))                                            \
    X(fma(x, y, z), 0.5, 0.5, 0.5, mpfr_fma(r, x, y, z, RN))                                  \
    X(pow(x, (T)3), 4, 16, 16, mpfr_pow_si(r, x, 3, RN))                                      \
    X(pown(x, n), 4, 16, 16, mpfr_pow_si(r, x, n, RN))                                        \
    X(rootn(x, n), 4, 16, 16, mpfr_rootn_si(r, x, n, RN))                                     \
    X(ldexp(x, n), 0.5, 0.5, 0.5, mpfr_mul_2si(r, x, n, RN))                                  \
    X(degrees(x), 2, 2, 2,                                                                    \
      (mpfr_const_pi(r, RN), mpfr_div(r, x, r, RN), mpfr_mul_ui(r, r, 180, RN)))              \
    X(radians(x), 2, 2, 2,                                                                    \
      (mpfr_const_pi(r, RN), mpfr_mul(r, x, r, RN), mpfr_div_ui(r, r, 180, RN)))              \
    X(sincos(x, &second), 2, 4, 4, mpfr_sin(r, x, RN))                                        \
    X((sincos(x, &second), second), 2, 4, 4, mpfr_cos(r, x, RN))                              \
    X(remquo(x, y, &count), 0.5, 0.5, 0.5, mpfr_remainder(r, x, y, RN))                       \
    X((remquo(x, y, &count), (T)count), 0.5, 0.5, 0.5, IS(quotient_bits(x, y)))               \
    X(copysign(x, y), 0.5, 0.5, 0.5, IS(copysign(a, b)))                                      \
    X(fmax(x, y) + (T)0, 0.5, 0.5, 0.5, IS(fmax(a, b) + 0))                                   \
    X(fmin(x, y) + (T)0, 0.5, 0.5, 0.5, IS(fmin(a, b) + 0))                                   \
    X(maxmag(x, y) + (T)0, 0.5, 0.5, 0.5, IS(fmaxmag(a, b) + 0))                              \
    X(minmag(x, y) + (T)0, 0.5, 0.5, 0.5, IS(fminmag(a, b) + 0))                              \
    X(clamp(x, (T) - 1, (T)2), 0.5, 0.5, 0.5, IS(fmin(fmax(a, -1), 2)))                       \
    X(step(x, y), 0.5, 0.5, 0.5, IS(!(b < a)))                                                \
    X(sign(x), 0.5, 0.5, 0.5, IS(isnan(a) ? 0 : a ? copysign(1, a) : a))                      \
    X(nextafter(x, y), 0.5, 0.5, 0.5, IS(next_after(format, a, b)))                           \
    X(fract(x, &second), 0.5, 0.5, 0.5, IS(fraction(format, a)))                              \
    X((fract(x, &second), second), 0.5, 0.5, 0.5, IS(floor(a)))                               \
    X(modf(x, &second), 0.5, 0.5, 0.5, IS(modf(a, &(double){0})))                             \
    X((modf(x, &second), second), 0.5, 0.5, 0.5, IS(trunc(a)))                                \
    X(frexp(x, &count), 0.5, 0.5, 0.5, IS(frexp(a, &(int){0})))                               \
    X((frexp(x, &count), (T)count), 0.5, 0.5, 0.5, IS(isfinite(a) && a ? logb(a) + 1 : 0))    \
    X(logb(x), 0.5, 0.5, 0.5, IS(logb(a)))                                                    \
    X((T)clamp(ilogb(x), -2000, 2000), 0.5, 0.5, 0.5, IS(fmax(fmin(logb(a), 2000), -2000)))   \
    X((lgamma_r(x, &count), isfinite(x) ? (T)count : (T)0), 0.5, 0.5, 0.5, IS(gamma_sign(a))) \
    X((T)(isnan(x) + 2 * isinf(x) + 4 * isnormal(x) + 8 * isunordered(x, y)), 0.5, 0.5, 0.5,  \
      IS(!!isnan(a) + 2 * !!isinf(a) + 4 * is_normal(format, a) + 8 * isunordered(a, b)))

/* X(a function with the prefixes half_ and native_, its value) */
#define RELAXED_FUNCTIONS(X) \
    X(cos(x), cos(a))        \
    X(exp(x), exp(a))        \
    X(exp2(x), exp2(a))      \
    X(exp10(x), exp10(a))    \
    X(log(x), log(a))        \
    X(log2(x), log2(a))      \
    X(log10(x), log10(a))    \
    X(sin(x), sin(a))        \
    X(tan(x), tan(a))        \
    X(sqrt(x), sqrt(a))      \
    X(rsqrt(x), 1 / sqrt(a)) \
    X(recip(x), 1 / a)       \
    X(divide(x, y), a / b)   \
    X(powr(x, y), pow(a, b))
