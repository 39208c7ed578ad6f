/* kernel.h: a kernel with its arguments and its group size, which a launch copies.
 *
 * Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/module.h"

struct _ze_kernel_handle_t {
    ze_object object;
    us_function *function;
    const us_kernel_info *info;
    uint32_t group_size[3], offset[3];
    ze_kernel_indirect_access_flags_t indirect;
    bool forces_residency;
    bool *is_set; /* for each parameter */
    _Alignas(US_ARGS_ALIGN) uint8_t args[];
};
