#include "runtime/memory/buffer.h"

#include "runtime/entry_points.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/rescue.h"
#include "runtime/query.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>

enum {
    ACCESS_FLAGS = UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY,
    HOST_DATA_FLAGS = UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
};

static _Atomic uint32_t large_host_buffers;

bool us_has_large_host_buffer(void)
{
    return atomic_load_explicit(&large_host_buffers, memory_order_relaxed);
}

static bool is_large_host_buffer(ur_mem_handle_t root)
{
    return root->borrowed.capacity > INT32_MAX;
}

static uint32_t copy_count(ur_mem_handle_t root)
{
    return root->migrates ? root->context->home_count : 1;
}

static void free_adopted(ur_mem_handle_t root)
{
    char *address = root->copies[root->migrates ? root->adopted_home : 0].address;
    us_block *block = us_block_find(address);
    if (!block)
        us_driver.free(root->context->homes[root->adopted_home].device->unit, US_MEMORY_DEVICE,
                       address, root->size, NULL);
    else if (!block->for_buffer && block->base == address)
        us_pool_free(block);
}

static void end_storage(void *thing)
{
    ur_mem_handle_t root = thing;
    if (is_large_host_buffer(root))
        large_host_buffers--;
    if (root->owns_adopted)
        free_adopted(root);
    for (uint32_t i = 0; i < copy_count(root); i++)
        if (root->copies[i].block)
            us_pool_free(root->copies[i].block);
    while (root->mappings) {
        us_mapping *mapping = root->mappings;
        root->mappings = mapping->next;
        if (mapping->staging)
            us_pool_free(mapping->staging);
        free(mapping);
    }
    free(root->rescued);
    pthread_mutex_destroy(&root->lock);
    free(root);
}

static void destroy_root(ur_mem_handle_t root)
{
    ur_context_handle_t context = root->context;
    char *unused;
    us_rescue_remove(root);
    if (root->is_adopted && !root->owns_adopted) /* its owner expects the latest contents */
        us_buffer_bring(root, (us_site){context, root->adopted_home}, 0, root->size, &unused);
    if (root->borrowed.base)
        us_block_remove(&root->borrowed);
    us_history_free(&root->history);
    free(root->snapshot);
    us_retire(context, (us_retiree){end_storage, root, root->size, root->birth});
    us_context_release(context);
}

void us_buffer_release(ur_mem_handle_t buffer)
{
    if (!us_object_release(&buffer->object))
        return;
    ur_mem_handle_t root = buffer->root;
    if (buffer != root) {
        free(buffer);
        if (!us_object_release(&root->object))
            return;
    }
    destroy_root(root);
}

/* The first contents go up before the call returns, so every later command comes after them. */
static ur_result_t upload(ur_mem_handle_t root, us_site site, char *address)
{
    us_work work = us_linear_copy(UR_COMMAND_MEM_BUFFER_WRITE, address, root->initial, root->size);
    work.internal = true;
    US_TRY(us_run_now(site, work));
    us_history_start_at(&root->history, site.home);
    free(root->snapshot);
    root->initial = root->snapshot = NULL;
    return UR_RESULT_SUCCESS;
}

