/* print.h: OpenCL C's printf, with its vectors, on arguments that lie in a block. */
#pragma once
#include <stdbool.h>
#include <stdio.h>

/* Writes the text without another thread's in between. For `values`, see us_host_printf. Returns
 * false at a conversion that is not valid, which is written as it stands with all that follows. */
bool us_print(FILE *out, const char *format, const void *values);

/* Where the text that a kernel points at can be read. The simulator, whose kernels hold addresses
 * that the host cannot use, sets the hook before any kernel runs. */
const char *us_print_text(const char *address);
extern const char *(*us_print_find_text)(const char *address);
