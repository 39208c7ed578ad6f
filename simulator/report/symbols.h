/* symbols.h: turns addresses into the user's own lines.
 *
 * Ownership: all strings are interned. Threads: one at a time. */
#pragma once
#include "simulator/report/origin.h"
#include "support/source_place.h"

typedef struct {
    us_place place;
    uint64_t offset; /* in its module: tells places apart where there are no lines */
} us_frame;

/* The innermost frames of the user's own code, inlined ones included. Returns how many. */
size_t us_symbolize(const us_origin *origin, us_frame *frames, size_t capacity);

typedef enum { US_IN_NO_USER_CODE, US_IN_USER_CODE, US_IN_SYCL_CALL } us_activity;

/* What a thread with this stack is doing, judged by modules alone. From any thread. */
us_activity us_origin_activity(const us_origin *origin);
