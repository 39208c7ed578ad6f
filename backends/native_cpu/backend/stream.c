/* A stream that has commands is in one of three states: posted to the pool, driven by one thread,
 * or parked on a command of another stream. So no thread is spent on waiting, and a chain of any
 * length needs no recursion. */
#include "backends/native_cpu/backend/stream.h"

#include "backends/common/core.h"
#include "backends/native_cpu/backend/action.h"
#include "backends/native_cpu/brief_lock.h"
#include "backends/native_cpu/pool.h"
#include "support/clock.h"
#include "support/numbers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ur_result_t result;
    char *cause; /* may be NULL */
} outcome;

/* A marker is its command. */
struct us_marker {
    atomic_uint references;
    _Atomic ur_event_status_t status;
    us_stream *stream; /* counted */
    uint64_t number;   /* in the order of submission, over all streams */
    outcome outcome;
    bool timed, has_sleeper;
    uint64_t start, end;
    us_marker *next;
    us_stream *parked; /* those that wait for it */
    us_action action;
    uint32_t wait_count; /* falls as they are seen to end */
    us_marker *waits[];  /* counted; the action's bytes follow */
};

struct us_stream {
    us_task task;
    atomic_uint references;
    atomic_bool idle; /* it has no command and no failure */
    unsigned max_threads;
    us_marker *first, *last;
    us_marker *parked_on;
    us_stream *next_parked;
    pthread_cond_t command_ended;
    /* Commands from number `failed_from` up to `failed_until` share this failure. */
    outcome failure;
    uint64_t failed_from, failed_until;
    us_stream *next_busy, *previous_busy;
};

static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t last_number;
static us_stream *busy_streams; /* those with commands */

/* Stands for every command that ran inside submit and was not timed. */
static us_marker ran_at_once = {.status = UR_EVENT_STATUS_COMPLETE};

static void lock(void)
{
    us_lock_briefly(&streams_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&streams_lock);
}

static bool has_ended(const us_marker *command)
{
    return atomic_load_explicit(&command->status, memory_order_acquire) == UR_EVENT_STATUS_COMPLETE;
}

static bool is_failure(const outcome *outcome)
{
    return outcome->result != UR_RESULT_SUCCESS;
}

/* The first failure stands. */
static void inherit(outcome *heir, const outcome *from)
{
    if (is_failure(from) && !is_failure(heir))
        *heir = (outcome){from->result, from->cause ? strdup(from->cause) : NULL};
}

static void release_stream(us_stream *stream)
{
    if (--stream->references)
        return;
    free(stream->failure.cause);
    pthread_cond_destroy(&stream->command_ended);
    free(stream);
}

void us_marker_release(us_marker *marker)
{
    if (marker == &ran_at_once || --marker->references)
        return;
    release_stream(marker->stream);
    free(marker->outcome.cause);
    free(marker);
}

/* Forgets a failure that no command can share any more, and notes whether the stream is idle. */
static void settle(us_stream *stream)
{
    uint64_t next_number = stream->first ? stream->first->number : last_number + 1;
    if (is_failure(&stream->failure) && next_number > stream->failed_until) {
        free(stream->failure.cause);
        stream->failure = (outcome){0};
    }
    atomic_store_explicit(&stream->idle, !stream->first && !is_failure(&stream->failure),
                          memory_order_release);
}

/* Returns whether the stream's first command may run; if not, parks the stream. */
static bool ready_or_park(us_stream *stream)
{
    us_marker *command = stream->first;
    for (; command->wait_count; command->wait_count--) {
        us_marker *awaited = command->waits[command->wait_count - 1];
        if (!has_ended(awaited)) {
            stream->parked_on = awaited;
            stream->next_parked = awaited->parked;
            awaited->parked = stream;
            return false;
        }
        inherit(&command->outcome, &awaited->outcome);
        us_marker_release(awaited);
    }
    return true;
}

static void append(us_stream *stream, us_marker *command)
{
    command->number = ++last_number;
    if (stream->first) {
        stream->last->next = command;
        stream->last = command;
        return;
    }
    stream->first = stream->last = command;
    stream->previous_busy = NULL;
    stream->next_busy = busy_streams;
    if (busy_streams)
        busy_streams->previous_busy = stream;
    busy_streams = stream;
    settle(stream);
    if (ready_or_park(stream))
        us_pool_post(&stream->task);
}

