/* callbacks.h: urEventSetCallback.
 *
 * Threads: a callback runs inside that call if its status has been reached, and otherwise on a
 * worker, with no lock held. */
#pragma once
#include <ur_api.h>

/* Of an event that has ended: blocks until its callbacks have returned, unless called from one. */
void us_callbacks_wait(ur_event_handle_t event);
