/* Host tasks, the commands that they hold back, and failures. */
#include "test/runtime/kernels.h"

#include <stdatomic.h>

static const ur_queue_flags_t orders[] = {IN_ORDER, OUT_OF_ORDER};

static void double_all(void *values)
{
    for (int i = 0; i < ITEMS; i++)
        ((uint32_t *)values)[i] *= 2;
}

static ur_event_handle_t task(ur_queue_handle_t queue, ur_exp_host_task_function_t call, void *data,
                              ur_event_handle_t after)
{
    ur_event_handle_t done = NULL;
    OK(urEnqueueHostTaskExp(queue, call, data, NULL, after != NULL, after ? &after : NULL, &done));
    return done;
}

static void assert_not_held(ur_event_handle_t event)
{
    ur_event_handle_t holder = event;
    OK(urEventGetHolderExp(event, &holder));
    assert_null(holder);
}

/* One queue with a closed gate, and memory that holds 1. */
typedef struct {
    ur_queue_handle_t queue;
    uint32_t *values;
    gate gate;
} scene;

static void begin(scene *self, ur_queue_flags_t order)
{
    self->queue = fixture_queue(0, order);
    self->values = fixture_shared(0, ITEMS, 1);
    gate_enqueue(&self->gate, self->queue, NULL);
}

/* Opens the gate, waits for `last` alone, and checks the memory. */
static void finish(scene *self, ur_event_handle_t last, uint32_t expected)
{
    assert_true(gate_holds(&self->gate, last));
    assert_all(self->values, ITEMS, 1);
    gate_open(&self->gate, UR_RESULT_SUCCESS);
    OK(urEventWait(1, &last));
    assert_not_held(last);
    assert_all(self->values, ITEMS, expected);
    OK(urEventRelease(last));
    gate_end(&self->gate);
    fixture_end_queue(self->queue);
    fixture_free(self->values);
    assert_int_equal(fixture_counter(UR_EXP_COUNTER_HELD_COMMANDS), 0);
}

TEST(host_task_after_host_task)
{
    for (const ur_queue_flags_t *order = orders; order < orders + 2; order++) {
        scene s;
        begin(&s, *order);
        assert_not_held(s.gate.event);
        finish(&s, task(s.queue, double_all, s.values, s.gate.event), 2);
    }
}

TEST(kernel_after_host_task)
{
    for (const ur_queue_flags_t *order = orders; order < orders + 2; order++) {
        scene s;
        ur_event_handle_t added;
        begin(&s, *order);
        increment(s.queue, s.values, s.gate.event, &added);
        finish(&s, added, 2);
    }
}

TEST(host_task_after_kernel)
{
    for (const ur_queue_flags_t *order = orders; order < orders + 2; order++) {
        ur_queue_handle_t queue = fixture_queue(0, *order);
        uint32_t *values = fixture_shared(0, ITEMS, 1);
        ur_event_handle_t added;
        multiply_add(queue, values, 1, 4, NULL, &added);
        fixture_end_event(task(queue, double_all, values, *order == IN_ORDER ? NULL : added));
        assert_all(values, ITEMS, 10);
        OK(urEventRelease(added));
        fixture_end_queue(queue);
        fixture_free(values);
    }
}

TEST(two_kernels_behind_a_host_task)
{
    for (const ur_queue_flags_t *order = orders; order < orders + 2; order++) {
        scene s;
        ur_event_handle_t first, second;
        begin(&s, *order);
        ur_queue_handle_t other = fixture_queue(1, *order);
        multiply_add(s.queue, s.values, 2, 0, s.gate.event, &first);
        multiply_add(other, s.values, 1, 3, first, &second);
        assert_true(gate_holds(&s.gate, first));
        assert_int_equal(fixture_counter(UR_EXP_COUNTER_HELD_COMMANDS), 3);
        OK(urEventRelease(first));
        OK(urQueueRelease(other)); /* its command must still run */
        finish(&s, second, 5);
    }
}

TEST(an_in_order_queue_holds_commands_that_name_no_event)
{
    scene s;
    ur_event_handle_t last;
    begin(&s, IN_ORDER);
    multiply_add(s.queue, s.values, 2, 0, NULL, NULL);
    OK(urEnqueueHostTaskExp(s.queue, double_all, s.values, NULL, 0, NULL, NULL));
    multiply_add(s.queue, s.values, 1, 3, NULL, NULL);
    OK(urEnqueueEventsWait(s.queue, 0, NULL, &last));
    gate_open(&s.gate, UR_RESULT_SUCCESS);
    fixture_end_event(last);
    assert_all(s.values, ITEMS, 7);
    gate_end(&s.gate);
    fixture_end_queue(s.queue);
    fixture_free(s.values);
}

