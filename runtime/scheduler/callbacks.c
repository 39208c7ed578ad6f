#include "runtime/scheduler/callbacks.h"

#include "runtime/entry_points.h"
#include "runtime/scheduler/held.h"
#include "runtime/scheduler/workers.h"

#include <stdlib.h>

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

void us_callbacks_wait(ur_event_handle_t event)
{
    if (is_in_callback)
        return;
    pthread_mutex_lock(&us_scheduler_lock);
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
    event->unfinished_callbacks++;
    bool is_held = us_event_is_held(event);
    if (is_held) {
        self->job.next = event->callbacks;
        event->callbacks = &self->job;
    }
    pthread_mutex_unlock(&us_scheduler_lock);
    if (!is_held)
        us_workers_post(&self->job);
    return UR_RESULT_SUCCESS;
}

/* Backends do not announce the start of work, so RUNNING is told when the command has ended. */
ur_result_t us_urEventSetCallback(ur_event_handle_t handle, ur_execution_info_t status,
                                  ur_event_callback_t call, void *data)
{
    if (status == UR_EXECUTION_INFO_QUEUED)
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "every event starts out QUEUED");
    ur_event_handle_t event = us_event_resolve(handle);
    bool needs_end = status != UR_EXECUTION_INFO_SUBMITTED;
    ur_result_t result = UR_RESULT_SUCCESS;
    if (needs_end ? us_event_outcome(event) != US_UNSEEN : !us_event_is_held(event))
        call(handle, status, data);
    else
        result =
            call_later(&(callback){{.await = needs_end ? await_end : NULL, .run = run_callback},
                                   handle,
                                   event,
                                   status,
                                   call,
                                   data});
    us_event_release(event);
    return result;
}
