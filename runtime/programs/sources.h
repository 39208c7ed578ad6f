/* sources.h: what a program is built from, as one run of bytes: images, each with the values of
 * its specialization constants. A program's binary is these bytes behind a header.
 *
 * Ownership: counted, and never changed.
 * Threads: any call, from any thread. */
#pragma once
#include "support/program_info.h"

#include <stdatomic.h>
#include <ur_api.h>
#include <xxhash.h>

typedef struct {
    _Atomic uint32_t references;
    XXH128_hash_t hash;
    us_source *list; /* points into `bytes` */
    uint32_t count;
    size_t size;
    _Alignas(8) unsigned char bytes[];
} us_sources;

ur_result_t us_sources_create(const us_source *list, uint32_t count, us_sources **out);

static inline us_sources *us_sources_retain(us_sources *sources)
{
    sources->references++;
    return sources;
}
void us_sources_release(us_sources *sources); /* NULL is allowed */

typedef struct {
    us_sources *sources;
    const char *options; /* never NULL */
    ur_program_binary_type_t type;
} us_binary;

size_t us_binary_size(const us_binary *binary);
void us_binary_write(const us_binary *binary, void *out);
/* Bytes that are not one of our binaries are taken as an image, for the backend to judge.
 * The caller releases out->sources; out->options points into `bytes`. */
ur_result_t us_binary_read(us_bytes bytes, us_binary *out);
