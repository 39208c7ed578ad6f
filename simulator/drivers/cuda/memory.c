#include "simulator/drivers/cuda/memory.h"

#include "simulator/drivers/cuda/capture.h"
#include "simulator/hazard/plain_memory.h"
#include "support/numbers.h"

enum { ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };

const us_allocation *us_cu_live_memory(CUdeviceptr address)
{
    const us_allocation *found = us_allocation_for_kernel(address);
    return found && found->freed_after == US_NEVER && us_allocation_holds(found, address, 1) ? found
                                                                                             : NULL;
}

us_cu_space us_cu_space_of(CUdeviceptr address)
{
    static const us_cu_space spaces[] = {[US_MEMORY_HOST] = US_CU_PINNED,
                                         [US_MEMORY_DEVICE] = US_CU_DEVICE,
                                         [US_MEMORY_SHARED] = US_CU_MANAGED};
    const us_allocation *found = us_allocation_for_kernel(address);
    return found ? spaces[found->kind] : US_CU_PAGEABLE;
}

bool us_cu_fits(CUdeviceptr address, size_t size)
{
    const us_allocation *found = us_cu_live_memory(address);
    return !found || us_allocation_holds(found, address, size);
}

static void give_back(us_cu_allocation *self)
{
    us_unit *unit = us_cu_unit(self->device);
    void *start = us_cu_pointer(self->object.start);
    if (self->is_registered)
        us_registered_remove(start);
    else if (self->last_use)
        us_engine.free_after(unit, self->kind, start, self->object.size, self->last_use,
                             us_engine_origin());
    else
        us_engine.free(unit, self->kind, start, self->object.size,
                       self->is_of_graph ? NULL : us_engine_origin());
}

static void end_allocation(void *object)
{
    us_cu_allocation *self = object;
    give_back(self);
    us_marker_assign(&self->last_use, NULL);
    if (self->pool)
        us_cu_pool_give(self->pool, self->object.size);
    free(self->advice);
    free(self);
}

/* Takes over the engine's memory, also on failure. */
static CUresult adopt(us_cu_allocation model, uintptr_t start, size_t size)
{
    model.object =
        (us_cu_object){US_CU_MEMORY, start, size, model.object.context, .end = end_allocation};
    us_cu_allocation *made = us_cu_create(sizeof *made, model.object);
    if (!made) {
        give_back(&model);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    model.object = made->object;
    *made = model;
    return CUDA_SUCCESS;
}

/* The memory of pools and of graphs belongs to no context. */
static CUresult allocate(us_cu_allocation model, size_t size, CUdeviceptr *out)
{
    us_allocation_request request = {model.kind, size, ALIGNMENT, false, us_engine_origin()};
    void *start = NULL;
    US_TRY(us_cu_result(us_engine.allocate(us_cu_unit(model.device), &request, &start),
                        "an allocation"));
    US_TRY(adopt(model, (uintptr_t)start, size));
    *out = (uintptr_t)start;
    return CUDA_SUCCESS;
}

CUresult us_cu_graph_memory_create(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request, us_cu_allocation **out)
{
    CUmemLocation owner = request->poolProps.location;
    US_CU_REQUIRE(request->bytesize && owner.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                      us_cu_is_device(owner.id),
                  INVALID_VALUE);
    if (request->accessDescCount)
        US_TRY(
            us_cu_grant(owner.id, request->accessDescs, request->accessDescCount, &(uint64_t){0}));
    request->accessDescs = NULL;
    request->accessDescCount = 0;
    US_TRY(allocate(
        (us_cu_allocation){.kind = US_MEMORY_DEVICE, .device = owner.id, .is_of_graph = true},
        request->bytesize, &request->dptr));
    return us_cu_graph_memory_retain(request->dptr, out);
}

CUresult us_cu_graph_memory_retain(CUdeviceptr address, us_cu_allocation **out)
{
    us_cu_allocation *found = us_cu_find(US_CU_MEMORY, us_cu_pointer(address));
    US_CU_REQUIRE(found && found->is_of_graph, INVALID_VALUE);
    found->holders++;
    *out = found;
    return CUDA_SUCCESS;
}

void us_cu_graph_memory_release(us_cu_allocation *memory)
{
    if (!--memory->holders && !memory->is_taken)
        us_cu_destroy(memory);
}

static CUresult free_for_program(us_cu_allocation *self)
{
    US_CU_REQUIRE(self->is_taken || !self->is_of_graph, INVALID_VALUE);
    self->is_taken = false;
    if (self->holders)
        us_marker_assign(&self->last_use, NULL);
    else
        us_cu_destroy(self);
    return CUDA_SUCCESS;
}

static CUresult allocate_here(us_memory_kind kind, unsigned flags, size_t size, CUdeviceptr *out)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(out && (size || kind == US_MEMORY_HOST), INVALID_VALUE);
    US_TRY(us_cu_forbid_unsafe_call());
    *out = 0;
    us_cu_allocation model = {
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
    us_cu_allocation *found = us_cu_find(US_CU_MEMORY, us_cu_pointer(address));
    US_CU_REQUIRE(found && is_host == (found->kind == US_MEMORY_HOST) && !found->is_registered,
                  INVALID_VALUE);
    US_TRY(us_cu_forbid_unsafe_call());
    if (found->object.context) {
        US_TRY(us_cu_wait_for_context(found->object.context));
        US_CU_REQUIRE(found == us_cu_find(US_CU_MEMORY, us_cu_pointer(address)), INVALID_VALUE);
        US_TRY(us_cu_mark_everything(context, &found->last_use));
    }
    return free_for_program(found);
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
    *out = 0;
    if (!size)
        return CUDA_SUCCESS;
    if (!pool)
        US_TRY(us_cu_current_pool(stream->object.context->device, &pool));
    US_CU_REQUIRE(us_cu_find(US_CU_POOL, pool), INVALID_VALUE);
    if (stream->capture) {
        CUgraphNodeParams node = {
            CU_GRAPH_NODE_TYPE_MEM_ALLOC,
            .alloc = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE,
                                                 .id = pool->device}},
                      .bytesize = size}};
        US_TRY(us_cu_describe_and_put(stream, &node));
        *out = node.alloc.dptr;
        return CUDA_SUCCESS;
    }
    US_TRY(us_cu_pool_take(pool, size));
    CUresult result =
        allocate((us_cu_allocation){.kind = US_MEMORY_DEVICE, .device = pool->device, .pool = pool},
                 size, out);
    if (result != CUDA_SUCCESS)
        us_cu_pool_give(pool, size);
    return result;
}

