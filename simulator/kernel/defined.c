#include "simulator/kernel/defined.h"

#include "simulator/kernel/checks.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* As an integer or a float it is large and negative, and as a pointer it is invalid. */
enum { POISON = 0xcd };

enum { MAPPED_BYTES = 256 << 10 };

enum { UNTOUCHED, BEING_POISONED, TOUCHED };

/* Stands for shadows that could not be had. Making them later would poison live data. */
static us_shadows untracked;

static size_t table_bytes(uint64_t size)
{
    return us_divide_up(size, US_LINE) * sizeof(uint64_t) + us_divide_up(size, US_PAGE);
}

/* An allocation may be far larger than the host's memory, as long as little of it is touched. */
static void *allocate_zeros(size_t bytes)
{
    if (bytes < MAPPED_BYTES)
        return calloc(1, bytes);
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void us_shadows_destroy(us_shadows *shadows)
{
    size_t bytes = shadows ? sizeof *shadows + table_bytes(shadows->size) : 0;
    if (bytes < MAPPED_BYTES)
        free(shadows);
    else
        munmap(shadows, bytes);
}

us_shadows *us_shadows_create(uint8_t *data, uint64_t size)
{
    us_shadows *shadows = allocate_zeros(sizeof *shadows + table_bytes(size));
    if (!shadows)
        return NULL;
    shadows->data = data;
    shadows->size = size;
    shadows->pages = (_Atomic uint8_t *)&shadows->lines[us_divide_up(size, US_LINE)];
    return shadows;
}

void us_shadows_reset(us_shadows *shadows)
{
    memset((void *)shadows->lines, 0, table_bytes(shadows->size));
}

us_shadows *us_shadows_of(us_allocation *allocation)
{
    if (!allocation || allocation->starts_defined)
        return NULL;
    us_shadows *shadows = atomic_load(&allocation->shadows);
    if (!shadows) {
        us_shadows *made = us_shadows_create(allocation->alias, allocation->size);
        if (atomic_compare_exchange_strong(&allocation->shadows, &shadows,
                                           made ? made : &untracked))
            return made;
        us_shadows_destroy(made);
    }
    return shadows == &untracked ? NULL : shadows;
}

void us_checks_release(us_allocation *allocation)
{
    us_shadows *shadows = atomic_exchange(&allocation->shadows, NULL);
    if (shadows != &untracked)
        us_shadows_destroy(shadows);
}

static void touch_page(us_shadows *shadows, uint64_t page, bool poison)
{
    uint8_t state = atomic_load_explicit(&shadows->pages[page], memory_order_acquire);
    if (state == UNTOUCHED &&
        atomic_compare_exchange_strong(&shadows->pages[page], &state, BEING_POISONED)) {
        uint64_t begin = page * US_PAGE;
        if (poison)
            memset(shadows->data + begin, POISON, us_min(US_PAGE, shadows->size - begin));
        atomic_store_explicit(&shadows->pages[page], TOUCHED, memory_order_release);
        return;
    }
    for (; state != TOUCHED; state = atomic_load(&shadows->pages[page]))
        sched_yield();
}

static void poison_line(us_shadows *shadows, uint64_t line)
{
    touch_page(shadows, line / US_PAGE_LINES, true);
}

bool us_shadows_survey(us_shadows *shadows)
{
    uint64_t start = shadows->defined_lines, line = start, last = shadows->size / US_LINE;
    while (line < last && shadows->lines[line] == US_WHOLE_LINE)
        line++;
    if (!atomic_compare_exchange_strong(&shadows->defined_lines, &start, line) || line < last)
        return false;
    return us_low_ones(shadows->size % US_LINE ? shadows->lines[last] : 0) >=
           shadows->size % US_LINE;
}

void us_shadows_set(us_shadows *shadows, us_line_part part, uint64_t defined)
{
    poison_line(shadows, part.line);
    for (uint64_t known = shadows->defined_lines; defined != part.bytes && known > part.line;)
        atomic_compare_exchange_weak(&shadows->defined_lines, &known, part.line);
    _Atomic uint64_t *word = &shadows->lines[part.line];
    if (part.bytes == US_WHOLE_LINE) {
        atomic_store_explicit(word, defined, memory_order_release);
        return;
    }
    uint64_t wrong = (*word ^ defined) & part.bytes;
    if (wrong & defined)
        atomic_fetch_or(word, wrong & defined);
    if (wrong & ~defined)
        atomic_fetch_and(word, ~(wrong & ~defined));
}

uint64_t us_shadows_read(us_shadows *shadows, uint64_t offset, uint64_t count)
{
    uint64_t bits = 0;
    for (uint64_t at = offset, end = offset + count; at < end;) {
        uint64_t start = at;
        us_line_part part = us_take_line(&at, end);
        uint64_t defined = us_defined_in(shadows, part.line) & part.bytes;
        if (defined != part.bytes)
            poison_line(shadows, part.line);
        bits |= defined >> start % US_LINE << (start - offset);
    }
    return bits;
}

void us_checks_copy(us_allocation *to, uint64_t to_offset, us_allocation *from,
                    uint64_t from_offset, uint64_t size)
{
    us_shadows *target = us_shadows_of(to), *source = us_shadows_of(from);
    uint64_t end = to_offset + size;
    if (!target && !source)
        return;
    for (uint64_t page = us_divide_up(to_offset, US_PAGE); target && page < end / US_PAGE; page++)
        touch_page(target, page, false);
    for (uint64_t at = to_offset; at < end;) {
        uint64_t start = at;
        us_line_part part = us_take_line(&at, end);
        uint64_t defined = part.bytes;
        if (source)
            defined = us_shadows_read(source, from_offset + (start - to_offset), at - start)
                      << start % US_LINE;
        if (target)
            us_shadows_set(target, part, defined);
    }
}

void us_checks_fill(us_allocation *to, uint64_t offset, uint64_t size)
{
    us_checks_copy(to, offset, NULL, 0, size);
}
