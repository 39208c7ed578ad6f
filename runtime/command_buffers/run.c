/* run.c: enqueues a command buffer, as one graph of the backend or command by command. */
#include "runtime/command_buffers/command_buffer.h"
#include "runtime/entry_points.h"
#include "runtime/scheduler/held.h"

#include <stdlib.h>
#include <string.h>

static void end_graph(void *graph)
{
    us_driver.graphs->destroy(graph);
}

void us_command_buffer_drop_graph(ur_exp_command_buffer_handle_t buffer)
{
    if (buffer->graph)
        us_retire(buffer->site.context,
                  (us_retiree){end_graph, buffer->graph, 0, buffer->graph_birth});
    free(buffer->graph_accesses);
    buffer->graph = NULL;
    buffer->graph_accesses = NULL;
    buffer->graph_access_count = 0;
}

static ur_result_t collect_accesses(ur_exp_command_buffer_handle_t buffer)
{
    size_t most = 1;
    for (uint32_t i = 0; i < buffer->count; i++)
        most += buffer->nodes[i]->operation.access_count;
    buffer->graph_accesses = calloc(most, sizeof(us_access));
    if (!buffer->graph_accesses)
        return us_out_of_memory();
    for (uint32_t i = 0; i < buffer->count; i++) {
        const us_operation *operation = &buffer->nodes[i]->operation;
        for (uint32_t j = 0; j < operation->access_count; j++)
            buffer->graph_accesses[buffer->graph_access_count++] = operation->accesses[j];
    }
    return UR_RESULT_SUCCESS;
}

/* A graph is not worth making for commands that change from run to run. */
static ur_result_t make_graph(ur_exp_command_buffer_handle_t buffer)
{
    if (!us_driver.graphs || buffer->graph || buffer->has_no_graph || buffer->is_changing ||
        !buffer->count)
        return UR_RESULT_SUCCESS;
    us_graph_node *nodes = calloc(buffer->count, sizeof *nodes);
    if (!nodes)
        return us_out_of_memory();
    bool has_events = false;
    for (uint32_t i = 0; i < buffer->count; i++) {
        const us_node *node = buffer->nodes[i];
        nodes[i] = (us_graph_node){node->operation.command.work, node->after, node->after_count};
        has_events |= node->signal || node->waits.count;
    }
    us_unit *unit = buffer->site.context->homes[buffer->site.home].device->unit;
    us_graph *graph = NULL;
    ur_result_t result =
        has_events ? UR_RESULT_ERROR_UNSUPPORTED_FEATURE : collect_accesses(buffer);
    if (result == UR_RESULT_SUCCESS)
        result = us_driver.graphs->create(unit, nodes, buffer->count, &graph);
    free(nodes);
    if (result == UR_RESULT_SUCCESS)
        buffer->graph = graph;
    else
        us_command_buffer_drop_graph(buffer);
    buffer->graph_birth = us_held_serial();
    buffer->has_no_graph = result == UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return buffer->has_no_graph ? UR_RESULT_SUCCESS : result;
}

typedef struct {
    ur_exp_command_buffer_handle_t buffer;
    ur_queue_handle_t queue;
    us_events waits;  /* of the next command */
    us_events events; /* of the commands so far; NULL where the queue's order is enough */
    ur_event_handle_t start;
} replay;

static ur_result_t wait_for(replay *run, ur_event_handle_t event)
{
    return event ? us_events_adopt(&run->waits, us_event_retain(event)) : UR_RESULT_SUCCESS;
}

static ur_result_t enqueue(replay *run, ur_queue_handle_t queue, us_operation operation,
                           ur_event_handle_t *out)
{
    ur_result_t result =
        us_enqueue(queue, &operation, (us_waits){run->waits.count, run->waits.at}, out);
    us_events_clear(&run->waits);
    return result;
}

