/* memory.h: the CPU device's allocations and virtual memory; see us_backend. All kinds of memory
 * are the same here, and count against the machine's. */
#pragma once
#include "runtime/backend.h"

ur_result_t us_memory_allocate(us_unit *unit, const us_allocation_request *request, void **out);
void us_memory_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size,
                    us_origin *origin);
uint64_t us_memory_free_bytes(us_unit *unit);

bool us_memory_is_small(void); /* see US_FACT_SMALL_ALLOCATIONS */

extern const us_virtual_memory_ops us_memory_virtual_ops;
