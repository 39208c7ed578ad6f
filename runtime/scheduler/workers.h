/* workers.h: threads for the program's host tasks and callbacks.
 *
 * A job may block for as long as it likes: there is always another thread for the next. Idle
 * threads sleep, and all but one end after a while.
 * Threads: any call, from any thread. */
#pragma once
#include <ur_api.h>

typedef struct {
    struct us_job *first, *last;
} us_jobs;

/* The jobs of one queue that await. Zero is none. Under the workers' own lock. */
typedef struct {
    uint32_t generation;
    unsigned awaiting;
    us_jobs backlog;
} us_job_line;

typedef struct us_job {
    struct us_job *next;
    /* NULL, or waits for work on a backend. That ends by itself, so only a few jobs of a line do
     * it at a time, and thousands of pending callbacks do not take a thread each. */
    void (*await)(struct us_job *job);
    us_job_line *line;               /* of one that awaits; it must last until `run` */
    void (*run)(struct us_job *job); /* then owns the job */
} us_job;

/* Rises in a forked child, which starts with no thread and no job. */
uint32_t us_workers_generation(void);

/* After one success, us_workers_post cannot fail. */
ur_result_t us_workers_prepare(void);
void us_workers_post(us_job *job);

/* A running job says that it will not block any more, so that its thread is the one to take the
 * next job. A chain of host tasks then stays on one thread. */
void us_workers_finishing(void);
