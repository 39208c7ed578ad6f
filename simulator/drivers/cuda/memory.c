#include "simulator/drivers/cuda/memory.h"

#include "simulator/allocation.h"
#include "support/numbers.h"

enum { ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };

typedef struct {
    us_cu_object object;
    us_memory_kind kind;
    CUdevice device;
    unsigned flags;
    CUmemoryPool pool;
    us_marker *last_use; /* set just before the end; NULL if the host has waited for everything */
} allocation;

static const us_allocation *live_allocation(CUdeviceptr address)
{
    const us_allocation *found = us_allocation_find(address);
    return found && found->freed_after == US_NEVER && us_allocation_holds(found, address, 1) ? found
                                                                                             : NULL;
}

us_cu_space us_cu_space_of(CUdeviceptr address)
{
    static const us_cu_space spaces[] = {[US_MEMORY_HOST] = US_CU_PINNED,
                                         [US_MEMORY_DEVICE] = US_CU_DEVICE,
                                         [US_MEMORY_SHARED] = US_CU_MANAGED};
    const us_allocation *found = us_allocation_find(address);
    if (found)
        return spaces[found->kind];
    return us_cu_find_range(US_CU_REGISTRATION, address, 1) ? US_CU_PINNED : US_CU_PAGEABLE;
}

bool us_cu_fits(CUdeviceptr address, size_t size)
{
    const us_allocation *found = live_allocation(address);
    return !found || us_allocation_holds(found, address, size);
}

static void end_allocation(void *object)
{
    allocation *self = object;
    us_unit *unit = us_cu_unit(self->device);
    void *start = us_cu_pointer(self->object.start);
    if (self->last_use)
        us_engine.free_after(unit, self->kind, start, self->object.size, self->last_use,
                             us_engine_origin());
    else
        us_engine.free(unit, self->kind, start, self->object.size, us_engine_origin());
    us_marker_assign(&self->last_use, NULL);
    if (self->pool)
        us_cu_pool_give(self->pool, self->object.size);
    free(self);
}

