#include "simulator/run/program.h"

#include "backends/native_cpu/program.h"
#include "simulator/intern.h"
#include "simulator/kernel/checks.h"
#include "simulator/memory/memory.h"
#include "simulator/simulator.h"
#include "simulator/state.h"

#include <inttypes.h>
#include <stdlib.h>

struct us_code {
    us_cpu_program *program;
    us_module *module;    /* the program's */
    pthread_mutex_t lock; /* for what the functions fill in on first use */
    us_function functions[];
};

uint32_t us_kernel_checks(void)
{
    return us_sim.settings.checks & ~(US_CHECK(NO_PROGRESS) | US_CHECK(API_MISUSE));
}

ur_result_t us_sim_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    static _Atomic uint64_t builds;
    (void)unit;
    *out = NULL;
    uint64_t number = ++builds;
    if (number == us_sim.settings.faults.build) {
        us_log_add(log, "build %" PRIu64 " fails by --fail", number);
        return UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
    }
    us_cpu_program *program = NULL;
    ur_result_t result = us_cpu_program_create(build, log, &program);
    if (result != UR_RESULT_SUCCESS)
        return result;
    us_module *module = us_cpu_program_module(program);
    uint32_t count = us_module_kernel_count(module);
    us_code *code = calloc(1, sizeof *code + count * sizeof *code->functions);
    if (!code) {
        us_cpu_program_destroy(program);
        return us_sim_out_of_memory();
    }
    code->module = module;
    code->program = program;
    pthread_mutex_init(&code->lock, NULL);
    *out = code;
    return UR_RESULT_SUCCESS;
}

void us_sim_code_destroy(us_code *code)
{
    us_cpu_program_destroy(code->program);
    pthread_mutex_destroy(&code->lock);
    free(code);
}

const char *us_sim_code_kernel_name(us_code *code, uint32_t index)
{
    return us_module_kernel_name(code->module, index);
}

ur_result_t us_sim_code_function(us_code *code, uint32_t index, us_function **function,
                                 const us_kernel_info **info)
{
    us_log log = {0};
    ur_result_t result = us_module_kernel(code->module, index, &log, info);
    if (result != UR_RESULT_SUCCESS)
        return us_core_report(result, &log);
    us_log_free(&log);
    const char *name = us_intern_text((*info)->name);
    if (!name)
        return us_sim_out_of_memory();
    *function = &code->functions[index];
    pthread_mutex_lock(&code->lock);
    if (!(*function)->code)
        **function = (us_function){code, index, name, *info};
    pthread_mutex_unlock(&code->lock);
    return UR_RESULT_SUCCESS;
}

/* Freed ones count, since commands submitted before the free still use them. Reservations do not,
 * since two of their addresses may reach the same bytes. */
static bool find_allocation(const void *address, us_bytes *out)
{
    const us_allocation *found = us_allocation_find((uintptr_t)address);
    if (!found || found->is_reservation || !us_allocation_holds(found, (uintptr_t)address, 1))
        return false;
    *out = (us_bytes){(const void *)found->base, found->size};
    return true;
}

ur_result_t us_function_kernel(us_function *function, const us_unit *unit, us_log *log,
                               us_jit_kernel **out)
{
    uint32_t checks = us_kernel_checks();
    us_cpu_settings settings = {
        .checks = checks,
        .sub_group_size = unit->info.sub_group_sizes[0],
        .repeatable = checks || us_sim.settings.seed,
        .find_allocation = find_allocation,
        .resolve = checks ? us_checks_resolve : NULL,
    };
    return us_cpu_program_kernel(function->code->program, function->index, &settings, log, out);
}

ur_result_t us_instance_load_into(us_unit *unit, us_code *code, us_memory_kind kind,
                                  us_instance **out)
{
    size_t size = us_module_variables_size(code->module);
    us_allocation_request request = {kind, size, US_LOCAL_ALIGN, false, NULL};
    us_instance *instance = *out = calloc(1, sizeof *instance);
    if (!instance || (size && !(instance->variables = us_memory_unaccounted(unit, &request)))) {
        free(instance);
        *out = NULL;
        return us_sim_out_of_memory();
    }
    instance->code = code;
    if (size)
        us_module_variables_init(code->module, instance->variables->base,
                                 instance->variables->alias);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_sim_instance_load(us_unit *unit, us_code *code, us_instance **out)
{
    return us_instance_load_into(unit, code, US_MEMORY_DEVICE, out);
}

void us_sim_instance_unload(us_instance *instance)
{
    if (instance->variables)
        us_memory_drop(instance->variables);
    free(instance);
}

ur_result_t us_sim_instance_variable(us_instance *instance, const char *name, void **address,
                                     size_t *size)
{
    size_t offset = 0;
    if (!instance->variables ||
        !us_module_find_variable(instance->code->module, name, &offset, size))
        return UR_RESULT_ERROR_INVALID_VALUE;
    *address = (void *)(instance->variables->base + offset);
    return UR_RESULT_SUCCESS;
}
