/* library.c: libraries and their kernels, which belong to no context. Each context gets its own
 * module when it first uses one. */
#include "simulator/drivers/cuda/image.h"
#include "simulator/drivers/cuda/module.h"
#include "support/numbers.h"

struct CUkern_st {
    us_cu_object object;
    CUlibrary library;
    uint32_t index;
};

struct CUlib_st {
    us_cu_object object;
    char *text;
    CUmodule models[US_MAX_DEVICES]; /* that of device 0 from the start, the others on demand */
    LIST_HEAD(, CUmod_st) modules;
    uint32_t kernel_count;
    CUkernel *kernels;
};

static void end_library(void *object)
{
    CUlibrary library = object;
    while (!LIST_EMPTY(&library->modules))
        us_cu_destroy(LIST_FIRST(&library->modules));
    for (size_t i = 0; i < US_COUNT(library->models); i++)
        if (library->models[i])
            us_cu_destroy(library->models[i]);
    for (uint32_t i = 0; i < library->kernel_count; i++)
        us_cu_destroy(library->kernels[i]);
    free((void *)library->kernels);
    free(library->text);
    free(library);
}

static int oldest_architecture(void)
{
    int oldest = us_cu_architecture(0);
    for (CUdevice device = 1; us_cu_is_device(device); device++)
        oldest = (int)us_min(oldest, us_cu_architecture(device));
    return oldest;
}

static CUresult fill_library(CUlibrary library, us_bytes image, us_log *log)
{
    US_TRY(us_cu_extract_ptx(image, oldest_architecture(), log, &library->text));
    US_TRY(us_cu_module_create(NULL, 0, library->text, log, &library->models[0]));
    uint32_t count = library->models[0]->function_count;
    library->kernels = (CUkernel *)calloc(count + 1, sizeof(CUkernel));
    US_CU_REQUIRE(library->kernels, OUT_OF_MEMORY);
    while (library->kernel_count < count) {
        CUkernel kernel = us_cu_create(sizeof *kernel, (us_cu_object){.kind = US_CU_KERNEL});
        US_CU_REQUIRE(kernel, OUT_OF_MEMORY);
        kernel->library = library;
        kernel->index = library->kernel_count++;
        library->kernels[kernel->index] = kernel;
    }
    return CUDA_SUCCESS;
}

static CUresult load(us_bytes image, CUjit_option *options, void **values, unsigned count,
                     CUlibrary *out)
{
    US_CU_ENTER();
    US_CU_REQUIRE(out && image.data, INVALID_VALUE);
    us_cu_error_buffer errors = {0};
    US_TRY(us_cu_read_jit_options(count, options, values, &errors));
    CUlibrary library =
        us_cu_create(sizeof *library, (us_cu_object){.kind = US_CU_LIBRARY, .end = end_library});
    US_CU_REQUIRE(library, OUT_OF_MEMORY);
    us_log log = {0};
    CUresult result = fill_library(library, image, &log);
    if (result == CUDA_SUCCESS)
        *out = library;
    else
        us_cu_destroy(library);
    return us_cu_hand_over(result, &log, errors);
}

#define OPTIONS                                                                \
    CUjit_option *jitOptions, void **jitOptionsValues, unsigned numJitOptions, \
        CUlibraryOption *libraryOptions, void **libraryOptionValues, unsigned numLibraryOptions

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, OPTIONS)
{
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    return load((us_bytes){code, SIZE_MAX}, jitOptions, jitOptionsValues, numJitOptions, library);
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *fileName, OPTIONS)
{
    (void)libraryOptions, (void)libraryOptionValues, (void)numLibraryOptions;
    us_bytes image = {0};
    CUresult result = us_cu_read_image(fileName, &image);
    if (result == CUDA_SUCCESS)
        result = load(image, jitOptions, jitOptionsValues, numJitOptions, library);
    free((void *)image.data);
    return result;
}

static CUresult add_module(CUlibrary library, CUcontext context, CUdevice device, CUmodule *out)
{
    us_log log = {0};
    CUresult result = us_cu_module_create(context, device, library->text, &log, out);
    return us_cu_hand_over(result, &log, (us_cu_error_buffer){0});
}

static CUresult model_on(CUlibrary library, CUdevice device, CUmodule *out)
{
    US_CU_REQUIRE(us_cu_is_device(device), INVALID_DEVICE);
    if (!library->models[device])
        US_TRY(add_module(library, NULL, device, &library->models[device]));
    *out = library->models[device];
    return CUDA_SUCCESS;
}

