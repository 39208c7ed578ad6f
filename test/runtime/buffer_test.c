/* Buffers: rectangles, fills, mappings, sub-buffers, and migration between devices. */
#include "test/runtime/kernels.h"

#include <stdlib.h>
#include <string.h>

static ur_mem_handle_t part_of(ur_mem_handle_t buffer, size_t offset, size_t size)
{
    ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, offset, size};
    ur_mem_handle_t part = NULL;
    OK(urMemBufferPartition(buffer, 0, UR_BUFFER_CREATE_TYPE_REGION, &region, &part));
    return part;
}

static bool migrates(void)
{
    return fixture.device_count > 1 && !fixture_device_has(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY);
}

TEST(the_first_contents_are_copied_at_creation_and_seen_at_once)
{
    enum { COUNT = 1 << 20 };
    uint32_t *host = malloc(COUNT * sizeof *host), *last = fixture_shared(0, 1, 0);
    assert_non_null(host);
    for (uint32_t i = 0; i < COUNT; i++)
        host[i] = i;
    ur_mem_handle_t buffer = fixture_buffer(COUNT * sizeof *host, host);
    free(memset(host, 0, COUNT * sizeof *host));
    ur_mem_handle_t end = part_of(buffer, (COUNT - 1) * sizeof *last, sizeof *last);
    OK(urMemRelease(buffer)); /* the sub-buffer keeps it */
    ur_queue_handle_t queue = fixture_queue(1, IN_ORDER);
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "copy");
    OK(urKernelSetArgPointer(kernel, 0, NULL, last));
    OK(urKernelSetArgMemObj(kernel, 1, NULL, end));
    fixture_launch(queue, kernel, 1, NULL, NULL);
    OK(urMemRelease(end));
    fixture_end_queue(queue);
    assert_int_equal(*last, COUNT - 1);
    OK(urKernelRelease(kernel));
    fixture_free(last);
}

TEST(boxes_go_in_across_and_out)
{
    unsigned char source[3][5][7], expected[4][6][8] = {0}, whole[4][6][8], box[2][3][4];
    for (size_t i = 0; i < sizeof source; i++)
        ((unsigned char *)source)[i] = (unsigned char)(i + 1);
    ur_mem_handle_t first = fixture_buffer(sizeof expected, expected),
                    second = fixture_buffer(sizeof expected, expected);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER), other = fixture_queue(1, IN_ORDER);
    ur_rect_region_t region = {4, 3, 2};
    ur_rect_offset_t in_source = {2, 1, 1}, in_first = {0, 2, 0}, in_second = {3, 1, 2}, zero = {0};
    OK(urEnqueueMemBufferWriteRect(queue, first, true, in_first, in_source, region, 8, 48, 7, 35,
                                   source, 0, NULL, NULL));
    OK(urEnqueueMemBufferCopyRect(other, first, second, in_first, in_second, region, 8, 48, 8, 48,
                                  0, NULL, NULL));
    OK(urEnqueueMemBufferReadRect(other, second, true, in_second, zero, region, 8, 48, 0, 0, box, 0,
                                  NULL, NULL));
    OK(urEnqueueMemBufferRead(queue, second, true, 0, sizeof whole, whole, 0, NULL, NULL));
    for (int z = 0; z < 2; z++)
        for (int y = 0; y < 3; y++) {
            assert_memory_equal(box[z][y], &source[z + 1][y + 1][2], 4);
            memcpy(&expected[z + 2][y + 1][3], box[z][y], 4);
        }
    assert_memory_equal(whole, expected, sizeof whole);
    OK(urMemRelease(first));
    OK(urMemRelease(second));
    fixture_end_queue(queue);
    fixture_end_queue(other);
}

