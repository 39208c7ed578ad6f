/* list.h: command lists. An immediate one runs each command at once; a regular one records it.
 *
 * Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/queue.h"
#include "support/arena.h"

struct _ze_command_list_handle_t {
    ze_object object;
    ze_sequence sequence; /* of a regular list, only the device and the ordinal */
    bool in_order, closed;
    us_arena arena;
    struct ze_recorded *first, **last;
};

/* Checks the command's events, and copies what it keeps. */
ze_result_t ze_list_append(ze_command_list_handle_t list, ze_command command);

/* Checks regular lists, and runs them on the sequence of `queue`. */
ze_result_t ze_lists_run(ze_command_list_handle_t *lists, uint32_t count, ze_object *queue,
                         ze_sequence *sequence);
