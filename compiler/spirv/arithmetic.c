/* arithmetic.c: the core instructions on integers, reals and bools. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

#include <math.h>

static bool is_decorated(const spv_inst *in, SpvDecoration decoration)
{
    return spv_decoration(in, spv_word(in, 2), decoration).count;
}

static us_term with_wrap_flags(const spv_inst *in, us_term value)
{
    LLVMOpcode op = us_opcode(value);
    if (op == LLVMAdd || op == LLVMSub || op == LLVMMul || op == LLVMShl) {
        LLVMSetNSW(value, is_decorated(in, SpvDecorationNoSignedWrap));
        LLVMSetNUW(value, is_decorated(in, SpvDecorationNoUnsignedWrap));
    }
    return value;
}

/* Gives a remainder the sign of its divisor. */
static us_term to_modulus(us_ir *ir, us_term rest, us_term divisor)
{
    bool real = us_is_float(LLVMTypeOf(rest));
    us_term nonzero = real ? t_is(ir, rest, LLVMRealONE, 0) : t_int_is(ir, rest, LLVMIntNE, 0);
    us_term differ = t_xor(ir, t_sign_bit(ir, rest), t_sign_bit(ir, divisor));
    return t_select(ir, t_and(ir, nonzero, differ), t_add(ir, rest, divisor), rest);
}

static LLVMOpcode llvm_opcode(SpvOp op)
{
    switch (op) {
    case SpvOpIAdd: return LLVMAdd;
    case SpvOpISub: return LLVMSub;
    case SpvOpIMul: return LLVMMul;
    case SpvOpUDiv: return LLVMUDiv;
    case SpvOpSDiv: return LLVMSDiv;
    case SpvOpUMod: return LLVMURem;
    case SpvOpSRem:
    case SpvOpSMod: return LLVMSRem;
    case SpvOpBitwiseOr:
    case SpvOpLogicalOr: return LLVMOr;
    case SpvOpBitwiseAnd:
    case SpvOpLogicalAnd: return LLVMAnd;
    case SpvOpShiftLeftLogical: return LLVMShl;
    case SpvOpShiftRightLogical: return LLVMLShr;
    case SpvOpShiftRightArithmetic: return LLVMAShr;
    case SpvOpFAdd: return LLVMFAdd;
    case SpvOpFSub: return LLVMFSub;
    case SpvOpFMul:
    case SpvOpVectorTimesScalar: return LLVMFMul;
    case SpvOpFDiv: return LLVMFDiv;
    default: return LLVMXor;
    }
}

LLVMValueRef spv_read_integer_binary(spv_reader *r, const spv_inst *in)
{
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS);
    us_term a = spv_operand_as(r, in, 3, type), b = spv_operand_as(r, in, 4, type);
    us_term result = LLVMBuildBinOp(r->ir->builder, llvm_opcode(in->op), a, b, "");
    /* A constant divided by zero folds to poison; any number would do. */
    if (LLVMIsPoison(result))
        return LLVMConstNull(type);
    return in->op == SpvOpSMod ? to_modulus(r->ir, result, b) : with_wrap_flags(in, result);
}

LLVMValueRef spv_read_integer_unary(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS);
    us_term a = spv_operand_of(r, in, 3, SPV_INTEGERS);
    switch (in->op) {
    case SpvOpSNegate: return with_wrap_flags(in, t_neg(ir, a));
    case SpvOpBitReverse: return us_intrinsic(ir, "llvm.bitreverse", &a, 1);
    case SpvOpBitCount:
        return t_resize(ir, us_intrinsic(ir, "llvm.ctpop", &a, 1),
                        t_shaped(t_element(type), LLVMTypeOf(a)), false);
    default: return t_not(ir, a);
    }
}

static us_term spread(spv_reader *r, us_term scalar, LLVMTypeRef like)
{
    return like == t_element(like) ? scalar : us_splat(r->ir, scalar, t_lanes(like));
}

/* SPIR-V leaves a large count open, but icpx's funnel shifts rely on what us_shift does. */
LLVMValueRef spv_read_shift(spv_reader *r, const spv_inst *in)
{
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS);
    us_term value = spv_operand_as(r, in, 3, type), count = spv_operand_of(r, in, 4, SPV_INTEGERS);
    spv_operand_as(r, in, 4, t_shaped(t_element(LLVMTypeOf(count)), type));
    us_term result = us_shift(r->ir, llvm_opcode(in->op), value, count);
    with_wrap_flags(in, us_opcode(result) == LLVMSelect ? LLVMGetOperand(result, 1) : result);
    return result;
}

