/* scheduler.h: runs commands once what they wait for has ended.
 *
 * Commands run one at a time, so that a run can be repeated: in the order of submission, or in the
 * order that the seed picks. One that runs for long may be waiting for another, so it becomes
 * "overdue", and the rest go on beside it.
 *
 * Threads: with the simulator's lock held. Calls that wait let go of it meanwhile. */
#pragma once
#include "simulator/schedule/command.h"

/* To submit: enter, add its edges, and commit. Entering gives the command its number, and the
 * scheduler a reference. An edge is dropped, and the command fails, without memory. */
void us_scheduler_enter(us_command *command);
void us_scheduler_add_edge(us_command *from, us_command *to, bool implicit);
void us_scheduler_commit(us_command *command);

/* After a commit, lets the schedule go on. With `early` it waits, if the schedule allows and for
 * no longer than it takes to become overdue, until the command has run. */
void us_scheduler_pace(us_command *command, bool early);

/* Returns when the command has ended or, if not `blocking`, when all that runs is overdue. */
void us_scheduler_await(us_command *command, bool blocking);
/* Runs all that can be run, until all that runs is overdue. */
void us_scheduler_drain(void);
/* For the watchdog: overtakes what is overdue. With `idle`, starts what a seed has held back. */
void us_scheduler_nudge(bool idle);
/* In a forked child, fails what the parent has not finished. */
void us_scheduler_after_fork(void);

const us_command_list *us_scheduler_unfinished(void); /* in the order of submission */
uint64_t us_scheduler_oldest_unfinished(void);        /* its number, or US_NEVER */
uint64_t us_scheduler_activity(void);                 /* rises with each submission and end */
