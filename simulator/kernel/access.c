/* access.c: takes the vector accesses that no window has let through, cuts them into runs of
 * consecutive elements, and hands those to the footprint, definedness and race checks.
 *
 * An instruction that goes through defined memory in equal steps is a stream. Its steps are only
 * counted, and enter the footprint together when it ends. */
#include "simulator/kernel/launch.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { MAX_STREAM_STEPS = 256, MAX_STREAM_STEP = 1 << 24 };

/* What has come of a run. */
enum {
    FRESH = 1,     /* it touched bytes for the first time */
    UNDEFINED = 2, /* it found undefined bytes */
    SHADOWED = 4,  /* the context holds the shadows of what it read */
};

static void touch_runs(us_seat *seat, us_reach *reach, us_line_part part)
{
    while (part.bytes) {
        unsigned first = us_first_bit(part.bytes), count = us_low_ones(part.bytes >> first);
        us_touch_range(seat, reach, part.line * US_LINE + first,
                       part.line * US_LINE + first + count);
        part.bytes &= ~us_bit_run(first, count);
    }
}

/* Returns whether any of the bytes are new to the footprint. */
ALWAYS_INLINE bool enter_line(us_seat *seat, const us_trace *trace, us_line_part part)
{
    if (!trace->touched.chunks)
        return false;
    us_touched_page *page = us_page_table_get(&trace->touched, part.line / US_PAGE_LINES);
    uint64_t old = page ? page->lines[part.line % US_PAGE_LINES] : 0;
    if (!(part.bytes & ~old))
        return false;
    /* Anything but the first or the last bytes of a page. */
    if (page && page->whole_lines < US_PAGE_LINES - 1) {
        page->lines[part.line % US_PAGE_LINES] = old | part.bytes;
        page->whole_lines += (old | part.bytes) == US_WHOLE_LINE;
    } else {
        touch_runs(seat, trace->reach, part);
    }
    return true;
}

ALWAYS_INLINE unsigned touch_line(us_seat *seat, const us_trace *trace, us_line_part part)
{
    unsigned news = enter_line(seat, trace, part) ? FRESH : 0;
    if (trace->defined && part.bytes & ~us_defined_in(trace->defined, part.line)) {
        news |= UNDEFINED;
        if (trace->defines)
            us_shadows_set(trace->defined, part, part.bytes);
    }
    return news;
}

ALWAYS_INLINE void widen_bounds(us_trace *trace, uint64_t offset, unsigned count)
{
    if (trace->stride != trace->element)
        us_trace_find_stride(trace, offset, count);
    trace->lowest = us_min(trace->lowest, offset);
    trace->highest = us_max(trace->highest, offset + (uint64_t)(count - 1) * trace->element);
}

ALWAYS_INLINE unsigned touch(us_seat *seat, us_trace *trace, uint64_t offset, unsigned count)
{
    unsigned news = 0;
    uint64_t size = trace->element, at = offset, end = offset + count * size;
    do
        news |= touch_line(seat, trace, us_take_line(&at, end));
    while (at < end);
    if (news & FRESH)
        widen_bounds(trace, offset, count);
    return news;
}

/* Some lanes of the vector, which touch consecutive elements. */
typedef struct {
    uint64_t offset, item;
    unsigned first, count;
} run;

static void read_undefined(us_seat *seat, const us_trace *trace, run lanes, bool is_first)
{
    uint32_t *shadows = us_context_of(seat)->shadows;
    if (is_first)
        memset(shadows, 0, sizeof us_context_of(seat)->shadows);
    for (uint64_t i = 0; i < lanes.count; i++)
        shadows[lanes.first + i] =
            us_read_undefined(seat, trace, lanes.offset + i * trace->element, lanes.item + i);
}

static void write_undefined(us_seat *seat, const us_trace *trace, run lanes)
{
    const uint32_t *shadows = us_context_of(seat)->shadows + lanes.first;
    for (uint64_t i = 0; i < lanes.count; i++)
        if (shadows[i])
            us_write_undefined(seat, trace, lanes.offset + i * trace->element, lanes.item + i,
                               shadows[i]);
}

ALWAYS_INLINE void check_races(us_seat *seat, const us_trace *trace, run lanes)
{
    if (!seat->order.unknown)
        us_check_races(seat, trace, lanes.offset, lanes.count, lanes.item,
                       us_context_of(seat)->values + (size_t)lanes.first * trace->value_pitch);
}

