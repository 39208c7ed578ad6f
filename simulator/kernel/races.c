/* races.c: finds conflicting accesses of work-items that nothing orders.
 *
 * For each byte we keep the last write, two reads and two atomic writes. Two are enough if they are
 * the unordered pair that is furthest apart: a later write cannot be ordered after both unless it
 * is ordered after all. */
#include "simulator/kernel/records.h"

#include <sched.h>
#include <string.h>

enum { SPINS_BEFORE_YIELD = 128 };

static const us_line_record *record_in(const us_piece *p, unsigned plane)
{
    const us_line_record *records = p->page->planes[plane];
    if (!records || !(records[p->line % US_PAGE_LINES].bytes & p->record.bytes))
        return NULL;
    return &records[p->line % US_PAGE_LINES];
}

static uint64_t unordered_cells(const us_piece *p, const us_line_record *old, uint64_t bytes)
{
    const us_seat *seat = p->seat;
    unsigned bits = us_finer(us_size_bits(old->tag), us_size_bits(p->record.tag));
    uint64_t unordered = 0;
    while (bytes) {
        unsigned byte = us_first_bit(bytes);
        uint64_t element = us_element_at(byte, bits) & bytes, tag = us_tag_at(seat, old->tag, byte);
        bool ordered = (us_tag_group(seat, tag) == seat->order.group &&
                        us_tag_time(seat, tag) < seat->order.barrier_time) ||
                       us_happens_before(seat, us_tag_item(seat, tag), us_tag_time(seat, tag),
                                         us_tag_item(seat, us_tag_at(seat, p->record.tag, byte)));
        unordered |= ordered ? 0 : element;
        bytes &= ~element;
    }
    return unordered;
}

/* The piece's bytes whose access in `old` does not happen before it. */
static inline uint64_t unordered_in(const us_piece *p, const us_line_record *old)
{
    const us_seat *seat = p->seat;
    const us_order *order = &seat->order;
    uint64_t bytes = old->bytes & p->record.bytes, differences = old->tag ^ p->record.tag;
    if (old->tag & US_TAG_SPREAD)
        return unordered_cells(p, old, bytes);
    bool same_form = !(differences & US_TAG_FORM);
    if (same_form && !us_tag_item(seat, differences))
        return 0;
    uint64_t first = us_tag_group(seat, us_tag_at(seat, old->tag, us_first_bit(bytes)));
    uint64_t last = us_tag_group(seat, us_tag_at(seat, old->tag, us_last_bit(bytes)));
    bool earlier = us_tag_time(seat, old->tag) < order->barrier_time;
    if (earlier && first == order->group && last == order->group)
        return 0;
    if (same_form && !order->sub_groups && !order->any_acquired.time &&
        (!earlier || order->group < first || order->group > last))
        return bytes;
    return unordered_cells(p, old, bytes);
}

static inline void check_against(const us_piece *p, unsigned plane)
{
    const us_line_record *old = record_in(p, plane);
    uint64_t unordered = old ? unordered_in(p, old) : 0;
    if (unordered)
        us_judge_unordered(p, old, unordered);
}

/* ---- choosing two of many ---- */

static unsigned distance(const us_seat *seat, uint64_t a, uint64_t b)
{
    uint64_t differences = us_tag_item(seat, a ^ b);
    if (differences >> seat->tags.local_bits)
        return 3;
    return differences >> seat->order.sub_group_bits ? 2 : differences != 0;
}

/* Of `bytes`, those for which `second` is a better partner of `first` than the piece. */
static uint64_t better_partners(const us_piece *p, const us_line_record *first,
                                const us_line_record *second, uint64_t bytes)
{
    const us_seat *seat = p->seat;
    if (!seat->tags.local_bits)
        return bytes;
    uint64_t better = 0;
    unsigned bits = us_finer(us_finer(us_size_bits(first->tag), us_size_bits(second->tag)),
                             us_size_bits(p->record.tag));
    /* Two runs of items that lie in different groups cannot be bettered. */
    if (!((first->tag | second->tag) & US_TAG_SPREAD)) {
        unsigned low = us_first_bit(bytes), high = us_last_bit(bytes);
        if (us_tag_group(seat, us_tag_at(seat, first->tag, high)) <
                us_tag_group(seat, us_tag_at(seat, second->tag, low)) ||
            us_tag_group(seat, us_tag_at(seat, second->tag, high)) <
                us_tag_group(seat, us_tag_at(seat, first->tag, low)))
            return bytes;
    }
    for (bytes &= unordered_in(p, second); bytes;) {
        unsigned byte = us_first_bit(bytes);
        uint64_t element = us_element_at(byte, bits) & bytes,
                 anchor = us_tag_at(seat, first->tag, byte);
        if (distance(seat, anchor, us_tag_at(seat, second->tag, byte)) >=
            distance(seat, anchor, us_tag_at(seat, p->record.tag, byte)))
            better |= element;
        bytes &= ~element;
    }
    return better;
}

static inline void keep_among(const us_piece *p, unsigned plane)
{
    const us_line_record *first = record_in(p, plane);
    uint64_t unordered = first ? unordered_in(p, first) : 0;
    if (unordered) {
        const us_line_record *second = record_in(p, plane + 1);
        uint64_t taken = second ? second->bytes & unordered : 0;
        uint64_t open = unordered & ~(taken ? better_partners(p, first, second, taken) : 0);
        if (open)
            us_keep_record(p, plane + 1, open);
    }
    if (p->record.bytes & ~unordered)
        us_keep_record(p, plane, p->record.bytes & ~unordered);
}

