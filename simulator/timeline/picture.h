/* picture.h: turns commands and allocations into trace events.
 *
 * Each device is a process of the trace, and each queue a thread of it. Commands of one queue that
 * overlap in time get further lanes. Each call appends to the array `events`.
 * Threads: one at a time. */
#pragma once
#include "support/options.h"

#include <jansson.h>

enum { US_PICTURE_HOST = US_MAX_DEVICES, US_PICTURE_LANES = 16 };

/* A queue. It starts with only `device` and `queue` set. */
typedef struct {
    uint32_t device, queue;
    uint32_t lane_count;
    struct {
        uint32_t thread;
        uint64_t busy_until;
    } lanes[US_PICTURE_LANES];
} us_track;

/* A command. Times are the host's, in nanoseconds. */
typedef struct {
    const char *name;
    uint64_t start, end, bytes;
    bool is_copy, failed;
    uint32_t from, to;       /* of a copy: devices, or US_PICTURE_HOST */
    uint32_t device, thread; /* set when it is drawn */
} us_slice;

void us_draw_device(json_t *events, uint32_t device, const char *name);
/* In the order of their starts. */
void us_draw_slice(json_t *events, us_track *track, us_slice *slice);
void us_draw_arrow(json_t *events, const us_slice *from, const us_slice *to);
void us_draw_memory(json_t *events, uint32_t device, int64_t change);
/* From any thread. */
void us_draw_finding(json_t *events, const char *kind, const char *text);
