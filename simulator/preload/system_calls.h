/* system_calls.h: a system call that is handed a protected page fails with EFAULT instead of
 * faulting. So the launcher preloads system_calls.so, whose wrappers of the C library's input and
 * output ask the simulator about each buffer.
 *
 * Threads: the hooks are called from any thread, and leave errno alone. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    /* Where the same bytes lie unprotected. */
    void *(*unguarded)(const void *buffer);
    void (*used)(const void *buffer, size_t size, bool writes);
    /* The call failed with EFAULT. */
    void (*refused)(const void *buffer, size_t size, bool writes);
} us_system_call_hooks;

/* Weak, since a process may run without the preload. */
__attribute__((weak, visibility("default"))) void
us_system_calls_hook(const us_system_call_hooks *hooks);
