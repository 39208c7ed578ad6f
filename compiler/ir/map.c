#include "compiler/ir/map.h"

struct us_map_entry {
    const void *key;
    void *value;
};

static struct us_map_entry *find(const us_map *map, const void *key)
{
    unsigned at = ((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
    for (;; at++) {
        struct us_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || entry->key == key)
            return entry;
    }
}

void *us_map_get(const us_map *map, const void *key)
{
    return map->count ? find(map, key)->value : NULL;
}

void us_map_put(us_ir *ir, us_map *map, const void *key, void *value)
{
    if (2 * map->count >= map->capacity) {
        us_map larger = {.count = map->count, .capacity = map->capacity ? 4 * map->capacity : 64};
        larger.entries = US_NEW(&ir->arena, struct us_map_entry, larger.capacity);
        for (unsigned i = 0; i < map->capacity; i++)
            if (map->entries[i].key)
                *find(&larger, map->entries[i].key) = map->entries[i];
        *map = larger;
    }
    struct us_map_entry *entry = find(map, key);
    map->count += !entry->key;
    *entry = (struct us_map_entry){key, value};
}
