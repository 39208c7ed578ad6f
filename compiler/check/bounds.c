/* bounds.c: traces each pointer to the base that it was derived from, and gives it that base's
 * bounds.
 *
 *   before:  %p = phi [%a, ...], [%b, ...]     after:  %p.size = phi [%a.size, ...], [%b.size, ...]
 *            %q = gep %p, %i                           (%q has the bounds of %p)
 *
 * Variables have their bounds in the code, and those of pointer arguments are looked up before the
 * launch. Any other pointer, such as one loaded from memory, is looked up where it is made. */
#include "compiler/check/checker.h"

#include <stddef.h>

static LLVMOpcode operation_of(LLVMValueRef value)
{
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : us_opcode(value);
}

/* The pointer that `pointer` was derived from in one step, or NULL. */
static LLVMValueRef parent_of(LLVMValueRef pointer)
{
    switch (operation_of(pointer)) {
    case LLVMGetElementPtr:
    case LLVMFreeze: return LLVMGetOperand(pointer, 0);
    case LLVMIntToPtr: {
        LLVMValueRef number = LLVMGetOperand(pointer, 0);
        return operation_of(number) == LLVMPtrToInt ? LLVMGetOperand(number, 0) : NULL;
    }
    default: return NULL;
    }
}

static LLVMValueRef ancestor_of(LLVMValueRef pointer)
{
    for (LLVMValueRef parent; (parent = parent_of(pointer));)
        pointer = parent;
    return pointer;
}

/* The number of the pointer argument that `base` is, or -1. */
static int root_of(us_checker *checker, LLVMValueRef base)
{
    us_ir *ir = checker->ir;
    LLVMValueRef load = us_opcode(base) == LLVMIntToPtr ? LLVMGetOperand(base, 0) : base;
    int64_t offset = us_argument_offset(ir, load);
    if (offset < 0 || offset + sizeof(void *) > ir->info->args_size ||
        us_size_of(ir, LLVMTypeOf(load)) != sizeof(void *))
        return -1;
    us_check_kernel *kernel = &checker->kernel;
    for (uint32_t root = 0; root < kernel->root_count; root++)
        if (kernel->root_offsets[root] == offset)
            return (int)root;
    if (kernel->root_count == US_CHECK_ROOTS)
        return -1;
    kernel->root_offsets[kernel->root_count] = (uint32_t)offset;
    return (int)kernel->root_count++;
}

/* Equal for the calls that name one local variable: its offset, or the slot that holds it. */
static uint64_t local_bit(us_checker *checker, LLVMValueRef call)
{
    us_ir *ir = checker->ir;
    LLVMValueRef name = LLVMGetOperand(call, 0);
    /* An argument's offset counts from the end of the static variables. */
    if (us_opcode(name) == LLVMAdd && LLVMIsAConstantInt(LLVMGetOperand(name, 1)))
        name = LLVMGetOperand(name, 0);
    if (us_argument_offset(ir, name) >= 0)
        name = us_i64(ir, us_argument_offset(ir, name));
    if (!LLVMIsAConstantInt(name))
        return UINT64_MAX;
    unsigned index = 0;
    while (index < checker->locals.count && checker->locals.at[index] != name)
        index++;
    if (index == checker->locals.count)
        US_PUSH(&ir->arena, checker->locals, name);
    return UINT64_C(1) << index % 64;
}

static bool is_fixed(LLVMValueRef base)
{
    return LLVMIsAArgument(base) || LLVMIsAGlobalVariable(base) ||
           (us_opcode(base) == LLVMAlloca && LLVMIsAConstantInt(LLVMGetOperand(base, 0)));
}

static bool is_nothing(LLVMValueRef base)
{
    return LLVMIsUndef(base) || LLVMIsAConstantPointerNull(base);
}

