/* graph_run.c: the launch of an instantiated graph. */
#include "simulator/drivers/cuda/capture.h"
#include "simulator/drivers/cuda/memory.h"

/* On the device of the node's context, and in reports under the launching stream's number. */
static CUresult unordered_stream(CUstream stream, CUcontext context, us_stream **out)
{
    if (context && context != stream->object.context) {
        US_TRY(us_cu_usable(context));
        stream = context->legacy;
    }
    us_stream_request request = {.queue_number = stream->number, .unordered = true};
    if (!stream->unordered)
        US_TRY(us_cu_result(us_engine.stream_create(us_cu_unit(stream->object.context->device),
                                                    &request, &stream->unordered),
                            "cuGraphLaunch"));
    *out = stream->unordered;
    return CUDA_SUCCESS;
}

/* Replaces *end by the marker of work that comes after it, and after `other` if there is one. */
static CUresult follow(us_stream *target, us_marker **end, us_marker *other)
{
    us_marker *waits[] = {*end, other}, *later = NULL;
    us_work work = {.waits = waits, .wait_count = other ? 2 : 1, .internal = true};
    US_TRY(us_cu_result(us_engine.submit(target, &work, &later), "cuGraphLaunch"));
    us_engine.marker_release(*end);
    *end = later;
    return CUDA_SUCCESS;
}

static CUresult run_graph(CUgraph graph, CUstream stream, us_marker **end);

/* What is not the engine's work. *end is that of the node's start, and becomes that of the node. */
static CUresult finish_node(const us_cu_command *command, CUstream stream, us_stream *target,
                            us_marker **end)
{
    const CUgraphNodeParams *given = &command->given;
    us_marker *returned = NULL;
    switch (given->type) {
    case CU_GRAPH_NODE_TYPE_GRAPH: return run_graph(given->graph.graph, stream, end);
    case CU_GRAPH_NODE_TYPE_HOST:
        US_TRY(us_cu_call_later(stream, given->host, *end, &returned));
        us_engine.marker_release(*end);
        *end = returned;
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        US_TRY(us_cu_check_event(given->eventWait.event));
        return follow(target, end, given->eventWait.event->marker);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        US_TRY(us_cu_check_event(given->eventRecord.event));
        us_cu_event_assign(given->eventRecord.event, *end);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: command->memory->is_taken = true; break;
    case CU_GRAPH_NODE_TYPE_MEM_FREE: command->memory->is_taken = false; break;
    default: break;
    }
    return CUDA_SUCCESS;
}

typedef struct {
    CUstream stream;
    us_marker *start;
    us_marker **ends;  /* by the nodes' indices */
    us_marker **waits; /* room for one of each node */
} run;

static CUresult start_node(const run *self, CUgraphNode node)
{
    us_work work = node->is_disabled ? (us_work){0} : node->command.work;
    *self->waits = self->start;
    for (uint32_t i = 0; i < node->after.count; i++)
        self->waits[i] = self->ends[node->after.at[i]];
    work.waits = self->waits;
    work.wait_count = node->after.count ? node->after.count : 1;
    us_stream *target = NULL;
    us_marker **end = &self->ends[node->index];
    US_TRY(unordered_stream(self->stream, node->command.context, &target));
    US_TRY(us_cu_result(us_engine.submit(target, &work, end), "cuGraphLaunch"));
    return finish_node(&node->command, self->stream, target, end);
}

/* Starts after *end, and moves that on: after a failure too, to behind all that has started. */
static CUresult run_graph(CUgraph graph, CUstream stream, us_marker **end)
{
    us_stream *target = NULL;
    US_TRY(unordered_stream(stream, NULL, &target));
    us_marker **markers = (us_marker **)calloc(2 * ((size_t)graph->count + 1), sizeof(us_marker *));
    US_CU_REQUIRE(markers, OUT_OF_MEMORY);
    run self = {stream, *end, markers, markers + graph->count + 1};
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; i < graph->count && result == CUDA_SUCCESS; i++)
        result = start_node(&self, graph->nodes[graph->order[i]]);

    us_work join = {.waits = self.waits, .wait_count = 1, .internal = true};
    *self.waits = self.start;
    for (uint32_t i = 0; i < graph->count; i++)
        if (self.ends[i])
            self.waits[join.wait_count++] = self.ends[i];
    CUresult joined = us_cu_result(us_engine.submit(target, &join, end), "cuGraphLaunch");
    if (joined == CUDA_SUCCESS)
        us_engine.marker_release(self.start);
    for (uint32_t i = 0; i < graph->count; i++)
        us_marker_assign(&self.ends[i], NULL);
    free((void *)markers);
    return result == CUDA_SUCCESS ? joined : result;
}

/* NVIDIA's driver refuses a graph whose last run's memory is still taken, and one that writes or
 * awaits a value in a graph's memory. */
static bool can_launch(CUgraphExec exec)
{
    bool frees_first = exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    for (uint32_t i = 0; i < exec->graph->count; i++) {
        const us_cu_command *command = &exec->graph->nodes[i]->command;
        CUgraphNodeType type = command->given.type;
        if ((type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && command->memory->is_taken && !frees_first) ||
            (type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP && command->memory))
            return false;
    }
    return true;
}

CUresult us_cu_graph_launch(CUgraphExec exec, CUstream stream)
{
    US_CU_REQUIRE(us_cu_find(US_CU_EXEC, exec), INVALID_VALUE);
    if (stream->capture)
        return us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    US_CU_REQUIRE(can_launch(exec), INVALID_VALUE);
    US_TRY(us_cu_follow(stream, exec->last_run));
    us_marker_assign(&exec->last_run, stream->last);
    CUresult result = run_graph(exec->graph, stream, &exec->last_run);
    US_TRY(us_cu_follow(stream, exec->last_run));
    return result;
}
