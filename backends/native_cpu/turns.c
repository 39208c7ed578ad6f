/* turns.c: schedules the items of a group that wait for each other; see compiler/turns_abi.h.
 *
 * One sub-group runs until all its lanes are held up, and then the next one. Lanes that wait in a
 * loop sleep until nothing else can run. So the order is the same in every run. */
#include "backends/native_cpu/turns.h"

#include "backends/native_cpu/host_calls.h"
#include "compiler/turns_abi.h"
#include "support/numbers.h"
#include "support/thread.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_WIDTH = 32 };

/* Each living lane is in one of the next four sets, or running. */
typedef struct {
    uint32_t living;
    uint32_t ready, asleep, meeting, at_barrier;
    uint32_t waits; /* 1 + the number of the barrier at which it waits, or 0 */
} sub_group;

_Static_assert(sizeof(sub_group) <= US_TURN_SLOT_BYTES - US_TURN_SUB_GROUP, "it must fit a slot");

/* A sub-group, and its lanes' parts of the arrays in scratch. */
typedef struct {
    const us_turn_plan *plan;
    sub_group *state;
    uint64_t *value;
    uint32_t *members, *argument;
    uint16_t *region;
} lanes;

#define EACH_LANE(set, lane) \
    for (uint32_t lane, rest_ = (set); rest_ && (lane = first_of(rest_), true); rest_ &= rest_ - 1)

static US_THREAD_LOCAL uint64_t progress;
static US_THREAD_LOCAL volatile uint64_t sample;
static US_THREAD_LOCAL volatile bool sample_wanted;

static uint32_t first_of(uint32_t set)
{
    return __builtin_ctz(set);
}

static lanes lanes_of(const us_turns *t, uint32_t index)
{
    size_t first = (size_t)index * t->plan->width;
    return (lanes){t->plan,
                   (sub_group *)(t->scratch + t->slots * US_TURN_SUB_GROUP) + index,
                   (uint64_t *)(t->scratch + t->slots * US_TURN_VALUE) + first,
                   (uint32_t *)(t->scratch + t->slots * US_TURN_MEMBERS) + first,
                   (uint32_t *)(t->scratch + t->slots * US_TURN_ARGUMENT) + first,
                   (uint16_t *)(t->scratch + t->slots * US_TURN_REGION) + first};
}

static const us_stop *stop_of(const lanes *l, uint32_t lane)
{
    return &l->plan->stops[l->region[lane]];
}

/* The next three look at MAX_WIDTH lanes whatever the width, so that they compile to vectors. What
 * lies beyond a sub-group is still in scratch. */
static uint32_t set_of(const uint8_t flags[MAX_WIDTH])
{
    uint32_t set = 0;
#pragma GCC unroll 4
    for (unsigned first = 0; first < MAX_WIDTH; first += 8) {
        uint64_t eight;
        memcpy(&eight, flags + first, sizeof eight);
        set |= (uint32_t)(eight * UINT64_C(0x0102040810204080) >> 56) << first;
    }
    return set;
}

static uint32_t bound_for(const lanes *l, uint32_t set, uint16_t region)
{
    uint8_t flags[MAX_WIDTH];
    for (unsigned lane = 0; lane < MAX_WIDTH; lane++)
        flags[lane] = l->region[lane] == region;
    return set & set_of(flags);
}

static uint32_t with_word(const uint32_t *words, uint32_t set, uint32_t word)
{
    uint8_t flags[MAX_WIDTH];
    for (unsigned lane = 0; lane < MAX_WIDTH; lane++)
        flags[lane] = words[lane] == word;
    return set & set_of(flags);
}

/* ---- meetings of lanes ---- */

static uint32_t fold(us_meeting meeting, uint32_t a, uint32_t b)
{
    switch (meeting) {
    case US_MEET_ADD: return a + b;
    case US_MEET_SMIN: return (int32_t)a < (int32_t)b ? a : b;
    case US_MEET_SMAX: return (int32_t)a > (int32_t)b ? a : b;
    case US_MEET_UMIN: return us_min(a, b);
    case US_MEET_UMAX: return us_max(a, b);
    case US_MEET_AND: return a & b;
    case US_MEET_OR: return a | b;
    default: return a ^ b;
    }
}

static uint32_t holders_of(const uint64_t *values, uint32_t set, uint64_t value)
{
    uint32_t holders = 0;
    EACH_LANE (set, lane)
        holders |= (uint32_t)(values[lane] == value) << lane;
    return holders;
}

