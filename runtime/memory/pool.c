#include "runtime/memory/pool.h"

#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "runtime/scheduler/held.h"
#include "support/fork.h"
#include "support/numbers.h"

#include <stdlib.h>

enum {
    KINDS = US_MEMORY_SHARED + 1,
    STEPS = 4, /* size classes in each power of two */
    CLASSES = 64 * STEPS,
    SEARCH_DEPTH = 8,
    LARGE = 1 << 16,
    LARGE_STEP = 4096,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ur_usm_pool_handle_t pools;

US_HOLD_ACROSS_FORK(lock, )

/* Of a capacity, which is at least US_MEMORY_ALIGN. */
static unsigned class_of(size_t capacity)
{
    unsigned power = 63 - (unsigned)__builtin_clzll(capacity);
    return power * STEPS + (unsigned)((capacity >> (power - 2)) % STEPS);
}

/* Small sizes are rounded up to their class, so that any block of it fits. Large ones are not,
 * since that could waste a fifth of a device. */
static size_t capacity_for(size_t size)
{
    if (us_driver.exact_allocations)
        return size;
    if (size >= LARGE)
        return us_round_up(size, LARGE_STEP);
    size = us_round_up(size, US_MEMORY_ALIGN);
    return us_round_up(size, (size_t)1 << (61 - __builtin_clzll(size)));
}

static void raise_gauge(us_gauge *gauge, size_t bytes)
{
    gauge->now += bytes;
    gauge->high = us_max(gauge->high, gauge->now);
}

static size_t shelf_count(ur_context_handle_t context)
{
    return (size_t)context->home_count * KINDS;
}

/* ---- With the lock held ---- */

/* Blocks on their way back to the backend, which must be called without the lock. */
typedef struct {
    us_block *first;
} outgoing;

static void expel(us_block *block, outgoing *out)
{
    ur_usm_pool_handle_t pool = block->pool;
    *(block->previous ? &block->previous->next : &pool->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    pool->reserved.now -= block->capacity;
    pool->context->keepers++; /* so that the unit stays open */
    block->next_unused = out->first;
    out->first = block;
}

/* The largest go first. */
static void trim(ur_usm_pool_handle_t pool, size_t unused_bytes, outgoing *out)
{
    for (unsigned size = CLASSES; size-- && pool->reserved.now - pool->used.now > unused_bytes;)
        for (size_t i = 0; i < shelf_count(pool->context); i++) {
            us_block **shelf = pool->shelves[i];
            while (shelf && shelf[size] && pool->reserved.now - pool->used.now > unused_bytes) {
                us_block *block = shelf[size];
                shelf[size] = block->next_unused;
                expel(block, out);
            }
        }
}

static void destroy(ur_usm_pool_handle_t pool)
{
    ur_usm_pool_handle_t *link = &pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    for (size_t i = 0; i < shelf_count(pool->context); i++)
        free((void *)pool->shelves[i]);
    pool->object.kind = US_KIND_NONE;
    free(pool);
}

static bool shelve(us_block *block, outgoing *out)
{
    ur_usm_pool_handle_t pool = block->pool;
    if (us_driver.exact_allocations || pool->is_released ||
        block->capacity > us_min(pool->threshold, pool->largest_kept))
        return false;
    us_block ***shelf = &pool->shelves[(block->home * KINDS) + block->kind];
    if (!*shelf)
        *shelf = (us_block **)calloc(CLASSES, sizeof(us_block *));
    if (!*shelf)
        return false;
    if (pool->reserved.now - pool->used.now > pool->threshold)
        trim(pool, us_max(pool->threshold / 2, block->capacity), out);
    us_block **first = &(*shelf)[class_of(block->capacity)];
    block->next_unused = *first;
    *first = block;
    return true;
}

typedef struct {
    ur_usm_pool_handle_t pool;
    us_memory_kind kind;
    uint32_t home;
    size_t capacity, alignment;
} shape;

static bool fits(const us_block *block, const shape *wanted)
{
    return block->capacity >= wanted->capacity && (uintptr_t)block->base % wanted->alignment == 0;
}

static us_block *take_unused(const shape *wanted)
{
    us_block **shelf = wanted->pool->shelves[(wanted->home * KINDS) + wanted->kind];
    if (!shelf)
        return NULL;
    us_block **link = &shelf[class_of(wanted->capacity)];
    for (int depth = 0; *link && depth < SEARCH_DEPTH; depth++, link = &(*link)->next_unused) {
        us_block *block = *link;
        if (fits(block, wanted)) {
            *link = block->next_unused;
            raise_gauge(&wanted->pool->used, block->capacity);
            return block;
        }
    }
    return NULL;
}

/* ---- Without it ---- */

static void give_back(outgoing out, us_marker *after, us_origin *origin)
{
    while (out.first) {
        us_block *block = out.first;
        out.first = block->next_unused;
        us_block_remove(block);
        us_unit *unit = block->context->homes[block->home].device->unit;
        if (after)
            us_driver.free_after(unit, block->kind, block->base, block->capacity, after, origin);
        else
            us_driver.free(unit, block->kind, block->base, block->capacity, origin);
        if (block->device)
            us_device_release(block->device);
        us_context_drop_keeper(block->context);
        free(block);
    }
}

static void put_back(us_block *block, us_marker *after, us_origin *origin)
{
    ur_usm_pool_handle_t pool = block->pool;
    outgoing out = {0};
    atomic_store_explicit(&block->size, 0, memory_order_relaxed);
    if (block->device)
        us_device_release(block->device);
    block->device = NULL;

    pthread_mutex_lock(&lock);
    pool->used.now -= block->capacity;
    if (!shelve(block, &out))
        expel(block, &out);
    if (pool->is_released && !pool->blocks)
        destroy(pool);
    pthread_mutex_unlock(&lock);
    give_back(out, after, origin);
}

void us_pool_free(void *block)
{
    put_back(block, NULL, NULL);
}

void us_pool_free_exact(us_block *block, us_marker *after)
{
    us_origin *origin = us_origin_capture();
    put_back(block, after, origin);
    us_origin_release(origin);
}

static bool trim_all(void)
{
    outgoing out = {0};
    pthread_mutex_lock(&lock);
    for (ur_usm_pool_handle_t pool = pools; pool; pool = pool->next)
        trim(pool, 0, &out);
    pthread_mutex_unlock(&lock);
    bool has_trimmed = out.first;
    give_back(out, NULL, NULL);
    return has_trimmed;
}

static ur_result_t allocate_fresh(const shape *wanted, bool for_buffer, us_block **out)
{
    ur_usm_pool_handle_t pool = wanted->pool;
    us_block *block = malloc(sizeof *block);
    if (!block)
        return us_out_of_memory();
    us_unit *unit = pool->context->homes[wanted->home].device->unit;
    us_allocation_request request = {wanted->kind, wanted->capacity, wanted->alignment, for_buffer,
                                     us_origin_capture()};
    void *base = NULL;
    ur_result_t result = us_driver.allocate(unit, &request, &base);
    us_origin_release(request.origin);
    *block = (us_block){.base = base,
                        .capacity = wanted->capacity,
                        .kind = wanted->kind,
                        .home = wanted->home,
                        .context = pool->context,
                        .pool = pool};
    if (result == UR_RESULT_SUCCESS && !us_block_enter(block)) {
        us_driver.free(unit, block->kind, base, block->capacity, NULL);
        result = us_out_of_memory();
    }
    if (result != UR_RESULT_SUCCESS) {
        free(block);
        return result;
    }

    pthread_mutex_lock(&lock);
    block->next = pool->blocks;
    if (pool->blocks)
        pool->blocks->previous = block;
    pool->blocks = block;
    raise_gauge(&pool->reserved, block->capacity);
    raise_gauge(&pool->used, block->capacity);
    pthread_mutex_unlock(&lock);
    *out = block;
    return UR_RESULT_SUCCESS;
}

static bool retiree_fits(const us_retiree *retiree, const void *data)
{
    const us_block *block = retiree->thing;
    const shape *wanted = data;
    return retiree->end == us_pool_free && block->pool == wanted->pool &&
           block->kind == wanted->kind && block->home == wanted->home && fits(block, wanted) &&
           class_of(block->capacity) == class_of(wanted->capacity);
}

static ur_result_t obtain(const shape *wanted, bool for_buffer, ur_queue_handle_t queue,
                          us_block **out)
{
    ur_usm_pool_handle_t pool = wanted->pool;
    if (pool->context->retirees.count)
        us_retire_reap(pool->context);
    *out = NULL;
    if (queue && queue->in_order && !us_driver.exact_allocations)
        *out = us_retire_take_back(queue, retiree_fits, wanted);
    if (*out)
        return UR_RESULT_SUCCESS;

    pthread_mutex_lock(&lock);
    bool is_full = pool->maximum_size && pool->used.now + wanted->capacity > pool->maximum_size;
    *out = is_full ? NULL : take_unused(wanted);
    pthread_mutex_unlock(&lock);
    if (is_full)
        return us_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, "the pool is limited to %zu bytes",
                       pool->maximum_size);
    return *out ? UR_RESULT_SUCCESS : allocate_fresh(wanted, for_buffer, out);
}

ur_result_t us_pool_allocate(ur_usm_pool_handle_t pool, const us_wish *wish,
                             ur_queue_handle_t queue, us_block **out)
{
    shape wanted = {pool, wish->kind, 0, capacity_for(wish->size),
                    us_max(wish->alignment, US_MEMORY_ALIGN)};
    if (wish->device)
        US_TRY(us_context_home(pool->context, wish->device, &wanted.home));
    us_block *block;
    ur_result_t result = obtain(&wanted, wish->for_buffer, queue, &block);
    if (result != UR_RESULT_SUCCESS) {
        bool has_gained = us_retire_drain(pool->context);
        has_gained |= trim_all();
        if (has_gained)
            result = obtain(&wanted, wish->for_buffer, queue, &block);
    }
    US_TRY(result);

    if (wish->device)
        us_device_retain(wish->device);
    if (block->device)
        us_device_release(block->device);
    block->device = wish->device;
    block->for_buffer = wish->for_buffer;
    block->birth = us_held_serial();
    atomic_store_explicit(&block->size, wish->size, memory_order_release);
    *out = block;
    return UR_RESULT_SUCCESS;
}

/* With the lock held. */
static ur_result_t create(ur_context_handle_t context, ur_usm_pool_handle_t *out)
{
    ur_usm_pool_handle_t pool = calloc(1, sizeof *pool + (shelf_count(context) * sizeof(void *)));
    if (!pool)
        return us_out_of_memory();
    us_object_init(&pool->object, US_KIND_USM_POOL);
    pool->context = context;
    pool->is_own = true;
    pool->largest_kept = SIZE_MAX;
    pool->threshold = us_min(context->devices[0]->info->memory_bytes / 16, 1 << 30);
    pool->next = pools;
    pools = pool;
    *out = pool;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_pool_create_own(ur_context_handle_t context, ur_usm_pool_handle_t *out)
{
    pthread_mutex_lock(&lock);
    ur_result_t result = create(context, out);
    pthread_mutex_unlock(&lock);
    return result;
}

void us_pools_destroy(ur_context_handle_t context)
{
    outgoing out = {0};
    pthread_mutex_lock(&lock);
    for (ur_usm_pool_handle_t pool = pools, next; pool; pool = next) {
        next = pool->next;
        if (pool->context != context)
            continue;
        while (pool->blocks)
            expel(pool->blocks, &out);
        destroy(pool);
    }
    pthread_mutex_unlock(&lock);
    give_back(out, NULL, NULL);
}

static ur_result_t device_pool(ur_context_handle_t context, ur_device_handle_t device,
                               bool is_default, ur_usm_pool_handle_t *out)
{
    uint32_t index;
    US_TRY(us_context_home(context, device, &index));
    us_home *home = &context->homes[index];
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!home->default_pool)
        result = create(context, &home->default_pool);
    *out = is_default || !home->current_pool ? home->default_pool : home->current_pool;
    pthread_mutex_unlock(&lock);
    return result;
}

ur_result_t us_pool_current(ur_context_handle_t context, ur_device_handle_t device,
                            ur_usm_pool_handle_t *out)
{
    return device_pool(context, device, false, out);
}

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
    outgoing out = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < context->home_count; i++)
        if (context->homes[i].current_pool == pool)
            context->homes[i].current_pool = NULL;
    pool->is_released = true;
    trim(pool, 0, &out);
    if (!pool->blocks)
        destroy(pool);
    pthread_mutex_unlock(&lock);
    give_back(out, NULL, NULL);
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
    return device_pool(context, device, true, out);
}

