/* jam.c: one thread runs several work-items, instruction by instruction.
 *
 *   before:  %v = load a[x]        after:  %v0 = load a[x]
 *            %w = load b[y]                %v1 = load a[x + 1]
 *            store %v * %w, c[x]           %w  = load b[y]
 *                                          store %v0 * %w, c[x]
 *                                          store %v1 * %w, c[x + 1]
 *
 * The thread then has more loads in flight, and does once what its items have in common. Items are
 * independent between barriers, so any such interleaving is legal.
 *
 * At a branch that its items may take differently, each in turn runs its own copy of the code up to
 * the join. Where neighbours mostly agree, as at a bounds check, the thread first asks whether they
 * do, and then keeps them together. Every value passes through a variable for each item, so that
 * copies need no phis; the next pass turns those back into registers. */
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"
#include "compiler/nvptx/kernel.h"

typedef enum {
    FOLLOW,         /* all items take the same way */
    TAKE_TURNS,     /* up to the join */
    ASK,            /* take turns unless they agree */
    ASK_OR_RESTART, /* nothing has happened yet, so a loop may run the kernel for each item */
} way;

static bool has_barrier(const us_blocks *blocks)
{
    for (unsigned i = 0; i < blocks->count; i++)
        US_EACH_IN_BLOCK (blocks->at[i]->llvm, in)
            if (us_builtin_of(in) == US_BARRIER)
                return true;
    return false;
}

static bool has_effect(LLVMValueRef in)
{
    return !us_is_pure(in) && us_opcode(in) != LLVMLoad && us_opcode(in) != LLVMPHI &&
           !LLVMIsATerminatorInst(in) && !us_is_intrinsic(in, "llvm.assume");
}

/* No earlier block has an effect. Outside loops, all that can run before a block is earlier. */
static bool is_pristine(const us_cfg *cfg, const us_block *block)
{
    for (unsigned b = 0; b <= block->index; b++)
        US_EACH_IN_BLOCK (cfg->blocks.at[b]->llvm, in)
            if (has_effect(in))
                return false;
    return !block->loop;
}

static bool gains_from_company(const us_blocks *region)
{
    for (unsigned i = 0; i < region->count; i++)
        US_EACH_IN_BLOCK (region->at[i]->llvm, in) {
            LLVMValueRef pointer = us_access_pointer(in);
            LLVMValueRef root = pointer ? us_pointer_root(pointer) : NULL;
            if (pointer && !(root && us_builtin_of(root) == US_LOCAL_MEMORY))
                return true;
        }
    return false;
}

static bool is_end(const us_block *block)
{
    return !block || us_opcode(LLVMGetFirstInstruction(block->llvm)) == LLVMRet;
}

static way way_of(const us_divergence *d, const us_jam *jam, const us_block *block)
{
    const us_fork *fork = &d->forks[block->index];
    if (!(fork->parts & us_jammed_ids(jam)))
        return FOLLOW;
    if (fork->parts & US_BY_DATA || !us_block_condition(block) ||
        !(gains_from_company(&fork->region) || us_fork_repeats(d, block)))
        return TAKE_TURNS;
    return is_end(fork->join) && is_pristine(d->cfg, block) ? ASK_OR_RESTART : ASK;
}

/* Items that wait for each other through memory would wait for ever in one thread, and warps must
 * keep their lanes. Private arrays would be multiplied. */
static bool can_jam(LLVMValueRef in)
{
    switch (us_opcode(in)) {
    case LLVMLoad:
    case LLVMStore: return us_is_plain_access(in);
    case LLVMAtomicRMW:
        return LLVMGetOrdering(in) == LLVMAtomicOrderingMonotonic && !LLVMGetFirstUse(in);
    case LLVMCall:
        return us_is_pure(in) || us_builtin_of(in) == US_BARRIER || us_is_intrinsic(in, "llvm");
    case LLVMAlloca:
    case LLVMFence:
    case LLVMAtomicCmpXchg: return false;
    default: return true;
    }
}

static uint64_t size_of(const us_block *block)
{
    enum { MATH_SIZE = 20 };
    uint64_t size = 0;
    US_EACH_IN_BLOCK (block->llvm, in)
        size += us_is_intrinsic(in, "us.math") ? MATH_SIZE : 1;
    return size;
}

