#include "backends/native_cpu/backend/code.h"

#include "backends/common/core.h"
#include "backends/native_cpu/backend/memory.h"
#include "backends/native_cpu/program.h"

#include <stdlib.h>

struct us_instance {
    us_module *module;
    char *variables;
};

static us_module *module_of(us_code *code)
{
    return us_cpu_program_module((us_cpu_program *)code);
}

ur_result_t us_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    (void)unit;
    us_cpu_program *program;
    ur_result_t result = us_cpu_program_create(build, log, &program);
    *out = (us_code *)program;
    return result;
}

void us_code_destroy(us_code *code)
{
    us_cpu_program_destroy((us_cpu_program *)code);
}

const char *us_code_kernel_name(us_code *code, uint32_t index)
{
    return us_module_kernel_name(module_of(code), index);
}

ur_result_t us_code_function(us_code *code, uint32_t index, us_function **function,
                             const us_kernel_info **info)
{
    const us_cpu_settings settings = {.sub_group_size = US_CPU_SUB_GROUP_SIZE,
                                      .find_allocation = us_core->find_allocation};
    us_log log = {0};
    us_jit_kernel *kernel;
    ur_result_t result =
        us_cpu_program_kernel((us_cpu_program *)code, index, &settings, &log, &kernel);
    *function = (us_function *)kernel;
    *info = kernel ? us_jit_kernel_info(kernel) : NULL;
    return us_core_report(result, &log);
}

void us_code_suggest_local_size(us_unit *unit, us_function *function, us_range *range)
{
    (void)unit;
    us_cpu_suggest_local_size(us_jit_kernel_info((us_jit_kernel *)function), US_CPU_MAX_GROUP_ITEMS,
                              range);
}

ur_result_t us_instance_load(us_unit *unit, us_code *code, us_instance **out)
{
    us_instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return us_core_no_memory("a program");
    instance->module = module_of(code);

    const us_allocation_request request = {.kind = US_MEMORY_DEVICE,
                                           .size = us_module_variables_size(instance->module),
                                           .alignment = US_LOCAL_ALIGN};
    void *variables;
    ur_result_t result = us_memory_allocate(unit, &request, &variables);
    if (result != UR_RESULT_SUCCESS) {
        free(instance);
        return result;
    }
    us_module_variables_init(instance->module, (uintptr_t)variables, variables);
    instance->variables = variables;
    *out = instance;
    return UR_RESULT_SUCCESS;
}

void us_instance_unload(us_instance *instance)
{
    us_memory_free(NULL, US_MEMORY_DEVICE, instance->variables,
                   us_module_variables_size(instance->module), NULL);
    free(instance);
}

ur_result_t us_instance_variable(us_instance *instance, const char *name, void **address,
                                 size_t *size)
{
    size_t offset;
    if (!us_module_find_variable(instance->module, name, &offset, size))
        return UR_RESULT_ERROR_INVALID_VALUE;
    *address = instance->variables + offset;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_code_prepare(const us_launch *launch, us_cpu_launch *out)
{
    out->kernel = (us_jit_kernel *)launch->function;
    out->grid.range = launch->range;
    out->grid.variables = launch->instance->variables;
    out->args = launch->args;
    out->dynamic_local_bytes = launch->dynamic_local_bytes;
    out->local_size_is_free = launch->local_size_is_free;
    out->cooperative = launch->cooperative;
    out->small_allocations = us_memory_is_small() && !us_core->has_large_host_buffer();
    out->tag = 0;
    us_log log = {0};
    return us_core_report(us_cpu_prepare(out, &log), &log);
}
