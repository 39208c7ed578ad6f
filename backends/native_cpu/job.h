/* job.h: how loop.c borrows threads from pool.c. A job has seats; its owner sits in seat 0. */
#pragma once
#include "backends/native_cpu/pool.h"

#include <stdatomic.h>

typedef struct us_job {
    /* Returns when nothing is left to start, or, in a compulsory job, when that seat is done. */
    void (*work)(struct us_job *job, unsigned seat);
    unsigned seats;
    bool compulsory; /* each seat gets a thread, however many cores there are */
    uint64_t tag;

    /* The pool's; start them as zeros. */
    struct us_job *next;
    unsigned free_seats;
    uint64_t taken[US_POOL_MAX_SEATS / 64];
    atomic_uint helpers;
} us_job;

/* Offers the other seats, does seat 0's work, and waits for those who came. Returns false, with
 * nothing done, if a compulsory job cannot have its threads. */
bool us_job_run(us_job *job);
