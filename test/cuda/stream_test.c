/* What the backend does on its own between a queue and the driver: batches, shared events, and
 * transfers that the driver has no single call for. */
#include "test/cuda/testing.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { ITEMS = 32, BYTES = ITEMS * sizeof(uint32_t), LONG_RUN = 500 };

static ur_queue_handle_t queue;
static ur_program_handle_t kernels;
static ur_kernel_handle_t multiply_add;

static int set_up(void **state)
{
    setenv("UNDERSTUDY_CUDA_BATCH", "1", 1); /* also on a simulated driver */
    fixture_open(state);
    queue = fixture_queue(0, IN_ORDER);
    kernels = fixture_program(KERNELS);
    multiply_add = fixture_kernel(kernels, "multiply_add");
    return 0;
}

static int tear_down(void **state)
{
    OK(urKernelRelease(multiply_add));
    OK(urProgramRelease(kernels));
    fixture_end_queue(queue);
    return fixture_close(state);
}

/* Returns what `value` becomes. No two steps commute, so the result also tells their order. */
static uint32_t step(ur_queue_handle_t on, uint32_t value, uint32_t term, ur_event_handle_t after,
                     ur_event_handle_t *done)
{
    set_u32(multiply_add, 1, 3);
    set_u32(multiply_add, 2, term);
    fixture_launch(on, multiply_add, ITEMS, after, done);
    return value * 3 + term;
}

TEST(long_runs_keep_their_order_and_their_arguments)
{
    static const uint32_t periods[] = {1, 3, 7, UINT32_MAX};
    uint32_t *values = device_copy(queue, NULL, BYTES), expected = 0;
    set_pointer(multiply_add, 0, values);
    for (size_t p = 0; p < US_COUNT(periods); p++) {
        for (uint32_t i = 0; i < 2 * LONG_RUN; i++)
            expected = step(queue, expected, 1 + i % periods[p], NULL, NULL);
        uint32_t *seen = host_copy(queue, values, BYTES);
        assert_all(seen, ITEMS, expected);
        free(seen);
    }
    fixture_free(values);
}

TEST(an_event_from_within_a_run_orders_another_queue)
{
    ur_queue_handle_t other = fixture_queue(0, IN_ORDER);
    uint32_t *first = device_copy(queue, NULL, BYTES), *second = device_copy(queue, NULL, BYTES),
             expected = 0;
    ur_event_handle_t within = NULL;
    set_pointer(multiply_add, 0, first);
    for (uint32_t i = 1; i <= LONG_RUN; i++)
        expected = step(queue, expected, 1, NULL, i == LONG_RUN ? &within : NULL);
    set_pointer(multiply_add, 0, second);
    step(queue, 0, 1, NULL, NULL);
    set_pointer(multiply_add, 0, first);
    expected = step(other, expected, 2, within, NULL);
    uint32_t *seen = host_copy(other, first, BYTES);
    assert_all(seen, ITEMS, expected);
    free(seen);
    fixture_end_event(within);
    fixture_end_queue(other);
    fixture_free(first);
    fixture_free(second);
}

static uint32_t *pinned_zeros(void)
{
    uint32_t *values;
    if (driver_is_simulated())
        skip(); /* the host watches memory that a kernel is using */
    OK(urUSMHostAlloc(fixture.context, NULL, NULL, BYTES, (void **)&values));
    return memset(values, 0, BYTES);
}

TEST(each_wait_sees_its_own_launch)
{
    uint32_t *values = pinned_zeros(), expected = 0;
    set_pointer(multiply_add, 0, values);
    for (uint32_t i = 0; i < LONG_RUN; i++) {
        ur_event_handle_t done;
        expected = step(queue, expected, i, NULL, &done);
        OK(i % 2 ? urEventWait(1, &done) : urQueueFinish(queue));
        assert_all(values, ITEMS, expected);
        OK(urEventRelease(done));
    }
    fixture_free(values);
}

TEST(a_run_that_nobody_waits_for_still_ends)
{
    uint32_t *values = pinned_zeros(), expected = 0;
    set_pointer(multiply_add, 0, values);
    for (uint32_t i = 0; i < LONG_RUN + 1; i++)
        expected = step(queue, expected, 1, NULL, NULL);
    while (atomic_load((atomic_uint *)values) != expected)
        sched_yield();
    OK(urQueueFinish(queue));
    assert_all(values, ITEMS, expected);
    fixture_free(values);
}

TEST(an_event_does_not_wait_for_a_later_kernel_that_waits)
{
    uint32_t *flag = pinned_zeros(), *values = device_copy(queue, NULL, BYTES);
    ur_kernel_handle_t waiter = fixture_kernel(kernels, "wait_for_flag");
    ur_event_handle_t before, waiting;
    set_pointer(multiply_add, 0, values);
    set_pointer(waiter, 0, flag);
    step(queue, 0, 1, NULL, &before);
    fixture_launch(queue, waiter, 1, NULL, &waiting);
    fixture_end_event(before);
    assert_int_not_equal(fixture_status(waiting), UR_EVENT_STATUS_COMPLETE);
    atomic_store((atomic_uint *)flag, 1);
    fixture_end_event(waiting);
    OK(urKernelRelease(waiter));
    fixture_free(flag);
    fixture_free(values);
}

