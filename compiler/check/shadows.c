/* shadows.c: follows undefined bytes from loads, through the values made of them, to their uses.
 *
 *   before:  %x = load i64              after:  %x.shadow = (from the run-time)
 *            %y = lshr %x, 32                   %y.shadow = %x.shadow moved down 4 bytes
 *            br (%y > 0)                        report if %y.shadow is not 0
 *
 * Moving bytes is legal, and their shadow moves with them, also back to memory. A use is a branch,
 * an address, an operand of an atomic or of printf, or the store of a computed value. Only values
 * that depend on a load whose use is uncertain have a shadow; abi.h gives its form. */
#include "compiler/check/checker.h"

typedef struct {
    LLVMValueRef shadow;
    uint32_t source; /* as in us_check_site */
} taint;

typedef struct {
    us_checker *checker;
    us_ir *ir;
    us_map taints;
    US_LIST(LLVMValueRef) tainted, private_accesses;
} flow;

LLVMValueRef us_shadow_of_bytes(const us_ir *ir, uint32_t bytes)
{
    bytes &= (1u << US_CHECK_MAX_BYTES) - 1;
    return us_i32(ir, bytes | bytes << US_SHADOW_COMPUTED);
}

static uint32_t bytes_of(const us_ir *ir, LLVMTypeRef type)
{
    uint64_t size = us_size_of(ir, type);
    return (1u << (size < US_CHECK_MAX_BYTES ? size : US_CHECK_MAX_BYTES)) - 1;
}

static LLVMValueRef shadow_of(const flow *f, LLVMValueRef value)
{
    const taint *known = us_map_get(&f->taints, value);
    return known ? known->shadow : us_i32(f->ir, 0);
}

static LLVMValueRef operand_shadow(const flow *f, LLVMValueRef in, unsigned index)
{
    return shadow_of(f, LLVMGetOperand(in, index));
}

static LLVMValueRef either(const flow *f, LLVMValueRef a, LLVMValueRef b)
{
    if (LLVMIsAConstantInt(a) && LLVMIsNull(a))
        return b;
    return LLVMIsAConstantInt(b) && LLVMIsNull(b) ? a : LLVMBuildOr(f->ir->builder, a, b, "");
}

static LLVMValueRef keep(const flow *f, LLVMValueRef shadow, uint32_t bytes)
{
    return LLVMBuildAnd(f->ir->builder, shadow, us_shadow_of_bytes(f->ir, bytes), "");
}

/* Moves the given bytes of a shadow up by `distance` bytes, or down. */
static LLVMValueRef move(const flow *f, LLVMValueRef shadow, uint32_t bytes, int distance)
{
    LLVMOpcode shift = distance < 0 ? LLVMLShr : LLVMShl;
    return LLVMBuildBinOp(f->ir->builder, shift, keep(f, shadow, bytes),
                          us_i32(f->ir, distance < 0 ? -distance : distance), "");
}

static LLVMValueRef as_computed(const flow *f, LLVMValueRef shadow)
{
    LLVMValueRef distance = us_i32(f->ir, US_SHADOW_COMPUTED);
    return either(f, shadow, LLVMBuildShl(f->ir->builder, shadow, distance, ""));
}

/* The shadow of a result in which each byte depends on all of `shadow`. */
static LLVMValueRef spread(const flow *f, LLVMValueRef shadow, LLVMValueRef result)
{
    LLVMBuilderRef b = f->ir->builder;
    return LLVMBuildSelect(b, LLVMBuildIsNotNull(b, shadow, ""),
                           us_shadow_of_bytes(f->ir, bytes_of(f->ir, LLVMTypeOf(result))),
                           us_i32(f->ir, 0), "");
}

static LLVMValueRef of_arithmetic(const flow *f, LLVMValueRef in)
{
    LLVMValueRef shadow = us_i32(f->ir, 0);
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        shadow = either(f, shadow, operand_shadow(f, in, i));
    return spread(f, shadow, in);
}

static bool is_small_constant(LLVMValueRef value)
{
    return LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64;
}

static LLVMValueRef of_shift(const flow *f, LLVMValueRef in)
{
    LLVMValueRef count = LLVMGetOperand(in, 1), shadow = operand_shadow(f, in, 0);
    if (!LLVMIsAConstantInt(count))
        return of_arithmetic(f, in);
    uint64_t bits = LLVMConstIntGetZExtValue(count);
    if (bits >= UINT64_C(8) * US_CHECK_MAX_BYTES)
        return us_i32(f->ir, 0);
    /* A byte that is made of two is judged by the one that gives it its low bits. */
    uint32_t all = bytes_of(f->ir, LLVMTypeOf(in));
    int distance = (int)(bits / 8);
    shadow = us_opcode(in) == LLVMShl ? move(f, shadow, all >> distance, distance)
                                      : move(f, shadow, all << distance, -distance);
    return bits % 8 ? as_computed(f, shadow) : shadow;
}

