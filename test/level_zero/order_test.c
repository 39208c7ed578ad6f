/* The simulated driver gives all the order that the specification promises, and no more. */
#include "test/level_zero/plain.h"

#include <stdlib.h>

/* What stands between two launches that add to the same values. */
static enum {
    NOTHING,
    BARRIER,
    EVENT,
    BARRIER_FOR_ANOTHER_EVENT,
    STALE_EVENT,
    EVENT_RESET_BY_DEVICE,
} between;

static void two_launches(void)
{
    uint32_t *values = shared_values();
    ze_kernel_handle_t kernel = increment_of(0, values);
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    ze_event_handle_t first = event(), other = event();
    OK(zeEventHostSignal(other));
    if (between >= STALE_EVENT)
        OK(zeEventHostSignal(first));
    if (between == EVENT_RESET_BY_DEVICE)
        OK(zeCommandListAppendEventReset(list, first));
    OK(launch(list, kernel, NULL, first));
    if (between == BARRIER)
        OK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    if (between == BARRIER_FOR_ANOTHER_EVENT)
        OK(zeCommandListAppendBarrier(list, NULL, 1, &other));
    OK(launch(list, kernel, between == EVENT || between >= STALE_EVENT ? first : NULL, NULL));
    finish(list);
    REQUIRE(all_are(values, 2));
}

TEST(barriers_and_events_order_a_list)
{
    const int ways[] = {BARRIER, EVENT, EVENT_RESET_BY_DEVICE};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        between = ways[i];
        expect_silence(two_launches, "");
        expect_silence(two_launches, "SEED=5");
    }
}

TEST(nothing_else_does)
{
    const int ways[] = {NOTHING, BARRIER_FOR_ANOTHER_EVENT, STALE_EVENT};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        between = ways[i];
        expect_finding(two_launches, "", "command-race", "kernel increment");
    }
}

/* Exits with the value of the fill that ran last. */
static void two_fills(void)
{
    uint32_t *values = shared_values();
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    for (uint32_t value = 10; value <= 11; value++)
        OK(zeCommandListAppendMemoryFill(list, values, &value, sizeof value, BYTES, NULL, 0, NULL));
    finish(list);
    exit((int)values[0]);
}

TEST(a_seed_really_reorders)
{
    bool reordered = false;
    char options[] = "CHECK=none SEED=1";
    for (char *seed = &options[sizeof options - 2]; *seed <= '9' && !reordered; ++*seed)
        reordered = in_child(two_fills, options)->status == 10;
    assert_true(reordered);
}

/* The second list waits before anything has signalled, and its launch has no wait of its own. */
static void wait_before_signal(void)
{
    uint32_t *values = shared_values(), *unrelated = shared_values();
    ze_command_list_handle_t early = immediate_list(1, COMPUTE), late = immediate_list(0, COMPUTE);
    ze_event_handle_t start = event(), first = event(), second = event();
    OK(launch(early, increment_of(1, unrelated), first, NULL));
    OK(launch(early, increment_of(1, values), NULL, second));
    OK(launch(late, increment_of(0, values), start, first));
    GIVES(zeEventHostSynchronize(second, 1000000), NOT_READY);
    OK(zeEventHostSignal(start));
    while (zeEventQueryStatus(second) == ZE_RESULT_NOT_READY) {
    }
    REQUIRE(all_are(values, 2));
}

TEST(a_wait_holds_back_all_that_follows_it)
{
    expect_silence(wait_before_signal, "");
    expect_silence(wait_before_signal, "SEED=2");
}

static void reset_after_a_later_wait(void)
{
    uint32_t *values = shared_values();
    ze_kernel_handle_t kernel = increment_of(0, values);
    ze_command_list_handle_t resets = immediate_list(0, COMPUTE),
                             waits = immediate_list(0, COMPUTE);
    ze_event_handle_t reused = event(), has_waited = event();
    OK(launch(resets, kernel, NULL, reused));
    OK(zeCommandListAppendWaitOnEvents(resets, 1, &has_waited));
    OK(zeCommandListAppendEventReset(resets, reused));
    OK(zeEventHostSynchronize(reused, UINT64_MAX));
    OK(launch(waits, kernel, reused, has_waited));
    finish(resets);
    GIVES(zeEventQueryStatus(reused), NOT_READY);
    REQUIRE(all_are(values, 2));
}

/* Two lists take turns through the same two events. All of one is submitted before the other. */
static void ping_pong(void)
{
    enum { ROUNDS = 3 };
    uint32_t *values = shared_values();
    ze_kernel_handle_t kernel = increment_of(0, values);
    ze_command_list_handle_t lists[] = {immediate_list(0, COMPUTE), immediate_list(0, COMPUTE)};
    ze_event_handle_t turns[] = {event(), event()};
    for (int side = 0; side < 2; side++)
        for (int round = 0; round < ROUNDS; round++) {
            OK(zeCommandListAppendWaitOnEvents(lists[side], 1, &turns[side]));
            OK(zeCommandListAppendEventReset(lists[side], turns[side]));
            OK(launch(lists[side], kernel, NULL, turns[!side]));
        }
    OK(zeEventHostSignal(turns[1]));
    finish(lists[0]);
    REQUIRE(all_are(values, 2 * ROUNDS));
}

