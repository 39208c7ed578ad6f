/* calls.c: which functions a call may reach, and the addresses of functions. */
#include "compiler/ptx/index/parser.h"

/* call [(results),] target [, (arguments)] [, prototype] */
ptx_call ptx_call_of(const ptx_statement *statement)
{
    static const ptx_operand none = {.form = PTX_GROUP};
    const ptx_operand *at = statement->operands, *end = at + statement->operand_count;
    ptx_call call = {.results = at->form == PTX_GROUP ? at++ : &none};
    call.target = at < end ? at++ : NULL;
    call.arguments = at < end && at->form == PTX_GROUP ? at : &none;
    if (call.target && call.target->form == PTX_NAME)
        call.function = ptx_defined(call.target->symbol)->function;
    return call;
}

const ptx_operand *ptx_given_for(const ptx_call *call, unsigned slot)
{
    unsigned outputs = call->results->items.count;
    return slot < outputs ? &call->results->items.at[slot]
                          : &call->arguments->items.at[slot - outputs];
}

bool ptx_is_parameter(const ptx_operand *operand)
{
    return operand->form == PTX_NAME && ptx_defined(operand->symbol)->kind == PTX_VARIABLE &&
           ptx_defined(operand->symbol)->space == PTX_param;
}

bool ptx_counts_agree(const ptx_call *call, const ptx_function *function)
{
    return call->results->items.count == function->results.count &&
           call->arguments->items.count == function->parameters.count;
}

bool ptx_may_call(const ptx_call *call, const ptx_function *function)
{
    bool fits =
        !function->is_entry && !function->symbol->is_extern && ptx_counts_agree(call, function);
    for (unsigned i = 0; fits && i < ptx_slot_count(function); i++) {
        const ptx_operand *given = ptx_given_for(call, i);
        fits = !ptx_is_parameter(given) ||
               ptx_defined(given->symbol)->size == ptx_slot_of(function, i)->size;
    }
    return fits;
}

/* The addresses are small, so that reading through one is a fault, and even, as C++ needs. */
void ptx_address_functions(ptx_parser *p)
{
    enum { STEP = 16 };
    ptx_program *program = p->module->program;
    for (unsigned i = 0; i < p->named.count; i++) {
        ptx_symbol *symbol = ptx_defined(p->named.at[i]);
        if (symbol->kind != PTX_FUNCTION || symbol->offset)
            continue;
        US_PUSH(p->arena, program->addressed, symbol);
        symbol->offset = (uint64_t)STEP * program->addressed.count;
    }
}
