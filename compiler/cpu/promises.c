/* promises.c: finds the values whose promises, such as `nsw` and `disjoint`, some lanes may break.
 *
 *   before:  if (x % 2 == 0) use(x + 1)      after LLVM:  %t = or disjoint %x, 1
 *                                                         if (x % 2 == 0) use(%t)
 *
 * That is sound for one item, which ignores the poison in %t. But a vector derives all its lanes
 * from lane 0's %t, so that one must be right even where lane 0 has no use for it. */
#include "compiler/cpu/widen.h"
#include "compiler/ir/pointers.h"

/* True if some lanes may ignore an operand of `in` while others use theirs. */
static bool may_ignore_operands(const us_shapes *s, const us_block *block, LLVMValueRef in)
{
    switch (us_opcode(in)) {
    case LLVMFreeze:
    case LLVMSelect: return true;
    case LLVMPHI: return us_step_of(s, block)->joins;
    case LLVMCall: return !us_is_pure(in) && !us_is_intrinsic(in, "llvm.prefetch");
    default: return false;
    }
}

/* A value that is saved across a barrier may be ignored after it. */
static bool saves(const us_shapes *s, LLVMValueRef in)
{
    return us_opcode(in) == LLVMStore && us_pointer_root(us_access_pointer(in)) ==
                                             LLVMGetParam(s->cfg->function, US_ITEM_SCRATCH);
}

us_map us_find_doubted(const us_shapes *s)
{
    us_ir *ir = s->kernel->ir;
    us_values work = {0};
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        const us_block *block = s->cfg->blocks.at[b];
        bool masked = !us_runs_with_all(s, block);
        US_EACH_IN_BLOCK (block->llvm, in) {
            int count =
                masked || may_ignore_operands(s, block, in) ? LLVMGetNumOperands(in) : saves(s, in);
            for (int i = 0; i < count; i++)
                US_PUSH(&ir->arena, work, LLVMGetOperand(in, i));
        }
    }
    us_map doubted = {0};
    while (work.count) {
        LLVMValueRef in = work.at[--work.count];
        if (!LLVMIsAInstruction(in) || us_access_pointer(in) || us_map_get(&doubted, in))
            continue;
        us_map_put(ir, &doubted, in, in);
        for (int i = 0; i < LLVMGetNumOperands(in); i++)
            US_PUSH(&ir->arena, work, LLVMGetOperand(in, i));
    }
    return doubted;
}
