/* ownership.c: what follows from one thread having memory to itself.
 *
 *   before:  atomicrmw add %local, 1      after:  store (load %local) + 1, %local
 *
 * A thread runs a whole group, so it owns local memory. It also owns its copy of an allocation that
 * is only added to (us_cpu_traits.merged_adds). Such atomics are first marked "singlethread", since
 * the lanes of a vector must still take turns, and become plain code after widening. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"

#include <string.h>

bool us_atomic_op(LLVMValueRef atomic, us_op *op)
{
    switch (LLVMGetAtomicRMWBinOp(atomic)) {
    case LLVMAtomicRMWBinOpAdd:
    case LLVMAtomicRMWBinOpFAdd: *op = US_OP_ADD; return true;
    case LLVMAtomicRMWBinOpMin:
    case LLVMAtomicRMWBinOpFMin: *op = US_OP_SMIN; return true;
    case LLVMAtomicRMWBinOpMax:
    case LLVMAtomicRMWBinOpFMax: *op = US_OP_SMAX; return true;
    case LLVMAtomicRMWBinOpUMin: *op = US_OP_UMIN; return true;
    case LLVMAtomicRMWBinOpUMax: *op = US_OP_UMAX; return true;
    case LLVMAtomicRMWBinOpAnd: *op = US_OP_AND; return true;
    case LLVMAtomicRMWBinOpOr: *op = US_OP_OR; return true;
    case LLVMAtomicRMWBinOpXor: *op = US_OP_XOR; return true;
    default: return false;
    }
}

static void subtract_by_adding(us_ir *ir, LLVMValueRef atomic)
{
    LLVMAtomicRMWBinOp op = LLVMGetAtomicRMWBinOp(atomic);
    if (op != LLVMAtomicRMWBinOpSub && op != LLVMAtomicRMWBinOpFSub)
        return;
    us_build_before(ir, atomic);
    bool real = op == LLVMAtomicRMWBinOpFSub;
    LLVMSetOperand(
        atomic, 1,
        (real ? LLVMBuildFNeg : LLVMBuildNeg)(ir->builder, LLVMGetOperand(atomic, 1), ""));
    LLVMSetAtomicRMWBinOp(atomic, real ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd);
}

static void mark_local(LLVMValueRef access)
{
    LLVMValueRef root = us_pointer_root(us_access_pointer(access));
    if (!root || (us_builtin_of(root) != US_LOCAL_MEMORY && us_opcode(root) != LLVMAlloca))
        return;
    if (us_opcode(access) == LLVMAtomicRMW || us_opcode(access) == LLVMAtomicCmpXchg)
        LLVMSetAtomicSingleThread(access, true);
}

static bool is_blind_add(LLVMValueRef in)
{
    return us_opcode(in) == LLVMAtomicRMW && LLVMGetAtomicRMWBinOp(in) == LLVMAtomicRMWBinOpAdd &&
           !LLVMGetFirstUse(in) && LLVMGetOrdering(in) == LLVMAtomicOrderingMonotonic;
}

/* True if every access has a known target, and nothing tells another thread how far we are. */
static bool is_self_contained(const us_cpu_kernel *k)
{
    US_EACH_INSTRUCTION (k->ir->kernel, in) {
        if (us_opcode(in) == LLVMFence || !strncmp(us_callee_name(in), "llvm.mem", 8) ||
            !strncmp(us_callee_name(in), "us_host", 7))
            return false;
        if (!us_access_pointer(in))
            continue;
        LLVMValueRef root = us_pointer_root(us_access_pointer(in));
        if (!root)
            return false;
        if (us_opcode(root) == LLVMAlloca || us_builtin_of(root) || LLVMIsAArgument(root) ||
            LLVMIsAGlobalVariable(root))
            continue;
        if (!us_known_allocation(k->ir, &k->variant->known, root) ||
            !(us_is_plain_access(in) || is_blind_add(in)))
            return false;
    }
    return true;
}