TEST(writes_through_a_mapping_reach_other_devices)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER), other = fixture_queue(1, IN_ORDER);
    ur_mem_handle_t buffer = fixture_buffer(BYTES, NULL);
    const ur_map_flags_t modes[] = {UR_MAP_FLAG_WRITE_INVALIDATE_REGION, UR_MAP_FLAG_WRITE,
                                    UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE};
    for (uint32_t round = 0; round < US_COUNT(modes); round++) {
        uint32_t *mapped;
        ur_event_handle_t unmapped;
        OK(urEnqueueMemBufferMap(queue, buffer, true, modes[round], 0, BYTES, 0, NULL, NULL,
                                 (void **)&mapped));
        for (int i = 0; i < ITEMS; i++)
            mapped[i] = round ? mapped[i] + 10 : 10;
        OK(urEnqueueMemUnmap(queue, buffer, mapped, 0, NULL, &unmapped));
        increment_buffer(other, buffer, ITEMS, unmapped, NULL);
        assert_buffer(other, buffer, 11 * (round + 1));
        OK(urEventRelease(unmapped));
    }
    OK(urMemRelease(buffer));
    fixture_end_queue(queue);
    fixture_end_queue(other);
}

TEST(a_buffer_over_host_memory_is_mapped_there)
{
    uint32_t host[ITEMS] = {0};
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL, host};
    ur_mem_handle_t buffer;
    OK(urMemBufferCreate(fixture.context, UR_MEM_FLAG_USE_HOST_POINTER, BYTES, &properties,
                         &buffer));
    ur_queue_handle_t queue = fixture_queue(1, IN_ORDER);
    increment_buffer(queue, buffer, ITEMS, NULL, NULL);
    void *mapped;
    OK(urEnqueueMemBufferMap(queue, buffer, true, UR_MAP_FLAG_READ, 40, BYTES - 40, 0, NULL, NULL,
                             &mapped));
    assert_ptr_equal(mapped, host + 10);
    assert_all(host + 10, ITEMS - 10, 1);
    OK(urEnqueueMemUnmap(queue, buffer, mapped, 0, NULL, NULL));
    fixture_end_queue(queue);
    OK(urMemRelease(buffer));
}

TEST(a_copy_reaches_a_buffer_of_another_context)
{
    ur_context_handle_t context;
    ur_queue_handle_t queue;
    ur_mem_handle_t near, far = fixture_buffer(BYTES, NULL);
    OK(urContextCreate(1, fixture.devices, NULL, &context));
    OK(urQueueCreate(context, fixture.devices[0], NULL, &queue));
    OK(urMemBufferCreate(context, 0, BYTES, NULL, &near));
    OK(urEnqueueMemBufferFill(queue, near, &(uint32_t){3}, 4, 0, BYTES, 0, NULL, NULL));
    FAILS(urEnqueueMemBufferCopy(queue, near, far, 0, 4, BYTES, 0, NULL, NULL), INVALID_SIZE,
          "do not fit");
    OK(urEnqueueMemBufferCopy(queue, near, far, 0, 0, BYTES, 0, NULL, NULL));
    fixture_end_queue(queue);
    queue = fixture_queue(1, IN_ORDER);
    assert_buffer(queue, far, 3);
    fixture_end_queue(queue);
    OK(urMemRelease(near));
    OK(urMemRelease(far));
    OK(urContextRelease(context));
}

TEST(only_stale_bytes_migrate)
{
    static const uint32_t zeros[256];
    ur_mem_handle_t buffer = fixture_buffer(sizeof zeros, zeros), part = part_of(buffer, 512, 128);
    ur_queue_handle_t first = fixture_queue(0, IN_ORDER), second = fixture_queue(1, IN_ORDER);
    uint32_t values[256];
    uint64_t before = fixture_counter(UR_EXP_COUNTER_MIGRATED_BYTES);
    increment_buffer(first, buffer, 256, NULL, NULL);
    OK(urQueueFinish(first));
    increment_buffer(second, part, 32, NULL, NULL); /* 128 bytes go there */
    OK(urEnqueueMemBufferFill(second, buffer, &(uint32_t){9}, 4, 0, 64, 0, NULL, NULL)); /* none */
    OK(urQueueFinish(second));
    for (int twice = 0; twice < 2; twice++) /* 128 and 64 come back, once */
        OK(urEnqueueMemBufferRead(first, buffer, true, 0, sizeof values, values, 0, NULL, NULL));
    assert_int_equal(fixture_counter(UR_EXP_COUNTER_MIGRATED_BYTES) - before, migrates() ? 320 : 0);
    assert_all(values, 16, 9);
    assert_all(values + 16, 112, 1);
    assert_all(values + 128, 32, 2);
    assert_all(values + 160, 96, 1);
    OK(urMemRelease(part));
    OK(urMemRelease(buffer));
    fixture_end_queue(first);
    fixture_end_queue(second);
}

