/* reference.h: runs the random kernels as the host's compiler built them, with a fiber for each
 * work-item that may wait. It shares no code with the product. */
#pragma once
#include "test/vectorizer/layout.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*run)(uint32_t *out, uint32_t *again, uint32_t *results, uint32_t *counters,
                uint32_t *cells, const uint32_t *in, const uint32_t *middle, uint32_t *tile,
                uint32_t *bins, int n, int m, uint32_t big, uint32_t same);
    unsigned lanes;
    bool waits;
    uint64_t seed;
} reference_kernel;

extern const reference_kernel reference_kernels[]; /* ends with a NULL name */

typedef struct {
    size_t global[3], local[3], offset[3];
} launch_shape;

/* The parameters of a kernel, in order. */
enum { OUT, AGAIN, RESULTS, SUMS, CELLS, IN, MIDDLE, TILE, BINS, N, M, BIG, SAME, PARAMETERS };

typedef struct {
    uint32_t *pointers[TILE];
    size_t words[IN];             /* of the buffers that are written */
    uint32_t scalars[PARAMETERS]; /* from N on */
} launch_arguments;

void reference_run(const reference_kernel *kernel, const launch_shape *shape,
                   const launch_arguments *arguments);