/* Whether the result goes back to memory with only other bits changed, as in a bit-field's update.
 * We cannot tell the bits of a byte apart, so one such update defines the byte. */
static bool updates_field(LLVMValueRef in)
{
    US_EACH_USE (in, use) {
        LLVMOpcode opcode = us_opcode(LLVMGetUser(use));
        if (opcode == LLVMOr)
            return true;
        if (opcode == LLVMStore && us_opcode(LLVMGetOperand(in, 0)) == LLVMLoad &&
            LLVMGetOperand(LLVMGetOperand(in, 0), 0) == LLVMGetOperand(LLVMGetUser(use), 1))
            return true;
    }
    return us_opcode(in) == LLVMOr;
}

static LLVMValueRef of_masking(const flow *f, LLVMValueRef in)
{
    bool is_and = us_opcode(in) == LLVMAnd;
    uint64_t passed = is_and ? us_constant_operand(in, 1) : ~us_constant_operand(in, 1);
    uint32_t whole = 0, partial = 0;
    for (unsigned i = 0; i < sizeof passed; i++) {
        uint8_t byte = passed >> 8 * i;
        whole |= (byte == UINT8_MAX) << i;
        partial |= (byte && byte != UINT8_MAX) << i;
    }
    LLVMValueRef shadow = operand_shadow(f, in, 0);
    if (!partial || updates_field(in))
        return keep(f, shadow, whole);
    return either(f, keep(f, shadow, whole), as_computed(f, keep(f, shadow, partial)));
}

/* A defined operand that decides the result makes the other one irrelevant. */
static LLVMValueRef of_logic(const flow *f, LLVMValueRef in)
{
    LLVMBuilderRef b = f->ir->builder;
    LLVMValueRef zero = us_i32(f->ir, 0), shadow = of_arithmetic(f, in);
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef value = LLVMBuildFreeze(b, LLVMGetOperand(in, i), "");
        LLVMValueRef decides = us_opcode(in) == LLVMOr ? value : LLVMBuildNot(b, value, "");
        decides = LLVMBuildAnd(b, decides, LLVMBuildIsNull(b, operand_shadow(f, in, i), ""), "");
        shadow = LLVMBuildSelect(b, decides, zero, shadow, "");
    }
    return shadow;
}

static LLVMValueRef of_bitwise(const flow *f, LLVMValueRef in)
{
    if (LLVMTypeOf(in) == f->ir->i1)
        return of_logic(f, in);
    if (is_small_constant(LLVMGetOperand(in, 1)))
        return of_masking(f, in);
    /* Fields are put together after a mask or a shift; `x |= y` on a whole value computes. */
    if (us_opcode(LLVMGetOperand(in, 0)) == LLVMLoad ||
        us_opcode(LLVMGetOperand(in, 1)) == LLVMLoad)
        return of_arithmetic(f, in);
    return either(f, operand_shadow(f, in, 0), operand_shadow(f, in, 1));
}

/* The first byte of the element that an instruction names, or -1 if a shadow cannot tell. */
static int element_start(const flow *f, LLVMValueRef in, unsigned index_operand)
{
    LLVMTypeRef vector = LLVMTypeOf(LLVMGetOperand(in, 0));
    uint64_t bits = LLVMSizeOfTypeInBits(f->ir->layout, LLVMGetElementType(vector));
    if (!is_small_constant(LLVMGetOperand(in, index_operand)) || bits % 8 ||
        us_size_of(f->ir, vector) > US_CHECK_MAX_BYTES ||
        us_constant_operand(in, index_operand) >= LLVMGetVectorSize(vector))
        return -1;
    return (int)(us_constant_operand(in, index_operand) * bits / 8);
}

static LLVMValueRef of_extraction(const flow *f, LLVMValueRef in)
{
    int start = element_start(f, in, 1);
    if (start < 0)
        return us_i32(f->ir, 0);
    return move(f, operand_shadow(f, in, 0), bytes_of(f->ir, LLVMTypeOf(in)) << start, -start);
}

static LLVMValueRef of_insertion(const flow *f, LLVMValueRef in)
{
    int start = element_start(f, in, 2);
    if (start < 0)
        return us_i32(f->ir, 0);
    uint32_t element = bytes_of(f->ir, LLVMTypeOf(LLVMGetOperand(in, 1)));
    return either(f, keep(f, operand_shadow(f, in, 0), ~(element << start)),
                  move(f, operand_shadow(f, in, 1), element, start));
}