TEST(events_change_when_a_list_gets_there)
{
    expect_silence(reset_after_a_later_wait, "");
    expect_silence(ping_pong, "");
    expect_silence(ping_pong, "SEED=3");
}

static void replay(void)
{
    uint32_t *values = shared_values();
    ze_kernel_handle_t kernel = kernel_of(module_of(0, "kernels.spv"), "add", values);
    ze_command_list_handle_t list = regular_list(0);
    ze_command_queue_handle_t queue = command_queue(0);
    ze_event_handle_t first = event();
    ze_fence_handle_t fence = NULL;
    OK(zeFenceCreate(queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC}, &fence));
    OK(zeKernelSetArgumentValue(kernel, 1, 4, &(uint32_t){1}));
    OK(launch(list, kernel, NULL, first));
    OK(zeKernelSetArgumentValue(kernel, 1, 4, &(uint32_t){10}));
    OK(launch(list, kernel, first, NULL));
    OK(zeCommandListAppendEventReset(list, first));
    OK(zeCommandListClose(list));
    REQUIRE(all_are(values, 0));
    for (uint32_t run = 1; run <= 3; run++) {
        GIVES(zeFenceQueryStatus(fence), NOT_READY);
        OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
        OK(zeFenceHostSynchronize(fence, UINT64_MAX));
        OK(zeFenceReset(fence));
        REQUIRE(all_are(values, 11 * run));
    }
    OK(zeFenceDestroy(fence));
    OK(zeCommandListDestroy(list));
    OK(zeCommandQueueDestroy(queue));
    OK(zeKernelDestroy(kernel));
}

TEST(a_regular_list_keeps_its_arguments_and_runs_again)
{
    expect_silence(replay, "");
}

static void read_early(void)
{
    volatile uint32_t *values = shared_values();
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    OK(launch(list, increment_of(0, (uint32_t *)values), NULL, NULL));
    (void)values[3];
    finish(list);
}

TEST(the_engine_checks_the_host_too)
{
    expect_finding(read_early, "", "host-race", "kernel increment");
}

static uint64_t ticks_between(uint64_t start, uint64_t end, uint32_t bits)
{
    return (end - start) & ((UINT64_C(1) << bits) - 1);
}

static void timestamps(void)
{
    ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    OK(zeDeviceGetProperties(devices[0], &device));
    uint32_t bits = device.kernelTimestampValidBits;
    REQUIRE(bits < device.timestampValidBits && device.timestampValidBits < 64);
    uint64_t host = 0, before = 0, after = 0;
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    ze_event_handle_t done = event();
    ze_kernel_timestamp_result_t asked, *written = (void *)shared_values();
    uint64_t *written_last = (void *)shared_values();
    GIVES(zeEventQueryKernelTimestamp(done, &asked), NOT_READY);
    OK(zeDeviceGetGlobalTimestamps(devices[0], &host, &before));
    OK(launch(list, increment_of(0, shared_values()), NULL, done));
    OK(zeCommandListAppendQueryKernelTimestamps(list, 1, &done, written, NULL, NULL, 1, &done));
    OK(zeCommandListAppendWriteGlobalTimestamp(list, written_last, NULL, 0, NULL));
    finish(list);
    OK(zeDeviceGetGlobalTimestamps(devices[0], &host, &after));
    OK(zeEventQueryKernelTimestamp(done, &asked));
    REQUIRE(written->global.kernelEnd == asked.global.kernelEnd);
    const uint64_t in_turn[] = {asked.global.kernelStart, asked.global.kernelEnd, *written_last,
                                after};
    for (size_t i = 0; i < 3; i++)
        REQUIRE(ticks_between(before, in_turn[i], bits) <=
                ticks_between(before, in_turn[i + 1], bits));
}

TEST(timestamps_are_narrow_and_in_turn)
{
    expect_silence(timestamps, "");
    expect_silence(timestamps, "SEED=1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(barriers_and_events_order_a_list),
        cmocka_unit_test(nothing_else_does),
        cmocka_unit_test(a_seed_really_reorders),
        cmocka_unit_test(a_wait_holds_back_all_that_follows_it),
        cmocka_unit_test(events_change_when_a_list_gets_there),
        cmocka_unit_test(a_regular_list_keeps_its_arguments_and_runs_again),
        cmocka_unit_test(the_engine_checks_the_host_too),
        cmocka_unit_test(timestamps_are_narrow_and_in_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
