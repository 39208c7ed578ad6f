/* format.h: what a source format, such as SPIR-V, gives to module.c. Needs no LLVM.
 *
 * Ownership: all that a format keeps lives in the module's arena.
 * Threads: `index` runs alone and `describe` under the module's lock. What they have written never
 * changes, so readers use it from any thread. */
#pragma once
#include "compiler/module.h"
#include "support/arena.h"

#include <pthread.h>

/* The way out of a step that fails: add to the log, set the result, and jump. */
typedef struct {
    us_log *log;
    ur_result_t *result;
    jmp_buf *exit;
} us_escape;

_Noreturn void us_escape_with(const us_escape *escape, ur_result_t result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct {
    us_kernel_info info; /* only the name, until it is described */
    bool described;
    void *detail; /* the format's own */
} us_module_entry;

typedef struct {
    const char *name;
    size_t offset, size;
} us_module_variable;

/* Each plug-in has its own copy of a us_format, so its address does not tell which it is. */
typedef enum { US_FORMAT_SPIRV, US_FORMAT_PTX } us_format_id;

typedef struct {
    us_format_id id;
    bool (*recognises)(us_bytes image);
    /* Copies, checks and links the sources, and lists the module's kernels and variables. */
    void (*index)(us_module *module, const us_build *build, const us_escape *escape);
    /* Fills in the rest of `kernel->info`. */
    void (*describe)(us_module *module, us_module_entry *kernel, const us_escape *escape);
    /* As us_module_variables_init, into an image of zeros. */
    void (*init_variables)(const us_module *module, uint64_t address, void *image);
} us_format;

struct us_module {
    const us_format *format;
    void *program; /* the format's own */
    US_LIST(us_module_entry) kernels;
    US_LIST(us_module_variable) variables; /* one may be listed under several names */
    size_t variables_size;
    uint64_t digest[2];
    us_arena arena; /* never returns NULL to a format */
    pthread_mutex_t lock;
};

extern const us_format us_spirv_format, us_ptx_format;
