/* core.h: a backend's line to the core that started it.
 *
 * Threads: us_backend_start sets us_core; after that any call, from any thread. */
#pragma once
#include "runtime/backend.h"
#include "support/try.h"

extern const us_host *us_core;

/* Returns `result`, after making the log the cause if it is an error. Frees the log. */
static inline ur_result_t us_core_report(ur_result_t result, us_log *log)
{
    if (!log->text)
        return result;
    if (result != UR_RESULT_SUCCESS)
        us_core->fail(result, 0, "%s", us_log_message(log));
    us_log_free(log);
    return result;
}

static inline ur_result_t us_core_no_memory(const char *what)
{
    us_core->fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0, "no memory for %s", what);
    return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}
