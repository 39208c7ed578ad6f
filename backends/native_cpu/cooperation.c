#include "backends/native_cpu/cooperation.h"

#include <pthread.h>

typedef struct turn {
    const void *variables;
    struct turn *next;
} turn;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static turn *turns;

static void forget_turns_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&turn_ended, NULL);
    turns = NULL;
}

static void watch_fork(void)
{
    pthread_atfork(NULL, NULL, forget_turns_in_child);
}

/* The link to the turn that uses these variables, or the list's last link. */
static turn **link_to(const void *variables)
{
    turn **link = &turns;
    while (*link && (*link)->variables != variables)
        link = &(*link)->next;
    return link;
}

bool us_cooperate(const us_pool_loop *groups, const void *variables)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_fork);

    turn own = {.variables = variables};
    pthread_mutex_lock(&lock);
    while (*link_to(variables))
        pthread_cond_wait(&turn_ended, &lock);
    *link_to(variables) = &own;
    pthread_mutex_unlock(&lock);

    bool ran = us_pool_run_together(groups);

    pthread_mutex_lock(&lock);
    *link_to(variables) = own.next;
    pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&lock);
    return ran;
}
