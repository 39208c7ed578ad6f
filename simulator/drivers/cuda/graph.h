/* graph.h: graphs, built node by node or captured from streams.
 *
 * A run submits each node to an unordered stream of the engine with the graph's edges and no other,
 * so that a missing edge is a race.
 * Ownership: a graph owns its nodes. An instantiated graph is a clone that only its handle has. */
#pragma once
#include "simulator/drivers/cuda/command.h"

struct CUgraphNode_st {
    us_cu_object object;
    CUgraph graph;
    uint32_t index;
    unsigned long long id, original; /* its own, and that of the node which it was cloned from */
    us_cu_command command;
    us_cu_indices after;
    bool is_disabled;
};

struct CUgraph_st {
    us_cu_object object;
    CUgraphNode *nodes;
    uint32_t count;
    bool is_owned;   /* by a node, so that the program cannot destroy it */
    uint32_t *order; /* once instantiated: each index after those that it depends on */

    /* While it is being captured; see capture.h. */
    CUstream capturer; /* that began the capture */
    unsigned long long capture_id;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool is_broken, is_the_programs;
    LIST_ENTRY(CUgraph_st) in_captures;
};

struct CUgraphExec_st {
    us_cu_object object;
    CUgraph graph;
    unsigned long long flags;
    us_marker *last_run;
};

/* Each is a set. */
CUresult us_cu_indices_add(us_cu_indices *set, uint32_t index);
bool us_cu_indices_have(const us_cu_indices *set, uint32_t index);
CUresult us_cu_indices_join(us_cu_indices *set, const us_cu_indices *more);
/* Adds the program's list of nodes, none of which may be in the set yet. `edges` may be NULL. */
CUresult us_cu_indices_of(us_cu_indices *set, CUgraph graph, const CUgraphNode *nodes,
                          const CUgraphEdgeData *edges, size_t count);

CUresult us_cu_graph_create(CUgraph *out);
CUresult us_cu_graph_clone(CUgraph graph, CUgraph *out);
/* Takes over the command, also on failure. */
CUresult us_cu_graph_add(CUgraph graph, us_cu_command *command, const us_cu_indices *after,
                         CUgraphNode *out);
/* Looks in child graphs too. NULL if there is none, or `original` is no node. */
CUgraphNode us_cu_graph_find_clone(CUgraph clone, CUgraphNode original);
bool us_cu_graph_has_memory(CUgraph graph);
/* Gives the node new parameters of its own type. It keeps its attributes. */
CUresult us_cu_node_set(CUgraphNode node, const CUgraphNodeParams *given);

CUresult us_cu_graph_launch(CUgraphExec exec, CUstream stream);

static inline CUgraph us_cu_child_of(CUgraphNode node)
{
    const CUgraphNodeParams *given = &node->command.given;
    return given->type == CU_GRAPH_NODE_TYPE_GRAPH ? given->graph.graph : NULL;
}

#define US_CU_ENTER_GRAPH(graph) \
    US_CU_ENTER();               \
    US_CU_REQUIRE(us_cu_find(US_CU_GRAPH, graph), INVALID_VALUE)

#define US_CU_ENTER_NODE(node) \
    US_CU_ENTER();             \
    US_CU_REQUIRE(us_cu_find(US_CU_NODE, node), INVALID_VALUE)
