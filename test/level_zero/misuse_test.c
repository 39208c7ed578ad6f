/* The simulated driver refuses and reports what the specification forbids. Where a scenario goes
 * on after the refusal, it does the same thing rightly, which must pass. */
#include "test/level_zero/plain.h"

#include <pthread.h>

#define REFUSED(call) REQUIRE((call) != ZE_RESULT_SUCCESS)

/* A test of the scenario that follows. */
#define MISUSE_ON(options, name, text)                                \
    static void name##_scenario(void);                                \
    TEST(name)                                                        \
    {                                                                 \
        expect_finding(name##_scenario, options, "api-misuse", text); \
    }                                                                 \
    static void name##_scenario(void)
#define MISUSE(name, text) MISUSE_ON("", name, text)

/* The signal has been seen, but not that the wait for it has passed. */
MISUSE(reset_under_a_waiter, "the device may still use this event")
{
    ze_command_list_handle_t first = immediate_list(0, COMPUTE), second = immediate_list(1, COPY);
    ze_event_handle_t link = event();
    OK(zeCommandListAppendSignalEvent(first, link));
    OK(zeCommandListAppendWaitOnEvents(second, 1, &link));
    OK(zeEventHostSynchronize(link, UINT64_MAX));
    REFUSED(zeEventHostReset(link));
    finish(second);
    OK(zeEventHostReset(link));
}

MISUSE(destroy_an_event_in_flight, "zeEventDestroy by the host at")
{
    ze_event_handle_t done = event();
    OK(zeCommandListAppendSignalEvent(immediate_list(0, COMPUTE), done));
    REFUSED(zeEventDestroy(done));
    OK(zeEventHostSynchronize(done, UINT64_MAX));
    OK(zeEventDestroy(done));
}

MISUSE(use_a_destroyed_event, "this event has been destroyed")
{
    ze_event_handle_t gone = event();
    OK(zeEventDestroy(gone));
    REFUSED(zeEventQueryStatus(gone));
}

MISUSE(wait_for_a_hidden_event, "not visible to the host")
{
    REFUSED(zeEventQueryStatus(event_of(0, ZE_EVENT_SCOPE_FLAG_HOST)));
}

MISUSE(wait_without_host_scope, "scope does not show the host")
{
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    uint32_t *targets[] = {device_values(0), shared_values()};
    for (size_t i = 0; i < 2; i++) {
        ze_event_handle_t done =
            event_of(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, ZE_EVENT_SCOPE_FLAG_DEVICE);
        OK(zeCommandListAppendMemoryFill(list, targets[i], "", 1, BYTES, done, 0, NULL));
        REQUIRE((zeEventHostSynchronize(done, UINT64_MAX) == ZE_RESULT_SUCCESS) == (i == 0));
    }
}

MISUSE(time_an_untimed_event, "keeps no timestamps")
{
    ze_kernel_timestamp_result_t times;
    REFUSED(zeEventQueryKernelTimestamp(event_of(ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 0), &times));
}

MISUSE(destroy_a_kernel_in_flight, "may still use this kernel")
{
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    ze_kernel_handle_t kernel = increment_of(0, shared_values());
    OK(launch(list, kernel, NULL, NULL));
    REFUSED(zeKernelDestroy(kernel));
    finish(list);
    OK(zeKernelDestroy(kernel));
}

MISUSE(destroy_a_module_before_its_kernel, "created from this module still exist")
{
    ze_module_handle_t module = module_of(0, "kernels.spv");
    ze_kernel_handle_t kernel = kernel_of(module, "count", NULL);
    REFUSED(zeModuleDestroy(module));
    OK(zeKernelDestroy(kernel));
    OK(zeModuleDestroy(module));
}

MISUSE(submit_a_list_in_flight, "may still use this command list")
{
    ze_command_list_handle_t list = regular_list(0);
    ze_command_queue_handle_t queue = command_queue(0);
    OK(launch(list, increment_of(0, shared_values()), NULL, NULL));
    OK(zeCommandListClose(list));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    REFUSED(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
    OK(zeCommandQueueSynchronize(queue, UINT64_MAX));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL));
}

MISUSE(submit_an_open_list, "not closed")
{
    ze_command_list_handle_t list = regular_list(0);
    REFUSED(zeCommandQueueExecuteCommandLists(command_queue(0), 1, &list, NULL));
}

static ze_result_t fill(uint32_t ordinal, size_t offset, size_t pattern_size)
{
    static const char pattern[256];
    return zeCommandListAppendMemoryFill(immediate_list(0, ordinal),
                                         (char *)device_values(0) + offset, pattern, pattern_size,
                                         pattern_size, NULL, 0, NULL);
}

