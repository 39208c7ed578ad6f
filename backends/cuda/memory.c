#include "backends/cuda/memory.h"

#include "support/numbers.h"

#include <unistd.h>

enum { DRIVER_ALIGNMENT = 256, USUAL_GRANULARITY = 2 << 20 };

static ur_result_t take(us_memory_kind kind, size_t size, CUdeviceptr *out)
{
    if (kind == US_MEMORY_DEVICE)
        return US_CUDA(cuMemAlloc, out, size);
    if (kind == US_MEMORY_SHARED)
        return US_CUDA(cuMemAllocManaged, out, size, CU_MEM_ATTACH_GLOBAL);
    /* The driver would try, and take all that the host has on the way. */
    if (size / sysconf(_SC_PAGESIZE) >= (size_t)sysconf(_SC_PHYS_PAGES))
        return us_core_no_memory("pinned memory beyond the size of the host's");
    void *pinned = NULL;
    ur_result_t result = US_CUDA(cuMemHostAlloc, &pinned, size,
                                 CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
    *out = (uintptr_t)pinned;
    return result == UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ? UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                                          : result;
}

ur_result_t us_cuda_allocate(us_unit *unit, const us_allocation_request *request, void **out)
{
    /* Even with no alignment to make, one byte is spare: if one allocation's end were the next
     * one's start, a pointer there could belong to either, and nothing would be known of it. */
    size_t alignment = us_max(request->alignment, 1), size;
    if (__builtin_add_overflow(request->size, alignment > DRIVER_ALIGNMENT ? alignment : 1, &size))
        return us_core_no_memory("an allocation of that size");
    US_TRY(us_cuda_use(unit));
    CUdeviceptr start;
    US_TRY(take(request->kind, size, &start));
    *out = us_cuda_pointer(us_round_up(start, alignment));
    return UR_RESULT_SUCCESS;
}

void us_cuda_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin)
{
    (void)size, (void)origin;
    CUdeviceptr start;
    us_cuda_use_quietly(unit);
    if (us_cuda.cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                      (uintptr_t)memory) != CUDA_SUCCESS)
        start = (uintptr_t)memory; /* which is right unless it was moved up to an alignment */
    if (kind == US_MEMORY_HOST)
        us_cuda.cuMemFreeHost(us_cuda_pointer(start));
    else
        us_cuda.cuMemFree(start);
}

uint64_t us_cuda_free_bytes(us_unit *unit)
{
    size_t available = 0, total;
    CUcontext before = NULL;
    if (us_cuda.cuCtxGetCurrent(&before) != CUDA_SUCCESS)
        return 0;
    if (us_cuda_use_quietly(unit))
        us_cuda.cuMemGetInfo(&available, &total);
    us_cuda.cuCtxSetCurrent(before);
    return available;
}

ur_result_t us_cuda_describe_memory(ur_native_handle_t native, us_unit **unit, size_t *size)
{
    int ordinal;
    CUdevice device;
    CUdeviceptr start;
    US_TRY(US_CUDA(cuPointerGetAttribute, &ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, native));
    US_TRY(US_CUDA(cuPointerGetAttribute, &start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, native));
    US_TRY(US_CUDA(cuPointerGetAttribute, size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, native));
    US_TRY(US_CUDA(cuDeviceGet, &device, ordinal));
    *size -= native - start;
    *unit = us_cuda_unit_of(device);
    return UR_RESULT_SUCCESS;
}

static CUmemLocation location_of(const us_unit *unit)
{
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = unit->device};
}

