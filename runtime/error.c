#include "runtime/error.h"

#include "runtime/entry_points.h"
#include "support/fork.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local struct {
    char message[2048];
    int32_t code;
} last;

typedef struct {
    ur_logger_callback_t callback;
    void *data;
    ur_logger_level_t level;
} listener;

static pthread_mutex_t logger_lock = PTHREAD_MUTEX_INITIALIZER;
static listener logger;

US_RESET_AFTER_FORK(logger_lock)

void us_error_listen(ur_logger_callback_t callback, void *data)
{
    pthread_mutex_lock(&logger_lock);
    logger.callback = callback;
    logger.data = data;
    pthread_mutex_unlock(&logger_lock);
}

void us_error_listen_from(ur_logger_level_t level)
{
    pthread_mutex_lock(&logger_lock);
    logger.level = level;
    pthread_mutex_unlock(&logger_lock);
}

__attribute__((format(printf, 2, 0))) static void record(int32_t code, const char *format,
                                                         va_list arguments)
{
    char message[sizeof last.message]; /* an argument may be the previous message */
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(last.message, message, strlen(message) + 1);
    last.code = code;

    pthread_mutex_lock(&logger_lock);
    listener to = logger;
    pthread_mutex_unlock(&logger_lock);
    if (to.callback && to.level <= UR_LOGGER_LEVEL_INFO)
        to.callback(UR_LOGGER_LEVEL_INFO, message, to.data);
}

ur_result_t us_fail_native(ur_result_t result, int32_t native_code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(native_code ? native_code : (int32_t)result, format, arguments);
    va_end(arguments);
    return result;
}

const char *us_last_error(void)
{
    return last.message;
}

ur_result_t us_urAdapterGetLastError(ur_adapter_handle_t adapter, const char **message,
                                     int32_t *code)
{
    (void)adapter;
    *message = last.message;
    *code = last.code;
    return UR_RESULT_SUCCESS;
}
