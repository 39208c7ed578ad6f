/* functions.c: functions, their blocks, and the instructions that move between them.
 *
 * A block is read once a branch reaches it. So it comes after the blocks that dominate it, whatever
 * their order in the module, only phis look ahead, and dead blocks are never read. */
#include "compiler/spirv/reader.h"

static spv_inst beginning(spv_reader *r, const spv_global *function)
{
    return spv_inst_at(function->unit, function->unit->ids[function->id].at, &r->escape);
}

LLVMValueRef spv_declare(spv_reader *r, const spv_global *function)
{
    us_ir *ir = r->ir;
    LLVMValueRef declared = us_map_get(&r->globals, function);
    if (declared)
        return declared;
    spv_inst begin = beginning(r, function), type = spv_definition(&begin, spv_word(&begin, 4));
    SPV_REQUIRE(&begin, type.op == SpvOpTypeFunction, "a function's type is no function type");
    LLVMTypeRef result = spv_result(r, &begin);
    SPV_REQUIRE(&type, spv_word(&type, 2) == spv_word(&begin, 1),
                "a function differs from its type");
    unsigned count = type.count - 3;
    SPV_REQUIRE(&type, count <= SPV_MAX_PARAMETERS, "a function has more than %d parameters",
                SPV_MAX_PARAMETERS);
    LLVMTypeRef *parameters = US_NEW(&ir->arena, LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = spv_llvm_type(r, &type, spv_type_named(&type, spv_word(&type, 3 + i)));

    /* The module's own name could be that of a built-in or of a C function. */
    declared =
        us_add_inline_function(ir, us_text(ir, "spirv.%u.%u", function->unit->number, function->id),
                               LLVMFunctionType(result, parameters, count, false));
    us_add_attribute(ir, declared, LLVMAttributeFunctionIndex, "convergent", 0);
    us_map_put(ir, &r->globals, function, declared);
    US_PUSH(&ir->arena, r->called, function);
    return declared;
}

static void define(spv_reader *r, const spv_inst *in, LLVMValueRef value)
{
    SPV_REQUIRE(in, LLVMTypeOf(value) == spv_result(r, in),
                "opcode %u cannot have a result of this type", in->op);
    us_map_put(r->ir, &r->body.values, spv_lookup(in, spv_word(in, 2)), value);
}

static LLVMBasicBlockRef reach(spv_reader *r, const spv_inst *in, uint32_t id)
{
    us_ir *ir = r->ir;
    spv_block *block = us_map_get(&r->body.blocks, spv_lookup(in, id));
    if (!block) {
        block = US_NEW(&ir->arena, spv_block, 1);
        block->label = spv_definition(in, id);
        SPV_REQUIRE(in, block->label.op == SpvOpLabel, "id %u is not a label", id);
        block->first = LLVMAppendBasicBlockInContext(ir->context, r->body.function, "");
        us_map_put(ir, &r->body.blocks, spv_lookup(in, id), block);
        US_PUSH(&ir->arena, r->body.reached, block);
    }
    return block->first;
}

static void read_switch(spv_reader *r, const spv_inst *in)
{
    LLVMValueRef selector = spv_operand_of(r, in, 1, SPV_INTEGERS | SPV_SCALAR);
    unsigned width = t_width(r->ir, LLVMTypeOf(selector)), words = width > 32 ? 2 : 1;
    SPV_REQUIRE(in, width <= 64, "a switch is wider than 64 bits");
    LLVMValueRef branch = LLVMBuildSwitch(r->ir->builder, selector, reach(r, in, spv_word(in, 2)),
                                          in->count / (words + 1));
    for (uint32_t i = 3; i < in->count; i += words + 1) {
        uint64_t value = spv_word(in, i) | (words > 1 ? (uint64_t)spv_word(in, i + 1) << 32 : 0);
        LLVMAddCase(branch, t_int(selector, (int64_t)value), reach(r, in, spv_word(in, i + words)));
    }
}

LLVMValueRef spv_read_branch(spv_reader *r, const spv_inst *in)
{
    LLVMBuilderRef builder = r->ir->builder;
    LLVMTypeRef result = LLVMGetReturnType(LLVMGlobalGetValueType(r->body.function));
    switch (in->op) {
    case SpvOpBranch: LLVMBuildBr(builder, reach(r, in, spv_word(in, 1))); break;
    case SpvOpBranchConditional: {
        LLVMBasicBlockRef yes = reach(r, in, spv_word(in, 2)), no = reach(r, in, spv_word(in, 3));
        LLVMBuildCondBr(builder, spv_operand_as(r, in, 1, r->ir->i1), yes, no);
        break;
    }
    case SpvOpSwitch: read_switch(r, in); break;
    case SpvOpReturn:
        SPV_REQUIRE(in, result == r->ir->none, "a function returns no value");
        LLVMBuildRetVoid(builder);
        break;
    case SpvOpReturnValue: LLVMBuildRet(builder, spv_operand_as(r, in, 1, result)); break;
    default: LLVMBuildUnreachable(builder);
    }
    return NULL;
}

LLVMValueRef spv_read_phi(spv_reader *r, const spv_inst *in)
{
    LLVMValueRef phi =
        LLVMBuildPhi(r->ir->builder, spv_llvm_type(r, in, spv_type_named(in, spv_word(in, 1))), "");
    US_PUSH(&r->ir->arena, r->body.phis, (spv_phi){*in, phi});
    return phi;
}

/* SPIR-V names each parent once; LLVM wants a value for each edge, and a switch may have several.
 */
static void complete_phi(spv_reader *r, const spv_phi *phi)
{
    const spv_inst *in = &phi->in;
    us_map values = {0};
    for (uint32_t i = 3; i < in->count; i += 2) {
        const spv_block *parent = us_map_get(&r->body.blocks, spv_lookup(in, spv_word(in, i + 1)));
        if (parent)
            us_map_put(r->ir, &values, parent->last,
                       spv_operand_as(r, in, i, LLVMTypeOf(phi->value)));
    }
    US_EACH_USE (LLVMBasicBlockAsValue(LLVMGetInstructionParent(phi->value)), edge) {
        LLVMBasicBlockRef parent = LLVMGetInstructionParent(LLVMGetUser(edge));
        LLVMValueRef value = us_map_get(&values, parent);
        SPV_REQUIRE(in, value, "a phi lacks a value for one of its parents");
        LLVMAddIncoming(phi->value, &value, &parent, 1);
    }
}

LLVMValueRef spv_pass_by_value(spv_reader *r, const spv_inst *parameter, LLVMValueRef pointer,
                               unsigned align)
{
    const spv_type *type =
        spv_pointee(parameter, spv_type_named(parameter, spv_word(parameter, 1)));
    unsigned copy_align = spv_alignment(parameter, spv_word(parameter, 2), type->align);
    LLVMValueRef copy = spv_allocate(r, parameter, type, copy_align);
    LLVMBuildMemCpy(r->ir->builder, copy, copy_align, pointer, align,
                    us_i64(r->ir, (int64_t)type->size));
    return copy;
}

LLVMValueRef spv_read_call(spv_reader *r, const spv_inst *in)
{
    const spv_global *named = spv_function(in, spv_word(in, 3));

#define X(pattern, handler)                      \
    if (spv_name_matches(pattern, named->label)) \
        return spv_call_##handler(r, in, named->label);
    SPV_RUNTIME_FUNCTIONS(X)
#undef X

    SPV_REQUIRE(in, named->definition, "%s is imported, but no module defines it", named->name);
    LLVMValueRef callee = spv_declare(r, named->definition);
    unsigned count = in->count - 4;
    SPV_REQUIRE(in, count == LLVMCountParams(callee), "a call has the wrong number of arguments");

    LLVMValueRef *arguments = US_NEW(&r->ir->arena, LLVMValueRef, count);
    spv_inst parameter = beginning(r, named->definition);
    for (unsigned i = 0; i < count; i++) {
        do
            parameter = spv_next(&parameter);
        while (parameter.op != SpvOpFunctionParameter);
        arguments[i] = spv_operand_as(r, in, 4 + i, LLVMTypeOf(LLVMGetParam(callee, i)));
        if (spv_is_by_value(&parameter))
            arguments[i] =
                spv_pass_by_value(r, &parameter, spv_operand_as(r, in, 4 + i, r->ir->ptr), 1);
    }
    return LLVMBuildCall2(r->ir->builder, LLVMGlobalGetValueType(callee), callee, arguments, count,
                          "");
}

LLVMValueRef spv_read_extended(spv_reader *r, const spv_inst *in)
{
    if (spv_set_of(in) == SPV_SET_OPENCL)
        return spv_read_opencl(r, in);
    spv_read_debug(r, in);
    return NULL;
}

LLVMValueRef spv_read_nothing(spv_reader *r, const spv_inst *in)
{
    (void)r;
    (void)in;
    return NULL;
}

static void read_instruction(spv_reader *r, const spv_inst *in)
{
    LLVMValueRef value;
    switch ((uint32_t)in->op) {
#define X(opcode, handler, literals) \
    case SpvOp##opcode: value = spv_read_##handler(r, in); break;
        SPV_OPCODES(X)
#undef X
    default: spv_fail(in, "opcode %u does not belong here, or the block has no end", in->op);
    }
    if (value && LLVMTypeOf(value) != r->ir->none)
        define(r, in, value);
}

static void read_block(spv_reader *r, spv_block *block)
{
    LLVMBuilderRef builder = r->ir->builder;
    LLVMPositionBuilderAtEnd(builder, block->first);
    spv_lines_of_block(r);
    for (spv_inst in = block->label; !LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(builder));) {
        in = spv_next(&in);
        read_instruction(r, &in);
    }
    block->last = LLVMGetInsertBlock(builder);
}

