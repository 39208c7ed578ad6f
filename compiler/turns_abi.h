/* turns_abi.h: how the code of a kernel with independent items is scheduled.
 *
 * Such a kernel is cut into regions wherever items may have to wait for each other. An item that
 * reaches a cut, a "stop", leaves the next region's number and its request in scratch. The code
 * then asks the run-time which lanes of which sub-group run which region next. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* What the lanes that a mask names do once they have met. */
typedef enum {
    US_MEET_SYNC,
    US_MEET_SHUFFLE, /* the value of the lane that the argument names */
    US_MEET_BALLOT,  /* the members whose value is not 0 */
    US_MEET_MATCH,   /* the members with the same value */
    US_MEET_ADD,     /* this and the next seven fold the values' low 32 bits */
    US_MEET_SMIN,
    US_MEET_SMAX,
    US_MEET_UMIN,
    US_MEET_UMAX,
    US_MEET_AND,
    US_MEET_OR,
    US_MEET_XOR,
    US_MEET_NOBODY, /* waits for none, and gives the lanes that happen to be here */
} us_meeting;

typedef enum {
    US_STOP_JOIN,    /* lanes that came different ways can go on together */
    US_STOP_WAIT,    /* if the argument is 1, a loop that may wait lets others go first */
    US_STOP_MEET,    /* for the lanes in `members` */
    US_STOP_BARRIER, /* for all items that have not ended */
    /* At the barrier that the argument numbers, `members` items come together, or all if it is 0.
     * The value is a vote, and becomes the count of votes. */
    US_STOP_NAMED_BARRIER,
    US_STOP_ARRIVE, /* the same without waiting */
} us_stop_kind;

typedef struct {
    uint32_t rank;  /* lanes at the lowest go first, so that they catch up with the others */
    uint32_t site;  /* the checker's number for a barrier */
    uint8_t kind;   /* us_stop_kind */
    uint8_t detail; /* a us_meeting */
    bool in_wait;   /* it lies in a waiting loop, so reaching it is no progress */
    uint8_t unused;
} us_stop;

typedef struct {
    uint32_t width, region_count;
    bool in_step;       /* the lanes of a sub-group never pass one of them that waits in a loop */
    bool counts_absent; /* all items must come to each US_STOP_BARRIER, and to the same one */
    uint8_t unused[2];
    us_stop stops[]; /* the one before each region */
} us_turn_plan;

/* Scratch begins with arrays that have an element for each slot: at these multiples of the slots.
 */
enum {
    US_TURN_VALUE = 0,      /* uint64_t: offered at a stop, and then its result */
    US_TURN_MEMBERS = 8,    /* uint32_t */
    US_TURN_ARGUMENT = 12,  /* uint32_t */
    US_TURN_REGION = 16,    /* uint16_t; region_count once the item has ended */
    US_TURN_SUB_GROUP = 18, /* the run-time's */
    US_TURN_SLOT_BYTES = 48,
};

enum { US_NAMED_BARRIERS = 16 };

typedef struct {
    uint32_t arrivals, waiting; /* in sub-groups */
    uint32_t expected;          /* 0 for all that have not ended */
    uint32_t votes;
} us_named_barrier;

/* One group's, on the code's stack. */
typedef struct {
    uint64_t first; /* the local index of the turn's lane 0 */
    uint32_t lanes;
    uint32_t site, arrived; /* see US_TURN_DIVERGED */

    /* The rest is the run-time's. */
    const us_turn_plan *plan;
    char *scratch;
    uint64_t scratch_bytes, slots;
    uint32_t items, sub_groups, living_sub_groups, current;
    bool passed, diverged;
    us_named_barrier barriers[US_NAMED_BARRIERS];
} us_turns;

/* What us_host_next_turn returns in place of a region. */
enum {
    US_TURN_END = -1,
    US_TURN_PASSED = -2,   /* the group has passed a US_STOP_BARRIER */
    US_TURN_DIVERGED = -3, /* just `arrived` items reached the barrier numbered `site` */
};

void us_host_begin_turns(us_turns *turns, const us_turn_plan *plan, void *scratch,
                         uint64_t scratch_bytes, uint64_t slots, uint64_t items);
int32_t us_host_next_turn(us_turns *turns);

/* For kernels that only yield, and schedule themselves: each item that waits has had another turn,
 * with `is_first` its first since a barrier. Returns 0 if the group must end. */
int32_t us_host_end_sweep(const void *scratch, uint64_t scratch_bytes, int32_t is_first);
