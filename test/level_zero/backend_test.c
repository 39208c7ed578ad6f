/* What the backend must make up for, since Level Zero has no such thing. Runs on hardware too. */
#include "support/numbers.h"
#include "test/common/fixture.h"

#include <stdlib.h>
#include <string.h>

/* Large enough for the copy engine. */
enum { ITEMS = 1 << 14, BYTES = ITEMS * sizeof(uint32_t) };

static ur_program_handle_t program;
static const ur_queue_flags_t orders[] = {IN_ORDER, OUT_OF_ORDER};

static void *device_memory(ur_device_handle_t device, size_t size)
{
    void *memory = NULL;
    OK(urUSMDeviceAlloc(fixture.context, device, NULL, NULL, size, &memory));
    return memory;
}

static ur_kernel_handle_t increment_of(const void *values)
{
    ur_kernel_handle_t kernel = fixture_kernel(program, "increment");
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    return kernel;
}

/* Each step of a chain waits for *last if that is set, and replaces it if `last` is given. */
#define STEP(last, function, ...)                                                 \
    do {                                                                          \
        ur_event_handle_t *slot = (last), before = slot ? *slot : NULL;           \
        OK(function(__VA_ARGS__, before != NULL, before ? &before : NULL, slot)); \
        if (before)                                                               \
            OK(urEventRelease(before));                                           \
    } while (0)

static void launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, size_t offset, size_t items,
                   ur_event_handle_t *last)
{
    STEP(last, urEnqueueKernelLaunch, queue, kernel, 1, &offset, &items, NULL, 0, NULL);
}

static void check_fill(ur_queue_handle_t queue, size_t pattern_size, size_t offset, size_t count,
                       size_t rows, bool repeats)
{
    size_t width = pattern_size * count, pitch = width + 24, size = offset + rows * pitch;
    uint8_t pattern[512], *expected = calloc(1, size), *got = malloc(size);
    for (size_t i = 0; i < pattern_size; i++)
        pattern[i] = (uint8_t)(1 + (repeats ? i % 2 : i));
    for (size_t row = 0; row < rows; row++)
        for (size_t i = 0; i < width; i++)
            expected[offset + row * pitch + i] = pattern[i % pattern_size];
    char *memory = device_memory(fixture.devices[0], size);
    ur_event_handle_t last = NULL;
    STEP(&last, urEnqueueUSMFill, queue, memory, 1, "", size);
    STEP(&last, urEnqueueUSMFill2D, queue, memory + offset, pitch, pattern_size, pattern, width,
         rows);
    STEP(&last, urEnqueueUSMMemcpy, queue, false, got, memory, size);
    fixture_end_event(last);
    assert_memory_equal(got, expected, size);
    fixture_free(memory);
    free(expected);
    free(got);
}

TEST(any_pattern_fills_at_any_address)
{
    static const size_t sizes[] = {1, 3, 4, 12, 128, 200, 256};
    for (size_t order = 0; order < US_COUNT(orders); order++) {
        ur_queue_handle_t queue = fixture_queue(0, orders[order]);
        for (size_t i = 0; i < US_COUNT(sizes); i++) {
            check_fill(queue, sizes[i], 0, 1001, 1, false);
            check_fill(queue, sizes[i], 2, 7, 1, false);
            check_fill(queue, sizes[i], 2, 7, 1, true);
            check_fill(queue, sizes[i], 0, 5, 11, false);
        }
        fixture_end_queue(queue);
    }
}

/* Longer than an event pool, so that events are reused on the way. */
TEST(a_long_chain_goes_back_and_forth_between_the_engines)
{
    enum { ROUNDS = 150 };
    uint32_t *on_host = fixture_shared(0, ITEMS, 0);
    void *on_device = device_memory(fixture.devices[0], BYTES);
    ur_kernel_handle_t kernel = increment_of(on_device);
    for (size_t order = 0; order < US_COUNT(orders); order++) {
        ur_queue_handle_t queue = fixture_queue(0, orders[order]);
        ur_event_handle_t event = NULL, *last = orders[order] == IN_ORDER ? NULL : &event;
        for (int round = 0; round < ROUNDS; round++) {
            STEP(last, urEnqueueUSMMemcpy, queue, false, on_device, on_host, BYTES);
            launch(queue, kernel, 0, 64, last);
            STEP(last, urEnqueueUSMMemcpy, queue, false, on_host, on_device, BYTES);
        }
        if (event)
            OK(urEventRelease(event));
        fixture_end_queue(queue);
        assert_all(on_host, 64, (uint32_t)(order + 1) * ROUNDS);
    }
    OK(urKernelRelease(kernel));
    fixture_free(on_device);
    fixture_free(on_host);
}

