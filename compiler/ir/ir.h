/* ir.h: one kernel on its way from a reader to a target.
 *
 * A reader makes `void @kernel(ptr %args)`, where %args is the read-only argument block, and the
 * internal functions and constants that it uses. All pointers are in address space 0. What
 * differs between targets is a call to a built-in (builtins.h). The rest is plain LLVM:
 * - Atomics and fences have their true ordering, and the scope "workgroup" or the default one.
 * - Floating-point instructions carry the fast-math flags that the module allows.
 * - A shift never yields poison for a large count. Division is left for the target to guard.
 * - Built-ins take scalars only; a reader splits vectors.
 *
 * Ownership: the us_ir owns its context and arena, so us_ir_fail may leave from any depth.
 * Threads: one at a time. */
#pragma once
#include "compiler/module.h"
#include "support/arena.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>

#define US_TRUE_ORDER "us.true_order"
/* Metadata of a relaxed atomic that programs of its source language use as an acquire. */
#define US_IMPLIED_ACQUIRE "us.implied_acquire"

typedef struct {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine;
    LLVMTargetDataRef layout;
    LLVMValueRef kernel;
    const us_kernel_info *info;
    LLVMTypeRef none, i1, i8, i16, i32, i64, f16, f32, f64, ptr;
    /* Set before reading. An atomic or fence whose order is not a constant is then directly
     * preceded by a call to US_TRUE_ORDER(i1 acquires, i1 releases), which the caller must remove.
     */
    bool notes_orders;
    us_arena arena; /* never returns NULL */
    us_log *log;
    jmp_buf failed;
    ur_result_t result;
    /* Runs when the compile ends, also after a failure: for what the arena cannot own. */
    US_LIST(struct us_ir_cleanup) cleanups;
} us_ir;

struct us_ir_cleanup {
    void (*run)(void *object);
    void *object;
};

/* Calls `steps` on an empty module for `machine`, which it takes over, and then frees it all. */
ur_result_t us_ir_run(LLVMTargetMachineRef machine, us_log *log, void (*steps)(us_ir *, void *),
                      void *argument);

/* Logs the cause and ends us_ir_run with `result`. */
_Noreturn void us_ir_fail(us_ir *ir, ur_result_t result, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fills the module and sets `kernel` and `info`; the result is verified. With `lines`,
 * instructions carry DILocations, with their inlined-at chains, where the source has them. */
void us_ir_read(us_ir *ir, us_module *module, uint32_t kernel, bool lines);

/* Inlines every call into the kernel, and refuses recursion. Optimises nothing. */
void us_ir_inline(us_ir *ir);

/* Runs an LLVM pipeline, such as "sroa,early-cse", on the module. */
void us_ir_passes(us_ir *ir, const char *pipeline);
void us_ir_verify(us_ir *ir);

/* Machine code or assembly text, from malloc, with a NUL after its `size` bytes. */
void us_ir_emit(us_ir *ir, LLVMCodeGenFileType kind, void **bytes, size_t *size);
