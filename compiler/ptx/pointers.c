/* pointers.c: turns PTX's arithmetic on addresses back into offsets from pointers, from which the
 * vectorizer and the checks learn which object an access means.
 *
 *   before:  %a = ptrtoint %base         after:  %p = getelementptr i8, %base, %index
 *            %b = add %index, %a
 *            %p = inttoptr %b
 *
 * A sum is rewritten only if one side is more surely an address than the other. What is left
 * becomes a pointer of unknown origin, which is slower but right. */
#include "compiler/ptx/reader.h"
#include "support/numbers.h"

#define SHARED_POINTER "us.ptx.shared_pointer"
#define SHARED_OFFSET "us.ptx.shared_offset"

enum { MAX_ROUNDS = 8, MAX_DEPTH = 1000 };

typedef enum { NUMBER, MAYBE, ADDRESS } rank;

typedef struct {
    us_ir *ir;
    us_term window; /* all of shared memory; NULL while generic addresses are recovered */
    us_map ranks, pointers;
} recovery;

us_term ptx_shared_window(us_ir *ir)
{
    return us_call_builtin(ir, US_LOCAL_MEMORY,
                           (us_term[]){us_i32(ir, 0), us_call_builtin(ir, US_LOCAL_BYTES, NULL)});
}

us_term ptx_shared_pointer(us_ir *ir, us_term offset)
{
    return us_call(ir, SHARED_POINTER, ir->ptr, &offset, 1);
}

us_term ptx_shared_offset(us_ir *ir, us_term pointer, us_term offset)
{
    return us_call(ir, SHARED_OFFSET, ir->i32, US_VALUES(pointer, offset));
}

static const rank ranks[] = {NUMBER, MAYBE, ADDRESS};

static bool is_constant_address(us_term value)
{
    return LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMPtrToInt;
}

static rank rank_of(const recovery *c, us_term value)
{
    if (!c->window && is_constant_address(value))
        return ADDRESS;
    const rank *found = us_map_get(&c->ranks, value);
    return found ? *found : NUMBER;
}

static rank operand_rank(const recovery *c, us_term in, unsigned index)
{
    return rank_of(c, LLVMGetOperand(in, index));
}

static bool is_cast(LLVMOpcode op)
{
    return op == LLVMTrunc || op == LLVMZExt || op == LLVMSExt;
}

/* Aligning or swizzling an address with a constant leaves it in its object. */
static bool adjusts(us_term in)
{
    us_term by = LLVMIsAConstantInt(LLVMGetOperand(in, 1));
    return by && (LLVMConstIntGetSExtValue(by) < 0) == (us_opcode(in) == LLVMAnd);
}

static rank judge(const recovery *c, us_term in)
{
    rank highest = NUMBER, doubt = c->window ? NUMBER : MAYBE;
    LLVMOpcode op = us_opcode(in);
    switch (op) {
    case LLVMPtrToInt: return c->window ? NUMBER : ADDRESS;
    case LLVMCall: return c->window && us_is_intrinsic(in, SHARED_OFFSET) ? ADDRESS : doubt;
    case LLVMAdd:
    case LLVMPHI:
    case LLVMSelect:
        for (int i = op == LLVMSelect; i < LLVMGetNumOperands(in); i++)
            highest = us_max(highest, operand_rank(c, in, i));
        return highest;
    case LLVMSub: return us_min(operand_rank(c, in, 0), ADDRESS - operand_rank(c, in, 1));
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
        if (adjusts(in))
            return operand_rank(c, in, 0);
        return LLVMIsAConstantInt(LLVMGetOperand(in, 1)) ? NUMBER : doubt;
    case LLVMLoad:
    case LLVMAtomicRMW:
    case LLVMExtractValue:
    case LLVMBitCast: return doubt;
    default: return c->window && is_cast(op) ? operand_rank(c, in, 0) : NUMBER;
    }
}

static void rank_all(recovery *c)
{
    bool changed = true;
    for (int round = 0; changed && round < MAX_ROUNDS; round++) {
        changed = false;
        US_EACH_INSTRUCTION (c->ir->kernel, in) {
            if (LLVMTypeOf(in) != c->ir->i64 && !(c->window && LLVMTypeOf(in) == c->ir->i32))
                continue;
            rank now = judge(c, in);
            if (now != rank_of(c, in)) {
                us_map_put(c->ir, &c->ranks, in, (void *)&ranks[now]);
                changed = true;
            }
        }
    }
}

static void build_after(const recovery *c, us_term value)
{
    us_term next = LLVMIsAInstruction(value) ? value : c->window;
    if (!next)
        return;
    do
        next = LLVMGetNextInstruction(next);
    while (us_opcode(next) == LLVMPHI);
    us_build_before(c->ir, next);
}

static us_term move(const recovery *c, us_term pointer, us_term bytes)
{
    us_ir *ir = c->ir;
    /* Shared addresses wrap at 32 bits. */
    if (c->window)
        bytes = t_resize(ir, t_resize(ir, bytes, ir->i32, true), ir->i64, true);
    return us_byte_offset(ir, pointer, bytes);
}

