#include "simulator/drivers/cuda/capture.h"

static LIST_HEAD(, CUgraph_st) captures;
static _Thread_local CUstreamCaptureMode thread_mode;

#define EACH_STREAM(stream)                                           \
    for (CUcontext context = LIST_FIRST(&us_cu_contexts); context;    \
         context = LIST_NEXT(context, in_all))                        \
        for (CUstream stream = LIST_FIRST(&context->streams); stream; \
             (stream) = LIST_NEXT(stream, in_streams))

static void detach(CUstream stream)
{
    free(stream->leaves.at);
    free((void *)stream->shown_leaves);
    stream->leaves = (us_cu_indices){0};
    stream->shown_leaves = NULL;
    stream->capture = NULL;
}

static void stop(CUgraph graph, bool keeps_graph)
{
    EACH_STREAM(stream)
    {
        if (stream->capture == graph)
            detach(stream);
    }
    graph->capturer = NULL;
    LIST_REMOVE(graph, in_captures);
    if (!keeps_graph && !graph->is_the_programs)
        us_cu_destroy(graph);
}

CUresult us_cu_capture_break(CUstream stream, CUresult error)
{
    stream->capture->is_broken = true;
    return error;
}

void us_cu_capture_leave(CUstream stream)
{
    if (stream->capture && stream->capture->capturer == stream)
        stop(stream->capture, false);
    detach(stream);
}

static bool prohibits_this_thread(CUgraph graph)
{
    if (pthread_equal(graph->thread, pthread_self()))
        return graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
               thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult us_cu_forbid_unsafe_call(void)
{
    CUresult result = CUDA_SUCCESS;
    for (CUgraph graph = LIST_FIRST(&captures); graph; graph = LIST_NEXT(graph, in_captures))
        if (prohibits_this_thread(graph))
            result = us_cu_capture_break(graph->capturer, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult us_cu_forbid_captures_in(CUcontext context)
{
    CUresult result = CUDA_SUCCESS;
    for (CUstream each = LIST_FIRST(&context->streams); each; each = LIST_NEXT(each, in_streams))
        if (each->capture)
            result = us_cu_capture_break(each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return result;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    US_CU_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult us_cu_capture_begin(CUstream stream, CUstreamCaptureMode mode, CUgraph graph)
{
    static unsigned long long begun;
    US_CU_REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    US_CU_REQUIRE(stream != stream->object.context->legacy, STREAM_CAPTURE_UNSUPPORTED);
    US_CU_REQUIRE(!stream->capture && !(graph && graph->capturer), ILLEGAL_STATE);
    bool is_the_programs = graph;
    if (!graph)
        US_TRY(us_cu_graph_create(&graph));
    graph->is_the_programs = is_the_programs;
    graph->is_broken = false;
    graph->capturer = stream;
    graph->capture_id = ++begun;
    graph->mode = mode;
    graph->thread = pthread_self();
    LIST_INSERT_HEAD(&captures, graph, in_captures);
    stream->capture = graph;
    return CUDA_SUCCESS;
}

/* Marks all that the leaves come after. Edges nearly always point forward, so one pass does. */
static void mark_ancestors(CUgraph graph, const us_cu_indices *leaves, bool *is_marked)
{
    for (uint32_t i = 0; i < leaves->count; i++)
        is_marked[leaves->at[i]] = true;
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = graph->count; i--;) {
            const us_cu_indices *after = &graph->nodes[i]->after;
            for (uint32_t j = 0; is_marked[i] && j < after->count; j++) {
                again |= after->at[j] > i && !is_marked[after->at[j]];
                is_marked[after->at[j]] = true;
            }
        }
    }
}

/* Whether the capturer comes after every stream that has joined it. */
static CUresult check_joined(CUgraph graph)
{
    bool *is_reached = calloc(graph->count + 1, sizeof *is_reached), is_joined = true;
    US_CU_REQUIRE(is_reached, OUT_OF_MEMORY);
    mark_ancestors(graph, &graph->capturer->leaves, is_reached);
    EACH_STREAM(stream)
    {
        for (uint32_t i = 0; stream->capture == graph && i < stream->leaves.count; i++)
            is_joined &= is_reached[stream->leaves.at[i]];
    }
    free(is_reached);
    return is_joined ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

CUresult us_cu_capture_end(CUstream stream, CUgraph *out)
{
    CUgraph graph = stream->capture;
    US_CU_REQUIRE(graph, ILLEGAL_STATE);
    US_CU_REQUIRE(graph->capturer == stream, STREAM_CAPTURE_UNMATCHED);
    US_CU_REQUIRE(graph->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                      pthread_equal(graph->thread, pthread_self()),
                  STREAM_CAPTURE_WRONG_THREAD);
    CUresult result =
        graph->is_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : check_joined(graph);
    if (out)
        *out = result == CUDA_SUCCESS ? graph : NULL;
    stop(graph, out && *out);
    return result;
}

CUresult us_cu_capture_add(CUstream stream, us_cu_command *command)
{
    if (stream->capture->is_broken) {
        us_cu_command_free(command);
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    }
    CUgraphNode node = NULL;
    US_TRY(us_cu_graph_add(stream->capture, command, &stream->leaves, &node));
    stream->leaves.count = 0;
    return us_cu_indices_add(&stream->leaves, node->index);
}

CUresult us_cu_capture_record(CUstream stream, CUevent event)
{
    US_CU_REQUIRE(!stream->capture->is_broken, STREAM_CAPTURE_INVALIDATED);
    event->capture = stream->capture->capture_id;
    event->leaves.count = 0;
    return us_cu_indices_join(&event->leaves, &stream->leaves);
}

CUresult us_cu_capture_wait(CUstream stream, CUevent event)
{
    if (!event->capture)
        return event->marker ? us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                             : CUDA_SUCCESS;
    CUgraph graph = LIST_FIRST(&captures);
    while (graph && graph->capture_id != event->capture)
        graph = LIST_NEXT(graph, in_captures);
    US_CU_REQUIRE(graph, CAPTURED_EVENT);
    US_CU_REQUIRE(stream != stream->object.context->legacy, STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != graph)
        return us_cu_capture_break(stream, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = graph;
    return us_cu_indices_join(&stream->leaves, &event->leaves);
}
