/* math_steps.c: the steps of math functions that depend on the processor. */
#include "compiler/cpu/math_forms.h"

#include <math.h>
#include <string.h>

static us_term portable_scale(us_ir *ir, us_term *a)
{
    us_term n = LLVMBuildFPToSI(ir->builder, a[1], t_shaped(ir->i32, LLVMTypeOf(a[1])), "");
    return us_scale(ir, a[0], LLVMBuildFreeze(ir->builder, n, ""));
}

static us_term is_subnormal(us_ir *ir, us_term x)
{
    return t_is(ir, x, LLVMRealOLT, ldexp(1, 1 - t_bias(ir, LLVMTypeOf(x))));
}

static us_term normal_bits(us_ir *ir, us_term x)
{
    return t_bits(ir, t_select(ir, is_subnormal(ir, x), t_times(ir, x, 0x1p64), x));
}

static us_term portable_mantissa(us_ir *ir, us_term *a)
{
    us_term x = a[0];
    int64_t fraction = (INT64_C(1) << t_fraction_bits(ir, LLVMTypeOf(x))) - 1;
    us_term bits = t_or(ir, t_mask(ir, normal_bits(ir, x), fraction), t_bits(ir, t_real(x, 1)));
    return t_select(ir, t_is(ir, x, LLVMRealULT, 0), t_real(x, NAN),
                    t_from_bits(ir, bits, LLVMTypeOf(x)));
}

/* Below zero any result will do, as the mantissa is NaN. */
static us_term portable_exponent(us_ir *ir, us_term *a)
{
    us_term x = a[0];
    LLVMTypeRef type = LLVMTypeOf(x);
    double bias = t_bias(ir, type);
    us_term field = t_resize(ir, t_lshr(ir, normal_bits(ir, x), t_fraction_bits(ir, type)),
                             t_shaped(ir->i32, type), false);
    us_term exponent =
        t_sub(ir, LLVMBuildSIToFP(ir->builder, field, type, ""),
              t_select(ir, is_subnormal(ir, x), t_real(x, bias + 64), t_real(x, bias)));
    exponent = t_select(ir, t_is(ir, x, LLVMRealOEQ, INFINITY), x, exponent);
    return t_select(ir, t_is(ir, x, LLVMRealOEQ, 0), t_real(x, -INFINITY), exponent);
}

static us_term portable_rsqrt(us_ir *ir, us_term *a)
{
    return t_div(ir, t_real(a[0], 1), t_sqrt(ir, a[0]));
}

static us_term instruction(us_ir *ir, const char *name, us_term first, us_term second, bool rounds)
{
    LLVMTypeRef type = LLVMTypeOf(first);
    us_term arguments[5] = {first, second};
    unsigned count = second ? 2 : 1;
    arguments[count++] = LLVMConstNull(type);
    arguments[count++] = LLVMConstAllOnes(LLVMIntTypeInContext(ir->context, t_lanes(type)));
    if (rounds)
        arguments[count++] = us_i32(ir, 4); /* in the current mode */
    return us_intrinsic(
        ir, us_text(ir, "llvm.x86.avx512.%s.p%c.512", name, t_element(type) == ir->f32 ? 's' : 'd'),
        arguments, count);
}

static us_term avx512_scale(us_ir *ir, us_term *a)
{
    return instruction(ir, "mask.scalef", a[0], a[1], true);
}

static us_term avx512_mantissa(us_ir *ir, us_term *a)
{
    enum { POSITIVE = 1 << 2, NAN_IF_NEGATIVE = 1 << 3 };
    return instruction(ir, "mask.getmant", a[0], us_i32(ir, POSITIVE | NAN_IF_NEGATIVE), true);
}

static us_term avx512_exponent(us_ir *ir, us_term *a)
{
    return instruction(ir, "mask.getexp", a[0], NULL, true);
}

/* One step of Newton's method. For zero and infinity the error is NaN, and the estimate exact. */
static us_term avx512_rsqrt(us_ir *ir, us_term *a)
{
    us_term y = instruction(ir, "rsqrt14", a[0], NULL, false), one = t_real(y, 1);
    us_term error = t_fma(ir, t_neg(ir, t_mul(ir, a[0], y)), y, one);
    error = t_select(ir, t_fcmp(ir, error, LLVMRealOLT, one), error, one);
    return t_fma(ir, t_times(ir, y, 0.5), error, y);
}

static const struct {
    const char *name;
    us_term (*portable)(us_ir *ir, us_term *a), (*avx512)(us_ir *ir, us_term *a);
} steps[] = {
    [US_STEP_SCALE] = {"step.scale", portable_scale, avx512_scale},
    [US_STEP_MANTISSA] = {"step.mantissa", portable_mantissa, avx512_mantissa},
    [US_STEP_EXPONENT] = {"step.exponent", portable_exponent, avx512_exponent},
    [US_STEP_RSQRT] = {"step.rsqrt", portable_rsqrt, avx512_rsqrt},
};

us_term us_call_step(us_ir *ir, us_math_step step, us_term *arguments, unsigned count)
{
    return us_call_math(ir, steps[step].name, arguments, count);
}

us_term us_build_step(us_ir *ir, const char *name, us_term *arguments, bool avx512)
{
    size_t i = 0;
    while (strcmp(steps[i].name, name) != 0)
        i++;
    return (avx512 ? steps[i].avx512 : steps[i].portable)(ir, arguments);
}
