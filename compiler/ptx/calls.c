/* calls.c: calls, direct or through a pointer, and the functions that the driver provides.
 *
 * Every function takes a pointer for each result and then for each parameter. */
#include "compiler/ptx/reader.h"

#include <string.h>

us_term ptx_declare_function(ptx_reader *r, const ptx_function *function)
{
    us_ir *ir = r->ir;
    us_term declared = us_map_get(&r->globals, function);
    if (declared)
        return declared;
    LLVMTypeRef *types = US_NEW(&ir->arena, LLVMTypeRef, ptx_slot_count(function));
    for (unsigned i = 0; i < ptx_slot_count(function); i++)
        types[i] = ir->ptr;
    declared =
        us_add_inline_function(ir, us_text(ir, "ptx.%u", r->called.count),
                               LLVMFunctionType(ir->none, types, ptx_slot_count(function), false));
    us_map_put(ir, &r->globals, function, declared);
    US_PUSH(&ir->arena, r->called, function);
    return declared;
}

void ptx_build_call(ptx_reader *r, const ptx_function *function, us_term *slots)
{
    us_term callee = ptx_declare_function(r, function);
    LLVMBuildCall2(r->ir->builder, LLVMGlobalGetValueType(callee), callee, slots,
                   ptx_slot_count(function), "");
}

static us_term value_in(us_ir *ir, LLVMTypeRef type, us_term slot)
{
    return LLVMBuildLoad2(ir->builder, type, slot, "");
}

static us_term pointer_in(us_ir *ir, us_term slot)
{
    return LLVMBuildIntToPtr(ir->builder, value_in(ir, ir->i64, slot), ir->ptr, "");
}

static void call_runtime(ptx_reader *r, const ptx_function *function, us_term *slots)
{
    us_ir *ir = r->ir;
    bool prints = !strcmp(function->symbol->name, "vprintf");
    PTX_REQUIRE(r, ptx_slot_count(function) == (prints ? 3 : 5),
                "has the wrong arguments for the runtime");
    if (prints) {
        us_term arguments[] = {pointer_in(ir, slots[1]), pointer_in(ir, slots[2])};
        LLVMBuildStore(ir->builder, us_call_builtin(ir, US_PRINTF, arguments), slots[0]);
    } else {
        us_call_builtin(ir, US_ASSERT_FAIL,
                        (us_term[]){pointer_in(ir, slots[0]), pointer_in(ir, slots[1]),
                                    value_in(ir, ir->i32, slots[2]), pointer_in(ir, slots[3])});
    }
}

static void call_function(ptx_reader *r, const ptx_call *call, const ptx_function *function)
{
    us_ir *ir = r->ir;
    unsigned outputs = function->results.count;
    PTX_REQUIRE(r, ptx_counts_agree(call, function),
                "has the wrong number of arguments or results");
    us_term *slots = US_NEW(&ir->arena, us_term, ptx_slot_count(function));
    for (unsigned i = 0; i < ptx_slot_count(function); i++) {
        const ptx_operand *given = ptx_given_for(call, i);
        const ptx_type *type = ptx_slot_of(function, i)->type;
        PTX_REQUIRE(r, type, "passes a type that is not supported");
        slots[i] = ptx_is_parameter(given) ? ptx_variable_address(r, ptx_defined(given->symbol))
                                           : us_variable(ir, ptx_llvm_type(ir, type));
        if (i >= outputs && !ptx_is_parameter(given))
            LLVMBuildStore(ir->builder, ptx_get(r, given, type), slots[i]);
    }
    (function->symbol->is_extern ? call_runtime : ptx_build_call)(r, function, slots);
    for (unsigned i = 0; i < outputs; i++)
        if (!ptx_is_parameter(ptx_given_for(call, i)))
            ptx_put(r, ptx_given_for(call, i),
                    value_in(ir, ptx_llvm_type(ir, ptx_slot_of(function, i)->type), slots[i]),
                    false);
}

void ptx_build_failure(us_ir *ir, const char *expectation)
{
    us_term none = us_add_data(ir, "", 1, 1);
    us_call_builtin(ir, US_ASSERT_FAIL,
                    (us_term[]){us_add_data(ir, expectation, strlen(expectation) + 1, 1), none,
                                us_i32(ir, 0),
                                us_add_data(ir, ir->info->name, strlen(ir->info->name) + 1, 1)});
}

/* A pointer can only be to a function whose address the program takes, and that fits the call. */
static void call_through_pointer(ptx_reader *r, const ptx_call *call)
{
    us_ir *ir = r->ir;
    const ptx_symbols *candidates = &r->kernel->program->addressed;
    us_term address = ptx_get(r, call->target, &ptx_b64);
    LLVMBasicBlockRef after = us_new_block(ir), stray = us_new_block(ir);
    us_term choice = LLVMBuildSwitch(ir->builder, address, stray, candidates->count);
    for (unsigned i = 0; i < candidates->count; i++) {
        if (!ptx_may_call(call, candidates->at[i]->function))
            continue;
        LLVMBasicBlockRef block = us_new_block(ir);
        LLVMAddCase(choice, us_i64(ir, (int64_t)candidates->at[i]->offset), block);
        LLVMPositionBuilderAtEnd(ir->builder, block);
        call_function(r, call, candidates->at[i]->function);
        LLVMBuildBr(ir->builder, after);
    }
    LLVMPositionBuilderAtEnd(ir->builder, stray);
    ptx_build_failure(ir, "a call's pointer is to a function of its type");
    LLVMBuildBr(ir->builder, after);
    LLVMPositionBuilderAtEnd(ir->builder, after);
}

us_term ptx_read_call(ptx_reader *r)
{
    ptx_call call = ptx_call_of(r->s);
    PTX_REQUIRE(r, call.target, "has too few operands");
    if (call.function)
        call_function(r, &call, call.function);
    else
        call_through_pointer(r, &call);
    return NULL;
}
