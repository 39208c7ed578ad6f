/* windows.c: lets code skip the run-time for accesses that would change nothing.
 *
 * Bytes are quiet for an access that cannot race if they are defined and already in the footprint.
 * When a call finds its bytes quiet, its window is opened over all the quiet bytes around them. A
 * kernel that reads its input many times thus pays for the first time only. */
#include "simulator/kernel/launch.h"

/* Each call earns some lines of scanning, so that scans cost a bounded share of the time. */
enum { CREDIT_PER_CALL = 2, MAX_CREDIT = 1 << 12, COST_OF_FAILURE = 64 };

enum { LOOK_AHEAD = 16 << 10 };

uint64_t us_defined_end(us_reach *reach, uint64_t offset)
{
    const us_region *region = reach->region;
    us_extent *known = &reach->defined;
    if (!region->defined)
        return region->size;
    if (offset < known->begin || offset > known->end)
        *known = (us_extent){offset, offset};
    for (uint64_t limit = us_min(offset + LOOK_AHEAD, region->size); known->end < limit;) {
        unsigned first = known->end % US_LINE;
        unsigned count = us_low_ones(us_defined_in(region->defined, known->end / US_LINE) >> first);
        known->end += count;
        if (first + count < US_LINE)
            break;
    }
    return known->end;
}

static uint64_t quiet_in(const us_reach *reach, uint64_t line)
{
    return us_quiet_in(&reach->touched, reach->region->defined, line);
}

static uint64_t quiet_end(const us_reach *reach, uint64_t at, uint64_t *cost)
{
    while (at < reach->region->size) {
        if (at >= reach->quiet.begin && at < reach->quiet.end) {
            at = reach->quiet.end;
            continue;
        }
        ++*cost;
        uint64_t loud = ~quiet_in(reach, at / US_LINE) >> at % US_LINE;
        if (loud)
            return at + us_first_bit(loud);
        at = (at / US_LINE + 1) * US_LINE;
    }
    return reach->region->size;
}

static uint64_t quiet_begin(const us_reach *reach, uint64_t at, uint64_t *cost)
{
    while (at) {
        if (at > reach->quiet.begin && at <= reach->quiet.end) {
            at = reach->quiet.begin;
            continue;
        }
        ++*cost;
        uint64_t line = (at - 1) / US_LINE;
        uint64_t loud = ~quiet_in(reach, line) & us_bit_run(0, at - line * US_LINE);
        if (loud)
            return line * US_LINE + us_last_bit(loud) + 1;
        at = line * US_LINE;
    }
    return 0;
}

/* Returns false if the window cannot be remembered for closing. */
static bool note_local_window(us_seat *seat, us_window *window)
{
    if (window->room && window->begin - seat->local.view.base < seat->local.size)
        return true;
    if (seat->local_window_count == seat->launch->window_count)
        return false;
    seat->local_windows[seat->local_window_count++] = window;
    return true;
}

void us_offer_window(us_seat *seat, const us_check_call *call, us_trace *trace, uint64_t offset)
{
    us_reach *reach = trace->reach;
    if (trace->credit < MAX_CREDIT)
        trace->credit += CREDIT_PER_CALL;
    if (trace->credit <= 0 || !(call->flags & US_CALL_WINDOW))
        return;
    uint64_t cost = 0;
    us_extent quiet = {0, trace->size};
    if (reach->region->defined || reach->touched.chunks)
        quiet = (us_extent){quiet_begin(reach, offset, &cost), quiet_end(reach, offset, &cost)};
    if (quiet.end - quiet.begin > reach->quiet.end - reach->quiet.begin)
        reach->quiet = quiet;

    uint64_t pitch = call->stride < 0 ? -call->stride : call->stride;
    uint64_t span = pitch * (call->width - 1) + trace->site->size;
    us_window *window = &us_context_of(seat)->windows[call->window];
    if (quiet.end - quiet.begin < span) {
        cost += COST_OF_FAILURE;
    } else if (reach->region != &seat->local || note_local_window(seat, window)) {
        window->begin = trace->base + quiet.begin;
        window->room = quiet.end - quiet.begin - span + 1;
    }
    trace->credit -= (int32_t)us_min(cost, INT32_MAX / 2);
}

void us_close_local_windows(us_seat *seat)
{
    while (seat->local_window_count)
        seat->local_windows[--seat->local_window_count]->room = 0;
    for (us_reach *reach = seat->local.reaches; reach; reach = reach->next)
        reach->quiet = (us_extent){0};
}
