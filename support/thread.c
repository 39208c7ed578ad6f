#include "support/thread.h"

#include "support/numbers.h"

#include <pthread.h>
#include <signal.h>

bool us_thread_start(const char *name, void *(*run)(void *), void *argument)
{
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (size_t i = 0; i < US_COUNT(own_signals); i++)
        sigdelset(&blocked, own_signals[i]);

    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}
