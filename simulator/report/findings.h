/* findings.h: this process's findings, from the first to its exit. See us_report.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "simulator/actor.h"

/* Appends one line, "PREFIX" and then the command in words. */
void us_findings_name_actor(us_log *log, const char *prefix, const us_actor *actor);

/* Call last. Prints the summary and writes the report, unless the launcher will. With findings it
 * ends the process with their status; otherwise it returns. */
void us_findings_finish(void);

void us_findings_before_fork(void);
void us_findings_after_fork(bool in_child);
