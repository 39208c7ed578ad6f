/* Ways for a process to end with the runtime at work. test/runtime/exit_test.c has the calls that
 * come last of all. */
#include "support/disk_cache.h"
#include "test/survive/cache_hook.h"
#include "test/survive/process.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { OWN_STATUS = 42 };

static void leave_everything_in_flight(void)
{
    static gate never_opened;
    ur_queue_handle_t held = fixture_queue(0, IN_ORDER), busy = fixture_queue(1, IN_ORDER);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    gate_enqueue(&never_opened, held, NULL);
    increment(held, values, NULL, NULL);
    start_waiter(busy, NULL);
    increment_buffer(busy, fixture_buffer(BYTES, values), ITEMS, NULL, NULL);
}

TEST(exit_waits_for_no_kernel_and_no_host_task)
{
    assert_int_equal(in_process(leave_everything_in_flight), 0);
}

TEST(exit_while_other_threads_make_calls)
{
    for (int i = 0; i < 5; i++)
        assert_int_equal(in_process(start_busy_threads), 0);
}

static void exit_now(void *unused)
{
    (void)unused;
    exit(OWN_STATUS);
}

static void wait_for_a_task_that_exits(void)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    increment(queue, fixture_shared(0, ITEMS, 0), NULL, NULL);
    OK(urEnqueueHostTaskExp(queue, exit_now, NULL, NULL, 0, NULL, NULL));
    OK(urQueueFinish(queue));
}

TEST(exit_from_a_host_task)
{
    assert_int_equal(in_process(wait_for_a_task_that_exits), OWN_STATUS);
}

/* The first handler runs after those that the compiler adds, and needs a kernel of its own. */
static void use_the_runtime_at_exit(void)
{
    assert_int_equal(atexit(use_the_runtime), 0);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    multiply_add(queue, fixture_shared(0, ITEMS, 0), 2, 3, NULL, NULL);
    fixture_end_queue(queue);
}

TEST(an_exit_handler_can_compile_and_run)
{
#ifdef US_SANITIZED
    skip(); /* the compiler is loaded a second time, which a sanitizer's runtime cannot be */
#endif
    assert_int_equal(in_process(use_the_runtime_at_exit), 0);
}

static void die(void)
{
    raise(SIGKILL);
}

static void die_in_a_cache_write(void)
{
    halfway_through_entry = die;
    use_the_runtime();
}

static void only_build(void)
{
}

TEST(a_kill_during_a_cache_write_leaves_no_entry)
{
    us_cache_usage before, usage;
    assert_int_equal(in_process(only_build), 0);
    assert_int_equal(us_cache_measure(&before), 0);
    assert_int_equal(in_process(die_in_a_cache_write), 128 + SIGKILL);
    assert_int_equal(us_cache_measure(&usage), 0);
    assert_int_equal(usage.entries, before.entries);

    assert_int_equal(in_process(use_the_runtime), 0);
    assert_int_equal(in_process(die_in_a_cache_write), 0); /* it has nothing left to write */
    assert_int_equal(us_cache_clear(&usage), 0);
    assert_int_equal(us_cache_measure(&usage), 0);
    assert_int_equal(usage.bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_waits_for_no_kernel_and_no_host_task),
        cmocka_unit_test(exit_while_other_threads_make_calls),
        cmocka_unit_test(exit_from_a_host_task),
        CACHE_TEST(an_exit_handler_can_compile_and_run),
        CACHE_TEST(a_kill_during_a_cache_write_leaves_no_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
