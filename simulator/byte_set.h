/* byte_set.h: an exact set of offsets, compact for ranges and for scattered bytes alike.
 *
 * Zero is a valid empty set. It is built in ascending order. Threads: one writer, or readers. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t begin, end;
} us_extent;

typedef struct {
    uint64_t begin, end;
    uint64_t *bits; /* NULL if all are members; else bit i is begin + i, a multiple of 64 */
} us_span;

typedef struct {
    us_span *spans; /* sorted and disjoint */
    size_t count, capacity;
    size_t heap_bytes;
} us_byte_set;

/* Both add only at or above all earlier additions, except that a range may overlap the range added
 * just before it if it does not begin lower. They return false without memory. */
bool us_byte_set_add(us_byte_set *set, uint64_t begin, uint64_t end);
/* Bit i of `words` stands for begin + i, and `begin` is a multiple of 64. Runs become ranges. */
bool us_byte_set_add_bits(us_byte_set *set, uint64_t begin, const uint64_t *words, size_t count);
void us_byte_set_free(us_byte_set *set);

/* A range that holds all members. */
static inline us_extent us_byte_set_bounds(const us_byte_set *set)
{
    return set->count ? (us_extent){set->spans[0].begin, set->spans[set->count - 1].end}
                      : (us_extent){0};
}

/* The first run of members at or above `from`, cut at `limit`. */
bool us_byte_set_next(const us_byte_set *set, uint64_t from, uint64_t limit, us_extent *run);
/* The first run of bytes that are in both. */
bool us_byte_set_overlap(const us_byte_set *a, const us_byte_set *b, us_extent *run);
bool us_byte_set_covers(const us_byte_set *whole, const us_byte_set *part);
