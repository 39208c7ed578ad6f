/* regions.c: cuts the item function at its barriers.
 *
 *   before:  A; barrier; B      after:  region 0:  A; save; next = 1
 *                                       region 1:  restore; B; next = end
 *
 * A region is all that can run from one barrier to the next, so regions may share code. Of the
 * values that live across a cut, those made from ids and arguments are computed again, those that
 * the group shares are saved once, and the rest get an array in scratch. */
#include "compiler/cpu/survey.h"
#include "compiler/ir/build.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

typedef enum { RECOMPUTED, PER_GROUP, PER_ITEM } keeping;

typedef struct {
    LLVMValueRef value, variable; /* the variable stands for the value in every region */
    keeping keeping;
    uint64_t offset;
} carried;

typedef struct {
    LLVMBasicBlockRef before, after, resume;
    US_LIST(carried *) live;
    us_map is_live;
} cut;

typedef struct {
    us_cpu_kernel *k;
    us_ir *ir;
    const us_shapes *shapes;
    US_LIST(cut) cuts; /* cut i leads to region i + 1 */
    US_LIST(carried *) all;
    us_map by_value;
} cutter;

/* Whether items may be in different rounds of a loop, and reach a barrier in any order. */
static bool items_drift(const us_cpu_kernel *k)
{
    return k->independent || k->yields;
}

static unsigned reserve_saved(us_cpu_kernel *k, LLVMTypeRef type)
{
    unsigned offset = us_round_up(k->saved_bytes, LLVMABIAlignmentOfType(k->ir->layout, type));
    k->saved_bytes = offset + LLVMABISizeOfType(k->ir->layout, type);
    return offset;
}

static LLVMValueRef saved_at(us_ir *ir, us_item_parameter block, uint64_t offset)
{
    return us_byte_offset(ir, us_item_parameter_here(ir, block), us_i64(ir, (int64_t)offset));
}

static LLVMValueRef load_settled(us_ir *ir, LLVMTypeRef type, LLVMValueRef address)
{
    LLVMValueRef load = LLVMBuildLoad2(ir->builder, type, address, "");
    us_set_metadata(ir, load, US_SETTLED, NULL, 0);
    return load;
}

/* Independent items may come to one fold by different calls, which must then share the total. */
static us_accumulator *accumulator_for(us_cpu_kernel *k, LLVMTypeRef type, us_op op, bool by_parts)
{
    for (unsigned i = 0; i < k->accumulators.count && k->independent; i++) {
        us_accumulator *sum = &k->accumulators.at[i];
        if (sum->type == type && sum->op == op && sum->by_parts == by_parts)
            return sum;
    }
    us_accumulator sum = {type, op, reserve_saved(k, type), .by_parts = by_parts};
    uint64_t size = LLVMABISizeOfType(k->ir->layout, type);
    sum.partials = by_parts ? us_reserve_scratch(k, size, size) : 0;
    US_PUSH(&k->ir->arena, k->accumulators, sum);
    return &k->accumulators.at[k->accumulators.count - 1];
}

/* Items run in the order of their index, so a running total is a scan. Those that drift do so only
 * when they start from a barrier. */
static LLVMValueRef fold_group(us_cpu_kernel *k, LLVMValueRef value, us_op op, us_fold fold,
                               LLVMValueRef site)
{
    us_ir *ir = k->ir;
    LLVMTypeRef type = LLVMTypeOf(value);
    us_accumulator *sum = accumulator_for(k, type, op, fold == US_FOLD_REDUCE);
    if (items_drift(k) && !sum->by_parts)
        us_call_builtin(ir, US_BARRIER, &site);
    LLVMValueRef address = saved_at(ir, US_ITEM_SAVING, sum->total);
    if (sum->by_parts) {
        LLVMValueRef part =
            LLVMBuildAnd(ir->builder, us_build_slot(k), us_i64(ir, US_PARTIALS - 1), "");
        address = us_scratch_element(ir, sum->partials, part, LLVMABISizeOfType(ir->layout, type));
    }
    LLVMValueRef before = us_call(ir, us_text(ir, US_ACCUMULATE ".%s", us_type_suffix(ir, type)),
                                  type, US_VALUES(address, value, us_i32(ir, op)));
    LLVMValueRef result = fold == US_FOLD_INCLUSIVE ? us_build_op(ir, op, before, value) : before;
    sum->barrier = us_call_builtin(ir, US_BARRIER, &site);
    return sum->by_parts ? load_settled(ir, type, saved_at(ir, US_ITEM_SAVED, sum->total)) : result;
}

