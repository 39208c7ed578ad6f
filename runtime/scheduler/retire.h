/* retire.h: frees a thing once no command can be using it.
 *
 * Commands do not count what they use. Instead, a thing that the program lets go of waits for the
 * tail of each of the context's queues. If these are idle, as they mostly are, it ends at once.
 * Otherwise it ends in a later call; no thread watches.
 * Threads: any call, from any thread, with none of the context's or a queue's locks held. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ur_api.h>

typedef struct {
    void (*end)(void *thing);
    void *thing;
    size_t bytes;   /* of memory that it ties up */
    uint64_t birth; /* us_held_serial when it was made: commands held before cannot use it */
} us_retiree;

typedef struct {
    struct us_retirement *first, *last;
} us_retirements;

/* A context's, under its lock. The submitted end in order; those behind a host task, in any. */
typedef struct {
    us_retirements submitted, held;
    size_t bytes; /* of the submitted ones */
    _Atomic uint32_t count;
    us_retiree stranded[16]; /* with no memory to note their uses; they end with the context */
    uint32_t stranded_count;
} us_retirees;

void us_retire(ur_context_handle_t context, us_retiree retiree);
/* For a thing whose last use is known. */
void us_retire_after(ur_context_handle_t context, ur_event_handle_t last_use, us_retiree retiree);

/* For a backend that checks: an event, on a home, that is ordered after every command that could
 * use a thing of this birth; NULL if the host has seen them all end. */
ur_result_t us_retire_horizon(ur_context_handle_t context, uint32_t home, uint64_t birth,
                              ur_event_handle_t *out);

/* Takes back a thing that was retired after a command of this in-order queue, which the queue's
 * later commands may therefore use. Returns NULL if `fits` accepts none of the first few. */
void *us_retire_take_back(ur_queue_handle_t queue, bool (*fits)(const us_retiree *, const void *),
                          const void *wish);

/* Ends what can be ended without waiting. */
void us_retire_reap(ur_context_handle_t context);
/* Waits for, and ends, all that is not behind a host task. False if there was nothing. */
bool us_retire_drain(ur_context_handle_t context);
/* For a context whose queues have all been released: waits for their work, and ends everything. */
void us_retire_all(ur_context_handle_t context);
