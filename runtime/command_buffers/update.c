/* update.c: changing the commands of a finalized command buffer, for its later runs. */
#include "runtime/command_buffers/command_buffer.h"
#include "runtime/entry_points.h"

#include <stdlib.h>

typedef ur_exp_command_buffer_update_kernel_launch_desc_t launch_update;

static ur_result_t check_updatable(ur_exp_command_buffer_handle_t buffer)
{
    if (buffer->desc.isUpdatable && buffer->is_final)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the command buffer is not %s",
                   buffer->is_final ? "updatable" : "finalized");
}

/* NULL stands for the current one. */
static us_choice *find_choice(us_recorded_launch *launch, ur_kernel_handle_t kernel)
{
    for (uint32_t i = 0; i < launch->choice_count; i++)
        if (launch->choices[i].kernel == kernel)
            return &launch->choices[i];
    return kernel ? NULL : launch->chosen;
}

static ur_result_t check_update(ur_exp_command_buffer_handle_t buffer, const launch_update *update)
{
    const us_node *node = update->hCommand;
    if (!node)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_HANDLE, "hCommand is NULL");
    US_TRY(check_updatable(buffer));
    if (!us_object_is(node, US_KIND_COMMAND) || node->owner != buffer || !node->launch)
        return us_fail(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                       "hCommand is not a launch in this command buffer");
    US_TRY(us_check_dimensions(update->newWorkDim));
    if (update->newWorkDim != node->launch->range.dimensions &&
        (!update->pNewGlobalWorkSize || !update->pNewGlobalWorkOffset))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "a new number of dimensions needs a new global size and offset");
    if ((update->numNewMemObjArgs && !update->pNewMemObjArgList) ||
        (update->numNewPointerArgs && !update->pNewPointerArgList) ||
        (update->numNewValueArgs && !update->pNewValueArgList))
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "a list of new arguments is NULL");
    if (!find_choice(node->launch, update->hNewKernel))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "hNewKernel was not given as an alternative when the command was appended");
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_arguments(us_arguments *arguments, const launch_update *update)
{
    for (uint32_t i = 0; i < update->numNewMemObjArgs; i++) {
        const ur_exp_command_buffer_update_memobj_arg_desc_t *each = &update->pNewMemObjArgList[i];
        if (each->hNewMemObjArg && !us_object_is(each->hNewMemObjArg, US_KIND_MEM))
            return us_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "hNewMemObjArg is not a buffer");
        US_TRY(us_arguments_set_buffer(arguments, each->argIndex, each->hNewMemObjArg,
                                       each->pProperties));
    }
    for (uint32_t i = 0; i < update->numNewPointerArgs; i++) {
        const ur_exp_command_buffer_update_pointer_arg_desc_t *each =
            &update->pNewPointerArgList[i];
        US_TRY(each->pNewPointerArg
                   ? us_arguments_set_value(arguments, each->argIndex,
                                            (us_bytes){each->pNewPointerArg, sizeof(void *)})
                   : us_arguments_set_buffer(arguments, each->argIndex, NULL, NULL));
    }
    for (uint32_t i = 0; i < update->numNewValueArgs; i++) {
        const ur_exp_command_buffer_update_value_arg_desc_t *each = &update->pNewValueArgList[i];
        US_TRY(each->pNewValueArg
                   ? us_arguments_set_value(arguments, each->argIndex,
                                            (us_bytes){each->pNewValueArg, each->argSize})
                   : us_arguments_set_local(arguments, each->argIndex, each->argSize));
    }
    return UR_RESULT_SUCCESS;
}

/* What an update overwrites. */
typedef struct {
    us_choice *chosen; /* NULL if nothing has been changed */
    us_recorded_range range;
    us_arguments arguments; /* of the choice that the update names */
} backup;

