/* cpu_abi.h: how to ask for a kernel's CPU code, and how to call it.
 *
 * The code is a position-independent ELF relocatable object that defines US_CPU_ENTRY and
 * US_CPU_TRAITS. It imports only the us_host_* functions, SLEEF, libm, memcpy, memmove, memset and
 * the compiler's support routines. One object serves any number of threads and devices. */
#pragma once
#include "compiler/module.h"
#include "compiler/specialization.h"

typedef enum {
    US_TIER_QUICK,     /* compiles fastest */
    US_TIER_OPTIMIZED, /* runs fastest */
} us_tier;

/* Has no padding, so it can be hashed and compared as bytes. */
typedef struct {
    us_specialization known;
    uint16_t tier;           /* us_tier */
    uint16_t lines;          /* keep the source lines, for a debugger */
    uint32_t sub_group_size; /* 8, 16 or 32; the kernel's required size if it has one */
    uint32_t checks;         /* the simulator's; 0 for none */
    /* Zeros leave the choice to the compiler. Width 1 is the oracle: it skips the vectorizer,
     * unless the kernel has sub-group operations. */
    uint32_t width, jam[2];
    char cpu[32]; /* an LLVM processor name; empty for the host */
} us_cpu_variant;

typedef struct {
    us_range range;
    uint64_t group_count[3];
    void *variables; /* see us_module_variables_size */
} us_cpu_grid;

enum { US_LOCAL_MARGIN = 512 };

/* Each thread's own. Both blocks are aligned to US_LOCAL_ALIGN and need no initial contents. The
 * code may read and write back US_LOCAL_MARGIN bytes on either side of local memory. */
typedef struct {
    void *local; /* static, then dynamic local memory */
    uint64_t local_bytes;
    void *scratch; /* private memory, and values that live across barriers */
    uint64_t scratch_bytes;
    uint64_t cooperative; /* whether the launch is */
    void *context;        /* handed to the us_host_* functions */
} us_cpu_worker;

/* A part of the launch, not empty: in groups, or in work-items (without the global offset) if the
 * kernel is flat. */
typedef struct {
    uint64_t begin[3], end[3];
} us_cpu_box;

#define US_CPU_ENTRY "us_kernel"
/* `args` is aligned to US_ARGS_ALIGN. */
typedef void us_cpu_entry(const void *args, const us_cpu_grid *grid, const us_cpu_box *box,
                          const us_cpu_worker *worker);

#define US_CPU_TRAITS "us_kernel_traits"
typedef struct {
    /* Scratch is scratch_fixed + scratch_per_item * (items of a group, rounded up to 64). */
    uint64_t scratch_fixed, scratch_per_item;
    /* An upper bound on one work-item's instructions; 0 if a loop or a host call leaves none. */
    uint64_t bounded_cost;
    uint64_t estimated_cost; /* a guess at the same, never 0 */
    /* Bit i: the kernel only adds integers to the allocation that 8-byte word i points into, and
     * does so without atomics. Each thread must point that word into a zeroed copy of its own, and
     * add the copy to the allocation atomically at the end. [0] is for 4-byte integers, [1] for
     * 8-byte ones. Only US_POINTER_TINY words that are alone in their allocation are chosen. */
    uint64_t merged_adds[2];
    /* Bit i: knowing 4-byte word i would give better code (a divisor, a trip count, a stride). */
    uint64_t useful_words;
    uint64_t flat;      /* the kernel cannot tell how it is grouped, so any local size runs it */
    uint64_t unit[2];   /* flat: boxes run best if x and y begin at multiples of these */
    uint64_t any_order; /* no work-item can wait for another group, or print */
} us_cpu_traits;

/* `values` holds each argument at its natural alignment, after C's default promotions. */
int32_t us_host_printf(void *context, const char *format, const void *values);
/* The work-item ends after either of these, and the launch must fail. */
void us_host_assert_fail(void *context, const char *expression, const char *file, int32_t line,
                         const char *function, uint64_t x, uint64_t y, uint64_t z);
void us_host_trap(void *context);
/* Checked code only: just `arrived` items of the group reached the barrier numbered `site`. */
void us_host_barrier_divergence(void *context, uint32_t site, uint32_t arrived, uint64_t group_x,
                                uint64_t group_y, uint64_t group_z);

/* Exported by the plug-in `understudy/compiler.so`. Thread-safe. The caller frees *object.
 * The us_cpu_variant goes untyped, so that object_cache.h can call each target's compiler alike. */
ur_result_t us_compile_cpu(us_module *module, uint32_t kernel, const void *cpu_variant, us_log *log,
                           void **object, size_t *size);
