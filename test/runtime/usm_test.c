/* USM: queries, fills and copies, peers, pools, stream-ordered allocation, virtual memory. */
#include "test/runtime/kernels.h"

#include <string.h>

static void *device_memory(uint32_t device, ur_usm_pool_handle_t pool, size_t size)
{
    void *memory = NULL;
    OK(urUSMDeviceAlloc(fixture.context, fixture.devices[device], NULL, pool, size, &memory));
    return memory;
}

static uint64_t ask(const void *memory, ur_usm_alloc_info_t property)
{
    uint64_t answer = 0;
    OK(urUSMGetMemAllocInfo(fixture.context, memory, property, sizeof answer, &answer, NULL));
    return answer;
}

static void assert_device_memory(ur_queue_handle_t queue, const void *memory, uint32_t expected)
{
    uint32_t values[ITEMS];
    OK(urEnqueueUSMMemcpy(queue, true, values, memory, BYTES, 0, NULL, NULL));
    assert_all(values, ITEMS, expected);
}

static void fill(ur_queue_handle_t queue, void *memory, uint32_t value)
{
    OK(urEnqueueUSMFill(queue, memory, sizeof value, &value, BYTES, 0, NULL, NULL));
}

TEST(an_address_tells_its_allocation)
{
    char *memory = device_memory(1, NULL, 1000);
    assert_int_equal(ask(memory + 999, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_DEVICE);
    assert_int_equal(ask(memory + 999, UR_USM_ALLOC_INFO_BASE_PTR), (uintptr_t)memory);
    assert_int_equal(ask(memory + 500, UR_USM_ALLOC_INFO_SIZE), 1000);
    assert_int_equal(ask(memory, UR_USM_ALLOC_INFO_DEVICE), (uintptr_t)fixture.devices[1]);
    assert_int_equal(ask(memory + 1000, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_UNKNOWN);
    assert_int_equal(ask((const void *)&memory, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_UNKNOWN);
    fixture_free(memory);
    assert_int_equal(ask(memory, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_UNKNOWN);
}

TEST(alignment_holds_when_blocks_are_reused)
{
    for (uint32_t alignment = 1; alignment <= 1 << 16; alignment *= 4) {
        void *memory;
        OK(urUSMHostAlloc(fixture.context, &(ur_usm_desc_t){.align = alignment}, NULL, 100,
                          &memory));
        assert_int_equal((uintptr_t)memory % alignment, 0);
        assert_int_equal(ask(memory, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_HOST);
        fixture_free(memory);
    }
}

TEST(fills_take_patterns_of_any_size)
{
    enum { COUNT = 1001, GUARD = 5, LARGEST = 200, ROOM = (COUNT * LARGEST) + (2 * GUARD) };
    static unsigned char seen[ROOM], expected[ROOM], pattern[LARGEST];
    for (int i = 0; i < LARGEST; i++)
        pattern[i] = (unsigned char)(i + 1);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    char *memory = device_memory(0, NULL, ROOM);
    const size_t sizes[] = {1, 2, 3, 8, 12, 128, LARGEST};
    for (const size_t *size = sizes; size < sizes + US_COUNT(sizes); size++) {
        OK(urEnqueueUSMFill(queue, memory, 1, "", ROOM, 0, NULL, NULL));
        OK(urEnqueueUSMFill(queue, memory + GUARD, *size, pattern, COUNT * *size, 0, NULL, NULL));
        OK(urEnqueueUSMMemcpy(queue, true, seen, memory, ROOM, 0, NULL, NULL));
        for (size_t i = 0; i < COUNT * *size; i++)
            expected[GUARD + i] = pattern[i % *size];
        assert_memory_equal(seen, expected, ROOM);
    }
    fixture_end_queue(queue);
    fixture_free(memory);
}

TEST(a_pattern_runs_on_from_row_to_row)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    char *memory = device_memory(0, NULL, 20), rows[21] = "", dense[13] = "";
    OK(urEnqueueUSMFill(queue, memory, 1, ".", 20, 0, NULL, NULL));
    OK(urEnqueueUSMFill2D(queue, memory + 1, 5, 2, "ab", 3, 4, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy(queue, true, rows, memory, 20, 0, NULL, NULL));
    assert_string_equal(rows, ".aba..bab..aba..bab.");
    OK(urEnqueueUSMFill2D(queue, memory + 2, 10, 2, "xy", 2, 2, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy2D(queue, true, dense, 3, memory + 1, 5, 3, 4, 0, NULL, NULL));
    assert_string_equal(dense, "axybabaxybab");
    fixture_end_queue(queue);
    fixture_free(memory);
}

TEST(copies_between_devices_need_no_peer_access)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    void *here = device_memory(0, NULL, BYTES), *there = device_memory(1, NULL, BYTES);
    fill(queue, here, 6);
    OK(urEnqueueUSMMemcpy(queue, true, there, here, BYTES, 0, NULL, NULL));
    uint32_t values[ITEMS];
    OK(urUSMContextMemcpyExp(fixture.context, values, there, BYTES));
    assert_all(values, ITEMS, 6);
    fixture_end_queue(queue);
    fixture_free(here);
    fixture_free(there);
}

TEST(a_kernel_reaches_a_peer_once_that_is_enabled)
{
    ur_device_handle_t from = fixture.devices[0], to = fixture.devices[1];
    int is_linked = 0;
    OK(urUsmP2PPeerAccessGetInfoExp(from, to, UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT,
                                    sizeof is_linked, &is_linked, NULL));
    if (from == to || !is_linked)
        skip();
    char extensions[2048];
    OK(urDeviceGetInfo(from, UR_DEVICE_INFO_EXTENSIONS, sizeof extensions, extensions, NULL));
    assert_non_null(strstr(extensions, "ur_exp_usm_p2p"));
    assert_true(fixture_device_has(UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP));

    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    void *there = device_memory(1, NULL, BYTES);
    FAILS(urUsmP2PDisablePeerAccessExp(from, to), INVALID_OPERATION, "not enabled");
    OK(urUsmP2PEnablePeerAccessExp(from, to));
    FAILS(urUsmP2PEnablePeerAccessExp(from, to), INVALID_OPERATION, "already enabled");
    fill(queue, there, 1);
    increment(queue, there, NULL, NULL);
    assert_device_memory(queue, there, 2);
    OK(urUsmP2PDisablePeerAccessExp(from, to));
    fixture_end_queue(queue);
    fixture_free(there);
}

static size_t figure(ur_usm_pool_handle_t pool, ur_usm_pool_info_t property)
{
    size_t bytes = 0;
    OK(urUSMPoolGetInfoExp(pool, property, &bytes, NULL));
    return bytes;
}

TEST(a_pool_counts_zeroes_and_trims)
{
    enum { SIZE = 1 << 16 };
    ur_usm_pool_desc_t desc = {UR_STRUCTURE_TYPE_USM_POOL_DESC, NULL,
                               UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK};
    ur_usm_pool_handle_t pool;
    OK(urUSMPoolCreate(fixture.context, &desc, &pool));
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    for (int round = 0; round < 2; round++) {
        void *memory = device_memory(0, pool, SIZE);
        assert_int_equal(ask(memory, UR_USM_ALLOC_INFO_POOL), (uintptr_t)pool);
        assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP), SIZE);
        assert_device_memory(queue, memory, 0);
        fill(queue, memory, 5);
        OK(urQueueFinish(queue));
        fixture_free(memory);
    }
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP), 0);
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_RESERVED_HIGH_EXP), SIZE);
    OK(urUSMPoolTrimToExp(fixture.context, fixture.devices[0], pool, 0));
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_RESERVED_CURRENT_EXP), 0);

    void *survivor = device_memory(0, pool, BYTES);
    OK(urUSMPoolRelease(pool));
    assert_device_memory(queue, survivor, 0);
    fixture_free(survivor);
    fixture_end_queue(queue);
}

