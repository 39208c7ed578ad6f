#include "simulator/drivers/cuda/graph.h"

#include "support/numbers.h"

bool us_cu_indices_have(const us_cu_indices *set, uint32_t index)
{
    for (uint32_t i = 0; i < set->count; i++)
        if (set->at[i] == index)
            return true;
    return false;
}

CUresult us_cu_indices_add(us_cu_indices *set, uint32_t index)
{
    if (us_cu_indices_have(set, index))
        return CUDA_SUCCESS;
    uint32_t *longer = reallocarray(set->at, set->count + 1, sizeof index);
    US_CU_REQUIRE(longer, OUT_OF_MEMORY);
    set->at = longer;
    set->at[set->count++] = index;
    return CUDA_SUCCESS;
}

CUresult us_cu_indices_join(us_cu_indices *set, const us_cu_indices *more)
{
    for (uint32_t i = 0; i < more->count; i++)
        US_CU_TRY(us_cu_indices_add(set, more->at[i]));
    return CUDA_SUCCESS;
}

static void end_node(void *object)
{
    CUgraphNode node = object;
    us_cu_command_free(&node->command);
    free(node->after.at);
    free(node);
}

static void end_graph(void *object)
{
    CUgraph graph = object;
    for (uint32_t i = 0; i < graph->count; i++)
        us_cu_destroy(graph->nodes[i]);
    free((void *)graph->nodes);
    free(graph);
}

CUresult us_cu_graph_create(CUgraph *out)
{
    static unsigned long long created;
    *out = us_cu_create(sizeof **out, (us_cu_object){.kind = US_CU_GRAPH, .end = end_graph});
    US_CU_REQUIRE(*out, OUT_OF_MEMORY);
    (*out)->id = ++created;
    return CUDA_SUCCESS;
}

CUresult us_cu_graph_add(CUgraph graph, us_cu_command *command, const us_cu_indices *after,
                         CUgraphNode *out)
{
    CUgraphNode *longer =
        (CUgraphNode *)reallocarray((void *)graph->nodes, graph->count + 1, sizeof(CUgraphNode));
    CUgraphNode node = NULL;
    if (longer) {
        graph->nodes = longer;
        node = us_cu_create(sizeof *node, (us_cu_object){.kind = US_CU_NODE, .end = end_node});
    }
    if (!node) {
        us_cu_command_free(command);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    node->graph = graph;
    node->index = graph->count;
    node->command = *command;
    if (us_cu_indices_join(&node->after, after) != CUDA_SUCCESS) {
        us_cu_destroy(node);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = graph->nodes[graph->count++] = node;
    return CUDA_SUCCESS;
}

static bool is_node_of(CUgraph graph, CUgraphNode node)
{
    return us_cu_find(US_CU_NODE, node) && node->graph == graph;
}

static CUresult add_edge(CUgraph graph, CUgraphNode from, us_cu_indices *after)
{
    US_CU_REQUIRE(is_node_of(graph, from) && !us_cu_indices_have(after, from->index),
                  INVALID_VALUE);
    return us_cu_indices_add(after, from->index);
}

/* Takes over the command. */
static CUresult add_node(CUgraphNode *out, CUgraph graph, const CUgraphNode *dependencies,
                         size_t count, us_cu_command *command)
{
    us_cu_indices after = {0};
    CUresult result = out && (dependencies || !count) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++)
        result = add_edge(graph, dependencies[i], &after);
    if (result == CUDA_SUCCESS)
        result = us_cu_graph_add(graph, command, &after, out);
    else
        us_cu_command_free(command);
    free(after.at);
    return result;
}

#define ENTER_GRAPH(graph) \
    US_CU_ENTER();         \
    US_CU_REQUIRE(us_cu_find(US_CU_GRAPH, graph), INVALID_VALUE)

/* The first parameters of every call that adds a node, and the same for add_node. */
#define NEW_NODE                                                               \
    CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies, \
        size_t numDependencies
#define PLACE phGraphNode, hGraph, dependencies, numDependencies

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    US_CU_ENTER();
    US_CU_REQUIRE(phGraph && !flags, INVALID_VALUE);
    return us_cu_graph_create(phGraph);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(!hGraph->capturer, INVALID_VALUE);
    us_cu_destroy(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(NEW_NODE, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    ENTER_GRAPH(hGraph);
    us_cu_command command;
    US_CU_TRY(us_cu_describe_launch(nodeParams, false, &command));
    return add_node(PLACE, &command);
}

CUresult cuGraphAddMemcpyNode(NEW_NODE, const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    ENTER_GRAPH(hGraph);
    us_cu_command command;
    US_CU_TRY(us_cu_context(ctx, &ctx));
    US_CU_TRY(us_cu_describe_copy(copyParams, &command));
    command.context = ctx;
    return add_node(PLACE, &command);
}

CUresult cuGraphAddMemsetNode(NEW_NODE, const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    ENTER_GRAPH(hGraph);
    us_cu_command command;
    US_CU_TRY(us_cu_context(ctx, &ctx));
    US_CU_TRY(us_cu_describe_memset(memsetParams, &command));
    command.context = ctx;
    return add_node(PLACE, &command);
}

CUresult cuGraphAddHostNode(NEW_NODE, const CUDA_HOST_NODE_PARAMS *nodeParams)
{
    ENTER_GRAPH(hGraph);
    us_cu_command command;
    US_CU_REQUIRE(nodeParams, INVALID_VALUE);
    US_CU_TRY(us_cu_describe_host(nodeParams->fn, nodeParams->userData, &command));
    return add_node(PLACE, &command);
}

CUresult cuGraphAddEmptyNode(NEW_NODE)
{
    ENTER_GRAPH(hGraph);
    return add_node(PLACE, &(us_cu_command){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(!numDependencies || (from && to), INVALID_VALUE);
    for (size_t i = 0; i < numDependencies; i++) {
        US_CU_REQUIRE(!edgeData || edgeData[i].type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT,
                      NOT_SUPPORTED);
        US_CU_REQUIRE(is_node_of(hGraph, to[i]) && from[i] != to[i], INVALID_VALUE);
        US_CU_TRY(add_edge(hGraph, from[i], &to[i]->after));
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(numNodes, INVALID_VALUE);
    for (size_t i = 0; nodes && i < *numNodes; i++)
        nodes[i] = i < hGraph->count ? hGraph->nodes[i] : NULL;
    *numNodes = nodes ? us_min(*numNodes, hGraph->count) : hGraph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    US_CU_ENTER();
    US_CU_REQUIRE(type && us_cu_find(US_CU_NODE, hNode), INVALID_VALUE);
    *type = hNode->command.type;
    return CUDA_SUCCESS;
}
