/* event.h: the end of one command, on any backend.
 *
 * An event is `held` while its command waits in the core, for a host task or as one. After that
 * its marker and failure never change. A command that fails in the core still takes its place on a
 * stream, as empty work, so that order holds across failures.
 *
 * Ownership: counted. An event is a keeper of its queue, and holds no reference to it.
 * Threads: any call, from any thread that holds a reference. */
#pragma once
#include "runtime/devices/platform.h"

enum { US_UNSEEN = -1 };

struct ur_event_handle_t_ {
    us_object object;
    ur_queue_handle_t queue;
    ur_command_t command;
    uint32_t epoch; /* the queue's, at enqueue */

    _Atomic bool held, running;
    _Atomic int32_t outcome; /* the result once the host has seen the end; before, US_UNSEEN */
    us_marker *marker;       /* NULL if the command ended in the core */
    ur_result_t failure;     /* found by the core */
    char *cause;             /* of the failure; may be NULL */
    bool is_tail;            /* see us_queue_tail; under the queue's lock */
    uint32_t lane;
    uint64_t serial; /* of the submission, in its queue */

    bool timed;
    uint64_t queued, submitted, started, ended; /* the last two are for events without a marker */
    ur_event_handle_t first;                    /* if the command has several parts */

    /* The event of a command in a command buffer stands for that of its latest run. */
    bool is_proxy;

    /* Under the scheduler's lock. */
    bool has_sleeper;
    ur_event_handle_t latest; /* of a proxy; NULL before the first run */
    struct us_held *holding;
    struct us_dependency *dependents;
    struct us_job *callbacks;       /* to be started when the event is no longer held */
    struct us_job *start_callbacks; /* or, these, as soon as its host task runs */
    _Atomic uint32_t unfinished_callbacks;
    uint32_t callback_generation; /* the workers', for which that count holds */

    ur_event_handle_t next_spare;
};

/* With the queue's lock held. The new event is neither held nor has it a marker. */
ur_result_t us_event_create(ur_queue_handle_t queue, ur_command_t command, ur_event_handle_t *out);

static inline ur_event_handle_t us_event_retain(ur_event_handle_t event)
{
    us_object_retain(&event->object);
    return event;
}
void us_event_release(ur_event_handle_t event); /* NULL is allowed */

static inline bool us_event_is_held(ur_event_handle_t event)
{
    return atomic_load_explicit(&event->held, memory_order_acquire);
}

static inline int32_t us_event_outcome(ur_event_handle_t event)
{
    return atomic_load_explicit(&event->outcome, memory_order_acquire);
}

/* Blocks until the command has ended, and returns its result. */
ur_result_t us_event_wait(ur_event_handle_t event);
/* The same for the program, which thereby learns of a failure on the event's queue. */
ur_result_t us_event_wait_and_report(ur_event_handle_t event);
/* The same for the core's own sake: a failure is kept for the queue's next urQueueFinish. */
ur_result_t us_event_wait_for_core(ur_event_handle_t event);
/* The status, for the program. */
ur_event_status_t us_event_poll(ur_event_handle_t event);
/* These are for the core, and order the program after nothing. The last gives the result, or
 * US_UNSEEN. */
bool us_event_has_started(ur_event_handle_t event);
bool us_event_has_ended(ur_event_handle_t event);
int32_t us_event_peek(ur_event_handle_t event);
/* Rises whenever the program or a host task may have learnt of a failed command. */
uint64_t us_failures_seen(void);
/* Whether a dependency on the event may be left out without the backend missing it. */
bool us_event_is_settled(ur_event_handle_t event);

/* Records a failure with a copy of its cause, unless there is one already. */
void us_event_fail(ur_event_handle_t event, ur_result_t failure, const char *cause);

/* A new reference to the event itself, or to what a proxy stands for now. */
ur_event_handle_t us_event_resolve(ur_event_handle_t event);
void us_event_stand_for(ur_event_handle_t proxy, ur_event_handle_t latest);

/* A list that holds references. Zero is empty. Threads: one at a time. */
typedef struct {
    ur_event_handle_t *at;
    uint32_t count, capacity;
} us_events;

ur_result_t us_events_reserve(us_events *list, uint32_t more);
/* Takes over the caller's reference, also on failure. */
ur_result_t us_events_adopt(us_events *list, ur_event_handle_t event);
void us_events_clear(us_events *list);
void us_events_free(us_events *list);
