/* image.h: sources in PTX, cubin or fatbin, checked and linked into one image for the driver.
 *
 * Threads: any call, from any thread that has a context current. */
#pragma once
#include "backends/cuda/driver.h"
#include "support/arena.h"

/* The image lies in the arena, with a NUL after it. A partial build gives none. */
ur_result_t us_cuda_make_image(us_arena *arena, const us_build *build, us_log *log, us_bytes *out);
bool us_cuda_is_ptx(us_bytes image);
