#include "simulator/kernel/tables.h"

#include <xxhash.h>

struct us_table_entry {
    const void *pointer;
    uint32_t number;
    void *value;
};

static struct us_table_entry *probe(const us_table *table, const void *pointer, uint32_t number)
{
    for (uint64_t at = XXH3_64bits_withSeed((const void *)&pointer, sizeof pointer, number);;
         at++) {
        struct us_table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->pointer || (entry->pointer == pointer && entry->number == number))
            return entry;
    }
}

static bool grow(us_table *table, us_arena *arena)
{
    us_table larger = {.count = table->count,
                       .capacity = us_max(16, UINT64_C(2) * table->capacity)};
    larger.entries = US_NEW(arena, struct us_table_entry, larger.capacity);
    if (!larger.entries)
        return false;
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->entries[i].pointer)
            *probe(&larger, table->entries[i].pointer, table->entries[i].number) =
                table->entries[i];
    *table = larger;
    return true;
}

void **us_table_slot(us_table *table, us_arena *arena, const void *pointer, uint32_t number)
{
    if (table->count >= table->capacity / 2 && !grow(table, arena))
        return NULL;
    struct us_table_entry *entry = probe(table, pointer, number);
    if (!entry->pointer) {
        *entry = (struct us_table_entry){pointer, number, NULL};
        table->count++;
    }
    return &entry->value;
}

bool us_page_table_init(us_page_table *table, us_arena *arena, uint64_t bytes)
{
    table->page_count = us_divide_up(bytes, US_PAGE);
    table->chunks = US_NEW(arena, us_page_slot, us_divide_up(table->page_count, US_CHUNK_PAGES));
    return table->chunks != NULL;
}

static void *install(us_page_slot *slot, void *value)
{
    void *present = NULL;
    return atomic_compare_exchange_strong(slot, &present, value) ? value : present;
}

void *us_page_table_add(us_page_table *table, us_arena *arena, uint64_t page, void *value)
{
    if (!us_page_table_find(table, page))
        install(&table->chunks[page / US_CHUNK_PAGES],
                (void *)US_NEW(arena, us_page_slot, us_min(US_CHUNK_PAGES, table->page_count)));
    us_page_slot *slot = us_page_table_find(table, page);
    return slot ? install(slot, value) : NULL;
}