static void exchange(const lanes *l, uint32_t met, us_meeting meeting)
{
    uint64_t offered[MAX_WIDTH];
    memcpy(offered, l->value, sizeof offered);
    if (meeting == US_MEET_SHUFFLE) {
        uint32_t last = l->plan->width - 1;
        EACH_LANE (met, lane)
            l->value[lane] = offered[l->argument[lane] & last];
        return;
    }
    uint32_t common = meeting == US_MEET_BALLOT ? met & ~holders_of(offered, met, 0)
                                                : (uint32_t)offered[first_of(met)];
    EACH_LANE (meeting >= US_MEET_ADD ? met & (met - 1) : 0, lane)
        common = fold(meeting, common, offered[lane]);
    EACH_LANE (met, lane)
        l->value[lane] =
            meeting == US_MEET_MATCH ? holders_of(offered, met, offered[lane]) : common;
}

static uint32_t asking_for(const lanes *l, uint32_t set, us_meeting meeting)
{
    for (uint32_t left = set, same; left; left &= ~same) {
        same = bound_for(l, left, l->region[first_of(left)]);
        set &= stop_of(l, first_of(left))->detail == meeting ? set : ~same;
    }
    return set;
}

/* Lanes meet if they ask for the same with the same mask, wherever they are in the code. If those
 * that are missing can no longer come, the program is at fault, and the first lanes go on alone. */
static void hold_meetings(const lanes *l)
{
    sub_group *state = l->state;
    for (int is_forced = 0; is_forced < 2; is_forced++) {
        for (uint32_t left = state->meeting, met; left; left &= ~met) {
            if (is_forced && (state->ready || state->asleep))
                return;
            uint32_t members = l->members[first_of(left)];
            us_meeting meeting = stop_of(l, first_of(left))->detail;
            met = asking_for(l, with_word(l->members, left, members), meeting);
            if (members & state->living & ~met && !is_forced)
                continue;
            if (meeting != US_MEET_SYNC)
                exchange(l, met, meeting);
            state->meeting &= ~met;
            state->ready |= met;
        }
    }
}

/* ---- barriers ---- */

static void release(const lanes *l)
{
    l->state->ready = l->state->at_barrier;
    l->state->at_barrier = l->state->waits = 0;
}

/* Notes how many items wait at the same place and barrier as the first that waits. */
static void count_arrived(us_turns *t)
{
    uint16_t region = 0;
    uint32_t waits = 0;
    t->arrived = 0;
    for (uint32_t i = 0; i < t->sub_groups; i++) {
        lanes l = lanes_of(t, i);
        if (!region && l.state->at_barrier) {
            region = l.region[first_of(l.state->at_barrier)];
            waits = l.state->waits;
        }
        if (l.state->waits == waits)
            t->arrived += __builtin_popcount(bound_for(&l, l.state->at_barrier, region));
    }
    t->site = t->plan->stops[region].site;
    t->diverged = t->arrived != t->items;
}

static void open_if_complete(us_turns *t, uint32_t number)
{
    us_named_barrier *barrier = &t->barriers[number];
    if (!barrier->arrivals ||
        barrier->arrivals < (barrier->expected ? barrier->expected : t->living_sub_groups))
        return;
    if (t->plan->counts_absent)
        count_arrived(t);
    for (uint32_t i = 0; i < t->sub_groups; i++) {
        lanes l = lanes_of(t, i);
        if (l.state->waits != number + 1)
            continue;
        bool is_named = stop_of(&l, first_of(l.state->at_barrier))->kind != US_STOP_BARRIER;
        EACH_LANE (is_named ? l.state->at_barrier : 0, lane)
            l.value[lane] = barrier->votes;
        t->passed |= !is_named;
        release(&l);
    }
    *barrier = (us_named_barrier){0};
}

/* A sub-group arrives as a whole, and counts as a full one. */
static void arrive(us_turns *t, const lanes *l)
{
    uint32_t first = first_of(l->state->at_barrier);
    us_stop_kind kind = stop_of(l, first)->kind;
    bool is_named = kind != US_STOP_BARRIER;
    uint32_t number = is_named ? l->argument[first] % US_NAMED_BARRIERS : 0;
    us_named_barrier *barrier = &t->barriers[number];
    barrier->arrivals++;
    barrier->expected = is_named ? us_divide_up(l->members[first], t->plan->width) : 0;
    EACH_LANE (is_named ? l->state->at_barrier : 0, lane)
        barrier->votes += l->value[lane] != 0;
    l->state->waits = number + 1;
    if (kind == US_STOP_ARRIVE)
        release(l);
    open_if_complete(t, number);
}

/* ---- turns ---- */

/* Puts the lanes that have just run into the sets for their stops. */
static void end_turn(us_turns *t)
{
    lanes l = lanes_of(t, t->current);
    sub_group *state = l.state;
    for (uint32_t left = t->lanes, same; left; left &= ~same) {
        uint16_t region = l.region[first_of(left)];
        const us_stop *stop = region < t->plan->region_count ? &t->plan->stops[region] : NULL;
        same = bound_for(&l, left, region);
        progress += !stop || !stop->in_wait;
        if (!stop)
            state->living &= ~same;
        else if (stop->kind <= US_STOP_WAIT)
            state->ready |= same;
        else if (stop->kind == US_STOP_MEET)
            state->meeting |= same;
        else
            state->at_barrier |= same;
    }
    t->lanes = 0;
    hold_meetings(&l);
    if (!state->living) {
        t->living_sub_groups--;
        for (uint32_t number = 0; number < US_NAMED_BARRIERS; number++)
            open_if_complete(t, number);
    } else if (state->at_barrier == state->living) {
        arrive(t, &l);
    }
}

