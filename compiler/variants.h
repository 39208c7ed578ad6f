/* variants.h: which code runs a launch, for any target. Needs no LLVM.
 *
 * A kernel starts with general code. A large launch is given optimised code for its own facts at
 * once; a kernel that is hot through small launches gets it in the background. Facts that prove
 * unsteady are dropped, and the last of a bounded number of variants assumes nothing.
 *
 * Ownership: the set owns its code, which lives as long as it.
 * Threads: any call, from any thread. Threads that need the same code share one build. */
#pragma once
#include "compiler/cpu_abi.h"
#include "compiler/launch_facts.h"

enum { US_MAX_VARIANTS = 10 };

typedef struct us_variants us_variants;

typedef struct {
    void *code;
    uint64_t useful_words;   /* see us_cpu_traits */
    uint64_t estimated_cost; /* instructions of one work-item */
    bool unbounded;          /* it has a loop, so the estimate may be far too low */
    bool flat;               /* the local size makes no difference to it */
} us_built;

typedef struct {
    const us_specialization *known;
    us_tier tier;
    bool only_if_cached; /* then a miss is a success that leaves the code NULL */
} us_build_order;

typedef struct {
    void *context;
    /* Runs on a launching thread or in the background, never twice at once for one set. */
    ur_result_t (*build)(void *context, const us_build_order *order, us_log *log, us_built *out);
    void (*destroy)(void *context, void *code);
    us_allocation_view allocations;
    /* A launch of this many estimated instructions is worth waiting for optimised code. With 0
     * every launch is, and there is no quick tier; with UINT64_MAX there is only the quick one. */
    uint64_t large_launch;
    /* The choice depends on the launches so far alone: not on time, the cache or the background. */
    bool repeatable;
} us_variant_policy;

us_variants *us_variants_create(const us_variant_policy *policy); /* NULL without memory */
void us_variants_destroy(us_variants *set); /* waits for its build, if any; NULL is allowed */

/* Finds or builds code whose guard the launch passes. */
ur_result_t us_variants_choose(us_variants *set, const us_launch_view *launch, us_log *log,
                               void **code);

/* A measure of a chosen launch's work: its work-items, times its likely trip count. */
uint64_t us_variants_weigh(const us_variants *set, const us_launch_view *launch);
/* Optional: tells how long a launch of that weight took, which corrects the estimates. */
void us_variants_record(us_variants *set, uint64_t weight, uint64_t nanoseconds);
/* How long such a launch would take now; UINT64_MAX if none was recorded. */
uint64_t us_variants_predict(const us_variants *set, uint64_t weight);
