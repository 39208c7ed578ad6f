/* core.h: the CPU backend's line to the core that started it. */
#pragma once
#include "runtime/backend.h"

extern const us_host *us_core;

/* Returns `result`, after making the log the cause if it is an error. Frees the log. */
ur_result_t us_report(ur_result_t result, us_log *log);
ur_result_t us_report_no_memory(const char *what);
