#include "backends/level_zero/stream.h"

#include "backends/level_zero/memory.h"
#include "backends/level_zero/output.h"
#include "support/grow.h"

#include <stdlib.h>

enum {
    COPY_ENGINE_BYTES = 64 << 10, /* below it, the events between the lists cost more than is won */
    /* Asking the driver costs, so markers are left alone until there are many. */
    QUIET_MARKERS = 64,
    SWEEP_PERIOD = 16,
};

static pthread_mutex_t closed_lock = PTHREAD_MUTEX_INITIALIZER;
static us_stream *closed_streams;

static ur_result_t open_lane(us_stream *stream, us_ze_engine engine)
{
    us_ze_lane *lane = &stream->lanes[engine];
    if (lane->list)
        return UR_RESULT_SUCCESS;
    const us_ze_queue_group *group = &stream->unit->groups[engine];
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .ordinal = group->ordinal,
                                    .index = stream->queue_index % group->queue_count,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
                                    .priority = stream->priority};
    return ZE(CommandListCreateImmediate, us_ze.context, stream->unit->device, &desc, &lane->list);
}

static ur_result_t create(us_unit *unit, us_stream **out)
{
    static _Atomic uint64_t created;
    us_ze_reap_streams();
    us_stream *stream = *out = calloc(1, sizeof *stream);
    if (!stream)
        return us_core_no_memory("a queue");
    stream->unit = unit;
    stream->number = ++created;
    stream->queue_index = unit->next_queue++;
    STAILQ_INIT(&stream->in_flight);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_ze_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out)
{
    us_stream *stream = NULL;
    US_TRY(create(unit, &stream));
    stream->unordered = request->unordered;
    if (request->flags & UR_QUEUE_FLAG_PRIORITY_LOW)
        stream->priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_LOW;
    if (request->flags & UR_QUEUE_FLAG_PRIORITY_HIGH)
        stream->priority = ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH;
    ur_result_t result = open_lane(stream, US_ZE_COMPUTE);
    if (result == UR_RESULT_SUCCESS)
        *out = stream;
    else
        free(stream);
    return result;
}

ur_result_t us_ze_stream_adopt(us_unit *unit, ur_native_handle_t native, bool owned,
                               us_stream **out)
{
    US_TRY(create(unit, out));
    (*out)->lanes[US_ZE_COMPUTE].list = (ze_command_list_handle_t)native;
    (*out)->borrows_list = !owned;
    (*out)->is_exposed = true;
    return UR_RESULT_SUCCESS;
}

static void retire_oldest(us_stream *stream)
{
    us_marker *oldest = STAILQ_FIRST(&stream->in_flight);
    STAILQ_REMOVE_HEAD(&stream->in_flight, link);
    stream->in_flight_count--;
    stream->staging_count -= oldest->staging != NULL;
    if (oldest == stream->newest)
        stream->newest = NULL;
    us_ze_marker_retire(oldest);
}

/* After a wait for the latest work, all is known to have ended without asking the driver. */
static void notice_idleness(us_stream *stream)
{
    const us_marker *newest = stream->newest;
    if (!newest || !newest->follows_all || !us_ze_marker_succeeded(newest))
        return;
    for (size_t i = 0; i < US_ZE_ENGINE_COUNT && stream->newest_is_last; i++)
        stream->lanes[i].is_busy = stream->lanes[i].is_ahead = false;
    while (stream->in_flight_count)
        retire_oldest(stream);
}

static bool is_idle(const us_stream *stream)
{
    return !stream->lanes[US_ZE_COMPUTE].is_ahead && !stream->lanes[US_ZE_COPY].is_ahead;
}

static void sweep(us_stream *stream, uint32_t left_alone)
{
    while (stream->in_flight_count > left_alone &&
           us_ze_marker_has_ended(STAILQ_FIRST(&stream->in_flight)))
        retire_oldest(stream);
}

static void track(us_stream *stream, us_marker *marker, bool follows_all)
{
    marker->stream_number = stream->number;
    marker->follows_all = follows_all;
    STAILQ_INSERT_TAIL(&stream->in_flight, marker, link);
    stream->in_flight_count++;
    stream->staging_count += marker->staging != NULL;
    stream->newest = marker;
    stream->newest_is_last = true;
}

/* Signals a new marker after all commands of a list. The stream holds the only reference. */
static ur_result_t mark_lane(us_stream *stream, us_ze_lane *lane, us_marker **out)
{
    US_TRY(us_ze_marker_create(stream->unit, false, out));
    ur_result_t result = us_ze_barrier(lane->list, (*out)->event);
    if (result != UR_RESULT_SUCCESS) {
        us_ze_marker_release(*out);
        return result;
    }
    lane->is_busy = false;
    track(stream, *out, false);
    return UR_RESULT_SUCCESS;
}

