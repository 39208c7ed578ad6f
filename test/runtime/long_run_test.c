/* Many commands need no deep recursion, and no memory once they have ended. */
#include "test/runtime/kernels.h"

#include <malloc.h>

enum { MILLION = 1000000, SLACK = 4 << 20 };

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* A simulated device spends far longer on a command, and shows a leak as well with fewer. */
static uint32_t scaled(uint32_t count)
{
    return fixture_device_has(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY) ? count : count / 25;
}

TEST(launches_without_events_leave_nothing)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *value = fixture_shared(0, 1, 0), count = scaled(MILLION);
    ur_kernel_handle_t kernel = increment_of(value);
    size_t settled = 0;
    for (uint32_t i = 1; i <= count; i++) {
        fixture_launch(queue, kernel, 1, NULL, NULL);
        if (i % 1000 == 0)
            OK(urQueueFinish(queue));
        if (i == count / 10)
            settled = heap_bytes();
    }
    assert_true(heap_bytes() < settled + SLACK);
    assert_int_equal(*value, count);
    OK(urKernelRelease(kernel));
    fixture_end_queue(queue);
    fixture_free(value);
}

/* Returns the last event of a chain of empty commands. */
static ur_event_handle_t chain(ur_queue_handle_t queue, ur_event_handle_t first, uint32_t count)
{
    OK(urEventRetain(first));
    ur_event_handle_t last = first;
    for (uint32_t i = 0; i < count; i++) {
        ur_event_handle_t before = last;
        OK(urEnqueueEventsWait(queue, 1, &before, &last));
        OK(urEventRelease(before));
    }
    return last;
}

static void held_chain(uint32_t count, ur_result_t failure)
{
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER);
    size_t before = heap_bytes();
    gate door;
    gate_enqueue(&door, queue, NULL);
    ur_event_handle_t last = chain(queue, door.event, count);
    assert_true(gate_holds(&door, last));
    assert_int_equal(fixture_counter(UR_EXP_COUNTER_HELD_COMMANDS), count + 1);
    gate_open(&door, failure);
    assert_int_equal(urEventWait(1, &last), failure);
    OK(urQueueFinish(queue));
    assert_true(heap_bytes() < before + SLACK); /* although both ends are still retained */
    OK(urEventRelease(last));
    gate_end(&door);
    OK(urQueueRelease(queue));
}

TEST(a_long_chain_behind_a_host_task)
{
    held_chain(scaled(MILLION), UR_RESULT_SUCCESS);
}

TEST(a_long_chain_behind_a_failure)
{
    held_chain(scaled(MILLION / 5), UR_RESULT_ERROR_OUT_OF_RESOURCES);
}

static void count_call(void *calls)
{
    ++*(uint32_t *)calls;
}

TEST(a_long_chain_of_host_tasks)
{
    enum { TASKS = 100000 };
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t calls = 0;
    for (int i = 0; i < TASKS; i++)
        OK(urEnqueueHostTaskExp(queue, count_call, &calls, NULL, 0, NULL, NULL));
    fixture_end_queue(queue);
    assert_int_equal(calls, TASKS);
}

TEST(a_buffer_that_is_never_waited_for_keeps_a_short_history)
{
    ur_queue_handle_t queues[] = {fixture_queue(0, IN_ORDER), fixture_queue(1, IN_ORDER)};
    static const uint32_t zeros[ITEMS];
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    uint32_t count = 5000;
    ur_event_handle_t last;
    increment_buffer(queues[0], buffer, ITEMS, NULL, NULL);
    OK(urQueueFinish(queues[0]));
    size_t before = heap_bytes();
    for (uint32_t i = 2; i < count; i++)
        increment_buffer(queues[0], buffer, ITEMS, NULL, NULL);
    increment_buffer(queues[0], buffer, ITEMS, NULL, &last);
    OK(urEnqueueEventsWait(queues[1], 1, &last, NULL));
    assert_buffer(queues[1], buffer, count);
    assert_true(heap_bytes() < before + SLACK);
    OK(urEventRelease(last));
    OK(urMemRelease(buffer));
    fixture_end_queue(queues[0]);
    fixture_end_queue(queues[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_without_events_leave_nothing),
        cmocka_unit_test(a_long_chain_behind_a_host_task),
        cmocka_unit_test(a_long_chain_behind_a_failure),
        cmocka_unit_test(a_long_chain_of_host_tasks),
        cmocka_unit_test(a_buffer_that_is_never_waited_for_keeps_a_short_history),
    };
    return RUN(tests);
}
