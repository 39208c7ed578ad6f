/* Threads that launch kernels and read the results back, on their own queues and on one. */
#include "test/runtime/kernels.h"

enum { THREADS = 8, LAUNCHES = 6 };

static struct {
    ur_queue_handle_t shared_queue; /* NULL for a queue per thread */
    ur_queue_flags_t flags;
    bool with_events;
} plan;

static void launch_and_read(unsigned thread)
{
    ur_queue_handle_t queue =
        plan.shared_queue ? plan.shared_queue : fixture_queue(thread, plan.flags);
    uint32_t *values = fixture_shared(thread, ITEMS, 1), results[ITEMS];
    ur_kernel_handle_t kernel = increment_of(values);
    ur_event_handle_t last = NULL;
    for (int i = 0; i < LAUNCHES; i++) {
        ur_event_handle_t before = last;
        fixture_launch(queue, kernel, ITEMS, before, plan.with_events ? &last : NULL);
        if (before)
            OK(urEventRelease(before));
    }
    OK(urEnqueueUSMMemcpy(queue, true, results, values, BYTES, last != NULL, last ? &last : NULL,
                          NULL));
    assert_all(results, ITEMS, 1 + LAUNCHES);

    if (last)
        OK(urEventRelease(last));
    OK(urKernelRelease(kernel));
    fixture_free(values);
    if (!plan.shared_queue)
        OK(urQueueRelease(queue));
}

static void run(bool share_queue, ur_queue_flags_t flags, bool with_events)
{
    plan.shared_queue = share_queue ? fixture_queue(0, flags) : NULL;
    plan.flags = flags;
    plan.with_events = with_events;
    fixture_in_threads(THREADS, launch_and_read);
    if (share_queue)
        fixture_end_queue(plan.shared_queue);
}

/* This comes first, so that the threads also make the kernel's first launch together. */
TEST(own_queues_without_events)
{
    run(false, IN_ORDER, false);
}

TEST(own_queues_with_events)
{
    run(false, IN_ORDER, true);
    run(false, OUT_OF_ORDER, true);
}

TEST(one_queue_without_events)
{
    run(true, IN_ORDER, false);
}

TEST(one_queue_with_events)
{
    run(true, IN_ORDER, true);
    run(true, OUT_OF_ORDER, true);
}

static ur_mem_handle_t whole;

static void work_on_a_part(unsigned thread)
{
    ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, (size_t)thread * 512,
                                 BYTES};
    ur_mem_handle_t part;
    OK(urMemBufferPartition(whole, 0, UR_BUFFER_CREATE_TYPE_REGION, &region, &part));
    for (unsigned i = 0; i < LAUNCHES; i++) {
        ur_queue_handle_t queue = fixture_queue(thread + i, IN_ORDER);
        increment_buffer(queue, part, ITEMS, NULL, NULL);
        assert_buffer(queue, part, i + 1);
        OK(urQueueRelease(queue));
    }
    OK(urMemRelease(part));
}

TEST(parts_of_one_buffer_move_between_devices)
{
    static const char zeros[THREADS * 512];
    whole = fixture_buffer(sizeof zeros, zeros);
    fixture_in_threads(THREADS, work_on_a_part);
    OK(urMemRelease(whole));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(own_queues_without_events),
        cmocka_unit_test(own_queues_with_events),
        cmocka_unit_test(one_queue_without_events),
        cmocka_unit_test(one_queue_with_events),
        cmocka_unit_test(parts_of_one_buffer_move_between_devices),
    };
    return RUN(tests);
}