static void add_base(us_checker *checker, LLVMValueRef base, us_provenance *from)
{
    if (is_fixed(base) || is_nothing(base))
        return;
    if (us_builtin_of(base) == US_LOCAL_MEMORY) {
        from->locals |= local_bit(checker, base);
        return;
    }
    int root = root_of(checker, base);
    from->roots |= root < 0 ? US_ANY_ROOT : UINT64_C(1) << root;
    if (root < 0 && us_builtin_of(base) != US_VARIABLE)
        from->locals = UINT64_MAX;
}

const us_provenance *us_check_provenance(us_checker *checker, LLVMValueRef pointer)
{
    us_ir *ir = checker->ir;
    pointer = ancestor_of(pointer);
    us_provenance *from = us_map_get(&checker->provenances, pointer);
    if (from)
        return from;
    from = US_NEW(&ir->arena, us_provenance, 1);
    us_map_put(ir, &checker->provenances, pointer, from);

    us_map seen = {0};
    US_LIST(LLVMValueRef) pending = {0};
    US_PUSH(&ir->arena, pending, pointer);
    unsigned bases = 0;
    while (pending.count) {
        LLVMValueRef value = ancestor_of(pending.at[--pending.count]);
        if (us_map_get(&seen, value))
            continue;
        us_map_put(ir, &seen, value, value);
        if (us_opcode(value) == LLVMPHI || us_opcode(value) == LLVMSelect) {
            for (int i = us_opcode(value) == LLVMSelect; i < LLVMGetNumOperands(value); i++)
                US_PUSH(&ir->arena, pending, LLVMGetOperand(value, i));
        } else {
            add_base(checker, value, from);
            from->only = bases++ ? NULL : value;
        }
    }
    return from;
}

bool us_provenance_is_fixed(const us_provenance *from)
{
    return from->only && is_fixed(from->only);
}

uint64_t us_fixed_size(const us_ir *ir, LLVMValueRef base)
{
    if (LLVMIsAArgument(base))
        return ir->info->args_size;
    if (LLVMIsAGlobalVariable(base))
        return LLVMABISizeOfType(ir->layout, LLVMGlobalGetValueType(base));
    return LLVMABISizeOfType(ir->layout, LLVMGetAllocatedType(base)) * us_constant_operand(base, 0);
}

/* A view does not change during a launch. */
static LLVMValueRef load_from_view(us_ir *ir, LLVMValueRef memory, size_t view, us_bound which)
{
    static const size_t fields[] = {
        [US_BASE] = offsetof(us_view, base),
        [US_SIZE] = offsetof(us_view, size),
        [US_ATOMIC_SIZE] = offsetof(us_view, atomic_size),
        [US_SHIFT] = offsetof(us_view, shift),
    };
    LLVMValueRef field = us_byte_offset(ir, memory, us_i64(ir, (int64_t)(view + fields[which])));
    LLVMValueRef load = LLVMBuildLoad2(ir->builder, ir->i64, field, "");
    us_set_metadata(ir, load, "invariant.load", NULL, 0);
    return load;
}

static void build_after_base(us_checker *checker, LLVMValueRef base)
{
    if (LLVMIsAInstruction(base) && us_opcode(base) != LLVMAlloca)
        us_build_after(checker->ir, base);
    else
        us_build_before(checker->ir, checker->prologue_end);
}

static LLVMValueRef looked_up_bound(us_checker *checker, LLVMValueRef base, us_bound which)
{
    us_ir *ir = checker->ir;
    int root = root_of(checker, base);
    if (root >= 0) {
        us_build_before(ir, checker->prologue_end);
        size_t view = offsetof(us_check_context, roots) + root * sizeof(us_view);
        return load_from_view(ir, checker->context, view, which);
    }
    /* The calls for one base are merged later, as they are pure. */
    build_after_base(checker, base);
    LLVMValueRef view = us_call(ir, US_CALL_VIEW, ir->ptr, US_VALUES(checker->context, base));
    us_mark_pure(ir, LLVMGetCalledValue(view));
    return load_from_view(ir, view, 0, which);
}

