/* guard.c: lets an access happen only within the bounds of its base, and tells the run-time.
 *
 *   before:  %v = load %p        after:  if (%p is inside, for all items that run together) {
 *                                            track;  %v = load (%p + shift)
 *                                        } else if (%p is inside) {
 *                                            the same
 *                                        } else {
 *                                            report;  %v = 0
 *                                        }
 *
 * Lanes never part at the first test, so the usual way needs no mask. */
#include "compiler/check/checker.h"
#include "support/numbers.h"

void us_check_call_order(us_checker *checker, uint32_t site, LLVMValueRef pointer)
{
    us_ir *ir = checker->ir;
    us_call(ir, US_CALL_ORDER, ir->none,
            US_VALUES(checker->context, us_i32(ir, site), pointer, checker->item));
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

/* Returns the shadow of what is read, if that is wanted. */
static LLVMValueRef track(us_checker *checker, const us_memory_access *access, LLVMValueRef pointer,
                          bool is_usual)
{
    us_ir *ir = checker->ir;
    const us_check_site *site = us_site_of(checker, access);
    if (!is_tracked(checker, site))
        return NULL;
    bool stores = us_opcode(access->in) == LLVMStore;
    LLVMValueRef arguments[7] = {
        checker->context,
        us_i32(ir, access->site),
        pointer,
        checker->item,
        us_i32(ir, is_usual && !is_always_tracked(checker, site)),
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
    LLVMValueRef call = us_call(ir, name, gives_shadow ? ir->i32 : ir->none, arguments, count);
    return gives_shadow ? call : NULL;
}

/* All that a guard needs of bounds.c, which is asked while the pointers are still as they were. */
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

/* What an access yields; either may be NULL. */
typedef struct {
    LLVMValueRef value, shadow;
} outcome;

typedef struct {
    us_checker *checker;
    const us_memory_access *access;
    const limits *limit;
    LLVMValueRef pointer, shifted;
} guarding;

/* The run-time must not touch the bytes either. */
static bool is_sole_store(const us_checker *checker, const us_memory_access *store)
{
    if (us_opcode(store->in) != LLVMStore || checker->kernel.has_ordering ||
        !us_is_plain_access(store->in) || us_checker_wants(checker, US_CHECK(KERNEL_RACE)))
        return false;
    for (unsigned i = 0; i < checker->accesses.count; i++)
        if (&checker->accesses.at[i] != store &&
            checker->accesses.at[i].from->roots & (store->from->roots | US_ANY_ROOT))
            return false;
    return true;
}

static outcome perform(const guarding *g, bool is_usual, bool only_track)
{
    us_checker *checker = g->checker;
    LLVMValueRef in = g->access->in;
    outcome made = {.shadow = track(checker, g->access, g->pointer, is_usual)};
    if (only_track)
        return made;
    LLVMValueRef copy = LLVMInstructionClone(in);
    LLVMSetOperand(copy, us_access_pointer_index(in), g->shifted);
    LLVMInsertIntoBuilder(checker->ir->builder, copy);
    if (is_usual && is_sole_store(checker, g->access))
        us_set_metadata(checker->ir, copy, US_CHECK_SOLE_STORE, NULL, 0);
    made.value = us_opcode(in) == LLVMStore ? NULL : copy;
    if (checker->kernel.synchronizes && !g->limit->offset &&
        us_access_observes(checker, g->access)) {
        us_check_site atomic = *us_site_of(checker, g->access);
        uint32_t site = us_check_add_site(checker, in, US_SITE_OBSERVE, atomic.flags);
        checker->sites.at[site].size = atomic.size;
        us_check_call_order(checker, site, g->pointer);
    }
    return made;
}

static void report(const guarding *g)
{
    us_checker *checker = g->checker;
    us_ir *ir = checker->ir;
    const limits *limit = g->limit;
    LLVMValueRef site = us_i32(ir, g->access->site);
    if (limit->offset)
        us_call(ir, US_CHECK_FIRST "us_host_check_private_fault", ir->none,
                US_VALUES(checker->context, site, limit->offset, limit->size, checker->item));
    else
        us_call(
            ir, US_CHECK_FIRST "us_host_check_fault", ir->none,
            US_VALUES(checker->context, site, g->pointer, limit->base, limit->size, checker->item));
}

/* A NULL `rare` stands for zero. */
static LLVMValueRef join_values(us_ir *ir, const us_fork *fork, LLVMValueRef usual,
                                LLVMValueRef rare)
{
    if (!usual)
        return NULL;
    LLVMPositionBuilderBefore(ir->builder, LLVMGetFirstInstruction(fork->join));
    return us_phi_of_two(ir, usual, fork->usual, rare ? rare : LLVMConstNull(LLVMTypeOf(usual)),
                         fork->rare);
}

static outcome join(us_ir *ir, const us_fork *fork, outcome usual, outcome rare)
{
    outcome joined = {join_values(ir, fork, usual.value, rare.value), NULL};
    joined.shadow = join_values(ir, fork, usual.shadow, rare.shadow);
    return joined;
}

/* Unlike a branch, this keeps a value uniform if its address is. */
static LLVMValueRef load_if(const guarding *g, LLVMTypeRef type, uint64_t offset,
                            LLVMValueRef condition)
{
    us_ir *ir = g->checker->ir;
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind) {
        LLVMValueRef pointer = us_byte_offset(ir, g->shifted, us_i64(ir, (int64_t)offset));
        return us_call(ir, us_text(ir, US_CALL_LOAD ".%s", us_type_suffix(ir, type)), type,
                       US_VALUES(g->checker->context, pointer, condition));
    }
    LLVMValueRef vector = LLVMGetPoison(type);
    LLVMTypeRef element = LLVMGetElementType(type);
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++)
        vector = LLVMBuildInsertElement(ir->builder, vector,
                                        load_if(g, element, i * us_size_of(ir, element), condition),
                                        us_i32(ir, i), "");
    return vector;
}

