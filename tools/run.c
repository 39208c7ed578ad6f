#include "simulator/config/settings.h"
#include "support/numbers.h"
#include "support/run_folder.h"
#include "tools/commands.h"
#include "tools/environment.h"
#include "tools/job.h"
#include "tools/survey.h"

#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Nobody may believe that a run was checked when it was not. */
static void warn_of_idle_options(void)
{
    static const us_option_id simulator_options[] = {
        US_OPTION_DEVICES, US_OPTION_MACHINE, US_OPTION_CHECK,   US_OPTION_SEED,
        US_OPTION_EXPLORE, US_OPTION_FAIL,    US_OPTION_SUPPRESS};
    for (size_t i = 0; !us_option_simulated() && i < US_COUNT(simulator_options); i++)
        if (us_option_text(simulator_options[i]))
            us_warn("--%s is for the simulator, which this run does not use",
                    us_options[simulator_options[i]].option);
}

/* The CPU and the simulator can always start, and are not worth the time. */
static bool backend_can_start(us_log *log)
{
    const char *backend = us_option_backend();
    if (!backend || strcmp(backend, "cpu") == 0 || strcmp(backend, "sim") == 0)
        return true;
    return us_survey_probe(NULL, log);
}

static int run_once(char *const *command)
{
    us_job job;
    if (!us_job_start(&job, command, false))
        return EXIT_FAILURE;
    for (us_job_event event; !(event = us_job_next_event(&job, 1)).ended;)
        if (!event.from_terminal)
            kill(job.pid, event.signal);
    int status = us_job_conclude(&job);
    us_job_discard(&job);
    return status;
}

int us_command_run(int argc, char **argv)
{
    int status = 0;
    const us_syntax syntax = {.takes_options = true, .takes_command = true};
    if (!us_arguments_parse(argc, argv, &syntax, &status))
        return status;
    if (optind == argc)
        return us_usage_error("run needs a command, as in: understudy run --devices 4 -- ./app");

    us_log log = {0};
    if (!us_settings_check(&log))
        return us_log_error(&log, US_EXIT_USAGE);
    warn_of_idle_options();
    us_job_catch_signals();
    if (!backend_can_start(&log))
        return us_log_error(&log, EXIT_FAILURE);
    us_log_free(&log);
    if (!us_environment_settle_files())
        return US_EXIT_USAGE;
    us_run_note(US_RUN_USED); /* an outer launcher leaves that judgement to this one */

    status =
        us_option_text(US_OPTION_EXPLORE) ? us_explore(argv + optind) : run_once(argv + optind);
    return status < 0 ? us_die_by(-status) : status;
}