TEST(a_pool_keeps_to_its_maximum_size)
{
    ur_usm_pool_limits_desc_t limits = {UR_STRUCTURE_TYPE_USM_POOL_LIMITS_DESC, NULL, 3 << 16, 0};
    ur_usm_pool_desc_t desc = {UR_STRUCTURE_TYPE_USM_POOL_DESC, &limits, 0};
    ur_usm_pool_handle_t pool;
    OK(urUSMPoolCreateExp(fixture.context, fixture.devices[0], &desc, &pool));
    void *first = device_memory(0, pool, 2 << 16), *second;
    FAILS(urUSMDeviceAlloc(fixture.context, fixture.devices[0], NULL, pool, 2 << 16, &second),
          OUT_OF_RESOURCES, "limited to");
    fixture_free(first);
    fixture_free(device_memory(0, pool, 2 << 16));
    OK(urUSMPoolDestroyExp(fixture.context, fixture.devices[0], pool));
}

TEST(memory_freed_in_a_queue_lasts_until_its_turn)
{
    enum { ROUNDS = 20 };
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *results = fixture_shared(0, (size_t)ROUNDS * ITEMS, 0);
    gate door;
    for (uint32_t i = 0; i < ROUNDS; i++) {
        if (i == ROUNDS / 2)
            gate_enqueue(&door, queue, NULL);
        void *memory;
        OK(urEnqueueUSMDeviceAllocExp(queue, NULL, BYTES, NULL, 0, NULL, &memory, NULL));
        fill(queue, memory, i);
        increment(queue, memory, NULL, NULL);
        OK(urEnqueueUSMMemcpy(queue, false, results + (i * ITEMS), memory, BYTES, 0, NULL, NULL));
        OK(urEnqueueUSMFreeExp(queue, NULL, memory, 0, NULL, NULL));
    }
    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    fixture_end_queue(queue);
    for (uint32_t i = 0; i < ROUNDS; i++)
        assert_all(results + (i * ITEMS), ITEMS, i + 1);
    ur_usm_pool_handle_t pool;
    OK(urUSMPoolGetDefaultDevicePoolExp(fixture.context, fixture.devices[0], &pool));
    assert_int_equal(figure(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP), 0);
    fixture_free(results);
}

