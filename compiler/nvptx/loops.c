/* loops.c: how often to unroll each innermost loop.
 *
 * A thread runs in order, so only unrolling lets the loads of several rounds overlap, or merge into
 * wide ones. LLVM's own limits for NVPTX stop well short of that. */
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "compiler/nvptx/kernel.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
    UNROLLED_SIZE = 400,
    MOST_ROUNDS = 8,
    OPEN_ENDED_ROUNDS = 4,

    MATH_SIZE = 10
};

void us_ptx_set_unrolling(us_ir *ir, LLVMValueRef latch, unsigned count)
{
    const char *name = count == 1 ? "llvm.loop.unroll.disable" : "llvm.loop.unroll.count";
    LLVMMetadataRef hint[] = {LLVMMDStringInContext2(ir->context, name, strlen(name)),
                              LLVMValueAsMetadata(us_i32(ir, count))};
    LLVMMetadataRef itself = LLVMTemporaryMDNode(ir->context, NULL, 0);
    LLVMMetadataRef parts[] = {itself, LLVMMDNodeInContext2(ir->context, hint, count == 1 ? 1 : 2)};
    LLVMValueRef loop =
        LLVMMetadataAsValue(ir->context, LLVMMDNodeInContext2(ir->context, parts, 2));
    LLVMMetadataReplaceAllUsesWith(itself, LLVMValueAsMetadata(loop));
    LLVMSetMetadata(latch, LLVMGetMDKindIDInContext(ir->context, "llvm.loop", strlen("llvm.loop")),
                    loop);
}

typedef struct {
    bool counted; /* some variable goes up or down by a constant */
    bool known;   /* and from a constant to a constant */
} counting;

static counting counting_of(const us_block *header, const us_block *latch)
{
    counting result = {0};
    US_EACH_IN_BLOCK (header->llvm, phi) {
        if (us_opcode(phi) != LLVMPHI || LLVMCountIncoming(phi) != 2)
            break;
        unsigned back = LLVMGetIncomingBlock(phi, 1) == latch->llvm;
        LLVMValueRef next = LLVMGetIncomingValue(phi, back), test = us_block_condition(latch);
        if ((us_opcode(next) != LLVMAdd && us_opcode(next) != LLVMGetElementPtr) ||
            LLVMGetOperand(next, 0) != phi || !LLVMIsAConstant(LLVMGetOperand(next, 1)))
            continue;
        result.counted = true;
        result.known |= LLVMIsAConstant(LLVMGetIncomingValue(phi, !back)) && test &&
                        us_opcode(test) == LLVMICmp && LLVMIsAConstant(LLVMGetOperand(test, 1));
    }
    return result;
}

/* 0 leaves the choice to LLVM. */
static unsigned rounds_for(const us_cfg *cfg, const us_loop *loop, const us_block *latch,
                           unsigned factor)
{
    unsigned size = 0;
    bool writes = false;
    for (unsigned b = loop->header->index; b <= loop->last; b++) {
        if (cfg->blocks.at[b]->loop != loop)
            return 0;
        US_EACH_IN_BLOCK (cfg->blocks.at[b]->llvm, in) {
            if (us_builtin_of(in) && !us_is_pure(in))
                return 0;
            writes |= us_access_pointer(in) && us_opcode(in) != LLVMLoad;
            size += us_is_intrinsic(in, "us.math") ? MATH_SIZE : 1;
        }
    }
    /* Counting the rounds of any other loop takes a division, which only a long one repays. One
     * that strides over the range and stores mostly has one round. */
    counting how = counting_of(loop->header, latch);
    if (!how.counted && writes)
        return 0;
    unsigned rounds = how.known ? factor * MOST_ROUNDS : OPEN_ENDED_ROUNDS << (factor > 1);
    while (rounds * size > factor * UNROLLED_SIZE)
        rounds /= 2;
    return rounds > 1 ? rounds : 0;
}

void us_ptx_choose_unrolling(us_ptx_kernel *k)
{
    us_ir *ir = k->ir;
    /* With few threads, nothing but a thread's own later rounds hides the time of a load. */
    unsigned factor = k->variant->form == US_FORM_FEW ? 4 : k->resident_threads ? 2 : 1;
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    for (unsigned l = 0; l < cfg->loops.count; l++) {
        const us_loop *loop = cfg->loops.at[l];
        for (unsigned i = 0; i < loop->header->predecessors.count; i++) {
            const us_block *latch = loop->header->predecessors.at[i];
            LLVMValueRef branch = LLVMGetBasicBlockTerminator(latch->llvm);
            if (latch->loop != loop || us_get_metadata(ir, branch, "llvm.loop"))
                continue;
            unsigned rounds = rounds_for(cfg, loop, latch, factor);
            if (rounds)
                us_ptx_set_unrolling(ir, branch, rounds);
        }
    }
}
