#include "backends/cuda/marker.h"

#include "backends/cuda/stream.h"
#include "support/clock.h"

#include <stdlib.h>

enum { MOST_SPARES = 1024, EPOCH_NANOSECONDS = 1000000000 };

/* An event whose time on the host's clock is known. The driver gives differences as a float, which
 * is exact enough only near the epoch, so there is a new one each second. */
typedef struct us_cuda_epoch {
    atomic_uint references;
    CUevent event;
    uint64_t time;
} epoch;

static void release_epoch(epoch *e)
{
    if (!e || --e->references)
        return;
    if (e->event)
        us_cuda.cuEventDestroy(e->event);
    free(e);
}

static ur_result_t mark_epoch(us_unit *unit, epoch *e)
{
    US_TRY(US_CUDA(cuEventCreate, &e->event, CU_EVENT_DEFAULT));
    US_TRY(US_CUDA(cuEventRecord, e->event, unit->own_stream));
    US_TRY(US_CUDA(cuEventSynchronize, e->event));
    e->time = us_nanoseconds();
    return UR_RESULT_SUCCESS;
}

/* With the unit's lock held. */
static ur_result_t renew_epoch(us_unit *unit)
{
    if (unit->epoch && us_nanoseconds() - unit->epoch->time < EPOCH_NANOSECONDS)
        return UR_RESULT_SUCCESS;
    epoch *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return us_core_no_memory("an event");
    fresh->references = 1;
    ur_result_t result = mark_epoch(unit, fresh);
    release_epoch(result == UR_RESULT_SUCCESS ? unit->epoch : fresh);
    if (result == UR_RESULT_SUCCESS)
        unit->epoch = fresh;
    return result;
}

static ur_result_t start_timing(us_marker *marker)
{
    us_unit *unit = marker->unit;
    pthread_mutex_lock(&unit->lock);
    ur_result_t result = renew_epoch(unit);
    if (result == UR_RESULT_SUCCESS) {
        marker->epoch = unit->epoch;
        marker->epoch->references++;
    }
    pthread_mutex_unlock(&unit->lock);
    US_TRY(result);
    US_TRY(US_CUDA(cuEventCreate, &marker->event, CU_EVENT_DEFAULT));
    US_TRY(US_CUDA(cuEventCreate, &marker->start, CU_EVENT_DEFAULT));
    return US_CUDA(cuEventRecord, marker->start, marker->stream->native);
}

static void destroy(us_marker *marker)
{
    if (marker->event && !marker->borrowed)
        us_cuda.cuEventDestroy(marker->event);
    if (marker->start)
        us_cuda.cuEventDestroy(marker->start);
    release_epoch(marker->epoch);
    free(marker);
}

static us_marker *take_spare(us_unit *unit)
{
    pthread_mutex_lock(&unit->lock);
    us_marker *marker = unit->spare_markers;
    if (marker) {
        unit->spare_markers = marker->next_spare;
        unit->spare_count--;
    }
    pthread_mutex_unlock(&unit->lock);
    return marker;
}

static bool keep_spare(us_marker *marker)
{
    us_unit *unit = marker->unit;
    pthread_mutex_lock(&unit->lock);
    bool has_room = unit->spare_count < MOST_SPARES;
    if (has_room) {
        marker->next_spare = unit->spare_markers;
        unit->spare_markers = marker;
        unit->spare_count++;
    }
    pthread_mutex_unlock(&unit->lock);
    return has_room;
}

ur_result_t us_cuda_marker_create(us_stream *stream, bool timed, us_marker **out)
{
    us_marker *marker = timed ? NULL : take_spare(stream->unit);
    if (!marker && !(marker = calloc(1, sizeof *marker)))
        return us_core_no_memory("an event");
    *marker = (us_marker){.references = 1,
                          .unit = stream->unit,
                          .stream = stream,
                          .event = marker->event,
                          .reusable = !timed};
    ur_result_t result = timed ? start_timing(marker) : UR_RESULT_SUCCESS;
    if (result == UR_RESULT_SUCCESS) {
        stream->references++;
        *out = marker;
    } else {
        destroy(marker);
    }
    return result;
}

