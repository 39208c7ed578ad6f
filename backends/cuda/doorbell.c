#include "backends/cuda/doorbell.h"

#include "backends/cuda/unit.h"
#include "support/clock.h"
#include "support/options.h"

#include <stdatomic.h>
#include <string.h>

enum { BELLS = 16, CACHE_LINE = 64, PATIENCE_NANOSECONDS = 50000 };

typedef struct {
    _Alignas(CACHE_LINE) atomic_uint rings;
    atomic_bool taken;
} doorbell;

struct us_cuda_doorbells {
    doorbell at[BELLS];
};

/* A simulated driver must see each wait. Some GPUs give managed memory back only in one. */
us_cuda_doorbells *us_cuda_doorbells_create(const us_unit *unit)
{
    void *bells;
    if (us_option_simulated() || !unit->concurrent_managed ||
        us_cuda.cuMemHostAlloc(&bells, sizeof(us_cuda_doorbells), CU_MEMHOSTALLOC_DEVICEMAP) !=
            CUDA_SUCCESS)
        return NULL;
    return memset(bells, 0, sizeof(us_cuda_doorbells));
}

void us_cuda_doorbells_destroy(us_cuda_doorbells *bells)
{
    if (bells)
        us_cuda.cuMemFreeHost(bells);
}

static bool rings_soon(doorbell *bell, CUstream stream)
{
    unsigned awaited = bell->rings + 1;
    if (us_cuda.cuStreamWriteValue32(stream, (uintptr_t)&bell->rings, awaited,
                                     CU_STREAM_WRITE_VALUE_DEFAULT) != CUDA_SUCCESS)
        return false;
    for (uint64_t start = us_nanoseconds(); bell->rings != awaited;)
        if (us_nanoseconds() - start > PATIENCE_NANOSECONDS)
            return false;
    return true;
}

CUresult us_cuda_doorbell_wait(us_cuda_doorbells *bells, CUstream stream)
{
    for (unsigned i = 0; bells && i < BELLS; i++) {
        doorbell *bell = &bells->at[i];
        if (atomic_exchange(&bell->taken, true))
            continue;
        /* Either way the write is over before the next thread takes the bell. */
        CUresult result =
            rings_soon(bell, stream) ? CUDA_SUCCESS : us_cuda.cuStreamSynchronize(stream);
        atomic_store_explicit(&bell->taken, false, memory_order_release);
        return result;
    }
    return us_cuda.cuStreamSynchronize(stream);
}
