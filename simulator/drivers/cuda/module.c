#include "simulator/drivers/cuda/module.h"

#include "simulator/drivers/cuda/image.h"
#include "support/numbers.h"

#include <stdio.h>

/* What a link gives in place of a cubin is its inputs' text, with this line between them. */
static const char separator[] = "\n// understudy: next module\n";

/* The buffer for errors that the program gave among its JIT options. */
typedef struct {
    char *text;
    void **size; /* in: its capacity; out: what is filled */
    size_t capacity;
} error_buffer;

static CUresult read_options(unsigned count, const CUjit_option *options, void **values,
                             error_buffer *out)
{
    US_CU_REQUIRE(!count || (options && values), INVALID_VALUE);
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            out->text = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            *out = (error_buffer){out->text, &values[i], (uint32_t)(uintptr_t)values[i]};
        if (options[i] == CU_JIT_INFO_LOG_BUFFER && values[i])
            *(char *)values[i] = '\0';
    }
    return CUDA_SUCCESS;
}

/* Gives the program the log if it has asked for one, and else prints it. */
static CUresult hand_over(CUresult result, us_log *log, error_buffer buffer)
{
    const char *text = log->text && result != CUDA_SUCCESS ? log->text : "";
    if (buffer.text && buffer.capacity) {
        (void)snprintf(buffer.text, buffer.capacity, "%s", text);
        *buffer.size = us_cu_pointer(strlen(buffer.text));
    }
    if (*text && (!buffer.text || result == CUDA_ERROR_NO_BINARY_FOR_GPU))
        (void)fprintf(stderr, "understudy: the module does not load: %s", text);
    us_log_free(log);
    return result;
}

