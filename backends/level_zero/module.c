#include "backends/level_zero/module.h"

#include "backends/level_zero/build.h"
#include "backends/level_zero/kernel.h"

#include <stdlib.h>

typedef struct us_ze_owned_kernel {
    struct us_ze_owned_kernel *next;
    ze_kernel_handle_t handle;
} owned_kernel;

static ur_result_t create_instance(us_unit *unit, us_code *code, ze_module_handle_t module,
                                   us_instance **out)
{
    us_instance *instance = *out =
        calloc(1, sizeof *instance + code->function_count * sizeof *instance->kernels);
    if (!instance)
        return us_core_no_memory("a program");
    *instance = (us_instance){code, unit, module};
    return UR_RESULT_SUCCESS;
}

static void destroy_instance(us_instance *instance, bool owns_module)
{
    for (uint32_t i = 0; i < instance->code->function_count; i++)
        us_ze_kernel_destroy(instance->kernels[i]);
    if (owns_module)
        ze.ModuleDestroy(instance->module);
    free(instance);
}

ur_result_t us_ze_code_own_kernel(us_code *code, ze_kernel_handle_t kernel)
{
    owned_kernel *added = malloc(sizeof *added);
    if (!added)
        return us_core_no_memory("a program");
    pthread_mutex_lock(&code->lock);
    *added = (owned_kernel){code->owned_kernels, kernel};
    code->owned_kernels = added;
    pthread_mutex_unlock(&code->lock);
    return UR_RESULT_SUCCESS;
}

void us_ze_code_destroy(us_code *code)
{
    for (owned_kernel *at = NULL; (at = code->owned_kernels); free(at)) {
        code->owned_kernels = at->next;
        ze.KernelDestroy(at->handle);
    }
    for (uint32_t i = 0; i < code->function_count; i++)
        free(code->functions[i].own_params);
    if (code->first)
        destroy_instance(code->first, !code->borrows_module);
    us_module_destroy(code->index);
    pthread_mutex_destroy(&code->lock);
    free(code->functions);
    free((void *)code->binary.data);
    free(code);
}

/* From the index, since a driver may add kernels of its own; or else from the module. */
static ur_result_t list_functions(us_code *code, ze_module_handle_t module)
{
    uint32_t count = code->index ? us_module_kernel_count(code->index) : 0;
    if (!code->index)
        US_TRY(ZE(ModuleGetKernelNames, module, &count, NULL));
    code->functions = calloc(count + 1, sizeof *code->functions);
    const char **names = code->functions ? (const char **)calloc(count + 1, sizeof *names) : NULL;
    if (!names)
        return us_core_no_memory("a program");
    ur_result_t result =
        !code->index && count ? ZE(ModuleGetKernelNames, module, &count, names) : UR_RESULT_SUCCESS;
    for (uint32_t i = 0; result == UR_RESULT_SUCCESS && i < count; i++)
        code->functions[code->function_count++] =
            (us_function){.code = code,
                          .index = i,
                          .name = code->index ? us_module_kernel_name(code->index, i) : names[i]};
    free((void *)names);
    return result;
}

/* The code takes over the module only if this succeeds. */
static ur_result_t fill_code(us_unit *unit, us_code *code, ze_module_handle_t module)
{
    US_TRY(list_functions(code, module));
    return module ? create_instance(unit, code, module, &code->first) : UR_RESULT_SUCCESS;
}

/* Takes the index and the module, either of which may be NULL, also on failure. */
static ur_result_t create_code(us_unit *unit, us_module *index, ze_module_handle_t module,
                               bool owned, us_code **out)
{
    us_code *code = malloc(sizeof *code);
    if (code)
        *code =
            (us_code){.index = index, .borrows_module = !owned, .lock = PTHREAD_MUTEX_INITIALIZER};
    ur_result_t result = code ? fill_code(unit, code, module) : us_core_no_memory("a program");
    if (result == UR_RESULT_SUCCESS) {
        *out = code;
        return result;
    }
    if (code)
        us_ze_code_destroy(code);
    else
        us_module_destroy(index);
    if (module && owned)
        ze.ModuleDestroy(module);
    return result;
}

ur_result_t us_ze_code_adopt(us_unit *unit, ur_native_handle_t native, bool owned, us_code **out)
{
    return create_code(unit, NULL, (ze_module_handle_t)native, owned, out);
}

ur_result_t us_ze_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    us_module *index = NULL;
    ze_module_handle_t module = NULL;
    if (build->source_count == 1 && !us_is_spirv(build->sources->image)) {
        US_TRY(us_ze_load_binary(unit, build->sources->image, log, &module));
        return create_code(unit, NULL, module, true, out);
    }
    /* What is imported may be built into the driver's compiler, so that is for it to judge. */
    us_build indexed = *build;
    indexed.partial = true;
    US_TRY(us_module_create(&indexed, log, &index));
    ur_result_t result =
        build->partial ? UR_RESULT_SUCCESS
                       : us_ze_build_spirv(unit, build, us_module_digest(index), log, &module);
    if (result == UR_RESULT_SUCCESS)
        return create_code(unit, index, module, true, out);
    us_module_destroy(index);
    return result;
}

const char *us_ze_code_kernel_name(us_code *code, uint32_t index)
{
    return index < code->function_count ? code->functions[index].name : NULL;
}

/* The build's own module serves once, while its variables are fresh. */
ur_result_t us_ze_instance_load(us_unit *unit, us_code *code, us_instance **out)
{
    pthread_mutex_lock(&code->lock);
    bool takes_first = code->first->unit == unit && !code->first_is_taken;
    code->first_is_taken |= takes_first;
    ur_result_t result = takes_first || code->binary.data
                             ? UR_RESULT_SUCCESS
                             : us_ze_binary_of(code->first->module, &code->binary);
    pthread_mutex_unlock(&code->lock);
    *out = takes_first ? code->first : NULL;
    if (takes_first || result != UR_RESULT_SUCCESS)
        return result;
    ze_module_handle_t module = NULL;
    us_log log = {0};
    US_TRY(us_core_report(us_ze_load_binary(unit, code->binary, &log, &module), &log));
    result = create_instance(unit, code, module, out);
    if (result != UR_RESULT_SUCCESS)
        ze.ModuleDestroy(module);
    return result;
}

void us_ze_instance_unload(us_instance *instance)
{
    if (instance != instance->code->first)
        destroy_instance(instance, true);
}

ur_result_t us_ze_instance_variable(us_instance *instance, const char *name, void **address,
                                    size_t *size)
{
    return ZE(ModuleGetGlobalPointer, instance->module, name, size, address);
}
