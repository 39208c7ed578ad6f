/* plugin.h: finds Understudy's parts, relative to the part that asks.
 *
 * The tree is bin/understudy, lib/libur_loader.so.0 and lib/understudy/NAME.so. The caller may be
 * any program or library in a folder of that tree.
 * Threads: any call, from any thread. */
#pragma once
#include "support/log.h"

#include <limits.h>
#include <stdbool.h>

/* Writes the absolute path of lib/RELATIVE, whether or not that exists. */
bool us_library_path(const char *relative, char path[PATH_MAX], us_log *log);

/* Loads lib/understudy/NAME.so for good, and returns its `symbol`. On failure returns NULL, and
 * the log says why. */
void *us_plugin_symbol(const char *name, const char *symbol, us_log *log);
