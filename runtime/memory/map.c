/* map.c: mapping a buffer for the host. Where the host cannot touch the storage, the map and the
 * unmap are copies. Either way they take their turn in the queue. */
#include "runtime/entry_points.h"
#include "runtime/memory/buffer.h"
#include "runtime/memory/pool.h"

#include <stdlib.h>

static void add_mapping(ur_mem_handle_t root, us_mapping *mapping)
{
    pthread_mutex_lock(&root->lock);
    mapping->next = root->mappings;
    root->mappings = mapping;
    pthread_mutex_unlock(&root->lock);
}

/* Of several at one address, the oldest. */
static us_mapping *take_mapping(ur_mem_handle_t buffer, const void *pointer)
{
    us_mapping **found = NULL;
    pthread_mutex_lock(&buffer->root->lock);
    for (us_mapping **link = &buffer->root->mappings; *link; link = &(*link)->next)
        if ((*link)->pointer == pointer && (*link)->buffer == buffer)
            found = link;
    us_mapping *mapping = found ? *found : NULL;
    if (mapping)
        *found = mapping->next;
    pthread_mutex_unlock(&buffer->root->lock);
    return mapping;
}

static ur_result_t describe_map(us_site site, us_mapping *mapping, bool reads, us_operation *out)
{
    ur_mem_handle_t buffer = mapping->buffer, root = buffer->root;
    char *storage;
    us_operation_init(out, UR_COMMAND_MEM_BUFFER_MAP);
    US_TRY(us_buffer_use(buffer, site, (us_use){mapping->offset, mapping->size, reads, false},
                         &storage, out));
    mapping->is_copy = !root->host_can_touch && (root->host || !root->rescued);
    if (!mapping->is_copy) {
        mapping->pointer = storage;
    } else if (root->host) {
        mapping->pointer = root->host + buffer->offset + mapping->offset;
    } else {
        us_wish wish = {.kind = US_MEMORY_HOST, .size = mapping->size, .for_buffer = true};
        US_TRY(us_pool_allocate(site.context->pool, &wish, NULL, &mapping->staging));
        mapping->pointer = mapping->staging->base;
    }
    if (mapping->is_copy && reads)
        out->command.work =
            us_linear_copy(UR_COMMAND_MEM_BUFFER_MAP, mapping->pointer, storage, mapping->size);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urEnqueueMemBufferMap(ur_queue_handle_t queue, ur_mem_handle_t buffer, bool blocking,
                                     ur_map_flags_t flags, size_t offset, size_t size,
                                     uint32_t wait_count, const ur_event_handle_t *waits,
                                     ur_event_handle_t *out, void **pointer)
{
    if (!size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there is nothing to map");
    us_mapping *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return us_out_of_memory();
    *mapping = (us_mapping){
        .buffer = buffer, .offset = offset, .size = size, .writes = flags != UR_MAP_FLAG_READ};
    us_operation operation;
    ur_result_t result = describe_map(us_site_of(queue), mapping,
                                      flags != UR_MAP_FLAG_WRITE_INVALIDATE_REGION, &operation);
    if (result == UR_RESULT_SUCCESS)
        result =
            us_enqueue_blocking(queue, &operation, blocking, (us_waits){wait_count, waits}, out);
    if (result != UR_RESULT_SUCCESS) {
        if (mapping->staging)
            us_pool_free(mapping->staging);
        free(mapping);
        return result;
    }
    *pointer = mapping->pointer;
    add_mapping(buffer->root, mapping);
    return UR_RESULT_SUCCESS;
}

static ur_result_t enqueue_unmap(ur_queue_handle_t queue, const us_mapping *mapping, us_waits waits,
                                 ur_event_handle_t *out)
{
    us_operation operation;
    us_operation_init(&operation, UR_COMMAND_MEM_UNMAP);
    if (mapping->is_copy && mapping->writes) {
        char *storage;
        US_TRY(us_buffer_use(mapping->buffer, us_site_of(queue),
                             (us_use){mapping->offset, mapping->size, false, true}, &storage,
                             &operation));
        operation.command.work =
            us_linear_copy(UR_COMMAND_MEM_UNMAP, storage, mapping->pointer, mapping->size);
    }
    return us_enqueue(queue, &operation, waits, out);
}

ur_result_t us_urEnqueueMemUnmap(ur_queue_handle_t queue, ur_mem_handle_t buffer, void *pointer,
                                 uint32_t wait_count, const ur_event_handle_t *waits,
                                 ur_event_handle_t *out)
{
    US_TRY(us_context_match(queue->context, buffer->context, "buffer"));
    us_mapping *mapping = take_mapping(buffer, pointer);
    if (!mapping)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "%p is not a mapping of this buffer",
                       pointer);
    ur_result_t result = enqueue_unmap(queue, mapping, (us_waits){wait_count, waits}, out);
    if (result != UR_RESULT_SUCCESS) {
        add_mapping(buffer->root, mapping);
        return result;
    }
    if (mapping->staging)
        us_retire(queue->context, us_block_retiree(mapping->staging));
    free(mapping);
    return UR_RESULT_SUCCESS;
}
