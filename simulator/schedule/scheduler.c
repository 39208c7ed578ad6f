#include "simulator/schedule/scheduler.h"

#include "simulator/hazard/plain_memory.h"
#include "simulator/hazard/races.h"
#include "simulator/memory/memory.h"
#include "simulator/run/launch.h"
#include "simulator/run/transfer.h"
#include "simulator/schedule/stream.h"
#include "simulator/state.h"
#include "support/clock.h"
#include "support/thread.h"

#include <stdlib.h>
#include <time.h>

enum {
    NS_PER_S = 1000000000,
    PATIENCE_MS = 100,
    SEEDED_PATIENCE_MS = 2000, /* overtaking spoils a replay */
    BACKLOG_LIMIT = 256,       /* unfinished commands, past which a submission waits */
    EAGERNESS_STEPS = 8,
};

static struct {
    pthread_cond_t progress, work; /* for the host's threads, and for ours */
    us_command_list unfinished, ready;
    us_command_list ending; /* with nothing to run; a list, so that long chains need no recursion */
    uint64_t unfinished_count, ready_count, activity;
    us_command *current; /* running, and not overdue */
    unsigned threads, busy_threads;
    /* With a seed, a command starts only for one of these. */
    uint64_t awaited, credits;
    uint64_t draws;
} scheduler = {
    .progress = PTHREAD_COND_INITIALIZER,
    .work = PTHREAD_COND_INITIALIZER,
    .unfinished = TAILQ_HEAD_INITIALIZER(scheduler.unfinished),
    .ready = TAILQ_HEAD_INITIALIZER(scheduler.ready),
    .ending = TAILQ_HEAD_INITIALIZER(scheduler.ending),
};

const us_command_list *us_scheduler_unfinished(void)
{
    return &scheduler.unfinished;
}

uint64_t us_scheduler_oldest_unfinished(void)
{
    const us_command *oldest = TAILQ_FIRST(&scheduler.unfinished);
    return oldest ? oldest->actor.number : US_NEVER;
}

uint64_t us_scheduler_activity(void)
{
    return scheduler.activity;
}

static uint64_t draw(uint64_t bound)
{
    return us_seeded(++scheduler.draws) % bound;
}

static void inherit(us_command *to, const us_command *from, bool implicit)
{
    us_clock_follow(&to->moment.before, &from->moment);
    if (from->failure && !(implicit && from->failure->returned))
        us_failure_share(&to->failure, from->failure);
}

static void unblock(us_command *command)
{
    if (--command->blockers)
        return;
    command->state = US_READY;
    if (!command->task || command->task->kind == US_WORK_NONE || command->failure) {
        TAILQ_INSERT_TAIL(&scheduler.ending, command, in_ready);
        return;
    }
    us_command *older = TAILQ_LAST(&scheduler.ready, us_command_list);
    while (older && older->actor.number > command->actor.number)
        older = TAILQ_PREV(older, us_command_list, in_ready);
    if (older)
        TAILQ_INSERT_AFTER(&scheduler.ready, older, command, in_ready);
    else
        TAILQ_INSERT_HEAD(&scheduler.ready, command, in_ready);
    scheduler.ready_count++;
}

static void end(us_command *command)
{
    command->end_ns = us_nanoseconds();
    if (command->state != US_RUNNING)
        command->start_ns = command->end_ns;
    us_races_follow_signals(command);
    us_moment_end(&command->moment);
    us_races_command_ended(command);
    command->state = US_ENDED;
    us_command_drop_task(command);
    us_stream_command_ended(command);
    for (us_edge *edge = NULL; (edge = command->successors); free(edge)) {
        command->successors = edge->next;
        inherit(edge->to, command, edge->implicit);
        unblock(edge->to);
    }
    TAILQ_REMOVE(&scheduler.unfinished, command, in_unfinished);
    scheduler.unfinished_count--;
    scheduler.activity++;
    scheduler.awaited -= command->waiters;
    us_command_release(command);
}

static void end_what_is_due(void)
{
    for (us_command *command = NULL; (command = TAILQ_FIRST(&scheduler.ending));) {
        TAILQ_REMOVE(&scheduler.ending, command, in_ready);
        end(command);
    }
    us_races_retire();
    us_memory_reclaim(us_scheduler_oldest_unfinished());
    pthread_cond_broadcast(&scheduler.progress);
}

static uint64_t overdue_at(const us_command *command)
{
    uint64_t patience_ms = us_sim.settings.seed ? SEEDED_PATIENCE_MS : PATIENCE_MS;
    return command->start_ns + (command->only_waits ? 1 : patience_ms) * 1000000;
}

static bool can_start(void)
{
    if (scheduler.current && us_nanoseconds() >= overdue_at(scheduler.current)) {
        scheduler.current->was_overdue = true;
        scheduler.current = NULL;
    }
    if (!scheduler.ready_count && !scheduler.current)
        scheduler.credits = 0;
    return scheduler.ready_count && !scheduler.current &&
           (!us_sim.settings.seed || scheduler.awaited || scheduler.credits);
}

static void run_one(void)
{
    us_command *command = TAILQ_FIRST(&scheduler.ready);
    for (uint64_t skip = us_sim.settings.seed ? draw(scheduler.ready_count) : 0; skip; skip--)
        command = TAILQ_NEXT(command, in_ready);
    TAILQ_REMOVE(&scheduler.ready, command, in_ready);
    scheduler.ready_count--;
    scheduler.credits -= scheduler.credits > 0;
    scheduler.current = command;
    command->state = US_RUNNING;
    command->start_ns = us_nanoseconds();
    us_plain_memory_before_run(command);
    us_sim_unlock();

    us_log cause = {0};
    ur_result_t result = UR_RESULT_SUCCESS;
    if (command->task->kind == US_WORK_LAUNCH)
        result = us_launch_run(command, &cause);
    else
        us_transfer_run(command);

    us_sim_lock();
    if (result != UR_RESULT_SUCCESS)
        us_command_fail(command, result, &cause);
    us_log_free(&cause);
    if (scheduler.current == command)
        scheduler.current = NULL;
    end(command);
    end_what_is_due();
}