static void advise(const us_unit *unit, const us_hint *hint)
{
    static const struct {
        ur_usm_advice_flags_t flags;
        CUmem_advise advice;
        bool of_host;
    } advices[] = {
        {UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY | UR_USM_ADVICE_FLAG_DEFAULT,
         CU_MEM_ADVISE_UNSET_READ_MOSTLY, false},
        {UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION |
             UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST | UR_USM_ADVICE_FLAG_DEFAULT,
         CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, false},
        {UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE | UR_USM_ADVICE_FLAG_DEFAULT,
         CU_MEM_ADVISE_UNSET_ACCESSED_BY, false},
        {UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST, CU_MEM_ADVISE_UNSET_ACCESSED_BY, true},
        {UR_USM_ADVICE_FLAG_SET_READ_MOSTLY, CU_MEM_ADVISE_SET_READ_MOSTLY, false},
        {UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, false},
        {UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST, CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
         true},
        {UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE, CU_MEM_ADVISE_SET_ACCESSED_BY, false},
        {UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST, CU_MEM_ADVISE_SET_ACCESSED_BY, true},
    };
    const CUmemLocation host = {.type = CU_MEM_LOCATION_TYPE_HOST};
    for (size_t i = 0; i < US_COUNT(advices); i++)
        if (hint->advice & advices[i].flags)
            us_cuda.cuMemAdvise_v2((uintptr_t)hint->memory.data, hint->memory.size,
                                   advices[i].advice,
                                   advices[i].of_host ? host : location_of(unit));
}

void us_cuda_hint(us_unit *unit, CUstream stream, const us_work *work)
{
    CUdeviceptr start = (uintptr_t)work->hint.memory.data;
    unsigned managed = 0;
    if (!unit->concurrent_managed || !work->hint.memory.size ||
        us_cuda.cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, start) !=
            CUDA_SUCCESS ||
        !managed)
        return;
    if (work->command == UR_COMMAND_USM_PREFETCH)
        us_cuda.cuMemPrefetchAsync_v2(start, work->hint.memory.size, location_of(unit), 0, stream);
    else
        advise(unit, &work->hint);
}

static CUmemAllocationProp physical_properties(const us_unit *unit)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = location_of(unit)};
}

static size_t granularity(us_unit *unit)
{
    const CUmemAllocationProp properties = physical_properties(unit);
    size_t bytes = USUAL_GRANULARITY;
    us_cuda.cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
    return bytes;
}

static ur_result_t reserve(us_unit *unit, const void *hint, size_t size, void **out)
{
    CUdeviceptr start;
    US_TRY(us_cuda_use(unit));
    US_TRY(US_CUDA(cuMemAddressReserve, &start, size, 0, (uintptr_t)hint, 0));
    *out = us_cuda_pointer(start);
    return UR_RESULT_SUCCESS;
}

static void unreserve(us_unit *unit, void *start, size_t size)
{
    us_cuda_use_quietly(unit);
    us_cuda.cuMemAddressFree((uintptr_t)start, size);
}

/* A us_physical is the driver's handle itself. */
static ur_result_t physical_create(us_unit *unit, size_t size, us_physical **out)
{
    const CUmemAllocationProp properties = physical_properties(unit);
    CUmemGenericAllocationHandle handle;
    US_TRY(us_cuda_use(unit));
    US_TRY(US_CUDA(cuMemCreate, &handle, size, &properties, 0));
    *out = us_cuda_pointer(handle);
    return UR_RESULT_SUCCESS;
}

static void physical_destroy(us_physical *physical)
{
    us_cuda.cuMemRelease((uintptr_t)physical);
}

static ur_result_t map(us_unit *unit, void *start, size_t size, us_physical *physical,
                       size_t offset)
{
    if (offset)
        return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, 0,
                             "CUDA maps physical memory from its start only");
    US_TRY(us_cuda_use(unit));
    return US_CUDA(cuMemMap, (uintptr_t)start, size, offset, (uintptr_t)physical, 0);
}

static ur_result_t unmap(us_unit *unit, void *start, size_t size)
{
    us_cuda_use_quietly(unit);
    return US_CUDA(cuMemUnmap, (uintptr_t)start, size);
}

static ur_result_t set_access(us_unit *unit, void *start, size_t size,
                              ur_virtual_mem_access_flags_t access)
{
    CUmemAccessDesc description = {location_of(unit), CU_MEM_ACCESS_FLAGS_PROT_NONE};
    if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)
        description.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    else if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY)
        description.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
    US_TRY(us_cuda_use(unit));
    return US_CUDA(cuMemSetAccess, (uintptr_t)start, size, &description, 1);
}

const us_virtual_memory_ops us_cuda_virtual_memory_ops = {
    granularity, reserve, unreserve, physical_create, physical_destroy, map, unmap, set_access};
