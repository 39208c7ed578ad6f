/* doorbell.h: the quickest wait for a brief launch that has just been made.
 *
 * The GPU writes a word of pinned memory after it, and the host watches that word. This is about
 * half a microsecond sooner than the driver's own wait, but prints no kernel's output, and is
 * slower if the work has already ended.
 * Threads: any call, from any thread that has the unit's context current. */
#pragma once
#include "backends/cuda/driver.h"

typedef struct us_cuda_doorbells us_cuda_doorbells;

/* NULL, which is allowed in the other calls, if the unit is to do without. */
us_cuda_doorbells *us_cuda_doorbells_create(const us_unit *unit);
void us_cuda_doorbells_destroy(us_cuda_doorbells *bells);

/* As cuStreamSynchronize, which it calls if the word does not come soon. */
CUresult us_cuda_doorbell_wait(us_cuda_doorbells *bells, CUstream stream);
