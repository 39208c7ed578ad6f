/* event.c: events, and their calls that name no stream. */
#include "simulator/drivers/cuda/capture.h"

static void end_event(void *object)
{
    CUevent event = object;
    us_marker_assign(&event->marker, NULL);
    free(event->leaves.at);
    free(event);
}

CUresult us_cu_check_event(CUevent event)
{
    US_CU_REQUIRE(us_cu_find(US_CU_EVENT, event), INVALID_HANDLE);
    return us_cu_usable(event->object.context);
}

void us_cu_event_assign(CUevent event, us_marker *marker)
{
    us_marker_assign(&event->marker, marker);
    event->capture = 0;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    US_CU_ENTER_CONTEXT(context);
    US_CU_REQUIRE(phEvent && Flags < 2 * CU_EVENT_INTERPROCESS, INVALID_VALUE);
    *phEvent =
        us_cu_create(sizeof **phEvent,
                     (us_cu_object){.kind = US_CU_EVENT, .context = context, .end = end_event});
    US_CU_REQUIRE(*phEvent, OUT_OF_MEMORY);
    (*phEvent)->flags = Flags;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    US_CU_ENTER();
    US_CU_REQUIRE(us_cu_find(US_CU_EVENT, hEvent), INVALID_HANDLE);
    CUresult fault = hEvent->object.context->fault;
    us_cu_destroy(hEvent);
    return fault;
}

static CUresult look_at_event(CUevent event, CUresult (*how)(CUcontext, us_marker *))
{
    US_TRY(us_cu_check_event(event));
    US_CU_REQUIRE(!event->capture, CAPTURED_EVENT);
    US_TRY(us_cu_forbid_unsafe_call());
    return how(event->object.context, event->marker);
}

CUresult cuEventQuery(CUevent hEvent)
{
    US_CU_ENTER();
    return look_at_event(hEvent, us_cu_poll);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    US_CU_ENTER();
    return look_at_event(hEvent, us_cu_wait);
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    US_CU_ENTER();
    US_CU_REQUIRE(pMilliseconds, INVALID_VALUE);
    const CUevent events[] = {hStart, hEnd};
    uint64_t unused, times[2];
    for (int i = 0; i < 2; i++) {
        US_TRY(us_cu_check_event(events[i]));
        US_CU_REQUIRE(events[i]->marker && !(events[i]->flags & CU_EVENT_DISABLE_TIMING),
                      INVALID_HANDLE);
    }
    for (int i = 1; i >= 0; i--) {
        US_TRY(look_at_event(events[i], us_cu_poll));
        us_engine.marker_times(events[i]->marker, &unused, &times[i]);
    }
    *pMilliseconds = (float)((double)(int64_t)(times[1] - times[0]) / 1e6);
    return CUDA_SUCCESS;
}

#define ENTER_CONTEXT_AND_EVENT(context, event) \
    US_CU_ENTER();                              \
    US_TRY(us_cu_context(context, &(context))); \
    US_TRY(us_cu_check_event(event));           \
    US_TRY(us_cu_forbid_captures_in(context))

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER_CONTEXT_AND_EVENT(hCtx, hEvent);
    US_CU_REQUIRE(hEvent->object.context == hCtx, INVALID_HANDLE);
    us_marker *all = NULL;
    US_TRY(us_cu_mark_context(hCtx, &all));
    us_cu_event_assign(hEvent, all);
    us_marker_assign(&all, NULL);
    return CUDA_SUCCESS;
}

CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER_CONTEXT_AND_EVENT(hCtx, hEvent);
    US_CU_REQUIRE(!hEvent->capture, STREAM_CAPTURE_UNSUPPORTED);
    return us_cu_fence(hCtx, hEvent->marker);
}
