/* thread.h: starts the library's own threads.
 *
 * Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>

/* Starts a detached thread that takes none of the signals sent to the process, which the program
 * expects on its own threads. `name` has at most 15 characters. */
bool us_thread_start(const char *name, void *(*run)(void *), void *argument);

/* For a plug-in's few small variables. It spares each access a call, and LeakSanitizer misreads
 * the blocks that glibc would otherwise allocate, and crashes. */
#define US_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
