/* commands.h: a work, as commands on a list of either kind.
 *
 * Threads: one list from one thread at a time. */
#pragma once
#include "backends/level_zero/device.h"

typedef struct {
    ze_event_handle_t signal; /* may be NULL */
    ze_event_handle_t *waits;
    uint32_t wait_count;
} us_ze_events;

/* Whether the work is one command. Only then can it be given events. */
bool us_ze_is_one_command(const us_unit *unit, const us_work *work);

/* Appends a launch, a copy, a fill or a hint. Work that is not one command may set *staging to
 * host memory, also on failure, which the caller frees when the commands have ended. */
ur_result_t us_ze_append(ze_command_list_handle_t list, us_unit *unit, const us_work *work,
                         us_ze_events events, void **staging);

/* Ends after all earlier commands of the list, and before all later ones start. With waits it
 * would do less, so it takes none. */
static inline ur_result_t us_ze_barrier(ze_command_list_handle_t list, ze_event_handle_t signal)
{
    return ZE(CommandListAppendBarrier, list, signal, 0, NULL);
}