TEST(a_migration_waits_for_a_held_writer)
{
    static const uint32_t zeros[ITEMS];
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    ur_queue_handle_t first = fixture_queue(0, IN_ORDER), second = fixture_queue(1, IN_ORDER);
    gate door;
    ur_event_handle_t written;
    gate_enqueue(&door, first, NULL);
    increment_buffer(first, buffer, ITEMS, NULL, &written);
    increment_buffer(second, buffer, ITEMS, written, NULL);
    gate_open(&door, UR_RESULT_SUCCESS);
    assert_buffer(second, buffer, 2);
    gate_end(&door);
    OK(urEventRelease(written));
    OK(urMemRelease(buffer));
    fixture_end_queue(first);
    fixture_end_queue(second);
}

/* What is done here while the gate is shut, a host task could do itself. */
TEST(a_held_command_comes_after_what_is_done_while_it_is_held)
{
    static const uint32_t zeros[ITEMS];
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    ur_queue_handle_t first = fixture_queue(0, IN_ORDER), second = fixture_queue(1, IN_ORDER);
    gate door;
    gate_enqueue(&door, second, NULL);
    increment_buffer(second, buffer, ITEMS, NULL, NULL);
    OK(urEnqueueMemBufferFill(first, buffer, &(uint32_t){40}, 4, 0, BYTES, 0, NULL, NULL));
    OK(urQueueFinish(first));
    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    OK(urQueueFinish(second));
    assert_buffer(first, buffer, 41);

    gate_enqueue(&door, second, NULL);
    increment_buffer(second, buffer, ITEMS, NULL, NULL);
    assert_buffer(first, buffer, 41); /* it must not wait for the held writer */
    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    fixture_end_queue(second);
    assert_buffer(first, buffer, 42);
    OK(urMemRelease(buffer));
    fixture_end_queue(first);
}

TEST(a_write_that_never_ran_leaves_the_contents)
{
    static const uint32_t zeros[ITEMS];
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    ur_queue_handle_t first = fixture_queue(0, IN_ORDER), second = fixture_queue(1, IN_ORDER);
    increment_buffer(first, buffer, ITEMS, NULL, NULL);
    OK(urQueueFinish(first));
    gate door;
    gate_enqueue(&door, second, NULL);
    gate_open(&door, UR_RESULT_ERROR_UNKNOWN);
    for (int i = 0; i < 2; i++) { /* the second time, the failure is known at the enqueue */
        OK(urEnqueueMemBufferFill(second, buffer, &(uint32_t){7}, 4, 0, BYTES, 1, &door.event,
                                  NULL));
        FAILS(urQueueFinish(second), UNKNOWN, "host task");
        assert_buffer(first, buffer, 1);
    }
    gate_end(&door);
    OK(urMemRelease(buffer));
    fixture_end_queue(first);
    fixture_end_queue(second);
}

/* Random commands on random ranges and devices, with only the dependencies that the bytes call
 * for, must agree with the same steps on the host. */
enum { CELLS = 16, CELL = 32, STEPS = 150, QUEUES = 6 };

typedef struct {
    size_t first, count; /* cells */
    bool writes;
    ur_event_handle_t event;
    uint32_t expected[CELLS * CELL], seen[CELLS * CELL]; /* of a read */
} step;

static uint32_t conflicts(const step *steps, uint32_t index, ur_event_handle_t *events)
{
    const step *now = &steps[index];
    uint32_t count = 0;
    for (const step *old = steps; old < now; old++)
        if ((old->writes || now->writes) && old->first < now->first + now->count &&
            now->first < old->first + old->count)
            events[count++] = old->event;
    return count;
}

