/* sink.h: where the driver's operations go: to a stream at once, or into a graph. A work may take
 * several operations, which run in order.
 *
 * Threads: one at a time, with the unit's context current. */
#pragma once
#include "backends/cuda/unit.h"

typedef struct {
    us_unit *unit;
    CUstream stream;
    CUgraph graph;            /* if set, the stream is not used */
    const CUgraphNode *after; /* what the graph's next node follows; then that node itself */
    size_t after_count;
    CUgraphNode last;
} us_cuda_sink;

/* One grid. Has no padding, so it can be compared as bytes. */
typedef struct {
    CUfunction function;
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    uint32_t size; /* of the parameters, which are laid out as the function has them */
} us_cuda_grid;

ur_result_t us_cuda_put_grid(us_cuda_sink *sink, const us_cuda_grid *grid, const void *parameters);
/* A graph takes only memory that the driver knows; else this gives UNSUPPORTED_FEATURE. */
ur_result_t us_cuda_put_copy(us_cuda_sink *sink, const CUDA_MEMCPY3D *copy);
ur_result_t us_cuda_put_memset(us_cuda_sink *sink, const CUDA_MEMSET_NODE_PARAMS *set);
/* Only a graph needs this: a node that does nothing but follow. */
ur_result_t us_cuda_put_nothing(us_cuda_sink *sink);
