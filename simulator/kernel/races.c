/* races.c: finds conflicting accesses of work-items that nothing orders.
 *
 * For each byte we keep the last write, two reads and two atomic writes. Two are enough if they are
 * the unordered pair that is furthest apart: a later write cannot be ordered after both unless it
 * is ordered after all.
 *
 * One record covers a line if consecutive items touched its consecutive elements, as a vector does.
 * That takes a quarter of the line's size, and is checked in a few scalar steps. Any other pattern
 * is spread out into a cell for each element, as long as the budget lasts. A line that gets no
 * cells keeps its older record, which can only hide a race. */
#include "simulator/kernel/launch.h"

#include <sched.h>
#include <string.h>

enum { WRITES, READS, MORE_READS, ATOMICS, MORE_ATOMICS, PLANE_COUNT };

/* The low bits of a record's tag. With elements of 2^ONE_ELEMENT bytes, all have the same tag. */
enum { SIZE_BITS = 7, SPREAD = 8, FORM = SIZE_BITS | SPREAD, ONE_ELEMENT = 6 };

enum { SPINS_BEFORE_YIELD = 128 };

/* With the page itself and its other shadows, that is under four times its size. */
enum { BUDGET_PER_PAGE = US_PAGE * 5 / 2 };

/* `tag` is that of the line's first element, and each next one is by the next item. If SPREAD, it
 * holds the address of the cells instead. Only `bytes` have been touched. */
typedef struct {
    uint64_t tag, bytes;
} record;

typedef struct {
    record *planes[PLANE_COUNT];
    uint64_t used_lines;
    atomic_bool locked;
} race_page;

/* What the access in hand does to one line. */
typedef struct {
    us_seat *seat;
    const us_trace *trace;
    race_page *page;
    uint64_t line;
    record record;
    const uint8_t *values; /* of a write, from its first byte in the line */
} piece;

static unsigned size_bits(uint64_t tag)
{
    return tag & SIZE_BITS;
}

static uint64_t *cells_of(uint64_t tag)
{
    return (uint64_t *)(uintptr_t)(tag & ~(uint64_t)FORM); /* NOLINT(performance-no-int-to-ptr) */
}

static uint64_t tag_at(const us_seat *seat, uint64_t tag, unsigned byte)
{
    uint64_t element = byte >> size_bits(tag);
    if (tag & SPREAD)
        return cells_of(tag)[element];
    return (tag & ~(uint64_t)FORM) + (element << seat->tags.item_shift);
}

static uint64_t item_of(const us_seat *seat, uint64_t tag)
{
    return tag >> seat->tags.item_shift;
}

static uint64_t group_of(const us_seat *seat, uint64_t tag)
{
    return item_of(seat, tag) >> seat->tags.local_bits;
}

static uint32_t time_of(const us_seat *seat, uint64_t tag)
{
    return (tag >> seat->tags.time_shift) & seat->tags.last_time;
}

static uint32_t site_of(const us_seat *seat, uint64_t tag)
{
    return (tag & ((UINT64_C(1) << seat->tags.time_shift) - 1)) >> US_TAG_SITE_SHIFT;
}

/* The bytes of the element of 2^bits bytes that holds `byte`. */
static uint64_t element_at(unsigned byte, unsigned bits)
{
    return us_bit_run(byte >> bits << bits, UINT64_C(1) << bits);
}

static unsigned finer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* The largest elements that `bytes` holds wholly or not at all. */
static unsigned grain_of(uint64_t bytes)
{
    static const uint64_t inner[] = {0xaaaaaaaaaaaaaaaa, 0x4444444444444444, 0x1010101010101010,
                                     0x0100010001000100, 0x0001000000010000, 0x0000000100000000};
    uint64_t edges = bytes ^ bytes << 1;
    unsigned bits = 0;
    while (bits < ONE_ELEMENT && !(edges & inner[bits]))
        bits++;
    return bits;
}

/* ---- keeping records ---- */

static void drop_cells(us_seat *seat, uint64_t tag)
{
    if (!(tag & SPREAD))
        return;
    cells_of(tag)[0] = (uintptr_t)seat->spare_cells[size_bits(tag)];
    seat->spare_cells[size_bits(tag)] = cells_of(tag);
}