static void enqueue_step(ur_queue_handle_t queue, ur_mem_handle_t buffer, step *steps,
                         uint32_t index, unsigned kind, uint32_t *model)
{
    step *now = &steps[index];
    now->writes = kind != 0;
    ur_event_handle_t events[STEPS];
    uint32_t count = conflicts(steps, index, events), *cells = model + (now->first * CELL);
    size_t items = now->count * CELL, offset = now->first * CELL * 4;
    const ur_event_handle_t *waits = count ? events : NULL;
    if (kind == 0) {
        memcpy(now->expected, cells, items * 4);
        OK(urEnqueueMemBufferRead(queue, buffer, false, offset, items * 4, now->seen, count, waits,
                                  &now->event));
    } else if (kind == 1) {
        OK(urEnqueueMemBufferFill(queue, buffer, &index, 4, offset, items * 4, count, waits,
                                  &now->event));
    } else {
        ur_mem_handle_t part = part_of(buffer, offset, items * 4);
        ur_kernel_handle_t kernel = multiply_add_by(3, index);
        OK(urKernelSetArgMemObj(kernel, 0, NULL, part));
        OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &items, &(size_t){CELL}, 0, NULL, count,
                                 waits, &now->event));
        OK(urKernelRelease(kernel));
        OK(urMemRelease(part));
    }
    for (size_t i = 0; kind && i < items; i++)
        cells[i] = (kind == 1 ? 0 : cells[i] * 3) + index;
}

static void random_commands(unsigned seed)
{
    static step steps[STEPS];
    uint32_t model[CELLS * CELL] = {0};
    ur_mem_handle_t buffer = fixture_buffer(sizeof model, model);
    ur_queue_handle_t queues[QUEUES];
    for (uint32_t i = 0; i < QUEUES; i++)
        queues[i] = fixture_queue(i, i < QUEUES / 2 ? OUT_OF_ORDER : IN_ORDER);
    gate door;
    gate_enqueue(&door, queues[seed % QUEUES], NULL);
    unsigned spread = seed % 4 ? QUEUES : 1; /* on one queue, uses pile up and are joined */
    for (uint32_t i = 0; i < STEPS; i++) {
        size_t first = (size_t)rand_r(&seed) % CELLS;
        steps[i] =
            (step){.first = first, .count = 1 + ((size_t)rand_r(&seed) % us_min(CELLS - first, 5))};
        unsigned queue = (unsigned)rand_r(&seed) % (i < STEPS * 2 / 3 ? spread : QUEUES);
        enqueue_step(queues[queue], buffer, steps, i, (unsigned)rand_r(&seed) % 4, model);
        if (i == STEPS / 2)
            gate_open(&door, UR_RESULT_SUCCESS);
    }
    OK(urMemRelease(buffer));
    for (step *each = steps; each < steps + STEPS; each++) {
        fixture_end_event(each->event);
        assert_memory_equal(each->seen, each->expected, each->count * CELL * 4);
    }
    gate_end(&door);
    for (uint32_t i = 0; i < QUEUES; i++)
        fixture_end_queue(queues[i]);
}

TEST(random_commands_agree_with_the_host)
{
    for (unsigned seed = 1; seed <= 16; seed++)
        random_commands(seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_contents_are_copied_at_creation_and_seen_at_once),
        cmocka_unit_test(boxes_go_in_across_and_out),
        cmocka_unit_test(writes_through_a_mapping_reach_other_devices),
        cmocka_unit_test(a_buffer_over_host_memory_is_mapped_there),
        cmocka_unit_test(a_copy_reaches_a_buffer_of_another_context),
        cmocka_unit_test(only_stale_bytes_migrate),
        cmocka_unit_test(a_migration_waits_for_a_held_writer),
        cmocka_unit_test(a_write_that_never_ran_leaves_the_contents),
        cmocka_unit_test(a_held_command_comes_after_what_is_done_while_it_is_held),
        cmocka_unit_test(random_commands_agree_with_the_host),
    };
    return RUN(tests);
}
