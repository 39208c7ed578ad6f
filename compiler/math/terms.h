/* terms.h: short names for writing formulas as IR. All take scalars or vectors, and those that
 * exist for both take integers or reals. */
#pragma once
#include "compiler/ir/build.h"

typedef LLVMValueRef us_term;

#define US_DEFINE_BINARY(name, integer, real)                                                     \
    static inline us_term name(us_ir *ir, us_term a, us_term b)                                   \
    {                                                                                             \
        return LLVMBuildBinOp(ir->builder, us_is_float(LLVMTypeOf(a)) ? (real) : (integer), a, b, \
                              "");                                                                \
    }
US_DEFINE_BINARY(t_add, LLVMAdd, LLVMFAdd)
US_DEFINE_BINARY(t_sub, LLVMSub, LLVMFSub)
US_DEFINE_BINARY(t_mul, LLVMMul, LLVMFMul)
US_DEFINE_BINARY(t_div, LLVMUDiv, LLVMFDiv)
#undef US_DEFINE_BINARY

static inline us_term t_and(us_ir *ir, us_term a, us_term b)
{
    return LLVMBuildAnd(ir->builder, a, b, "");
}

static inline us_term t_or(us_ir *ir, us_term a, us_term b)
{
    return LLVMBuildOr(ir->builder, a, b, "");
}

static inline us_term t_xor(us_ir *ir, us_term a, us_term b)
{
    return LLVMBuildXor(ir->builder, a, b, "");
}

static inline us_term t_not(us_ir *ir, us_term a)
{
    return LLVMBuildNot(ir->builder, a, "");
}

static inline us_term t_neg(us_ir *ir, us_term a)
{
    return us_is_float(LLVMTypeOf(a)) ? LLVMBuildFNeg(ir->builder, a, "")
                                      : LLVMBuildNeg(ir->builder, a, "");
}

static inline us_term t_select(us_ir *ir, us_term condition, us_term yes, us_term no)
{
    return LLVMBuildSelect(ir->builder, condition, yes, no, "");
}

/* Constants of the type that `like` has. */
static inline us_term t_int(us_term like, int64_t value)
{
    return us_const_int(LLVMTypeOf(like), value);
}

static inline us_term t_real(us_term like, double value)
{
    return us_const_real(LLVMTypeOf(like), value);
}

static inline us_term t_icmp(us_ir *ir, us_term a, LLVMIntPredicate predicate, us_term b)
{
    return LLVMBuildICmp(ir->builder, predicate, a, b, "");
}

static inline us_term t_fcmp(us_ir *ir, us_term a, LLVMRealPredicate predicate, us_term b)
{
    return LLVMBuildFCmp(ir->builder, predicate, a, b, "");
}

/* These take a constant on the right. */
static inline us_term t_int_is(us_ir *ir, us_term a, LLVMIntPredicate predicate, int64_t b)
{
    return t_icmp(ir, a, predicate, t_int(a, b));
}

static inline us_term t_is(us_ir *ir, us_term a, LLVMRealPredicate predicate, double b)
{
    return t_fcmp(ir, a, predicate, t_real(a, b));
}

static inline us_term t_plus(us_ir *ir, us_term a, double b)
{
    return t_add(ir, a, t_real(a, b));
}

static inline us_term t_times(us_ir *ir, us_term a, double b)
{
    return t_mul(ir, a, t_real(a, b));
}

static inline us_term t_offset(us_ir *ir, us_term a, int64_t b)
{
    return t_add(ir, a, t_int(a, b));
}

static inline us_term t_mask(us_ir *ir, us_term a, int64_t b)
{
    return t_and(ir, a, t_int(a, b));
}

static inline us_term t_shl(us_ir *ir, us_term a, unsigned b)
{
    return LLVMBuildShl(ir->builder, a, t_int(a, b), "");
}

static inline us_term t_lshr(us_ir *ir, us_term a, unsigned b)
{
    return LLVMBuildLShr(ir->builder, a, t_int(a, b), "");
}

