#include "test/survive/tour.h"

#include "support/try.h"
#include "test/runtime/kernels.h"

#include <stdlib.h>
#include <unistd.h>

enum { GROUP = 10 };

typedef struct {
    ur_context_handle_t context;
    ur_queue_handle_t any_order, in_order;
    ur_program_handle_t object, linked, program, ptx;
    ur_kernel_handle_t increment, reverse, answer;
    ur_mem_handle_t buffer, part;
    ur_usm_pool_handle_t pool;
    ur_physical_mem_handle_t physical;
    ur_exp_command_buffer_handle_t commands;
    ur_exp_command_buffer_command_handle_t command;
    ur_event_handle_t events[2];
    pthread_mutex_t gate;
    uint8_t *binary;
    uint32_t results[ITEMS];
} handles;

ur_result_t tour_start(void)
{
    US_TRY(urLoaderInit(0, NULL));
    US_TRY(urAdapterGet(1, &fixture.adapter, NULL));
    US_TRY(urPlatformGet(fixture.adapter, 1, &fixture.platform, NULL));
    US_TRY(urDeviceGet(fixture.platform, UR_DEVICE_TYPE_ALL, 2, fixture.devices,
                       &fixture.device_count));
    fixture.devices[1] = fixture.devices[fixture.device_count > 1];
    return UR_RESULT_SUCCESS;
}

static ur_result_t build_from_binary(handles *h)
{
    size_t sizes[2] = {0};
    uint32_t count = fixture.device_count > 1 ? 2 : 1;
    US_TRY(urProgramGetInfo(h->linked, UR_PROGRAM_INFO_BINARY_SIZES, count * sizeof *sizes, sizes,
                            NULL));
    h->binary = malloc(sizes[0] + sizes[1]);
    uint8_t *binaries[] = {h->binary, h->binary + sizes[0]};
    US_TRY(urProgramGetInfo(h->linked, UR_PROGRAM_INFO_BINARIES, count * sizeof *binaries,
                            (void *)binaries, NULL));
    US_TRY(urProgramCreateWithBinary(h->context, count, fixture.devices, sizes,
                                     (const uint8_t **)binaries, NULL, &h->program));
    return urProgramBuild(h->context, h->program, NULL);
}

static ur_result_t set_up(handles *h, us_bytes il)
{
    ur_queue_properties_t any_order = {.flags = OUT_OF_ORDER | UR_QUEUE_FLAG_PROFILING_ENABLE};
    ur_buffer_properties_t contents = {.pHost = h->results};
    US_TRY(urContextCreate(2, fixture.devices, NULL, &h->context));
    US_TRY(urQueueCreate(h->context, fixture.devices[0], &any_order, &h->any_order));
    US_TRY(urQueueCreate(h->context, fixture.devices[1], NULL, &h->in_order));
    US_TRY(urProgramCreateWithIL(h->context, il.data, il.size, NULL, &h->object));
    US_TRY(urProgramCompile(h->context, h->object, NULL));
    US_TRY(urProgramLink(h->context, 1, &h->object, NULL, &h->linked));
    US_TRY(build_from_binary(h));
    US_TRY(urKernelCreate(h->program, "increment", &h->increment));
    US_TRY(urKernelCreate(h->program, "reverse", &h->reverse));
    US_TRY(urMemBufferCreate(h->context, UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER, BYTES, &contents,
                             &h->buffer));
    US_TRY(urMemBufferPartition(h->buffer, 0, UR_BUFFER_CREATE_TYPE_REGION,
                                &(ur_buffer_region_t){.size = BYTES}, &h->part));
    US_TRY(urUSMPoolCreate(h->context, &(ur_usm_pool_desc_t){0}, &h->pool));
    return urKernelSetArgMemObj(h->increment, 0, NULL, h->part);
}

static void pass_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
}

static void do_nothing(ur_event_handle_t event, ur_execution_info_t status, void *data)
{
    (void)event, (void)status, (void)data;
}

