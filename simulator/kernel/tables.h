/* tables.h: the two kinds of table that a launch fills. They live in arenas, and zero is empty. */
#pragma once
#include "simulator/kernel/lines.h"
#include "support/arena.h"

#include <stdatomic.h>

/* From a pointer and a number to anything. Threads: one at a time. */
typedef struct {
    struct us_table_entry *entries;
    uint32_t count, capacity;
} us_table;

/* The place of the key's value, which is NULL at first. Valid until the next call, and NULL without
 * memory. The pointer is not NULL. */
void **us_table_slot(us_table *table, us_arena *arena, const void *pointer, uint32_t number);

enum { US_CHUNK_PAGES = 64 };

/* A pointer for each page of a block of memory, costing little where none is set.
 * Threads: any call, from any thread, each with its own arena. */
typedef void *_Atomic us_page_slot;
typedef struct {
    us_page_slot
        *chunks; /* each points at US_CHUNK_PAGES slots, or at as many as there are pages */
    uint64_t page_count;
} us_page_table;

bool us_page_table_init(us_page_table *table, us_arena *arena, uint64_t bytes);

/* The page's slot, or NULL if none has been made in its chunk. */
static inline us_page_slot *us_page_table_find(const us_page_table *table, uint64_t page)
{
    us_page_slot *chunk =
        atomic_load_explicit(&table->chunks[page / US_CHUNK_PAGES], memory_order_acquire);
    return chunk ? &chunk[page % US_CHUNK_PAGES] : NULL;
}

static inline void *us_page_table_get(const us_page_table *table, uint64_t page)
{
    us_page_slot *slot = us_page_table_find(table, page);
    return slot ? atomic_load_explicit(slot, memory_order_acquire) : NULL;
}

/* Sets the page's pointer unless it has one, and returns the one it has; NULL without memory. */
void *us_page_table_add(us_page_table *table, us_arena *arena, uint64_t page, void *value);
