/* Devices: queries, ONEAPI_DEVICE_SELECTOR, sub-devices; contexts. */
#include "test/runtime/kernels.h"

#include <stdlib.h>
#include <string.h>

static uint32_t number(ur_device_handle_t device, ur_device_info_t property)
{
    uint32_t value = 0;
    OK(urDeviceGetInfo(device, property, sizeof value, &value, NULL));
    return value;
}

TEST(every_query_fills_exactly_the_size_that_it_states)
{
    unsigned answered = 0;
    for (ur_device_info_t property = 0; property <= UR_DEVICE_INFO_NODE_MASK; property++) {
        size_t size = 0;
        unsigned char answer[2048];
        ur_result_t result = urDeviceGetInfo(fixture.devices[0], property, 0, NULL, &size);
        if (result == UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION || !size)
            continue;
        answered++;
        answer[size] = 0xA5;
        OK(urDeviceGetInfo(fixture.devices[0], property, size, answer, NULL));
        assert_int_equal(answer[size], 0xA5);
        if (size > 1)
            FAILS(urDeviceGetInfo(fixture.devices[0], property, size - 1, answer, NULL),
                  INVALID_SIZE, "there is room for");
    }
    assert_true(answered > 100);
}

/* A bit for each of the first three devices that the selector chooses. */
static unsigned selected(const char *selector)
{
    ur_device_handle_t devices[FIXTURE_DEVICES];
    uint32_t count = 0;
    unsigned bits = 0;
    setenv("ONEAPI_DEVICE_SELECTOR", selector, 1);
    OK(urDeviceGetSelected(fixture.platform, UR_DEVICE_TYPE_ALL, FIXTURE_DEVICES, devices, &count));
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < us_min(fixture.device_count, 3); j++)
            bits |= (unsigned)(devices[i] == fixture.devices[j]) << j;
    return bits;
}

TEST(the_selector_chooses_and_discards)
{
    unsigned all = (1U << us_min(fixture.device_count, 3)) - 1;
    bool is_cpu = number(fixture.devices[0], UR_DEVICE_INFO_TYPE) == UR_DEVICE_TYPE_CPU;
    assert_int_equal(selected("*:*"), all);
    assert_int_equal(selected("*:2,0"), all & 5);
    assert_int_equal(selected("*:*;!*:1"), all & 5);
    assert_int_equal(selected("!*:0"), all & 6);
    assert_int_equal(selected("hip:*;*:1;"), all & 2);
    assert_int_equal(selected("*:CPU"), is_cpu ? all : 0);
    assert_int_equal(selected("*:gpu"), is_cpu ? 0 : all);
    assert_int_equal(selected("*:0.0"), 0);
    assert_int_equal(selected("*:99999999999999999999999"), 0);

    const char *const malformed[] = {"*",     "*:",        "tpu:0", "*:0,,1",
                                     "*:*.0", "*:0.0.0.0", "*:1x",  ";"};
    for (size_t i = 0; i < US_COUNT(malformed); i++) {
        uint32_t count;
        setenv("ONEAPI_DEVICE_SELECTOR", malformed[i], 1);
        FAILS(urDeviceGetSelected(fixture.platform, UR_DEVICE_TYPE_ALL, 0, NULL, &count),
              INVALID_VALUE, "ONEAPI_DEVICE_SELECTOR");
    }
    unsetenv("ONEAPI_DEVICE_SELECTOR");
}

