/* program.h: built programs and their kernels. The us_sim_ calls are us_backend's.
 *
 * Threads: any call, from any thread, without the simulator's lock. */
#pragma once
#include "backends/native_cpu/kernel.h"
#include "simulator/allocation.h"

struct us_function {
    us_code *code;
    uint32_t index;
    const char *name; /* interned */
    const us_kernel_info *info;
};

struct us_instance {
    us_code *code;
    us_allocation *variables; /* NULL if it has none */
};

/* The checks that are compiled into kernels. */
uint32_t us_kernel_checks(void);
/* The function as it runs on this unit. */
ur_result_t us_function_kernel(us_function *function, const us_unit *unit, us_log *log,
                               us_jit_kernel **out);

ur_result_t us_sim_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out);
void us_sim_code_destroy(us_code *code);
const char *us_sim_code_kernel_name(us_code *code, uint32_t index);
ur_result_t us_sim_code_function(us_code *code, uint32_t index, us_function **function,
                                 const us_kernel_info **info);
ur_result_t us_sim_instance_load(us_unit *unit, us_code *code, us_instance **out);
void us_sim_instance_unload(us_instance *instance);
ur_result_t us_sim_instance_variable(us_instance *instance, const char *name, void **address,
                                     size_t *size);