/* The lanes may meet at another call, which need not have a shadow. So it takes no meeting of its
 * own, but travels in the value's high half. */
static LLVMValueRef of_meeting(const flow *f, LLVMValueRef in)
{
    us_ir *ir = f->ir;
    LLVMBuilderRef b = ir->builder;
    if (us_constant_operand(in, 3) != US_MEET_SHUFFLE)
        return us_constant_operand(in, 3) == US_MEET_BALLOT ? us_i32(ir, 0) : of_arithmetic(f, in);
    LLVMValueRef half = us_i64(ir, 32), sent = operand_shadow(f, in, 0);
    LLVMValueRef received = LLVMBuildTrunc(b, LLVMBuildLShr(b, in, half, ""), ir->i32, "");
    us_build_before(ir, in);
    sent = LLVMBuildShl(b, LLVMBuildZExt(b, sent, ir->i64, ""), half, "");
    LLVMSetOperand(in, 0, LLVMBuildOr(b, LLVMGetOperand(in, 0), sent, ""));
    return received;
}

static LLVMValueRef of_call(const flow *f, LLVMValueRef in)
{
    us_ir *ir = f->ir;
    us_builtin builtin = us_builtin_of(in);
    if (builtin == US_SUB_GROUP_MEET)
        return of_meeting(f, in);
    bool folds = builtin == US_GROUP_FOLD || builtin == US_SUB_GROUP_FOLD;
    if (!folds && builtin != US_GROUP_BROADCAST && builtin != US_SUB_GROUP_SHUFFLE)
        return of_arithmetic(f, in);
    /* The same operation carries the shadow between work-items. */
    LLVMValueRef arguments[4] = {operand_shadow(f, in, 0)};
    for (unsigned i = 1; i < LLVMGetNumArgOperands(in); i++)
        arguments[i] = LLVMGetOperand(in, i);
    if (folds)
        arguments[1] = us_i32(ir, US_OP_OR);
    LLVMValueRef shadow = us_call_builtin(ir, builtin, arguments);
    return folds ? spread(f, shadow, in) : shadow;
}

static LLVMValueRef build_shadow(const flow *f, LLVMValueRef in)
{
    switch (us_opcode(in)) {
    case LLVMZExt:
    case LLVMFreeze:
    case LLVMBitCast:
    case LLVMIntToPtr:
    case LLVMPtrToInt:
    case LLVMTrunc: return keep(f, operand_shadow(f, in, 0), bytes_of(f->ir, LLVMTypeOf(in)));
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr: return of_shift(f, in);
    case LLVMAnd:
    case LLVMOr: return of_bitwise(f, in);
    case LLVMICmp:
        if (us_bytes_ignored_by(in))
            return spread(f, keep(f, operand_shadow(f, in, 0), ~0u << us_bytes_ignored_by(in)), in);
        return of_arithmetic(f, in);
    case LLVMExtractElement: return of_extraction(f, in);
    case LLVMInsertElement: return of_insertion(f, in);
    case LLVMCall: return of_call(f, in);
    case LLVMSelect: {
        LLVMValueRef chosen =
            LLVMBuildSelect(f->ir->builder, LLVMGetOperand(in, 0), operand_shadow(f, in, 1),
                            operand_shadow(f, in, 2), "");
        return either(f, chosen, spread(f, operand_shadow(f, in, 0), in));
    }
    default: return of_arithmetic(f, in);
    }
}

/* Whether any undefined operand of `in` is reported there, rather than passed on. */
static bool consumes(LLVMValueRef in)
{
    switch (us_opcode(in)) {
    case LLVMBr:
    case LLVMSwitch:
    case LLVMLoad:
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg: return true;
    case LLVMCall: return us_builtin_of(in) == US_PRINTF;
    default: return false;
    }
}

/* Aggregates have no shadow, and count as defined. */
static bool passes_on(LLVMValueRef in)
{
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(in));
    return !consumes(in) && kind != LLVMVoidTypeKind && kind != LLVMStructTypeKind &&
           kind != LLVMArrayTypeKind && us_opcode(in) != LLVMShuffleVector &&
           us_builtin_of(in) != US_SUB_GROUP_BALLOT;
}

/* Returns whether this is news. The shadow is a placeholder until all have one. */
static bool add_taint(flow *f, LLVMValueRef in, uint32_t source)
{
    taint *known = us_map_get(&f->taints, in);
    if (known) {
        bool changed = known->source && known->source != source;
        if (changed)
            known->source = 0;
        return changed;
    }
    known = US_NEW(&f->ir->arena, taint, 1);
    known->source = source;
    if (us_opcode(in) == LLVMPHI) {
        us_build_before(f->ir, in);
        known->shadow = LLVMBuildPhi(f->ir->builder, f->ir->i32, "");
    } else {
        us_build_after(f->ir, in);
        known->shadow = LLVMBuildFreeze(f->ir->builder, us_i32(f->ir, 0), "");
    }
    us_map_put(f->ir, &f->taints, in, known);
    US_PUSH(&f->ir->arena, f->tainted, in);
    return true;
}

