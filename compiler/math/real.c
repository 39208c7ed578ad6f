/* real.c: the math and common functions of OpenCL.std, with its rules for special values. */
#include "compiler/math/math.h"
#include "compiler/math/terms.h"
#include "support/numbers.h"

#include <math.h>
#include <spirv/unified1/OpenCL.std.h>
#include <string.h>

static us_term to_type(us_ir *ir, us_term x, LLVMTypeRef type)
{
    return us_convert(ir, x, (us_conversion){.to = type, .from_signed = true});
}

LLVMValueRef us_call_math(us_ir *ir, const char *name, LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef type = LLVMTypeOf(arguments[0]), computed = type == ir->f16 ? ir->f32 : type;
    us_term wide[count];
    for (unsigned i = 0; i < count; i++)
        wide[i] = to_type(ir, arguments[i], computed);
    us_term call = us_call(ir, us_text(ir, "us.math.%s.%s", name, us_type_suffix(ir, computed)),
                           computed, wide, count);
    us_mark_pure(ir, LLVMGetCalledValue(call));
    return to_type(ir, call, type);
}

static us_term power_of_two(us_ir *ir, us_term n, LLVMTypeRef type)
{
    us_term biased = t_offset(ir, n, t_bias(ir, type));
    return t_from_bits(ir, t_shl(ir, biased, t_fraction_bits(ir, type)), type);
}

LLVMValueRef us_scale(us_ir *ir, LLVMValueRef x, LLVMValueRef n)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    n = t_resize(ir, n, LLVMTypeOf(t_bits(ir, x)), true);
    us_term half = t_ashr(ir, n, 1);
    return t_mul(ir, t_mul(ir, x, power_of_two(ir, half, type)),
                 power_of_two(ir, t_sub(ir, n, half), type));
}

static us_term is_finite(us_ir *ir, us_term x)
{
    return t_is(ir, t_abs(ir, x), LLVMRealOLT, INFINITY);
}

static us_term is_ordinary(us_ir *ir, us_term x)
{
    return t_and(ir, is_finite(ir, x), t_is(ir, x, LLVMRealONE, 0));
}

static us_term nan_if(us_ir *ir, us_term condition, us_term x)
{
    return t_select(ir, condition, t_real(x, NAN), x);
}

LLVMValueRef us_frexp(us_ir *ir, LLVMValueRef x, LLVMValueRef *exponent)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    int point = (int)t_fraction_bits(ir, type), bias = t_bias(ir, type);
    int64_t field = (int64_t)(2 * bias + 1) << point;
    us_term tiny = t_is(ir, t_abs(ir, x), LLVMRealOLT, ldexp(1, 1 - bias));
    us_term bits = t_bits(ir, t_select(ir, tiny, t_times(ir, x, ldexp(1, point)), x));
    us_term stored = t_resize(ir, t_lshr(ir, t_mask(ir, bits, field), point), ir->i32, false);
    us_term zero = t_select(ir, tiny, us_i32(ir, bias - 1 + point), us_i32(ir, bias - 1));
    us_term fraction = t_or(ir, t_mask(ir, bits, ~field), t_bits(ir, t_real(x, 0.5)));
    us_term ordinary = is_ordinary(ir, x);
    *exponent = t_select(ir, ordinary, t_sub(ir, stored, zero), us_i32(ir, 0));
    return t_select(ir, ordinary, t_from_bits(ir, fraction, type), x);
}

US_STD_BUILDER(intrinsic)
{
    return us_intrinsic(ir, self->name, a, strlen(self->operands));
}

US_STD_BUILDER(target)
{
    return us_call_math(ir, self->name, a, strlen(self->operands));
}

static us_term call_native(us_ir *ir, const char *name, us_term *a, unsigned count)
{
    if (LLVMTypeOf(a[0]) == ir->f32)
        return us_call_math(ir, us_text(ir, "native_%s", name), a, count);
    if (!strcmp(name, "sqrt"))
        return t_sqrt(ir, a[0]);
    return strcmp(name, "divide") ? us_call_math(ir, name, a, count) : t_div(ir, a[0], a[1]);
}

