#include "backends/cuda/stream.h"

#include "backends/cuda/launch.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/switches.h"
#include "backends/cuda/transfer.h"
#include "support/clock.h"

#include <stdlib.h>

static ur_result_t wrap(us_unit *unit, CUstream native, bool owned, bool immediate, us_stream **out)
{
    us_stream *stream = *out = malloc(sizeof *stream);
    if (!stream)
        return us_core_no_memory("a queue");
    *stream = (us_stream){.references = 1,
                          .unit = unit,
                          .native = native,
                          .borrowed = !owned,
                          .immediate = immediate || !us_cuda_switch.batches};
    pthread_mutex_init(&stream->lock, NULL);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_stream_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_stream **out)
{
    return wrap(unit, us_cuda_pointer(native), owned && native, true, out);
}

ur_result_t us_cuda_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out)
{
    US_TRY(us_cuda_use(unit));
    ur_queue_flags_t flags = request->flags;
    if (flags & UR_QUEUE_FLAG_USE_DEFAULT_STREAM)
        return wrap(unit, NULL, false, true, out);
    int least = 0, greatest = 0;
    if (flags & (UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH))
        US_TRY(US_CUDA(cuCtxGetStreamPriorityRange, &least, &greatest));
    bool blocking = flags & UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM;
    CUstream native;
    US_TRY(US_CUDA(cuStreamCreateWithPriority, &native,
                   blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING,
                   flags & UR_QUEUE_FLAG_PRIORITY_HIGH ? greatest : least));
    ur_result_t result =
        wrap(unit, native, true, blocking || flags & UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE, out);
    if (result != UR_RESULT_SUCCESS)
        us_cuda.cuStreamDestroy(native);
    return result;
}

