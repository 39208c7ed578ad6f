/* conclusion.h: the end of a run: its summary and its report file.
 *
 * A finding is a JSON object, as docs/reports.md describes it. Under the launcher each process
 * appends its own, one to a line, to US_FINDINGS_FILE, and the launcher concludes. Otherwise the
 * process does. */
#pragma once
#include "support/log.h"
#include "support/run_folder.h"

#include <jansson.h>
#include <stdbool.h>

#define US_FINDINGS_FILE "findings.jsonl" /* in the run's folder */
enum { US_FINDINGS_STATUS = 66 };

/* Prints the summary if there are findings, and writes the report unless its path is NULL. Returns
 * false, and the log says why, if the report cannot be written. */
bool us_findings_conclude(json_t *findings, const char *report_path, us_log *log);

/* The same for the processes that ran with this folder. Counts equal findings once. */
bool us_run_conclude(const char *run_dir, const char *report_path, size_t *count, us_log *log);

/* This process's rank under mpirun or mpiexec, or -1. */
int us_mpi_rank(void);
