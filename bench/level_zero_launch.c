// What the Level Zero backend adds to a launch, over direct calls to the same driver.
// Usage: understudy run --backend level_zero [--simulate-driver --check none] -- level_zero_launch
// Prints "name direct ours added", in microseconds per launch: medians of batches that take
// turns. Each batch is held behind an event while it is timed, so that only submitting is measured.
#include "support/clock.h"

#include <level_zero/ze_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ur_api.h>

#define CHECK(call)                                                      \
    do {                                                                 \
        unsigned result = (call);                                        \
        if (result)                                                      \
            fprintf(stderr, "%s: error 0x%x\n", #call, result), exit(1); \
    } while (0)

enum { ITEMS = 16, BATCH = 50, BATCHES = 201 };

typedef struct {
    const char *name;
    bool in_order, with_events;
} pattern;

static ur_context_handle_t context;
static ur_device_handle_t device;
static ur_kernel_handle_t kernel;
static ze_context_handle_t ze_context;
static ze_device_handle_t ze_device;
static ze_kernel_handle_t ze_kernel;
static ze_event_handle_t events[BATCH + 2], gate, finished;
static void *counter;

static double direct_batch(ze_command_list_handle_t list, pattern p)
{
    static const ze_group_count_t groups = {1, 1, 1};
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    uint64_t start = us_nanoseconds();
    for (int i = 0; i < BATCH; i++) {
        bool waits = i && !p.in_order;
        if (p.with_events)
            CHECK(zeEventHostReset(events[i]));
        if (p.in_order)
            CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
        CHECK(zeKernelSetArgumentValue(ze_kernel, 0, sizeof counter, (void *)&counter));
        CHECK(zeCommandListAppendLaunchKernel(list, ze_kernel, &groups,
                                              p.with_events ? events[i] : NULL, waits,
                                              waits ? &events[i - 1] : NULL));
    }
    uint64_t end = us_nanoseconds();
    CHECK(zeEventHostSignal(gate));
    CHECK(zeCommandListAppendBarrier(list, finished, 0, NULL));
    CHECK(zeEventHostSynchronize(finished, UINT64_MAX));
    CHECK(zeEventHostReset(finished));
    CHECK(zeEventHostReset(gate));
    return (double)(end - start) / 1e3 / BATCH;
}

static double our_batch(ur_queue_handle_t queue, pattern p)
{
    const size_t offset = 0, items = ITEMS;
    ur_event_handle_t held, last = NULL, next = NULL;
    CHECK(urEventCreateWithNativeHandle((ur_native_handle_t)gate, context, NULL, &held));
    /* This submission also resets the events of the last batch, so it counts. */
    uint64_t start = us_nanoseconds();
    CHECK(urEnqueueEventsWait(queue, 1, &held, NULL));
    for (int i = 0; i < BATCH; i++, last = next) {
        bool waits = last && !p.in_order;
        CHECK(urKernelSetArgPointer(kernel, 0, NULL, counter));
        CHECK(urEnqueueKernelLaunch(queue, kernel, 1, &offset, &items, &items, 0, NULL, waits,
                                    waits ? &last : NULL, p.with_events ? &next : NULL));
        if (last)
            CHECK(urEventRelease(last));
    }
    uint64_t end = us_nanoseconds();
    CHECK(zeEventHostSignal(gate));
    CHECK(urQueueFinish(queue));
    if (last)
        CHECK(urEventRelease(last));
    CHECK(urEventRelease(held));
    CHECK(zeEventHostReset(gate));
    return (double)(end - start) / 1e3 / BATCH;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(pattern p)
{
    ur_queue_handle_t queue;
    ze_command_list_handle_t list;
    ur_queue_properties_t order = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                   p.in_order ? 0 : UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    CHECK(urQueueCreate(context, device, &order, &queue));
    CHECK(zeCommandListCreateImmediate(ze_context, ze_device, &desc, &list));
    double direct[BATCHES], ours[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        direct[i] = direct_batch(list, p);
        ours[i] = our_batch(queue, p);
    }
    qsort(direct, BATCHES, sizeof *direct, by_value);
    qsort(ours, BATCHES, sizeof *ours, by_value);
    printf("%s %.3f %.3f %.3f\n", p.name, direct[BATCHES / 2], ours[BATCHES / 2],
           ours[BATCHES / 2] - direct[BATCHES / 2]);
    CHECK(zeCommandListDestroy(list));
    CHECK(urQueueRelease(queue));
}

static void open_ours(const uint8_t *spirv, size_t size)
{
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_program_handle_t program;
    ur_backend_t backend;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urAdapterGetInfo(adapter, UR_ADAPTER_INFO_BACKEND, sizeof backend, &backend, NULL));
    CHECK(backend != UR_BACKEND_LEVEL_ZERO);
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(urContextCreate(1, &device, NULL, &context));
    CHECK(urProgramCreateWithIL(context, spirv, size, NULL, &program));
    CHECK(urProgramBuild(context, program, ""));
    CHECK(urKernelCreate(program, "increment", &kernel));
    CHECK(urUSMDeviceAlloc(context, device, NULL, NULL, ITEMS * sizeof(int), &counter));
}

static void open_direct(const uint8_t *spirv, size_t size)
{
    ur_native_handle_t native;
    CHECK(urContextGetNativeHandle(context, &native));
    ze_context = (ze_context_handle_t)native;
    CHECK(urDeviceGetNativeHandle(device, &native));
    ze_device = (ze_device_handle_t)native;

    ze_module_handle_t module;
    ze_module_desc_t module_desc = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC, .inputSize = size, .pInputModule = spirv};
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "increment"};
    CHECK(zeModuleCreate(ze_context, ze_device, &module_desc, &module, NULL));
    CHECK(zeKernelCreate(module, &desc, &ze_kernel));
    CHECK(zeKernelSetGroupSize(ze_kernel, ITEMS, 1, 1));

    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                      ZE_EVENT_POOL_FLAG_HOST_VISIBLE, BATCH + 2};
    CHECK(zeEventPoolCreate(ze_context, &pool_desc, 0, NULL, &pool));
    for (uint32_t i = 0; i < BATCH + 2; i++) {
        ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, i, ZE_EVENT_SCOPE_FLAG_HOST,
                                 0};
        CHECK(zeEventCreate(pool, &event, &events[i]));
    }
    gate = events[BATCH];
    finished = events[BATCH + 1];
}

int main(void)
{
    static uint8_t spirv[1 << 16];
    FILE *file = fopen(US_KERNEL_DIR "/increment.spv", "rb");
    if (!file)
        return perror(US_KERNEL_DIR "/increment.spv"), 1;
    size_t size = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    open_ours(spirv, size);
    open_direct(spirv, size);
    measure((pattern){"in_order", true, false});
    measure((pattern){"in_order_events", true, true});
    measure((pattern){"event_chain", false, true});
    return 0;
}