static ur_result_t apply(const launch_update *update, backup *before)
{
    us_recorded_launch *launch = update->hCommand->launch;
    us_choice *choice = find_choice(launch, update->hNewKernel);
    US_TRY(us_arguments_copy(&before->arguments, &choice->arguments));
    before->chosen = launch->chosen;
    before->range = launch->range;
    launch->chosen = choice;
    US_TRY(set_arguments(&launch->chosen->arguments, update));
    us_launch_set_range(launch, &(us_launch_shape){.dimensions = update->newWorkDim,
                                                   .offset = update->pNewGlobalWorkOffset,
                                                   .global = update->pNewGlobalWorkSize,
                                                   .local = update->pNewLocalWorkSize});
    return UR_RESULT_SUCCESS;
}

/* Leaves the refused arguments in *before. */
static void undo(us_node *node, backup *before)
{
    us_recorded_launch *launch = node->launch;
    us_arguments refused = launch->chosen->arguments;
    launch->chosen->arguments = before->arguments;
    before->arguments = refused;
    launch->chosen = before->chosen;
    launch->range = before->range;
}

static ur_result_t apply_all_or_none(uint32_t count, const launch_update *updates, backup *backups)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < count && result == UR_RESULT_SUCCESS; i++)
        result = apply(&updates[i], &backups[i]);
    uint32_t described = 0;
    while (described < count && result == UR_RESULT_SUCCESS) {
        result = us_node_describe_launch(updates[described].hCommand);
        described += result == UR_RESULT_SUCCESS;
    }
    if (result == UR_RESULT_SUCCESS)
        return result;
    while (count--)
        if (backups[count].chosen)
            undo(updates[count].hCommand, &backups[count]);
    for (uint32_t i = 0; i < described; i++)
        US_TRY(us_node_describe_launch(updates[i].hCommand));
    return result;
}

static ur_result_t update_launches(ur_exp_command_buffer_handle_t buffer, uint32_t count,
                                   const launch_update *updates)
{
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no updates");
    for (uint32_t i = 0; i < count; i++)
        US_TRY(check_update(buffer, &updates[i]));
    backup *backups = calloc(count, sizeof *backups);
    if (!backups)
        return us_out_of_memory();
    us_command_buffer_drop_graph(buffer);
    buffer->is_changing = true;
    ur_result_t result = apply_all_or_none(count, updates, backups);
    for (uint32_t i = 0; i < count; i++)
        us_arguments_free(&backups[i].arguments);
    free(backups);
    return result;
}

ur_result_t us_urCommandBufferUpdateKernelLaunchExp(ur_exp_command_buffer_handle_t buffer,
                                                    uint32_t count, const launch_update *updates)
{
    pthread_mutex_lock(&buffer->lock);
    ur_result_t result = update_launches(buffer, count, updates);
    pthread_mutex_unlock(&buffer->lock);
    return result;
}

static ur_result_t renew_signal(us_node *node, ur_event_handle_t *out)
{
    US_TRY(check_updatable(node->owner));
    if (!node->signal)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the command was appended with no event");
    return us_node_new_signal(node, out);
}

ur_result_t us_urCommandBufferUpdateSignalEventExp(ur_exp_command_buffer_command_handle_t node,
                                                   ur_event_handle_t *out)
{
    pthread_mutex_lock(&node->owner->lock);
    ur_result_t result = renew_signal(node, out);
    pthread_mutex_unlock(&node->owner->lock);
    return result;
}

static ur_result_t replace_waits(us_node *node, us_waits waits)
{
    US_TRY(check_updatable(node->owner));
    if (waits.count != node->waits.count)
        return us_fail(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
                       "the command was appended with %u events to wait for, not %u",
                       node->waits.count, waits.count);
    for (uint32_t i = 0; i < waits.count; i++) {
        ur_event_handle_t old = node->waits.at[i];
        node->waits.at[i] = us_event_retain(waits.at[i]);
        us_event_release(old);
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferUpdateWaitEventsExp(ur_exp_command_buffer_command_handle_t node,
                                                  uint32_t count, const ur_event_handle_t *events)
{
    pthread_mutex_lock(&node->owner->lock);
    ur_result_t result = replace_waits(node, (us_waits){count, events});
    pthread_mutex_unlock(&node->owner->lock);
    return result;
}
