/* sycl_release.h: which oneAPI release a libsycl belongs to.
 *
 * Releases change the signatures of the API without changing its symbol version, so another one
 * may link and then crash. Threads: any call, from any thread. */
#pragma once
#include "support/log.h"

#include <stdbool.h>

#define US_ONEAPI_RELEASE "2025.3"

bool us_is_libsycl(const char *path);

/* True if that file is of US_ONEAPI_RELEASE. Otherwise the log names both releases. */
bool us_sycl_release_check(const char *libsycl, us_log *log);