TEST(a_copy_and_a_barrier_behind_a_held_kernel)
{
    scene s;
    begin(&s, OUT_OF_ORDER);
    ur_queue_handle_t other = fixture_queue(1, OUT_OF_ORDER);
    uint32_t *copies = fixture_shared(1, ITEMS, 0);
    ur_event_handle_t added, copied, barrier, last;
    increment(s.queue, s.values, s.gate.event, &added);
    OK(urEnqueueUSMMemcpy(other, false, copies, s.values, BYTES, 1, &added, &copied));
    OK(urEnqueueEventsWaitWithBarrier(other, 2, (ur_event_handle_t[]){added, copied}, &barrier));
    increment(other, copies, NULL, &last);
    assert_true(gate_holds(&s.gate, copied));
    assert_true(gate_holds(&s.gate, barrier));
    finish(&s, last, 2);
    assert_all(copies, ITEMS, 3);
    fixture_end_event(added);
    fixture_end_event(copied);
    fixture_end_event(barrier);
    fixture_end_queue(other);
    fixture_free(copies);
}

TEST(unrelated_commands_go_on)
{
    scene s;
    begin(&s, OUT_OF_ORDER);
    ur_event_handle_t held, free_to_run;
    increment(s.queue, s.values, s.gate.event, &held);
    uint32_t *others = fixture_shared(0, ITEMS, 5);
    increment(s.queue, others, NULL, &free_to_run);
    fixture_end_event(task(s.queue, double_all, others, free_to_run));
    ur_queue_handle_t other = fixture_queue(0, IN_ORDER);
    increment(other, others, free_to_run, NULL);
    fixture_end_queue(other);
    assert_all(others, ITEMS, 13);
    OK(urEventRelease(free_to_run));
    fixture_free(others);

    ur_bool_t is_empty = true;
    OK(urQueueGetInfo(s.queue, UR_QUEUE_INFO_EMPTY, sizeof is_empty, &is_empty, NULL));
    assert_false(is_empty);
    finish(&s, held, 2);
}

TEST(a_held_command_keeps_its_arguments_and_its_program)
{
    scene s;
    begin(&s, IN_ORDER);
    uint32_t pattern = 7, other = 100;
    OK(urEnqueueUSMFill(s.queue, s.values, sizeof pattern, &pattern, BYTES, 0, NULL, NULL));
    pattern = 0;
    ur_program_handle_t program = fixture_load(KERNELS);
    OK(urProgramBuild(fixture.context, program, "-cl-mad-enable"));
    ur_kernel_handle_t kernel = fixture_kernel(program, "multiply_add");
    OK(urKernelSetArgPointer(kernel, 0, NULL, s.values));
    OK(urKernelSetArgValue(kernel, 1, sizeof other, NULL, &(uint32_t){2}));
    OK(urKernelSetArgValue(kernel, 2, sizeof other, NULL, &(uint32_t){1}));
    ur_event_handle_t last;
    fixture_launch(s.queue, kernel, ITEMS, NULL, &last);
    OK(urKernelSetArgValue(kernel, 1, sizeof other, NULL, &other));
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
    finish(&s, last, 15);
}

TEST(a_held_command_keeps_its_buffer)
{
    scene s;
    begin(&s, IN_ORDER);
    uint32_t nines[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        nines[i] = 9;
    ur_mem_handle_t buffer = fixture_buffer(BYTES, nines);
    ur_event_handle_t last;
    increment_buffer(s.queue, buffer, ITEMS, NULL, NULL);
    OK(urEnqueueMemBufferRead(s.queue, buffer, false, 0, BYTES, s.values, 0, NULL, &last));
    OK(urMemRelease(buffer));
    ur_mem_handle_t successor = fixture_buffer(BYTES, s.values); /* would reuse the memory */
    finish(&s, last, 10);
    OK(urMemRelease(successor));
}

static void use_the_runtime(void *values)
{
    ur_queue_handle_t queue = fixture_queue(1, IN_ORDER);
    uint32_t *own = fixture_shared(1, ITEMS, 20);
    increment(queue, own, NULL, NULL);
    OK(urEnqueueHostTaskExp(queue, double_all, own, NULL, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy(queue, true, values, own, BYTES, 0, NULL, NULL));
    fixture_free(own);
    OK(urQueueRelease(queue));
}

TEST(a_host_task_may_call_the_runtime)
{
    scene s;
    begin(&s, IN_ORDER);
    finish(&s, task(s.queue, use_the_runtime, s.values, NULL), 42);
}

static void meet(void *barrier)
{
    pthread_barrier_wait(barrier);
}

TEST(blocked_host_tasks_do_not_starve_others)
{
    enum { TASKS = 40 };
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER);
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, TASKS);
    for (int i = 0; i < TASKS; i++)
        OK(urEnqueueHostTaskExp(queue, meet, &barrier, NULL, 0, NULL, NULL));
    fixture_end_queue(queue);
    pthread_barrier_destroy(&barrier);
}

static void assert_failed(ur_event_handle_t event)
{
    FAILS(urEventWait(1, &event), DEVICE_NOT_AVAILABLE, "a host task failed");
    assert_int_equal(fixture_status(event), UR_EVENT_STATUS_ERROR);
    OK(urEventRelease(event));
}

