/* access.c: takes the vector accesses that no window has let through, cuts them into runs of
 * consecutive elements, and hands those to the footprint, definedness and race checks. */
#include "simulator/kernel/launch.h"

#include <string.h>

typedef struct {
    us_seat *seat;
    us_check_context *context;
    const us_check_call *call;
    const us_check_site *site;
    bool stores_shadows; /* some of the bytes that it writes are undefined */
    bool eventful;       /* it has touched bytes for the first time, or undefined ones */
    bool gave_shadows;
} visit;

/* Returns whether any of the bytes is undefined, unless the site defines them. */
static inline bool touch_lines(visit *v, us_trace *trace, uint64_t offset, unsigned count)
{
    us_reach *reach = trace->reach;
    us_shadows *defined = reach->region->defined;
    bool defines = !v->stores_shadows && !(v->site->flags & US_SITE_USES) &&
                   (v->site->kind == US_SITE_WRITE || v->site->kind == US_SITE_ATOMIC_WRITE);
    bool fresh = false, undefined = false;
    for (uint64_t at = offset, end = offset + (uint64_t)count * v->site->size; at < end;) {
        us_line_part part = us_take_line(&at, end);
        if (reach->touched.chunks && part.bytes & ~us_touched_in(reach, part.line)) {
            us_touch_new_bytes(v->seat, reach, part);
            fresh = true;
        }
        if (defined && part.bytes & ~us_defined_in(defined, part.line)) {
            undefined = true;
            if (defines)
                us_shadows_set(defined, part, part.bytes);
        }
    }
    if (fresh)
        us_trace_widen(trace, offset, count);
    v->eventful |= fresh || undefined;
    return undefined && !defines;
}

static void track_shadows(visit *v, const us_trace *trace, uint64_t offset, unsigned first,
                          unsigned count, uint64_t item)
{
    uint32_t *shadows = v->context->shadows;
    if (!v->stores_shadows && !v->gave_shadows) {
        memset(shadows, 0, v->call->width * sizeof *shadows);
        v->gave_shadows = true;
    }
    for (unsigned i = 0; i < count; i++, offset += v->site->size) {
        if (v->stores_shadows)
            us_write_undefined(v->seat, trace, offset, item + i, shadows[first + i]);
        else
            shadows[first + i] = us_read_undefined(v->seat, trace, offset, item + i);
    }
    v->eventful = true;
}

static inline void visit_run(visit *v, us_trace *trace, uint64_t offset, unsigned first,
                             unsigned count, uint64_t item)
{
    if (touch_lines(v, trace, offset, count) || v->stores_shadows)
        track_shadows(v, trace, offset, first, count, item);
    if (trace->may_race && !v->seat->order.unknown) {
        /* Values are staged as integers whose size is a power of two. */
        size_t pitch = v->site->size > 1 ? (size_t)2 << us_last_bit(v->site->size - 1) : 1;
        us_check_races(v->seat, trace, offset, count, item, v->context->values + first * pitch);
    }
}

static bool stores_shadows(const us_check_context *context, const us_check_call *call,
                           uint64_t lanes)
{
    if (!(call->flags & US_CALL_SHADOWS))
        return false;
    uint32_t any = 0;
    if (lanes == us_bit_run(0, call->width) && call->width % 4 == 0)
        for (const uint32_t *at = context->shadows; at < context->shadows + call->width; at += 4)
            any |= at[0] | at[1] | at[2] | at[3];
    else
        for (; lanes; lanes &= lanes - 1)
            any |= context->shadows[us_first_bit(lanes)];
    return any;
}

/* Addresses that the compiler could not prove consecutive often are. */
static unsigned consecutive_lanes(const visit *v, uint64_t address, uint64_t item, unsigned first,
                                  unsigned limit)
{
    uint64_t start = us_lane_address(v->context, v->call, address, first);
    uint64_t start_item = us_lane_item(v->context, v->call, item, first), count = 1;
    while (count < limit &&
           us_lane_address(v->context, v->call, address, first + count) ==
               start + count * v->site->size &&
           us_lane_item(v->context, v->call, item, first + count) == start_item + count)
        count++;
    return count;
}

uint32_t us_host_check_access(us_check_context *context, const us_check_call *call,
                              uint64_t address, uint64_t item, uint64_t lanes)
{
    if (!lanes)
        return false;
    us_seat *seat = us_seat_of(context);
    const us_check_site *site = &seat->sites[call->site];
    visit v = {seat, context, call, site, .stores_shadows = stores_shadows(context, call, lanes)};
    bool affine = !(call->flags & (US_CALL_ADDRESSES | US_CALL_ITEMS));
    bool may_join = us_is_power_of_two(site->size) &&
                    (call->flags & US_CALL_ADDRESSES || call->stride == site->size);
    /* Where all lanes read one place, the two that are furthest apart stand for the others. */
    bool shared = affine && !call->stride && site->kind != US_SITE_WRITE;
    uint64_t rest = lanes;
    if (shared)
        rest = (lanes & -lanes) | UINT64_C(1) << us_last_bit(lanes);

    us_window *window = &context->windows[call->window];
    us_trace *trace = window->trace;
    uint64_t offset = 0;
    while (rest) {
        unsigned first = us_first_bit(rest), count = may_join ? us_low_ones(rest >> first) : 1;
        if (!affine && count > 1)
            count = consecutive_lanes(&v, address, item, first, count);
        rest &= ~us_bit_run(first, count);
        uint64_t at = us_lane_address(context, call, address, first);
        if (!trace || at - trace->base >= trace->size)
            trace = window->trace = us_trace_at(seat, call->site, at);
        if (!trace)
            continue;
        offset = at - trace->base;
        /* An index that wraps between lanes makes an affine address wrong. */
        if ((uint64_t)count * site->size <= trace->size - offset)
            visit_run(&v, trace, offset, first, count,
                      seat->order.first_item + us_lane_item(context, call, item, first));
    }

    if (shared && v.gave_shadows)
        for (unsigned lane = 0; lane < call->width; lane++)
            context->shadows[lane] = context->shadows[us_last_bit(lanes)];
    if (!v.eventful && call->flags & US_CALL_WINDOW && trace && !trace->may_race)
        us_open_window(seat, call, trace, offset);
    if (site->kind == US_SITE_ATOMIC_WRITE && seat->launch->releases)
        us_order_publish(seat, call, address, item, lanes);
    return v.gave_shadows;
}