CUresult us_cu_free_in_order(CUstream stream, CUdeviceptr address)
{
    if (!address)
        return CUDA_SUCCESS;
    if (stream->capture)
        return us_cu_describe_and_put(
            stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEM_FREE, .free = {address}});
    us_cu_allocation *found = us_cu_find(US_CU_MEMORY, us_cu_pointer(address));
    US_CU_REQUIRE(found && found->kind == US_MEMORY_DEVICE, INVALID_VALUE);
    US_TRY(us_cu_follow(stream, NULL));
    us_marker_assign(&found->last_use, stream->last);
    return free_for_program(found);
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

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    US_CU_ENTER_CONTEXT(context);
    uintptr_t start = (uintptr_t)p;
    US_CU_REQUIRE(p && start + bytesize > start && !us_allocation_find(start) &&
                      Flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY,
                  INVALID_VALUE);
    US_CU_REQUIRE(!us_cu_find_range(US_CU_MEMORY, start, bytesize), HOST_MEMORY_ALREADY_REGISTERED);
    US_CU_REQUIRE(us_plain_memory_is_mapped(&(us_box){.offset = start, .extent = {bytesize, 1, 1}}),
                  INVALID_VALUE);
    US_TRY(us_cu_result(
        us_registered_add(us_cu_unit(context->device), p, bytesize, us_engine_origin()),
        "cuMemHostRegister"));
    return adopt((us_cu_allocation){.object.context = context,
                                    .kind = US_MEMORY_HOST,
                                    .device = context->device,
                                    .flags = Flags | CU_MEMHOSTREGISTER_DEVICEMAP,
                                    .is_registered = true},
                 start, bytesize);
}

CUresult cuMemHostUnregister(void *p)
{
    US_CU_ENTER_CONTEXT(context);
    US_TRY(us_cu_wait_for_context(context));
    us_cu_allocation *found = us_cu_allocation_at((uintptr_t)p);
    US_CU_REQUIRE(found && found->is_registered, HOST_MEMORY_NOT_REGISTERED);
    US_CU_REQUIRE(found->object.start == (uintptr_t)p, INVALID_VALUE);
    us_cu_destroy(found);
    return CUDA_SUCCESS;
}

static const us_cu_allocation *pinned_at(const void *pointer)
{
    const us_cu_allocation *found = us_cu_allocation_at((uintptr_t)pointer);
    return found && found->kind == US_MEMORY_HOST ? found : NULL;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    US_CU_ENTER_CONTEXT(context);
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
