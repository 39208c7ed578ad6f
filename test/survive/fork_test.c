/* A fork at any moment harms neither side. The child can go on using the CPU and the simulator; on
 * a GPU's driver its calls fail with the cause. Either way it can exit. */
#include "test/survive/cache_hook.h"
#include "test/survive/process.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool child_keeps_backend;

static void use_what_is_left(void)
{
    if (child_keeps_backend) {
        use_the_runtime();
        return;
    }
    ur_queue_handle_t queue;
    FAILS(urQueueCreate(fixture.context, fixture.devices[0], NULL, &queue), ADAPTER_SPECIFIC,
          "does not work in a forked child");
    OK(urProgramRelease(kernels));
    OK(urContextRelease(fixture.context));
}

static void stay_out(void)
{
}

static void fork_and(void (*in_child)(void))
{
    child_keeps_backend = runs_kernels_itself();
    pid_t child = start_child();
    if (!child) {
        in_child();
        exit(0);
    }
    assert_int_equal(status_of(child), 0);
}

static struct {
    ur_queue_handle_t held, busy;
    ur_event_handle_t behind_gate, running;
    uint32_t *values;
    atomic_uint callbacks;
} flight;

static void count_callback(ur_event_handle_t event, ur_execution_info_t status, void *unused)
{
    (void)event, (void)status, (void)unused;
    flight.callbacks++;
}

static void find_flight_failed(void)
{
    if (child_keeps_backend) {
        FAILS(urEventWait(1, &flight.behind_gate), INVALID_OPERATION, "fork");
        FAILS(urEventWait(1, &flight.running), INVALID_OPERATION, "fork");
        increment(flight.held, flight.values, NULL, NULL);
        OK(urQueueFinish(flight.held));
        assert_all(flight.values, ITEMS, 1);
        assert_int_equal(flight.callbacks, 0);
    }
    fixture_free(flight.values);
    OK(urQueueRelease(flight.held));
    OK(urQueueRelease(flight.busy));
    use_what_is_left();
}

static void fork_with_commands_in_flight(void)
{
    gate door;
    flight.held = fixture_queue(0, IN_ORDER);
    flight.busy = fixture_queue(1, IN_ORDER);
    flight.values = fixture_shared(0, ITEMS, 0);
    gate_enqueue(&door, flight.held, NULL);
    increment(flight.held, flight.values, NULL, &flight.behind_gate);
    uint32_t *flag = start_waiter(flight.busy, &flight.running);
    OK(urEventSetCallback(flight.behind_gate, UR_EXECUTION_INFO_COMPLETE, count_callback, NULL));
    OK(urEventSetCallback(flight.running, UR_EXECUTION_INFO_COMPLETE, count_callback, NULL));

    fork_and(stay_out);
    fork_and(find_flight_failed);

    end_waiter(flag, false);
    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    fixture_end_event(flight.behind_gate);
    fixture_end_event(flight.running);
    assert_all(flight.values, ITEMS, 1);
    assert_int_equal(flight.callbacks, 2);
}

TEST(commands_in_flight_fail_in_the_child_and_go_on_in_the_parent)
{
    assert_int_equal(in_process(fork_with_commands_in_flight), 0);
}

static void fork_among_busy_threads(void)
{
    start_busy_threads();
    for (int i = 0; i < 20; i++)
        fork_and(i % 4 ? use_what_is_left : stay_out);
}

TEST(other_threads_may_be_anywhere_in_the_runtime)
{
    assert_int_equal(in_process(fork_among_busy_threads), 0);
}

static sem_t is_building, is_forking;
static atomic_bool has_built;

static void announce_fork(void)
{
    sem_post(&is_forking);
}

static void hold_build_until_fork(void)
{
    halfway_through_entry = NULL;
    has_built = true;
    sem_post(&is_building);
    await(&is_forking);
}

static void hold_background_build(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "us-compile") == 0)
        hold_build_until_fork();
}

static void *launch_until_built(void *unused)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_kernel_handle_t kernel = increment_of(values);
    while (!has_built)
        fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    OK(urQueueFinish(queue));
    return unused;
}

static void fork_inside(void (*hook)(void))
{
    sem_init(&is_building, 0, 0);
    sem_init(&is_forking, 0, 0);
    halfway_through_entry = hook;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, launch_until_built, NULL), 0);
    await(&is_building);
    pthread_atfork(announce_fork, NULL, NULL); /* as the newest handler, it runs first */
    fork_and(use_what_is_left);
    pthread_join(thread, NULL);
    use_the_runtime();
}

static void fork_inside_a_build(void)
{
    fork_inside(hold_build_until_fork);
}

/* Only the CPU compiles a hot kernel again. */
static void fork_inside_a_background_build(void)
{
    if (fixture_device_has(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY))
        fork_inside(hold_background_build);
}

TEST(a_kernel_may_be_compiling)
{
    assert_int_equal(in_process(fork_inside_a_build), 0);
}

TEST(a_kernel_may_be_compiling_in_the_background)
{
    assert_int_equal(in_process(fork_inside_a_background_build), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_in_flight_fail_in_the_child_and_go_on_in_the_parent),
        cmocka_unit_test(other_threads_may_be_anywhere_in_the_runtime),
        CACHE_TEST(a_kernel_may_be_compiling),
        CACHE_TEST(a_kernel_may_be_compiling_in_the_background),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
