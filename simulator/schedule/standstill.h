/* standstill.h: whether the process can never go on, judged by its state and not by the clock. */
#pragma once
#include "simulator/report/origin.h"

/* True if each other thread either waits, with no time limit, for a thread of this process, or
 * goes round a loop of a kernel in which its registers only ever repeat. Loops are looked for only
 * with `kernels_run`, which takes a moment. Threads: one at a time. */
bool us_process_stands_still(bool kernels_run);

/* The stacks of the blocked threads of the last standstill, interned. Returns how many. */
size_t us_standstill_stacks(us_origin **stacks, size_t capacity);
