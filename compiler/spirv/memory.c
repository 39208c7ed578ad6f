/* memory.c: variables, loads, stores, copies and addresses. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

/* A bool takes a byte. */
LLVMValueRef spv_load(us_ir *ir, LLVMTypeRef type, LLVMValueRef pointer, unsigned align)
{
    us_term load = LLVMBuildLoad2(ir->builder, type == ir->i1 ? ir->i8 : type, pointer, "");
    LLVMSetAlignment(load, align);
    return type == ir->i1 ? t_int_is(ir, load, LLVMIntNE, 0) : load;
}

LLVMValueRef spv_store(us_ir *ir, LLVMValueRef value, LLVMValueRef pointer, unsigned align)
{
    if (LLVMTypeOf(value) == ir->i1)
        value = t_resize(ir, value, ir->i8, false);
    us_term store = LLVMBuildStore(ir->builder, value, pointer);
    LLVMSetAlignment(store, align);
    return store;
}

static us_term advance(us_ir *ir, us_term pointer, uint64_t stride, us_term index, bool in_bounds)
{
    LLVMTypeRef step = LLVMArrayType2(ir->i8, stride);
    if (LLVMIsAConstantInt(index)) {
        index = us_i64(ir, (int64_t)(LLVMConstIntGetZExtValue(index) * stride));
        stride = 1;
    }
    if (!stride || LLVMIsNull(index))
        return pointer;
    return (in_bounds ? LLVMBuildInBoundsGEP2 : LLVMBuildGEP2)(
        ir->builder, stride == 1 ? ir->i8 : step, pointer, &index, 1, "");
}

LLVMValueRef spv_element(us_ir *ir, LLVMValueRef pointer, uint64_t stride, LLVMValueRef index)
{
    return advance(ir, pointer, stride, index, true);
}

/* Offsets come from our own layout, so that they cannot differ between targets. */
LLVMValueRef spv_read_access_chain(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool in_bounds = in->op == SpvOpInBoundsAccessChain || in->op == SpvOpInBoundsPtrAccessChain;
    bool has_element = in->op == SpvOpPtrAccessChain || in->op == SpvOpInBoundsPtrAccessChain;
    us_term pointer = spv_operand_as(r, in, 3, ir->ptr);
    const spv_type *type = spv_pointee(in, spv_type_of(in, spv_word(in, 3)));
    for (uint32_t i = 4; i < in->count; i++) {
        bool descends = i > 4 || !has_element;
        if (descends && !type->element) {
            spv_member member = spv_member_of(in, type, spv_number(in, spv_word(in, i)));
            pointer = advance(ir, pointer, 1, us_i64(ir, (int64_t)member.offset), in_bounds);
            type = member.type;
        } else {
            type = descends ? type->element : type;
            us_term index = spv_operand_of(r, in, i, SPV_INTEGERS | SPV_SCALAR);
            pointer =
                advance(ir, pointer, type->size, t_resize(ir, index, ir->i64, true), in_bounds);
        }
    }
    return pointer;
}

LLVMValueRef spv_read_variable(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    SPV_REQUIRE(in, spv_word(in, 3) == SpvStorageClassFunction,
                "a variable in a function is not private");
    const spv_type *type = spv_pointee(in, spv_type_named(in, spv_word(in, 1)));
    unsigned align = spv_alignment(in, spv_word(in, 2), type->align);
    us_term variable = spv_allocate(r, in, type, align);
    if (in->count <= 4)
        return variable;
    const spv_constant *first = spv_find_constant(in, spv_word(in, 4));
    if (first && first->type == type && !type->bits && !first->has_address && !first->unknown)
        LLVMBuildMemCpy(ir->builder, variable, align, spv_constant_data(r, first, align), align,
                        us_i64(ir, (int64_t)type->size));
    else
        spv_store(ir, spv_operand_as(r, in, 4, spv_llvm_type(r, in, type)), variable, align);
    return variable;
}

typedef struct {
    unsigned align;
    bool is_volatile;
    uint32_t end; /* the word after these operands */
} access;

