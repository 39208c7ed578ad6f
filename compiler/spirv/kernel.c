/* kernel.c: the entry, which unpacks the argument block and calls the module's function. */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

#include <stddef.h>

/* icpx wraps each kernel in a function that only passes its parameters on. Skipping it saves a copy
 * of every by-value parameter. */
static const spv_global *unwrap(spv_reader *r, const spv_global *function)
{
    spv_inst begin = spv_inst_at(function->unit, function->unit->ids[function->id].at, &r->escape);
    spv_inst call = spv_next(&begin);
    while (call.op == SpvOpFunctionParameter)
        call = spv_next(&call);
    if (call.op != SpvOpLabel)
        return function;
    call = spv_next(&call);
    if (call.op != SpvOpFunctionCall || spv_next(&call).op != SpvOpReturn)
        return function;
    const spv_global *callee = spv_function(&call, spv_word(&call, 3));
    if (callee->definition != callee || spv_is_runtime_function(callee->label))
        return function;

    spv_inst outer = spv_next(&begin), inner = spv_definition(&call, callee->id);
    inner = spv_next(&inner);
    for (uint32_t i = 4; outer.op == SpvOpFunctionParameter; i++) {
        if (inner.op != outer.op || spv_word(&call, i) != spv_word(&outer, 2) ||
            spv_word(&inner, 1) != spv_word(&outer, 1) ||
            spv_is_by_value(&inner) != spv_is_by_value(&outer))
            return function;
        outer = spv_next(&outer);
        inner = spv_next(&inner);
    }
    return inner.op == SpvOpFunctionParameter ? function : callee;
}

static LLVMValueRef field(us_ir *ir, uint32_t offset)
{
    return spv_element(ir, LLVMGetParam(ir->kernel, 0), 1, us_i64(ir, offset));
}

static unsigned align_at(uint32_t offset)
{
    return 1U << __builtin_ctz(offset | US_ARGS_ALIGN);
}

static LLVMValueRef load_field(us_ir *ir, LLVMTypeRef type, uint32_t offset)
{
    return spv_load(ir, type, field(ir, offset), align_at(offset));
}

static LLVMValueRef read_argument(spv_reader *r, const spv_inst *parameter, const us_param *slot)
{
    us_ir *ir = r->ir;
    if (slot->kind == US_PARAM_LOCAL) {
        us_term offset = load_field(ir, ir->i32, slot->offset + offsetof(us_local_slot, offset));
        us_term size = load_field(ir, ir->i32, slot->offset + offsetof(us_local_slot, size));
        offset = t_offset(ir, offset, (int64_t)us_round_up(ir->info->local_bytes, US_LOCAL_ALIGN));
        return us_call_builtin(ir, US_LOCAL_MEMORY, (us_term[]){offset, size});
    }
    if (spv_is_by_value(parameter))
        return spv_pass_by_value(r, parameter, field(ir, slot->offset), align_at(slot->offset));
    return load_field(ir, spv_result(r, parameter), slot->offset);
}

static void build_entry(spv_reader *r)
{
    us_ir *ir = r->ir;
    const spv_global *function = r->kernel->function;
    spv_inst in = spv_inst_at(function->unit, function->unit->ids[function->id].at, &r->escape);
    us_begin_kernel(ir);
    spv_lines_of_function(r, ir->kernel, ir->info->name, NULL);

    LLVMValueRef callee = spv_declare(r, unwrap(r, function));
    uint32_t count = ir->info->param_count;
    SPV_REQUIRE(&in, LLVMCountParams(callee) == count, "a function differs from its type");
    LLVMValueRef *arguments = US_NEW(&ir->arena, LLVMValueRef, count);
    for (uint32_t i = 0; i < count; i++) {
        do
            in = spv_next(&in);
        while (in.op != SpvOpFunctionParameter);
        arguments[i] = read_argument(r, &in, &ir->info->params[i]);
    }
    LLVMBuildCall2(ir->builder, LLVMGlobalGetValueType(callee), callee, arguments, count, "");
    LLVMBuildRetVoid(ir->builder);
}

void us_spirv_read(us_ir *ir, const us_module_entry *kernel, bool lines)
{
    spv_reader r = {
        .ir = ir, .escape = {ir->log, &ir->result, &ir->failed}, .kernel = kernel->detail};
    for (unsigned i = 0; i < r.kernel->locals.count; i++)
        us_map_put(ir, &r.globals, r.kernel->locals.at[i].variable, &r.kernel->locals.at[i]);
    if (lines)
        spv_start_lines(&r);
    build_entry(&r);
    for (unsigned i = 0; i < r.called.count; i++)
        spv_read_function(&r, r.called.at[i]);
    spv_finish_lines(&r);
}