/* Pooled memory belongs to no context. */
static CUresult allocate(allocation model, size_t size, CUdeviceptr *out)
{
    us_unit *unit = us_cu_unit(model.device);
    us_allocation_request request = {model.kind, size, ALIGNMENT, false, us_engine_origin()};
    void *start = NULL;
    US_CU_TRY(us_cu_result(us_engine.allocate(unit, &request, &start), "an allocation"));
    allocation *made = us_cu_create(sizeof *made, (us_cu_object){.kind = US_CU_MEMORY,
                                                                 .start = (uintptr_t)start,
                                                                 .size = size,
                                                                 .context = model.object.context,
                                                                 .end = end_allocation});
    if (!made) {
        us_engine.free(unit, model.kind, start, size, NULL);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    model.object = made->object;
    *made = model;
    *out = (uintptr_t)start;
    return CUDA_SUCCESS;
}

static CUresult allocate_here(us_memory_kind kind, unsigned flags, size_t size, CUdeviceptr *out)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(out && (size || kind == US_MEMORY_HOST), INVALID_VALUE);
    *out = 0;
    allocation model = {
        .object.context = context, .kind = kind, .device = context->device, .flags = flags};
    return size ? allocate(model, size, out) : CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    return allocate_here(US_MEMORY_DEVICE, 0, bytesize, dptr);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes)
{
    US_CU_REQUIRE(pPitch &&
                      (ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16),
                  INVALID_VALUE);
    size_t size;
    *pPitch = us_round_up(WidthInBytes, PITCH_ALIGNMENT);
    US_CU_REQUIRE(!__builtin_mul_overflow(*pPitch, Height, &size), OUT_OF_MEMORY);
    return cuMemAlloc(dptr, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    US_CU_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE);
    return allocate_here(US_MEMORY_SHARED, flags, bytesize, dptr);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    US_CU_REQUIRE(pp && Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, INVALID_VALUE);
    CUdeviceptr start = 0;
    CUresult result =
        allocate_here(US_MEMORY_HOST, Flags | CU_MEMHOSTALLOC_DEVICEMAP, bytesize, &start);
    *pp = us_cu_pointer(start);
    return result;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

/* NVIDIA's driver waits for the device here, and programs rely on it. The memory also outlasts the
 * work of other contexts, but the host does not wait for that. */
static CUresult free_now(CUdeviceptr address, bool is_host)
{
    US_CU_ENTER_CONTEXT(context);
    if (!address)
        return CUDA_SUCCESS;
    allocation *found = us_cu_find(US_CU_MEMORY, us_cu_pointer(address));
    US_CU_REQUIRE(found && is_host == (found->kind == US_MEMORY_HOST), INVALID_VALUE);
    if (!found->pool)
        US_CU_TRY(us_cu_wait_for_context(found->object.context));
    US_CU_REQUIRE(found == us_cu_find(US_CU_MEMORY, us_cu_pointer(address)), INVALID_VALUE);
    if (!found->pool)
        US_CU_TRY(us_cu_mark_everything(context, &found->last_use));
    us_cu_destroy(found);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return free_now(dptr, false);
}

CUresult cuMemFreeHost(void *p)
{
    return free_now((uintptr_t)p, true);
}

CUresult us_cu_allocate_in_order(CUstream stream, CUmemoryPool pool, size_t size, CUdeviceptr *out)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    US_CU_REQUIRE(!stream->capture, NOT_SUPPORTED);
    *out = 0;
    if (!size)
        return CUDA_SUCCESS;
    if (!pool)
        US_CU_TRY(us_cu_current_pool(stream->object.context->device, &pool));
    US_CU_TRY(us_cu_pool_take(pool, size));
    CUresult result = allocate(
        (allocation){.kind = US_MEMORY_DEVICE, .device = pool->device, .pool = pool}, size, out);
    if (result != CUDA_SUCCESS)
        us_cu_pool_give(pool, size);
    return result;
}

CUresult us_cu_free_in_order(CUstream stream, CUdeviceptr address)
{
    US_CU_REQUIRE(!stream->capture, NOT_SUPPORTED);
    if (!address)
        return CUDA_SUCCESS;
    allocation *found = us_cu_find(US_CU_MEMORY, us_cu_pointer(address));
    US_CU_REQUIRE(found && found->kind == US_MEMORY_DEVICE, INVALID_VALUE);
    US_CU_TRY(us_cu_follow(stream, NULL));
    us_marker_assign(&found->last_use, stream->last);
    us_cu_destroy(found);
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    US_CU_ENTER_CONTEXT(context);
    if (free)
        *free = us_engine.free_bytes(us_cu_unit(context->device));
    if (total)
        *total = us_cu_info(context->device)->memory_bytes;
    return CUDA_SUCCESS;
}

/* Copies then treat it as pinned. Kernels cannot reach it: it is not the engine's. */
CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(p && bytesize && !us_allocation_find((uintptr_t)p), INVALID_VALUE);
    US_CU_REQUIRE(!us_cu_find_range(US_CU_REGISTRATION, (uintptr_t)p, bytesize),
                  HOST_MEMORY_ALREADY_REGISTERED);
    us_cu_object range = {
        .kind = US_CU_REGISTRATION, .start = (uintptr_t)p, .size = bytesize, .context = context};
    return us_cu_create(sizeof range, range) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemHostUnregister(void *p)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_TRY(us_cu_wait_for_context(context));
    us_cu_object *range = us_cu_find(US_CU_REGISTRATION, p);
    US_CU_REQUIRE(range, HOST_MEMORY_NOT_REGISTERED);
    us_cu_destroy(range);
    return CUDA_SUCCESS;
}

