/* module.h: modules, as built code of the engine.
 *
 * Threads: with the driver's lock held. */
#pragma once
#include "compiler/module.h"
#include "simulator/drivers/level_zero/binary.h"
#include "simulator/drivers/level_zero/memory.h"

struct _ze_module_handle_t {
    ze_object object;
    ze_device_handle_t device;
    ze_binary binary;
    us_module *index; /* of the module alone, for its kernels' names */
    /* NULL while it has unresolved imports. Modules that were linked together share one. */
    us_engine_code *program;
    bool is_used; /* it has handed out a kernel or an address, so it keeps its program */
};
