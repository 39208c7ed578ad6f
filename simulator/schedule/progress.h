/* progress.h: the watchdog. It keeps the schedule moving while no host thread is in a call, and
 * reports a program that can no longer make progress. */
#pragma once

/* With the simulator's lock held. Does nothing if it runs already. */
void us_watchdog_start(void);
void us_watchdog_after_fork(void);
