/* defaults.h: operations for a backend whose units need no opening, or have no clock of their own.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/backend.h"

ur_result_t us_default_open(us_unit *unit);
void us_default_close(us_unit *unit);
uint64_t us_default_clock(us_unit *unit); /* the host's */
