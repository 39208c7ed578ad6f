/* traits.c: what a backend needs to know of a kernel, to choose how to launch it. */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/cfg.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <math.h>

bool us_ignores_groups(const us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        switch (us_builtin_of(in)) {
        case US_LOCAL_ID:
        case US_LOCAL_SIZE:
        case US_LOCAL_INDEX:
        case US_LOCAL_MEMORY:
        case US_GROUP_ID:
        case US_GROUP_COUNT:
        case US_BARRIER:
        case US_GROUP_FOLD:
        case US_GROUP_BROADCAST:
        case US_SUB_GROUP_BARRIER:
        case US_SUB_GROUP_FOLD:
        case US_SUB_GROUP_SHUFFLE:
        case US_SUB_GROUP_BALLOT:
        case US_SUB_GROUP_MEET:
        case US_NAMED_BARRIER:
        case US_WAIT: return false;
        default: break;
        }
    }
    return true;
}

static bool calls_host(LLVMValueRef in)
{
    return us_opcode(in) == LLVMCall && !us_is_pure(in) && !us_is_intrinsic(in, "us") &&
           !us_is_intrinsic(in, "llvm");
}

bool us_ignores_order(const us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        bool sees_others = us_access_pointer(in) && !us_is_plain_access(in) && LLVMGetFirstUse(in);
        if (sees_others || calls_host(in))
            return false;
    }
    return true;
}

/* The rounds of `for (i = START; i < LIMIT; i += STEP)` and its like, if `test` is that comparison
 * and all three are constants; else 0. */
static double counted_rounds(const us_cfg *cfg, const us_loop *loop, LLVMValueRef test)
{
    if (us_opcode(test) != LLVMICmp || !LLVMIsAConstantInt(LLVMGetOperand(test, 1)))
        return 0;
    LLVMValueRef counter = LLVMGetOperand(test, 0);
    if (us_opcode(counter) == LLVMAdd)
        counter = LLVMGetOperand(counter, 0);
    if (us_opcode(counter) != LLVMPHI || us_cfg_block_of(cfg, counter) != loop->header ||
        LLVMCountIncoming(counter) != 2)
        return 0;

    unsigned entry = LLVMIsAConstantInt(LLVMGetIncomingValue(counter, 1)) != NULL;
    LLVMValueRef start = LLVMGetIncomingValue(counter, entry);
    LLVMValueRef next = LLVMGetIncomingValue(counter, !entry);
    if (!LLVMIsAConstantInt(start) || us_opcode(next) != LLVMAdd ||
        LLVMGetOperand(next, 0) != counter || !LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
        return 0;
    double step = (double)LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1));
    double distance = (double)LLVMConstIntGetSExtValue(LLVMGetOperand(test, 1)) -
                      (double)LLVMConstIntGetSExtValue(start);
    return step * distance > 0 ? ceil(distance / step) : 0;
}

static double rounds_of(const us_cfg *cfg, const us_loop *loop)
{
    enum { ASSUMED_ROUNDS = 100, MAX_ASSUMED_DEPTH = 3 };
    for (unsigned b = loop->header->index; b <= loop->last; b++) {
        const us_block *block = cfg->blocks.at[b];
        LLVMValueRef test = us_block_leaves(block, loop) ? us_block_condition(block) : NULL;
        double rounds = test ? counted_rounds(cfg, loop, test) : 0;
        if (rounds > 0)
            return rounds;
    }
    return loop->depth <= MAX_ASSUMED_DEPTH ? ASSUMED_ROUNDS : 1;
}

uint64_t us_estimate_cost(us_ir *ir, bool *bounded)
{
    enum { MATH_COST = 20 };
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    double *rounds = US_NEW(&ir->arena, double, cfg->loops.count + 1), cost = 0;
    for (unsigned i = cfg->loops.count; i-- > 0;) {
        const us_loop *loop = cfg->loops.at[i];
        rounds[i] = rounds_of(cfg, loop) * (loop->parent ? rounds[loop->parent->index] : 1);
    }
    *bounded = true;
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        for (unsigned i = 0; i < block->successors.count; i++)
            *bounded &= block->successors.at[i]->index > b;
        US_EACH_IN_BLOCK (block->llvm, in) {
            *bounded &= us_opcode(in) != LLVMCall || us_is_pure(in) || us_is_intrinsic(in, "us") ||
                        us_is_intrinsic(in, "llvm.lifetime") || us_is_intrinsic(in, "llvm.assume");
            cost += (block->loop ? rounds[block->loop->index] : 1) *
                    (us_is_intrinsic(in, "us.math") ? MATH_COST : 1);
        }
    }
    return (uint64_t)fmin(cost, INT64_C(1) << 62);
}

static uint64_t words_behind(const us_ir *ir, LLVMValueRef value, unsigned depth)
{
    if (!LLVMIsAInstruction(value) || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind)
        return 0;
    int64_t offset = us_argument_offset(ir, value);
    uint64_t words = 0;
    if (offset >= 0) {
        uint64_t end = offset + us_size_of(ir, LLVMTypeOf(value));
        for (uint64_t word = offset / 4; word * 4 < end && word < US_KNOWN_WORDS; word++)
            words |= UINT64_C(1) << word;
    } else if (depth && us_opcode(value) != LLVMLoad) {
        for (int i = 0; i < LLVMGetNumOperands(value); i++)
            words |= words_behind(ir, LLVMGetOperand(value, i), depth - 1);
    }
    return words;
}

static bool follows_first_id(LLVMValueRef value)
{
    while (LLVMIsACastInst(value))
        value = LLVMGetOperand(value, 0);
    us_builtin builtin = us_builtin_of(value);
    return (builtin == US_GLOBAL_ID || builtin == US_LOCAL_ID) && !us_constant_operand(value, 0);
}

uint64_t us_useful_words(us_ir *ir)
{
    enum { DEPTH = 3 };
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    uint64_t words = 0;
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        if (us_block_condition(block) && us_block_leaves(block, block->loop))
            words |= words_behind(ir, us_block_condition(block), DEPTH);
        US_EACH_IN_BLOCK (block->llvm, in) {
            if (us_builtin_of(in) == US_LOCAL_MEMORY)
                words |= words_behind(ir, LLVMGetOperand(in, 0), DEPTH);
            if (us_is_division(in))
                words |= words_behind(ir, LLVMGetOperand(in, 1), DEPTH);
            for (unsigned side = 0; side < 2 && us_opcode(in) == LLVMMul; side++)
                if (follows_first_id(LLVMGetOperand(in, side)))
                    words |= words_behind(ir, LLVMGetOperand(in, !side), DEPTH);
        }
    }
    return words;
}
