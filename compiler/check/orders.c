/* orders.c: gives each atomic and fence a constant order, so that a missing one can be found.
 *
 *   before:  true_order(%acquires, %releases)     after:  if (%acquires || %releases) {
 *            atomic seq_cst                                   atomic seq_cst
 *                                                         } else {
 *                                                             atomic relaxed
 *                                                         }
 *
 * In unoptimised code the order is a variable, and has become a constant by now. */
#include "compiler/check/checker.h"

static bool is_ordered(LLVMValueRef in)
{
    return us_opcode(in) == LLVMFence || (us_access_pointer(in) && !us_is_plain_access(in));
}

/* A fence that orders nothing goes. */
static void weaken(LLVMValueRef in, bool acquires, bool releases)
{
    acquires &= us_opcode(in) != LLVMStore;
    releases &= us_opcode(in) != LLVMLoad;
    if (acquires == (us_opcode(in) != LLVMStore) && releases == (us_opcode(in) != LLVMLoad))
        return;
    LLVMAtomicOrdering order = acquires   ? LLVMAtomicOrderingAcquire
                               : releases ? LLVMAtomicOrderingRelease
                                          : LLVMAtomicOrderingMonotonic;
    if (us_opcode(in) == LLVMAtomicCmpXchg) {
        LLVMSetCmpXchgSuccessOrdering(in, order);
        LLVMSetCmpXchgFailureOrdering(in, acquires ? order : LLVMAtomicOrderingMonotonic);
    } else if (us_opcode(in) == LLVMFence && !acquires && !releases) {
        us_replace(in, NULL);
    } else {
        LLVMSetOrdering(in, order);
    }
}

static void add_relaxed_twin(us_ir *ir, LLVMValueRef in, LLVMValueRef orders)
{
    us_fork fork = us_fork_before(ir, in, orders);
    LLVMValueRef strong = LLVMInstructionClone(in), relaxed = LLVMInstructionClone(in), both = NULL;
    us_build_at_end(ir, fork.usual);
    LLVMInsertIntoBuilder(ir->builder, strong);
    us_build_at_end(ir, fork.rare);
    LLVMInsertIntoBuilder(ir->builder, relaxed);
    us_build_before(ir, in);
    if (LLVMGetFirstUse(in))
        both = us_phi_of_two(ir, strong, fork.usual, relaxed, fork.rare);
    us_replace(in, both);
    weaken(relaxed, false, false);
}

void us_check_settle_orders(us_ir *ir)
{
    LLVMValueRef marker = LLVMGetNamedFunction(ir->module, US_TRUE_ORDER);
    for (LLVMUseRef use; marker && (use = LLVMGetFirstUse(marker));) {
        LLVMValueRef note = LLVMGetUser(use), in = LLVMGetNextInstruction(note);
        LLVMValueRef acquires = LLVMGetOperand(note, 0), releases = LLVMGetOperand(note, 1);
        us_replace(note, NULL);
        if (!is_ordered(in))
            continue; /* it was on a variable that has become a value */
        if (LLVMIsAConstantInt(acquires) && LLVMIsAConstantInt(releases)) {
            weaken(in, !LLVMIsNull(acquires), !LLVMIsNull(releases));
        } else {
            us_build_before(ir, in);
            add_relaxed_twin(ir, in, LLVMBuildOr(ir->builder, acquires, releases, ""));
        }
    }
}
