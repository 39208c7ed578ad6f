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

/* The function must be called before the enqueue returns, since its data may be on the caller's
 * stack. So here, and only here, a host task before the command blocks the caller. */
static ur_result_t run_after(native_command *command, ur_event_handle_t start)
{
    us_wait_while_held(start);
    if (!us_driver.natives || !us_driver.natives->run || start->failure != UR_RESULT_SUCCESS) {
        US_TRY(us_event_wait_and_report(start));
        call_native(command);
        return UR_RESULT_SUCCESS;
    }
    ur_queue_handle_t queue = command->queue;
    pthread_mutex_lock(&queue->lock);
    ur_result_t result = us_driver.natives->run(queue->lanes[0].stream, call_native, command);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

/* Empty work on the first lane goes before and after, and carries the order and the buffers. */
static ur_result_t enqueue_native(native_command *command, us_operation bracket, us_waits waits,
                                  ur_event_handle_t *out)
{
    ur_queue_handle_t queue = command->queue;
    us_operation opening = bracket;
    ur_event_handle_t start;
    US_TRY(us_enqueue(queue, &opening, waits, &start));
    ur_result_t result = run_after(command, start);
    if (result == UR_RESULT_SUCCESS)
        result = us_enqueue(queue, &bracket, (us_waits){1, &start}, out);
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
