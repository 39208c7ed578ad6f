/* spirv_scan.h: the little that the core must know of a SPIR-V module before a backend has read it.
 *
 * The image is aligned to 4 bytes, in either byte order, and may be damaged.
 * Threads: any call, from any thread. */
#pragma once
#include "support/program_info.h"

/* In bytes; 0 if the module has no specialization constant of that id. */
size_t us_spirv_constant_size(us_bytes image, uint32_t id);
bool us_spirv_has_writable_variable(us_bytes image);
