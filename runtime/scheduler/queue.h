/* queue.h: a queue, over the backend's streams.
 *
 * An in-order queue is one ordered stream. An out-of-order queue is one unordered stream where the
 * backend has those, and otherwise a few ordered ones, its lanes.
 *
 * Ownership: the program and held commands have references; the last release destroys the streams
 * but waits for nothing. Events and the context's list are keepers, which preserve only the struct.
 * Threads: any call, from any thread.
 * Lock order: the context's, then the queue's, then the scheduler's. */
#pragma once
#include "runtime/context.h"
#include "runtime/scheduler/event.h"
#include "runtime/scheduler/workers.h"

enum { US_MAX_LANES = 8 };

typedef struct {
    us_stream *stream; /* the first lane's is made with the queue, the others on demand */
    uint64_t serial;   /* of its last submission */
    uint64_t joined;   /* the last that some after_all work has waited for */
} us_lane;

struct ur_queue_handle_t_ {
    us_object object;
    _Atomic uint32_t keepers;
    ur_context_handle_t context;
    ur_device_handle_t device;
    uint32_t home, number, lane_count;
    ur_queue_flags_t flags;
    bool in_order, profiled;
    bool is_own; /* the core's; it does not retain the context */

    /* Commands inherit the failures of earlier ones, without naming them, only within an epoch.
     * An epoch ends when a wait returns a failure to the program. */
    _Atomic uint32_t epoch;
    _Atomic ur_result_t unreported; /* a failure that the core took in a wait of its own */

    _Atomic bool is_exposed; /* the program has the first stream, and may put work on it */

    us_job_line jobs; /* so that its slow work delays no other queue's host tasks and callbacks */

    _Atomic(ur_event_handle_t) returned_events;
    _Atomic uint32_t allocated_events;
    _Atomic(ur_queue_handle_t) unordered_twin; /* see command_buffers/run.c */
    ur_queue_handle_t next;                    /* under the context's lock */

    pthread_mutex_t lock; /* guards the rest */
    us_lane lanes[US_MAX_LANES];
    uint32_t next_lane;
    uint64_t serial;      /* counts the submissions */
    uint64_t marked;      /* the serial of the last mark */
    uint64_t tail_serial; /* when the last tail was held */
    bool closed;
    us_events open;            /* held or failed commands that no later one covers yet */
    uint64_t last_held;        /* us_held_serial of the last command that was held */
    ur_event_handle_t barrier; /* all later commands of an out-of-order queue wait for it */
    ur_event_handle_t mark;    /* the last result of us_queue_mark */
    ur_event_handle_t spare_events;
};

static inline void us_queue_retain(ur_queue_handle_t queue)
{
    us_object_retain(&queue->object);
}
void us_queue_release(ur_queue_handle_t queue);
void us_queue_drop_keeper(ur_queue_handle_t queue);

/* Takes over `adopted`, unless that is NULL or the call fails. */
ur_result_t us_queue_create(ur_context_handle_t context, ur_device_handle_t device,
                            ur_queue_flags_t flags, us_stream *adopted, ur_queue_handle_t *out);

/* Gives the core's own out-of-order queue in *slot, which it makes on the first call. */
ur_result_t us_queue_on_demand(ur_context_handle_t context, ur_device_handle_t device,
                               uint32_t number, _Atomic(ur_queue_handle_t) *slot,
                               ur_queue_handle_t *out);

/* With the lock held. */
ur_result_t us_queue_open_lane(ur_queue_handle_t queue, uint32_t lane);

/* An event of the queue that belongs to no command, and so has ended. */
ur_result_t us_queue_ended_event(ur_queue_handle_t queue, ur_command_t command,
                                 ur_event_handle_t *out);
/* The same, of one of the core's queues. */
ur_result_t us_queue_loose_event(ur_context_handle_t context, uint32_t home, ur_command_t command,
                                 ur_event_handle_t *out);
