#include "runtime/scheduler/schedule.h"

#include "runtime/scheduler/held.h"

#include <stdlib.h>

enum { FEW = 16 }; /* dependencies that need no allocation */

/* Stays behind a dependency if nothing has come between, since that needs no wait. */
static uint32_t choose_lane(ur_queue_handle_t queue, const us_command *command,
                            const us_dependency *dependencies, uint32_t count)
{
    if (queue->lane_count == 1 || command->first_lane || command->work.after_all)
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        ur_event_handle_t event = dependencies[i].event;
        if (event->queue == queue && event->marker &&
            queue->lanes[event->lane].serial == event->serial)
            return event->lane;
    }
    /* A program that finishes the queue after each command has no use for more streams. */
    if (queue->serial == queue->marked)
        return 0;
    queue->next_lane = (queue->next_lane + 1) % queue->lane_count;
    return queue->next_lane;
}

/* Adds a marker, which the caller releases, for each other lane with work that the first lane has
 * not waited for. */
static ur_result_t mark_other_lanes(ur_queue_handle_t queue, us_marker **markers, uint32_t *count)
{
    const us_work nothing = {.internal = true, .command = UR_COMMAND_EVENTS_WAIT};
    for (uint32_t i = 1; i < queue->lane_count; i++) {
        us_lane *lane = &queue->lanes[i];
        if (lane->joined == lane->serial)
            continue;
        US_TRY(us_driver.submit(lane->stream, &nothing, &markers[*count]));
        lane->joined = lane->serial;
        ++*count;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t inherited_failure(const us_dependency *dependency)
{
    ur_event_handle_t event = dependency->event;
    if (!dependency->inherits)
        return UR_RESULT_SUCCESS;
    int32_t outcome = us_event_outcome(event);
    return outcome == US_UNSEEN ? event->failure : (ur_result_t)outcome;
}

static ur_result_t submit_to_lane(ur_queue_handle_t queue, uint32_t lane, const us_command *command,
                                  ur_event_handle_t event)
{
    US_TRY(us_queue_open_lane(queue, lane));
    us_stream *stream = queue->lanes[lane].stream;
    if (event && event->timed)
        event->submitted = event->command == UR_COMMAND_TIMESTAMP_RECORDING_EXP
                               ? event->queued
                               : us_driver.clock(queue->device->unit);
    us_marker *marker = NULL, **done = event ? &marker : NULL;
    US_TRY(command->graph ? us_driver.graphs->submit(stream, command->graph, &command->work, done)
                          : us_driver.submit(stream, &command->work, done));
    queue->lanes[lane].serial = ++queue->serial;
    if (event) {
        event->marker = marker;
        event->lane = lane;
        event->serial = queue->serial;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_submit(ur_queue_handle_t queue, us_command *command,
                      const us_dependency *dependencies, uint32_t count, ur_event_handle_t event)
{
    us_marker *few[FEW + US_MAX_LANES], **markers = few;
    if (count > FEW)
        markers = (us_marker **)calloc((size_t)count + US_MAX_LANES, sizeof(us_marker *));
    if (!markers)
        return us_out_of_memory();

    uint32_t owned = 0;
    ur_result_t result = UR_RESULT_SUCCESS;
    if (command->work.after_all)
        result = mark_other_lanes(queue, markers, &owned);
    uint32_t marker_count = owned;
    for (uint32_t i = 0; i < count; i++) {
        ur_event_handle_t before = dependencies[i].event;
        ur_result_t failure = inherited_failure(&dependencies[i]);
        if (failure != UR_RESULT_SUCCESS && event)
            us_event_fail(event, failure, before->cause);
        int32_t outcome = us_event_outcome(before);
        bool is_needed = outcome == UR_RESULT_SUCCESS
                             ? us_backend_checks()
                             : outcome == US_UNSEEN || dependencies[i].inherits;
        if (is_needed && before->marker && !dependencies[i].on_stream)
            markers[marker_count++] = before->marker;
    }
    if (event && event->failure != UR_RESULT_SUCCESS) {
        command->work.kind = US_WORK_NONE;
        command->work.command = UR_COMMAND_EVENTS_WAIT;
        command->graph = NULL;
    }
    command->work.waits = markers;
    command->work.wait_count = marker_count;
    if (result == UR_RESULT_SUCCESS)
        result =
            submit_to_lane(queue, choose_lane(queue, command, dependencies, count), command, event);
    command->work.waits = NULL;

    for (uint32_t i = 0; i < owned; i++)
        us_driver.marker_release(markers[i]);
    if (markers != few)
        free((void *)markers);
    return result;
}

static bool is_current(ur_queue_handle_t queue, ur_event_handle_t event)
{
    return event->epoch == atomic_load_explicit(&queue->epoch, memory_order_relaxed);
}

/* Keeps the held commands, and the first failure that is still to be reported. */
static void prune_open(ur_queue_handle_t queue)
{
    uint32_t kept = 0;
    bool has_failure = false;
    for (uint32_t i = 0; i < queue->open.count; i++) {
        ur_event_handle_t event = queue->open.at[i];
        bool keep = us_event_is_held(event);
        if (!keep && !has_failure)
            keep = has_failure = event->failure != UR_RESULT_SUCCESS && is_current(queue, event);
        if (keep)
            queue->open.at[kept++] = event;
        else
            us_event_release(event);
    }
    queue->open.count = kept;
    if (!kept && queue->open.capacity > FEW)
        us_events_free(&queue->open);
}

/* Once a failure has been reported, the barrier that it broke must not break what follows. */
static void prune_barrier(ur_queue_handle_t queue)
{
    ur_event_handle_t barrier = queue->barrier;
    if (us_event_outcome(barrier) == UR_RESULT_SUCCESS ||
        (!is_current(queue, barrier) && us_event_has_ended(barrier))) {
        us_event_release(barrier);
        queue->barrier = NULL;
    }
}

static ur_result_t make_room_in_open(ur_queue_handle_t queue)
{
    if (queue->open.count < queue->open.capacity)
        return UR_RESULT_SUCCESS;
    prune_open(queue);
    return us_events_reserve(&queue->open, queue->open.count + 1);
}

static uint32_t gather(ur_queue_handle_t queue, bool covers_open, us_waits waits, bool inherits,
                       us_dependency *dependencies)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < waits.count; i++)
        dependencies[count++] = (us_dependency){.event = waits.at[i], .inherits = inherits};
    if (queue->barrier)
        dependencies[count++] =
            (us_dependency){.event = queue->barrier, .inherits = is_current(queue, queue->barrier)};
    for (uint32_t i = 0; covers_open && i < queue->open.count; i++)
        dependencies[count++] = (us_dependency){.event = queue->open.at[i],
                                                .on_stream = true,
                                                .inherits = is_current(queue, queue->open.at[i])};
    return count;
}

/* With the lock held. If the command is held, the caller must us_held_start it after unlocking. */
static ur_result_t place(ur_queue_handle_t queue, us_command *command, us_waits waits,
                         us_dependency *dependencies, ur_event_handle_t *out, us_held **held)
{
    bool covers_open = queue->in_order || command->work.after_all;
    uint32_t count = gather(queue, covers_open, waits, !command->only_ordered, dependencies);
    bool holds = command->task, fails = false;
    for (uint32_t i = 0; i < count && !holds; i++) {
        holds = us_event_is_held(dependencies[i].event);
        fails |= !holds && inherited_failure(&dependencies[i]) != UR_RESULT_SUCCESS;
    }
    bool is_barrier = command->barrier && !queue->in_order;

    ur_event_handle_t event = NULL;
    if (out || holds || fails || is_barrier) {
        US_TRY(us_event_create(queue, command->work.command, &event));
        event->timed = command->work.timed;
        if (event->timed)
            event->queued = us_driver.clock(queue->device->unit);
    }
    ur_result_t result = holds ? us_hold(queue, command, dependencies, count, event, held)
                               : us_submit(queue, command, dependencies, count, event);
    if (result != UR_RESULT_SUCCESS) {
        us_event_release(event);
        return result;
    }

    if (covers_open)
        us_events_clear(&queue->open);
    if (holds || (event && event->failure != UR_RESULT_SUCCESS))
        queue->open.at[queue->open.count++] = us_event_retain(event);
    if (is_barrier) {
        us_event_release(queue->barrier);
        queue->barrier = us_event_retain(event);
    }
    if (out)
        *out = event;
    else
        us_event_release(event);
    return UR_RESULT_SUCCESS;
}

static ur_result_t schedule_locked(ur_queue_handle_t queue, us_command *command, us_waits waits,
                                   ur_event_handle_t *out, us_held **held)
{
    US_TRY(make_room_in_open(queue));
    if (queue->barrier)
        prune_barrier(queue);
    size_t most = (size_t)waits.count + 1;
    if (queue->in_order || command->work.after_all)
        most += queue->open.count;
    us_dependency few[FEW], *dependencies = most <= FEW ? few : calloc(most, sizeof *few);
    if (!dependencies)
        return us_out_of_memory();
    ur_result_t result = place(queue, command, waits, dependencies, out, held);
    if (dependencies != few)
        free(dependencies);
    return result;
}

ur_result_t us_schedule_deferred(ur_queue_handle_t queue, us_command *command, us_waits waits,
                                 ur_event_handle_t *out, us_held **unstarted)
{
    *unstarted = NULL;
    command->work.timed = out && (command->work.timed || queue->profiled);
    pthread_mutex_lock(&queue->lock);
    ur_result_t result = schedule_locked(queue, command, waits, out, unstarted);
    pthread_mutex_unlock(&queue->lock);
    if (!*unstarted)
        us_origin_release(command->work.origin);
    return result;
}

ur_result_t us_schedule(ur_queue_handle_t queue, us_command *command, us_waits waits,
                        ur_event_handle_t *out)
{
    us_held *held;
    ur_result_t result = us_schedule_deferred(queue, command, waits, out, &held);
    if (held)
        us_held_start(held);
    return result;
}

ur_result_t us_schedule_own(ur_context_handle_t context, uint32_t home, us_work work,
                            const us_events *after, ur_event_handle_t *out)
{
    ur_queue_handle_t queue;
    US_TRY(us_context_queue(context, home, US_OWN_TRANSFERS, &queue));
    us_command command = {.work = work, .only_ordered = true};
    command.work.internal = true;
    return us_schedule(queue, &command, (us_waits){after->count, after->at}, out);
}

static const us_command join_all = {
    .work = {.after_all = true, .internal = true, .command = UR_COMMAND_EVENTS_WAIT}};

/* Releases and waits must work without memory for an event. */
static ur_result_t wait_for_lanes(ur_queue_handle_t queue)
{
    for (us_lane *lane = queue->lanes; lane < queue->lanes + queue->lane_count; lane++) {
        if (!lane->stream)
            continue;
        us_marker *marker;
        ur_event_status_t status;
        US_TRY(us_driver.submit(lane->stream, &join_all.work, &marker));
        ur_result_t result = us_driver.marker_sync(marker, US_SYNC_WAIT, &status);
        us_driver.marker_release(marker);
        if (result != UR_RESULT_SUCCESS)
            queue->unreported = result;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_queue_mark(ur_queue_handle_t queue, ur_event_handle_t *out)
{
    if (!queue->closed && (queue->serial != queue->marked || queue->is_exposed)) {
        ur_event_handle_t mark;
        *out = NULL;
        if (us_event_create(queue, UR_COMMAND_EVENTS_WAIT, &mark) != UR_RESULT_SUCCESS)
            return wait_for_lanes(queue);
        us_command command = join_all;
        ur_result_t result = us_submit(queue, &command, NULL, 0, mark);
        if (result != UR_RESULT_SUCCESS) {
            us_event_release(mark);
            return result;
        }
        us_event_release(queue->mark);
        queue->mark = mark;
        queue->marked = queue->serial;
    }
    *out = queue->mark ? us_event_retain(queue->mark) : NULL;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_queue_tail_deferred(ur_queue_handle_t queue, uint64_t since, ur_event_handle_t *out,
                                   us_held **unstarted)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&queue->lock);
    prune_open(queue);
    if (!queue->open.count || (since && queue->last_held <= since)) {
        result = us_queue_mark(queue, out);
    } else if (queue->open.count == 1 && queue->open.at[0]->is_tail &&
               queue->tail_serial == queue->serial) {
        *out = us_event_retain(queue->open.at[0]); /* so that polling does not grow the chain */
    } else {
        us_command command = join_all;
        result = schedule_locked(queue, &command, (us_waits){0}, out, unstarted);
        if (result == UR_RESULT_SUCCESS) {
            (*out)->is_tail = true;
            queue->tail_serial = queue->serial;
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return result;
}

ur_result_t us_queue_tail(ur_queue_handle_t queue, ur_event_handle_t *out)
{
    us_held *held = NULL;
    ur_result_t result = us_queue_tail_deferred(queue, 0, out, &held);
    us_held_start(held);
    return result;
}

void us_queue_forget_mark(ur_queue_handle_t queue, ur_event_handle_t mark)
{
    pthread_mutex_lock(&queue->lock);
    if (queue->mark == mark) {
        us_event_release(mark);
        queue->mark = NULL;
    }
    pthread_mutex_unlock(&queue->lock);
}
