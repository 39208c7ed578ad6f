#include "backends/level_zero/graph.h"

#include "backends/level_zero/kernel.h"
#include "backends/level_zero/output.h"
#include "backends/level_zero/relay.h"
#include "support/arena.h"

#include <stdlib.h>
#include <string.h>

/* A list must not be submitted while it is in flight, so a graph has several to use in turn. */
enum { RECORDINGS = 4 };

/* The list waits for `start`, runs the nodes, and signals `end`. A run's own markers change, so
 * the stream's immediate list passes them on to and from these two. */
typedef struct {
    ze_command_list_handle_t list;
    ze_fence_handle_t fence;
    us_marker *start, *end;
    us_marker *run; /* ends after the last wait for `end`; NULL if the list is not in flight */
} recording;

typedef struct {
    us_work work;
    bool follows_barrier;
} node;

struct us_graph {
    us_unit *unit;
    us_arena arena;
    node *nodes;
    uint32_t count;
    pthread_mutex_t lock; /* for the rest */
    ze_command_queue_handle_t queue;
    recording recordings[RECORDINGS];
};

static ur_result_t append_nodes(const us_graph *graph, ze_command_list_handle_t list)
{
    for (uint32_t i = 0; i < graph->count; i++) {
        if (graph->nodes[i].follows_barrier)
            US_TRY(us_ze_barrier(list, NULL));
        US_TRY(us_ze_append(list, graph->unit, &graph->nodes[i].work, (us_ze_events){0}, NULL));
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t record(us_graph *graph, recording *r)
{
    ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                   .commandQueueGroupOrdinal =
                                       graph->unit->groups[US_ZE_COMPUTE].ordinal};
    US_TRY(ZE(CommandListCreate, us_ze.context, graph->unit->device, &desc, &r->list));
    US_TRY(ZE(FenceCreate, graph->queue, &(ze_fence_desc_t){.stype = ZE_STRUCTURE_TYPE_FENCE_DESC},
              &r->fence));
    US_TRY(us_ze_marker_create(graph->unit, false, &r->start));
    US_TRY(us_ze_marker_create(graph->unit, false, &r->end));
    US_TRY(ZE(CommandListAppendWaitOnEvents, r->list, 1, &r->start->event));
    US_TRY(append_nodes(graph, r->list));
    US_TRY(us_ze_barrier(r->list, r->end->event));
    return ZE(CommandListClose, r->list);
}

/* The fence follows the list's last command at once. */
static ur_result_t rewind_recording(recording *r)
{
    us_ze_marker_release(r->run);
    r->run = NULL;
    ze.FenceHostSynchronize(r->fence, UINT64_MAX); /* the run's marker tells of a failure */
    US_TRY(ZE(FenceReset, r->fence));
    US_TRY(ZE(EventHostReset, r->start->event));
    return ZE(EventHostReset, r->end->event);
}

/* Of one that is not in flight. It is recorded anew if it is needed again. */
static void discard(recording *r)
{
    if (r->fence)
        ze.FenceDestroy(r->fence);
    if (r->list)
        ze.CommandListDestroy(r->list);
    us_ze_marker_release(r->start);
    us_ze_marker_release(r->end);
    *r = (recording){0};
}

static void destroy(us_graph *graph)
{
    for (recording *r = graph->recordings; r < graph->recordings + RECORDINGS; r++) {
        if (r->run)
            rewind_recording(r);
        discard(r);
    }
    if (graph->queue)
        ze.CommandQueueDestroy(graph->queue);
    pthread_mutex_destroy(&graph->lock);
    us_arena_free(&graph->arena);
    free(graph);
}

static bool keep(us_graph *graph, const void **data, size_t size)
{
    void *copy = us_arena_alloc(&graph->arena, 1, size + 1);
    if (copy && size)
        memcpy(copy, *data, size);
    *data = copy;
    return copy != NULL;
}

/* Nodes overlap, until one depends on another since the last barrier. */
static ur_result_t copy_nodes(us_graph *graph, const us_graph_node *nodes)
{
    if (!(graph->nodes = US_NEW(&graph->arena, node, graph->count + 1)))
        return us_core_no_memory("a graph");
    for (uint32_t i = 0, last_barrier = 0; i < graph->count; i++) {
        node *copy = &graph->nodes[i];
        us_work *work = &copy->work;
        *work = nodes[i].work;
        for (uint32_t j = 0; j < nodes[i].after_count; j++)
            copy->follows_barrier |= nodes[i].after[j] >= last_barrier;
        last_barrier = copy->follows_barrier ? i : last_barrier;
        if ((work->kind == US_WORK_LAUNCH &&
             !keep(graph, &work->launch.args, work->launch.function->info.args_size)) ||
            (work->kind == US_WORK_FILL &&
             !keep(graph, &work->fill.pattern.data, work->fill.pattern.size)))
            return us_core_no_memory("a graph");
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t prepare(us_graph *graph, const us_graph_node *nodes)
{
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .ordinal = graph->unit->groups[US_ZE_COMPUTE].ordinal,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    US_TRY(copy_nodes(graph, nodes));
    US_TRY(ZE(CommandQueueCreate, us_ze.context, graph->unit->device, &desc, &graph->queue));
    return record(graph, graph->recordings);
}

static ur_result_t create(us_unit *unit, const us_graph_node *nodes, uint32_t count, us_graph **out)
{
    for (uint32_t i = 0; i < count; i++) {
        const us_work *work = &nodes[i].work;
        if ((work->kind != US_WORK_NONE && !us_ze_is_one_command(unit, work)) ||
            us_ze_needs_relay(unit, work) || us_ze_prints(work))
            return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    }
    us_graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return us_core_no_memory("a graph");
    graph->unit = unit;
    graph->count = count;
    pthread_mutex_init(&graph->lock, NULL);
    ur_result_t result = prepare(graph, nodes);
    if (result == UR_RESULT_SUCCESS)
        *out = graph;
    else
        destroy(graph);
    return result;
}

/* NULL if all are in flight. */
static recording *find_idle(us_graph *graph)
{
    for (recording *r = graph->recordings; r < graph->recordings + RECORDINGS; r++)
        if (!r->run || us_ze_marker_has_ended(r->run))
            return r;
    return NULL;
}

/* After a failure it waits for what it has started, so that the recording can be discarded. */
static ur_result_t execute(us_stream *stream, us_graph *graph, recording *r, us_marker *start)
{
    if (!r->list)
        US_TRY(record(graph, r));
    if (r->run)
        US_TRY(rewind_recording(r));
    US_TRY(us_ze_barrier(stream->lanes[US_ZE_COMPUTE].list, r->start->event));
    ur_result_t result = ZE(CommandQueueExecuteCommandLists, graph->queue, 1, &r->list, r->fence);
    if (result != UR_RESULT_SUCCESS) {
        ze.EventHostSynchronize(r->start->event, UINT64_MAX);
        return result;
    }
    result = us_ze_submit_join(stream, start, r->end, NULL, &r->run);
    if (result != UR_RESULT_SUCCESS)
        ze.FenceHostSynchronize(r->fence, UINT64_MAX);
    return result;
}

/* Far ahead of the device, there is time to append the nodes one by one. */
static ur_result_t append_directly(us_stream *stream, const us_graph *graph, us_marker *start,
                                   us_marker **done)
{
    us_ze_lane *lane = &stream->lanes[US_ZE_COMPUTE];
    ur_result_t result = append_nodes(graph, lane->list);
    lane->is_busy = lane->is_ahead = true;
    stream->newest_is_last = false;
    US_TRY(result);
    US_TRY(us_ze_submit(stream, &(us_work){.after_all = true, .timed = start->timed}, done));
    if (done && start->timed)
        (*done)->start = us_ze_marker_retain(start);
    return UR_RESULT_SUCCESS;
}

static ur_result_t submit(us_stream *stream, us_graph *graph, const us_work *order,
                          us_marker **done)
{
    us_marker *start = NULL;
    US_TRY(us_ze_submit_order(stream, order, &start));
    pthread_mutex_lock(&graph->lock);
    recording *r = stream->unit == graph->unit ? find_idle(graph) : NULL;
    ur_result_t result =
        r ? execute(stream, graph, r, start) : append_directly(stream, graph, start, done);
    if (r && result != UR_RESULT_SUCCESS)
        discard(r);
    else if (r && done)
        *done = us_ze_marker_retain(r->run);
    pthread_mutex_unlock(&graph->lock);
    us_ze_marker_release(start);
    return result;
}

const us_graph_ops us_ze_graphs = {create, destroy, submit};
