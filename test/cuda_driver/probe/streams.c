#include "test/cuda_driver/probe/probe.h"

#include <semaphore.h>

static void wait_for_the_test(void *semaphore)
{
    sem_wait(semaphore);
}

static void double_first(void *values)
{
    *(uint32_t *)values *= 2;
}

static void streams_and_events(void)
{
    CUstream blocking, apart;
    CUevent start, end, untimed;
    float milliseconds = -1;
    CALL(cuStreamCreate(&blocking, 77));
    CALL(cuEventCreate(&start, 77));
    CALL(cuStreamDestroy(NULL));
    CALL(cuEventQuery(NULL));
    DO(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    DO(cuStreamCreateWithPriority(&apart, CU_STREAM_NON_BLOCKING, 1000));
    int priority = -1;
    CALL(cuStreamGetPriority(apart, &priority));
    SHOW(priority);
    DO(cuEventCreate(&start, CU_EVENT_DEFAULT));
    DO(cuEventCreate(&end, CU_EVENT_DEFAULT));
    DO(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    CALL(cuEventQuery(start));
    CALL(cuEventSynchronize(start));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    CALL(cuStreamQuery(blocking));

    /* The default stream comes after blocking streams, and they after it. */
    CUdeviceptr values = filled(1);
    sem_t go;
    sem_init(&go, 0, 0);
    DO(launch_scale(blocking, values, 1, 0));
    DO(cuEventRecord(start, blocking));
    DO(cuStreamSynchronize(blocking));
    CALL(cuLaunchHostFunc(blocking, wait_for_the_test, &go));
    DO(launch_scale(blocking, values, 2, 0));
    DO(launch_scale(NULL, values, 1, 3));
    DO(launch_scale(CU_STREAM_PER_THREAD, values, 10, 0));
    DO(cuEventRecord(end, NULL));
    DO(cuEventRecord(untimed, NULL));
    CALL(cuStreamQuery(blocking));
    CALL(cuStreamQuery(NULL));
    CALL(cuEventQuery(end));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    CALL(cuStreamSynchronize(apart));
    CALL(cuStreamWaitEvent(apart, untimed, 0));
    DO(launch_scale(apart, values, 1, 1));
    sem_post(&go);
    CALL(cuStreamSynchronize(apart));
    CALL(cuEventQuery(end));
    CALL(cuStreamQuery(blocking));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    SHOW(milliseconds >= 0);
    CALL(cuEventElapsedTime(&milliseconds, start, untimed));
    SHOW(element(values, 0));

    /* Pageable memory is the program's again when a copy returns; pinned memory is not. */
    uint32_t plain = 5, *pinned;
    DO(cuMemAllocHost((void **)&pinned, 4));
    CALL(cuMemcpyHtoDAsync(values, &plain, 4, apart));
    plain = 0;
    DO(cuMemcpyDtoHAsync(pinned, values, 4, apart));
    DO(cuLaunchHostFunc(apart, double_first, pinned));
    DO(cuMemcpyHtoDAsync(values, pinned, 4, apart));
    CALL(cuMemcpyDtoHAsync(&plain, values, 4, apart));
    SHOW(plain);

    DO(launch_scale(blocking, values, 1, 1));
    CALL(cuStreamDestroy(blocking));
    SHOW(element(values, 0));
    DO(launch_scale(apart, values, 1, 1));
    CALL(cuMemFree(values));
    DO(cuMemFreeHost(pinned));
    DO(cuStreamDestroy(apart));
    DO(cuEventDestroy(start));
    DO(cuEventDestroy(end));
    DO(cuEventDestroy(untimed));
}

static void attributes(void)
{
    CUstream first, second;
    CUstreamAttrValue value = {.syncPolicy = CU_SYNC_POLICY_YIELD};
    CUcontext context;
    CUgreenCtx green;
    DO(cuStreamCreateWithPriority(&first, 0, -1));
    DO(cuStreamCreate(&second, 0));
    CALL(cuStreamSetAttribute(first, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    CALL(cuStreamSetAttribute(first, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &value));
    CALL(cuStreamGetAttribute(second, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    SHOW(value.syncPolicy);
    CALL(cuStreamCopyAttributes(second, first));
    DO(cuStreamGetAttribute(second, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value));
    SHOW(value.syncPolicy);
    CALL(cuStreamGetAttribute(second, CU_STREAM_ATTRIBUTE_PRIORITY, &value));
    SHOW(value.priority);
    CALL(cuStreamGetAttribute(first, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    CALL(cuStreamSetAttribute(first, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value));
    CALL(cuStreamGetCtx_v2(first, &context, &green));
    SHOW(context == primary && !green);
    DO(cuStreamDestroy(first));
    DO(cuStreamDestroy(second));
}

static void events_of_contexts(CUstream one, CUstream other)
{
    CUdeviceptr values = filled(1);
    CUevent event;
    DO(cuEventCreate(&event, 0));
    DO(launch_scale(one, values, 3, 0));
    CALL(cuCtxRecordEvent(primary, event));
    CALL(cuCtxWaitEvent(primary, event));
    DO(launch_scale(other, values, 1, 1));
    DO(cuStreamSynchronize(other));
    CALL(cuEventQuery(event));
    SHOW(element(values, 0));
    DO(cuEventDestroy(event));
    DO(cuMemFree(values));
}

static void values_between_streams(CUstream one, CUstream other)
{
    CUdeviceptr flags = filled(0), values = filled(1);
    uint32_t plain = 0;
    CALL(cuStreamWriteValue32(one, flags + 2, 1, 0));
    CALL(cuStreamWriteValue64(one, flags + 4, 1, 0));
    CALL(cuStreamWriteValue32(one, (uintptr_t)&plain, 1, 0));
    CALL(cuStreamWriteValue32(one, flags, 1, 0x100));
    CALL(cuStreamWaitValue32(one, flags, 0, 0x100));
    CALL(cuStreamWaitValue32(one, flags, UINT32_MAX, CU_STREAM_WAIT_VALUE_GEQ));
    CALL(cuStreamWaitValue64(one, flags, 1, CU_STREAM_WAIT_VALUE_NOR));
    DO(cuStreamSynchronize(one));

    CALL(cuStreamWaitValue32(other, flags, 5, CU_STREAM_WAIT_VALUE_GEQ));
    DO(launch_scale(other, values, 1, 1));
    CALL(cuStreamQuery(other));
    DO(launch_scale(one, values, 10, 0));
    CALL(cuStreamWriteValue32(one, flags, 6, 0));
    CUstreamBatchMemOpParams batch[] = {
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, flags + 8, .value64 = UINT64_C(3) << 32}},
        {.memoryBarrier = {CU_STREAM_MEM_OP_BARRIER, 0}},
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, flags + 12, .value = 2,
                       CU_STREAM_WAIT_VALUE_AND}}};
    CALL(cuStreamBatchMemOp(other, 3, batch, 0));
    CALL(cuStreamBatchMemOp(other, 3, batch, 1));
    DO(cuStreamSynchronize(other));
    printf("%u %u\n", element(values, 0), element(flags, 3));
    DO(cuMemFree(flags));
    DO(cuMemFree(values));
}

/* The host lets the stream start, and learns of its end, with no call. */
static void values_with_the_host(CUstream stream)
{
    uint32_t *values;
    _Atomic uint32_t *flags;
    DO(cuMemAllocHost((void **)&values, BYTES));
    DO(cuMemAllocHost((void **)&flags, BYTES));
    memset(values, 0, BYTES);
    flags[0] = flags[1] = 0;
    CALL(cuStreamWaitValue32(stream, (uintptr_t)&flags[0], 7, CU_STREAM_WAIT_VALUE_EQ));
    DO(launch_scale(stream, (uintptr_t)values, 1, 2));
    CALL(cuStreamWriteValue32(stream, (uintptr_t)&flags[1], 1, 0));
    SHOW(flags[1]);
    flags[0] = 7;
    while (!flags[1]) {
    }
    SHOW(values[9]);
    DO(cuMemFreeHost(values));
    DO(cuMemFreeHost((void *)flags));
}

void probe_streams(void)
{
    CUstream one, other;
    streams_and_events();
    attributes();
    DO(cuStreamCreate(&one, CU_STREAM_NON_BLOCKING));
    DO(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    events_of_contexts(one, other);
    values_between_streams(one, other);
    values_with_the_host(one);
    DO(cuStreamDestroy(one));
    DO(cuStreamDestroy(other));
}