/* Returns the first label. */
static spv_inst read_parameters(spv_reader *r)
{
    spv_inst in = spv_next(&r->body.begin);
    LLVMValueRef parameter = LLVMGetFirstParam(r->body.function);
    for (; in.op != SpvOpLabel; in = spv_next(&in)) {
        if (in.op != SpvOpFunctionParameter)
            continue;
        SPV_REQUIRE(&in, parameter, "a function differs from its type");
        define(r, &in, parameter);
        parameter = LLVMGetNextParam(parameter);
    }
    SPV_REQUIRE(&in, !parameter, "a function differs from its type");
    return in;
}

void spv_read_function(spv_reader *r, const spv_global *function)
{
    us_ir *ir = r->ir;
    spv_body *body = &r->body;
    *body = (spv_body){.begin = beginning(r, function), .function = spv_declare(r, function)};
    body->prologue = LLVMAppendBasicBlockInContext(ir->context, body->function, "");
    spv_lines_of_function(r, body->function,
                          function == r->kernel->function ? ir->info->name : function->label,
                          &body->begin);
    spv_inst label = read_parameters(r);
    LLVMBasicBlockRef first = reach(r, &label, spv_word(&label, 1));
    for (unsigned i = 0; i < body->reached.count; i++)
        read_block(r, body->reached.at[i]);

    spv_lines_of_block(r);
    for (unsigned i = 0; i < body->phis.count; i++)
        complete_phi(r, &body->phis.at[i]);
    LLVMPositionBuilderAtEnd(ir->builder, body->prologue);
    LLVMBuildBr(ir->builder, first);
    spv_resolve_ids(r);
}