/* Adds 1 to the buffer. */
static ur_result_t launch_behind_a_host_task(handles *h)
{
    void *unused;
    US_TRY(urUSMHostAlloc(h->context, NULL, NULL, BYTES, &unused));
    US_TRY(urEnqueueHostTaskExp(h->any_order, pass_gate, &h->gate, NULL, 0, NULL, &h->events[0]));
    US_TRY(urEnqueueKernelLaunch(h->any_order, h->increment, 1, NULL, &(size_t){ITEMS}, NULL, 0,
                                 NULL, 1, &h->events[0], &h->events[1]));
    US_TRY(urEnqueueEventsWaitWithBarrier(h->any_order, 0, NULL, NULL));
    US_TRY(urEventSetCallback(h->events[1], UR_EXECUTION_INFO_COMPLETE, do_nothing, NULL));
    return urUSMFree(h->context, unused);
}

/* Adds 1 to the buffer, on the other device. */
static ur_result_t replay(handles *h)
{
    US_TRY(urCommandBufferCreateExp(h->context, fixture.devices[1],
                                    &(ur_exp_command_buffer_desc_t){.isUpdatable = true},
                                    &h->commands));
    US_TRY(urCommandBufferAppendKernelLaunchExp(h->commands, h->increment, 1, &(size_t){0},
                                                &(size_t){1}, NULL, 0, NULL, 0, NULL, 0, NULL, NULL,
                                                NULL, &h->command));
    US_TRY(urCommandBufferFinalizeExp(h->commands));
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {
        .hCommand = h->command, .newWorkDim = 1, .pNewGlobalWorkSize = &(size_t){ITEMS}};
    US_TRY(urCommandBufferUpdateKernelLaunchExp(h->commands, 1, &update));
    return urEnqueueCommandBufferExp(h->in_order, h->commands, 1, &h->events[1], NULL);
}

/* Puts the buffer's contents, plus 1000, in the results. */
static ur_result_t go_through_usm(handles *h)
{
    ur_queue_handle_t queue = h->in_order;
    void *on_device, *shared, *mapped;
    US_TRY(urEnqueueUSMDeviceAllocExp(queue, h->pool, BYTES, NULL, 0, NULL, &on_device, NULL));
    US_TRY(urUSMSharedAlloc(h->context, fixture.devices[1], NULL, NULL, BYTES, &shared));
    US_TRY(urEnqueueUSMFill2D(queue, shared, 20, 8, "pattern", 12, 4, 0, NULL, NULL));
    US_TRY(urEnqueueMemBufferMap(queue, h->buffer, false, UR_MAP_FLAG_READ, 0, BYTES, 0, NULL, NULL,
                                 &mapped));
    US_TRY(urEnqueueUSMMemcpy(queue, false, on_device, mapped, BYTES, 0, NULL, NULL));
    US_TRY(urEnqueueMemUnmap(queue, h->buffer, mapped, 0, NULL, NULL));
    US_TRY(urKernelSetArgPointer(h->reverse, 0, NULL, on_device));
    US_TRY(urKernelSetArgLocal(h->reverse, 1, GROUP * sizeof(uint32_t), NULL));
    US_TRY(urKernelSetArgLocal(h->reverse, 2, GROUP * sizeof(uint32_t), NULL));
    US_TRY(urEnqueueKernelLaunch(queue, h->reverse, 1, NULL, &(size_t){ITEMS}, &(size_t){GROUP}, 0,
                                 NULL, 0, NULL, NULL));
    US_TRY(urEnqueueUSMMemcpy(queue, false, shared, on_device, BYTES, 0, NULL, NULL));
    US_TRY(urEnqueueUSMFreeExp(queue, NULL, on_device, 0, NULL, NULL));
    US_TRY(urEnqueueUSMMemcpy(queue, true, h->results, shared, BYTES, 0, NULL, NULL));
    assert_all(h->results, ITEMS, 1002);
    return urUSMFree(h->context, shared);
}

static ur_result_t read_a_variable(handles *h)
{
    US_TRY(urEnqueueDeviceGlobalVariableRead(h->in_order, h->program, "counters", true,
                                             sizeof(uint32_t), sizeof(uint32_t), h->results, 0,
                                             NULL, NULL));
    assert_int_equal(h->results[0], 20);
    return UR_RESULT_SUCCESS;
}

