/* guard.h: what the `whole` version of a region takes for granted, and its guard tests.
 *
 * A guard is an item function of straight code with a US_REQUIRE call for each term. It may fail a
 * unit that could have passed, which then only runs more slowly. */
#pragma once
#include "compiler/cpu/shapes.h"

/* Gives the region an empty guard, and as `whole` a copy of its item function, which it maps. */
void us_begin_guard(const us_cpu_kernel *k, us_region *region, us_map *copies);
void us_drop_guard(us_region *region);

/* True if the value follows from what is known when the region starts. */
bool us_can_evaluate(const us_ir *ir, LLVMValueRef value);

/* Computes such a value of `function` at the end of the guard, where it leaves the builder. */
LLVMValueRef us_evaluate(us_ir *ir, const us_region *region, LLVMValueRef function,
                         LLVMValueRef value);
/* `condition` is a value of the guard, and the builder is at its end. */
void us_require(us_ir *ir, LLVMValueRef condition, bool wanted);

/* Whether `condition` can have the value `wanted` for long runs of items. */
bool us_holds_in_runs(const us_shapes *s, LLVMValueRef condition, bool wanted);
