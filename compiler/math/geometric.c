/* geometric.c: dot and cross products, lengths and directions. */
#include "compiler/math/math.h"
#include "compiler/math/terms.h"

#include <math.h>

LLVMValueRef us_dot(us_ir *ir, const LLVMValueRef *a, const LLVMValueRef *b, unsigned count)
{
    us_term sum = t_mul(ir, a[0], b[0]);
    for (unsigned i = 1; i < count; i++)
        sum = t_mad(ir, a[i], b[i], sum);
    return sum;
}

void us_cross(us_ir *ir, const LLVMValueRef *a, const LLVMValueRef *b, LLVMValueRef out[3])
{
    /* Not fused, so that parallel vectors give exactly zero. */
    for (unsigned i = 0; i < 3; i++) {
        unsigned j = (i + 1) % 3, k = (i + 2) % 3;
        out[i] = t_sub(ir, t_mul(ir, a[j], b[k]), t_mul(ir, a[k], b[j]));
    }
}

static void cast_all(us_ir *ir, us_term *v, unsigned count, LLVMTypeRef type)
{
    for (unsigned i = 0; i < count; i++)
        v[i] = LLVMBuildFPCast(ir->builder, v[i], type, "");
}

/* Scales `v` by a power of two so that its squares neither overflow nor vanish, and returns the
 * factor that undoes this. */
static us_term bring_into_range(us_ir *ir, us_term *v, unsigned count)
{
    int bias = t_bias(ir, LLVMTypeOf(v[0]));
    double far = ldexp(1, bias * 3 / 4);
    us_term squares = us_dot(ir, v, v, count);
    us_term large = t_is(ir, squares, LLVMRealOGT, ldexp(1, bias - 1));
    us_term small = t_is(ir, squares, LLVMRealOLT, ldexp(1, 56 - bias));
    us_term one = t_real(squares, 1), up = t_real(one, far), down = t_real(one, 1 / far);
    us_term factor = t_select(ir, large, down, t_select(ir, small, up, one));
    for (unsigned i = 0; i < count; i++)
        v[i] = t_mul(ir, v[i], factor);
    return t_select(ir, large, up, t_select(ir, small, down, one));
}

LLVMValueRef us_length(us_ir *ir, LLVMValueRef *v, unsigned count, bool fast)
{
    LLVMTypeRef type = LLVMTypeOf(v[0]);
    if (count == 1)
        return t_abs(ir, v[0]);
    if (type == ir->f16)
        cast_all(ir, v, count, ir->f32);
    us_term factor = fast || type == ir->f16 ? NULL : bring_into_range(ir, v, count);
    us_term length = t_sqrt(ir, us_dot(ir, v, v, count));
    return factor ? t_mul(ir, length, factor) : LLVMBuildFPCast(ir->builder, length, type, "");
}

/* If a component is infinite, only such components count. */
static void replace_infinities(us_ir *ir, us_term *v, unsigned count)
{
    us_term infinite[count], any = us_const_int(ir->i1, 0);
    for (unsigned i = 0; i < count; i++) {
        infinite[i] = t_is(ir, t_abs(ir, v[i]), LLVMRealOEQ, INFINITY);
        any = t_or(ir, infinite[i], any);
    }
    for (unsigned i = 0; i < count; i++) {
        us_term unit = t_copysign(ir, t_real(v[i], 1), v[i]);
        v[i] = t_select(ir, any, t_select(ir, infinite[i], unit, t_times(ir, v[i], 0)), v[i]);
    }
}

void us_normalize(us_ir *ir, LLVMValueRef *v, unsigned count, bool fast)
{
    LLVMTypeRef type = LLVMTypeOf(v[0]);
    if (type == ir->f16)
        cast_all(ir, v, count, ir->f32);
    if (!fast) {
        replace_infinities(ir, v, count);
        bring_into_range(ir, v, count);
    }
    us_term squares = us_dot(ir, v, v, count);
    us_term factor = t_select(ir, t_is(ir, squares, LLVMRealOEQ, 0), t_real(squares, 1),
                              us_call_math(ir, "rsqrt", &squares, 1));
    for (unsigned i = 0; i < count; i++)
        v[i] = t_mul(ir, v[i], factor);
    cast_all(ir, v, count, type);
}
