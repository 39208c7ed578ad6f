#include "simulator/drivers/cuda/module.h"

#include "simulator/drivers/cuda/image.h"
#include "support/numbers.h"

static void end_module(void *object)
{
    CUmodule module = object;
    for (uint32_t i = 0; module->functions && i < module->function_count; i++)
        if (module->functions[i])
            us_cu_destroy(module->functions[i]);
    if (module->model)
        LIST_REMOVE(module, in_library);
    if (module->code)
        us_engine_code_release(module->code);
    free((void *)module->functions);
    free(module);
}

bool us_cu_has_managed_variables(const char *text)
{
    return strstr(text, "(.managed)");
}

static int target_of(const char *text)
{
    const char *directive = strstr(text, ".target");
    const char *name = directive ? strstr(directive, "sm_") : NULL;
    return name ? (int)strtol(name + strlen("sm_"), NULL, 10) : 0;
}

/* A module's variables lie in one block, so all are managed if one is. */
static CUresult fill_module(CUmodule module, const char *text, us_log *log)
{
    us_engine_code *code = module->code = calloc(1, sizeof *code);
    US_CU_REQUIRE(code, OUT_OF_MEMORY);
    code->references = 1;
    US_TRY(us_cu_build(module->device, text, false, log, &code->code));
    us_memory_kind kind = us_cu_has_managed_variables(text) ? US_MEMORY_SHARED : US_MEMORY_DEVICE;
    if (module->object.context)
        US_TRY(us_cu_result(
            us_instance_load_into(us_cu_unit(module->device), code->code, kind, &code->instance),
            "loading a module"));
    module->target = target_of(text);
    while (us_engine.code_kernel_name(code->code, module->function_count))
        module->function_count++;
    module->functions = (CUfunction *)calloc(module->function_count + 1, sizeof(CUfunction));
    return module->functions ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult us_cu_module_create(CUcontext context, CUdevice device, const char *text, us_log *log,
                             CUmodule *out)
{
    CUmodule module =
        us_cu_create(sizeof *module,
                     (us_cu_object){.kind = US_CU_MODULE, .context = context, .end = end_module});
    US_CU_REQUIRE(module, OUT_OF_MEMORY);
    module->device = device;
    CUresult result = fill_module(module, text, log);
    if (result == CUDA_SUCCESS)
        *out = module;
    else
        us_cu_destroy(module);
    return result;
}

static CUresult load(CUcontext context, us_bytes image, us_cu_error_buffer errors, CUmodule *out)
{
    US_CU_REQUIRE(out && image.data, INVALID_VALUE);
    us_log log = {0};
    char *text = NULL;
    CUresult result = us_cu_extract_ptx(image, us_cu_architecture(context->device), &log, &text);
    if (result == CUDA_SUCCESS)
        result = us_cu_module_create(context, context->device, text, &log, out);
    free(text);
    return us_cu_hand_over(result, &log, errors);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    US_CU_ENTER_CONTEXT(context);
    us_cu_error_buffer errors = {0};
    US_TRY(us_cu_read_jit_options(numOptions, options, optionValues, &errors));
    return load(context, (us_bytes){image, SIZE_MAX}, errors, module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *fatCubin)
{
    return cuModuleLoadData(module, fatCubin);
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    US_CU_ENTER_CONTEXT(context);
    us_bytes image = {0};
    CUresult result = us_cu_read_image(fname, &image);
    if (result == CUDA_SUCCESS)
        result = load(context, image, (us_cu_error_buffer){0}, module);
    free((void *)image.data);
    return result;
}

#define ENTER_MODULE(module)                                         \
    US_CU_ENTER();                                                   \
    US_CU_REQUIRE(us_cu_find(US_CU_MODULE, module), INVALID_HANDLE); \
    US_TRY(us_cu_usable((module)->object.context))

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER_MODULE(hmod);
    US_CU_REQUIRE(!hmod->model, NOT_PERMITTED);
    us_cu_destroy(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    US_CU_REQUIRE(mode, INVALID_VALUE);
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

CUresult us_cu_module_function(CUmodule module, uint32_t index, CUfunction *out)
{
    static const us_kernel_info unknown;
    if ((*out = module->functions[index]))
        return CUDA_SUCCESS;
    CUfunction model = NULL;
    if (module->model)
        US_TRY(us_cu_module_function(module->model, index, &model));
    CUfunction made = us_cu_create(sizeof *made, (us_cu_object){.kind = US_CU_FUNCTION});
    US_CU_REQUIRE(made, OUT_OF_MEMORY);
    made->module = module;
    made->index = index;
    made->model = model;
    if (us_engine.code_function(module->code->code, index, &made->function, &made->info) !=
        UR_RESULT_SUCCESS) {
        made->function = NULL;
        made->info = &unknown;
    }
    uint64_t usual = us_min(us_cu_info(module->device)->local_bytes, US_CU_USUAL_SHARED_BYTES);
    made->settings[US_CU_DYNAMIC_SHARED_LIMIT] =
        (int)(usual - us_min(usual, made->info->local_bytes));
    made->settings[US_CU_CARVEOUT] = CU_SHAREDMEM_CARVEOUT_DEFAULT;
    *out = module->functions[index] = made;
    return CUDA_SUCCESS;
}

CUresult us_cu_module_find_kernel(CUmodule module, const char *name, uint32_t *index)
{
    US_CU_REQUIRE(name, INVALID_VALUE);
    for (*index = 0; *index < module->function_count; ++*index)
        if (!strcmp(name, us_engine.code_kernel_name(module->code->code, *index)))
            return CUDA_SUCCESS;
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER_MODULE(hmod);
    US_CU_REQUIRE(hfunc, INVALID_VALUE);
    uint32_t index = 0;
    US_TRY(us_cu_module_find_kernel(hmod, name, &index));
    return us_cu_module_function(hmod, index, hfunc);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule mod)
{
    ENTER_MODULE(mod);
    US_CU_REQUIRE(count, INVALID_VALUE);
    *count = mod->function_count;
    return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned numFunctions, CUmodule mod)
{
    ENTER_MODULE(mod);
    US_CU_REQUIRE(functions, INVALID_VALUE);
    for (uint32_t i = 0; i < us_min(numFunctions, mod->function_count); i++)
        US_TRY(us_cu_module_function(mod, i, &functions[i]));
    return CUDA_SUCCESS;
}

CUresult us_cu_module_find_variable(CUmodule module, const char *name, CUdeviceptr *address,
                                    size_t *size)
{
    US_CU_REQUIRE(name && (address || size), INVALID_VALUE);
    void *start;
    size_t bytes;
    US_CU_REQUIRE(us_engine.instance_variable(module->code->instance, name, &start, &bytes) ==
                      UR_RESULT_SUCCESS,
                  NOT_FOUND);
    if (address)
        *address = (uintptr_t)start;
    if (size)
        *size = bytes;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ENTER_MODULE(hmod);
    return us_cu_module_find_variable(hmod, name, dptr, bytes);
}
