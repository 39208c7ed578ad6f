/* stops.c: says where a kernel with independent items is cut; see compiler/turns_abi.h.
 *
 *   before:  %r = MEET(%v, %lane, %mask)      after:  store %v, %lane and %mask to scratch
 *                                                     BARRIER  ; a stop of kind US_STOP_MEET
 *                                                     %r = load from scratch
 *
 * Besides the places where items wait, a block gets a stop if lanes may reach it in different
 * turns. That lets them go on together, and keeps regions from sharing code.
 *
 * A kernel that only yields is cut in its waiting loops alone, and needs no scheduler. */
#include "compiler/cpu/kernel.h"
#include "compiler/ir/build.h"
#include "compiler/ir/cfg.h"
#include "compiler/ir/read.h"

typedef struct {
    bool has_stops; /* also in inner loops */
    bool joins;     /* at its header; not if its only stop is its own wait, which is rare */
    bool waits;
    us_stop *at_header;
} loop_facts;

typedef struct {
    us_cpu_kernel *k;
    us_ir *ir;
    loop_facts *loops;
    const us_block **last_stop; /* by block: the last one with a stop on the way to its end */
    uint32_t rank;
} placer;

void us_prepare_stops(us_cpu_kernel *k)
{
    k->has_barriers = k->tracked = true;
    us_reserve_scratch(k, US_TURN_SLOT_BYTES, 1);
    k->next_region_offset = US_TURN_REGION;
    US_EACH_INSTRUCTION (k->item, in)
        k->in_step |=
            us_builtin_of(in) >= US_SUB_GROUP_BARRIER && us_builtin_of(in) <= US_SUB_GROUP_BALLOT;
}

static bool is_stop(LLVMValueRef in)
{
    us_builtin builtin = us_builtin_of(in);
    return builtin == US_BARRIER || builtin == US_NAMED_BARRIER || builtin == US_SUB_GROUP_MEET ||
           builtin == US_WAIT;
}

static LLVMValueRef element(const us_cpu_kernel *k, uint64_t array, LLVMTypeRef type)
{
    return us_scratch_element(k->ir, array, us_build_slot(k), us_size_of(k->ir, type));
}

static void offer(const us_cpu_kernel *k, uint64_t array, LLVMValueRef value)
{
    LLVMTypeRef type =
        array == US_TURN_MEMBERS || array == US_TURN_ARGUMENT ? k->ir->i32 : k->ir->i64;
    LLVMBuildStore(k->ir->builder, LLVMBuildZExtOrBitCast(k->ir->builder, value, type, ""),
                   element(k, array, type));
}

static us_stop *add_stop(placer *p, const us_block *block, us_stop like)
{
    us_ir *ir = p->ir;
    us_stop *stop = US_NEW(&ir->arena, us_stop, 1);
    *stop = like;
    stop->rank = ++p->rank;
    stop->in_wait = block->loop && p->loops[block->loop->index].waits;
    us_map_put(ir, &p->k->stops, us_call_builtin(ir, US_BARRIER, (LLVMValueRef[]){us_i32(ir, 0)}),
               stop);
    if (stop->kind != US_STOP_WAIT) /* its region copies the loop, so that rounds need no join */
        p->last_stop[block->index] = block;
    return stop;
}

/* Stores what the run-time needs, and returns the stop that `call` asks for. */
static us_stop request(const us_cpu_kernel *k, LLVMValueRef call)
{
    LLVMValueRef *operands = us_operands(k->ir, call);
    switch (us_builtin_of(call)) {
    case US_BARRIER:
        return (us_stop){.kind = US_STOP_BARRIER, .site = us_constant_operand(call, 0)};
    case US_WAIT: offer(k, US_TURN_ARGUMENT, operands[0]); return (us_stop){.kind = US_STOP_WAIT};
    default:
        offer(k, US_TURN_VALUE, operands[0]);
        offer(k, US_TURN_ARGUMENT, operands[1]);
        offer(k, US_TURN_MEMBERS, operands[2]);
        if (us_builtin_of(call) == US_SUB_GROUP_MEET)
            return (us_stop){.kind = US_STOP_MEET, .detail = us_constant_operand(call, 3)};
        return (us_stop){.kind = us_constant_operand(call, 3),
                         .site = us_constant_operand(call, 4)};
    }
}

