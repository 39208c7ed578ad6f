/* timeline.h: the plug-in `understudy/timeline.so`, which writes the trace of --timeline.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/backend.h"

/* Returns a backend that does what `backend` does, and traces it. A process traces one backend:
 * later calls return theirs unchanged. */
const us_backend *us_timeline_wrap(const us_backend *backend);

/* Marks a finding at the present time. */
void us_timeline_mark(const char *kind, const char *text);
