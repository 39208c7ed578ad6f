/* memory.h: device, pinned, managed and virtual memory. The core pools it.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "backends/cuda/unit.h"

ur_result_t us_cuda_allocate(us_unit *unit, const us_allocation_request *request, void **out);
void us_cuda_free(us_unit *unit, us_memory_kind kind, void *memory, size_t size, us_origin *origin);
uint64_t us_cuda_free_bytes(us_unit *unit);
ur_result_t us_cuda_describe_memory(ur_native_handle_t native, us_unit **unit, size_t *size);

/* Prefetches or advises. What the driver cannot do is left undone. */
void us_cuda_hint(us_unit *unit, CUstream stream, const us_work *work);

extern const us_virtual_memory_ops us_cuda_virtual_memory_ops;