static LLVMValueRef broadcast(us_cpu_kernel *k, LLVMValueRef call)
{
    us_ir *ir = k->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMTypeRef type = LLVMTypeOf(call);
    LLVMTypeRef bits = LLVMIntTypeInContext(ir->context, 8 * us_size_of(ir, type));
    LLVMValueRef value = LLVMBuildCast(b,
                                       type == ir->ptr  ? LLVMPtrToInt
                                       : type == ir->i1 ? LLVMZExt
                                                        : LLVMBitCast,
                                       LLVMGetOperand(call, 0), bits, "");
    LLVMValueRef chosen =
        LLVMBuildICmp(b, LLVMIntEQ, us_build_slot(k), LLVMGetOperand(call, 1), "");
    value = fold_group(k, LLVMBuildSelect(b, chosen, value, LLVMConstNull(bits), ""), US_OP_OR,
                       US_FOLD_REDUCE, LLVMGetOperand(call, 2));
    return LLVMBuildCast(b,
                         type == ir->ptr  ? LLVMIntToPtr
                         : type == ir->i1 ? LLVMTrunc
                                          : LLVMBitCast,
                         value, type, "");
}

static void lower_group_operations(us_cpu_kernel *k)
{
    US_EACH_INSTRUCTION (k->item, in) {
        us_builtin builtin = us_builtin_of(in);
        us_build_before(k->ir, in);
        if (builtin == US_GROUP_FOLD)
            us_replace(in, fold_group(k, LLVMGetOperand(in, 0), us_constant_operand(in, 1),
                                      us_constant_operand(in, 2), LLVMGetOperand(in, 3)));
        else if (builtin == US_GROUP_BROADCAST)
            us_replace(in, broadcast(k, in));
    }
}

static void split_at_barriers(cutter *c)
{
    us_ir *ir = c->ir;
    const us_cfg *cfg = us_cfg_of(ir, c->k->item);
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        LLVMBasicBlockRef block = cfg->blocks.at[b]->llvm;
        bool follows_cut = false;
        US_EACH_IN_BLOCK (block, in) {
            if (us_builtin_of(in) != US_BARRIER)
                continue;
            for (unsigned i = 0; i < c->k->accumulators.count; i++)
                if (c->k->accumulators.at[i].barrier == in)
                    c->k->accumulators.at[i].region = c->k->regions.count;
            LLVMValueRef site = LLVMIsAConstantInt(LLVMGetOperand(in, 0));
            US_PUSH(&ir->arena, c->k->regions,
                    (us_region){.site = site ? LLVMConstIntGetZExtValue(site) : 0,
                                .stop = us_map_get(&c->k->stops, in)});
            LLVMBasicBlockRef before = us_split_before(ir, in);
            LLVMBuildBr(ir->builder, block);
            us_replace(in, NULL);
            if (follows_cut)
                c->cuts.at[c->cuts.count - 1].after = before;
            US_PUSH(&ir->arena, c->cuts, (cut){.before = before, .after = block});
            follows_cut = true;
        }
    }
    if (c->cuts.count >= INT16_MAX)
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "kernel %s has more than %d barriers",
                   ir->info->name, INT16_MAX - 1);
}

static bool is_per_group(const cutter *c, LLVMValueRef value)
{
    return !items_drift(c->k) && us_is_unanimous(c->shapes, value);
}

/* Spends `budget` on the instructions that computing `value` again would take. */
static bool can_recompute(const cutter *c, LLVMValueRef value, bool from_saved, int *budget)
{
    enum { SCALAR_COST = 1, VECTOR_COST = 8 };
    if (!LLVMIsAInstruction(value) || us_argument_offset(c->ir, value) >= 0)
        return true;
    if (!us_is_pure(value) || us_is_division(value) || us_opcode(value) == LLVMFDiv ||
        (us_opcode(value) == LLVMCall && !LLVMIsAIntrinsicInst(value)))
        return false;
    *budget -= us_shape_of(c->shapes, value).kind == US_SHAPE_VARYING ? VECTOR_COST : SCALAR_COST;
    for (int i = 0; i < LLVMGetNumOperands(value) && *budget >= 0; i++) {
        LLVMValueRef operand = LLVMGetOperand(value, i);
        if (!(from_saved && is_per_group(c, operand)) &&
            !can_recompute(c, operand, from_saved, budget))
            return false;
    }
    return *budget >= 0;
}

