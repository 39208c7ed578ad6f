#include "runtime/native/command.h"

#include "runtime/entry_points.h"
#include "runtime/memory/buffer.h"
#include "runtime/scheduler/held.h"

#include <stdlib.h>

static _Thread_local bool is_in_native_command;

bool us_in_native_command(void)
{
    return is_in_native_command;
}

typedef struct {
    ur_queue_handle_t queue;
    ur_exp_enqueue_native_command_function_t call;
    void *data;
} native_command;

static void call_native(void *data)
{
    const native_command *command = data;
    is_in_native_command = true;
    command->call(command->queue, command->data);
    is_in_native_command = false;
}

static bool has_native_streams(void)
{
    return us_driver.natives && us_driver.natives->run;
}

static ur_result_t run(native_command *command)
{
    if (!has_native_streams()) {
        call_native(command);
        return UR_RESULT_SUCCESS;
    }
    ur_queue_handle_t queue = command->queue;
    pthread_mutex_lock(&queue->lock);
    ur_result_t result = us_driver.natives->run(queue->lanes[0].stream, call_native, command);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

static void run_as_host_task(void *command)
{
    ur_result_t result = run(command);
    if (result != UR_RESULT_SUCCESS)
        us_urHostTaskFailExp(result);
}

/* The function is called inside the enqueue, unless a host task holds the command back. Then it
 * becomes one itself. Gives the event that the end of the command must wait for. */
static ur_result_t run_after(native_command *command, ur_event_handle_t start,
                             ur_event_handle_t *ran)
{
    if (us_event_is_held(start)) {
        US_TRY(us_workers_prepare());
        us_operation task = {.command = {.work.command = UR_COMMAND_HOST_TASK_EXP,
                                         .task = run_as_host_task,
                                         .task_data = command,
                                         .task_data_size = sizeof *command}};
        return us_enqueue(command->queue, &task, (us_waits){1, &start}, ran);
    }
    if (!has_native_streams() || start->failure != UR_RESULT_SUCCESS)
        US_TRY(us_event_wait_and_report(start));
    US_TRY(run(command));
    *ran = us_event_retain(start);
    return UR_RESULT_SUCCESS;
}

/* Empty work on the first lane goes before and after, and carries the order and the buffers. */
static ur_result_t enqueue_native(native_command *command, us_operation bracket, us_waits waits,
                                  ur_event_handle_t *out)
{
    ur_queue_handle_t queue = command->queue;
    us_operation opening = bracket;
    ur_event_handle_t start, ran = NULL;
    US_TRY(us_enqueue(queue, &opening, waits, &start));
    ur_result_t result = run_after(command, start, &ran);
    if (result == UR_RESULT_SUCCESS)
        result = us_enqueue(queue, &bracket, (us_waits){1, &ran}, out);
    us_event_release(ran);
    if (result == UR_RESULT_SUCCESS && out && queue->profiled)
        (*out)->first = start;
    else
        us_event_release(start);
    return result;
}

ur_result_t
us_urEnqueueNativeCommandExp(ur_queue_handle_t queue, ur_exp_enqueue_native_command_function_t call,
                             void *data, uint32_t buffer_count, const ur_mem_handle_t *buffers,
                             const ur_exp_enqueue_native_command_properties_t *properties,
                             uint32_t wait_count, const ur_event_handle_t *waits,
                             ur_event_handle_t *out)
{
    (void)properties;
    if (buffer_count && !buffers)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "phMemList is NULL");
    us_operation bracket = {
        .command = {.work.command = UR_COMMAND_ENQUEUE_NATIVE_EXP, .first_lane = true},
        .accesses = calloc((size_t)buffer_count + 1, sizeof(us_access))};
    if (!bracket.accesses)
        return us_out_of_memory();
    ur_result_t result = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < buffer_count && result == UR_RESULT_SUCCESS; i++) {
        char *unused;
        result = us_buffer_use(buffers[i], us_site_of(queue),
                               (us_use){0, buffers[i]->size, true, true}, &unused, &bracket);
    }
    if (result == UR_RESULT_SUCCESS)
        result = enqueue_native(&(native_command){queue, call, data}, bracket,
                                (us_waits){wait_count, waits}, out);
    free(bracket.accesses);
    return result;
}
