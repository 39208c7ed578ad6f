#include "tools/job.h"

#include "simulator/config/conclusion.h"
#include "support/options.h"
#include "support/run_folder.h"
#include "support/sycl_release.h"
#include "tools/dpcpp.h"
#include "tools/environment.h"
#include "tools/tool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_NOTE "output"
#define UNSTARTED_NOTE "unstarted"

enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };

static sigset_t caught, original_mask;
static struct sigaction original_child_action;

void us_job_catch_signals(void)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,  SIGUSR2,
                                  SIGALRM, SIGTERM, SIGCHLD, SIGXCPU, SIGWINCH, SIGPIPE};
    sigemptyset(&caught);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(&caught, signals[i]);
    for (int real_time = SIGRTMIN; real_time <= SIGRTMAX; real_time++)
        sigaddset(&caught, real_time);
    sigprocmask(SIG_BLOCK, &caught, &original_mask);
    /* If whoever started us ignores children, the exit status would be lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);
}

typedef struct {
    char text[PATH_MAX];
} note_path;

static note_path path_of(const us_job *job, const char *note)
{
    note_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", job->folder, note);
    return path;
}

static bool has_note(const us_job *job, const char *note)
{
    return access(path_of(job, note).text, F_OK) == 0;
}

static bool has_findings(const us_job *job)
{
    struct stat status;
    return stat(path_of(job, US_FINDINGS_FILE).text, &status) == 0 && status.st_size > 0;
}

static bool go_to_background(const us_job *job)
{
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int output = open(path_of(job, OUTPUT_NOTE).text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return setpgid(0, 0) == 0 && input >= 0 && output >= 0 && dup2(input, STDIN_FILENO) >= 0 &&
           dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0;
}

static _Noreturn void become_command(const us_job *job, bool background)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that the launcher cannot pass on */
    sigaction(SIGCHLD, &original_child_action, NULL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);

    int status = EXIT_FAILURE;
    if (background && !go_to_background(job)) {
        us_error("cannot keep the output in %s: %s", job->folder, strerror(errno));
    } else if (us_environment_enter(job->folder)) {
        execvp(job->command[0], job->command);
        status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
        us_error("cannot run %s: %s", job->command[0], strerror(errno));
    }
    us_run_note(UNSTARTED_NOTE);
    _exit(status);
}

static bool make_folder(us_job *job, const char *parent)
{
    return parent && *parent == '/' && !strpbrk(parent, US_LIST_SEPARATORS) &&
           snprintf(job->folder, sizeof job->folder, "%s/understudy-XXXXXX", parent) <
               (int)sizeof job->folder &&
           mkdtemp(job->folder);
}

bool us_job_start(us_job *job, char *const *command, bool background)
{
    *job = (us_job){.command = command};
    if (!make_folder(job, getenv("TMPDIR")) && !make_folder(job, "/tmp")) {
        us_error("cannot make a folder in TMPDIR or /tmp: %s", strerror(errno));
        return false;
    }
    job->pid = fork();
    if (job->pid == 0)
        become_command(job, background);
    if (job->pid < 0) {
        us_error("cannot start a process: %s", strerror(errno));
        us_job_discard(job);
        return false;
    }
    if (background)
        setpgid(job->pid, job->pid); /* in both, since either may be first */
    return true;
}

us_job_event us_job_next_event(us_job *jobs, size_t count)
{
    for (;;) {
        for (us_job *job = jobs; job < jobs + count; job++) {
            if (job->pid && waitpid(job->pid, &job->wait_status, WNOHANG) > 0) {
                job->pid = 0;
                return (us_job_event){.ended = job};
            }
        }
        siginfo_t info;
        int number = sigwaitinfo(&caught, &info);
        /* A hang-up may go to the session's leader alone. */
        if (number > 0 && number != SIGCHLD)
            return (us_job_event){
                .signal = number,
                .from_terminal = info.si_code == SI_KERNEL &&
                                 (number == SIGINT || number == SIGQUIT || number == SIGWINCH)};
    }
}

bool us_job_passed(const us_job *job)
{
    return job->wait_status == 0 && !has_findings(job) && !has_note(job, US_RUN_REFUSED);
}

void us_job_print_output(const us_job *job)
{
    FILE *output = fopen(path_of(job, OUTPUT_NOTE).text, "re");
    if (!output)
        return;
    char block[BUFSIZ];
    for (size_t size = sizeof block; size == sizeof block;) {
        size = fread(block, 1, sizeof block, output);
        fwrite(block, 1, size, stderr);
    }
    fclose(output);
}

static int own_status(const us_job *job)
{
    return WIFSIGNALED(job->wait_status) ? -WTERMSIG(job->wait_status)
                                         : WEXITSTATUS(job->wait_status);
}

/* The dynamic linker ends a program of another oneAPI release with one of these two statuses. */
static void explain_disuse(const us_job *job, int status)
{
    us_log log = {0};
    char libsycl[PATH_MAX];
    if ((status == EXIT_FAILURE || status == EXIT_NOT_FOUND) &&
        (us_dpcpp_of_command(job->command, libsycl) || us_dpcpp_of_environment(libsycl)) &&
        !us_sycl_release_check(libsycl, &log))
        us_log_error(&log, status);
    us_warn("no process used Understudy, so nothing ran on it and nothing was checked");
}

int us_job_conclude(const us_job *job)
{
    int status = own_status(job);
    if (has_note(job, UNSTARTED_NOTE))
        return status;
    if (has_note(job, US_RUN_REFUSED))
        status = status > 0 ? status : EXIT_FAILURE;
    else if (!has_note(job, US_RUN_USED) && !has_findings(job))
        explain_disuse(job, status);

    us_log log = {0};
    size_t findings = 0;
    if (!us_run_conclude(job->folder, us_option_text(US_OPTION_REPORT), &findings, &log))
        status = us_log_error(&log, status ? status : EXIT_FAILURE);
    /* A crash may follow from a finding, but a shell must still see that it was interrupted. */
    bool interrupted = status == -SIGINT || status == -SIGTERM || status == -SIGHUP;
    return findings && !interrupted ? US_FINDINGS_STATUS : status;
}

void us_job_discard(us_job *job)
{
    DIR *folder = opendir(job->folder);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            unlink(path_of(job, entry->d_name).text);
        closedir(folder);
    }
    rmdir(job->folder);
    job->pid = 0;
}

int us_die_by(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    prctl(PR_SET_DUMPABLE, 0); /* the core that matters is the command's */
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return EXIT_SIGNAL + signal_number;
}