LLVMValueRef spv_read_bit_field(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS);
    uint32_t word = in->op == SpvOpBitFieldInsert ? 5 : 4;
    us_term base = spv_operand_as(r, in, 3, type);
    us_term offset = spread(r, spv_count(r, in, word, t_element(type)), type);
    us_term count = spread(r, spv_count(r, in, word + 1, t_element(type)), type);
    us_term spare = t_sub(ir, t_int(base, t_width(ir, type)), count);
    if (in->op == SpvOpBitFieldInsert) {
        us_term ones = us_shift(ir, LLVMLShr, t_int(base, -1), spare);
        us_term mask = us_shift(ir, LLVMShl, ones, offset);
        us_term field = us_shift(ir, LLVMShl, spv_operand_as(r, in, 4, type), offset);
        return t_xor(ir, base, t_and(ir, mask, t_xor(ir, base, field)));
    }
    us_term on_top = us_shift(ir, LLVMShl, base, t_sub(ir, spare, offset));
    return t_select(
        ir, t_int_is(ir, count, LLVMIntEQ, 0), t_int(base, 0),
        us_shift(ir, in->op == SpvOpBitFieldSExtract ? LLVMAShr : LLVMLShr, on_top, spare));
}

LLVMValueRef spv_read_wide_arithmetic(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term a = spv_operand_of(r, in, 3, SPV_INTEGERS), low, high;
    LLVMTypeRef type = LLVMTypeOf(a);
    us_term b = spv_operand_as(r, in, 4, type);
    if (in->op == SpvOpIAddCarry) {
        low = t_add(ir, a, b);
        high = t_resize(ir, t_icmp(ir, low, LLVMIntULT, a), type, false);
    } else if (in->op == SpvOpISubBorrow) {
        low = t_sub(ir, a, b);
        high = t_resize(ir, t_icmp(ir, a, LLVMIntULT, b), type, false);
    } else {
        low = t_mul(ir, a, b);
        high = us_multiply_high(ir, a, b, in->op == SpvOpSMulExtended);
    }
    us_term pair =
        LLVMConstNull(LLVMStructTypeInContext(ir->context, (LLVMTypeRef[]){type, type}, 2, false));
    return LLVMBuildInsertValue(ir->builder, LLVMBuildInsertValue(ir->builder, pair, low, 0, ""),
                                high, 1, "");
}

static unsigned dot_operand(spv_reader *r, const spv_inst *in, uint32_t index, bool is_signed,
                            us_term lanes[SPV_MAX_LANES])
{
    us_ir *ir = r->ir;
    us_term value = spv_operand_of(r, in, index, SPV_INTEGERS);
    if (LLVMTypeOf(value) == ir->i32)
        value = t_from_bits(ir, value, LLVMVectorType(ir->i8, 4));
    unsigned count = spv_unpack(r, value, lanes);
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS | SPV_SCALAR);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = t_resize(ir, lanes[i], type, is_signed);
    return count;
}

LLVMValueRef spv_read_integer_dot(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool is_signed = in->op != SpvOpUDot && in->op != SpvOpUDotAccSat;
    us_term a[SPV_MAX_LANES], b[SPV_MAX_LANES];
    unsigned count = dot_operand(r, in, 3, is_signed, a);
    SPV_REQUIRE(in,
                count == dot_operand(r, in, 4, in->op == SpvOpSDot || in->op == SpvOpSDotAccSat, b),
                "the operands differ in length");
    us_term sum = t_mul(ir, a[0], b[0]);
    for (unsigned i = 1; i < count; i++)
        sum = t_add(ir, sum, t_mul(ir, a[i], b[i]));
    if (in->op < SpvOpSDotAccSat)
        return sum;
    return us_intrinsic(ir, is_signed ? "llvm.sadd.sat" : "llvm.uadd.sat",
                        US_VALUES(sum, spv_operand_as(r, in, 5, LLVMTypeOf(sum))));
}

static us_term with_fast_math(const spv_reader *r, const spv_inst *in, us_term value)
{
    static const struct {
        uint32_t mode;
        LLVMFastMathFlags flags;
    } modes[] = {
        {SpvFPFastMathModeNotNaNMask, LLVMFastMathNoNaNs},
        {SpvFPFastMathModeNotInfMask, LLVMFastMathNoInfs},
        {SpvFPFastMathModeNSZMask, LLVMFastMathNoSignedZeros},
        {SpvFPFastMathModeAllowRecipMask, LLVMFastMathAllowReciprocal},
        {SpvFPFastMathModeFastMask, LLVMFastMathAll},
        {SpvFPFastMathModeAllowContractFastINTELMask, LLVMFastMathAllowContract},
        {SpvFPFastMathModeAllowReassocINTELMask, LLVMFastMathAllowReassoc},
    };
    if (!LLVMIsAInstruction(value))
        return value;
    spv_inst note = spv_decoration(in, spv_word(in, 2), SpvDecorationFPFastMathMode);
    LLVMFastMathFlags flags = r->kernel->may_contract ? LLVMFastMathAllowContract : 0;
    for (size_t i = 0; note.count && i < US_COUNT(modes); i++)
        if (spv_word(&note, 3) & modes[i].mode)
            flags |= modes[i].flags;
    if (is_decorated(in, SpvDecorationNoContraction))
        flags &= ~(LLVMFastMathAllowContract | LLVMFastMathAllowReassoc);
    LLVMSetFastMathFlags(value, flags);
    return value;
}

