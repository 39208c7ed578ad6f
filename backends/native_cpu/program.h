/* program.h: a module, with the kernels that have been asked of it.
 *
 * Ownership: the program owns its module and its kernels.
 * Threads: any call, from any thread. */
#pragma once
#include "backends/native_cpu/kernel.h"

typedef struct us_cpu_program us_cpu_program;

/* On failure *out is NULL and the log says why. */
ur_result_t us_cpu_program_create(const us_build *build, us_log *log, us_cpu_program **out);
void us_cpu_program_destroy(us_cpu_program *program); /* NULL is allowed */

us_module *us_cpu_program_module(us_cpu_program *program);

/* The same kernel for the same index, checks and sub-group size, so its code is shared. */
ur_result_t us_cpu_program_kernel(us_cpu_program *program, uint32_t index,
                                  const us_cpu_settings *settings, us_log *log,
                                  us_jit_kernel **out);
