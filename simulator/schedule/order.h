/* order.h: which commands happen before which.
 *
 * Ended commands are laid out in chains, each of which is totally ordered. A vector clock holds,
 * for each chain that still matters, the last of its commands that came before. The host is one
 * more thread: a command comes after all that the host had seen complete when it was submitted.
 *
 * Threads: with the simulator's lock held. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

typedef struct {
    struct us_chain *chain;
    uint64_t tick; /* the order of ending, over all chains */
} us_stamp;

/* What comes before something. Zero is "nothing". */
typedef struct {
    us_stamp *stamps;
    size_t count, capacity;
    uint64_t host_time; /* and all that the host did until then */
} us_clock;

/* One command's place in the order. */
typedef struct us_moment {
    us_clock before;
    us_stamp stamp;   /* zero until it has ended */
    uint64_t seen_at; /* the host's time when it learnt of the end; 0 until then */
    TAILQ_ENTRY(us_moment) in_chain;
} us_moment;

/* Each adds to `clock`: another clock, or a moment that has ended with all before it. */
void us_clock_join(us_clock *clock, const us_clock *other);
void us_clock_follow(us_clock *clock, const us_moment *moment);
void us_clock_free(us_clock *clock);

/* Once all that it follows has been added to its clock. */
void us_moment_end(us_moment *moment);
void us_moment_destroy(us_moment *moment);

/* Both have ended, `earlier` first. */
bool us_moment_precedes(const us_moment *earlier, const us_moment *later);

/* The host learns of this end, and so of all before it. Calls `newly_seen` for each that it did
 * not know of, which must not destroy any moment. */
void us_moment_see(us_moment *moment, void (*newly_seen)(us_moment *));

/* Without memory an edge may be lost, after which no verdict on order is sound. */
bool us_order_is_intact(void);
