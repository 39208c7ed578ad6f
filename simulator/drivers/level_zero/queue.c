#include "simulator/drivers/level_zero/queue.h"

#include "simulator/drivers/level_zero/backlog.h"
#include "simulator/drivers/level_zero/list.h"

#include <stdlib.h>

struct _ze_command_queue_handle_t {
    ze_object object;
    ze_sequence sequence;
};

struct _ze_fence_handle_t {
    ze_object object;
    bool starts_signalled;
    us_marker *signal;
};

ze_result_t ze_sequence_open(ze_sequence *sequence, ze_context_handle_t context,
                             ze_device_handle_t device, const ze_command_queue_desc_t *desc)
{
    static uint32_t opened;
    US_TRY(ze_check_device(context, device));
    ZE_REQUIRE(desc->ordinal < ZE_GROUP_COUNT, INVALID_ARGUMENT);
    ZE_REQUIRE(desc->index < ze_queue_groups[desc->ordinal].engines, INVALID_ARGUMENT);
    *sequence = (ze_sequence){.device = device,
                              .number = ++opened,
                              .ordinal = desc->ordinal,
                              .synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    us_stream_request request = {.queue_number = sequence->number, .unordered = true};
    return ze_result_of(us_engine.stream_create(device->unit, &request, &sequence->stream));
}

void ze_sequence_close(ze_sequence *sequence)
{
    us_marker_assign(&sequence->hold, NULL);
    us_marker_assign(&sequence->tail, NULL);
    us_engine.stream_destroy(sequence->stream);
}

static ze_result_t submit(ze_sequence *sequence, us_work work, us_marker **done)
{
    if (sequence->hold && us_marker_is_settled(sequence->hold))
        us_marker_assign(&sequence->hold, NULL);
    /* To the engine `hold` is part of all earlier work, and its failure is then returned once. */
    work.waits = &sequence->hold;
    work.wait_count = sequence->hold && !work.after_all;
    us_marker_assign(&sequence->tail, NULL);
    return ze_result_of(us_engine.submit(sequence->stream, &work, done));
}

static ze_result_t mark_all(ze_sequence *sequence, us_marker **done)
{
    return submit(sequence, (us_work){.after_all = true}, done);
}

static ze_result_t hold_for_events(ze_sequence *sequence, const ze_command *command)
{
    for (uint32_t i = 0; i < command->wait_count; i++) {
        ze_event_handle_t event = command->waits[i];
        us_marker *waits[2] = {NULL, sequence->hold}, *hold = NULL;
        US_TRY(ze_backlog_wait(sequence->number, event, &waits[0]));
        bool holds = sequence->hold && !us_marker_is_settled(sequence->hold);
        us_work work = {.waits = waits, .wait_count = 1 + holds, .origin = command->work.origin};
        ze_result_t result = ze_result_of(us_engine.submit(sequence->stream, &work, &hold));
        us_engine.marker_release(waits[0]);
        US_TRY(result);
        us_uses_add(&event->object.uses, hold);
        us_marker_assign(&sequence->hold, hold);
        us_engine.marker_release(hold);
    }
    return ZE_RESULT_SUCCESS;
}

/* The engine moves only bytes that are known when a command is submitted, so what comes before is
 * run first. */
static ze_result_t write_times(ze_sequence *sequence, const ze_command *command, us_marker **done)
{
    us_marker *before = NULL;
    US_TRY(mark_all(sequence, &before));
    us_marker *signal = command->subject ? command->subject->signal : NULL;
    bool is_known = us_marker_advance(before) && (!signal || us_marker_advance(signal));
    us_engine.marker_release(before);
    ZE_REQUIRE(is_known, UNSUPPORTED_FEATURE);

    uint64_t now = ze_global_timestamp(us_engine.clock(sequence->device->unit));
    ze_kernel_timestamp_result_t times = {0};
    if (signal)
        times = ze_event_times(command->subject);
    us_work work = command->work;
    work.kind = US_WORK_FILL;
    work.internal = true;
    work.fill.pattern =
        command->subject ? (us_bytes){&times, sizeof times} : (us_bytes){&now, sizeof now};
    work.fill.width = work.fill.pattern.size;
    work.fill.rows = 1;
    return submit(sequence, work, done);
}

static ze_result_t perform(ze_sequence *sequence, const ze_command *command, us_marker **done)
{
    if (command->action == ZE_DO_WRITE_TIME || command->action == ZE_DO_WRITE_TIMES)
        return write_times(sequence, command, done);
    us_work work = command->work;
    work.after_all = command->action == ZE_DO_SIGNAL || command->action == ZE_DO_RESET ||
                     (command->action == ZE_DO_BARRIER && !command->wait_count);
    return submit(sequence, work, done);
}

ze_result_t ze_sequence_run(ze_sequence *sequence, const ze_command *command, ze_object *list,
                            bool in_order)
{
    us_marker_assign(&sequence->tail, NULL);
    US_TRY(hold_for_events(sequence, command));
    if (command->action == ZE_DO_WAIT)
        return ZE_RESULT_SUCCESS;
    us_marker *done = NULL;
    US_TRY(perform(sequence, command, &done));
    if (in_order || command->action == ZE_DO_BARRIER || command->action == ZE_DO_RESET)
        us_marker_assign(&sequence->hold, done);
    if (command->work.kind != US_WORK_NONE)
        us_uses_add(&list->uses, done);
    if (command->kernel)
        us_uses_add(&((ze_object *)command->kernel)->uses, done);
    if (command->subject)
        us_uses_add(&command->subject->object.uses, done);
    ze_result_t result = ZE_RESULT_SUCCESS;
    if (command->action == ZE_DO_RESET) {
        result = ze_backlog_reset(sequence->number, command->subject);
    } else if (command->signal) {
        us_uses_add(&command->signal->object.uses, done);
        result =
            ze_backlog_signal(sequence->number, command->signal, done, command->writes_for_host);
    }
    us_engine.marker_release(done);
    return result;
}

/* The marker is kept, so that a loop of polls asks about one command and gets its answer. */
static ze_result_t find_tail(ze_sequence *sequence)
{
    us_marker *tail = sequence->tail;
    if (!tail)
        US_TRY(mark_all(sequence, &tail));
    sequence->tail = tail;
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_sequence_wait(ze_sequence *sequence, uint64_t timeout_ns)
{
    US_TRY(find_tail(sequence));
    return ze_wait(sequence->tail, timeout_ns);
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                 const ze_command_queue_desc_t *desc,
                                 ze_command_queue_handle_t *phCommandQueue)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(desc && phCommandQueue, INVALID_NULL_POINTER);
    ze_sequence sequence;
    US_TRY(ze_sequence_open(&sequence, hContext, hDevice, desc));
    ze_command_queue_handle_t queue = *phCommandQueue =
        ze_object_create(ZE_QUEUE, sizeof *queue, &hContext->object);
    if (!queue) {
        ze_sequence_close(&sequence);
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    queue->sequence = sequence;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t hCommandQueue)
{
    ZE_ENTER_ALONE(hCommandQueue, ZE_QUEUE);
    US_TRY(ze_object_destroy(&hCommandQueue->object));
    ze_sequence_close(&hCommandQueue->sequence);
    ze_object_release(&hCommandQueue->object);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t check_fence(ze_command_queue_handle_t queue, ze_fence_handle_t fence)
{
    US_TRY(ze_check_handle(fence, ZE_FENCE));
    if (fence->object.parent == &queue->object)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "create a fence for each queue", "the fence belongs to another queue");
}

ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t hCommandQueue,
                                              uint32_t numCommandLists,
                                              ze_command_list_handle_t *phCommandLists,
                                              ze_fence_handle_t hFence)
{
    ZE_ENTER(hCommandQueue, ZE_QUEUE);
    ZE_REQUIRE(phCommandLists, INVALID_NULL_POINTER);
    ZE_REQUIRE(numCommandLists, INVALID_SIZE);
    ze_sequence *sequence = &hCommandQueue->sequence;
    if (hFence)
        US_TRY(check_fence(hCommandQueue, hFence));
    US_TRY(ze_lists_run(phCommandLists, numCommandLists, &hCommandQueue->object, sequence));
    if (hFence) {
        US_TRY(find_tail(sequence));
        for (uint32_t i = 0; i < numCommandLists; i++)
            us_uses_join(&hFence->object.uses, &phCommandLists[i]->object.uses);
        if (!hFence->signal)
            us_marker_assign(&hFence->signal, sequence->tail);
    }
    return sequence->synchronous ? ze_sequence_wait(sequence, UINT64_MAX) : ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueSynchronize(ze_command_queue_handle_t hCommandQueue, uint64_t timeout)
{
    ZE_ENTER(hCommandQueue, ZE_QUEUE);
    return ze_sequence_wait(&hCommandQueue->sequence, timeout);
}

ze_result_t zeFenceCreate(ze_command_queue_handle_t hCommandQueue, const ze_fence_desc_t *desc,
                          ze_fence_handle_t *phFence)
{
    ZE_ENTER(hCommandQueue, ZE_QUEUE);
    ZE_REQUIRE(desc && phFence, INVALID_NULL_POINTER);
    ze_fence_handle_t fence = *phFence =
        ze_object_create(ZE_FENCE, sizeof *fence, &hCommandQueue->object);
    ZE_REQUIRE(fence, OUT_OF_HOST_MEMORY);
    fence->starts_signalled = desc->flags & ZE_FENCE_FLAG_SIGNALED;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeFenceDestroy(ze_fence_handle_t hFence)
{
    ZE_ENTER_ALONE(hFence, ZE_FENCE);
    US_TRY(ze_object_destroy(&hFence->object));
    us_marker_assign(&hFence->signal, NULL);
    ze_object_release(&hFence->object);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t wait_for_fence(ze_fence_handle_t fence, uint64_t timeout_ns)
{
    if (fence->starts_signalled)
        return ZE_RESULT_SUCCESS;
    return fence->signal ? ze_wait(fence->signal, timeout_ns) : ZE_RESULT_NOT_READY;
}

ze_result_t zeFenceHostSynchronize(ze_fence_handle_t hFence, uint64_t timeout)
{
    ZE_ENTER(hFence, ZE_FENCE);
    return wait_for_fence(hFence, timeout);
}

ze_result_t zeFenceQueryStatus(ze_fence_handle_t hFence)
{
    ZE_ENTER(hFence, ZE_FENCE);
    return wait_for_fence(hFence, 0);
}

ze_result_t zeFenceReset(ze_fence_handle_t hFence)
{
    ZE_ENTER(hFence, ZE_FENCE);
    hFence->starts_signalled = false;
    us_marker_assign(&hFence->signal, NULL);
    return ZE_RESULT_SUCCESS;
}
