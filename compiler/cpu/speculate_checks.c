/* speculate_checks.c: moves the bounds tests that every item makes into the region's guard.
 *
 *   before:  if (all inside(%p)) load %p       after:  guard:  %p - base < room
 *            else test each lane                       whole:  load %p
 *
 * The guard answers for a whole row with a few scalar steps, and what is left is the unchecked
 * code. A unit that fails runs in parts, which keep their tests and report. This comes after the
 * plan, since only a faulty kernel fails, and so the plan should not shun the guard. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/guard.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"

enum { POINTER = 1, BASE, ROOM, MAX_TESTS = 64 };

/* The bounds of the arguments lie in the context, and do not change during a launch. */
static void settle_bounds(us_ir *ir, LLVMValueRef item)
{
    US_EACH_INSTRUCTION (item, in) {
        if (us_opcode(in) == LLVMLoad && us_get_metadata(ir, in, "invariant.load") &&
            us_pointer_root(LLVMGetOperand(in, 0)) == LLVMGetParam(item, US_ITEM_CONTEXT))
            us_set_metadata(ir, in, US_SETTLED, NULL, 0);
    }
}

static bool is_on_every_path(const us_cfg *cfg, const us_block *block)
{
    for (unsigned b = 0; b < cfg->blocks.count; b++)
        if (!cfg->blocks.at[b]->successors.count && !us_dominates(block, cfg->blocks.at[b]))
            return false;
    return true;
}

static bool can_hoist(const us_shapes *s, const us_block *block)
{
    LLVMValueRef test = us_block_condition(block);
    if (!test || !us_is_intrinsic(test, US_CHECK_ALL))
        return false;
    for (unsigned i = POINTER; i <= ROOM; i++)
        if (!us_can_evaluate(s->kernel->ir, LLVMGetOperand(test, i)))
            return false;
    return us_shape_of(s, LLVMGetOperand(test, POINTER)).kind <= US_SHAPE_ADDRESS &&
           is_on_every_path(s->cfg, block);
}

static void hoist(us_ir *ir, const us_region *region, LLVMValueRef branch)
{
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef operands[ROOM + 1];
    for (unsigned i = POINTER; i <= ROOM; i++)
        operands[i] =
            us_evaluate(ir, region, region->whole, LLVMGetOperand(LLVMGetCondition(branch), i));
    LLVMValueRef offset =
        LLVMBuildSub(b, LLVMBuildPtrToInt(b, operands[POINTER], ir->i64, ""), operands[BASE], "");
    if (LLVMIsAInstruction(offset))
        us_set_metadata(ir, offset, US_WITHIN_ALLOCATION, NULL, 0);
    us_require(ir, LLVMBuildICmp(b, LLVMIntULT, offset, operands[ROOM], ""), true);
    LLVMSetCondition(branch, us_const_int(ir->i1, 1));
}

bool us_speculate_checks(us_cpu_kernel *k, us_region *region)
{
    us_ir *ir = k->ir;
    if (region->plan.width == 1 || !region->whole ||
        !(k->variant->known.facts & US_FACT_SMALL_ALLOCATIONS))
        return false;
    settle_bounds(ir, region->whole);
    const us_shapes *s = us_shapes_of(k, us_cfg_of(ir, region->whole), region->plan);
    LLVMValueRef branches[MAX_TESTS];
    unsigned count = 0;
    for (unsigned b = 0; b < s->cfg->blocks.count && count < MAX_TESTS; b++)
        if (can_hoist(s, s->cfg->blocks.at[b]))
            branches[count++] = LLVMGetBasicBlockTerminator(s->cfg->blocks.at[b]->llvm);
    if (count && !region->guard) {
        us_map copies = {0};
        us_begin_guard(k, region, &copies);
        region->part = region->item;
        for (unsigned i = 0; i < count; i++)
            branches[i] = LLVMGetBasicBlockTerminator(
                us_map_get(&copies, LLVMGetInstructionParent(branches[i])));
    }
    for (unsigned i = 0; i < count; i++)
        hoist(ir, region, branches[i]);
    return count;
}
