/* touches.c: the launch's footprint. Its bytes are exact; the lines that touched them are known by
 * their bounds and strides.
 *
 * Each seat keeps its own bits, so none needs an atomic, and they are merged at the end. A page
 * that is wholly touched gives its bits back. */
#include "simulator/kernel/launch.h"

#include <string.h>

#define EIGHT_TIMES(x) x, x, x, x, x, x, x, x
const us_touched_page us_whole_page = {.lines = {EIGHT_TIMES(EIGHT_TIMES(US_WHOLE_LINE))}};

static us_reach *create_reach(us_seat *seat, us_region *region, us_access_mode mode)
{
    us_checked_launch *launch = seat->launch;
    us_reach *reach = US_NEW(&seat->arena, us_reach, 1);
    if (!reach || (region->allocation && launch->checks & US_CHECKS_FOOTPRINT &&
                   !us_page_table_init(&reach->touched, &seat->arena, region->size)))
        return NULL;
    reach->region = region;
    reach->mode = mode;
    reach->first_page = UINT64_MAX;
    pthread_mutex_lock(&launch->lock);
    reach->next = region->reaches;
    region->reaches = reach;
    pthread_mutex_unlock(&launch->lock);
    return reach;
}

static us_trace *create_trace(us_seat *seat, us_region *region, const us_check_site *site)
{
    us_access_mode mode = us_mode_of_site(site);
    if (site->flags & US_SITE_VOLATILE)
        mode = mode == US_ACCESS_READ ? US_ACCESS_ATOMIC_READ : US_ACCESS_ATOMIC_WRITE;
    void **slot = us_table_slot(&seat->reaches, &seat->arena, region, mode);
    if (slot && !*slot)
        *slot = create_reach(seat, region, mode);
    us_trace *trace = US_NEW(&seat->arena, us_trace, 1);
    if (!slot || !*slot || !trace)
        return NULL;
    us_reach *reach = *slot;
    bool writes = site->kind == US_SITE_WRITE || site->kind == US_SITE_ATOMIC_WRITE;
    bool publishes = site->kind == US_SITE_ATOMIC_WRITE && seat->launch->releases;
    bool may_race = region->may_race && (writes || !(site->flags & US_SITE_UPDATED)) &&
                    (region->allocation || site->flags & US_SITE_RACES_LOCAL);
    *trace = (us_trace){
        .base = region->view.base,
        .size = region->size,
        .touched = reach->touched,
        .defined = region->defined,
        .element = site->size,
        .value_pitch = site->size > 1 ? 2 << us_last_bit(site->size - 1) : 1,
        .run_stride = us_is_power_of_two(site->size) && !publishes ? site->size : 0,
        .defines = writes && !(site->flags & US_SITE_USES),
        .may_race = may_race,

        .lowest = UINT64_MAX,
        .reach = reach,
        .site = site,
        .stamp = (uint64_t)(site - seat->sites) << US_TAG_SITE_SHIFT,
        .next = reach->traces,
    };
    return reach->traces = trace;
}

us_trace *us_trace_at(us_seat *seat, uint32_t site, uint64_t address)
{
    us_region *region = us_region_at(seat, address);
    if (!region || address - region->view.base >= region->size)
        return NULL;
    void **slot = us_table_slot(&seat->traces, &seat->arena, region, site);
    if (slot && !*slot)
        *slot = create_trace(seat, region, &seat->sites[site]);
    return us_needed(seat->launch, slot ? *slot : NULL);
}

static us_touched_page *add_page(us_seat *seat, us_reach *reach, uint64_t number)
{
    us_touched_page *page = seat->spare_pages;
    if (page) {
        seat->spare_pages = page->next_spare;
        memset(page, 0, sizeof *page);
    } else {
        page = US_NEW(&seat->arena, us_touched_page, 1);
    }
    reach->first_page = us_min(reach->first_page, number);
    reach->last_page = us_max(reach->last_page, number);
    return us_needed(seat->launch, us_page_table_add(&reach->touched, &seat->arena, number, page));
}

static void touch_in_page(us_seat *seat, us_reach *reach, uint64_t at, uint64_t end)
{
    uint64_t number = at / US_PAGE;
    us_touched_page *page = us_page_table_get(&reach->touched, number);
    if (page == &us_whole_page || (!page && !(page = add_page(seat, reach, number))))
        return;
    uint64_t whole_lines = page->whole_lines;
    if (end - at == US_PAGE) {
        whole_lines = US_PAGE_LINES;
    } else {
        uint64_t *line = &page->lines[at % US_PAGE / US_LINE],
                 *last = &page->lines[(end - 1) % US_PAGE / US_LINE];
        for (uint64_t bytes = US_WHOLE_LINE << at % US_LINE; line <= last;
             line++, bytes = US_WHOLE_LINE) {
            bytes &= line == last ? US_WHOLE_LINE >> -end % US_LINE : US_WHOLE_LINE;
            whole_lines += *line != US_WHOLE_LINE && (*line | bytes) == US_WHOLE_LINE;
            *line |= bytes;
        }
    }
    page->whole_lines = whole_lines;
    if (whole_lines < US_PAGE_LINES)
        return;
    atomic_store_explicit(us_page_table_find(&reach->touched, number), (void *)&us_whole_page,
                          memory_order_relaxed);
    page->next_spare = seat->spare_pages;
    seat->spare_pages = page;
}

