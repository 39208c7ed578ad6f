#include "compiler/cpu/guard.h"

#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"

void us_begin_guard(const us_cpu_kernel *k, us_region *region, us_map *copies)
{
    us_ir *ir = k->ir;
    region->guard = us_add_item_function(k);
    LLVMPositionBuilderAtEnd(ir->builder,
                             LLVMAppendBasicBlockInContext(ir->context, region->guard, ""));
    LLVMBuildRetVoid(ir->builder);
    region->whole = us_copy_item_function(k, region->item, copies);
}

void us_drop_guard(us_region *region)
{
    if (region->guard) {
        LLVMDeleteFunction(region->guard);
        LLVMDeleteFunction(region->whole);
    }
    region->guard = region->whole = NULL;
}

static bool is_known_at_entry(const us_ir *ir, LLVMValueRef value, int *budget)
{
    if (!LLVMIsAInstruction(value))
        return true;
    bool settled = us_argument_offset(ir, value) >= 0 || us_get_metadata(ir, value, US_SETTLED);
    bool computed =
        us_is_pure(value) && (us_opcode(value) != LLVMCall || LLVMIsAIntrinsicInst(value) ||
                              us_is_intrinsic(value, US_COMMON));
    if (--*budget < 0 || !(settled || computed))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (!is_known_at_entry(ir, LLVMGetOperand(value, i), budget))
            return false;
    return true;
}

bool us_can_evaluate(const us_ir *ir, LLVMValueRef value)
{
    enum { BUDGET = 64 };
    int budget = BUDGET;
    return is_known_at_entry(ir, value, &budget);
}

static LLVMValueRef evaluate(us_ir *ir, us_map *copies, LLVMValueRef value)
{
    LLVMValueRef copy = us_map_get(copies, value);
    if (copy || !LLVMIsAInstruction(value))
        return copy ? copy : value;
    LLVMValueRef *operands = us_operands(ir, value);
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        operands[i] = evaluate(ir, copies, operands[i]);
    if (us_opcode(value) == LLVMOr && LLVMGetIsDisjoint(value)) {
        copy = LLVMBuildAdd(ir->builder, operands[0], operands[1], ""); /* which keeps a stride */
    } else {
        copy = us_clone_with(ir, value, operands);
        us_drop_promises(copy);
    }
    us_map_put(ir, copies, value, copy);
    return copy;
}

LLVMValueRef us_evaluate(us_ir *ir, const us_region *region, LLVMValueRef function,
                         LLVMValueRef value)
{
    us_map copies = {0};
    us_map_parameters(ir, &copies, function, region->guard);
    us_build_before(ir, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(region->guard)));
    return evaluate(ir, &copies, value);
}

static void require_comparison(us_ir *ir, LLVMIntPredicate predicate, LLVMValueRef left,
                               LLVMValueRef right)
{
    /* LLVM folds `x < n && y < n` into `max(x, y) < n`, and its like. */
    static const char *const bounded_by_both[] = {
        [LLVMIntULT] = "llvm.umax", [LLVMIntULE] = "llvm.umax", [LLVMIntUGT] = "llvm.umin",
        [LLVMIntUGE] = "llvm.umin", [LLVMIntSLT] = "llvm.smax", [LLVMIntSLE] = "llvm.smax",
        [LLVMIntSGT] = "llvm.smin", [LLVMIntSGE] = "llvm.smin"};
    const char *name = bounded_by_both[predicate];
    bool signs = us_opcode(left) == LLVMOr &&
                 ((predicate == LLVMIntSGT && right == LLVMConstAllOnes(LLVMTypeOf(right))) ||
                  (predicate == LLVMIntSGE && LLVMIsNull(right)));
    if (signs || (name && us_is_intrinsic(left, name))) {
        require_comparison(ir, predicate, LLVMGetOperand(left, 0), right);
        require_comparison(ir, predicate, LLVMGetOperand(left, 1), right);
        return;
    }
    us_call(ir, US_REQUIRE, ir->none,
            US_VALUES(LLVMBuildICmp(ir->builder, predicate, left, right, "")));
}

/* Each term is tested alone, so that one on y alone is not repeated for each x. */
void us_require(us_ir *ir, LLVMValueRef condition, bool wanted)
{
    LLVMOpcode op = us_opcode(condition);
    bool shortcut =
        op == LLVMSelect && LLVMGetOperand(condition, 1 + wanted) == us_const_int(ir->i1, !wanted);
    if (op == (wanted ? LLVMAnd : LLVMOr) || shortcut) {
        us_require(ir, LLVMGetOperand(condition, 0), wanted);
        us_require(ir, LLVMGetOperand(condition, shortcut ? 2 - wanted : 1), wanted);
    } else if (op == LLVMICmp) {
        LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
        require_comparison(ir, wanted ? predicate : us_opposite(predicate),
                           LLVMGetOperand(condition, 0), LLVMGetOperand(condition, 1));
    } else {
        us_call(ir, US_REQUIRE, ir->none,
                US_VALUES(wanted ? condition : LLVMBuildNot(ir->builder, condition, "")));
    }
}

bool us_holds_in_runs(const us_shapes *s, LLVMValueRef condition, bool wanted)
{
    LLVMOpcode op = us_opcode(condition);
    if (us_is_unanimous(s, condition))
        return true;
    if (op == LLVMICmp) {
        LLVMValueRef left = LLVMGetOperand(condition, 0);
        LLVMIntPredicate predicate = LLVMGetICmpPredicate(condition);
        if (us_opcode(left) == LLVMLoad)
            return true; /* an item's next region */
        return predicate != (wanted ? LLVMIntEQ : LLVMIntNE) &&
               us_shape_of(s, left).kind <= US_SHAPE_LIKELY &&
               us_shape_of(s, LLVMGetOperand(condition, 1)).kind <= US_SHAPE_LIKELY;
    }
    if (op == LLVMFreeze)
        return us_holds_in_runs(s, LLVMGetOperand(condition, 0), wanted);
    if (op == LLVMXor && LLVMIsAConstantInt(LLVMGetOperand(condition, 1)))
        return us_holds_in_runs(s, LLVMGetOperand(condition, 0), !wanted);
    if (op != LLVMAnd && op != LLVMOr && op != LLVMSelect)
        return false;
    for (int i = 0; i < LLVMGetNumOperands(condition); i++)
        if (!us_holds_in_runs(s, LLVMGetOperand(condition, i), wanted))
            return false;
    return true;
}
