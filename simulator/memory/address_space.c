/* Slots have a size that is a power of two, and a region holds slots of one size and view. So an
 * address finds its region through one table, and its slot by a shift. */
#include "simulator/memory/address_space.h"

#include "simulator/state.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum {
    ADDRESS_BITS = 48,
    GRANULE_BITS = 27, /* regions are aligned to, and at least, this large */
    /* Huge pages would inflate a small allocation, and a vast one that is used sparsely. */
    HUGE_SLOT_BITS = 24,
    DENSE_SLOT_BITS = 29,
    QUARANTINE_LEAST = 16,
    QUARANTINE_MOST = 4096,
};
/* Emptied page tables stay, at a 512th of what was touched. */
#define QUARANTINE_BYTES (UINT64_C(8) << 30)

typedef struct us_region {
    uint8_t *start, *alias;
    us_view view;
    unsigned slot_bits, generation;
    size_t slot_count;
    _Atomic size_t slots_used;
    us_allocation *slots;
    struct us_region *next_guarded;
    uint8_t *childs_copy; /* during a fork */
} us_region;

typedef struct {
    us_region *newest;
    us_allocation *unused;
} slot_class;

static us_region *_Atomic regions[1 << (ADDRESS_BITS - GRANULE_BITS)];
static us_region *guarded_regions;
static unsigned generation; /* rises in a forked child */
static struct {
    slot_class classes[US_VIEW_COUNT][ADDRESS_BITS];
    us_allocation *oldest, *latest; /* the quarantine */
    uint64_t count, bytes;
} spare;

us_allocation *us_allocation_find(uintptr_t address)
{
    if (address >> ADDRESS_BITS)
        return NULL;
    us_region *region =
        atomic_load_explicit(&regions[address >> GRANULE_BITS], memory_order_acquire);
    if (!region)
        return NULL;
    size_t slot = (address - (uintptr_t)region->start) >> region->slot_bits;
    return slot < atomic_load_explicit(&region->slots_used, memory_order_acquire)
               ? &region->slots[slot]
               : NULL;
}

us_view us_slot_view(const us_allocation *allocation)
{
    return allocation->region->view;
}

static uint8_t *reserve(size_t size)
{
    return us_pages_reserve(NULL, size, (size_t)1 << GRANULE_BITS);
}

static bool mirror(const us_region *region, size_t size)
{
    return us_pages_mirror(region->start, region->alias, size) &&
           mprotect(region->start, size, PROT_READ | PROT_WRITE) == 0;
}

/* Nothing is committed, or counted against the host's memory, until it is touched. */
static bool fill_views(us_region *region, size_t size)
{
    int sharing = region->view == US_VIEW_GUARDED ? MAP_SHARED : MAP_PRIVATE;
    if (mmap(region->alias, size, PROT_READ | PROT_WRITE,
             sharing | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) == MAP_FAILED)
        return false;
    madvise(region->alias, size,
            region->slot_bits >= HUGE_SLOT_BITS && region->slot_bits <= DENSE_SLOT_BITS
                ? MADV_HUGEPAGE
                : MADV_NOHUGEPAGE);
    return region->view != US_VIEW_GUARDED || mirror(region, size);
}

static us_region *region_create(us_view view, unsigned slot_bits)
{
    size_t size = (size_t)1 << us_max(slot_bits, GRANULE_BITS);
    us_region *region = calloc(1, sizeof *region);
    if (!region)
        return NULL;
    *region = (us_region){.view = view,
                          .slot_bits = slot_bits,
                          .generation = generation,
                          .slot_count = size >> slot_bits};
    region->slots = calloc(region->slot_count, sizeof *region->slots);
    region->alias = reserve(size);
    region->start = view == US_VIEW_PLAIN ? region->alias : reserve(size);
    if (region->slots && region->alias && region->start && fill_views(region, size)) {
        for (size_t i = 0; i < size >> GRANULE_BITS; i++)
            atomic_store(&regions[((uintptr_t)region->start >> GRANULE_BITS) + i], region);
        if (view == US_VIEW_GUARDED) {
            region->next_guarded = guarded_regions;
            guarded_regions = region;
        }
        return region;
    }
    if (region->alias)
        munmap(region->alias, size);
    if (region->start && view != US_VIEW_PLAIN)
        munmap(region->start, size);
    free(region->slots);
    free(region);
    return NULL;
}

static size_t slot_offset(const us_allocation *allocation)
{
    return (size_t)(allocation - allocation->region->slots) << allocation->region->slot_bits;
}

static void protect_slot(const us_allocation *allocation, int protection)
{
    const us_region *region = allocation->region;
    if (region->view != US_VIEW_HIDDEN && US_CHECKING(USE_AFTER_FREE))
        mprotect(region->start + slot_offset(allocation), (size_t)1 << region->slot_bits,
                 protection);
}

