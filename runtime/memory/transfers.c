#include "runtime/memory/transfers.h"

#include "runtime/entry_points.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/buffer.h"

#include <stdlib.h>

/* a * b + c, or SIZE_MAX if that is too large. */
static size_t multiply_add(size_t a, size_t b, size_t c)
{
    size_t result;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result))
        return SIZE_MAX;
    return result;
}

static ur_result_t settle_pitches(us_side side, ur_rect_region_t region, size_t pitch[2])
{
    pitch[0] = side.row_pitch ? side.row_pitch : region.width;
    size_t slice = multiply_add(pitch[0], region.height, 0);
    pitch[1] = side.slice_pitch ? side.slice_pitch : slice;
    if (pitch[0] < region.width)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the row pitch %zu is less than the width %zu",
                       pitch[0], (size_t)region.width);
    if (side.slice_pitch && (pitch[1] < slice || pitch[1] % pitch[0]))
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "the slice pitch %zu is not a whole number, at least %zu, of rows of %zu",
                       pitch[1], (size_t)region.height, pitch[0]);
    return UR_RESULT_SUCCESS;
}

/* Finds the box's first byte, and notes the use of its buffer. */
static ur_result_t locate(us_site site, us_side side, ur_rect_region_t region, bool writes,
                          size_t pitch[2], char **address, us_operation *operation)
{
    US_TRY(settle_pitches(side, region, pitch));
    size_t offset =
        multiply_add(side.origin.z, pitch[1], multiply_add(side.origin.y, pitch[0], side.origin.x));
    size_t span = multiply_add(region.depth - 1, pitch[1],
                               multiply_add(region.height - 1, pitch[0], region.width));
    if (side.buffer) {
        bool is_dense = span == region.width * region.height * region.depth;
        return us_buffer_use(side.buffer, site,
                             (us_use){offset, span, !writes || !is_dense, writes}, address,
                             operation);
    }
    if (multiply_add(1, offset, span) > PTRDIFF_MAX)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the region is larger than any memory");
    *address = (char *)((uintptr_t)side.address + offset);
    return us_driver.exact_allocations ? UR_RESULT_SUCCESS : us_check_span(*address, span);
}

