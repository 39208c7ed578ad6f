/* Level Zero's own handles, out of the runtime and into it. Runs on hardware too. */
#include "test/common/fixture.h"

#include <level_zero/ze_api.h>
#include <stdlib.h>

#define ZE(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

enum { ITEMS = 8, BYTES = ITEMS * sizeof(uint32_t) };

static ze_context_handle_t context;
static ze_device_handle_t device;

static int set_up(void **state)
{
    int result = fixture_open(state);
    ur_native_handle_t native = 0;
    OK(urContextGetNativeHandle(fixture.context, &native));
    context = (ze_context_handle_t)native;
    OK(urDeviceGetNativeHandle(fixture.devices[0], &native));
    device = (ze_device_handle_t)native;
    return result;
}

static ze_module_handle_t own_module(void)
{
    ze_module_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC};
    void *spirv = fixture_read_file(US_KERNEL_DIR "/kernels.spv", &desc.inputSize);
    ze_module_handle_t module = NULL;
    desc.pInputModule = spirv;
    ZE(zeModuleCreate(context, device, &desc, &module, NULL));
    free(spirv);
    return module;
}

/* Takes a kernel `reverse`, of whose parameters nothing is known but their number. */
static void run_reverse(ur_kernel_handle_t kernel)
{
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    values[0] = 5;
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    OK(urKernelSetArgLocal(kernel, 1, BYTES, NULL));
    OK(urKernelSetArgValue(kernel, 2, sizeof(uint32_t), NULL, &(uint32_t){100}));
    const size_t offset = 0, items = ITEMS;
    OK(urEnqueueKernelLaunch(queue, kernel, 1, &offset, &items, &items, 0, NULL, 0, NULL, NULL));
    fixture_end_queue(queue);
    assert_all(values, ITEMS - 1, 100);
    assert_int_equal(values[ITEMS - 1], 105);
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

TEST(a_module_and_its_kernel_are_adopted)
{
    ze_module_handle_t module = own_module();
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "reverse"};
    ze_kernel_handle_t native = NULL;
    ZE(zeKernelCreate(module, &desc, &native));
    ur_program_handle_t program = NULL;
    ur_kernel_handle_t kernel = NULL;
    OK(urProgramCreateWithNativeHandle((ur_native_handle_t)module, fixture.context,
                                       &(ur_program_native_properties_t){.isNativeHandleOwned = 1},
                                       &program));
    OK(urKernelCreateWithNativeHandle((ur_native_handle_t)native, fixture.context, program,
                                      &(ur_kernel_native_properties_t){.isNativeHandleOwned = 1},
                                      &kernel));
    run_reverse(kernel);
    OK(urProgramRelease(program));
}

TEST(the_drivers_binary_is_a_program)
{
    ze_module_handle_t module = own_module();
    size_t size = 0;
    ZE(zeModuleGetNativeBinary(module, &size, NULL));
    uint8_t *binary = malloc(size);
    ZE(zeModuleGetNativeBinary(module, &size, binary));
    ZE(zeModuleDestroy(module));
    ur_program_handle_t program = NULL;
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size,
                                 (const uint8_t **)&binary, NULL, &program));
    OK(urProgramBuildExp(program, 1, fixture.devices, ""));
    run_reverse(fixture_kernel(program, "reverse"));
    OK(urProgramRelease(program));
    free(binary);
}

/* The program's launch is ordered after our launch by our event, and our next launch after it by
 * nothing but the queue's order. */
TEST(our_list_kernel_and_event_serve_the_program)
{
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/kernels.spv");
    ur_kernel_handle_t kernel = fixture_kernel(program, "add");
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_event_handle_t first = NULL;
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    OK(urKernelSetArgValue(kernel, 1, sizeof(uint32_t), NULL, &(uint32_t){1}));
    fixture_launch(queue, kernel, ITEMS, NULL, &first);

    int32_t is_immediate = 0;
    ur_native_handle_t list = 0, event = 0, native_kernel = 0;
    OK(urQueueGetNativeHandle(queue, &(ur_queue_native_desc_t){.pNativeData = &is_immediate},
                              &list));
    OK(urEventGetNativeHandle(first, &event));
    OK(urKernelGetNativeHandle(kernel, &native_kernel));
    assert_true(is_immediate);
    ze_kernel_handle_t add = (ze_kernel_handle_t)native_kernel;
    ZE(zeKernelSetArgumentValue(add, 1, sizeof(uint32_t), &(uint32_t){10}));
    ZE(zeKernelSetGroupSize(add, 1, 1, 1));
    ZE(zeCommandListAppendLaunchKernel((ze_command_list_handle_t)list, add,
                                       &(ze_group_count_t){ITEMS, 1, 1}, NULL, 1,
                                       (ze_event_handle_t[]){(ze_event_handle_t)event}));
    ZE(zeKernelSetGlobalOffsetExp(add, 1, 0, 0));
    fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    fixture_end_queue(queue);
    assert_all(values, ITEMS, 12);
    OK(urEventRelease(first));
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
    fixture_free(values);
}

TEST(a_list_an_event_and_memory_are_adopted)
{
    ze_command_queue_desc_t queue_desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                      ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_device_mem_alloc_desc_t memory_desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_command_list_handle_t list = NULL;
    ze_event_pool_handle_t pool = NULL;
    ze_event_handle_t native_event = NULL;
    void *memory = NULL;
    ZE(zeCommandListCreateImmediate(context, device, &queue_desc, &list));
    ZE(zeEventPoolCreate(context, &pool_desc, 0, NULL, &pool));
    ZE(zeEventCreate(pool, &(ze_event_desc_t){.stype = ZE_STRUCTURE_TYPE_EVENT_DESC},
                     &native_event));
    ZE(zeMemAllocDevice(context, &memory_desc, BYTES, 0, device, &memory));
    ZE(zeCommandListAppendMemoryFill(list, memory, &(uint32_t){9}, 4, BYTES, NULL, 0, NULL));

    ur_queue_handle_t queue = NULL;
    ur_event_handle_t go = NULL, done = NULL;
    ur_mem_handle_t buffer = NULL;
    uint32_t values[ITEMS];
    OK(urQueueCreateWithNativeHandle((ur_native_handle_t)list, fixture.context, fixture.devices[0],
                                     &(ur_queue_native_properties_t){.isNativeHandleOwned = 1},
                                     &queue));
    OK(urEventCreateWithNativeHandle((ur_native_handle_t)native_event, fixture.context,
                                     &(ur_event_native_properties_t){.isNativeHandleOwned = 1},
                                     &go));
    OK(urMemBufferCreateWithNativeHandle((ur_native_handle_t)memory, fixture.context,
                                         &(ur_mem_native_properties_t){.isNativeHandleOwned = 1},
                                         &buffer));
    OK(urEnqueueMemBufferRead(queue, buffer, false, 0, BYTES, values, 1, &go, &done));
    assert_int_not_equal(fixture_status(done), UR_EVENT_STATUS_COMPLETE);
    ZE(zeEventHostSignal(native_event));
    fixture_end_event(done);
    assert_all(values, ITEMS, 9);
    OK(urEventRelease(go));
    fixture_end_queue(queue);
    OK(urMemRelease(buffer));
    ZE(zeEventPoolDestroy(pool)); /* which the simulated driver refuses while its event exists */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_and_its_kernel_are_adopted),
        cmocka_unit_test(the_drivers_binary_is_a_program),
        cmocka_unit_test(our_list_kernel_and_event_serve_the_program),
        cmocka_unit_test(a_list_an_event_and_memory_are_adopted),
    };
    return cmocka_run_group_tests(tests, set_up, fixture_close);
}