static us_term pointer_for(recovery *c, us_term value, unsigned depth);

static us_term merge(recovery *c, us_term phi, unsigned depth)
{
    us_ir *ir = c->ir;
    us_build_before(ir, phi);
    us_term merged = LLVMBuildPhi(ir->builder, ir->ptr, "");
    us_map_put(ir, &c->pointers, phi, merged);
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        us_term incoming = pointer_for(c, LLVMGetIncomingValue(phi, i), depth);
        LLVMAddIncoming(merged, &incoming, (LLVMBasicBlockRef[]){LLVMGetIncomingBlock(phi, i)}, 1);
    }
    return merged;
}

/* NULL if `in` is not made from one address. */
static us_term derive(recovery *c, us_term in, unsigned depth)
{
    us_ir *ir = c->ir;
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMPHI)
        return merge(c, in, depth);
    us_term first = LLVMGetOperand(in, 0);
    if (op == LLVMPtrToInt && us_opcode(first) == LLVMIntToPtr)
        return pointer_for(c, LLVMGetOperand(first, 0), depth);
    if (op == LLVMPtrToInt || us_is_intrinsic(in, SHARED_OFFSET))
        return first;
    if (is_cast(op))
        return pointer_for(c, first, depth);
    if (op == LLVMSelect) {
        us_term yes = pointer_for(c, LLVMGetOperand(in, 1), depth);
        us_term no = pointer_for(c, LLVMGetOperand(in, 2), depth);
        build_after(c, in);
        return t_select(ir, first, yes, no);
    }
    bool is_logic = op == LLVMAnd || op == LLVMOr || op == LLVMXor;
    if (op == LLVMAdd ? operand_rank(c, in, 0) == operand_rank(c, in, 1)
                      : op != LLVMSub && !(is_logic && adjusts(in)))
        return NULL;
    bool swapped = op == LLVMAdd && operand_rank(c, in, 1) > operand_rank(c, in, 0);
    us_term base = pointer_for(c, LLVMGetOperand(in, swapped), depth),
            other = LLVMGetOperand(in, !swapped);
    build_after(c, in);
    return move(c, base,
                is_logic        ? t_sub(ir, in, first)
                : op == LLVMSub ? t_neg(ir, other)
                                : other);
}

static us_term pointer_for(recovery *c, us_term value, unsigned depth)
{
    us_ir *ir = c->ir;
    if (LLVMIsUndef(value))
        return LLVMGetUndef(ir->ptr);
    if (!c->window && is_constant_address(value))
        return LLVMGetOperand(value, 0);
    us_term pointer = us_map_get(&c->pointers, value);
    if (!pointer && rank_of(c, value) != NUMBER && depth < MAX_DEPTH)
        pointer = derive(c, value, depth + 1);
    if (!pointer) {
        build_after(c, value);
        pointer = c->window ? move(c, c->window, value)
                            : LLVMBuildIntToPtr(ir->builder, value, ir->ptr, "");
    }
    us_map_put(ir, &c->pointers, value, pointer);
    return pointer;
}

static void recover_shared(us_ir *ir)
{
    us_build_before(ir, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(ir->kernel)));
    recovery c = {.ir = ir, .window = ptx_shared_window(ir)};
    rank_all(&c);
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (us_is_intrinsic(in, SHARED_POINTER))
            LLVMReplaceAllUsesWith(in, pointer_for(&c, LLVMGetOperand(in, 0), 0));
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (us_is_intrinsic(in, SHARED_OFFSET))
            us_replace(in, LLVMGetOperand(in, 1));
        else if (us_is_intrinsic(in, SHARED_POINTER))
            us_replace(in, NULL);
    }
}

static void recover_generic(us_ir *ir)
{
    recovery c = {.ir = ir};
    rank_all(&c);
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_term pointer =
            us_opcode(in) == LLVMIntToPtr ? pointer_for(&c, LLVMGetOperand(in, 0), 0) : in;
        if (pointer != in)
            LLVMReplaceAllUsesWith(in, pointer);
    }
}

static bool is_window(us_term in)
{
    return us_builtin_of(in) == US_LOCAL_MEMORY &&
           us_builtin_of(LLVMGetOperand(in, 1)) == US_LOCAL_BYTES;
}

/* Shared variables count as separate objects, which holds only if nothing reaches across them. */
static void merge_shared_variables(us_ir *ir)
{
    bool needed = false;
    US_EACH_INSTRUCTION (ir->kernel, in)
        needed |= is_window(in);
    US_EACH_INSTRUCTION (ir->kernel, in) {
        if (needed && us_builtin_of(in) == US_LOCAL_MEMORY && !is_window(in)) {
            us_build_before(ir, in);
            us_replace(in, us_byte_offset(ir, ptx_shared_window(ir),
                                          t_resize(ir, LLVMGetOperand(in, 0), ir->i64, false)));
        }
    }
}

void ptx_recover_pointers(us_ir *ir)
{
    recover_shared(ir);
    recover_generic(ir);
    us_ir_passes(ir, "function(adce)");
    merge_shared_variables(ir);
}
