/* merged_adds.h: each thread's own copies of the small arrays that a kernel only adds to; see
 * us_cpu_traits.merged_adds.
 *
 * Threads: us_merged_args from the thread in that seat; the others from the launch's owner. */
#pragma once
#include "backends/native_cpu/launch.h"

typedef struct us_merged_adds us_merged_adds;

/* NULL without memory, or if one of the arrays has been freed. */
us_merged_adds *us_merged_begin(const us_cpu_launch *launch, unsigned seats);
/* Arguments that point to the seat's copies; NULL without memory. */
const void *us_merged_args(us_merged_adds *merged, unsigned seat);
/* Adds all copies to the arrays, and frees everything. */
void us_merged_end(us_merged_adds *merged);
