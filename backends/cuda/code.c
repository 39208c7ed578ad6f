#include "backends/cuda/code.h"

#include "backends/cuda/batch.h"
#include "backends/cuda/memory.h"
#include "support/grow.h"
#include "support/numbers.h"

#include <stdlib.h>

/* A block gets more shared memory than this only if its function asks. */
enum { USUAL_SHARED_BYTES = 48 << 10 };

void us_cuda_jit_log_start(us_cuda_jit_log *jit)
{
    *jit = (us_cuda_jit_log){{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
                             {jit->text, us_cuda_pointer(sizeof jit->text - 1)},
                             ""};
}

ur_result_t us_cuda_jit_log_check(const us_cuda_jit_log *jit, CUresult result, const char *call,
                                  us_log *log)
{
    if (result == CUDA_SUCCESS)
        return UR_RESULT_SUCCESS;
    const char *name = NULL, *text = NULL;
    if (*jit->text)
        us_log_add(log, "%s", jit->text);
    if (us_cuda.cuGetErrorName(result, &name) == CUDA_SUCCESS &&
        us_cuda.cuGetErrorString(result, &text) == CUDA_SUCCESS)
        us_log_add(log, "%s: %s: %s", call, name, text);
    return us_cuda_failure(result, call);
}

ur_result_t us_cuda_load_module(const void *image, us_log *log, CUmodule *out)
{
    us_cuda_jit_log jit;
    us_cuda_jit_log_start(&jit);
    CUresult result =
        us_cuda.cuModuleLoadDataEx(out, image, US_COUNT(jit.options), jit.options, jit.values);
    if (result != CUDA_SUCCESS)
        *out = NULL;
    return us_cuda_jit_log_check(&jit, result, "cuModuleLoadDataEx", log);
}

ur_result_t us_cuda_load(us_unit *unit, us_code *code, us_instance **out)
{
    US_TRY(us_cuda_use(unit));
    us_instance *instance = calloc(1, sizeof *instance);
    if (!instance)
        return us_core_no_memory("a program");
    instance->unit = unit;
    instance->code = code;
    pthread_mutex_init(&instance->lock, NULL);
    ur_result_t result = code->kind->load(instance);
    if (result == UR_RESULT_SUCCESS)
        *out = instance;
    else
        us_cuda_unload(instance);
    return result;
}

void us_cuda_unload(us_instance *instance)
{
    us_cuda_forget_batches();
    us_cuda_use_quietly(instance->unit);
    for (uint32_t i = 0; i < instance->entry_count; i++)
        if (instance->entries[i].module)
            us_cuda.cuModuleUnload(instance->entries[i].module);
    if (instance->last_cooperative)
        us_cuda.cuEventDestroy(instance->last_cooperative);
    if (instance->module && !instance->borrows_module)
        us_cuda.cuModuleUnload(instance->module);
    if (instance->variables)
        us_cuda_free(instance->unit, US_MEMORY_DEVICE, instance->variables, 0, NULL);
    pthread_mutex_destroy(&instance->lock);
    free(instance->entries);
    free(instance);
}

static ur_result_t load_entry(us_instance *instance, const char *text, const char *name,
                              us_cuda_entry *entry)
{
    us_log log = {0};
    if (text && !entry->module)
        US_TRY(us_core_report(us_cuda_load_module(text, &log, &entry->module), &log));
    CUfunction function;
    if (text) {
        US_TRY(US_CUDA(cuModuleEnumerateFunctions, &function, 1, entry->module));
        US_TRY(US_CUDA(cuFuncGetName, &name, function));
    }
    /* Unlike the list, this also loads the function. */
    US_TRY(US_CUDA(cuModuleGetFunction, &function, text ? entry->module : instance->module, name));
    int static_bytes;
    US_TRY(
        US_CUDA(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    entry->function = function;
    entry->shared_limit = USUAL_SHARED_BYTES - us_min(static_bytes, USUAL_SHARED_BYTES);
    return UR_RESULT_SUCCESS;
}

static ur_result_t find_locked(us_instance *instance, uint32_t number, const char *text,
                               const char *name, us_cuda_grid *out)
{
    if (!US_GROW(instance->entries, instance->entry_count, number + 1))
        return us_core_no_memory("a kernel");
    us_cuda_entry *entry = &instance->entries[number];
    if (!entry->function)
        US_TRY(load_entry(instance, text, name, entry));
    if (out->shared_bytes > entry->shared_limit) {
        US_TRY(US_CUDA(cuFuncSetAttribute, entry->function,
                       CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)out->shared_bytes));
        entry->shared_limit = out->shared_bytes;
    }
    out->function = entry->function;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_find_entry(us_instance *instance, uint32_t number, const char *text,
                               const char *name, us_cuda_grid *out)
{
    pthread_mutex_lock(&instance->lock);
    ur_result_t result = find_locked(instance, number, text, name, out);
    pthread_mutex_unlock(&instance->lock);
    return result;
}
