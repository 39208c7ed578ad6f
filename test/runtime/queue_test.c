/* Order in queues, events and their times, launches, and native commands. */
#include "test/runtime/kernels.h"

enum { SLOW = 200000 };

static ur_kernel_handle_t slowly_set(uint32_t value)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "slowly_set");
    OK(urKernelSetArgValue(kernel, 1, sizeof value, NULL, &value));
    OK(urKernelSetArgValue(kernel, 2, sizeof value, NULL, &(uint32_t){SLOW}));
    return kernel;
}

static void set_slowly(ur_queue_handle_t queue, uint32_t *values, uint32_t value,
                       ur_event_handle_t *done)
{
    ur_kernel_handle_t kernel = slowly_set(value);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    fixture_launch(queue, kernel, ITEMS, NULL, done);
    OK(urKernelRelease(kernel));
}

TEST(a_barrier_orders_an_out_of_order_queue)
{
    enum { ARRAYS = 5 };
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER);
    uint32_t *values[ARRAYS];
    for (uint32_t i = 0; i < ARRAYS; i++)
        values[i] = fixture_shared(0, ITEMS, 0);
    for (uint32_t i = 0; i < ARRAYS; i++)
        set_slowly(queue, values[i], i, NULL);
    OK(urEnqueueEventsWaitWithBarrier(queue, 0, NULL, NULL));
    for (uint32_t i = 0; i < ARRAYS; i++)
        multiply_add(queue, values[i], 10, 1, NULL, NULL);
    ur_event_handle_t all;
    OK(urEnqueueEventsWait(queue, 0, NULL, &all));
    fixture_end_event(all);
    for (uint32_t i = 0; i < ARRAYS; i++) {
        assert_all(values[i], ITEMS, (10 * i) + 1);
        fixture_free(values[i]);
    }
    fixture_end_queue(queue);
}

TEST(a_map_waits_for_the_kernel_before_it)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_mem_handle_t buffer = fixture_buffer(BYTES, NULL);
    ur_kernel_handle_t kernel = slowly_set(77);
    OK(urKernelSetArgMemObj(kernel, 0, NULL, buffer));
    fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    void *mapped;
    OK(urEnqueueMemBufferMap(queue, buffer, true, UR_MAP_FLAG_READ, 0, BYTES, 0, NULL, NULL,
                             &mapped));
    assert_all(mapped, ITEMS, 77);
    OK(urEnqueueMemUnmap(queue, buffer, mapped, 0, NULL, NULL));
    fixture_end_queue(queue);
    OK(urKernelRelease(kernel));
    OK(urMemRelease(buffer));
}

TEST(an_event_outlives_its_queue_and_context)
{
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    ur_event_handle_t event;
    uint32_t from = 5, to = 0;
    OK(urContextCreate(1, fixture.devices, NULL, &context));
    OK(urQueueCreate(context, fixture.devices[0], NULL, &queue));
    OK(urEnqueueUSMMemcpy(queue, false, &to, &from, sizeof to, 0, NULL, &event));
    OK(urContextRelease(context));
    OK(urQueueRelease(queue));
    fixture_end_event(event);
    assert_int_equal(to, 5);
}

static uint64_t time_of(ur_event_handle_t event, ur_profiling_info_t which)
{
    uint64_t time = 0;
    OK(urEventGetProfilingInfo(event, which, sizeof time, &time, NULL));
    return time;
}

static void do_nothing(void *data)
{
    (void)data;
}

TEST(times_follow_the_order_of_commands)
{
    ur_queue_handle_t queue = fixture_queue(0, UR_QUEUE_FLAG_PROFILING_ENABLE);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    uint64_t before;
    OK(urDeviceGetGlobalTimestamps(fixture.devices[0], &before, NULL));
    ur_event_handle_t events[4];
    set_slowly(queue, values, 1, &events[0]);
    OK(urEnqueueTimestampRecordingExp(queue, false, 0, NULL, &events[1]));
    set_slowly(queue, values, 2, &events[2]);
    OK(urEnqueueHostTaskExp(queue, do_nothing, NULL, NULL, 0, NULL, &events[3]));
    OK(urQueueFinish(queue));

    for (size_t i = 0; i < US_COUNT(events); i++) {
        assert_true(before <= time_of(events[i], UR_PROFILING_INFO_COMMAND_QUEUED));
        for (int step = UR_PROFILING_INFO_COMMAND_QUEUED; step < UR_PROFILING_INFO_COMMAND_COMPLETE;
             step++)
            assert_true(time_of(events[i], step) <= time_of(events[i], step + 1));
    }
    assert_true(time_of(events[0], UR_PROFILING_INFO_COMMAND_START) <
                time_of(events[0], UR_PROFILING_INFO_COMMAND_END));
    assert_true(time_of(events[0], UR_PROFILING_INFO_COMMAND_END) <
                time_of(events[2], UR_PROFILING_INFO_COMMAND_END));
    for (size_t i = 0; i < US_COUNT(events); i++)
        OK(urEventRelease(events[i]));
    fixture_end_queue(queue);
    fixture_free(values);
}

TEST(only_a_profiled_queue_has_times)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_event_handle_t plain, stamp;
    uint64_t time;
    OK(urEnqueueEventsWait(queue, 0, NULL, &plain));
    OK(urEnqueueTimestampRecordingExp(queue, true, 0, NULL, &stamp));
    FAILS(urEventGetProfilingInfo(plain, UR_PROFILING_INFO_COMMAND_END, sizeof time, &time, NULL),
          PROFILING_INFO_NOT_AVAILABLE, "PROFILING_ENABLE");
    assert_int_not_equal(time_of(stamp, UR_PROFILING_INFO_COMMAND_END), 0);
    fixture_end_event(plain);
    fixture_end_event(stamp);
    fixture_end_queue(queue);
}