static ur_result_t enqueue_node(replay *run, ur_queue_handle_t queue, const us_node *node)
{
    for (uint32_t i = 0; i < node->waits.count; i++)
        US_TRY(wait_for(run, node->waits.at[i]));
    for (uint32_t i = 0; !queue->in_order && i < node->after_count; i++)
        US_TRY(wait_for(run, run->events.at[node->after[i]]));
    if (!queue->in_order && !node->after_count)
        US_TRY(wait_for(run, run->start));
    us_operation operation = node->operation;
    operation.command.work.timed = run->buffer->desc.enableProfiling;
    ur_event_handle_t event = NULL;
    US_TRY(enqueue(run, queue, operation, node->signal || !queue->in_order ? &event : NULL));
    if (node->signal)
        us_event_stand_for(node->signal, event);
    run->events.at[run->events.count++] = event;
    return UR_RESULT_SUCCESS;
}

static const us_operation bracket = {.command.work.command = UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP};

static ur_result_t enqueue_one_by_one(replay *run, ur_event_handle_t *out)
{
    ur_exp_command_buffer_handle_t buffer = run->buffer;
    ur_queue_handle_t queue = run->queue;
    /* The order of an in-order queue would hide a missing sync point from a backend that checks. */
    if (queue->in_order && us_backend_checks() && !buffer->desc.isInOrder)
        US_TRY(us_queue_on_demand(queue->context, queue->device, queue->number,
                                  &run->queue->unordered_twin, &queue));
    US_TRY(us_events_reserve(&run->events, buffer->count));
    US_TRY(enqueue(run, run->queue, bracket, &run->start));
    for (uint32_t i = 0; i < buffer->count; i++)
        US_TRY(enqueue_node(run, queue, buffer->nodes[i]));

    for (uint32_t i = 0; !queue->in_order && i < buffer->count; i++)
        if (!buffer->nodes[i]->has_successor)
            US_TRY(wait_for(run, run->events.at[i]));
    if (!buffer->count)
        US_TRY(wait_for(run, run->start));
    US_TRY(enqueue(run, run->queue, bracket, out));
    if (run->queue->profiled)
        (*out)->first = us_event_retain(run->start);
    return UR_RESULT_SUCCESS;
}

static ur_result_t enqueue_run(replay *run, us_waits waits, ur_event_handle_t *out)
{
    ur_exp_command_buffer_handle_t buffer = run->buffer;
    if (!buffer->is_final)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the command buffer is not finalized");
    for (uint32_t i = 0; i < waits.count; i++)
        US_TRY(wait_for(run, waits.at[i]));
    ur_event_handle_t last = buffer->last_run;
    if (last && !(last->queue == run->queue && run->queue->in_order) && !us_event_is_settled(last))
        US_TRY(wait_for(run, last));
    US_TRY(make_graph(buffer));
    buffer->is_changing = false;
    if (!buffer->graph)
        return enqueue_one_by_one(run, out);
    us_operation whole = bracket;
    whole.command.graph = buffer->graph;
    whole.accesses = buffer->graph_accesses;
    whole.access_count = buffer->graph_access_count;
    return enqueue(run, run->queue, whole, out);
}

ur_result_t us_urEnqueueCommandBufferExp(ur_queue_handle_t queue,
                                         ur_exp_command_buffer_handle_t buffer, uint32_t wait_count,
                                         const ur_event_handle_t *waits, ur_event_handle_t *out)
{
    US_TRY(us_context_match(queue->context, buffer->site.context, "command buffer"));
    if (queue->home != buffer->site.home)
        return us_fail(UR_RESULT_ERROR_INVALID_QUEUE, "the command buffer is for another device");
    replay run = {.buffer = buffer, .queue = queue};
    ur_event_handle_t end = NULL;
    pthread_mutex_lock(&buffer->lock);
    ur_result_t result = enqueue_run(&run, (us_waits){wait_count, waits}, &end);
    if (result == UR_RESULT_SUCCESS) {
        us_event_release(buffer->last_run);
        buffer->last_run = end;
        if (out)
            *out = us_event_retain(end);
    }
    pthread_mutex_unlock(&buffer->lock);
    us_events_free(&run.waits);
    us_events_free(&run.events);
    us_event_release(run.start);
    return result;
}
