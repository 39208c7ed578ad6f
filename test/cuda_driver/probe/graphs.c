#include "test/cuda_driver/probe/probe.h"

static void built_graph(CUstream stream, CUdeviceptr values)
{
    CUgraph graph;
    CUgraphExec exec = NULL;
    CUgraphNode set, kernel, empty;
    uint16_t factor = 2;
    uint32_t term = 1;
    void *parameters[] = {&values, &factor, &term};
    CUDA_MEMSET_NODE_PARAMS fill = {
        .dst = values, .value = 10, .elementSize = 4, .width = 1, .height = 1};
    CUDA_KERNEL_NODE_PARAMS launch = {scale, 1, 1, 1, 2, 1, 1, .kernelParams = parameters};
    CALL(cuGraphCreate(&graph, 1));
    CALL(cuGraphCreate(&graph, 0));
    CALL(cuGraphAddKernelNode(&kernel, graph, NULL, 0, &launch));
    CALL(cuGraphAddMemsetNode(&set, graph, NULL, 0, &fill, primary));
    CALL(cuGraphAddDependencies(graph, &set, &kernel, NULL, 1));
    CALL(cuGraphAddDependencies(graph, &set, &kernel, NULL, 1));
    CALL(cuGraphAddEmptyNode(&empty, graph, (CUgraphNode[]){set, set}, 2));
    CALL(cuGraphAddEmptyNode(&empty, graph, &kernel, 1));
    term = 100;
    CALL(cuGraphInstantiate(&exec, graph, 0));
    CALL(cuGraphLaunch(exec, stream));
    CALL(cuGraphExecKernelNodeSetParams(exec, kernel, &launch));
    CALL(cuGraphLaunch(exec, stream));
    CALL(cuGraphExecDestroy(exec));
    DO(cuStreamSynchronize(stream));
    printf("%u %u\n", element(values, 0), element(values, 1));
    CALL(cuGraphAddDependencies(graph, &empty, &set, NULL, 1));
    CALL(cuGraphInstantiate(&exec, graph, 0));
    CALL(cuGraphDestroy(graph));
}

static void show_edges(CUgraph graph)
{
    size_t nodes = 0, roots = 0, edges = 0;
    DO(cuGraphGetNodes(graph, NULL, &nodes));
    DO(cuGraphGetRootNodes(graph, NULL, &roots));
    DO(cuGraphGetEdges(graph, NULL, NULL, NULL, &edges));
    printf("%zu nodes, %zu roots, %zu edges\n", nodes, roots, edges);
}

static void edges(void)
{
    CUgraph graph, clone;
    CUgraphNode nodes[4], from[8], to[8], found;
    size_t count = 8;
    DO(cuGraphCreate(&graph, 0));
    for (size_t i = 0; i < 4; i++)
        DO(cuGraphAddEmptyNode(&nodes[i], graph, nodes, i));
    show_edges(graph);
    CALL(cuGraphGetEdges(graph, from, to, NULL, &count));
    SHOW(count == 6 && !from[6] && !to[7]);
    count = 8;
    CALL(cuGraphNodeGetDependencies(nodes[1], from, NULL, &count));
    SHOW(count == 1 && from[0] == nodes[0]);
    CALL(cuGraphNodeGetDependentNodes(nodes[2], to, NULL, &count));
    SHOW(count == 1 && to[0] == nodes[3]);
    CALL(cuGraphClone(&clone, graph));
    CALL(cuGraphRemoveDependencies(graph, &nodes[0], &nodes[1], NULL, 1));
    CALL(cuGraphRemoveDependencies(graph, &nodes[0], &nodes[1], NULL, 1));
    show_edges(graph);
    CALL(cuGraphDestroyNode(nodes[2]));
    show_edges(graph);
    show_edges(clone);
    CALL(cuGraphNodeFindInClone(&found, nodes[3], graph));
    CALL(cuGraphNodeFindInClone(&found, nodes[3], clone));
    DO(cuGraphNodeGetDependencies(found, NULL, NULL, &count));
    SHOW(count);
    CALL(cuGraphDebugDotPrint(graph, "/dev/null", 0));
    CALL(cuGraphDebugDotPrint(graph, "/no/such/file.dot", 0));
    DO(cuGraphDestroy(graph));
    DO(cuGraphDestroy(clone));
}

static void add_to_total(void *total)
{
    ((uint32_t *)total)[1] += *(uint32_t *)total;
}

static void run(CUgraphExec exec, CUstream stream)
{
    CALL(cuGraphLaunch(exec, stream));
    DO(cuStreamSynchronize(stream));
}

