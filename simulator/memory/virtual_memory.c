/* A reservation is one allocation, and physical memory is mirrored over its alias. */
#include "backends/native_cpu/pages.h"
#include "simulator/memory/memory.h"
#include "simulator/state.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { GRANULARITY = 2 << 20 };

struct us_physical {
    us_unit *unit;
    size_t size;
    uint8_t *pages;
};

static size_t granularity(us_unit *unit)
{
    (void)unit;
    return GRANULARITY;
}

static ur_result_t reserve(us_unit *unit, const void *hint, size_t size, void **out)
{
    (void)hint;
    us_allocation *allocation = us_memory_unaccounted(
        unit, &(us_allocation_request){US_MEMORY_DEVICE, size, GRANULARITY, true, NULL});
    if (!allocation)
        return us_sim_out_of_memory();
    allocation->is_reservation = true;
    *out = (void *)allocation->base;
    return UR_RESULT_SUCCESS;
}

static void unreserve(us_unit *unit, void *start, size_t size)
{
    (void)unit, (void)size;
    us_memory_drop(us_allocation_find((uintptr_t)start));
}

static void physical_destroy(us_physical *physical)
{
    us_sim_lock();
    us_memory_refund(physical->unit, physical->size);
    us_sim_unlock();
    us_pages_release(physical->pages, physical->size);
    free(physical);
}

static ur_result_t physical_create(us_unit *unit, size_t size, us_physical **out)
{
    us_physical *physical = malloc(sizeof *physical);
    uint8_t *pages = us_pages_create(size);
    us_sim_lock();
    ur_result_t result = physical && pages ? us_memory_charge(unit, size) : us_sim_out_of_memory();
    us_sim_unlock();
    if (result == UR_RESULT_SUCCESS && physical) {
        *physical = (us_physical){unit, size, pages};
        *out = physical;
        return result;
    }
    if (pages)
        us_pages_release(pages, size);
    free(physical);
    return result;
}

static void *alias_of(const void *start)
{
    const us_allocation *allocation = us_allocation_find((uintptr_t)start);
    return allocation->alias + ((uintptr_t)start - allocation->base);
}

static ur_result_t open_alias(bool replaced, const void *start, size_t size)
{
    if (replaced && us_pages_protect(alias_of(start), size, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE))
        return UR_RESULT_SUCCESS;
    return us_sim.host.fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, errno, "cannot change a mapping: %s",
                            strerror(errno));
}

static ur_result_t map(us_unit *unit, void *start, size_t size, us_physical *physical,
                       size_t offset)
{
    (void)unit;
    return open_alias(us_pages_mirror(alias_of(start), physical->pages + offset, size), start,
                      size);
}

static ur_result_t unmap(us_unit *unit, void *start, size_t size)
{
    (void)unit;
    return open_alias(us_pages_unmirror(alias_of(start), size), start, size);
}

/* The core keeps the flags for queries. The alias stays open, or a kernel's bug would crash us. */
static ur_result_t set_access(us_unit *unit, void *start, size_t size,
                              ur_virtual_mem_access_flags_t access)
{
    (void)unit, (void)start, (void)size, (void)access;
    return UR_RESULT_SUCCESS;
}

const us_virtual_memory_ops us_sim_virtual_memory = {
    granularity, reserve, unreserve, physical_create, physical_destroy, map, unmap, set_access,
};
