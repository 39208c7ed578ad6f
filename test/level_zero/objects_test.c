/* The simulated driver's devices, memory and modules, and the errors that it gives for them. */
#include "test/level_zero/plain.h"

#include <string.h>

#define SILENT_ON(options, name)                  \
    static void name##_scenario(void);            \
    TEST(name)                                    \
    {                                             \
        expect_silence(name##_scenario, options); \
    }                                             \
    static void name##_scenario(void)
#define SILENT(name) SILENT_ON("", name)

SILENT_ON("MACHINE=consumer2", devices_are_the_machines)
{
    uint32_t count = 0;
    ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    ze_device_module_properties_t module = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    ze_bool_t is_linked = true;
    OK(zeDeviceGet(driver, &count, NULL));
    OK(zeDeviceGetProperties(devices[1], &device));
    OK(zeDeviceGetModuleProperties(devices[1], &module));
    OK(zeDeviceCanAccessPeer(devices[0], devices[1], &is_linked));
    REQUIRE(count == 2 && strstr(device.name, "A770") && !is_linked);
    REQUIRE(!(module.flags & ZE_DEVICE_MODULE_FLAG_FP64));

    void *memory = NULL;
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    GIVES(zeMemAllocDevice(context, &desc, device.maxMemAllocSize + 1, 0, devices[0], &memory),
          ERROR_UNSUPPORTED_SIZE);
    for (int i = 0; i < 4; i++)
        OK(zeMemAllocDevice(context, &desc, device.maxMemAllocSize, 0, devices[0], &memory));
    GIVES(zeMemAllocDevice(context, &desc, 1, 0, devices[0], &memory), ERROR_OUT_OF_DEVICE_MEMORY);
}

SILENT(a_pointer_tells_its_allocation)
{
    uint32_t *values = device_values(2), plain = 0;
    ze_memory_allocation_properties_t memory = {.stype =
                                                    ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t owner = NULL;
    void *start = NULL;
    size_t size = 0;
    OK(zeMemGetAllocProperties(context, values + 5, &memory, &owner));
    OK(zeMemGetAddressRange(context, values + 5, &start, &size));
    REQUIRE(memory.type == ZE_MEMORY_TYPE_DEVICE && owner == devices[2]);
    REQUIRE(start == values && size == BYTES);
    OK(zeMemGetAllocProperties(context, &plain, &memory, NULL));
    REQUIRE(memory.type == ZE_MEMORY_TYPE_UNKNOWN);
}

SILENT(what_is_not_built_says_so)
{
    ze_sampler_handle_t sampler = NULL;
    ze_ipc_mem_handle_t shared;
    GIVES(zeSamplerCreate(context, devices[0],
                          &(ze_sampler_desc_t){.stype = ZE_STRUCTURE_TYPE_SAMPLER_DESC}, &sampler),
          ERROR_UNSUPPORTED_FEATURE);
    GIVES(zeMemGetIpcHandle(context, device_values(0), &shared), ERROR_UNSUPPORTED_FEATURE);
}

SILENT(regions_may_interleave_but_not_overlap)
{
    uint32_t *values = shared_values();
    ze_command_list_handle_t list = immediate_list(0, COPY);
    ze_copy_region_t left = {.width = 16, .height = 8}, right = left;
    values[8 * 7] = 9;
    right.originX = 12;
    GIVES(zeCommandListAppendMemoryCopyRegion(list, values, &right, 32, 0, values, &left, 32, 0,
                                              NULL, 0, NULL),
          ERROR_OVERLAPPING_REGIONS);
    right.originX = 16;
    OK(zeCommandListAppendMemoryCopyRegion(list, values, &right, 32, 0, values, &left, 32, 0, NULL,
                                           0, NULL));
    finish(list);
    REQUIRE(values[8 * 7 + 4] == 9);
}

static void require_log(ze_module_build_log_handle_t log, const char *text)
{
    char buffer[1024];
    size_t size = sizeof buffer;
    OK(zeModuleBuildLogGetString(log, &size, buffer));
    REQUIRE(strstr(buffer, text) && size == strlen(buffer) + 1);
    OK(zeModuleBuildLogDestroy(log));
}

static void run_once(uint32_t device, ze_kernel_handle_t kernel)
{
    ze_command_list_handle_t list = immediate_list(device, COMPUTE);
    OK(launch(list, kernel, NULL, NULL));
    finish(list);
}

SILENT(a_bad_module_has_a_log)
{
    ze_module_desc_t desc = spirv_desc("kernels.spv");
    ze_module_handle_t module = NULL;
    ze_module_build_log_handle_t log = NULL;
    desc.inputSize -= 20;
    GIVES(zeModuleCreate(context, devices[0], &desc, &module, &log), ERROR_MODULE_BUILD_FAILURE);
    require_log(log, "word");
}

SILENT(a_native_binary_loads_unless_it_is_damaged)
{
    static uint8_t binary[1 << 16];
    size_t size = sizeof binary;
    OK(zeModuleGetNativeBinary(module_of(0, "kernels.spv"), &size, binary));
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                             .format = ZE_MODULE_FORMAT_NATIVE,
                             .inputSize = size,
                             .pInputModule = binary};
    ze_module_handle_t module = NULL;
    ze_module_build_log_handle_t log = NULL;
    uint32_t *values = shared_values();
    OK(zeModuleCreate(context, devices[1], &desc, &module, NULL));
    run_once(1, kernel_of(module, "increment", values));
    REQUIRE(all_are(values, 1));
    binary[size / 2] ^= 1;
    GIVES(zeModuleCreate(context, devices[1], &desc, &module, &log), ERROR_INVALID_NATIVE_BINARY);
    require_log(log, "SPIR-V");
}

SILENT(imports_need_a_link)
{
    ze_module_handle_t modules[] = {module_of(0, "importer.spv"), module_of(0, "exporter.spv")};
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "triple_all"};
    ze_kernel_handle_t kernel = NULL;
    ze_module_build_log_handle_t log = NULL;
    GIVES(zeKernelCreate(modules[0], &desc, &kernel), ERROR_INVALID_MODULE_UNLINKED);
    GIVES(zeModuleDynamicLink(1, modules, &log), ERROR_MODULE_LINK_FAILURE);
    require_log(log, "triple");
    OK(zeModuleDynamicLink(2, modules, NULL));
    uint32_t *values = shared_values();
    values[1] = 5;
    run_once(0, kernel_of(modules[0], "triple_all", values));
    REQUIRE(values[1] == 15);
}