static const allocation *pinned_at(const void *pointer)
{
    const allocation *found = us_cu_find_range(US_CU_MEMORY, (uintptr_t)pointer, 1);
    return found && found->kind == US_MEMORY_HOST ? found : NULL;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(!us_cu_find_range(US_CU_REGISTRATION, (uintptr_t)p, 1), NOT_SUPPORTED);
    US_CU_REQUIRE(pdptr && !Flags && pinned_at(p), INVALID_VALUE);
    *pdptr = (uintptr_t)p;
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetFlags(unsigned *pFlags, void *p)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(pFlags && pinned_at(p), INVALID_VALUE);
    *pFlags = pinned_at(p)->flags;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    US_CU_ENTER_CONTEXT(context);
    const us_allocation *found = live_allocation(dptr);
    US_CU_REQUIRE(found, NOT_FOUND);
    if (pbase)
        *pbase = found->base;
    if (psize)
        *psize = found->size;
    return CUDA_SUCCESS;
}

/* The simulator does not model where managed memory is. */
CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location)
{
    (void)advice, (void)location;
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(count && us_cu_space_of(devPtr) == US_CU_MANAGED && us_cu_fits(devPtr, count),
                  INVALID_VALUE);
    return CUDA_SUCCESS;
}

/* All zero for an address that is not the driver's. */
typedef struct {
    CUcontext context;
    CUmemoryPool pool;
    CUdeviceptr start, on_device, on_host;
    size_t size;
    unsigned type, is_managed, is_mapped;
    int device;
} pointer_facts;

static pointer_facts facts_of(CUdeviceptr address)
{
    const us_cu_object *registered = us_cu_find_range(US_CU_REGISTRATION, address, 1);
    if (registered)
        return (pointer_facts){.context = registered->context,
                               .start = registered->start,
                               .on_host = address,
                               .size = registered->size,
                               .type = CU_MEMORYTYPE_HOST,
                               .is_mapped = 1,
                               .device = registered->context->device};
    const us_allocation *found = live_allocation(address);
    if (!found)
        return (pointer_facts){0};
    const allocation *own = us_cu_find_range(US_CU_MEMORY, address, 1);
    return (pointer_facts){
        .context = own ? own->object.context : NULL,
        .pool = own ? own->pool : NULL,
        .start = found->base,
        .on_device = address,
        .on_host = found->kind == US_MEMORY_DEVICE ? 0 : address,
        .size = found->size,
        .type = found->kind == US_MEMORY_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .is_managed = found->kind == US_MEMORY_SHARED,
        .is_mapped = !found->is_reservation || us_cu_find_range(US_CU_MAPPING, address, 1),
        .device = (int)found->device};
}

static CUresult answer(const pointer_facts *facts, CUpointer_attribute attribute, void *out)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    switch (attribute) {
#define FACT(name, member)                                               \
    case CU_POINTER_ATTRIBUTE_##name:                                    \
        memcpy(out, (const void *)&facts->member, sizeof facts->member); \
        return CUDA_SUCCESS
        FACT(CONTEXT, context);
        FACT(MEMORY_TYPE, type);
        FACT(DEVICE_POINTER, on_device);
        FACT(HOST_POINTER, on_host);
        FACT(BUFFER_ID, start);
        FACT(IS_MANAGED, is_managed);
        FACT(DEVICE_ORDINAL, device);
        FACT(RANGE_START_ADDR, start);
        FACT(RANGE_SIZE, size);
        FACT(MAPPED, is_mapped);
        FACT(MEMPOOL_HANDLE, pool);
#undef FACT
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    US_CU_ENTER();
    pointer_facts facts = facts_of(ptr);
    US_CU_REQUIRE(facts.size, INVALID_VALUE);
    US_CU_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || facts.on_host, INVALID_VALUE);
    return answer(&facts, attribute, data);
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    US_CU_ENTER();
    US_CU_REQUIRE(numAttributes && attributes && data, INVALID_VALUE);
    pointer_facts facts = facts_of(ptr);
    for (unsigned i = 0; i < numAttributes; i++)
        US_CU_TRY(answer(&facts, attributes[i], data[i]));
    return CUDA_SUCCESS;
}
