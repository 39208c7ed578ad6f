#include "runtime/scheduler/event.h"

#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "runtime/scheduler/callbacks.h"
#include "runtime/scheduler/held.h"
#include "runtime/scheduler/queue.h"
#include "support/grow.h"
#include "support/numbers.h"

#include <stdlib.h>

/* A queue keeps a few events for reuse, so that a launch allocates nothing. Any thread returns
 * one; they are taken, all at once, under the queue's lock. */
enum { SPARE_EVENTS = 64 };

static _Atomic uint64_t failures_seen;

uint64_t us_failures_seen(void)
{
    return failures_seen;
}

ur_result_t us_event_create(ur_queue_handle_t queue, ur_command_t command, ur_event_handle_t *out)
{
    if (!queue->spare_events)
        queue->spare_events = atomic_exchange(&queue->returned_events, NULL);
    ur_event_handle_t event = queue->spare_events;
    if (event) {
        queue->spare_events = event->next_spare;
    } else {
        event = malloc(sizeof *event);
        if (!event)
            return us_out_of_memory();
        queue->allocated_events++;
    }
    *event = (struct ur_event_handle_t_){
        .object = US_OBJECT(US_KIND_EVENT, 1),
        .queue = queue,
        .command = command,
        .epoch = atomic_load_explicit(&queue->epoch, memory_order_relaxed),
        .outcome = US_UNSEEN};
    atomic_fetch_add_explicit(&queue->keepers, 1, memory_order_relaxed);
    *out = event;
    return UR_RESULT_SUCCESS;
}

static void recycle(ur_event_handle_t event)
{
    ur_queue_handle_t queue = event->queue;
    uint32_t in_use = atomic_load_explicit(&queue->keepers, memory_order_relaxed);
    if (atomic_load_explicit(&queue->allocated_events, memory_order_relaxed) >
        in_use + SPARE_EVENTS) {
        queue->allocated_events--;
        free(event);
    } else {
        event->next_spare = atomic_load_explicit(&queue->returned_events, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(&queue->returned_events, &event->next_spare, event)) {
        }
    }
    us_queue_drop_keeper(queue);
}

void us_event_release(ur_event_handle_t event)
{
    while (event && us_object_release(&event->object)) {
        ur_event_handle_t kept = event->is_proxy ? event->latest : event->first;
        if (event->marker)
            us_driver.marker_release(event->marker);
        if (event->cause)
            free(event->cause);
        recycle(event);
        event = kept;
    }
}

void us_event_fail(ur_event_handle_t event, ur_result_t failure, const char *cause)
{
    if (event->failure != UR_RESULT_SUCCESS)
        return;
    event->failure = failure;
    event->cause = cause ? strdup(cause) : NULL;
}

/* Of an event that is not held. Returns the command's result if *status is COMPLETE. */
static ur_result_t synchronize(ur_event_handle_t event, us_sync how, ur_event_status_t *status)
{
    *status = UR_EVENT_STATUS_COMPLETE;
    int32_t outcome = us_event_outcome(event);
    if (outcome == UR_RESULT_SUCCESS || (outcome != US_UNSEEN && how == US_SYNC_PEEK))
        return (ur_result_t)outcome;

    /* After a failure the backend is asked again, for the cause. */
    ur_result_t result = UR_RESULT_SUCCESS;
    if (event->marker)
        result = us_driver.marker_sync(event->marker, how, status);
    if (result != UR_RESULT_SUCCESS || how == US_SYNC_WAIT || outcome != US_UNSEEN)
        *status = UR_EVENT_STATUS_COMPLETE;
    if (*status != UR_EVENT_STATUS_COMPLETE)
        return UR_RESULT_SUCCESS;
    if (outcome != US_UNSEEN)
        result = (ur_result_t)outcome;
    if (event->failure != UR_RESULT_SUCCESS)
        result = event->failure;
    if (how == US_SYNC_PEEK)
        return result;
    if (event->failure != UR_RESULT_SUCCESS)
        us_fail(result, "%s", event->cause ? event->cause : "a command failed");
    if (result != UR_RESULT_SUCCESS)
        failures_seen++;
    atomic_store_explicit(&event->outcome, (int32_t)result, memory_order_release);
    return result;
}