MISUSE(fill_with_an_odd_pattern, "12 bytes is not a power of two")
{
    REFUSED(fill(COMPUTE, 0, 12));
}

MISUSE(fill_past_the_engines_limit, "up to this engine's 4")
{
    REFUSED(fill(COPY, 0, 8));
    OK(fill(COMPUTE, 0, 8));
}

MISUSE(fill_at_an_odd_address, "not a multiple of the pattern's 8 bytes")
{
    REFUSED(fill(COMPUTE, 4, 8));
}

MISUSE(launch_on_a_copy_engine, "on a copy engine")
{
    REFUSED(launch(immediate_list(0, COPY), increment_of(0, shared_values()), NULL, NULL));
}

MISUSE(launch_on_another_device, "created for another device")
{
    REFUSED(launch(immediate_list(1, COMPUTE), increment_of(0, shared_values()), NULL, NULL));
}

MISUSE(launch_without_an_argument, "argument 1 of the kernel has no value")
{
    ze_kernel_handle_t kernel = kernel_of(module_of(0, "kernels.spv"), "add", shared_values());
    REFUSED(launch(immediate_list(0, COMPUTE), kernel, NULL, NULL));
}

MISUSE(follow_a_pointer_that_is_not_resident, "not resident")
{
    struct {
        uint32_t *values;
        uint64_t term;
    } view = {shared_values(), 3};
    ze_command_list_handle_t list = immediate_list(0, COMPUTE);
    ze_kernel_handle_t kernel = kernel_of(module_of(0, "kernels.spv"), "add_through", NULL);
    OK(zeKernelSetArgumentValue(kernel, 0, sizeof view, &view));
    REFUSED(launch(list, kernel, NULL, NULL));
    OK(zeContextMakeMemoryResident(context, devices[0], view.values, BYTES));
    OK(launch(list, kernel, NULL, NULL));
    finish(list);
    OK(zeContextEvictMemory(context, devices[0], view.values, BYTES));
    OK(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED));
    OK(launch(list, kernel, NULL, NULL));
    finish(list);
    REQUIRE(all_are(view.values, 6));
}

MISUSE_ON("MACHINE=pcie4", copy_over_a_missing_link, "device 0 cannot reach the memory of device 2")
{
    ze_command_list_handle_t list = immediate_list(0, COPY);
    REFUSED(zeCommandListAppendMemoryCopy(list, device_values(2), shared_values(), BYTES, NULL, 0,
                                          NULL));
    OK(zeCommandListAppendMemoryCopy(list, device_values(1), shared_values(), BYTES, NULL, 0,
                                     NULL));
}

MISUSE(free_twice, "not the start of a live allocation")
{
    uint32_t *values = device_values(0);
    OK(zeMemFree(context, values));
    REFUSED(zeMemFree(context, values));
}

static ze_command_list_handle_t shared_list;
static ze_event_handle_t release;

/* A synchronous list keeps a thread inside the call, so that the overlap is certain. Whichever
 * thread comes second is refused, and lets the other go. */
static void *append_or_release(void *unused)
{
    if (zeCommandListAppendWaitOnEvents(shared_list, 1, &release) != ZE_RESULT_SUCCESS)
        OK(zeEventHostSignal(release));
    return unused;
}

MISUSE(share_a_list_between_threads, "two threads use one command list")
{
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    OK(zeCommandListCreateImmediate(context, devices[0], &desc, &shared_list));
    release = event();
    pthread_t other;
    REQUIRE(pthread_create(&other, NULL, append_or_release, NULL) == 0);
    append_or_release(NULL);
    pthread_join(other, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reset_under_a_waiter),
        cmocka_unit_test(destroy_an_event_in_flight),
        cmocka_unit_test(use_a_destroyed_event),
        cmocka_unit_test(wait_for_a_hidden_event),
        cmocka_unit_test(wait_without_host_scope),
        cmocka_unit_test(time_an_untimed_event),
        cmocka_unit_test(destroy_a_kernel_in_flight),
        cmocka_unit_test(destroy_a_module_before_its_kernel),
        cmocka_unit_test(submit_a_list_in_flight),
        cmocka_unit_test(submit_an_open_list),
        cmocka_unit_test(fill_with_an_odd_pattern),
        cmocka_unit_test(fill_past_the_engines_limit),
        cmocka_unit_test(fill_at_an_odd_address),
        cmocka_unit_test(launch_on_a_copy_engine),
        cmocka_unit_test(launch_on_another_device),
        cmocka_unit_test(launch_without_an_argument),
        cmocka_unit_test(follow_a_pointer_that_is_not_resident),
        cmocka_unit_test(copy_over_a_missing_link),
        cmocka_unit_test(free_twice),
        cmocka_unit_test(share_a_list_between_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