uint64_t us_ptx_jammed_size(us_ir *ir, const us_divergence *d, const us_jam *jam)
{
    US_EACH_INSTRUCTION (ir->kernel, in)
        if (!can_jam(in))
            return 0;
    uint64_t size = 0;
    for (unsigned b = 0; b < d->cfg->blocks.count; b++) {
        const us_block *block = d->cfg->blocks.at[b];
        for (unsigned i = 0; i < block->successors.count; i++)
            if (block->successors.at[i]->index <= b &&
                !us_dominates(block->successors.at[i], block))
                return 0; /* an irreducible loop */
        const us_blocks *region = &d->forks[b].region;
        way how = way_of(d, jam, block);
        if (how != FOLLOW && has_barrier(region))
            return 0;
        size += size_of(block);
        for (unsigned i = 0; (how == TAKE_TURNS || how == ASK) && i < region->count; i++)
            size += size_of(region->at[i]);
    }
    return size * jam->items[0] * jam->items[1];
}

typedef struct {
    us_ir *ir;
    const us_ptx_kernel *k;
    const us_divergence *d;
    unsigned items;
    LLVMValueRef function;
    us_map values, arriving; /* to a variable for each item; the second is for phis */
    LLVMBasicBlockRef restart;
} jammer;

/* One copy of some blocks: for all items together, or for one alone. */
typedef struct {
    unsigned first, end;
    LLVMValueRef turn;       /* if set, the item's number is known at run time only */
    const us_block *join;    /* alone: where it stops, if not at the end */
    LLVMBasicBlockRef after; /* alone: what comes then */
    LLVMBasicBlockRef *copies;
    US_LIST(const us_block *) pending;
} walk;

static LLVMBasicBlockRef new_block(const jammer *j)
{
    return LLVMAppendBasicBlockInContext(j->ir->context, j->function, "");
}

static LLVMValueRef variable(jammer *j, us_map *map, LLVMValueRef value, unsigned item)
{
    LLVMValueRef *variables = us_map_get(map, value);
    if (!variables)
        us_map_put(j->ir, map, value, variables = US_NEW(&j->ir->arena, LLVMValueRef, j->items));
    if (!variables[item])
        variables[item] = us_variable(j->ir, LLVMTypeOf(value));
    return variables[item];
}

static LLVMValueRef value_for(jammer *j, LLVMValueRef value, unsigned item)
{
    if (LLVMIsAArgument(value))
        return LLVMGetParam(j->function, 0);
    if (!LLVMIsAInstruction(value))
        return value;
    return LLVMBuildLoad2(j->ir->builder, LLVMTypeOf(value), variable(j, &j->values, value, item),
                          "");
}

/* The first item of the walk for which `value` is the same as for `item`. */
static unsigned representative(const jammer *j, const walk *w, LLVMValueRef value, unsigned item)
{
    if (w->after || has_effect(value))
        return item;
    unsigned by = us_varies_by(j->d, value), row = j->k->jam.items[0];
    return (by & US_BY_X ? item % row : 0) + (by & US_BY_Y ? item - item % row : 0);
}

/* How far the item lies from the thread's first one. */
static LLVMValueRef distance(const jammer *j, LLVMValueRef item, unsigned dimension, uint64_t scale)
{
    us_ir *ir = j->ir;
    const us_jam *jam = &j->k->jam;
    LLVMValueRef place = LLVMBuildBinOp(ir->builder, dimension ? LLVMUDiv : LLVMURem, item,
                                        us_i64(ir, jam->items[0]), "");
    scale *= jam->adjacent[dimension] ? 1 : j->k->traits.block[dimension];
    return LLVMBuildNUWMul(ir->builder, place, us_i64(ir, (int64_t)scale), "");
}

static LLVMValueRef move_id(const jammer *j, LLVMValueRef id, LLVMValueRef item)
{
    LLVMBuilderRef b = j->ir->builder;
    us_builtin builtin = us_builtin_of(id);
    if (builtin == US_LOCAL_INDEX) {
        id = LLVMBuildNSWAdd(b, id, distance(j, item, 0, 1), "");
        return LLVMBuildNSWAdd(b, id, distance(j, item, 1, j->k->traits.tile[0]), "");
    }
    if ((builtin != US_GLOBAL_ID && builtin != US_LOCAL_ID) || us_constant_operand(id, 0) == 2)
        return id;
    return LLVMBuildNSWAdd(b, id, distance(j, item, us_constant_operand(id, 0), 1), "");
}

