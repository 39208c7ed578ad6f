#include "simulator/hazard/guard.h"

#include "simulator/hazard/trap.h"
#include "simulator/memory/address_space.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef enum { OPEN, READ_ONLY, CLOSED } level;
static const int protections[] = {PROT_READ | PROT_WRITE, PROT_READ, PROT_NONE};

/* A system call that is not wrapped fails on a guarded page. A program that streams large chunks
 * through one allocation reads the next into a page that the last one ends in, so that stays open.
 */
enum { CHUNK_BYTES = 256 << 10 };

typedef struct us_guard {
    us_extent guarded; /* pages outside it are open */
    size_t page_count;
    uint8_t levels[]; /* of each page, and then room to work out the next ones */
} us_guard;

bool us_guard_is_possible(const us_allocation *allocation)
{
    return allocation && us_slot_view(allocation) == US_VIEW_GUARDED;
}

int us_guard_protection(const us_allocation *allocation, uintptr_t address)
{
    const us_guard *guard = allocation->history ? allocation->history->guard : NULL;
    size_t page = (address - allocation->base) / us_page_size();
    return protections[guard && page < guard->page_count ? guard->levels[page] : OPEN];
}

static level level_for(const us_record *record)
{
    const us_touch *touch = &record->touch;
    if (record->command->moment.seen_at || touch->mode == US_ACCESS_ATOMIC_READ)
        return OPEN;
    if (touch->mode == US_ACCESS_ATOMIC_WRITE && !touch->device_scope && touch->relaxed)
        return OPEN;
    return touch->mode == US_ACCESS_READ ? READ_ONLY : CLOSED;
}

static us_extent pages_of(us_extent run, uint64_t size)
{
    bool is_chunk = run.end - run.begin >= CHUNK_BYTES;
    return (us_extent){
        is_chunk && run.begin >= us_page_size() ? us_divide_up(run.begin, us_page_size())
                                                : run.begin / us_page_size(),
        is_chunk && size - run.end >= us_page_size() ? run.end / us_page_size()
                                                     : us_divide_up(run.end, us_page_size())};
}

static void widen(us_extent *extent, us_extent other)
{
    if (extent->begin == extent->end)
        *extent = other;
    else if (other.begin != other.end)
        *extent = (us_extent){us_min(extent->begin, other.begin), us_max(extent->end, other.end)};
}

static void want(const us_touch *touch, level least, uint8_t *wanted, us_extent *all)
{
    us_extent run = {0};
    while (
        us_byte_set_next(&touch->bytes, us_round_up(run.end, us_page_size()), UINT64_MAX, &run)) {
        us_extent pages = pages_of(run, touch->allocation->size);
        for (uint64_t page = pages.begin; page < pages.end; page++)
            wanted[page] = (uint8_t)us_max(wanted[page], least);
        widen(all, pages);
    }
}

static bool protect(const us_allocation *allocation, us_extent pages, level to)
{
    us_trap_protection_changed();
    return mprotect((void *)(allocation->base + pages.begin * us_page_size()),
                    (pages.end - pages.begin) * us_page_size(), protections[to]) == 0;
}

static bool apply(const us_allocation *allocation, uint8_t *levels, const uint8_t *wanted,
                  us_extent pages)
{
    for (uint64_t page = pages.begin; page < pages.end;) {
        us_extent run = {page, page};
        bool differs = false;
        for (; run.end < pages.end && wanted[run.end] == wanted[page]; run.end++)
            differs |= levels[run.end] != wanted[page];
        if (differs && !protect(allocation, run, wanted[page]))
            return false;
        memset(levels + page, wanted[page], run.end - page);
        page = run.end;
    }
    return true;
}

void us_guard_update(us_history *history)
{
    const us_allocation *allocation = history->allocation;
    size_t page_count = us_divide_up(allocation->size, us_page_size());
    if (!history->guard && !(history->guard = calloc(1, sizeof(us_guard) + 2 * page_count)))
        return;
    us_guard *guard = history->guard;
    guard->page_count = page_count;
    uint8_t *wanted = guard->levels + page_count;

    us_extent guarded = {0};
    const us_record *record = NULL;
    TAILQ_FOREACH (record, &history->records, in_history)
        if (level_for(record) != OPEN)
            want(&record->touch, level_for(record), wanted, &guarded);
    us_extent affected = guard->guarded;
    widen(&affected, guarded);
    guard->guarded = guarded;
    if (!apply(allocation, guard->levels, wanted, affected)) {
        /* The kernel's limit on mappings is reached. Opening everything merges them again. */
        protect(allocation, (us_extent){0, page_count}, OPEN);
        memset(guard->levels, OPEN, page_count);
    }
    memset(wanted + affected.begin, OPEN, affected.end - affected.begin);
}
