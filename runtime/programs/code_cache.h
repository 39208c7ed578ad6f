/* code_cache.h: the built programs in memory, by content, options and target.
 *
 * An entry does not know devices, so one build serves any set of identical ones, in any context.
 * Threads that ask for one entry together share its build.
 * Ownership: counted; an entry goes with the last program that uses it.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/devices/device.h"
#include "runtime/programs/sources.h"

typedef struct us_built {
    ur_result_t result;
    us_code *code; /* NULL if the build failed */
    us_log log;

    /* Under the cache's lock. */
    struct us_built *next;
    uint32_t references;
    bool is_listed, is_done;
    XXH128_hash_t key;
} us_built;

/* Fails only for lack of memory; (*out)->result is that of the build. Failures are not kept. */
ur_result_t us_built_get(ur_device_handle_t device, const us_sources *sources, const char *options,
                         bool partial, us_built **out);
/* Takes over code that came from a native handle, also on failure. */
ur_result_t us_built_adopt(us_code *code, us_built **out);
void us_built_release(us_built *built); /* NULL is allowed */
