#include "simulator/schedule/stream.h"

#include "simulator/hazard/host_access.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/hazard/races.h"
#include "simulator/memory/memory.h"
#include "simulator/run/launch.h"
#include "simulator/run/transfer.h"
#include "simulator/schedule/progress.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/simulator.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A poll that finds a command complete orders the host after it, and libsycl polls by itself. So
 * the first polls of a command say "not yet", whatever the clock says. Those of a loop count fully,
 * and those with submissions between them, such as libsycl's, count little. */
enum { LATE_POLLS = 4, SEEDED_LATE_POLLS = 8, FULL_POLL = 16 };

struct us_stream {
    us_unit *unit;
    us_stream_request request;
    us_command_list unfinished;
    us_clock ended;      /* all its other commands */
    us_failure *failure; /* of one of those */
    bool destroyed;
};

static uint64_t closed_gates;

/* libsycl polls the commands that initialise device globals, and releases the wrong events if only
 * some are complete. The last of them writes a variable, and polls up to that are never late. */
static uint64_t prompt_until;

ur_result_t us_sim_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out)
{
    us_stream *stream = *out = calloc(1, sizeof *stream);
    if (!stream)
        return us_sim_out_of_memory();
    stream->unit = unit;
    stream->request = *request;
    TAILQ_INIT(&stream->unfinished);
    us_sim_lock();
    us_watchdog_start();
    us_sim_unlock();
    return UR_RESULT_SUCCESS;
}

static void free_if_done(us_stream *stream)
{
    if (!stream->destroyed || !TAILQ_EMPTY(&stream->unfinished))
        return;
    us_clock_free(&stream->ended);
    us_failure_clear(&stream->failure);
    free(stream);
}

void us_sim_stream_destroy(us_stream *stream)
{
    us_sim_lock();
    stream->destroyed = true;
    free_if_done(stream);
    us_sim_unlock();
}

static us_failure *unreturned_failure(us_stream *stream)
{
    if (stream->failure && stream->failure->returned)
        us_failure_clear(&stream->failure);
    return stream->failure;
}

void us_stream_command_ended(us_command *command)
{
    us_stream *stream = command->stream;
    if (!stream)
        return;
    command->stream = NULL;
    TAILQ_REMOVE(&stream->unfinished, command, in_stream);
    if (!stream->request.unordered)
        stream->ended.count = 0;
    us_clock_follow(&stream->ended, &command->moment);
    if (!unreturned_failure(stream))
        us_failure_share(&stream->failure, command->failure);
    free_if_done(stream);
}

static void follow_stream(us_stream *stream, us_command *command)
{
    command->after_all = true;
    us_command *earlier = NULL;
    TAILQ_FOREACH_REVERSE (earlier, &stream->unfinished, us_command_list, in_stream) {
        us_scheduler_add_edge(earlier, command, true);
        if (!stream->request.unordered)
            return;
        if (earlier->after_all)
            break;
    }
    us_clock_join(&command->moment.before, &stream->ended);
    us_failure_share(&command->failure, unreturned_failure(stream));
}

static void name_actor(us_actor *actor, const us_stream *stream)
{
    const us_machine *machine = &us_sim.settings.machine;
    uint64_t own = UINT64_C(1) << stream->unit->index;
    actor->device = stream->unit->index;
    actor->queue = stream->request.queue_number;
    actor->peers = stream->unit->peers | own;
    actor->peer_atomics = actor->links = own;
    for (uint32_t to = 0; to < machine->device_count; to++) {
        us_link link = machine->links[actor->device][to];
        actor->links |= (uint64_t)link.access << to;
        actor->peer_atomics |= ((uint64_t)link.atomics << to) & actor->peers;
    }
}

/* The command at which a device is lost is accepted and fails later, as on hardware. Waits are
 * always accepted, so that the host can still learn that earlier work has ended. */
static ur_result_t inject_faults(us_unit *unit, us_work_kind kind, us_command *command)
{
    static uint64_t launches;
    const us_fault_plan *plan = &us_sim.settings.faults;
    if (unit->lost && kind != US_WORK_NONE)
        return us_sim.host.fail(UR_RESULT_ERROR_DEVICE_LOST, 0, "device %u was lost by --fail",
                                unit->index);
    if (kind == US_WORK_LAUNCH && ++launches == plan->launch)
        return us_sim.host.fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, 0,
                                "launch %" PRIu64 " fails by --fail", launches);
    unit->lost |= kind != US_WORK_NONE && ++unit->commands == plan->lost_at[unit->index];
    if (unit->lost) {
        us_log cause = {0};
        us_log_add(&cause, "device %u was lost by --fail", unit->index);
        us_command_fail(command, UR_RESULT_ERROR_DEVICE_LOST, &cause);
    }
    return UR_RESULT_SUCCESS;
}

/* Pages are guarded by what a command really touched, so it runs before the host goes on. */
static bool must_run_early(const us_command *command)
{
    return command->task && US_CHECKING(HOST_RACE) &&
           (us_memory_any_guarded() || us_plain_memory_is_used(command));
}

