/* native.h: the driver's own handles, both ways, and commands that the program enqueues itself.
 *
 * Threads: as runtime/backend.h says. */
#pragma once
#include "backends/cuda/driver.h"

extern const us_native_ops us_cuda_native_ops;
