/* imports.h: the functions that a kernel's code may call; see cpu_abi.h.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "support/log.h"

/* Loads the library that has it, if need be. On failure returns NULL, and the log says why. */
void *us_cpu_import(const char *name, us_log *log);