static LLVMValueRef bound_of_base(us_checker *checker, LLVMValueRef base, us_bound which)
{
    us_ir *ir = checker->ir;
    if (which == US_OFFSET || is_nothing(base))
        return us_i64(ir, 0);
    us_builtin builtin = us_builtin_of(base);
    /* Program-scope variables lie in an allocation, which is shifted like any other. */
    bool known = is_fixed(base) || builtin == US_LOCAL_MEMORY ||
                 (builtin == US_VARIABLE && which != US_SHIFT);
    if (!known)
        return looked_up_bound(checker, base, which);
    build_after_base(checker, base);
    if (which == US_BASE)
        return LLVMBuildPtrToInt(ir->builder, base, ir->i64, "");
    if (which == US_SHIFT)
        return us_i64(ir, 0);
    if (is_fixed(base))
        return us_i64(ir, (int64_t)us_fixed_size(ir, base));
    return LLVMBuildZExtOrBitCast(ir->builder, LLVMGetOperand(base, 1), ir->i64, "");
}

static LLVMValueRef bound_of_phi(us_checker *checker, LLVMValueRef phi, us_bound which)
{
    us_ir *ir = checker->ir;
    us_build_before(ir, phi);
    LLVMValueRef bound = LLVMBuildPhi(ir->builder, ir->i64, "");
    us_map_put(ir, &checker->bounds[which], phi, bound);
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = us_check_bound(checker, LLVMGetIncomingValue(phi, i), which);
        LLVMBasicBlockRef block = LLVMGetIncomingBlock(phi, i);
        LLVMAddIncoming(bound, &value, &block, 1);
    }
    return bound;
}

static LLVMValueRef bound_of_select(us_checker *checker, LLVMValueRef select, us_bound which)
{
    LLVMValueRef a = us_check_bound(checker, LLVMGetOperand(select, 1), which);
    LLVMValueRef b = us_check_bound(checker, LLVMGetOperand(select, 2), which);
    if (a == b)
        return a;
    us_build_before(checker->ir, select);
    return LLVMBuildSelect(checker->ir->builder, LLVMGetOperand(select, 0), a, b, "");
}

static LLVMValueRef offset_of_step(us_checker *checker, LLVMValueRef step)
{
    us_ir *ir = checker->ir;
    LLVMValueRef offset = us_check_bound(checker, parent_of(step), US_OFFSET);
    us_build_before(ir, LLVMIsAInstruction(step) ? step : checker->prologue_end);
    for (int i = 1; i < LLVMGetNumOperands(step); i++) {
        us_gep_term term = us_gep_term_of(ir, step, i);
        LLVMValueRef bytes = us_i64(ir, term.bytes);
        if (term.scale) {
            bytes = LLVMBuildIntCast2(ir->builder, LLVMGetOperand(step, i), ir->i64, true, "");
            bytes = LLVMBuildMul(ir->builder, bytes, us_i64(ir, term.scale), "");
        }
        offset = LLVMBuildAdd(ir->builder, offset, bytes, "");
    }
    return offset;
}

LLVMValueRef us_check_bound(us_checker *checker, LLVMValueRef pointer, us_bound which)
{
    if (which != US_OFFSET) {
        LLVMValueRef only = us_check_provenance(checker, pointer)->only;
        pointer = only ? only : ancestor_of(pointer);
    }
    LLVMValueRef bound = us_map_get(&checker->bounds[which], pointer);
    if (bound)
        return bound;
    if (parent_of(pointer))
        bound = offset_of_step(checker, pointer);
    else if (us_opcode(pointer) == LLVMPHI)
        bound = bound_of_phi(checker, pointer, which);
    else if (us_opcode(pointer) == LLVMSelect)
        bound = bound_of_select(checker, pointer, which);
    else
        bound = bound_of_base(checker, pointer, which);
    us_map_put(checker->ir, &checker->bounds[which], pointer, bound);
    return bound;
}
