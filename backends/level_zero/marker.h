/* marker.h: the end of a command, as an event from a pool.
 *
 * An event may be reset only when it has been signalled and every wait for it has passed. So a
 * stream keeps each of its markers until it has ended, and until then a marker keeps those that
 * its command waits for. The last release resets the event and puts it back in the pool.
 *
 * Ownership: counted. Threads: any call from any thread, but the members that are not atomic
 * belong to the thread that submits to the marker's stream. */
#pragma once
#include "backends/level_zero/device.h"

#include <sys/queue.h>

struct us_marker {
    ze_event_handle_t event;
    struct us_ze_event_pool *pool; /* NULL if the event is the program's */
    _Atomic uint32_t references;
    _Atomic bool succeeded; /* the host has seen that */
    bool timed;
    bool is_owned;          /* the program's event is ours to destroy */
    bool follows_all;       /* earlier work of its stream */
    uint64_t stream_number; /* 0 if it has none */
    us_unit *unit;
    uint64_t submitted_ns; /* if timed */
    us_marker *start;      /* if timed work takes several commands: before the first; or NULL */

    us_marker **kept;
    uint32_t kept_count, kept_capacity;
    void *staging; /* host memory that its command uses, or NULL */
    STAILQ_ENTRY(us_marker) link;
    STAILQ_ENTRY(us_marker) output_link; /* output.c's, under its lock */
};

typedef STAILQ_HEAD(us_ze_markers, us_marker) us_ze_markers;

ur_result_t us_ze_marker_create(us_unit *unit, bool timed, us_marker **out);
/* A reference to the one marker that has always ended. */
ur_result_t us_ze_marker_ended(us_marker **out);
ur_result_t us_ze_marker_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                               us_marker **out);
void us_ze_marker_release(us_marker *marker); /* NULL is allowed */

/* Keeps `other` until us_ze_marker_retire. */
ur_result_t us_ze_marker_keep(us_marker *marker, us_marker *other);
/* Releases a marker that has ended, and all that its command needed. */
void us_ze_marker_retire(us_marker *marker);

bool us_ze_marker_has_ended(us_marker *marker); /* well or not */
ur_result_t us_ze_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status);
ur_result_t us_ze_marker_times(us_marker *marker, uint64_t *start, uint64_t *end);

static inline bool us_ze_marker_succeeded(const us_marker *marker)
{
    return atomic_load_explicit(&marker->succeeded, memory_order_acquire);
}

static inline us_marker *us_ze_marker_retain(us_marker *marker)
{
    atomic_fetch_add_explicit(&marker->references, 1, memory_order_relaxed);
    return marker;
}