static void spread_taints(flow *f)
{
    US_LIST(LLVMValueRef) pending = {0};
    for (unsigned i = 0; i < f->tainted.count; i++)
        US_PUSH(&f->ir->arena, pending, f->tainted.at[i]);
    while (pending.count) {
        LLVMValueRef value = pending.at[--pending.count];
        const taint *known = us_map_get(&f->taints, value);
        US_EACH_USE (value, use) {
            LLVMValueRef user = LLVMGetUser(use);
            if (passes_on(user) && add_taint(f, user, known->source))
                US_PUSH(&f->ir->arena, pending, user);
        }
    }
}

static void add_use(flow *f, LLVMValueRef in, LLVMValueRef operand)
{
    const taint *known = us_map_get(&f->taints, operand);
    if (!known)
        return;
    us_use use = {in, known->shadow, us_check_add_site(f->checker, in, US_SITE_USE, 0)};
    f->checker->sites.at[use.site].source = known->source;
    US_PUSH(&f->ir->arena, f->checker->uses, use);
}

static void add_store(flow *f, LLVMValueRef store)
{
    add_use(f, store, LLVMGetOperand(store, 1));
    const taint *known = us_map_get(&f->taints, LLVMGetOperand(store, 0));
    us_memory_access *access = us_map_get(&f->checker->access_of, store);
    if (known && access) {
        access->shadow = known->shadow;
        us_site_of(f->checker, access)->source = known->source;
    }
}

static void find_uses(flow *f)
{
    US_EACH_INSTRUCTION (f->ir->kernel, in) {
        if (us_opcode(in) == LLVMStore)
            add_store(f, in);
        else if (consumes(in))
            for (int i = 0; i < LLVMGetNumOperands(in); i++)
                add_use(f, in, LLVMGetOperand(in, i));
    }
}

static void fill_placeholder(const flow *f, LLVMValueRef in)
{
    LLVMValueRef placeholder = shadow_of(f, in);
    if (us_opcode(in) == LLVMPHI) {
        for (unsigned i = 0; i < LLVMCountIncoming(in); i++) {
            LLVMValueRef shadow = operand_shadow(f, in, i);
            LLVMBasicBlockRef block = LLVMGetIncomingBlock(in, i);
            LLVMAddIncoming(placeholder, &shadow, &block, 1);
        }
    } else if (us_opcode(in) != LLVMLoad) {
        us_build_before(f->ir, placeholder);
        LLVMSetOperand(placeholder, 0, build_shadow(f, in));
    }
}

static void taint_private_loads(flow *f)
{
    US_EACH_INSTRUCTION (f->ir->kernel, in) {
        if (!us_is_plain_access(in) || !us_private_array_of(f->checker, in))
            continue;
        US_PUSH(&f->ir->arena, f->private_accesses, in);
        if (us_opcode(in) == LLVMLoad)
            add_taint(f, in, us_check_add_site(f->checker, in, US_SITE_READ, 0));
    }
}

static void shadow_private_access(const flow *f, LLVMValueRef in)
{
    if (us_opcode(in) == LLVMStore)
        us_access_private_shadow(f->checker, in, operand_shadow(f, in, 0));
    else
        LLVMSetOperand(shadow_of(f, in), 0, us_access_private_shadow(f->checker, in, NULL));
}

void us_check_build_shadows(us_checker *checker)
{
    flow f = {.checker = checker, .ir = checker->ir};
    for (unsigned i = 0; i < checker->accesses.count; i++) {
        us_memory_access *access = &checker->accesses.at[i];
        us_check_site *site = us_site_of(checker, access);
        if (us_opcode(access->in) != LLVMLoad || !(access->from->roots | access->from->locals))
            continue;
        if (us_is_certainly_used(checker, access->in)) {
            site->flags |= US_SITE_USES;
        } else {
            add_taint(&f, access->in, access->site);
            access->shadow = shadow_of(&f, access->in);
        }
    }
    taint_private_loads(&f);
    spread_taints(&f);
    find_uses(&f);
    for (unsigned i = 0; i < f.tainted.count; i++)
        fill_placeholder(&f, f.tainted.at[i]);
    for (unsigned i = 0; i < f.private_accesses.count; i++)
        shadow_private_access(&f, f.private_accesses.at[i]);
    us_start_private_shadows(checker);
}