LLVMValueRef spv_read_real_arithmetic(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term a = spv_operand_of(r, in, 3, SPV_REALS);
    LLVMTypeRef type = LLVMTypeOf(a);
    if (in->op == SpvOpFNegate)
        return with_fast_math(r, in, t_neg(ir, a));
    us_term b = in->op == SpvOpVectorTimesScalar
                    ? spread(r, spv_operand_as(r, in, 4, t_element(type)), type)
                    : spv_operand_as(r, in, 4, type);
    if (in->op != SpvOpDot && in->op != SpvOpFRem && in->op != SpvOpFMod)
        return with_fast_math(r, in, LLVMBuildBinOp(ir->builder, llvm_opcode(in->op), a, b, ""));

    us_term x[SPV_MAX_LANES], y[SPV_MAX_LANES];
    unsigned count = spv_unpack(r, a, x);
    spv_unpack(r, b, y);
    if (in->op == SpvOpDot)
        return us_dot(ir, x, y, count);
    for (unsigned i = 0; i < count; i++)
        x[i] = us_call_math(ir, "fmod", US_VALUES(x[i], y[i]));
    us_term rest = spv_pack(r, type, x);
    return in->op == SpvOpFMod ? to_modulus(ir, rest, b) : rest;
}

LLVMValueRef spv_read_compare_integers(spv_reader *r, const spv_inst *in)
{
    /* In the order of the opcodes, from OpIEqual. */
    static const LLVMIntPredicate predicates[] = {LLVMIntEQ,  LLVMIntNE,  LLVMIntUGT, LLVMIntSGT,
                                                  LLVMIntUGE, LLVMIntSGE, LLVMIntULT, LLVMIntSLT,
                                                  LLVMIntULE, LLVMIntSLE};
    SpvOp op = in->op;
    if (op == SpvOpLogicalEqual || op == SpvOpPtrEqual)
        op = SpvOpIEqual;
    else if (op == SpvOpLogicalNotEqual || op == SpvOpPtrNotEqual)
        op = SpvOpINotEqual;
    us_term a = spv_operand_of(r, in, 3, SPV_INTEGERS | SPV_POINTERS);
    return t_icmp(r->ir, a, predicates[op - SpvOpIEqual], spv_operand_as(r, in, 4, LLVMTypeOf(a)));
}

LLVMValueRef spv_read_compare_reals(spv_reader *r, const spv_inst *in)
{
    /* In the order of the opcodes, from OpFOrdEqual. */
    static const LLVMRealPredicate predicates[] = {
        LLVMRealOEQ, LLVMRealUEQ, LLVMRealONE, LLVMRealUNE, LLVMRealOLT, LLVMRealULT,
        LLVMRealOGT, LLVMRealUGT, LLVMRealOLE, LLVMRealULE, LLVMRealOGE, LLVMRealUGE};
    LLVMRealPredicate predicate = in->op == SpvOpLessOrGreater ? LLVMRealONE
                                  : in->op == SpvOpOrdered     ? LLVMRealORD
                                  : in->op == SpvOpUnordered ? LLVMRealUNO
                                                             : predicates[in->op - SpvOpFOrdEqual];
    us_term a = spv_operand_of(r, in, 3, SPV_REALS);
    return t_fcmp(r->ir, a, predicate, spv_operand_as(r, in, 4, LLVMTypeOf(a)));
}

LLVMValueRef spv_read_classify(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term a = spv_operand_of(r, in, 3, SPV_REALS);
    if (in->op == SpvOpIsNan)
        return t_is_nan(ir, a);
    if (in->op == SpvOpSignBitSet)
        return t_sign_bit(ir, a);
    us_term size = t_abs(ir, a);
    us_term test = t_is(ir, size, in->op == SpvOpIsInf ? LLVMRealOEQ : LLVMRealOLT, INFINITY);
    if (in->op != SpvOpIsNormal)
        return test;
    return t_and(ir, test, t_is(ir, size, LLVMRealOGE, ldexp(1, 1 - t_bias(ir, LLVMTypeOf(a)))));
}