ur_result_t us_event_wait(ur_event_handle_t event)
{
    if (us_event_is_held(event))
        us_wait_while_held(event);
    ur_event_status_t status;
    return synchronize(event, US_SYNC_WAIT, &status);
}

ur_result_t us_event_wait_and_report(ur_event_handle_t event)
{
    ur_result_t result = us_event_wait(event);
    uint32_t epoch = event->epoch;
    if (result != UR_RESULT_SUCCESS)
        atomic_compare_exchange_strong(&event->queue->epoch, &epoch, epoch + 1);
    return result;
}

ur_event_status_t us_event_poll(ur_event_handle_t event)
{
    if (us_event_is_held(event))
        return event->running ? UR_EVENT_STATUS_RUNNING : UR_EVENT_STATUS_QUEUED;
    ur_event_status_t status;
    return synchronize(event, US_SYNC_POLL, &status) == UR_RESULT_SUCCESS ? status
                                                                          : UR_EVENT_STATUS_ERROR;
}

/* A backend tells a stream's failure to one wait only. */
ur_result_t us_event_wait_for_core(ur_event_handle_t event)
{
    int32_t outcome = us_event_peek(event);
    if (outcome != US_UNSEEN)
        return (ur_result_t)outcome;
    ur_result_t result = us_event_wait(event);
    if (result != UR_RESULT_SUCCESS)
        event->queue->unreported = result;
    return result;
}

bool us_event_has_started(ur_event_handle_t event)
{
    if (us_event_is_held(event))
        return event->running;
    ur_event_status_t status;
    synchronize(event, US_SYNC_PEEK, &status);
    return status == UR_EVENT_STATUS_RUNNING || status == UR_EVENT_STATUS_COMPLETE;
}

int32_t us_event_peek(ur_event_handle_t event)
{
    if (us_event_is_held(event))
        return US_UNSEEN;
    ur_event_status_t status;
    ur_result_t result = synchronize(event, US_SYNC_PEEK, &status);
    return status == UR_EVENT_STATUS_COMPLETE ? (int32_t)result : US_UNSEEN;
}

bool us_event_has_ended(ur_event_handle_t event)
{
    return us_event_peek(event) != US_UNSEEN;
}

bool us_event_is_settled(ur_event_handle_t event)
{
    if (us_event_outcome(event) != US_UNSEEN)
        return true;
    int32_t outcome = us_event_peek(event);
    return outcome != US_UNSEEN && (outcome != UR_RESULT_SUCCESS || !us_backend_checks());
}

ur_event_handle_t us_event_resolve(ur_event_handle_t event)
{
    if (!event->is_proxy)
        return us_event_retain(event);
    pthread_mutex_lock(&us_scheduler_lock);
    event = us_event_retain(event->latest ? event->latest : event);
    pthread_mutex_unlock(&us_scheduler_lock);
    return event;
}

void us_event_stand_for(ur_event_handle_t proxy, ur_event_handle_t latest)
{
    pthread_mutex_lock(&us_scheduler_lock);
    ur_event_handle_t earlier = proxy->latest;
    proxy->latest = us_event_retain(latest);
    pthread_mutex_unlock(&us_scheduler_lock);
    us_event_release(earlier);
}

ur_result_t us_events_reserve(us_events *list, uint32_t more)
{
    return US_GROW(list->at, list->capacity, (uint64_t)list->count + more) ? UR_RESULT_SUCCESS
                                                                           : us_out_of_memory();
}

ur_result_t us_events_adopt(us_events *list, ur_event_handle_t event)
{
    ur_result_t result = us_events_reserve(list, 1);
    if (result == UR_RESULT_SUCCESS)
        list->at[list->count++] = event;
    else
        us_event_release(event);
    return result;
}

