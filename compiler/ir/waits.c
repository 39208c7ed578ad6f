/* waits.c: marks the loops in which a work-item may wait for another one.
 *
 *   before:  loop: %v = load atomic %flag      after:  loop: %v = load atomic %flag
 *                  br %v, done, loop                         AWAITED(%v)
 *                                                            WAIT(!%v, patience)
 *                                                            br %v, done, loop
 *
 * A loop may wait if its end depends on an atomic or volatile read, or on any read if it has a
 * fence. Left alone are those that get on by themselves (retries of a compare-and-swap, draws from
 * a counter), and those with a barrier in every round. */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/cfg.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"

enum { MAX_DEPTH = 8 };

typedef struct {
    us_ir *ir;
    const us_cfg *cfg;
    const us_loop *loop;
    const us_block *latch;
    us_map seen;
    us_values causes; /* the instructions of the loop on which its end depends */
    bool has_fence;
    bool has_branches, has_stores; /* among the causes */
} search;

#define EACH_LOOP_BLOCK(s, block)                                                       \
    for (us_block *const *at_ = &(s)->cfg->blocks.at[(s)->loop->header->index], *block; \
         at_ <= &(s)->cfg->blocks.at[(s)->loop->last] && (block = *at_, true); at_++)

static bool is_in_loop(const search *s, LLVMValueRef value)
{
    return us_loop_holds(s->loop, us_cfg_block_of(s->cfg, value));
}

static bool sees_others(LLVMValueRef in)
{
    return us_access_pointer(in) && !us_is_plain_access(in) && LLVMGetFirstUse(in);
}

static LLVMValueRef uncast(LLVMValueRef value)
{
    while (LLVMIsACastInst(value) || us_opcode(value) == LLVMFreeze)
        value = LLVMGetOperand(value, 0);
    return value;
}

/* Whether each round has a newly read value in it. */
static bool is_read_anew(const search *s, LLVMValueRef value, unsigned depth)
{
    value = uncast(value);
    LLVMOpcode op = is_in_loop(s, value) ? us_opcode(value) : 0;
    for (int i = 0; depth && (op == LLVMPHI || op == LLVMSelect) && i < LLVMGetNumOperands(value);
         i++)
        if (is_read_anew(s, LLVMGetOperand(value, i), depth - 1))
            return true;
    return op == LLVMLoad || op == LLVMExtractValue;
}

/* Part 0 of a compare-and-swap is what it found, and part 1 whether it swapped. */
static bool is_part_of_retry(const search *s, LLVMValueRef value, unsigned part)
{
    value = uncast(value);
    LLVMValueRef swap = us_opcode(value) == LLVMExtractValue ? LLVMGetOperand(value, 0) : NULL;
    return swap && us_opcode(swap) == LLVMAtomicCmpXchg && *LLVMGetIndices(value) == part &&
           is_in_loop(s, swap) && is_read_anew(s, LLVMGetOperand(swap, 1), MAX_DEPTH / 2);
}

static bool is_constant(LLVMValueRef value, int64_t number)
{
    return value == us_const_int(LLVMTypeOf(value), number);
}

static bool compares_with_guess(const search *s, LLVMValueRef found, LLVMValueRef guess)
{
    return is_part_of_retry(s, found, 0) &&
           uncast(LLVMGetOperand(LLVMGetOperand(uncast(found), 0), 1)) == uncast(guess);
}

