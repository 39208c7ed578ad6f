/* names.h: mangled names as the user wrote them. Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <string.h>

/* A function's or a kernel's name, without what SYCL wraps around it: `mangled` itself if it is not
 * mangled or NULL, else interned. */
const char *us_readable_name(const char *mangled);

static inline bool us_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}
