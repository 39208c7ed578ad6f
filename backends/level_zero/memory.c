#include "backends/level_zero/memory.h"

#include "support/numbers.h"

#include <search.h>
#include <stdlib.h>

/* Level Zero has no switch for peer access: a peer's kernels may touch what is resident on it. So
 * device memory is listed, and made resident wherever access to its owner is enabled. */
typedef struct {
    void *start;
    size_t size;
    us_unit *owner;
} block;

typedef struct grant {
    struct grant *next;
    us_unit *from, *to;
} grant;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks;
static grant *grants;

static int compare(const void *a, const void *b)
{
    return us_compare((uintptr_t)((const block *)a)->start, (uintptr_t)((const block *)b)->start);
}

static ur_result_t make_resident(const block *memory, const us_unit *unit)
{
    return ZE(ContextMakeMemoryResident, us_ze.context, unit->device, memory->start, memory->size);
}

static ur_result_t list_block(block memory)
{
    block *listed = malloc(sizeof *listed);
    if (listed)
        *listed = memory;
    if (!listed || !tsearch(listed, &blocks, compare)) {
        free(listed);
        return us_core_no_memory("a list of allocations");
    }
    memory.owner->allocated_bytes += memory.size;
    /* This is also where a driver that commits lazily finds that the device is full. */
    US_TRY(make_resident(&memory, memory.owner));
    for (const grant *at = grants; at; at = at->next)
        if (at->to == memory.owner)
            US_TRY(make_resident(&memory, at->from));
    return UR_RESULT_SUCCESS;
}

static const ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};

ur_result_t us_ze_allocate_staging(size_t size, void **out)
{
    return ZE(MemAllocHost, us_ze.context, &on_host, size, 0, out);
}

ur_result_t us_ze_allocate(us_unit *unit, const us_allocation_request *request, void **out)
{
    static const ze_device_mem_alloc_desc_t on_device = {
        .stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    size_t size = request->size, alignment = request->alignment;
    if (request->kind == US_MEMORY_HOST)
        return ZE(MemAllocHost, us_ze.context, &on_host, size, alignment, out);
    if (size > unit->info.max_allocation_bytes)
        return us_core->fail(UR_RESULT_ERROR_INVALID_USM_SIZE, 0,
                             "%s allocates at most %zu bytes at once", unit->info.name,
                             (size_t)unit->info.max_allocation_bytes);
    US_TRY(request->kind == US_MEMORY_SHARED
               ? ZE(MemAllocShared, us_ze.context, &on_device, &on_host, size, alignment,
                    unit->device, out)
               : ZE(MemAllocDevice, us_ze.context, &on_device, size, alignment, unit->device, out));
    if (request->kind == US_MEMORY_SHARED) {
        unit->allocated_bytes += size;
        return UR_RESULT_SUCCESS;
    }
    pthread_mutex_lock(&lock);
    ur_result_t result = list_block((block){*out, size, unit});
    pthread_mutex_unlock(&lock);
    if (result != UR_RESULT_SUCCESS)
        us_ze_free(unit, request->kind, *out, size, NULL);
    return result;
}

void us_ze_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin)
{
    (void)origin;
    pthread_mutex_lock(&lock);
    block **found = (block **)tfind(&(block){.start = memory}, &blocks, compare);
    block *listed = found ? *found : NULL;
    if (listed)
        tdelete(listed, &blocks, compare);
    pthread_mutex_unlock(&lock);
    /* Device memory that is not listed was adopted, and never counted. */
    if (listed || kind == US_MEMORY_SHARED)
        unit->allocated_bytes -= size;
    free(listed);
    ze.MemFree(us_ze.context, memory);
}

/* Only the separate Sysman API knows what other processes hold. */
uint64_t us_ze_free_bytes(us_unit *unit)
{
    return unit->info.memory_bytes - us_min(unit->allocated_bytes, unit->info.memory_bytes);
}

static ze_memory_type_t type_of(const void *address, ze_device_handle_t *device)
{
    ze_memory_allocation_properties_t memory = {.stype =
                                                    ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    return ze.MemGetAllocProperties(us_ze.context, address, &memory, device) == ZE_RESULT_SUCCESS
               ? memory.type
               : ZE_MEMORY_TYPE_UNKNOWN;
}

us_unit *us_ze_owner_of(const void *address)
{
    ze_device_handle_t device = NULL;
    return type_of(address, &device) == ZE_MEMORY_TYPE_DEVICE ? us_ze_unit_of(device) : NULL;
}

ur_result_t us_ze_home_of(const void *address, us_unit **out)
{
    ze_memory_allocation_properties_t memory = {.stype =
                                                    ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t device = NULL;
    US_TRY(ZE(MemGetAllocProperties, us_ze.context, address, &memory, &device));
    bool has_home = memory.type == ZE_MEMORY_TYPE_DEVICE || memory.type == ZE_MEMORY_TYPE_SHARED;
    *out = has_home ? us_ze_unit_of(device) : NULL;
    return UR_RESULT_SUCCESS;
}

bool us_ze_is_shared(const void *address)
{
    return type_of(address, NULL) == ZE_MEMORY_TYPE_SHARED;
}

typedef struct {
    const grant *grant;
    ur_result_t result;
} walk;

static void extend_residency(const void *node, VISIT visit, void *closure)
{
    const block *memory = *(const block *const *)node;
    walk *w = closure;
    if ((visit == postorder || visit == leaf) && memory->owner == w->grant->to &&
        w->result == UR_RESULT_SUCCESS)
        w->result = make_resident(memory, w->grant->from);
}

static ur_result_t enable(us_unit *from, us_unit *to)
{
    grant *added = malloc(sizeof *added);
    if (!added)
        return us_core_no_memory("peer access");
    *added = (grant){grants, from, to};
    walk w = {added, UR_RESULT_SUCCESS};
    twalk_r(blocks, extend_residency, &w);
    if (w.result == UR_RESULT_SUCCESS)
        grants = added;
    else
        free(added);
    return w.result;
}

/* Nothing is evicted, since a copy of the peer's may be in flight. */
static void disable(const us_unit *from, const us_unit *to)
{
    grant **link = &grants;
    while (*link && ((*link)->from != from || (*link)->to != to))
        link = &(*link)->next;
    grant *removed = *link;
    if (removed)
        *link = removed->next;
    free(removed);
}

static ur_result_t set_access(us_unit *from, us_unit *to, bool enabled)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&lock);
    if (enabled)
        result = enable(from, to);
    else
        disable(from, to);
    pthread_mutex_unlock(&lock);
    return result;
}

const us_peer_ops us_ze_peers = {us_ze_link, set_access};