/* A chain of a memset, a kernel, a copy and a host function. */
static void parameters(CUstream stream, CUdeviceptr values)
{
    CUgraph graph;
    CUgraphExec exec = NULL;
    CUgraphNode nodes[4];
    uint32_t *total;
    DO(cuMemAllocHost((void **)&total, 8));
    total[1] = 0;
    void *arguments[] = {&values, &(uint16_t){2}, &(uint32_t){0}};
    CUgraphNodeParams chain[] = {
        {CU_GRAPH_NODE_TYPE_MEMSET, .memset = {values, 0, 1, 4, 2, 1, primary}},
        {CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {scale, 1, 1, 1, 1, 1, 1, .kernelParams = arguments}},
        {CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyCtx = primary,
                                               .copyParams = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                                              .srcDevice = values,
                                                              .dstMemoryType = CU_MEMORYTYPE_HOST,
                                                              .dstHost = total,
                                                              .WidthInBytes = 4,
                                                              .Height = 1,
                                                              .Depth = 1}}},
        {CU_GRAPH_NODE_TYPE_HOST, .host = {add_to_total, total}}};
    DO(cuGraphCreate(&graph, 0));
    for (size_t i = 0; i < 4; i++)
        CALL(cuGraphAddNode(&nodes[i], graph, i ? &nodes[i - 1] : NULL, NULL, i > 0, &chain[i]));

    CUDA_MEMSET_NODE_PARAMS set;
    CUDA_KERNEL_NODE_PARAMS launch;
    CUDA_MEMCPY3D copy;
    CUDA_HOST_NODE_PARAMS call;
    CALL(cuGraphMemsetNodeGetParams(nodes[1], &set));
    CALL(cuGraphMemsetNodeGetParams(nodes[0], &set));
    CALL(cuGraphKernelNodeGetParams(nodes[1], &launch));
    CALL(cuGraphMemcpyNodeGetParams(nodes[2], &copy));
    CALL(cuGraphHostNodeGetParams(nodes[3], &call));
    SHOW(launch.func == scale && *(uint16_t *)launch.kernelParams[1] == 2);
    SHOW(set.width == 2 && copy.WidthInBytes == 4 && call.userData == total);
    set.value = 10;
    launch.blockDimX = 2;
    CALL(cuGraphMemsetNodeSetParams(nodes[0], &set));
    CALL(cuGraphKernelNodeSetParams(nodes[1], &launch));
    CALL(cuGraphMemcpyNodeSetParams(nodes[2], &copy));
    CALL(cuGraphHostNodeSetParams(nodes[3], &call));
    CALL(cuGraphNodeSetParams(nodes[2], &chain[3]));

    CUDA_GRAPH_INSTANTIATE_PARAMS how = {.flags = CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY};
    cuuint64_t flags = 0;
    unsigned is_enabled = 1;
    CALL(cuGraphInstantiateWithParams(&exec, graph, &how));
    CALL(cuGraphExecGetFlags(exec, &flags));
    SHOW(flags + how.result_out);
    run(exec, stream);
    SHOW(total[1]);
    set.value = 100;
    copy.srcDevice += 4;
    CALL(cuGraphExecMemsetNodeSetParams(exec, nodes[0], &set, primary));
    CALL(cuGraphExecMemcpyNodeSetParams(exec, nodes[2], &copy, primary));
    CALL(cuGraphExecHostNodeSetParams(exec, nodes[3], &call));
    run(exec, stream);
    SHOW(total[1]);
    chain[0].memset.value = 1000;
    CALL(cuGraphExecNodeSetParams(exec, nodes[0], &chain[0]));
    CALL(cuGraphNodeSetEnabled(exec, nodes[3], 0));
    CALL(cuGraphNodeSetEnabled(exec, nodes[1], 0));
    CALL(cuGraphNodeGetEnabled(exec, nodes[1], &is_enabled));
    SHOW(is_enabled);
    run(exec, stream);
    SHOW(total[1]);
    CUgraphExecUpdateResultInfo outcome;
    CALL(cuGraphExecUpdate(exec, graph, &outcome));
    run(exec, stream);
    SHOW(total[1]);
    DO(cuGraphDestroyNode(nodes[3]));
    CALL(cuGraphExecUpdate(exec, graph, &outcome));
    SHOW(outcome.result);

    CUkernelNodeAttrValue value = {.cooperative = 1};
    CALL(cuGraphKernelNodeSetAttribute(nodes[1], CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE, &value));
    value.cooperative = 0;
    CALL(cuGraphKernelNodeGetAttribute(nodes[1], CU_KERNEL_NODE_ATTRIBUTE_COOPERATIVE, &value));
    SHOW(value.cooperative);

    DO(cuGraphExecDestroy(exec));
    DO(cuGraphDestroy(graph));
    DO(cuMemFreeHost(total));
}

