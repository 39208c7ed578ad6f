#include "backends/cuda/graph.h"

#include "backends/cuda/launch.h"
#include "backends/cuda/stream.h"
#include "backends/cuda/transfer.h"
#include "support/numbers.h"

#include <stdlib.h>

static ur_result_t put_work(us_cuda_sink *sink, const us_work *work)
{
    us_cuda_launch launch;
    switch (work->kind) {
    case US_WORK_LAUNCH:
        US_TRY(us_cuda_prepare_launch(&work->launch, &launch));
        return us_cuda_put_launch(sink, &launch);
    case US_WORK_COPY: return us_cuda_copy(sink, &work->copy);
    case US_WORK_FILL: return us_cuda_fill(sink, &work->fill);
    default: return UR_RESULT_SUCCESS;
    }
}

/* `ends` has room for two handles for each node. */
static ur_result_t add_nodes(us_unit *unit, CUgraph graph, const us_graph_node *nodes,
                             uint32_t count, CUgraphNode *ends)
{
    CUgraphNode *after = ends + count;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = 0; j < nodes[i].after_count; j++)
            after[j] = ends[nodes[i].after[j]];
        us_cuda_sink sink = {
            .unit = unit, .graph = graph, .after = after, .after_count = nodes[i].after_count};
        US_TRY(put_work(&sink, &nodes[i].work));
        if (!sink.last)
            US_TRY(us_cuda_put_nothing(&sink));
        ends[i] = sink.last;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t create(us_unit *unit, const us_graph_node *nodes, uint32_t count, us_graph **out)
{
    CUgraph graph;
    US_TRY(us_cuda_use(unit));
    US_TRY(US_CUDA(cuGraphCreate, &graph, 0));
    CUgraphNode *ends = (CUgraphNode *)calloc(us_max(count, 1), 2 * sizeof(CUgraphNode));
    ur_result_t result =
        ends ? add_nodes(unit, graph, nodes, count, ends) : us_core_no_memory("a graph");
    if (result == UR_RESULT_SUCCESS)
        result = US_CUDA(cuGraphInstantiateWithFlags, (CUgraphExec *)out, graph, 0);
    free((void *)ends);
    us_cuda.cuGraphDestroy(graph);
    /* Graphs take fewer kinds of transfer than streams do; the core then submits one by one. */
    return result == UR_RESULT_ERROR_INVALID_VALUE ? UR_RESULT_ERROR_UNSUPPORTED_FEATURE : result;
}

static void destroy(us_graph *graph)
{
    us_cuda.cuGraphExecDestroy((CUgraphExec)graph);
}

const us_graph_ops us_cuda_graph_ops = {create, destroy, us_cuda_submit_graph};
