/* link.c: joins imports to exports by name, and gives each variable its place. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* A larger table goes to the block, rather than into the code of each kernel that reads it. */
enum { MAX_READ_ONLY_BYTES = 256 << 10 };

bool spv_name_matches(const char *pattern, const char *name)
{
    /* C++ names run to kilobytes, and none of these is long. */
    enum { LONGEST = 128 };
    return *pattern == *name && strnlen(name, LONGEST) < LONGEST &&
           !fnmatch(pattern, name, FNM_EXTMATCH);
}

bool spv_is_runtime_function(const char *name)
{
#define X(pattern, handler) spv_name_matches(pattern, name) ||
    return SPV_RUNTIME_FUNCTIONS(X) false;
#undef X
}

static int strength(const spv_global *global)
{
    return !global->definition ? 0 : global->linkage == SpvLinkageTypeExport ? 2 : 1;
}

/* Among equal names, the one that prevails comes first. */
static int compare(const void *left, const void *right)
{
    const spv_global *a = *(spv_global *const *)left, *b = *(spv_global *const *)right;
    int order = strcmp(a->name, b->name);
    if (order)
        return order;
    if (strength(a) != strength(b))
        return strength(b) - strength(a);
    return a->unit != b->unit ? (a->unit > b->unit) - (a->unit < b->unit) : (int)(a->id - b->id);
}

static _Noreturn void refuse(const spv_program *program, const spv_global *global, const char *why,
                             const us_escape *escape)
{
    us_escape_with(escape,
                   program->unit_count > 1 ? UR_RESULT_ERROR_PROGRAM_LINK_FAILURE
                                           : UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "SPIR-V module %u, word %u: %s %s", global->unit->number + 1,
                   global->unit->ids[global->id].at, global->name, why);
}

static void resolve_names(us_module *module, const us_escape *escape)
{
    const spv_program *program = module->program;
    spv_global **named = US_NEW(&module->arena, spv_global *, program->globals.count);
    size_t count = 0;
    for (unsigned i = 0; i < program->globals.count; i++)
        if (*program->globals.at[i]->name)
            named[count++] = program->globals.at[i];
    qsort((void *)named, count, sizeof *named, compare);

    spv_global *first = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!first || strcmp(first->name, named[i]->name) != 0) {
            first = named[i];
            continue;
        }
        if (strength(named[i]) == 2)
            refuse(program, named[i], "is defined twice", escape);
        if ((first->home == SPV_FUNCTION) != (named[i]->home == SPV_FUNCTION))
            refuse(program, named[i], "names both a function and a variable", escape);
        named[i]->definition = first->definition;
        first->pinned |= named[i]->pinned;
    }
}

void spv_link(us_module *module, bool partial, const us_escape *escape)
{
    const spv_program *program = module->program;
    if (program->unit_count > 1)
        resolve_names(module, escape);
    for (unsigned i = 0; i < program->globals.count && !partial; i++) {
        const spv_global *global = program->globals.at[i];
        if (!global->definition &&
            !(global->home == SPV_FUNCTION && spv_is_runtime_function(global->name)))
            refuse(program, global, "is imported, but no module defines it", escape);
    }
}

/* The name by which SYCL reaches a device global from the host, or NULL. */
static const char *host_name(const spv_inst *in, uint32_t id)
{
    spv_inst note = spv_decoration(in, id, SPV_DECORATION_HOST_ACCESS);
    if (!note.count)
        note = spv_decoration(in, id, SPV_DECORATION_HOST_ACCESS_DRAFT);
    return note.count ? spv_string(&note, 4, NULL) : NULL;
}

static void add_name(us_module *module, const spv_global *variable, const char *name)
{
    if (name && *name)
        US_PUSH(&module->arena, module->variables,
                (us_module_variable){name, variable->offset, variable->type->size});
}

static void place(us_module *module, spv_global *variable, const us_escape *escape)
{
    spv_inst in = spv_inst_at(variable->unit, variable->unit->ids[variable->id].at, escape);
    const char *for_host = host_name(&in, variable->id);
    /* An address in a variable must be known without the code, so both ends go to the block. */
    if (variable->home == SPV_READ_ONLY &&
        (for_host || variable->pinned || variable->type->size > MAX_READ_ONLY_BYTES ||
         (variable->initializer && variable->initializer->has_address)))
        variable->home = SPV_IN_BLOCK;
    if (variable->home != SPV_IN_BLOCK)
        return;
    variable->offset = us_round_up(module->variables_size, variable->align);
    module->variables_size = variable->offset + us_max(variable->type->size, 1);
    SPV_REQUIRE(&in, module->variables_size <= SPV_MAX_VARIABLES_BYTES,
                "the program's variables are larger than 4 GiB");
    add_name(module, variable, for_host);
    add_name(module, variable, variable->name);
}

void spv_place_variables(us_module *module, const us_escape *escape)
{
    const spv_program *program = module->program;
    for (unsigned i = 0; i < program->globals.count; i++) {
        spv_global *global = program->globals.at[i];
        if (global->home != SPV_FUNCTION && global->definition == global)
            place(module, global, escape);
    }
    for (spv_unit *unit = program->units; unit < program->units + program->unit_count; unit++) {
        if (unit->has_grid_barrier) {
            unit->grid_counter = us_round_up(module->variables_size, sizeof(uint32_t));
            module->variables_size = unit->grid_counter + sizeof(uint32_t);
        }
    }
}
