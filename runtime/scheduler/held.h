/* held.h: host tasks, and the commands that wait in the core for one.
 *
 * A held command counts its dependencies that are held. The thread that ends a host task submits
 * whatever that frees, in a loop, so a chain of any length needs no recursion. A finished command
 * keeps nothing of those before it.
 *
 * Ownership: a held command retains its queue, its context, its events and the buffers that may
 * have to migrate for it. Its memory and code are safe because they are retired, not freed.
 * Threads: any call, from any thread. The scheduler's lock is the innermost. */
#pragma once
#include "runtime/scheduler/schedule.h"

typedef struct us_held us_held;

extern pthread_mutex_t us_scheduler_lock;
extern pthread_cond_t us_scheduler_progress; /* for those who set an event's has_sleeper */

/* Grows with each command that is held. Never 0. */
uint64_t us_held_serial(void);

/* With the queue's lock held: copies the command, takes over its origin, and adds it to the list
 * *unstarted. */
ur_result_t us_hold(ur_queue_handle_t queue, const us_command *command,
                    const us_dependency *dependencies, uint32_t count, ur_event_handle_t event,
                    us_held **unstarted);
/* Without it: from now on the list's commands may be submitted, or run. NULL is allowed. */
void us_held_start(us_held *unstarted);

void us_wait_while_held(ur_event_handle_t event);
void us_describe_held(us_log *log);