US_STD_BUILDER(native)
{
    return call_native(ir, self->name, a, strlen(self->operands));
}

US_STD_BUILDER(native_recip)
{
    return call_native(ir, "divide", US_VALUES(t_real(a[0], 1), a[0]));
}

US_STD_BUILDER(native_powr)
{
    us_term exponent = t_mul(ir, a[1], call_native(ir, "log2", a, 1));
    return call_native(ir, "exp2", &exponent, 1);
}

US_STD_BUILDER(divide)
{
    return t_div(ir, a[0], a[1]);
}

US_STD_BUILDER(recip)
{
    return t_div(ir, t_real(a[0], 1), a[0]);
}

US_STD_BUILDER(over_pi)
{
    return t_div(ir, target(ir, self, a), t_real(a[0], M_PI));
}

/* The exact remainder in [-1, 1] of a number of half turns. */
static us_term reduce_half_turns(us_ir *ir, us_term x)
{
    return t_sub(ir, x, t_times(ir, t_rint(ir, t_times(ir, x, 0.5)), 2));
}

static us_term sine_of_half_turns(us_ir *ir, us_term x)
{
    x = t_times(ir, x, M_PI);
    return us_call_math(ir, "sin", &x, 1);
}

US_STD_BUILDER(build_sinpi)
{
    us_term reduced = reduce_half_turns(ir, a[0]), size = t_abs(ir, reduced);
    us_term folded =
        t_select(ir, t_is(ir, size, LLVMRealOGT, 0.5), t_sub(ir, t_real(size, 1), size), size);
    return t_copysign(ir, sine_of_half_turns(ir, folded),
                      t_select(ir, t_is(ir, folded, LLVMRealOEQ, 0), a[0], reduced));
}

US_STD_BUILDER(build_cospi)
{
    us_term size = t_abs(ir, reduce_half_turns(ir, a[0]));
    return sine_of_half_turns(ir, t_sub(ir, t_real(size, 0.5), size));
}

US_STD_BUILDER(build_tanpi)
{
    return t_div(ir, build_sinpi(ir, self, a), build_cospi(ir, self, a));
}

US_STD_BUILDER(build_sincos)
{
    us_term sine = us_call_math(ir, "sin", a, 1);
    a[0] = us_call_math(ir, "cos", a, 1);
    return sine;
}

US_STD_BUILDER(build_fdim)
{
    return t_select(ir, t_fcmp(ir, a[0], LLVMRealOLE, a[1]), t_real(a[0], 0),
                    t_sub(ir, a[0], a[1]));
}

/* A float has too few bits to round a half's fma only once. */
US_STD_BUILDER(build_fma)
{
    LLVMTypeRef type = LLVMTypeOf(a[0]), wide = type == ir->f16 ? ir->f64 : type;
    return to_type(
        ir, t_fma(ir, to_type(ir, a[0], wide), to_type(ir, a[1], wide), to_type(ir, a[2], wide)),
        type);
}

US_STD_BUILDER(fract)
{
    us_term x = a[0];
    a[0] = us_intrinsic(ir, "llvm.floor", &x, 1);
    double below_one = 1 - ldexp(0.5, -(int)t_fraction_bits(ir, LLVMTypeOf(x)));
    us_term rest = t_sub(ir, x, a[0]);
    rest = t_select(ir, t_is(ir, rest, LLVMRealOGT, below_one), t_real(x, below_one), rest);
    us_term keeps_sign =
        t_or(ir, t_is(ir, x, LLVMRealOEQ, 0), t_is(ir, t_abs(ir, x), LLVMRealOEQ, INFINITY));
    return t_select(ir, keeps_sign, t_copysign(ir, t_real(x, 0), x), rest);
}

US_STD_BUILDER(build_modf)
{
    us_term x = a[0];
    a[0] = us_intrinsic(ir, "llvm.trunc", &x, 1);
    us_term whole = t_fcmp(ir, x, LLVMRealOEQ, a[0]);
    return t_copysign(ir, t_select(ir, whole, t_real(x, 0), t_sub(ir, x, a[0])), x);
}

