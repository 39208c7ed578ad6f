/* footprint.h: the bytes that one command touched.
 *
 * Ownership: a footprint owns its touches, their sets and their sites, all from malloc. Zero is a
 * valid empty one. Threads: one at a time. */
#pragma once
#include "simulator/allocation.h"
#include "simulator/byte_set.h"
#include "support/source_place.h"

/* Atomic and volatile accesses do not conflict with each other. */
typedef enum {
    US_ACCESS_READ,
    US_ACCESS_WRITE,
    US_ACCESS_ATOMIC_READ,
    US_ACCESS_ATOMIC_WRITE, /* read-modify-write too */
} us_access_mode;

/* A line of the kernel, and bounds that hold all that it touched. */
typedef struct {
    us_place place; /* its strings are interned */
    us_extent bounds;
    uint64_t stride, width; /* if stride is not 0: only the first `width` bytes of each stride */
} us_touch_site;

/* Several touches may share an allocation and a mode, and may overlap. */
typedef struct {
    us_allocation *allocation;
    us_access_mode mode;
    us_byte_set bytes; /* offsets, in bounds: never more than was touched */
    /* Of atomic touches. Volatile accesses leave both false. */
    bool device_scope; /* none has system scope, so none is a signal to the host */
    bool relaxed;      /* none acquires or releases, even by a fence, so none orders other bytes */
    us_touch_site *sites;
    uint32_t site_count;
} us_touch;

typedef struct {
    us_touch *touches;
    uint32_t count, capacity;
} us_footprint;

/* Appends an empty touch, which is valid until the next call. NULL without memory. */
us_touch *us_footprint_add(us_footprint *footprint, us_allocation *allocation, us_access_mode mode);
bool us_touch_add_site(us_touch *touch, const us_touch_site *site);
void us_touch_free(us_touch *touch);
void us_footprint_free(us_footprint *footprint);

static inline bool us_access_writes(us_access_mode mode)
{
    return mode == US_ACCESS_WRITE || mode == US_ACCESS_ATOMIC_WRITE;
}

static inline bool us_access_is_atomic(us_access_mode mode)
{
    return mode >= US_ACCESS_ATOMIC_READ;
}
