#include "runtime/scheduler/queue.h"

#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "runtime/scheduler/schedule.h"
#include "support/numbers.h"

#include <stdlib.h>

static void free_events(ur_event_handle_t event)
{
    while (event) {
        ur_event_handle_t next = event->next_spare;
        free(event);
        event = next;
    }
}

void us_queue_drop_keeper(ur_queue_handle_t queue)
{
    if (atomic_fetch_sub_explicit(&queue->keepers, 1, memory_order_acq_rel) != 1)
        return;
    free_events(queue->spare_events);
    free_events(queue->returned_events);
    pthread_mutex_destroy(&queue->lock);
    us_device_release(queue->device);
    us_context_drop_keeper(queue->context);
    free(queue);
}

static bool release_unless_last(us_object *object)
{
    uint32_t count = us_object_references(object);
    while (count > 1)
        if (atomic_compare_exchange_weak(&object->references, &count, count - 1))
            return true;
    return false;
}

void us_queue_release(ur_queue_handle_t queue)
{
    if (release_unless_last(&queue->object))
        return;
    /* The last goes under the lock, since us_retire may retain a queue that it finds open. */
    pthread_mutex_lock(&queue->lock);
    if (!us_object_release(&queue->object)) {
        pthread_mutex_unlock(&queue->lock);
        return;
    }
    ur_context_handle_t retained = queue->is_own ? NULL : queue->context;
    uint32_t home = queue->home;
    ur_event_handle_t last = NULL; /* also stays in queue->mark, for whatever is retired later */
    us_queue_mark(queue, &last);
    for (uint32_t i = 0; i < queue->lane_count; i++)
        if (queue->lanes[i].stream)
            us_driver.stream_destroy(queue->lanes[i].stream);
    us_events_free(&queue->open);
    us_event_release(queue->barrier);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);

    if (queue->unordered_twin)
        us_queue_release(queue->unordered_twin);
    /* The queue is forgotten once its work has ended, but us_retire_horizon needs its order. */
    if (retained && last && us_backend_checks() && !us_event_is_settled(last))
        us_schedule_own(retained, home, (us_work){.command = UR_COMMAND_EVENTS_WAIT},
                        &(us_events){&last, 1, 1}, NULL);
    us_event_release(last);
    us_queue_drop_keeper(queue);
    if (retained) {
        us_retire_reap(retained);
        us_context_release(retained);
    }
}

ur_result_t us_queue_open_lane(ur_queue_handle_t queue, uint32_t lane)
{
    if (queue->lanes[lane].stream)
        return UR_RESULT_SUCCESS;
    ur_device_handle_t device = queue->device;
    us_stream_request request = {.queue_number = queue->number,
                                 .unordered = !queue->in_order && us_driver.unordered_streams,
                                 .first_compute_unit = device->first_compute_unit,
                                 .compute_units =
                                     device == device->whole ? 0 : device->compute_units,
                                 .flags = queue->flags};
    us_stream *stream;
    US_TRY(us_driver.stream_create(device->unit, &request, &stream));
    queue->lanes[lane].stream = stream;
    return UR_RESULT_SUCCESS;
}

static ur_result_t create(const struct ur_queue_handle_t_ *model, ur_queue_handle_t *out)
{
    ur_context_handle_t context = model->context;
    uint32_t home;
    US_TRY(us_context_home(context, model->device, &home));
    ur_queue_handle_t queue = malloc(sizeof *queue);
    if (!queue)
        return us_out_of_memory();
    *queue = *model;
    us_object_init(&queue->object, US_KIND_QUEUE);
    queue->keepers = 2; /* the references, and the context's list */
    queue->home = home;
    queue->in_order = !(queue->flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue->profiled = queue->flags & UR_QUEUE_FLAG_PROFILING_ENABLE;
    bool one_lane = queue->in_order || us_driver.unordered_streams || queue->lanes[0].stream;
    queue->lane_count =
        one_lane ? 1 : (uint32_t)us_min(us_max(us_driver.streams_per_queue, 1), US_MAX_LANES);
    ur_result_t result = us_queue_open_lane(queue, 0);
    if (result != UR_RESULT_SUCCESS) {
        free(queue);
        return result;
    }
    pthread_mutex_init(&queue->lock, NULL);
    us_device_retain(queue->device);
    context->keepers++;
    if (!queue->is_own)
        us_context_retain(context);

    pthread_mutex_lock(&context->lock);
    queue->next = context->queues;
    context->queues = queue;
    pthread_mutex_unlock(&context->lock);
    *out = queue;
    return UR_RESULT_SUCCESS;
}

static bool has_both(ur_queue_flags_t flags, ur_queue_flags_t one, ur_queue_flags_t other)
{
    return (flags & one) && (flags & other);
}

ur_result_t us_queue_create(ur_context_handle_t context, ur_device_handle_t device,
                            ur_queue_flags_t flags, us_stream *adopted, ur_queue_handle_t *out)
{
    static _Atomic uint32_t created;
    if (has_both(flags, UR_QUEUE_FLAG_PRIORITY_HIGH, UR_QUEUE_FLAG_PRIORITY_LOW) ||
        has_both(flags, UR_QUEUE_FLAG_SUBMISSION_BATCHED, UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE))
        return us_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                       "the queue's flags contradict each other");
    if (flags & (UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT))
        return us_fail(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES,
                       "queues on the device are not supported");
    return create(&(struct ur_queue_handle_t_){.context = context,
                                               .device = device,
                                               .number = ++created,
                                               .flags = flags,
                                               .lanes = {{.stream = adopted}}},
                  out);
}

