/* reference.h: runs the random kernels as the host's compiler built them, with a fiber for each
 * work-item. It shares no code with the product. */
#pragma once
#include "test/vectorizer/layout.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    void (*run)(uint32_t *out, const uint32_t *in, uint32_t *again, uint32_t *counters,
                uint32_t *tile, uint32_t *bins, int n, uint32_t m);
    unsigned lanes;
} reference_kernel;

extern const reference_kernel reference_kernels[]; /* ends with a NULL name */

typedef struct {
    size_t global[3], local[3], offset[3];
} launch_shape;

typedef struct {
    uint32_t *out, *in, *again, *counters;
    int n;
    uint32_t m;
} launch_arguments;

void reference_run(const reference_kernel *kernel, const launch_shape *shape,
                   const launch_arguments *arguments);
