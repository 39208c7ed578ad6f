/* fork.h: what a forked child gets of the runtime.
 *
 * A fork waits until no thread is inside a context or a queue, then takes the backend's locks, and
 * last the core's innermost ones (see support/fork.h). Where the backend cannot go on in a child,
 * the child's calls never reach it.
 * Threads: any call, from any thread, with no lock of the runtime held. */
#pragma once
#include "runtime/layers/call.h"

/* Once, when the backend has started and so has registered its own handlers. */
void us_fork_watch(void);

void us_fork_add_context(ur_context_handle_t context);
void us_fork_remove_context(ur_context_handle_t context);

/* Stands in for every call of a child that has lost its backend. */
ur_result_t us_fork_answer(const us_call *call);
