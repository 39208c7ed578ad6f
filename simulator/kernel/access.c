/* access.c: takes the vector accesses that no window has let through, cuts them into runs of
 * consecutive elements, and hands those to the footprint, definedness and race checks. */
#include "simulator/kernel/launch.h"

#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* What has come of a run. */
enum {
    FRESH = 1,     /* it touched bytes for the first time */
    UNDEFINED = 2, /* it found undefined bytes */
    SHADOWED = 4,  /* the context holds the shadows of what it read */
};

ALWAYS_INLINE unsigned touch_line(us_seat *seat, const us_trace *trace, us_line_part part)
{
    unsigned news = 0;
    if (trace->touched.chunks) {
        us_touched_page *page = us_page_table_get(&trace->touched, part.line / US_PAGE_LINES);
        uint64_t old = page ? page->lines[part.line % US_PAGE_LINES] : 0;
        if (part.bytes & ~old) {
            news = FRESH;
            if (page &&
                ((old | part.bytes) != US_WHOLE_LINE || ++page->whole_lines < US_PAGE_LINES))
                page->lines[part.line % US_PAGE_LINES] = old | part.bytes;
            else
                us_start_or_end_page(seat, trace->reach, part);
        }
    }
    if (trace->defined && part.bytes & ~us_defined_in(trace->defined, part.line)) {
        news |= UNDEFINED;
        if (trace->defines)
            us_shadows_set(trace->defined, part, part.bytes);
    }
    return news;
}

ALWAYS_INLINE unsigned touch(us_seat *seat, us_trace *trace, uint64_t offset, unsigned count)
{
    unsigned news = 0;
    uint64_t size = trace->element, at = offset, end = offset + count * size;
    do
        news |= touch_line(seat, trace, us_take_line(&at, end));
    while (at < end);
    if (news & FRESH) {
        if (trace->stride != size)
            us_trace_find_stride(trace, offset, count);
        trace->lowest = us_min(trace->lowest, offset);
        trace->highest = us_max(trace->highest, end - size);
    }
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
    if (trace->may_race && !seat->order.unknown)
        us_check_races(seat, trace, lanes.offset, lanes.count, lanes.item,
                       us_context_of(seat)->values + (size_t)lanes.first * trace->value_pitch);
    return news | own;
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

static __attribute__((noinline)) uint32_t visit_any(us_check_context *context,
                                                    const us_check_call *call, uint64_t address,
                                                    uint64_t item, uint64_t lanes,
                                                    bool stores_undefined)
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
    for (uint64_t rest = shared ? us_end_bits(lanes) : lanes; rest;) {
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
        if (shared && !trace->may_race && !(news & SHADOWED))
            break;
    }

    if (shared && news & SHADOWED)
        for (unsigned lane = 0; lane < call->width; lane++)
            context->shadows[lane] = context->shadows[us_last_bit(lanes)];
    if (!news && trace && !trace->may_race)
        us_offer_window(seat, call, trace, next.offset);
    if (site->kind == US_SITE_ATOMIC_WRITE && lanes && seat->launch->releases)
        us_order_publish(seat, call, address, item, lanes);
    return news & SHADOWED;
}

uint32_t us_host_check_access(us_check_context *context, const us_check_call *call,
                              uint64_t address, uint64_t item, uint64_t lanes,
                              uint32_t stores_undefined)
{
    /* The usual case: one run, in the memory that this instruction touched last. */
    us_trace *trace = context->windows[call->window].trace;
    if (!trace || call->flags & (US_CALL_ADDRESSES | US_CALL_ITEMS) || stores_undefined || !lanes ||
        (call->stride != trace->run_stride && call->width > 1) || !trace->run_stride ||
        (lanes + (lanes & -lanes)) & lanes)
        return visit_any(context, call, address, item, lanes, stores_undefined);
    us_seat *seat = us_seat_of(context);
    run all = {.first = us_first_bit(lanes)};
    all.count = us_last_bit(lanes) + 1 - all.first;
    all.offset = address + (uint64_t)all.first * trace->element - trace->base;
    all.item = seat->order.first_item + item + all.first;
    if (all.offset >= trace->size ||
        (uint64_t)all.count * trace->element > trace->size - all.offset)
        return visit_any(context, call, address, item, lanes, false);
    unsigned news = visit(seat, trace, all, false, 0);
    if (!news && !trace->may_race)
        us_offer_window(seat, call, trace, all.offset);
    return news & SHADOWED;
}