static __attribute__((noinline)) void check_piece(const us_piece *p)
{
    const us_region *region = p->trace->reach->region;
    us_site_kind kind = p->trace->site->kind;
    check_against(p, US_WRITES);
    if (kind == US_SITE_WRITE || kind == US_SITE_ATOMIC_WRITE) {
        check_against(p, US_READS);
        check_against(p, US_MORE_READS);
    }
    if (p->page->planes[US_ATOMICS] && (kind < US_SITE_ATOMIC_READ || region->has_narrow_atomics)) {
        check_against(p, US_ATOMICS);
        check_against(p, US_MORE_ATOMICS);
    }
    if (kind == US_SITE_WRITE)
        us_keep_record(p, US_WRITES, p->record.bytes);
    else
        keep_among(p, kind == US_SITE_ATOMIC_WRITE ? US_ATOMICS : US_READS);
}

/* ---- the usual case ---- */

/* Whether the old record is elsewhere, or by the same items. */
static inline bool is_plainly_earlier(const us_seat *seat, const us_line_record *old,
                                      us_line_record new)
{
    uint64_t differences = old->tag ^ new.tag;
    return !(old->bytes & new.bytes) ||
           (!(differences & US_TAG_FORM) && !us_tag_item(seat, differences));
}

/* Does what check_piece would, if that is just to replace or extend one record. */
static inline bool keep_if_plain(const us_seat *seat, us_race_page *page, uint64_t line,
                                 us_line_record new, us_site_kind kind)
{
    us_line_record *writes = page->planes[US_WRITES], *reads = page->planes[US_READS];
    us_line_record *kept = kind == US_SITE_WRITE ? writes : kind == US_SITE_READ ? reads : NULL;
    line %= US_PAGE_LINES;
    if (!kept || page->planes[US_ATOMICS] ||
        (page->planes[US_MORE_READS] && page->planes[US_MORE_READS][line].bytes) ||
        (writes && !is_plainly_earlier(seat, &writes[line], new)) ||
        (reads && !is_plainly_earlier(seat, &reads[line], new)))
        return false;
    kept += line;
    if (kept->tag != new.tag && (kept->bytes & ~new.bytes || kept->tag & US_TAG_SPREAD))
        return false;
    *kept = (us_line_record){new.tag, kept->bytes | new.bytes};
    return true;
}

static void lock(us_race_page *page)
{
    for (unsigned spins = 1; atomic_exchange_explicit(&page->locked, true, memory_order_acquire);)
        while (atomic_load_explicit(&page->locked, memory_order_relaxed))
            if (spins++ % SPINS_BEFORE_YIELD == 0)
                sched_yield();
}

/* Taking a page's lock waits for all earlier stores, so their misses could not overlap. */
void us_expect_race_check(const us_trace *trace, uint64_t offset)
{
    const us_region *region = trace->reach->region;
    const us_race_page *page = us_page_table_get(&region->race_pages, offset / US_PAGE);
    __builtin_prefetch(region->data + offset, 1);
    __builtin_prefetch(page, 1);
}

static inline void store(uint8_t *to, const uint8_t *values, uint64_t size)
{
    if (size == US_LINE)
        memcpy(to, values, US_LINE);
    else
        memcpy(to, values, size);
}

void us_check_races(us_seat *seat, const us_trace *trace, uint64_t offset, unsigned count,
                    uint64_t item, const uint8_t *values)
{
    uint64_t size = trace->element, end = offset + count * size;
    bool regular = !((size | offset) & (size - 1));
    if (!regular && count > 1) {
        for (unsigned i = 0; i < count; i++)
            us_check_races(seat, trace, offset + i * size, 1, item + i, values + i * size);
        return;
    }
    us_region *region = trace->reach->region;
    us_site_kind kind = trace->site->kind;
    unsigned bits = regular ? us_first_bit(size) : US_TAG_ONE_ELEMENT;
    uint64_t stamp = (uint64_t)seat->order.now << seat->tags.time_shift | trace->stamp | bits;
    for (uint64_t at = offset; at < end;) {
        uint64_t start = at, stop = us_min(end, (at | (US_PAGE - 1)) + 1);
        us_race_page *page = us_page_table_get(&region->race_pages, at / US_PAGE);
        if (!page && !(page = us_add_race_page(seat, region, at / US_PAGE)))
            return;
        if (region->allocation)
            lock(page);
        do {
            uint64_t done = at - offset, first = item + (done >> bits) - (at % US_LINE >> bits);
            us_line_part part = us_take_line(&at, stop);
            us_line_record access = {first << seat->tags.item_shift | stamp, part.bytes};
            page->used_lines |= UINT64_C(1) << part.line % US_PAGE_LINES;
            if (!keep_if_plain(seat, page, part.line, access, kind))
                check_piece(&(us_piece){seat, trace, page, part.line, access, values + done});
        } while (at < stop);
        if (kind == US_SITE_WRITE)
            store(region->data + start, values + (start - offset), stop - start);
        atomic_store_explicit(&page->locked, false, memory_order_release);
    }
}
