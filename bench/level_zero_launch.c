// What the Level Zero backend adds to a launch, over direct calls to the same driver.
// Usage: understudy run --backend level_zero [--simulate-driver --check none] -- level_zero_launch
// Prints "name direct ours added", in microseconds per launch: medians of batches that take
// turns. Each batch is held behind an event while it is timed, so that only submitting is measured.
#include "harness.h"

#include <level_zero/ze_api.h>

enum { BATCH = 50, BATCHES = 201 };

typedef struct {
    const char *name;
    bool in_order, with_events;
} pattern;

static ze_context_handle_t ze_context;
static ze_device_handle_t ze_device;
static ze_kernel_handle_t ze_kernel;
static ze_event_handle_t events[BATCH + 2], gate, finished;

static double direct_batch(ze_command_list_handle_t list, pattern p)
{
    static const ze_group_count_t groups = {1, 1, 1};
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    double start = microseconds();
    for (int i = 0; i < BATCH; i++) {
        bool waits = i && !p.in_order;
        if (p.with_events)
            CHECK(zeEventHostReset(events[i]));
        if (p.in_order)
            CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
        CHECK(zeKernelSetArgumentValue(ze_kernel, 0, sizeof ur.counter, (void *)&ur.counter));
        CHECK(zeCommandListAppendLaunchKernel(list, ze_kernel, &groups,
                                              p.with_events ? events[i] : NULL, waits,
                                              waits ? &events[i - 1] : NULL));
    }
    double end = microseconds();
    CHECK(zeEventHostSignal(gate));
    CHECK(zeCommandListAppendBarrier(list, finished, 0, NULL));
    CHECK(zeEventHostSynchronize(finished, UINT64_MAX));
    CHECK(zeEventHostReset(finished));
    CHECK(zeEventHostReset(gate));
    return (end - start) / BATCH;
}

static double our_batch(ur_queue_handle_t queue, pattern p)
{
    const size_t offset = 0, items = ITEMS;
    ur_event_handle_t held, last = NULL, next = NULL;
    CHECK(urEventCreateWithNativeHandle((ur_native_handle_t)gate, ur.context, NULL, &held));
    /* This submission also resets the events of the last batch, so it counts. */
    double start = microseconds();
    CHECK(urEnqueueEventsWait(queue, 1, &held, NULL));
    for (int i = 0; i < BATCH; i++, last = next) {
        bool waits = last && !p.in_order;
        CHECK(urKernelSetArgPointer(ur.kernel, 0, NULL, ur.counter));
        CHECK(urEnqueueKernelLaunch(queue, ur.kernel, 1, &offset, &items, &items, 0, NULL, waits,
                                    waits ? &last : NULL, p.with_events ? &next : NULL));
        if (last)
            CHECK(urEventRelease(last));
    }
    double end = microseconds();
    CHECK(zeEventHostSignal(gate));
    CHECK(urQueueFinish(queue));
    if (last)
        CHECK(urEventRelease(last));
    CHECK(urEventRelease(held));
    CHECK(zeEventHostReset(gate));
    return (end - start) / BATCH;
}

static void measure(pattern p)
{
    ur_queue_handle_t queue = open_queue(p.in_order);
    ze_command_list_handle_t list;
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    CHECK(zeCommandListCreateImmediate(ze_context, ze_device, &desc, &list));
    double direct[BATCHES], ours[BATCHES];
    for (int i = 0; i < BATCHES; i++) {
        direct[i] = direct_batch(list, p);
        ours[i] = our_batch(queue, p);
    }
    double theirs = median(direct, BATCHES), own = median(ours, BATCHES);
    printf("%s %.3f %.3f %.3f\n", p.name, theirs, own, own - theirs);
    CHECK(zeCommandListDestroy(list));
    CHECK(urQueueRelease(queue));
}

static void open_direct(void)
{
    ur_native_handle_t native;
    CHECK(urContextGetNativeHandle(ur.context, &native));
    ze_context = (ze_context_handle_t)native;
    CHECK(urDeviceGetNativeHandle(ur.device, &native));
    ze_device = (ze_device_handle_t)native;

    ze_module_handle_t module;
    ze_module_desc_t module_desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .inputSize = ur.image_size,
                                    .pInputModule = ur.image};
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
    open_increment(US_KERNEL_DIR "/increment.spv");
    require_backend(UR_BACKEND_LEVEL_ZERO);
    open_direct();
    measure((pattern){"in_order", true, false});
    measure((pattern){"in_order_events", true, true});
    measure((pattern){"event_chain", false, true});
    return 0;
}
