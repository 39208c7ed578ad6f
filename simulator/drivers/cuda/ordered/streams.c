/* streams.c: the calls about a stream, and those that put events and values on one. */
#include "simulator/drivers/cuda/capture.h"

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

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    if (pGreenCtx)
        *pGreenCtx = NULL;
    return cuStreamGetCtx(hStream, pCtx ? pCtx : &(CUcontext){NULL});
}

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device)
{
    ANSWER(device, hStream->object.context->device);
}

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value_out)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(value_out, INVALID_VALUE);
    switch (attr) {
    case CU_STREAM_ATTRIBUTE_PRIORITY: value_out->priority = hStream->priority; break;
    case CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY:
        value_out->syncPolicy = hStream->sync_policy;
        break;
    case CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        value_out->accessPolicyWindow = hStream->window;
        break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN: memset(value_out, 0, sizeof *value_out); break;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID attr, const CUstreamAttrValue *value)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(value, INVALID_VALUE);
    switch (attr) {
    case CU_STREAM_ATTRIBUTE_PRIORITY: us_cu_set_priority(hStream, value->priority); break;
    case CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY:
        hStream->sync_policy = value->syncPolicy;
        break;
    case CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW:
        hStream->window = value->accessPolicyWindow;
        break;
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_STREAM_ATTRIBUTE_MEM_SYNC_DOMAIN: break; /* there is only one */
    default: return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamCopyAttributes(CUstream dst, CUstream src)
{
    US_CU_ENTER_STREAM(dst);
    US_TRY(us_cu_stream(src ? src : US_CU_DEFAULT_STREAM, &src));
    US_CU_REQUIRE(dst->object.context == src->object.context, INVALID_VALUE);
    dst->priority = src->priority;
    dst->sync_policy = src->sync_policy;
    dst->window = src->window;
    return CUDA_SUCCESS;
}

static CUresult look(CUstream stream, CUresult (*how)(CUcontext, us_marker *))
{
    US_CU_ENTER_STREAM(stream);
    if (stream->capture)
        return us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    US_TRY(us_cu_forbid_unsafe_call());
    US_TRY(us_cu_catch_up(stream));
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

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    US_CU_ENTER_STREAM(hStream);
    US_TRY(us_cu_check_event(hEvent));
    US_CU_REQUIRE(hEvent->object.context == hStream->object.context, INVALID_HANDLE);
    US_CU_REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL, INVALID_VALUE);
    US_CU_REQUIRE(!flags || hStream->capture, ILLEGAL_STATE);
    if (flags)
        return us_cu_describe_and_put(hStream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EVENT_RECORD,
                                                                    .eventRecord = {hEvent}});
    if (hStream->capture)
        return us_cu_capture_record(hStream, hEvent);
    US_TRY(us_cu_submit(hStream, &(us_work){.timed = true, .internal = true}));
    us_cu_event_assign(hEvent, hStream->last);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return cuEventRecordWithFlags(hEvent, hStream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    US_CU_ENTER_STREAM(hStream);
    US_TRY(us_cu_check_event(hEvent));
    US_CU_REQUIRE(Flags <= CU_EVENT_WAIT_EXTERNAL, INVALID_VALUE);
    US_CU_REQUIRE(!Flags || hStream->capture, ILLEGAL_STATE);
    if (Flags)
        return us_cu_describe_and_put(
            hStream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {hEvent}});
    if (hStream->capture || hEvent->capture)
        return us_cu_capture_wait(hStream, hEvent);
    return us_cu_follow(hStream, hEvent->marker);
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned count, CUstreamBatchMemOpParams *paramArray,
                            unsigned flags)
{
    US_CU_ENTER_STREAM(stream);
    US_CU_REQUIRE(!flags && (paramArray || !count), INVALID_VALUE);
    for (unsigned i = 0; i < count; i++)
        US_TRY(us_cu_put_value_operation(stream, &paramArray[i]));
    return CUDA_SUCCESS;
}

#define OPERATE(type, member, width)                                                          \
    cuStreamBatchMemOp(stream, 1,                                                             \
                       &(CUstreamBatchMemOpParams){                                           \
                           .member = {CU_STREAM_MEM_OP_##type, addr, .width = value, flags}}, \
                       0)

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags)
{
    return OPERATE(WAIT_VALUE_32, waitValue, value);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags)
{
    return OPERATE(WAIT_VALUE_64, waitValue, value64);
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value, unsigned flags)
{
    return OPERATE(WRITE_VALUE_32, writeValue, value);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr addr, cuuint64_t value, unsigned flags)
{
    return OPERATE(WRITE_VALUE_64, writeValue, value64);
}
