#include "runtime/scheduler/callbacks.h"

#include "runtime/entry_points.h"
#include "runtime/scheduler/held.h"
#include "runtime/scheduler/workers.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <unistd.h>

enum { FIRST_PAUSE_US = 20, LONGEST_PAUSE_US = 1000 };

typedef struct {
    us_job job;
    ur_event_handle_t handle, event; /* both retained; they differ if the handle is a proxy */
    ur_execution_info_t status;
    ur_event_callback_t call;
    void *data;
} callback;

static _Thread_local bool is_in_callback;

static void await_end(us_job *job)
{
    us_event_wait(((callback *)job)->event);
}

/* Backends tell whether work has started, but do not announce it. */
static void await_start(us_job *job)
{
    for (useconds_t pause = FIRST_PAUSE_US; !us_event_has_started(((callback *)job)->event);
         pause = us_min(2 * pause, LONGEST_PAUSE_US))
        usleep(pause);
}

static void run_callback(us_job *job)
{
    callback *self = (callback *)job;
    is_in_callback = true;
    self->call(self->handle, self->status, self->data);
    is_in_callback = false;

    us_event_release(self->handle);
    pthread_mutex_lock(&us_scheduler_lock);
    if (!--self->event->unfinished_callbacks && self->event->has_sleeper)
        pthread_cond_broadcast(&us_scheduler_progress);
    pthread_mutex_unlock(&us_scheduler_lock);
    us_event_release(self->event);
    free(self);
}

/* With the scheduler's lock held. Callbacks from before a fork are the parent's. */
static void forget_parents_callbacks(ur_event_handle_t event)
{
    if (event->callback_generation != us_workers_generation())
        event->unfinished_callbacks = 0;
    event->callback_generation = us_workers_generation();
}

void us_callbacks_wait(ur_event_handle_t event)
{
    if (is_in_callback)
        return;
    pthread_mutex_lock(&us_scheduler_lock);
    forget_parents_callbacks(event);
    event->has_sleeper = true;
    while (event->unfinished_callbacks)
        pthread_cond_wait(&us_scheduler_progress, &us_scheduler_lock);
    pthread_mutex_unlock(&us_scheduler_lock);
}

static ur_result_t call_later(const callback *model)
{
    US_TRY(us_workers_prepare());
    callback *self = malloc(sizeof *self);
    if (!self)
        return us_out_of_memory();
    *self = *model;
    ur_event_handle_t event = us_event_retain(self->event);
    us_event_retain(self->handle);
    self->job.line = &event->queue->jobs;

    pthread_mutex_lock(&us_scheduler_lock);
    forget_parents_callbacks(event);
    event->unfinished_callbacks++;
    bool is_for_start = self->status == UR_EXECUTION_INFO_RUNNING;
    bool must_wait = us_event_is_held(event) && !(is_for_start && event->running);
    if (must_wait) {
        us_job **list = is_for_start ? &event->start_callbacks : &event->callbacks;
        self->job.next = *list;
        *list = &self->job;
    }
    pthread_mutex_unlock(&us_scheduler_lock);
    if (!must_wait)
        us_workers_post(&self->job);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urEventSetCallback(ur_event_handle_t handle, ur_execution_info_t status,
                                  ur_event_callback_t call, void *data)
{
    if (status == UR_EXECUTION_INFO_QUEUED)
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "every event starts out QUEUED");
    ur_event_handle_t event = us_event_resolve(handle);
    callback model = {{.run = run_callback}, handle, event, status, call, data};
    if (status != UR_EXECUTION_INFO_SUBMITTED)
        model.job.await = status == UR_EXECUTION_INFO_RUNNING ? await_start : await_end;
    ur_result_t result = UR_RESULT_SUCCESS;
    if (model.job.await ? us_event_outcome(event) != US_UNSEEN : !us_event_is_held(event))
        call(handle, status, data);
    else
        result = call_later(&model);
    us_event_release(event);
    return result;
}
