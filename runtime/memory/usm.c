/* usm.c: allocating and freeing USM, at once or in a queue's order. */
#include "runtime/enqueue.h"
#include "runtime/entry_points.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/virtual_memory.h"
#include "runtime/query.h"
#include "support/numbers.h"

static ur_result_t check_wish(const us_wish *wish)
{
    if (wish->alignment && !us_is_power_of_two(wish->alignment))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the alignment %zu is not a power of two",
                       wish->alignment);
    uint64_t most = wish->device ? wish->device->info->max_allocation_bytes : (uint64_t)1 << 56;
    if (!wish->size || wish->size > most)
        return us_fail(UR_RESULT_ERROR_INVALID_USM_SIZE,
                       "cannot allocate %zu bytes: an allocation takes from 1 to %zu", wish->size,
                       (size_t)most);
    return UR_RESULT_SUCCESS;
}

static bool zeroes(ur_usm_pool_handle_t pool)
{
    return pool->flags & UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK;
}

static us_work zero_fill(ur_command_t command, us_block *block)
{
    return us_linear_fill(command, block->base, (us_bytes){"", 1}, block->size);
}

static ur_result_t allocate(ur_context_handle_t context, const ur_usm_desc_t *desc,
                            ur_usm_pool_handle_t pool, us_wish wish, void **out)
{
    *out = NULL;
    wish.alignment = desc ? desc->align : 0;
    pool = pool ? pool : context->pool;
    US_TRY(us_context_match(context, pool->context, "pool"));
    US_TRY(check_wish(&wish));
    us_block *block;
    US_TRY(us_pool_allocate(pool, &wish, NULL, &block));
    ur_result_t result = UR_RESULT_SUCCESS;
    if (zeroes(pool))
        result = us_run_now((us_site){context, block->home}, zero_fill(UR_COMMAND_USM_FILL, block));
    if (result == UR_RESULT_SUCCESS)
        *out = block->base;
    else
        us_pool_free(block);
    return result;
}

ur_result_t us_urUSMHostAlloc(ur_context_handle_t context, const ur_usm_desc_t *desc,
                              ur_usm_pool_handle_t pool, size_t size, void **out)
{
    return allocate(context, desc, pool, (us_wish){.kind = US_MEMORY_HOST, .size = size}, out);
}

ur_result_t us_urUSMDeviceAlloc(ur_context_handle_t context, ur_device_handle_t device,
                                const ur_usm_desc_t *desc, ur_usm_pool_handle_t pool, size_t size,
                                void **out)
{
    return allocate(context, desc, pool,
                    (us_wish){.kind = US_MEMORY_DEVICE, .size = size, .device = device}, out);
}

ur_result_t us_urUSMSharedAlloc(ur_context_handle_t context, ur_device_handle_t device,
                                const ur_usm_desc_t *desc, ur_usm_pool_handle_t pool, size_t size,
                                void **out)
{
    return allocate(context, desc, pool,
                    (us_wish){.kind = US_MEMORY_SHARED, .size = size, .device = device}, out);
}

ur_result_t us_urUSMPitchedAllocExp(ur_context_handle_t context, ur_device_handle_t device,
                                    const ur_usm_desc_t *desc, ur_usm_pool_handle_t pool,
                                    size_t width, size_t height, size_t element_size, void **out,
                                    size_t *pitch)
{
    (void)element_size;
    size_t size;
    *pitch = us_round_up(width, US_MEMORY_ALIGN);
    if (__builtin_mul_overflow(*pitch, height, &size))
        size = SIZE_MAX;
    return us_urUSMDeviceAlloc(context, device, desc, pool, size, out);
}

/* Takes the block from the program. Of two threads that free it together, one fails. */
static ur_result_t claim(ur_context_handle_t context, void *memory, us_block **out, size_t *size)
{
    us_block *block = us_block_find(memory);
    if (block && block->base == memory && !block->for_buffer && block->context == context) {
        *size = atomic_exchange(&block->size, 0);
        *out = block;
        if (*size)
            return UR_RESULT_SUCCESS;
    }
    return us_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                   "%p is not the start of an allocation of this context, or is already freed",
                   memory);
}

static void free_after(us_block *block, ur_event_handle_t last_use)
{
    if (us_driver.exact_allocations && us_driver.free_after && !us_event_is_held(last_use) &&
        last_use->marker)
        us_pool_free_exact(block, last_use->marker);
    else
        us_retire_after(block->context, last_use, us_block_retiree(block));
}

/* By this API's specification a free comes after the commands enqueued before it. By SYCL's the
 * program must have waited for them, so there a backend that checks is to see the free at once. */
ur_result_t us_urUSMFree(ur_context_handle_t context, void *memory)
{
    us_block *block;
    size_t size;
    US_TRY(claim(context, memory, &block, &size));
    if (!us_backend_checks()) {
        us_retire(context, us_block_retiree(block));
        return UR_RESULT_SUCCESS;
    }
    ur_event_handle_t last_use = NULL;
    ur_result_t result = us_has_libsycl
                             ? UR_RESULT_SUCCESS
                             : us_retire_horizon(context, block->home, block->birth, &last_use);
    if (result != UR_RESULT_SUCCESS)
        block->size = size;
    else if (last_use)
        free_after(block, last_use);
    else
        us_pool_free_exact(block, NULL);
    us_event_release(last_use);
    return result;
}

