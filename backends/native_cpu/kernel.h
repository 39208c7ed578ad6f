/* kernel.h: a kernel's CPU code, compiled on demand in as many variants as pay.
 *
 * Ownership: the module must outlive the kernel, and the kernel its code and launches.
 * Threads: any call, from any thread. */
#pragma once
#include "backends/native_cpu/object.h"
#include "compiler/cpu_abi.h"
#include "compiler/variants.h"

typedef struct us_jit_kernel us_jit_kernel;

typedef struct {
    uint32_t checks;         /* see us_cpu_variant */
    uint32_t sub_group_size; /* unless the kernel requires another */
    bool repeatable;         /* see us_variant_policy */
    /* NULL keeps facts about allocations (no-alias, merged adds, streaming) out of the code. */
    us_find_allocation *find_allocation;
    /* Is asked first for each import, so it may replace a us_host_* function. May be NULL. */
    us_resolver *resolve;
} us_cpu_settings;

/* One variant, loaded. */
typedef struct {
    us_object *object; /* for us_object_symbol */
    us_cpu_entry *entry;
    const us_cpu_traits *traits;
} us_cpu_code;

/* Compiles nothing. Make one kernel for each set of settings. */
ur_result_t us_jit_kernel_create(us_module *module, uint32_t index, const us_cpu_settings *settings,
                                 us_log *log, us_jit_kernel **out);
void us_jit_kernel_destroy(us_jit_kernel *kernel); /* NULL is allowed */

const us_kernel_info *us_jit_kernel_info(const us_jit_kernel *kernel);
const us_cpu_settings *us_jit_kernel_settings(const us_jit_kernel *kernel);
us_variants *us_jit_kernel_variants(us_jit_kernel *kernel); /* whose code is us_cpu_code */

/* Fills in range->local_size, with at most `max_items` in a group. */
void us_cpu_suggest_local_size(const us_kernel_info *info, uint32_t max_items, us_range *range);