US_STD_BUILDER(build_frexp)
{
    return us_frexp(ir, a[0], &a[0]);
}

US_STD_BUILDER(build_ldexp)
{
    us_term exponent, fraction = us_frexp(ir, a[0], &exponent);
    int64_t bias = t_bias(ir, LLVMTypeOf(fraction));
    exponent = t_add(ir, exponent, t_clamp(ir, a[1], -4 * bias, 4 * bias));
    return us_scale(ir, fraction, t_clamp(ir, exponent, -bias - 64, bias + 64));
}

static us_term leading_exponent(us_ir *ir, us_term x)
{
    us_term exponent;
    us_frexp(ir, x, &exponent);
    return t_offset(ir, exponent, -1);
}

US_STD_BUILDER(build_ilogb)
{
    us_term special =
        t_select(ir, t_is(ir, a[0], LLVMRealOEQ, 0), us_i32(ir, INT32_MIN), us_i32(ir, INT32_MAX));
    return t_select(ir, is_ordinary(ir, a[0]), leading_exponent(ir, a[0]), special);
}

US_STD_BUILDER(build_logb)
{
    us_term x = a[0];
    us_term special = t_select(ir, t_is(ir, x, LLVMRealOEQ, 0), t_real(x, -INFINITY), t_abs(ir, x));
    return t_select(ir, is_ordinary(ir, x), to_type(ir, leading_exponent(ir, x), LLVMTypeOf(x)),
                    special);
}

US_STD_BUILDER(build_lgamma_r)
{
    us_term x = a[0], half_turns = reduce_half_turns(ir, x);
    us_term pole =
        t_and(ir, t_is(ir, x, LLVMRealOLE, 0), t_fcmp(ir, x, LLVMRealOEQ, t_rint(ir, x)));
    us_term negative = t_and(ir, t_is(ir, x, LLVMRealOLT, 0), t_is(ir, half_turns, LLVMRealOLT, 0));
    a[0] = t_select(ir, pole, us_i32(ir, 0), t_select(ir, negative, us_i32(ir, -1), us_i32(ir, 1)));
    return us_call_math(ir, "lgamma", &x, 1);
}

/* maxmag and minmag; `name` settles ties and NaNs. */
US_STD_BUILDER(by_magnitude)
{
    us_term x = t_abs(ir, a[0]), y = t_abs(ir, a[1]);
    LLVMRealPredicate wins = strcmp(self->name, "llvm.maxnum") ? LLVMRealOLT : LLVMRealOGT;
    return t_select(ir, t_fcmp(ir, x, wins, y), a[0],
                    t_select(ir, t_fcmp(ir, y, wins, x), a[1], intrinsic(ir, self, a)));
}

US_STD_BUILDER(build_nan)
{
    unsigned width = t_width(ir, LLVMTypeOf(a[0]));
    LLVMTypeRef type = width == 16 ? ir->f16 : width == 32 ? ir->f32 : ir->f64;
    us_term quiet = t_bits(ir, us_const_real(type, NAN));
    us_term payload = t_lshr(ir, t_shl(ir, t_resize(ir, a[0], LLVMTypeOf(quiet), false), 1), 1);
    return t_from_bits(ir, t_or(ir, quiet, payload), type);
}

US_STD_BUILDER(build_nextafter)
{
    us_term x = a[0], y = a[1], bits = t_bits(ir, x);
    us_term outward = t_xor(ir, t_fcmp(ir, x, LLVMRealOLT, y), t_sign_bit(ir, x));
    us_term next = t_add(ir, bits, t_select(ir, outward, t_int(bits, 1), t_int(bits, -1)));
    us_term least = t_copysign(ir, t_from_bits(ir, t_int(bits, 1), LLVMTypeOf(x)), y);
    next = t_select(ir, t_is(ir, x, LLVMRealOEQ, 0), least, t_from_bits(ir, next, LLVMTypeOf(x)));
    next = t_select(ir, t_fcmp(ir, x, LLVMRealOEQ, y), y, next);
    return nan_if(ir, t_fcmp(ir, x, LLVMRealUNO, y), next);
}