static void fill_cells(const us_seat *seat, uint64_t cells, uint64_t tag, uint64_t bytes)
{
    for (unsigned bits = size_bits(cells); bytes;) {
        unsigned byte = us_first_bit(bytes);
        cells_of(cells)[byte >> bits] = tag_at(seat, tag, byte);
        bytes &= ~element_at(byte, bits);
    }
}

static void add_to_budget(us_seat *seat, int64_t bytes)
{
    atomic_fetch_add_explicit(&seat->launch->race_budget, bytes, memory_order_relaxed);
}

static uint64_t *take_cells(const piece *p, unsigned bits)
{
    us_seat *seat = p->seat;
    uint64_t *cells = seat->spare_cells[bits];
    if (cells) {
        seat->spare_cells[bits] = cells_of(cells[0]);
        return cells;
    }
    if (p->trace->reach->region->allocation && seat->launch->race_budget <= 0)
        return NULL;
    add_to_budget(seat, -(int64_t)sizeof *cells * (US_LINE >> bits));
    return US_SEAT_NEW(seat, uint64_t, US_LINE >> bits);
}

static bool spread(const piece *p, record *kept, unsigned bits)
{
    us_seat *seat = p->seat;
    uint64_t *cells = take_cells(p, bits);
    if (!cells)
        return false;
    uint64_t tag = (uintptr_t)cells | SPREAD | bits;
    fill_cells(seat, tag, kept->tag, kept->bytes);
    drop_cells(seat, kept->tag);
    kept->tag = tag;
    return true;
}

/* Whether all of `bytes` have one tag; so it is when one item walks along a line. */
static bool is_one_access(uint64_t tag, uint64_t bytes)
{
    return !(tag & SPREAD) && !(bytes & ~element_at(us_first_bit(bytes), size_bits(tag)));
}

static void merge(const piece *p, record *kept, uint64_t bytes)
{
    const us_seat *seat = p->seat;
    uint64_t tag = p->record.tag;
    if (is_one_access(kept->tag, kept->bytes) && is_one_access(tag, bytes)) {
        uint64_t own = tag_at(seat, tag, us_first_bit(bytes));
        if (own == tag_at(seat, kept->tag, us_first_bit(kept->bytes))) {
            *kept = (record){own | ONE_ELEMENT, kept->bytes | bytes};
            return;
        }
    }
    unsigned bits = finer(finer(size_bits(kept->tag), size_bits(tag)), grain_of(bytes));
    if (!(kept->tag & SPREAD))
        bits = finer(bits, grain_of(kept->bytes));
    if ((!(kept->tag & SPREAD) || bits != size_bits(kept->tag)) && !spread(p, kept, bits))
        return;
    fill_cells(seat, kept->tag, tag, bytes);
    kept->bytes |= bytes;
}

static inline void keep(const piece *p, unsigned plane, uint64_t bytes)
{
    us_seat *seat = p->seat;
    record **records = &p->page->planes[plane];
    if (!*records) {
        uint64_t lines = us_min(us_divide_up(p->trace->size, US_LINE), US_PAGE_LINES);
        if (!(*records = US_SEAT_NEW(seat, record, lines)))
            return;
        add_to_budget(seat, -(int64_t)(lines * sizeof(record)));
    }
    record *kept = &(*records)[p->line % US_PAGE_LINES];
    uint64_t tag = p->record.tag, differences = kept->tag ^ tag;
    if (!(kept->bytes & ~bytes)) {
        drop_cells(seat, kept->tag);
        *kept = (record){tag, bytes};
    } else if (!differences) {
        kept->bytes |= bytes;
    } else if (differences & FORM || differences >> seat->tags.time_shift || bytes & ~kept->bytes ||
               plane != WRITES || p->trace->site->flags & US_SITE_UPDATED) {
        /* The same items' write at the same time, from another site, would tell nothing new. */
        merge(p, kept, bytes);
    }
}

/* ---- judging ---- */

static const record *record_in(const piece *p, unsigned plane)
{
    const record *records = p->page->planes[plane];
    if (!records || !(records[p->line % US_PAGE_LINES].bytes & p->record.bytes))
        return NULL;
    return &records[p->line % US_PAGE_LINES];
}

