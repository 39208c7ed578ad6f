#include "backends/level_zero/commands.h"

#include "backends/common/box.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/memory.h"
#include "support/numbers.h"

#include <string.h>

enum { STAGED_PATTERN_BYTES = 64 << 10 };

static bool is_linear(const us_copy *copy)
{
    return us_copy_simplified(*copy).extent[1] == 1;
}

/* A region's sizes and pitches have 32 bits. */
static bool is_region(const us_copy *copy)
{
    size_t all = copy->extent[0] | copy->extent[1] | copy->extent[2] | copy->to_pitch[0] |
                 copy->from_pitch[0];
    return (copy->extent[2] == 1 ? all : all | copy->to_pitch[1] | copy->from_pitch[1]) <=
           UINT32_MAX;
}

static ur_result_t append_copy(ze_command_list_handle_t list, const us_copy *copy,
                               us_ze_events events)
{
    const size_t *extent = copy->extent;
    if (is_linear(copy))
        return ZE(CommandListAppendMemoryCopy, list, copy->to, copy->from,
                  extent[0] * extent[1] * extent[2], events.signal, events.wait_count,
                  events.waits);
    if (is_region(copy)) {
        ze_copy_region_t region = {.width = (uint32_t)extent[0],
                                   .height = (uint32_t)extent[1],
                                   .depth = extent[2] == 1 ? 0 : (uint32_t)extent[2]};
        return ZE(CommandListAppendMemoryCopyRegion, list, copy->to, &region,
                  (uint32_t)copy->to_pitch[0], (uint32_t)copy->to_pitch[1], copy->from, &region,
                  (uint32_t)copy->from_pitch[0], (uint32_t)copy->from_pitch[1], events.signal,
                  events.wait_count, events.waits);
    }
    for (size_t i = 0; i < us_copy_part_count(copy); i++) {
        us_copy part = us_copy_part(copy, i);
        US_TRY(append_copy(list, &part, (us_ze_events){0}));
    }
    return UR_RESULT_SUCCESS;
}

/* The engine takes a pattern whose size is a power of two, is small enough, and divides the
 * address. Returns such a size, at which the pattern repeats itself, or 0. */
static size_t engine_pattern_size(const us_unit *unit, const us_fill *fill)
{
    const char *bytes = fill->pattern.data;
    size_t size = fill->pattern.size, divisible = size | (uintptr_t)fill->to;
    size_t period = divisible & -divisible;
    while (period > unit->groups[US_ZE_COMPUTE].largest_pattern)
        period /= 2;
    return period && memcmp(bytes, bytes + period, size - period) == 0 ? period : 0;
}

static us_fill with_rows_joined(us_fill fill)
{
    if (fill.pitch == fill.width) {
        fill.width *= fill.rows;
        fill.rows = 1;
    }
    return fill;
}

/* Any other pattern is copied in from the host, and then doubled on the device. */
static ur_result_t copy_pattern(ze_command_list_handle_t list, const us_fill *fill, void **staging)
{
    size_t size = fill->pattern.size;
    size_t done = us_min(fill->width, us_round_up(STAGED_PATTERN_BYTES, size));
    US_TRY(us_ze_allocate_staging(done, staging));
    for (size_t at = 0; at < done; at += size)
        memcpy((char *)*staging + at, fill->pattern.data, size);
    US_TRY(append_copy(list, &(us_copy){fill->to, *staging, .extent = {done, 1, 1}},
                       (us_ze_events){0}));
    for (; done < fill->width; done *= 2) {
        us_copy more = {(char *)fill->to + done, fill->to,
                        .extent = {us_min(done, fill->width - done), 1, 1}};
        US_TRY(us_ze_barrier(list, NULL));
        US_TRY(append_copy(list, &more, (us_ze_events){0}));
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t append_fill(ze_command_list_handle_t list, const us_unit *unit, us_fill fill,
                               us_ze_events events, void **staging)
{
    size_t period = engine_pattern_size(unit, &fill);
    US_TRY(period ? ZE(CommandListAppendMemoryFill, list, fill.to, fill.pattern.data, period,
                       fill.width, events.signal, events.wait_count, events.waits)
                  : copy_pattern(list, &fill, staging));
    for (size_t done = 1; done < fill.rows; done *= 2) {
        us_copy more = {(char *)fill.to + done * fill.pitch,
                        fill.to,
                        {fill.width, us_min(done, fill.rows - done), 1},
                        {fill.pitch},
                        {fill.pitch}};
        US_TRY(us_ze_barrier(list, NULL));
        US_TRY(append_copy(list, &more, (us_ze_events){0}));
    }
    return UR_RESULT_SUCCESS;
}

/* Hints are for shared memory, and their failure changes nothing. */
static void append_hint(ze_command_list_handle_t list, const us_unit *unit, const us_work *work)
{
#define ROW(name)                                          \
    {                                                      \
        UR_USM_ADVICE_FLAG_##name, ZE_MEMORY_ADVICE_##name \
    }
    static const struct {
        ur_usm_advice_flags_t flag;
        ze_memory_advice_t advice;
    } advices[] = {ROW(SET_READ_MOSTLY),
                   ROW(CLEAR_READ_MOSTLY),
                   ROW(SET_PREFERRED_LOCATION),
                   ROW(CLEAR_PREFERRED_LOCATION),
                   ROW(SET_NON_ATOMIC_MOSTLY),
                   ROW(CLEAR_NON_ATOMIC_MOSTLY),
                   ROW(BIAS_CACHED),
                   ROW(BIAS_UNCACHED)};
    us_bytes memory = work->hint.memory;
    if (!memory.size || !us_ze_is_shared(memory.data))
        return;
    if (work->command == UR_COMMAND_USM_PREFETCH)
        ze.CommandListAppendMemoryPrefetch(list, memory.data, memory.size);
    for (size_t i = 0; i < US_COUNT(advices) && work->command == UR_COMMAND_USM_ADVISE; i++)
        if (work->hint.advice & advices[i].flag)
            ze.CommandListAppendMemAdvise(list, unit->device, memory.data, memory.size,
                                          advices[i].advice);
}

bool us_ze_is_one_command(const us_unit *unit, const us_work *work)
{
    switch (work->kind) {
    case US_WORK_LAUNCH: return true;
    case US_WORK_COPY: return is_linear(&work->copy) || is_region(&work->copy);
    case US_WORK_FILL:
        return with_rows_joined(work->fill).rows == 1 && engine_pattern_size(unit, &work->fill);
    default: return false;
    }
}

ur_result_t us_ze_append(ze_command_list_handle_t list, us_unit *unit, const us_work *work,
                         us_ze_events events, void **staging)
{
    switch (work->kind) {
    case US_WORK_LAUNCH: return us_ze_append_launch(list, unit, &work->launch, events);
    case US_WORK_COPY: return append_copy(list, &work->copy, events);
    case US_WORK_FILL:
        return append_fill(list, unit, with_rows_joined(work->fill), events, staging);
    default:
        if (us_work_is_hint(work))
            append_hint(list, unit, work);
        return UR_RESULT_SUCCESS;
    }
}
