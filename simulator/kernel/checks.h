/* checks.h: runs kernels that have checks compiled in, and keeps track of which bytes are defined.
 *
 * Ownership: all arguments are borrowed for the call.
 * Threads: any call, from any thread; launches and copies may overlap, also on one allocation. */
#pragma once
#include "backends/native_cpu/launch.h"
#include "simulator/finding.h"

/* For us_cpu_settings.resolve: the functions that checked code imports. */
void *us_checks_resolve(const char *name);

/* Stands in for us_cpu_run, and reports what it finds. The launch's kernel was created with
 * `checks`, which is not 0. Of `schedule`, which may be NULL, all but `before` and `after` is
 * used. With US_CHECKS_FOOTPRINT, appends the launch's touches to `footprint`. */
ur_result_t us_checks_run(const us_cpu_launch *cpu, uint32_t checks, const us_actor *actor,
                          const us_cpu_hooks *schedule, us_footprint *footprint, us_log *log);

/* With US_CHECK(UNINITIALIZED_READ), call these before the bytes of a copy or a fill move. Ranges
 * are in bounds. An allocation is NULL for plain host memory. */
void us_checks_copy(us_allocation *to, uint64_t to_offset, us_allocation *from,
                    uint64_t from_offset, uint64_t size);
void us_checks_fill(us_allocation *to, uint64_t offset, uint64_t size);

/* Drops the allocation's shadows, once no command can use it. */
void us_checks_release(us_allocation *allocation);