/* With the buffer's lock held. */
static ur_result_t make_copy(ur_mem_handle_t root, us_site site)
{
    us_storage *copy = &root->copies[site.home];
    if (copy->address)
        return UR_RESULT_SUCCESS;
    us_wish wish = {.kind = US_MEMORY_DEVICE,
                    .size = root->size,
                    .device = site.context->homes[site.home].device,
                    .for_buffer = true};
    if (root->size > wish.device->info->max_allocation_bytes)
        return us_fail(UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
                       "a buffer of %zu bytes is beyond the %zu that %s can allocate", root->size,
                       (size_t)wish.device->info->max_allocation_bytes, wish.device->info->name);
    us_block *block;
    US_TRY(us_pool_allocate(site.context->pool, &wish, NULL, &block));
    ur_result_t result = root->initial ? upload(root, site, block->base) : UR_RESULT_SUCCESS;
    if (result != UR_RESULT_SUCCESS) {
        us_pool_free(block);
        return result;
    }
    copy->block = block;
    copy->address = block->base;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_buffer_use(ur_mem_handle_t buffer, us_site site, us_use use, char **address,
                          us_operation *operation)
{
    US_TRY(us_context_match(site.context, buffer->context, "buffer"));
    if (use.offset > buffer->size || use.size > buffer->size - use.offset)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "%zu bytes at offset %zu do not fit in a buffer of %zu bytes", use.size,
                       use.offset, buffer->size);
    ur_mem_handle_t root = buffer->root;
    us_storage *copy = &root->copies[root->migrates ? site.home : 0];
    if (!copy->address && !root->rescued) {
        pthread_mutex_lock(&root->lock);
        ur_result_t result = make_copy(root, site);
        pthread_mutex_unlock(&root->lock);
        US_TRY(result);
    }
    size_t begin = buffer->offset + use.offset;
    *address = (root->rescued ? root->rescued : copy->address) + begin;
    operation->accesses[operation->access_count++] =
        (us_access){root, begin, begin + use.size, use.reads, use.writes};
    return UR_RESULT_SUCCESS;
}

ur_result_t us_buffer_bring(ur_mem_handle_t buffer, us_site site, size_t offset, size_t size,
                            char **address)
{
    us_operation operation;
    us_operation_init(&operation, UR_COMMAND_EVENTS_WAIT);
    operation.command.work.internal = true;
    US_TRY(us_buffer_use(buffer, site, (us_use){offset, size, true, true}, address, &operation));
    if (!buffer->root->migrates)
        return UR_RESULT_SUCCESS;
    ur_queue_handle_t queue;
    US_TRY(us_context_queue(site.context, site.home, US_OWN_TRANSFERS, &queue));
    return us_enqueue_blocking(queue, &operation, true, (us_waits){0}, NULL);
}

