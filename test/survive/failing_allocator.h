/* failing_allocator.h: replaces the C library's allocator, mmap and pthread_create, so that one
 * chosen request of the product fails, on whichever thread it comes.
 *
 * A request is the product's if its code makes it, directly or through a C library such as Jansson.
 * LLVM's and the dynamic loader's are left alone: they end the process. Requests with the same
 * call stack count as one, of which the first fails. The program must export its symbols. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_STACKS = 4096 };

/* Hashes of call stacks. They hold in any process that is forked from this one. */
typedef struct {
    uint64_t at[MOST_STACKS];
    size_t count;
} stacks;

bool stacks_hold(const stacks *list, uint64_t stack);

/* From now on notes the product's requests. The first with the stack `failing` fails; 0 for none.
 */
void allocator_watch(uint64_t failing);
bool allocator_has_failed(void);

/* The stacks so far, in the order of their first request. */
void allocator_stacks(stacks *out);
/* The sites, which are the tops of the stacks, of the blocks that have not been freed. */
void allocator_live(stacks *out);

/* To stderr. */
void allocator_print_failure(void);
void allocator_print_site(uint64_t site);