/* True if no other word, and no other load of this word, leads into the allocation. */
static bool is_only_way_in(const us_cpu_kernel *k, LLVMValueRef root, int word)
{
    const uint8_t *allocation = k->variant->known.allocation;
    for (int other = 0; other < US_KNOWN_POINTERS; other++)
        if (other != word && allocation[other] == allocation[word])
            return false;
    US_EACH_INSTRUCTION (k->ir->kernel, in) {
        int64_t offset = us_argument_offset(k->ir, in);
        if (in != root && offset >= 0 && offset / 8 == word)
            return false;
    }
    return allocation[word] != 0;
}

static void merge_adds(us_cpu_kernel *k, const us_values *accesses, int word)
{
    LLVMTypeRef type = us_access_type(accesses->at[0]);
    if (type != k->ir->i32 && type != k->ir->i64)
        return;
    for (unsigned i = 0; i < accesses->count; i++)
        if (!is_blind_add(accesses->at[i]) || us_access_type(accesses->at[i]) != type)
            return;
    for (unsigned i = 0; i < accesses->count; i++)
        LLVMSetAtomicSingleThread(accesses->at[i], true);
    k->traits.merged_adds[type == k->ir->i64] |= UINT64_C(1) << word;
}

static void stream_if_huge(us_cpu_kernel *k, LLVMValueRef store, int word)
{
    if (!(k->variant->known.pointer_facts[word] & US_POINTER_HUGE))
        return;
    us_set_metadata(k->ir, store, US_STREAMING, NULL, 0);
    k->streams = true;
}

/* Checks take every address, so only they can tell that a store is its pointer's one access. */
static void stream_checked_store(us_cpu_kernel *k, LLVMValueRef store)
{
    LLVMValueRef root = us_pointer_root(us_access_pointer(store));
    int word = us_pointer_word(k->ir, root);
    if (word >= 0 && is_only_way_in(k, root, word))
        stream_if_huge(k, store, word);
}

void us_mark_owned_memory(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_opcode(in) == LLVMAtomicRMW)
            subtract_by_adding(ir, in);
        if (us_access_pointer(in))
            mark_local(in);
        if (us_get_metadata(ir, in, US_CHECK_SOLE_STORE))
            stream_checked_store(k, in);
    }
    if (k->variant->checks || !is_self_contained(k))
        return;
    US_EACH_INSTRUCTION (ir->kernel, root) {
        int word = us_pointer_word(ir, root);
        us_values accesses = {0}, derived = {0};
        if (word < 0 || !is_only_way_in(k, root, word) ||
            !us_find_accesses(ir, root, &accesses, &derived) || !accesses.count)
            continue;
        if (k->variant->known.pointer_facts[word] & US_POINTER_TINY)
            merge_adds(k, &accesses, word);
        if (accesses.count == 1 && us_opcode(accesses.at[0]) == LLVMStore)
            stream_if_huge(k, accesses.at[0], word);
    }
}

static void lower_exchange(us_ir *ir, LLVMValueRef in, LLVMValueRef old)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef equal = LLVMBuildICmp(b, LLVMIntEQ, old, LLVMGetOperand(in, 1), "");
    LLVMBuildStore(b, LLVMBuildSelect(b, equal, LLVMGetOperand(in, 2), old, ""),
                   LLVMGetOperand(in, 0));
    LLVMValueRef pair = LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(in)), old, 0, "");
    us_replace(in, LLVMBuildInsertValue(b, pair, equal, 1, ""));
}

void us_lower_owned_atomics(us_ir *ir, LLVMValueRef function)
{
    US_EACH_INSTRUCTION (function, in) {
        us_op op;
        bool exchanges = us_opcode(in) == LLVMAtomicCmpXchg;
        if (!(exchanges || (us_opcode(in) == LLVMAtomicRMW && us_atomic_op(in, &op))) ||
            !LLVMIsAtomicSingleThread(in))
            continue;
        us_build_before(ir, in);
        LLVMValueRef address = LLVMGetOperand(in, 0);
        LLVMValueRef old = LLVMBuildLoad2(ir->builder, us_access_type(in), address, "");
        if (exchanges) {
            lower_exchange(ir, in, old);
            continue;
        }
        LLVMBuildStore(ir->builder, us_build_op(ir, op, old, LLVMGetOperand(in, 1)), address);
        us_replace(in, old);
    }
}
