/* log.h: a build log, as lines of text. Zero is a valid empty log.
 *
 * Threads: one at a time. */
#pragma once
#include <stdarg.h>
#include <stddef.h>

typedef struct {
    char *text; /* NUL-terminated, or NULL while empty */
    size_t length;
} us_log;

/* Appends one line. Without memory the line is lost; the caller's result code still tells. */
void us_log_add(us_log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
void us_log_addv(us_log *log, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* The lines without the last newline, which the log loses. Empty if there are none. */
const char *us_log_message(us_log *log);
void us_log_free(us_log *log);
