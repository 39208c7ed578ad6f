/* relay.h: copies that name memory which the stream's unit cannot reach.
 *
 * The owner of the source copies it to the host, and the owner of the target copies it on.
 * Threads: as runtime/backend.h says for submit. */
#pragma once
#include "backends/level_zero/stream.h"

bool us_ze_needs_relay(us_unit *unit, const us_work *work);
ur_result_t us_ze_relay(us_stream *stream, const us_work *work, us_marker **done);