/* Returns whether any of `set`, which are at the end of a waiting loop, went to sleep. */
static bool put_to_sleep(const lanes *l, uint32_t set)
{
    sub_group *state = l->state;
    uint32_t repeating = with_word(l->argument, set, true);
    EACH_LANE (repeating, lane)
        l->argument[lane] = false;
    if (!repeating)
        return false;
    state->asleep |= l->plan->in_step ? state->ready : repeating;
    state->ready &= ~state->asleep;
    return true;
}

/* The ready lanes that are furthest behind; possibly none. */
static uint32_t choose_lanes(const lanes *l)
{
    while (l->state->ready) {
        uint32_t chosen = 0;
        const us_stop *earliest = stop_of(l, first_of(l->state->ready));
        for (uint32_t left = l->state->ready, same; left; left &= ~same) {
            const us_stop *stop = stop_of(l, first_of(left));
            same = bound_for(l, left, l->region[first_of(left)]);
            if (stop->rank <= earliest->rank) {
                earliest = stop;
                chosen = same;
            }
        }
        if (earliest->kind != US_STOP_WAIT || !put_to_sleep(l, chosen))
            return chosen;
    }
    return 0;
}

static void offer_sample(const void *scratch, uint64_t bytes)
{
    if (!sample_wanted)
        return;
    sample_wanted = false;
    sample = XXH3_64bits_withSeed(scratch, bytes, progress) | 1;
}

int32_t us_host_end_sweep(const void *scratch, uint64_t scratch_bytes, int32_t is_first)
{
    progress += is_first;
    offer_sample(scratch, scratch_bytes);
    return !us_host_calls_outcome()->failed;
}

static bool wake_sleepers(us_turns *t)
{
    uint32_t any = 0;
    for (uint32_t i = 0; i < t->sub_groups; i++) {
        sub_group *state = lanes_of(t, i).state;
        any |= state->ready = state->asleep;
        state->asleep = 0;
    }
    if (any)
        offer_sample(t->scratch, t->scratch_bytes);
    return any;
}

uint64_t us_turns_sample(void)
{
    uint64_t taken = sample;
    sample = 0;
    sample_wanted = true;
    return taken;
}

void us_host_begin_turns(us_turns *turns, const us_turn_plan *plan, void *scratch,
                         uint64_t scratch_bytes, uint64_t slots, uint64_t items)
{
    uint32_t sub_groups = us_divide_up(items, plan->width);
    *turns = (us_turns){.plan = plan,
                        .scratch = scratch,
                        .scratch_bytes = scratch_bytes,
                        .slots = slots,
                        .items = items,
                        .sub_groups = sub_groups,
                        .living_sub_groups = sub_groups};
    memset(scratch, 0, slots * US_TURN_SLOT_BYTES);
    for (uint64_t i = 0; i < sub_groups; i++) {
        uint32_t all = (UINT64_C(1) << us_min(plan->width, items - i * plan->width)) - 1;
        *lanes_of(turns, i).state = (sub_group){.living = all, .ready = all};
    }
}

static int32_t begin_turn(us_turns *t)
{
    /* After a failure, what the sleepers wait for may never come. */
    do {
        for (uint32_t tried = 0; tried < t->sub_groups; tried++) {
            lanes l = lanes_of(t, t->current);
            if ((t->lanes = choose_lanes(&l))) {
                l.state->ready &= ~t->lanes;
                t->first = (uint64_t)t->current * t->plan->width;
                return l.region[first_of(t->lanes)];
            }
            t->current = t->current + 1 < t->sub_groups ? t->current + 1 : 0;
        }
    } while (!us_host_calls_outcome()->failed && wake_sleepers(t));
    if (!t->living_sub_groups ||
        !us_outcome_fail(us_host_calls_outcome(),
                         "all threads of a block wait at barriers that too few can reach"))
        return US_TURN_END;
    count_arrived(t);
    return US_TURN_DIVERGED;
}

int32_t us_host_next_turn(us_turns *turns)
{
    if (turns->lanes)
        end_turn(turns);
    if (turns->diverged) {
        turns->diverged = false;
        return US_TURN_DIVERGED;
    }
    if (turns->passed) {
        turns->passed = false;
        turns->current = 0; /* a scan takes the items in the order of their index */
        return US_TURN_PASSED;
    }
    return begin_turn(turns);
}
