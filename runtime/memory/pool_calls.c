/* pool_calls.c: the API's calls that make, choose, tune and ask about pools. */
#include "runtime/entry_points.h"
#include "runtime/memory/pool.h"
#include "runtime/query.h"

static ur_result_t create_for_program(ur_context_handle_t context, const ur_usm_pool_desc_t *desc,
                                      bool is_stream_ordered, ur_usm_pool_handle_t *out)
{
    if (us_find_extension(desc->pNext, UR_STRUCTURE_TYPE_USM_POOL_BUFFER_DESC))
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                       "a pool cannot be made over the program's memory");
    const ur_usm_pool_limits_desc_t *limits =
        us_find_extension(desc->pNext, UR_STRUCTURE_TYPE_USM_POOL_LIMITS_DESC);
    US_TRY(us_pool_create_own(context, out));
    ur_usm_pool_handle_t pool = *out;
    us_context_retain(context);
    pool->is_own = false;
    pool->flags = desc->flags;
    /* SYCL's memory_pool passes its maximum_size and initial_threshold in these two. */
    if (limits && is_stream_ordered) {
        pool->maximum_size = limits->maxPoolableSize;
        pool->threshold = limits->minDriverAllocSize;
    } else if (limits) {
        pool->largest_kept = limits->maxPoolableSize;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMPoolCreate(ur_context_handle_t context, ur_usm_pool_desc_t *desc,
                               ur_usm_pool_handle_t *out)
{
    return create_for_program(context, desc, false, out);
}

ur_result_t us_urUSMPoolCreateExp(ur_context_handle_t context, ur_device_handle_t device,
                                  ur_usm_pool_desc_t *desc, ur_usm_pool_handle_t *out)
{
    uint32_t home;
    US_TRY(us_context_home(context, device, &home));
    return create_for_program(context, desc, true, out);
}

ur_result_t us_urUSMPoolRetain(ur_usm_pool_handle_t pool)
{
    if (!pool->is_own)
        us_object_retain(&pool->object);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMPoolRelease(ur_usm_pool_handle_t pool)
{
    if (pool->is_own || !us_object_release(&pool->object))
        return UR_RESULT_SUCCESS;
    ur_context_handle_t context = pool->context;
    us_pool_abandon(pool);
    us_context_release(context);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMPoolDestroyExp(ur_context_handle_t context, ur_device_handle_t device,
                                   ur_usm_pool_handle_t pool)
{
    (void)device;
    US_TRY(us_context_match(context, pool->context, "pool"));
    return us_urUSMPoolRelease(pool);
}

ur_result_t us_urUSMPoolGetDefaultDevicePoolExp(ur_context_handle_t context,
                                                ur_device_handle_t device,
                                                ur_usm_pool_handle_t *out)
{
    return us_pool_of_device(context, device, true, out);
}

ur_result_t us_urUSMPoolGetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                         ur_usm_pool_handle_t *out)
{
    return us_pool_of_device(context, device, false, out);
}

ur_result_t us_urUSMPoolSetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                         ur_usm_pool_handle_t pool)
{
    uint32_t home;
    US_TRY(us_context_match(context, pool->context, "pool"));
    US_TRY(us_context_home(context, device, &home));
    pthread_mutex_lock(&us_pools_lock);
    context->homes[home].current_pool = pool;
    pthread_mutex_unlock(&us_pools_lock);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMPoolTrimToExp(ur_context_handle_t context, ur_device_handle_t device,
                                  ur_usm_pool_handle_t pool, size_t bytes_to_keep)
{
    (void)device;
    US_TRY(us_context_match(context, pool->context, "pool"));
    us_retire_reap(context);
    us_pool_trim(pool, bytes_to_keep);
    return UR_RESULT_SUCCESS;
}

static size_t *figure(ur_usm_pool_handle_t pool, ur_usm_pool_info_t property)
{
    switch (property) {
    case UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP: return &pool->threshold;
    case UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP: return &pool->maximum_size;
    case UR_USM_POOL_INFO_RESERVED_CURRENT_EXP: return &pool->reserved.now;
    case UR_USM_POOL_INFO_RESERVED_HIGH_EXP: return &pool->reserved.high;
    case UR_USM_POOL_INFO_USED_CURRENT_EXP: return &pool->used.now;
    case UR_USM_POOL_INFO_USED_HIGH_EXP: return &pool->used.high;
    default: return NULL;
    }
}

ur_result_t us_urUSMPoolGetInfo(ur_usm_pool_handle_t pool, ur_usm_pool_info_t property,
                                size_t capacity, void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    if (property == UR_USM_POOL_INFO_REFERENCE_COUNT)
        return us_answer_references(query, &pool->object);
    if (property == UR_USM_POOL_INFO_CONTEXT)
        return us_answer_pointer(query, pool->context);
    if (!figure(pool, property))
        return us_no_answer(property);
    us_retire_reap(pool->context);
    pthread_mutex_lock(&us_pools_lock);
    size_t bytes = *figure(pool, property);
    pthread_mutex_unlock(&us_pools_lock);
    return us_answer_u64(query, bytes);
}

ur_result_t us_urUSMPoolGetInfoExp(ur_usm_pool_handle_t pool, ur_usm_pool_info_t property,
                                   void *value, size_t *size)
{
    return us_urUSMPoolGetInfo(pool, property, SIZE_MAX, value, size);
}

ur_result_t us_urUSMPoolSetInfoExp(ur_usm_pool_handle_t pool, ur_usm_pool_info_t property,
                                   void *value, size_t size)
{
    if (property != UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP &&
        property != UR_USM_POOL_INFO_RESERVED_HIGH_EXP &&
        property != UR_USM_POOL_INFO_USED_HIGH_EXP)
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "property %u cannot be set",
                       property);
    if (size < sizeof(size_t))
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the value must be a size_t");
    pthread_mutex_lock(&us_pools_lock);
    memcpy(figure(pool, property), value, sizeof(size_t));
    us_gauge_raise(&pool->reserved, 0);
    us_gauge_raise(&pool->used, 0);
    pthread_mutex_unlock(&us_pools_lock);
    return UR_RESULT_SUCCESS;
}