static CUresult module_in(CUlibrary library, CUcontext context, CUmodule *out)
{
    US_TRY(us_cu_context(context, &context));
    for (*out = LIST_FIRST(&library->modules); *out; *out = LIST_NEXT(*out, in_library))
        if ((*out)->object.context == context)
            return CUDA_SUCCESS;
    if (!LIST_EMPTY(&library->modules) && us_cu_has_managed_variables(library->text))
        return us_cu_refuse("a library's managed variables in more than one context");
    CUmodule model = NULL;
    US_TRY(model_on(library, context->device, &model));
    US_TRY(add_module(library, context, context->device, out));
    (*out)->model = model;
    LIST_INSERT_HEAD(&library->modules, *out, in_library);
    return CUDA_SUCCESS;
}

CUresult us_cu_function(CUfunction handle, CUcontext context, CUfunction *out)
{
    CUkernel kernel = us_cu_find(US_CU_KERNEL, handle);
    if (!kernel) {
        US_CU_REQUIRE(*out = us_cu_find(US_CU_FUNCTION, handle), INVALID_HANDLE);
        return us_cu_usable(handle->module->object.context);
    }
    CUmodule module = NULL;
    US_TRY(module_in(kernel->library, context, &module));
    return us_cu_module_function(module, kernel->index, out);
}

#define ENTER(KIND, handle, output)                                  \
    US_CU_ENTER();                                                   \
    US_CU_REQUIRE(us_cu_find(US_CU_##KIND, handle), INVALID_HANDLE); \
    US_CU_REQUIRE(output, INVALID_VALUE)

CUresult cuLibraryUnload(CUlibrary library)
{
    ENTER(LIBRARY, library, true);
    us_cu_destroy(library);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    ENTER(LIBRARY, library, pKernel);
    uint32_t index = 0;
    US_TRY(us_cu_module_find_kernel(library->models[0], name, &index));
    *pKernel = library->kernels[index];
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary lib)
{
    ENTER(LIBRARY, lib, count);
    *count = lib->kernel_count;
    return CUDA_SUCCESS;
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned numKernels, CUlibrary lib)
{
    ENTER(LIBRARY, lib, kernels);
    for (uint32_t i = 0; i < us_min(numKernels, lib->kernel_count); i++)
        kernels[i] = lib->kernels[i];
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    ENTER(LIBRARY, library, pMod);
    return module_in(library, NULL, pMod);
}

CUresult cuLibraryGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    CUmodule module = NULL;
    US_TRY(cuLibraryGetModule(&module, library));
    return cuModuleGetGlobal(dptr, bytes, module, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *dptr, size_t *bytes, CUlibrary library, const char *name)
{
    ENTER(LIBRARY, library, true);
    US_CU_REQUIRE(us_cu_has_managed_variables(library->text), NOT_FOUND);
    CUmodule module = LIST_FIRST(&library->modules);
    if (!module)
        US_TRY(module_in(library, NULL, &module));
    return us_cu_module_find_variable(module, name, dptr, bytes);
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    ENTER(KERNEL, kernel, pFunc);
    return us_cu_function((CUfunction)kernel, NULL, pFunc);
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel)
{
    ENTER(KERNEL, kernel, pLib);
    *pLib = kernel->library;
    return CUDA_SUCCESS;
}

static CUresult model_of(CUkernel kernel, CUdevice device, CUfunction *out)
{
    CUmodule module = NULL;
    US_TRY(model_on(kernel->library, device, &module));
    return us_cu_module_function(module, kernel->index, out);
}

#define ENTER_MODEL(model, kernel, device) \
    ENTER(KERNEL, kernel, true);           \
    CUfunction model = NULL;               \
    US_TRY(model_of(kernel, device, &(model)))

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev)
{
    ENTER_MODEL(model, kernel, dev);
    return us_cu_get_attribute(model, attrib, pi);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attrib, int val, CUkernel kernel, CUdevice dev)
{
    ENTER_MODEL(model, kernel, dev);
    return us_cu_set_attribute(model, attrib, val);
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache config, CUdevice dev)
{
    ENTER_MODEL(model, kernel, dev);
    return config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuKernelGetName(const char **name, CUkernel hfunc)
{
    ENTER_MODEL(model, hfunc, 0);
    return us_cu_get_name(model, name);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t paramIndex, size_t *paramOffset,
                              size_t *paramSize)
{
    ENTER_MODEL(model, kernel, 0);
    return us_cu_get_parameter(model, paramIndex, paramOffset, paramSize);
}
