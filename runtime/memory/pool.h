/* pool.h: gets memory from the backend, and keeps freed blocks for reuse.
 *
 * Each block is one allocation of the backend, so pools never share a page, and any unused block
 * can be given back. Nothing is kept for a backend with exact_allocations.
 * Ownership: a pool that the program made retains its context. A pool outlives its last reference
 * while any of its blocks is in use; the context's end frees them all.
 * Threads: any call, from any thread. One lock serves all pools; it is not held around the
 * backend. */
#pragma once
#include "runtime/context.h"
#include "runtime/memory/blocks.h"
#include "support/numbers.h"

typedef struct {
    size_t now, high;
} us_gauge;

static inline void us_gauge_raise(us_gauge *gauge, size_t bytes)
{
    gauge->now += bytes;
    gauge->high = us_max(gauge->high, gauge->now);
}

extern pthread_mutex_t us_pools_lock;

struct ur_usm_pool_handle_t_ {
    us_object object;
    ur_context_handle_t context;
    bool is_own; /* the context's */
    ur_usm_pool_flags_t flags;
    size_t largest_kept; /* larger blocks are never kept */
    size_t maximum_size; /* of all blocks in use; 0 for no limit */

    /* Under the pools' lock. */
    ur_usm_pool_handle_t next; /* among all */
    bool is_released;
    size_t threshold; /* unused bytes beyond this are given back */
    us_gauge reserved, used;
    us_block *blocks;
    us_block **shelves[]; /* unused blocks by home and kind, then by size; made on demand */
};

typedef struct {
    us_memory_kind kind;
    size_t size, alignment;    /* an alignment of 0 is the default */
    ur_device_handle_t device; /* NULL for host memory */
    bool for_buffer;
} us_wish;

ur_result_t us_pool_create_own(ur_context_handle_t context, ur_usm_pool_handle_t *out);
void us_pools_destroy(ur_context_handle_t context);

/* The pool that serves the device's stream-ordered allocations, now or by default. Borrowed. */
ur_result_t us_pool_of_device(ur_context_handle_t context, ur_device_handle_t device,
                              bool is_default, ur_usm_pool_handle_t *out);

/* Gives back unused blocks until the pool has that many bytes, or only blocks in use. */
void us_pool_trim(ur_usm_pool_handle_t pool, size_t bytes_to_keep);
/* After the program's last release: the pool ends with its last block. */
void us_pool_abandon(ur_usm_pool_handle_t pool);

/* If `queue` is not NULL, the memory may be in use until that queue's earlier commands end. */
ur_result_t us_pool_allocate(ur_usm_pool_handle_t pool, const us_wish *wish,
                             ur_queue_handle_t queue, us_block **out);

/* Of a block that no command uses any more. */
void us_pool_free(void *block);
/* Gives the block to a backend with exact_allocations at once, to end with `after` if that is not
 * NULL. */
void us_pool_free_exact(us_block *block, us_marker *after);

static inline us_retiree us_block_retiree(us_block *block)
{
    return (us_retiree){us_pool_free, block, block->capacity, block->birth};
}
