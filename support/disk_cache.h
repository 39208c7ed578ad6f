/* disk_cache.h: compiled code, kept between runs in UNDERSTUDY_CACHE_DIR or else the XDG cache
 * folder, and held below UNDERSTUDY_CACHE_MAX_MB by dropping what was used least recently.
 *
 * An entry appears whole or not at all. One that is damaged, of another format or not private to
 * this user is a miss, and a disk that cannot be written only loses the caching.
 * Threads: any call, from any thread of any process. Nothing is kept in memory. */
#pragma once
#include "support/program_info.h"

#include <limits.h>

typedef struct {
    uint8_t bytes[16];
} us_cache_key;

/* The parts must name all that the entry depends on: content, options, target and compiler. */
us_cache_key us_cache_key_of(const us_bytes *parts, size_t count);

bool us_cache_load(us_cache_key key, void **data, size_t *size); /* the caller frees *data */
void us_cache_store(us_cache_key key, us_bytes data);

typedef struct {
    char directory[PATH_MAX];
    uint64_t entries, bytes, limit_bytes;
} us_cache_usage;

/* Both return 0 or an errno value. A folder that does not exist yet is an empty cache. */
int us_cache_measure(us_cache_usage *out);
/* Removes the cache's own files and no others; `removed` tells what they were. */
int us_cache_clear(us_cache_usage *removed);