static us_term is_odd(us_ir *ir, us_term n)
{
    return t_resize(ir, n, ir->i1, false);
}

/* A power that programs write out, such as a square, as products; else NULL. */
static us_term small_power(us_ir *ir, us_term x, double n)
{
    if (n == 1 || n == -1)
        return n == 1 ? x : t_div(ir, t_real(x, 1), x);
    if (n != 2 && n != 3 && n != 4)
        return NULL;
    us_term square = t_mul(ir, x, x);
    return n == 2 ? square : t_mul(ir, square, n == 3 ? x : square);
}

US_STD_BUILDER(build_pow)
{
    LLVMBool inexact;
    us_term product = LLVMIsAConstantFP(a[1])
                          ? small_power(ir, a[0], LLVMConstRealGetDouble(a[1], &inexact))
                          : NULL;
    return product ? product : us_call_math(ir, "pow", a, 2);
}

US_STD_BUILDER(pown)
{
    us_term product = LLVMIsAConstantInt(a[1])
                          ? small_power(ir, a[0], (double)LLVMConstIntGetSExtValue(a[1]))
                          : NULL;
    if (product)
        return product;
    us_term size = t_abs(ir, a[0]), n = a[1];
    LLVMTypeRef type = LLVMTypeOf(size);
    /* A float cannot hold the last bits of a large n. They matter only for a base next to 1. */
    us_term large = t_int_is(ir, t_offset(ir, n, 1 << 24), LLVMIntUGT, 2 << 24);
    us_term rest =
        type == ir->f32 ? t_select(ir, large, t_mask(ir, n, 127), us_i32(ir, 0)) : us_i32(ir, 0);
    us_term power = us_call_math(ir, "pow", US_VALUES(size, to_type(ir, t_sub(ir, n, rest), type)));
    if (!LLVMIsNull(rest)) {
        us_term excess = t_plus(ir, size, -1);
        us_term factor = t_mad(ir, excess, to_type(ir, rest, type), t_real(size, 1));
        power = t_select(ir, t_is(ir, t_abs(ir, excess), LLVMRealOLT, 0x1p-10),
                         t_mul(ir, power, factor), power);
    }
    return t_select(ir, is_odd(ir, n), t_copysign(ir, power, a[0]), power);
}

US_STD_BUILDER(powr)
{
    us_term x = a[0], y = a[1], size = t_abs(ir, x);
    us_term undefined = t_or(ir, t_is(ir, x, LLVMRealULT, 0), t_is_nan(ir, y));
    us_term zeroth = t_and(ir, t_is(ir, y, LLVMRealOEQ, 0), t_not(ir, is_ordinary(ir, x)));
    us_term of_one = t_and(ir, t_is(ir, x, LLVMRealOEQ, 1), t_not(ir, is_finite(ir, y)));
    return nan_if(ir, t_or(ir, undefined, t_or(ir, zeroth, of_one)),
                  us_call_math(ir, "pow", US_VALUES(size, y)));
}

US_STD_BUILDER(rootn)
{
    us_term x = a[0], size = t_abs(ir, x), odd = is_odd(ir, a[1]), one = t_real(x, 1);
    us_term n = to_type(ir, a[1], LLVMTypeOf(x)), inverse = t_div(ir, one, n);
    us_term root = us_call_math(ir, "pow", US_VALUES(size, inverse));
    /* pow magnifies the rounding of 1/n by log(x); take that out. */
    us_term lost = t_mul(ir, t_fma(ir, t_neg(ir, inverse), n, one), inverse);
    us_term exact = t_mad(ir, root, t_mul(ir, lost, us_call_math(ir, "log", &size, 1)), root);
    root = t_select(ir, is_ordinary(ir, root), exact, root);
    us_term undefined = t_or(ir, t_is(ir, n, LLVMRealOEQ, 0),
                             t_and(ir, t_is(ir, x, LLVMRealOLT, 0), t_not(ir, odd)));
    return nan_if(ir, undefined, t_select(ir, odd, t_copysign(ir, root, x), root));
}

