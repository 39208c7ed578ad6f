/* One set of threads serves both tasks and jobs, so that the thread which was woken for a stream
 * goes on to help with its kernel. A task always gets a thread, since the others may be in kernels
 * that wait for it. A job gets helpers only while cores are free. */
#include "backends/native_cpu/brief_lock.h"
#include "backends/native_cpu/job.h"
#include "backends/native_cpu/machine.h"
#include "support/clock.h"
#include "support/numbers.h"
#include "support/thread.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>

enum {
    /* Waking a thread takes about as long, so spinning at most doubles the cost. */
    SPIN_NANOSECONDS = 100000,
    /* A task lies this long before a spinning thread takes it. A poster that waits for it at once
     * then runs it itself, with no hand-over. */
    GRACE_NANOSECONDS = 4000,
    YIELD_AFTER_NANOSECONDS = 2000,
    FAN_OUT = 2,
};

typedef enum { IDLED, HELPED, RAN_TASK } activity;

typedef struct sleeper {
    pthread_cond_t alarm;
    bool woken;
    struct sleeper *next;
} sleeper;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t helper_left;
    unsigned seats;
    us_task *first_task, *last_task;
    unsigned task_count;
    atomic_uint_least64_t posts, first_serial; /* the latter is 0 without a task */
    us_job *_Atomic jobs;                      /* those with free seats */
    sleeper *sleepers;   /* the most recent first, as its cache is the warmest */
    atomic_uint looking; /* workers that are awake or waking, and have nothing to run */
    atomic_uint awake;   /* workers that are not asleep, and threads that have entered */
    alignas(64) atomic_uint_least64_t jobs_opened;
    alignas(64) atomic_uint_least64_t news;
} pool_state;

#define EMPTY_POOL {.lock = PTHREAD_MUTEX_INITIALIZER, .helper_left = PTHREAD_COND_INITIALIZER}

static pool_state pool = EMPTY_POOL;
static US_THREAD_LOCAL unsigned times_counted; /* above 0 while this thread is in pool.awake */
static US_THREAD_LOCAL unsigned last_seat;

static void lock(void)
{
    us_lock_briefly(&pool.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&pool.lock);
}

static void restart_in_child(void)
{
    for (us_task *task = pool.first_task; task; task = task->next)
        task->serial = 0;
    unsigned seats = pool.seats;
    unlock();
    pool = (pool_state)EMPTY_POOL;
    pool.seats = seats;
    pool.awake = times_counted > 0;
}

static void start(void)
{
    pool.seats = us_min(us_this_machine()->cores, US_POOL_MAX_SEATS);
    pthread_atfork(lock, unlock, restart_in_child);
}

unsigned us_pool_seats(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return pool.seats;
}

/* One turn of a spin that began at `since`; false once it has lasted for `limit`. Yielding lets
 * other processes, and the thread that we wait for, have this core. */
static bool spin(uint64_t since, uint64_t limit)
{
    uint64_t spent = us_nanoseconds() - since;
    if (spent >= limit)
        return false;
    if (spent >= YIELD_AFTER_NANOSECONDS)
        sched_yield();
    us_relax();
    return true;
}

static bool spin_for_change(const atomic_uint_least64_t *counter, uint64_t seen, uint64_t limit)
{
    for (uint64_t since = us_nanoseconds(); *counter == seen;)
        if (!spin(since, limit))
            return false;
    return true;
}

static void *work(void *unused);

static bool add_looker(void)
{
    sleeper *first = pool.sleepers;
    if (first) {
        pool.sleepers = first->next;
        first->woken = true;
        pthread_cond_signal(&first->alarm);
    } else if (!us_thread_start("us-worker", work, NULL)) {
        return false;
    }
    pool.looking++;
    pool.awake++;
    return true;
}

/* Returns false if something that must have a thread cannot get one. */
static bool recruit(void)
{
    unsigned needed = pool.task_count, welcome = 0;
    for (const us_job *job = pool.jobs; job; job = job->next)
        *(job->compulsory ? &needed : &welcome) += job->free_seats;
    while (pool.looking < needed)
        if (!add_looker())
            return false;
    /* Each helper recruits in turn, so on many cores the waking is shared. */
    for (int woken = 0; woken < FAN_OUT; woken++)
        if (pool.looking >= needed + welcome || pool.awake >= pool.seats || !add_looker())
            break;
    return true;
}

static void close_job(us_job *job)
{
    if (!job->free_seats)
        return;
    job->free_seats = 0;
    if (pool.jobs == job) {
        pool.jobs = job->next;
        return;
    }
    us_job *before = pool.jobs;
    while (before->next != job)
        before = before->next;
    before->next = job->next;
}

/* Threads tend to stay on their cores, so the same seat as last time has the same data. */
static unsigned take_seat(us_job *job)
{
    unsigned seat = last_seat;
    while (!seat || seat >= job->seats || job->taken[seat / 64] >> seat % 64 & 1)
        seat = seat + 1 < job->seats ? seat + 1 : 1;
    job->taken[seat / 64] |= UINT64_C(1) << seat % 64;
    if (job->free_seats == 1)
        close_job(job);
    else
        job->free_seats--;
    job->helpers++;
    last_seat = seat;
    return seat;
}

/* Called and returns with the lock held. */
static void help(us_job *job)
{
    unsigned seat = take_seat(job);
    recruit();
    unlock();
    job->work(job, seat);
    lock();
    if (!job->compulsory)
        close_job(job);
    if (--job->helpers == 0) /* the job may now be gone */
        pthread_cond_broadcast(&pool.helper_left);
}

static void note_first_task(void)
{
    atomic_store_explicit(&pool.first_serial, pool.first_task ? pool.first_task->serial : 0,
                          memory_order_relaxed);
}

