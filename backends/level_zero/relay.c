#include "backends/level_zero/relay.h"

#include "backends/level_zero/memory.h"

/* The units of what a work reads and writes; NULL for host memory. */
typedef struct {
    us_unit *from, *to;
} homes;

static ur_result_t find_homes(const us_work *work, homes *out)
{
    *out = (homes){0};
    if (work->kind == US_WORK_FILL)
        return us_ze_home_of(work->fill.to, &out->to);
    US_TRY(us_ze_home_of(work->copy.from, &out->from));
    return us_ze_home_of(work->copy.to, &out->to);
}

/* A unit that can reach the memory: `unit` if possible. Shared memory may need a link too. */
static us_unit *mover_of(us_unit *unit, us_unit *home)
{
    return home && !us_ze_link(unit, home).access ? home : unit;
}

/* If the driver does not say, the relay asks again and reports that. */
bool us_ze_needs_relay(us_unit *unit, const us_work *work)
{
    homes ends;
    if (us_ze.is_fully_linked || (work->kind != US_WORK_COPY && work->kind != US_WORK_FILL))
        return false;
    return find_homes(work, &ends) != UR_RESULT_SUCCESS || mover_of(unit, ends.to) != unit ||
           mover_of(unit, ends.from) != unit;
}

/* Runs the work on that unit after *last, which it then replaces. */
static ur_result_t pass_to(us_unit *unit, us_work work, us_marker **last)
{
    us_marker *done = NULL;
    work.waits = last;
    work.wait_count = 1;
    work.timed = work.after_all = false;
    pthread_mutex_lock(&unit->lock);
    ur_result_t result =
        unit->relay
            ? UR_RESULT_SUCCESS
            : us_ze_stream_create(unit, &(us_stream_request){.unordered = true}, &unit->relay);
    if (result == UR_RESULT_SUCCESS)
        result = us_ze_submit(unit->relay, &work, &done);
    pthread_mutex_unlock(&unit->lock);
    if (done) {
        us_ze_marker_release(*last);
        *last = done;
    }
    return result;
}

static ur_result_t pass_on(us_unit *unit, const us_work *work, us_marker **last, void **staging)
{
    homes ends;
    US_TRY(find_homes(work, &ends));
    us_unit *reader = mover_of(unit, ends.from), *writer = mover_of(unit, ends.to);
    if (mover_of(reader, ends.to) == reader)
        return pass_to(reader, *work, last);
    if (mover_of(writer, ends.from) == writer)
        return pass_to(writer, *work, last);

    const us_copy *copy = &work->copy;
    size_t row = copy->extent[0], slice = row * copy->extent[1];
    US_TRY(us_ze_allocate_staging(slice * copy->extent[2], staging));
    us_work out = *work, in = *work;
    in.copy.from = out.copy.to = *staging;
    in.copy.from_pitch[0] = out.copy.to_pitch[0] = row;
    in.copy.from_pitch[1] = out.copy.to_pitch[1] = slice;
    US_TRY(pass_to(reader, out, last));
    return pass_to(writer, in, last);
}

ur_result_t us_ze_relay(us_stream *stream, const us_work *work, us_marker **done)
{
    us_marker *start = NULL;
    void *staging = NULL;
    US_TRY(us_ze_submit_order(stream, work, &start));
    us_marker *last = us_ze_marker_retain(start);
    ur_result_t result = pass_on(stream->unit, work, &last, &staging);
    /* The first half may be in flight, and the core will not know to keep its memory. */
    if (result != UR_RESULT_SUCCESS && last != start)
        ze.EventHostSynchronize(last->event, UINT64_MAX);
    ur_result_t joined =
        us_ze_submit_join(stream, start, last, staging, result == UR_RESULT_SUCCESS ? done : NULL);
    us_ze_marker_release(last);
    us_ze_marker_release(start);
    return result == UR_RESULT_SUCCESS ? joined : result;
}
