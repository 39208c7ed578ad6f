/* layout.h: what the random kernels and the test that runs them agree on. */
#pragma once

enum {
    INPUTS = 8192,   /* at least six times the items of any launch, and some more */
    PLANES = 8,      /* outputs per work-item */
    COUNTERS = 16,   /* that all items add to */
    MAX_GROUP = 128, /* items */
};

#define RANDOM_KERNEL_PARAMETERS                                                        \
    global uint *out, global const uint *in, global uint *again, global uint *counters, \
        local uint *tile, local uint *bins, int n, uint m
