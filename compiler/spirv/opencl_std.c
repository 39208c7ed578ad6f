/* opencl_std.c: the operands and vectors of OpenCL.std. The formulas are in compiler/math. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

#include <string.h>

enum { FIRST = 5, MAX_OPERANDS = 3 };

/* A scalar may stand for a vector, as in OpenCL C. */
static void read_lanes(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef element,
                       us_term lanes[SPV_MAX_LANES])
{
    unsigned count = spv_unpack(r, spv_operand(r, in, index), lanes);
    SPV_REQUIRE(
        in, LLVMTypeOf(lanes[0]) == element && (count == 1 || count == t_lanes(spv_result(r, in))),
        "id %u has the wrong type for OpenCL.std's instruction %u", spv_word(in, index),
        spv_word(in, 4));
}

static us_term lane_by_lane(spv_reader *r, const spv_inst *in, const us_std_function *function)
{
    us_ir *ir = r->ir;
    LLVMTypeRef shape = spv_result_of(r, in, SPV_INTEGERS | SPV_REALS);
    const char *letters = function->operands;
    LLVMTypeRef element = t_element(
        LLVMTypeOf(spv_operand_of(r, in, FIRST, *letters == 'F' ? SPV_REALS : SPV_INTEGERS)));
    SPV_REQUIRE(in, t_width(ir, element) > 1, "OpenCL.std does not work on bools");
    unsigned count = strcspn(letters, ">");
    us_term operands[MAX_OPERANDS][SPV_MAX_LANES];
    for (unsigned i = 0; i < count; i++)
        read_lanes(r, in, FIRST + i, letters[i] == 'n' ? ir->i32 : element, operands[i]);

    us_term results[SPV_MAX_LANES], seconds[SPV_MAX_LANES];
    for (unsigned lane = 0; lane < t_lanes(shape); lane++) {
        us_term arguments[MAX_OPERANDS] = {0};
        for (unsigned i = 0; i < count; i++)
            arguments[i] = operands[i][lane];
        results[lane] = us_std_build(ir, function, arguments);
        seconds[lane] = arguments[0];
    }
    if (letters[count])
        spv_store(ir, spv_pack(r, shape, seconds), spv_operand_as(r, in, FIRST + count, ir->ptr),
                  us_size_of(ir, LLVMTypeOf(seconds[0])));
    return spv_pack(r, shape, results);
}

static us_term geometric(spv_reader *r, const spv_inst *in, uint32_t instruction)
{
    us_ir *ir = r->ir;
    bool fast = instruction >= OpenCLstd_Fast_distance;
    us_term first = spv_operand_of(r, in, FIRST, SPV_REALS), a[SPV_MAX_LANES], b[SPV_MAX_LANES];
    LLVMTypeRef type = LLVMTypeOf(first);
    if (instruction == OpenCLstd_Distance || instruction == OpenCLstd_Fast_distance)
        first = t_sub(ir, first, spv_operand_as(r, in, FIRST + 1, type));
    unsigned count = spv_unpack(r, first, a);
    switch (instruction) {
    case OpenCLstd_Cross: {
        SPV_REQUIRE(in, count == 3 || count == 4, "a cross product needs 3 or 4 components");
        us_term product[4] = {[3] = t_real(a[0], 0)};
        spv_unpack(r, spv_operand_as(r, in, FIRST + 1, type), b);
        us_cross(ir, a, b, product);
        return spv_pack(r, type, product);
    }
    case OpenCLstd_Normalize:
    case OpenCLstd_Fast_normalize: us_normalize(ir, a, count, fast); return spv_pack(r, type, a);
    default: return us_length(ir, a, count, fast);
    }
}

static us_term selection(spv_reader *r, const spv_inst *in, uint32_t instruction)
{
    us_ir *ir = r->ir;
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS | SPV_REALS);
    us_term a = spv_operand_as(r, in, FIRST, type), b = spv_operand_as(r, in, FIRST + 1, type);
    if (instruction == OpenCLstd_Bitselect) {
        us_term x = t_bits(ir, a), differ = t_xor(ir, x, t_bits(ir, b));
        us_term mask = t_bits(ir, spv_operand_as(r, in, FIRST + 2, type));
        return t_from_bits(ir, t_xor(ir, x, t_and(ir, differ, mask)), type);
    }
    us_term c = spv_operand_of(r, in, FIRST + 2, SPV_INTEGERS);
    spv_operand_as(r, in, FIRST + 2, t_shaped(t_element(LLVMTypeOf(c)), type));
    return t_select(ir, t_int_is(ir, c, type == t_element(type) ? LLVMIntNE : LLVMIntSLT, 0), b, a);
}

