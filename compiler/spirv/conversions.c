/* conversions.c: the instructions that change a value's type. */
#include "compiler/spirv/reader.h"

static bool holds_pointers(LLVMTypeRef type)
{
    return LLVMGetTypeKind(t_element(type)) == LLVMPointerTypeKind;
}

LLVMValueRef spv_read_bitcast(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term value = spv_operand(r, in, 3);
    LLVMTypeRef to = spv_result(r, in);
    if (LLVMTypeOf(value) == to)
        return value;
    spv_require_class(in, LLVMTypeOf(value), SPV_ANY_LANES);
    spv_require_class(in, to, SPV_ANY_LANES);
    if (holds_pointers(LLVMTypeOf(value)))
        value = LLVMBuildPtrToInt(ir->builder, value, t_shaped(ir->i64, LLVMTypeOf(value)), "");
    LLVMTypeRef from = LLVMTypeOf(value), bits = holds_pointers(to) ? t_shaped(ir->i64, to) : to;

    if (in->op == SpvOpBitcast) {
        SPV_REQUIRE(
            in, LLVMSizeOfTypeInBits(ir->layout, from) == LLVMSizeOfTypeInBits(ir->layout, bits),
            "a bitcast changes the size");
        value = t_from_bits(ir, value, bits);
    } else {
        SPV_REQUIRE(
            in, !us_is_float(from) && !us_is_float(bits) && t_shaped(t_element(bits), from) == bits,
            "an address is converted to or from what is no integer");
        value = t_resize(ir, value, bits, false);
    }
    return bits == to ? value : LLVMBuildIntToPtr(ir->builder, value, to, "");
}

static us_conversion describe(spv_reader *r, const spv_inst *in)
{
    SpvOp op = in->op;
    bool to_real = op == SpvOpConvertSToF || op == SpvOpConvertUToF || op == SpvOpFConvert;
    us_conversion how = {
        .to = t_element(spv_result_of(r, in, to_real ? SPV_REALS : SPV_INTEGERS)),
        .from_signed = op == SpvOpConvertSToF || op == SpvOpSConvert || op == SpvOpSatConvertSToU,
        .to_signed = op == SpvOpConvertFToS || op == SpvOpSConvert || op == SpvOpSatConvertUToS,
        .rounding = to_real ? US_ROUND_NEAREST : US_ROUND_TO_ZERO,
        .saturate = op == SpvOpSatConvertSToU || op == SpvOpSatConvertUToS ||
                    spv_decoration(in, spv_word(in, 2), SpvDecorationSaturatedConversion).count,
    };
    spv_inst rounding = spv_decoration(in, spv_word(in, 2), SpvDecorationFPRoundingMode);
    if (rounding.count)
        how.rounding = spv_rounding(&rounding, 3);
    return how;
}

us_rounding spv_rounding(const spv_inst *in, uint32_t index)
{
    SPV_REQUIRE(in, spv_word(in, index) <= SpvFPRoundingModeRTN, "there is no rounding mode %u",
                spv_word(in, index));
    return spv_word(in, index);
}

static void convert_bfloat16(spv_reader *r, const spv_inst *in, us_term *lanes, unsigned count)
{
    us_ir *ir = r->ir;
    bool narrows = in->op == SpvOpConvertFToBF16INTEL;
    SPV_REQUIRE(in, LLVMTypeOf(lanes[0]) == (narrows ? ir->f32 : ir->i16),
                "a bfloat16 converts only between a float and a 16-bit integer");
    for (unsigned i = 0; i < count; i++)
        lanes[i] = (narrows ? us_float_to_bfloat16 : us_bfloat16_to_float)(ir, lanes[i]);
}

LLVMValueRef spv_read_convert(spv_reader *r, const spv_inst *in)
{
    bool from_real = in->op == SpvOpConvertFToU || in->op == SpvOpConvertFToS ||
                     in->op == SpvOpFConvert || in->op == SpvOpConvertFToBF16INTEL;
    us_term value = spv_operand_of(r, in, 3, from_real ? SPV_REALS : SPV_INTEGERS);
    us_term lanes[SPV_MAX_LANES];
    unsigned count = spv_unpack(r, value, lanes);
    if (in->op == SpvOpConvertFToBF16INTEL || in->op == SpvOpConvertBF16ToFINTEL) {
        convert_bfloat16(r, in, lanes, count);
    } else {
        us_conversion how = describe(r, in);
        for (unsigned i = 0; i < count; i++)
            lanes[i] = us_convert(r->ir, lanes[i], how);
    }
    return spv_pack(r, LLVMTypeOf(value), lanes);
}
