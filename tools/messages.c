#include "tools/tool.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 0))) static void print(const char *level, const char *format,
                                                        va_list arguments)
{
    us_log line = {0};
    us_log_addv(&line, format, arguments);
    fprintf(stderr, "understudy: %s: %s", level, line.text ? line.text : "out of memory\n");
    us_log_free(&line);
}

#define PRINT(level)                     \
    do {                                 \
        va_list arguments;               \
        va_start(arguments, format);     \
        print(level, format, arguments); \
        va_end(arguments);               \
    } while (0)

void us_warn(const char *format, ...)
{
    PRINT("warning");
}

int us_error(const char *format, ...)
{
    PRINT("error");
    return EXIT_FAILURE;
}

int us_usage_error(const char *format, ...)
{
    PRINT("error");
    fputs("Try 'understudy --help'.\n", stderr);
    return US_EXIT_USAGE;
}

int us_log_error(us_log *log, int status)
{
    us_error("%s", log->text ? us_log_message(log) : "out of memory");
    us_log_free(log);
    return status;
}

us_size_text us_format_size(unsigned long long bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = bytes ? (63 - __builtin_clzll(bytes)) / 10 : 0;
    us_size_text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0,
             (double)bytes / (double)(1ULL << (10 * unit)), units[unit]);
    return size;
}
