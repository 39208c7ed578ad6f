/* marker.h: the end of some work on a stream, and its times.
 *
 * Recording an event costs a third of a launch, so a marker starts without one. It is its stream's
 * open marker until it is sealed with an event, which happens only if somebody still holds it when
 * it matters. Brief launches in a row share the open marker.
 *
 * Ownership: counted. A marker keeps its stream.
 * Threads: any call, from any thread; sealing takes the stream's lock. */
#pragma once
#include "backends/cuda/unit.h"

#include <stdatomic.h>

struct us_marker {
    atomic_uint references;
    atomic_bool sealed, ended; /* `ended` only once it was seen to succeed */
    us_unit *unit;
    us_stream *stream; /* NULL if the event was adopted */
    CUevent event;     /* may be left from an earlier marker, until this one is sealed */
    bool reusable, borrowed;
    CUevent start; /* of timed work, as is the epoch */
    struct us_cuda_epoch *epoch;
    us_marker *next_spare;
};

/* Both need the unit's context to be current. A timed marker records its start at once. */
ur_result_t us_cuda_marker_create(us_stream *stream, bool timed, us_marker **out);
/* With the stream's lock held, and its batch flushed. */
ur_result_t us_cuda_marker_record(us_marker *marker, CUstream on);

ur_result_t us_cuda_marker_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_marker **out);
void us_cuda_marker_release(us_marker *marker); /* NULL is allowed */
ur_result_t us_cuda_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status);
ur_result_t us_cuda_marker_times(us_marker *marker, uint64_t *start, uint64_t *end);

/* When the unit closes. */
void us_cuda_forget_markers(us_unit *unit);
