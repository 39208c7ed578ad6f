/* instrument.c: puts the simulator's checks into a kernel, as scalar code for one work-item.
 *
 * All analysis comes first, on the code as it was written; the rewriting follows. */
#include "compiler/check/checker.h"
#include "compiler/ir/passes.h"

static LLVMValueRef ask(us_ir *ir, us_builtin builtin, int dimension)
{
    return us_call_builtin(ir, builtin, (LLVMValueRef[]){us_i32(ir, dimension)});
}

static LLVMValueRef linear_global_id(us_ir *ir)
{
    LLVMValueRef sum = NULL;
    for (int dimension = 2; dimension >= 0; dimension--) {
        LLVMValueRef term = ask(ir, US_GLOBAL_ID, dimension);
        term = LLVMBuildSub(ir->builder, term, ask(ir, US_GLOBAL_OFFSET, dimension), "");
        if (sum)
            sum = LLVMBuildMul(ir->builder, sum, ask(ir, US_GLOBAL_SIZE, dimension), "");
        sum = sum ? LLVMBuildAdd(ir->builder, sum, term, "") : term;
    }
    return sum;
}

/* Leaves the builder where only the work-items that fail the test run. */
static void build_unless(us_ir *ir, LLVMValueRef before, LLVMValueRef test)
{
    us_build_at_end(ir, us_fork_before(ir, before, test).rare);
}

/* The last sub-group of a group may be short. */
static void check_whole_sub_group(us_checker *checker, const us_order_point *point)
{
    us_ir *ir = checker->ir;
    LLVMBuilderRef b = ir->builder;
    us_build_before(ir, point->in);
    LLVMValueRef size = LLVMBuildZExt(b, us_call_builtin(ir, US_SUB_GROUP_SIZE, NULL), ir->i64, "");
    LLVMValueRef first =
        LLVMBuildAnd(b, us_call_builtin(ir, US_LOCAL_INDEX, NULL), LLVMBuildNeg(b, size, ""), "");
    LLVMValueRef items = ask(ir, US_LOCAL_SIZE, 0);
    for (int dimension = 1; dimension < 3; dimension++)
        items = LLVMBuildMul(b, items, ask(ir, US_LOCAL_SIZE, dimension), "");
    LLVMValueRef expected =
        us_intrinsic(ir, "llvm.umin", US_VALUES(size, LLVMBuildSub(b, items, first, "")));
    LLVMValueRef ballot =
        us_call_builtin(ir, US_SUB_GROUP_BALLOT, (LLVMValueRef[]){us_const_int(ir->i1, 1)});
    LLVMValueRef arrived = us_intrinsic(ir, "llvm.ctpop", US_VALUES(ballot));
    build_unless(
        ir, point->in,
        LLVMBuildICmp(b, LLVMIntEQ, arrived, LLVMBuildTrunc(b, expected, ir->i32, ""), ""));
    us_call(ir, US_CHECK_FIRST "us_host_check_sub_group_divergence", ir->none,
            US_VALUES(checker->context, us_i32(ir, point->site), arrived, checker->item));
}

/* An item releases as it arrives, and acquires if it has waited. */
static void order_by_named_barrier(us_checker *checker, const us_order_point *point)
{
    us_ir *ir = checker->ir;
    us_build_before(ir, point->in);
    LLVMValueRef number = LLVMBuildIntToPtr(ir->builder, LLVMGetOperand(point->in, 1), ir->ptr, "");
    us_check_call_order(checker, point->site, number);
    if (us_constant_operand(point->in, 3) == US_STOP_ARRIVE)
        return;
    us_build_after(ir, point->in);
    us_check_call_order(checker,
                        us_check_add_site(checker, point->in, US_SITE_NAMED_BARRIER,
                                          US_SITE_ACQUIRE | US_SITE_NARROW),
                        number);
}

static void instrument_order_point(us_checker *checker, const us_order_point *point)
{
    us_ir *ir = checker->ir;
    us_site_kind kind = checker->sites.at[point->site].kind;
    if (kind == US_SITE_SUB_GROUP && us_checker_wants(checker, US_CHECK(BARRIER_DIVERGENCE)) &&
        us_get_metadata(ir, point->in, "us.whole"))
        check_whole_sub_group(checker, point);
    if (!us_checker_wants(checker, US_CHECK(KERNEL_RACE)) || kind == US_SITE_BARRIER)
        return;
    if (kind == US_SITE_NAMED_BARRIER) {
        order_by_named_barrier(checker, point);
    } else if (kind == US_SITE_SUB_GROUP || checker->kernel.synchronizes) {
        us_build_after(ir, point->in);
        us_check_call_order(checker, point->site, LLVMConstNull(ir->ptr));
    }
}

static void check_use(us_checker *checker, const us_use *use)
{
    us_ir *ir = checker->ir;
    us_build_before(ir, use->before);
    build_unless(ir, use->before, LLVMBuildIsNull(ir->builder, use->shadow, ""));
    us_call(ir, US_CHECK_FIRST "us_host_check_use", ir->none,
            US_VALUES(checker->context, us_i32(ir, use->site), checker->item));
}

/* Allocas must stay in the entry block when it is split, so they go first. */
static void start_prologue(us_checker *checker)
{
    us_ir *ir = checker->ir;
    LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(ir->kernel);
    LLVMPositionBuilderBefore(ir->builder, LLVMGetFirstInstruction(entry));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    checker->prologue_end = LLVMBuildFreeze(ir->builder, us_i32(ir, 0), "");
    LLVMPositionBuilderBefore(ir->builder, checker->prologue_end);
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_opcode(in) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(in, 0))) {
            LLVMInstructionRemoveFromParent(in);
            LLVMInsertIntoBuilder(ir->builder, in);
        }
    }
    checker->context = us_call_builtin(ir, US_CONTEXT, NULL);
}

bool us_check_instrument(us_ir *ir, uint32_t checks)
{
    us_checker checker = {.ir = ir, .checks = checks};
    US_PUSH(&ir->arena, checker.sites, (us_check_site){0});
    US_PUSH(&ir->arena, checker.text, '\0');
    us_check_simplify(ir);
    us_mark_waits(ir);
    start_prologue(&checker);
    us_check_survey(&checker);
    if (us_checker_wants(&checker, US_CHECK(KERNEL_RACE)))
        us_check_mark_races(&checker);
    if (us_checker_wants(&checker, US_CHECK(UNINITIALIZED_READ)))
        us_check_build_shadows(&checker);
    us_build_before(ir, checker.prologue_end);
    checker.item =
        checker.kernel.grouped ? us_call_builtin(ir, US_LOCAL_INDEX, NULL) : linear_global_id(ir);
    for (unsigned i = 0; i < checker.uses.count; i++)
        check_use(&checker, &checker.uses.at[i]);
    for (unsigned i = 0; i < checker.order_points.count; i++)
        instrument_order_point(&checker, &checker.order_points.at[i]);
    us_check_guard_accesses(&checker);
    us_check_emit_tables(&checker);
    us_ir_passes(ir, "function(instsimplify,dce)");
    return checker.kernel.grouped;
}
