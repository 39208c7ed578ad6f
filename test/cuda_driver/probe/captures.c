#include "test/cuda_driver/probe/probe.h"

static void captured_graph(CUstream stream, CUdeviceptr values)
{
    CUstream side;
    CUevent event;
    CUgraph graph;
    CUgraphExec exec = NULL;
    CUstreamCaptureStatus status;
    size_t count = 0;
    DO(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    DO(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CALL(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamEndCapture(stream, &graph));
    CALL(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(cuMemsetD32Async(values, 3, COUNT, stream));
    DO(cuEventRecord(event, stream));
    DO(cuStreamWaitEvent(side, event, 0));
    CALL(cuStreamIsCapturing(side, &status));
    SHOW(status);
    DO(launch_scale(side, values, 5, 0));
    DO(cuEventRecord(event, side));
    DO(cuStreamWaitEvent(stream, event, 0));
    DO(launch_scale(stream, values, 1, 2));
    CALL(cuStreamEndCapture(stream, &graph));
    CALL(cuGraphGetNodes(graph, NULL, &count));
    SHOW(count);
    SHOW(element(values, 9));
    DO(cuGraphInstantiate(&exec, graph, 0));
    DO(cuGraphDestroy(graph));
    CALL(cuGraphLaunch(exec, NULL));
    SHOW(element(values, 9));
    DO(cuGraphExecDestroy(exec));

    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamSynchronize(stream));
    CALL(launch_scale(stream, values, 1, 1));
    CALL(cuStreamEndCapture(stream, &graph));
    SHOW(graph == NULL);

    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(cuEventRecord(event, stream));
    DO(cuStreamWaitEvent(side, event, 0));
    DO(launch_scale(side, values, 1, 1));
    CALL(cuStreamEndCapture(stream, &graph));
}

/* Prints the types of the nodes, and runs the graph twice. */
static void end_and_run(CUstream stream)
{
    CUgraph graph = NULL;
    CUgraphExec exec = NULL;
    CUgraphNode nodes[8];
    size_t count = 8;
    unsigned types = 0;
    CALL(cuStreamEndCapture(stream, &graph));
    if (!graph)
        return;
    DO(cuGraphGetNodes(graph, nodes, &count));
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        DO(cuGraphNodeGetType(nodes[i], &type));
        types |= 1U << type;
    }
    printf("%zu nodes of types %#x\n", count, types);
    DO(cuGraphInstantiate(&exec, graph, 0));
    DO(cuGraphDestroy(graph));
    DO(cuGraphLaunch(exec, stream));
    DO(cuGraphLaunch(exec, stream));
    DO(cuStreamSynchronize(stream));
    DO(cuGraphExecDestroy(exec));
}

static void with_added_nodes(CUstream stream, CUdeviceptr values)
{
    CUstreamCaptureStatus status;
    CUgraph graph = NULL;
    CUgraphNode added;
    const CUgraphNode *leaves = NULL;
    size_t count = 0;
    CALL(cuStreamGetCaptureInfo(stream, &status, NULL, NULL, NULL, NULL, NULL));
    SHOW(status);
    CALL(cuStreamUpdateCaptureDependencies(stream, NULL, NULL, 0, 0));
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(launch_scale(stream, values, 0, 1));
    CALL(cuStreamGetCaptureInfo(stream, &status, &(cuuint64_t){0}, &graph, &leaves, NULL, &count));
    SHOW(status * 10 + count);
    CUDA_MEMSET_NODE_PARAMS set = {values, 0, 4, 4, 1, 1};
    CALL(cuGraphAddMemsetNode(&added, graph, leaves, count, &set, primary));
    CALL(cuStreamUpdateCaptureDependencies(stream, &added, NULL, 1,
                                           CU_STREAM_SET_CAPTURE_DEPENDENCIES));
    DO(launch_scale(stream, values, 2, 0));
    end_and_run(stream);
    printf("%u %u\n", element(values, 0), element(values, 1));

    DO(cuGraphCreate(&graph, 0));
    DO(cuGraphAddEmptyNode(&(CUgraphNode){0}, graph, NULL, 0));
    DO(cuGraphAddMemsetNode(&added, graph, NULL, 0, &set, primary));
    CALL(
        cuStreamBeginCaptureToGraph(stream, graph, &added, NULL, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(launch_scale(stream, values, 3, 0));
    end_and_run(stream);
    printf("%u %u\n", element(values, 0), element(values, 1));
}

static void with_other_work(CUstream stream, CUdeviceptr values)
{
    CUdeviceptr scratch = 0;
    CUevent event;
    DO(cuEventCreate(&event, 0));
    CALL(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
    CALL(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
    CALL(cuMemAllocAsync(&scratch, BYTES, stream));
    CALL(cuStreamWriteValue32(stream, scratch, 77, 0));
    DO(cuMemcpyDtoDAsync(values, scratch, 4, stream));
    CALL(cuMemFreeAsync(scratch, stream));
    CALL(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
    end_and_run(stream);
    CALL(cuEventQuery(event));
    SHOW(element(values, 0));
    DO(cuEventDestroy(event));

    CUgraph graph;
    CUgraphExec exec = NULL;
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(launch_scale(stream, values, 1, 1));
    DO(cuStreamEndCapture(stream, &graph));
    DO(cuGraphInstantiate(&exec, graph, 0));
    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuGraphLaunch(exec, stream));
    end_and_run(stream);
    DO(cuGraphExecDestroy(exec));
    DO(cuGraphDestroy(graph));
}

/* Makes the call in a capture, and prints whether that survives. */
#define IN_CAPTURE(mode, call)                                           \
    do {                                                                 \
        CUgraph graph = NULL;                                            \
        DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_##mode)); \
        CALL(call);                                                      \
        show_result("  " #mode, cuStreamEndCapture(stream, &graph));     \
        if (graph)                                                       \
            DO(cuGraphDestroy(graph));                                   \
    } while (0)

static void unsafe_calls(CUstream stream, CUdeviceptr values)
{
    CUdeviceptr memory = 0;
    CUstream idle;
    CUevent event;
    void *pinned;
    DO(cuStreamCreate(&idle, CU_STREAM_NON_BLOCKING));
    DO(cuEventCreate(&event, 0));
    DO(cuEventRecord(event, idle));
    DO(cuEventSynchronize(event));
    IN_CAPTURE(GLOBAL, cuMemAlloc(&memory, 4));
    IN_CAPTURE(THREAD_LOCAL, cuMemAllocHost(&pinned, 4));
    IN_CAPTURE(RELAXED, cuMemAlloc(&memory, 4));
    IN_CAPTURE(GLOBAL, cuMemFree(memory));
    IN_CAPTURE(GLOBAL, cuMemFreeAsync(values, stream));
    IN_CAPTURE(GLOBAL, cuStreamSynchronize(idle));
    IN_CAPTURE(GLOBAL, cuStreamQuery(idle));
    IN_CAPTURE(GLOBAL, cuEventSynchronize(event));
    IN_CAPTURE(GLOBAL, cuEventQuery(event));
    IN_CAPTURE(GLOBAL, cuMemcpyDtoH(&(uint32_t){0}, values, 4));
    IN_CAPTURE(RELAXED, cuCtxSynchronize());
    IN_CAPTURE(RELAXED, cuCtxRecordEvent(primary, event));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CALL(cuThreadExchangeStreamCaptureMode(&mode));
    SHOW(mode);
    IN_CAPTURE(GLOBAL, cuMemFree(memory));
    DO(cuThreadExchangeStreamCaptureMode(&mode));
    DO(cuEventDestroy(event));
    DO(cuStreamDestroy(idle));
}

void probe_captures(void)
{
    CUstream stream;
    DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUdeviceptr values = filled(1);
    with_added_nodes(stream, values);
    with_other_work(stream, values);
    unsafe_calls(stream, values);
    captured_graph(stream, values);
}
