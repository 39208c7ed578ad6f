/* advice.c: advice and prefetches for managed memory. The simulator does not model where that
 * memory is, so they are only kept for queries. */
#include "simulator/drivers/cuda/memory.h"
#include "support/numbers.h"

enum { PAGE = 4096 };

/* A location's type is 0 while there is none. */
typedef struct us_cu_advice {
    bool is_read_mostly, is_accessed_by_host;
    CUmemLocation preferred, prefetched;
    uint64_t accessed_by; /* a bit for each device */
} us_cu_advice;

typedef struct {
    us_cu_advice *begin, *end;
} pages;

/* A module's managed variables keep no advice, and have no pages. */
static CUresult find_pages(CUdeviceptr start, size_t size, pages *out)
{
    US_CU_REQUIRE(size && us_cu_space_of(start) == US_CU_MANAGED && us_cu_fits(start, size),
                  INVALID_VALUE);
    us_cu_allocation *found = us_cu_allocation_at(start);
    *out = (pages){0};
    if (!found)
        return CUDA_SUCCESS;
    if (!found->advice)
        found->advice = calloc(us_divide_up(found->object.size, PAGE), sizeof *found->advice);
    US_CU_REQUIRE(found->advice, OUT_OF_MEMORY);
    size_t offset = start - found->object.start;
    *out =
        (pages){found->advice + offset / PAGE, found->advice + us_divide_up(offset + size, PAGE)};
    return CUDA_SUCCESS;
}

static CUresult check_location(CUmemLocation *location)
{
    US_CU_REQUIRE(location->type && location->type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT,
                  INVALID_VALUE);
    if (location->type == CU_MEM_LOCATION_TYPE_DEVICE)
        US_CU_REQUIRE(us_cu_is_device(location->id), INVALID_DEVICE);
    else if (location->type != CU_MEM_LOCATION_TYPE_HOST_NUMA)
        *location = (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST, .id = CU_DEVICE_CPU};
    return CUDA_SUCCESS;
}

CUresult us_cu_note_prefetch(CUdeviceptr start, size_t size, CUmemLocation location)
{
    pages range;
    US_TRY(find_pages(start, size, &range));
    US_TRY(check_location(&location));
    for (us_cu_advice *page = range.begin; page != range.end; page++)
        page->prefetched = location;
    return CUDA_SUCCESS;
}

static void advise(us_cu_advice *page, CUmem_advise advice, CUmemLocation location)
{
    bool sets = advice % 2;
    if (advice <= CU_MEM_ADVISE_UNSET_READ_MOSTLY) {
        page->is_read_mostly = sets;
    } else if (advice <= CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION) {
        page->preferred = sets ? location : (CUmemLocation){0};
    } else if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
        page->accessed_by &= ~(UINT64_C(1) << location.id);
        page->accessed_by |= (uint64_t)sets << location.id;
    } else {
        page->is_accessed_by_host = sets;
    }
}

CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location)
{
    US_CU_ENTER_CONTEXT(context);
    pages range;
    US_TRY(find_pages(devPtr, count, &range));
    US_CU_REQUIRE(advice && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY, INVALID_VALUE);
    if (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY)
        US_TRY(check_location(&location));
    for (us_cu_advice *page = range.begin; page != range.end; page++)
        advise(page, advice, location);
    return CUDA_SUCCESS;
}

static CUmemLocation common_location(CUmemLocation a, CUmemLocation b)
{
    return a.type == b.type && a.id == b.id ? a : (CUmemLocation){0};
}

static us_cu_advice common_advice(pages range)
{
    us_cu_advice all = range.begin ? *range.begin : (us_cu_advice){0};
    for (const us_cu_advice *page = range.begin; page != range.end; page++)
        all = (us_cu_advice){all.is_read_mostly && page->is_read_mostly,
                             all.is_accessed_by_host && page->is_accessed_by_host,
                             common_location(all.preferred, page->preferred),
                             common_location(all.prefetched, page->prefetched),
                             all.accessed_by & page->accessed_by};
    return all;
}

static int id_of(CUmemLocation location)
{
    return location.type ? location.id : CU_DEVICE_INVALID;
}

static int device_of(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA ? CU_DEVICE_CPU : id_of(location);
}

static void list_accessors(us_cu_advice all, int *out, size_t count)
{
    size_t filled = 0;
    if (all.is_accessed_by_host)
        out[filled++] = CU_DEVICE_CPU;
    for (; filled < count; all.accessed_by &= all.accessed_by - 1)
        out[filled++] = all.accessed_by ? __builtin_ctzll(all.accessed_by) : CU_DEVICE_INVALID;
}

CUresult cuMemRangeGetAttribute(void *data, size_t dataSize, CUmem_range_attribute attribute,
                                CUdeviceptr devPtr, size_t count)
{
    US_CU_ENTER_CONTEXT(context);
    pages range;
    US_TRY(find_pages(devPtr, count, &range));
    bool is_list = attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY;
    US_CU_REQUIRE(data &&
                      (is_list ? dataSize && dataSize % sizeof(int) == 0 : dataSize == sizeof(int)),
                  INVALID_VALUE);
    us_cu_advice all = common_advice(range);
    int *out = data;
    switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: *out = all.is_read_mostly; break;
    case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
        list_accessors(all, out, dataSize / sizeof(int));
        break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: *out = device_of(all.preferred); break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: *out = (int)all.preferred.type; break;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: *out = id_of(all.preferred); break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: *out = device_of(all.prefetched); break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: *out = (int)all.prefetched.type; break;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: *out = id_of(all.prefetched); break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemRangeGetAttributes(void **data, size_t *dataSizes, CUmem_range_attribute *attributes,
                                 size_t numAttributes, CUdeviceptr devPtr, size_t count)
{
    US_CU_REQUIRE(data && dataSizes && attributes && numAttributes, INVALID_VALUE);
    for (size_t i = 0; i < numAttributes; i++)
        US_TRY(cuMemRangeGetAttribute(data[i], dataSizes[i], attributes[i], devPtr, count));
    return CUDA_SUCCESS;
}
