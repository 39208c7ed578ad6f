#include "runtime/memory/pool.h"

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

pthread_mutex_t us_pools_lock = PTHREAD_MUTEX_INITIALIZER;
static ur_usm_pool_handle_t pools;

US_HOLD_ACROSS_FORK(us_pools_lock, )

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
            us_gauge_raise(&wanted->pool->used, block->capacity);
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

    pthread_mutex_lock(&us_pools_lock);
    pool->used.now -= block->capacity;
    if (!shelve(block, &out))
        expel(block, &out);
    if (pool->is_released && !pool->blocks)
        destroy(pool);
    pthread_mutex_unlock(&us_pools_lock);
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
    pthread_mutex_lock(&us_pools_lock);
    for (ur_usm_pool_handle_t pool = pools; pool; pool = pool->next)
        trim(pool, 0, &out);
    pthread_mutex_unlock(&us_pools_lock);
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

    pthread_mutex_lock(&us_pools_lock);
    block->next = pool->blocks;
    if (pool->blocks)
        pool->blocks->previous = block;
    pool->blocks = block;
    us_gauge_raise(&pool->reserved, block->capacity);
    us_gauge_raise(&pool->used, block->capacity);
    pthread_mutex_unlock(&us_pools_lock);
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

    pthread_mutex_lock(&us_pools_lock);
    bool is_full = pool->maximum_size && pool->used.now + wanted->capacity > pool->maximum_size;
    *out = is_full ? NULL : take_unused(wanted);
    pthread_mutex_unlock(&us_pools_lock);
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
    pthread_mutex_lock(&us_pools_lock);
    ur_result_t result = create(context, out);
    pthread_mutex_unlock(&us_pools_lock);
    return result;
}

void us_pools_destroy(ur_context_handle_t context)
{
    outgoing out = {0};
    pthread_mutex_lock(&us_pools_lock);
    for (ur_usm_pool_handle_t pool = pools, next; pool; pool = next) {
        next = pool->next;
        if (pool->context != context)
            continue;
        while (pool->blocks)
            expel(pool->blocks, &out);
        destroy(pool);
    }
    pthread_mutex_unlock(&us_pools_lock);
    give_back(out, NULL, NULL);
}

ur_result_t us_pool_of_device(ur_context_handle_t context, ur_device_handle_t device,
                              bool is_default, ur_usm_pool_handle_t *out)
{
    uint32_t index;
    US_TRY(us_context_home(context, device, &index));
    us_home *home = &context->homes[index];
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&us_pools_lock);
    if (!home->default_pool)
        result = create(context, &home->default_pool);
    *out = is_default || !home->current_pool ? home->default_pool : home->current_pool;
    pthread_mutex_unlock(&us_pools_lock);
    return result;
}

void us_pool_trim(ur_usm_pool_handle_t pool, size_t bytes_to_keep)
{
    outgoing out = {0};
    pthread_mutex_lock(&us_pools_lock);
    trim(pool, bytes_to_keep - us_min(bytes_to_keep, pool->used.now), &out);
    pthread_mutex_unlock(&us_pools_lock);
    give_back(out, NULL, NULL);
}

void us_pool_abandon(ur_usm_pool_handle_t pool)
{
    ur_context_handle_t context = pool->context;
    outgoing out = {0};
    pthread_mutex_lock(&us_pools_lock);
    for (uint32_t i = 0; i < context->home_count; i++)
        if (context->homes[i].current_pool == pool)
            context->homes[i].current_pool = NULL;
    pool->is_released = true;
    trim(pool, 0, &out);
    if (!pool->blocks)
        destroy(pool);
    pthread_mutex_unlock(&us_pools_lock);
    give_back(out, NULL, NULL);
}