static LLVMValueRef copy_for(jammer *j, LLVMValueRef in, unsigned item)
{
    int count = LLVMGetNumOperands(in);
    LLVMValueRef operands[count + 1];
    for (int i = 0; i < count; i++)
        operands[i] = value_for(j, LLVMGetOperand(in, i), item);
    LLVMValueRef copy = us_clone_instruction(j->ir, in);
    for (int i = 0; i < count; i++)
        LLVMSetOperand(copy, i, operands[i]);
    return copy;
}

static void copy_instruction(jammer *j, const walk *w, LLVMValueRef in)
{
    us_ir *ir = j->ir;
    if (us_builtin_of(in) == US_BARRIER) {
        copy_for(j, in, w->first);
        return;
    }
    LLVMValueRef *copies = US_NEW(&ir->arena, LLVMValueRef, j->items);
    for (unsigned item = w->first; item < w->end; item++) {
        unsigned same = representative(j, w, in, item);
        if (same != item)
            copies[item] = copies[same];
        else if (us_opcode(in) == LLVMPHI)
            copies[item] = LLVMBuildLoad2(ir->builder, LLVMTypeOf(in),
                                          variable(j, &j->arriving, in, item), "");
        else
            copies[item] = move_id(j, copy_for(j, in, item), w->turn ? w->turn : us_i64(ir, item));
        if (LLVMGetFirstUse(in))
            LLVMBuildStore(ir->builder, copies[item], variable(j, &j->values, in, item));
    }
}

static LLVMBasicBlockRef copy_of(jammer *j, walk *w, const us_block *block)
{
    if (!w->copies)
        w->copies = US_NEW(&j->ir->arena, LLVMBasicBlockRef, j->d->cfg->blocks.count);
    if (!w->copies[block->index]) {
        w->copies[block->index] = new_block(j);
        US_PUSH(&j->ir->arena, w->pending, block);
    }
    return w->copies[block->index];
}

static bool items_part_in(const jammer *j, const us_block *header)
{
    for (unsigned b = header->index; b <= header->loop->last; b++)
        if (way_of(j->d, &j->k->jam, j->d->cfg->blocks.at[b]) != FOLLOW)
            return true;
    return false;
}

/* A block that takes the walk's items along one edge. Leaves the builder where it was. */
static LLVMBasicBlockRef edge(jammer *j, walk *w, const us_block *from, LLVMBasicBlockRef target)
{
    us_ir *ir = j->ir;
    LLVMBasicBlockRef here = LLVMGetInsertBlock(ir->builder), block = new_block(j);
    LLVMPositionBuilderAtEnd(ir->builder, block);
    for (LLVMValueRef phi = LLVMGetFirstInstruction(target); us_opcode(phi) == LLVMPHI;
         phi = LLVMGetNextInstruction(phi)) {
        unsigned i = 0;
        while (LLVMGetIncomingBlock(phi, i) != from->llvm)
            i++;
        for (unsigned item = w->first; item < w->end; item++)
            LLVMBuildStore(ir->builder, value_for(j, LLVMGetIncomingValue(phi, i), item),
                           variable(j, &j->arriving, phi, item));
    }
    const us_block *to = us_cfg_block(j->d->cfg, target);
    LLVMValueRef branch = LLVMBuildBr(ir->builder, to == w->join ? w->after : copy_of(j, w, to));
    if (to->index <= from->index && (w->after || items_part_in(j, to)))
        us_ptx_set_unrolling(ir, branch, 1);
    LLVMPositionBuilderAtEnd(ir->builder, here);
    return block;
}

static void follow(jammer *j, walk *w, const us_block *block)
{
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block->llvm);
    if (us_opcode(last) == LLVMRet && w->after) {
        LLVMBuildBr(j->ir->builder, w->after);
        return;
    }
    LLVMValueRef copy = copy_for(j, last, w->first);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
        LLVMSetSuccessor(copy, i, edge(j, w, block, LLVMGetSuccessor(last, i)));
}

