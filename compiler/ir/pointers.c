#include "compiler/ir/pointers.h"

#include "compiler/ir/build.h"

unsigned us_access_pointer_index(LLVMValueRef in)
{
    return us_opcode(in) == LLVMStore;
}

LLVMValueRef us_access_pointer(LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    bool access =
        op == LLVMLoad || op == LLVMStore || op == LLVMAtomicRMW || op == LLVMAtomicCmpXchg;
    return access ? LLVMGetOperand(in, us_access_pointer_index(in)) : NULL;
}

LLVMTypeRef us_access_type(LLVMValueRef in)
{
    return LLVMTypeOf(us_opcode(in) == LLVMLoad ? in
                                                : LLVMGetOperand(in, !us_access_pointer_index(in)));
}

bool us_is_plain_access(LLVMValueRef in)
{
    return (us_opcode(in) == LLVMLoad || us_opcode(in) == LLVMStore) && !LLVMGetVolatile(in) &&
           LLVMGetOrdering(in) == LLVMAtomicOrderingNotAtomic;
}

us_gep_term us_gep_term_of(const us_ir *ir, LLVMValueRef gep, unsigned index)
{
    LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
    for (unsigned i = 2; i <= index; i++) {
        if (LLVMGetTypeKind(type) != LLVMStructTypeKind) {
            type = LLVMGetElementType(type);
            continue;
        }
        unsigned field = us_constant_operand(gep, i);
        if (i == index)
            return (us_gep_term){.bytes = (int64_t)LLVMOffsetOfElement(ir->layout, type, field)};
        type = LLVMStructGetTypeAtIndex(type, field);
    }
    uint64_t scale = LLVMABISizeOfType(ir->layout, type);
    LLVMValueRef operand = LLVMGetOperand(gep, index);
    if (LLVMIsAConstantInt(operand))
        return (us_gep_term){.bytes = (int64_t)(scale * LLVMConstIntGetSExtValue(operand))};
    return (us_gep_term){.scale = (int64_t)scale};
}

static bool is_gep(LLVMValueRef value)
{
    return us_opcode(value) == LLVMGetElementPtr ||
           (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr);
}

LLVMValueRef us_strip_offset(const us_ir *ir, LLVMValueRef pointer, int64_t *offset)
{
    for (*offset = 0; is_gep(pointer); pointer = LLVMGetOperand(pointer, 0)) {
        uint64_t bytes = *offset;
        for (int i = 1; i < LLVMGetNumOperands(pointer); i++) {
            us_gep_term term = us_gep_term_of(ir, pointer, i);
            if (term.scale)
                return pointer;
            bytes += term.bytes;
        }
        *offset = (int64_t)bytes;
    }
    return pointer;
}

int64_t us_argument_offset(const us_ir *ir, LLVMValueRef value)
{
    if (us_opcode(value) != LLVMLoad)
        return -1;
    int64_t offset;
    LLVMValueRef base = us_strip_offset(ir, LLVMGetOperand(value, 0), &offset);
    bool from_block = LLVMIsAArgument(base) && !LLVMGetPreviousParam(base);
    return from_block && offset >= 0 ? offset : -1;
}

enum { MAX_MERGES = 64 };

typedef struct {
    LLVMValueRef root, merges[MAX_MERGES];
    unsigned merge_count;
} search;

static bool has_one_root(search *s, LLVMValueRef pointer)
{
    while (is_gep(pointer) || us_opcode(pointer) == LLVMFreeze)
        pointer = LLVMGetOperand(pointer, 0);
    if (LLVMIsUndef(pointer))
        return true;
    LLVMOpcode op = us_opcode(pointer);
    if (op != LLVMPHI && op != LLVMSelect) {
        s->root = s->root ? s->root : pointer;
        return s->root == pointer;
    }
    for (unsigned i = 0; i < s->merge_count; i++)
        if (s->merges[i] == pointer)
            return true;
    if (s->merge_count == MAX_MERGES)
        return false;
    s->merges[s->merge_count++] = pointer;
    for (int i = op == LLVMSelect; i < LLVMGetNumOperands(pointer); i++)
        if (!has_one_root(s, LLVMGetOperand(pointer, i)))
            return false;
    return true;
}

LLVMValueRef us_pointer_root(LLVMValueRef pointer)
{
    search s = {0};
    return has_one_root(&s, pointer) ? s.root : NULL;
}

static bool is_only_address(LLVMValueRef in, LLVMValueRef pointer)
{
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        if (LLVMGetOperand(in, i) == pointer && i != (int)us_access_pointer_index(in))
            return false;
    return true;
}

bool us_find_accesses(us_ir *ir, LLVMValueRef root, us_values *accesses, us_values *derived)
{
    us_map seen = {0};
    US_PUSH(&ir->arena, *derived, root);
    for (unsigned i = 0; i < derived->count; i++) {
        US_EACH_USE (derived->at[i], use) {
            LLVMValueRef user = LLVMGetUser(use);
            if (us_access_pointer(user) && is_only_address(user, derived->at[i])) {
                US_PUSH(&ir->arena, *accesses, user);
            } else if (us_opcode(user) == LLVMICmp) {
                if (us_pointer_root(LLVMGetOperand(user, 0)) != root ||
                    us_pointer_root(LLVMGetOperand(user, 1)) != root ||
                    (LLVMGetICmpPredicate(user) != LLVMIntEQ &&
                     LLVMGetICmpPredicate(user) != LLVMIntNE))
                    return false;
            } else if (us_pointer_root(user) != root) {
                return false;
            } else if (!us_map_get(&seen, user)) {
                us_map_put(ir, &seen, user, user);
                US_PUSH(&ir->arena, *derived, user);
            }
        }
    }
    return true;
}

bool us_is_pure(LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMCall) {
        static const char name[] = "memory";
        LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(in));
        LLVMAttributeRef memory = callee
                                      ? LLVMGetEnumAttributeAtIndex(
                                            callee, LLVMAttributeFunctionIndex,
                                            LLVMGetEnumAttributeKindForName(name, sizeof name - 1))
                                      : NULL;
        return memory && !LLVMGetEnumAttributeValue(memory);
    }
    return op && op != LLVMPHI && op != LLVMAlloca && op != LLVMFence && !us_access_pointer(in) &&
           !LLVMIsATerminatorInst(in);
}
