/* instrument.c: puts the simulator's checks into a kernel, as scalar code for one work-item.
 *
 *   before:  %v = load %p        after:  if (%p is inside the bounds of its base) {
 *                                            tell the run-time, if it tracks accesses
 *                                            %v = load (%p + shift)
 *                                        } else {
 *                                            report;  %v = 0
 *                                        }
 *
 * All analysis comes first, on the code as it was written; the rewriting follows. */
#include "compiler/check/checker.h"
#include "compiler/cpu/check_hooks.h"

static LLVMValueRef ask(us_ir *ir, us_builtin builtin, int dimension)
{
    return us_call_builtin(ir, builtin, (LLVMValueRef[]){us_i32(ir, dimension)});
}

static LLVMValueRef linear_id(us_ir *ir, us_builtin id, us_builtin size)
{
    LLVMValueRef sum = NULL;
    for (int dimension = 2; dimension >= 0; dimension--) {
        LLVMValueRef term = ask(ir, id, dimension);
        if (id == US_GLOBAL_ID)
            term = LLVMBuildSub(ir->builder, term, ask(ir, US_GLOBAL_OFFSET, dimension), "");
        if (sum)
            sum = LLVMBuildMul(ir->builder, sum, ask(ir, size, dimension), "");
        sum = sum ? LLVMBuildAdd(ir->builder, sum, term, "") : term;
    }
    return sum;
}

static void build_at_end(us_ir *ir, LLVMBasicBlockRef block)
{
    LLVMPositionBuilderBefore(ir->builder, LLVMGetBasicBlockTerminator(block));
}

/* Leaves the builder where only the work-items that fail the test run. */
static void build_unless(us_ir *ir, LLVMValueRef before, LLVMValueRef test)
{
    build_at_end(ir, us_fork_before(ir, before, test).rare);
}

static void announce(us_checker *checker, LLVMValueRef before, bool group_starts)
{
    us_ir *ir = checker->ir;
    us_build_before(ir, before);
    build_unless(ir, before, LLVMBuildIsNotNull(ir->builder, checker->item, ""));
    if (group_starts)
        us_call(ir, US_CALL_FIRST "us_host_check_group", ir->none,
                US_VALUES(checker->context, linear_id(ir, US_GROUP_ID, US_GROUP_COUNT),
                          us_call_builtin(ir, US_SUB_GROUP_SIZE, NULL)));
    else
        us_call(ir, US_CALL_FIRST "us_host_check_barrier", ir->none, US_VALUES(checker->context));
}

static void call_order(us_checker *checker, uint32_t site, LLVMValueRef pointer)
{
    us_ir *ir = checker->ir;
    us_call(ir, US_CALL_ORDER, ir->none,
            US_VALUES(checker->context, us_i32(ir, site), pointer, checker->item));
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
    us_call(ir, US_CALL_FIRST "us_host_check_sub_group_divergence", ir->none,
            US_VALUES(checker->context, us_i32(ir, point->site), arrived, checker->item));
}

static void instrument_order_point(us_checker *checker, const us_order_point *point)
{
    us_ir *ir = checker->ir;
    us_site_kind kind = checker->sites.at[point->site].kind;
    if (kind == US_SITE_SUB_GROUP && us_checker_wants(checker, US_CHECK(BARRIER_DIVERGENCE)) &&
        us_get_metadata(ir, point->in, "us.whole"))
        check_whole_sub_group(checker, point);
    if (!us_checker_wants(checker, US_CHECK(KERNEL_RACE)))
        return;
    if (kind == US_SITE_BARRIER) {
        announce(checker, LLVMGetNextInstruction(point->in), false);
    } else if (kind == US_SITE_SUB_GROUP || checker->kernel.synchronizes) {
        us_build_after(ir, point->in);
        call_order(checker, point->site, LLVMConstNull(ir->ptr));
    }
}

/* Whether the run-time must hear of each execution, so that a window would never be open. */
static bool is_always_tracked(const us_checker *checker, const us_check_site *site)
{
    if (!us_checker_wants(checker, US_CHECK(KERNEL_RACE)) ||
        (site->kind == US_SITE_READ && site->flags & US_SITE_UPDATED))
        return false;
    return site->kind == US_SITE_WRITE || (!site->roots && (site->flags & US_SITE_RACES_LOCAL)) ||
           (site->kind == US_SITE_ATOMIC_WRITE && checker->kernel.synchronizes);
}

static bool is_tracked(const us_checker *checker, const us_check_site *site)
{
    if (site->roots)
        return us_checker_wants(checker, US_CHECKS_TRACKED);
    return (site->flags & US_SITE_LOCAL) &&
           (us_checker_wants(checker, US_CHECK(UNINITIALIZED_READ)) ||
            is_always_tracked(checker, site));
}