static us_term shuffle(spv_reader *r, const spv_inst *in, unsigned sources)
{
    us_ir *ir = r->ir;
    us_term first = spv_operand_of(r, in, FIRST, SPV_ANY_LANES);
    us_term from[2][SPV_MAX_LANES], picks[SPV_MAX_LANES];
    unsigned count = t_lanes(LLVMTypeOf(first));
    for (unsigned i = 0; i < sources; i++)
        spv_unpack(r, spv_operand_as(r, in, FIRST + i, LLVMTypeOf(first)), from[i]);
    us_term mask = spv_operand_of(r, in, FIRST + sources, SPV_INTEGERS);
    for (unsigned i = 0, lanes = spv_unpack(r, mask, picks); i < lanes; i++) {
        us_term index = t_mask(ir, picks[i], sources * count - 1);
        picks[i] = from[0][0];
        for (unsigned j = 1; j < sources * count; j++)
            picks[i] = t_select(ir, t_int_is(ir, index, LLVMIntEQ, j), from[j / count][j % count],
                                picks[i]);
    }
    return spv_pack(r, LLVMTypeOf(mask), picks);
}

/* The address of vector number `offset`, which is at word `index`, before the pointer. */
static us_term vector_address(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef stored)
{
    us_ir *ir = r->ir;
    uint32_t instruction = spv_word(in, 4);
    unsigned lanes = t_lanes(stored);
    if (lanes == 3 && instruction >= OpenCLstd_Vloada_halfn)
        lanes = 4;
    return spv_element(ir, spv_operand_as(r, in, index + 1, ir->ptr),
                       lanes * us_size_of(ir, t_element(stored)), spv_count(r, in, index, ir->i64));
}

static unsigned lane_align(const us_ir *ir, LLVMTypeRef type)
{
    return LLVMABIAlignmentOfType(ir->layout, t_element(type));
}

static us_term load_vector(spv_reader *r, const spv_inst *in, bool halves)
{
    us_ir *ir = r->ir;
    LLVMTypeRef type = spv_result_of(r, in, halves ? SPV_REALS : SPV_INTEGERS | SPV_REALS);
    LLVMTypeRef stored = halves ? t_shaped(ir->f16, type) : type;
    us_term value =
        spv_load(ir, stored, vector_address(r, in, FIRST, stored), lane_align(ir, stored));
    return halves ? LLVMBuildFPCast(ir->builder, value, type, "") : value;
}

static us_term store_vector(spv_reader *r, const spv_inst *in, bool halves, bool has_rounding)
{
    us_ir *ir = r->ir;
    us_term value = spv_operand_of(r, in, FIRST, halves ? SPV_REALS : SPV_INTEGERS | SPV_REALS);
    if (halves) {
        us_conversion how = {.to = ir->f16,
                             .rounding =
                                 has_rounding ? spv_rounding(in, FIRST + 3) : US_ROUND_NEAREST};
        us_term lanes[SPV_MAX_LANES];
        for (unsigned i = 0, count = spv_unpack(r, value, lanes); i < count; i++)
            lanes[i] = us_convert(ir, lanes[i], how);
        value = spv_pack(r, LLVMTypeOf(value), lanes);
    }
    LLVMTypeRef stored = LLVMTypeOf(value);
    return spv_store(ir, value, vector_address(r, in, FIRST + 1, stored), lane_align(ir, stored));
}

LLVMValueRef spv_read_opencl(spv_reader *r, const spv_inst *in)
{
    uint32_t instruction = spv_word(in, 4);
    const us_std_function *function = us_std_real(instruction);
    if (!function)
        function = us_std_integer(instruction);
    if (function)
        return lane_by_lane(r, in, function);
    if (instruction >= OpenCLstd_Cross && instruction <= OpenCLstd_Fast_normalize)
        return geometric(r, in, instruction);
    switch (instruction) {
    case OpenCLstd_Bitselect:
    case OpenCLstd_Select: return selection(r, in, instruction);
    case OpenCLstd_Shuffle: return shuffle(r, in, 1);
    case OpenCLstd_Shuffle2: return shuffle(r, in, 2);
    case OpenCLstd_Vloadn: return load_vector(r, in, false);
    case OpenCLstd_Vload_half:
    case OpenCLstd_Vload_halfn:
    case OpenCLstd_Vloada_halfn: return load_vector(r, in, true);
    case OpenCLstd_Vstoren: return store_vector(r, in, false, false);
    case OpenCLstd_Vstore_half:
    case OpenCLstd_Vstore_halfn:
    case OpenCLstd_Vstorea_halfn: return store_vector(r, in, true, false);
    case OpenCLstd_Vstore_half_r:
    case OpenCLstd_Vstore_halfn_r:
    case OpenCLstd_Vstorea_halfn_r: return store_vector(r, in, true, true);
    case OpenCLstd_Printf: return spv_read_printf(r, in);
    case OpenCLstd_Prefetch: return NULL;
    default: spv_fail(in, "OpenCL.std has no instruction %u", instruction);
    }
}