/* Whether `test` can be `truth` only when another item has spoilt a compare-and-swap. */
static bool means_spoilt(const search *s, LLVMValueRef test, bool truth, unsigned depth)
{
    test = uncast(test);
    if (is_part_of_retry(s, test, 1))
        return !truth;
    LLVMOpcode op = us_opcode(test);
    if (!depth || !op || LLVMGetNumOperands(test) < 2)
        return false;
    LLVMValueRef a = LLVMGetOperand(test, 0), b = LLVMGetOperand(test, 1);
    if (op == LLVMICmp && LLVMGetICmpPredicate(test) <= LLVMIntNE) {
        bool differ = truth == (LLVMGetICmpPredicate(test) == LLVMIntNE);
        if (compares_with_guess(s, a, b) || compares_with_guess(s, b, a))
            return differ;
        return LLVMIsNull(b) && means_spoilt(s, a, differ, depth - 1);
    }
    if (LLVMTypeOf(test) != s->ir->i1)
        return false;
    if (op == LLVMXor && is_constant(b, 1))
        return means_spoilt(s, a, !truth, depth - 1);
    if (op == LLVMSelect && is_constant(LLVMGetOperand(test, truth ? 2 : 1), !truth))
        b = LLVMGetOperand(test, truth ? 1 : 2);
    else if (op != (truth ? LLVMAnd : LLVMOr))
        return false;
    return means_spoilt(s, a, truth, depth - 1) || means_spoilt(s, b, truth, depth - 1);
}

static bool needs_no_turns(const search *s)
{
    for (const us_block *b = s->latch; us_loop_holds(s->loop, b); b = b->dominator) {
        if (us_block_leaves(b, s->loop) && us_block_condition(b) &&
            means_spoilt(s, us_block_condition(b), us_loop_holds(s->loop, b->successors.at[0]),
                         MAX_DEPTH))
            return true;
        US_EACH_IN_BLOCK (b->llvm, in)
            if (us_builtin_of(in) >= US_BARRIER && us_builtin_of(in) <= US_GROUP_BROADCAST)
                return true;
    }
    return false;
}

/* A semaphore counts too, but gives back what it drew. */
static bool only_draws(const search *s, LLVMValueRef atomic)
{
    if (us_opcode(atomic) != LLVMAtomicRMW ||
        (LLVMGetAtomicRMWBinOp(atomic) != LLVMAtomicRMWBinOpAdd &&
         LLVMGetAtomicRMWBinOp(atomic) != LLVMAtomicRMWBinOpSub) ||
        !LLVMIsAConstantInt(LLVMGetOperand(atomic, 1)) || LLVMIsNull(LLVMGetOperand(atomic, 1)))
        return false;
    EACH_LOOP_BLOCK (s, block)
        US_EACH_IN_BLOCK (block->llvm, in)
            if (in != atomic && us_opcode(in) == LLVMAtomicRMW && !LLVMGetFirstUse(in) &&
                us_access_pointer(in) == us_access_pointer(atomic))
                return false;
    return true;
}

static void add_cause(search *s, LLVMValueRef value)
{
    if (!value || !is_in_loop(s, value) || us_map_get(&s->seen, value))
        return;
    us_map_put(s->ir, &s->seen, value, value);
    US_PUSH(&s->ir->arena, s->causes, value);
}

static void add_branches(search *s)
{
    if (s->has_branches)
        return;
    s->has_branches = true;
    EACH_LOOP_BLOCK (s, block)
        add_cause(s, us_block_condition(block));
}

static void add_stores(search *s)
{
    if (s->has_stores)
        return;
    s->has_stores = true;
    add_branches(s);
    EACH_LOOP_BLOCK (s, block)
        US_EACH_IN_BLOCK (block->llvm, in)
            if (us_opcode(in) == LLVMStore)
                add_cause(s, LLVMGetOperand(in, 0));
}

static bool may_be_private(LLVMValueRef pointer)
{
    LLVMValueRef root = us_pointer_root(pointer);
    return !root || us_opcode(root) == LLVMAlloca;
}