static carried *carry(cutter *c, LLVMValueRef value)
{
    enum { RECOMPUTE_BUDGET = 32 };
    carried *item = us_map_get(&c->by_value, value);
    if (item)
        return item;
    item = US_NEW(&c->ir->arena, carried, 1);
    item->value = value;
    LLVMTypeRef type = LLVMTypeOf(value);
    int budget = RECOMPUTE_BUDGET;
    if (can_recompute(c, value, !is_per_group(c, value), &budget)) {
        item->keeping = RECOMPUTED;
    } else if (is_per_group(c, value)) {
        item->keeping = PER_GROUP;
        item->offset = reserve_saved(c->k, type);
    } else {
        item->keeping = PER_ITEM;
        item->offset = us_reserve_scratch(c->k, LLVMABISizeOfType(c->ir->layout, type),
                                          LLVMABIAlignmentOfType(c->ir->layout, type));
    }
    us_map_put(c->ir, &c->by_value, value, item);
    US_PUSH(&c->ir->arena, c->all, item);
    return item;
}

/* Operands come first in the list, so that a value can be recomputed from them. */
static void keep_across(cutter *c, cut *at, LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value) || us_map_get(&at->is_live, value))
        return;
    carried *item = carry(c, value);
    us_map_put(c->ir, &at->is_live, value, item);
    for (int i = 0; item->keeping == RECOMPUTED && i < LLVMGetNumOperands(value); i++)
        keep_across(c, at, LLVMGetOperand(value, i));
    US_PUSH(&c->ir->arena, at->live, item);
}

/* Walks back from each use to the definition, and marks the blocks on the way with the value. */
static void find_live_values(cutter *c)
{
    us_ir *ir = c->ir;
    const us_cfg *cfg = c->shapes->cfg;
    LLVMValueRef *marks = US_NEW(&ir->arena, LLVMValueRef, cfg->blocks.count);
    cut **cut_before = US_NEW(&ir->arena, cut *, cfg->blocks.count);
    for (unsigned i = 0; i < c->cuts.count; i++)
        cut_before[us_cfg_block(cfg, c->cuts.at[i].after)->index] = &c->cuts.at[i];

    us_blocks work = {0};
    US_EACH_INSTRUCTION (cfg->function, value) {
        const us_block *home = us_cfg_block_of(cfg, value);
        US_EACH_USE (value, use) {
            LLVMValueRef user = LLVMGetUser(use);
            if (us_opcode(user) != LLVMPHI)
                US_PUSH(&ir->arena, work, us_cfg_block_of(cfg, user));
            for (unsigned i = 0; us_opcode(user) == LLVMPHI && i < LLVMCountIncoming(user); i++)
                if (LLVMGetIncomingValue(user, i) == value)
                    US_PUSH(&ir->arena, work, us_cfg_block(cfg, LLVMGetIncomingBlock(user, i)));
        }
        while (work.count) {
            const us_block *block = work.at[--work.count];
            if (!block || block == home || marks[block->index] == value)
                continue;
            marks[block->index] = value;
            if (cut_before[block->index])
                keep_across(c, cut_before[block->index], value);
            for (unsigned i = 0; i < block->predecessors.count; i++)
                US_PUSH(&ir->arena, work, block->predecessors.at[i]);
        }
    }
}

static LLVMValueRef scratch_element(cutter *c, uint64_t offset, LLVMTypeRef type)
{
    return us_scratch_element(c->ir, offset, us_build_slot(c->k),
                              LLVMABISizeOfType(c->ir->layout, type));
}

static LLVMValueRef restore_item(cutter *c, const carried *item)
{
    us_ir *ir = c->ir;
    LLVMTypeRef type = LLVMTypeOf(item->value), stored = type == ir->i1 ? ir->i8 : type;
    LLVMValueRef value =
        LLVMBuildLoad2(ir->builder, stored, scratch_element(c, item->offset, stored), "");
    value = LLVMBuildTruncOrBitCast(ir->builder, value, type, "");
    us_shape shape = us_shape_of(c->shapes, item->value);
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    if (shape.kind == US_SHAPE_VARYING || c->k->width == 1 || items_drift(c->k) ||
        (kind != LLVMIntegerTypeKind && kind != LLVMPointerTypeKind))
        return value;
    return us_call(ir, us_text(ir, US_SHAPED ".%s", us_type_suffix(ir, type)), type,
                   US_VALUES(value, us_i64(ir, shape.stride), us_i32(ir, shape.kind)));
}

