/* survey.c: finds what there is to check in a kernel, and what the run-time must know of it. */
#include "compiler/check/checker.h"
#include "compiler/ir/cfg.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

static unsigned ordering_flags(LLVMAtomicOrdering ordering)
{
    switch (ordering) {
    case LLVMAtomicOrderingAcquire: return US_SITE_ACQUIRE;
    case LLVMAtomicOrderingRelease: return US_SITE_RELEASE;
    case LLVMAtomicOrderingAcquireRelease:
    case LLVMAtomicOrderingSequentiallyConsistent: return US_SITE_ACQUIRE | US_SITE_RELEASE;
    default: return 0;
    }
}

/* Before LLVM 20 the C API has no scopes, and readers give all atomics the widest. */
static bool has_group_scope(const us_ir *ir, LLVMValueRef in)
{
#if LLVM_VERSION_MAJOR >= 20
    return LLVMGetAtomicSyncScopeID(in) ==
           LLVMGetSyncScopeID(ir->context, "workgroup", strlen("workgroup"));
#else
    (void)ir;
    (void)in;
    return false;
#endif
}

static unsigned order_flags(const us_ir *ir, LLVMValueRef in)
{
    unsigned flags = us_opcode(in) == LLVMAtomicCmpXchg
                         ? ordering_flags(LLVMGetCmpXchgSuccessOrdering(in)) |
                               ordering_flags(LLVMGetCmpXchgFailureOrdering(in))
                         : ordering_flags(LLVMGetOrdering(in));
    return flags | (has_group_scope(ir, in) ? US_SITE_NARROW : 0);
}

static unsigned atomic_flags(us_ir *ir, LLVMValueRef in)
{
    unsigned flags = order_flags(ir, in);
    if (us_get_metadata(ir, in, "us.system"))
        flags |= US_SITE_SYSTEM;
    if (us_opcode(in) == LLVMLoad)
        return flags & ~US_SITE_RELEASE;
    if (us_opcode(in) == LLVMStore)
        return flags & ~US_SITE_ACQUIRE;
    bool overwrites = us_opcode(in) == LLVMAtomicRMW &&
                      LLVMGetAtomicRMWBinOp(in) == LLVMAtomicRMWBinOpXchg && !LLVMGetFirstUse(in);
    return overwrites ? flags : flags | US_SITE_USES;
}

static bool is_certainly_inside(us_checker *checker, LLVMValueRef pointer, uint64_t size)
{
    int64_t offset;
    LLVMValueRef base = us_strip_offset(checker->ir, pointer, &offset);
    const us_provenance *from = us_check_provenance(checker, pointer);
    if (!us_provenance_is_fixed(from) || from->only != base)
        return false;
    return offset >= 0 && offset + size <= us_fixed_size(checker->ir, base);
}

static void add_access(us_checker *checker, LLVMValueRef in)
{
    us_ir *ir = checker->ir;
    LLVMTypeRef type = us_access_type(in);
    us_memory_access access = {.in = in};
    LLVMValueRef pointer = us_access_pointer(in);
    uint64_t size = us_size_of(ir, type);
    if (is_certainly_inside(checker, pointer, size))
        return;
    if (size > US_CHECK_MAX_BYTES)
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s: an integer of %llu bytes cannot be checked", ir->info->name,
                   (unsigned long long)size);
    access.from = us_check_provenance(checker, pointer);

    bool reads_only = us_opcode(in) == LLVMLoad;
    bool atomic =
        us_opcode(in) == LLVMAtomicCmpXchg || LLVMGetOrdering(in) != LLVMAtomicOrderingNotAtomic;
    us_site_kind kind = reads_only ? US_SITE_READ : US_SITE_WRITE;
    if (atomic)
        kind = reads_only ? US_SITE_ATOMIC_READ : US_SITE_ATOMIC_WRITE;
    unsigned flags = atomic ? atomic_flags(ir, in) : LLVMGetVolatile(in) ? US_SITE_VOLATILE : 0;
    if (access.from->locals)
        flags |= US_SITE_LOCAL;
    if (access.from->only && LLVMIsAGlobalVariable(access.from->only))
        flags |= US_SITE_CONSTANT;
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind && LLVMGetVectorSize(type) == 4)
        flags |= US_SITE_PADDING;
    access.site = us_check_add_site(checker, in, kind, flags);
    us_site_of(checker, &access)->size = size;
    us_site_of(checker, &access)->roots = access.from->roots;
    US_PUSH(&ir->arena, checker->accesses, access);
}

static bool is_sub_group_operation(LLVMValueRef in)
{
    us_builtin builtin = us_builtin_of(in);
    return builtin == US_SUB_GROUP_BARRIER || builtin == US_SUB_GROUP_FOLD ||
           builtin == US_SUB_GROUP_SHUFFLE || builtin == US_SUB_GROUP_BALLOT ||
           builtin == US_SUB_GROUP_MEET;
}

