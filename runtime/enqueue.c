#include "runtime/enqueue.h"

#include "runtime/entry_points.h"
#include "runtime/memory/migration.h"
#include "runtime/memory/rescue.h"
#include "runtime/scheduler/workers.h"

static ur_result_t enqueue_resolved(ur_queue_handle_t queue, us_operation *operation,
                                    us_waits waits, ur_event_handle_t *out)
{
    us_work *work = &operation->command.work;
    if (atomic_load_explicit(&us_driver_has_ended, memory_order_relaxed))
        return us_rescue_run(queue, work, out);
    if (!work->internal)
        work->origin = us_origin_capture();
    if (operation->access_count && queue->context->buffers_migrate)
        return us_migrate_and_schedule(queue, operation, waits, out);
    return us_schedule(queue, &operation->command, waits, out);
}

ur_result_t us_enqueue(ur_queue_handle_t queue, us_operation *operation, us_waits waits,
                       ur_event_handle_t *out)
{
    bool has_proxy = false;
    for (uint32_t i = 0; i < waits.count; i++)
        has_proxy |= waits.at[i]->is_proxy;
    if (!has_proxy)
        return enqueue_resolved(queue, operation, waits, out);

    us_events resolved = {0};
    US_TRY(us_events_reserve(&resolved, waits.count));
    for (; resolved.count < waits.count; resolved.count++)
        resolved.at[resolved.count] = us_event_resolve(waits.at[resolved.count]);
    ur_result_t result =
        enqueue_resolved(queue, operation, (us_waits){resolved.count, resolved.at}, out);
    us_events_free(&resolved);
    return result;
}

ur_result_t us_enqueue_blocking(ur_queue_handle_t queue, us_operation *operation, bool blocking,
                                us_waits waits, ur_event_handle_t *out)
{
    if (!blocking)
        return us_enqueue(queue, operation, waits, out);
    ur_event_handle_t event;
    US_TRY(us_enqueue(queue, operation, waits, &event));
    ur_result_t result = us_event_wait_and_report(event);
    if (out && result == UR_RESULT_SUCCESS)
        *out = event;
    else
        us_event_release(event);
    return result;
}

ur_result_t us_run_now(us_site site, us_work work)
{
    ur_queue_handle_t queue;
    US_TRY(us_context_queue(site.context, site.home, US_OWN_IMMEDIATE, &queue));
    us_operation operation = {.command.work = work};
    US_TRY(us_enqueue_blocking(queue, &operation, true, (us_waits){0}, NULL));
    return us_urQueueFinish(queue); /* so that whatever is retired next finds the queue idle */
}

us_work us_linear_copy(ur_command_t command, void *to, const void *from, size_t size)
{
    return (us_work){.kind = US_WORK_COPY,
                     .command = command,
                     .copy = {to, from, {size, 1, 1}, {size, size}, {size, size}}};
}

us_work us_linear_fill(ur_command_t command, void *to, us_bytes pattern, size_t size)
{
    return (us_work){
        .kind = US_WORK_FILL, .command = command, .fill = {to, pattern, size, 1, size}};
}

/* With an empty list, these wait for all earlier commands of the queue. */
static us_operation describe_wait(ur_command_t command, uint32_t wait_count)
{
    return (us_operation){.command = {.work = {.command = command, .after_all = !wait_count},
                                      .barrier = command == UR_COMMAND_EVENTS_WAIT_WITH_BARRIER}};
}

ur_result_t us_urEnqueueEventsWait(ur_queue_handle_t queue, uint32_t wait_count,
                                   const ur_event_handle_t *waits, ur_event_handle_t *out)
{
    us_operation operation = describe_wait(UR_COMMAND_EVENTS_WAIT, wait_count);
    return us_enqueue(queue, &operation, (us_waits){wait_count, waits}, out);
}

ur_result_t us_urEnqueueEventsWaitWithBarrier(ur_queue_handle_t queue, uint32_t wait_count,
                                              const ur_event_handle_t *waits,
                                              ur_event_handle_t *out)
{
    us_operation operation = describe_wait(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, wait_count);
    return us_enqueue(queue, &operation, (us_waits){wait_count, waits}, out);
}

ur_result_t us_urEnqueueEventsWaitWithBarrierExt(ur_queue_handle_t queue,
                                                 const ur_exp_enqueue_ext_properties_t *hints,
                                                 uint32_t wait_count,
                                                 const ur_event_handle_t *waits,
                                                 ur_event_handle_t *out)
{
    (void)hints;
    return us_urEnqueueEventsWaitWithBarrier(queue, wait_count, waits, out);
}

ur_result_t us_urEnqueueTimestampRecordingExp(ur_queue_handle_t queue, bool blocking,
                                              uint32_t wait_count, const ur_event_handle_t *waits,
                                              ur_event_handle_t *out)
{
    us_operation operation = {
        .command.work = {.command = UR_COMMAND_TIMESTAMP_RECORDING_EXP, .timed = true}};
    return us_enqueue_blocking(queue, &operation, blocking, (us_waits){wait_count, waits}, out);
}

ur_result_t us_urEnqueueHostTaskExp(ur_queue_handle_t queue, ur_exp_host_task_function_t task,
                                    void *data, const ur_exp_host_task_properties_t *properties,
                                    uint32_t wait_count, const ur_event_handle_t *waits,
                                    ur_event_handle_t *out)
{
    if (properties && properties->flags)
        return us_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "host tasks have no flags");
    US_TRY(us_workers_prepare());
    us_operation operation = {
        .command = {.work.command = UR_COMMAND_HOST_TASK_EXP, .task = task, .task_data = data}};
    return us_enqueue(queue, &operation, (us_waits){wait_count, waits}, out);
}