static LLVMValueRef restore(cutter *c, const carried *item, const us_map *restored)
{
    us_ir *ir = c->ir;
    if (item->keeping == PER_GROUP)
        return load_settled(ir, LLVMTypeOf(item->value), saved_at(ir, US_ITEM_SAVED, item->offset));
    if (item->keeping == PER_ITEM)
        return restore_item(c, item);
    LLVMValueRef copy = us_clone_instruction(ir, item->value);
    for (int i = 0; i < LLVMGetNumOperands(copy); i++)
        if (LLVMIsAInstruction(LLVMGetOperand(copy, i)))
            LLVMSetOperand(copy, i, us_map_get(restored, LLVMGetOperand(copy, i)));
    return copy;
}

static void build_resume(cutter *c, cut *at, unsigned region)
{
    us_ir *ir = c->ir;
    at->resume = LLVMAppendBasicBlockInContext(ir->context, c->k->item, "");
    LLVMPositionBuilderAtEnd(ir->builder, at->resume);
    if (c->k->tracked && !c->k->independent) {
        LLVMValueRef next =
            load_settled(ir, ir->i16, scratch_element(c, c->k->next_region_offset, ir->i16));
        LLVMBasicBlockRef here = us_begin_if(
            ir, LLVMBuildICmp(ir->builder, LLVMIntNE, next, us_const_int(ir->i16, region), ""));
        LLVMBuildRetVoid(ir->builder);
        LLVMPositionBuilderAtEnd(ir->builder, here);
    }
    us_map restored = {0};
    for (unsigned i = 0; i < at->live.count; i++) {
        LLVMValueRef value = restore(c, at->live.at[i], &restored);
        us_map_put(ir, &restored, at->live.at[i]->value, value);
        LLVMBuildStore(ir->builder, value, at->live.at[i]->variable);
    }
    LLVMBuildBr(ir->builder, at->after);
}

static LLVMValueRef load_before(us_ir *ir, const carried *item, LLVMValueRef in)
{
    us_build_before(ir, in);
    return LLVMBuildLoad2(ir->builder, LLVMTypeOf(item->value), item->variable, "");
}

/* A region may start between the value and its uses, so they go through its variable. */
static void demote(us_ir *ir, const carried *item)
{
    while (LLVMGetFirstUse(item->value)) {
        LLVMValueRef user = LLVMGetUser(LLVMGetFirstUse(item->value));
        for (int i = 0; i < LLVMGetNumOperands(user); i++) {
            if (LLVMGetOperand(user, i) != item->value)
                continue;
            if (us_opcode(user) != LLVMPHI) {
                LLVMSetOperand(user, i, load_before(ir, item, user));
                continue;
            }
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(user, i);
            LLVMValueRef load = load_before(ir, item, LLVMGetBasicBlockTerminator(from));
            for (int same = i; same < LLVMGetNumOperands(user); same++)
                if (LLVMGetIncomingBlock(user, same) == from)
                    LLVMSetOperand(user, same, load);
        }
    }
    LLVMValueRef after = LLVMGetNextInstruction(item->value);
    while (us_opcode(after) == LLVMPHI)
        after = LLVMGetNextInstruction(after);
    us_build_before(ir, after);
    LLVMBuildStore(ir->builder, item->value, item->variable);
}

static void save(cutter *c, const carried *item, LLVMValueRef variable)
{
    us_ir *ir = c->ir;
    LLVMValueRef value = LLVMBuildLoad2(ir->builder, LLVMTypeOf(item->value), variable, "");
    if (item->keeping == PER_GROUP) {
        LLVMBuildStore(ir->builder, value, saved_at(ir, US_ITEM_SAVING, item->offset));
        return;
    }
    if (LLVMTypeOf(value) == ir->i1)
        value = LLVMBuildZExt(ir->builder, value, ir->i8, "");
    LLVMBuildStore(ir->builder, value, scratch_element(c, item->offset, LLVMTypeOf(value)));
}