static LLVMValueRef as_integer(us_ir *ir, LLVMValueRef value)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    LLVMTypeRef element =
        LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
    if (element == ir->ptr)
        value = LLVMBuildPtrToInt(
            ir->builder, value,
            element == type ? ir->i64 : LLVMVectorType(ir->i64, LLVMGetVectorSize(type)), "");
    unsigned bits = LLVMSizeOfTypeInBits(ir->layout, type), padded = 8;
    while (padded < bits)
        padded *= 2;
    value = LLVMBuildBitCast(ir->builder, value, LLVMIntTypeInContext(ir->context, bits), "");
    return LLVMBuildZExtOrBitCast(ir->builder, value, LLVMIntTypeInContext(ir->context, padded),
                                  "");
}

/* Returns the shadow of what is read. */
static LLVMValueRef track(us_checker *checker, const us_memory_access *access, LLVMValueRef pointer)
{
    us_ir *ir = checker->ir;
    const us_check_site *site = us_site_of(checker, access);
    bool stores = us_opcode(access->in) == LLVMStore;
    LLVMValueRef arguments[7] = {
        checker->context,
        us_i32(ir, access->site),
        pointer,
        checker->item,
        us_i32(ir, !is_always_tracked(checker, site)),
        stores && access->shadow ? access->shadow : us_i32(ir, 0),
    };
    unsigned count = 6;
    if (site->kind == US_SITE_WRITE && us_checker_wants(checker, US_CHECK(KERNEL_RACE)))
        arguments[count++] = as_integer(ir, LLVMGetOperand(access->in, 0));
    bool gives_shadow = !stores && access->shadow;
    const char *name = us_text(ir, US_CALL_ACCESS ".%s",
                               gives_shadow ? "shadow"
                               : count > 6  ? us_type_suffix(ir, LLVMTypeOf(arguments[6]))
                                            : "none");
    return us_call(ir, name, gives_shadow ? ir->i32 : ir->none, arguments, count);
}

/* All that a guard needs of bounds.c, which must be asked before any block is split. */
typedef struct {
    LLVMValueRef base, size, shift, offset;
} limits;

static limits limits_of(us_checker *checker, const us_memory_access *access)
{
    LLVMValueRef pointer = us_access_pointer(access->in);
    bool atomic = us_site_of(checker, access)->kind >= US_SITE_ATOMIC_READ;
    limits found = {.size = us_check_bound(checker, pointer, atomic ? US_ATOMIC_SIZE : US_SIZE)};
    /* Taking a private variable's address would stop the vectorizer from interleaving it. */
    if (us_provenance_is_fixed(access->from)) {
        found.offset = us_check_bound(checker, pointer, US_OFFSET);
    } else {
        found.base = us_check_bound(checker, pointer, US_BASE);
        if (access->from->roots)
            found.shift = us_check_bound(checker, pointer, US_SHIFT);
    }
    return found;
}

static LLVMValueRef build_test(us_checker *checker, const us_memory_access *access,
                               const limits *limit)
{
    us_ir *ir = checker->ir;
    LLVMValueRef last = us_i64(ir, us_site_of(checker, access)->size - 1);
    LLVMValueRef room = us_intrinsic(ir, "llvm.usub.sat", US_VALUES(limit->size, last));
    if (limit->offset)
        return LLVMBuildICmp(ir->builder, LLVMIntULT, limit->offset, room, "");
    LLVMValueRef pointer = us_access_pointer(access->in);
    LLVMValueRef proof = LLVMConstNull(ir->i1);
    if (!access->from->roots) {
        LLVMValueRef address = LLVMBuildPtrToInt(ir->builder, pointer, ir->i64, "");
        proof = LLVMBuildICmp(ir->builder, LLVMIntULT,
                              LLVMBuildSub(ir->builder, address, limit->base, ""), room, "");
    }
    LLVMValueRef test = us_call(ir, US_CALL_INSIDE, ir->i1,
                                US_VALUES(checker->context, pointer, limit->base, room, proof));
    us_mark_pure(ir, LLVMGetCalledValue(test));
    return test;
}

/* Gives the users of `value` what it has on the usual side, and zero on the other. */
static void join(us_ir *ir, const us_fork *fork, LLVMValueRef value)
{
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(value));
    LLVMPositionBuilderBefore(ir->builder, LLVMGetFirstInstruction(fork->join));
    LLVMValueRef phi = us_phi_of_two(ir, zero, fork->usual, zero, fork->rare);
    LLVMReplaceAllUsesWith(value, phi);
    LLVMSetOperand(phi, 0, value);
}

