/* fork.h: keeps a file's own mutex from staying locked in a forked child.
 *
 * Both macros stand at file scope, once in a file, and take effect when the library is loaded. So a
 * fork takes such a mutex after those whose handlers were registered later. */
#pragma once
#include <pthread.h>

/* For a mutex under which no other is awaited. `repair` is a statement for the child, which puts
 * right what the threads that stayed with the parent have left. */
#define US_HOLD_ACROSS_FORK(mutex, repair)                                      \
    static void lock_before_fork(void)                                          \
    {                                                                           \
        pthread_mutex_lock(&(mutex));                                           \
    }                                                                           \
    static void unlock_after_fork(void)                                         \
    {                                                                           \
        pthread_mutex_unlock(&(mutex));                                         \
    }                                                                           \
    static void repair_after_fork(void)                                         \
    {                                                                           \
        repair;                                                                 \
        unlock_after_fork();                                                    \
    }                                                                           \
    __attribute__((constructor)) static void hold_across_fork(void)             \
    {                                                                           \
        pthread_atfork(lock_before_fork, unlock_after_fork, repair_after_fork); \
    }

/* For a mutex that a fork cannot wait for, and whose data is usable at any moment. */
#define US_RESET_AFTER_FORK(mutex)                                  \
    static void reset_in_child(void)                                \
    {                                                               \
        pthread_mutex_init(&(mutex), NULL);                         \
    }                                                               \
    __attribute__((constructor)) static void reset_after_fork(void) \
    {                                                               \
        pthread_atfork(NULL, NULL, reset_in_child);                 \
    }