static void end_oldest_quarantine(void)
{
    us_allocation *allocation = spare.oldest;
    slot_class *class = &spare.classes[allocation->region->view][allocation->region->slot_bits];
    spare.oldest = allocation->next;
    spare.count--;
    spare.bytes -= allocation->size;
    protect_slot(allocation, PROT_READ | PROT_WRITE);
    allocation->next = class->unused;
    class->unused = allocation;
}

static void place(us_allocation *allocation, us_region *region, uint64_t size, size_t alignment)
{
    memset(allocation, 0, sizeof *allocation);
    allocation->region = region;
    uint8_t *slot = region->start + slot_offset(allocation);
    uintptr_t base = us_round_up((uintptr_t)slot + ((size_t)1 << region->slot_bits) / 4, alignment);
    allocation->base = base;
    allocation->alias = region->alias + (base - (uintptr_t)region->start);
    allocation->size = size;
    allocation->freed_after = US_NEVER;
}

us_allocation *us_slot_take(us_view view, uint64_t size, size_t alignment)
{
    if ((size | alignment) >> (ADDRESS_BITS - 3))
        return NULL;
    alignment = us_max(alignment, us_page_size());
    /* The allocation starts a quarter in, and leaves as much after it. */
    uint64_t needed = us_max(2 * size, 4 * alignment) * (alignment >> GRANULE_BITS ? 2 : 1);
    unsigned slot_bits = 64 - (unsigned)__builtin_clzll(needed - 1);
    if (slot_bits >= ADDRESS_BITS)
        return NULL;
    slot_class *class = &spare.classes[view][slot_bits];
    if (!class->unused &&
        (!class->newest || class->newest->slots_used == class->newest->slot_count))
        class->newest = region_create(view, slot_bits);
    while (!class->unused && !class->newest && spare.count)
        end_oldest_quarantine();

    us_allocation *allocation = class->unused;
    if (allocation) {
        class->unused = allocation->next;
        place(allocation, allocation->region, size, alignment);
    } else if (class->newest) {
        allocation = &class->newest->slots[class->newest->slots_used];
        place(allocation, class->newest, size, alignment);
        class->newest->slots_used++;
    }
    return allocation;
}

void us_slot_retire(us_allocation *allocation)
{
    const us_region *region = allocation->region;
    if (region->generation != generation)
        return;
    madvise(region->alias + slot_offset(allocation), (size_t)1 << region->slot_bits,
            region->view == US_VIEW_GUARDED ? MADV_REMOVE : MADV_DONTNEED);
    protect_slot(allocation, PROT_NONE);
    allocation->next = NULL;
    *(spare.count ? &spare.latest->next : &spare.oldest) = allocation;
    spare.latest = allocation;
    spare.count++;
    spare.bytes += allocation->size;
    while (spare.count > QUARANTINE_MOST ||
           (spare.count > QUARANTINE_LEAST && spare.bytes > QUARANTINE_BYTES))
        end_oldest_quarantine();
}

static size_t size_of(const us_region *region)
{
    return region->slot_count << region->slot_bits;
}

/* Reading a page that was never touched would commit it. One that is swapped out looks the same. */
static void copy_touched_pages(uint8_t *to, uint8_t *from, size_t size)
{
    struct sysinfo host;
    bool may_be_swapped = sysinfo(&host) != 0 || host.freeswap != host.totalswap;
    unsigned char resident[1024];
    size_t page = us_page_size(), step = sizeof resident * page;
    for (size_t at = 0; at < size; at += step) {
        size_t length = us_min(step, size - at);
        bool is_known = !may_be_swapped && mincore(from + at, length, resident) == 0;
        for (size_t in = 0; in < length; in += page)
            if (!is_known || resident[in / page] & 1)
                memcpy(to + at + in, from + at + in, page);
    }
}

/* Two views of the same pages need a shared mapping, which a fork does not copy. */
void us_slots_before_fork(void)
{
    for (us_region *region = guarded_regions; region; region = region->next_guarded) {
        region->childs_copy = mmap(NULL, size_of(region), PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        for (size_t i = 0; region->childs_copy != MAP_FAILED && i < region->slots_used; i++) {
            const us_allocation *each = &region->slots[i];
            if (each->freed_after == US_NEVER)
                copy_touched_pages(region->childs_copy + (each->alias - region->alias), each->alias,
                                   each->size);
        }
    }
}

static void take_copy(const us_region *region)
{
    size_t size = size_of(region);
    if (region->childs_copy == MAP_FAILED ||
        mremap(region->childs_copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, region->alias) ==
            MAP_FAILED ||
        !mirror(region, size)) {
        munmap(region->alias, size); /* better a fault in the child than a write to the parent */
        munmap(region->start, size);
    }
}

void us_slots_after_fork(bool in_child)
{
    for (us_region *region = guarded_regions; region; region = region->next_guarded) {
        if (in_child)
            take_copy(region);
        else if (region->childs_copy != MAP_FAILED)
            munmap(region->childs_copy, size_of(region));
    }
    if (!in_child)
        return;
    generation++;
    memset(&spare, 0, sizeof spare);
}
