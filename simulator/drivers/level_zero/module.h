/* module.h: modules, as built code of the engine.
 *
 * Threads: with the driver's lock held. */
#pragma once
#include "compiler/module.h"
#include "simulator/drivers/level_zero/binary.h"
#include "simulator/drivers/level_zero/memory.h"

/* Counted: modules that were linked together share one, and so their variables. */
typedef struct {
    uint32_t references;
    us_code *code;
    us_instance *instance;
} ze_program;

struct _ze_module_handle_t {
    ze_object object;
    ze_device_handle_t device;
    ze_binary binary;
    us_module *index;    /* of the module alone, for its kernels' names */
    ze_program *program; /* NULL while it has unresolved imports */
    bool is_used;        /* it has handed out a kernel or an address, so it keeps its program */
};
