/* module.h: built programs. An instance is one module of the driver, with its own variables.
 *
 * The driver tells nothing of a kernel's parameters but their number, so SPIR-V is also indexed
 * here. Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/device.h"
#include "compiler/module.h"

typedef struct us_ze_kernel us_ze_kernel;

struct us_instance {
    us_code *code;
    us_unit *unit;
    ze_module_handle_t module;
    us_ze_kernel *_Atomic kernels[]; /* by the function's index; made on first use */
};

struct us_function {
    us_code *code;
    uint32_t index;
    const char *name;
    bool is_described;
    us_kernel_info info;
    us_param *own_params; /* unless the index has them */
};

struct us_code {
    us_module *index;   /* NULL for a vendor's binary */
    us_instance *first; /* from the build; NULL if that was partial */
    bool first_is_taken, borrows_module;
    pthread_mutex_t lock; /* for what is made on first use */
    us_bytes binary;
    us_function *functions;
    uint32_t function_count;
    struct us_ze_owned_kernel *owned_kernels;
};

ur_result_t us_ze_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out);
ur_result_t us_ze_code_adopt(us_unit *unit, ur_native_handle_t native, bool owned, us_code **out);
/* The program has handed over a kernel of this code, to be destroyed with it. */
ur_result_t us_ze_code_own_kernel(us_code *code, ze_kernel_handle_t kernel);
void us_ze_code_destroy(us_code *code);
const char *us_ze_code_kernel_name(us_code *code, uint32_t index);

ur_result_t us_ze_instance_load(us_unit *unit, us_code *code, us_instance **out);
void us_ze_instance_unload(us_instance *instance);
ur_result_t us_ze_instance_variable(us_instance *instance, const char *name, void **address,
                                    size_t *size);
