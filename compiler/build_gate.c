#include "compiler/build_gate.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* What glibc offers to C++ for thread_local objects. Exit runs these before any atexit handler. */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *address_in_library);

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned inside;
    bool background, forking, exiting, compiler_gone, main_thread_watched;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void lock_when_empty(bool *reason)
{
    pthread_mutex_lock(&gate.lock);
    *reason = true;
    while (gate.inside)
        pthread_cond_wait(&gate.changed, &gate.lock);
}

static void before_fork(void)
{
    lock_when_empty(&gate.forking);
}

static void after_fork(void)
{
    gate.forking = false;
    pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
}

static void after_fork_in_child(void)
{
    pthread_cond_init(&gate.changed, NULL);
    after_fork();
}

static void watch_fork(void)
{
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
}

static void on_main_thread_exit(void *unused)
{
    (void)unused;
    lock_when_empty(&gate.exiting);
    pthread_mutex_unlock(&gate.lock);
}

static void before_compiler_destructors(void)
{
    lock_when_empty(&gate.compiler_gone);
    gate.exiting = true;
    pthread_mutex_unlock(&gate.lock);
}

static bool enter(bool background)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    pthread_mutex_lock(&gate.lock);
    while (gate.forking)
        pthread_cond_wait(&gate.changed, &gate.lock);
    bool admitted = !background || !(gate.background || gate.exiting);
    gate.inside += admitted;
    gate.background |= admitted && background;
    bool watch = !gate.main_thread_watched && gettid() == getpid();
    gate.main_thread_watched |= watch;
    pthread_mutex_unlock(&gate.lock);

    /* A running build may register destructors that come before any handler of ours. */
    if (watch)
        __cxa_thread_atexit_impl(on_main_thread_exit, NULL, &gate);
    return admitted;
}

static void leave(bool background)
{
    pthread_mutex_lock(&gate.lock);
    gate.background &= !background;
    if (--gate.inside == 0)
        pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
}

void us_gate_enter(void)
{
    enter(false);
}

void us_gate_leave(void)
{
    leave(false);
}

bool us_gate_enter_background(void)
{
    return enter(true);
}

void us_gate_leave_background(void)
{
    leave(true);
}

void us_gate_note_compiler_use(void)
{
    /* Handlers run last first, so only a new one comes before the newest destructors. */
    (void)atexit(before_compiler_destructors);
}

bool us_gate_compiler_is_gone(void)
{
    pthread_mutex_lock(&gate.lock);
    bool gone = gate.compiler_gone;
    pthread_mutex_unlock(&gate.lock);
    return gone;
}
