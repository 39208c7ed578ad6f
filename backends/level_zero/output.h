/* output.h: makes the driver write what kernels have printed.
 *
 * It may hold that back until the host waits for the launch's own event. A query, or a wait for a
 * later event, is not enough.
 * Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/marker.h"
#include "backends/level_zero/module.h"

static inline bool us_ze_prints(const us_work *work)
{
    return work->kind == US_WORK_LAUNCH && work->launch.function->info.prints;
}

/* Keeps the marker of such a launch until its output has been written. */
void us_ze_expect_output(us_marker *launch);
/* Of all launches that have ended. */
void us_ze_write_output(void);