static ur_result_t create_root(ur_context_handle_t context, ur_mem_flags_t flags, size_t size,
                               bool migrates, ur_mem_handle_t *out)
{
    size_t copies = migrates ? context->home_count : 1;
    ur_mem_handle_t root = calloc(1, sizeof *root + (copies * sizeof(us_storage)));
    if (!root)
        return us_out_of_memory();
    us_object_init(&root->object, US_KIND_MEM);
    us_context_retain(context);
    root->context = context;
    root->flags = flags;
    root->root = root;
    root->size = size;
    root->birth = us_held_serial();
    root->migrates = migrates;
    root->host_can_touch = !migrates && context->homes[0].device->info->shares_host_memory;
    pthread_mutex_init(&root->lock, NULL);
    us_rescue_add(root);
    *out = root;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_buffer_adopt(us_site site, us_memory_kind kind, us_bytes memory, bool owned,
                            ur_mem_handle_t *out)
{
    bool migrates = site.context->buffers_migrate && kind == US_MEMORY_DEVICE;
    US_TRY(create_root(site.context, UR_MEM_FLAG_READ_WRITE, memory.size, migrates, out));
    ur_mem_handle_t root = *out;
    root->host_can_touch |= kind != US_MEMORY_DEVICE;
    root->is_adopted = true;
    root->owns_adopted = owned;
    root->adopted_home = site.home;
    root->copies[migrates ? site.home : 0].address = (char *)memory.data;
    us_history_start_at(&root->history, site.home);
    return UR_RESULT_SUCCESS;
}

static ur_result_t provide_storage(ur_mem_handle_t root, char *data)
{
    root->host = root->flags & UR_MEM_FLAG_USE_HOST_POINTER ? data : NULL;
    if (root->host && root->host_can_touch) {
        root->copies[0].address = data;
        root->borrowed = (us_block){.base = data,
                                    .capacity = root->size,
                                    .size = root->size,
                                    .for_buffer = true,
                                    .context = root->context};
        if (is_large_host_buffer(root))
            large_host_buffers++;
        us_block_enter(&root->borrowed); /* if it overlaps, the backend only knows less */
        return UR_RESULT_SUCCESS;
    }
    root->initial = data;
    if (root->host) /* it is read at the first use */
        return UR_RESULT_SUCCESS;
    if (!root->migrates)
        return make_copy(root, (us_site){root->context, 0});
    if (data) { /* it is not known yet which device wants it */
        root->initial = root->snapshot = malloc(root->size);
        if (!root->snapshot)
            return us_out_of_memory();
        memcpy(root->snapshot, data, root->size);
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urMemBufferCreate(ur_context_handle_t context, ur_mem_flags_t flags, size_t size,
                                 const ur_buffer_properties_t *properties, ur_mem_handle_t *out)
{
    void *data = properties ? properties->pHost : NULL;
    if (!data != !(flags & HOST_DATA_FLAGS))
        return us_fail(UR_RESULT_ERROR_INVALID_HOST_PTR,
                       "pHost must be given exactly if a flag says to use or copy it");
    uint64_t most = 0;
    for (uint32_t i = 0; i < context->home_count; i++)
        most = us_max(most, context->homes[i].device->info->max_allocation_bytes);
    if (!size || size > most)
        return us_fail(UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
                       "cannot make a buffer of %zu bytes: one takes from 1 to %zu", size,
                       (size_t)most);
    if (us_driver.activate)
        us_driver.activate(context->homes[0].device->unit);
    ur_mem_handle_t root = NULL;
    US_TRY(create_root(context, flags, size, context->buffers_migrate, &root));
    ur_result_t result = provide_storage(root, data);
    if (result == UR_RESULT_SUCCESS)
        *out = root;
    else
        us_buffer_release(root);
    return result;
}

ur_result_t us_urMemBufferPartition(ur_mem_handle_t buffer, ur_mem_flags_t flags,
                                    ur_buffer_create_type_t type, const ur_buffer_region_t *region,
                                    ur_mem_handle_t *out)
{
    (void)type;
    if (buffer != buffer->root)
        return us_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "a sub-buffer cannot be partitioned");
    if (!region->size || region->origin > buffer->size ||
        region->size > buffer->size - region->origin)
        return us_fail(UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
                       "%zu bytes at offset %zu are not a part of a buffer of %zu bytes",
                       region->size, region->origin, buffer->size);
    ur_mem_flags_t limit = buffer->flags & (UR_MEM_FLAG_READ_ONLY | UR_MEM_FLAG_WRITE_ONLY);
    if ((flags & ~ACCESS_FLAGS) || (limit && (flags & ~limit)))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "a sub-buffer's flags can only narrow the access to its buffer");
    ur_mem_handle_t part = calloc(1, sizeof *part);
    if (!part)
        return us_out_of_memory();
    us_object_init(&part->object, US_KIND_MEM);
    us_buffer_retain(buffer);
    part->context = buffer->context;
    part->flags = flags ? flags : buffer->flags;
    part->root = buffer;
    part->offset = region->origin;
    part->size = region->size;
    *out = part;
    return UR_RESULT_SUCCESS;
}

US_COUNTED(Mem, ur_mem_handle_t, buffer)

ur_result_t us_urMemGetInfo(ur_mem_handle_t buffer, ur_mem_info_t property, size_t capacity,
                            void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_MEM_INFO_SIZE: return us_answer_u64(query, buffer->size);
    case UR_MEM_INFO_CONTEXT: return us_answer_pointer(query, buffer->context);
    case UR_MEM_INFO_REFERENCE_COUNT: return us_answer_references(query, &buffer->object);
    default: return us_no_answer(property);
    }
}