static void leave_for(cutter *c, us_region *region, LLVMBasicBlockRef block, unsigned next)
{
    us_ir *ir = c->ir;
    us_build_before(ir, LLVMGetBasicBlockTerminator(block));
    LLVMBuildStore(ir->builder, us_const_int(ir->i16, next),
                   c->k->tracked ? scratch_element(c, c->k->next_region_offset, ir->i16)
                                 : saved_at(ir, US_ITEM_SAVING, US_SAVED_NEXT_REGION));
    US_PUSH(&ir->arena, region->exits, next);
}

static void extract_region(cutter *c, us_region *region, LLVMBasicBlockRef start,
                           LLVMBasicBlockRef end)
{
    us_ir *ir = c->ir;
    region->item = us_add_item_function(c->k);
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(ir->context, region->item, "");
    LLVMPositionBuilderAtEnd(ir->builder, entry);
    us_map copies = {0};
    us_map_parameters(ir, &copies, c->k->item, region->item);
    for (unsigned i = 0; i < c->all.count; i++)
        us_map_put(ir, &copies, c->all.at[i]->variable,
                   LLVMBuildAlloca(ir->builder, LLVMTypeOf(c->all.at[i]->value), ""));
    LLVMBasicBlockRef body = us_clone_blocks(ir, start, region->item, &copies);
    LLVMPositionBuilderAtEnd(ir->builder, entry);
    LLVMBuildBr(ir->builder, body);

    for (unsigned i = 0; i < c->cuts.count; i++) {
        const cut *at = &c->cuts.at[i];
        if (!us_map_get(&copies, at->before))
            continue;
        leave_for(c, region, us_map_get(&copies, at->before), i + 1);
        for (unsigned v = 0; v < at->live.count; v++) {
            const carried *item = at->live.at[v];
            if (item->keeping != RECOMPUTED && us_map_get(&copies, item->value))
                save(c, item, us_map_get(&copies, item->variable));
        }
    }
    if (end && us_map_get(&copies, end))
        leave_for(c, region, us_map_get(&copies, end), c->k->regions.count);
}

static LLVMBasicBlockRef end_of(const us_cfg *cfg)
{
    for (unsigned b = 0; b < cfg->blocks.count; b++)
        if (!cfg->blocks.at[b]->successors.count)
            return cfg->blocks.at[b]->llvm;
    return NULL;
}

void us_cut_regions(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    k->saved_bytes = US_SAVED_FIXED_BYTES;
    US_PUSH(&ir->arena, k->regions, (us_region){.item = k->item});
    if (!k->has_barriers)
        return;

    cutter c = {.k = k, .ir = ir};
    lower_group_operations(k);
    us_normalize_items(k);
    if (k->independent)
        us_place_stops(k);
    if (k->yields)
        us_place_yields(k);
    split_at_barriers(&c);
    const us_cfg *cfg = us_cfg_of(ir, k->item);
    k->takes_turns = k->yields || us_has_waiting_loop(ir, cfg);
    c.shapes = us_group_shapes_of(k, cfg);
    for (unsigned i = 0; i < c.cuts.count; i++)
        k->tracked |= !us_runs_with_all(c.shapes, us_cfg_block(cfg, c.cuts.at[i].before));
    if (k->tracked && !k->independent)
        k->next_region_offset = us_reserve_scratch(k, sizeof(int16_t), sizeof(int16_t));
    find_live_values(&c);

    /* The variables are in a block of their own, which no region copies. */
    LLVMBasicBlockRef start = LLVMGetEntryBasicBlock(k->item);
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, k->item, ""));
    for (unsigned i = 0; i < c.all.count; i++)
        c.all.at[i]->variable = LLVMBuildAlloca(ir->builder, LLVMTypeOf(c.all.at[i]->value), "");
    for (unsigned i = 0; i < c.cuts.count; i++) {
        build_resume(&c, &c.cuts.at[i], i + 1);
        us_replace(LLVMGetBasicBlockTerminator(c.cuts.at[i].before), NULL);
        LLVMPositionBuilderAtEnd(ir->builder, c.cuts.at[i].before);
        LLVMBuildRetVoid(ir->builder);
    }
    for (unsigned i = 0; i < c.all.count; i++)
        demote(ir, c.all.at[i]);
    extract_region(&c, &k->regions.at[0], start, end_of(cfg));
    for (unsigned i = 0; i < c.cuts.count; i++)
        extract_region(&c, &k->regions.at[i + 1], c.cuts.at[i].resume, end_of(cfg));
    LLVMDeleteFunction(k->item);
    k->item = NULL;
}