US_STD_BUILDER(build_remquo)
{
    us_term x = a[0], y = a[1], unit = t_abs(ir, y);
    us_term rest = us_call_math(ir, "remainder", a, 2);
    /* The quotient's last seven bits are those of (x mod 128 y) / y. */
    us_term part = us_call_math(ir, "fmod", US_VALUES(x, t_times(ir, unit, 128)));
    us_term quotient = t_abs(ir, t_sub(ir, t_div(ir, part, unit), t_div(ir, rest, unit)));
    us_term bits =
        t_mask(ir,
               us_convert(ir, quotient,
                          (us_conversion){.to = ir->i32, .to_signed = true, .saturate = true}),
               127);
    a[0] = t_select(ir, t_xor(ir, t_sign_bit(ir, x), t_sign_bit(ir, y)), t_neg(ir, bits), bits);
    return rest;
}

static us_term clamp_between(us_ir *ir, us_term x, us_term low, us_term high)
{
    return us_intrinsic(ir, "llvm.minnum",
                        US_VALUES(us_intrinsic(ir, "llvm.maxnum", US_VALUES(x, low)), high));
}

US_STD_BUILDER(clamp)
{
    return clamp_between(ir, a[0], a[1], a[2]);
}

US_STD_BUILDER(degrees)
{
    return t_times(ir, a[0], 180 / M_PI);
}

US_STD_BUILDER(radians)
{
    return t_times(ir, a[0], M_PI / 180);
}

US_STD_BUILDER(mix)
{
    return t_mad(ir, t_sub(ir, a[1], a[0]), a[2], a[0]);
}

US_STD_BUILDER(step)
{
    return t_select(ir, t_fcmp(ir, a[1], LLVMRealOLT, a[0]), t_real(a[0], 0), t_real(a[0], 1));
}

US_STD_BUILDER(smoothstep)
{
    us_term t = t_div(ir, t_sub(ir, a[2], a[0]), t_sub(ir, a[1], a[0]));
    t = clamp_between(ir, t, t_real(t, 0), t_real(t, 1));
    return t_mul(ir, t_mul(ir, t, t), t_mad(ir, t, t_real(t, -2), t_real(t, 3)));
}

US_STD_BUILDER(sign)
{
    us_term x = a[0];
    return t_select(ir, t_is(ir, x, LLVMRealONE, 0), t_copysign(ir, t_real(x, 1), x),
                    t_select(ir, t_is_nan(ir, x), t_real(x, 0), x));
}

