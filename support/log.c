#include "support/log.h"

#include <stdio.h>
#include <stdlib.h>

void us_log_addv(us_log *log, const char *format, va_list arguments)
{
    char *line;
    int length = vasprintf(&line, format, arguments);
    if (length < 0)
        return;
    char *text = realloc(log->text, log->length + length + 2);
    if (text) {
        log->text = text;
        log->length += snprintf(text + log->length, length + 2, "%s\n", line);
    }
    free(line);
}

void us_log_add(us_log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    us_log_addv(log, format, arguments);
    va_end(arguments);
}

const char *us_log_message(us_log *log)
{
    if (log->length && log->text[log->length - 1] == '\n')
        log->text[--log->length] = '\0';
    return log->text ? log->text : "";
}

void us_log_free(us_log *log)
{
    free(log->text);
    *log = (us_log){0};
}
