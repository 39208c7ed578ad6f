#include "simulator/memory/memory.h"

#include "simulator/hazard/host_access.h"
#include "simulator/hazard/races.h"
#include "simulator/kernel/checks.h"
#include "simulator/memory/address_space.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/schedule/stream.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <sys/sysinfo.h>

static struct {
    uint64_t requests, host_bytes, guarded_count;
    us_allocation *oldest_freed, *latest_freed; /* which commands may still use */
    atomic_bool had_large;
} memory;

/* ThreadSanitizer does the program's atomics under a lock, which a fault's handler would need. */
extern void __tsan_init(void) __attribute__((weak, visibility("default"))); // NOLINT

static us_view view_for(us_memory_kind kind, bool for_buffer)
{
    if (kind == US_MEMORY_DEVICE)
        return US_CHECKING(HOST_ACCESS) ? US_VIEW_HIDDEN : US_VIEW_PLAIN;
    return US_CHECKING(HOST_RACE) && !for_buffer && !__tsan_init ? US_VIEW_GUARDED : US_VIEW_PLAIN;
}

/* The machine's host is taken to be as large as this one, or as all its devices together. */
static uint64_t host_capacity(void)
{
    static uint64_t capacity;
    struct sysinfo host;
    if (!capacity && sysinfo(&host) == 0) {
        for (uint32_t i = 0; i < us_sim.settings.machine.device_count; i++)
            capacity += us_sim.units[i].info.memory_bytes;
        capacity = us_max(capacity, (uint64_t)(host.totalram + host.totalswap) * host.mem_unit);
    }
    return capacity;
}

ur_result_t us_memory_charge(us_unit *unit, uint64_t size)
{
    ur_result_t exhausted =
        unit ? UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY : UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    uint64_t *used = unit ? &unit->used_bytes : &memory.host_bytes;
    uint64_t left = (unit ? unit->info.memory_bytes : host_capacity()) - *used;
    if (unit && unit->lost)
        return us_sim.host.fail(UR_RESULT_ERROR_DEVICE_LOST, 0, "device %u was lost by --fail",
                                unit->index);
    if (++memory.requests == us_sim.settings.faults.allocation)
        return us_sim.host.fail(exhausted, 0, "allocation %" PRIu64 " fails by --fail",
                                memory.requests);
    if (size > left && unit)
        return us_sim.host.fail(exhausted, 0,
                                "device %u has %" PRIu64 " of its %" PRIu64
                                " bytes free, too few for %" PRIu64,
                                unit->index, left, unit->info.memory_bytes, size);
    if (size > left)
        return us_sim.host.fail(exhausted, 0,
                                "the host has too little memory for %" PRIu64 " bytes", size);
    *used += size;
    return UR_RESULT_SUCCESS;
}

void us_memory_refund(us_unit *unit, uint64_t size)
{
    *(unit ? &unit->used_bytes : &memory.host_bytes) -= size;
}

static us_allocation *create(uint32_t device, const us_allocation_request *request)
{
    us_view view = view_for(request->kind, request->for_buffer);
    us_allocation *allocation = us_slot_take(view, request->size, request->alignment);
    if (!allocation)
        return NULL;
    allocation->kind = request->kind;
    allocation->device = device;
    allocation->for_buffer = request->for_buffer;
    allocation->starts_defined = request->kind != US_MEMORY_DEVICE ||
                                 (us_sim.settings.machine.gpu_aware_mpi && !request->for_buffer);
    allocation->made_at = request->origin;
    if (request->size > INT32_MAX)
        memory.had_large = true;
    memory.guarded_count += view == US_VIEW_GUARDED;
    us_host_access_arm();
    return allocation;
}

