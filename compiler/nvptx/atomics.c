/* atomics.c: gives atomics and fences PTX's scopes.
 *
 * LLVM's NVPTX back end drops the order and the scope of an atomicrmw, and writes a relaxed,
 * device-wide `atom`. So the order becomes fences, and a system-wide one is written out:
 *
 *   before:  atomicrmw add %p, %v acq_rel      after:  fence release
 *                                                      atom.relaxed.sys.add.u32 %p, %v
 *                                                      fence acquire */
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "compiler/nvptx/kernel.h"
#include "support/numbers.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

typedef enum { BLOCK, DEVICE, SYSTEM } scope;

#if LLVM_VERSION_MAJOR >= 20
static unsigned scope_id(const us_ir *ir, const char *name)
{
    return LLVMGetSyncScopeID(ir->context, name, strlen(name));
}

static scope scope_of(const us_ir *ir, LLVMValueRef in)
{
    if (LLVMGetAtomicSyncScopeID(in) == scope_id(ir, "workgroup"))
        return BLOCK;
    return us_get_metadata(ir, in, "us.device") ? DEVICE : SYSTEM;
}

static void set_scope(const us_ir *ir, LLVMValueRef in, scope s)
{
    static const char *const names[] = {[BLOCK] = "block", [DEVICE] = "device", [SYSTEM] = ""};
    LLVMSetAtomicSyncScopeID(in, scope_id(ir, names[s]));
}
#else
static scope scope_of(const us_ir *ir, LLVMValueRef in)
{
    return us_get_metadata(ir, in, "us.device") ? DEVICE : SYSTEM;
}

static void set_scope(const us_ir *ir, LLVMValueRef in, scope s)
{
    (void)ir, (void)in, (void)s;
}
#endif

static bool is_local(LLVMValueRef in)
{
    LLVMValueRef root = us_pointer_root(us_access_pointer(in));
    return root && (us_builtin_of(root) == US_LOCAL_MEMORY || us_opcode(root) == LLVMAlloca);
}

/* What has no instruction stays, and becomes a loop around a system-wide compare-and-swap. */
static void make_system_wide(us_ir *ir, LLVMValueRef in)
{
    static const struct {
        LLVMAtomicRMWBinOp op;
        const char *text;
    } operations[] = {
        {LLVMAtomicRMWBinOpXchg, "exch.b"}, {LLVMAtomicRMWBinOpAdd, "add.u"},
        {LLVMAtomicRMWBinOpSub, "add.u"},   {LLVMAtomicRMWBinOpAnd, "and.b"},
        {LLVMAtomicRMWBinOpOr, "or.b"},     {LLVMAtomicRMWBinOpXor, "xor.b"},
        {LLVMAtomicRMWBinOpMin, "min.s"},   {LLVMAtomicRMWBinOpMax, "max.s"},
        {LLVMAtomicRMWBinOpUMin, "min.u"},  {LLVMAtomicRMWBinOpUMax, "max.u"},
        {LLVMAtomicRMWBinOpFAdd, "add.f"},
    };
    LLVMTypeRef type = LLVMTypeOf(in);
    unsigned bits = 8 * us_size_of(ir, type), i = 0;
    while (i < US_COUNT(operations) && operations[i].op != LLVMGetAtomicRMWBinOp(in))
        i++;
    if (i == US_COUNT(operations) || bits < 32)
        return;
    us_build_before(ir, in);
    LLVMValueRef value = LLVMGetOperand(in, 1);
    if (operations[i].op == LLVMAtomicRMWBinOpSub)
        value = LLVMBuildNeg(ir->builder, value, "");
    char letter = (us_is_float(type) ? "fd" : "rl")[bits == 64];
    const char *text = us_text(ir, "atom.relaxed.sys.%s%u $0, [$1], $2;", operations[i].text, bits);
    const char *constraints = us_text(ir, "=%c,l,%c,~{memory}", letter, letter);
    us_replace(in,
               us_ptx_instruction(ir, text, constraints, US_VALUES(LLVMGetOperand(in, 0), value)));
}

static void fence_before(us_ir *ir, LLVMValueRef in, LLVMAtomicOrdering order, scope s)
{
    us_build_before(ir, in);
    if (LLVM_VERSION_MAJOR >= 20) {
        set_scope(ir, LLVMBuildFence(ir->builder, order, false, ""), s);
        return;
    }
    static const char *const scopes[] = {[BLOCK] = "cta", [DEVICE] = "gpu", [SYSTEM] = "sys"};
    bool sequential = order == LLVMAtomicOrderingSequentiallyConsistent;
    const char *text = us_text(ir, "fence.%s.%s;", sequential ? "sc" : "acq_rel", scopes[s]);
    LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(ir->context), NULL, 0, false);
    LLVMValueRef code = LLVMGetInlineAsm(type, text, strlen(text), "~{memory}", strlen("~{memory}"),
                                         true, false, LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(ir->builder, type, code, NULL, 0, "");
}

static void fence_around(us_ir *ir, LLVMValueRef in, LLVMAtomicOrdering order, scope s)
{
    bool sequential = order == LLVMAtomicOrderingSequentiallyConsistent;
    if (order != LLVMAtomicOrderingMonotonic && order != LLVMAtomicOrderingAcquire)
        fence_before(ir, in, sequential ? order : LLVMAtomicOrderingRelease, s);
    if (order != LLVMAtomicOrderingMonotonic && order != LLVMAtomicOrderingRelease)
        fence_before(ir, LLVMGetNextInstruction(in), LLVMAtomicOrderingAcquire, s);
}

/* The back end has fences and ordered loads and stores from LLVM 20, and ordered compare-and-swap
 * from 21. */
static void lower_order(us_ir *ir, LLVMValueRef in, scope s)
{
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMAtomicCmpXchg) {
        if (LLVM_VERSION_MAJOR < 21)
            fence_around(ir, in, LLVMGetCmpXchgSuccessOrdering(in), s);
    } else if (op == LLVMFence && LLVM_VERSION_MAJOR < 20) {
        fence_before(ir, in, LLVMGetOrdering(in), s);
        LLVMInstructionEraseFromParent(in);
    } else if (op == LLVMAtomicRMW || LLVM_VERSION_MAJOR < 20) {
        fence_around(ir, in, LLVMGetOrdering(in), s);
        LLVMSetOrdering(in, LLVMAtomicOrderingMonotonic);
    }
    if (op == LLVMAtomicRMW && s == SYSTEM)
        make_system_wide(ir, in);
}

void us_ptx_lower_atomics(us_ir *ir)
{
    us_values atomics = {0};
    US_EACH_INSTRUCTION (ir->kernel, in) {
        LLVMOpcode op = us_opcode(in);
        if (op == LLVMFence || op == LLVMAtomicCmpXchg ||
            (us_access_pointer(in) && LLVMGetOrdering(in) != LLVMAtomicOrderingNotAtomic))
            US_PUSH(&ir->arena, atomics, in);
    }
    for (unsigned i = 0; i < atomics.count; i++) {
        LLVMValueRef in = atomics.at[i];
        bool is_fence = us_opcode(in) == LLVMFence;
        scope s = !is_fence && is_local(in) ? BLOCK : scope_of(ir, in);
        /* clang gives OpenCL 1.2's atomics a group's scope, even on global memory. */
        bool widens = s == BLOCK && !is_fence && !is_local(in) &&
                      (us_opcode(in) == LLVMAtomicCmpXchg || us_opcode(in) == LLVMAtomicRMW);
        set_scope(ir, in, widens ? DEVICE : s);
        lower_order(ir, in, s);
    }
}
