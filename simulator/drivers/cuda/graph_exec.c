/* graph_exec.c: instantiated graphs, and their runs. */
#include "simulator/drivers/cuda/graph.h"

typedef struct {
    us_cu_command command;
    us_cu_indices after;
    us_marker *end; /* during a launch */
} step;

struct CUgraphExec_st {
    us_cu_object object;
    unsigned long long graph; /* its id */
    uint32_t count;
    step *steps;     /* by the nodes' indices */
    uint32_t *order; /* in which each comes after what it depends on */
    us_marker *last_run;
};

static void end_exec(void *object)
{
    CUgraphExec exec = object;
    for (uint32_t i = 0; i < exec->count; i++) {
        us_cu_command_free(&exec->steps[i].command);
        free(exec->steps[i].after.at);
    }
    us_marker_assign(&exec->last_run, NULL);
    free(exec->steps);
    free(exec->order);
    free(exec);
}

/* Edges nearly always point forward, so one pass is the rule. Fails for a cycle. */
static CUresult sort_steps(CUgraphExec exec, bool *is_placed)
{
    for (uint32_t placed = 0, before = 1; placed < exec->count;) {
        US_CU_REQUIRE(placed != before, INVALID_VALUE);
        before = placed;
        for (uint32_t i = 0; i < exec->count; i++) {
            const us_cu_indices *after = &exec->steps[i].after;
            bool is_ready = !is_placed[i];
            for (uint32_t j = 0; is_ready && j < after->count; j++)
                is_ready = is_placed[after->at[j]];
            if (is_ready) {
                is_placed[i] = true;
                exec->order[placed++] = i;
            }
        }
    }
    return CUDA_SUCCESS;
}

