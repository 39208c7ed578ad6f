#include "test/driver_faults/scenario.h"

#include "support/try.h"
#include "test/common/fixture.h"

#include <stdlib.h>

/* Large enough for a copy engine. The pattern's size is no power of two. */
enum { ITEMS = 3 << 13, BYTES = ITEMS * sizeof(uint32_t), LAUNCHED = 64, TERM = 5, FIRST = 100 };
static const uint32_t pattern[3] = {FIRST, FIRST, FIRST};

typedef struct {
    ur_device_handle_t devices[2];
    ur_context_handle_t context;
    ur_queue_handle_t queues[2];
    ur_program_handle_t program;
    ur_kernel_handle_t kernel;
    ur_mem_handle_t buffer;
    ur_exp_command_buffer_handle_t commands;
    ur_event_handle_t events[3];
    ur_physical_mem_handle_t physical;
    void *memory[3], *reserved;
    size_t page;
    bool is_mapped;
} handles;

static bool find_devices(handles *h)
{
    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    uint32_t count = 0;
    return !urLoaderInit(0, NULL) && !urAdapterGet(1, &adapter, NULL) && adapter &&
           !urPlatformGet(adapter, 1, &platform, NULL) && platform &&
           !urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 2, h->devices, &count) && count == 2;
}

static ur_result_t make_kernel(handles *h)
{
    size_t size;
    void *il = fixture_read_file(US_KERNEL_DIR "/kernels.spv", &size);
    ur_result_t result = urProgramCreateWithIL(h->context, il, size, NULL, &h->program);
    free(il);
    US_TRY(result);
    US_TRY(urProgramBuild(h->context, h->program, NULL));
    return urKernelCreate(h->program, "add", &h->kernel);
}

