/* format.c: PTX as a format of modules: its variables' places, and what each kernel takes. */
#include "compiler/ptx/index/parser.h"
#include "support/numbers.h"

#include <string.h>

enum { WARP = 32, MAX_SHARED_BYTES = 1 << 30 };

static bool is_literal(const ptx_symbol *variable)
{
    static const char *const prefixes[] = {"$str", "_$_str", "__unnamed_", "__PRETTY_FUNCTION__"};
    bool has_prefix = false;
    for (size_t i = 0; i < US_COUNT(prefixes); i++)
        has_prefix |= !strncmp(variable->name, prefixes[i], strlen(prefixes[i]));
    return has_prefix && !variable->is_visible && !variable->is_pinned &&
           variable->type->bits == 8 &&
           variable->size <= 2 * (uint64_t)variable->values.items.count;
}

static void place_variables(us_module *module, const us_escape *escape)
{
    const ptx_program *program = module->program;
    for (unsigned i = 0; i < program->variables.count; i++) {
        const ptx_operand *values = &program->variables.at[i]->values;
        for (unsigned j = 0; j < values->items.count; j++)
            if (values->items.at[j].symbol)
                ptx_defined(values->items.at[j].symbol)->is_pinned = true;
    }
    for (unsigned i = 0; i < program->variables.count; i++) {
        ptx_symbol *variable = program->variables.at[i];
        variable->is_text = is_literal(variable);
        if (variable->is_text || variable->is_extern || variable->definition != variable)
            continue;
        variable->offset = us_round_up(module->variables_size, variable->align);
        module->variables_size = variable->offset + us_max(variable->size, 1);
        if (module->variables_size > PTX_MAX_VARIABLES_BYTES)
            ptx_fail(escape, variable->place, "the program's variables are larger than 4 GiB");
        US_PUSH(&module->arena, module->variables,
                (us_module_variable){variable->name, variable->offset, variable->size});
    }
}

static void index_sources(us_module *module, const us_build *build, const us_escape *escape)
{
    ptx_parser p = {
        .module = module, .arena = &module->arena, .escape = escape, .chain_count = 251};
    for (uint32_t i = 0; i < build->source_count; i++) {
        if (build->sources[i].image.size > PTX_MAX_TEXT_BYTES)
            ptx_fail(escape, (ptx_place){1, 1}, "the text is larger than 1 GiB");
        p.chain_count += build->sources[i].image.size / 64;
    }
    p.chains = US_NEW(p.arena, ptx_symbol *, p.chain_count);
    module->program = US_NEW(p.arena, ptx_program, 1);
    for (uint32_t i = 0; i < build->source_count; i++)
        ptx_read_source(&p, build->sources[i].image);
    ptx_link_heap(&p);
    ptx_address_functions(&p);
    place_variables(module, escape);
}

void ptx_write_variable(const ptx_symbol *variable, uint64_t block, unsigned char *bytes)
{
    size_t size = us_divide_up(variable->type->bits * variable->type->lanes, 8);
    for (unsigned i = 0; i < variable->values.items.count; i++) {
        const ptx_operand *value = &variable->values.items.at[i];
        const ptx_symbol *target = value->symbol ? ptx_defined(value->symbol) : NULL;
        uint64_t bits = target ? (target->function ? 0 : block) + target->offset + value->bits
                               : ptx_literal_bits(value, variable->type);
        memcpy(bytes + i * size, &bits, size);
    }
}

static void init_variables(const us_module *module, uint64_t address, void *image)
{
    const ptx_program *program = module->program;
    for (unsigned i = 0; i < program->variables.count; i++) {
        const ptx_symbol *variable = program->variables.at[i];
        if (!variable->is_text && !variable->is_extern && variable->definition == variable)
            ptx_write_variable(variable, address, (unsigned char *)image + variable->offset);
    }
}

/* KERNEL_with_offset has the same parameters, and then three 32-bit numbers. */
static ptx_function *find_twin(const us_module *module, const ptx_function *function)
{
    size_t length = strlen(function->symbol->name);
    for (unsigned i = 0; i < module->kernels.count; i++) {
        ptx_function *twin = ((ptx_kernel *)module->kernels.at[i].detail)->function;
        if (strncmp(twin->symbol->name, function->symbol->name, length) != 0 ||
            strcmp(twin->symbol->name + length, "_with_offset") != 0)
            continue;
        unsigned count = function->parameters.count;
        bool fits = twin->parameters.count == count + 1 && twin->parameters.at[count]->size == 12;
        for (unsigned j = 0; fits && j < count; j++)
            fits = twin->parameters.at[j]->size == function->parameters.at[j]->size;
        return fits ? twin : NULL;
    }
    return NULL;
}

static bool is_of_runtime(const ptx_symbol *function)
{
    return !strcmp(function->name, "vprintf") || !strcmp(function->name, "__assertfail");
}