static uint64_t unordered_cells(const piece *p, const record *old, uint64_t bytes)
{
    const us_seat *seat = p->seat;
    unsigned bits = finer(size_bits(old->tag), size_bits(p->record.tag));
    uint64_t unordered = 0;
    while (bytes) {
        unsigned byte = us_first_bit(bytes);
        uint64_t element = element_at(byte, bits) & bytes, tag = tag_at(seat, old->tag, byte);
        bool ordered = (group_of(seat, tag) == seat->order.group &&
                        time_of(seat, tag) < seat->order.barrier_time) ||
                       us_happens_before(seat, item_of(seat, tag), time_of(seat, tag),
                                         item_of(seat, tag_at(seat, p->record.tag, byte)));
        unordered |= ordered ? 0 : element;
        bytes &= ~element;
    }
    return unordered;
}

/* The piece's bytes whose access in `old` does not happen before it. */
static inline uint64_t unordered_in(const piece *p, const record *old)
{
    const us_seat *seat = p->seat;
    const us_order *order = &seat->order;
    uint64_t bytes = old->bytes & p->record.bytes, differences = old->tag ^ p->record.tag;
    if (old->tag & SPREAD)
        return unordered_cells(p, old, bytes);
    bool same_form = !(differences & FORM);
    if (same_form && !item_of(seat, differences))
        return 0;
    uint64_t first = group_of(seat, tag_at(seat, old->tag, us_first_bit(bytes)));
    uint64_t last = group_of(seat, tag_at(seat, old->tag, us_last_bit(bytes)));
    bool earlier = time_of(seat, old->tag) < order->barrier_time;
    if (earlier && first == order->group && last == order->group)
        return 0;
    if (same_form && !order->sub_groups && !order->any_acquired.time &&
        (!earlier || order->group < first || order->group > last))
        return bytes;
    return unordered_cells(p, old, bytes);
}

static bool is_atomic(const us_check_site *site)
{
    return site->kind >= US_SITE_ATOMIC_READ;
}

static bool stores_the_same(const piece *p, uint64_t element)
{
    const uint8_t *present = p->trace->reach->region->data + p->line * US_LINE;
    for (; element; element &= element - 1) {
        unsigned byte = us_first_bit(element);
        if (present[byte] != p->values[byte - us_first_bit(p->record.bytes)])
            return false;
    }
    return true;
}

/* For two unordered accesses, of which one writes. */
static bool conflict(const piece *p, uint64_t old, uint64_t new, uint64_t element)
{
    const us_seat *seat = p->seat;
    const us_check_site *first = &seat->sites[site_of(seat, old)], *second = p->trace->site;
    if (is_atomic(first) && is_atomic(second))
        return (first->flags | second->flags) & US_SITE_NARROW &&
               group_of(seat, old) != group_of(seat, new);
    /* An atomic that follows a release fence is not itself released, yet whoever acquires through
     * it may go on to reset the variable. */
    if (is_atomic(first) && us_has_acquired(seat, item_of(seat, new)))
        return false;
    return first->kind != US_SITE_WRITE || second->kind != US_SITE_WRITE ||
           (first->flags | second->flags) & US_SITE_UPDATED || !stores_the_same(p, element);
}

static void report(const piece *p, uint64_t old, uint64_t new, uint64_t element)
{
    us_seat *seat = p->seat;
    us_finding finding = {
        .kind = US_FINDING_KERNEL_RACE,
        .summary = "two work-items touch the same bytes with no barrier between them",
        .access_count = 2,
    };
    /* In the order of the source, so that a pair is one finding whichever ran first. */
    bool swap = site_of(seat, old) > site_of(seat, new);
    for (unsigned i = 0; i < 2; i++) {
        uint64_t tag = i == swap ? old : new;
        us_access *access = &finding.accesses[i];
        *access = us_describe_access(seat, site_of(seat, tag), item_of(seat, tag), 0);
        access->begin = (int64_t)(p->line * US_LINE + us_first_bit(element));
        access->end = (int64_t)(p->line * US_LINE + us_last_bit(element) + 1);
    }
    if (is_atomic(&seat->sites[site_of(seat, old)]) && is_atomic(p->trace->site)) {
        finding.summary = "two work-groups share an atomic whose scope is one work-group";
        finding.hint = "give the atomic memory_scope::device";
    } else if (!finding.accesses[0].has_group ||
               memcmp(finding.accesses[0].group, finding.accesses[1].group,
                      sizeof finding.accesses[0].group) != 0) {
        finding.summary = "two work-items touch the same bytes with nothing to order them";
        finding.hint = seat->launch->kernel->has_atomic_writes
                           ? "make both accesses atomic; or, if an atomic hands the bytes over, "
                             "release before it and acquire after it, both with the device's scope"
                           : "give each work-item its own bytes, make both accesses atomic, or "
                             "split the kernel in two; a barrier orders only one work-group";
    }
    us_report_in(seat, p->trace->reach->region, &finding);
}