/* Takes the first command off the stream and marks it ended. The caller gets its reference. */
static us_marker *retire(us_stream *stream)
{
    us_marker *command = stream->first;
    stream->first = command->next;
    if (!stream->first) {
        *(stream->previous_busy ? &stream->previous_busy->next_busy : &busy_streams) =
            stream->next_busy;
        if (stream->next_busy)
            stream->next_busy->previous_busy = stream->previous_busy;
    }
    settle(stream);
    atomic_store_explicit(&command->status, UR_EVENT_STATUS_COMPLETE, memory_order_release);
    return command;
}

static void execute(us_marker *command)
{
    if (command->timed)
        command->start = us_nanoseconds();
    if (!is_failure(&command->outcome)) {
        us_log log = {0};
        command->outcome.result =
            us_action_run(&command->action, command->stream->max_threads, command->number, &log);
        if (log.text)
            log.text[log.length - 1] = '\0';
        command->outcome.cause = log.text;
    }
    if (command->timed)
        command->end = us_nanoseconds();
}

/* Runs the first command, with the lock dropped meanwhile. Returns a stream that is ready and
 * that the caller now drives: this one if it can go on, else one that waited for it, or NULL. */
static us_stream *step(us_stream *stream)
{
    us_marker *command = stream->first;
    inherit(&command->outcome, &stream->failure);
    atomic_store_explicit(&command->status, UR_EVENT_STATUS_RUNNING, memory_order_relaxed);
    unlock();
    execute(command);
    lock();

    if (is_failure(&command->outcome) && !is_failure(&stream->failure)) {
        inherit(&stream->failure, &command->outcome);
        stream->failed_from = command->number;
        stream->failed_until = UINT64_MAX;
    }
    retire(stream);
    us_pool_announce();
    if (command->has_sleeper)
        pthread_cond_broadcast(&stream->command_ended);

    us_stream *ready = stream->first && ready_or_park(stream) ? stream : NULL;
    for (us_stream *woken = command->parked, *next; woken; woken = next) {
        next = woken->next_parked;
        woken->parked_on = NULL;
        if (!ready_or_park(woken))
            continue;
        if (ready)
            us_pool_post(&woken->task);
        else
            ready = woken;
    }
    us_marker_release(command);
    return ready;
}

static void drive(us_task *task)
{
    lock();
    for (us_stream *stream = (us_stream *)task; stream;)
        stream = step(stream);
    us_pool_end_task();
    unlock();
}

/* The command that must end next for `command` to get anywhere. */
static us_marker *first_obstacle(us_marker *command)
{
    while (command->stream->parked_on)
        command = command->stream->parked_on;
    return command->stream->first;
}

/* A waiter runs only what it would have to wait for anyway: any other command may spin until the
 * waiter has returned. Returns the number of the obstacle that another thread has, or 0. */
static uint64_t run_obstacles(us_marker *command)
{
    us_stream *driven = NULL;
    uint64_t theirs = 0;
    lock();
    while (!has_ended(command) && !theirs) {
        us_marker *obstacle = first_obstacle(command);
        bool ours = driven && driven == obstacle->stream;
        if (driven && !ours)
            us_pool_post(&driven->task);
        if (ours || us_pool_withdraw(&obstacle->stream->task)) {
            driven = step(obstacle->stream);
        } else {
            driven = NULL;
            theirs = obstacle->number;
        }
    }
    if (driven)
        us_pool_post(&driven->task);
    unlock();
    return theirs;
}

static void sleep_until_ended(us_marker *command)
{
    lock();
    command->has_sleeper = true;
    while (!has_ended(command))
        pthread_cond_wait(&command->stream->command_ended, &streams_lock);
    unlock();
}

static void wait_for(us_marker *command)
{
    us_pool_enter();
    for (bool making_headway = true; making_headway && !has_ended(command);) {
        uint64_t news = us_pool_news();
        uint64_t obstacle = run_obstacles(command);
        making_headway = obstacle && (us_pool_assist(obstacle) || us_pool_await_news(news));
    }
    us_pool_leave();
    if (!has_ended(command))
        sleep_until_ended(command);
}

/* The program has seen the failure, so what it submits from now on starts afresh. */
static void forgive(const us_marker *command)
{
    us_stream *stream = command->stream;
    lock();
    if (command->number >= stream->failed_from)
        stream->failed_until = us_min(stream->failed_until, last_number);
    settle(stream);
    unlock();
}

ur_result_t us_marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    if (how == US_SYNC_WAIT && !has_ended(marker))
        wait_for(marker);
    *status = atomic_load_explicit(&marker->status, memory_order_acquire);
    if (*status != UR_EVENT_STATUS_COMPLETE || !is_failure(&marker->outcome))
        return UR_RESULT_SUCCESS;

    if (how == US_SYNC_WAIT)
        forgive(marker);
    const outcome *failure = &marker->outcome;
    if (how != US_SYNC_PEEK && failure->cause)
        us_core->fail(failure->result, 0, "%s", failure->cause);
    return failure->result;
}

