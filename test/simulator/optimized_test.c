/* The checks in launches that are large enough to get optimised code. */
#include "test/simulator/child.h"
#include "test/simulator/engine.h"

static ptrdiff_t source_shift;

/* Optimised code tests the bounds of whole rows at once. */
static void read_a_long_row(void)
{
    enum { ITEMS = 1 << 20 };
    int *to = allocate(0, US_MEMORY_SHARED, ITEMS * sizeof(int));
    int *from = allocate(0, US_MEMORY_SHARED, ITEMS * sizeof(int));
    for (int i = 0; i < ITEMS; i++)
        from[i] = i + 1;
    us_work work = launch_work(0, "add_one_by_int", ITEMS, 256, to, from + source_shift);
    OK(wait_for(submit(new_stream(0, false), work, NULL)));
    for (ptrdiff_t i = 0, at = source_shift; i < ITEMS; i++, at++)
        REQUIRE(to[i] == (at >= 0 && at < ITEMS ? from[at] : 0) + 1);
}

static void only_the_item_that_leaves_a_long_row_is_stopped(void **state)
{
    (void)state;
    source_shift = 0;
    expect_silence(read_a_long_row, "CHECK=memory");
    source_shift = 1;
    expect_finding(read_a_long_row, "CHECK=memory", "out-of-bounds", "work-item 1048575,");
    expect_finding(read_a_long_row, "", "out-of-bounds", "work-item 1048575,");
    source_shift = -1;
    expect_finding(read_a_long_row, "CHECK=memory", "out-of-bounds", "work-item 0,");
}

static void run_many_tiles(void)
{
    enum { ITEMS = 1 << 18 };
    int *to = allocate(0, US_MEMORY_SHARED, ITEMS * sizeof(int));
    us_work work = launch_work(0, "leader_adds_a_cell", ITEMS, 64, to, NULL);
    OK(wait_for(submit(new_stream(0, false), work, NULL)));
    for (int i = 0; i < ITEMS; i++)
        REQUIRE(to[i] == 1);
}

static void optimised_groups_start_before_any_of_their_items(void **state)
{
    (void)state;
    expect_silence(run_many_tiles, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_item_that_leaves_a_long_row_is_stopped),
        cmocka_unit_test(optimised_groups_start_before_any_of_their_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
