/* check_hooks.h: where the simulator's checks enter the CPU compiler.
 *
 * Instrumentation is scalar IR for one work-item, and is vectorized with the kernel: affine
 * addresses become vector accesses, and a branch that no lane takes is skipped. Lanes run in
 * lockstep, and so do jammed vectors. A call to a declared function outside "us." and "llvm." runs
 * once for each active lane, in lane order. A call to "us.check.*" is left to us_check_widen. */
#pragma once
#include "compiler/ir/ir.h"

/* Runs once, after inlining and the removal of debug intrinsics and before any optimisation.
 * Source locations are dropped afterwards. Returns whether the driver must make the calls below. No
 * item can stand in for it: any may have ended, or run after the others. */
bool us_check_instrument(us_ir *ir, uint32_t checks);
#define US_CHECK_GROUP "us_host_check_group"     /* (context, linear id, sub-group size), first */
#define US_CHECK_BARRIER "us_host_check_barrier" /* (context), after each barrier */

/* The bits for us_cpu_traits.useful_words that would let checks be proved needless. */
uint64_t us_check_useful_words(const us_ir *ir);
/* Runs last before widening is planned. Returns whether it has removed any check. */
bool us_check_refine(us_ir *ir);

/* For the cost model, of a "us.check.*" call that is not "us.check.first.*", which is rare: the
 * address that it is about, and its cycles for one vector, given that address's shape. */
LLVMValueRef us_check_pointer(LLVMValueRef call);
double us_check_cycles(LLVMValueRef call, unsigned width, int64_t stride, bool affine);

#define US_CHECK_FIRST "us.check.first." /* + NAME: calls NAME for the first active lane */

/* A test that is true only if it holds for all active items of the unit, so that its branch is
 * never divergent. Each vector's answer is the same in all its lanes. The false way is rare. */
#define US_CHECK_ALL "us.check.pure.all"

/* Metadata on the only access through a pointer argument, in a kernel that orders nothing. */
#define US_CHECK_SOLE_STORE "us.sole_store"

typedef struct {
    LLVMValueRef vector; /* each lane's value */
    /* If not NULL, each active lane i holds base + i * stride. For a pointer the stride is in
     * bytes, and this holds only if the active lanes are less than 2 GiB apart. */
    LLVMValueRef base;
    int64_t stride;
} us_lanes;

/* Builds `call` for one vector of `width` work-items (1 included, still as vector types), and may
 * add blocks. `mask` is <width x i1>: a constant if all are active, and possibly empty if not.
 * Returns a vector, or NULL for void. A call named "us.check.pure.*" is taken for a function of its
 * arguments: it is built at width 1 if they are uniform, and once for copies that share them. So is
 * "us.check.load.*", which also reads memory. */
LLVMValueRef us_check_widen(us_ir *ir, LLVMValueRef call, const us_lanes *arguments,
                            LLVMValueRef mask, unsigned width);