ur_result_t us_marker_times(us_marker *marker, uint64_t *start, uint64_t *end)
{
    *start = marker->start;
    *end = marker->end;
    return UR_RESULT_SUCCESS;
}

static bool has_succeeded(const us_marker *command)
{
    return has_ended(command) && !is_failure(&command->outcome);
}

static bool may_run_at_once(us_stream *stream, const us_work *work, const us_action *action)
{
    if (!atomic_load_explicit(&stream->idle, memory_order_acquire))
        return false;
    for (uint32_t i = 0; i < work->wait_count; i++)
        if (!has_succeeded(work->waits[i]))
            return false;
    return us_action_is_brief(action);
}

static us_marker *new_command(us_stream *stream, const us_work *work, const us_action *action,
                              unsigned references)
{
    size_t head =
        us_round_up(sizeof(us_marker) + work->wait_count * sizeof(us_marker *), US_ARGS_ALIGN);
    us_marker *command = malloc(head + us_action_borrowed_size(action));
    if (!command)
        return NULL;
    *command = (us_marker){.references = references,
                           .status = UR_EVENT_STATUS_SUBMITTED,
                           .stream = stream,
                           .timed = work->timed,
                           .action = *action};
    us_action_keep(&command->action, (char *)command + head);
    stream->references++;
    for (uint32_t i = 0; i < work->wait_count; i++) {
        if (has_succeeded(work->waits[i]))
            continue;
        work->waits[i]->references++;
        command->waits[command->wait_count++] = work->waits[i];
    }
    return command;
}

static ur_result_t run_at_once(us_stream *stream, const us_work *work, us_action *action,
                               us_marker **done)
{
    us_marker *marker = done && work->timed ? new_command(stream, work, action, 1) : &ran_at_once;
    if (!marker)
        return us_core_no_memory("a command");

    us_log log = {0};
    if (marker->timed)
        marker->start = us_nanoseconds();
    ur_result_t result = us_action_run(action, 0, 0, &log);
    if (marker->timed) {
        marker->end = us_nanoseconds();
        marker->status = UR_EVENT_STATUS_COMPLETE;
    }
    if (result != UR_RESULT_SUCCESS)
        us_marker_release(marker);
    else if (done)
        *done = marker;
    return us_core_report(result, &log);
}

ur_result_t us_stream_submit(us_stream *stream, const us_work *work, us_marker **done)
{
    us_action action;
    ur_result_t result = us_action_prepare(work, &action);
    if (result != UR_RESULT_SUCCESS)
        return result;
    if (may_run_at_once(stream, work, &action))
        return run_at_once(stream, work, &action, done);

    us_marker *command = new_command(stream, work, &action, done ? 2 : 1);
    if (!command)
        return us_core_no_memory("a command");
    if (done)
        *done = command;
    lock();
    append(stream, command);
    unlock();
    return UR_RESULT_SUCCESS;
}

/* The threads that ran these commands stayed with the parent, and so do their results. */
static void fail_commands_in_child(void)
{
    static const outcome forked = {UR_RESULT_ERROR_INVALID_OPERATION,
                                   "the command was in flight when the process forked"};
    while (busy_streams) {
        us_stream *stream = busy_streams;
        stream->parked_on = NULL;
        pthread_cond_init(&stream->command_ended, NULL);
        inherit(&stream->first->outcome, &forked);
        us_marker *command = retire(stream);
        while (command->wait_count)
            us_marker_release(command->waits[--command->wait_count]);
        us_marker_release(command);
    }
    unlock();
}

void us_streams_watch_fork(void)
{
    us_pool_seats(); /* registers the pool's handlers first, which gives the lock order */
    pthread_atfork(lock, unlock, fail_commands_in_child);
}

ur_result_t us_stream_create(us_unit *unit, const us_stream_request *request, us_stream **out)
{
    (void)unit;
    us_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return us_core_no_memory("a queue");
    *stream = (us_stream){.task.run = drive,
                          .references = 1,
                          .idle = true,
                          .max_threads = request->compute_units,
                          .command_ended = PTHREAD_COND_INITIALIZER};
    *out = stream;
    return UR_RESULT_SUCCESS;
}

void us_stream_destroy(us_stream *stream)
{
    release_stream(stream);
}
