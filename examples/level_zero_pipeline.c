/* level_zero_pipeline.c: a plain Level Zero program, which knows nothing of Understudy.
 *
 *     run="understudy run --backend level_zero --simulate-driver --devices 2 --"
 *     $run build/bin/level_zero_pipeline
 *     $run build/bin/level_zero_pipeline --forget-event
 *
 * One device computes squares and sends them to another, which adds one and hands them to the
 * host. The second command leaves out the event between the devices, and gets a report. */
#include <level_zero/ze_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1024, GROUP = 64, BYTES = COUNT * sizeof(uint32_t) };

#define CHECK(call)                                       \
    do {                                                  \
        ze_result_t result = (call);                      \
        if (result != ZE_RESULT_SUCCESS) {                \
            fprintf(stderr, "%s: 0x%x\n", #call, result); \
            exit(1);                                      \
        }                                                 \
    } while (0)

typedef struct {
    ze_command_list_handle_t list;
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    void *values;
} stage;

static ze_context_handle_t context;

static stage open_stage(ze_device_handle_t device, const char *kernel_name)
{
    static uint8_t spirv[1 << 16];
    FILE *file = fopen(US_KERNEL_DIR "/level_zero_pipeline.spv", "rb");
    if (!file) {
        perror(US_KERNEL_DIR "/level_zero_pipeline.spv");
        exit(1);
    }
    ze_module_desc_t module = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                               .format = ZE_MODULE_FORMAT_IL_SPIRV,
                               .inputSize = fread(spirv, 1, sizeof spirv, file),
                               .pInputModule = spirv};
    fclose(file);
    ze_kernel_desc_t kernel = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = kernel_name};
    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_device_mem_alloc_desc_t memory = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    stage s;
    CHECK(zeCommandListCreateImmediate(context, device, &queue, &s.list));
    CHECK(zeMemAllocDevice(context, &memory, BYTES, 0, device, &s.values));
    CHECK(zeModuleCreate(context, device, &module, &s.module, NULL));
    CHECK(zeKernelCreate(s.module, &kernel, &s.kernel));
    CHECK(zeKernelSetGroupSize(s.kernel, GROUP, 1, 1));
    CHECK(zeKernelSetArgumentValue(s.kernel, 0, sizeof s.values, (void *)&s.values));
    return s;
}

static void close_stage(stage s)
{
    CHECK(zeCommandListDestroy(s.list));
    CHECK(zeKernelDestroy(s.kernel));
    CHECK(zeModuleDestroy(s.module));
    CHECK(zeMemFree(context, s.values));
}

static ze_event_handle_t create_event(ze_event_pool_handle_t pool, uint32_t index)
{
    ze_event_desc_t desc = {
        .stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .index = index, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    ze_event_handle_t event;
    CHECK(zeEventCreate(pool, &desc, &event));
    return event;
}

int main(int argc, char **argv)
{
    bool forget_event = argc > 1 && strcmp(argv[1], "--forget-event") == 0;
    ze_driver_handle_t driver;
    ze_device_handle_t devices[2];
    uint32_t driver_count = 1, device_count = 2;
    CHECK(zeInit(ZE_INIT_FLAG_GPU_ONLY));
    CHECK(zeDriverGet(&driver_count, &driver));
    CHECK(zeDeviceGet(driver, &device_count, devices));
    if (!device_count)
        return fprintf(stderr, "there is no device\n"), 1;
    ze_bool_t is_linked = false;
    CHECK(zeDeviceCanAccessPeer(devices[0], devices[device_count - 1], &is_linked));
    CHECK(zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                          &context));
    stage first = open_stage(devices[0], "square");
    stage second = open_stage(devices[is_linked ? device_count - 1 : 0], "add_one");

    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t pool_desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                      .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                      .count = 2};
    CHECK(zeEventPoolCreate(context, &pool_desc, 0, NULL, &pool));
    ze_event_handle_t sent = create_event(pool, 0), done = create_event(pool, 1);

    /* Commands of one list may overlap, so even there a barrier is needed. */
    static uint32_t results[COUNT];
    const ze_group_count_t groups = {COUNT / GROUP, 1, 1};
    CHECK(zeCommandListAppendLaunchKernel(first.list, first.kernel, &groups, NULL, 0, NULL));
    CHECK(zeCommandListAppendBarrier(first.list, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(first.list, second.values, first.values, BYTES, sent, 0,
                                        NULL));
    if (!forget_event)
        CHECK(zeCommandListAppendWaitOnEvents(second.list, 1, &sent));
    CHECK(zeCommandListAppendLaunchKernel(second.list, second.kernel, &groups, NULL, 0, NULL));
    CHECK(zeCommandListAppendBarrier(second.list, NULL, 0, NULL));
    CHECK(zeCommandListAppendMemoryCopy(second.list, results, second.values, BYTES, done, 0, NULL));
    CHECK(zeEventHostSynchronize(done, UINT64_MAX));
    CHECK(zeEventHostSynchronize(sent, UINT64_MAX));

    uint32_t wrong = 0;
    for (uint32_t i = 0; i < COUNT; i++)
        wrong += results[i] != i * i + 1;
    printf("%u of %d results are wrong\n", wrong, COUNT);

    CHECK(zeEventDestroy(sent));
    CHECK(zeEventDestroy(done));
    CHECK(zeEventPoolDestroy(pool));
    close_stage(first);
    close_stage(second);
    CHECK(zeContextDestroy(context));
    return wrong != 0;
}
