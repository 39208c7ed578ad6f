/* unit.h: one GPU, and its primary context.
 *
 * Ownership: units live for ever. A unit holds the context, and all that it keeps there, while it
 * is open.
 * Threads: any call, from any thread. Lock order: a stream's, then the unit's. */
#pragma once
#include "backends/cuda/doorbell.h"

#include <pthread.h>

struct us_unit {
    us_unit_info info;
    CUdevice device;
    uint32_t architecture;     /* 90 for compute capability 9.0 */
    uint32_t resident_threads; /* the most that run at once */
    uint32_t max_pitch;
    bool concurrent_managed; /* managed memory can be prefetched and advised */

    /* These three are constant while it is open. */
    CUcontext context;
    CUstream own_stream; /* for brief work of the backend's own, which it waits for */
    us_cuda_doorbells *doorbells;

    pthread_mutex_t lock; /* guards the rest */
    CUmodule fill_module;
    us_marker *spare_markers;
    uint32_t spare_count;
    struct us_cuda_epoch *epoch;
};

ur_result_t us_cuda_find_units(void);
ur_result_t us_cuda_enumerate(us_unit *const **out, uint32_t *count);
us_unit *us_cuda_unit_of(CUdevice device); /* or NULL */

ur_result_t us_cuda_open(us_unit *unit);
void us_cuda_close(us_unit *unit);

/* Makes the unit's context this thread's current one, and leaves it so. */
static inline ur_result_t us_cuda_use(us_unit *unit)
{
    CUcontext current = NULL;
    US_TRY(US_CUDA(cuCtxGetCurrent, &current));
    return current == unit->context ? UR_RESULT_SUCCESS : US_CUDA(cuCtxSetCurrent, unit->context);
}

/* The same, where there is nobody to tell of a failure. What is to be given back is given back
 * whatever this says. */
static inline bool us_cuda_use_quietly(us_unit *unit)
{
    return us_cuda.cuCtxSetCurrent(unit->context) == CUDA_SUCCESS;
}

extern const us_peer_ops us_cuda_peer_ops;
