#include "simulator/drivers/cuda/graph.h"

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
        US_TRY(us_cu_indices_add(set, more->at[i]));
    return CUDA_SUCCESS;
}

CUresult us_cu_indices_of(us_cu_indices *set, CUgraph graph, const CUgraphNode *nodes,
                          const CUgraphEdgeData *edges, size_t count)
{
    US_CU_REQUIRE(nodes || !count, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        /* An edge that lets its kernel start early may as well not. */
        US_CU_REQUIRE(!edges || edges[i].type <= CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
                      INVALID_VALUE);
        US_CU_REQUIRE(us_cu_find(US_CU_NODE, nodes[i]) && nodes[i]->graph == graph &&
                          !us_cu_indices_have(set, nodes[i]->index),
                      INVALID_VALUE);
        US_TRY(us_cu_indices_add(set, nodes[i]->index));
    }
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
    free(graph->order);
    free(graph);
}

CUresult us_cu_graph_create(CUgraph *out)
{
    *out = us_cu_create(sizeof **out, (us_cu_object){.kind = US_CU_GRAPH, .end = end_graph});
    return *out ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult us_cu_graph_add(CUgraph graph, us_cu_command *command, const us_cu_indices *after,
                         CUgraphNode *out)
{
    static unsigned long long added;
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
    node->id = ++added;
    node->index = graph->count;
    node->command = *command;
    if (us_cu_indices_join(&node->after, after) != CUDA_SUCCESS) {
        us_cu_destroy(node);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = graph->nodes[graph->count++] = node;
    return CUDA_SUCCESS;
}

static CUresult clone_nodes(CUgraph graph, CUgraph clone)
{
    for (uint32_t i = 0; i < graph->count; i++) {
        CUgraphNode node = graph->nodes[i], made = NULL;
        us_cu_command command;
        US_TRY(us_cu_command_copy(&command, &node->command));
        US_TRY(us_cu_graph_add(clone, &command, &node->after, &made));
        made->original = node->id;
    }
    return CUDA_SUCCESS;
}

CUresult us_cu_graph_clone(CUgraph graph, CUgraph *out)
{
    US_TRY(us_cu_graph_create(out));
    CUresult result = clone_nodes(graph, *out);
    if (result != CUDA_SUCCESS)
        us_cu_destroy(*out);
    return result;
}

CUgraphNode us_cu_graph_find_clone(CUgraph clone, CUgraphNode original)
{
    if (!us_cu_find(US_CU_NODE, original))
        return NULL;
    CUgraphNode found = NULL;
    for (uint32_t i = 0; i < clone->count && !found; i++) {
        CUgraphNode node = clone->nodes[(original->index + i) % clone->count]; /* likely at once */
        if (node->original == original->id)
            return node;
        if (us_cu_child_of(node))
            found = us_cu_graph_find_clone(us_cu_child_of(node), original);
    }
    return found;
}

bool us_cu_graph_has_memory(CUgraph graph)
{
    for (uint32_t i = 0; i < graph->count; i++)
        if (graph->nodes[i]->command.memory)
            return true;
    return false;
}

CUresult us_cu_node_set(CUgraphNode node, const CUgraphNodeParams *given)
{
    us_cu_command command, *old = &node->command;
    US_CU_REQUIRE(given && given->type == old->given.type && !old->memory, INVALID_VALUE);
    US_TRY(us_cu_describe(given, &command));
    command.priority = old->priority;
    CUresult result = CUDA_SUCCESS;
    if (given->type == CU_GRAPH_NODE_TYPE_KERNEL)
        result = us_cu_set_launch_attribute(
            &command, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
            &(CUlaunchAttributeValue){.cooperative = old->work.launch.cooperative});
    us_cu_command_free(result == CUDA_SUCCESS ? old : &command);
    if (result == CUDA_SUCCESS)
        *old = command;
    return result;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    US_CU_ENTER();
    US_CU_REQUIRE(phGraph && !flags, INVALID_VALUE);
    return us_cu_graph_create(phGraph);
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    US_CU_ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(!hGraph->capturer && !hGraph->is_owned, INVALID_VALUE);
    us_cu_destroy(hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    US_CU_ENTER_GRAPH(originalGraph);
    US_CU_REQUIRE(phGraphClone, INVALID_VALUE);
    US_CU_REQUIRE(!us_cu_graph_has_memory(originalGraph), NOT_SUPPORTED);
    return us_cu_graph_clone(originalGraph, phGraphClone);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode,
                                CUgraph hClonedGraph)
{
    US_CU_ENTER_GRAPH(hClonedGraph);
    US_CU_REQUIRE(phNode, INVALID_VALUE);
    *phNode = us_cu_graph_find_clone(hClonedGraph, hOriginalNode);
    return *phNode ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                        const CUgraphEdgeData *dependencyData, size_t numDependencies,
                        CUgraphNodeParams *nodeParams)
{
    US_CU_ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(phGraphNode, INVALID_VALUE);
    us_cu_indices after = {0};
    us_cu_command command;
    CUresult result =
        us_cu_indices_of(&after, hGraph, dependencies, dependencyData, numDependencies);
    if (result == CUDA_SUCCESS)
        result = us_cu_describe(nodeParams, &command);
    if (result == CUDA_SUCCESS)
        result = us_cu_graph_add(hGraph, &command, &after, phGraphNode);
    free(after.at);
    if (result == CUDA_SUCCESS && nodeParams->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        nodeParams->alloc.dptr = command.given.alloc.dptr;
    return result;
}

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams)
{
    US_CU_ENTER_NODE(hNode);
    return us_cu_node_set(hNode, nodeParams);
}
