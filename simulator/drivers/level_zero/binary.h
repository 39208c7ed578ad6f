/* binary.h: the driver's "native" binary, which is SPIR-V with its specialization constants set.
 *
 * The format: a header with a version and a checksum, then parts that each have a size and are
 * padded to 8 bytes. The first part holds the build flags, and each other a SPIR-V module.
 * Threads: one binary from one thread at a time. */
#pragma once
#include "support/program_info.h"

#include <level_zero/ze_api.h>

/* Zero is empty. */
typedef struct {
    uint8_t *data;
    size_t size;
} ze_binary;

/* These fail only without memory. Begin, add the modules, and seal. `constants` may be NULL. */
bool ze_binary_begin(ze_binary *binary, const char *flags);
bool ze_binary_add(ze_binary *binary, us_bytes spirv, const ze_module_constants_t *constants);
void ze_binary_seal(ze_binary *binary);

/* Checks bytes from outside, and copies them. */
ze_result_t ze_binary_load(ze_binary *binary, us_bytes bytes);
void ze_binary_free(ze_binary *binary);

/* Steps through the parts, from a zero `part`. False past the last. */
bool ze_binary_next(const ze_binary *binary, us_bytes *part);
