/* defined.h: which bytes of one block of memory have been written, a bit for each.
 *
 * A page is filled with a poison pattern when it is first touched, so that a program which reads
 * what it never wrote does not see zeros. Later steps never change the data.
 * Threads: any call, from any thread, except us_shadows_reset. */
#pragma once
#include "simulator/allocation.h"
#include "simulator/kernel/lines.h"

struct us_shadows {
    uint8_t *data;
    uint64_t size;
    _Atomic uint8_t *pages;
    _Atomic uint64_t defined_lines; /* from the start, which need no look; there may be more */
    _Atomic uint64_t lines[];
};

/* All undefined. NULL without memory. */
us_shadows *us_shadows_create(uint8_t *data, uint64_t size);
void us_shadows_destroy(us_shadows *shadows); /* NULL is allowed */
void us_shadows_reset(us_shadows *shadows);
/* NULL if all its bytes count as defined. */
us_shadows *us_shadows_of(us_allocation *allocation);

/* Brings `defined_lines` up to date, at little cost if it is. Returns whether all is defined. */
bool us_shadows_survey(us_shadows *shadows);

/* Which of at most 64 bytes from `offset`, which are about to be read, are defined. */
uint64_t us_shadows_read(us_shadows *shadows, uint64_t offset, uint64_t count);
/* Of part.bytes, which are about to be written, just `defined` will be defined. */
void us_shadows_set(us_shadows *shadows, us_line_part part, uint64_t defined);

static inline uint64_t us_defined_in(const us_shadows *shadows, uint64_t line)
{
    if (line < atomic_load_explicit(&shadows->defined_lines, memory_order_acquire))
        return US_WHOLE_LINE;
    return atomic_load_explicit(&shadows->lines[line], memory_order_acquire);
}