TEST(a_free_comes_after_the_commands_before_it)
{
    ur_queue_handle_t queue = fixture_queue(0, OUT_OF_ORDER), released = fixture_queue(1, IN_ORDER);
    uint32_t *first = fixture_shared(0, ITEMS, 1), *second = fixture_shared(0, ITEMS, 2),
             results[ITEMS];
    ur_event_handle_t added, copied;
    increment(queue, first, NULL, &added);
    increment(released, second, NULL, NULL);
    OK(urQueueRelease(released));
    OK(urEnqueueUSMMemcpy(queue, false, results, first, BYTES, 1, &added, &copied));
    fixture_free(first);
    fixture_free(second);
    fixture_end_event(copied);
    assert_all(results, ITEMS, 2);
    fixture_end_event(added);
    fixture_end_queue(queue);
}

/* Where the test can tell that memory is reused. */
TEST(a_host_task_that_stays_does_not_tie_up_later_frees)
{
    enum { SIZE = 1 << 16, ROUNDS = 50 };
    ur_queue_handle_t stuck = fixture_queue(0, IN_ORDER), queue = fixture_queue(0, IN_ORDER);
    ur_usm_pool_handle_t pool;
    OK(urUSMPoolCreate(fixture.context, &(ur_usm_pool_desc_t){0}, &pool));
    void *memory = fixture_shared(0, 1, 0);
    gate lasting, brief;
    gate_enqueue(&lasting, stuck, NULL);
    fixture_free(memory);
    for (int i = 0; i < ROUNDS; i++) {
        OK(urUSMDeviceAlloc(fixture.context, fixture.devices[0], NULL, pool, SIZE, &memory));
        gate_enqueue(&brief, queue, NULL);
        fixture_free(memory);
        gate_open(&brief, UR_RESULT_SUCCESS);
        gate_end(&brief);
        OK(urQueueFinish(queue));
    }
    size_t used;
    OK(urUSMPoolGetInfo(pool, UR_USM_POOL_INFO_USED_CURRENT_EXP, sizeof used, &used, NULL));
    gate_open(&lasting, UR_RESULT_SUCCESS);
    gate_end(&lasting);
    assert_true(used < (size_t)SIZE * ROUNDS / 2);
    OK(urUSMPoolRelease(pool));
    fixture_end_queue(stuck);
    fixture_end_queue(queue);
}

