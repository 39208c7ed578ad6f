#include "simulator/drivers/level_zero/memory.h"

#include "simulator/allocation.h"
#include "support/numbers.h"

#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { PAGE_BYTES = 64 << 10 };

typedef struct block {
    const us_allocation *allocation;
    ze_context_handle_t context;
    ze_device_handle_t device; /* may be NULL */
    uint64_t id;
    uint64_t resident; /* bit d: made resident on unit d */
    LIST_ENTRY(block) link;
} block;

static void *block_tree;
static LIST_HEAD(, block) blocks = LIST_HEAD_INITIALIZER(blocks);

static int compare(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const block *)a)->allocation;
    uintptr_t right = (uintptr_t)((const block *)b)->allocation;
    return us_compare(left, right);
}

/* The engine's allocation, if it is live and holds that very byte. */
static const us_allocation *allocation_at(const void *pointer)
{
    const us_allocation *found = us_allocation_find((uintptr_t)pointer);
    return found && found->freed_after == US_NEVER &&
                   us_allocation_holds(found, (uintptr_t)pointer, 1)
               ? found
               : NULL;
}

/* NULL also for a module's variables and for virtual memory. */
static block *block_at(const void *pointer)
{
    block key = {.allocation = allocation_at(pointer)};
    block **found = key.allocation ? (block **)tfind(&key, &block_tree, compare) : NULL;
    return found ? *found : NULL;
}

static void free_block(block *freed, us_origin *origin)
{
    const us_allocation *allocation = freed->allocation;
    tdelete(freed, &block_tree, compare);
    LIST_REMOVE(freed, link);
    us_engine.free(ze_device_of(allocation->device)->unit, allocation->kind,
                   (void *)allocation->base, allocation->size, origin);
    free(freed);
}

ze_result_t zeContextCreateEx(ze_driver_handle_t hDriver, const ze_context_desc_t *desc,
                              uint32_t numDevices, ze_device_handle_t *phDevices,
                              ze_context_handle_t *phContext)
{
    US_TRY(ze_check_driver(hDriver));
    ZE_REQUIRE(desc && phContext, INVALID_NULL_POINTER);
    ZE_REQUIRE(phDevices || !numDevices, INVALID_SIZE);
    ZE_ENTER(ze_device_of(0), ZE_DEVICE);
    uint64_t devices = numDevices ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < numDevices; i++) {
        US_TRY(ze_check_handle(phDevices[i], ZE_DEVICE));
        devices |= UINT64_C(1) << phDevices[i]->index;
    }
    ze_context_handle_t context = ze_object_create(ZE_CONTEXT, sizeof *context, NULL);
    ZE_REQUIRE(context, OUT_OF_HOST_MEMORY);
    context->object.context = *phContext = context;
    context->devices = devices;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t hDriver, const ze_context_desc_t *desc,
                            ze_context_handle_t *phContext)
{
    return zeContextCreateEx(hDriver, desc, 0, NULL, phContext);
}

ze_result_t zeContextDestroy(ze_context_handle_t hContext)
{
    ZE_ENTER_ALONE(hContext, ZE_CONTEXT);
    US_TRY(ze_object_destroy(&hContext->object));
    us_origin *origin = us_engine_origin();
    for (block *next = LIST_FIRST(&blocks), *at = next; at; at = next) {
        next = LIST_NEXT(at, link);
        if (at->context == hContext)
            free_block(at, origin);
    }
    ze_object_release(&hContext->object);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextGetStatus(ze_context_handle_t hContext)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    us_unit *const *units = NULL;
    uint32_t count = 0;
    US_TRY(ze_result_of(us_engine.enumerate(&units, &count)));
    for (uint32_t i = 0; i < count; i++)
        ZE_REQUIRE(!(hContext->devices >> i & 1) || !us_engine_has_lost(units[i]), DEVICE_LOST);
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_check_device(ze_context_handle_t context, ze_device_handle_t device)
{
    ZE_REQUIRE(device, INVALID_NULL_HANDLE);
    US_TRY(ze_check_handle(device, ZE_DEVICE));
    if (context->devices >> device->index & 1)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "list the device in zeContextCreateEx",
                     "the context was not created for device %u", device->index);
}

static ze_result_t allocate(ze_context_handle_t context, ze_device_handle_t device,
                            us_allocation_request request, void **out)
{
    static uint64_t ids;
    ZE_REQUIRE(out, INVALID_NULL_POINTER);
    *out = NULL;
    if (device || request.kind == US_MEMORY_DEVICE)
        US_TRY(ze_check_device(context, device));
    ze_device_handle_t owner = device ? device : ze_device_of(0);
    ZE_REQUIRE(request.size, UNSUPPORTED_SIZE);
    ZE_REQUIRE(request.kind == US_MEMORY_HOST || request.size <= owner->info->max_allocation_bytes,
               UNSUPPORTED_SIZE);
    ZE_REQUIRE(!request.alignment || us_is_power_of_two(request.alignment), UNSUPPORTED_ALIGNMENT);
    request.alignment = us_max(request.alignment, 64);
    request.origin = us_engine_origin();
    block *made = malloc(sizeof *made);
    ze_result_t result = made ? ze_result_of(us_engine.allocate(owner->unit, &request, out))
                              : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    if (result != ZE_RESULT_SUCCESS) {
        free(made);
        return result;
    }
    *made = (block){allocation_at(*out), context, device, .id = ++ids};
    LIST_INSERT_HEAD(&blocks, made, link);
    if (tsearch(made, &block_tree, compare))
        return ZE_RESULT_SUCCESS;
    free_block(made, NULL);
    *out = NULL;
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

ze_result_t zeMemAllocShared(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc,
                             const ze_host_mem_alloc_desc_t *host_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(device_desc && host_desc, INVALID_NULL_POINTER);
    return allocate(
        hContext, hDevice,
        (us_allocation_request){.kind = US_MEMORY_SHARED, .size = size, .alignment = alignment},
        pptr);
}

ze_result_t zeMemAllocDevice(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(device_desc, INVALID_NULL_POINTER);
    return allocate(
        hContext, hDevice,
        (us_allocation_request){.kind = US_MEMORY_DEVICE, .size = size, .alignment = alignment},
        pptr);
}

ze_result_t zeMemAllocHost(ze_context_handle_t hContext, const ze_host_mem_alloc_desc_t *host_desc,
                           size_t size, size_t alignment, void **pptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(host_desc, INVALID_NULL_POINTER);
    return allocate(
        hContext, NULL,
        (us_allocation_request){.kind = US_MEMORY_HOST, .size = size, .alignment = alignment},
        pptr);
}

/* The engine lets earlier commands finish with the memory. With an origin, that is a race. */
static ze_result_t free_memory(ze_context_handle_t context, void *pointer, us_origin *origin)
{
    ZE_REQUIRE(pointer, INVALID_NULL_POINTER);
    block *freed = block_at(pointer);
    if (!freed || freed->allocation->base != (uintptr_t)pointer || freed->context != context)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "free each allocation once, by its start, in the context that made it",
                         "the pointer is not the start of a live allocation of this context");
    free_block(freed, origin);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t hContext, void *ptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    return free_memory(hContext, ptr, us_engine_origin());
}

