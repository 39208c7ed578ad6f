/* job.h: one run of the user's command, with the folder through which its processes report. */
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    char *const *command;
    char folder[PATH_MAX - NAME_MAX - 1];
    pid_t pid;       /* 0 unless it is running */
    int wait_status; /* once it has ended */
} us_job;

/* Holds back the signals that us_job_next_event delivers. Call it before the first start. */
void us_job_catch_signals(void);

/* A `background` job leads a process group, reads nothing, and keeps its output for
 * us_job_print_output. On failure an error has been printed, and there is nothing to discard. */
bool us_job_start(us_job *job, char *const *command, bool background);

typedef struct {
    us_job *ended; /* or NULL: then the launcher got a signal */
    int signal;
    bool from_terminal; /* so the whole foreground process group got it */
} us_job_event;

us_job_event us_job_next_event(us_job *jobs, size_t count);

/* Of a job that has ended: whether it exited with 0, was let in, and had no finding. */
bool us_job_passed(const us_job *job);
void us_job_print_output(const us_job *job);
/* Prints what the user must know, writes the report, and returns the launcher's exit status, or
 * minus the signal by which it should end. */
int us_job_conclude(const us_job *job);
void us_job_discard(us_job *job);

/* Ends the launcher as that signal would. Returns a shell's status for it if that fails. */
int us_die_by(int signal_number);

/* explore.c: runs the command under many seeds. Returns as us_job_conclude does. */
int us_explore(char *const *command);