static void *executor(void *unused)
{
    (void)unused;
    us_sim_lock();
    for (;;) {
        while (!can_start())
            pthread_cond_wait(&scheduler.work, &us_sim.lock);
        scheduler.busy_threads++;
        run_one();
        scheduler.busy_threads--;
    }
    return NULL;
}

/* Sees to it that a thread starts what can be started. */
static void dispatch(void)
{
    while (can_start()) {
        if (scheduler.threads > scheduler.busy_threads) {
            pthread_cond_signal(&scheduler.work);
            return;
        }
        if (us_thread_start("us-sim-run", executor, NULL)) {
            scheduler.threads++;
            return;
        }
        run_one();
    }
}

/* Such a command is over sooner than another thread could wake. */
static bool is_brief(const us_command *command)
{
    if (command->task && command->task->kind == US_WORK_LAUNCH)
        return us_cpu_is_brief(&command->task->launch);
    return us_transfer_is_brief(command);
}

/* Waits for one step of the schedule. False if there is none to expect soon. */
static bool step(void)
{
    if (can_start() && !us_sim.settings.seed && is_brief(TAILQ_FIRST(&scheduler.ready))) {
        run_one();
        dispatch();
        return true;
    }
    dispatch();
    if (!can_start() && !scheduler.current)
        return false;
    uint64_t deadline = scheduler.current ? overdue_at(scheduler.current)
                                          : us_nanoseconds() + (uint64_t)PATIENCE_MS * 1000000;
    pthread_cond_clockwait(
        &scheduler.progress, &us_sim.lock, CLOCK_MONOTONIC,
        &(struct timespec){(time_t)(deadline / NS_PER_S), (long)(deadline % NS_PER_S)});
    return true;
}

void us_scheduler_enter(us_command *command)
{
    command->actor.number = ++us_sim.submitted;
    command->moment.before.host_time = ++us_sim.host_time;
    command->references++;
    command->blockers = 1;
    TAILQ_INSERT_TAIL(&scheduler.unfinished, command, in_unfinished);
    scheduler.unfinished_count++;
    scheduler.activity++;
}

void us_scheduler_add_edge(us_command *from, us_command *to, bool implicit)
{
    if (from->state == US_ENDED) {
        inherit(to, from, implicit);
        return;
    }
    us_edge *edge = malloc(sizeof *edge);
    if (!edge) {
        us_command_fail(to, UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, &(us_log){0});
        return;
    }
    *edge = (us_edge){to, implicit, from->successors};
    from->successors = edge;
    to->blockers++;
}

void us_scheduler_commit(us_command *command)
{
    unblock(command);
    if (!TAILQ_EMPTY(&scheduler.ending))
        end_what_is_due();
}

void us_scheduler_pace(us_command *command, bool early)
{
    bool backlog = scheduler.unfinished_count > BACKLOG_LIMIT;
    if (us_sim.settings.seed) {
        /* Each seed has its own eagerness, down to running nothing until the host waits. */
        uint64_t eagerness = us_seeded(0) % EAGERNESS_STEPS;
        scheduler.credits += backlog ? BACKLOG_LIMIT / 2 : 0;
        while (draw(EAGERNESS_STEPS + 2) < eagerness)
            scheduler.credits++;
        while (step()) {
        }
    } else if (early || backlog || is_brief(command)) {
        bool must_wait = early || backlog;
        while (command->state != US_ENDED &&
               (must_wait || (can_start() && TAILQ_FIRST(&scheduler.ready) == command)) && step()) {
        }
    }
    dispatch();
}

void us_scheduler_await(us_command *command, bool blocking)
{
    if (command->state == US_ENDED)
        return;
    command->waiters++;
    scheduler.awaited++;
    while (command->state != US_ENDED) {
        if (step())
            continue;
        if (!blocking)
            break;
        pthread_cond_wait(&scheduler.progress, &us_sim.lock);
    }
    command->waiters--;
    scheduler.awaited -= command->state != US_ENDED;
}

void us_scheduler_drain(void)
{
    scheduler.awaited++;
    while (step()) {
    }
    scheduler.awaited--;
}

void us_scheduler_nudge(bool idle)
{
    if (idle)
        scheduler.credits = scheduler.unfinished_count;
    dispatch();
}

void us_scheduler_after_fork(void)
{
    pthread_cond_init(&scheduler.progress, NULL);
    pthread_cond_init(&scheduler.work, NULL);
    scheduler.threads = scheduler.busy_threads = 0;
    scheduler.ready_count = scheduler.awaited = scheduler.credits = 0;
    scheduler.current = NULL;
    TAILQ_INIT(&scheduler.ready);
    us_command *command = NULL;
    TAILQ_FOREACH (command, &scheduler.unfinished, in_unfinished) {
        us_log cause = {0};
        us_log_add(&cause, "the command was submitted before a fork, and runs in the parent only");
        us_command_fail(command, UR_RESULT_ERROR_INVALID_OPERATION, &cause);
        command->waiters = 0;
        command->internal = true;
        if (command->state != US_WAITING)
            TAILQ_INSERT_TAIL(&scheduler.ending, command, in_ready);
    }
    end_what_is_due();
}