SILENT(a_kernel_checks_what_it_is_given)
{
    ze_module_handle_t module = module_of(0, "kernels.spv");
    ze_kernel_handle_t kernel = kernel_of(module, "add", NULL);
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "absent"};
    GIVES(zeKernelSetArgumentValue(kernel, 2, 4, "four"), ERROR_INVALID_KERNEL_ARGUMENT_INDEX);
    GIVES(zeKernelSetArgumentValue(kernel, 1, 2, "2"), ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    GIVES(zeKernelSetGroupSize(kernel, 64, 64, 1), ERROR_INVALID_GROUP_SIZE_DIMENSION);
    GIVES(zeKernelCreate(module, &desc, &kernel), ERROR_INVALID_KERNEL_NAME);
    GIVES(zeModuleGetGlobalPointer(module, "absent", NULL, NULL), ERROR_INVALID_GLOBAL_NAME);
}

static void lose_a_device(void)
{
    ze_event_handle_t done = event();
    OK(launch(immediate_list(1, COMPUTE), increment_of(1, shared_values()), NULL, done));
    GIVES(zeEventHostSynchronize(done, UINT64_MAX), ERROR_DEVICE_LOST);
    GIVES(zeDeviceGetStatus(devices[1]), ERROR_DEVICE_LOST);
    GIVES(zeContextGetStatus(context), ERROR_DEVICE_LOST);
    OK(zeDeviceGetStatus(devices[0]));
}

TEST(a_lost_device_says_why)
{
    const outcome *result = in_child(lose_a_device, "FAIL=lost=1");
    expect_text(result, "zeEventHostSynchronize fails: device 1 was lost");
    assert_int_equal(result->status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_are_the_machines),
        cmocka_unit_test(a_pointer_tells_its_allocation),
        cmocka_unit_test(what_is_not_built_says_so),
        cmocka_unit_test(regions_may_interleave_but_not_overlap),
        cmocka_unit_test(a_bad_module_has_a_log),
        cmocka_unit_test(a_native_binary_loads_unless_it_is_damaged),
        cmocka_unit_test(imports_need_a_link),
        cmocka_unit_test(a_kernel_checks_what_it_is_given),
        cmocka_unit_test(a_lost_device_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
