/* explore.c: runs the command under many seeds, one per processor at a time.
 *
 * After a failure the runs with lower seeds still finish, so that the seed reported is the lowest
 * that fails, however the runs were timed. */
#include "support/numbers.h"
#include "support/options.h"
#include "tools/job.h"
#include "tools/tool.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PARALLEL = 64 };

typedef struct {
    char *const *command;
    uint64_t first_seed, runs, started, passed;
    size_t slots, running;
    us_job jobs[MAX_PARALLEL];
    uint64_t run_of[MAX_PARALLEL]; /* from 0 */
    us_job kept;                   /* the earliest failure, or else the latest success */
    uint64_t failed_run;           /* UINT64_MAX if none */
    int stop_status;               /* not 0 after a signal or an error of our own */
} exploration;

static void set_seed(uint64_t seed)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, seed);
    setenv(us_options[US_OPTION_SEED].variable, text, 1);
}

static void kill_runs_from(const exploration *e, uint64_t run)
{
    for (size_t i = 0; i < e->slots; i++)
        if (e->jobs[i].pid && e->run_of[i] >= run)
            kill(-e->jobs[i].pid, SIGKILL);
}

static void stop(exploration *e, int status)
{
    e->stop_status = status;
    kill_runs_from(e, 0);
}

static void fill_slots(exploration *e)
{
    for (size_t i = 0; i < e->slots; i++) {
        if (e->jobs[i].pid || e->started == e->runs || e->failed_run != UINT64_MAX ||
            e->stop_status)
            continue;
        e->run_of[i] = e->started++;
        set_seed(e->first_seed + e->run_of[i]);
        if (us_job_start(&e->jobs[i], e->command, true))
            e->running++;
        else
            stop(e, EXIT_FAILURE);
    }
}

static void take_result(exploration *e, us_job *job)
{
    uint64_t run = e->run_of[job - e->jobs];
    bool passed = us_job_passed(job);
    e->running--;
    e->passed += passed;
    if (passed ? e->failed_run != UINT64_MAX : run > e->failed_run) {
        us_job_discard(job);
        return;
    }
    if (e->kept.command)
        us_job_discard(&e->kept);
    e->kept = *job;
    if (!passed) {
        e->failed_run = run;
        kill_runs_from(e, run);
    }
}

static void run_all(exploration *e)
{
    bool live = isatty(STDERR_FILENO);
    for (fill_slots(e); e->running; fill_slots(e)) {
        if (live)
            fprintf(stderr, "\runderstudy: %" PRIu64 " of %" PRIu64 " seeds passed", e->passed,
                    e->runs);
        us_job_event event = us_job_next_event(e->jobs, e->slots);
        uint64_t tenths = e->passed * 10 / e->runs;
        if (event.ended)
            take_result(e, event.ended);
        else if (event.signal != SIGWINCH)
            stop(e, -event.signal);
        if (!live && e->passed < e->runs && e->passed * 10 / e->runs > tenths)
            fprintf(stderr, "understudy: %" PRIu64 " of %" PRIu64 " seeds passed\n", e->passed,
                    e->runs);
    }
    if (live)
        fputs("\r\033[K", stderr);
}

static void print_shell_word(FILE *out, const char *word)
{
    bool plain = *word;
    for (const char *c = word; *c; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("%+,-./:=@_", *c));
    fputs(plain ? " " : " '", out);
    for (const char *c = word; *c; c++)
        fprintf(out, *c == '\'' ? "'\\'%c" : "%c", *c);
    fputs(plain ? "" : "'", out);
}

static void print_replay(const exploration *e, const char *timeline)
{
    set_seed(e->first_seed + e->failed_run);
    fprintf(stderr, "understudy: seed %s failed; replay it with:\n ",
            us_option_text(US_OPTION_SEED));
    print_shell_word(stderr, program_invocation_name);
    print_shell_word(stderr, "run");
    for (us_option_id id = 0; id < US_OPTION_COUNT; id++) {
        const char *value = id == US_OPTION_TIMELINE ? timeline : us_option_text(id);
        bool is_switch = !*us_options[id].argument;
        if (!value || id == US_OPTION_EXPLORE || (is_switch && !us_option_switch(id)))
            continue;
        fprintf(stderr, " --%s", us_options[id].option);
        if (!is_switch)
            print_shell_word(stderr, value);
    }
    print_shell_word(stderr, "--");
    for (char *const *word = e->command; *word; word++)
        print_shell_word(stderr, *word);
    fputc('\n', stderr);
}

static int conclude(const exploration *e, const char *timeline)
{
    if (e->stop_status)
        return e->stop_status;
    if (e->failed_run == UINT64_MAX) {
        fprintf(stderr, "understudy: all %" PRIu64 " seeds passed\n", e->runs);
        return us_job_conclude(&e->kept);
    }
    us_job_print_output(&e->kept);
    int status = us_job_conclude(&e->kept);
    print_replay(e, timeline);
    return status;
}

int us_explore(char *const *command)
{
    static exploration e;
    cpu_set_t processors;
    e.command = command;
    e.first_seed = us_option_number(US_OPTION_SEED, 1);
    e.runs = us_option_number(US_OPTION_EXPLORE, 1);
    e.failed_run = UINT64_MAX;
    e.slots = sched_getaffinity(0, sizeof processors, &processors) == 0
                  ? us_min(CPU_COUNT(&processors), MAX_PARALLEL)
                  : MAX_PARALLEL;

    /* A picture of all runs at once would be of no use, so it is left to the replay. */
    const char *asked = us_option_text(US_OPTION_TIMELINE);
    char *timeline = asked ? strdup(asked) : NULL;
    unsetenv(us_options[US_OPTION_TIMELINE].variable);

    run_all(&e);
    int status = conclude(&e, timeline);
    if (e.kept.command)
        us_job_discard(&e.kept);
    free(timeline);
    return status;
}
