#include "support/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 }; /* a chunk for each allocation, so that an overrun is seen */
#else
enum { CHUNK_BYTES = 32 << 10 };
#endif

struct us_arena_chunk {
    struct us_arena_chunk *previous;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static void *exhausted(const us_arena *arena)
{
    if (arena->exhausted)
        longjmp(*arena->exhausted, 1);
    return NULL;
}

void *us_arena_alloc(us_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return exhausted(arena);
    bytes = (bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);

    struct us_arena_chunk *chunk = arena->chunk;
    if (!chunk || chunk->size - chunk->used < bytes) {
        size_t room = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
        chunk = calloc(1, sizeof *chunk + room);
        if (!chunk)
            return exhausted(arena);
        chunk->previous = arena->chunk;
        chunk->size = room;
        arena->chunk = chunk;
    }
    chunk->used += bytes;
    return chunk->bytes + chunk->used - bytes;
}

void *us_arena_grow(us_arena *arena, void *items, unsigned count, unsigned *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    unsigned larger = count ? 2 * count : 8;
    void *copy = us_arena_alloc(arena, larger, size);
    if (!copy)
        return NULL;
    *capacity = larger;
    return count ? memcpy(copy, items, count * size) : copy;
}

void us_arena_free(us_arena *arena)
{
    while (arena->chunk) {
        struct us_arena_chunk *previous = arena->chunk->previous;
        free(arena->chunk);
        arena->chunk = previous;
    }
}
