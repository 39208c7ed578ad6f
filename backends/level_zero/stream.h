/* stream.h: a stream, as an immediate list for the compute engine and one for the copy engine.
 *
 * Commands of a list start in order but overlap, so an ordered stream puts a barrier between
 * them, and an event where it changes lists.
 * Threads: as runtime/backend.h says. */
#pragma once
#include "backends/level_zero/commands.h"
#include "backends/level_zero/marker.h"

typedef struct {
    ze_command_list_handle_t list; /* NULL until it is needed */
    bool is_busy;                  /* it has commands that no barrier follows */
    bool is_ahead;                 /* it has commands that the other list has not waited for */
} us_ze_lane;

struct us_stream {
    us_unit *unit;
    uint64_t number;
    bool unordered;
    bool borrows_list;       /* the compute list is the program's to destroy */
    _Atomic bool is_exposed; /* the program may append to that list */
    ze_command_queue_priority_t priority;
    uint32_t queue_index;
    us_ze_lane lanes[US_ZE_ENGINE_COUNT];

    us_ze_markers in_flight; /* oldest first */
    us_marker *newest;       /* of those, or NULL */
    bool newest_is_last;     /* no command follows it */
    uint32_t in_flight_count, staging_count, submissions;
    ze_event_handle_t *waits; /* room for those of one command */
    uint32_t wait_capacity;
    us_stream *next_closed;
    bool needs_end; /* it is closed, and no marker follows all its commands yet */
};

ur_result_t us_ze_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out);
ur_result_t us_ze_stream_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                               us_stream **out);
void us_ze_stream_destroy(us_stream *stream);
/* Destroys the lists of destroyed streams whose work has ended. */
void us_ze_reap_streams(void);

/* For copies whose memory the stream's unit can reach; see relay.h for the rest. */
ur_result_t us_ze_submit(us_stream *stream, const us_work *work, us_marker **done);

/* These two go around work that runs elsewhere. The first signals *start when the work's turn has
 * come. The second makes the stream wait for `end`, and frees `staging` (or NULL) after that. */
ur_result_t us_ze_submit_order(us_stream *stream, const us_work *work, us_marker **start);
ur_result_t us_ze_submit_join(us_stream *stream, us_marker *start, us_marker *end, void *staging,
                              us_marker **done);

ur_result_t us_ze_stream_run(us_stream *stream, void (*enqueue)(void *data), void *data);
