#include "backends/level_zero/marker.h"

#include "support/clock.h"
#include "support/grow.h"

#include <stdlib.h>

enum { EVENTS_PER_POOL = 256, MOST_UNUSED = 4096 };

typedef struct us_ze_event_pool {
    ze_event_pool_handle_t handle;
    uint32_t created, destroyed; /* of its events */
} event_pool;

/* One for events with timestamps, and one for those without. */
typedef struct {
    event_pool *open; /* with room for more events, or NULL */
    us_ze_markers unused;
    uint32_t unused_count;
} supply;

/* Also for zeEventCreate, which is not thread-safe on one pool. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static supply supplies[2] = {{.unused = STAILQ_HEAD_INITIALIZER(supplies[0].unused)},
                             {.unused = STAILQ_HEAD_INITIALIZER(supplies[1].unused)}};
/* Adopted events that we must destroy, once they are signalled. */
static us_ze_markers orphans = STAILQ_HEAD_INITIALIZER(orphans);

static ur_result_t open_pool(bool timed)
{
    ze_event_pool_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                 .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE |
                                          (timed ? ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP : 0),
                                 .count = EVENTS_PER_POOL};
    event_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return us_core_no_memory("an event");
    ur_result_t result = ZE(EventPoolCreate, us_ze.context, &desc, 0, NULL, &pool->handle);
    if (result == UR_RESULT_SUCCESS)
        supplies[timed].open = pool;
    else
        free(pool);
    return result;
}

static ur_result_t create_event(bool timed, us_marker *marker)
{
    if (!supplies[timed].open)
        US_TRY(open_pool(timed));
    event_pool *pool = marker->pool = supplies[timed].open;
    /* The host or any device may be the one to read what the command wrote. */
    ze_event_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                            .index = pool->created,
                            .signal = ZE_EVENT_SCOPE_FLAG_HOST,
                            .wait = ZE_EVENT_SCOPE_FLAG_DEVICE};
    US_TRY(ZE(EventCreate, pool->handle, &desc, &marker->event));
    if (++pool->created == EVENTS_PER_POOL)
        supplies[timed].open = NULL;
    return UR_RESULT_SUCCESS;
}

static ur_result_t take(bool timed, us_marker **out)
{
    supply *from = &supplies[timed];
    if ((*out = STAILQ_FIRST(&from->unused))) {
        STAILQ_REMOVE_HEAD(&from->unused, link);
        from->unused_count--;
        return UR_RESULT_SUCCESS;
    }
    us_marker *marker = calloc(1, sizeof *marker);
    ur_result_t result = marker ? create_event(timed, marker) : us_core_no_memory("an event");
    if (result == UR_RESULT_SUCCESS)
        *out = marker;
    else
        free(marker);
    return result;
}

static void put_back(us_marker *marker, bool is_reset)
{
    supply *to = &supplies[marker->timed];
    if (is_reset && to->unused_count < MOST_UNUSED) {
        STAILQ_INSERT_HEAD(&to->unused, marker, link);
        to->unused_count++;
        return;
    }
    ze.EventDestroy(marker->event);
    if (++marker->pool->destroyed == EVENTS_PER_POOL) {
        ze.EventPoolDestroy(marker->pool->handle);
        free(marker->pool);
    }
    free((void *)marker->kept);
    free(marker);
}

ur_result_t us_ze_marker_create(us_unit *unit, bool timed, us_marker **out)
{
    pthread_mutex_lock(&lock);
    ur_result_t result = take(timed, out);
    pthread_mutex_unlock(&lock);
    us_marker *marker = *out;
    if (marker)
        *marker = (us_marker){.event = marker->event,
                              .pool = marker->pool,
                              .references = 1,
                              .timed = timed,
                              .unit = unit,
                              .submitted_ns = timed ? us_nanoseconds() : 0,
                              .kept = marker->kept,
                              .kept_capacity = marker->kept_capacity};
    return result;
}

ur_result_t us_ze_marker_ended(us_marker **out)
{
    static us_marker *_Atomic shared;
    if (!shared) {
        us_marker *marker = NULL, *none = NULL;
        US_TRY(us_ze_marker_create(NULL, false, &marker));
        marker->succeeded = true;
        ur_result_t result = ZE(EventHostSignal, marker->event);
        if (result != UR_RESULT_SUCCESS || !atomic_compare_exchange_strong(&shared, &none, marker))
            us_ze_marker_release(marker);
        US_TRY(result);
    }
    *out = us_ze_marker_retain(shared);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_ze_marker_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                               us_marker **out)
{
    if (!(*out = malloc(sizeof **out)))
        return us_core_no_memory("an event");
    **out = (us_marker){
        .event = (ze_event_handle_t)native, .references = 1, .is_owned = owned, .unit = unit};
    return UR_RESULT_SUCCESS;
}

