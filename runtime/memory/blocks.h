/* blocks.h: the process's table of USM allocations and buffer storage, by address.
 *
 * Ownership: the table only points at blocks.
 * Threads: any call, from any thread. Its lock is held around nothing else. */
#pragma once
#include "runtime/devices/platform.h"

typedef struct us_block {
    char *base;
    size_t capacity;
    _Atomic size_t size; /* what was asked for; 0 while the block is not the program's */
    us_memory_kind kind;
    bool for_buffer;
    ur_device_handle_t device; /* retained while the block is in use; NULL for host memory */
    ur_context_handle_t context;
    uint32_t home;
    uint64_t birth;            /* see us_retiree */
    ur_usm_pool_handle_t pool; /* NULL for the program's own memory under a buffer */

    /* Under the pools' lock. */
    struct us_block *previous, *next; /* among all of the pool */
    struct us_block *next_unused;
} us_block;

/* False if there is no memory, or the bytes overlap another block. Memory from a backend pushes
 * out blocks without a pool, since the program must have freed those. */
bool us_block_enter(us_block *block);
void us_block_remove(us_block *block);

/* The block in use that holds `address`, or NULL. It is valid until the program frees it. */
us_block *us_block_find(const void *address);

/* See us_host.find_allocation. */
bool us_find_allocation(const void *address, us_bytes *out);

/* Fails if the bytes start in an allocation and leave it. Other memory is not known to us. */
ur_result_t us_check_span(const void *start, size_t size);