/* A copy within one device is faster on the compute engine. */
static us_ze_engine choose_engine(us_stream *stream, const us_work *work)
{
    const us_copy *copy = &work->copy;
    if (work->kind != US_WORK_COPY || !stream->unit->groups[US_ZE_COPY].queue_count ||
        copy->extent[0] < COPY_ENGINE_BYTES || stream->is_exposed)
        return US_ZE_COMPUTE;
    us_unit *to = us_ze_owner_of(copy->to);
    return to && to == us_ze_owner_of(copy->from) ? US_ZE_COMPUTE : US_ZE_COPY;
}

/* One work on its way to a list. */
typedef struct {
    us_stream *stream;
    const us_work *work;
    us_ze_lane *lane;
    bool follows_all;
    us_marker *marker; /* NULL if nothing needs to know its end */
    uint32_t wait_count;
    bool has_appended; /* something that the marker must outlive */
} submission;

static ur_result_t need_marker(submission *s)
{
    return s->marker ? UR_RESULT_SUCCESS
                     : us_ze_marker_create(s->stream->unit, s->work->timed, &s->marker);
}

static ur_result_t add_wait(submission *s, us_marker *marker)
{
    us_stream *stream = s->stream;
    if (!US_GROW(stream->waits, stream->wait_capacity, s->wait_count + 1))
        return us_core_no_memory("a wait list");
    US_TRY(need_marker(s));
    US_TRY(us_ze_marker_keep(s->marker, marker));
    stream->waits[s->wait_count++] = marker->event;
    return UR_RESULT_SUCCESS;
}

static ur_result_t gather_waits(submission *s)
{
    us_stream *stream = s->stream;
    for (uint32_t i = 0; i < s->work->wait_count; i++) {
        us_marker *marker = s->work->waits[i];
        bool is_implied = s->follows_all && marker->stream_number == stream->number;
        if (!is_implied && !us_ze_marker_succeeded(marker))
            US_TRY(add_wait(s, marker));
    }
    us_ze_lane *other = &stream->lanes[s->lane == stream->lanes];
    if (s->follows_all && other->is_ahead) {
        us_marker *joint = NULL;
        US_TRY(mark_lane(stream, other, &joint));
        US_TRY(add_wait(s, joint));
    }
    return UR_RESULT_SUCCESS;
}

/* A barrier that has waits ignores earlier commands, so one that has none goes first. */
static ur_result_t follow_lane(submission *s)
{
    if (s->follows_all && (s->lane->is_busy || s->stream->is_exposed))
        US_TRY(us_ze_barrier(s->lane->list, NULL));
    s->lane->is_busy &= !s->follows_all;
    return UR_RESULT_SUCCESS;
}

static ur_result_t append_empty(submission *s)
{
    ze_event_handle_t signal = s->marker ? s->marker->event : NULL;
    US_TRY(us_ze_append(s->lane->list, s->stream->unit, s->work, (us_ze_events){0}, NULL));
    if (s->wait_count) {
        US_TRY(follow_lane(s));
        return ZE(CommandListAppendBarrier, s->lane->list, signal, s->wait_count, s->stream->waits);
    }
    US_TRY(us_ze_barrier(s->lane->list, signal));
    s->lane->is_busy = false;
    return UR_RESULT_SUCCESS;
}

static ur_result_t append_several(submission *s)
{
    ze_command_list_handle_t list = s->lane->list;
    US_TRY(need_marker(s));
    s->has_appended = true;
    if (s->wait_count)
        US_TRY(ZE(CommandListAppendWaitOnEvents, list, s->wait_count, s->stream->waits));
    if (s->work->timed) {
        US_TRY(us_ze_marker_create(s->stream->unit, true, &s->marker->start));
        US_TRY(us_ze_barrier(list, s->marker->start->event));
    }
    US_TRY(us_ze_append(list, s->stream->unit, s->work, (us_ze_events){0}, &s->marker->staging));
    return us_ze_barrier(list, s->marker->event);
}

static ur_result_t append(submission *s)
{
    US_TRY(gather_waits(s));
    if (s->work->kind == US_WORK_NONE)
        return append_empty(s);
    US_TRY(follow_lane(s));
    if (!us_ze_is_one_command(s->stream->unit, s->work))
        return append_several(s);
    us_ze_events events = {s->marker ? s->marker->event : NULL, s->stream->waits, s->wait_count};
    US_TRY(us_ze_append(s->lane->list, s->stream->unit, s->work, events, NULL));
    s->lane->is_busy = true;
    return UR_RESULT_SUCCESS;
}

/* If even a barrier fails, the device is lost, and what the commands use is never freed. */
static void abandon(submission *s)
{
    if (!s->has_appended) {
        if (s->marker)
            us_ze_marker_retire(s->marker);
    } else if (ze.CommandListAppendBarrier(s->lane->list, s->marker->event, 0, NULL) ==
               ZE_RESULT_SUCCESS) {
        s->lane->is_ahead = true;
        track(s->stream, s->marker, false);
    }
}

