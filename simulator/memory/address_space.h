/* address_space.h: the slots in which allocations lie.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include "backends/native_cpu/pages.h"
#include "simulator/allocation.h"

typedef enum {
    US_VIEW_PLAIN,  /* one mapping, which is also the alias */
    US_VIEW_HIDDEN, /* the program's addresses are inaccessible, and share nothing with the alias */
    US_VIEW_GUARDED, /* two mappings of the same pages */
    US_VIEW_COUNT,
} us_view;

/* A zeroed record with `base`, `alias` and `size` set, or NULL. */
us_allocation *us_slot_take(us_view view, uint64_t size, size_t alignment);
/* Drops the contents, and keeps the slot from reuse for as long as is affordable. */
void us_slot_retire(us_allocation *allocation);

us_view us_slot_view(const us_allocation *allocation);

/* A forked child gets its own copy of the memory, and takes new slots from new regions. */
void us_slots_before_fork(void);
void us_slots_after_fork(bool in_child);
