#include "simulator/intern.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* A trie over the bits of the hash. It only grows, so it needs no lock. */
typedef struct entry {
    struct entry *_Atomic children[4];
    uint64_t hash;
    size_t size;
    unsigned char data[];
} entry;

static entry *_Atomic root;

const void *us_intern(const void *data, size_t size)
{
    uint64_t hash = XXH3_64bits(data, size);
    entry *fresh = NULL;
    entry *_Atomic *link = &root;
    for (uint64_t path = hash;; path >>= 2) {
        entry *at = atomic_load_explicit(link, memory_order_acquire);
        if (!at) {
            if (!fresh && !(fresh = calloc(1, sizeof *fresh + size)))
                return NULL;
            fresh->hash = hash;
            fresh->size = size;
            memcpy(fresh->data, data, size);
            if (atomic_compare_exchange_strong(link, &at, fresh))
                return fresh->data;
        }
        if (at->hash == hash && at->size == size && memcmp(at->data, data, size) == 0) {
            free(fresh);
            return at->data;
        }
        link = &at->children[path & 3];
    }
}

const char *us_intern_text(const char *text)
{
    return text ? us_intern(text, strlen(text) + 1) : NULL;
}
