/* graph_edges.c: the shape of a graph: changing it, and asking about it. */
#include "simulator/drivers/cuda/graph.h"

#include <stdio.h>

static bool remove_index(us_cu_indices *set, uint32_t index)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < set->count; i++)
        if (set->at[i] != index)
            set->at[kept++] = set->at[i];
    bool had = kept < set->count;
    set->count = kept;
    return had;
}

static CUresult check_edges(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                            size_t count)
{
    US_CU_REQUIRE(!count || (from && to), INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        US_CU_REQUIRE(us_cu_find(US_CU_NODE, from[i]) && us_cu_find(US_CU_NODE, to[i]) &&
                          from[i]->graph == graph && to[i]->graph == graph && from[i] != to[i],
                      INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    US_CU_ENTER_GRAPH(hGraph);
    US_TRY(check_edges(hGraph, from, to, numDependencies));
    for (size_t i = 0; i < numDependencies; i++)
        US_TRY(
            us_cu_indices_of(&to[i]->after, hGraph, &from[i], edgeData ? &edgeData[i] : NULL, 1));
    return CUDA_SUCCESS;
}

CUresult cuGraphRemoveDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    (void)edgeData;
    US_CU_ENTER_GRAPH(hGraph);
    US_TRY(check_edges(hGraph, from, to, numDependencies));
    US_CU_REQUIRE(!us_cu_graph_has_memory(hGraph), NOT_SUPPORTED);
    for (size_t i = 0; i < numDependencies; i++)
        US_CU_REQUIRE(remove_index(&to[i]->after, from[i]->index), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    US_CU_ENTER_NODE(hNode);
    CUgraph graph = hNode->graph;
    US_CU_REQUIRE(!graph->capturer, INVALID_VALUE);
    US_CU_REQUIRE(!us_cu_graph_has_memory(graph), NOT_SUPPORTED);
    graph->count--;
    for (uint32_t i = 0; i < graph->count; i++) {
        CUgraphNode node = graph->nodes[i] = graph->nodes[i + (i >= hNode->index)];
        node->index = i;
        remove_index(&node->after, hNode->index);
        for (uint32_t j = 0; j < node->after.count; j++)
            node->after.at[j] -= node->after.at[j] > hNode->index;
    }
    us_cu_destroy(hNode);
    return CUDA_SUCCESS;
}

/* An answer to a call that gives a count if its array is NULL, and else fills that. */
typedef struct {
    CUgraphNode *nodes;
    CUgraphEdgeData *edges;
    size_t capacity, count;
} listing;

static void list(listing *out, CUgraphNode node)
{
    if (out->nodes && out->count < out->capacity) {
        out->nodes[out->count] = node;
        if (out->edges)
            out->edges[out->count] = (CUgraphEdgeData){0};
    }
    out->count++;
}

static CUresult finish(listing *out, size_t *count)
{
    *count = out->nodes && out->capacity < out->count ? out->capacity : out->count;
    while (out->nodes && out->count < out->capacity)
        list(out, NULL);
    return CUDA_SUCCESS;
}

#define START(out, nodes, edges, count)  \
    US_CU_REQUIRE(count, INVALID_VALUE); \
    listing out = {nodes, edges, (nodes) ? *(count) : 0, 0}

static CUresult list_nodes(CUgraph graph, bool only_roots, CUgraphNode *nodes, size_t *count)
{
    US_CU_ENTER_GRAPH(graph);
    START(out, nodes, NULL, count);
    for (uint32_t i = 0; i < graph->count; i++)
        if (!only_roots || !graph->nodes[i]->after.count)
            list(&out, graph->nodes[i]);
    return finish(&out, count);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    return list_nodes(hGraph, false, nodes, numNodes);
}

CUresult cuGraphGetRootNodes(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes)
{
    return list_nodes(hGraph, true, rootNodes, numRootNodes);
}

CUresult cuGraphGetEdges(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to,
                         CUgraphEdgeData *edgeData, size_t *numEdges)
{
    US_CU_ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(!from == !to, INVALID_VALUE);
    START(tails, from, edgeData, numEdges);
    START(heads, to, NULL, numEdges);
    for (uint32_t i = 0; i < hGraph->count; i++) {
        CUgraphNode node = hGraph->nodes[i];
        for (uint32_t j = 0; j < node->after.count; j++) {
            list(&tails, hGraph->nodes[node->after.at[j]]);
            list(&heads, node);
        }
    }
    finish(&tails, numEdges);
    return finish(&heads, numEdges);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode hNode, CUgraphNode *dependencies,
                                    CUgraphEdgeData *edgeData, size_t *numDependencies)
{
    US_CU_ENTER_NODE(hNode);
    START(out, dependencies, edgeData, numDependencies);
    for (uint32_t i = 0; i < hNode->after.count; i++)
        list(&out, hNode->graph->nodes[hNode->after.at[i]]);
    return finish(&out, numDependencies);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode hNode, CUgraphNode *dependentNodes,
                                      CUgraphEdgeData *edgeData, size_t *numDependentNodes)
{
    US_CU_ENTER_NODE(hNode);
    START(out, dependentNodes, edgeData, numDependentNodes);
    for (uint32_t i = 0; i < hNode->graph->count; i++)
        if (us_cu_indices_have(&hNode->graph->nodes[i]->after, hNode->index))
            list(&out, hNode->graph->nodes[i]);
    return finish(&out, numDependentNodes);
}

/* A kernel's name is an identifier of PTX, and needs no quoting. */
static const char *label_of(const us_cu_command *command)
{
    static const char *const types[] = {[CU_GRAPH_NODE_TYPE_MEMCPY] = "memcpy",
                                        [CU_GRAPH_NODE_TYPE_MEMSET] = "memset",
                                        [CU_GRAPH_NODE_TYPE_HOST] = "host function",
                                        [CU_GRAPH_NODE_TYPE_GRAPH] = "child graph",
                                        [CU_GRAPH_NODE_TYPE_EMPTY] = "empty",
                                        [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "wait for an event",
                                        [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "record an event",
                                        [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "allocate",
                                        [CU_GRAPH_NODE_TYPE_MEM_FREE] = "free"};
    return command->info ? command->info->name : types[command->given.type];
}

CUresult cuGraphDebugDotPrint(CUgraph hGraph, const char *path, unsigned flags)
{
    (void)flags;
    US_CU_ENTER_GRAPH(hGraph);
    US_CU_REQUIRE(path, INVALID_VALUE);
    FILE *file = fopen(path, "we");
    US_CU_REQUIRE(file, OPERATING_SYSTEM);
    (void)fputs("digraph {\n", file);
    for (uint32_t i = 0; i < hGraph->count; i++) {
        CUgraphNode node = hGraph->nodes[i];
        (void)fprintf(file, "    %u [label=\"%s\"];\n", i, label_of(&node->command));
        for (uint32_t j = 0; j < node->after.count; j++)
            (void)fprintf(file, "    %u -> %u;\n", node->after.at[j], i);
    }
    (void)fputs("}\n", file);
    return fclose(file) ? CUDA_ERROR_OPERATING_SYSTEM : CUDA_SUCCESS;
}
