/* Atomics, pointers, variables, vectors and printf. The argument names the build of features.cl. */
#include "test/language/launch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ITEMS = 256, GROUP = 64, CELLS = 9, INITIAL = 0xff };

static const char *file;

/* Only the sum of the last two cells is certain. */
static void check_cells(const char *name, const int64_t *got, const int *in, int count, bool is_int)
{
    int64_t sum = 0, all = INITIAL, any = INITIAL, parity = INITIAL, low = INITIAL, high = INITIAL;
    for (int i = 0; i < count; i++) {
        int64_t x = in[i];
        sum += x;
        low = (is_int ? x < low : (uint64_t)x < (uint64_t)low) ? x : low;
        high = (is_int ? x > high : (uint64_t)x > (uint64_t)high) ? x : high;
        all &= x | 0x55;
        any |= x & 0x55;
        parity ^= x;
    }
    const int64_t expected[] = {INITIAL + sum, INITIAL - sum, low, high, all, any, parity};
    for (size_t i = 0; i < US_COUNT(expected); i++)
        check_value(name, i, got[i], expected[i]);
    check_value(name, 7, got[7] + got[8], 2 * INITIAL + sum);
}

static void check_int_cells(const char *name, const int *got, const int *in, int count)
{
    int64_t wide[CELLS];
    for (int i = 0; i < CELLS; i++)
        wide[i] = got[i];
    check_cells(name, wide, in, count, true);
}

TEST(atomics_lose_no_update)
{
    int *in = shared(ITEMS * sizeof *in), *ints = shared(CELLS * sizeof *ints);
    int *legacy = shared(4 * sizeof *legacy), *locals = shared(ITEMS * sizeof *locals), sum = 0;
    int64_t *longs = shared(CELLS * sizeof *longs);
    unsigned seed = 1;
    for (int i = 0; i < ITEMS; i++)
        sum += in[i] = rand_r(&seed) % 2000 - 1000;
    for (int i = 0; i < CELLS; i++)
        longs[i] = ints[i] = INITIAL;
    LAUNCH(file, "atomics", ITEMS, GROUP, ints, longs, legacy, locals, in);
    check_int_cells("int", ints, in, ITEMS);
    check_cells("ulong", longs, in, ITEMS, false);
    for (int group = 0; group < ITEMS / GROUP; group++)
        check_int_cells("local", locals + group * CELLS, in + group * GROUP, GROUP);
    assert_memory_equal(legacy, ((int[]){ITEMS, -ITEMS, sum, 1 - ITEMS}), 4 * sizeof *legacy);
}

TEST(generic_pointers_know_their_space)
{
    int *values = shared(ITEMS * sizeof *values), *spaces = shared(ITEMS * sizeof *spaces);
    LAUNCH(file, "generic_pointers", ITEMS, GROUP, values, spaces);
    for (int i = 0; i < ITEMS; i++) {
        check_value("space", i, spaces[i], 1 << i % 3);
        check_value("value", i, values[i], (int[]){100, 10100, 1100}[i % 3]);
    }
}

TEST(variables_keep_their_values)
{
    static const int lists[2][5] = {{1, 2, 3, 4, 5}, {6, 7}};
    int *out = shared((GROUP + 1) * sizeof *out);
    for (int launches = 11; launches <= 12; launches++) {
        LAUNCH(file, "variables", GROUP, GROUP, out);
        assert_int_equal(out[GROUP], launches);
    }
    for (int i = 0; i < GROUP; i++)
        check_value("record", i, out[i],
                    2 * lists[i % 2][i % 5] + 100 + (i % 2 ? "other"[i % 5] : 5 + "first"[i % 5]));
}

TEST(vector_functions_match_worked_values)
{
    static const float operands[] = {2049.5f, 1, 2,     2,      4,      4, 6,     1,
                                     3,       0, 3e30f, -4e30f, 3e-30f, 0, 4e-30f};
    static const float expected[] = {
        -10,
        7,
        -2, /* cross */
        0,
        0.6f,
        -0.8f, /* normalize */
        1 / 3.f,
        2 / 3.f,
        2 / 3.f, /* fast_normalize */
        30,
        5e30f,
        5e-30f,
        5, /* dot, length, length, distance */
        1,
        4,
        2,
        4, /* shuffle */
        4,
        3,
        2,
        4, /* shuffle2 */
        4,
        6,
        2,
        4, /* select */
        1.75f,
        3,
        1.75f,
        3.75f, /* mix */
        0.15625f,
        0.5f,
        0.5f,
        1, /* smoothstep */
        6,
        14,
        4,
        16, /* mad */
        1,
        0,
        3,
        0, /* any, all, fast_length, fast_distance */
        1 + 0x1p-10f,
        2 + 0x1p-9f,
        2 + 0x1p-9f, /* halves, rounded up */
        4,
        6,
        1, /* aligned halves */
        2048,
        1, /* a half, rounded to zero; nan */
    };
    float *in = shared(sizeof operands), *out = shared(sizeof expected);
    for (size_t i = 0; i < US_COUNT(operands); i++)
        in[i] = operands[i];
    LAUNCH(file, "vectors", 1, 1, out, shared(16), in);
    for (size_t i = 0; i < US_COUNT(expected); i++)
        if (!(fabsf(out[i] - expected[i]) <= 0x1p-21f * fabsf(expected[i])))
            fail_msg("result %zu is %g, not %g", i, out[i], expected[i]);
}

TEST(printf_spreads_vectors)
{
    int *in = shared(2 * sizeof *in);
    in[0] = 10;
    in[1] = 1;
    (void)fflush(stdout);
    int caught = memfd_create("stdout", 0), original = dup(STDOUT_FILENO);
    if (caught < 0 || original < 0)
        abort();
    dup2(caught, STDOUT_FILENO);
    ur_result_t result =
        launch(file, "print", (size_t[]){1, 1}, (size_t[]){1, 1}, (void *[]){in, NULL});
    (void)fflush(stdout);
    dup2(original, STDOUT_FILENO);
    close(original);
    char text[256] = "";
    assert_true(pread(caught, text, sizeof text - 1, 0) >= 0);
    close(caught);
    OK(result);
    assert_string_equal(text, "10  2.50% other z 0x10000000000 -10\n"
                              "10,-10,1|10.0,0.5|00a,0ff,001,002|10,9223372036854775808\n");
}

int main(int argc, char **argv)
{
    file = argc > 1 ? argv[1] : "features";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(atomics_lose_no_update),
        cmocka_unit_test(generic_pointers_know_their_space),
        cmocka_unit_test(variables_keep_their_values),
        cmocka_unit_test(vector_functions_match_worked_values),
        cmocka_unit_test(printf_spreads_vectors),
    };
    return RUN_TESTS(tests);
}
