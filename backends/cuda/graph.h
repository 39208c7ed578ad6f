/* graph.h: command buffers as CUDA graphs. A us_graph is the driver's executable graph itself.
 *
 * Threads: as runtime/backend.h says. */
#pragma once
#include "backends/cuda/driver.h"

extern const us_graph_ops us_cuda_graph_ops;