static CUresult build(CUdevice device, const char *text, bool partial, us_log *log, us_code **out)
{
    uint32_t count = 1;
    for (const char *at = text; (at = strstr(at, separator)); at++)
        count++;
    us_source *sources = calloc(count, sizeof *sources);
    US_CU_REQUIRE(sources, OUT_OF_MEMORY);
    for (uint32_t i = 0; i < count; i++) {
        const char *end = strstr(text, separator);
        sources[i].image = (us_bytes){text, end ? (size_t)(end - text) : strlen(text)};
        text += end ? sources[i].image.size + strlen(separator) : 0;
    }
    ur_result_t result = us_engine.code_build(us_cu_unit(device),
                                              &(us_build){sources, count, "", partial}, log, out);
    free(sources);
    US_CU_REQUIRE(result != UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY);
    return result == UR_RESULT_SUCCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static void end_code(void *thing)
{
    us_cu_code *code = thing;
    if (code->instance)
        us_engine.instance_unload(code->instance);
    if (code->code)
        us_engine.code_destroy(code->code);
    free(code);
}

void us_cu_code_release(us_cu_code *code)
{
    if (!--code->references)
        us_engine_retire(end_code, code);
}

static void end_module(void *object)
{
    CUmodule module = object;
    for (uint32_t i = 0; module->functions && i < module->function_count; i++)
        if (module->functions[i])
            us_cu_destroy(module->functions[i]);
    if (module->code)
        us_cu_code_release(module->code);
    free((void *)module->functions);
    free(module);
}

static CUresult fill_module(CUmodule module, const char *text, us_log *log)
{
    CUdevice device = module->object.context->device;
    us_cu_code *code = module->code = calloc(1, sizeof *code);
    US_CU_REQUIRE(code, OUT_OF_MEMORY);
    code->references = 1;
    US_CU_TRY(build(device, text, false, log, &code->code));
    US_CU_TRY(us_cu_result(us_engine.instance_load(us_cu_unit(device), code->code, &code->instance),
                           "loading a module"));
    while (us_engine.code_kernel_name(code->code, module->function_count))
        module->function_count++;
    module->functions = (CUfunction *)calloc(module->function_count + 1, sizeof(CUfunction));
    return module->functions ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult load(CUcontext context, us_bytes image, error_buffer errors, CUmodule *out)
{
    US_CU_REQUIRE(out && image.data, INVALID_VALUE);
    CUmodule module =
        us_cu_create(sizeof *module,
                     (us_cu_object){.kind = US_CU_MODULE, .context = context, .end = end_module});
    US_CU_REQUIRE(module, OUT_OF_MEMORY);
    us_log log = {0};
    char *text = NULL;
    CUresult result = us_cu_extract_ptx(image, us_cu_architecture(context->device), &log, &text);
    if (result == CUDA_SUCCESS)
        result = fill_module(module, text, &log);
    free(text);
    if (result == CUDA_SUCCESS)
        *out = module;
    else
        us_cu_destroy(module);
    return hand_over(result, &log, errors);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    US_CU_ENTER_CONTEXT(context);
    error_buffer errors = {0};
    US_CU_TRY(read_options(numOptions, options, optionValues, &errors));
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

/* The caller frees the bytes. */
static CUresult read_file(const char *path, us_bytes *out)
{
    US_CU_REQUIRE(path, INVALID_VALUE);
    FILE *file = fopen(path, "rbe");
    US_CU_REQUIRE(file, FILE_NOT_FOUND);
    long size = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    void *bytes =
        size >= 0 && size < INT32_MAX && !fseek(file, 0, SEEK_SET) ? malloc(size + 1) : NULL;
    *out = (us_bytes){bytes, bytes ? fread(bytes, 1, size, file) : 0};
    (void)fclose(file);
    return bytes ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    US_CU_ENTER_CONTEXT(context);
    us_bytes image = {0};
    CUresult result = read_file(fname, &image);
    if (result == CUDA_SUCCESS)
        result = load(context, image, (error_buffer){0}, module);
    free((void *)image.data);
    return result;
}

#define ENTER_MODULE(module)                                         \
    US_CU_ENTER();                                                   \
    US_CU_REQUIRE(us_cu_find(US_CU_MODULE, module), INVALID_HANDLE); \
    US_CU_TRY(us_cu_usable((module)->object.context))

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER_MODULE(hmod);
    us_cu_destroy(hmod);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    US_CU_REQUIRE(mode, INVALID_VALUE);
    *mode = CU_MODULE_LAZY_LOADING;
    return CUDA_SUCCESS;
}

static CUresult function_at(CUmodule module, uint32_t index, CUfunction *out)
{
    static const us_kernel_info unknown;
    if ((*out = module->functions[index]))
        return CUDA_SUCCESS;
    CUfunction made = us_cu_create(sizeof *made, (us_cu_object){.kind = US_CU_FUNCTION});
    US_CU_REQUIRE(made, OUT_OF_MEMORY);
    made->module = module;
    made->index = index;
    if (us_engine.code_function(module->code->code, index, &made->function, &made->info) !=
        UR_RESULT_SUCCESS) {
        made->function = NULL;
        made->info = &unknown;
    }
    uint64_t usual =
        us_min(us_cu_info(module->object.context->device)->local_bytes, US_CU_USUAL_SHARED_BYTES);
    made->dynamic_shared_limit = (int)(usual - us_min(usual, made->info->local_bytes));
    *out = module->functions[index] = made;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER_MODULE(hmod);
    US_CU_REQUIRE(hfunc && name, INVALID_VALUE);
    for (uint32_t i = 0; i < hmod->function_count; i++)
        if (!strcmp(name, us_engine.code_kernel_name(hmod->code->code, i)))
            return function_at(hmod, i, hfunc);
    return CUDA_ERROR_NOT_FOUND;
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
        US_CU_TRY(function_at(mod, i, &functions[i]));
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    ENTER_MODULE(hmod);
    US_CU_REQUIRE(name && (dptr || bytes), INVALID_VALUE);
    void *address;
    size_t size;
    US_CU_REQUIRE(us_engine.instance_variable(hmod->code->instance, name, &address, &size) ==
                      UR_RESULT_SUCCESS,
                  NOT_FOUND);
    if (dptr)
        *dptr = (uintptr_t)address;
    if (bytes)
        *bytes = size;
    return CUDA_SUCCESS;
}

CUresult us_cu_check_function(CUfunction function)
{
    US_CU_REQUIRE(us_cu_find(US_CU_FUNCTION, function), INVALID_HANDLE);
    return us_cu_usable(function->module->object.context);
}

struct CUlinkState_st {
    us_cu_object object;
    CUdevice device;
    error_buffer errors;
    char *text;
};

static void end_linker(void *object)
{
    free(((CUlinkState)object)->text);
    free(object);
}

CUresult cuLinkCreate(unsigned numOptions, CUjit_option *options, void **optionValues,
                      CUlinkState *stateOut)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(stateOut, INVALID_VALUE);
    error_buffer errors = {0};
    US_CU_TRY(read_options(numOptions, options, optionValues, &errors));
    *stateOut =
        us_cu_create(sizeof **stateOut, (us_cu_object){.kind = US_CU_LINKER, .end = end_linker});
    US_CU_REQUIRE(*stateOut, OUT_OF_MEMORY);
    (*stateOut)->device = context->device;
    (*stateOut)->errors = errors;
    return CUDA_SUCCESS;
}

static CUresult check_text(CUlinkState linker, const char *text, bool partial, us_log *log)
{
    us_code *code = NULL;
    US_CU_TRY(build(linker->device, text, partial, log, &code));
    us_engine.code_destroy(code);
    return CUDA_SUCCESS;
}

static CUresult append(CUlinkState linker, const char *text)
{
    char *joined;
    US_CU_REQUIRE(asprintf(&joined, "%s%s%s", linker->text ? linker->text : "",
                           linker->text ? separator : "", text) >= 0,
                  OUT_OF_MEMORY);
    free(linker->text);
    linker->text = joined;
    return CUDA_SUCCESS;
}

#define ENTER_LINKER(linker) \
    US_CU_ENTER();           \
    US_CU_REQUIRE(us_cu_find(US_CU_LINKER, linker), INVALID_HANDLE)

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned numOptions, CUjit_option *options,
                       void **optionValues)
{
    (void)type, (void)name, (void)numOptions, (void)options, (void)optionValues;
    ENTER_LINKER(state);
    US_CU_REQUIRE(data && size, INVALID_VALUE);
    us_log log = {0};
    char *text = NULL;
    CUresult result =
        us_cu_extract_ptx((us_bytes){data, size}, us_cu_architecture(state->device), &log, &text);
    if (result == CUDA_SUCCESS)
        result = check_text(state, text, true, &log);
    if (result == CUDA_SUCCESS)
        result = append(state, text);
    free(text);
    return hand_over(result, &log, state->errors);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path,
                       unsigned numOptions, CUjit_option *options, void **optionValues)
{
    us_bytes image = {0};
    CUresult result = read_file(path, &image);
    if (result == CUDA_SUCCESS)
        result = cuLinkAddData(state, type, (void *)image.data, image.size, path, numOptions,
                               options, optionValues);
    free((void *)image.data);
    return result;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    ENTER_LINKER(state);
    US_CU_REQUIRE(cubinOut && state->text, INVALID_VALUE);
    us_log log = {0};
    US_CU_TRY(hand_over(check_text(state, state->text, false, &log), &log, state->errors));
    *cubinOut = state->text;
    if (sizeOut)
        *sizeOut = strlen(state->text) + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    ENTER_LINKER(state);
    us_cu_destroy(state);
    return CUDA_SUCCESS;
}
