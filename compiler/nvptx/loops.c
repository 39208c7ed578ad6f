/* loops.c: loops' counters, and how often to unroll each innermost loop.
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

us_induction us_induction_of(const us_ir *ir, LLVMValueRef phi)
{
    for (unsigned back = 0; us_opcode(phi) == LLVMPHI && LLVMCountIncoming(phi) == 2 && back < 2;
         back++) {
        LLVMValueRef next = LLVMGetIncomingValue(phi, back);
        int64_t step = 0;
        if (us_opcode(next) == LLVMAdd && LLVMGetOperand(next, 0) == phi &&
            LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
            step = LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1));
        else if (us_strip_offset(ir, next, &step) != phi)
            continue;
        return (us_induction){LLVMGetIncomingValue(phi, !back), step, back};
    }
    return (us_induction){0};
}

/*   before:  %p = phi [%start], [%p + 4]      after:  %i = phi [0], [%i + 4]
 *                                                     %p = %start + %i
 *
 * The items of a thread then share the counter, and their addresses differ by known amounts. */
void us_ptx_index_pointers(us_ir *ir)
{
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    for (unsigned l = 0; l < cfg->loops.count; l++) {
        const us_loop *loop = cfg->loops.at[l];
        LLVMValueRef body = LLVMGetFirstInstruction(loop->header->llvm);
        while (us_opcode(body) == LLVMPHI)
            body = LLVMGetNextInstruction(body);
        US_EACH_IN_BLOCK (loop->header->llvm, phi) {
            us_induction walk = us_induction_of(ir, phi);
            if (!walk.step || LLVMTypeOf(phi) != ir->ptr ||
                us_loop_holds(loop, us_cfg_block(cfg, LLVMGetIncomingBlock(phi, !walk.back))))
                continue;
            us_build_before(ir, phi);
            LLVMValueRef index = LLVMBuildPhi(ir->builder, ir->i64, "");
            us_build_before(ir, body);
            LLVMValueRef values[] = {us_i64(ir, 0),
                                     LLVMBuildAdd(ir->builder, index, us_i64(ir, walk.step), "")};
            LLVMAddIncoming(index, values,
                            (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(phi, !walk.back),
                                                  LLVMGetIncomingBlock(phi, walk.back)},
                            2);
            us_replace(phi, us_byte_offset(ir, walk.start, index));
        }
    }
}

typedef struct {
    bool counted; /* some variable goes up or down by a constant */
    bool known;   /* and from a constant to a constant */
} counting;

static counting counting_of(const us_ir *ir, const us_block *header, const us_block *latch)
{
    counting result = {0};
    LLVMValueRef test = us_block_condition(latch);
    bool ends_at_constant =
        test && us_opcode(test) == LLVMICmp && LLVMIsAConstant(LLVMGetOperand(test, 1));
    US_EACH_IN_BLOCK (header->llvm, phi) {
        us_induction variable = us_induction_of(ir, phi);
        result.counted |= variable.step != 0;
        result.known |= variable.step && LLVMIsAConstant(variable.start) && ends_at_constant;
    }
    return result;
}

/* 0 leaves the choice to LLVM. */
static unsigned rounds_for(const us_ir *ir, const us_cfg *cfg, const us_loop *loop,
                           const us_block *latch, unsigned factor)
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
    counting how = counting_of(ir, loop->header, latch);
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
            unsigned rounds = rounds_for(ir, cfg, loop, latch, factor);
            if (rounds)
                us_ptx_set_unrolling(ir, branch, rounds);
        }
    }
}