/* Empty work whose turn has come already needs no trip to the device. */
static bool is_over_at_once(const us_stream *stream, const us_work *work, bool follows_all)
{
    if (work->kind != US_WORK_NONE || work->timed || us_work_is_hint(work) ||
        (follows_all && (stream->is_exposed || !is_idle(stream))))
        return false;
    for (uint32_t i = 0; i < work->wait_count; i++)
        if (!us_ze_marker_succeeded(work->waits[i]))
            return false;
    return true;
}

ur_result_t us_ze_submit(us_stream *stream, const us_work *work, us_marker **done)
{
    notice_idleness(stream);
    if (stream->staging_count || ++stream->submissions % SWEEP_PERIOD == 0)
        sweep(stream, stream->staging_count ? 0 : QUIET_MARKERS);
    bool follows_all = !stream->unordered || work->after_all;
    if (is_over_at_once(stream, work, follows_all))
        return done ? us_ze_marker_ended(done) : UR_RESULT_SUCCESS;
    bool was_idle = is_idle(stream) && !stream->is_exposed;
    us_ze_engine engine = choose_engine(stream, work);
    US_TRY(open_lane(stream, engine));
    submission s = {
        .stream = stream, .work = work, .lane = &stream->lanes[engine], .follows_all = follows_all};
    if (done || us_ze_prints(work))
        US_TRY(need_marker(&s));
    ur_result_t result = append(&s);
    if (result != UR_RESULT_SUCCESS) {
        abandon(&s);
        return result;
    }
    s.lane->is_ahead = true;
    stream->lanes[!engine].is_ahead &= !s.follows_all;
    stream->newest_is_last = false;
    if (s.marker)
        track(stream, s.marker, follows_all || was_idle);
    if (us_ze_prints(work))
        us_ze_expect_output(s.marker);
    if (done)
        *done = us_ze_marker_retain(s.marker);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_ze_submit_order(us_stream *stream, const us_work *work, us_marker **start)
{
    us_work order = {.waits = work->waits,
                     .wait_count = work->wait_count,
                     .timed = work->timed,
                     .after_all = work->after_all};
    return us_ze_submit(stream, &order, start);
}

ur_result_t us_ze_submit_join(us_stream *stream, us_marker *start, us_marker *end, void *staging,
                              us_marker **done)
{
    us_marker *joint = NULL;
    ur_result_t result = us_ze_submit(
        stream, &(us_work){.waits = &end, .wait_count = 1, .timed = start->timed}, &joint);
    if (result != UR_RESULT_SUCCESS) /* the stream's later work must still come after it */
        ze.EventHostSynchronize(end->event, UINT64_MAX);
    if (joint && joint == stream->newest) {
        joint->staging = staging;
        stream->staging_count += staging != NULL;
    } else if (staging) {
        ze.MemFree(us_ze.context, staging); /* `end` has ended */
    }
    US_TRY(result);
    if (start->timed)
        joint->start = us_ze_marker_retain(start);
    if (done)
        *done = joint;
    else
        us_ze_marker_release(joint);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_ze_stream_run(us_stream *stream, void (*enqueue)(void *data), void *data)
{
    const us_work barrier = {.after_all = true};
    US_TRY(us_ze_submit(stream, &barrier, NULL));
    enqueue(data);
    return us_ze_submit(stream, &barrier, NULL);
}

static void free_stream(us_stream *stream)
{
    for (size_t i = stream->borrows_list; i < US_ZE_ENGINE_COUNT; i++)
        if (stream->lanes[i].list)
            ze.CommandListDestroy(stream->lanes[i].list);
    free((void *)stream->waits);
    free(stream);
}

/* A list may be destroyed only when the device is done with it, which a last marker tells. If the
 * driver refuses that, the next try may have more luck. */
static bool mark_end(us_stream *stream)
{
    us_marker *last = NULL;
    if (stream->needs_end &&
        us_ze_submit(stream, &(us_work){.after_all = true}, &last) != UR_RESULT_SUCCESS)
        return false;
    us_ze_marker_release(last);
    stream->needs_end = false;
    return true;
}

void us_ze_reap_streams(void)
{
    pthread_mutex_lock(&closed_lock);
    for (us_stream **link = &closed_streams, *stream = NULL; (stream = *link);) {
        if (!mark_end(stream) || (stream->newest && !us_ze_marker_has_ended(stream->newest))) {
            link = &stream->next_closed;
            continue;
        }
        *link = stream->next_closed;
        while (stream->in_flight_count)
            retire_oldest(stream);
        free_stream(stream);
    }
    pthread_mutex_unlock(&closed_lock);
}

void us_ze_stream_destroy(us_stream *stream)
{
    notice_idleness(stream);
    bool is_marked = stream->newest && stream->newest_is_last && stream->newest->follows_all;
    bool may_have_more = stream->is_exposed && !stream->borrows_list;
    stream->needs_end = may_have_more || !(is_idle(stream) || is_marked);
    pthread_mutex_lock(&closed_lock);
    stream->next_closed = closed_streams;
    closed_streams = stream;
    pthread_mutex_unlock(&closed_lock);
    us_ze_reap_streams();
}
