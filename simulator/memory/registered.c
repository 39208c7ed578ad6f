/* registered.c: the program's own host memory, once a vendor driver has opened it to kernels.
 *
 * Each range takes the record of a small allocation, and points that at itself. */
#include "simulator/memory/memory.h"
#include "simulator/simulator.h"
#include "simulator/state.h"

#include <search.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *ranges;
static _Atomic size_t range_count;

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const us_allocation *a = left, *b = right;
    return (a->base >= b->base + b->size) - (b->base >= a->base + a->size);
}

us_allocation *us_registered_find(uintptr_t address)
{
    if (!range_count || address == UINTPTR_MAX)
        return NULL;
    pthread_mutex_lock(&lock);
    void **node = (void **)tfind(&(us_allocation){.base = address, .size = 1}, &ranges, compare);
    us_allocation *found = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    return found;
}

ur_result_t us_registered_add(us_unit *unit, void *start, size_t size, us_origin *origin)
{
    us_allocation *range =
        us_memory_unaccounted(unit, &(us_allocation_request){US_MEMORY_HOST, 1, 1, true, origin});
    if (!range)
        return us_sim_out_of_memory();
    range->base = (uintptr_t)start;
    range->alias = start;
    range->size = size;
    range->for_buffer = false;
    pthread_mutex_lock(&lock);
    bool added = tsearch(range, &ranges, compare);
    range_count += added;
    pthread_mutex_unlock(&lock);
    if (added)
        return UR_RESULT_SUCCESS;
    us_memory_drop(range);
    return us_sim_out_of_memory();
}

void us_registered_remove(void *start)
{
    us_allocation *range = us_registered_find((uintptr_t)start);
    pthread_mutex_lock(&lock);
    tdelete(range, &ranges, compare);
    range_count--;
    pthread_mutex_unlock(&lock);
    us_memory_drop(range);
}