static void copy_pending(jammer *j, walk *w);

static void take_turns(jammer *j, walk *together, const us_block *block)
{
    const us_block *join = j->d->forks[block->index].join;
    for (unsigned item = 0; item < j->items; item++) {
        walk alone = {.first = item, .end = item + 1, .join = join, .after = new_block(j)};
        follow(j, &alone, block);
        copy_pending(j, &alone);
        LLVMPositionBuilderAtEnd(j->ir->builder, alone.after);
    }
    if (join)
        LLVMBuildBr(j->ir->builder, copy_of(j, together, join));
    else
        LLVMBuildRetVoid(j->ir->builder);
}

static void restart(jammer *j)
{
    us_ir *ir = j->ir;
    bool is_built = j->restart != NULL;
    j->restart = is_built ? j->restart : new_block(j);
    LLVMBuildBr(ir->builder, j->restart);
    if (is_built)
        return;
    LLVMPositionBuilderAtEnd(ir->builder, j->restart);
    us_counted_loop loop = us_begin_loop(ir, us_i64(ir, 0), us_i64(ir, j->items), 1);
    walk alone = {.end = 1, .turn = loop.counter, .after = new_block(j)};
    LLVMBuildBr(ir->builder, copy_of(j, &alone, j->d->cfg->blocks.at[0]));
    copy_pending(j, &alone);
    LLVMPositionBuilderAtEnd(ir->builder, alone.after);
    us_end_loop(ir, &loop);
    us_ptx_set_unrolling(ir, LLVMGetBasicBlockTerminator(alone.after), 1);
    LLVMBuildRetVoid(ir->builder);
}

/* Leaves the builder where the items disagree. */
static void follow_if_agreed(jammer *j, walk *w, const us_block *block)
{
    us_ir *ir = j->ir;
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(block->llvm);
    LLVMValueRef condition = LLVMGetCondition(branch);
    for (unsigned side = 0; side < 2; side++) {
        LLVMValueRef agreed = us_const_int(ir->i1, 1);
        for (unsigned item = 0; item < j->items; item++) {
            if (representative(j, w, condition, item) != item)
                continue;
            LLVMValueRef own = value_for(j, condition, item);
            agreed = LLVMBuildAnd(ir->builder, agreed,
                                  side ? LLVMBuildNot(ir->builder, own, "") : own, "");
        }
        LLVMBasicBlockRef otherwise = new_block(j);
        LLVMBuildCondBr(ir->builder, agreed, edge(j, w, block, LLVMGetSuccessor(branch, side)),
                        otherwise);
        LLVMPositionBuilderAtEnd(ir->builder, otherwise);
    }
}

static void copy_pending(jammer *j, walk *w)
{
    while (w->pending.count) {
        const us_block *block = w->pending.at[--w->pending.count];
        LLVMPositionBuilderAtEnd(j->ir->builder, w->copies[block->index]);
        US_EACH_IN_BLOCK (block->llvm, in)
            if (!LLVMIsATerminatorInst(in))
                copy_instruction(j, w, in);

        way how = w->after ? FOLLOW : way_of(j->d, &j->k->jam, block);
        if (how == ASK || how == ASK_OR_RESTART)
            follow_if_agreed(j, w, block);
        if (how == FOLLOW)
            follow(j, w, block);
        else if (how == ASK_OR_RESTART)
            restart(j);
        else
            take_turns(j, w, block);
    }
}

void us_ptx_jam(us_ptx_kernel *k, const us_divergence *d)
{
    us_ir *ir = k->ir;
    jammer j = {.ir = ir, .k = k, .d = d, .items = k->jam.items[0] * k->jam.items[1]};
    if (j.items == 1)
        return;
    j.function = LLVMAddFunction(ir->module, "jammed", LLVMGlobalGetValueType(ir->kernel));
    LLVMPositionBuilderAtEnd(ir->builder, new_block(&j));
    walk together = {.end = j.items};
    LLVMBuildBr(ir->builder, copy_of(&j, &together, d->cfg->blocks.at[0]));
    copy_pending(&j, &together);

    LLVMDeleteFunction(ir->kernel);
    ir->kernel = j.function;
    us_ir_passes(ir, "function(mem2reg,early-cse,simplifycfg)");
}
