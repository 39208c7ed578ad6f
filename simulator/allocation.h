/* allocation.h: the simulator's memory, and the table that finds an allocation by address.
 *
 * Each allocation lies alone in a slot, with unused space before and after it. A pointer anywhere
 * in the slot finds the allocation, so one that has left its bounds is still traced to them.
 *
 * Ownership: a us_allocation is never unmapped. A freed one keeps its slot for a long time, and
 * its contents and shadows until the commands submitted before the free have run.
 * Threads: any call, from any thread. us_allocation_find takes no lock. */
#pragma once
#include "runtime/backend.h"

#include <stdatomic.h>

#define US_NEVER UINT64_MAX

typedef struct us_shadows us_shadows; /* defined by simulator/kernel/ */
typedef struct us_history us_history; /* defined by simulator/hazard/ */

typedef struct us_allocation {
    uintptr_t base; /* the program's address, aligned to a page; it may be protected */
    uint64_t size;
    /* The same bytes, never protected. Kernels and copies must use these. They are zero until
     * written, and are committed when touched. Equal to `base` when no check is on. */
    uint8_t *alias;
    us_memory_kind kind;
    uint32_t device;     /* the owner; for host memory, the device that was named */
    bool for_buffer;     /* any device may touch it, and its free is never a race */
    bool is_reservation; /* of addresses for virtual memory; it counts as `for_buffer` */
    bool starts_defined; /* the host can write it, or it holds a program's variables */
    us_origin *made_at, *freed_at;
    _Atomic uint64_t freed_after; /* the last command submitted before the free, or US_NEVER */
    us_shadows *_Atomic shadows;  /* NULL at first */

    us_history *history;
    struct us_region *region;
    struct us_allocation *next; /* in the one list that holds it after its free */
} us_allocation;

/* The allocation, live or freed, whose slot holds `address`; NULL for plain host memory. */
us_allocation *us_allocation_find(uintptr_t address);

/* Host memory of the program's own that a vendor driver has registered, and that holds `address`;
 * or NULL. Kernels reach it as an allocation with no slot, and to copies it stays plain memory. */
us_allocation *us_registered_find(uintptr_t address);

static inline us_allocation *us_allocation_for_kernel(uintptr_t address)
{
    us_allocation *allocation = us_allocation_find(address);
    return allocation ? allocation : us_registered_find(address);
}

static inline bool us_allocation_holds(const us_allocation *allocation, uintptr_t address,
                                       uint64_t size)
{
    return size <= allocation->size && address - allocation->base <= allocation->size - size;
}
