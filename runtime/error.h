/* error.h: the cause of a thread's last failure, as urAdapterGetLastError gives it.
 *
 * Threads: each thread has its own. */
#pragma once
#include "support/try.h"

#include <ur_api.h>

/* Records the cause, and returns `result`. A native code of 0 stands for none. */
ur_result_t us_fail_native(ur_result_t result, int32_t native_code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same with no native code. As a macro it shows the compiler and the analyzer its result. */
#define us_fail(result, ...)                             \
    ({                                                   \
        ur_result_t us_failure_code = (result);          \
        us_fail_native(us_failure_code, 0, __VA_ARGS__); \
        us_failure_code;                                 \
    })

static inline ur_result_t us_out_of_memory(void)
{
    return us_fail(UR_RESULT_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
}

/* Empty before the first failure; valid until this thread's next one. */
const char *us_last_error(void);

/* The adapter's logger. It hears of each failure, at UR_LOGGER_LEVEL_INFO: the caller has the
 * result code, and may well have expected it. */
void us_error_listen(ur_logger_callback_t callback, void *data);
void us_error_listen_from(ur_logger_level_t level);
