/* records.h: who last touched each byte, as the check for races keeps it.
 *
 * One record covers a line if consecutive items touched its consecutive elements, as a vector does.
 * That takes a quarter of the line's size, and is checked in a few scalar steps. Any other pattern
 * is spread out into a cell for each element.
 *
 * Ownership: the seats' arenas. Threads: a page of global memory is used with its lock held. */
#pragma once
#include "simulator/kernel/launch.h"

enum { US_WRITES, US_READS, US_MORE_READS, US_ATOMICS, US_MORE_ATOMICS, US_PLANE_COUNT };

/* The low bits of a record's tag. With elements of 2^US_TAG_ONE_ELEMENT bytes, all have the same
 * tag. */
enum {
    US_TAG_SIZE_BITS = 7,
    US_TAG_SPREAD = 8,
    US_TAG_FORM = US_TAG_SIZE_BITS | US_TAG_SPREAD,
    US_TAG_ONE_ELEMENT = 6
};

/* `tag` is that of the line's first element, and each next one is by the next item. If
 * US_TAG_SPREAD, it holds the address of the cells instead. Only `bytes` have been touched. */
typedef struct {
    uint64_t tag, bytes;
} us_line_record;

typedef struct {
    us_line_record *planes[US_PLANE_COUNT];
    uint64_t used_lines;
    atomic_bool locked;
} us_race_page;

/* What the access in hand does to one line. */
typedef struct {
    us_seat *seat;
    const us_trace *trace;
    us_race_page *page;
    uint64_t line;
    us_line_record record;
    const uint8_t *values; /* of a write, from its first byte in the line */
} us_piece;

static inline unsigned us_size_bits(uint64_t tag)
{
    return tag & US_TAG_SIZE_BITS;
}

static inline uint64_t *us_cells_of(uint64_t tag)
{
    return (uint64_t *)(uintptr_t)(tag &
                                   ~(uint64_t)US_TAG_FORM); /* NOLINT(performance-no-int-to-ptr) */
}

static inline uint64_t us_tag_at(const us_seat *seat, uint64_t tag, unsigned byte)
{
    uint64_t element = byte >> us_size_bits(tag);
    if (tag & US_TAG_SPREAD)
        return us_cells_of(tag)[element];
    return (tag & ~(uint64_t)US_TAG_FORM) + (element << seat->tags.item_shift);
}

static inline uint64_t us_tag_item(const us_seat *seat, uint64_t tag)
{
    return tag >> seat->tags.item_shift;
}

static inline uint64_t us_tag_group(const us_seat *seat, uint64_t tag)
{
    return us_tag_item(seat, tag) >> seat->tags.local_bits;
}

static inline uint32_t us_tag_time(const us_seat *seat, uint64_t tag)
{
    return (tag >> seat->tags.time_shift) & seat->tags.last_time;
}

static inline uint32_t us_tag_site(const us_seat *seat, uint64_t tag)
{
    return (tag & ((UINT64_C(1) << seat->tags.time_shift) - 1)) >> US_TAG_SITE_SHIFT;
}

/* The bytes of the element of 2^bits bytes that holds `byte`. */
static inline uint64_t us_element_at(unsigned byte, unsigned bits)
{
    return us_bit_run(byte >> bits << bits, UINT64_C(1) << bits);
}

static inline unsigned us_finer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* records.c */
/* NULL without memory. */
us_race_page *us_add_race_page(us_seat *seat, us_region *region, uint64_t number);
/* Makes the piece the access of `bytes` in that plane. */
void us_keep_record(const us_piece *p, unsigned plane, uint64_t bytes);

/* conflicts.c */
/* Reports the races among the `unordered` bytes, which both the piece and `old` have touched. */
void us_judge_unordered(const us_piece *p, const us_line_record *old, uint64_t unordered);
