/* cooperation.h: runs the groups of a cooperative launch.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "backends/native_cpu/pool.h"

/* As us_pool_run_together, but after any other such loop with the same `variables` has ended: the
 * barrier across groups keeps its count among a program's variables. */
bool us_cooperate(const us_pool_loop *groups, const void *variables);
