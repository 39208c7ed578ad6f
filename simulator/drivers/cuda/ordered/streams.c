/* streams.c: the calls about a stream, and those that put launches and events on one. */
#include "simulator/drivers/cuda/graph.h"
#include "simulator/drivers/cuda/memory.h"

/* Defines the body of a call that stores one value about hStream. */
#define ANSWER(output, value)             \
    US_CU_ENTER_STREAM(hStream);          \
    US_CU_REQUIRE(output, INVALID_VALUE); \
    *(output) = (value);                  \
    return CUDA_SUCCESS

CUresult cuStreamGetPriority(CUstream hStream, int *priority)
{
    ANSWER(priority, hStream->priority);
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags)
{
    ANSWER(flags, hStream->flags);
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    ANSWER(streamId, hStream->number);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ANSWER(pctx, hStream->object.context);
}

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device)
{
    ANSWER(device, hStream->object.context->device);
}

static CUstreamCaptureStatus capture_status(CUgraph capture)
{
    if (!capture)
        return CU_STREAM_CAPTURE_STATUS_NONE;
    return capture->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                              : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ANSWER(captureStatus, capture_status(hStream->capture));
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    return us_cu_capture_begin(hStream);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_capture_end(hStream, phGraph);
}

static CUresult look(CUstream stream, CUresult (*how)(CUcontext, us_marker *))
{
    US_CU_ENTER_STREAM(stream);
    if (stream->capture)
        return us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    US_CU_TRY(us_cu_catch_up(stream));
    return how(stream->object.context, stream->last);
}

CUresult cuStreamQuery(CUstream hStream)
{
    return look(hStream, us_cu_poll);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return look(hStream, us_cu_wait);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_TRY(us_cu_check_event(hEvent));
    US_CU_REQUIRE(hEvent->object.context == hStream->object.context, INVALID_HANDLE);
    if (hStream->capture)
        return us_cu_capture_record(hStream, hEvent);
    US_CU_TRY(us_cu_submit(hStream, &(us_work){.timed = true, .internal = true}));
    us_marker_assign(&hEvent->marker, hStream->last);
    hEvent->capture = 0;
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    US_CU_REQUIRE(flags == CU_EVENT_RECORD_DEFAULT, NOT_SUPPORTED);
    return cuEventRecord(hEvent, hStream);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(Flags == CU_EVENT_WAIT_DEFAULT, NOT_SUPPORTED);
    US_CU_TRY(us_cu_check_event(hEvent));
    if (hStream->capture || hEvent->capture)
        return us_cu_capture_wait(hStream, hEvent);
    return us_cu_follow(hStream, hEvent->marker);
}

static CUresult launch(CUstream stream, CUDA_KERNEL_NODE_PARAMS given, bool cooperative)
{
    US_CU_ENTER_STREAM(stream);
    US_CU_TRY(us_cu_check_function(given.func));
    US_CU_REQUIRE(given.func->module->object.context == stream->object.context, INVALID_HANDLE);
    us_cu_command command;
    US_CU_TRY(us_cu_describe_launch(&given, cooperative, &command));
    return us_cu_put(stream, &command);
}

#define SHAPE_PARAMETERS                                                                       \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX, \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes
#define SHAPE f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes

CUresult cuLaunchKernel(SHAPE_PARAMETERS, CUstream hStream, void **kernelParams, void **extra)
{
    return launch(hStream,
                  (CUDA_KERNEL_NODE_PARAMS){SHAPE, .kernelParams = kernelParams, .extra = extra},
                  false);
}

CUresult cuLaunchCooperativeKernel(SHAPE_PARAMETERS, CUstream hStream, void **kernelParams)
{
    return launch(hStream, (CUDA_KERNEL_NODE_PARAMS){SHAPE, .kernelParams = kernelParams}, true);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    US_CU_REQUIRE(config && (config->attrs || !config->numAttrs), INVALID_VALUE);
    bool cooperative = false;
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            cooperative = attribute->value.cooperative;
        else
            US_CU_REQUIRE(attribute->id == CU_LAUNCH_ATTRIBUTE_IGNORE ||
                              attribute->id == CU_LAUNCH_ATTRIBUTE_PRIORITY,
                          NOT_SUPPORTED);
    }
    return launch(config->hStream,
                  (CUDA_KERNEL_NODE_PARAMS){f, config->gridDimX, config->gridDimY, config->gridDimZ,
                                            config->blockDimX, config->blockDimY, config->blockDimZ,
                                            config->sharedMemBytes, .kernelParams = kernelParams,
                                            .extra = extra},
                  cooperative);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    US_CU_ENTER_STREAM(hStream);
    us_cu_command command;
    US_CU_TRY(us_cu_describe_host(fn, userData, &command));
    return us_cu_put(hStream, &command);
}

typedef struct {
    CUstreamCallback call;
    CUstream stream;
    void *data;
} pending_callback;

static void call_back(void *data)
{
    pending_callback self = *(pending_callback *)data;
    free(data);
    self.call(self.stream, CUDA_SUCCESS, self.data);
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned flags)
{
    US_CU_REQUIRE(callback && !flags, INVALID_VALUE);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    US_CU_TRY(cuStreamIsCapturing(hStream, &status));
    US_CU_REQUIRE(status == CU_STREAM_CAPTURE_STATUS_NONE, STREAM_CAPTURE_UNSUPPORTED);
    pending_callback *pending = malloc(sizeof *pending);
    US_CU_REQUIRE(pending, OUT_OF_MEMORY);
    *pending = (pending_callback){callback, hStream, userData};
    CUresult result = cuLaunchHostFunc(hStream, call_back, pending);
    if (result != CUDA_SUCCESS)
        free(pending);
    return result;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_graph_launch(hGraphExec, hStream);
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(us_cu_find(US_CU_EXEC, hGraphExec), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_allocate_in_order(hStream, NULL, bytesize, dptr);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(pool, INVALID_VALUE);
    return us_cu_allocate_in_order(hStream, pool, bytesize, dptr);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_free_in_order(hStream, dptr);
}

CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                            unsigned flags, CUstream hStream)
{
    (void)location;
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(!flags && count && us_cu_space_of(devPtr) == US_CU_MANAGED &&
                      us_cu_fits(devPtr, count),
                  INVALID_VALUE);
    return hStream->capture ? CUDA_SUCCESS : us_cu_follow(hStream, NULL);
}

CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags)
{
    (void)length, (void)flags;
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(us_cu_space_of(dptr) == US_CU_MANAGED, INVALID_VALUE);
    return CUDA_SUCCESS;
}