static bool has_vector_load(const us_ir *ir, LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind)
        type = LLVMGetElementType(type);
    uint64_t bits = LLVMSizeOfTypeInBits(ir->layout, type);
    return us_is_power_of_two(bits) && bits >= 8 && bits <= 64;
}

/* Builds the access before `before`, for the items whose own test passes. */
static outcome perform_if(const guarding *g, LLVMValueRef before, LLVMValueRef inside,
                          bool is_usual)
{
    us_ir *ir = g->checker->ir;
    LLVMValueRef in = g->access->in;
    bool loads = !is_usual && us_opcode(in) == LLVMLoad && has_vector_load(ir, LLVMTypeOf(in));
    us_fork fork = us_fork_before(ir, before, inside);
    us_build_at_end(ir, fork.rare);
    report(g);
    us_build_at_end(ir, fork.usual);
    outcome made = join(ir, &fork, perform(g, is_usual, loads), (outcome){0});
    us_build_before(ir, before);
    if (loads)
        made.value = load_if(g, LLVMTypeOf(in), 0, inside);
    return made;
}

static LLVMValueRef is_inside(const guarding *g, LLVMValueRef room)
{
    us_ir *ir = g->checker->ir;
    LLVMValueRef offset = g->limit->offset;
    if (!offset)
        offset = LLVMBuildSub(ir->builder, LLVMBuildPtrToInt(ir->builder, g->pointer, ir->i64, ""),
                              g->limit->base, "");
    return LLVMBuildICmp(ir->builder, LLVMIntULT, offset, room, "");
}

static outcome perform_together(const guarding *g, LLVMValueRef room)
{
    us_ir *ir = g->checker->ir;
    LLVMValueRef proof = g->access->from->roots ? LLVMConstNull(ir->i1) : is_inside(g, room);
    LLVMValueRef all_inside =
        us_call(ir, US_CALL_INSIDE, ir->i1,
                US_VALUES(g->checker->context, g->pointer, g->limit->base, room, proof));
    us_mark_pure(ir, LLVMGetCalledValue(all_inside));
    us_fork fork = us_fork_before(ir, g->access->in, all_inside);
    us_build_at_end(ir, fork.usual);
    outcome usual = perform(g, true, false);
    us_build_at_end(ir, fork.rare);
    LLVMValueRef inside = us_call(ir, US_CALL_EACH, ir->i1,
                                  US_VALUES(g->checker->context, g->pointer, g->limit->base, room));
    us_mark_pure(ir, LLVMGetCalledValue(inside));
    return join(ir, &fork, usual,
                perform_if(g, LLVMGetBasicBlockTerminator(fork.rare), inside, false));
}

static void guard(us_checker *checker, const us_memory_access *access, const limits *limit)
{
    us_ir *ir = checker->ir;
    LLVMValueRef in = access->in, pointer = us_access_pointer(in);
    us_build_before(ir, in);
    LLVMValueRef last = us_i64(ir, us_site_of(checker, access)->size - 1);
    LLVMValueRef room = us_intrinsic(ir, "llvm.usub.sat", US_VALUES(limit->size, last));
    guarding g = {checker, access, limit, pointer,
                  limit->shift ? us_byte_offset(ir, pointer, limit->shift) : pointer};
    /* An atomic goes lane by lane in any case. */
    outcome made = limit->offset || !us_is_plain_access(in)
                       ? perform_if(&g, in, is_inside(&g, room), true)
                       : perform_together(&g, room);
    if (made.shadow)
        LLVMSetOperand(access->shadow, 0, made.shadow);
    us_replace(in, made.value);
}

void us_check_guard_accesses(us_checker *checker)
{
    limits *all = US_NEW(&checker->ir->arena, limits, checker->accesses.count);
    for (unsigned i = 0; i < checker->accesses.count; i++)
        all[i] = limits_of(checker, &checker->accesses.at[i]);
    for (unsigned i = 0; i < checker->accesses.count; i++)
        guard(checker, &checker->accesses.at[i], &all[i]);
}
