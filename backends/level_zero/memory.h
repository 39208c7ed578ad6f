/* memory.h: allocations and their residency, peer access, and virtual memory.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/device.h"

ur_result_t us_ze_allocate(us_unit *unit, const us_allocation_request *request, void **out);
void us_ze_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin);
uint64_t us_ze_free_bytes(us_unit *unit);

/* Pinned host memory for the backend's own copies; zeMemFree frees it. */
ur_result_t us_ze_allocate_staging(size_t size, void **out);

/* The unit whose device memory holds `address`; NULL for any other memory. */
us_unit *us_ze_owner_of(const void *address);
/* The same, but also for shared memory that was allocated for a unit, and with no guess where the
 * driver fails. */
ur_result_t us_ze_home_of(const void *address, us_unit **out);
bool us_ze_is_shared(const void *address);

extern const us_peer_ops us_ze_peers;
extern const us_virtual_memory_ops us_ze_virtual_memory;