ur_result_t us_describe_box_copy(us_site site, ur_command_t command, us_side to, us_side from,
                                 ur_rect_region_t region, us_operation *out)
{
    if (!region.width || !region.height || !region.depth)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there is nothing to copy");
    us_operation_init(out, command);
    us_copy *copy = &out->command.work.copy;
    char *target = NULL, *source = NULL;
    US_TRY(locate(site, from, region, false, copy->from_pitch, &source, out));
    US_TRY(locate(site, to, region, true, copy->to_pitch, &target, out));
    out->command.work.kind = US_WORK_COPY;
    copy->to = target;
    copy->from = source;
    copy->extent[0] = region.width;
    copy->extent[1] = region.height;
    copy->extent[2] = region.depth;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_describe_copy(us_site site, ur_command_t command, us_side to, us_side from,
                             size_t size, us_operation *out)
{
    if (size || command == UR_COMMAND_USM_MEMCPY)
        return us_describe_box_copy(site, command, to, from, (ur_rect_region_t){size, 1, 1}, out);
    us_operation_init(out, command); /* the specification lets these be empty */
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe_rows(us_site site, ur_command_t command, us_side to, us_bytes pattern,
                                 ur_rect_region_t region, us_operation *out)
{
    size_t size = multiply_add(region.width, region.height, 0);
    if (!pattern.size || !size || size % pattern.size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "%zu bytes cannot be filled with a pattern of %zu", size, pattern.size);
    us_operation_init(out, command);
    size_t pitch[2];
    char *target = NULL;
    US_TRY(locate(site, to, region, true, pitch, &target, out));
    out->command.work.kind = US_WORK_FILL;
    out->command.work.fill = (us_fill){target, pattern, region.width, region.height, pitch[0]};
    return UR_RESULT_SUCCESS;
}

ur_result_t us_describe_fill(us_site site, us_side to, us_bytes pattern, size_t size,
                             us_operation *out)
{
    if (pattern.size && to.origin.x % pattern.size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "the offset %zu is not a multiple of the pattern's size, %zu",
                       (size_t)to.origin.x, pattern.size);
    return describe_rows(site, to.buffer ? UR_COMMAND_MEM_BUFFER_FILL : UR_COMMAND_USM_FILL, to,
                         pattern, (ur_rect_region_t){size, 1, 1}, out);
}

ur_result_t us_describe_hint(ur_command_t command, us_hint hint, us_operation *out)
{
    if (!hint.memory.size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the size is 0");
    US_TRY(us_check_span(hint.memory.data, hint.memory.size));
    us_operation_init(out, command);
    out->command.work.hint = hint;
    return UR_RESULT_SUCCESS;
}

static ur_result_t enqueue_copy(ur_queue_handle_t queue, ur_command_t command, us_side to,
                                us_side from, size_t size, bool blocking, us_waits waits,
                                ur_event_handle_t *out)
{
    us_operation operation;
    US_TRY(us_describe_copy(us_site_of(queue), command, to, from, size, &operation));
    return us_enqueue_blocking(queue, &operation, blocking, waits, out);
}

static ur_result_t enqueue_box_copy(ur_queue_handle_t queue, ur_command_t command, us_side to,
                                    us_side from, ur_rect_region_t region, bool blocking,
                                    us_waits waits, ur_event_handle_t *out)
{
    us_operation operation;
    US_TRY(us_describe_box_copy(us_site_of(queue), command, to, from, region, &operation));
    return us_enqueue_blocking(queue, &operation, blocking, waits, out);
}

static ur_result_t enqueue_fill(ur_queue_handle_t queue, us_side to, us_bytes pattern, size_t size,
                                us_waits waits, ur_event_handle_t *out)
{
    us_operation operation;
    US_TRY(us_describe_fill(us_site_of(queue), to, pattern, size, &operation));
    return us_enqueue(queue, &operation, waits, out);
}

static ur_result_t enqueue_hint(ur_queue_handle_t queue, ur_command_t command, us_hint hint,
                                us_waits waits, ur_event_handle_t *out)
{
    us_operation operation;
    US_TRY(us_describe_hint(command, hint, &operation));
    return us_enqueue(queue, &operation, waits, out);
}

/* The last parameters of an enqueue call, and the same for the functions above. */
#define WAITS_AND_EVENT uint32_t wait_count, const ur_event_handle_t *waits, ur_event_handle_t *out
#define PASS_ON (us_waits){wait_count, waits}, out

ur_result_t us_urEnqueueMemBufferRead(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                      bool blocking, size_t offset, size_t size, void *to,
                                      WAITS_AND_EVENT)
{
    return enqueue_copy(queue, UR_COMMAND_MEM_BUFFER_READ, us_side_at(to),
                        us_side_in(buffer, offset), size, blocking, PASS_ON);
}

ur_result_t us_urEnqueueMemBufferWrite(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                       bool blocking, size_t offset, size_t size, const void *from,
                                       WAITS_AND_EVENT)
{
    return enqueue_copy(queue, UR_COMMAND_MEM_BUFFER_WRITE, us_side_in(buffer, offset),
                        us_side_at(from), size, blocking, PASS_ON);
}

/* A buffer of another context is, to this one, plain memory. */
static ur_result_t side_for(ur_queue_handle_t queue, ur_mem_handle_t buffer, size_t offset,
                            size_t size, us_side *out)
{
    *out = us_side_in(buffer, offset);
    if (buffer->context == queue->context)
        return UR_RESULT_SUCCESS;
    char *address = NULL;
    US_TRY(us_buffer_bring(buffer, (us_site){buffer->context, 0}, offset, size, &address));
    *out = us_side_at(address);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urEnqueueMemBufferCopy(ur_queue_handle_t queue, ur_mem_handle_t from,
                                      ur_mem_handle_t to, size_t from_offset, size_t to_offset,
                                      size_t size, WAITS_AND_EVENT)
{
    us_side target, source;
    US_TRY(side_for(queue, to, to_offset, size, &target));
    US_TRY(side_for(queue, from, from_offset, size, &source));
    /* The other context does not know of this queue, and could move or free the bytes. */
    bool blocking = !target.buffer || !source.buffer;
    return enqueue_copy(queue, UR_COMMAND_MEM_BUFFER_COPY, target, source, size, blocking, PASS_ON);
}

ur_result_t us_urEnqueueMemBufferReadRect(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                          bool blocking, ur_rect_offset_t origin,
                                          ur_rect_offset_t host_origin, ur_rect_region_t region,
                                          size_t row, size_t slice, size_t host_row,
                                          size_t host_slice, void *host, WAITS_AND_EVENT)
{
    return enqueue_box_copy(queue, UR_COMMAND_MEM_BUFFER_READ_RECT,
                            (us_side){NULL, host, host_origin, host_row, host_slice},
                            (us_side){buffer, NULL, origin, row, slice}, region, blocking, PASS_ON);
}

ur_result_t us_urEnqueueMemBufferWriteRect(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                           bool blocking, ur_rect_offset_t origin,
                                           ur_rect_offset_t host_origin, ur_rect_region_t region,
                                           size_t row, size_t slice, size_t host_row,
                                           size_t host_slice, void *host, WAITS_AND_EVENT)
{
    return enqueue_box_copy(
        queue, UR_COMMAND_MEM_BUFFER_WRITE_RECT, (us_side){buffer, NULL, origin, row, slice},
        (us_side){NULL, host, host_origin, host_row, host_slice}, region, blocking, PASS_ON);
}

ur_result_t us_urEnqueueMemBufferCopyRect(ur_queue_handle_t queue, ur_mem_handle_t from,
                                          ur_mem_handle_t to, ur_rect_offset_t from_origin,
                                          ur_rect_offset_t to_origin, ur_rect_region_t region,
                                          size_t from_row, size_t from_slice, size_t to_row,
                                          size_t to_slice, WAITS_AND_EVENT)
{
    return enqueue_box_copy(
        queue, UR_COMMAND_MEM_BUFFER_COPY_RECT, (us_side){to, NULL, to_origin, to_row, to_slice},
        (us_side){from, NULL, from_origin, from_row, from_slice}, region, false, PASS_ON);
}

ur_result_t us_urEnqueueMemBufferFill(ur_queue_handle_t queue, ur_mem_handle_t buffer,
                                      const void *pattern, size_t pattern_size, size_t offset,
                                      size_t size, WAITS_AND_EVENT)
{
    return enqueue_fill(queue, us_side_in(buffer, offset), (us_bytes){pattern, pattern_size}, size,
                        PASS_ON);
}

ur_result_t us_urEnqueueUSMFill(ur_queue_handle_t queue, void *memory, size_t pattern_size,
                                const void *pattern, size_t size, WAITS_AND_EVENT)
{
    return enqueue_fill(queue, us_side_at(memory), (us_bytes){pattern, pattern_size}, size,
                        PASS_ON);
}

ur_result_t us_urEnqueueUSMMemcpy(ur_queue_handle_t queue, bool blocking, void *to,
                                  const void *from, size_t size, WAITS_AND_EVENT)
{
    return enqueue_copy(queue, UR_COMMAND_USM_MEMCPY, us_side_at(to), us_side_at(from), size,
                        blocking, PASS_ON);
}

ur_result_t us_urEnqueueUSMMemcpy2D(ur_queue_handle_t queue, bool blocking, void *to,
                                    size_t to_pitch, const void *from, size_t from_pitch,
                                    size_t width, size_t height, WAITS_AND_EVENT)
{
    if (!to_pitch || !from_pitch)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "a pitch is 0");
    return enqueue_box_copy(queue, UR_COMMAND_USM_MEMCPY_2D,
                            (us_side){.address = to, .row_pitch = to_pitch},
                            (us_side){.address = from, .row_pitch = from_pitch},
                            (ur_rect_region_t){width, height, 1}, blocking, PASS_ON);
}

ur_result_t us_urEnqueueUSMPrefetch(ur_queue_handle_t queue, const void *memory, size_t size,
                                    ur_usm_migration_flags_t flags, WAITS_AND_EVENT)
{
    (void)flags;
    return enqueue_hint(queue, UR_COMMAND_USM_PREFETCH, (us_hint){{memory, size}, 0}, PASS_ON);
}

ur_result_t us_urEnqueueUSMAdvise(ur_queue_handle_t queue, const void *memory, size_t size,
                                  ur_usm_advice_flags_t advice, ur_event_handle_t *out)
{
    return enqueue_hint(queue, UR_COMMAND_USM_ADVISE, (us_hint){{memory, size}, advice},
                        (us_waits){0}, out);
}

/* A pattern that does not divide the width runs on into the next row. The rows then repeat with
 * some period, and each of that many kinds of row is one fill. */
static ur_result_t fill_across_rows(ur_queue_handle_t queue, us_fill fill, us_waits waits,
                                    ur_event_handle_t *out)
{
    size_t period = 1;
    while (period * fill.width % fill.pattern.size)
        period++;
    char *row = malloc(fill.width);
    if (!row)
        return us_out_of_memory();
    ur_result_t result = UR_RESULT_SUCCESS;
    ur_event_handle_t last = NULL;
    for (size_t y = 0; y < period && result == UR_RESULT_SUCCESS; y++) {
        for (size_t x = 0; x < fill.width; x++)
            row[x] = ((const char *)fill.pattern.data)[((y * fill.width) + x) % fill.pattern.size];
        us_operation rows = {.command.work = {.kind = US_WORK_FILL,
                                              .command = UR_COMMAND_USM_FILL_2D,
                                              .fill = {(char *)fill.to + (y * fill.pitch),
                                                       {row, fill.width},
                                                       fill.width,
                                                       fill.rows / period,
                                                       fill.pitch * period}}};
        ur_event_handle_t before = last;
        last = NULL;
        result = us_enqueue(queue, &rows, before ? (us_waits){1, &before} : waits, &last);
        if (last && before)
            last->first = us_event_retain(before->first ? before->first : before);
        us_event_release(before);
    }
    free(row);
    if (out && last)
        *out = last;
    else
        us_event_release(last);
    return result;
}

ur_result_t us_urEnqueueUSMFill2D(ur_queue_handle_t queue, void *memory, size_t pitch,
                                  size_t pattern_size, const void *pattern, size_t width,
                                  size_t height, WAITS_AND_EVENT)
{
    if (!pitch)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the pitch is 0");
    us_operation operation;
    US_TRY(describe_rows(
        us_site_of(queue), UR_COMMAND_USM_FILL_2D, (us_side){.address = memory, .row_pitch = pitch},
        (us_bytes){pattern, pattern_size}, (ur_rect_region_t){width, height, 1}, &operation));
    if (width % pattern_size)
        return fill_across_rows(queue, operation.command.work.fill, PASS_ON);
    return us_enqueue(queue, &operation, PASS_ON);
}

ur_result_t us_urUSMContextMemcpyExp(ur_context_handle_t context, void *to, const void *from,
                                     size_t size)
{
    us_block *block = us_block_find(to);
    if (!block || !block->device)
        block = us_block_find(from);
    us_site site = {context, block && block->context == context ? block->home : 0};
    us_operation operation;
    US_TRY(us_describe_copy(site, UR_COMMAND_USM_MEMCPY, us_side_at(to), us_side_at(from), size,
                            &operation));
    return us_run_now(site, operation.command.work);
}
