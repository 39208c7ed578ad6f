/* Holds byte sets against plain arrays of flags. */
#include "simulator/byte_set.h"
#include "test/simulator/child.h"
#include "test/simulator/random.h"

#include <string.h>

enum { SIZE = 3 * 4096 + 640, ROUNDS = 1500 };

typedef struct {
    bool has[SIZE];
    us_byte_set set;
} sample;

static void paint(bool *has, bool value)
{
    size_t begin = below(SIZE);
    size_t end = begin + below(below(2) ? 100 : SIZE);
    size_t stride = below(2) ? 1 : 2 + below(14);
    for (size_t at = begin; at < end && at < SIZE; at += stride)
        has[at] = value;
}

static void build(sample *s)
{
    uint64_t words[SIZE / 64] = {0};
    for (size_t at = 0; at < SIZE; at++)
        words[at / 64] |= (uint64_t)s->has[at] << at % 64;
    size_t split = below(SIZE / 64 + 1);
    for (size_t at = 0; at < 64 * split; at++)
        assert_true(!s->has[at] || us_byte_set_add(&s->set, at, at + 1));
    assert_true(us_byte_set_add_bits(&s->set, 64 * split, words + split, SIZE / 64 - split));
}

static void expect_run(const bool *a, const bool *b, us_extent within, bool found, us_extent run)
{
    size_t at = within.begin;
    while (at < within.end && !(a[at] && b[at]))
        at++;
    assert_int_equal(found, at < within.end);
    if (!found)
        return;
    assert_int_equal(run.begin, at);
    while (at < within.end && a[at] && b[at])
        at++;
    assert_int_equal(run.end, at);
}

static void agrees_with_flags(void **state)
{
    (void)state;
    size_t covered = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        sample a = {0};
        sample b = {0};
        for (size_t i = below(4); i--;)
            paint(a.has, true);
        if (below(2))
            memcpy(b.has, a.has, SIZE);
        for (size_t i = below(3); i--;)
            paint(b.has, below(2));
        build(&a);
        build(&b);

        us_extent run = {0};
        bool found = us_byte_set_overlap(&a.set, &b.set, &run);
        expect_run(a.has, b.has, (us_extent){0, SIZE}, found, run);
        us_extent within = {below(SIZE), below(SIZE)};
        found = us_byte_set_next(&a.set, within.begin, within.end, &run);
        expect_run(a.has, a.has, within, found, run);
        bool covers = true;
        for (size_t at = 0; at < SIZE; at++)
            covers &= a.has[at] || !b.has[at];
        assert_int_equal(us_byte_set_covers(&a.set, &b.set), covers);
        covered += covers;
        us_byte_set_free(&a.set);
        us_byte_set_free(&b.set);
    }
    assert_in_range(covered, ROUNDS / 10, ROUNDS * 9 / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_flags)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
