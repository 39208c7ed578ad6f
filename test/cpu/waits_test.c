/* An item that waits in a loop lets the others of its group run. */
#include "test/common/fixture.h"

enum { GROUP = 64, ITEMS = 3 * GROUP };

static void run(const char *name, uint32_t *counts, uint32_t *out)
{
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/waits.spv");
    ur_kernel_handle_t kernel = fixture_kernel(program, name);
    OK(urKernelSetArgPointer(kernel, 0, NULL, counts));
    if (out)
        OK(urKernelSetArgPointer(kernel, 1, NULL, out));
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, 0, NULL, 0,
                             NULL, NULL));
    fixture_end_queue(queue);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

TEST(items_wait_for_later_ones)
{
    uint32_t *counts = fixture_shared(0, ITEMS, 0);
    run("items_wait", counts, NULL);
    for (unsigned i = 0; i < ITEMS; i++)
        assert_int_equal(counts[i], GROUP - i % GROUP);
    fixture_free(counts);
}

TEST(sub_groups_wait_for_later_ones_and_stay_together)
{
    uint32_t *counts = fixture_shared(0, ITEMS, 0), *out = fixture_shared(0, ITEMS, 0);
    run("sub_groups_wait", counts, out);
    for (unsigned i = 0; i < ITEMS; i++)
        assert_int_equal(out[i], 1000 * GROUP + i % GROUP + 1);
    fixture_free(counts);
    fixture_free(out);
}

TEST(items_keep_their_values_and_their_order_across_waits)
{
    uint32_t *counts = fixture_shared(0, ITEMS, 0), *out = fixture_shared(0, ITEMS, 0);
    run("waits_between_barriers", counts, out);
    for (unsigned i = 0, scan = 0; i < ITEMS; i++) {
        scan = (i % GROUP ? scan : 0) + GROUP - i % GROUP;
        assert_int_equal(out[i], (1 + 2 + 3) * (scan + 1)); /* a round for each group */
    }
    fixture_free(counts);
    fixture_free(out);
}

TEST(lanes_join_at_the_barrier_after_a_wait)
{
    uint32_t *counts = fixture_shared(0, ITEMS, 0), *out = fixture_shared(0, ITEMS, 0);
    run("lanes_join_at_barrier", counts, out);
    for (unsigned i = 0; i < ITEMS; i++)
        assert_int_equal(out[i], GROUP);
    fixture_free(counts);
    fixture_free(out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_wait_for_later_ones),
        cmocka_unit_test(sub_groups_wait_for_later_ones_and_stay_together),
        cmocka_unit_test(items_keep_their_values_and_their_order_across_waits),
        cmocka_unit_test(lanes_join_at_the_barrier_after_a_wait),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
