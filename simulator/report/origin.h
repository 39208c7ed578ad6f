/* origin.h: a host call stack, as return addresses. Only a finding turns them into lines.
 *
 * Ownership: equal stacks share one origin, which lives for ever. Threads: any. */
#pragma once
#include "runtime/backend.h"

enum { US_ORIGIN_DEPTH = 48 };

struct us_origin {
    size_t depth;
    void *frames[US_ORIGIN_DEPTH]; /* innermost first; an interned origin ends after `depth` */
};

/* Allocates nothing once it has been called before, so a fault handler may use it. */
void us_origin_record(us_origin *stack);
us_origin *us_origin_intern(const us_origin *stack); /* NULL without memory */

extern const us_origin_ops us_sim_origins;