ur_result_t us_cuda_marker_record(us_marker *marker, CUstream on)
{
    if (!marker->event)
        US_TRY(US_CUDA(cuEventCreate, &marker->event, CU_EVENT_DISABLE_TIMING));
    US_TRY(US_CUDA(cuEventRecord, marker->event, on));
    marker->sealed = true;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_marker_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_marker **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return us_core_no_memory("an event");
    **out = (us_marker){.references = 1,
                        .sealed = true,
                        .unit = unit,
                        .event = us_cuda_pointer(native),
                        .borrowed = !owned};
    return UR_RESULT_SUCCESS;
}

void us_cuda_marker_release(us_marker *marker)
{
    if (!marker || --marker->references)
        return;
    us_stream *stream = marker->stream;
    if (!marker->reusable || !keep_spare(marker))
        destroy(marker);
    if (stream)
        us_cuda_stream_release(stream);
}

void us_cuda_forget_markers(us_unit *unit)
{
    pthread_mutex_lock(&unit->lock);
    for (us_marker *marker; (marker = unit->spare_markers); destroy(marker))
        unit->spare_markers = marker->next_spare;
    unit->spare_count = 0;
    release_epoch(unit->epoch);
    unit->epoch = NULL;
    pthread_mutex_unlock(&unit->lock);
}

/* At exit the driver may shut down before the program's last waits. Nothing runs after that. */
static ur_result_t outcome_of(CUresult result, const char *call)
{
    return result == CUDA_ERROR_DEINITIALIZED ? UR_RESULT_SUCCESS : us_cuda_check(result, call);
}

static ur_result_t look(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    if (!marker->sealed) {
        us_cuda_wait wait = US_WAIT_BY_EVENT;
        ur_result_t result = us_cuda_stream_settle(marker, how == US_SYNC_WAIT ? &wait : NULL);
        if (result != UR_RESULT_SUCCESS)
            return result == UR_RESULT_ERROR_UNINITIALIZED ? UR_RESULT_SUCCESS : result;
        us_cuda_doorbells *bells = wait == US_WAIT_BY_DOORBELL ? marker->unit->doorbells : NULL;
        if (wait != US_WAIT_BY_EVENT)
            return outcome_of(us_cuda_doorbell_wait(bells, marker->stream->native),
                              "cuStreamSynchronize");
    }
    if (how == US_SYNC_WAIT)
        return outcome_of(us_cuda.cuEventSynchronize(marker->event), "cuEventSynchronize");
    CUresult result = us_cuda.cuEventQuery(marker->event);
    if (result != CUDA_ERROR_NOT_READY)
        return outcome_of(result, "cuEventQuery");
    *status = UR_EVENT_STATUS_SUBMITTED;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    *status = UR_EVENT_STATUS_COMPLETE;
    /* A wait is never skipped: it is also what makes the driver print a kernel's output. */
    if (marker->ended && !(how == US_SYNC_WAIT && marker->sealed))
        return UR_RESULT_SUCCESS;
    US_TRY(look(marker, how, status));
    if (*status != UR_EVENT_STATUS_COMPLETE)
        return UR_RESULT_SUCCESS;
    if (marker->stream)
        US_TRY(us_cuda_stream_late_failure(marker->stream, how != US_SYNC_PEEK));
    marker->ended = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t time_after(CUevent earlier, uint64_t its_time, CUevent event, uint64_t *out)
{
    float milliseconds;
    US_TRY(US_CUDA(cuEventElapsedTime, &milliseconds, earlier, event));
    *out = its_time + (int64_t)(milliseconds * 1e6);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_cuda_marker_times(us_marker *marker, uint64_t *start, uint64_t *end)
{
    if (!marker->epoch)
        return us_core->fail(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE, 0,
                             "the event was not timed");
    US_TRY(us_cuda_use(marker->unit));
    US_TRY(time_after(marker->epoch->event, marker->epoch->time, marker->start, start));
    return time_after(marker->start, *start, marker->event, end);
}
