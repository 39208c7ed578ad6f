/* event.h: events, as markers of the engine.
 *
 * backlog.h says when a queue's signals, waits and resets take effect. A wait that comes before
 * the signal gets a gate, which the signal opens.
 * Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/memory.h"

struct _ze_event_handle_t {
    ze_object object;
    ze_event_desc_t desc;
    us_marker *signal;           /* the first since the last reset, or NULL */
    us_marker *gate;             /* for the host's waits */
    uint32_t held_signals;       /* in backlogs */
    bool signal_writes_for_host; /* its command may write memory that the host can read */
};

/* Checks the handle, and that a command list of `device` may use the event. */
ze_result_t ze_event_check(ze_event_handle_t event, const ze_object *list,
                           ze_device_handle_t device);
ze_result_t ze_event_check_timed(ze_event_handle_t event);

bool ze_event_is_counter_based(ze_event_handle_t event);

ze_result_t ze_event_create_gate(us_marker **out);
void ze_event_signal(ze_event_handle_t event, us_marker *marker, bool writes_for_host);
void ze_event_reset(ze_event_handle_t event);

/* Of an event whose signal has ended. */
ze_kernel_timestamp_result_t ze_event_times(ze_event_handle_t event);