/* So that scratch shows whether the loop gets on. */
static void keep_awaited(us_cpu_kernel *k, LLVMValueRef call)
{
    uint64_t array = us_reserve_scratch(k, sizeof(uint64_t), sizeof(uint64_t));
    LLVMBuildStore(k->ir->builder, LLVMGetOperand(call, 0), element(k, array, k->ir->i64));
    us_replace(call, NULL);
}

static void rewrite(placer *p, const us_block *block, LLVMValueRef in)
{
    us_ir *ir = p->ir;
    us_cpu_kernel *k = p->k;
    us_build_before(ir, in);
    if (us_builtin_of(in) == US_AWAITED) {
        keep_awaited(k, in);
    } else if (is_stop(in)) {
        us_stop *stop = add_stop(p, block, request(k, in));
        us_replace(
            in, stop->kind != US_STOP_BARRIER && LLVMGetFirstUse(in)
                    ? LLVMBuildLoad2(ir->builder, ir->i64, element(k, US_TURN_VALUE, ir->i64), "")
                    : NULL);
    }
}

static bool leaves_loop_with_stops(const placer *p, const us_block *from, const us_block *to)
{
    for (const us_loop *loop = from->loop; !us_loop_holds(loop, to); loop = loop->parent)
        if (p->loops[loop->index].has_stops)
            return true;
    return false;
}

static void place_join(placer *p, const us_block *block)
{
    bool is_header = block->loop && block->loop->header == block;
    bool joins = is_header && p->loops[block->loop->index].joins;
    const us_block **last = &p->last_stop[block->index];
    *last = block->dominator ? p->last_stop[block->dominator->index] : NULL;
    for (unsigned i = 0, seen = 0; i < block->predecessors.count; i++) {
        const us_block *from = block->predecessors.at[i];
        if (from->index >= block->index)
            continue;
        joins |= leaves_loop_with_stops(p, from, block) ||
                 (seen++ && p->last_stop[from->index] != *last);
        *last = p->last_stop[from->index];
    }
    if (!joins || !block->successors.count)
        return;
    LLVMValueRef first = LLVMGetFirstInstruction(block->llvm);
    while (us_opcode(first) == LLVMPHI)
        first = LLVMGetNextInstruction(first);
    us_build_before(p->ir, first);
    us_stop *stop = add_stop(p, block, (us_stop){.kind = US_STOP_JOIN});
    if (is_header)
        p->loops[block->loop->index].at_header = stop;
}

/* WAIT(%again, patience) becomes: if (%again && rounds++ >= patience) { WAIT; rounds = 0; } */
static void wait_when_due(us_ir *ir, LLVMValueRef wait, LLVMValueRef rounds)
{
    LLVMBuilderRef b = ir->builder;
    us_split_before(ir, wait);
    LLVMValueRef made = LLVMBuildLoad2(b, ir->i32, rounds, "");
    LLVMBuildStore(b, LLVMBuildAdd(b, made, us_i32(ir, 1), ""), rounds);
    LLVMValueRef is_due = LLVMBuildICmp(b, LLVMIntUGE, made, LLVMGetOperand(wait, 1), "");
    LLVMBasicBlockRef after = us_begin_if(ir, LLVMBuildAnd(b, LLVMGetOperand(wait, 0), is_due, ""));
    us_call_builtin(ir, US_WAIT, (LLVMValueRef[]){us_const_int(ir->i1, 1), us_i32(ir, 0)});
    LLVMBuildStore(b, us_i32(ir, 0), rounds);
    us_end_if(ir, after);
    LLVMBuildBr(b, LLVMGetInstructionParent(wait));
    us_replace(wait, NULL);
}

