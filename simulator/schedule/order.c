#include "simulator/schedule/order.h"

#include "simulator/state.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>

/* A chain is reused once it is empty. Ticks only rise, so stamps of its former life are harmless.
 */
typedef struct us_chain {
    TAILQ_HEAD(, us_moment) moments; /* those that still exist */
    us_moment *first_unseen;
    uint64_t last_tick;
    uint64_t seen_tick, seen_at; /* the host's latest news of it */
    struct us_chain *next_unused;
} us_chain;

static us_chain *unused_chains;
static uint64_t ticks;
static bool edge_lost;

bool us_order_is_intact(void)
{
    return !edge_lost;
}

static void lose_edge(void)
{
    if (!edge_lost)
        (void)fputs("understudy: warning: out of memory, so races between commands and with the "
                    "host are no longer checked\n",
                    stderr);
    edge_lost = true;
}

static bool matters(us_stamp stamp, uint64_t host_time)
{
    const us_chain *chain = stamp.chain;
    const us_moment *oldest = TAILQ_FIRST(&chain->moments);
    return oldest && oldest->stamp.tick <= stamp.tick &&
           !(chain->seen_tick >= stamp.tick && chain->seen_at <= host_time);
}

static int compare_chains(const void *a, const void *b)
{
    uintptr_t left = (uintptr_t)((const us_stamp *)a)->chain;
    uintptr_t right = (uintptr_t)((const us_stamp *)b)->chain;
    return us_compare(left, right);
}

/* Leaves one stamp for each chain that matters, sorted by chain. */
static void compact(us_clock *clock)
{
    if (clock->count > 1)
        qsort(clock->stamps, clock->count, sizeof *clock->stamps, compare_chains);
    size_t kept = 0;
    for (size_t i = 0; i < clock->count; i++) {
        us_stamp stamp = clock->stamps[i];
        if (kept && clock->stamps[kept - 1].chain == stamp.chain)
            clock->stamps[kept - 1].tick = us_max(clock->stamps[kept - 1].tick, stamp.tick);
        else if (matters(stamp, clock->host_time))
            clock->stamps[kept++] = stamp;
    }
    clock->count = kept;
}

static void add(us_clock *clock, us_stamp stamp)
{
    if (!stamp.chain || !matters(stamp, clock->host_time))
        return;
    if (clock->count == clock->capacity) {
        compact(clock);
        size_t capacity = 2 * clock->count + 2;
        us_stamp *stamps = realloc(clock->stamps, capacity * sizeof *stamps);
        if (!stamps) {
            lose_edge();
            return;
        }
        clock->stamps = stamps;
        clock->capacity = capacity;
    }
    clock->stamps[clock->count++] = stamp;
}

void us_clock_join(us_clock *clock, const us_clock *other)
{
    clock->host_time = us_max(clock->host_time, other->host_time);
    for (size_t i = 0; i < other->count; i++)
        add(clock, other->stamps[i]);
}

void us_clock_follow(us_clock *clock, const us_moment *moment)
{
    us_clock_join(clock, &moment->before);
    add(clock, moment->stamp);
}

void us_clock_free(us_clock *clock)
{
    free(clock->stamps);
    *clock = (us_clock){0};
}

/* Continues a chain whose last command came before, or else starts one. Without memory it
 * continues a spare one, which can hide a race but never invents one. */
static us_chain *choose_chain(const us_clock *before)
{
    static us_chain spare = {.moments = TAILQ_HEAD_INITIALIZER(spare.moments)};
    for (size_t i = 0; i < before->count; i++)
        if (before->stamps[i].tick == before->stamps[i].chain->last_tick)
            return before->stamps[i].chain;
    us_chain *chain = unused_chains;
    if (chain)
        unused_chains = chain->next_unused;
    else if ((chain = calloc(1, sizeof *chain)))
        TAILQ_INIT(&chain->moments);
    return chain ? chain : &spare;
}

void us_moment_end(us_moment *moment)
{
    compact(&moment->before);
    us_chain *chain = choose_chain(&moment->before);
    moment->stamp = (us_stamp){chain, ++ticks};
    chain->last_tick = ticks;
    TAILQ_INSERT_TAIL(&chain->moments, moment, in_chain);
    if (!chain->first_unseen)
        chain->first_unseen = moment;
}

void us_moment_destroy(us_moment *moment)
{
    us_clock_free(&moment->before);
    us_chain *chain = moment->stamp.chain;
    if (!chain)
        return;
    if (chain->first_unseen == moment)
        chain->first_unseen = TAILQ_NEXT(moment, in_chain);
    TAILQ_REMOVE(&chain->moments, moment, in_chain);
    if (TAILQ_EMPTY(&chain->moments)) {
        chain->next_unused = unused_chains;
        unused_chains = chain;
    }
}

bool us_moment_precedes(const us_moment *earlier, const us_moment *later)
{
    const us_clock *clock = &later->before;
    if (earlier->seen_at && earlier->seen_at <= clock->host_time)
        return true;
    const us_stamp *known = clock->count ? bsearch(&earlier->stamp, clock->stamps, clock->count,
                                                   sizeof *known, compare_chains)
                                         : NULL;
    return known && known->tick >= earlier->stamp.tick;
}

static void see_chain(us_stamp stamp, void (*newly_seen)(us_moment *))
{
    us_chain *chain = stamp.chain;
    if (!chain || chain->seen_tick >= stamp.tick)
        return;
    chain->seen_tick = stamp.tick;
    chain->seen_at = us_sim.host_time;
    while (chain->first_unseen && chain->first_unseen->stamp.tick <= stamp.tick) {
        us_moment *moment = chain->first_unseen;
        chain->first_unseen = TAILQ_NEXT(moment, in_chain);
        moment->seen_at = us_sim.host_time;
        newly_seen(moment);
    }
}

void us_moment_see(us_moment *moment, void (*newly_seen)(us_moment *))
{
    if (moment->seen_at)
        return;
    us_sim.host_time++;
    for (size_t i = 0; i < moment->before.count; i++)
        see_chain(moment->before.stamps[i], newly_seen);
    see_chain(moment->stamp, newly_seen);
}