static CUresult fill_exec(CUgraphExec exec, CUgraph graph)
{
    exec->graph = graph->id;
    exec->steps = calloc(graph->count + 1, sizeof *exec->steps);
    exec->order = calloc(graph->count + 1, sizeof *exec->order);
    US_CU_REQUIRE(exec->steps && exec->order, OUT_OF_MEMORY);
    exec->count = graph->count;
    for (uint32_t i = 0; i < graph->count; i++) {
        US_CU_TRY(us_cu_command_copy(&exec->steps[i].command, &graph->nodes[i]->command));
        US_CU_TRY(us_cu_indices_join(&exec->steps[i].after, &graph->nodes[i]->after));
    }
    bool *is_placed = calloc(graph->count + 1, sizeof *is_placed);
    CUresult result = is_placed ? sort_steps(exec, is_placed) : CUDA_ERROR_OUT_OF_MEMORY;
    free(is_placed);
    return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    US_CU_ENTER();
    US_CU_REQUIRE(phGraphExec && us_cu_find(US_CU_GRAPH, hGraph), INVALID_VALUE);
    CUgraphExec exec =
        us_cu_create(sizeof *exec, (us_cu_object){.kind = US_CU_EXEC, .end = end_exec});
    US_CU_REQUIRE(exec, OUT_OF_MEMORY);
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

static void replace(step *self, const us_cu_command *command)
{
    us_cu_command_free(&self->command);
    self->command = *command;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    ENTER_EXEC(hGraphExec);
    US_CU_REQUIRE(us_cu_find(US_CU_NODE, hNode) && hNode->graph->id == hGraphExec->graph &&
                      hNode->index < hGraphExec->count &&
                      hNode->command.type == CU_GRAPH_NODE_TYPE_KERNEL,
                  INVALID_VALUE);
    us_cu_command command;
    US_CU_TRY(us_cu_describe_launch(nodeParams, false, &command));
    replace(&hGraphExec->steps[hNode->index], &command);
    return CUDA_SUCCESS;
}

static CUgraphExecUpdateResult compare(CUgraphExec exec, CUgraph graph, CUgraphNode *culprit)
{
    if (exec->count != graph->count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (uint32_t i = 0; i < exec->count; i++) {
        const step *old = &exec->steps[i];
        const us_cu_indices *after = &(*culprit = graph->nodes[i])->after;
        if (old->command.type != (*culprit)->command.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        if (old->after.count != after->count ||
            (after->count &&
             memcmp(old->after.at, after->at, after->count * sizeof *after->at) != 0))
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    }
    *culprit = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph,
                           CUgraphExecUpdateResultInfo *resultInfo)
{
    ENTER_EXEC(hGraphExec);
    US_CU_REQUIRE(resultInfo && us_cu_find(US_CU_GRAPH, hGraph), INVALID_VALUE);
    *resultInfo = (CUgraphExecUpdateResultInfo){0};
    resultInfo->result = compare(hGraphExec, hGraph, &resultInfo->errorNode);
    US_CU_REQUIRE(resultInfo->result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GRAPH_EXEC_UPDATE_FAILURE);
    for (uint32_t i = 0; i < hGraph->count; i++) {
        us_cu_command command;
        US_CU_TRY(us_cu_command_copy(&command, &hGraph->nodes[i]->command));
        replace(&hGraphExec->steps[i], &command);
    }
    return CUDA_SUCCESS;
}

/* On the device of the node's context, and in reports under the launching stream's number. */
static CUresult unordered_stream(CUstream stream, CUcontext context, us_stream **out)
{
    if (context && context != stream->object.context) {
        US_CU_TRY(us_cu_usable(context));
        stream = context->legacy;
    }
    us_stream_request request = {.queue_number = stream->number, .unordered = true};
    if (!stream->unordered)
        US_CU_TRY(us_cu_result(us_engine.stream_create(us_cu_unit(stream->object.context->device),
                                                       &request, &stream->unordered),
                               "cuGraphLaunch"));
    *out = stream->unordered;
    return CUDA_SUCCESS;
}

/* `waits` has room for a marker of each step. */
static CUresult start_step(CUgraphExec exec, step *self, CUstream stream, us_marker **waits)
{
    us_work work = self->command.work;
    *waits = stream->last;
    for (uint32_t i = 0; i < self->after.count; i++)
        waits[i] = exec->steps[self->after.at[i]].end;
    work.waits = waits;
    work.wait_count = self->after.count ? self->after.count : 1;
    us_stream *target = NULL;
    US_CU_TRY(unordered_stream(stream, self->command.context, &target));
    US_CU_TRY(us_cu_result(us_engine.submit(target, &work, &self->end), "cuGraphLaunch"));
    if (!self->command.host_function)
        return CUDA_SUCCESS;
    us_marker *returned = NULL;
    US_CU_TRY(us_cu_call_later(&self->command, self->end, &returned));
    us_engine.marker_release(self->end);
    self->end = returned;
    return CUDA_SUCCESS;
}

CUresult us_cu_graph_launch(CUgraphExec exec, CUstream stream)
{
    US_CU_REQUIRE(us_cu_find(US_CU_EXEC, exec), INVALID_VALUE);
    US_CU_REQUIRE(!stream->capture, NOT_SUPPORTED);
    US_CU_TRY(us_cu_follow(stream, exec->last_run));
    us_marker **waits = (us_marker **)calloc(exec->count + 1, sizeof(us_marker *));
    US_CU_REQUIRE(waits, OUT_OF_MEMORY);
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; i < exec->count && result == CUDA_SUCCESS; i++)
        result = start_step(exec, &exec->steps[exec->order[i]], stream, waits);

    /* After a failure too, the stream comes after all that has started. */
    for (uint32_t i = 0; i < exec->count; i++)
        waits[i] = exec->steps[i].end;
    CUresult joined = us_cu_submit(
        stream, &(us_work){.waits = waits, .wait_count = exec->count, .internal = true});
    for (uint32_t i = 0; i < exec->count; i++)
        us_marker_assign(&exec->steps[i].end, NULL);
    free((void *)waits);
    us_marker_assign(&exec->last_run, stream->last);
    return result == CUDA_SUCCESS ? joined : result;
}