ur_result_t us_queue_on_demand(ur_context_handle_t context, ur_device_handle_t device,
                               uint32_t number, _Atomic(ur_queue_handle_t) *slot,
                               ur_queue_handle_t *out)
{
    *out = *slot;
    if (*out)
        return UR_RESULT_SUCCESS;
    ur_queue_handle_t made = NULL;
    US_TRY(create(&(struct ur_queue_handle_t_){.context = context,
                                               .device = device,
                                               .number = number,
                                               .flags = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE,
                                               .is_own = true},
                  &made));
    if (atomic_compare_exchange_strong(slot, out, made))
        *out = made;
    else
        us_queue_release(made);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_queue_ended_event(ur_queue_handle_t queue, ur_command_t command,
                                 ur_event_handle_t *out)
{
    pthread_mutex_lock(&queue->lock);
    ur_result_t result = us_event_create(queue, command, out);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

ur_result_t us_queue_loose_event(ur_context_handle_t context, uint32_t home, ur_command_t command,
                                 ur_event_handle_t *out)
{
    ur_queue_handle_t queue;
    US_TRY(us_context_queue(context, home, US_OWN_TRANSFERS, &queue));
    return us_queue_ended_event(queue, command, out);
}

ur_result_t us_urQueueCreate(ur_context_handle_t context, ur_device_handle_t device,
                             const ur_queue_properties_t *properties, ur_queue_handle_t *out)
{
    return us_queue_create(context, device, properties ? properties->flags : 0, NULL, out);
}

US_COUNTED(Queue, ur_queue_handle_t, queue)

ur_result_t us_urQueueFinish(ur_queue_handle_t queue)
{
    ur_event_handle_t tail;
    US_TRY(us_queue_tail(queue, &tail));
    ur_result_t result = UR_RESULT_SUCCESS;
    if (tail) {
        result = us_event_wait_and_report(tail);
        if (result != UR_RESULT_SUCCESS)
            us_queue_forget_mark(queue, tail);
        us_event_release(tail);
    }
    if (queue->unreported != UR_RESULT_SUCCESS) {
        ur_result_t earlier = atomic_exchange(&queue->unreported, UR_RESULT_SUCCESS);
        if (result == UR_RESULT_SUCCESS && earlier != UR_RESULT_SUCCESS)
            result = us_fail(earlier, "an earlier command of the queue failed");
    }
    if (queue->context->retirees.count)
        us_retire_reap(queue->context);
    return result;
}

/* The core holds back nothing that could start. */
ur_result_t us_urQueueFlush(ur_queue_handle_t queue)
{
    if (!us_driver.stream_flush)
        return UR_RESULT_SUCCESS;
    pthread_mutex_lock(&queue->lock);
    for (uint32_t i = 0; i < queue->lane_count; i++)
        if (queue->lanes[i].stream)
            us_driver.stream_flush(queue->lanes[i].stream);
    pthread_mutex_unlock(&queue->lock);
    return UR_RESULT_SUCCESS;
}

static ur_result_t answer_empty(us_query query, ur_queue_handle_t queue)
{
    ur_event_handle_t tail = NULL;
    if (query.value)
        US_TRY(us_queue_tail(queue, &tail));
    ur_event_status_t status = tail ? us_event_poll(tail) : UR_EVENT_STATUS_COMPLETE;
    us_event_release(tail);
    return us_answer_bool(query,
                          status == UR_EVENT_STATUS_COMPLETE || status == UR_EVENT_STATUS_ERROR);
}

ur_result_t us_urQueueGetInfo(ur_queue_handle_t queue, ur_queue_info_t property, size_t capacity,
                              void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_QUEUE_INFO_CONTEXT: return us_answer_pointer(query, queue->context);
    case UR_QUEUE_INFO_DEVICE: return us_answer_pointer(query, queue->device);
    case UR_QUEUE_INFO_DEVICE_DEFAULT: return us_answer_pointer(query, NULL);
    case UR_QUEUE_INFO_FLAGS: return us_answer_u32(query, queue->flags);
    case UR_QUEUE_INFO_REFERENCE_COUNT: return us_answer_references(query, &queue->object);
    case UR_QUEUE_INFO_SIZE:
        return us_fail(UR_RESULT_ERROR_INVALID_QUEUE, "only a queue on the device has a size");
    case UR_QUEUE_INFO_EMPTY: return answer_empty(query, queue);
    default: return us_no_answer(property);
    }
}
