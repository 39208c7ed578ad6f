/* A chain of steps, each a kernel that adds 1 and then a copy into the next step's memory. */
#include "test/runtime/kernels.h"

#include <time.h>

enum { STEPS = 50, DEVICES = 8 };

typedef enum { BY_LAST_EVENT, BY_LAST_QUEUE } ending;

static uint32_t *memory[STEPS];
static ur_event_handle_t added[STEPS];

static void allocate(uint32_t steps, uint32_t devices)
{
    for (uint32_t i = 0; i < steps; i++)
        memory[i] = fixture_shared(i % devices, ITEMS, 1);
}

/* Returns the last step's event, if there are events. */
static ur_event_handle_t enqueue(const ur_queue_handle_t *queues, uint32_t devices, uint32_t steps,
                                 bool with_events)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "increment");
    ur_event_handle_t copied = NULL;
    for (uint32_t i = 0; i < steps; i++) {
        ur_queue_handle_t queue = queues[i % devices];
        added[i] = NULL;
        OK(urKernelSetArgPointer(kernel, 0, NULL, memory[i]));
        fixture_launch(queue, kernel, ITEMS, copied, with_events ? &added[i] : NULL);
        if (copied)
            OK(urEventRelease(copied));
        if (i + 1 < steps)
            OK(urEnqueueUSMMemcpy(queue, false, memory[i + 1], memory[i], BYTES, with_events,
                                  with_events ? &added[i] : NULL, with_events ? &copied : NULL));
    }
    OK(urKernelRelease(kernel));
    return added[steps - 1];
}

static void check_and_free(uint32_t steps)
{
    for (uint32_t i = 0; i < steps; i++) {
        assert_all(memory[i], ITEMS, i + 2);
        fixture_free(memory[i]);
        if (added[i])
            OK(urEventRelease(added[i]));
    }
}

static void on_one_queue(ur_queue_flags_t flags, bool with_events)
{
    ur_queue_handle_t queue = fixture_queue(0, flags);
    allocate(STEPS, 1);
    ur_event_handle_t last = enqueue(&queue, 1, STEPS, with_events);
    OK(last ? urEventWait(1, &last) : urQueueFinish(queue));
    check_and_free(STEPS);
    OK(urQueueRelease(queue));
}

TEST(in_order_without_events)
{
    on_one_queue(IN_ORDER, false);
}

TEST(in_order_with_events)
{
    on_one_queue(IN_ORDER, true);
}

TEST(out_of_order_with_events)
{
    on_one_queue(OUT_OF_ORDER, true);
}

static void *poll_step(void *event)
{
    uint32_t step = (uint32_t)((ur_event_handle_t *)event - added);
    while (fixture_status(added[step]) != UR_EVENT_STATUS_COMPLETE)
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    assert_all(memory[step], ITEMS, step + 2);
    return NULL;
}

static void over_devices(ur_queue_flags_t flags, ending how)
{
    ur_queue_handle_t queues[DEVICES];
    for (uint32_t i = 0; i < DEVICES; i++)
        queues[i] = fixture_queue(i, flags);
    allocate(STEPS, DEVICES);
    ur_event_handle_t last = enqueue(queues, DEVICES, STEPS, true);
    pthread_t pollers[STEPS];
    for (uint32_t i = 0; i < STEPS; i++)
        assert_int_equal(pthread_create(&pollers[i], NULL, poll_step, (void *)&added[i]), 0);

    OK(how == BY_LAST_EVENT ? urEventWait(1, &last) : urQueueFinish(queues[(STEPS - 1) % DEVICES]));
    for (uint32_t i = 0; i < STEPS; i++)
        assert_all(memory[i], ITEMS, i + 2);
    for (uint32_t i = 0; i < STEPS; i++)
        pthread_join(pollers[i], NULL);
    check_and_free(STEPS);
    for (uint32_t i = 0; i < DEVICES; i++)
        OK(urQueueRelease(queues[i]));
}

TEST(over_devices_waiting_for_the_last_event)
{
    over_devices(IN_ORDER, BY_LAST_EVENT);
    over_devices(OUT_OF_ORDER, BY_LAST_EVENT);
}

TEST(over_devices_finishing_the_last_queue)
{
    over_devices(IN_ORDER, BY_LAST_QUEUE);
    over_devices(OUT_OF_ORDER, BY_LAST_QUEUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_order_without_events),
        cmocka_unit_test(in_order_with_events),
        cmocka_unit_test(out_of_order_with_events),
        cmocka_unit_test(over_devices_waiting_for_the_last_event),
        cmocka_unit_test(over_devices_finishing_the_last_queue),
    };
    return RUN(tests);
}
