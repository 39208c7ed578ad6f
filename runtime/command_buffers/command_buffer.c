#include "runtime/command_buffers/command_buffer.h"

#include "runtime/entry_points.h"
#include "runtime/memory/buffer.h"
#include "runtime/query.h"
#include "support/numbers.h"

#include <stdlib.h>

static void drop_operation(us_node *node)
{
    for (uint32_t i = 0; i < node->operation.access_count; i++)
        us_buffer_release(node->operation.accesses[i].buffer);
    free(node->memory);
}

void us_node_keep(us_node *node, const us_operation *operation, void *memory)
{
    for (uint32_t i = 0; i < operation->access_count; i++)
        us_buffer_retain(operation->accesses[i].buffer);
    drop_operation(node);
    node->operation = *operation;
    if (operation->accesses == operation->two)
        node->operation.accesses = node->operation.two;
    node->memory = memory;
}

void us_node_destroy(us_node *node)
{
    drop_operation(node);
    for (uint32_t i = 0; node->launch && i < node->launch->choice_count; i++) {
        us_arguments_free(&node->launch->choices[i].arguments);
        us_kernel_release(node->launch->choices[i].kernel);
    }
    us_events_free(&node->waits);
    us_event_release(node->signal);
    us_object_release(&node->object);
    free(node->launch);
    free(node->after);
    free(node);
}

void us_launch_set_range(us_recorded_launch *launch, const us_launch_shape *shape)
{
    launch->range.dimensions = shape->dimensions;
    for (uint32_t i = 0; i < shape->dimensions; i++) {
        if (shape->offset)
            launch->range.offset[i] = shape->offset[i];
        if (shape->global)
            launch->range.global[i] = shape->global[i];
        if (shape->local)
            launch->range.local[i] = shape->local[i];
    }
    if (shape->global || shape->local)
        launch->range.has_local = shape->local;
}

ur_result_t us_node_describe_launch(us_node *node)
{
    us_recorded_launch *launch = node->launch;
    const us_kernel_info *info = launch->chosen->kernel->info;
    size_t block_size = us_round_up(info->args_size + 1, US_ARGS_ALIGN);
    unsigned char *memory = malloc(block_size + (info->param_count * sizeof(us_access)));
    if (!memory)
        return us_out_of_memory();
    us_launch_shape shape = {.dimensions = launch->range.dimensions,
                             .offset = launch->range.offset,
                             .global = launch->range.global,
                             .local = launch->range.has_local ? launch->range.local : NULL};
    us_operation operation;
    pthread_mutex_lock(&launch->chosen->kernel->lock);
    ur_result_t result = us_describe_launch(
        node->owner->site, launch->chosen->kernel, &launch->chosen->arguments, &shape,
        (us_launch_room){memory, (us_access *)(memory + block_size)}, &operation);
    pthread_mutex_unlock(&launch->chosen->kernel->lock);
    if (result == UR_RESULT_SUCCESS)
        us_node_keep(node, &operation, memory);
    else
        free(memory);
    return result;
}

ur_result_t us_node_new_signal(us_node *node, ur_event_handle_t *out)
{
    us_site site = node->owner->site;
    US_TRY(
        us_queue_loose_event(site.context, site.home, node->operation.command.work.command, out));
    (*out)->is_proxy = true;
    us_event_release(node->signal);
    node->signal = us_event_retain(*out);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferCreateExp(ur_context_handle_t context, ur_device_handle_t device,
                                        const ur_exp_command_buffer_desc_t *desc,
                                        ur_exp_command_buffer_handle_t *out)
{
    uint32_t home;
    US_TRY(us_context_home(context, device, &home));
    ur_exp_command_buffer_handle_t buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return us_out_of_memory();
    us_object_init(&buffer->object, US_KIND_COMMAND_BUFFER);
    us_context_retain(context);
    buffer->site = (us_site){context, home};
    buffer->desc =
        (ur_exp_command_buffer_desc_t){UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC, NULL,
                                       desc->isUpdatable, desc->isInOrder, desc->enableProfiling};
    pthread_mutex_init(&buffer->lock, NULL);
    *out = buffer;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferRetainExp(ur_exp_command_buffer_handle_t buffer)
{
    us_object_retain(&buffer->object);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferReleaseExp(ur_exp_command_buffer_handle_t buffer)
{
    if (!us_object_release(&buffer->object))
        return UR_RESULT_SUCCESS;
    us_command_buffer_drop_graph(buffer);
    for (uint32_t i = 0; i < buffer->count; i++)
        us_node_destroy(buffer->nodes[i]);
    us_event_release(buffer->last_run);
    us_context_release(buffer->site.context);
    pthread_mutex_destroy(&buffer->lock);
    free((void *)buffer->nodes);
    free(buffer);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferFinalizeExp(ur_exp_command_buffer_handle_t buffer)
{
    pthread_mutex_lock(&buffer->lock);
    bool was_final = buffer->is_final;
    buffer->is_final = true;
    pthread_mutex_unlock(&buffer->lock);
    if (was_final)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                       "the command buffer is finalized already");
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urCommandBufferGetInfoExp(ur_exp_command_buffer_handle_t buffer,
                                         ur_exp_command_buffer_info_t property, size_t capacity,
                                         void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    if (property == UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR)
        return us_answer_bytes(query, &buffer->desc, sizeof buffer->desc);
    return us_answer_references(query, &buffer->object);
}
