/* integer.c: the integer functions of OpenCL.std. */
#include "compiler/math/math.h"
#include "compiler/math/terms.h"
#include "support/numbers.h"

#include <spirv/unified1/OpenCL.std.h>
#include <string.h>

static us_term widen(us_ir *ir, us_term x, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    return t_resize(ir, x, t_shaped(LLVMIntTypeInContext(ir->context, 2 * t_width(ir, type)), type),
                    is_signed);
}

static us_term wide_product(us_ir *ir, us_term a, us_term b, bool is_signed)
{
    return t_mul(ir, widen(ir, a, is_signed), widen(ir, b, is_signed));
}

LLVMValueRef us_multiply_high(us_ir *ir, LLVMValueRef a, LLVMValueRef b, bool is_signed)
{
    LLVMTypeRef type = LLVMTypeOf(a);
    return t_resize(ir, t_lshr(ir, wide_product(ir, a, b, is_signed), t_width(ir, type)), type,
                    false);
}

LLVMValueRef us_shift(us_ir *ir, LLVMOpcode op, LLVMValueRef value, LLVMValueRef count)
{
    unsigned width = t_width(ir, LLVMTypeOf(value));
    if (t_width(ir, LLVMTypeOf(count)) < width)
        count = t_resize(ir, count, LLVMTypeOf(value), false);
    us_term fits = t_int_is(ir, count, LLVMIntULT, width);
    count = t_resize(ir, count, LLVMTypeOf(value), false);
    if (op == LLVMAShr)
        return LLVMBuildAShr(ir->builder, value, t_select(ir, fits, count, t_int(count, width - 1)),
                             "");
    us_term shifted = LLVMBuildBinOp(ir->builder, op, value, count, "");
    return fits == t_int(fits, 1) ? shifted : t_select(ir, fits, shifted, t_int(value, 0));
}

static us_term smaller(us_ir *ir, const us_std_function *self, us_term a, us_term b)
{
    return us_intrinsic(ir, self->is_signed ? "llvm.smin" : "llvm.umin", US_VALUES(a, b));
}

static us_term larger(us_ir *ir, const us_std_function *self, us_term a, us_term b)
{
    return us_intrinsic(ir, self->is_signed ? "llvm.smax" : "llvm.umax", US_VALUES(a, b));
}

static us_term halve(us_ir *ir, const us_std_function *self, us_term a)
{
    return self->is_signed ? t_ashr(ir, a, 1) : t_lshr(ir, a, 1);
}

US_STD_BUILDER(intrinsic)
{
    return us_intrinsic(ir, self->name, a, strlen(self->operands));
}

US_STD_BUILDER(absolute)
{
    return self->is_signed ? us_intrinsic(ir, "llvm.abs", US_VALUES(a[0], us_const_int(ir->i1, 0)))
                           : a[0];
}

US_STD_BUILDER(abs_diff)
{
    return t_sub(ir, larger(ir, self, a[0], a[1]), smaller(ir, self, a[0], a[1]));
}

US_STD_BUILDER(hadd)
{
    return t_add(ir, t_and(ir, a[0], a[1]), halve(ir, self, t_xor(ir, a[0], a[1])));
}

US_STD_BUILDER(rhadd)
{
    return t_sub(ir, t_or(ir, a[0], a[1]), halve(ir, self, t_xor(ir, a[0], a[1])));
}

US_STD_BUILDER(clamp)
{
    return smaller(ir, self, larger(ir, self, a[0], a[1]), a[2]);
}

US_STD_BUILDER(clz)
{
    return t_leading_zeros(ir, a[0]);
}

US_STD_BUILDER(ctz)
{
    return t_trailing_zeros(ir, a[0]);
}

US_STD_BUILDER(mul_hi)
{
    return us_multiply_high(ir, a[0], a[1], self->is_signed);
}

US_STD_BUILDER(mad_hi)
{
    return t_add(ir, mul_hi(ir, self, a), a[2]);
}

US_STD_BUILDER(mad_sat)
{
    bool is_signed = self->is_signed;
    us_term sum = t_add(ir, wide_product(ir, a[0], a[1], is_signed), widen(ir, a[2], is_signed));
    return us_convert(ir, sum,
                      (us_conversion){LLVMTypeOf(a[0]), is_signed, is_signed, .saturate = true});
}

/* Operands beyond 24 bits may give any result. */
US_STD_BUILDER(mul24)
{
    return t_mul(ir, a[0], a[1]);
}

US_STD_BUILDER(mad24)
{
    return t_add(ir, t_mul(ir, a[0], a[1]), a[2]);
}

US_STD_BUILDER(rotate)
{
    return us_intrinsic(ir, "llvm.fshl", US_VALUES(a[0], a[0], a[1]));
}

US_STD_BUILDER(upsample)
{
    return t_or(ir, t_shl(ir, widen(ir, a[0], false), t_width(ir, LLVMTypeOf(a[0]))),
                widen(ir, a[1], false));
}

#define BOTH(id, operands, builder)                                      \
    [OpenCLstd_S##id] = {operands, .build = builder, .is_signed = true}, \
    [OpenCLstd_U##id] = {operands, .build = builder}

static const us_std_function functions[] = {
    BOTH(Abs, "I", absolute),
    BOTH(Abs_diff, "II", abs_diff),
    BOTH(Hadd, "II", hadd),
    BOTH(Rhadd, "II", rhadd),
    BOTH(Clamp, "III", clamp),
    BOTH(Mul_hi, "II", mul_hi),
    BOTH(Mad_hi, "III", mad_hi),
    BOTH(Mad_sat, "III", mad_sat),
    BOTH(Mul24, "II", mul24),
    BOTH(Mad24, "III", mad24),
    BOTH(_Upsample, "II", upsample),
    [OpenCLstd_SAdd_sat] = {"II", .build = intrinsic, "llvm.sadd.sat"},
    [OpenCLstd_UAdd_sat] = {"II", .build = intrinsic, "llvm.uadd.sat"},
    [OpenCLstd_SSub_sat] = {"II", .build = intrinsic, "llvm.ssub.sat"},
    [OpenCLstd_USub_sat] = {"II", .build = intrinsic, "llvm.usub.sat"},
    [OpenCLstd_SMax] = {"II", .build = intrinsic, "llvm.smax"},
    [OpenCLstd_UMax] = {"II", .build = intrinsic, "llvm.umax"},
    [OpenCLstd_SMin] = {"II", .build = intrinsic, "llvm.smin"},
    [OpenCLstd_UMin] = {"II", .build = intrinsic, "llvm.umin"},
    [OpenCLstd_Popcount] = {"I", .build = intrinsic, "llvm.ctpop"},
    [OpenCLstd_Clz] = {"I", .build = clz},
    [OpenCLstd_Ctz] = {"I", .build = ctz},
    [OpenCLstd_Rotate] = {"II", .build = rotate},
};

const us_std_function *us_std_integer(uint32_t instruction)
{
    return instruction < US_COUNT(functions) && functions[instruction].build
               ? &functions[instruction]
               : NULL;
}
