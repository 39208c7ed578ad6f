/* object.h: loads the ELF relocatable objects that the compiler emits, without LLVM.
 *
 * No page is ever writable and executable at once. Debuggers are told of each object.
 * Threads: any call, from any thread. */
#pragma once
#include "support/log.h"
#include "support/program_info.h"

typedef struct us_object us_object;

/* Returns the address of an imported function or variable, or NULL if it knows none. */
typedef void *us_resolver(const char *name);

/* Asks `resolve` (which may be NULL) for each import, and then us_cpu_import. `label` names the
 * code for profilers. Keeps neither it nor the image. On failure the log says why. */
us_object *us_object_load(us_bytes image, const char *label, us_resolver *resolve, us_log *log);
void us_object_unload(us_object *object); /* NULL is allowed */

/* A global function or variable that the object defines, or NULL. `size` may be NULL. */
void *us_object_symbol(const us_object *object, const char *name, size_t *size);
us_bytes us_object_extent(const us_object *object); /* all its code, constants and variables */
