#include "runtime/scheduler/workers.h"

#include "runtime/error.h"
#include "support/fork.h"
#include "support/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

enum { MOST_AWAITING = 32, IDLE_SECONDS = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t woken = PTHREAD_COND_INITIALIZER;
static us_jobs ready;
static unsigned threads;
static unsigned coming;             /* threads that are about to look for a job */
static unsigned sleeping, wake_ups; /* a sleeper that has been given a wake-up is `coming` */
static _Thread_local bool is_coming;
static uint32_t generation;

static void start_afresh_in_child(void)
{
    pthread_cond_init(&woken, NULL);
    ready = (us_jobs){0};
    threads = coming = sleeping = wake_ups = 0;
    generation++;
}

US_HOLD_ACROSS_FORK(lock, start_afresh_in_child())

uint32_t us_workers_generation(void)
{
    return generation;
}

static void push(us_jobs *list, us_job *job)
{
    job->next = NULL;
    *(list->first ? &list->last->next : &list->first) = job;
    list->last = job;
}

static us_job *pop(us_jobs *list)
{
    us_job *job = list->first;
    if (job)
        list->first = job->next;
    return job;
}

static void *work(void *unused);

static void spawn(void)
{
    if (!us_thread_start("us-host-task", work, NULL))
        return; /* the job waits for a thread that exists */
    threads++;
    coming++;
}

/* One thread at a time is called for, and calls the next if jobs remain. So a burst of short jobs
 * does not start a thread for each. */
static void call_for_thread(void)
{
    if (!ready.first || coming)
        return;
    if (!sleeping) {
        spawn();
        return;
    }
    sleeping--;
    wake_ups++;
    coming++;
    pthread_cond_signal(&woken);
}

/* False if the thread should end. */
static bool sleep_until_called(void)
{
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += IDLE_SECONDS;
    sleeping++;
    while (!wake_ups) {
        if (threads == 1) {
            pthread_cond_wait(&woken, &lock);
        } else if (pthread_cond_clockwait(&woken, &lock, CLOCK_MONOTONIC, &limit) == ETIMEDOUT &&
                   !wake_ups && threads > 1) {
            sleeping--;
            return false;
        }
    }
    wake_ups--;
    return true;
}

static void run(us_job *job)
{
    if (job->await) {
        job->await(job);
        pthread_mutex_lock(&lock);
        if (job->line->backlog.first)
            push(&ready, pop(&job->line->backlog));
        else
            job->line->awaiting--;
        call_for_thread();
        pthread_mutex_unlock(&lock);
    }
    job->run(job);
}

static void *work(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;) {
        coming--;
        us_job *job = pop(&ready);
        if (!job) {
            if (!sleep_until_called())
                break;
            continue;
        }
        call_for_thread();
        pthread_mutex_unlock(&lock);
        is_coming = false;
        run(job);
        pthread_mutex_lock(&lock);
        coming += !is_coming;
    }
    threads--;
    pthread_mutex_unlock(&lock);
    return unused;
}

ur_result_t us_workers_prepare(void)
{
    pthread_mutex_lock(&lock);
    if (!threads)
        spawn();
    bool has_thread = threads;
    pthread_mutex_unlock(&lock);
    return has_thread ? UR_RESULT_SUCCESS
                      : us_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, "cannot start a thread");
}

void us_workers_post(us_job *job)
{
    pthread_mutex_lock(&lock);
    if (job->await && job->line->generation != generation)
        *job->line = (us_job_line){.generation = generation};
    if (job->await && job->line->awaiting == MOST_AWAITING) {
        push(&job->line->backlog, job);
    } else {
        if (job->await)
            job->line->awaiting++;
        push(&ready, job);
        call_for_thread();
    }
    pthread_mutex_unlock(&lock);
}

void us_workers_finishing(void)
{
    pthread_mutex_lock(&lock);
    coming++;
    is_coming = true;
    pthread_mutex_unlock(&lock);
}