void us_cuda_stream_release(us_stream *stream)
{
    if (--stream->references)
        return;
    if (!stream->borrowed)
        us_cuda.cuStreamDestroy(stream->native);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

/* With the lock held. Afterwards later work is no part of any marker that exists. */
static ur_result_t close_open_marker(us_stream *stream)
{
    us_cuda_batch_flush(stream);
    us_marker *open = stream->open;
    if (!open)
        return UR_RESULT_SUCCESS;
    stream->open = NULL;
    ur_result_t result =
        open->references > 1 ? us_cuda_marker_record(open, stream->native) : UR_RESULT_SUCCESS;
    us_cuda_marker_release(open);
    return result;
}

ur_result_t us_cuda_stream_expose(us_stream *stream, bool for_good)
{
    US_TRY(us_cuda_use(stream->unit));
    pthread_mutex_lock(&stream->lock);
    stream->immediate |= for_good;
    stream->may_print = true;
    ur_result_t result = close_open_marker(stream);
    pthread_mutex_unlock(&stream->lock);
    return result;
}

void us_cuda_stream_flush(us_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    if (stream->batch.count && us_cuda_use_quietly(stream->unit))
        us_cuda_batch_flush(stream);
    pthread_mutex_unlock(&stream->lock);
}

void us_cuda_stream_destroy(us_stream *stream)
{
    us_cuda_stream_flush(stream);
    pthread_mutex_lock(&stream->lock);
    us_cuda_batch_destroy(stream);
    us_marker *open = stream->open; /* nothing can follow it now, so it may be sealed at any time */
    stream->open = NULL;
    pthread_mutex_unlock(&stream->lock);
    us_cuda_marker_release(open);
    us_cuda_stream_release(stream);
}

/* With the lock held, for the open marker. Another thread might add work while this one waits. */
static us_cuda_wait choose_wait(us_stream *stream)
{
    enum { STILL_RUNNING_NANOSECONDS = 2000 };
    if (stream->several || !pthread_equal(stream->submitter, pthread_self()))
        return US_WAIT_BY_EVENT;
    if (!stream->may_print && us_nanoseconds() - stream->brief_at < STILL_RUNNING_NANOSECONDS)
        return US_WAIT_BY_DOORBELL;
    stream->may_print = false;
    return US_WAIT_BY_STREAM;
}

ur_result_t us_cuda_stream_settle(us_marker *marker, us_cuda_wait *wait)
{
    us_stream *stream = marker->stream;
    US_TRY(us_cuda_use(stream->unit));
    pthread_mutex_lock(&stream->lock);
    bool is_open = stream->open == marker;
    us_cuda_wait how = wait && is_open ? choose_wait(stream) : US_WAIT_BY_EVENT;
    if (wait)
        *wait = how;
    if (is_open) {
        us_cuda_batch_flush(stream);
        stream->open = NULL;
        marker->references--; /* the stream's; the caller has one too */
    }
    ur_result_t result = UR_RESULT_SUCCESS;
    if (how == US_WAIT_BY_EVENT && !marker->sealed)
        result = us_cuda_marker_record(marker,
                                       marker->ended ? stream->unit->own_stream : stream->native);
    pthread_mutex_unlock(&stream->lock);
    return result;
}

ur_result_t us_cuda_stream_late_failure(us_stream *stream, bool forget)
{
    ur_result_t failure = stream->batch.failure;
    if (failure != UR_RESULT_SUCCESS && forget)
        failure = atomic_exchange(&stream->batch.failure, UR_RESULT_SUCCESS);
    if (failure == UR_RESULT_SUCCESS)
        return UR_RESULT_SUCCESS;
    return us_core->fail(failure, 0, "the driver refused an earlier launch on the queue");
}

static bool must_wait_for(const us_stream *stream, const us_marker *marker)
{
    return marker->stream != stream && !marker->ended;
}

typedef struct {
    const us_work *work;
    CUgraphExec graph;
    us_cuda_launch launch;
    bool waits;
} command;

/* Without the lock, since it takes those of other streams, and may compile. */
static ur_result_t prepare(us_stream *stream, command *c)
{
    const us_work *work = c->work;
    c->waits = false;
    for (uint32_t i = 0; i < work->wait_count; i++) {
        us_marker *marker = work->waits[i];
        if (!must_wait_for(stream, marker))
            continue;
        c->waits = true;
        if (!marker->sealed)
            US_TRY(us_cuda_stream_settle(marker, NULL));
    }
    US_TRY(us_cuda_use(stream->unit));
    return work->kind == US_WORK_LAUNCH ? us_cuda_prepare_launch(&work->launch, &c->launch)
                                        : UR_RESULT_SUCCESS;
}

/* Whoever waits for earlier work loses next to nothing by waiting for this too. */
static bool is_brief(const command *c)
{
    if (c->waits || c->work->timed || c->graph)
        return false;
    return c->work->kind == US_WORK_LAUNCH
               ? c->launch.brief
               : c->work->kind == US_WORK_NONE && !us_work_is_hint(c->work);
}

static ur_result_t issue(us_stream *stream, command *c)
{
    us_cuda_sink sink = {.unit = stream->unit, .stream = stream->native};
    if (c->graph)
        return US_CUDA(cuGraphLaunch, c->graph, stream->native);
    switch (c->work->kind) {
    case US_WORK_LAUNCH: return us_cuda_put_launch(&sink, &c->launch);
    case US_WORK_COPY: return us_cuda_copy(&sink, &c->work->copy);
    case US_WORK_FILL: return us_cuda_fill(&sink, &c->work->fill);
    default:
        if (us_work_is_hint(c->work))
            us_cuda_hint(stream->unit, stream->native, c->work);
        return UR_RESULT_SUCCESS;
    }
}

/* Where the core is to get a marker, this leaves it open. */
static ur_result_t submit_locked(us_stream *stream, command *c, bool wants_marker)
{
    const us_work *work = c->work;
    bool joins = !stream->immediate && is_brief(c);
    stream->may_print |= !joins;
    if (!joins)
        US_TRY(close_open_marker(stream));
    for (uint32_t i = 0; c->waits && i < work->wait_count; i++)
        if (must_wait_for(stream, work->waits[i]))
            US_TRY(US_CUDA(cuStreamWaitEvent, stream->native, work->waits[i]->event, 0));
    if (wants_marker && !stream->open)
        US_TRY(us_cuda_marker_create(stream, work->timed, &stream->open));
    if (joins && work->kind == US_WORK_LAUNCH &&
        us_cuda_batch_add(stream, &c->launch.grid, c->launch.parameters))
        return UR_RESULT_SUCCESS;
    US_TRY(issue(stream, c));
    if (joins && work->kind == US_WORK_LAUNCH)
        stream->brief_at = us_nanoseconds();
    return UR_RESULT_SUCCESS;
}

static ur_result_t submit(us_stream *stream, const us_work *work, CUgraphExec graph,
                          us_marker **done)
{
    command c; /* large, and so not cleared */
    c.work = work;
    c.graph = graph;
    US_TRY(prepare(stream, &c));

    pthread_mutex_lock(&stream->lock);
    stream->several |= stream->used && !pthread_equal(stream->submitter, pthread_self());
    stream->submitter = pthread_self();
    stream->used = true;
    ur_result_t result = submit_locked(stream, &c, done != NULL);
    us_marker *marker = result == UR_RESULT_SUCCESS && done ? stream->open : NULL;
    if (marker)
        marker->references++;
    if (stream->immediate || work->timed) {
        ur_result_t sealing = close_open_marker(stream);
        result = result == UR_RESULT_SUCCESS ? sealing : result;
    }
    pthread_mutex_unlock(&stream->lock);

    if (result != UR_RESULT_SUCCESS)
        us_cuda_marker_release(marker);
    else if (done)
        *done = marker;
    return result;
}

ur_result_t us_cuda_submit(us_stream *stream, const us_work *work, us_marker **done)
{
    return submit(stream, work, NULL, done);
}

ur_result_t us_cuda_submit_graph(us_stream *stream, us_graph *graph, const us_work *order,
                                 us_marker **done)
{
    return submit(stream, order, (CUgraphExec)graph, done);
}
