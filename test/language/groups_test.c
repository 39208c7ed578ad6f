/* Group and sub-group operations, in groups of two dimensions whose last sub-group is short. */
#include "test/language/groups.h"
#include "test/language/launch.h"

#include <stdio.h>
#include <stdlib.h>

enum { GROUPS = 6, MAX_RESULTS = 64 };

typedef enum { ADD, MUL, MIN, MAX, AND, XOR, BALLOT } operation;

static long fold(operation op, const int *values, int from, int to, bool partial)
{
    long result = op == MUL ? 1 : op == MIN ? INT32_MAX : op == MAX ? INT32_MIN : -(op == AND);
    for (int k = from; k < to; k++) {
        long x = values[k];
        if (partial && !IS_ACTIVE(x))
            continue;
        switch (op) {
        case ADD: result += x; break;
        case MUL: result = (int32_t)(result * x); break;
        case MIN: result = x < result ? x : result; break;
        case MAX: result = x > result ? x : result; break;
        case AND: result &= x; break;
        case XOR: result ^= x; break;
        case BALLOT: result |= 1L << (k - from); break;
        }
    }
    return result;
}

static void check_item(const int *values, int lanes, int i, const int64_t *got)
{
    int lane = i % lanes, first = i - lane, end = (int)us_min(first + lanes, GROUP_ITEMS);
    if (lane < 0 || end - first < 0)
        abort(); /* the shifts below rely on this */
    int whole = end - first == lanes;
    bool partial = false;
#define AT(k) values[k]
#define FOLD(op, from, to) fold(op, values, from, to, partial)
#define X(computed, expected) check_value(#computed, i, *got++, expected);
    GROUP_OPERATIONS(X)
    partial = true;
    if (IS_ACTIVE(values[i])) {
        PARTIAL_OPERATIONS(X)
    }
#undef X
}

static void operations_match_a_loop(void **state)
{
    int lanes = *(const int *)*state;
    /* A short sub-group reads past the end, and multiplies that by zero. */
    int *in = shared((GROUPS + 1) * GROUP_ITEMS * sizeof *in);
    int64_t (*out)[MAX_RESULTS] = shared(GROUPS * GROUP_ITEMS * sizeof *out);
    unsigned seed = lanes;
    for (int i = 0; i < GROUPS * GROUP_ITEMS; i++)
        in[i] = rand_r(&seed) % 101 - 50;
    char kernel[32];
    (void)snprintf(kernel, sizeof kernel, "groups_%d", lanes);
    OK(launch("groups", kernel, (size_t[]){GROUPS * GROUP_X, GROUP_Y}, (size_t[]){GROUP_X, GROUP_Y},
              (void *[]){out, in, NULL}));
    for (int i = 0; i < GROUPS * GROUP_ITEMS; i++)
        check_item(in + i - i % GROUP_ITEMS, lanes, i % GROUP_ITEMS, out[i]);
}

static int *counting(int count)
{
    int *values = shared(count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = i;
    return values;
}

TEST(async_copies_follow_their_strides)
{
    int *out = counting(200);
    LAUNCH("groups", "copies", 12, 12, out, counting(300));
    for (int i = 0; i < 200; i++)
        check_value("copy", i, out[i], i % 4 < 2 ? (49 - i / 4) * 6 + i % 2 : i);
}

TEST(blocks_are_striped_over_the_lanes)
{
    int *out = counting(64);
    LAUNCH("groups", "blocks", 32, 32, out, counting(64));
    for (int i = 0; i < 64; i++)
        check_value("block", i, out[i], i ^ 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        {"8 lanes", operations_match_a_loop, .initial_state = &(int){8}},
        {"16 lanes", operations_match_a_loop, .initial_state = &(int){16}},
        {"32 lanes", operations_match_a_loop, .initial_state = &(int){32}},
        cmocka_unit_test(async_copies_follow_their_strides),
        cmocka_unit_test(blocks_are_striped_over_the_lanes),
    };
    return RUN_TESTS(tests);
}
