#include "backends/cuda/driver.h"

#include "support/numbers.h"
#include "support/options.h"
#include "support/plugin.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

struct us_cuda_calls us_cuda;

#define VERSIONED(name) #name
#define X(name) {VERSIONED(name), offsetof(struct us_cuda_calls, name)},
static const struct {
    const char *name;
    size_t offset;
} symbols[] = {US_CUDA_CALLS(X)};
#undef X

ur_result_t us_cuda_open_driver(void)
{
    char path[PATH_MAX] = "libcuda.so.1";
    us_log log = {0};
    if (us_option_switch(US_OPTION_SIMULATE_DRIVER) &&
        !us_library_path("understudy/driver_cuda.so", path, &log))
        return us_core_report(UR_RESULT_ERROR_UNINITIALIZED, &log);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return us_core->fail(UR_RESULT_ERROR_UNINITIALIZED, 0,
                             "NVIDIA's driver cannot be loaded: %s", dlerror());
    for (size_t i = 0; i < US_COUNT(symbols); i++) {
        void *symbol = dlsym(library, symbols[i].name);
        if (!symbol)
            return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_VERSION, 0,
                                 "NVIDIA's driver is too old: it lacks %s", symbols[i].name);
        memcpy((char *)&us_cuda + symbols[i].offset, (void *)&symbol, sizeof symbol);
    }
    return US_CUDA(cuInit, 0);
}

static ur_result_t translate(CUresult error)
{
    switch (error) {
    case CUDA_ERROR_INVALID_VALUE: return UR_RESULT_ERROR_INVALID_VALUE;
    case CUDA_ERROR_OUT_OF_MEMORY: return UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED: return UR_RESULT_ERROR_UNINITIALIZED;
    case CUDA_ERROR_NO_DEVICE: return UR_RESULT_ERROR_DEVICE_NOT_FOUND;
    case CUDA_ERROR_INVALID_DEVICE: return UR_RESULT_ERROR_INVALID_DEVICE;
    case CUDA_ERROR_DEVICE_UNAVAILABLE: return UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE;
    case CUDA_ERROR_ECC_UNCORRECTABLE: return UR_RESULT_ERROR_DEVICE_LOST;
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED: return UR_RESULT_ERROR_INVALID_CONTEXT;
    case CUDA_ERROR_INVALID_IMAGE: return UR_RESULT_ERROR_INVALID_BINARY;
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_SOURCE: return UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_TOO_MANY_PEERS: return UR_RESULT_ERROR_OUT_OF_RESOURCES;
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_NOT_SUPPORTED: return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    /* A kernel's fault is among the rest: for this code alone, libsycl shows the cause. */
    default: return UR_RESULT_ERROR_ADAPTER_SPECIFIC;
    }
}

ur_result_t us_cuda_failure(CUresult error, const char *call)
{
    const char *name = NULL, *text = NULL;
    us_cuda.cuGetErrorName(error, &name);
    us_cuda.cuGetErrorString(error, &text);
    return us_core->fail(translate(error), (int32_t)error, "%s: %s: %s", call,
                         name ? name : "an unknown error", text ? text : "no description");
}