/* Adds to `news`, which is that of the vector's earlier runs. */
ALWAYS_INLINE unsigned visit(us_seat *seat, us_trace *trace, run lanes, bool stores_undefined,
                             unsigned news)
{
    unsigned own = touch(seat, trace, lanes.offset, lanes.count);
    if (own & UNDEFINED && !trace->defines) {
        read_undefined(seat, trace, lanes, !(news & SHADOWED));
        own |= SHADOWED;
    }
    if (stores_undefined) {
        write_undefined(seat, trace, lanes);
        own |= UNDEFINED;
    }
    if (trace->may_race)
        check_races(seat, trace, lanes);
    return news | own;
}

/* For an access that cannot race: takes out of *lanes those whose bytes are defined and lie in one
 * line, and enters them in the footprint. Returns their news. */
static unsigned touch_simple_lanes(us_seat *seat, const us_check_call *call, us_trace *trace,
                                   uint64_t address, uint64_t *lanes)
{
    const us_check_context *context = us_context_of(seat);
    const us_trace fixed = *trace; /* which the stores below cannot change */
    uint64_t element = us_bit_run(0, fixed.element), last_start = US_LINE - fixed.element;
    uint64_t others = 0;
    unsigned news = 0;
    for (uint64_t rest = *lanes; rest; rest &= rest - 1) {
        uint64_t offset = us_lane_address(context, call, address, us_first_bit(rest)) - fixed.base;
        us_line_part part = {offset / US_LINE, element << offset % US_LINE};
        if (offset >= fixed.size || offset % US_LINE > last_start ||
            (fixed.defined && part.bytes & ~us_defined_in(fixed.defined, part.line))) {
            others |= rest & -rest;
        } else if (enter_line(seat, &fixed, part)) {
            widen_bounds(trace, offset, 1);
            news = FRESH;
        }
    }
    *lanes = others;
    return news;
}

/* Addresses that the compiler could not prove consecutive often are. */
static unsigned consecutive_lanes(const us_check_context *context, const us_check_call *call,
                                  uint64_t address, uint64_t item, unsigned first, unsigned limit)
{
    uint64_t start = us_lane_address(context, call, address, first);
    uint64_t start_item = us_lane_item(context, call, item, first), count = 1;
    uint64_t size = us_seat_of((us_check_context *)context)->sites[call->site].size;
    while (count < limit &&
           us_lane_address(context, call, address, first + count) == start + count * size &&
           us_lane_item(context, call, item, first + count) == start_item + count)
        count++;
    return count;
}

static uint32_t visit_any(us_check_context *context, const us_check_call *call, uint64_t address,
                          uint64_t item, uint64_t lanes, bool stores_undefined)
{
    us_seat *seat = us_seat_of(context);
    const us_check_site *site = &seat->sites[call->site];
    bool affine = !(call->flags & (US_CALL_ADDRESSES | US_CALL_ITEMS));
    bool may_join = us_is_power_of_two(site->size) &&
                    (call->flags & US_CALL_ADDRESSES || call->stride == site->size);
    /* Where all lanes read one place, the two that are furthest apart stand for the others. */
    bool shared = affine && !call->stride && site->kind != US_SITE_WRITE;
    us_window *window = &context->windows[call->window];
    us_trace *trace = window->trace;
    unsigned news = 0;
    run next = {0};
    uint64_t rest = shared ? us_end_bits(lanes) : lanes;
    if (trace && !trace->may_race && !stores_undefined && lanes) {
        news = touch_simple_lanes(seat, call, trace, address, &rest);
        next.offset = us_lane_address(context, call, address, us_first_bit(lanes)) - trace->base;
    }
    while (rest) {
        next.first = us_first_bit(rest);
        next.count = may_join ? us_low_ones(rest >> next.first) : 1;
        if (!affine && next.count > 1)
            next.count = consecutive_lanes(context, call, address, item, next.first, next.count);
        rest &= ~us_bit_run(next.first, next.count);
        uint64_t at = us_lane_address(context, call, address, next.first);
        if (!trace || at - trace->base >= trace->size)
            trace = window->trace = us_trace_at(seat, call->site, at);
        if (!trace)
            continue;
        next.offset = at - trace->base;
        next.item = seat->order.first_item + us_lane_item(context, call, item, next.first);
        /* An index that wraps between lanes makes an affine address wrong. */
        if ((uint64_t)next.count * site->size <= trace->size - next.offset)
            news = visit(seat, trace, next, stores_undefined, news);
    }

    if (shared && news & SHADOWED)
        for (unsigned lane = 0; lane < call->width; lane++)
            context->shadows[lane] = context->shadows[us_last_bit(lanes)];
    if (!news && trace && !trace->may_race && next.offset < trace->size)
        us_offer_window(seat, call, trace, next.offset);
    if (site->kind == US_SITE_ATOMIC_WRITE && lanes && seat->launch->releases)
        us_order_publish(seat, call, address, item, lanes);
    return news & SHADOWED;
}

