/* code.h: the CPU device's programs, kernels and program-scope variables; see us_backend.
 * A us_code is a us_cpu_program, and a us_function a us_jit_kernel. */
#pragma once
#include "backends/native_cpu/launch.h"
#include "runtime/backend.h"

enum { US_CPU_SUB_GROUP_SIZE = 16, US_CPU_MAX_GROUP_ITEMS = 8192 };

ur_result_t us_code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out);
void us_code_destroy(us_code *code);
const char *us_code_kernel_name(us_code *code, uint32_t index);
ur_result_t us_code_function(us_code *code, uint32_t index, us_function **function,
                             const us_kernel_info **info);
void us_code_suggest_local_size(us_unit *unit, us_function *function, us_range *range);

ur_result_t us_instance_load(us_unit *unit, us_code *code, us_instance **out);
void us_instance_unload(us_instance *instance);
ur_result_t us_instance_variable(us_instance *instance, const char *name, void **address,
                                 size_t *size);

/* Translates the core's launch, whose arguments it goes on borrowing, and picks its code. */
ur_result_t us_code_prepare(const us_launch *launch, us_cpu_launch *out);
