/* Rules that a lenient driver hides, checked on the calls themselves through the loader's tracing
 * layer. Runs on hardware too. */
#include "test/common/fixture.h"

#include <level_zero/layers/zel_tracing_api.h>
#include <stdlib.h>

#define ZE(call) assert_int_equal(call, ZE_RESULT_SUCCESS)
#define TRACER(name, call)                                                                    \
    static void name(ze_##call##_params_t *given, __attribute__((unused)) ze_result_t result, \
                     __attribute__((unused)) void *user, __attribute__((unused)) void **instance)

static zel_tracer_handle_t tracer;
static ur_program_handle_t program;

static struct {
    ze_event_handle_t launch_event;
    bool waited_for_launch, first_argument_is_null;
    ze_command_list_handle_t fill_list;
} seen;

TRACER(note_launch, command_list_append_launch_kernel)
{
    seen.launch_event = *given->phSignalEvent;
    seen.waited_for_launch = false;
}

TRACER(note_wait, event_host_synchronize)
{
    seen.waited_for_launch |= *given->phEvent == seen.launch_event;
}

TRACER(note_argument, kernel_set_argument_value)
{
    if (*given->pargIndex == 0)
        seen.first_argument_is_null = !*given->ppArgValue;
}

TRACER(note_fill, command_list_append_memory_fill)
{
    seen.fill_list = *given->phCommandList;
}

static ur_kernel_handle_t kernel_of(const char *name, const uint32_t *values)
{
    ur_kernel_handle_t kernel = fixture_kernel(program, name);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    return kernel;
}

TEST(a_queue_waits_for_the_event_of_a_kernel_that_prints)
{
    ur_kernel_handle_t kernel = kernel_of("greet", NULL);
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER);
    fixture_launch(queue, kernel, 1, NULL, NULL);
    OK(urQueueFinish(queue));
    assert_true(seen.waited_for_launch);

    ur_exp_command_buffer_desc_t desc = {.stype = UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC};
    ur_exp_command_buffer_handle_t buffer = NULL;
    OK(urCommandBufferCreateExp(fixture.context, fixture.devices[0], &desc, &buffer));
    OK(urCommandBufferAppendKernelLaunchExp(buffer, kernel, 1, &(size_t){0}, &(size_t){1}, NULL, 0,
                                            NULL, 0, NULL, 0, NULL, NULL, NULL, NULL));
    OK(urCommandBufferFinalizeExp(buffer));
    seen.waited_for_launch = false;
    OK(urEnqueueCommandBufferExp(queue, buffer, 0, NULL, NULL));
    fixture_end_queue(queue);
    assert_true(seen.waited_for_launch);
    OK(urCommandBufferReleaseExp(buffer));
    OK(urKernelRelease(kernel));
}

TEST(a_null_pointer_is_passed_as_no_value)
{
    uint32_t *value = fixture_shared(0, 1, 0);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    for (int is_null = 0; is_null < 2; is_null++) {
        ur_kernel_handle_t kernel = kernel_of("greet", is_null ? NULL : value);
        fixture_launch(queue, kernel, 1, NULL, NULL);
        assert_int_equal(seen.first_argument_is_null, is_null);
        OK(urKernelRelease(kernel));
    }
    fixture_end_queue(queue);
    fixture_free(value);
}

TEST(shared_memory_of_an_unlinked_device_is_filled_by_that_device)
{
    int is_linked = 1;
    if (fixture.device_count > 1)
        OK(urUsmP2PPeerAccessGetInfoExp(fixture.devices[0], fixture.devices[1],
                                        UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT, sizeof is_linked,
                                        &is_linked, NULL));
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_native_handle_t own_list = 0;
    OK(urQueueGetNativeHandle(queue, NULL, &own_list));
    for (uint32_t owner = 0; owner < 2; owner++) {
        uint32_t *values = fixture_shared(owner, 4, 0);
        OK(urEnqueueUSMFill(queue, values, 4, &(uint32_t){7}, 16, 0, NULL, NULL));
        OK(urQueueFinish(queue));
        assert_all(values, 4, 7);
        assert_int_equal((ur_native_handle_t)seen.fill_list == own_list, owner == 0 || is_linked);
        fixture_free(values);
    }
    fixture_end_queue(queue);
}

static int set_up(void **state)
{
    setenv("ZE_ENABLE_TRACING_LAYER", "1", 1);
    int result = fixture_open(state);
    program = fixture_program(US_KERNEL_DIR "/calls.spv");
    zel_core_callbacks_t callbacks = {
        .CommandList = {.pfnAppendLaunchKernelCb = note_launch, .pfnAppendMemoryFillCb = note_fill},
        .Event.pfnHostSynchronizeCb = note_wait,
        .Kernel.pfnSetArgumentValueCb = note_argument};
    ZE(zelTracerCreate(&(zel_tracer_desc_t){ZEL_STRUCTURE_TYPE_TRACER_DESC, .pUserData = &seen},
                       &tracer));
    ZE(zelTracerSetPrologues(tracer, &callbacks));
    ZE(zelTracerSetEnabled(tracer, true));
    return result;
}

static int tear_down(void **state)
{
    ZE(zelTracerSetEnabled(tracer, false));
    ZE(zelTracerDestroy(tracer));
    OK(urProgramRelease(program));
    return fixture_close(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_waits_for_the_event_of_a_kernel_that_prints),
        cmocka_unit_test(a_null_pointer_is_passed_as_no_value),
        cmocka_unit_test(shared_memory_of_an_unlinked_device_is_filled_by_that_device),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
