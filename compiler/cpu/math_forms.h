/* math_forms.h: the short forms of math functions, for floats and doubles alike unless noted.
 *
 * Each polynomial minimises the largest relative error of its function over the reduced range,
 * by Lawson's iteration. Coefficients begin with the constant term. */
#pragma once
#include "compiler/math/math.h"
#include "compiler/math/terms.h"
#include "support/numbers.h"

/* A form may set *rare to a condition under which its result is wrong and a library must answer. */
#define US_MATH_FORM(name) \
    us_term name(us_ir *ir, const us_term *a, __attribute__((unused)) us_term *rare)

/* math_exp.c */
US_MATH_FORM(us_form_exp);
US_MATH_FORM(us_form_exp2);
US_MATH_FORM(us_form_expm1);
US_MATH_FORM(us_form_sinh);
US_MATH_FORM(us_form_cosh);
US_MATH_FORM(us_form_tanh);
US_MATH_FORM(us_form_log);
US_MATH_FORM(us_form_log2);
US_MATH_FORM(us_form_pow); /* floats only */
US_MATH_FORM(us_form_erf); /* floats only */

/* math_periodic.c */
US_MATH_FORM(us_form_sin);
US_MATH_FORM(us_form_cos);
US_MATH_FORM(us_form_tan);
US_MATH_FORM(us_form_fmod);
US_MATH_FORM(us_form_remainder);

/* math_steps.c: steps that AVX-512 has instructions for. They stay calls to us.math.step.* until
 * the vector width is known. */
typedef enum {
    US_STEP_SCALE,    /* (x, n): x * 2^n for x near 1, and a whole n within 1.5 times the bias */
    US_STEP_MANTISSA, /* in [1, 2); 1 for zero and infinity; NaN below zero */
    US_STEP_EXPONENT, /* floor(log2 |x|) */
    US_STEP_RSQRT,
} us_math_step;

us_term us_call_step(us_ir *ir, us_math_step step, us_term *arguments, unsigned count);
/* With `avx512`, the arguments fill a register. */
us_term us_build_step(us_ir *ir, const char *name, us_term *arguments, bool avx512);

static inline bool us_is_single(const us_ir *ir, us_term x)
{
    return LLVMTypeOf(x) == ir->f32;
}

static inline us_term us_polynomial(us_ir *ir, us_term x, const double *coefficients, size_t count)
{
    us_term sum = t_real(x, coefficients[--count]);
    while (count)
        sum = t_mad(ir, sum, x, t_real(x, coefficients[--count]));
    return sum;
}

#define US_POLYNOMIAL(ir, x, coefficients) \
    us_polynomial(ir, x, coefficients, US_COUNT(coefficients))

/* Unlike minnum and maxnum these let a NaN through, and are one instruction on x86. */
static inline us_term us_at_most(us_ir *ir, us_term x, double limit)
{
    return t_select(ir, t_is(ir, x, LLVMRealOGT, limit), t_real(x, limit), x);
}

static inline us_term us_at_least(us_ir *ir, us_term x, double limit)
{
    return t_select(ir, t_is(ir, x, LLVMRealOLT, limit), t_real(x, limit), x);
}
