/* values.c: types, constants and checked operands. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

static LLVMTypeRef make_type(spv_reader *r, const spv_inst *in, const spv_type *type)
{
    us_ir *ir = r->ir;
    switch (type->op) {
    case SpvOpTypeFloat: return type->bits == 16 ? ir->f16 : type->bits == 32 ? ir->f32 : ir->f64;
    case SpvOpTypePointer: return ir->ptr;
    case SpvOpTypeVector: return LLVMVectorType(spv_llvm_type(r, in, type->element), type->count);
    case SpvOpTypeArray: return LLVMArrayType2(spv_llvm_type(r, in, type->element), type->count);
    case SpvOpTypeStruct: {
        LLVMTypeRef *members = US_NEW(&ir->arena, LLVMTypeRef, type->count);
        for (uint64_t i = 0; i < type->count; i++)
            members[i] = spv_llvm_type(r, in, type->members[i].type);
        return LLVMStructTypeInContext(ir->context, members, type->count, type->packed);
    }
    default: return LLVMIntTypeInContext(ir->context, type->bits);
    }
}

LLVMTypeRef spv_llvm_type(spv_reader *r, const spv_inst *in, const spv_type *type)
{
    LLVMTypeRef made = us_map_get(&r->types, type);
    if (made)
        return made;
    SPV_REQUIRE(in, type->align, "values of a type with opcode %u are not supported", type->op);
    SPV_REQUIRE(in, type->scalars <= SPV_MAX_VALUE_SCALARS, "a value has more than %d scalars",
                SPV_MAX_VALUE_SCALARS);
    made = make_type(r, in, type);
    us_map_put(r->ir, &r->types, type, made);
    return made;
}

void spv_require_class(const spv_inst *in, LLVMTypeRef type, unsigned class)
{
    LLVMTypeRef lane = class & SPV_SCALAR ? type : t_element(type);
    unsigned found = 0;
    if (LLVMGetTypeKind(lane) == LLVMIntegerTypeKind)
        found = SPV_INTEGERS | (LLVMGetIntTypeWidth(lane) == 1 ? SPV_BOOLS : 0);
    else if (LLVMGetTypeKind(lane) == LLVMPointerTypeKind)
        found = SPV_POINTERS;
    else if (lane == t_element(lane) && us_is_float(lane))
        found = SPV_REALS;
    SPV_REQUIRE(in, found & class, "opcode %u cannot work on this type", in->op);
}

LLVMTypeRef spv_result(spv_reader *r, const spv_inst *in)
{
    const spv_type *type = spv_type_named(in, spv_word(in, 1));
    return type->op == SpvOpTypeVoid ? r->ir->none : spv_llvm_type(r, in, type);
}

LLVMTypeRef spv_result_of(spv_reader *r, const spv_inst *in, unsigned class)
{
    LLVMTypeRef type = spv_result(r, in);
    spv_require_class(in, type, class);
    return type;
}

LLVMValueRef spv_allocate(spv_reader *r, const spv_inst *in, const spv_type *type, unsigned align)
{
    us_ir *ir = r->ir;
    SPV_REQUIRE(in, type->size <= SPV_MAX_PRIVATE_BYTES,
                "a private variable is larger than 16 MiB");
    LLVMTypeRef held = type->scalars <= SPV_MAX_VALUE_SCALARS ? spv_llvm_type(r, in, type) : NULL;
    if (!held || held == ir->i1 || LLVMABISizeOfType(ir->layout, held) != type->size)
        held = LLVMArrayType2(ir->i8, type->size);
    LLVMValueRef variable = us_variable(ir, held);
    LLVMSetAlignment(variable, align);
    return variable;
}

LLVMValueRef spv_constant_data(spv_reader *r, const spv_constant *constant, unsigned align)
{
    unsigned char *bytes = US_NEW(&r->ir->arena, unsigned char, constant->type->size);
    spv_write_constant(constant, 0, bytes);
    return us_add_data(r->ir, bytes, constant->type->size, align);
}

static LLVMValueRef read_only_address(spv_reader *r, const spv_global *variable)
{
    LLVMValueRef data = us_map_get(&r->globals, variable);
    if (!data) {
        const spv_constant zero = {.type = variable->type};
        data = spv_constant_data(r, variable->initializer ? variable->initializer : &zero,
                                 variable->align);
        us_map_put(r->ir, &r->globals, variable, data);
    }
    return data;
}

static LLVMValueRef address_of(spv_reader *r, const spv_inst *in, const spv_global *named)
{
    us_ir *ir = r->ir;
    const spv_global *variable = named->definition;
    SPV_REQUIRE(in, variable, "%s is imported, but no module defines it", named->name);
    int64_t size = (int64_t)variable->type->size;
    switch (variable->home) {
    case SPV_BUILT_IN: return spv_id_address(r, in, variable);
    case SPV_READ_ONLY: return read_only_address(r, variable);
    case SPV_IN_BLOCK:
        return us_call_builtin(
            ir, US_VARIABLE, (us_term[]){us_i64(ir, (int64_t)variable->offset), us_i64(ir, size)});
    case SPV_LOCAL: {
        const spv_local *local = us_map_get(&r->globals, variable);
        SPV_REQUIRE(in, local, "opcode %u cannot take local memory there", in->op);
        return us_call_builtin(ir, US_LOCAL_MEMORY,
                               (us_term[]){us_i32(ir, local->offset), us_i32(ir, size)});
    }
    default:
        spv_fail(in, "the type, storage class or initializer of variable %u is not supported",
                 variable->id);
    }
}

static LLVMValueRef build_constant(spv_reader *r, const spv_inst *in, const spv_constant *constant)
{
    us_ir *ir = r->ir;
    const spv_type *type = constant->type;
    SPV_REQUIRE(in, !constant->unknown, "a constant's type or expression is not supported");
    LLVMTypeRef result = spv_llvm_type(r, in, type);
    if (constant->base) {
        us_term address = address_of(r, in, constant->base);
        if (constant->bits[0])
            address = us_byte_offset(ir, address, us_i64(ir, (int64_t)constant->bits[0]));
        return result == ir->ptr
                   ? address
                   : t_from_bits(ir, LLVMBuildPtrToInt(ir->builder, address, ir->i64, ""), result);
    }
    if (type->bits) {
        us_term bits = LLVMConstIntOfArbitraryPrecision(
            LLVMIntTypeInContext(ir->context, type->bits), type->bits > 64 ? 2 : 1, constant->bits);
        return result == ir->ptr ? LLVMConstIntToPtr(bits, result) : LLVMConstBitCast(bits, result);
    }
    us_term value = LLVMConstNull(result);
    for (uint32_t i = 0; i < constant->count; i++) {
        us_term member = build_constant(r, in, constant->members[i]);
        SPV_REQUIRE(in, LLVMTypeOf(member) == spv_llvm_type(r, in, spv_member_of(in, type, i).type),
                    "member %u of a constant has the wrong type", i);
        value = type->op == SpvOpTypeVector
                    ? LLVMBuildInsertElement(ir->builder, value, member, us_i32(ir, i), "")
                    : LLVMBuildInsertValue(ir->builder, value, member, i, "");
    }
    return value;
}

LLVMValueRef spv_operand(spv_reader *r, const spv_inst *in, uint32_t index)
{
    uint32_t id = spv_word(in, index);
    const spv_id *entry = spv_lookup(in, id);
    LLVMValueRef value = us_map_get(&r->body.values, entry);
    if (value)
        return value;
    const spv_constant *constant = spv_find_constant(in, id);
    SPV_REQUIRE(in, constant, "id %u is not a value, or not yet defined here", id);

    LLVMBuilderRef builder = r->ir->builder;
    LLVMBasicBlockRef current = LLVMGetInsertBlock(builder);
    LLVMPositionBuilderAtEnd(builder, r->body.prologue);
    value = build_constant(r, in, constant);
    LLVMPositionBuilderAtEnd(builder, current);
    us_map_put(r->ir, &r->body.values, entry, value);
    return value;
}

LLVMValueRef spv_operand_of(spv_reader *r, const spv_inst *in, uint32_t index, unsigned class)
{
    LLVMValueRef value = spv_operand(r, in, index);
    spv_require_class(in, LLVMTypeOf(value), class);
    return value;
}

LLVMValueRef spv_operand_as(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef type)
{
    LLVMValueRef value = spv_operand(r, in, index);
    SPV_REQUIRE(in, LLVMTypeOf(value) == type, "id %u has the wrong type for opcode %u",
                spv_word(in, index), in->op);
    return value;
}

LLVMValueRef spv_count(spv_reader *r, const spv_inst *in, uint32_t index, LLVMTypeRef type)
{
    return t_resize(r->ir, spv_operand_of(r, in, index, SPV_INTEGERS | SPV_SCALAR), type, false);
}

unsigned spv_unpack(spv_reader *r, LLVMValueRef value, LLVMValueRef lanes[SPV_MAX_LANES])
{
    LLVMTypeRef type = LLVMTypeOf(value);
    for (unsigned i = 0; i < SPV_MAX_LANES; i++)
        lanes[i] = type == t_element(type) ? value
                   : i < t_lanes(type)
                       ? LLVMBuildExtractElement(r->ir->builder, value, us_i32(r->ir, i), "")
                       : lanes[0];
    return t_lanes(type);
}

LLVMValueRef spv_pack(spv_reader *r, LLVMTypeRef like, const LLVMValueRef *lanes)
{
    if (like == t_element(like))
        return lanes[0];
    LLVMValueRef value = LLVMConstNull(t_shaped(LLVMTypeOf(lanes[0]), like));
    for (unsigned i = 0; i < t_lanes(like); i++)
        value = LLVMBuildInsertElement(r->ir->builder, value, lanes[i], us_i32(r->ir, i), "");
    return value;
}

/* Zero, rather than LLVM's undef, which would make the lane masks built from it undefined too. */
LLVMValueRef spv_read_undefined(spv_reader *r, const spv_inst *in)
{
    return LLVMConstNull(spv_llvm_type(r, in, spv_type_named(in, spv_word(in, 1))));
}

LLVMValueRef spv_read_copy(spv_reader *r, const spv_inst *in)
{
    return spv_operand(r, in, 3);
}

LLVMValueRef spv_read_assume(spv_reader *r, const spv_inst *in)
{
    return us_intrinsic(r->ir, "llvm.assume", US_VALUES(spv_operand_as(r, in, 1, r->ir->i1)));
}