static ur_result_t run_ptx(handles *h)
{
    static const char text[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                               ".visible .entry answer(.param .u64 out) {\n"
                               "  .reg .u64 to;\n"
                               "  ld.param.u64 to, [out];\n"
                               "  st.u32 [to], 42;\n"
                               "}\n";
    ur_backend_t backend;
    US_TRY(urPlatformGetInfo(fixture.platform, UR_PLATFORM_INFO_BACKEND, sizeof backend, &backend,
                             NULL));
    if (backend == UR_BACKEND_LEVEL_ZERO)
        return UR_RESULT_SUCCESS;
    US_TRY(urProgramCreateWithBinary(h->context, 1, &fixture.devices[1], &(size_t){sizeof text},
                                     &(const uint8_t *){(const uint8_t *)text}, NULL, &h->ptx));
    US_TRY(urProgramBuildExp(h->ptx, 1, &fixture.devices[1], NULL));
    US_TRY(urKernelCreate(h->ptx, "answer", &h->answer));
    US_TRY(urKernelSetArgMemObj(h->answer, 0, NULL, h->buffer));
    US_TRY(urEnqueueKernelLaunch(h->in_order, h->answer, 1, NULL, &(size_t){1}, NULL, 0, NULL, 0,
                                 NULL, NULL));
    US_TRY(
        urEnqueueMemBufferRead(h->in_order, h->buffer, true, 0, BYTES, h->results, 0, NULL, NULL));
    assert_int_equal(h->results[0], 42);
    return UR_RESULT_SUCCESS;
}

static ur_result_t map_virtual_memory(handles *h)
{
    size_t size;
    void *start;
    US_TRY(urVirtualMemGranularityGetInfo(h->context, fixture.devices[0], 1,
                                          UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM, sizeof size,
                                          &size, NULL));
    US_TRY(urVirtualMemReserve(h->context, NULL, size, &start));
    US_TRY(urPhysicalMemCreate(h->context, fixture.devices[0], size, NULL, &h->physical));
    US_TRY(urVirtualMemMap(h->context, start, size, h->physical, 0,
                           UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE));
    US_TRY(urVirtualMemUnmap(h->context, start, size));
    return urVirtualMemFree(h->context, start, size);
}

static ur_result_t work(handles *h, us_bytes il)
{
    US_TRY(set_up(h, il));
    pthread_mutex_lock(&h->gate);
    ur_result_t result = launch_behind_a_host_task(h);
    pthread_mutex_unlock(&h->gate);
    US_TRY(result);
    US_TRY(urEventWait(2, h->events));
    US_TRY(replay(h));
    US_TRY(go_through_usm(h));
    US_TRY(read_a_variable(h));
    US_TRY(run_ptx(h));
    US_TRY(map_virtual_memory(h));
    return urQueueFinish(h->any_order);
}

#define RELEASE(release, handle) \
    if (handle)                  \
    OK(release(handle))

static void release_all(handles *h)
{
    RELEASE(urCommandBufferReleaseExp, h->commands);
    RELEASE(urPhysicalMemRelease, h->physical);
    RELEASE(urUSMPoolRelease, h->pool);
    RELEASE(urMemRelease, h->part);
    RELEASE(urMemRelease, h->buffer);
    RELEASE(urKernelRelease, h->increment);
    RELEASE(urKernelRelease, h->reverse);
    RELEASE(urKernelRelease, h->answer);
    RELEASE(urProgramRelease, h->ptx);
    RELEASE(urProgramRelease, h->program);
    RELEASE(urProgramRelease, h->linked);
    RELEASE(urProgramRelease, h->object);
    RELEASE(urEventRelease, h->events[0]);
    RELEASE(urEventRelease, h->events[1]);
    RELEASE(urQueueRelease, h->any_order);
    RELEASE(urQueueRelease, h->in_order);
    while (fixture_counter(UR_EXP_COUNTER_HELD_COMMANDS)) /* they hold the context, and the gate */
        usleep(100);
    RELEASE(urContextRelease, h->context);
    free(h->binary);
}

ur_result_t tour(us_bytes il)
{
    handles h = {.gate = PTHREAD_MUTEX_INITIALIZER};
    ur_result_t result = work(&h, il);
    const char *cause = "";
    OK(urAdapterGetLastError(fixture.adapter, &cause, &(int32_t){0}));
    assert_true(result == UR_RESULT_SUCCESS || *cause);
    release_all(&h);
    return result;
}
