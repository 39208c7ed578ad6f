/* records.c: keeps the records of accesses, within a budget of memory. Once that is spent, a line
 * that needs cells keeps its older record, which can only hide a race. */
#include "simulator/kernel/records.h"

/* With the page itself and its other shadows, that is under four times its size. */
enum { BUDGET_PER_PAGE = US_PAGE * 5 / 2 };

/* The largest elements that `bytes` holds wholly or not at all. */
static unsigned grain_of(uint64_t bytes)
{
    static const uint64_t inner[] = {0xaaaaaaaaaaaaaaaa, 0x4444444444444444, 0x1010101010101010,
                                     0x0100010001000100, 0x0001000000010000, 0x0000000100000000};
    uint64_t edges = bytes ^ bytes << 1;
    unsigned bits = 0;
    while (bits < US_TAG_ONE_ELEMENT && !(edges & inner[bits]))
        bits++;
    return bits;
}

static void drop_cells(us_seat *seat, uint64_t tag)
{
    if (!(tag & US_TAG_SPREAD))
        return;
    us_cells_of(tag)[0] = (uintptr_t)seat->spare_cells[us_size_bits(tag)];
    seat->spare_cells[us_size_bits(tag)] = us_cells_of(tag);
}

static void fill_cells(const us_seat *seat, uint64_t cells, uint64_t tag, uint64_t bytes)
{
    for (unsigned bits = us_size_bits(cells); bytes;) {
        unsigned byte = us_first_bit(bytes);
        us_cells_of(cells)[byte >> bits] = us_tag_at(seat, tag, byte);
        bytes &= ~us_element_at(byte, bits);
    }
}

static void add_to_budget(us_seat *seat, int64_t bytes)
{
    atomic_fetch_add_explicit(&seat->launch->race_budget, bytes, memory_order_relaxed);
}

static uint64_t *take_cells(const us_piece *p, unsigned bits)
{
    us_seat *seat = p->seat;
    uint64_t *cells = seat->spare_cells[bits];
    if (cells) {
        seat->spare_cells[bits] = us_cells_of(cells[0]);
        return cells;
    }
    if (p->trace->reach->region->allocation && seat->launch->race_budget <= 0)
        return NULL;
    add_to_budget(seat, -(int64_t)sizeof *cells * (US_LINE >> bits));
    return US_SEAT_NEW(seat, uint64_t, US_LINE >> bits);
}

static bool spread(const us_piece *p, us_line_record *kept, unsigned bits)
{
    us_seat *seat = p->seat;
    uint64_t *cells = take_cells(p, bits);
    if (!cells)
        return false;
    uint64_t tag = (uintptr_t)cells | US_TAG_SPREAD | bits;
    fill_cells(seat, tag, kept->tag, kept->bytes);
    drop_cells(seat, kept->tag);
    kept->tag = tag;
    return true;
}

/* Whether all of `bytes` have one tag; so it is when one item walks along a line. */
static bool is_one_access(uint64_t tag, uint64_t bytes)
{
    return !(tag & US_TAG_SPREAD) &&
           !(bytes & ~us_element_at(us_first_bit(bytes), us_size_bits(tag)));
}

static void merge(const us_piece *p, us_line_record *kept, uint64_t bytes)
{
    const us_seat *seat = p->seat;
    uint64_t tag = p->record.tag;
    if (is_one_access(kept->tag, kept->bytes) && is_one_access(tag, bytes)) {
        uint64_t own = us_tag_at(seat, tag, us_first_bit(bytes));
        if (own == us_tag_at(seat, kept->tag, us_first_bit(kept->bytes))) {
            *kept = (us_line_record){own | US_TAG_ONE_ELEMENT, kept->bytes | bytes};
            return;
        }
    }
    unsigned bits = us_finer(us_finer(us_size_bits(kept->tag), us_size_bits(tag)), grain_of(bytes));
    if (!(kept->tag & US_TAG_SPREAD))
        bits = us_finer(bits, grain_of(kept->bytes));
    if ((!(kept->tag & US_TAG_SPREAD) || bits != us_size_bits(kept->tag)) && !spread(p, kept, bits))
        return;
    fill_cells(seat, kept->tag, tag, bytes);
    kept->bytes |= bytes;
}

void us_keep_record(const us_piece *p, unsigned plane, uint64_t bytes)
{
    us_seat *seat = p->seat;
    us_line_record **records = &p->page->planes[plane];
    if (!*records) {
        uint64_t lines = us_min(us_divide_up(p->trace->size, US_LINE), US_PAGE_LINES);
        if (!(*records = US_SEAT_NEW(seat, us_line_record, lines)))
            return;
        add_to_budget(seat, -(int64_t)(lines * sizeof(us_line_record)));
    }
    us_line_record *kept = &(*records)[p->line % US_PAGE_LINES];
    uint64_t tag = p->record.tag, differences = kept->tag ^ tag;
    if (!(kept->bytes & ~bytes)) {
        drop_cells(seat, kept->tag);
        *kept = (us_line_record){tag, bytes};
    } else if (!differences) {
        kept->bytes |= bytes;
    } else if (differences & US_TAG_FORM || differences >> seat->tags.time_shift ||
               bytes & ~kept->bytes || plane != US_WRITES ||
               p->trace->site->flags & US_SITE_UPDATED) {
        /* The same items' write at the same time, from another site, would tell nothing new. */
        merge(p, kept, bytes);
    }
}

us_race_page *us_add_race_page(us_seat *seat, us_region *region, uint64_t number)
{
    /* A line of its own, so that threads on neighbouring pages do not share their locks. */
    char *memory = US_NEW(&seat->arena, char, sizeof(us_race_page) + US_LINE);
    us_race_page *page = memory ? (us_race_page *)(memory + -(uintptr_t)memory % US_LINE) : NULL;
    us_race_page *added = us_page_table_add(&region->race_pages, &seat->arena, number, page);
    if (added == page)
        add_to_budget(seat, BUDGET_PER_PAGE);
    return us_needed(seat->launch, added);
}

void us_forget_local_accesses(us_seat *seat)
{
    const us_page_table *pages = &seat->local.race_pages;
    for (uint64_t number = 0; number < pages->page_count; number++) {
        us_race_page *page = us_page_table_get(pages, number);
        if (!page)
            continue;
        for (unsigned plane = 0; plane < US_PLANE_COUNT; plane++) {
            for (uint64_t lines = page->planes[plane] ? page->used_lines : 0; lines;
                 lines &= lines - 1) {
                us_line_record *kept = &page->planes[plane][us_first_bit(lines)];
                drop_cells(seat, kept->tag);
                *kept = (us_line_record){0};
            }
        }
        page->used_lines = 0;
    }
}
