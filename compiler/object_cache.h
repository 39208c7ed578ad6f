/* object_cache.h: a kernel's machine code for any target, from the disk cache if it is there.
 * Only a miss loads the compiler, and LLVM with it.
 *
 * Threads: any call, from any thread that is inside the build gate, as us_variant_policy.build is.
 */
#pragma once
#include "compiler/module.h"

typedef struct {
    const char *compiler; /* a function of compiler.so with the shape of us_compile_cpu */
    us_module *module;
    uint32_t kernel;
    us_bytes variant;    /* its third argument, without padding or pointers */
    us_bytes target;     /* whatever else the code depends on, such as the host's processor */
    bool only_if_cached; /* then a miss is a success that leaves *object NULL */
} us_object_request;

/* The caller frees *object. */
ur_result_t us_obtain_object(const us_object_request *request, us_log *log, void **object,
                             size_t *size);

/* How often the calling plug-in or program has run the compiler. */
uint64_t us_compile_count(void);