static access read_access(const spv_inst *in, uint32_t index, unsigned natural_align)
{
    enum {
        WITH_OPERAND = SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
                       SpvMemoryAccessMakePointerVisibleMask |
                       SpvMemoryAccessAliasScopeINTELMaskMask | SpvMemoryAccessNoAliasINTELMaskMask
    };
    uint32_t mask = index < in->count ? spv_word(in, index) : 0;
    uint32_t align = mask & SpvMemoryAccessAlignedMask ? spv_word(in, index + 1) : 0;
    SPV_REQUIRE(in, !align || us_is_power_of_two(align), "the alignment %u is not a power of two",
                align);
    return (access){us_min(align ? align : natural_align, SPV_MAX_ALIGN),
                    mask & SpvMemoryAccessVolatileMask,
                    index + 1 + __builtin_popcount(mask & WITH_OPERAND)};
}

LLVMValueRef spv_read_load(spv_reader *r, const spv_inst *in)
{
    const spv_type *type = spv_type_named(in, spv_word(in, 1));
    LLVMTypeRef result = spv_llvm_type(r, in, type);
    access how = read_access(in, 4, type->align);
    us_term value = spv_load(r->ir, result, spv_operand_as(r, in, 3, r->ir->ptr), how.align);
    LLVMSetVolatile(result == r->ir->i1 ? LLVMGetOperand(value, 0) : value, how.is_volatile);
    return value;
}

LLVMValueRef spv_read_store(spv_reader *r, const spv_inst *in)
{
    us_term pointer = spv_operand_as(r, in, 1, r->ir->ptr), value = spv_operand(r, in, 2);
    access how = read_access(in, 3, spv_type_of(in, spv_word(in, 2))->align);
    LLVMSetVolatile(spv_store(r->ir, value, pointer, how.align), how.is_volatile);
    return NULL;
}

LLVMValueRef spv_read_copy_memory(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    bool sized = in->op == SpvOpCopyMemorySized;
    us_term to = spv_operand_as(r, in, 1, ir->ptr), from = spv_operand_as(r, in, 2, ir->ptr);
    us_term size =
        sized ? spv_count(r, in, 3, ir->i64)
              : us_i64(ir, (int64_t)spv_pointee(in, spv_type_of(in, spv_word(in, 1)))->size);
    access target = read_access(in, sized ? 4 : 3, 1);
    /* A single alignment should hold for both, but clang gives that of the target alone. */
    access source = read_access(in, target.end, 1);
    LLVMBuildMemCpy(ir->builder, to, target.align, from, source.align, size);
    return NULL;
}

LLVMValueRef spv_pointer_into(us_ir *ir, LLVMValueRef pointer, SpvStorageClass storage)
{
    us_term inside;
    if (storage == SpvStorageClassWorkgroup || storage == SpvStorageClassFunction)
        inside = us_call_builtin(
            ir, storage == SpvStorageClassWorkgroup ? US_IS_LOCAL : US_IS_PRIVATE, &pointer);
    else
        inside = t_not(ir, t_or(ir, us_call_builtin(ir, US_IS_LOCAL, &pointer),
                                us_call_builtin(ir, US_IS_PRIVATE, &pointer)));
    return t_select(ir, inside, pointer, LLVMConstNull(ir->ptr));
}

LLVMValueRef spv_read_pointer_query(spv_reader *r, const spv_inst *in)
{
    us_ir *ir = r->ir;
    us_term pointer = spv_operand_as(r, in, 3, ir->ptr);
    if (in->op == SpvOpGenericCastToPtrExplicit)
        return spv_pointer_into(ir, pointer, spv_word(in, 4));
    LLVMTypeRef type = spv_result_of(r, in, SPV_INTEGERS | SPV_SCALAR);
    if (in->op == SpvOpGenericPtrMemSemantics)
        return t_select(ir, us_call_builtin(ir, US_IS_LOCAL, &pointer),
                        us_const_int(type, SpvMemorySemanticsWorkgroupMemoryMask),
                        us_const_int(type, SpvMemorySemanticsCrossWorkgroupMemoryMask));
    uint64_t size = spv_pointee(in, spv_type_of(in, spv_word(in, 3)))->size;
    if (in->op == SpvOpSizeOf)
        return us_const_int(type, (int64_t)size);
    us_term bytes =
        t_sub(ir, LLVMBuildPtrToInt(ir->builder, pointer, ir->i64, ""),
              LLVMBuildPtrToInt(ir->builder, spv_operand_as(r, in, 4, ir->ptr), ir->i64, ""));
    return t_resize(ir, LLVMBuildSDiv(ir->builder, bytes, us_i64(ir, (int64_t)us_max(size, 1)), ""),
                    type, true);
}
