/* turns.h: lets an observer tell whether the items that take turns on a thread get anywhere. Their
 * state is in memory, so the thread's registers do not show it. */
#pragma once
#include <stdint.h>

/* A hash of the state of this thread's group, if all its items have been waiting at some moment
 * since the last call; else 0. Safe in a signal handler. */
uint64_t us_turns_sample(void);