static void judge(const piece *p, const record *old, uint64_t unordered)
{
    us_seat *seat = p->seat;
    unsigned bits = finer(size_bits(old->tag), size_bits(p->record.tag));
    while (unordered) {
        unsigned byte = us_first_bit(unordered);
        uint64_t element = element_at(byte, bits) & unordered;
        uint64_t first = tag_at(seat, old->tag, byte), second = tag_at(seat, p->record.tag, byte);
        if (conflict(p, first, second, element) &&
            us_is_news(seat, US_FINDING_KERNEL_RACE, site_of(seat, first), site_of(seat, second)))
            report(p, first, second, element);
        unordered &= ~element;
    }
}

static inline void check_against(const piece *p, unsigned plane)
{
    const record *old = record_in(p, plane);
    uint64_t unordered = old ? unordered_in(p, old) : 0;
    if (unordered)
        judge(p, old, unordered);
}

/* ---- choosing two of many ---- */

static unsigned distance(const us_seat *seat, uint64_t a, uint64_t b)
{
    uint64_t differences = item_of(seat, a ^ b);
    if (differences >> seat->tags.local_bits)
        return 3;
    return differences >> seat->order.sub_group_bits ? 2 : differences != 0;
}

/* Of `bytes`, those for which `second` is a better partner of `first` than the piece. */
static uint64_t better_partners(const piece *p, const record *first, const record *second,
                                uint64_t bytes)
{
    const us_seat *seat = p->seat;
    if (!seat->tags.local_bits)
        return bytes;
    uint64_t better = 0;
    unsigned bits =
        finer(finer(size_bits(first->tag), size_bits(second->tag)), size_bits(p->record.tag));
    /* Two runs of items that lie in different groups cannot be bettered. */
    if (!((first->tag | second->tag) & SPREAD)) {
        unsigned low = us_first_bit(bytes), high = us_last_bit(bytes);
        if (group_of(seat, tag_at(seat, first->tag, high)) <
                group_of(seat, tag_at(seat, second->tag, low)) ||
            group_of(seat, tag_at(seat, second->tag, high)) <
                group_of(seat, tag_at(seat, first->tag, low)))
            return bytes;
    }
    for (bytes &= unordered_in(p, second); bytes;) {
        unsigned byte = us_first_bit(bytes);
        uint64_t element = element_at(byte, bits) & bytes, anchor = tag_at(seat, first->tag, byte);
        if (distance(seat, anchor, tag_at(seat, second->tag, byte)) >=
            distance(seat, anchor, tag_at(seat, p->record.tag, byte)))
            better |= element;
        bytes &= ~element;
    }
    return better;
}

static inline void keep_among(const piece *p, unsigned plane)
{
    const record *first = record_in(p, plane);
    uint64_t unordered = first ? unordered_in(p, first) : 0;
    if (unordered) {
        const record *second = record_in(p, plane + 1);
        uint64_t taken = second ? second->bytes & unordered : 0;
        uint64_t open = unordered & ~(taken ? better_partners(p, first, second, taken) : 0);
        if (open)
            keep(p, plane + 1, open);
    }
    if (p->record.bytes & ~unordered)
        keep(p, plane, p->record.bytes & ~unordered);
}

static __attribute__((noinline)) void check_piece(const piece *p)
{
    const us_region *region = p->trace->reach->region;
    us_site_kind kind = p->trace->site->kind;
    check_against(p, WRITES);
    if (kind == US_SITE_WRITE || kind == US_SITE_ATOMIC_WRITE) {
        check_against(p, READS);
        check_against(p, MORE_READS);
    }
    if (p->page->planes[ATOMICS] && (kind < US_SITE_ATOMIC_READ || region->has_narrow_atomics)) {
        check_against(p, ATOMICS);
        check_against(p, MORE_ATOMICS);
    }
    if (kind == US_SITE_WRITE)
        keep(p, WRITES, p->record.bytes);
    else
        keep_among(p, kind == US_SITE_ATOMIC_WRITE ? ATOMICS : READS);
}

