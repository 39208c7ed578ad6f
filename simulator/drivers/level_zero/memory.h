/* memory.h: contexts, and what the driver knows of an allocation beyond what the engine does.
 *
 * Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/device.h"

struct _ze_context_handle_t {
    ze_object object;
    uint64_t devices; /* bit d: unit d */
};

/* Checks a device's handle, and that the context was created for it. */
ze_result_t ze_check_device(ze_context_handle_t context, ze_device_handle_t device);

/* Refuses memory that belongs to another context, or that `device` cannot reach. The engine
 * judges all other pointers. */
ze_result_t ze_check_reach(ze_context_handle_t context, ze_device_handle_t device,
                           const void *pointer);

bool ze_is_host_readable(const void *pointer);

/* The flag of indirect access that `device` needs to follow this pointer; 0 if it needs none. */
ze_kernel_indirect_access_flags_t ze_residency_needed(ze_device_handle_t device,
                                                      const void *pointer);
