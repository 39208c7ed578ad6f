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
    CHUNK_NANOSECONDS = 2000,
    SEAT_NANOSECONDS = 6000, /* the least work that is worth another thread */
    SAMPLE_DIVISOR = 16,     /* the part of a loop that is timed to confirm that it is short */
};

typedef struct {
    alignas(64) atomic_uint_least64_t next;
    uint64_t begin, end;
} share;

typedef struct {
    us_job job;
    const us_pool_loop *loop;
    uint64_t grain;
    share *shares;
    bool backwards;
    uint64_t nanoseconds; /* for the whole loop, at the pace of seat 0 */
} shared_loop;

static uint64_t extrapolate(uint64_t nanoseconds, uint64_t done, uint64_t count)
{
    double all = (double)nanoseconds / (double)done * (double)count;
    return all < (double)INT64_MAX ? (uint64_t)all : INT64_MAX;
}

/* Returns how many iterations it ran. */
static uint64_t run_share(const shared_loop *shared, share *from, unsigned seat)
{
    uint64_t done = 0, begin = atomic_load_explicit(&from->next, memory_order_relaxed);
    while (begin < from->end) {
        uint64_t left = from->end - begin;
        uint64_t end = begin + us_min(left, us_max(left / CHUNK_DIVISOR, shared->grain));
        if (!atomic_compare_exchange_weak_explicit(&from->next, &begin, end, memory_order_relaxed,
                                                   memory_order_relaxed))
            continue;
        uint64_t first = shared->backwards ? from->begin + (from->end - end) : begin;
        shared->loop->body(shared->loop->context, seat, first, first + (end - begin));
        done += end - begin;
        begin = end;
    }
    return done;
}

static void run_shares(us_job *job, unsigned seat)
{
    shared_loop *shared = (shared_loop *)job;
    uint64_t done = 0, start = seat ? 0 : us_nanoseconds();
    for (unsigned i = 0; i < job->seats; i++)
        done += run_share(shared, &shared->shares[(seat + i) % job->seats], seat);
    if (!seat && done)
        shared->nanoseconds = extrapolate(us_nanoseconds() - start, done, shared->loop->count);
}

static bool turn_around(const us_pool_loop *loop)
{
    static atomic_bool went_backwards;
    bool backwards =
        loop->any_order && !atomic_load_explicit(&went_backwards, memory_order_relaxed);
    atomic_store_explicit(&went_backwards, backwards, memory_order_relaxed);
    return backwards;
}

static uint64_t run_shared(const us_pool_loop *loop, uint64_t first, unsigned seats,
                           uint64_t expected)
{
    share shares[US_POOL_MAX_SEATS];
    uint64_t count = loop->count - first, each = count / seats, extra = count % seats;
    for (unsigned i = 0; i < seats; i++) {
        atomic_init(&shares[i].next, first);
        shares[i].begin = first;
        first += each + (i < extra);
        shares[i].end = first;
    }
    uint64_t chunks = expected ? expected / seats / CHUNK_NANOSECONDS + 1 : FINEST_DIVISOR;
    shared_loop shared = {
        .job = {.work = run_shares, .seats = seats, .tag = loop->tag},
        .loop = loop,
        .grain = each / us_min(chunks, FINEST_DIVISOR) + 1,
        .shares = shares,
        .backwards = turn_around(loop),
        .nanoseconds = expected,
    };
    us_job_run(&shared.job);
    return shared.nanoseconds;
}

static uint64_t run_alone(const us_pool_loop *loop, uint64_t begin, uint64_t end)
{
    uint64_t start = us_nanoseconds();
    loop->body(loop->context, 0, begin, end);
    return extrapolate(us_nanoseconds() - start, end - begin, loop->count);
}

uint64_t us_pool_run(const us_pool_loop *loop)
{
    uint64_t seats = us_min(us_pool_seats(), loop->max_seats ? loop->max_seats : UINT64_MAX);
    uint64_t expected = loop->expected_nanoseconds, first = 0;
    if (!loop->count)
        return 0;
    if (seats > 1 && loop->count > 1 && expected && expected < 2 * SEAT_NANOSECONDS) {
        first = us_divide_up(loop->count, SAMPLE_DIVISOR);
        expected = run_alone(loop, 0, first) + 1;
    }
    seats = us_min(seats, loop->count - first);
    if (expected)
        seats = us_min(seats, expected / SEAT_NANOSECONDS);
    return seats > 1 ? run_shared(loop, first, seats, expected)
                     : run_alone(loop, first, loop->count);
}

static void run_own_iteration(us_job *job, unsigned seat)
{
    const us_pool_loop *loop = ((shared_loop *)job)->loop;
    loop->body(loop->context, seat, seat, seat + 1);
}

bool us_pool_run_together(const us_pool_loop *loop)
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
