/* intern.h: one copy, for the life of the process, of each name that a report may need.
 *
 * Threads: any call, from any thread. */
#pragma once
#include <stddef.h>

/* Equal bytes give the same pointer, aligned for a pointer. NULL without memory. */
const void *us_intern(const void *data, size_t size);
const char *us_intern_text(const char *text); /* NULL for NULL */
