/* tool.h: what the commands of `understudy` share. The program has one thread. */
#pragma once
#include "support/log.h"

#include <stdbool.h>

enum { US_EXIT_USAGE = 2 };

/* All three print a message and return an exit status. The last frees the log. */
int us_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
int us_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
int us_log_error(us_log *log, int status);
void us_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

typedef struct {
    const char *name;
    char letter;     /* a short form, or 0 */
    bool is_switch;  /* has no argument */
    const char **to; /* set to the argument, or for a switch to its name */
} us_argument;

typedef struct {
    const us_argument *own; /* ends with a zeroed one; may be NULL */
    bool takes_options;     /* those of support/options.h, which go into the environment */
    bool takes_command;     /* the first operand ends the options */
} us_syntax;

/* True if the command should go on, with its operands from argv[optind]. Otherwise help or an
 * error has been printed, and *status is the exit status. */
bool us_arguments_parse(int argc, char **argv, const us_syntax *syntax, int *status);

/* Formats as "80.0 GiB". */
typedef struct {
    char text[16];
} us_size_text;
us_size_text us_format_size(unsigned long long bytes);
