#include "compiler/build_gate.h"

#include "support/thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What glibc offers to C++ for thread_local objects. Exit runs these before any atexit handler. */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *address_in_library);

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    unsigned inside;
    bool background, forking, exiting, compiler_gone, main_thread_watched;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static US_THREAD_LOCAL bool is_inside;

/* A signal handler may call exit from within a build, which must then not wait for itself. */
static void lock_when_empty(bool *reason)
{
    pthread_mutex_lock(&gate.lock);
    *reason = true;
    while (gate.inside && !is_inside)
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

void us_gate_watch_fork(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);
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
    us_gate_watch_fork();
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
    is_inside = false;
    pthread_mutex_lock(&gate.lock);
    gate.background &= !background;
    if (--gate.inside == 0)
        pthread_cond_broadcast(&gate.changed);
    pthread_mutex_unlock(&gate.lock);
}

void us_gate_enter(void)
{
    is_inside = enter(false);
}

void us_gate_leave(void)
{
    leave(false);
}

static struct {
    void (*build)(void *order);
    void *order;
} pending;

static void *run_background(void *unused)
{
    is_inside = true;
    pending.build(pending.order);
    free(pending.order);
    leave(true);
    return unused;
}

bool us_gate_start_background(void (*build)(void *order), const void *order, size_t size)
{
    if (!enter(true))
        return false;
    pending.build = build;
    pending.order = malloc(size);
    if (pending.order) {
        memcpy(pending.order, order, size);
        if (us_thread_start("us-compile", run_background, NULL))
            return true;
    }
    free(pending.order);
    leave(true);
    return false;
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
