/* versions.c: cuGetProcAddress. */
#include "simulator/drivers/cuda/call.h"
#include "support/numbers.h"

#include <dlfcn.h>
#include <stdio.h>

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
