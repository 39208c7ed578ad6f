/* capture.c: streams that add to a graph in place of running. Another stream joins by waiting for
 * an event of the capture, and must be waited for in turn before the capture ends. */
#include "simulator/drivers/cuda/graph.h"

#define EACH_STREAM(stream)                                           \
    for (CUcontext context = LIST_FIRST(&us_cu_contexts); context;    \
         context = LIST_NEXT(context, in_all))                        \
        for (CUstream stream = LIST_FIRST(&context->streams); stream; \
             (stream) = LIST_NEXT(stream, in_streams))

static void detach(CUstream stream)
{
    free(stream->leaves.at);
    stream->leaves = (us_cu_indices){0};
    stream->capture = NULL;
}

static void stop(CUgraph graph)
{
    EACH_STREAM(stream)
    {
        if (stream->capture == graph)
            detach(stream);
    }
    graph->capturer = NULL;
}

CUresult us_cu_capture_break(CUstream stream, CUresult error)
{
    stream->capture->is_broken = true;
    return error;
}

void us_cu_capture_leave(CUstream stream)
{
    CUgraph graph = stream->capture;
    if (graph && graph->capturer == stream) {
        stop(graph);
        us_cu_destroy(graph);
    }
    detach(stream);
}

CUresult us_cu_capture_begin(CUstream stream)
{
    US_CU_REQUIRE(stream != stream->object.context->legacy, STREAM_CAPTURE_UNSUPPORTED);
    US_CU_REQUIRE(!stream->capture, ILLEGAL_STATE);
    US_CU_TRY(us_cu_graph_create(&stream->capture));
    stream->capture->capturer = stream;
    return CUDA_SUCCESS;
}

/* Whether the capturer comes after every node. In a capture, edges point forward. */
static CUresult check_joined(CUgraph graph)
{
    bool *is_reached = calloc(graph->count + 1, sizeof *is_reached);
    US_CU_REQUIRE(is_reached, OUT_OF_MEMORY);
    uint32_t left = graph->count;
    for (; left && (is_reached[left - 1] || us_cu_indices_have(&graph->capturer->leaves, left - 1));
         left--) {
        const us_cu_indices *after = &graph->nodes[left - 1]->after;
        for (uint32_t i = 0; i < after->count; i++)
            is_reached[after->at[i]] = true;
    }
    free(is_reached);
    return left ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED : CUDA_SUCCESS;
}

CUresult us_cu_capture_end(CUstream stream, CUgraph *out)
{
    CUgraph graph = stream->capture;
    US_CU_REQUIRE(graph, ILLEGAL_STATE);
    US_CU_REQUIRE(graph->capturer == stream, STREAM_CAPTURE_UNMATCHED);
    CUresult result =
        graph->is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(graph);
    stop(graph);
    if (out)
        *out = result == CUDA_SUCCESS ? graph : NULL;
    if (!out || result != CUDA_SUCCESS)
        us_cu_destroy(graph);
    return result;
}

CUresult us_cu_capture_add(CUstream stream, us_cu_command *command)
{
    if (stream->capture->is_broken) {
        us_cu_command_free(command);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    CUgraphNode node = NULL;
    US_CU_TRY(us_cu_graph_add(stream->capture, command, &stream->leaves, &node));
    stream->leaves.count = 0;
    return us_cu_indices_add(&stream->leaves, node->index);
}

CUresult us_cu_capture_record(CUstream stream, CUevent event)
{
    US_CU_REQUIRE(!stream->capture->is_broken, STREAM_CAPTURE_INVALIDATED);
    event->capture = stream->capture->id;
    event->leaves.count = 0;
    return us_cu_indices_join(&event->leaves, &stream->leaves);
}

CUresult us_cu_capture_wait(CUstream stream, CUevent event)
{
    if (!event->capture)
        return event->marker ? us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                             : CUDA_SUCCESS;
    CUgraph graph = NULL;
    EACH_STREAM(other)
    {
        if (other->capture && other->capture->id == event->capture)
            graph = other->capture;
    }
    US_CU_REQUIRE(graph, CAPTURED_EVENT);
    US_CU_REQUIRE(stream != stream->object.context->legacy, STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != graph)
        return us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = graph;
    return us_cu_indices_join(&stream->leaves, &event->leaves);
}