static void children_and_events(CUstream stream, CUdeviceptr values)
{
    CUgraph graph, child, inside;
    CUgraphExec exec = NULL;
    CUgraphNode kernel, nodes[4];
    CUevent before, after, asked;
    void *arguments[] = {&values, &(uint16_t){3}, &(uint32_t){0}};
    CUDA_KERNEL_NODE_PARAMS launch = {scale, 1, 1, 1, 1, 1, 1, .kernelParams = arguments};
    DO(cuEventCreate(&before, 0));
    DO(cuEventCreate(&after, 0));
    DO(cuGraphCreate(&graph, 0));
    DO(cuGraphCreate(&child, 0));
    DO(cuGraphAddKernelNode(&kernel, child, NULL, 0, &launch));
    CALL(cuGraphAddEventWaitNode(&nodes[0], graph, NULL, 0, before));
    CALL(cuGraphAddChildGraphNode(&nodes[1], graph, &nodes[0], 1, child));
    CALL(cuGraphAddChildGraphNode(&nodes[2], graph, &nodes[1], 1, child));
    CALL(cuGraphAddEventRecordNode(&nodes[3], graph, &nodes[2], 1, before));
    CALL(cuGraphEventRecordNodeSetEvent(nodes[3], after));
    CALL(cuGraphEventWaitNodeGetEvent(nodes[0], &asked));
    SHOW(asked == before);
    CALL(cuGraphChildGraphNodeGetGraph(nodes[1], &inside));
    SHOW(inside != child);
    show_edges(inside);
    CALL(cuGraphDestroy(inside));
    DO(cuGraphInstantiate(&exec, graph, 0));
    *(uint16_t *)arguments[1] = 5;
    DO(cuGraphKernelNodeSetParams(kernel, &launch));
    CALL(cuGraphExecChildGraphNodeSetParams(exec, nodes[2], child));
    DO(cuGraphDestroy(child));
    DO(cuGraphDestroy(graph));

    float milliseconds;
    DO(cuMemsetD32Async(values, 1, 1, NULL));
    DO(cuEventRecord(before, NULL));
    CALL(cuGraphLaunch(exec, stream));
    CALL(cuEventSynchronize(after));
    CALL(cuEventElapsedTime(&milliseconds, before, after));
    SHOW(element(values, 0));
    DO(cuGraphExecDestroy(exec));
    DO(cuEventDestroy(before));
    DO(cuEventDestroy(after));
}

static void allocations(CUstream stream)
{
    CUgraph graph, clone;
    CUgraphExec exec = NULL;
    CUgraphNode allocation = NULL, set = NULL;
    CUDA_MEM_ALLOC_NODE_PARAMS request = {.poolProps = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                                        .location = {CU_MEM_LOCATION_TYPE_DEVICE,
                                                                     device}},
                                          .bytesize = BYTES},
                               asked;
    DO(cuGraphCreate(&graph, 0));
    CALL(cuGraphAddMemAllocNode(&allocation, graph, NULL, 0, &request));
    CALL(cuGraphMemAllocNodeGetParams(allocation, &asked));
    SHOW(asked.dptr == request.dptr);
    CUDA_MEMSET_NODE_PARAMS fill = {request.dptr, 0, 8, 4, COUNT, 1};
    DO(cuGraphAddMemsetNode(&set, graph, &allocation, 1, &fill, primary));
    CALL(cuGraphClone(&clone, graph));
    CALL(cuGraphDestroyNode(set));
    DO(cuGraphInstantiate(&exec, graph, 0));
    run(exec, stream);
    SHOW(element(request.dptr, 3));
    run(exec, stream);
    CALL(cuMemFreeAsync(request.dptr, stream));
    run(exec, stream);
    DO(cuGraphExecDestroy(exec));
    DO(cuGraphDestroy(graph));
    SHOW(element(request.dptr, 4));
    CALL(cuMemFree(request.dptr));
    CALL(cuDeviceGraphMemTrim(device));
}

void probe_graphs(void)
{
    CUstream stream;
    DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUdeviceptr values = filled(1);
    built_graph(stream, values);
    edges();
    parameters(stream, values);
    children_and_events(stream, values);
    allocations(stream);
    DO(cuMemFree(values));
    DO(cuStreamDestroy(stream));
}
