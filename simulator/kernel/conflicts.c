/* conflicts.c: decides whether two unordered accesses are a race, and reports it. */
#include "simulator/kernel/records.h"

#include <string.h>

static bool is_atomic(const us_check_site *site)
{
    return site->kind >= US_SITE_ATOMIC_READ;
}

static bool stores_the_same(const us_piece *p, uint64_t element)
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
static bool conflict(const us_piece *p, uint64_t old, uint64_t new, uint64_t element)
{
    const us_seat *seat = p->seat;
    const us_check_site *first = &seat->sites[us_tag_site(seat, old)], *second = p->trace->site;
    if (is_atomic(first) && is_atomic(second))
        return (first->flags | second->flags) & US_SITE_NARROW &&
               us_tag_group(seat, old) != us_tag_group(seat, new);
    /* An atomic that follows a release fence is not itself released, yet whoever acquires through
     * it may go on to reset the variable. */
    if (is_atomic(first) && us_has_acquired(seat, us_tag_item(seat, new)))
        return false;
    return first->kind != US_SITE_WRITE || second->kind != US_SITE_WRITE ||
           (first->flags | second->flags) & US_SITE_UPDATED || !stores_the_same(p, element);
}

static void report(const us_piece *p, uint64_t old, uint64_t new, uint64_t element)
{
    us_seat *seat = p->seat;
    us_finding finding = {
        .kind = US_FINDING_KERNEL_RACE,
        .summary = "two work-items touch the same bytes with no barrier between them",
        .access_count = 2,
    };
    /* In the order of the source, so that a pair is one finding whichever ran first. */
    bool swap = us_tag_site(seat, old) > us_tag_site(seat, new);
    for (unsigned i = 0; i < 2; i++) {
        uint64_t tag = i == swap ? old : new;
        us_access *access = &finding.accesses[i];
        *access = us_describe_access(seat, us_tag_site(seat, tag), us_tag_item(seat, tag), 0);
        access->begin = (int64_t)(p->line * US_LINE + us_first_bit(element));
        access->end = (int64_t)(p->line * US_LINE + us_last_bit(element) + 1);
    }
    if (is_atomic(&seat->sites[us_tag_site(seat, old)]) && is_atomic(p->trace->site)) {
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

void us_judge_unordered(const us_piece *p, const us_line_record *old, uint64_t unordered)
{
    us_seat *seat = p->seat;
    unsigned bits = us_finer(us_size_bits(old->tag), us_size_bits(p->record.tag));
    while (unordered) {
        unsigned byte = us_first_bit(unordered);
        uint64_t element = us_element_at(byte, bits) & unordered;
        uint64_t first = us_tag_at(seat, old->tag, byte),
                 second = us_tag_at(seat, p->record.tag, byte);
        if (conflict(p, first, second, element) &&
            us_is_news(seat, US_FINDING_KERNEL_RACE, us_tag_site(seat, first),
                       us_tag_site(seat, second)))
            report(p, first, second, element);
        unordered &= ~element;
    }
}