static void destroy_when_signalled(us_marker *marker)
{
    us_ze_markers waiting = STAILQ_HEAD_INITIALIZER(waiting);
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&orphans, marker, link);
    STAILQ_CONCAT(&waiting, &orphans);
    while ((marker = STAILQ_FIRST(&waiting))) {
        STAILQ_REMOVE_HEAD(&waiting, link);
        if (us_ze_marker_has_ended(marker)) {
            ze.EventDestroy(marker->event);
            free(marker);
        } else {
            STAILQ_INSERT_TAIL(&orphans, marker, link);
        }
    }
    pthread_mutex_unlock(&lock);
}

void us_ze_marker_release(us_marker *marker)
{
    if (!marker || atomic_fetch_sub_explicit(&marker->references, 1, memory_order_acq_rel) != 1)
        return;
    us_ze_marker_release(marker->start);
    if (marker->pool) {
        bool is_reset = ze.EventHostReset(marker->event) == ZE_RESULT_SUCCESS;
        pthread_mutex_lock(&lock);
        put_back(marker, is_reset);
        pthread_mutex_unlock(&lock);
    } else if (marker->is_owned) {
        destroy_when_signalled(marker);
    } else {
        free(marker);
    }
}

ur_result_t us_ze_marker_keep(us_marker *marker, us_marker *other)
{
    if (!US_GROW(marker->kept, marker->kept_capacity, marker->kept_count + 1))
        return us_core_no_memory("an event");
    marker->kept[marker->kept_count++] = us_ze_marker_retain(other);
    return UR_RESULT_SUCCESS;
}

void us_ze_marker_retire(us_marker *marker)
{
    while (marker->kept_count)
        us_ze_marker_release(marker->kept[--marker->kept_count]);
    if (marker->staging)
        ze.MemFree(us_ze.context, marker->staging);
    us_ze_marker_release(marker);
}

/* Only success is remembered, so that each wait learns of a failure from the driver. The owner of
 * a foreign event may reset it, but what it stood for here has still ended. */
static ze_result_t ask(us_marker *marker, bool waits)
{
    if (us_ze_marker_succeeded(marker))
        return ZE_RESULT_SUCCESS;
    ze_result_t code = waits ? ze.EventHostSynchronize(marker->event, UINT64_MAX)
                             : ze.EventQueryStatus(marker->event);
    if (code == ZE_RESULT_SUCCESS)
        atomic_store_explicit(&marker->succeeded, true, memory_order_release);
    return code;
}

bool us_ze_marker_has_ended(us_marker *marker)
{
    return ask(marker, false) != ZE_RESULT_NOT_READY;
}

ur_result_t us_ze_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    ze_result_t code = ask(marker, how == US_SYNC_WAIT);
    *status = code == ZE_RESULT_NOT_READY ? UR_EVENT_STATUS_SUBMITTED : UR_EVENT_STATUS_COMPLETE;
    if (code == ZE_RESULT_NOT_READY)
        return UR_RESULT_SUCCESS;
    return us_ze_check(how == US_SYNC_WAIT ? "zeEventHostSynchronize" : "zeEventQueryStatus", code);
}

ur_result_t us_ze_marker_times(us_marker *marker, uint64_t *start, uint64_t *end)
{
    if (!marker->timed)
        return us_core->fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE, 0,
                             "the event has no timestamps");
    ze_kernel_timestamp_result_t first, last;
    US_TRY(ZE(EventQueryKernelTimestamp, (marker->start ? marker->start : marker)->event, &first));
    US_TRY(ZE(EventQueryKernelTimestamp, marker->event, &last));
    *start = first.global.kernelStart;
    *end = last.global.kernelEnd;
    us_ze_clock(marker->unit);
    pthread_mutex_lock(&marker->unit->lock);
    us_ze_timer_span(&marker->unit->timer, marker->submitted_ns, start, end);
    pthread_mutex_unlock(&marker->unit->lock);
    return UR_RESULT_SUCCESS;
}
