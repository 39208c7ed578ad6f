/* image.h: the PTX in what a program loads: text, or a fatbin. */
#pragma once
#include "simulator/drivers/cuda/call.h"

/* Gives text that the caller frees. `image.size` is SIZE_MAX if the call has no size. Of a fatbin's
 * entries it takes the newest that `architecture` can run. On failure the log says why. */
CUresult us_cu_extract_ptx(us_bytes image, int architecture, us_log *log, char **out);

/* The caller frees the bytes. */
CUresult us_cu_read_image(const char *path, us_bytes *out);
