/* context.h: a set of devices that share memory, programs and events.
 *
 * Ownership: the program, queues, buffers, pools and programs hold references. The last release
 * waits for the work in flight and frees all memory. Keepers, which queues hold for their events,
 * preserve only the struct and the open units; so nothing that a context owns forms a cycle.
 * Threads: any call, from any thread.
 * Lock order: migration_lock, then lock, then a queue's. */
#pragma once
#include "runtime/devices/device.h"
#include "runtime/error.h"
#include "runtime/scheduler/retire.h"

#include <pthread.h>
#include <sys/queue.h>

enum { US_MAX_HOMES = 64 };

/* The queues that the core uses on its own behalf. */
typedef enum {
    US_OWN_TRANSFERS, /* out of order */
    US_OWN_IMMEDIATE, /* for commands that depend on nothing, and that the caller waits for */
    US_OWN_COUNT,
} us_own_queue;

/* One unit of the context. Devices that are parts of one unit have the same home. */
typedef struct {
    ur_device_handle_t device; /* whole */
    _Atomic(ur_queue_handle_t) queues[US_OWN_COUNT];
    ur_usm_pool_handle_t default_pool, current_pool; /* for stream-ordered allocation */
} us_home;

struct ur_context_handle_t_ {
    us_object object;
    _Atomic uint32_t keepers;
    ur_device_handle_t *devices;
    uint32_t device_count;
    ur_usm_pool_handle_t pool; /* for allocations that name none */
    bool buffers_migrate;      /* otherwise one copy of a buffer serves all devices */
    pthread_mutex_t migration_lock;
    LIST_ENTRY(ur_context_handle_t_) among_all; /* see fork.h */

    pthread_mutex_t lock;     /* guards the next three */
    ur_queue_handle_t queues; /* a list; also released ones, until their work has ended */
    us_retirees retirees;
    struct us_deleter *deleters;

    pthread_mutex_t address_lock; /* guards the next two */
    struct us_range_record *reservations, *mappings;

    uint32_t home_count;
    us_home homes[];
};

static inline void us_context_retain(ur_context_handle_t context)
{
    us_object_retain(&context->object);
}
void us_context_release(ur_context_handle_t context);
void us_context_drop_keeper(ur_context_handle_t context);

/* Fails if the device is not one of the context's, or a part of one. */
ur_result_t us_context_home(ur_context_handle_t context, ur_device_handle_t device, uint32_t *home);

/* Borrowed. */
ur_result_t us_context_queue(ur_context_handle_t context, uint32_t home, us_own_queue which,
                             ur_queue_handle_t *out);

/* Fails unless the two are the same; `what` names the owner of `other` in the message. */
static inline ur_result_t us_context_match(ur_context_handle_t context, ur_context_handle_t other,
                                           const char *what)
{
    if (context == other)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_CONTEXT, "the %s belongs to another context", what);
}
