#include "runtime/memory/blocks.h"

#include "runtime/error.h"

#include <pthread.h>
#include <search.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static void *tree;

static void lock_before_fork(void)
{
    pthread_rwlock_wrlock(&lock);
}

static void unlock_in_parent(void)
{
    pthread_rwlock_unlock(&lock);
}

/* A writer is known by its thread's id, which the child does not have. */
static void reset_in_child(void)
{
    lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void hold_across_fork(void)
{
    pthread_atfork(lock_before_fork, unlock_in_parent, reset_in_child);
}

/* Blocks that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const us_block *a = left, *b = right;
    if ((uintptr_t)a->base < (uintptr_t)b->base)
        return (uintptr_t)b->base - (uintptr_t)a->base < a->capacity ? 0 : -1;
    return (uintptr_t)a->base - (uintptr_t)b->base < b->capacity ? 0 : 1;
}

static us_block *overlapping(const us_block *block)
{
    void *const *node = (void *const *)tfind(block, &tree, compare);
    return node ? *node : NULL;
}

bool us_block_enter(us_block *block)
{
    pthread_rwlock_wrlock(&lock);
    us_block *other = overlapping(block);
    for (; other && block->pool && !other->pool; other = overlapping(block))
        tdelete(other, &tree, compare);
    bool entered = !other && tsearch(block, &tree, compare);
    pthread_rwlock_unlock(&lock);
    return entered;
}

void us_block_remove(us_block *block)
{
    pthread_rwlock_wrlock(&lock);
    if (overlapping(block) == block)
        tdelete(block, &tree, compare);
    pthread_rwlock_unlock(&lock);
}

static us_block *find(const void *address, us_bytes *bytes)
{
    us_block probe;
    probe.base = (char *)address;
    probe.capacity = 1;
    pthread_rwlock_rdlock(&lock);
    us_block *block = overlapping(&probe);
    if (block) {
        *bytes = (us_bytes){block->base, atomic_load_explicit(&block->size, memory_order_acquire)};
        if ((size_t)(probe.base - block->base) >= bytes->size)
            block = NULL;
    }
    pthread_rwlock_unlock(&lock);
    return block;
}

us_block *us_block_find(const void *address)
{
    us_bytes unused;
    return find(address, &unused);
}

bool us_find_allocation(const void *address, us_bytes *out)
{
    return find(address, out);
}

ur_result_t us_check_span(const void *start, size_t size)
{
    us_bytes all;
    us_block *block = find(start, &all);
    if (!block || block->for_buffer)
        return UR_RESULT_SUCCESS;
    size_t offset = (size_t)((const char *)start - (const char *)all.data);
    if (size <= all.size - offset)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                   "%zu bytes at offset %zu do not fit in an allocation of %zu bytes", size, offset,
                   all.size);
}
