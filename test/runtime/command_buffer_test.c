/* Command buffers: sync points, replay, updates and events. */
#include "test/runtime/kernels.h"

typedef ur_exp_command_buffer_handle_t recording;
typedef ur_exp_command_buffer_sync_point_t point;

static recording begin(bool is_in_order)
{
    ur_exp_command_buffer_desc_t desc = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC, NULL, true,
                                         is_in_order, false};
    recording commands = NULL;
    OK(urCommandBufferCreateExp(fixture.context, fixture.devices[0], &desc, &commands));
    return commands;
}

/* Takes over the kernel. `after` may be NULL. */
static point append(recording commands, ur_kernel_handle_t kernel, const point *after,
                    ur_exp_command_buffer_command_handle_t *command)
{
    point own = 0;
    OK(urCommandBufferAppendKernelLaunchExp(commands, kernel, 1, &(size_t){0}, &(size_t){ITEMS},
                                            NULL, 0, NULL, after != NULL, after, 0, NULL, &own,
                                            NULL, command));
    OK(urKernelRelease(kernel));
    return own;
}

static ur_kernel_handle_t on(ur_kernel_handle_t kernel, uint32_t *values)
{
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    return kernel;
}

static void run(ur_queue_handle_t queue, recording commands)
{
    OK(urEnqueueCommandBufferExp(queue, commands, 0, NULL, NULL));
}

TEST(a_diamond_runs_in_order_again_and_again_on_any_queue)
{
    uint32_t *a = fixture_shared(0, ITEMS, 1), *b = fixture_shared(0, ITEMS, 0),
             *c = fixture_shared(0, ITEMS, 0);
    recording commands = begin(false);
    point top = append(commands, on(multiply_add_by(2, 0), a), NULL, NULL), sides[2];
    OK(urCommandBufferAppendUSMMemcpyExp(commands, b, a, BYTES, 1, &top, 0, NULL, &sides[0], NULL,
                                         NULL));
    OK(urCommandBufferAppendUSMMemcpyExp(commands, c, a, BYTES, 1, &top, 0, NULL, &sides[1], NULL,
                                         NULL));
    sides[0] = append(commands, increment_of(b), &sides[0], NULL);
    OK(urCommandBufferAppendUSMMemcpyExp(commands, a, b, BYTES, 2, sides, 0, NULL, NULL, NULL,
                                         NULL));
    OK(urCommandBufferFinalizeExp(commands));

    /* Runs of one command buffer follow each other, although the queues have no order. */
    ur_queue_handle_t queues[] = {fixture_queue(0, IN_ORDER), fixture_queue(0, OUT_OF_ORDER)};
    for (int i = 0; i < 6; i++)
        run(queues[i / 2 % 2], commands);
    OK(urCommandBufferReleaseExp(commands));
    fixture_end_queue(queues[0]);
    assert_all(a, ITEMS, 127);
    assert_all(c, ITEMS, 126);
    fixture_end_queue(queues[1]);
    fixture_free(a);
    fixture_free(b);
    fixture_free(c);
}

TEST(buffers_migrate_for_a_run)
{
    ur_mem_handle_t buffer = fixture_buffer(BYTES, NULL), copy = fixture_buffer(BYTES, NULL);
    ur_kernel_handle_t kernel = multiply_add_by(2, 0);
    OK(urKernelSetArgMemObj(kernel, 0, NULL, buffer));
    recording commands = begin(true);
    append(commands, kernel, NULL, NULL);
    OK(urCommandBufferAppendMemBufferCopyExp(commands, buffer, copy, 0, 0, BYTES, 0, NULL, 0, NULL,
                                             NULL, NULL, NULL));
    OK(urCommandBufferFinalizeExp(commands));
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER), other = fixture_queue(1, IN_ORDER);
    for (uint32_t value = 1; value <= 3; value++) {
        ur_event_handle_t filled, done;
        OK(urEnqueueMemBufferFill(other, buffer, &value, sizeof value, 0, BYTES, 0, NULL, &filled));
        OK(urEnqueueCommandBufferExp(queue, commands, 1, &filled, &done));
        OK(urEnqueueEventsWait(other, 1, &done, NULL));
        assert_buffer(other, copy, 2 * value);
        fixture_end_event(filled);
        fixture_end_event(done);
    }
    OK(urMemRelease(buffer));
    OK(urMemRelease(copy));
    OK(urCommandBufferReleaseExp(commands));
    fixture_end_queue(queue);
    fixture_end_queue(other);
}

