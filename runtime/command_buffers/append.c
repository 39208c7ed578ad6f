/* append.c: recording commands. */
#include "runtime/command_buffers/command_buffer.h"
#include "runtime/entry_points.h"
#include "runtime/memory/transfers.h"
#include "support/grow.h"

#include <stdlib.h>
#include <string.h>

/* The last parameters of every append call. */
typedef struct {
    uint32_t after_count;
    const ur_exp_command_buffer_sync_point_t *after;
    us_waits waits;
    ur_exp_command_buffer_sync_point_t *sync_point;
    ur_event_handle_t *event;
    ur_exp_command_buffer_command_handle_t *command;
} links;

#define LINK_PARAMETERS                                                                         \
    uint32_t after_count, const ur_exp_command_buffer_sync_point_t *after, uint32_t wait_count, \
        const ur_event_handle_t *waits, ur_exp_command_buffer_sync_point_t *sync_point,         \
        ur_event_handle_t *event, ur_exp_command_buffer_command_handle_t *command
#define LINKS (&(links){after_count, after, {wait_count, waits}, sync_point, event, command})

static us_node *new_node(ur_exp_command_buffer_handle_t buffer)
{
    us_node *node = calloc(1, sizeof *node);
    if (node) {
        us_object_init(&node->object, US_KIND_COMMAND);
        node->owner = buffer;
    }
    return node;
}

static ur_result_t set_order(us_node *node, const links *given)
{
    ur_exp_command_buffer_handle_t buffer = node->owner;
    node->after = calloc((size_t)given->after_count + 1, sizeof *node->after);
    if (!node->after)
        return us_out_of_memory();
    if (buffer->desc.isInOrder && buffer->count)
        node->after[node->after_count++] = buffer->count - 1;
    for (uint32_t i = 0; !buffer->desc.isInOrder && i < given->after_count; i++) {
        if (given->after[i] >= buffer->count)
            return us_fail(UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                           "the command buffer has no sync point %u", given->after[i]);
        bool is_repeated = false;
        for (uint32_t j = 0; j < node->after_count; j++)
            is_repeated |= node->after[j] == given->after[i];
        if (!is_repeated)
            node->after[node->after_count++] = given->after[i];
    }
    for (uint32_t i = 0; i < given->waits.count; i++)
        US_TRY(us_events_adopt(&node->waits, us_event_retain(given->waits.at[i])));
    return UR_RESULT_SUCCESS;
}

static ur_result_t add_locked(us_node *node, const links *given)
{
    ur_exp_command_buffer_handle_t buffer = node->owner;
    if (buffer->is_final)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the command buffer is finalized");
    if (!US_GROW(buffer->nodes, buffer->capacity, buffer->count + 1))
        return us_out_of_memory();
    US_TRY(set_order(node, given));
    if (given->event)
        US_TRY(us_node_new_signal(node, given->event));
    for (uint32_t i = 0; i < node->after_count; i++)
        buffer->nodes[node->after[i]]->has_successor = true;
    if (given->sync_point)
        *given->sync_point = buffer->count;
    if (given->command)
        *given->command = node;
    buffer->nodes[buffer->count++] = node;
    return UR_RESULT_SUCCESS;
}

/* Adds the node if `result`, that of describing it, is success. Otherwise destroys it. */
static ur_result_t add(us_node *node, ur_result_t result, const links *given)
{
    ur_exp_command_buffer_handle_t buffer = node->owner;
    pthread_mutex_lock(&buffer->lock);
    if (result == UR_RESULT_SUCCESS)
        result = add_locked(node, given);
    pthread_mutex_unlock(&buffer->lock);
    if (result != UR_RESULT_SUCCESS)
        us_node_destroy(node);
    return result;
}

static ur_result_t add_transfer(ur_exp_command_buffer_handle_t buffer, us_operation *operation,
                                const links *given)
{
    us_node *node = new_node(buffer);
    if (!node)
        return us_out_of_memory();
    void *copy = NULL;
    if (operation->command.work.kind == US_WORK_FILL) {
        us_bytes *pattern = &operation->command.work.fill.pattern;
        copy = malloc(pattern->size);
        if (!copy)
            return add(node, us_out_of_memory(), given);
        pattern->data = memcpy(copy, pattern->data, pattern->size);
    }
    us_node_keep(node, operation, copy);
    return add(node, UR_RESULT_SUCCESS, given);
}

