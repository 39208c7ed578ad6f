/* convert.c: conversions with a rounding mode or saturation, from those that LLVM has. */
#include "compiler/math/math.h"
#include "compiler/math/terms.h"

#include <math.h>

static us_term step_bits(us_ir *ir, us_term real, us_term condition, us_term step)
{
    us_term bits = t_bits(ir, real);
    return t_from_bits(ir, t_select(ir, condition, t_add(ir, bits, step), bits), LLVMTypeOf(real));
}

/* Rounds to nearest, then steps back if that went the wrong way. */
static us_term narrow_directed(us_ir *ir, us_term x, LLVMTypeRef to, us_rounding rounding)
{
    us_term nearest = LLVMBuildFPTrunc(ir->builder, x, to, "");
    if (rounding == US_ROUND_NEAREST)
        return nearest;
    us_term back = LLVMBuildFPExt(ir->builder, nearest, LLVMTypeOf(x), "");
    us_term outward = t_int(t_bits(ir, nearest), 1), inward = t_int(outward, -1);
    if (rounding == US_ROUND_TO_ZERO)
        return step_bits(ir, nearest, t_fcmp(ir, t_abs(ir, back), LLVMRealOGT, t_abs(ir, x)),
                         inward);
    bool up = rounding == US_ROUND_UP;
    us_term step = t_select(ir, t_sign_bit(ir, x), up ? inward : outward, up ? outward : inward);
    return step_bits(ir, nearest, t_fcmp(ir, back, up ? LLVMRealOLT : LLVMRealOGT, x), step);
}

/* Keeps in the last bit whether anything was lost, so that a second rounding is still right. */
static us_term narrow_to_odd(us_ir *ir, us_term x)
{
    us_term cut = narrow_directed(ir, x, ir->f32, US_ROUND_TO_ZERO);
    us_term lost = t_fcmp(ir, LLVMBuildFPExt(ir->builder, cut, ir->f64, ""), LLVMRealONE, x);
    return t_from_bits(ir, t_or(ir, t_bits(ir, cut), t_resize(ir, lost, ir->i32, false)), ir->f32);
}

static us_term real_to_real(us_ir *ir, us_term x, us_conversion how)
{
    if (t_width(ir, how.to) >= t_width(ir, LLVMTypeOf(x)))
        return LLVMBuildFPCast(ir->builder, x, how.to, "");
    /* Few processors go from double to half directly. */
    if (how.to == ir->f16 && LLVMTypeOf(x) == ir->f64)
        x = narrow_to_odd(ir, x);
    return narrow_directed(ir, x, how.to, how.rounding);
}

static us_term integer_to_real(us_ir *ir, us_term x, us_conversion how)
{
    if (how.to == ir->f16) {
        us_conversion first = how;
        first.to = ir->f32;
        return real_to_real(ir, us_convert(ir, x, first), how);
    }
    int excess = (int)t_width(ir, LLVMTypeOf(x)) - (int)t_fraction_bits(ir, how.to) - 1;
    if (how.rounding == US_ROUND_NEAREST || excess <= 0)
        return LLVMBuildCast(ir->builder, how.from_signed ? LLVMSIToFP : LLVMUIToFP, x, how.to, "");

    /* Cut the magnitude to what the real holds exactly; step outward if that lost something. */
    us_term negative = how.from_signed ? t_int_is(ir, x, LLVMIntSLT, 0) : us_const_int(ir->i1, 0);
    us_term magnitude = t_select(ir, negative, t_neg(ir, x), x);
    us_term dropped =
        t_clamp(ir, t_sub(ir, t_int(x, excess), t_leading_zeros(ir, magnitude)), 0, excess);
    us_term kept = t_and(ir, magnitude, LLVMBuildShl(ir->builder, t_int(x, -1), dropped, ""));
    us_term real = LLVMBuildUIToFP(ir->builder, kept, how.to, "");
    if (how.rounding != US_ROUND_TO_ZERO) {
        us_term outward = how.rounding == US_ROUND_DOWN ? negative : t_not(ir, negative);
        real = step_bits(ir, real, t_and(ir, outward, t_icmp(ir, kept, LLVMIntNE, magnitude)),
                         t_int(t_bits(ir, real), 1));
    }
    return t_select(ir, negative, t_neg(ir, real), real);
}

static us_term largest(us_ir *ir, LLVMTypeRef type, bool is_signed)
{
    return t_lshr(ir, LLVMConstAllOnes(type), is_signed);
}

static us_term real_to_integer(us_ir *ir, us_term x, us_conversion how)
{
    static const char *const rounders[] = {"llvm.roundeven", NULL, "llvm.ceil", "llvm.floor"};
    if (LLVMTypeOf(x) == ir->f16)
        x = LLVMBuildFPExt(ir->builder, x, ir->f32, "");
    if (rounders[how.rounding])
        x = us_intrinsic(ir, rounders[how.rounding], &x, 1);
    us_term result = LLVMBuildFreeze(
        ir->builder,
        LLVMBuildCast(ir->builder, how.to_signed ? LLVMFPToSI : LLVMFPToUI, x, how.to, ""), "");
    if (!how.saturate)
        return result;
    double limit = ldexp(1, (int)t_width(ir, how.to) - how.to_signed);
    us_term high = largest(ir, how.to, how.to_signed);
    result = t_select(ir, t_is(ir, x, LLVMRealOGE, limit), high, result);
    result =
        t_select(ir, t_is(ir, x, LLVMRealOLE, how.to_signed ? -limit : 0), t_not(ir, high), result);
    return t_select(ir, t_is_nan(ir, x), t_int(result, 0), result);
}

static us_term integer_to_integer(us_ir *ir, us_term x, us_conversion how)
{
    LLVMTypeRef from = LLVMTypeOf(x);
    bool narrows = t_width(ir, how.to) - how.to_signed < t_width(ir, from) - how.from_signed;
    if (how.saturate && how.from_signed && (narrows || !how.to_signed)) {
        us_term low = t_not(ir, largest(ir, how.to, how.to_signed));
        x = us_intrinsic(ir, "llvm.smax", US_VALUES(x, t_resize(ir, low, from, true)));
    }
    if (how.saturate && narrows) {
        us_term high = t_resize(ir, largest(ir, how.to, how.to_signed), from, false);
        x = us_intrinsic(ir, how.from_signed ? "llvm.smin" : "llvm.umin", US_VALUES(x, high));
    }
    return t_resize(ir, x, how.to, how.from_signed);
}

LLVMValueRef us_convert(us_ir *ir, LLVMValueRef x, us_conversion how)
{
    if (us_is_float(LLVMTypeOf(x)))
        return us_is_float(how.to) ? real_to_real(ir, x, how) : real_to_integer(ir, x, how);
    return us_is_float(how.to) ? integer_to_real(ir, x, how) : integer_to_integer(ir, x, how);
}

LLVMValueRef us_float_to_bfloat16(us_ir *ir, LLVMValueRef x)
{
    us_term bits = t_bits(ir, x);
    us_term to_even = t_offset(ir, t_mask(ir, t_lshr(ir, bits, 16), 1), 0x7fff);
    us_term quiet_nan = t_or(ir, bits, t_int(bits, 0x400000));
    us_term rounded = t_select(ir, t_is_nan(ir, x), quiet_nan, t_add(ir, bits, to_even));
    return t_resize(ir, t_lshr(ir, rounded, 16), ir->i16, false);
}

LLVMValueRef us_bfloat16_to_float(us_ir *ir, LLVMValueRef x)
{
    return t_from_bits(ir, t_shl(ir, t_resize(ir, x, ir->i32, false), 16), ir->f32);
}