static void count_rounds(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    const us_cfg *cfg = us_cfg_of(ir, k->item);
    us_values waits = {0}, counters = {0};
    US_EACH_INSTRUCTION (k->item, in) {
        if (us_builtin_of(in) != US_WAIT)
            continue;
        const us_block *block = us_cfg_block_of(cfg, in);
        if (!block || !block->loop) { /* it was peeled off its loop */
            us_replace(in, NULL);
            continue;
        }
        us_build_before(ir, LLVMGetBasicBlockTerminator(block->loop->header->dominator->llvm));
        LLVMValueRef rounds = us_variable(ir, ir->i32);
        LLVMBuildStore(ir->builder, us_i32(ir, 0), rounds);
        US_PUSH(&ir->arena, waits, in);
        US_PUSH(&ir->arena, counters, rounds);
    }
    for (unsigned i = 0; i < waits.count; i++)
        wait_when_due(ir, waits.at[i], counters.at[i]);
    if (waits.count)
        us_ir_passes(ir, "function(mem2reg)");
}

void us_place_stops(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    count_rounds(k);
    const us_cfg *cfg = us_cfg_of(ir, k->item);
    placer p = {k, ir, US_NEW(&ir->arena, loop_facts, cfg->loops.count),
                US_NEW(&ir->arena, const us_block *, cfg->blocks.count), 0};
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        US_EACH_IN_BLOCK (block->llvm, in) {
            for (const us_loop *loop = block->loop; loop && is_stop(in); loop = loop->parent) {
                p.loops[loop->index].has_stops = true;
                p.loops[loop->index].joins |= loop != block->loop || us_builtin_of(in) != US_WAIT;
            }
            if (block->loop && us_builtin_of(in) == US_WAIT)
                p.loops[block->loop->index].waits = true;
        }
    }
    for (unsigned b = 0; b < cfg->blocks.count; b++) {
        const us_block *block = cfg->blocks.at[b];
        place_join(&p, block);
        US_EACH_IN_BLOCK (block->llvm, in)
            if (!us_map_get(&k->stops, in))
                rewrite(&p, block, in);
        /* A round begins only when the lanes that can have finished the last one. */
        for (const us_loop *loop = block->loop; loop && loop->last == b; loop = loop->parent)
            if (p.loops[loop->index].at_header)
                p.loops[loop->index].at_header->rank = ++p.rank;
    }
}

void us_place_yields(us_cpu_kernel *k)
{
    static const us_stop yield = {.kind = US_STOP_WAIT};
    us_ir *ir = k->ir;
    k->tracked = true;
    count_rounds(k);
    US_EACH_INSTRUCTION (k->item, in) {
        us_build_before(ir, in);
        if (us_builtin_of(in) == US_AWAITED) {
            keep_awaited(k, in);
        } else if (us_builtin_of(in) == US_WAIT) {
            us_map_put(ir, &k->stops,
                       us_call_builtin(ir, US_BARRIER, (LLVMValueRef[]){us_i32(ir, 0)}),
                       (void *)&yield);
            us_replace(in, NULL);
        }
    }
}

LLVMValueRef us_add_turn_plan(const us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    size_t size = sizeof(us_turn_plan) + k->regions.count * sizeof(us_stop);
    us_turn_plan *plan = (us_turn_plan *)US_NEW(&ir->arena, uint32_t, size / sizeof(uint32_t));
    plan->width = k->width;
    plan->region_count = k->regions.count;
    plan->in_step = k->in_step;
    plan->counts_absent = k->variant->checks && !ir->info->may_exit_early;
    for (unsigned i = 1; i < k->regions.count; i++)
        plan->stops[i] = *k->regions.at[i].stop;
    return us_add_data(ir, plan, size, _Alignof(us_turn_plan));
}
