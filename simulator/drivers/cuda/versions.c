/* versions.c: cuGetProcAddress, and the forms of calls that CUDA 11 and 12 link programs to. */
#include "simulator/drivers/cuda/call.h"
#include "support/numbers.h"

#include <dlfcn.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default"))) CUresult

static const struct {
    const char *call;
    int since;
} revisions[] = {
#define X(call, since) {#call, since},
#include "revisions.inc"
#undef X
};

/* The first form of a call has its plain name, and the nth has _vn. */
static void *find_form(const char *call, int form, const char *suffix)
{
    char symbol[128];
    if (form == 1)
        (void)snprintf(symbol, sizeof symbol, "%s%s", call, suffix);
    else
        (void)snprintf(symbol, sizeof symbol, "%s_v%d%s", call, form, suffix);
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *address = library ? dlsym(library, symbol) : NULL;
    if (library)
        dlclose(library);
    return address;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    US_CU_REQUIRE(symbol && pfn && cudaVersion <= CUDA_VERSION &&
                      flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
                  INVALID_VALUE);
    int forms = 0, form = 0;
    for (size_t i = 0; i < US_COUNT(revisions); i++)
        if (!strcmp(revisions[i].call, symbol)) {
            forms++;
            form += revisions[i].since <= cudaVersion;
        }
    *pfn = NULL;
    const char *const suffixes[] = {"_ptsz", "_ptds", ""};
    size_t first = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? 0 : 2;
    for (size_t i = first; form && !*pfn && i < US_COUNT(suffixes); i++)
        *pfn = find_form(symbol, form, suffixes[i]);
    if (symbolStatus && *pfn)
        *symbolStatus = CU_GET_PROC_ADDRESS_SUCCESS;
    else if (symbolStatus)
        *symbolStatus = forms && !form ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                       : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

/* NVIDIA's own libraries start by asking for these tables of undocumented calls. */
CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    (void)ppExportTable, (void)pExportTableId;
    (void)fputs(
        "understudy: error: the program uses the CUDA runtime library (cudart), or another of "
        "NVIDIA's, which cannot run on the simulated driver; only the driver API can\n",
        stderr);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* cuda.h declares only the newest form, and has a macro for its name. The assembler's name for a
 * function is out of that macro's reach. */
#define OLD_FORM(symbol, parameters, call)           \
    EXPORT old_##symbol parameters __asm__(#symbol); \
    EXPORT old_##symbol parameters                   \
    {                                                \
        return call;                                 \
    }

static CUmemLocation location_of(CUdevice device)
{
    return device == CU_DEVICE_CPU ? (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST, 0}
                                   : (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static CUDA_KERNEL_NODE_PARAMS widened(const CUDA_KERNEL_NODE_PARAMS_v1 *old)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    if (old)
        memcpy(&launch, old, sizeof *old);
    return launch;
}

static CUresult instantiate(CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log,
                            size_t size)
{
    if (culprit)
        *culprit = NULL;
    if (log && size)
        *log = '\0';
    return cuGraphInstantiateWithFlags(exec, graph, 0);
}

// clang-format off
OLD_FORM(cuGetProcAddress, (const char *name, void **out, int version, cuuint64_t flags),
         cuGetProcAddress(name, out, version, flags, NULL))
OLD_FORM(cuDeviceGetUuid, (CUuuid *uuid, CUdevice device), cuDeviceGetUuid(uuid, device))
OLD_FORM(cuDevicePrimaryCtxRelease, (CUdevice device), cuDevicePrimaryCtxRelease(device))
OLD_FORM(cuDevicePrimaryCtxReset, (CUdevice device), cuDevicePrimaryCtxReset(device))
OLD_FORM(cuDevicePrimaryCtxSetFlags, (CUdevice device, unsigned flags),
         cuDevicePrimaryCtxSetFlags(device, flags))
OLD_FORM(cuCtxCreate_v2, (CUcontext *out, unsigned flags, CUdevice device),
         cuCtxCreate(out, NULL, flags, device))
OLD_FORM(cuCtxCreate_v3,
         (CUcontext *out, CUexecAffinityParam *list, int count, unsigned flags, CUdevice device),
         cuCtxCreate(out, &(CUctxCreateParams){list, count, NULL}, flags, device))
OLD_FORM(cuEventElapsedTime, (float *time, CUevent start, CUevent end),
         cuEventElapsedTime(time, start, end))
OLD_FORM(cuMemAdvise, (CUdeviceptr start, size_t size, CUmem_advise advice, CUdevice device),
         cuMemAdvise(start, size, advice, location_of(device)))
OLD_FORM(cuMemPrefetchAsync, (CUdeviceptr start, size_t size, CUdevice device, CUstream stream),
         cuMemPrefetchAsync(start, size, location_of(device), 0, stream))
OLD_FORM(cuGraphAddDependencies,
         (CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count),
         cuGraphAddDependencies(graph, from, to, NULL, count))
OLD_FORM(cuGraphAddKernelNode,
         (CUgraphNode *out, CUgraph graph, const CUgraphNode *after, size_t count,
          const CUDA_KERNEL_NODE_PARAMS_v1 *launch),
         cuGraphAddKernelNode(out, graph, after, count,
                              (CUDA_KERNEL_NODE_PARAMS[]){widened(launch)}))
OLD_FORM(cuGraphInstantiate_v2,
         (CUgraphExec *out, CUgraph graph, CUgraphNode *culprit, char *log, size_t size),
         instantiate(out, graph, culprit, log, size))
// clang-format on
