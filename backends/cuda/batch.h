/* batch.h: turns a long run of brief launches into graphs.
 *
 * The driver takes three times as long to launch such a kernel as the GPU takes to run it from a
 * graph. So once a run is long, its launches are collected, and a batch that has been seen before
 * is launched as a graph. Anything else on the stream, any look at its work, or a pause of a
 * fraction of a millisecond gives the driver what has been collected.
 *
 * Threads: with the stream's lock held and its context current. */
#pragma once
#include "backends/cuda/sink.h"

#include <stdatomic.h>

typedef struct {
    struct us_cuda_batch_store *store; /* made when a run first gets long */
    uint32_t run;                      /* brief launches since anything else */
    uint32_t count;                    /* collected */
    uint32_t misses;                   /* batches in a row that had no graph */
    _Atomic ur_result_t failure;       /* of a launch that was collected */
} us_cuda_batch;

/* False if the caller must launch it itself; nothing is collected then. */
bool us_cuda_batch_add(us_stream *stream, const us_cuda_grid *grid, const void *parameters);
void us_cuda_batch_flush(us_stream *stream);
void us_cuda_batch_destroy(us_stream *stream); /* needs no context */

/* From any thread, before a module is unloaded: another's kernels may then get the same handles. */
void us_cuda_forget_batches(void);
/* From any thread, once the program may wait for the whole context behind the backend's back.
 * Returns when the driver has all that was collected. */
void us_cuda_stop_batching(void);