ALWAYS_INLINE run run_of(const us_seat *seat, const us_trace *trace, uint64_t address,
                         uint64_t item, uint64_t lanes)
{
    unsigned first = us_first_bit(lanes);
    return (run){
        .offset = address + (uint64_t)first * trace->element - trace->base,
        .item = seat->order.first_item + item + first,
        .first = first,
        .count = us_last_bit(lanes) + 1 - first,
    };
}

/* As for one field of consecutive structs: a line at a time, by a comb of the field's bytes. */
static unsigned touch_fields(us_seat *seat, us_trace *trace, uint64_t offset, uint64_t end,
                             uint64_t stride)
{
    uint64_t field = us_bit_run(0, trace->element), comb = field, start = offset % US_LINE;
    for (uint64_t period = stride; period < US_LINE; period *= 2)
        comb |= comb << period;
    unsigned news = 0;
    for (uint64_t at = offset; at < end;) {
        us_line_part part = us_take_line(&at, end);
        /* `start` is where the line's first field begins; the one before may reach into it. */
        part.bytes &= comb << start | (start < stride ? field >> (stride - start) : 0);
        news |= part.bytes ? touch_line(seat, trace, part) : 0;
        if (at < end)
            start = stride - 1 - (uint32_t)(US_LINE - 1 - start) % (uint32_t)stride;
    }
    if (news & FRESH) {
        widen_bounds(trace, offset, 1);
        widen_bounds(trace, us_min(offset + stride, end - trace->element), 1);
        widen_bounds(trace, end - trace->element, 1);
    }
    return news;
}

/* Returns false if the lanes must be looked at one by one. */
static bool visit_fields(us_seat *seat, const us_check_call *call, us_trace *trace,
                         uint64_t address, uint64_t item, uint64_t lanes)
{
    uint64_t stride = call->stride, first = us_first_bit(lanes), last = us_last_bit(lanes);
    uint64_t origin = address - trace->base, offset = origin + first * stride;
    uint64_t end = origin + last * stride + trace->element;
    if (stride <= trace->element || stride >= US_LINE || offset >= trace->size || end > trace->size)
        return false;
    unsigned news = touch_fields(seat, trace, offset, end, stride);
    if (news & UNDEFINED && !trace->defines)
        return false;
    for (uint64_t lane = first; trace->may_race && lane <= last; lane++)
        check_races(seat, trace,
                    (run){origin + lane * stride, seat->order.first_item + item + lane, lane, 1});
    if (!news && !trace->may_race)
        us_offer_window(seat, call, trace, offset);
    return true;
}

static void end_stream(us_seat *seat, us_window *window)
{
    uint64_t steps = window->steps_allowed - window->steps_left;
    window->steps_allowed = window->steps_left = 0;
    if (!steps)
        return;
    us_trace *trace = window->trace;
    run lanes = run_of(seat, trace, window->next - steps * window->step, 0, window->lanes);
    uint64_t length = (uint64_t)lanes.count * trace->element;
    widen_bounds(trace, lanes.offset, lanes.count);
    widen_bounds(trace, lanes.offset + (steps > 1) * window->step, lanes.count);
    widen_bounds(trace, lanes.offset + (steps - 1) * window->step, lanes.count);
    if (window->step == length) {
        us_touch_range(seat, trace->reach, lanes.offset, lanes.offset + steps * length);
        return;
    }
    const us_trace fixed = *trace;
    for (uint64_t start = lanes.offset, step = window->step; steps--; start += step)
        for (uint64_t at = start; at < start + length;)
            enter_line(seat, &fixed, us_take_line(&at, start + length));
}

void us_end_streams(us_seat *seat)
{
    for (uint32_t i = 0; i < seat->launch->window_count; i++)
        end_stream(seat, &us_context_of(seat)->windows[i]);
}

/* Guesses that the instruction goes on as from its last access to this one, or, if it `resumes`
 * after a jump such as to the next row, as it did before. */
