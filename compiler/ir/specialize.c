/* specialize.c: builds what is known of the launch into the kernel.
 *
 *   before:  %n = load i32, args + 8           after:  %n = 576
 *            %p = inttoptr (load i64, args)            %p = load ptr, args      ; in the entry
 *            %l = us.LOCAL_SIZE(0)                     %l = 256
 *            %i = us.LOCAL_ID(0)                       %i = us.LOCAL_ID(0), !range [0, 256) */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"

#include <string.h>

enum { WORD = 4, POINTER = 8, KNOWN_ALIGNMENT = 64, MAX_GROUP_ITEMS = 1 << 20 };

static void set_range(us_ir *ir, LLVMValueRef call, int64_t low, int64_t end)
{
    us_set_metadata(ir, call, "range", US_VALUES(us_i64(ir, low), us_i64(ir, end)));
}

/* Returns a constant for the call, or NULL. */
static LLVMValueRef specialize_id(us_ir *ir, LLVMValueRef call, const us_specialization *known)
{
    us_builtin builtin = us_builtin_of(call);
    const uint32_t *sizes = known->local_size;
    int64_t size = builtin == US_LOCAL_INDEX ? (int64_t)sizes[0] * sizes[1] * sizes[2]
                                             : sizes[us_constant_operand(call, 0) % 3];
    bool is_count = builtin == US_GLOBAL_SIZE || builtin == US_GROUP_COUNT;
    if (builtin == US_LOCAL_SIZE && size)
        return us_i64(ir, size);
    if (builtin == US_LOCAL_SIZE) {
        set_range(ir, call, 1, MAX_GROUP_ITEMS);
    } else if (builtin == US_LOCAL_ID || builtin == US_LOCAL_INDEX) {
        if (size == 1)
            return us_i64(ir, 0);
        set_range(ir, call, 0, size ? size : MAX_GROUP_ITEMS);
    } else if (builtin == US_GLOBAL_OFFSET && known->facts & US_FACT_NO_OFFSET) {
        return us_i64(ir, 0);
    } else if (known->facts & US_FACT_IDS_FIT_INT) {
        bool of_groups = size && (builtin == US_GROUP_ID || builtin == US_GROUP_COUNT);
        set_range(ir, call, is_count, INT32_MAX / (of_groups ? size : 1) + is_count);
    }
    return NULL;
}

static LLVMValueRef known_argument(us_ir *ir, const us_specialization *known, uint64_t offset,
                                   LLVMTypeRef type)
{
    uint64_t size = us_size_of(ir, type), bits = 0;
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if ((kind != LLVMIntegerTypeKind && kind != LLVMFloatTypeKind && kind != LLVMDoubleTypeKind) ||
        size > sizeof bits || offset + size > sizeof known->words)
        return NULL;
    for (uint64_t word = offset / WORD; word * WORD < offset + size; word++)
        if (!(known->constant_words >> word & 1))
            return NULL;
    memcpy(&bits, (const char *)known->words + offset, size);
    LLVMTypeRef integer = LLVMIntTypeInContext(ir->context, LLVMSizeOfTypeInBits(ir->layout, type));
    return LLVMConstBitCast(us_const_int(integer, (int64_t)bits), type);
}

typedef struct {
    int64_t offset;
    LLVMValueRef load;
} argument;
typedef US_LIST(argument) arguments;

static LLVMValueRef load_once(us_ir *ir, const us_specialization *known, arguments *loaded,
                              int64_t offset, LLVMTypeRef type, unsigned alignment)
{
    LLVMValueRef load = known_argument(ir, known, offset, type);
    for (unsigned i = 0; !load && i < loaded->count; i++)
        if (loaded->at[i].offset == offset && LLVMTypeOf(loaded->at[i].load) == type)
            load = loaded->at[i].load;
    if (load)
        return load;
    us_build_before(ir, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(ir->kernel)));
    LLVMValueRef address = us_byte_offset(ir, LLVMGetParam(ir->kernel, 0), us_i64(ir, offset));
    load = LLVMBuildLoad2(ir->builder, type, address, "");
    LLVMSetAlignment(load, alignment);
    us_set_metadata(ir, load, "invariant.load", NULL, 0);
    int word = us_pointer_word(ir, load);
    if (word >= 0 && known->pointer_facts[word] & US_POINTER_ALIGNED)
        us_set_metadata(ir, load, "align", US_VALUES(us_i64(ir, KNOWN_ALIGNMENT)));
    US_PUSH(&ir->arena, *loaded, (argument){offset, load});
    return load;
}

/* DPC++ passes the pointers that a lambda captures as integers, so those come first. */
static void hoist_arguments(us_ir *ir, const us_specialization *known, LLVMOpcode opcode,
                            arguments *loaded)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_opcode(in) != opcode)
            continue;
        LLVMValueRef load = opcode == LLVMLoad ? in : LLVMGetOperand(in, 0);
        int64_t offset = us_argument_offset(ir, load);
        uint64_t size = us_size_of(ir, LLVMTypeOf(in));
        if (offset < 0 || size != us_size_of(ir, LLVMTypeOf(load)) ||
            offset + size > ir->info->args_size)
            continue;
        LLVMValueRef once =
            load_once(ir, known, loaded, offset, LLVMTypeOf(in), LLVMGetAlignment(load));
        if (once != in)
            us_replace(in, once);
    }
}

void us_describe_arguments(us_ir *ir, LLVMValueRef function)
{
    us_add_attribute(ir, function, 1, "noalias", 0);
    us_add_attribute(ir, function, 1, "readonly", 0);
    us_add_attribute(ir, function, 1, "align", US_ARGS_ALIGN);
    if (ir->info->args_size)
        us_add_attribute(ir, function, 1, "dereferenceable", ir->info->args_size);
}

void us_specialize(us_ir *ir, const us_specialization *known, unsigned sub_group_size)
{
    arguments loaded = {0};
    hoist_arguments(ir, known, LLVMIntToPtr, &loaded);
    hoist_arguments(ir, known, LLVMLoad, &loaded);
    US_EACH_INSTRUCTION (ir->kernel, in) {
        LLVMValueRef constant = NULL;
        switch (us_builtin_of(in)) {
        case US_SUB_GROUP_SIZE: constant = us_i32(ir, sub_group_size); break;
        case US_GLOBAL_ID:
        case US_GLOBAL_SIZE:
        case US_GLOBAL_OFFSET:
        case US_LOCAL_ID:
        case US_LOCAL_SIZE:
        case US_LOCAL_INDEX:
        case US_GROUP_ID:
        case US_GROUP_COUNT: constant = specialize_id(ir, in, known); break;
        default: break;
        }
        if (constant)
            us_replace(in, constant);
    }
}

int us_pointer_word(const us_ir *ir, LLVMValueRef root)
{
    int64_t offset = root && LLVMTypeOf(root) == ir->ptr ? us_argument_offset(ir, root) : -1;
    bool covered = offset >= 0 && offset % POINTER == 0 && offset / POINTER < US_KNOWN_POINTERS;
    return covered ? (int)(offset / POINTER) : -1;
}

unsigned us_known_allocation(const us_ir *ir, const us_specialization *known, LLVMValueRef root)
{
    int word = us_pointer_word(ir, root);
    return word < 0 ? 0 : known->allocation[word];
}
