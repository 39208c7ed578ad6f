/* enqueue.h: the way of every command from an entry point to the scheduler.
 *
 * An entry point describes its command as an operation, which is then enqueued, or kept in a
 * command buffer.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/scheduler/schedule.h"

typedef struct {
    us_command command;
    us_access *accesses; /* `two`, unless the describer has more room */
    uint32_t access_count;
    us_access two[2];
} us_operation;

/* Where an operation will run. */
typedef struct {
    ur_context_handle_t context;
    uint32_t home;
} us_site;

static inline us_site us_site_of(ur_queue_handle_t queue)
{
    return (us_site){queue->context, queue->home};
}

static inline void us_operation_init(us_operation *operation, ur_command_t command)
{
    operation->command = (us_command){.work.command = command};
    operation->accesses = operation->two;
    operation->access_count = 0;
}

/* Uses up the operation. `out` may be NULL. */
ur_result_t us_enqueue(ur_queue_handle_t queue, us_operation *operation, us_waits waits,
                       ur_event_handle_t *out);
/* The same, but if `blocking` it waits for the command and returns its result. */
ur_result_t us_enqueue_blocking(ur_queue_handle_t queue, us_operation *operation, bool blocking,
                                us_waits waits, ur_event_handle_t *out);

/* Runs work that depends on nothing, for the core itself, and waits for it. */
ur_result_t us_run_now(us_site site, us_work work);

us_work us_linear_copy(ur_command_t command, void *to, const void *from, size_t size);
us_work us_linear_fill(ur_command_t command, void *to, us_bytes pattern, size_t size);