TEST(a_failure_reaches_all_dependents_and_no_others)
{
    scene s;
    begin(&s, OUT_OF_ORDER);
    ur_queue_handle_t other = fixture_queue(1, OUT_OF_ORDER);
    ur_event_handle_t first, second, late, unrelated;
    increment(s.queue, s.values, s.gate.event, &first);
    increment(other, s.values, first, &second);
    ur_event_handle_t third = task(other, double_all, s.values, second);
    gate_open(&s.gate, UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE);
    assert_failed(third);
    increment(s.queue, s.values, first, &late);
    assert_failed(late);
    assert_failed(second);
    assert_failed(first);
    assert_all(s.values, ITEMS, 1);

    increment(s.queue, s.values, NULL, &unrelated);
    fixture_end_event(unrelated);
    assert_all(s.values, ITEMS, 2);
    gate_end(&s.gate);
    fixture_end_queue(s.queue);
    fixture_end_queue(other);
    fixture_free(s.values);
}

TEST(a_queue_reports_a_failure_once_and_then_works)
{
    for (const ur_queue_flags_t *order = orders; order < orders + 2; order++) {
        scene s;
        begin(&s, *order);
        OK(urEnqueueEventsWaitWithBarrier(s.queue, 0, NULL, NULL));
        increment(s.queue, s.values, NULL, NULL);
        gate_open(&s.gate, UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE);
        increment(s.queue, s.values, NULL, NULL); /* held or not, it comes after the failure */
        FAILS(urQueueFinish(s.queue), DEVICE_NOT_AVAILABLE, "a host task failed");
        assert_all(s.values, ITEMS, 1);
        increment(s.queue, s.values, NULL, NULL);
        fixture_end_queue(s.queue);
        assert_all(s.values, ITEMS, 2);
        gate_end(&s.gate);
        fixture_free(s.values);
    }
    FAILS(urHostTaskFailExp(UR_RESULT_ERROR_UNKNOWN), INVALID_OPERATION, "not in a host task");
}

static void note_status(ur_event_handle_t event, ur_execution_info_t status, void *seen)
{
    assert_int_not_equal(fixture_status(event), UR_EVENT_STATUS_QUEUED);
    atomic_fetch_add((atomic_uint *)seen, 1U << (4 * status));
}

TEST(callbacks_wait_for_a_held_command)
{
    scene s;
    begin(&s, IN_ORDER);
    ur_event_handle_t added;
    increment(s.queue, s.values, NULL, &added);
    atomic_uint seen = 0;
    OK(urEventSetCallback(added, UR_EXECUTION_INFO_SUBMITTED, note_status, &seen));
    OK(urEventSetCallback(added, UR_EXECUTION_INFO_RUNNING, note_status, &seen));
    OK(urEventSetCallback(added, UR_EXECUTION_INFO_COMPLETE, note_status, &seen));
    assert_int_equal(seen, 0);
    finish(&s, added, 2);
    assert_int_equal(seen, 0x111);
}

static void note_call(ur_queue_handle_t queue, void *was_called)
{
    (void)queue;
    *(atomic_bool *)was_called = true;
}

TEST(a_native_command_is_held_like_any_other)
{
    for (int fails = 0; fails < 2; fails++) {
        ur_result_t failure = fails ? UR_RESULT_ERROR_DEVICE_NOT_AVAILABLE : UR_RESULT_SUCCESS;
        ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
        gate door;
        gate_enqueue(&door, queue, NULL);
        atomic_bool was_called = false;
        ur_event_handle_t done;
        OK(urEnqueueNativeCommandExp(queue, note_call, &was_called, 0, NULL, NULL, 0, NULL, &done));
        assert_int_equal(fixture_status(done), UR_EVENT_STATUS_QUEUED);
        assert_false(was_called);
        gate_open(&door, failure);
        assert_int_equal(urEventWait(1, &done), failure);
        assert_int_equal(was_called, !fails);
        OK(urEventRelease(done));
        gate_end(&door);
        fixture_end_queue(queue);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_task_after_host_task),
        cmocka_unit_test(kernel_after_host_task),
        cmocka_unit_test(host_task_after_kernel),
        cmocka_unit_test(two_kernels_behind_a_host_task),
        cmocka_unit_test(an_in_order_queue_holds_commands_that_name_no_event),
        cmocka_unit_test(a_copy_and_a_barrier_behind_a_held_kernel),
        cmocka_unit_test(unrelated_commands_go_on),
        cmocka_unit_test(a_held_command_keeps_its_arguments_and_its_program),
        cmocka_unit_test(a_held_command_keeps_its_buffer),
        cmocka_unit_test(a_host_task_may_call_the_runtime),
        cmocka_unit_test(blocked_host_tasks_do_not_starve_others),
        cmocka_unit_test(a_failure_reaches_all_dependents_and_no_others),
        cmocka_unit_test(a_queue_reports_a_failure_once_and_then_works),
        cmocka_unit_test(a_native_command_is_held_like_any_other),
        cmocka_unit_test(callbacks_wait_for_a_held_command),
    };
    return RUN(tests);
}
