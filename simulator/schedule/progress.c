#include "simulator/schedule/progress.h"

#include "simulator/finding.h"
#include "simulator/report/findings.h"
#include "simulator/run/launch.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/schedule/standstill.h"
#include "simulator/state.h"
#include "support/thread.h"

#include <time.h>

/* Idleness starts what a seed has held back, which spoils a replay, so it takes longer there. */
enum { TICK_MS = 250, IDLE_TICKS = 3, SEEDED_IDLE_TICKS = 8, QUEUES_SHOWN = 32 };

static bool started;

static const us_command *blocker_of(const us_command *command)
{
    const us_command *other = NULL;
    TAILQ_FOREACH (other, us_scheduler_unfinished(), in_unfinished)
        for (const us_edge *edge = other->successors; edge; edge = edge->next)
            if (edge->to == command)
                return other;
    return NULL;
}

static void describe_command(us_log *log, const char *prefix, const us_command *command)
{
    if (command->stream)
        us_findings_name_actor(log, prefix, &command->actor);
    else
        us_log_add(log, "%s%s", prefix, command->actor.what);
}

/* The oldest unfinished command of each queue, and what holds it. */
static void describe_queues(us_log *log)
{
    const us_stream *shown[QUEUES_SHOWN];
    size_t count = 0;
    const us_command *command = NULL;
    TAILQ_FOREACH (command, us_scheduler_unfinished(), in_unfinished) {
        bool known = !command->stream || count == QUEUES_SHOWN;
        for (size_t i = 0; i < count; i++)
            known |= shown[i] == command->stream;
        if (known)
            continue;
        shown[count++] = command->stream;
        const us_command *blocker = blocker_of(command);
        describe_command(log,
                         blocker ? "held: " : "spinning on memory that nothing changes: ", command);
        if (blocker)
            describe_command(log, "  which waits for ", blocker);
        const us_command *next = TAILQ_NEXT(command, in_stream);
        if (next && next->task)
            describe_command(log, "  ahead of ", next);
    }
}

static bool anything_runs(void)
{
    const us_command *command = NULL;
    TAILQ_FOREACH (command, us_scheduler_unfinished(), in_unfinished)
        if (command->state == US_RUNNING)
            return true;
    return false;
}

static void report_if_stuck(uint64_t activity)
{
    us_log held = {0};
    us_log queues = {0};
    if (us_sim.host.describe_held)
        us_sim.host.describe_held(&held);
    us_sim_lock();
    bool has_work = held.length || !TAILQ_EMPTY(us_scheduler_unfinished());
    bool running = anything_runs();
    us_sim_unlock();
    bool stuck = has_work && us_process_stands_still(running);

    us_sim_lock();
    if (stuck && activity == us_scheduler_activity()) {
        describe_queues(&queues);
        if (held.length)
            us_log_add(&queues, "%.*s", (int)held.length - 1, held.text);
        us_report(&(us_finding){.kind = US_FINDING_NO_PROGRESS,
                                .summary = "every thread waits, and no command can end",
                                .detail = queues.text});
        us_findings_finish();
    }
    us_sim_unlock();
    us_log_free(&queues);
    us_log_free(&held);
}

static void *watch(void *unused)
{
    (void)unused;
    const unsigned idle_ticks = us_sim.settings.seed ? SEEDED_IDLE_TICKS : IDLE_TICKS;
    uint64_t activity = 0;
    for (unsigned quiet_ticks = 0;;) {
        nanosleep(&(struct timespec){0, TICK_MS * 1000000L}, NULL);
        us_sim_lock();
        quiet_ticks =
            activity == us_scheduler_activity() && !us_launch_is_compiling() ? quiet_ticks + 1 : 0;
        activity = us_scheduler_activity();
        us_scheduler_nudge(quiet_ticks >= idle_ticks);
        us_sim_unlock();
        if (US_CHECKING(NO_PROGRESS) && quiet_ticks > idle_ticks && quiet_ticks % idle_ticks == 1)
            report_if_stuck(activity);
    }
    return NULL;
}

void us_watchdog_start(void)
{
    if (!started)
        started = us_thread_start("us-sim-watch", watch, NULL);
}

void us_watchdog_after_fork(void)
{
    started = false;
}
