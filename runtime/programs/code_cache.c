#include "runtime/programs/code_cache.h"

#include "runtime/counters.h"
#include "runtime/error.h"
#include "support/fork.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
static us_cached_build *buckets[BUCKETS];

static XXH128_hash_t key_of(ur_device_handle_t device, const us_sources *sources,
                            const char *options, bool partial)
{
    const char *target = device->info->target;
    XXH128_hash_t parts[] = {sources->hash, XXH3_128bits(options, strlen(options)),
                             XXH3_128bits(target, strlen(target))};
    return XXH3_128bits_withSeed(parts, sizeof parts, partial);
}

static us_cached_build **find(XXH128_hash_t key)
{
    us_cached_build **link = &buckets[key.low64 % BUCKETS];
    while (*link && !XXH128_isEqual((*link)->key, key))
        link = &(*link)->next;
    return link;
}

static void unlist(us_cached_build *built)
{
    if (!built->is_listed)
        return;
    *find(built->key) = built->next;
    built->is_listed = false;
    us_count(UR_EXP_COUNTER_CACHED_PROGRAMS, -1);
}

/* The threads that would finish these builds stayed with the parent. */
static void forget_unfinished_in_child(void)
{
    pthread_cond_init(&done, NULL);
    for (size_t i = 0; i < BUCKETS; i++)
        for (us_cached_build *built = buckets[i]; built; built = built->next)
            if (!built->is_done)
                unlist(built);
}

US_HOLD_ACROSS_FORK(lock, forget_unfinished_in_child())

static void build(us_cached_build *built, ur_device_handle_t device, const us_build *request)
{
    us_count(UR_EXP_COUNTER_BUILDS, 1);
    built->result = us_driver.code_build(device->unit, request, &built->log, &built->code);
    if (built->result != UR_RESULT_SUCCESS) {
        built->code = NULL;
        if (!built->log.length)
            us_log_add(&built->log, "%s", us_last_error());
    }
    pthread_mutex_lock(&lock);
    built->is_done = true;
    if (!built->code)
        unlist(built);
    pthread_cond_broadcast(&done);
    pthread_mutex_unlock(&lock);
}

ur_result_t us_cached_build_get(ur_device_handle_t device, const us_sources *sources,
                                const char *options, bool partial, us_cached_build **out)
{
    XXH128_hash_t key = key_of(device, sources, options, partial);
    pthread_mutex_lock(&lock);
    us_cached_build **link = find(key), *built = *link;
    bool is_new = !built;
    if (is_new && (built = *link = malloc(sizeof *built))) {
        *built = (us_cached_build){.key = key, .is_listed = true};
        us_count(UR_EXP_COUNTER_CACHED_PROGRAMS, 1);
    }
    if (built)
        built->references++;
    while (!is_new && !built->is_done)
        pthread_cond_wait(&done, &lock);
    pthread_mutex_unlock(&lock);
    if (!built)
        return us_out_of_memory();
    if (is_new)
        build(built, device, &(us_build){sources->list, sources->count, options, partial});
    *out = built;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cached_build_adopt(us_code *code, us_cached_build **out)
{
    *out = malloc(sizeof **out);
    if (!*out) {
        us_driver.code_destroy(code);
        return us_out_of_memory();
    }
    **out = (us_cached_build){.code = code, .references = 1, .is_done = true};
    return UR_RESULT_SUCCESS;
}

void us_cached_build_release(us_cached_build *built)
{
    if (!built)
        return;
    pthread_mutex_lock(&lock);
    bool is_last = !--built->references;
    if (is_last)
        unlist(built);
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    if (built->code)
        us_driver.code_destroy(built->code);
    us_log_free(&built->log);
    free(built);
}
