/* virtual_memory.c: reserved addresses, and the physical memory that is mapped into them. */
#include "simulator/allocation.h"
#include "simulator/drivers/level_zero/memory.h"

#include <stdlib.h>
#include <sys/queue.h>

struct _ze_physical_mem_handle_t {
    ze_object object;
    us_physical *physical;
    size_t size;
};

typedef struct {
    bool mapped;
    ze_memory_access_attribute_t access;
} page;

typedef struct reservation {
    LIST_ENTRY(reservation) link;
    uintptr_t start;
    size_t size;
    page pages[];
} reservation;

static LIST_HEAD(, reservation) reservations = LIST_HEAD_INITIALIZER(reservations);

/* The engine's reservations belong to no device in particular. */
static us_unit *any_unit(void)
{
    return ze_device_of(0)->unit;
}

static size_t page_size(void)
{
    return us_engine.virtual_memory->granularity(any_unit());
}

typedef struct {
    reservation *reservation;
    page *begin, *end;
} page_range;

static ze_result_t find_pages(const void *pointer, size_t size, page_range *out)
{
    ZE_REQUIRE(pointer, INVALID_NULL_POINTER);
    ZE_REQUIRE(size && size % page_size() == 0, UNSUPPORTED_SIZE);
    ZE_REQUIRE((uintptr_t)pointer % page_size() == 0, UNSUPPORTED_ALIGNMENT);
    for (reservation *at = LIST_FIRST(&reservations); at; at = LIST_NEXT(at, link)) {
        uintptr_t offset = (uintptr_t)pointer - at->start;
        if (size <= at->size && offset <= at->size - size) {
            page *begin = at->pages + offset / page_size();
            *out = (page_range){at, begin, begin + size / page_size()};
            return ZE_RESULT_SUCCESS;
        }
    }
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

/* With nothing mapped it cannot fail. */
static ze_result_t unmap(page_range range, const void *pointer, size_t size)
{
    bool is_mapped = false;
    for (const page *at = range.begin; at < range.end; at++)
        is_mapped |= at->mapped;
    if (is_mapped)
        US_TRY(ze_result_of(us_engine.virtual_memory->unmap(any_unit(), (void *)pointer, size)));
    for (page *at = range.begin; at < range.end; at++)
        *at = (page){false, ZE_MEMORY_ACCESS_ATTRIBUTE_NONE};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemQueryPageSize(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                      size_t size, size_t *pagesize)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    US_TRY(ze_check_device(hContext, hDevice));
    ZE_REQUIRE(pagesize, INVALID_NULL_POINTER);
    ZE_REQUIRE(size, UNSUPPORTED_SIZE);
    *pagesize = page_size();
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemReserve(ze_context_handle_t hContext, const void *pStart, size_t size,
                                void **pptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(pptr, INVALID_NULL_POINTER);
    ZE_REQUIRE(size && size % page_size() == 0, UNSUPPORTED_SIZE);
    US_TRY(ze_result_of(us_engine.virtual_memory->reserve(any_unit(), pStart, size, pptr)));
    reservation *made = calloc(1, sizeof *made + size / page_size() * sizeof *made->pages);
    if (!made) {
        us_engine.virtual_memory->unreserve(any_unit(), *pptr, size);
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->start = (uintptr_t)*pptr;
    made->size = size;
    LIST_INSERT_HEAD(&reservations, made, link);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemFree(ze_context_handle_t hContext, const void *ptr, size_t size)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    page_range range;
    US_TRY(find_pages(ptr, size, &range));
    ZE_REQUIRE(size == range.reservation->size, INVALID_ARGUMENT);
    US_TRY(unmap(range, ptr, size));
    us_engine.virtual_memory->unreserve(any_unit(), (void *)ptr, size);
    LIST_REMOVE(range.reservation, link);
    free(range.reservation);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zePhysicalMemCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                ze_physical_mem_desc_t *desc,
                                ze_physical_mem_handle_t *phPhysicalMemory)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    US_TRY(ze_check_device(hContext, hDevice));
    ZE_REQUIRE(desc && phPhysicalMemory, INVALID_NULL_POINTER);
    ZE_REQUIRE(desc->size && desc->size % page_size() == 0, UNSUPPORTED_SIZE);
    us_physical *physical = NULL;
    US_TRY(ze_result_of(
        us_engine.virtual_memory->physical_create(hDevice->unit, desc->size, &physical)));
    ze_physical_mem_handle_t memory = *phPhysicalMemory =
        ze_object_create(ZE_PHYSICAL_MEMORY, sizeof *memory, &hContext->object);
    if (!memory) {
        us_engine.virtual_memory->physical_destroy(physical);
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    memory->physical = physical;
    memory->size = desc->size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zePhysicalMemDestroy(ze_context_handle_t hContext,
                                 ze_physical_mem_handle_t hPhysicalMemory)
{
    ZE_ENTER_ALONE(hPhysicalMemory, ZE_PHYSICAL_MEMORY);
    US_TRY(ze_check_handle(hContext, ZE_CONTEXT));
    US_TRY(ze_object_destroy(&hPhysicalMemory->object));
    us_engine.virtual_memory->physical_destroy(hPhysicalMemory->physical);
    ze_object_release(&hPhysicalMemory->object);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemMap(ze_context_handle_t hContext, const void *ptr, size_t size,
                            ze_physical_mem_handle_t hPhysicalMemory, size_t offset,
                            ze_memory_access_attribute_t access)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    US_TRY(ze_check_handle(hPhysicalMemory, ZE_PHYSICAL_MEMORY));
    US_TRY(ze_check_same_context(&hContext->object, &hPhysicalMemory->object));
    page_range range;
    US_TRY(find_pages(ptr, size, &range));
    ZE_REQUIRE(offset % page_size() == 0, UNSUPPORTED_ALIGNMENT);
    ZE_REQUIRE(size <= hPhysicalMemory->size && offset <= hPhysicalMemory->size - size,
               INVALID_ARGUMENT);
    for (page *at = range.begin; at < range.end; at++)
        ZE_REQUIRE(!at->mapped, INVALID_ARGUMENT);
    US_TRY(ze_result_of(us_engine.virtual_memory->map(any_unit(), (void *)ptr, size,
                                                      hPhysicalMemory->physical, offset)));
    for (page *at = range.begin; at < range.end; at++)
        *at = (page){true, access};
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemUnmap(ze_context_handle_t hContext, const void *ptr, size_t size)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    page_range range;
    US_TRY(find_pages(ptr, size, &range));
    return unmap(range, ptr, size);
}

ze_result_t zeVirtualMemSetAccessAttribute(ze_context_handle_t hContext, const void *ptr,
                                           size_t size, ze_memory_access_attribute_t access)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    page_range range;
    US_TRY(find_pages(ptr, size, &range));
    for (page *at = range.begin; at < range.end; at++)
        at->access = access;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeVirtualMemGetAccessAttribute(ze_context_handle_t hContext, const void *ptr,
                                           size_t size, ze_memory_access_attribute_t *access,
                                           size_t *outSize)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(access && outSize, INVALID_NULL_POINTER);
    page_range range;
    US_TRY(find_pages(ptr, size, &range));
    *access = range.begin->access;
    *outSize = 0;
    for (page *at = range.begin; at < range.end && at->access == *access; at++)
        *outSize += page_size();
    return ZE_RESULT_SUCCESS;
}
