/* abi.h: how to ask for a kernel's PTX, and how to launch it. Needs no LLVM.
 *
 * The PTX has one entry with one parameter: the argument block, then a us_ptx_grid. */
#pragma once
#include "compiler/module.h"
#include "compiler/specialization.h"

enum {
    US_WARP = 32,
    US_PTX_MAX_GROUP_ITEMS = 1024,
    US_PTX_FLAT_THREADS = 256,     /* the most in a block of a flat kernel */
    US_PTX_OWN_LOCAL_BYTES = 1024, /* of a block's shared memory, the code may add this much */
    US_PTX_COMPACT_SIZE = 1 << 30,
    US_PTX_OLDEST = 70,   /* the first architecture with PTX's memory model */
    US_PTX_PORTABLE = 90, /* newer GPUs run the code of this one */
};

/* What the code may assume of the range. Each form after US_FORM_COMPACT is also compact. They
 * only guide the choice of items per thread: the code is right for any compact range. */
typedef enum {
    US_FORM_ANY,
    US_FORM_COMPACT,     /* no offset, no size above US_PTX_COMPACT_SIZE, and one CUDA grid */
    US_FORM_FEW,         /* the items fill at most a quarter of the GPU */
    US_FORM_ROWS,        /* long in x, with enough items to fill the GPU at 4 for each thread */
    US_FORM_PLANE,       /* the same, but wide in both x and y */
    US_FORM_LARGE_PLANE, /* with enough for 32 */
    US_FORM_COUNT,
} us_ptx_form;

/* Has no padding, so it can be hashed and compared as bytes. */
typedef struct {
    us_specialization known;
    uint32_t architecture; /* 90 for sm_90 */
    uint32_t form;         /* us_ptx_form */
    uint32_t jam[2];       /* items per thread in x and y, where legal; zeros leave the choice */
} us_ptx_variant;

/* A range beyond CUDA's limits takes several launches, each with its own first group. The groups
 * of a flat kernel are its tiles. */
typedef struct {
    uint64_t global_size[3], global_offset[3], group_count[3], first_group[3];
    uint64_t variables; /* see us_module_variables_size */
    uint64_t dimensions;
} us_ptx_grid;

static inline uint32_t us_ptx_grid_offset(const us_kernel_info *info)
{
    return (info->args_size + 7) & ~7U;
}

typedef struct {
    uint64_t useful_words, estimated_cost; /* as in us_cpu_traits */
    uint32_t bounded;                      /* it has no loop, and neither prints nor fails */
    uint32_t flat; /* it cannot tell how it is grouped, and skips items beyond the range */
    /* The threads of a block and the items that they run. With zeros, a block is a group. */
    uint32_t block[3], tile[3];
    uint32_t dynamic_local_start; /* shared memory to ask for before the arguments' own */
    uint32_t unused;
} us_ptx_traits;

/* As `kernel`, this gives what us_compile_ptx_module does, without traits. */
#define US_PTX_WHOLE_MODULE UINT32_MAX

/* Both are exported by the plug-in `understudy/compiler.so`, and are thread-safe. The caller frees
 * the result. The object is a us_ptx_traits, then the text and its NUL. */
ur_result_t us_compile_ptx(us_module *module, uint32_t kernel, const void *ptx_variant, us_log *log,
                           void **object, size_t *size);

/* Every kernel as general code with a parameter for each argument, as PTX programs have them: a
 * local argument is an offset, and KERNEL_with_offset takes a global offset. */
ur_result_t us_compile_ptx_module(us_module *module, uint32_t architecture, us_log *log,
                                  void **text, size_t *size);
