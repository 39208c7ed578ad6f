/* transfers.h: checks and describes copies, fills and hints, for queues and command buffers.
 *
 * Each call fills in *out, which then borrows the pattern.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/enqueue.h"

/* One side of a copy: a box in a buffer, or, if that is NULL, at an address. A pitch of 0 means
 * that rows, or slices, follow each other closely. */
typedef struct {
    ur_mem_handle_t buffer;
    const void *address;
    ur_rect_offset_t origin;
    size_t row_pitch, slice_pitch;
} us_side;

static inline us_side us_side_in(ur_mem_handle_t buffer, size_t offset)
{
    return (us_side){.buffer = buffer, .origin.x = offset};
}

static inline us_side us_side_at(const void *address)
{
    return (us_side){.address = address};
}

ur_result_t us_describe_box_copy(us_site site, ur_command_t command, us_side to, us_side from,
                                 ur_rect_region_t region, us_operation *out);
ur_result_t us_describe_copy(us_site site, ur_command_t command, us_side to, us_side from,
                             size_t size, us_operation *out);
ur_result_t us_describe_fill(us_site site, us_side to, us_bytes pattern, size_t size,
                             us_operation *out);
ur_result_t us_describe_hint(ur_command_t command, us_hint hint, us_operation *out);
