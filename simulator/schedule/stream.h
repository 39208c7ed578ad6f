/* stream.h: streams and markers. The us_sim_ calls are us_backend's, and take the lock. */
#pragma once
#include "simulator/schedule/command.h"

ur_result_t us_sim_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out);
void us_sim_stream_destroy(us_stream *stream);
ur_result_t us_sim_submit(us_stream *stream, const us_work *work, us_marker **done);

ur_result_t us_sim_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status);
ur_result_t us_sim_marker_times(us_marker *marker, uint64_t *start, uint64_t *end);
void us_sim_marker_release(us_marker *marker);

/* These need the lock. */
void us_stream_command_ended(us_command *command);
/* A stream-ordered free is a command that writes the whole allocation. */
void us_stream_order_free(us_unit *unit, us_allocation *allocation, us_marker *after,
                          us_origin *origin);
