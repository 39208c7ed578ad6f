/* composites.c: taking vectors, arrays and structs apart, and putting them together. */
#include "compiler/spirv/reader.h"

static bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

static uint64_t member_count(LLVMTypeRef type)
{
    switch (LLVMGetTypeKind(type)) {
    case LLVMVectorTypeKind: return LLVMGetVectorSize(type);
    case LLVMArrayTypeKind: return LLVMGetArrayLength2(type);
    case LLVMStructTypeKind: return LLVMCountStructElementTypes(type);
    default: return 0;
    }
}

static LLVMTypeRef member_type(const spv_inst *in, LLVMTypeRef type, uint32_t index)
{
    SPV_REQUIRE(in, index < member_count(type), "a type has no member %u", index);
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

static us_term get(us_ir *ir, const spv_inst *in, us_term whole, uint32_t index)
{
    member_type(in, LLVMTypeOf(whole), index);
    return is_vector(LLVMTypeOf(whole))
               ? LLVMBuildExtractElement(ir->builder, whole, us_i32(ir, index), "")
               : LLVMBuildExtractValue(ir->builder, whole, index, "");
}

static us_term set(us_ir *ir, const spv_inst *in, us_term whole, uint32_t index, us_term member)
{
    SPV_REQUIRE(in, member_type(in, LLVMTypeOf(whole), index) == LLVMTypeOf(member),
                "member %u has the wrong type", index);
    return is_vector(LLVMTypeOf(whole))
               ? LLVMBuildInsertElement(ir->builder, whole, member, us_i32(ir, index), "")
               : LLVMBuildInsertValue(ir->builder, whole, member, index, "");
}

LLVMValueRef spv_read_construct(spv_reader *r, const spv_inst *in)
{
    us_term whole = spv_read_undefined(r, in);
    uint32_t filled = 0;
    for (uint32_t i = 3; i < in->count; i++) {
        us_term parts[SPV_MAX_LANES] = {spv_operand(r, in, i)};
        unsigned count = is_vector(LLVMTypeOf(whole)) ? spv_unpack(r, parts[0], parts) : 1;
        for (unsigned j = 0; j < count; j++)
            whole = set(r->ir, in, whole, filled++, parts[j]);
    }
    return whole;
}

LLVMValueRef spv_read_extract(spv_reader *r, const spv_inst *in)
{
    us_term part = spv_operand(r, in, 3);
    for (uint32_t i = 4; i < in->count; i++)
        part = get(r->ir, in, part, spv_word(in, i));
    return part;
}

static us_term insert_at(us_ir *ir, const spv_inst *in, us_term whole, uint32_t word, us_term part)
{
    if (word == in->count)
        return part;
    uint32_t index = spv_word(in, word);
    if (word + 1 < in->count)
        part = insert_at(ir, in, get(ir, in, whole, index), word + 1, part);
    return set(ir, in, whole, index, part);
}

LLVMValueRef spv_read_insert(spv_reader *r, const spv_inst *in)
{
    us_term part = spv_operand(r, in, 3);
    return insert_at(r->ir, in, spv_operand(r, in, 4), 5, part);
}

LLVMValueRef spv_read_shuffle(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term first = spv_operand_of(r, in, 3, SPV_ANY_LANES), second = spv_operand(r, in, 4);
    unsigned split = t_lanes(LLVMTypeOf(first));
    us_term whole = spv_read_undefined(r, in);
    for (uint32_t i = 5; i < in->count; i++) {
        uint32_t lane = spv_word(in, i);
        if (lane != UINT32_MAX)
            whole =
                set(ir, in, whole, i - 5,
                    lane < split ? get(ir, in, first, lane) : get(ir, in, second, lane - split));
    }
    return whole;
}

/* As selects, so that an index out of range is harmless. */
LLVMValueRef spv_read_dynamic_lane(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term vector = spv_operand_of(r, in, 3, SPV_ANY_LANES), lanes[SPV_MAX_LANES];
    unsigned count = spv_unpack(r, vector, lanes);
    if (in->op == SpvOpVectorExtractDynamic) {
        us_term index = spv_count(r, in, 4, ir->i32), found = lanes[0];
        for (unsigned i = 1; i < count; i++)
            found = t_select(ir, t_int_is(ir, index, LLVMIntEQ, i), lanes[i], found);
        return found;
    }
    us_term value = spv_operand_as(r, in, 4, LLVMTypeOf(lanes[0]));
    us_term index = spv_count(r, in, 5, ir->i32);
    for (unsigned i = 0; i < count; i++)
        lanes[i] = t_select(ir, t_int_is(ir, index, LLVMIntEQ, i), value, lanes[i]);
    return spv_pack(r, LLVMTypeOf(vector), lanes);
}

/* Structs and arrays go member by member, so that the vectorizer meets none. */
static us_term choose(us_ir *ir, const spv_inst *in, us_term condition, us_term yes, us_term no)
{
    if (is_vector(LLVMTypeOf(yes)) || !member_count(LLVMTypeOf(yes)))
        return t_select(ir, condition, yes, no);
    us_term whole = LLVMConstNull(LLVMTypeOf(yes));
    for (uint32_t i = 0; i < member_count(LLVMTypeOf(yes)); i++)
        whole = set(ir, in, whole, i,
                    choose(ir, in, condition, get(ir, in, yes, i), get(ir, in, no, i)));
    return whole;
}

LLVMValueRef spv_read_select(spv_reader *r, const spv_inst *in)
{
    LLVMTypeRef type = spv_result(r, in);
    us_term condition = spv_operand(r, in, 3);
    if (LLVMTypeOf(condition) != r->ir->i1)
        spv_operand_as(r, in, 3, t_shaped(r->ir->i1, type));
    return choose(r->ir, in, condition, spv_operand_as(r, in, 4, type),
                  spv_operand_as(r, in, 5, type));
}

LLVMValueRef spv_read_any_or_all(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term lanes[SPV_MAX_LANES], result = NULL;
    /* clang passes OpenCL's integers, whose top bits count. A bool is its own top bit. */
    unsigned count = spv_unpack(r, spv_operand_of(r, in, 3, SPV_INTEGERS), lanes);
    for (unsigned i = 0; i < count; i++)
        result = i ? us_build_op(ir, in->op == SpvOpAny ? US_OP_OR : US_OP_AND, result, lanes[i])
                   : lanes[0];
    return t_int_is(ir, result, LLVMIntSLT, 0);
}