static ur_result_t add_copy(ur_exp_command_buffer_handle_t buffer, ur_command_t type, us_side to,
                            us_side from, size_t size, const links *given)
{
    us_operation operation;
    US_TRY(us_describe_copy(buffer->site, type, to, from, size, &operation));
    return add_transfer(buffer, &operation, given);
}

static ur_result_t add_box_copy(ur_exp_command_buffer_handle_t buffer, ur_command_t type,
                                us_side to, us_side from, ur_rect_region_t region,
                                const links *given)
{
    us_operation operation;
    US_TRY(us_describe_box_copy(buffer->site, type, to, from, region, &operation));
    return add_transfer(buffer, &operation, given);
}

static ur_result_t add_fill(ur_exp_command_buffer_handle_t buffer, us_side to, us_bytes pattern,
                            size_t size, const links *given)
{
    us_operation operation;
    US_TRY(us_describe_fill(buffer->site, to, pattern, size, &operation));
    return add_transfer(buffer, &operation, given);
}

static ur_result_t add_hint(ur_exp_command_buffer_handle_t buffer, ur_command_t type, us_hint hint,
                            const links *given)
{
    us_operation operation;
    US_TRY(us_describe_hint(type, hint, &operation));
    return add_transfer(buffer, &operation, given);
}

static ur_result_t add_choice(us_recorded_launch *launch, ur_kernel_handle_t kernel)
{
    us_choice *choice = &launch->choices[launch->choice_count++];
    choice->kernel = us_kernel_retain(kernel);
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_arguments_copy(&choice->arguments, &kernel->arguments);
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

static ur_result_t record_launch(us_node *node, ur_kernel_handle_t kernel,
                                 const us_launch_shape *shape, uint32_t alternative_count,
                                 const ur_kernel_handle_t *alternatives)
{
    us_recorded_launch *launch = node->launch =
        calloc(1, sizeof *launch + (((size_t)alternative_count + 1) * sizeof(us_choice)));
    if (!launch)
        return us_out_of_memory();
    launch->chosen = launch->choices;
    us_launch_set_range(launch, shape);
    US_TRY(add_choice(launch, kernel));
    for (uint32_t i = 0; i < alternative_count; i++) {
        if (alternatives[i] == kernel)
            return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "a kernel is no alternative to itself");
        US_TRY(add_choice(launch, alternatives[i]));
    }
    return us_node_describe_launch(node);
}

ur_result_t us_urCommandBufferAppendKernelLaunchExp(ur_exp_command_buffer_handle_t buffer,
                                                    ur_kernel_handle_t kernel, uint32_t dimensions,
                                                    const size_t *offset, const size_t *global,
                                                    const size_t *local, uint32_t alternative_count,
                                                    ur_kernel_handle_t *alternatives,
                                                    LINK_PARAMETERS)
{
    US_TRY(us_check_dimensions(dimensions));
    if (!alternative_count != !alternatives)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the alternatives and their count disagree");
    if (command && !buffer->desc.isUpdatable)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION,
                       "only an updatable command buffer gives out handles of launches");
    us_node *node = new_node(buffer);
    if (!node)
        return us_out_of_memory();
    us_launch_shape shape = {
        .dimensions = dimensions, .offset = offset, .global = global, .local = local};
    return add(node, record_launch(node, kernel, &shape, alternative_count, alternatives), LINKS);
}

ur_result_t us_urCommandBufferAppendUSMMemcpyExp(ur_exp_command_buffer_handle_t buffer, void *to,
                                                 const void *from, size_t size, LINK_PARAMETERS)
{
    return add_copy(buffer, UR_COMMAND_USM_MEMCPY, us_side_at(to), us_side_at(from), size, LINKS);
}