/* The queue is on neither device, or one or both of them, and any link may be missing. */
TEST(any_device_copies_between_any_two)
{
    enum { DEVICES = 4, ROWS = 8, WIDTH = 100, PITCH = 128, SIZE = ROWS * PITCH };
    uint8_t sent[SIZE], got[SIZE], *memories[DEVICES + 1];
    for (size_t i = 0; i <= DEVICES; i++)
        memories[i] = device_memory(fixture.devices[i * 2 % 5 % DEVICES], SIZE);
    for (uint32_t device = 0; device < DEVICES; device++) {
        for (size_t i = 0; i < SIZE; i++)
            sent[i] = i % PITCH < WIDTH ? (uint8_t)(i * 7 + device) : 0;
        ur_queue_handle_t queue =
            fixture_queue(device, orders[device % 2] | UR_QUEUE_FLAG_PROFILING_ENABLE);
        ur_event_handle_t last = NULL;
        STEP(&last, urEnqueueUSMMemcpy, queue, false, memories[0], sent, SIZE);
        for (size_t i = 1; i <= DEVICES; i++) {
            STEP(&last, urEnqueueUSMFill, queue, memories[i], 1, "", SIZE);
            STEP(&last, urEnqueueUSMMemcpy2D, queue, false, memories[i], PITCH, memories[i - 1],
                 PITCH, WIDTH, ROWS);
        }
        STEP(&last, urEnqueueUSMMemcpy, queue, false, got, memories[DEVICES], SIZE);
        fixture_end_event(last);
        fixture_end_queue(queue);
        assert_memory_equal(got, sent, SIZE);
    }
    for (size_t i = 0; i <= DEVICES; i++)
        fixture_free(memories[i]);
}

