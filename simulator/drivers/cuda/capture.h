/* capture.h: streams that add to a graph in place of running.
 *
 * Another stream joins by waiting for an event of the capture, and must be waited for in turn
 * before the capture ends. */
#pragma once
#include "simulator/drivers/cuda/graph.h"

/* Into the program's graph, or into a new one if that is NULL. */
CUresult us_cu_capture_begin(CUstream stream, CUstreamCaptureMode mode, CUgraph graph);
CUresult us_cu_capture_end(CUstream stream, CUgraph *out);
/* Takes over the command, also on failure. */
CUresult us_cu_capture_add(CUstream stream, us_cu_command *command);
CUresult us_cu_capture_record(CUstream stream, CUevent event);
/* If the stream captures, or the event was recorded in a capture. */
CUresult us_cu_capture_wait(CUstream stream, CUevent event);
/* Invalidates the stream's capture, and returns `error`. */
CUresult us_cu_capture_break(CUstream stream, CUresult error);
/* For a stream that is being destroyed. */
void us_cu_capture_leave(CUstream stream);

/* Each fails if a capture stands in the way, and invalidates that. The first is for the calls that
 * the modes of capture prohibit, and the second for those about all work of a context. */
CUresult us_cu_forbid_unsafe_call(void);
CUresult us_cu_forbid_captures_in(CUcontext context);