static const us_std_function functions[] = {
    [OpenCLstd_Acos] = {"F", .build = target, "acos"},
    [OpenCLstd_Acosh] = {"F", .build = target, "acosh"},
    [OpenCLstd_Asin] = {"F", .build = target, "asin"},
    [OpenCLstd_Asinh] = {"F", .build = target, "asinh"},
    [OpenCLstd_Atan] = {"F", .build = target, "atan"},
    [OpenCLstd_Atanh] = {"F", .build = target, "atanh"},
    [OpenCLstd_Cbrt] = {"F", .build = target, "cbrt"},
    [OpenCLstd_Cos] = {"F", .build = target, "cos"},
    [OpenCLstd_Cosh] = {"F", .build = target, "cosh"},
    [OpenCLstd_Erf] = {"F", .build = target, "erf"},
    [OpenCLstd_Erfc] = {"F", .build = target, "erfc"},
    [OpenCLstd_Exp] = {"F", .build = target, "exp"},
    [OpenCLstd_Exp2] = {"F", .build = target, "exp2"},
    [OpenCLstd_Exp10] = {"F", .build = target, "exp10"},
    [OpenCLstd_Expm1] = {"F", .build = target, "expm1"},
    [OpenCLstd_Lgamma] = {"F", .build = target, "lgamma"},
    [OpenCLstd_Log] = {"F", .build = target, "log"},
    [OpenCLstd_Log2] = {"F", .build = target, "log2"},
    [OpenCLstd_Log10] = {"F", .build = target, "log10"},
    [OpenCLstd_Log1p] = {"F", .build = target, "log1p"},
    [OpenCLstd_Rsqrt] = {"F", .build = target, "rsqrt"},
    [OpenCLstd_Sin] = {"F", .build = target, "sin"},
    [OpenCLstd_Sinh] = {"F", .build = target, "sinh"},
    [OpenCLstd_Tan] = {"F", .build = target, "tan"},
    [OpenCLstd_Tanh] = {"F", .build = target, "tanh"},
    [OpenCLstd_Tgamma] = {"F", .build = target, "tgamma"},
    [OpenCLstd_Atan2] = {"FF", .build = target, "atan2"},
    [OpenCLstd_Fmod] = {"FF", .build = target, "fmod"},
    [OpenCLstd_Hypot] = {"FF", .build = target, "hypot"},
    [OpenCLstd_Pow] = {"FF", .build = build_pow},
    [OpenCLstd_Remainder] = {"FF", .build = target, "remainder"},
    [OpenCLstd_Ceil] = {"F", .build = intrinsic, "llvm.ceil"},
    [OpenCLstd_Floor] = {"F", .build = intrinsic, "llvm.floor"},
    [OpenCLstd_Round] = {"F", .build = intrinsic, "llvm.round"},
    [OpenCLstd_Sqrt] = {"F", .build = intrinsic, "llvm.sqrt"},
    [OpenCLstd_Trunc] = {"F", .build = intrinsic, "llvm.trunc"},
    [OpenCLstd_Rint] = {"F", .build = intrinsic, "llvm.roundeven"},
    [OpenCLstd_Fabs] = {"F", .build = intrinsic, "llvm.fabs", .keeps_half = true},
    [OpenCLstd_Copysign] = {"FF", .build = intrinsic, "llvm.copysign", .keeps_half = true},
    [OpenCLstd_Fmax] = {"FF", .build = intrinsic, "llvm.maxnum"},
    [OpenCLstd_Fmin] = {"FF", .build = intrinsic, "llvm.minnum"},
    [OpenCLstd_FMax_common] = {"FF", .build = intrinsic, "llvm.maxnum"},
    [OpenCLstd_FMin_common] = {"FF", .build = intrinsic, "llvm.minnum"},
    [OpenCLstd_Maxmag] = {"FF", .build = by_magnitude, "llvm.maxnum"},
    [OpenCLstd_Minmag] = {"FF", .build = by_magnitude, "llvm.minnum"},
    [OpenCLstd_Mad] = {"FFF", .build = intrinsic, "llvm.fmuladd"},
    [OpenCLstd_Fma] = {"FFF", .build = build_fma, .keeps_half = true},
    [OpenCLstd_Acospi] = {"F", .build = over_pi, "acos"},
    [OpenCLstd_Asinpi] = {"F", .build = over_pi, "asin"},
    [OpenCLstd_Atanpi] = {"F", .build = over_pi, "atan"},
    [OpenCLstd_Atan2pi] = {"FF", .build = over_pi, "atan2"},
    [OpenCLstd_Sinpi] = {"F", .build = build_sinpi},
    [OpenCLstd_Cospi] = {"F", .build = build_cospi},
    [OpenCLstd_Tanpi] = {"F", .build = build_tanpi},
    [OpenCLstd_Sincos] = {"F>F", .build = build_sincos},
    [OpenCLstd_Fdim] = {"FF", .build = build_fdim},
    [OpenCLstd_Modf] = {"F>F", .build = build_modf},
    [OpenCLstd_Frexp] = {"F>n", .build = build_frexp},
    [OpenCLstd_Ldexp] = {"Fn", .build = build_ldexp},
    [OpenCLstd_Ilogb] = {"F", .build = build_ilogb},
    [OpenCLstd_Logb] = {"F", .build = build_logb},
    [OpenCLstd_Lgamma_r] = {"F>n", .build = build_lgamma_r},
    [OpenCLstd_Nan] = {"I", .build = build_nan},
    [OpenCLstd_Remquo] = {"FF>n", .build = build_remquo},
    [OpenCLstd_Fract] = {"F>F", .build = fract, .keeps_half = true},
    [OpenCLstd_Nextafter] = {"FF", .build = build_nextafter, .keeps_half = true},
    [OpenCLstd_Pown] = {"Fn", .build = pown},
    [OpenCLstd_Powr] = {"FF", .build = powr},
    [OpenCLstd_Rootn] = {"Fn", .build = rootn},
    [OpenCLstd_Degrees] = {"F", .build = degrees},
    [OpenCLstd_Radians] = {"F", .build = radians},
    [OpenCLstd_Mix] = {"FFF", .build = mix},
    [OpenCLstd_Step] = {"FF", .build = step},
    [OpenCLstd_Smoothstep] = {"FFF", .build = smoothstep},
    [OpenCLstd_Sign] = {"F", .build = sign},
    [OpenCLstd_FClamp] = {"FFF", .build = clamp},
    [OpenCLstd_Half_cos] = {"F", .build = target, "cos"},
    [OpenCLstd_Half_exp] = {"F", .build = target, "exp"},
    [OpenCLstd_Half_exp2] = {"F", .build = target, "exp2"},
    [OpenCLstd_Half_exp10] = {"F", .build = target, "exp10"},
    [OpenCLstd_Half_log] = {"F", .build = target, "log"},
    [OpenCLstd_Half_log2] = {"F", .build = target, "log2"},
    [OpenCLstd_Half_log10] = {"F", .build = target, "log10"},
    [OpenCLstd_Half_rsqrt] = {"F", .build = target, "rsqrt"},
    [OpenCLstd_Half_sin] = {"F", .build = target, "sin"},
    [OpenCLstd_Half_tan] = {"F", .build = target, "tan"},
    [OpenCLstd_Half_sqrt] = {"F", .build = intrinsic, "llvm.sqrt"},
    [OpenCLstd_Half_divide] = {"FF", .build = divide},
    [OpenCLstd_Half_recip] = {"F", .build = recip},
    [OpenCLstd_Half_powr] = {"FF", .build = powr},
    [OpenCLstd_Native_cos] = {"F", .build = native, "cos"},
    [OpenCLstd_Native_exp] = {"F", .build = native, "exp"},
    [OpenCLstd_Native_exp2] = {"F", .build = native, "exp2"},
    [OpenCLstd_Native_exp10] = {"F", .build = native, "exp10"},
    [OpenCLstd_Native_log] = {"F", .build = native, "log"},
    [OpenCLstd_Native_log2] = {"F", .build = native, "log2"},
    [OpenCLstd_Native_log10] = {"F", .build = native, "log10"},
    [OpenCLstd_Native_rsqrt] = {"F", .build = native, "rsqrt"},
    [OpenCLstd_Native_sin] = {"F", .build = native, "sin"},
    [OpenCLstd_Native_sqrt] = {"F", .build = native, "sqrt"},
    [OpenCLstd_Native_tan] = {"F", .build = native, "tan"},
    [OpenCLstd_Native_divide] = {"FF", .build = native, "divide"},
    [OpenCLstd_Native_recip] = {"F", .build = native_recip},
    [OpenCLstd_Native_powr] = {"FF", .build = native_powr},
};

const us_std_function *us_std_real(uint32_t instruction)
{
    return instruction < US_COUNT(functions) && functions[instruction].build
               ? &functions[instruction]
               : NULL;
}

LLVMValueRef us_std_build(us_ir *ir, const us_std_function *function, LLVMValueRef *arguments)
{
    if (LLVMTypeOf(arguments[0]) != ir->f16 || function->keeps_half)
        return function->build(ir, function, arguments);
    for (unsigned i = 0; function->operands[i] == 'F'; i++)
        arguments[i] = to_type(ir, arguments[i], ir->f32);
    us_term result = function->build(ir, function, arguments);
    if (strstr(function->operands, ">F"))
        arguments[0] = to_type(ir, arguments[0], ir->f16);
    return LLVMTypeOf(result) == ir->f32 ? to_type(ir, result, ir->f16) : result;
}
