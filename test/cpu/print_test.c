#include "backends/native_cpu/print.h"
#include "test/cpu/testing.h"

#include <stdalign.h>

static void assert_prints(const char *format, const void *values, const char *expected, bool valid)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(us_print(out, format, values), valid);
    fclose(out);
    assert_string_equal(text, expected);
    free(text);
}

TEST(scalars_are_promoted_and_aligned)
{
    const struct {
        int32_t narrow;
        double real;
        int32_t letter, width, number;
        const char *text;
        int64_t wide;
    } values = {0x1ff, 2.5, 'x', 5, -42, "kernel", -(INT64_C(1) << 40)};
    assert_prints("%hhd %+.2f %c 100%% [%-*d] %.4s %ld\n", &values,
                  "-1 +2.50 x 100% [-42  ] kern -1099511627776\n", true);
    assert_prints("%#06hx", &values, "0x01ff", true);
}

TEST(vectors_are_not_promoted_and_three_take_the_room_of_four)
{
    const struct {
        uint8_t bytes[2];
        alignas(16) float singles[4];
        uint16_t halves[2];
        alignas(16) uint64_t longs[2];
    } values = {{200, 3}, {1, 2, 3, 99}, {0x3c00, 0xc100}, {UINT64_MAX, 1}};
    assert_prints("%v2hhu %.1v3hlf %v2hg %v2lx", &values,
                  "200,3 1.0,2.0,3.0 1,-2.5 ffffffffffffffff,1", true);
}

TEST(a_bad_conversion_is_written_as_it_stands)
{
    const int32_t values[4] = {1};
    assert_prints("%d %n %d", values, "1 %n %d", false);
    assert_prints("%v5d", values, "%v5d", false);
    assert_prints("50%", values, "50%", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_are_promoted_and_aligned),
        cmocka_unit_test(vectors_are_not_promoted_and_three_take_the_room_of_four),
        cmocka_unit_test(a_bad_conversion_is_written_as_it_stands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