TEST(an_update_changes_only_later_runs)
{
    uint32_t *values = fixture_shared(0, ITEMS, 1), *others = fixture_shared(0, ITEMS, 1),
             term = 100;
    ur_kernel_handle_t first = on(multiply_add_by(2, 0), values),
                       second = fixture_kernel(kernels, "increment");
    recording commands = begin(false);
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {.newWorkDim = 1};
    OK(urCommandBufferAppendKernelLaunchExp(commands, first, 1, &(size_t){0}, &(size_t){ITEMS},
                                            NULL, 1, &second, 0, NULL, 0, NULL, NULL, NULL,
                                            &update.hCommand));
    FAILS(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update), INVALID_OPERATION,
          "not finalized");
    OK(urCommandBufferFinalizeExp(commands));
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    gate door;
    gate_enqueue(&door, queue, NULL);
    run(queue, commands);

    update.numNewValueArgs = 1;
    update.pNewValueArgList = &(ur_exp_command_buffer_update_value_arg_desc_t){
        .argIndex = 2, .argSize = sizeof term, .pNewValueArg = &term};
    update.pNewGlobalWorkSize = &(size_t){10};
    OK(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    run(queue, commands);
    run(queue, commands);

    update.hNewKernel = second;
    update.numNewValueArgs = 0;
    update.numNewPointerArgs = 1;
    update.pNewPointerArgList =
        &(ur_exp_command_buffer_update_pointer_arg_desc_t){.pNewPointerArg = (const void *)&others};
    update.pNewGlobalWorkOffset = &(size_t){90};
    OK(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    run(queue, commands);

    update.hNewKernel = first; /* with the arguments that it had */
    update.numNewPointerArgs = 0;
    OK(urCommandBufferUpdateKernelLaunchExp(commands, 1, &update));
    run(queue, commands);

    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    fixture_end_queue(queue);
    assert_all(values, 10, 308);
    assert_all(values + 10, 80, 2);
    assert_all(values + 90, 10, 104);
    assert_all(others, 90, 1);
    assert_all(others + 90, 10, 2);
    OK(urKernelRelease(first));
    OK(urKernelRelease(second));
    OK(urCommandBufferReleaseExp(commands));
    fixture_free(values);
    fixture_free(others);
}

TEST(a_refused_update_changes_nothing)
{
    uint32_t *values = fixture_shared(0, ITEMS, 1), term = 100;
    recording commands = begin(true);
    ur_exp_command_buffer_update_value_arg_desc_t new_term = {
        .argIndex = 2, .argSize = sizeof term, .pNewValueArg = &term};
    ur_exp_command_buffer_update_kernel_launch_desc_t updates[2] = {
        {.newWorkDim = 1, .numNewValueArgs = 1, .pNewValueArgList = &new_term},
        {.newWorkDim = 1, .pNewLocalWorkSize = &(size_t){7}}};
    append(commands, on(multiply_add_by(2, 0), values), NULL, &updates[0].hCommand);
    append(commands, increment_of(values), NULL, &updates[1].hCommand);
    OK(urCommandBufferFinalizeExp(commands));
    FAILS(urCommandBufferUpdateKernelLaunchExp(commands, 2, updates), INVALID_WORK_GROUP_SIZE,
          "does not divide");
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    run(queue, commands);

    updates[0].numNewValueArgs = 0;
    updates[1].pNewLocalWorkSize = NULL;
    OK(urCommandBufferUpdateKernelLaunchExp(commands, 2, updates));
    run(queue, commands);
    fixture_end_queue(queue);
    assert_all(values, ITEMS, 7);
    OK(urCommandBufferReleaseExp(commands));
    fixture_free(values);
}

TEST(commands_wait_for_events_and_signal_them)
{
    uint32_t *values = fixture_shared(0, ITEMS, 0), pattern = 4;
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER), other = fixture_queue(1, IN_ORDER);
    gate doors[2];
    gate_enqueue(&doors[0], queue, NULL);
    gate_enqueue(&doors[1], queue, NULL);
    recording commands = begin(false);
    ur_event_handle_t filled;
    ur_exp_command_buffer_command_handle_t command;
    OK(urCommandBufferAppendUSMFillExp(commands, values, &pattern, sizeof pattern, BYTES, 0, NULL,
                                       1, &doors[0].event, NULL, &filled, &command));
    pattern = 0;
    OK(urCommandBufferFinalizeExp(commands));
    for (uint32_t i = 0; i < 2; i++) {
        OK(urCommandBufferUpdateWaitEventsExp(command, 1, &doors[i].event));
        run(queue, commands);
        assert_true(gate_holds(&doors[i], filled));
        multiply_add(other, values, 10, i, filled, NULL);
        gate_open(&doors[i], UR_RESULT_SUCCESS);
        OK(urQueueFinish(other));
        assert_all(values, ITEMS, 40 + i);
        assert_int_equal(fixture_status(filled), UR_EVENT_STATUS_COMPLETE);
        gate_end(&doors[i]);
    }
    OK(urCommandBufferReleaseExp(commands));
    fixture_end_event(filled);
    fixture_end_queue(queue);
    fixture_end_queue(other);
    fixture_free(values);
}

TEST(misuse_is_refused)
{
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    recording commands = begin(false);
    FAILS(urCommandBufferAppendUSMFillExp(commands, values, "", 1, BYTES, 1, &(point){3}, 0, NULL,
                                          NULL, NULL, NULL),
          INVALID_COMMAND_BUFFER_SYNC_POINT_EXP, "no sync point 3");
    FAILS(urEnqueueCommandBufferExp(queue, commands, 0, NULL, NULL), INVALID_OPERATION,
          "not finalized");
    OK(urCommandBufferFinalizeExp(commands));
    FAILS(urCommandBufferAppendUSMFillExp(commands, values, "", 1, BYTES, 0, NULL, 0, NULL, NULL,
                                          NULL, NULL),
          INVALID_OPERATION, "is finalized");
    run(queue, commands); /* with nothing in it */
    OK(urCommandBufferReleaseExp(commands));
    fixture_end_queue(queue);
    fixture_free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_diamond_runs_in_order_again_and_again_on_any_queue),
        cmocka_unit_test(buffers_migrate_for_a_run),
        cmocka_unit_test(an_update_changes_only_later_runs),
        cmocka_unit_test(a_refused_update_changes_nothing),
        cmocka_unit_test(commands_wait_for_events_and_signal_them),
        cmocka_unit_test(misuse_is_refused),
    };
    return RUN(tests);
}
