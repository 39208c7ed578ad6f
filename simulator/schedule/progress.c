#include "simulator/schedule/progress.h"

#include "simulator/finding.h"
#include "simulator/report/findings.h"
#include "simulator/report/symbols.h"
#include "simulator/run/launch.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/schedule/standstill.h"
#include "simulator/state.h"
#include "support/numbers.h"
#include "support/thread.h"

#include <time.h>

/* Idleness starts what a seed has held back, which spoils a replay, so it takes longer there. */
enum {
    TICK_MS = 250,
    IDLE_TICKS = 3,
    SEEDED_IDLE_TICKS = 8,
    QUEUES_SHOWN = 32,
    THREADS_SAMPLED = 64
};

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

/* Names where threads wait, a SYCL call first. Returns whether there is such a call: libsycl keeps
 * host tasks, and what depends on them, to itself. */
static bool add_waits(us_finding *finding)
{
    us_origin *stacks[THREADS_SAMPLED];
    size_t count = us_standstill_stacks(stacks, THREADS_SAMPLED);
    bool in_sycl = false;
    for (us_activity wanted = US_IN_SYCL_CALL; wanted != US_IN_NO_USER_CODE; wanted--) {
        for (size_t i = 0; i < count && finding->access_count < US_COUNT(finding->accesses); i++) {
            if (us_origin_activity(stacks[i]) != wanted)
                continue;
            in_sycl |= wanted == US_IN_SYCL_CALL;
            finding->accesses[finding->access_count++] =
                (us_access){.verb = "wait", .origin = stacks[i]};
        }
    }
    return in_sycl;
}

/* Returns whether the process stands still, which is final. */
static bool report_if_stuck(uint64_t activity)
{
    us_sim_lock();
    bool running = anything_runs();
    us_sim_unlock();
    if (!us_process_stands_still(running))
        return false;

    us_finding finding = {.kind = US_FINDING_NO_PROGRESS,
                          .summary = "every thread waits, and no command can end"};
    us_log queues = {0};
    if (us_sim.host.describe_held)
        us_sim.host.describe_held(&queues);
    bool in_sycl = add_waits(&finding);
    us_sim_lock();
    describe_queues(&queues);
    if (in_sycl && !queues.length)
        us_log_add(&queues,
                   "the devices are idle, so a host task or a host accessor holds the work");
    if (queues.length && activity == us_scheduler_activity()) {
        finding.detail = queues.text;
        us_report(&finding);
        us_findings_finish();
    }
    us_sim_unlock();
    us_log_free(&queues);
    return true;
}

static void *watch(void *unused)
{
    (void)unused;
    const unsigned idle_ticks = us_sim.settings.seed ? SEEDED_IDLE_TICKS : IDLE_TICKS;
    uint64_t activity = 0;
    uint64_t judged = US_NEVER;
    for (unsigned quiet_ticks = 0;;) {
        nanosleep(&(struct timespec){0, TICK_MS * 1000000L}, NULL);
        us_sim_lock();
        quiet_ticks =
            activity == us_scheduler_activity() && !us_launch_is_compiling() ? quiet_ticks + 1 : 0;
        activity = us_scheduler_activity();
        us_scheduler_nudge(quiet_ticks >= idle_ticks);
        us_sim_unlock();
        if (US_CHECKING(NO_PROGRESS) && quiet_ticks > idle_ticks && quiet_ticks % idle_ticks == 1 &&
            judged != activity && report_if_stuck(activity))
            judged = activity;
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