static void start_stream(const us_seat *seat, us_window *window, uint64_t address, uint64_t lanes,
                         run last, bool resumes)
{
    const us_trace *trace = window->trace;
    uint64_t step = resumes ? window->step : address - (window->next - window->step);
    bool steady = step == window->step && lanes == window->lanes;
    window->step = step;
    window->next = address + step;
    window->lanes = lanes;
    window->cannot_race = !trace->may_race;
    if (!steady || step - 1 >= MAX_STREAM_STEP)
        return;
    uint64_t end = last.offset + (uint64_t)last.count * trace->element;
    uint64_t limit = us_defined_end(seat, trace, last.offset);
    if (limit > end)
        window->steps_allowed = window->steps_left =
            us_min((limit - end) / window->step, MAX_STREAM_STEPS);
}

/* Restates a call whose addresses turn out to be affine, which is usual for an unsigned index. */
static bool find_stride(const us_check_context *context, us_check_call *call, uint64_t lanes,
                        uint64_t *address)
{
    uint64_t first = us_first_bit(lanes), last = us_last_bit(lanes), strays = 0;
    const uint64_t *addresses = context->addresses;
    if (first == last)
        return false;
    uint64_t stride = addresses[first + 1] - addresses[first],
             base = addresses[first] - first * stride;
    for (uint64_t lane = first + 2; lane <= last; lane++)
        strays |= addresses[lane] ^ (base + lane * stride);
    if (strays || stride >= US_LINE)
        return false;
    *address = base;
    call->stride = (int64_t)stride;
    call->flags &= ~US_CALL_ADDRESSES;
    return true;
}

static __attribute__((noinline)) uint32_t visit_vector(us_check_context *context,
                                                       const us_check_call *call, uint64_t address,
                                                       uint64_t item, uint64_t lanes,
                                                       uint32_t stores_undefined)
{
    if (!lanes)
        return false;
    us_seat *seat = us_seat_of(context);
    us_window *window = &context->windows[call->window];
    us_trace *trace = window->trace;
    bool resumes = window->steps_left != window->steps_allowed;
    if (window->steps_allowed)
        end_stream(seat, window);
    bool in_a_row = !((lanes + (lanes & -lanes)) & lanes);
    us_check_call restated;
    if (call->flags & US_CALL_ADDRESSES && in_a_row) {
        restated = *call;
        call = find_stride(context, &restated, lanes, &address) ? &restated : call;
    }
    /* The usual case is one run, in the memory that this instruction touched last. */
    if (!trace || call->flags & (US_CALL_ADDRESSES | US_CALL_ITEMS) || stores_undefined ||
        !trace->run_stride || !in_a_row)
        return visit_any(context, call, address, item, lanes, stores_undefined);
    if (call->stride != trace->run_stride && call->width > 1)
        return visit_fields(seat, call, trace, address, item, lanes)
                   ? false
                   : visit_any(context, call, address, item, lanes, false);
    run all = run_of(seat, trace, address, item, lanes);
    if (all.offset >= trace->size ||
        (uint64_t)all.count * trace->element > trace->size - all.offset)
        return visit_any(context, call, address, item, lanes, false);
    unsigned news = visit(seat, trace, all, false, 0);
    if (!(news & UNDEFINED) && trace->touched.chunks)
        start_stream(seat, window, address, lanes, all, resumes);
    if (!news && !trace->may_race)
        us_offer_window(seat, call, trace, all.offset);
    return news & SHADOWED;
}

static __attribute__((noinline)) uint32_t check_step(us_seat *seat, const us_window *window,
                                                     uint64_t address, uint64_t item,
                                                     uint64_t lanes)
{
    run now = run_of(seat, window->trace, address, item, lanes);
    if (window->steps_left)
        us_expect_race_check(window->trace, now.offset + window->step);
    check_races(seat, window->trace, now);
    return false;
}

uint32_t us_host_check_access(us_check_context *context, const us_check_call *call,
                              uint64_t address, uint64_t item, uint64_t lanes,
                              uint32_t stores_undefined)
{
    us_window *window = &context->windows[call->window];
    if (!window->steps_left || address != window->next || lanes != window->lanes ||
        stores_undefined)
        return visit_vector(context, call, address, item, lanes, stores_undefined);
    window->steps_left--;
    window->next += window->step;
    if (window->cannot_race)
        return false;
    return check_step(us_seat_of(context), window, address, item, lanes);
}