static uint32_t add_order_site(us_checker *checker, LLVMValueRef in)
{
    if (us_opcode(in) == LLVMFence)
        return us_check_add_site(checker, in, US_SITE_FENCE, order_flags(checker->ir, in));
    us_builtin builtin = us_builtin_of(in);
    unsigned flags =
        builtin == US_BARRIER || builtin == US_SUB_GROUP_BARRIER ? 0 : US_SITE_COLLECTIVE;
    if (is_sub_group_operation(in))
        return us_check_add_site(checker, in, US_SITE_SUB_GROUP, flags);
    if (!us_is_group_barrier(in) && builtin != US_NAMED_BARRIER)
        return 0;
    uint32_t site = builtin == US_NAMED_BARRIER
                        ? us_check_add_site(checker, in, US_SITE_NAMED_BARRIER,
                                            US_SITE_RELEASE | US_SITE_NARROW)
                        : us_check_add_site(checker, in, US_SITE_BARRIER, flags);
    LLVMSetOperand(in, LLVMGetNumArgOperands(in) - 1, us_i32(checker->ir, site));
    return site;
}

static void find_sites(us_checker *checker)
{
    us_ir *ir = checker->ir;
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_access_pointer(in))
            add_access(checker, in);
        uint32_t site = add_order_site(checker, in);
        if (site)
            US_PUSH(&ir->arena, checker->order_points, (us_order_point){in, site});
    }
    for (unsigned i = 0; i < checker->accesses.count; i++)
        us_map_put(ir, &checker->access_of, checker->accesses.at[i].in, &checker->accesses.at[i]);
}

bool us_access_observes(const us_checker *checker, const us_memory_access *access)
{
    return us_site_of(checker, access)->kind >= US_SITE_ATOMIC_READ &&
           us_opcode(access->in) != LLVMStore;
}

static bool may_spin(us_checker *checker)
{
    const us_cfg *cfg = us_cfg_of(checker->ir, checker->ir->kernel);
    for (unsigned i = 0; i < checker->accesses.count; i++) {
        const us_memory_access *access = &checker->accesses.at[i];
        if (us_access_observes(checker, access) && LLVMGetFirstUse(access->in) &&
            us_cfg_block_of(cfg, access->in)->loop)
            return true;
    }
    return false;
}

/* Nothing can depend on an atomic whose result is dropped. Returns whether there are any. */
static bool add_implied_acquires(us_checker *checker)
{
    bool added = false;
    for (unsigned i = 0; i < checker->accesses.count; i++) {
        const us_memory_access *access = &checker->accesses.at[i];
        if (!LLVMGetFirstUse(access->in) ||
            !us_get_metadata(checker->ir, access->in, US_IMPLIED_ACQUIRE))
            continue;
        us_site_of(checker, access)->flags |= US_SITE_ACQUIRE;
        added = true;
    }
    return added;
}

static void describe_kernel(us_checker *checker)
{
    us_check_kernel *kernel = &checker->kernel;
    unsigned flags = 0, kinds = 0;
    for (unsigned i = 1; i < checker->sites.count; i++) {
        flags |= checker->sites.at[i].flags;
        kinds |= 1u << checker->sites.at[i].kind;
    }
    kernel->has_ordering = flags & (US_SITE_ACQUIRE | US_SITE_RELEASE | US_SITE_VOLATILE);
    bool has_locals = false;
    US_EACH_INSTRUCTION (checker->ir->kernel, in) {
        has_locals |= us_builtin_of(in) == US_LOCAL_MEMORY;
    }
    kernel->grouped = has_locals && us_checker_wants(checker, US_CHECK(UNINITIALIZED_READ));
    if (!us_checker_wants(checker, US_CHECK(KERNEL_RACE)))
        return;
    bool acquires = add_implied_acquires(checker) || flags & US_SITE_ACQUIRE;
    kernel->has_atomic_writes = kinds >> US_SITE_ATOMIC_WRITE & 1;
    kernel->synchronizes = acquires && (flags & US_SITE_RELEASE) && kernel->has_atomic_writes;
    kernel->synchronizes |= kinds >> US_SITE_NAMED_BARRIER & 1;
    kernel->has_sub_group_order = kinds >> US_SITE_SUB_GROUP & 1;
    kernel->grouped = has_locals || kernel->synchronizes || kernel->has_sub_group_order ||
                      (flags & US_SITE_NARROW) || kinds >> US_SITE_BARRIER & 1;
    kernel->may_spin = kernel->synchronizes && may_spin(checker);
}

void us_check_survey(us_checker *checker)
{
    find_sites(checker);
    describe_kernel(checker);
}
