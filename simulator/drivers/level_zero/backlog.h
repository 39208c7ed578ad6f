/* backlog.h: gives a queue's waits, signals and resets their effect when the queue gets to them.
 *
 * That is at once, unless the queue waits for an event that nothing has signalled. What it submits
 * from then on is its backlog, and other queues and the host may overtake it.
 * A queue is named by its number. Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/event.h"

/* Gives a new reference to what the queue must wait for. */
ze_result_t ze_backlog_wait(uint32_t queue, ze_event_handle_t event, us_marker **out);
ze_result_t ze_backlog_signal(uint32_t queue, ze_event_handle_t event, us_marker *marker,
                              bool writes_for_host);
ze_result_t ze_backlog_reset(uint32_t queue, ze_event_handle_t event);

/* After a signal: goes on with the queues that it has let go. */
void ze_backlogs_advance(void);
