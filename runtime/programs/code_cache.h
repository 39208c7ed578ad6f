/* code_cache.h: the built programs in memory, by content, options and target.
 *
 * An entry does not know devices, so one build serves any set of identical ones, in any context.
 * Threads that ask for one entry together share its build.
 * Ownership: counted; an entry goes with the last program that uses it.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/devices/device.h"
#include "runtime/programs/sources.h"

typedef struct us_cached_build {
    ur_result_t result;
    us_code *code; /* NULL if the build failed */
    us_log log;

    /* Under the cache's lock. */
    struct us_cached_build *next;
    uint32_t references;
    bool is_listed, is_done;
    XXH128_hash_t key;
} us_cached_build;

/* Fails only for lack of memory; (*out)->result is that of the build. Failures are not kept. */
ur_result_t us_cached_build_get(ur_device_handle_t device, const us_sources *sources,
                                const char *options, bool partial, us_cached_build **out);
/* Takes over code that came from a native handle, also on failure. */
ur_result_t us_cached_build_adopt(us_code *code, us_cached_build **out);
void us_cached_build_release(us_cached_build *built); /* NULL is allowed */
