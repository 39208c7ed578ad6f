/* launches.c: the calls that put kernels, host functions and graphs on a stream. */
#include "simulator/drivers/cuda/graph.h"

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    US_CU_REQUIRE(config && (config->attrs || !config->numAttrs), INVALID_VALUE);
    CUstream stream = config->hStream;
    US_CU_ENTER_STREAM(stream);
    US_TRY(us_cu_function(f, stream->object.context, &f));
    US_CU_REQUIRE(f->module->object.context == stream->object.context, INVALID_HANDLE);
    CUDA_KERNEL_NODE_PARAMS_v3 launch = {f,
                                         config->gridDimX,
                                         config->gridDimY,
                                         config->gridDimZ,
                                         config->blockDimX,
                                         config->blockDimY,
                                         config->blockDimZ,
                                         config->sharedMemBytes,
                                         .kernelParams = kernelParams,
                                         .extra = extra};
    us_cu_command command;
    US_TRY(us_cu_describe_launch(&launch, &command));
    CUresult result = CUDA_SUCCESS;
    for (unsigned i = 0; i < config->numAttrs && result == CUDA_SUCCESS; i++)
        result = us_cu_set_launch_attribute(&command, config->attrs[i].id, &config->attrs[i].value);
    if (result == CUDA_SUCCESS)
        return us_cu_put(stream, &command);
    us_cu_command_free(&command);
    return result;
}

#define SHAPE_PARAMETERS                                                                       \
    CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ, unsigned blockDimX, \
        unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream
#define SHAPE gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream

CUresult cuLaunchKernel(SHAPE_PARAMETERS, void **kernelParams, void **extra)
{
    return cuLaunchKernelEx(&(CUlaunchConfig){SHAPE, NULL, 0}, f, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(SHAPE_PARAMETERS, void **kernelParams)
{
    CUlaunchAttribute together = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return cuLaunchKernelEx(&(CUlaunchConfig){SHAPE, &together, 1}, f, kernelParams, NULL);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_describe_and_put(
        hStream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {fn, userData}});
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
    US_TRY(cuStreamIsCapturing(hStream, &status));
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

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams)
{
    US_CU_REQUIRE(instantiateParams, INVALID_VALUE);
    CUresult result = cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
    instantiateParams->hErrNode_out = NULL;
    instantiateParams->result_out =
        result == CUDA_SUCCESS ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_ERROR;
    return result;
}
