/* stream.h: the CPU device's ordered streams and their markers; see us_backend.
 *
 * A brief command on an idle stream runs inside submit. Any other is queued, and is run by a thread
 * of the pool or by a thread that waits for it, whichever comes first.
 * Lock order: the streams' one lock, then the pool's. Commands run with neither held. */
#pragma once
#include "runtime/backend.h"

ur_result_t us_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out);
void us_stream_destroy(us_stream *stream);
ur_result_t us_stream_submit(us_stream *stream, const us_work *work, us_marker **done);

ur_result_t us_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status);
ur_result_t us_marker_times(us_marker *marker, uint64_t *start, uint64_t *end);
void us_marker_release(us_marker *marker);

/* Once, before the first stream. */
void us_streams_watch_fork(void);
