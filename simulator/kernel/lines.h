/* lines.h: the units in which memory is shadowed. A line is 64 bytes, so that a set of its bytes is
 * one word, and a vector access is a few operations on one or two words. */
#pragma once
#include "support/numbers.h"

enum {
    US_LINE = 64,
    US_PAGE_LINES = 64,
    US_PAGE = US_LINE * US_PAGE_LINES,
};

#define US_WHOLE_LINE UINT64_MAX

/* `count` is from 1 to 64 - first. */
static inline uint64_t us_bit_run(uint64_t first, uint64_t count)
{
    return UINT64_MAX >> (64 - count) << first;
}

static inline unsigned us_first_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline unsigned us_last_bit(uint64_t bits)
{
    return 63 - (unsigned)__builtin_clzll(bits);
}

/* The lowest and the highest of the bits. */
static inline uint64_t us_end_bits(uint64_t bits)
{
    return bits ? (bits & -bits) | UINT64_C(1) << us_last_bit(bits) : 0;
}

/* How many bits in a row are set, from bit 0 up. */
static inline unsigned us_low_ones(uint64_t bits)
{
    return ~bits ? us_first_bit(~bits) : 64;
}

/* The part of a range of offsets that lies in one line. */
typedef struct {
    uint64_t line, bytes;
} us_line_part;

/* Takes the first line's part off [*at, end), which is not empty. */
static inline us_line_part us_take_line(uint64_t *at, uint64_t end)
{
    uint64_t first = *at % US_LINE, count = us_min(US_LINE - first, end - *at);
    us_line_part part = {*at / US_LINE, us_bit_run(first, count)};
    *at += count;
    return part;
}
