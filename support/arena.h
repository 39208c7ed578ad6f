/* arena.h: many allocations that end together. Zero is a valid empty arena.
 *
 * Threads: one at a time. */
#pragma once
#include <setjmp.h>
#include <stddef.h>

typedef struct {
    struct us_arena_chunk *chunk;
    jmp_buf *exhausted; /* if set, a failed allocation jumps here and never returns NULL */
} us_arena;

/* Zeroed and aligned for any type. */
void *us_arena_alloc(us_arena *arena, size_t count, size_t size);
void us_arena_free(us_arena *arena);

#define US_NEW(arena, type, count) ((type *)us_arena_alloc(arena, count, sizeof(type)))

/* A growing array in an arena; zero is empty. US_PUSH needs an arena with `exhausted` set. */
#define US_LIST(type)             \
    struct {                      \
        type *at;                 \
        unsigned count, capacity; \
    }
#define US_PUSH(arena, list, ...)                                                             \
    ((list).at = (__typeof__((list).at))us_arena_grow(arena, (void *)(list).at, (list).count, \
                                                      &(list).capacity, sizeof *(list).at),   \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* Returns `items`, or a larger copy, with room for one more. */
void *us_arena_grow(us_arena *arena, void *items, unsigned count, unsigned *capacity, size_t size);
