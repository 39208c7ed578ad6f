#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/transfer.h"
#include "test/cpu/testing.h"

static uint8_t *random_bytes(uint64_t *seed, size_t size)
{
    uint8_t *bytes = malloc(size);
    uint64_t salt = next_random(seed, 1000);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (i + salt) * 2654435761U >> 13;
    return bytes;
}

TEST(boxes_are_copied_and_their_gaps_left_alone)
{
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        us_copy copy = {.extent = {1 + next_random(&seed, round % 3 ? 300 : 70000),
                                   1 + next_random(&seed, round % 3 ? 400 : 3),
                                   1 + next_random(&seed, 3)}};
        size_t *pitches[] = {copy.to_pitch, copy.from_pitch};
        for (int i = 0; i < 2; i++) {
            pitches[i][0] = copy.extent[0] + next_random(&seed, 9);
            pitches[i][1] = pitches[i][0] * (copy.extent[1] + next_random(&seed, 2));
        }
        size_t size = copy.to_pitch[1] * copy.extent[2] + 1;
        uint8_t *from = random_bytes(&seed, copy.from_pitch[1] * copy.extent[2]);
        uint8_t *to = calloc(1, size), *expected = calloc(1, size);
        for (size_t z = 0; z < copy.extent[2]; z++)
            for (size_t y = 0; y < copy.extent[1]; y++)
                memcpy(expected + z * copy.to_pitch[1] + y * copy.to_pitch[0],
                       from + z * copy.from_pitch[1] + y * copy.from_pitch[0], copy.extent[0]);
        copy.to = to;
        copy.from = from;
        us_cpu_copy(&copy, 0);
        assert_int_equal(memcmp(to, expected, size), 0);
        free(from);
        free(to);
        free(expected);
    }
}

static void check_fill(size_t pattern_size, size_t repeats, size_t rows, bool one_byte)
{
    uint64_t seed = pattern_size;
    uint8_t *pattern = random_bytes(&seed, pattern_size);
    if (one_byte)
        memset(pattern, 7, pattern_size);
    size_t width = pattern_size * repeats, pitch = width + 5, size = 3 + rows * pitch;
    uint8_t *to = calloc(1, size), *expected = calloc(1, size);
    for (size_t i = 0; i < rows * repeats; i++)
        memcpy(expected + 3 + i / repeats * pitch + i % repeats * pattern_size, pattern,
               pattern_size);
    us_cpu_fill(&(us_fill){to + 3, {pattern, pattern_size}, width, rows, pitch}, 0);
    assert_int_equal(memcmp(to, expected, size), 0);
    free(pattern);
    free(to);
    free(expected);
}

TEST(patterns_have_any_size)
{
    static const size_t sizes[] = {1, 2, 3, 4, 12, 64, 200, 4095, 4096, 5000};
    for (size_t i = 0; i < US_COUNT(sizes); i++) {
        check_fill(sizes[i], 1, 1, false);
        check_fill(sizes[i], 1001, 1, false);
        check_fill(sizes[i], 7, 50, false);
        check_fill(sizes[i], 300000 / sizes[i], 2, i % 2);
    }
}

TEST(transfers_larger_than_the_cache_are_exact)
{
    size_t size = us_min(us_this_machine()->cache_bytes, 128 << 20) + 77;
    check_fill(200, size / 200 + 1, 1, false);

    uint64_t seed = 1;
    uint8_t *from = random_bytes(&seed, size), *to = calloc(1, size + 2);
    us_cpu_copy(&(us_copy){.to = to + 1, .from = from, .extent = {size, 1, 1}}, 0);
    assert_int_equal(memcmp(to + 1, from, size), 0);
    assert_int_equal(to[0] | to[size + 1], 0);
    us_cpu_copy(&(us_copy){.to = to + 2, .from = to + 1, .extent = {size, 1, 1}}, 0);
    assert_int_equal(memcmp(to + 2, from, size), 0);
    free(from);
    free(to);
}

int main(void)
{
    setenv("UNDERSTUDY_CPU_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_copied_and_their_gaps_left_alone),
        cmocka_unit_test(patterns_have_any_size),
        cmocka_unit_test(transfers_larger_than_the_cache_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