TEST(a_kernel_handle_keeps_nothing_of_its_last_launch)
{
    uint32_t *values = fixture_shared(0, 12, 0);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_kernel_handle_t kernel = fixture_kernel(program, "add");
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    const struct {
        uint32_t term, offset, items;
    } launches[] = {{1, 8, 4}, {10, 0, 3}, {10, 3, 5}};
    for (size_t i = 0; i < US_COUNT(launches); i++) {
        OK(urKernelSetArgValue(kernel, 1, sizeof(uint32_t), NULL, &launches[i].term));
        launch(queue, kernel, launches[i].offset, launches[i].items, NULL);
    }
    FAILS(urEnqueueKernelLaunch(queue, kernel, 1, &(size_t){UINT64_C(1) << 32}, &(size_t){1}, NULL,
                                0, NULL, 0, NULL, NULL),
          INVALID_VALUE, "global offsets");
    fixture_end_queue(queue);
    assert_all(values, 8, 10);
    assert_all(values + 8, 4, 1);
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

static uint64_t device_time(void)
{
    uint64_t time = 0;
    OK(urDeviceGetGlobalTimestamps(fixture.devices[0], &time, NULL));
    return time;
}

/* The fill takes several commands. */
TEST(profiled_times_lie_on_the_devices_clock)
{
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_queue_handle_t queue = fixture_queue(0, UR_QUEUE_FLAG_PROFILING_ENABLE);
    ur_kernel_handle_t kernel = increment_of(values);
    ur_event_handle_t events[2] = {0};
    uint64_t previous = device_time(), time = 0;
    launch(queue, kernel, 0, ITEMS, &events[0]);
    OK(urEnqueueUSMFill(queue, values, 3, "abc", 3000, 0, NULL, &events[1]));
    OK(urQueueFinish(queue));
    for (size_t i = 0; i < 4; i++, previous = time) {
        ur_profiling_info_t what =
            i % 2 ? UR_PROFILING_INFO_COMMAND_END : UR_PROFILING_INFO_COMMAND_START;
        OK(urEventGetProfilingInfo(events[i / 2], what, sizeof time, &time, NULL));
        assert_true(i % 2 ? time > previous : time >= previous);
    }
    assert_true(time <= device_time());
    fixture_end_event(events[0]);
    fixture_end_event(events[1]);
    fixture_end_queue(queue);
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

/* More runs are in flight than the command buffer has lists. */
TEST(a_command_buffer_runs_many_times_without_a_wait)
{
    enum { RUNS = 12 };
    uint32_t *values = fixture_shared(0, 64, 0);
    ur_kernel_handle_t kernel = increment_of(values);
    ur_exp_command_buffer_desc_t desc = {.stype = UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                                         .isInOrder = true};
    ur_exp_command_buffer_handle_t buffer = NULL;
    OK(urCommandBufferCreateExp(fixture.context, fixture.devices[0], &desc, &buffer));
    for (int i = 0; i < 2; i++)
        OK(urCommandBufferAppendKernelLaunchExp(buffer, kernel, 1, &(size_t){0}, &(size_t){64},
                                                NULL, 0, NULL, 0, NULL, 0, NULL, NULL, NULL, NULL));
    OK(urCommandBufferFinalizeExp(buffer));
    for (size_t order = 0; order < US_COUNT(orders); order++) {
        ur_queue_handle_t queue = fixture_queue(0, orders[order]);
        for (int run = 0; run < RUNS; run++)
            OK(urEnqueueCommandBufferExp(queue, buffer, 0, NULL, NULL));
        fixture_end_queue(queue);
        assert_all(values, 64, (uint32_t)(order + 1) * 2 * RUNS);
    }
    OK(urCommandBufferReleaseExp(buffer));
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

TEST(sub_devices_run_kernels)
{
    const char *hierarchy = getenv("ZE_FLAT_DEVICE_HIERARCHY");
    if (!hierarchy || strcmp(hierarchy, "COMPOSITE") != 0)
        skip();
    ur_device_partition_property_t by_tile = {
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        {.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE}};
    ur_device_partition_properties_t how = {UR_STRUCTURE_TYPE_DEVICE_PARTITION_PROPERTIES, NULL,
                                            &by_tile, 1};
    ur_device_handle_t tiles[2];
    OK(urDevicePartition(fixture.devices[0], &how, 2, tiles, NULL));
    struct fixture whole = fixture;
    OK(urContextCreate(2, tiles, NULL, &fixture.context));
    memcpy((void *)fixture.devices, (void *)tiles, sizeof tiles);
    fixture.device_count = 2;

    ur_program_handle_t own = fixture_program(US_KERNEL_DIR "/kernels.spv");
    ur_kernel_handle_t kernel = fixture_kernel(own, "increment");
    ur_mem_handle_t buffer = fixture_buffer(4, &(uint32_t){40});
    OK(urKernelSetArgMemObj(kernel, 0, NULL, buffer));
    for (uint32_t i = 0, value = 0; i < 2; i++) {
        ur_queue_handle_t queue = fixture_queue(i, IN_ORDER);
        launch(queue, kernel, 0, 1, NULL);
        OK(urEnqueueMemBufferRead(queue, buffer, true, 0, 4, &value, 0, NULL, NULL));
        assert_int_equal(value, 41 + i);
        fixture_end_queue(queue);
    }
    OK(urMemRelease(buffer));
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(own));
    OK(urContextRelease(fixture.context));
    fixture = whole;
}

static int set_up(void **state)
{
    int result = fixture_open(state);
    program = fixture_program(US_KERNEL_DIR "/kernels.spv");
    return result;
}

static int tear_down(void **state)
{
    OK(urProgramRelease(program));
    return fixture_close(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(profiled_times_lie_on_the_devices_clock),
        cmocka_unit_test(any_pattern_fills_at_any_address),
        cmocka_unit_test(a_long_chain_goes_back_and_forth_between_the_engines),
        cmocka_unit_test(any_device_copies_between_any_two),
        cmocka_unit_test(a_kernel_handle_keeps_nothing_of_its_last_launch),
        cmocka_unit_test(a_command_buffer_runs_many_times_without_a_wait),
        cmocka_unit_test(sub_devices_run_kernels),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
