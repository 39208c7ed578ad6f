/* What happens while a command runs: callbacks for its start, and failures that come only after
 * later commands have been enqueued. A GPU's driver tells of no start, and outlives no failure. */
#include "test/runtime/kernels.h"

#include <semaphore.h>

static void post(ur_event_handle_t event, ur_execution_info_t status, void *semaphore)
{
    (void)event, (void)status;
    sem_post(semaphore);
}

static void await_start(ur_event_handle_t event)
{
    static sem_t started;
    sem_init(&started, 0, 0);
    OK(urEventSetCallback(event, UR_EXECUTION_INFO_RUNNING, post, &started));
    while (sem_wait(&started))
        continue;
}

TEST(a_callback_tells_of_the_start_of_a_host_task)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    gate first, second;
    gate_enqueue(&first, queue, NULL);
    gate_enqueue(&second, queue, NULL);
    sem_t second_started;
    sem_init(&second_started, 0, 0);
    OK(urEventSetCallback(second.event, UR_EXECUTION_INFO_RUNNING, post, &second_started));
    await_start(first.event);
    assert_int_equal(sem_trywait(&second_started), -1);
    gate_open(&first, UR_RESULT_SUCCESS);
    assert_int_equal(sem_wait(&second_started), 0);
    assert_int_equal(fixture_status(second.event), UR_EVENT_STATUS_RUNNING);
    gate_open(&second, UR_RESULT_SUCCESS);
    gate_end(&first);
    gate_end(&second);
    fixture_end_queue(queue);
}

TEST(a_callback_tells_of_the_start_of_a_kernel)
{
    if (!runs_kernels_itself())
        skip();
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_event_handle_t waiter;
    uint32_t *flag = start_waiter(queue, &waiter);
    await_start(waiter);
    end_waiter(flag, false);
    fixture_end_event(waiter);
    fixture_end_queue(queue);
    fixture_free(flag);
}

/* The buffer is on the first device. On the second, a fill that replaces it or a kernel that needs
 * it comes after a kernel that will fail, and the other two devices then want the result. */
static void fail_before_a_write(bool replaces)
{
    ur_queue_handle_t queues[] = {fixture_queue(0, IN_ORDER), fixture_queue(1, IN_ORDER),
                                  fixture_queue(2, IN_ORDER)};
    static const uint32_t zeros[ITEMS];
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    increment_buffer(queues[0], buffer, ITEMS, NULL, NULL);
    OK(urQueueFinish(queues[0]));

    ur_event_handle_t events[3];
    uint32_t *flag = start_waiter(queues[1], NULL);
    if (replaces)
        OK(urEnqueueMemBufferFill(queues[1], buffer, &(uint32_t){7}, sizeof(uint32_t), 0, BYTES / 2,
                                  0, NULL, &events[0]));
    else
        increment_buffer(queues[1], buffer, ITEMS, NULL, &events[0]);
    increment_buffer(queues[2], buffer, ITEMS, events[0], &events[1]);
    increment_buffer(queues[0], buffer, ITEMS, events[1], &events[2]);
    end_waiter(flag, true);
    FAILS(urEventWait(3, events), ADAPTER_SPECIFIC, "value == 1");

    for (int i = 0; i < 3; i++) {
        assert_buffer(queues[i], buffer, 1);
        OK(urEventRelease(events[i]));
        fixture_end_queue(queues[i]);
    }
    OK(urMemRelease(buffer));
    fixture_free(flag);
}

TEST(a_buffer_keeps_its_contents_if_a_write_never_runs)
{
    if (!runs_kernels_itself())
        skip();
    fail_before_a_write(true);
    fail_before_a_write(false);
}

TEST(groups_stop_waiting_for_one_that_has_failed)
{
    if (!runs_kernels_itself())
        skip();
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_kernel_handle_t kernel = waiting_kernel("desert");
    size_t group = 16;
    uint32_t most = 0, *arrived = fixture_shared(0, 1, 0);
    OK(urKernelSuggestMaxCooperativeGroupCount(kernel, fixture.devices[0], 1, &group, 0, &most));
    OK(urKernelSetArgPointer(kernel, 0, NULL, arrived));
    ur_kernel_launch_property_t together = {UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
                                            {.cooperative = 1}};
    OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &(size_t){us_min(most, 4) * group}, &group, 1,
                             &together, 0, NULL, NULL));
    FAILS(urQueueFinish(queue), ADAPTER_SPECIFIC, "!is_last");
    OK(urKernelRelease(kernel));
    fixture_end_queue(queue);
    fixture_free(arrived);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_tells_of_the_start_of_a_host_task),
        cmocka_unit_test(a_callback_tells_of_the_start_of_a_kernel),
        cmocka_unit_test(a_buffer_keeps_its_contents_if_a_write_never_runs),
        cmocka_unit_test(groups_stop_waiting_for_one_that_has_failed),
    };
    return RUN(tests);
}
