/* schedule.h: puts a command in its place among the others.
 *
 * A command goes to the backend inside the call, unless it depends on an event that is held. Then
 * it is copied and held too; see held.h.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/scheduler/queue.h"

#include <understudy.h>

/* Borrowed events. */
typedef struct {
    uint32_t count;
    const ur_event_handle_t *at;
} us_waits;

/* Bytes of a buffer that a command uses. */
typedef struct {
    ur_mem_handle_t buffer; /* not a sub-buffer */
    size_t begin, end;
    bool reads, writes; /* one that only writes replaces every byte */
} us_access;

typedef struct {
    us_work work;       /* without waits */
    uint32_t args_size; /* of a launch */
    us_graph *graph;    /* runs in place of the work */
    bool barrier;       /* later commands of the queue wait for it */
    bool only_ordered;  /* it runs even if its waits have failed in the core */
    bool first_lane;    /* it runs on the stream that is the queue's native handle */
    ur_exp_host_task_function_t task;
    void *task_data;
    uint32_t task_data_size;    /* if not 0, the task gets a copy of that many bytes */
    const us_access *migrating; /* where buffers migrate, for the case that it is held */
    uint32_t migrating_count;
} us_command;

typedef struct us_dependency {
    ur_event_handle_t event;
    bool on_stream; /* the order of the queue's streams covers it, once it is submitted */
    bool inherits;  /* its failure is the command's too */
    struct us_dependency *next; /* of a held command, among the event's dependents */
    struct us_held *command;
} us_dependency;

/* No wait may be a proxy. Takes over command->work.origin, and may change *command.
 * `out` may be NULL. */
ur_result_t us_schedule(ur_queue_handle_t queue, us_command *command, us_waits waits,
                        ur_event_handle_t *out);

/* The same, for a caller that holds a lock. If the command is held, it is put in *unstarted, which
 * the caller must us_held_start after unlocking. */
ur_result_t us_schedule_deferred(ur_queue_handle_t queue, us_command *command, us_waits waits,
                                 ur_event_handle_t *out, struct us_held **unstarted);

/* Schedules work of the core's own on a home, ordered after the events whatever their results. */
ur_result_t us_schedule_own(ur_context_handle_t context, uint32_t home, us_work work,
                            const us_events *after, ur_event_handle_t *out);

/* With the queue's lock held, and no dependency held. `event` may be NULL unless a dependency has
 * failed. */
ur_result_t us_submit(ur_queue_handle_t queue, us_command *command,
                      const us_dependency *dependencies, uint32_t count, ur_event_handle_t event);

/* With the queue's lock held: an event after all work that is on the queue's streams, or NULL if
 * none can be in flight. */
ur_result_t us_queue_mark(ur_queue_handle_t queue, ur_event_handle_t *out);
/* The same, without the lock; it also comes after the queue's held commands. */
ur_result_t us_queue_tail(ur_queue_handle_t queue, ur_event_handle_t *out);
/* As us_queue_tail, for a caller that holds the context's lock, and must us_held_start
 * *unstarted after unlocking. Held commands are left out if all of them were enqueued by the time
 * that us_held_serial was `since`. */
ur_result_t us_queue_tail_deferred(ur_queue_handle_t queue, uint64_t since, ur_event_handle_t *out,
                                   struct us_held **unstarted);
/* Keeps a mark that has failed, and so has ended, from being given out again. */
void us_queue_forget_mark(ur_queue_handle_t queue, ur_event_handle_t mark);