static ur_result_t enqueue(us_stream *stream, const us_work *work, us_command *command)
{
    ur_result_t result = inject_faults(stream->unit, work->kind, command);
    if (result != UR_RESULT_SUCCESS)
        return result;
    us_host_access_arm();
    us_host_access_settle();
    us_scheduler_enter(command);
    name_actor(&command->actor, stream);
    command->internal = work->internal;
    command->only_waits = work->command == UR_COMMAND_EVENTS_WAIT;
    command->polls_left =
        FULL_POLL * (us_sim.settings.seed
                         ? 1 + (uint32_t)(us_seeded(~command->actor.number) % SEEDED_LATE_POLLS)
                         : LATE_POLLS);
    if (work->command == UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE)
        prompt_until = command->actor.number;
    if (work->kind == US_WORK_COPY || work->kind == US_WORK_FILL)
        us_transfer_check(command);
    /* Behind a gate, the host may yet write the source before it lets the copy start. */
    if (!closed_gates)
        us_plain_memory_submitted(command);

    if (!stream->request.unordered || work->after_all)
        follow_stream(stream, command);
    for (uint32_t i = 0; i < work->wait_count; i++)
        us_scheduler_add_edge(work->waits[i], command, false);
    command->stream = stream;
    TAILQ_INSERT_TAIL(&stream->unfinished, command, in_stream);
    us_scheduler_commit(command);
    us_scheduler_pace(command, must_run_early(command));
    if (command->state == US_ENDED)
        return UR_RESULT_SUCCESS;
    us_races_expect(command);
    if (!closed_gates)
        us_plain_memory_expect(command);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_sim_submit(us_stream *stream, const us_work *work, us_marker **done)
{
    us_command *command = us_command_create("wait", work->origin);
    if (!command)
        return us_sim_out_of_memory();
    ur_result_t result = UR_RESULT_SUCCESS;
    if (work->kind == US_WORK_LAUNCH)
        result = us_launch_prepare(stream->unit, &work->launch, command);
    else if (work->kind != US_WORK_NONE)
        result = us_transfer_prepare(work, command);

    us_sim_lock();
    if (result == UR_RESULT_SUCCESS)
        result = enqueue(stream, work, command);
    if (result == UR_RESULT_SUCCESS && done)
        *done = command;
    else
        us_command_release(command);
    us_sim_unlock();
    return result;
}

void us_stream_order_free(us_unit *unit, us_allocation *allocation, us_marker *after,
                          us_origin *origin)
{
    us_command *command = us_command_create("free", origin);
    if (!command || !(command->task = calloc(1, sizeof *command->task))) {
        us_command_release(command);
        return;
    }
    us_touch *touch = us_footprint_add(&command->task->footprint, allocation, US_ACCESS_WRITE);
    if (touch)
        us_byte_set_add(&touch->bytes, 0, allocation->size);
    command->actor.device = unit->index;
    command->internal = !origin;
    us_scheduler_enter(command);
    if (after) {
        command->actor.queue = after->actor.queue;
        us_scheduler_add_edge(after, command, false);
    }
    us_scheduler_commit(command);
    us_command_release(command);
}

static ur_result_t outcome(const us_command *command, us_sync how)
{
    us_failure *failure = command->failure;
    if (!failure || how == US_SYNC_PEEK)
        return failure ? failure->result : UR_RESULT_SUCCESS;
    failure->returned |= how == US_SYNC_WAIT;
    const char *cause = failure->cause.text ? failure->cause.text : "out of memory\n";
    return us_sim.host.fail(failure->result, 0, "%.*s", (int)strlen(cause) - 1, cause);
}

static bool poll_is_late(us_command *command)
{
    if (command->moment.seen_at || !command->polls_left || command->actor.number <= prompt_until)
        return false;
    command->polls_left -=
        us_min(command->polls_left, command->polled_after == us_sim.submitted ? FULL_POLL : 1);
    command->polled_after = us_sim.submitted;
    return true;
}

ur_result_t us_sim_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    ur_result_t result = UR_RESULT_SUCCESS;
    us_sim_lock();
    bool late = how == US_SYNC_POLL && poll_is_late(marker);
    if (how != US_SYNC_PEEK && !late)
        us_scheduler_await(marker, how == US_SYNC_WAIT);
    if (late || marker->state != US_ENDED) {
        *status = !late && marker->state == US_RUNNING ? UR_EVENT_STATUS_RUNNING
                                                       : UR_EVENT_STATUS_SUBMITTED;
    } else {
        *status = UR_EVENT_STATUS_COMPLETE;
        if (how != US_SYNC_PEEK)
            us_races_host_saw(marker);
        result = outcome(marker, how);
    }
    us_sim_unlock();
    return result;
}

ur_result_t us_sim_marker_times(us_marker *marker, uint64_t *start, uint64_t *end)
{
    us_sim_lock();
    *start = marker->start_ns;
    *end = marker->end_ns;
    us_sim_unlock();
    return UR_RESULT_SUCCESS;
}

void us_marker_retain(us_marker *marker)
{
    us_sim_lock();
    marker->references++;
    us_sim_unlock();
}

void us_sim_marker_release(us_marker *marker)
{
    us_sim_lock();
    us_command_release(marker);
    us_sim_unlock();
}

ur_result_t us_gate_create(const char *what, us_marker **out)
{
    us_command *gate = *out = us_command_create(what, NULL);
    if (!gate)
        return us_sim_out_of_memory();
    gate->is_closed_gate = true;
    us_sim_lock();
    us_scheduler_enter(gate);
    closed_gates++;
    us_sim_unlock();
    return UR_RESULT_SUCCESS;
}

ur_result_t us_gate_open(us_marker *gate, us_marker *after)
{
    us_sim_lock();
    bool closed = gate->is_closed_gate;
    if (closed) {
        gate->is_closed_gate = false;
        closed_gates--;
        gate->moment.before.host_time = ++us_sim.host_time;
        if (after)
            us_scheduler_add_edge(after, gate, false);
        us_scheduler_commit(gate);
        us_scheduler_pace(gate, false);
    }
    us_sim_unlock();
    return closed ? UR_RESULT_SUCCESS
                  : us_sim.host.fail(UR_RESULT_ERROR_INVALID_OPERATION, 0, "%s has ended already",
                                     gate->actor.what);
}
