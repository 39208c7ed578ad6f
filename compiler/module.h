/* module.h: a device program, checked, linked and indexed. Needs no LLVM.
 *
 * Ownership: a module keeps its own copy of the sources; all that it returns lives as long as it.
 * Threads: any call, from any thread. */
#pragma once
#include "support/log.h"
#include "support/program_info.h"

#include <ur_api.h>

typedef struct us_module us_module;

/* On failure *out is NULL and the log says why. */
ur_result_t us_module_create(const us_build *build, us_log *log, us_module **out);
void us_module_destroy(us_module *module); /* NULL is allowed */

/* A hash of the sources, their specialization constants and the options. */
us_bytes us_module_digest(const us_module *module);

uint32_t us_module_kernel_count(const us_module *module);
const char *us_module_kernel_name(const us_module *module, uint32_t kernel); /* NULL past the end */

/* Fails, for this kernel alone, if it uses something that is not supported. */
ur_result_t us_module_kernel(us_module *module, uint32_t kernel, us_log *log,
                             const us_kernel_info **out);

/* The writable program-scope variables lie in one block, of which each device has its own,
 * aligned to US_LOCAL_ALIGN. */
size_t us_module_variables_size(const us_module *module);
/* Writes the first contents of the block that kernels will find at `address`. */
void us_module_variables_init(const us_module *module, uint64_t address, void *image);
bool us_module_find_variable(const us_module *module, const char *name, size_t *offset,
                             size_t *size);
