#include "simulator/drivers/cuda/stream.h"

#include "simulator/drivers/cuda/capture.h"

static void end_stream(void *object)
{
    CUstream stream = object;
    us_cu_capture_leave(stream);
    LIST_REMOVE(stream, in_streams);
    us_marker_assign(&stream->last, NULL);
    if (stream->ordered)
        us_engine.stream_destroy(stream->ordered);
    if (stream->unordered)
        us_engine.stream_destroy(stream->unordered);
    free(stream);
}

static CUresult create_numbered(CUcontext context, unsigned flags, uint32_t number, CUstream *out)
{
    CUstream stream =
        us_cu_create(sizeof *stream,
                     (us_cu_object){.kind = US_CU_STREAM, .context = context, .end = end_stream});
    US_CU_REQUIRE(stream, OUT_OF_MEMORY);
    LIST_INSERT_HEAD(&context->streams, stream, in_streams);
    stream->flags = flags;
    stream->number = number;
    stream->sync_policy = (CUsynchronizationPolicy)-1; /* as NVIDIA's driver says until it is set */
    stream->is_implicit = true;
    if (us_engine.stream_create(us_cu_unit(context->device),
                                &(us_stream_request){.queue_number = number},
                                &stream->ordered) != UR_RESULT_SUCCESS) {
        us_cu_destroy(stream);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *out = stream;
    return CUDA_SUCCESS;
}

CUresult us_cu_stream_create(CUcontext context, unsigned flags, CUstream *out)
{
    static uint32_t created;
    return create_numbered(context, flags, ++created, out);
}

static CUresult thread_stream(CUcontext context, CUstream *out)
{
    for (*out = LIST_FIRST(&context->streams); *out; *out = LIST_NEXT(*out, in_streams))
        if ((*out)->thread == pthread_self())
            return CUDA_SUCCESS;
    US_TRY(us_cu_stream_create(context, CU_STREAM_DEFAULT, out));
    (*out)->thread = pthread_self();
    return CUDA_SUCCESS;
}

CUresult us_cu_stream(CUstream handle, CUstream *out)
{
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        US_CU_REQUIRE(*out = us_cu_find(US_CU_STREAM, handle), INVALID_HANDLE);
        return us_cu_usable(handle->object.context);
    }
    CUcontext context = NULL;
    US_TRY(us_cu_context(NULL, &context));
    *out = context->legacy;
    return handle == CU_STREAM_LEGACY ? CUDA_SUCCESS : thread_stream(context, out);
}

typedef struct {
    us_marker **at;
    uint32_t count;
} marker_list;

/* Borrows it, unless the host has seen it end: all later work is then after it anyway. */
static CUresult add(marker_list *list, us_marker *marker)
{
    if (!marker || us_marker_is_settled(marker))
        return CUDA_SUCCESS;
    us_marker **longer =
        (us_marker **)reallocarray((void *)list->at, list->count + 1, sizeof marker);
    US_CU_REQUIRE(longer, OUT_OF_MEMORY);
    list->at = longer;
    list->at[list->count++] = marker;
    return CUDA_SUCCESS;
}