/* Returns whether one of the causes is something that another item may change. */
static bool find_causes(search *s)
{
    EACH_LOOP_BLOCK (s, block) {
        US_EACH_IN_BLOCK (block->llvm, in)
            s->has_fence |= us_opcode(in) == LLVMFence;
        if (!us_block_leaves(block, s->loop))
            continue;
        add_cause(s, us_block_condition(block));
        if (!us_dominates(block, s->latch))
            add_branches(s);
    }
    bool waits = false;
    for (unsigned i = 0; i < s->causes.count; i++) {
        LLVMValueRef in = s->causes.at[i];
        waits |= sees_others(in) ? !only_draws(s, in)
                                 : s->has_fence && us_opcode(in) == LLVMLoad &&
                                       us_argument_offset(s->ir, in) < 0;
        if (us_opcode(in) == LLVMPHI && us_cfg_block_of(s->cfg, in) != s->loop->header)
            add_branches(s);
        if (us_opcode(in) == LLVMLoad && may_be_private(LLVMGetOperand(in, 0)))
            add_stores(s);
        for (int j = 0; j < LLVMGetNumOperands(in); j++)
            add_cause(s, LLVMGetOperand(in, j));
    }
    return waits;
}

static void note_read(us_ir *ir, LLVMValueRef read)
{
    us_build_before(ir, LLVMGetNextInstruction(read));
    if (us_opcode(read) == LLVMAtomicCmpXchg)
        read = LLVMBuildExtractValue(ir->builder, read, 0, "");
    LLVMTypeRef bits = LLVMIntTypeInContext(ir->context, 8 * us_size_of(ir, LLVMTypeOf(read)));
    if (LLVMTypeOf(read) == ir->ptr)
        read = LLVMBuildPtrToInt(ir->builder, read, ir->i64, "");
    else if (us_is_float(LLVMTypeOf(read)))
        read = LLVMBuildBitCast(ir->builder, read, bits, "");
    if (LLVMGetTypeKind(LLVMTypeOf(read)) == LLVMIntegerTypeKind)
        us_call_builtin(ir, US_AWAITED,
                        (LLVMValueRef[]){LLVMBuildIntCast2(ir->builder, read, ir->i64, false, "")});
}

static void mark(const search *s)
{
    /* A loop with a state, such as the probing of a hash table, may well end by itself. Its lanes
     * then stay together if they get a few rounds before others go ahead. */
    enum { PATIENCE = 16 };
    us_ir *ir = s->ir;
    bool has_state = false;
    for (unsigned i = 0; i < s->causes.count; i++) {
        LLVMValueRef in = s->causes.at[i];
        has_state |= us_opcode(in) == LLVMPHI && us_cfg_block_of(s->cfg, in) == s->loop->header;
        if (us_access_pointer(in))
            note_read(ir, in);
    }
    us_build_before(ir, LLVMGetBasicBlockTerminator(s->latch->llvm));
    LLVMValueRef repeats = us_block_condition(s->latch);
    if (!repeats)
        repeats = us_const_int(ir->i1, 1);
    else if (s->latch->successors.at[0] != s->loop->header)
        repeats = LLVMBuildNot(ir->builder, repeats, "");
    us_call_builtin(ir, US_WAIT, (LLVMValueRef[]){repeats, us_i32(ir, has_state ? PATIENCE : 0)});
}

static bool may_read_in_cycle(us_ir *ir)
{
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    bool has_read = false;
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        US_EACH_IN_BLOCK (block->llvm, in)
            has_read |= sees_others(in) || us_opcode(in) == LLVMFence;
        for (unsigned i = 0; i < block->successors.count && has_read; i++)
            if (block->successors.at[i]->index <= b)
                return true;
    }
    return false;
}

void us_mark_waits(us_ir *ir)
{
    if (!may_read_in_cycle(ir))
        return;
    us_ir_passes(ir, "function(lower-switch,fix-irreducible,loop-simplify,lcssa)");
    const us_cfg *cfg = us_cfg_of(ir, ir->kernel);
    for (unsigned i = 0; i < cfg->loops.count; i++) {
        search s = {.ir = ir, .cfg = cfg, .loop = cfg->loops.at[i]};
        const us_blocks *sources = &s.loop->header->predecessors;
        s.latch = sources->at[!us_loop_holds(s.loop, sources->at[0])];
        if (!needs_no_turns(&s) && find_causes(&s))
            mark(&s);
    }
}