static inline us_term t_ashr(us_ir *ir, us_term a, unsigned b)
{
    return LLVMBuildAShr(ir->builder, a, t_int(a, b), "");
}

static inline us_term t_is_nan(us_ir *ir, us_term a)
{
    return t_is(ir, a, LLVMRealUNO, 0);
}

static inline us_term t_abs(us_ir *ir, us_term real)
{
    return us_intrinsic(ir, "llvm.fabs", &real, 1);
}

static inline us_term t_sqrt(us_ir *ir, us_term real)
{
    return us_intrinsic(ir, "llvm.sqrt", &real, 1);
}

static inline us_term t_rint(us_ir *ir, us_term real)
{
    return us_intrinsic(ir, "llvm.roundeven", &real, 1);
}

static inline us_term t_copysign(us_ir *ir, us_term magnitude, us_term sign)
{
    return us_intrinsic(ir, "llvm.copysign", US_VALUES(magnitude, sign));
}

static inline us_term t_fma(us_ir *ir, us_term a, us_term b, us_term c)
{
    return us_intrinsic(ir, "llvm.fma", US_VALUES(a, b, c));
}

/* Fused only where the processor can. */
static inline us_term t_mad(us_ir *ir, us_term a, us_term b, us_term c)
{
    return us_intrinsic(ir, "llvm.fmuladd", US_VALUES(a, b, c));
}

/* Yields the type's width for zero. */
static inline us_term t_leading_zeros(us_ir *ir, us_term a)
{
    return us_intrinsic(ir, "llvm.ctlz", US_VALUES(a, us_const_int(ir->i1, 0)));
}

static inline us_term t_trailing_zeros(us_ir *ir, us_term a)
{
    return us_intrinsic(ir, "llvm.cttz", US_VALUES(a, us_const_int(ir->i1, 0)));
}

static inline us_term t_clamp(us_ir *ir, us_term a, int64_t low, int64_t high)
{
    a = us_intrinsic(ir, "llvm.smax", US_VALUES(a, t_int(a, low)));
    return us_intrinsic(ir, "llvm.smin", US_VALUES(a, t_int(a, high)));
}

static inline us_term t_resize(us_ir *ir, us_term integer, LLVMTypeRef to, bool is_signed)
{
    return LLVMBuildIntCast2(ir->builder, integer, to, is_signed, "");
}

static inline us_term t_from_bits(us_ir *ir, us_term bits, LLVMTypeRef type)
{
    return LLVMBuildBitCast(ir->builder, bits, type, "");
}

static inline LLVMTypeRef t_element(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static inline unsigned t_lanes(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

/* `scalar`, in as many lanes as `like` has. */
static inline LLVMTypeRef t_shaped(LLVMTypeRef scalar, LLVMTypeRef like)
{
    return like == t_element(like) ? scalar : LLVMVectorType(scalar, t_lanes(like));
}

/* Of one lane. */
static inline unsigned t_width(const us_ir *ir, LLVMTypeRef type)
{
    return LLVMSizeOfTypeInBits(ir->layout, t_element(type));
}

static inline us_term t_bits(us_ir *ir, us_term real)
{
    LLVMTypeRef type = LLVMTypeOf(real);
    return t_from_bits(ir, real,
                       t_shaped(LLVMIntTypeInContext(ir->context, t_width(ir, type)), type));
}

static inline us_term t_sign_bit(us_ir *ir, us_term real)
{
    return t_int_is(ir, t_bits(ir, real), LLVMIntSLT, 0);
}

/* Of a real type: the bits stored after the point, and the exponent's bias. */
static inline unsigned t_fraction_bits(const us_ir *ir, LLVMTypeRef type)
{
    return t_element(type) == ir->f16 ? 10 : t_element(type) == ir->f32 ? 23 : 52;
}

static inline int t_bias(const us_ir *ir, LLVMTypeRef type)
{
    return t_element(type) == ir->f16 ? 15 : t_element(type) == ir->f32 ? 127 : 1023;
}
