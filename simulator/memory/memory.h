/* memory.h: allocating and freeing, and each device's account. These are us_backend's.
 *
 * Threads: any call, from any thread, without the lock unless it says so. */
#pragma once
#include "simulator/allocation.h"

ur_result_t us_sim_allocate(us_unit *unit, const us_allocation_request *request, void **out);
void us_sim_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin);
void us_sim_free_after(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                       us_marker *after, us_origin *origin);
uint64_t us_sim_free_bytes(us_unit *unit);
bool us_sim_memory_is_small(void); /* see US_FACT_SMALL_ALLOCATIONS */

/* Memory that is in no account and counts as written; us_memory_drop ends it. It holds a program's
 * variables, or is a reservation of addresses. NULL without memory. */
us_allocation *us_memory_unaccounted(us_unit *unit, const us_allocation_request *request);
void us_memory_drop(us_allocation *allocation);

/* The rest need the lock. A NULL unit stands for the host. */
ur_result_t us_memory_charge(us_unit *unit, uint64_t size);
void us_memory_refund(us_unit *unit, uint64_t size);
/* Drops what was freed before command number `oldest_unfinished` was submitted. */
void us_memory_reclaim(uint64_t oldest_unfinished);
/* Whether the host could race with a kernel on any live allocation. */
bool us_memory_any_guarded(void);

extern const us_virtual_memory_ops us_sim_virtual_memory;
