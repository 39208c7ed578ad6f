/* launch.h: runs one launch of a kernel on the thread pool.
 *
 * Threads: any call, from any thread. Kernels run in the default floating-point modes. */
#pragma once
#include "backends/native_cpu/kernel.h"

/* Plain data: it may be copied, and needs no release. */
typedef struct {
    /* The caller's. */
    us_jit_kernel *kernel;
    us_cpu_grid grid; /* but for group_count */
    const void *args; /* aligned to US_ARGS_ALIGN; may move to an equal copy before the run */
    uint32_t dynamic_local_bytes;
    bool local_size_is_free, cooperative;
    bool small_allocations; /* see US_FACT_SMALL_ALLOCATIONS */
    uint64_t tag;           /* see us_pool_loop */

    /* Set by us_cpu_prepare. */
    const us_cpu_code *code;
    uint64_t weight; /* see us_variants_weigh */
} us_cpu_launch;

/* Picks the code for these arguments, and compiles it if need be. Call it when the launch is
 * submitted: by the time it runs, the process may be exiting and the compiler gone. */
ur_result_t us_cpu_prepare(us_cpu_launch *launch, us_log *log);

/* Whether the prepared launch is certain to end sooner than another thread could take it over. */
bool us_cpu_is_brief(const us_cpu_launch *launch);

/* Lets a caller steer and watch a run. Any function may be NULL. */
typedef struct {
    void *context;
    unsigned max_threads; /* 0 for all; 1 runs the boxes in order on the caller's thread */
    /* Each box is one group; for a flat kernel, that group's work-items. */
    bool single_groups;
    /* With single_groups: a permutation of [0, count), from the position in the run to the
     * group's linear number (x fastest). */
    uint64_t (*order)(void *context, uint64_t position, uint64_t count);
    /* Around each box, on the thread that runs it. `seat` is below us_pool_seats() (in a
     * cooperative launch, below the number of groups) and is one thread's at a time. `worker` is
     * made anew for each box, with a NULL context that the engine never reads; `before` may
     * replace the context, and the local memory by a block of its own. */
    void (*before)(void *context, unsigned seat, const us_cpu_box *box, us_cpu_worker *worker);
    void (*after)(void *context, unsigned seat, const us_cpu_box *box, us_cpu_worker *worker);
} us_cpu_hooks;

/* Returns when the launch has ended, with its printed text flushed. It fails, and the log says
 * why, after a failed assertion or a trap, or for lack of memory. `hooks` may be NULL. */
ur_result_t us_cpu_run(const us_cpu_launch *launch, const us_cpu_hooks *hooks, us_log *log);
