/* standstill.h: whether the process can never go on, judged by its state and not by the clock. */
#pragma once
#include <stdbool.h>

/* True if each other thread either waits, with no time limit, for a thread of this process, or
 * goes round a loop of a kernel in which its registers only ever repeat. Loops are looked for only
 * with `kernels_run`, which takes a moment. Threads: one at a time. */
bool us_process_stands_still(bool kernels_run);