static void unlink_task(us_task *task)
{
    *(task->previous ? &task->previous->next : &pool.first_task) = task->next;
    *(task->next ? &task->next->previous : &pool.last_task) = task->previous;
    task->serial = 0;
    pool.task_count--;
    note_first_task();
}

static us_job *most_urgent_job(void)
{
    for (us_job *job = pool.jobs; job; job = job->next)
        if (job->compulsory)
            return job;
    return pool.first_task ? NULL : pool.jobs;
}

/* Runs a job, or a task that was posted by `ripe`. Called and returns with the lock held. */
static activity run_something(uint64_t ripe)
{
    us_job *job = most_urgent_job();
    us_task *task = pool.first_task;
    if (job) {
        pool.looking--;
        help(job);
        pool.looking++;
        return HELPED;
    }
    if (!task || task->serial > ripe)
        return IDLED;
    pool.looking--;
    unlink_task(task);
    unlock();
    task->run(task);
    lock();
    return RAN_TASK;
}

void us_pool_end_task(void)
{
    pool.looking++;
}

/* Jobs come in runs that want every core. Tasks come from a host thread that needs a core itself,
 * and one looker is enough for them. */
static bool has_core_to_spin_on(activity last)
{
    return pool.seats > 1 && pool.awake <= pool.seats && (last == HELPED || pool.looking == 1);
}

static void sleep_until_woken(void)
{
    sleeper self = {.alarm = PTHREAD_COND_INITIALIZER, .next = pool.sleepers};
    pool.sleepers = &self;
    pool.looking--;
    pool.awake--;
    while (!self.woken)
        pthread_cond_wait(&self.alarm, &pool.lock);
    pthread_cond_destroy(&self.alarm);
}

typedef struct {
    activity last;
    uint64_t busy_at;
    uint64_t ripe; /* the last post that has had its grace */
} worker;

static bool may_spin(const worker *self)
{
    return has_core_to_spin_on(self->last) && us_nanoseconds() - self->busy_at < SPIN_NANOSECONDS;
}

/* Spins without the lock until there is something to run, or it is time to sleep. */
static void look_out(worker *self, uint64_t jobs_seen)
{
    uint64_t first;
    do {
        uint64_t posts = pool.posts;
        if (posts != self->ripe && pool.looking == 1)
            self->busy_at = us_nanoseconds();
        if (spin_for_change(&pool.jobs_opened, jobs_seen, GRACE_NANOSECONDS))
            return;
        self->ripe = posts;
        first = pool.first_serial;
    } while (first ? first > self->ripe : !pool.jobs && may_spin(self));
}

static void *work(void *unused)
{
    us_cpu_unpin_thread();
    times_counted = 1;
    lock();
    for (worker self = {IDLED, us_nanoseconds(), pool.posts};;) {
        activity now = run_something(self.ripe);
        if (now != IDLED) {
            self = (worker){now, us_nanoseconds(), pool.posts};
        } else if (pool.first_task || may_spin(&self)) {
            uint64_t jobs_seen = pool.jobs_opened;
            unlock();
            look_out(&self, jobs_seen);
            lock();
        } else {
            sleep_until_woken();
            self = (worker){IDLED, us_nanoseconds(), pool.posts};
        }
    }
    return unused;
}

static void wait_for_helpers(us_job *job)
{
    uint64_t since = us_nanoseconds();
    while (job->helpers && spin(since, SPIN_NANOSECONDS))
        continue;
    if (!job->helpers)
        return;
    lock();
    while (job->helpers)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    unlock();
}

static bool open_job(us_job *job)
{
    lock();
    job->free_seats = job->seats - 1;
    job->next = pool.jobs;
    pool.jobs = job;
    bool opened = recruit() || !job->compulsory;
    if (!opened)
        close_job(job);
    unlock();
    pool.jobs_opened++;
    pool.news++;
    return opened;
}

bool us_job_run(us_job *job)
{
    us_pool_enter();
    bool opened = open_job(job);
    if (opened) {
        job->work(job, 0);
        lock();
        while (job->compulsory && job->free_seats)
            pthread_cond_wait(&pool.helper_left, &pool.lock);
        close_job(job);
        unlock();
        wait_for_helpers(job);
    }
    us_pool_leave();
    return opened;
}

void us_pool_post(us_task *task)
{
    us_pool_seats();
    lock();
    task->serial = ++pool.posts;
    task->next = NULL;
    task->previous = pool.last_task;
    *(pool.last_task ? &pool.last_task->next : &pool.first_task) = task;
    pool.last_task = task;
    pool.task_count++;
    note_first_task();
    recruit();
    unlock();
}

bool us_pool_withdraw(us_task *task)
{
    lock();
    bool posted = task->serial != 0;
    if (posted)
        unlink_task(task);
    unlock();
    return posted;
}

void us_pool_enter(void)
{
    us_pool_seats();
    if (times_counted++ == 0)
        pool.awake++;
}

void us_pool_leave(void)
{
    if (--times_counted)
        return;
    pool.awake--;
    if (pool.jobs) {
        lock();
        recruit();
        unlock();
    }
}

bool us_pool_assist(uint64_t tag)
{
    if (!pool.jobs)
        return false;
    lock();
    us_job *job = pool.jobs;
    while (job && job->tag != tag)
        job = job->next;
    if (job)
        help(job);
    unlock();
    return job != NULL;
}

uint64_t us_pool_news(void)
{
    return pool.news;
}

void us_pool_announce(void)
{
    pool.news++;
}

bool us_pool_await_news(uint64_t seen)
{
    return spin_for_change(&pool.news, seen, SPIN_NANOSECONDS);
}