static void add_shared(us_module *module, us_module_entry *entry, const ptx_symbol *variable,
                       const us_escape *escape)
{
    ptx_kernel *kernel = entry->detail;
    uint64_t offset = us_round_up(entry->info.local_bytes, variable->align);
    if (offset + variable->size > MAX_SHARED_BYTES)
        ptx_fail(escape, variable->place, "kernel %s has more than 1 GiB of shared memory",
                 entry->info.name);
    US_PUSH(&module->arena, kernel->shared, (ptx_shared){variable, offset});
    entry->info.local_bytes = offset + variable->size;
    if (variable == kernel->program->reserved_shared)
        kernel->reserved_shared = variable;
}

typedef struct {
    us_module *module;
    us_module_entry *entry;
    const us_escape *escape;
    uint32_t visit;
    US_LIST(const ptx_function *) functions;
} walker;

static void reach(walker *w, ptx_symbol *symbol)
{
    bool is_shared = symbol->kind == PTX_VARIABLE && symbol->space == PTX_shared;
    if (symbol->visit == w->visit || (symbol->is_extern && (is_shared || is_of_runtime(symbol))))
        return;
    symbol->visit = w->visit;
    if (symbol->is_extern)
        ptx_fail(w->escape, symbol->place, "%s is declared, but no module defines it",
                 symbol->name);
    if (symbol->kind == PTX_FUNCTION)
        US_PUSH(&w->module->arena, w->functions, symbol->function);
    else if (is_shared)
        add_shared(w->module, w->entry, symbol, w->escape);
    else if (symbol->kind == PTX_VARIABLE && symbol->space == PTX_local)
        w->entry->info.private_bytes += symbol->size;
}

static void reach_through_pointers(walker *w, const ptx_function *caller)
{
    const ptx_symbols *addressed = &((const ptx_program *)w->module->program)->addressed;
    for (unsigned i = 0; i < caller->statements.count && addressed->count; i++) {
        if (caller->statements.at[i].op != PTX_OP_call)
            continue;
        ptx_call call = ptx_call_of(&caller->statements.at[i]);
        for (unsigned j = 0; j < addressed->count && !call.function; j++)
            if (ptx_may_call(&call, addressed->at[j]->function))
                reach(w, addressed->at[j]);
    }
}

/* Checks all that the kernel may call, and gives its shared variables their places. */
static void walk(us_module *module, us_module_entry *entry, const us_escape *escape)
{
    ptx_kernel *kernel = entry->detail;
    walker w = {module, entry, escape, .visit = ++((ptx_program *)module->program)->visits};
    US_PUSH(&module->arena, w.functions, kernel->function);
    if (kernel->with_offset)
        US_PUSH(&module->arena, w.functions, kernel->with_offset);
    kernel->shared.count = entry->info.local_bytes = 0;
    entry->info.private_bytes = 0;
    for (unsigned i = 0; i < w.functions.count; i++) {
        const ptx_function *function = w.functions.at[i];
        if (function->refusal)
            ptx_fail(escape, function->refused_at, "%s is not supported, in kernel %s",
                     function->refusal, entry->info.name);
        kernel->counted_barriers |= function->counted_barriers;
        for (unsigned j = 0; j < function->used.count; j++)
            reach(&w, ptx_defined(function->used.at[j]));
        reach_through_pointers(&w, function);
    }
}

static void describe(us_module *module, us_module_entry *entry, const us_escape *escape)
{
    ptx_kernel *kernel = entry->detail;
    const ptx_function *function = kernel->function;
    us_kernel_info *info = &entry->info;
    kernel->with_offset = find_twin(module, function);
    walk(module, entry, escape);

    info->param_count = function->parameters.count;
    us_param *params = US_NEW(&module->arena, us_param, info->param_count);
    uint64_t size = 0;
    for (unsigned i = 0; i < info->param_count; i++) {
        const ptx_symbol *parameter = function->parameters.at[i];
        params[i] =
            (us_param){us_round_up(size, parameter->align), parameter->size, US_PARAM_UNTYPED};
        size = params[i].offset + parameter->size;
        if (size > US_ARGS_LIMIT || parameter->kind != PTX_VARIABLE)
            ptx_fail(escape, parameter->place, "kernel %s must take at most %d bytes, all .param",
                     info->name, US_ARGS_LIMIT);
    }
    info->params = params;
    info->args_size = size;
    memcpy(info->required_group_size, function->required_size, sizeof function->required_size);
    info->max_group_items = function->max_items;
    info->required_sub_group_size = WARP;
    info->may_exit_early = true;
    info->refuses_offset = !kernel->with_offset;
}

const us_format us_ptx_format = {US_FORMAT_PTX, ptx_begins_with_version, index_sources, describe,
                                 init_variables};
