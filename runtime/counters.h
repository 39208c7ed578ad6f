/* counters.h: what urAdapterGetCounterExp reads.
 *
 * Threads: any. */
#pragma once
#include <stdatomic.h>
#include <understudy.h>

enum { US_COUNTER_COUNT = UR_EXP_COUNTER_MIGRATED_BYTES + 1 };

extern _Atomic uint64_t us_counters[US_COUNTER_COUNT];

static inline void us_count(ur_exp_counter_t counter, int64_t change)
{
    atomic_fetch_add_explicit(&us_counters[counter], (uint64_t)change, memory_order_relaxed);
}