static ur_result_t map_memory(handles *h)
{
    US_TRY(urVirtualMemGranularityGetInfo(h->context, h->devices[1], 1,
                                          UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED,
                                          sizeof h->page, &h->page, NULL));
    US_TRY(urVirtualMemReserve(h->context, NULL, h->page, &h->reserved));
    US_TRY(urPhysicalMemCreate(h->context, h->devices[1], h->page, NULL, &h->physical));
    US_TRY(urVirtualMemMap(h->context, h->reserved, h->page, h->physical, 0,
                           UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));
    h->is_mapped = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_up(handles *h)
{
    ur_queue_properties_t timed = {.flags = OUT_OF_ORDER | UR_QUEUE_FLAG_PROFILING_ENABLE};
    US_TRY(urContextCreate(2, h->devices, NULL, &h->context));
    US_TRY(urQueueCreate(h->context, h->devices[0], &timed, &h->queues[0]));
    US_TRY(urQueueCreate(h->context, h->devices[1], NULL, &h->queues[1]));
    US_TRY(urUSMDeviceAlloc(h->context, h->devices[0], NULL, NULL, BYTES, &h->memory[0]));
    US_TRY(urUSMSharedAlloc(h->context, h->devices[1], NULL, NULL, BYTES, &h->memory[1]));
    US_TRY(urUSMHostAlloc(h->context, NULL, NULL, BYTES, &h->memory[2]));
    US_TRY(urMemBufferCreate(h->context, UR_MEM_FLAG_READ_WRITE, BYTES, NULL, &h->buffer));
    US_TRY(map_memory(h));
    return make_kernel(h);
}

static ur_result_t launch(handles *h, int queue, ur_event_handle_t *after, ur_event_handle_t *done)
{
    return urEnqueueKernelLaunch(h->queues[queue], h->kernel, 1, NULL, &(size_t){LAUNCHED}, NULL, 0,
                                 NULL, after != NULL, after, done);
}

/* Adds TERM. */
static ur_result_t work_on_first_device(handles *h)
{
    uint64_t time;
    US_TRY(urEnqueueDeviceGlobalVariableWrite(h->queues[0], h->program, "term", true, 4, 0,
                                              &(uint32_t){TERM}, 0, NULL, NULL));
    US_TRY(urEnqueueUSMFill(h->queues[0], h->memory[0], sizeof pattern, pattern, BYTES, 0, NULL,
                            &h->events[0]));
    US_TRY(urKernelSetArgPointer(h->kernel, 0, NULL, h->memory[0]));
    US_TRY(launch(h, 0, &h->events[0], &h->events[1]));
    US_TRY(urEnqueueUSMMemcpy(h->queues[1], false, h->memory[1], h->memory[0], BYTES, 1,
                              &h->events[1], NULL));
    US_TRY(urEventWait(1, &h->events[1]));
    return urEventGetProfilingInfo(h->events[1], UR_PROFILING_INFO_COMMAND_END, sizeof time, &time,
                                   NULL);
}

/* Adds 4: two launches, and two runs of a command buffer. */
static ur_result_t work_on_second_device(handles *h)
{
    ur_queue_handle_t queue = h->queues[1];
    US_TRY(urKernelSetArgPointer(h->kernel, 0, NULL, h->memory[1]));
    US_TRY(urEnqueueUSMPrefetch(queue, h->memory[1], BYTES, 0, 0, NULL, NULL));
    US_TRY(urCommandBufferCreateExp(h->context, h->devices[1], &(ur_exp_command_buffer_desc_t){0},
                                    &h->commands));
    US_TRY(urCommandBufferAppendKernelLaunchExp(h->commands, h->kernel, 1, &(size_t){0},
                                                &(size_t){LAUNCHED}, NULL, 0, NULL, 0, NULL, 0,
                                                NULL, NULL, NULL, NULL));
    US_TRY(urCommandBufferFinalizeExp(h->commands));
    for (int i = 0; i < 2; i++) {
        US_TRY(launch(h, 1, NULL, NULL));
        US_TRY(urEnqueueCommandBufferExp(queue, h->commands, 0, NULL, NULL));
    }
    return UR_RESULT_SUCCESS;
}

/* Through virtual memory, and a buffer that moves between the devices. */
static ur_result_t bring_home(handles *h)
{
    enum { ROW = LAUNCHED * sizeof(uint32_t) / 2 };
    US_TRY(urEnqueueUSMMemcpy2D(h->queues[1], false, h->reserved, ROW, h->memory[1], ROW, ROW, 4, 0,
                                NULL, NULL));
    US_TRY(urEnqueueUSMMemcpy(h->queues[1], true, h->memory[2], h->reserved, (size_t)4 * ROW, 0,
                              NULL, NULL));
    US_TRY(urEnqueueMemBufferWrite(h->queues[1], h->buffer, false, 0, (size_t)4 * ROW, h->memory[2],
                                   0, NULL, &h->events[2]));
    US_TRY(urEnqueueMemBufferRead(h->queues[0], h->buffer, false, 0, (size_t)4 * ROW,
                                  (char *)h->memory[2] + BYTES / 2, 1, &h->events[2], NULL));
    US_TRY(urQueueFinish(h->queues[0]));
    return urQueueFinish(h->queues[1]);
}

static ur_result_t work(handles *h)
{
    US_TRY(set_up(h));
    US_TRY(work_on_first_device(h));
    US_TRY(work_on_second_device(h));
    return bring_home(h);
}

#define RELEASE(release, handle) ((handle) ? (void)release(handle) : (void)0)

static void release_all(handles *h)
{
    for (int i = 0; i < 2; i++)
        RELEASE(urQueueFinish, h->queues[i]);
    RELEASE(urCommandBufferReleaseExp, h->commands);
    RELEASE(urMemRelease, h->buffer);
    RELEASE(urKernelRelease, h->kernel);
    RELEASE(urProgramRelease, h->program);
    if (h->is_mapped)
        urVirtualMemUnmap(h->context, h->reserved, h->page);
    RELEASE(urPhysicalMemRelease, h->physical);
    if (h->reserved)
        urVirtualMemFree(h->context, h->reserved, h->page);
    for (int i = 0; i < 3; i++) {
        RELEASE(urEventRelease, h->events[i]);
        if (h->memory[i])
            urUSMFree(h->context, h->memory[i]);
    }
    for (int i = 0; i < 2; i++)
        RELEASE(urQueueRelease, h->queues[i]);
    RELEASE(urContextRelease, h->context);
}

static bool is_right(const handles *h)
{
    const uint32_t *results = (const uint32_t *)h->memory[2] + ITEMS / 2;
    for (int i = 0; i < 2 * LAUNCHED; i++)
        if (results[i] != (i < LAUNCHED ? FIRST + TERM + 4 : FIRST))
            return false;
    return true;
}

scenario_outcome scenario_run(void)
{
    handles h = {0};
    if (!find_devices(&h))
        return SCENARIO_NO_DEVICES;
    scenario_outcome outcome = SCENARIO_ERROR;
    if (work(&h) == UR_RESULT_SUCCESS)
        outcome = is_right(&h) ? SCENARIO_RIGHT : SCENARIO_WRONG;
    release_all(&h);
    return outcome;
}