static uint8_t noise(size_t i)
{
    return (uint8_t)((i + 1) * 2654435761U >> 13);
}

TEST(any_pattern_fills_any_place)
{
    enum { REPEATS = 101, ROWS = 3, GAP = 8 };
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 200, 301, 1028};
    uint8_t pattern[1028];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = noise(i);
    for (size_t s = 0; s < US_COUNT(sizes) * 2; s++) {
        size_t size = sizes[s / 2], start = s % 2 ? 1 : GAP, width = REPEATS * size,
               pitch = width + GAP;
        size_t rows = us_is_power_of_two(size) ? ROWS : 1, total = start + rows * pitch;
        uint8_t *memory = device_copy(queue, NULL, total);
        OK(rows == 1 ? urEnqueueUSMFill(queue, memory + start, size, pattern, width, 0, NULL, NULL)
                     : urEnqueueUSMFill2D(queue, memory + start, pitch, size, pattern, width, rows,
                                          0, NULL, NULL));
        uint8_t *seen = host_copy(queue, memory, total);
        for (size_t i = 0; i < total; i++) {
            size_t column = (i - start) % pitch;
            assert_int_equal(seen[i], i >= start && column < width ? pattern[column % size] : 0);
        }
        free(seen);
        fixture_free(memory);
    }
}

TEST(boxes_of_any_pitch_are_copied)
{
    enum { SIZE = 4096 };
    /* The extent, and the pitches of the host's rows and slices. */
    static const size_t boxes[][5] = {
        {8, 4, 3, 8, 32}, {8, 4, 3, 8, 40}, {5, 4, 3, 9, 45}, {5, 1, 3, 9, 18}};
    uint8_t from[SIZE], seen[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        from[i] = noise(i);
    for (size_t b = 0; b < US_COUNT(boxes); b++) {
        const size_t *box = boxes[b], slice = box[0] * box[1];
        ur_mem_handle_t buffer = fixture_buffer(slice * box[2], NULL);
        OK(urEnqueueMemBufferWriteRect(queue, buffer, false, (ur_rect_offset_t){0},
                                       (ur_rect_offset_t){0},
                                       (ur_rect_region_t){box[0], box[1], box[2]}, box[0], slice,
                                       box[3], box[4], from, 0, NULL, NULL));
        OK(urEnqueueMemBufferRead(queue, buffer, true, 0, slice * box[2], seen, 0, NULL, NULL));
        for (size_t i = 0; i < slice * box[2]; i++)
            assert_int_equal(seen[i],
                             from[i / slice * box[4] + i % slice / box[0] * box[3] + i % box[0]]);
        OK(urMemRelease(buffer));
    }
}

TEST(large_alignments_are_kept_and_freed)
{
    enum { ALIGNMENT = 1 << 16 };
    const ur_usm_desc_t aligned = {UR_STRUCTURE_TYPE_USM_DESC, .align = ALIGNMENT};
    void *memory[3];
    OK(urUSMDeviceAlloc(fixture.context, fixture.devices[0], &aligned, NULL, 100, &memory[0]));
    OK(urUSMSharedAlloc(fixture.context, fixture.devices[0], &aligned, NULL, 100, &memory[1]));
    OK(urUSMHostAlloc(fixture.context, &aligned, NULL, 100, &memory[2]));
    for (size_t i = 0; i < US_COUNT(memory); i++) {
        assert_int_equal((uintptr_t)memory[i] % ALIGNMENT, 0);
        fixture_free(memory[i]);
    }
}

/* The last test, since no queue collects launches afterwards. */
TEST(whoever_has_the_context_can_wait_for_a_whole_run)
{
    uint32_t *values = device_copy(queue, NULL, BYTES), seen[ITEMS], expected = 0;
    ur_queue_handle_t own = fixture_queue(0, IN_ORDER);
    set_pointer(multiply_add, 0, values);
    for (uint32_t i = 0; i < LONG_RUN; i++)
        expected = step(own, expected, 1, NULL, NULL);
    OK(urContextGetNativeHandle(fixture.context, &(ur_native_handle_t){0}));
    CU(cuCtxSynchronize);
    CU(cuMemcpyDtoH, seen, (CUdeviceptr)values, BYTES);
    assert_all(seen, ITEMS, expected);
    fixture_end_queue(own);
    fixture_free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_runs_keep_their_order_and_their_arguments),
        cmocka_unit_test(an_event_from_within_a_run_orders_another_queue),
        cmocka_unit_test(each_wait_sees_its_own_launch),
        cmocka_unit_test(a_run_that_nobody_waits_for_still_ends),
        cmocka_unit_test(an_event_does_not_wait_for_a_later_kernel_that_waits),
        cmocka_unit_test(any_pattern_fills_any_place),
        cmocka_unit_test(boxes_of_any_pitch_are_copied),
        cmocka_unit_test(large_alignments_are_kept_and_freed),
        cmocka_unit_test(whoever_has_the_context_can_wait_for_a_whole_run),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
