/* graph.h: graphs, built node by node or captured from streams.
 *
 * A run submits each node to an unordered stream of the engine with the graph's edges and no other,
 * so that a missing edge is a race. */
#pragma once
#include "simulator/drivers/cuda/command.h"

struct CUgraphNode_st {
    us_cu_object object;
    CUgraph graph;
    uint32_t index;
    us_cu_command command;
    us_cu_indices after;
};

struct CUgraph_st {
    us_cu_object object;
    unsigned long long id;
    CUgraphNode *nodes;
    uint32_t count;

    CUstream capturer; /* that began the capture, while that lasts */
    bool is_broken;
};

/* Each is a set. */
CUresult us_cu_indices_add(us_cu_indices *set, uint32_t index);
bool us_cu_indices_have(const us_cu_indices *set, uint32_t index);
CUresult us_cu_indices_join(us_cu_indices *set, const us_cu_indices *more);

CUresult us_cu_graph_create(CUgraph *out);
/* Takes over the command, also on failure. */
CUresult us_cu_graph_add(CUgraph graph, us_cu_command *command, const us_cu_indices *after,
                         CUgraphNode *out);
CUresult us_cu_graph_launch(CUgraphExec exec, CUstream stream);

CUresult us_cu_capture_begin(CUstream stream);
CUresult us_cu_capture_end(CUstream stream, CUgraph *out);
/* Takes over the command, also on failure. */
CUresult us_cu_capture_add(CUstream stream, us_cu_command *command);
CUresult us_cu_capture_record(CUstream stream, CUevent event);
/* If the stream captures, or the event was recorded in a capture. */
CUresult us_cu_capture_wait(CUstream stream, CUevent event);
/* Invalidates the stream's capture, and returns `error`. */
CUresult us_cu_capture_break(CUstream stream, CUresult error);
/* For a stream that is being destroyed. */
void us_cu_capture_leave(CUstream stream);
