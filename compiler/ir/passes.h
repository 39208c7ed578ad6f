/* passes.h: rewrites of the inlined kernel that every target can use. */
#pragma once
#include "compiler/ir/ir.h"

#include "compiler/specialization.h"
#include <llvm/Config/llvm-config.h>

#define US_COMBINE "instcombine<no-verify-fixpoint>"

#if LLVM_VERSION_MAJOR >= 20
#define US_SCALARIZE "scalarizer<load-store>"
#else /* us_ir_passes has it split loads and stores */
#define US_SCALARIZE "scalarizer"
#endif

#if LLVM_VERSION_MAJOR >= 21
#define US_DROP_UNREACHABLE "unreachableblockelim"
#else
#define US_DROP_UNREACHABLE "sccp"
#endif

/* LLVM's function passes for one work-item's code. Nothing here may move code between the two sides
 * of a branch on an id, as jump threading and unswitching do: lanes would then join late, or never.
 */
#define US_ITEM_PASSES                                                                            \
    US_COMBINE ",simplifycfg,early-cse<memssa>,correlated-propagation,"                           \
               "loop-mssa(loop-rotate,licm),simplifycfg," US_COMBINE ","                          \
               "loop-unroll<O3;no-runtime;no-partial;no-peeling;no-upperbound>,sroa,gvn<no-pre>," \
               "loop-mssa(licm),dse,adce,simplifycfg," US_COMBINE

/* Fuses what the module lets us contract, if `has_fma`, and then clears all fast-math flags, so
 * that every variant of the kernel computes the same bits. */
void us_fix_contraction(us_ir *ir, bool has_fma);

/* Tells LLVM that the first parameter of `function` is the argument block, which never changes. */
void us_describe_arguments(us_ir *ir, LLVMValueRef function);

/* Replaces the known sizes and arguments by constants, and gives the ids their ranges. Afterwards
 * each argument is loaded once, in the entry block, and pointers are loaded as pointers. */
void us_specialize(us_ir *ir, const us_specialization *known, unsigned sub_group_size);

/* The allocation that `root` (see us_pointer_root) points into by `known`, or 0. */
unsigned us_known_allocation(const us_ir *ir, const us_specialization *known, LLVMValueRef root);
/* The 8-byte word of the argument block that `root` is, or -1 if facts cannot cover it. */
int us_pointer_word(const us_ir *ir, LLVMValueRef root);

/* Tells LLVM which accesses cannot overlap. Run after us_specialize. */
void us_mark_no_alias(us_ir *ir, const us_specialization *known);

/* The bits for us_cpu_traits.useful_words. Run after us_specialize. */
uint64_t us_useful_words(us_ir *ir);

/* Makes integer division yield some value for every operand, as on a GPU, rather than trap. Run
 * it last before widening: LLVM drops a guard that the branches around it seem to make needless. */
void us_guard_divisions(us_ir *ir, LLVMValueRef function);

/* Left as a call, a test of a pointer's space would keep a private variable in memory. */
void us_fold_space_tests(us_ir *ir);

/* Puts a US_WAIT into each loop in which an item may wait for another. Variables must have been
 * promoted, and the checks not yet added. */
void us_mark_waits(us_ir *ir);

/* See us_cpu_traits.flat. Ask before us_specialize, which can hide a use of the local size. */
bool us_ignores_groups(const us_ir *ir);
/* Instructions per work-item: an upper bound if *bounded, else a guess. */
uint64_t us_estimate_cost(us_ir *ir, bool *bounded);
/* See us_cpu_traits.any_order. */
bool us_ignores_order(const us_ir *ir);
