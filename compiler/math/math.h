/* math.h: arithmetic that LLVM has no instruction for, as plain IR for any target.
 *
 * All of it takes scalars, and builds at the builder's position without adding blocks. */
#pragma once
#include "compiler/ir/ir.h"

/* What is left to the target: calls to pure functions named us.math.NAME.f32 or us.math.NAME.f64,
 * whose arguments and result have that type. They follow C's rules for special values and keep
 * within OpenCL's bounds; the native ones exist for f32 only, and may be less exact.
 *
 *   acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp2 exp10 expm1 fmod hypot
 *   lgamma log log2 log10 log1p pow remainder rsqrt sin sinh tan tanh tgamma
 *   native_{cos,divide,exp,exp2,exp10,log,log2,log10,rsqrt,sin,sqrt,tan}
 *
 * This builds such a call. A half is computed as a float. */
LLVMValueRef us_call_math(us_ir *ir, const char *name, LLVMValueRef *arguments, unsigned count);

/* An OpenCL.std instruction that works lane by lane. */
typedef struct us_std_function us_std_function;
struct us_std_function {
    /* A letter for each operand. F: the real type. I: the integer type. n: i32. Last, for a second
     * result that is stored through a pointer, >F or >n. */
    const char *operands;
    /* Leaves a second result in the first element of `arguments`. */
    LLVMValueRef (*build)(us_ir *ir, const us_std_function *self, LLVMValueRef *arguments);
    const char *name; /* for `build`: an intrinsic, or a function of the target */
    bool is_signed;
    bool keeps_half; /* else halves are computed as floats */
};

#define US_STD_BUILDER(name)                                                                 \
    static LLVMValueRef name(us_ir *ir, __attribute__((unused)) const us_std_function *self, \
                             LLVMValueRef *a)

/* NULL for any other instruction. */
const us_std_function *us_std_real(uint32_t instruction);
const us_std_function *us_std_integer(uint32_t instruction);
/* The caller has checked the arguments' types against `operands`. */
LLVMValueRef us_std_build(us_ir *ir, const us_std_function *function, LLVMValueRef *arguments);

/* Returns the fraction in [0.5, 1), or `x` if that is 0, infinite or NaN. */
LLVMValueRef us_frexp(us_ir *ir, LLVMValueRef x, LLVMValueRef *exponent);
/* x * 2^n, rounded once, for |n| below twice the bias, if x * 2^(n/2) is normal. */
LLVMValueRef us_scale(us_ir *ir, LLVMValueRef x, LLVMValueRef n);
/* A large count shifts everything out. Also takes vectors. */
LLVMValueRef us_shift(us_ir *ir, LLVMOpcode op, LLVMValueRef value, LLVMValueRef count);
LLVMValueRef us_multiply_high(us_ir *ir, LLVMValueRef a, LLVMValueRef b, bool is_signed);

/* The geometric functions, over `count` components. `fast` gives up the care for overflow. */
LLVMValueRef us_dot(us_ir *ir, const LLVMValueRef *a, const LLVMValueRef *b, unsigned count);
LLVMValueRef us_length(us_ir *ir, LLVMValueRef *v, unsigned count, bool fast);
void us_normalize(us_ir *ir, LLVMValueRef *v, unsigned count, bool fast);
void us_cross(us_ir *ir, const LLVMValueRef *a, const LLVMValueRef *b, LLVMValueRef out[3]);

/* In the order of SPIR-V's FPRoundingMode. */
typedef enum { US_ROUND_NEAREST, US_ROUND_TO_ZERO, US_ROUND_UP, US_ROUND_DOWN } us_rounding;

typedef struct {
    LLVMTypeRef to;
    bool from_signed, to_signed;
    us_rounding rounding;
    bool saturate; /* to an integer; without it a real that does not fit gives any value */
} us_conversion;

/* Between any two integer or real types. */
LLVMValueRef us_convert(us_ir *ir, LLVMValueRef x, us_conversion how);
/* A bfloat16 is held in an i16. */
LLVMValueRef us_float_to_bfloat16(us_ir *ir, LLVMValueRef x);
LLVMValueRef us_bfloat16_to_float(us_ir *ir, LLVMValueRef x);
