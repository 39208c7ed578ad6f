/* brief_lock.h: takes a mutex that is only ever held briefly. */
#pragma once
#include <pthread.h>

static inline void us_relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* Sleeping would cost both sides more than the wait. The pauses grow, to leave the holder its
 * cache line; an adaptive mutex gives up too soon. */
static inline void us_lock_briefly(pthread_mutex_t *mutex)
{
    enum { LONGEST_PAUSE = 256 };
    for (unsigned pause = 1; pause <= LONGEST_PAUSE; pause += (pause + 1) / 2) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
        for (unsigned i = 0; i < pause; i++)
            us_relax();
    }
    pthread_mutex_lock(mutex);
}