ur_result_t us_sim_allocate(us_unit *unit, const us_allocation_request *request, void **out)
{
    const uint32_t device = unit->index;
    us_unit *account = request->kind == US_MEMORY_HOST ? NULL : unit;
    if (request->kind != US_MEMORY_HOST && request->size > unit->info.max_allocation_bytes &&
        request->size <= unit->info.memory_bytes)
        return us_sim.host.fail(UR_RESULT_ERROR_INVALID_USM_SIZE, 0,
                                "device %u allocates at most %" PRIu64 " bytes at once",
                                unit->index, unit->info.max_allocation_bytes);
    us_sim_lock();
    ur_result_t result = us_memory_charge(account, request->size);
    us_allocation *allocation = result == UR_RESULT_SUCCESS ? create(device, request) : NULL;
    if (result == UR_RESULT_SUCCESS && !allocation) {
        us_memory_refund(account, request->size);
        result =
            us_sim.host.fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0,
                             "the simulator cannot reserve addresses for %zu bytes", request->size);
    }
    us_sim_unlock();
    *out = allocation ? (void *)allocation->base : NULL;
    return result;
}

us_allocation *us_memory_unaccounted(us_unit *unit, const us_allocation_request *request)
{
    us_sim_lock();
    us_allocation *allocation = create(unit->index, request);
    if (allocation)
        allocation->starts_defined = true;
    us_sim_unlock();
    return allocation;
}

static void mark_freed(us_allocation *allocation, us_origin *origin)
{
    allocation->freed_at = origin;
    allocation->freed_after = us_sim.submitted;
    allocation->next = NULL;
    *(memory.oldest_freed ? &memory.latest_freed->next : &memory.oldest_freed) = allocation;
    memory.latest_freed = allocation;
    us_memory_reclaim(us_scheduler_oldest_unfinished());
}

void us_memory_reclaim(uint64_t oldest_unfinished)
{
    while (memory.oldest_freed && memory.oldest_freed->freed_after < oldest_unfinished) {
        us_allocation *allocation = memory.oldest_freed;
        memory.oldest_freed = allocation->next;
        memory.guarded_count -= us_slot_view(allocation) == US_VIEW_GUARDED;
        us_host_access_settle();
        us_history_destroy(allocation);
        us_checks_release(allocation);
        us_slot_retire(allocation);
    }
}

void us_memory_drop(us_allocation *allocation)
{
    us_sim_lock();
    mark_freed(allocation, NULL);
    us_sim_unlock();
}

static void free_locked(us_allocation *allocation, us_origin *origin)
{
    us_memory_refund(allocation->kind == US_MEMORY_HOST ? NULL : &us_sim.units[allocation->device],
                     allocation->size);
    mark_freed(allocation, origin);
}

void us_sim_free(us_unit *unit, us_memory_kind kind, void *memory_start, size_t size,
                 us_origin *origin)
{
    (void)unit, (void)kind, (void)size;
    us_allocation *allocation = us_allocation_find((uintptr_t)memory_start);
    us_sim_lock();
    if (origin && !allocation->for_buffer)
        us_races_host_free(allocation, origin);
    free_locked(allocation, origin);
    us_sim_unlock();
}

void us_sim_free_after(us_unit *unit, us_memory_kind kind, void *memory_start, size_t size,
                       us_marker *after, us_origin *origin)
{
    (void)kind, (void)size;
    us_allocation *allocation = us_allocation_find((uintptr_t)memory_start);
    us_sim_lock();
    us_stream_order_free(unit, allocation, after, origin);
    free_locked(allocation, origin);
    us_sim_unlock();
}

uint64_t us_sim_free_bytes(us_unit *unit)
{
    us_sim_lock();
    uint64_t left = unit->info.memory_bytes - unit->used_bytes;
    us_sim_unlock();
    return left;
}

bool us_sim_memory_is_small(void)
{
    /* Under a simulated driver there are no buffers. */
    return !memory.had_large &&
           !(us_sim.host.has_large_host_buffer && us_sim.host.has_large_host_buffer());
}

bool us_memory_any_guarded(void)
{
    return memory.guarded_count > 0;
}
