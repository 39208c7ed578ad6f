/* transfer.h: copies and fills, as the driver's operations.
 *
 * Threads: as sink.h says. */
#pragma once
#include "backends/cuda/sink.h"

ur_result_t us_cuda_copy(us_cuda_sink *sink, const us_copy *copy);
ur_result_t us_cuda_fill(us_cuda_sink *sink, const us_fill *fill);
