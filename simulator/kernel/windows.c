/* windows.c: lets code skip the run-time for accesses that would change nothing.
 *
 * Bytes are quiet for an access that cannot race if they are defined and already in the footprint.
 * When a call finds its bytes quiet, its window is opened over all the quiet bytes around them. A
 * kernel that reads its input many times thus pays for the first time only. */
#include "simulator/kernel/launch.h"

/* Each call earns some lines of scanning, so that scans cost a bounded share of the time. */
enum { CREDIT_PER_CALL = 2, MAX_CREDIT = 1 << 12, COST_OF_FAILURE = 64, LINES_PER_QUESTION = 256 };

/* A search for the bytes around an offset that have their bits set in both tables. */
typedef struct {
    const us_page_table *touched;
    const us_region *region;
    us_extent known; /* needs no look */
    uint64_t cost;
} search;

/* The quiet bytes of a line. */
static uint64_t quiet_in(const search *s, uint64_t line)
{
    const us_shadows *defined = s->region->defined;
    uint64_t bytes = defined ? us_defined_in(defined, line) : US_WHOLE_LINE;
    if (!s->touched->chunks)
        return bytes;
    const us_touched_page *page = us_page_table_get(s->touched, line / US_PAGE_LINES);
    return page ? bytes & page->lines[line % US_PAGE_LINES] : 0;
}

/* Whether the page that holds `offset` is quiet throughout, as far as is plain to see. */
static bool is_quiet_page(const search *s, uint64_t offset)
{
    uint64_t page = offset / US_PAGE;
    const us_shadows *defined = s->region->defined;
    return (!defined || (page + 1) * US_PAGE_LINES <= defined->defined_lines) &&
           (!s->touched->chunks || us_page_table_get(s->touched, page) == &us_whole_page);
}

static uint64_t run_end(search *s, uint64_t at)
{
    while (at < s->region->size) {
        if (at >= s->known.begin && at < s->known.end) {
            at = s->known.end;
            continue;
        }
        s->cost++;
        if (at % US_PAGE == 0 && is_quiet_page(s, at)) {
            at += US_PAGE;
            continue;
        }
        uint64_t gaps = ~quiet_in(s, at / US_LINE) >> at % US_LINE;
        if (gaps)
            return at + us_first_bit(gaps);
        at = (at / US_LINE + 1) * US_LINE;
    }
    return s->region->size;
}

static uint64_t run_begin(search *s, uint64_t at)
{
    while (at) {
        if (at > s->known.begin && at <= s->known.end) {
            at = s->known.begin;
            continue;
        }
        s->cost++;
        if (at % US_PAGE == 0 && is_quiet_page(s, at - 1)) {
            at -= US_PAGE;
            continue;
        }
        uint64_t line = (at - 1) / US_LINE;
        uint64_t gaps = ~quiet_in(s, line) & us_bit_run(0, at - line * US_LINE);
        if (gaps)
            return line * US_LINE + us_last_bit(gaps) + 1;
        at = line * US_LINE;
    }
    return 0;
}

static us_extent run_around(search *s, uint64_t offset)
{
    if (!s->region->defined && !s->touched->chunks)
        return (us_extent){0, s->region->size};
    return (us_extent){run_begin(s, offset), run_end(s, offset)};
}

/* Once this thread has stored undefined bytes, its writes must look at what they define. */
static bool may_skip(const us_seat *seat, const us_trace *trace)
{
    return !trace->defines || !seat->stores_undefined;
}

uint64_t us_defined_end(const us_seat *seat, const us_trace *trace, uint64_t offset)
{
    us_reach *reach = trace->reach;
    if (!may_skip(seat, trace))
        return 0;
    if (!trace->defined)
        return trace->size;
    uint64_t known = trace->defined->defined_lines * US_LINE;
    if (offset < known)
        return known;
    if (offset >= reach->defined.begin && offset < reach->defined.end)
        return reach->defined.end;
    /* The search may run through the whole region, so enough calls must pay for it first. */
    if (++reach->asked < trace->size / US_LINE / LINES_PER_QUESTION)
        return 0;
    reach->asked = 0;
    reach->defined =
        run_around(&(search){.touched = &(us_page_table){0}, .region = reach->region}, offset);
    return reach->defined.end;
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
    if (trace->credit <= 0 || !(call->flags & US_CALL_WINDOW) || !may_skip(seat, trace))
        return;
    search s = {&reach->touched, reach->region, reach->quiet, 0};
    us_extent quiet = run_around(&s, offset);
    if (quiet.end - quiet.begin > reach->quiet.end - reach->quiet.begin)
        reach->quiet = quiet;

    uint64_t pitch = call->stride < 0 ? -call->stride : call->stride;
    uint64_t span = pitch * (call->width - 1) + trace->site->size;
    us_window *window = &us_context_of(seat)->windows[call->window];
    if (quiet.end - quiet.begin < span) {
        s.cost += COST_OF_FAILURE;
    } else if (reach->region != &seat->local || note_local_window(seat, window)) {
        window->begin = trace->base + quiet.begin;
        window->room = quiet.end - quiet.begin - span + 1;
    }
    trace->credit -= (int32_t)us_min(s.cost, INT32_MAX / 2);
}

void us_close_local_windows(us_seat *seat)
{
    while (seat->local_window_count)
        seat->local_windows[--seat->local_window_count]->room = 0;
    for (us_reach *reach = seat->local.reaches; reach; reach = reach->next)
        reach->quiet = (us_extent){0};
}

void us_note_undefined_store(us_seat *seat, const us_region *region)
{
    if (region == &seat->local)
        us_close_local_windows(seat);
    if (seat->stores_undefined)
        return;
    seat->stores_undefined = true;
    us_end_streams(seat);
    for (uint32_t i = 0; i < seat->launch->window_count; i++)
        us_context_of(seat)->windows[i].room = 0;
}
