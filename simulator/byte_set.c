#include "simulator/byte_set.h"

#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Bits are kept in blocks. A block with few runs is smaller as ranges. */
enum { BLOCK_WORDS = 64, FEW_RUNS = 8 };

static bool push(us_byte_set *set, us_span span)
{
    if (!set->spans || set->count == set->capacity) {
        size_t capacity = set->capacity ? 2 * set->capacity : 1;
        us_span *spans = realloc(set->spans, capacity * sizeof *spans);
        if (!spans)
            return false;
        set->heap_bytes += (capacity - set->capacity) * sizeof *spans;
        set->spans = spans;
        set->capacity = capacity;
    }
    set->spans[set->count++] = span;
    return true;
}

bool us_byte_set_add(us_byte_set *set, uint64_t begin, uint64_t end)
{
    if (begin >= end)
        return true;
    us_span *last = set->count ? &set->spans[set->count - 1] : NULL;
    if (!last || last->bits || begin > last->end)
        return push(set, (us_span){begin, end, NULL});
    last->end = us_max(last->end, end);
    return true;
}

/* The first offset in [from, limit) whose bit is `value`, or `limit`. */
static uint64_t find_bit(const us_span *span, uint64_t from, uint64_t limit, bool value)
{
    while (from < limit) {
        uint64_t word = span->bits[(from - span->begin) / 64];
        word = (value ? word : ~word) >> (from % 64);
        if (word)
            return us_min(from + (uint64_t)__builtin_ctzll(word), limit);
        from = (from | 63) + 1;
    }
    return limit;
}

static bool add_block(us_byte_set *set, uint64_t begin, const uint64_t *words, size_t count)
{
    us_span block = {begin, begin + 64 * count, (uint64_t *)words};
    us_extent runs[FEW_RUNS];
    size_t run_count = 0;
    uint64_t at = find_bit(&block, begin, block.end, true);
    for (; at < block.end && run_count < FEW_RUNS; run_count++) {
        runs[run_count] = (us_extent){at, find_bit(&block, at, block.end, false)};
        at = find_bit(&block, runs[run_count].end, block.end, true);
    }
    if (at == block.end) {
        for (size_t i = 0; i < run_count; i++)
            if (!us_byte_set_add(set, runs[i].begin, runs[i].end))
                return false;
        return true;
    }
    block.bits = malloc(count * sizeof *words);
    if (!block.bits || !push(set, block)) {
        free(block.bits);
        return false;
    }
    memcpy(block.bits, words, count * sizeof *words);
    set->heap_bytes += count * sizeof *words;
    return true;
}

bool us_byte_set_add_bits(us_byte_set *set, uint64_t begin, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i += BLOCK_WORDS)
        if (!add_block(set, begin + 64 * i, words + i, us_min(count - i, BLOCK_WORDS)))
            return false;
    return true;
}

void us_byte_set_free(us_byte_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->spans[i].bits);
    free(set->spans);
    *set = (us_byte_set){0};
}

/* The index of the first span that ends above `offset`. */
static size_t search(const us_byte_set *set, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = set->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (set->spans[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool us_byte_set_next(const us_byte_set *set, uint64_t from, uint64_t limit, us_extent *run)
{
    bool found = false;
    for (size_t i = search(set, from); i < set->count && set->spans[i].begin < limit; i++) {
        const us_span *span = &set->spans[i];
        uint64_t end = us_min(span->end, limit);
        uint64_t begin = us_max(span->begin, from);
        if (span->bits) {
            begin = find_bit(span, begin, end, true);
            end = find_bit(span, begin, end, false);
        }
        if (found && begin != run->end)
            break;
        if (begin >= end)
            continue;
        *run = (us_extent){found ? run->begin : begin, end};
        found = true;
        if (end < span->end)
            break;
    }
    return found;
}

/* The members among the 64 bytes from `at`, which is a multiple of 64, within `within`. */
static uint64_t word_at(const us_span *span, uint64_t at, us_extent within)
{
    uint64_t word = span->bits ? span->bits[(at - span->begin) / 64] : UINT64_MAX;
    if (within.begin > at)
        word &= UINT64_MAX << (within.begin - at);
    if (within.end < at + 64)
        word &= UINT64_MAX >> (at + 64 - within.end);
    return word;
}

/* The first member of `a` in `within`, which both spans cover, that is in `b` or that is not. */
static uint64_t first_of(const us_span *a, const us_span *b, us_extent within, bool in_b)
{
    if (!b->bits && !in_b)
        return within.end;
    for (uint64_t at = within.begin & ~UINT64_C(63); at < within.end; at += 64) {
        uint64_t other = word_at(b, at, within);
        uint64_t word = word_at(a, at, within) & (in_b ? other : ~other);
        if (word)
            return at + (uint64_t)__builtin_ctzll(word);
    }
    return within.end;
}

static us_extent common(const us_span *a, const us_span *b)
{
    return (us_extent){us_max(a->begin, b->begin), us_min(a->end, b->end)};
}

bool us_byte_set_overlap(const us_byte_set *a, const us_byte_set *b, us_extent *run)
{
    if (a->count > b->count)
        return us_byte_set_overlap(b, a, run);
    for (const us_span *span = a->spans; span && span < a->spans + a->count; span++) {
        for (size_t j = search(b, span->begin); j < b->count && b->spans[j].begin < span->end;
             j++) {
            us_extent within = common(span, &b->spans[j]);
            uint64_t first = first_of(span, &b->spans[j], within, true);
            if (first < within.end)
                return us_byte_set_next(a, first, UINT64_MAX, run) &&
                       us_byte_set_next(b, first, run->end, run);
        }
    }
    return false;
}

static bool has_member(const us_span *span, uint64_t from, uint64_t limit)
{
    return from < limit && (!span->bits || find_bit(span, from, limit, true) < limit);
}

bool us_byte_set_covers(const us_byte_set *whole, const us_byte_set *part)
{
    for (const us_span *span = part->spans; span && span < part->spans + part->count; span++) {
        uint64_t at = span->begin;
        for (size_t j = search(whole, at); j < whole->count && whole->spans[j].begin < span->end;
             j++) {
            us_extent within = common(span, &whole->spans[j]);
            if (has_member(span, at, within.begin) ||
                first_of(span, &whole->spans[j], within, false) < within.end)
                return false;
            at = within.end;
        }
        if (has_member(span, at, span->end))
            return false;
    }
    return true;
}
