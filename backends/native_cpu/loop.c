/* loop.c: shares a loop's iterations among threads.
 *
 * Each seat owns a contiguous share, which it takes in shrinking chunks, and then helps with the
 * shares after it. As the caller has the first share, the earliest iteration that is left always
 * gets to run, so a group that spins on an earlier group's result does not hang. */
#include "backends/native_cpu/job.h"
#include "support/clock.h"
#include "support/numbers.h"

#include <stdalign.h>

enum {
    CHUNK_DIVISOR = 8,    /* a chunk is this part of what is left of a share */
    FINEST_DIVISOR = 128, /* but no less than this part of the whole share */
    SAMPLE_DIVISOR = 16,  /* the part of a probably short loop that is timed */
    SHORT_NANOSECONDS = 16000,
};

typedef struct {
    alignas(64) atomic_uint_least64_t next;
    uint64_t end;
} share;

typedef struct {
    us_job job;
    const us_loop *loop;
    uint64_t grain;
    share *shares;
} shared_loop;

static void run_share(const shared_loop *shared, share *from, unsigned seat)
{
    uint64_t begin = atomic_load_explicit(&from->next, memory_order_relaxed);
    while (begin < from->end) {
        uint64_t left = from->end - begin;
        uint64_t end = begin + us_min(left, us_max(left / CHUNK_DIVISOR, shared->grain));
        if (!atomic_compare_exchange_weak_explicit(&from->next, &begin, end, memory_order_relaxed,
                                                   memory_order_relaxed))
            continue;
        shared->loop->body(shared->loop->context, seat, begin, end);
        begin = end;
    }
}

static void run_shares(us_job *job, unsigned seat)
{
    const shared_loop *shared = (shared_loop *)job;
    for (unsigned i = 0; i < job->seats; i++)
        run_share(shared, &shared->shares[(seat + i) % job->seats], seat);
}

static void run_shared(const us_loop *loop, uint64_t first, unsigned seats)
{
    share shares[US_POOL_MAX_SEATS];
    uint64_t count = loop->count - first, each = count / seats, extra = count % seats;
    for (unsigned i = 0; i < seats; i++) {
        atomic_init(&shares[i].next, first);
        first += each + (i < extra);
        shares[i].end = first;
    }
    shared_loop shared = {
        .job = {.work = run_shares, .seats = seats, .tag = loop->tag},
        .loop = loop,
        .grain = us_max(us_max(loop->grain, 1), each / FINEST_DIVISOR),
        .shares = shares,
    };
    us_job_run(&shared.job);
}

void us_pool_run(const us_loop *loop)
{
    uint64_t grain = us_max(loop->grain, 1), first = 0;
    uint64_t seats = loop->count < 2 * grain ? 1 : us_min(us_pool_seats(), loop->count / grain);
    if (loop->max_seats)
        seats = us_min(seats, loop->max_seats);

    if (seats > 1 && loop->probably_short) {
        first = us_divide_up(loop->count, SAMPLE_DIVISOR);
        uint64_t start = us_nanoseconds();
        loop->body(loop->context, 0, 0, first);
        if ((us_nanoseconds() - start) * ((loop->count - first) / first) < SHORT_NANOSECONDS)
            seats = 1;
    }
    if (seats > 1)
        run_shared(loop, first, seats);
    else if (first < loop->count)
        loop->body(loop->context, 0, first, loop->count);
}

static void run_own_iteration(us_job *job, unsigned seat)
{
    const us_loop *loop = ((shared_loop *)job)->loop;
    loop->body(loop->context, seat, seat, seat + 1);
}

bool us_pool_run_together(const us_loop *loop)
{
    if (loop->count > US_POOL_MAX_SEATS)
        return false;
    if (loop->count < 2) {
        us_pool_run(loop);
        return true;
    }
    shared_loop shared = {
        .job = {.work = run_own_iteration,
                .seats = loop->count,
                .compulsory = true,
                .tag = loop->tag},
        .loop = loop,
    };
    return us_job_run(&shared.job);
}