static void guard(us_checker *checker, const us_memory_access *access, const limits *limit)
{
    us_ir *ir = checker->ir;
    LLVMValueRef in = access->in, pointer = us_access_pointer(in);
    LLVMValueRef site = us_i32(ir, access->site);
    us_build_before(ir, in);
    us_fork fork = us_fork_before(ir, in, build_test(checker, access, limit));

    build_at_end(ir, fork.rare);
    if (limit->offset)
        us_call(ir, US_CALL_FIRST "us_host_check_private_fault", ir->none,
                US_VALUES(checker->context, site, limit->offset, limit->size, checker->item));
    else
        us_call(
            ir, US_CALL_FIRST "us_host_check_fault", ir->none,
            US_VALUES(checker->context, site, pointer, limit->base, limit->size, checker->item));

    build_at_end(ir, fork.usual);
    LLVMValueRef shadow =
        is_tracked(checker, us_site_of(checker, access)) ? track(checker, access, pointer) : NULL;
    if (limit->shift)
        LLVMSetOperand(in, us_access_pointer_index(in), us_byte_offset(ir, pointer, limit->shift));
    LLVMInstructionRemoveFromParent(in);
    LLVMInsertIntoBuilder(ir->builder, in);
    if (checker->kernel.synchronizes && !limit->offset && us_access_observes(checker, access)) {
        unsigned flags = us_site_of(checker, access)->flags;
        call_order(checker, us_check_add_site(checker, in, US_SITE_OBSERVE, flags), pointer);
    }

    if (us_opcode(in) != LLVMStore)
        join(ir, &fork, in);
    if (shadow && LLVMTypeOf(shadow) == ir->i32) {
        LLVMSetOperand(access->shadow, 0, shadow);
        join(ir, &fork, shadow);
    }
}

static void check_use(us_checker *checker, const us_use *use)
{
    us_ir *ir = checker->ir;
    us_build_before(ir, use->before);
    build_unless(ir, use->before, LLVMBuildIsNull(ir->builder, use->shadow, ""));
    us_call(ir, US_CALL_FIRST "us_host_check_use", ir->none,
            US_VALUES(checker->context, us_i32(ir, use->site), checker->item));
}

/* printf reads its strings by itself, so it needs the addresses that kernels touch. One that the
 * kernel may not read is replaced. */
static void shift_string(us_checker *checker, LLVMValueRef in)
{
    us_ir *ir = checker->ir;
    LLVMBuilderRef b = ir->builder;
    static const char stand_in[] = "(invalid)";
    LLVMValueRef string = LLVMGetOperand(in, 0);
    if (LLVMTypeOf(string) != ir->ptr || !us_check_provenance(checker, string)->roots)
        return;
    LLVMValueRef base = us_check_bound(checker, string, US_BASE);
    LLVMValueRef size = us_check_bound(checker, string, US_SIZE);
    LLVMValueRef shift = us_check_bound(checker, string, US_SHIFT);
    us_build_before(ir, in);
    LLVMValueRef offset = LLVMBuildSub(b, LLVMBuildPtrToInt(b, string, ir->i64, ""), base, "");
    LLVMSetOperand(in, 0,
                   LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntULT, offset, size, ""),
                                   us_byte_offset(ir, string, shift),
                                   us_check_constant(ir, NULL, stand_in, sizeof stand_in), ""));
}

static void shift_strings(us_checker *checker)
{
    US_EACH_INSTRUCTION (checker->ir->kernel, in) {
        if (us_builtin_of(in) == US_PRINTF || us_get_metadata(checker->ir, in, "us.string"))
            shift_string(checker, in);
    }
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

void us_check_instrument(us_ir *ir, uint32_t checks)
{
    us_checker checker = {.ir = ir, .checks = checks};
    US_PUSH(&ir->arena, checker.sites, (us_check_site){0});
    US_PUSH(&ir->arena, checker.text, '\0');
    us_check_simplify(ir);
    start_prologue(&checker);
    us_check_survey(&checker);
    if (us_checker_wants(&checker, US_CHECK(KERNEL_RACE)))
        us_check_mark_races(&checker);
    if (us_checker_wants(&checker, US_CHECK(UNINITIALIZED_READ)))
        us_check_build_shadows(&checker);
    shift_strings(&checker);
    limits *all_limits = US_NEW(&ir->arena, limits, checker.accesses.count);
    for (unsigned i = 0; i < checker.accesses.count; i++)
        all_limits[i] = limits_of(&checker, &checker.accesses.at[i]);

    us_build_before(ir, checker.prologue_end);
    checker.item = checker.kernel.grouped ? us_call_builtin(ir, US_LOCAL_INDEX, NULL)
                                          : linear_id(ir, US_GLOBAL_ID, US_GLOBAL_SIZE);
    if (checker.kernel.grouped)
        announce(&checker, checker.prologue_end, true);
    for (unsigned i = 0; i < checker.uses.count; i++)
        check_use(&checker, &checker.uses.at[i]);
    for (unsigned i = 0; i < checker.order_points.count; i++)
        instrument_order_point(&checker, &checker.order_points.at[i]);
    for (unsigned i = 0; i < checker.accesses.count; i++)
        guard(&checker, &checker.accesses.at[i], &all_limits[i]);
    us_check_emit_tables(&checker);
    us_ir_passes(ir, "function(instsimplify,dce)");
}
