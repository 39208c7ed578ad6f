/* graph_exec.c: instantiated graphs, and their updates. */
#include "simulator/drivers/cuda/graph.h"

static void end_exec(void *object)
{
    CUgraphExec exec = object;
    if (exec->graph)
        us_cu_destroy(exec->graph);
    us_marker_assign(&exec->last_run, NULL);
    free(exec);
}

/* Edges nearly always point forward, so one pass is the rule. Fails for a cycle. */
static CUresult place_nodes(CUgraph graph, bool *is_placed)
{
    for (uint32_t placed = 0, before = 1; placed < graph->count;) {
        US_CU_REQUIRE(placed != before, INVALID_VALUE);
        before = placed;
        for (uint32_t i = 0; i < graph->count; i++) {
            const us_cu_indices *after = &graph->nodes[i]->after;
            bool is_ready = !is_placed[i];
            for (uint32_t j = 0; is_ready && j < after->count; j++)
                is_ready = is_placed[after->at[j]];
            if (is_ready) {
                is_placed[i] = true;
                graph->order[placed++] = i;
            }
        }
    }
    return CUDA_SUCCESS;
}

/* Of a fresh clone, and its children. */
static CUresult sort(CUgraph graph)
{
    graph->order = calloc(graph->count + 1, sizeof *graph->order);
    bool *is_placed = calloc(graph->count + 1, sizeof *is_placed);
    CUresult result =
        graph->order && is_placed ? place_nodes(graph, is_placed) : CUDA_ERROR_OUT_OF_MEMORY;
    free(is_placed);
    for (uint32_t i = 0; i < graph->count && result == CUDA_SUCCESS; i++)
        if (us_cu_child_of(graph->nodes[i]))
            result = sort(us_cu_child_of(graph->nodes[i]));
    return result;
}

static CUresult fill_exec(CUgraphExec exec, CUgraph graph)
{
    CUgraph clone = NULL;
    US_TRY(us_cu_graph_clone(graph, &clone));
    exec->graph = clone;
    return sort(clone);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    US_CU_ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(phGraphExec, INVALID_VALUE);
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        return us_cu_refuse("graphs that kernels launch");
    CUgraphExec exec =
        us_cu_create(sizeof *exec, (us_cu_object){.kind = US_CU_EXEC, .end = end_exec});
    US_CU_REQUIRE(exec, OUT_OF_MEMORY);
    exec->flags = flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    CUresult result = fill_exec(exec, hGraph);
    if (result == CUDA_SUCCESS)
        *phGraphExec = exec;
    else
        us_cu_destroy(exec);
    return result;
}

#define ENTER_EXEC(exec) \
    US_CU_ENTER();       \
    US_CU_REQUIRE(us_cu_find(US_CU_EXEC, exec), INVALID_VALUE)

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    ENTER_EXEC(hGraphExec);
    us_cu_destroy(hGraphExec);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec hGraphExec, cuuint64_t *flags)
{
    ENTER_EXEC(hGraphExec);
    US_CU_REQUIRE(flags, INVALID_VALUE);
    *flags = hGraphExec->flags;
    return CUDA_SUCCESS;
}

static CUgraphExecUpdateResult compare(CUgraph old, CUgraph graph, CUgraphNode *culprit)
{
    if (old->count != graph->count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (uint32_t i = 0; i < old->count; i++) {
        CUgraphNode was = old->nodes[i], node = *culprit = graph->nodes[i];
        if (was->command.given.type != node->command.given.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (was->after.count != node->after.count ||
            (node->after.count && memcmp(was->after.at, node->after.at,
                                         node->after.count * sizeof *node->after.at) != 0))
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        CUgraphExecUpdateResult inner =
            us_cu_child_of(node) ? compare(us_cu_child_of(was), us_cu_child_of(node), culprit)
                                 : CU_GRAPH_EXEC_UPDATE_SUCCESS;
        if (inner != CU_GRAPH_EXEC_UPDATE_SUCCESS)
            return inner;
    }
    *culprit = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

/* For graphs of one shape. */
static CUresult take_commands(CUgraph old, CUgraph graph)
{
    for (uint32_t i = 0; i < old->count; i++) {
        CUgraphNode was = old->nodes[i], node = graph->nodes[i];
        if (us_cu_child_of(node)) {
            US_TRY(take_commands(us_cu_child_of(was), us_cu_child_of(node)));
            continue;
        }
        us_cu_command command;
        US_TRY(us_cu_command_copy(&command, &node->command));
        us_cu_command_free(&was->command);
        was->command = command;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    ENTER_EXEC(hGraphExec);
    US_CU_REQUIRE(resultInfo && us_cu_find(US_CU_GRAPH, hGraph), INVALID_VALUE);
    *resultInfo = (CUgraphExecUpdateResultInfo){0};
    resultInfo->result = compare(hGraphExec->graph, hGraph, &resultInfo->errorNode);
    US_CU_REQUIRE(resultInfo->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
    return take_commands(hGraphExec->graph, hGraph);
}

#define ENTER_EXEC_NODE(exec, node) \
    ENTER_EXEC(exec);               \
    US_CU_REQUIRE((node) = us_cu_graph_find_clone((exec)->graph, node), INVALID_VALUE)

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                  CUgraphNodeParams *nodeParams)
{
    ENTER_EXEC_NODE(hGraphExec, hNode);
    CUgraph old = us_cu_child_of(hNode);
    if (!old || !nodeParams || nodeParams->type != CU_GRAPH_NODE_TYPE_GRAPH)
        return us_cu_node_set(hNode, nodeParams);
    CUgraph child = us_cu_find(US_CU_GRAPH, nodeParams->graph.graph);
    US_CU_REQUIRE(child && compare(old, child, &hNode) == CU_GRAPH_EXEC_UPDATE_SUCCESS,
                  INVALID_VALUE);
    return take_commands(old, child);
}

static bool can_be_disabled(CUgraphNode node)
{
    return node->command.given.type <= CU_GRAPH_NODE_TYPE_MEMSET;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled)
{
    ENTER_EXEC_NODE(hGraphExec, hNode);
    US_CU_REQUIRE(can_be_disabled(hNode), INVALID_VALUE);
    hNode->is_disabled = !isEnabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned *isEnabled)
{
    ENTER_EXEC_NODE(hGraphExec, hNode);
    US_CU_REQUIRE(isEnabled && can_be_disabled(hNode), INVALID_VALUE);
    *isEnabled = !hNode->is_disabled;
    return CUDA_SUCCESS;
}
