/* layout.h: what the random kernels and the test that runs them agree on. */
#pragma once

enum {
    INPUTS = 1 << 23, /* `middle` points to their middle, so that any index of the grammar fits */
    PLANES = 16,      /* words of `out` and `again` per work-item; `results` has one */
    COUNTERS = 64,    /* that all items add to, and cells that they change in other ways */
    MAX_GROUP = 256,  /* items */
};

/* `n` is near the global size in x, and `m` is from 1 to 19. `big` and `same` are equal. */
#define RANDOM_KERNEL_PARAMETERS                                                                \
    global uint *out, global uint *again, global uint *results, global uint *counters,          \
        global uint *cells, global const uint *in, global const uint *middle, local uint *tile, \
        local uint *bins, int n, int m, uint big, uint same
