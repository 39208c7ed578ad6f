/* captures.c: the calls that begin, end and steer a stream's capture. */
#include "simulator/drivers/cuda/capture.h"

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_capture_begin(hStream, mode, NULL);
}

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph,
                                     const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(us_cu_find(US_CU_GRAPH, hGraph), INVALID_VALUE);
    US_TRY(us_cu_capture_begin(hStream, mode, hGraph));
    CUresult result =
        us_cu_indices_of(&hStream->leaves, hGraph, dependencies, dependencyData, numDependencies);
    if (result != CUDA_SUCCESS)
        us_cu_capture_leave(hStream);
    return result;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_capture_end(hStream, phGraph);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream hStream, CUgraphNode *dependencies,
                                           const CUgraphEdgeData *dependencyData,
                                           size_t numDependencies, unsigned flags)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES, INVALID_VALUE);
    US_CU_REQUIRE(hStream->capture, ILLEGAL_STATE);
    us_cu_indices given = {0};
    CUresult result =
        us_cu_indices_of(&given, hStream->capture, dependencies, dependencyData, numDependencies);
    if (result == CUDA_SUCCESS && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        hStream->leaves.count = 0;
    if (result == CUDA_SUCCESS)
        result = us_cu_indices_join(&hStream->leaves, &given);
    free(given.at);
    return result;
}

/* The nodes are followed by their edges' data, which are all zero. */
static CUresult show_leaves(CUstream stream)
{
    free((void *)stream->shown_leaves);
    stream->shown_leaves = (CUgraphNode *)calloc(stream->leaves.count + 1,
                                                 sizeof(CUgraphNode) + sizeof(CUgraphEdgeData));
    US_CU_REQUIRE(stream->shown_leaves, OUT_OF_MEMORY);
    for (uint32_t i = 0; i < stream->leaves.count; i++)
        stream->shown_leaves[i] = stream->capture->nodes[stream->leaves.at[i]];
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                cuuint64_t *id_out, CUgraph *graph_out,
                                const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(captureStatus_out && (dependencies_out || !edgeData_out), INVALID_VALUE);
    CUgraph graph = hStream->capture;
    *captureStatus_out =
        graph ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_NONE;
    if (!graph || graph->is_broken)
        return CUDA_SUCCESS;
    *captureStatus_out = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id_out)
        *id_out = graph->capture_id;
    if (graph_out)
        *graph_out = graph;
    if (numDependencies_out)
        *numDependencies_out = hStream->leaves.count;
    if (dependencies_out) {
        US_TRY(show_leaves(hStream));
        *dependencies_out = hStream->shown_leaves;
    }
    if (edgeData_out)
        *edgeData_out = (const CUgraphEdgeData *)(hStream->shown_leaves + hStream->leaves.count);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    return cuStreamGetCaptureInfo(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL);
}