ur_result_t us_urCommandBufferAppendUSMFillExp(ur_exp_command_buffer_handle_t buffer, void *to,
                                               const void *pattern, size_t pattern_size,
                                               size_t size, LINK_PARAMETERS)
{
    return add_fill(buffer, us_side_at(to), (us_bytes){pattern, pattern_size}, size, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferCopyExp(ur_exp_command_buffer_handle_t buffer,
                                                     ur_mem_handle_t from, ur_mem_handle_t to,
                                                     size_t from_offset, size_t to_offset,
                                                     size_t size, LINK_PARAMETERS)
{
    return add_copy(buffer, UR_COMMAND_MEM_BUFFER_COPY, us_side_in(to, to_offset),
                    us_side_in(from, from_offset), size, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferWriteExp(ur_exp_command_buffer_handle_t buffer,
                                                      ur_mem_handle_t to, size_t offset,
                                                      size_t size, const void *from,
                                                      LINK_PARAMETERS)
{
    return add_copy(buffer, UR_COMMAND_MEM_BUFFER_WRITE, us_side_in(to, offset), us_side_at(from),
                    size, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferReadExp(ur_exp_command_buffer_handle_t buffer,
                                                     ur_mem_handle_t from, size_t offset,
                                                     size_t size, void *to, LINK_PARAMETERS)
{
    return add_copy(buffer, UR_COMMAND_MEM_BUFFER_READ, us_side_at(to), us_side_in(from, offset),
                    size, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferCopyRectExp(
    ur_exp_command_buffer_handle_t buffer, ur_mem_handle_t from, ur_mem_handle_t to,
    ur_rect_offset_t from_origin, ur_rect_offset_t to_origin, ur_rect_region_t region,
    size_t from_row, size_t from_slice, size_t to_row, size_t to_slice, LINK_PARAMETERS)
{
    return add_box_copy(buffer, UR_COMMAND_MEM_BUFFER_COPY_RECT,
                        (us_side){to, NULL, to_origin, to_row, to_slice},
                        (us_side){from, NULL, from_origin, from_row, from_slice}, region, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferWriteRectExp(
    ur_exp_command_buffer_handle_t buffer, ur_mem_handle_t to, ur_rect_offset_t origin,
    ur_rect_offset_t host_origin, ur_rect_region_t region, size_t row, size_t slice,
    size_t host_row, size_t host_slice, void *host, LINK_PARAMETERS)
{
    return add_box_copy(buffer, UR_COMMAND_MEM_BUFFER_WRITE_RECT,
                        (us_side){to, NULL, origin, row, slice},
                        (us_side){NULL, host, host_origin, host_row, host_slice}, region, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferReadRectExp(
    ur_exp_command_buffer_handle_t buffer, ur_mem_handle_t from, ur_rect_offset_t origin,
    ur_rect_offset_t host_origin, ur_rect_region_t region, size_t row, size_t slice,
    size_t host_row, size_t host_slice, void *host, LINK_PARAMETERS)
{
    return add_box_copy(buffer, UR_COMMAND_MEM_BUFFER_READ_RECT,
                        (us_side){NULL, host, host_origin, host_row, host_slice},
                        (us_side){from, NULL, origin, row, slice}, region, LINKS);
}

ur_result_t us_urCommandBufferAppendMemBufferFillExp(ur_exp_command_buffer_handle_t buffer,
                                                     ur_mem_handle_t to, const void *pattern,
                                                     size_t pattern_size, size_t offset,
                                                     size_t size, LINK_PARAMETERS)
{
    return add_fill(buffer, us_side_in(to, offset), (us_bytes){pattern, pattern_size}, size, LINKS);
}

ur_result_t us_urCommandBufferAppendUSMPrefetchExp(ur_exp_command_buffer_handle_t buffer,
                                                   const void *memory, size_t size,
                                                   ur_usm_migration_flags_t flags, LINK_PARAMETERS)
{
    (void)flags;
    return add_hint(buffer, UR_COMMAND_USM_PREFETCH, (us_hint){{memory, size}, 0}, LINKS);
}

ur_result_t us_urCommandBufferAppendUSMAdviseExp(ur_exp_command_buffer_handle_t buffer,
                                                 const void *memory, size_t size,
                                                 ur_usm_advice_flags_t advice, LINK_PARAMETERS)
{
    return add_hint(buffer, UR_COMMAND_USM_ADVISE, (us_hint){{memory, size}, advice}, LINKS);
}