void us_touch_range(us_seat *seat, us_reach *reach, uint64_t begin, uint64_t end)
{
    for (uint64_t stop; begin < end; begin = stop) {
        stop = us_min(end, (begin / US_PAGE + 1) * US_PAGE);
        touch_in_page(seat, reach, begin, stop);
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (a) {
        uint64_t rest = b % a;
        b = a;
        a = rest;
    }
    return b;
}

void us_trace_find_stride(us_trace *trace, uint64_t offset, unsigned count)
{
    uint64_t distance = us_max(offset, trace->lowest) - us_min(offset, trace->lowest);
    if (count == 1 && trace->lowest == UINT64_MAX)
        return;
    uint64_t stride = count > 1 ? trace->element : common_divisor(trace->stride, distance);
    trace->stride = stride ? us_max(stride, trace->element) : 0;
}

static bool holds_bytes(const us_reach *reach, us_access_mode mode)
{
    return reach->mode == mode && reach->first_page <= reach->last_page;
}

/* Returns the next page that may hold anything. */
static uint64_t merge_page(const us_region *region, us_access_mode mode, uint64_t number,
                           us_byte_set *bytes, bool *ok)
{
    uint64_t lines[US_PAGE_LINES], next = UINT64_MAX;
    bool any = false, whole = false;
    for (const us_reach *reach = region->reaches; reach; reach = reach->next) {
        if (!holds_bytes(reach, mode) || reach->last_page < number)
            continue;
        bool has_chunk = us_page_table_find(&reach->touched, number);
        uint64_t after = has_chunk ? number + 1 : us_round_up(number + 1, US_CHUNK_PAGES);
        next = us_min(next, us_max(after, reach->first_page));
        const us_touched_page *page = us_page_table_get(&reach->touched, number);
        whole |= page == &us_whole_page;
        if (!page || whole)
            continue;
        for (unsigned i = 0; i < US_PAGE_LINES; i++)
            lines[i] = (any ? lines[i] : 0) | page->lines[i];
        any = true;
    }
    if (whole)
        *ok &= us_byte_set_add(bytes, number * US_PAGE, (number + 1) * US_PAGE);
    else if (any)
        *ok &= us_byte_set_add_bits(bytes, number * US_PAGE, lines, US_PAGE_LINES);
    return next;
}

static bool add_sites(const us_checked_launch *launch, const us_reach *reach, us_touch *touch)
{
    for (const us_trace *trace = reach->traces; trace; trace = trace->next) {
        us_touch_site site = {
            .place = us_place_of_site(launch, trace->site),
            .bounds = {trace->lowest, trace->highest + trace->site->size},
            .stride = trace->stride > trace->site->size ? trace->stride : 0,
            .width = trace->site->size,
        };
        touch->device_scope &= !(trace->site->flags & (US_SITE_SYSTEM | US_SITE_VOLATILE));
        if (trace->lowest != UINT64_MAX && !us_touch_add_site(touch, &site))
            return false;
    }
    return true;
}

static bool collect_mode(const us_checked_launch *launch, const us_region *region,
                         us_access_mode mode, us_footprint *footprint)
{
    us_touch *touch = NULL;
    for (const us_reach *reach = region->reaches; reach; reach = reach->next) {
        if (!holds_bytes(reach, mode))
            continue;
        if (!touch && (touch = us_footprint_add(footprint, region->allocation, mode))) {
            touch->device_scope = us_access_is_atomic(mode);
            touch->relaxed = us_access_is_atomic(mode) && !launch->kernel->has_ordering;
        }
        if (!touch || !add_sites(launch, reach, touch))
            return false;
    }
    bool ok = true;
    for (uint64_t page = 0; touch && page != UINT64_MAX;)
        page = merge_page(region, mode, page, &touch->bytes, &ok);
    return ok;
}

bool us_collect_footprint(us_checked_launch *launch, us_footprint *footprint)
{
    for (const us_region *region = launch->regions; region; region = region->next)
        for (unsigned mode = 0; mode < US_MODE_COUNT; mode++)
            if (!collect_mode(launch, region, mode, footprint))
                return false;
    return true;
}