ze_result_t zeMemFreeExt(ze_context_handle_t hContext,
                         const ze_memory_free_ext_desc_t *pMemFreeDesc, void *ptr)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(pMemFreeDesc, INVALID_NULL_POINTER);
    return free_memory(hContext, ptr, pMemFreeDesc->freePolicy ? NULL : us_engine_origin());
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t hContext, const void *ptr,
                                    ze_memory_allocation_properties_t *pMemAllocProperties,
                                    ze_device_handle_t *phDevice)
{
    static const ze_memory_type_t types[] = {[US_MEMORY_HOST] = ZE_MEMORY_TYPE_HOST,
                                             [US_MEMORY_DEVICE] = ZE_MEMORY_TYPE_DEVICE,
                                             [US_MEMORY_SHARED] = ZE_MEMORY_TYPE_SHARED};
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(ptr && pMemAllocProperties, INVALID_NULL_POINTER);
    const us_allocation *allocation = allocation_at(ptr);
    const block *found = block_at(ptr);
    if (found && found->context != hContext)
        allocation = NULL;
    pMemAllocProperties->type = allocation ? types[allocation->kind] : ZE_MEMORY_TYPE_UNKNOWN;
    pMemAllocProperties->id = allocation && found ? found->id : 0;
    pMemAllocProperties->pageSize = allocation ? PAGE_BYTES : 0;
    if (phDevice)
        *phDevice = !allocation ? NULL : found ? found->device : ze_device_of(allocation->device);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t hContext, const void *ptr, void **pBase,
                                 size_t *pSize)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(ptr, INVALID_NULL_POINTER);
    const us_allocation *allocation = allocation_at(ptr);
    ZE_REQUIRE(allocation, INVALID_ARGUMENT);
    if (pBase)
        *pBase = (void *)allocation->base;
    if (pSize)
        *pSize = allocation->size;
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_check_reach(ze_context_handle_t context, ze_device_handle_t device,
                           const void *pointer)
{
    const block *found = block_at(pointer);
    if (found && found->context != context)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "use one context, or zeCommandListAppendMemoryCopyFromContext",
                         "the memory belongs to another context");
    if (found && found->allocation->kind == US_MEMORY_DEVICE &&
        !ze_link(device, found->allocation->device).access)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                         "ask zeDeviceCanAccessPeer, and go through host memory where it says no",
                         "device %u cannot reach the memory of device %u", device->index,
                         found->allocation->device);
    return ZE_RESULT_SUCCESS;
}

bool ze_is_host_readable(const void *pointer)
{
    const us_allocation *allocation = us_allocation_find((uintptr_t)pointer);
    return pointer && (!allocation || allocation->kind != US_MEMORY_DEVICE);
}

ze_kernel_indirect_access_flags_t ze_residency_needed(ze_device_handle_t device,
                                                      const void *pointer)
{
    static const ze_kernel_indirect_access_flags_t flags[] = {
        [US_MEMORY_HOST] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST,
        [US_MEMORY_DEVICE] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE,
        [US_MEMORY_SHARED] = ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED};
    const block *found = block_at(pointer);
    return found && !(found->resident >> device->index & 1) ? flags[found->allocation->kind] : 0;
}

static ze_result_t set_resident(ze_context_handle_t context, ze_device_handle_t device,
                                const void *pointer, bool resident)
{
    US_TRY(ze_check_device(context, device));
    ZE_REQUIRE(pointer, INVALID_NULL_POINTER);
    ZE_REQUIRE(allocation_at(pointer), INVALID_ARGUMENT);
    US_TRY(ze_check_reach(context, device, pointer));
    block *found = block_at(pointer);
    uint64_t bit = UINT64_C(1) << device->index;
    if (found)
        found->resident = resident ? found->resident | bit : found->resident & ~bit;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextMakeMemoryResident(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                        void *ptr, size_t size)
{
    (void)size;
    ZE_ENTER(hContext, ZE_CONTEXT);
    return set_resident(hContext, hDevice, ptr, true);
}

ze_result_t zeContextEvictMemory(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                 void *ptr, size_t size)
{
    (void)size;
    ZE_ENTER(hContext, ZE_CONTEXT);
    return set_resident(hContext, hDevice, ptr, false);
}
