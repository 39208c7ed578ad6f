/* migration.h: keeps the devices' copies of a buffer coherent.
 *
 * Before a command reads bytes that are not valid on its device (see validity.h), the core copies
 * them there. Each such migration is ordered against every
 * use of the bytes that it reads and overwrites, so it never races. Two commands of the program on
 * one device get no order from this, so a race between them stays one.
 * A command that is held enters the history only when it is let go, since its host task may use
 * the buffer before that. So no event of a history is held, and no migration is.
 * Threads: any call, from any thread; histories are under the context's migration lock. */
#pragma once
#include "runtime/enqueue.h"
#include "runtime/memory/validity.h"

/* Zero is a buffer that has never been written. */
typedef struct {
    us_validity validity;
    struct us_past_use *uses;
    uint32_t use_count, use_capacity;
} us_history;

/* Before the buffer's first command. */
static inline void us_history_start_at(us_history *history, uint32_t home)
{
    history->validity.first_valid = (uint64_t)1 << home;
}
void us_history_free(us_history *history);

/* As us_schedule, after bringing what the operation reads to the queue's device. */
ur_result_t us_migrate_and_schedule(ur_queue_handle_t queue, us_operation *operation,
                                    us_waits waits, ur_event_handle_t *out);
/* The same as us_submit, without the queue's lock, for a command that has been held. */
ur_result_t us_migrate_and_submit(us_command *command, const us_dependency *dependencies,
                                  uint32_t count, ur_event_handle_t event);