static ur_usm_type_t type_of(us_memory_kind kind)
{
    static const ur_usm_type_t types[] = {[US_MEMORY_HOST] = UR_USM_TYPE_HOST,
                                          [US_MEMORY_DEVICE] = UR_USM_TYPE_DEVICE,
                                          [US_MEMORY_SHARED] = UR_USM_TYPE_SHARED};
    return types[kind];
}

ur_result_t us_urUSMGetMemAllocInfo(ur_context_handle_t context, const void *memory,
                                    ur_usm_alloc_info_t property, size_t capacity, void *value,
                                    size_t *size)
{
    us_query query = {capacity, value, size};
    us_block mapping, *block = us_block_find(memory);
    if (!block || block->for_buffer || block->context != context)
        block = us_describe_mapping(context, memory, &mapping) ? &mapping : NULL;
    if (property == UR_USM_ALLOC_INFO_TYPE)
        return us_answer_u32(query, block ? type_of(block->kind) : UR_USM_TYPE_UNKNOWN);
    if (!block)
        return us_fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "%p is in no allocation of this context",
                       memory);
    switch (property) {
    case UR_USM_ALLOC_INFO_BASE_PTR: return us_answer_pointer(query, block->base);
    case UR_USM_ALLOC_INFO_SIZE: return us_answer_u64(query, block->size);
    case UR_USM_ALLOC_INFO_DEVICE: return us_answer_pointer(query, block->device);
    case UR_USM_ALLOC_INFO_POOL:
        return us_answer_pointer(query, block->pool == context->pool ? NULL : block->pool);
    default: return us_no_answer(property);
    }
}

/* The memory is there at once; the command only marks from when the program may use it. */
static ur_result_t enqueue_allocation(ur_queue_handle_t queue, ur_usm_pool_handle_t pool,
                                      us_memory_kind kind, size_t size, us_waits waits,
                                      void **memory, ur_event_handle_t *out)
{
    static const ur_command_t commands[] = {
        [US_MEMORY_HOST] = UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP,
        [US_MEMORY_DEVICE] = UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP,
        [US_MEMORY_SHARED] = UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP};
    us_wish wish = {
        .kind = kind, .size = size, .device = kind == US_MEMORY_HOST ? NULL : queue->device};
    US_TRY(check_wish(&wish));
    if (!pool)
        US_TRY(us_pool_of_device(queue->context, queue->device, false, &pool));
    US_TRY(us_context_match(queue->context, pool->context, "pool"));
    us_block *block;
    US_TRY(us_pool_allocate(pool, &wish, queue, &block));

    us_operation operation = {.command.work.command = commands[kind]};
    if (zeroes(pool))
        operation.command.work = zero_fill(commands[kind], block);
    ur_result_t result = us_enqueue(queue, &operation, waits, out);
    if (result == UR_RESULT_SUCCESS)
        *memory = block->base;
    else
        us_retire(queue->context, us_block_retiree(block));
    return result;
}

#define ENQUEUE_ALLOCATION(function, kind)                                                        \
    ur_result_t function(ur_queue_handle_t queue, ur_usm_pool_handle_t pool, const size_t size,   \
                         const ur_exp_async_usm_alloc_properties_t *properties,                   \
                         uint32_t wait_count, const ur_event_handle_t *waits, void **memory,      \
                         ur_event_handle_t *out)                                                  \
    {                                                                                             \
        (void)properties;                                                                         \
        return enqueue_allocation(queue, pool, kind, size, (us_waits){wait_count, waits}, memory, \
                                  out);                                                           \
    }
ENQUEUE_ALLOCATION(us_urEnqueueUSMHostAllocExp, US_MEMORY_HOST)
ENQUEUE_ALLOCATION(us_urEnqueueUSMDeviceAllocExp, US_MEMORY_DEVICE)
ENQUEUE_ALLOCATION(us_urEnqueueUSMSharedAllocExp, US_MEMORY_SHARED)

ur_result_t us_urEnqueueUSMFreeExp(ur_queue_handle_t queue, ur_usm_pool_handle_t pool, void *memory,
                                   uint32_t wait_count, const ur_event_handle_t *waits,
                                   ur_event_handle_t *out)
{
    (void)pool; /* the block knows its own */
    us_block *block;
    size_t size;
    US_TRY(claim(queue->context, memory, &block, &size));
    us_operation operation = {.command.work.command = UR_COMMAND_ENQUEUE_USM_FREE_EXP};
    ur_event_handle_t event;
    ur_result_t result = us_enqueue(queue, &operation, (us_waits){wait_count, waits}, &event);
    if (result != UR_RESULT_SUCCESS) {
        block->size = size;
        return result;
    }
    free_after(block, event);
    if (out)
        *out = event;
    else
        us_event_release(event);
    return UR_RESULT_SUCCESS;
}

/* Both are hints that the memory will be copied often. Every backend takes plain host memory. */
ur_result_t us_urUSMImportExp(ur_context_handle_t context, void *memory, size_t size)
{
    (void)context, (void)memory, (void)size;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMReleaseExp(ur_context_handle_t context, void *memory)
{
    (void)context, (void)memory;
    return UR_RESULT_SUCCESS;
}