static CUresult add_implied(marker_list *list, CUstream stream)
{
    CUcontext context = stream->object.context;
    US_TRY(add(list, context->fencer ? context->fencer->last : NULL));
    if (stream != context->legacy)
        return stream->flags == CU_STREAM_DEFAULT ? add(list, context->legacy->last) : CUDA_SUCCESS;
    for (CUstream other = LIST_FIRST(&context->streams); other;
         other = LIST_NEXT(other, in_streams)) {
        if (other == stream || other->flags != CU_STREAM_DEFAULT)
            continue;
        if (other->capture)
            return us_cu_capture_break(other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        US_TRY(add(list, other->last));
    }
    return CUDA_SUCCESS;
}

static CUresult add_all(marker_list *list, CUcontext context)
{
    for (CUstream each = LIST_FIRST(&context->streams); each; each = LIST_NEXT(each, in_streams))
        US_TRY(add(list, each->last));
    return CUDA_SUCCESS;
}

/* Submits if the list was `gathered` well, and frees that. */
static CUresult submit_after(CUstream stream, us_work work, marker_list *list, CUresult gathered)
{
    us_marker *done = NULL;
    work.waits = list->at;
    work.wait_count = list->count;
    CUresult result = gathered;
    if (result == CUDA_SUCCESS)
        result = us_cu_result(us_engine.submit(stream->ordered, &work, &done), "a command");
    free((void *)list->at);
    if (result == CUDA_ERROR_ECC_UNCORRECTABLE)
        stream->object.context->fault = result;
    US_TRY(result);
    us_marker_assign(&stream->last, NULL);
    stream->last = done;
    return CUDA_SUCCESS;
}

static const us_work nothing = {.internal = true, .command = UR_COMMAND_EVENTS_WAIT};

CUresult us_cu_submit(CUstream stream, const us_work *work)
{
    marker_list list = {0};
    CUresult gathered = add_implied(&list, stream);
    for (uint32_t i = 0; i < work->wait_count && gathered == CUDA_SUCCESS; i++)
        gathered = add(&list, work->waits[i]);
    return submit_after(stream, *work, &list, gathered);
}

CUresult us_cu_follow(CUstream stream, us_marker *marker)
{
    us_work work = nothing;
    work.waits = &marker;
    work.wait_count = 1;
    return us_cu_submit(stream, &work);
}

CUresult us_cu_follow_context(CUstream stream, CUcontext context)
{
    marker_list list = {0};
    return submit_after(stream, nothing, &list, add_all(&list, context));
}

CUresult us_cu_catch_up(CUstream stream)
{
    if (stream != stream->object.context->legacy)
        return CUDA_SUCCESS;
    marker_list list = {0};
    CUresult gathered = add_implied(&list, stream);
    if (gathered != CUDA_SUCCESS || list.count)
        return submit_after(stream, nothing, &list, gathered);
    free((void *)list.at);
    return CUDA_SUCCESS;
}

/* On a stream of its own, so that no stream of the program gains an order from it. */
static CUresult mark(CUcontext context, bool of_all_contexts, us_marker **out)
{
    CUstream aside = NULL;
    US_TRY(create_numbered(context, CU_STREAM_NON_BLOCKING, 0, &aside));
    marker_list list = {0};
    CUresult result = CUDA_SUCCESS;
    for (CUcontext each = LIST_FIRST(&us_cu_contexts); each && result == CUDA_SUCCESS;
         each = LIST_NEXT(each, in_all))
        if (each == context || of_all_contexts)
            result = add_all(&list, each);
    result = submit_after(aside, nothing, &list, result);
    *out = NULL;
    us_marker_assign(out, aside->last);
    us_cu_destroy(aside);
    return result;
}

CUresult us_cu_mark_context(CUcontext context, us_marker **out)
{
    return mark(context, false, out);
}

CUresult us_cu_mark_everything(CUcontext context, us_marker **out)
{
    return mark(context, true, out);
}

CUresult us_cu_fence(CUcontext context, us_marker *marker)
{
    if (!context->fencer)
        US_TRY(create_numbered(context, CU_STREAM_NON_BLOCKING, 0, &context->fencer));
    return us_cu_follow(context->fencer, marker);
}

static CUresult look(CUcontext context, us_marker *marker, uint64_t timeout)
{
    if (!marker)
        return context->fault;
    bool ended;
    us_marker_retain(marker);
    us_cu_unlock(NULL);
    ur_result_t result = us_marker_wait_for(marker, timeout, &ended);
    us_engine.marker_release(marker);
    us_cu_lock();
    if (context->fault == CUDA_SUCCESS && context->is_active)
        context->fault = us_cu_result(result, "a command");
    US_TRY(context->fault);
    return ended ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult us_cu_wait(CUcontext context, us_marker *marker)
{
    return look(context, marker, UINT64_MAX);
}

CUresult us_cu_poll(CUcontext context, us_marker *marker)
{
    return look(context, marker, 0);
}

CUresult us_cu_wait_for_context(CUcontext context)
{
    bool is_idle = true;
    for (CUstream each = LIST_FIRST(&context->streams); each; each = LIST_NEXT(each, in_streams))
        is_idle &= !each->last || us_marker_is_settled(each->last);
    if (is_idle)
        return context->fault;
    us_marker *all = NULL;
    US_TRY(us_cu_mark_context(context, &all));
    CUresult result = us_cu_wait(context, all);
    us_marker_assign(&all, NULL);
    return result;
}

void us_cu_set_priority(CUstream stream, int priority)
{
    stream->priority = priority < US_CU_GREATEST_PRIORITY ? US_CU_GREATEST_PRIORITY : priority;
    if (priority > 0)
        stream->priority = 0;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(phStream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    US_TRY(us_cu_stream_create(context, flags, phStream));
    (*phStream)->is_implicit = false;
    us_cu_set_priority(*phStream, priority);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    return cuStreamCreateWithPriority(phStream, Flags, 0);
}

/* Its work goes on, and whatever would have waited for that still does. */
CUresult cuStreamDestroy(CUstream hStream)
{
    US_CU_ENTER();
    US_CU_REQUIRE(us_cu_find(US_CU_STREAM, hStream) && !hStream->is_implicit, INVALID_HANDLE);
    CUcontext context = hStream->object.context;
    marker_list list = {0};
    US_TRY(add(&list, hStream->last));
    if (list.count) {
        CUstream *heir = &context->heirs[hStream->flags];
        CUresult made = *heir ? CUDA_SUCCESS : create_numbered(context, hStream->flags, 0, heir);
        US_TRY(submit_after(*heir, nothing, &list, made));
    }
    us_cu_destroy(hStream);
    return context->fault;
}