TEST(memory_freed_while_in_use_is_not_given_out)
{
    if (!fixture_device_has(UR_DEVICE_INFO_HOST_UNIFIED_MEMORY))
        skip();
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *old = fixture_shared(0, ITEMS, 1);
    gate door;
    gate_enqueue(&door, queue, NULL);
    increment(queue, old, NULL, NULL);
    fixture_free(old);
    uint32_t *new = fixture_shared(0, ITEMS, 50), *newer = fixture_shared(0, ITEMS, 0);
    fixture_free(newer); /* no held command can know it, so it is free at once */
    assert_ptr_equal(fixture_shared(0, ITEMS, 0), newer);
    gate_open(&door, UR_RESULT_SUCCESS);
    gate_end(&door);
    fixture_end_queue(queue);
    assert_all(new, ITEMS, 50);
    fixture_free(new);
    fixture_free(newer);
}

TEST(physical_memory_keeps_its_contents_from_mapping_to_mapping)
{
    if (!fixture_device_has(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT))
        skip();
    const ur_virtual_mem_access_flags_t both = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
    ur_context_handle_t context = fixture.context;
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    size_t page;
    char *start;
    ur_physical_mem_handle_t physical;
    OK(urVirtualMemGranularityGetInfo(context, fixture.devices[0], 1,
                                      UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM, sizeof page, &page,
                                      NULL));
    OK(urVirtualMemReserve(context, NULL, 4 * page, (void **)&start));
    OK(urPhysicalMemCreate(context, fixture.devices[0], 2 * page, NULL, &physical));
    OK(urVirtualMemMap(context, start, 2 * page, physical, 0, both));
    FAILS(urVirtualMemMap(context, start + page, page, physical, 0, both), INVALID_VALUE,
          "mapped already");
    FAILS(urVirtualMemUnmap(context, start, page), INVALID_VALUE, "whole mappings");
    FAILS(urVirtualMemFree(context, start, 4 * page), INVALID_OPERATION, "still mapped");
    assert_int_equal(ask(start + page, UR_USM_ALLOC_INFO_TYPE), UR_USM_TYPE_DEVICE);
    fill(queue, start + page, 30);
    increment(queue, (uint32_t *)(start + page), NULL, NULL);
    OK(urQueueFinish(queue));
    OK(urVirtualMemUnmap(context, start, 2 * page));

    char *moved = start + (2 * page);
    OK(urVirtualMemMap(context, moved, 2 * page, physical, 0, both));
    OK(urPhysicalMemRelease(physical)); /* the mapping keeps it */
    OK(urVirtualMemSetAccess(context, moved, 2 * page, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY));
    ur_virtual_mem_access_flags_t access = 0;
    OK(urVirtualMemGetInfo(context, moved + page, page, UR_VIRTUAL_MEM_INFO_ACCESS_MODE,
                           sizeof access, &access, NULL));
    assert_int_equal(access, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY);
    assert_device_memory(queue, moved + page, 31);
    fixture_end_queue(queue);
    OK(urVirtualMemUnmap(context, moved, 2 * page));
    OK(urVirtualMemFree(context, start, 4 * page));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_tells_its_allocation),
        cmocka_unit_test(alignment_holds_when_blocks_are_reused),
        cmocka_unit_test(fills_take_patterns_of_any_size),
        cmocka_unit_test(a_pattern_runs_on_from_row_to_row),
        cmocka_unit_test(copies_between_devices_need_no_peer_access),
        cmocka_unit_test(a_kernel_reaches_a_peer_once_that_is_enabled),
        cmocka_unit_test(a_pool_counts_zeroes_and_trims),
        cmocka_unit_test(a_pool_keeps_to_its_maximum_size),
        cmocka_unit_test(memory_freed_in_a_queue_lasts_until_its_turn),
        cmocka_unit_test(a_free_comes_after_the_commands_before_it),
        cmocka_unit_test(a_host_task_that_stays_does_not_tie_up_later_frees),
        cmocka_unit_test(memory_freed_while_in_use_is_not_given_out),
        cmocka_unit_test(physical_memory_keeps_its_contents_from_mapping_to_mapping),
    };
    return RUN(tests);
}
