/* object.h: what every handle starts with.
 *
 * Threads: any call, from any thread that holds a reference. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The values are unlikely to lie at the start of something that is not a handle. */
typedef enum {
    US_KIND_NONE = 0, /* destroyed */
    US_KIND_LOADER_CONFIG = 0x5553a701,
    US_KIND_ADAPTER,
    US_KIND_PLATFORM,
    US_KIND_DEVICE,
    US_KIND_CONTEXT,
    US_KIND_QUEUE,
    US_KIND_EVENT,
    US_KIND_MEM,
    US_KIND_USM_POOL,
    US_KIND_PHYSICAL_MEM,
    US_KIND_PROGRAM,
    US_KIND_KERNEL,
    US_KIND_SAMPLER,
    US_KIND_COMMAND_BUFFER,
    US_KIND_COMMAND,
    US_KIND_EXTERNAL_MEM,
    US_KIND_EXTERNAL_SEMAPHORE,
} us_kind;

/* Upstream's loader calls an adapter through the first word of each handle. */
extern void (*const us_dispatch_table[])(void);

typedef struct {
    const void *dispatch;
    us_kind kind;
    _Atomic uint32_t references;
} us_object;

#define US_OBJECT(kind, references) {(const void *)us_dispatch_table, kind, references}

static inline void us_object_init(us_object *object, us_kind kind)
{
    object->dispatch = (const void *)us_dispatch_table;
    object->kind = kind;
    atomic_store_explicit(&object->references, 1, memory_order_relaxed);
}

/* False for NULL. */
static inline bool us_object_is(const void *handle, us_kind kind)
{
    return handle && ((const us_object *)handle)->kind == kind;
}

static inline uint32_t us_object_references(const us_object *object)
{
    return atomic_load_explicit(&object->references, memory_order_relaxed);
}

static inline void us_object_retain(us_object *object)
{
    atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
}

/* True if that was the last reference: the handle is then invalid and the caller destroys it. */
static inline bool us_object_release(us_object *object)
{
    if (atomic_fetch_sub_explicit(&object->references, 1, memory_order_acq_rel) != 1)
        return false;
    *(volatile us_kind *)&object->kind = US_KIND_NONE; /* must survive the free that follows */
    return true;
}
