/* format.c: SPIR-V as a format of modules. */
#include "compiler/spirv/index/index.h"

#include <string.h>

static void index_sources(us_module *module, const us_build *build, const us_escape *escape)
{
    spv_program *program = module->program = US_NEW(&module->arena, spv_program, 1);
    program->units = US_NEW(&module->arena, spv_unit, build->source_count);
    program->unit_count = build->source_count;
    for (uint32_t i = 0; i < build->source_count; i++) {
        program->units[i].number = i;
        spv_parse(module, &program->units[i], &build->sources[i], escape);
    }
    spv_link(module, build->partial, escape);
    spv_place_variables(module, escape);
}

static void init_variables(const us_module *module, uint64_t address, void *image)
{
    const spv_program *program = module->program;
    for (unsigned i = 0; i < program->globals.count; i++) {
        const spv_global *global = program->globals.at[i];
        if (global->home == SPV_IN_BLOCK && global->definition == global && global->initializer)
            spv_write_constant(global->initializer, address,
                               (unsigned char *)image + global->offset);
    }
}

const us_format us_spirv_format = {US_FORMAT_SPIRV, us_is_spirv, index_sources, spv_describe,
                                   init_variables};
