#include "backends/native_cpu/backend/core.h"

const us_host *us_core;

ur_result_t us_report(ur_result_t result, us_log *log)
{
    if (!log->text)
        return result;
    if (result != UR_RESULT_SUCCESS)
        us_core->fail(result, 0, "%.*s", (int)log->length - 1, log->text);
    us_log_free(log);
    return result;
}

ur_result_t us_report_no_memory(const char *what)
{
    return us_core->fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0, "no memory for %s", what);
}
