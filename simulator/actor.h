/* actor.h: a command as the checks and the reports see it. It does not change once submitted. */
#pragma once
#include "simulator/allocation.h"

typedef struct {
    uint64_t number;    /* in the order of submission, from 1 */
    const char *what;   /* "kernel", "memcpy", "fill" */
    const char *kernel; /* the mangled name, interned; NULL if it is no launch */
    uint32_t device, queue;
    us_origin *origin;     /* may be NULL */
    uint64_t peers;        /* bit d: kernels may touch device d's memory; its own bit is set */
    uint64_t peer_atomics; /* bit d: and may use atomics on it */
    uint64_t links;        /* bit d: the machine could give that access */
} us_actor;

/* A free after the submission is a host-race, which is not for the command to report. */
static inline bool us_actor_sees_freed(const us_actor *actor, const us_allocation *allocation)
{
    return atomic_load_explicit(&allocation->freed_after, memory_order_relaxed) < actor->number;
}

/* For kernels; copies reach everything. The core moves buffers by itself. */
static inline bool us_actor_reaches(const us_actor *actor, const us_allocation *allocation,
                                    bool atomic)
{
    uint64_t devices = atomic ? actor->peer_atomics : actor->peers;
    return allocation->kind != US_MEMORY_DEVICE || allocation->for_buffer ||
           (devices >> allocation->device & 1);
}