void us_events_clear(us_events *list)
{
    while (list->count)
        us_event_release(list->at[--list->count]);
}

void us_events_free(us_events *list)
{
    us_events_clear(list);
    free((void *)list->at);
    *list = (us_events){0};
}

US_COUNTED(Event, ur_event_handle_t, event)

ur_result_t us_urEventWait(uint32_t count, const ur_event_handle_t *events)
{
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "there are no events to wait for");
    ur_result_t failure = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        bool is_proxy = events[i]->is_proxy;
        ur_event_handle_t event = is_proxy ? us_event_resolve(events[i]) : events[i];
        ur_result_t result = us_event_wait_and_report(event);
        if (result != UR_RESULT_SUCCESS)
            failure = result; /* the last, as is the recorded cause */
        if (event->unfinished_callbacks)
            us_callbacks_wait(event);
        if (is_proxy)
            us_event_release(event);
    }
    return failure;
}

static ur_event_status_t poll_resolved(ur_event_handle_t handle)
{
    if (!handle->is_proxy)
        return us_event_poll(handle);
    ur_event_handle_t event = us_event_resolve(handle);
    ur_event_status_t status = us_event_poll(event);
    us_event_release(event);
    return status;
}

ur_result_t us_urEventGetInfo(ur_event_handle_t event, ur_event_info_t property, size_t capacity,
                              void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_EVENT_INFO_COMMAND_QUEUE: return us_answer_pointer(query, event->queue);
    case UR_EVENT_INFO_CONTEXT: return us_answer_pointer(query, event->queue->context);
    case UR_EVENT_INFO_COMMAND_TYPE: return us_answer_u32(query, event->command);
    case UR_EVENT_INFO_COMMAND_EXECUTION_STATUS:
        return us_answer_u32(query, value ? poll_resolved(event) : 0);
    case UR_EVENT_INFO_REFERENCE_COUNT: return us_answer_references(query, &event->object);
    default: return us_no_answer(property);
    }
}

static ur_result_t times_of(ur_event_handle_t event, uint64_t *start, uint64_t *end)
{
    US_TRY(us_event_wait(event));
    *start = event->started;
    *end = event->ended;
    if (event->marker)
        US_TRY(us_driver.marker_times(event->marker, start, end));
    /* A device's clock is only sampled from the host, and may be a little off. */
    *start = us_max(*start, event->submitted);
    *end = us_max(*end, *start);
    if (event->command == UR_COMMAND_TIMESTAMP_RECORDING_EXP)
        *start = *end;
    return UR_RESULT_SUCCESS;
}

static ur_result_t time_of(ur_event_handle_t event, ur_profiling_info_t property, uint64_t *time)
{
    ur_event_handle_t first = event->first ? event->first : event;
    uint64_t unused;
    switch (property) {
    case UR_PROFILING_INFO_COMMAND_QUEUED: *time = first->queued; return UR_RESULT_SUCCESS;
    case UR_PROFILING_INFO_COMMAND_SUBMIT:
        if (us_event_is_held(first))
            return us_fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                           "the command is still held back by a host task");
        *time = first->submitted;
        return UR_RESULT_SUCCESS;
    case UR_PROFILING_INFO_COMMAND_START: return times_of(first, time, &unused);
    default: return times_of(event, &unused, time);
    }
}

ur_result_t us_urEventGetProfilingInfo(ur_event_handle_t handle, ur_profiling_info_t property,
                                       size_t capacity, void *value, size_t *size)
{
    uint64_t time = 0;
    if (value && capacity < sizeof time)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "a time takes %zu bytes", sizeof time);
    ur_event_handle_t event = us_event_resolve(handle);
    ur_result_t result = UR_RESULT_SUCCESS;
    if (!event->timed)
        result = us_fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                         "the queue was made without UR_QUEUE_FLAG_PROFILING_ENABLE");
    else if (value)
        result = time_of(event, property, &time);
    us_event_release(event);
    US_TRY(result);
    return us_answer_u64((us_query){capacity, value, size}, time);
}
