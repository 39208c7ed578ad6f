/* pool.h: the threads that run commands, and that share out the work of one.
 *
 * Threads start on demand, spin briefly for more work and then sleep. A forked child starts with
 * none, and with no posted task.
 * Threads: any call, from any thread. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { US_POOL_MAX_SEATS = 256 };

/* How many threads share a loop at most: the cores that this process may keep busy. */
unsigned us_pool_seats(void);

/* Runs [begin, end). No two threads have the same seat in one loop at the same time. */
typedef void us_pool_loop_body(void *context, unsigned seat, uint64_t begin, uint64_t end);

typedef struct {
    us_pool_loop_body *body;
    void *context;
    uint64_t count;
    /* A guess at the time on one thread, or 0. A loop that is expected to be short, and starts out
     * so, wakes no helper. */
    uint64_t expected_nanoseconds;
    unsigned max_seats; /* 0 for all; 1 runs the iterations in order on the caller */
    /* No iteration waits for another, so every other such loop takes its chunks last first, and
     * starts on what the loop before left in the cache. */
    bool any_order;
    uint64_t tag; /* for us_pool_assist; 0 for none */
} us_pool_loop;

/* Runs every iteration, and returns about how many nanoseconds one thread would have taken. The
 * caller takes part, and needs no helper to finish. A core gets the same iterations each time, as
 * far as the balance allows. */
uint64_t us_pool_run(const us_pool_loop *loop);
/* Runs each iteration on a thread and seat of its own, all at the same time. Runs nothing and
 * returns false if the count exceeds US_POOL_MAX_SEATS or the threads cannot be had. */
bool us_pool_run_together(const us_pool_loop *loop);

/* Something to run in the background. It may block or spin for ever without holding up others. */
typedef struct us_task {
    void (*run)(struct us_task *task);
    struct us_task *next, *previous; /* these and the rest are the pool's; start them as zeros */
    uint64_t serial;                 /* not 0 while it is posted */
} us_task;

/* The task must not be posted already, and must live until it starts or is withdrawn. If no
 * thread can be created, it starts when one becomes free. */
void us_pool_post(us_task *task);
bool us_pool_withdraw(us_task *task); /* false if it is not posted, or has started */
/* A task calls this once, just before it returns: its thread counts as free from then on, so the
 * next post wakes no other. */
void us_pool_end_task(void);

/* A thread that waits for work can lend its core to that work. Between these two calls it counts
 * as one of the pool's, so no sleeper is woken in its place. */
void us_pool_enter(void);
void us_pool_leave(void);
bool us_pool_assist(uint64_t tag); /* takes a seat in that loop; false if there was none */

/* The news count rises with each new loop and each us_pool_announce. */
uint64_t us_pool_news(void);
void us_pool_announce(void);
bool us_pool_await_news(uint64_t seen); /* spins briefly; false if the caller should sleep */