ur_result_t us_urUSMPoolGetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                         ur_usm_pool_handle_t *out)
{
    return device_pool(context, device, false, out);
}

ur_result_t us_urUSMPoolSetDevicePoolExp(ur_context_handle_t context, ur_device_handle_t device,
                                         ur_usm_pool_handle_t pool)
{
    uint32_t home;
    US_TRY(us_context_match(context, pool->context, "pool"));
    US_TRY(us_context_home(context, device, &home));
    pthread_mutex_lock(&lock);
    context->homes[home].current_pool = pool;
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urUSMPoolTrimToExp(ur_context_handle_t context, ur_device_handle_t device,
                                  ur_usm_pool_handle_t pool, size_t bytes_to_keep)
{
    (void)device;
    US_TRY(us_context_match(context, pool->context, "pool"));
    us_retire_reap(context);
    outgoing out = {0};
    pthread_mutex_lock(&lock);
    trim(pool, bytes_to_keep - us_min(bytes_to_keep, pool->used.now), &out);
    pthread_mutex_unlock(&lock);
    give_back(out, NULL, NULL);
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
    pthread_mutex_lock(&lock);
    size_t bytes = *figure(pool, property);
    pthread_mutex_unlock(&lock);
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
    pthread_mutex_lock(&lock);
    memcpy(figure(pool, property), value, sizeof(size_t));
    raise_gauge(&pool->reserved, 0);
    raise_gauge(&pool->used, 0);
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}