/* ---- the usual case ---- */

/* Whether the old record is elsewhere, or by the same items. */
static inline bool is_plainly_earlier(const us_seat *seat, const record *old, record new)
{
    uint64_t differences = old->tag ^ new.tag;
    return !(old->bytes & new.bytes) || (!(differences & FORM) && !item_of(seat, differences));
}

/* Does what check_piece would, if that is just to replace or extend one record. */
static inline bool keep_if_plain(const us_seat *seat, race_page *page, uint64_t line, record new,
                                 us_site_kind kind)
{
    record *writes = page->planes[WRITES], *reads = page->planes[READS];
    record *kept = kind == US_SITE_WRITE ? writes : kind == US_SITE_READ ? reads : NULL;
    line %= US_PAGE_LINES;
    if (!kept || page->planes[ATOMICS] ||
        (page->planes[MORE_READS] && page->planes[MORE_READS][line].bytes) ||
        (writes && !is_plainly_earlier(seat, &writes[line], new)) ||
        (reads && !is_plainly_earlier(seat, &reads[line], new)))
        return false;
    kept += line;
    if (kept->tag != new.tag && (kept->bytes & ~new.bytes || kept->tag & SPREAD))
        return false;
    *kept = (record){new.tag, kept->bytes | new.bytes};
    return true;
}

static void lock(race_page *page)
{
    for (unsigned spins = 1; atomic_exchange_explicit(&page->locked, true, memory_order_acquire);)
        while (atomic_load_explicit(&page->locked, memory_order_relaxed))
            if (spins++ % SPINS_BEFORE_YIELD == 0)
                sched_yield();
}

static race_page *add_page(us_seat *seat, us_region *region, uint64_t number)
{
    /* A line of its own, so that threads on neighbouring pages do not share their locks. */
    char *memory = US_NEW(&seat->arena, char, sizeof(race_page) + US_LINE);
    race_page *page = memory ? (race_page *)(memory + -(uintptr_t)memory % US_LINE) : NULL;
    race_page *added = us_page_table_add(&region->race_pages, &seat->arena, number, page);
    if (added == page)
        add_to_budget(seat, BUDGET_PER_PAGE);
    return us_needed(seat->launch, added);
}

/* Taking a page's lock waits for all earlier stores, so their misses could not overlap. */
void us_expect_race_check(const us_trace *trace, uint64_t offset)
{
    const us_region *region = trace->reach->region;
    const race_page *page = us_page_table_get(&region->race_pages, offset / US_PAGE);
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
    unsigned bits = regular ? us_first_bit(size) : ONE_ELEMENT;
    uint64_t stamp = (uint64_t)seat->order.now << seat->tags.time_shift | trace->stamp | bits;
    for (uint64_t at = offset; at < end;) {
        uint64_t start = at, stop = us_min(end, (at | (US_PAGE - 1)) + 1);
        race_page *page = us_page_table_get(&region->race_pages, at / US_PAGE);
        if (!page && !(page = add_page(seat, region, at / US_PAGE)))
            return;
        if (region->allocation)
            lock(page);
        do {
            uint64_t done = at - offset, first = item + (done >> bits) - (at % US_LINE >> bits);
            us_line_part part = us_take_line(&at, stop);
            record access = {first << seat->tags.item_shift | stamp, part.bytes};
            page->used_lines |= UINT64_C(1) << part.line % US_PAGE_LINES;
            if (!keep_if_plain(seat, page, part.line, access, kind))
                check_piece(&(piece){seat, trace, page, part.line, access, values + done});
        } while (at < stop);
        if (kind == US_SITE_WRITE)
            store(region->data + start, values + (start - offset), stop - start);
        atomic_store_explicit(&page->locked, false, memory_order_release);
    }
}

void us_forget_local_accesses(us_seat *seat)
{
    const us_page_table *pages = &seat->local.race_pages;
    for (uint64_t number = 0; number < pages->page_count; number++) {
        race_page *page = us_page_table_get(pages, number);
        if (!page)
            continue;
        for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
            for (uint64_t lines = page->planes[plane] ? page->used_lines : 0; lines;
                 lines &= lines - 1) {
                record *kept = &page->planes[plane][us_first_bit(lines)];
                drop_cells(seat, kept->tag);
                *kept = (record){0};
            }
        }
        page->used_lines = 0;
    }
}