TEST(sub_devices_split_the_compute_units_and_run_kernels)
{
    ur_device_handle_t device = fixture.devices[0], parts[2], parent;
    ur_device_partition_t kinds[3] = {0};
    OK(urDeviceGetInfo(device, UR_DEVICE_INFO_SUPPORTED_PARTITIONS, sizeof kinds, kinds, NULL));
    if (kinds[0] != UR_DEVICE_PARTITION_EQUALLY)
        skip();
    uint32_t units = number(device, UR_DEVICE_INFO_MAX_COMPUTE_UNITS), count = 0;
    ur_device_partition_property_t counts[] = {{UR_DEVICE_PARTITION_BY_COUNTS, {1}},
                                               {UR_DEVICE_PARTITION_BY_COUNTS, {units}}};
    ur_device_partition_properties_t request = {UR_STRUCTURE_TYPE_DEVICE_PARTITION_PROPERTIES, NULL,
                                                counts, 2};
    FAILS(urDevicePartition(device, &request, 2, parts, &count), INVALID_DEVICE_PARTITION_COUNT,
          "compute units");
    counts[1].value.count--;
    OK(urDevicePartition(device, &request, 2, parts, &count));
    assert_int_equal(count, 2);

    uint32_t *values = fixture_shared(0, ITEMS, 0);
    for (uint32_t i = 0; i < 2; i++) {
        assert_int_equal(number(parts[i], UR_DEVICE_INFO_MAX_COMPUTE_UNITS), counts[i].value.count);
        OK(urDeviceGetInfo(parts[i], UR_DEVICE_INFO_PARENT_DEVICE, sizeof(void *), (void *)&parent,
                           NULL));
        assert_ptr_equal(parent, device);
        ur_queue_handle_t queue;
        OK(urQueueCreate(fixture.context, parts[i], NULL, &queue));
        OK(urDeviceRelease(parts[i])); /* the queue keeps it */
        increment(queue, values, NULL, NULL);
        fixture_end_queue(queue);
    }
    assert_all(values, ITEMS, 2);
    fixture_free(values);
}

/* On the machine of tiles.json. */
TEST(tiles_are_affinity_domains_that_last)
{
    ur_device_partition_property_t how = {
        UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        {.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_L2_CACHE}};
    ur_device_partition_properties_t request = {.pProperties = &how, .PropCount = 1};
    ur_device_handle_t tiles[3], found;
    uint32_t count = 0;
    FAILS(urDevicePartition(fixture.devices[1], &request, 3, tiles, &count), UNSUPPORTED_FEATURE,
          "no such affinity domain");
    how.value.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE;
    OK(urDevicePartition(fixture.devices[1], &request, 3, tiles, &count));
    assert_int_equal(count, 3);
    FAILS(urDevicePartition(tiles[0], &request, 0, NULL, &count), UNSUPPORTED_FEATURE, "no such");

    uint32_t *values = fixture_shared(1, ITEMS, 0);
    for (uint32_t i = 0; i < 3; i++) {
        assert_int_equal(number(tiles[i], UR_DEVICE_INFO_MAX_COMPUTE_UNITS), 4);
        ur_queue_handle_t queue;
        OK(urQueueCreate(fixture.context, tiles[i], NULL, &queue));
        increment(queue, values, NULL, NULL);
        fixture_end_queue(queue);
        OK(urDeviceRelease(tiles[i]));
    }
    assert_all(values, ITEMS, 3);
    fixture_free(values);

    setenv("ONEAPI_DEVICE_SELECTOR", "*:1.2", 1);
    OK(urDeviceGetSelected(fixture.platform, UR_DEVICE_TYPE_ALL, 1, &found, &count));
    assert_int_equal(count, 1);
    assert_ptr_equal(found, tiles[2]);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

TEST(a_context_ends_with_its_last_user_and_frees_what_is_left)
{
    ur_context_handle_t context;
    ur_mem_handle_t buffer;
    void *forgotten;
    int calls = 0;
    OK(urContextCreate(2, fixture.devices, NULL, &context));
    OK(urContextSetExtendedDeleter(context, count_call, &calls));
    OK(urMemBufferCreate(context, 0, BYTES, NULL, &buffer));
    OK(urUSMDeviceAlloc(context, fixture.devices[1], NULL, NULL, BYTES, &forgotten));
    OK(urContextRelease(context));
    assert_int_equal(calls, 0);
    OK(urMemRelease(buffer));
    assert_int_equal(calls, 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest with_tiles[] = {cmocka_unit_test(tiles_are_affinity_domains_that_last)};
    if (argc > 1 && strcmp(argv[1], "tiles") == 0)
        return RUN(with_tiles);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_query_fills_exactly_the_size_that_it_states),
        cmocka_unit_test(the_selector_chooses_and_discards),
        cmocka_unit_test(sub_devices_split_the_compute_units_and_run_kernels),
        cmocka_unit_test(a_context_ends_with_its_last_user_and_frees_what_is_left),
    };
    return RUN(tests);
}