typedef struct {
    uint32_t *values, seen;
} sighting;

static void look(ur_event_handle_t event, ur_execution_info_t status, void *data)
{
    (void)event, (void)status;
    sighting *self = data;
    self->seen = self->values[0];
}

TEST(many_callbacks_each_see_their_result)
{
    enum { COUNT = 100 };
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_event_handle_t events[COUNT];
    sighting sightings[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        sightings[i] = (sighting){fixture_shared(0, ITEMS, i), 0};
    for (uint32_t i = 0; i < COUNT; i++) {
        increment(queue, sightings[i].values, NULL, &events[i]);
        OK(urEventSetCallback(events[i], UR_EXECUTION_INFO_COMPLETE, look, &sightings[i]));
    }
    for (uint32_t i = 0; i < COUNT; i++) {
        fixture_end_event(events[i]);
        assert_int_equal(sightings[i].seen, i + 1);
        fixture_free(sightings[i].values);
    }
    fixture_end_queue(queue);
}

TEST(local_arguments_stay_apart_when_one_is_resized)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "reverse");
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    OK(urKernelSetArgLocal(kernel, 2, BYTES, NULL));
    for (size_t group = 5; group <= ITEMS; group *= 10) {
        for (uint32_t i = 0; i < ITEMS; i++)
            values[i] = i;
        OK(urKernelSetArgLocal(kernel, 1, group * sizeof *values, NULL));
        OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &(size_t){ITEMS}, &group, 0, NULL, 0, NULL,
                                 NULL));
        OK(urQueueFinish(queue));
        for (size_t i = 0; i < ITEMS; i++)
            assert_int_equal(values[i], 1000 + (i - (i % group)) + (group - 1 - (i % group)));
    }
    OK(urKernelRelease(kernel));
    fixture_end_queue(queue);
    fixture_free(values);
}

TEST(ranges_with_offsets_required_groups_and_no_items)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_kernel_handle_t fixed = fixture_kernel(kernels, "fixed_group"), adder = increment_of(values);
    OK(urKernelSetArgPointer(fixed, 0, NULL, values));
    OK(urEnqueueKernelLaunch(queue, fixed, 2, NULL, (size_t[]){8, 4}, NULL, 0, NULL, 0, NULL,
                             NULL));
    OK(urEnqueueKernelLaunch(queue, adder, 1, &(size_t){90}, &(size_t){10}, NULL, 0, NULL, 0, NULL,
                             NULL));
    fixture_launch(queue, adder, 0, NULL, NULL);
    fixture_end_queue(queue);
    assert_all(values, 32, 42);
    assert_all(values + 32, 58, 0);
    assert_all(values + 90, 10, 1);
    OK(urKernelRelease(fixed));
    OK(urKernelRelease(adder));
    fixture_free(values);
}

TEST(a_cooperative_launch_is_held_to_the_suggested_count)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "increment");
    size_t group = 16;
    uint32_t most = 0;
    OK(urKernelSuggestMaxCooperativeGroupCount(kernel, fixture.devices[0], 1, &group, 0, &most));
    assert_true(most >= 1);
    size_t items = most * group, too_many = items + group;
    uint32_t *values = fixture_shared(0, too_many, 1);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    ur_kernel_launch_property_t together = {UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
                                            {.cooperative = 1}};
    FAILS(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &too_many, &group, 1, &together, 0, NULL,
                                NULL),
          OUT_OF_RESOURCES, "at the same time");
    OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &items, &group, 1, &together, 0, NULL, NULL));
    fixture_end_queue(queue);
    assert_all(values, items, 2);
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

static void triple_on_the_host(ur_queue_handle_t queue, void *values)
{
    (void)queue;
    for (int i = 0; i < ITEMS; i++)
        ((uint32_t *)values)[i] *= 3;
}

/* The GPU backends have their own tests, in their own native API. */
TEST(a_native_command_runs_between_its_neighbours)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_native_handle_t native;
    OK(urQueueGetNativeHandle(queue, NULL, &native));
    bool is_native_api_the_host = native == (ur_native_handle_t)queue;
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    if (is_native_api_the_host) {
        set_slowly(queue, values, 2, NULL);
        OK(urEnqueueNativeCommandExp(queue, triple_on_the_host, values, 0, NULL, NULL, 0, NULL,
                                     NULL));
        increment(queue, values, NULL, NULL);
        OK(urQueueFinish(queue));
        assert_all(values, ITEMS, 7);
    }
    fixture_end_queue(queue);
    fixture_free(values);
    if (!is_native_api_the_host)
        skip();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_barrier_orders_an_out_of_order_queue),
        cmocka_unit_test(a_map_waits_for_the_kernel_before_it),
        cmocka_unit_test(an_event_outlives_its_queue_and_context),
        cmocka_unit_test(times_follow_the_order_of_commands),
        cmocka_unit_test(only_a_profiled_queue_has_times),
        cmocka_unit_test(many_callbacks_each_see_their_result),
        cmocka_unit_test(local_arguments_stay_apart_when_one_is_resized),
        cmocka_unit_test(ranges_with_offsets_required_groups_and_no_items),
        cmocka_unit_test(a_cooperative_launch_is_held_to_the_suggested_count),
        cmocka_unit_test(a_native_command_runs_between_its_neighbours),
    };
    return RUN(tests);
}
