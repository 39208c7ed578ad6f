/* driver.c: the entry point, which loops over groups and their regions. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/units.h"
#include "compiler/cpu/widen.h"
#include "compiler/ir/build.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <stddef.h>

enum { ARGS, GRID, BOX, WORKER };
enum { BLOCK_ALIGNMENT = US_LOCAL_ALIGN, MAX_STACK_SCRATCH = 16 << 10 };

static LLVMValueRef field(us_ir *ir, unsigned parameter, size_t offset, LLVMTypeRef type)
{
    LLVMValueRef address =
        us_byte_offset(ir, us_item_parameter_here(ir, parameter), us_i64(ir, (int64_t)offset));
    LLVMValueRef value = LLVMBuildLoad2(ir->builder, type, address, "");
    return type == ir->i32 ? LLVMBuildZExt(ir->builder, value, ir->i64, "") : value;
}

static LLVMValueRef add(const us_driver *d, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildAdd(d->ir->builder, a, b, "");
}

static LLVMValueRef multiply(const us_driver *d, LLVMValueRef a, LLVMValueRef b)
{
    return LLVMBuildMul(d->ir->builder, a, b, "");
}

static LLVMValueRef stack_block(const us_driver *d, uint64_t bytes)
{
    LLVMValueRef block = us_variable(d->ir, LLVMArrayType2(d->ir->i8, bytes));
    LLVMSetAlignment(block, BLOCK_ALIGNMENT);
    return block;
}

static void load_launch(us_driver *d)
{
    us_ir *ir = d->ir;
    const us_specialization *known = &d->k->variant->known;
    LLVMValueRef *v = d->values;
    v[US_ITEM_ARGS] = us_item_parameter_here(ir, (us_item_parameter)ARGS);
    v[US_ITEM_LOCAL] = field(ir, WORKER, offsetof(us_cpu_worker, local), ir->ptr);
    v[US_ITEM_SCRATCH] = field(ir, WORKER, offsetof(us_cpu_worker, scratch), ir->ptr);
    v[US_ITEM_CONTEXT] = field(ir, WORKER, offsetof(us_cpu_worker, context), ir->ptr);
    v[US_ITEM_LOCAL_BYTES] = field(ir, WORKER, offsetof(us_cpu_worker, local_bytes), ir->i64);
    v[US_ITEM_SCRATCH_BYTES] = field(ir, WORKER, offsetof(us_cpu_worker, scratch_bytes), ir->i64);
    v[US_ITEM_COOPERATIVE] = field(ir, WORKER, offsetof(us_cpu_worker, cooperative), ir->i64);
    v[US_ITEM_VARIABLES] = field(ir, GRID, offsetof(us_cpu_grid, variables), ir->ptr);
    v[US_ITEM_DIMENSIONS] = field(ir, GRID, offsetof(us_cpu_grid, range.dimensions), ir->i32);
    v[US_ITEM_SAVED] = stack_block(d, d->k->saved_bytes);
    v[US_ITEM_SAVING] = stack_block(d, d->k->saved_bytes);
    v[US_ITEM_SLOT] = us_i64(ir, 0);
    d->items = us_i64(ir, 1);
    for (size_t i = 0; i < 3; i++) {
        v[US_ITEM_GLOBAL_SIZE + i] =
            field(ir, GRID, offsetof(us_cpu_grid, range.global_size) + 8 * i, ir->i64);
        v[US_ITEM_GROUP_COUNT + i] =
            field(ir, GRID, offsetof(us_cpu_grid, group_count) + 8 * i, ir->i64);
        v[US_ITEM_GLOBAL_OFFSET + i] =
            known->facts & US_FACT_NO_OFFSET
                ? us_i64(ir, 0)
                : field(ir, GRID, offsetof(us_cpu_grid, range.global_offset) + 8 * i, ir->i64);
        v[US_ITEM_LOCAL_SIZE + i] =
            known->local_size[i]
                ? us_i64(ir, known->local_size[i])
                : field(ir, GRID, offsetof(us_cpu_grid, range.local_size) + 4 * i, ir->i32);
        v[US_ITEM_GROUP_ID + i] = us_i64(ir, 0);
        d->items = multiply(d, d->items, v[US_ITEM_LOCAL_SIZE + i]);
    }
}

/* Folds the next regions of all items: the earliest of them, or how many equal `wanted`. */
static LLVMValueRef poll_items(const us_driver *d, LLVMValueRef wanted)
{
    us_ir *ir = d->ir;
    LLVMBuilderRef b = ir->builder;
    us_op op = wanted ? US_OP_ADD : US_OP_UMIN;
    LLVMTypeRef type = wanted ? ir->i32 : ir->i16;
    LLVMValueRef total = us_variable(ir, type);
    LLVMValueRef array = us_scratch_array(ir, d->values[US_ITEM_SCRATCH], d->values[US_ITEM_SLOTS],
                                          d->k->next_region_offset);
    LLVMBuildStore(b, us_op_identity(op, type), total);
    us_counted_loop loop = us_begin_loop(ir, us_i64(ir, 0), d->items, 1);
    LLVMValueRef next =
        LLVMBuildLoad2(b, ir->i16, LLVMBuildGEP2(b, ir->i16, array, &loop.counter, 1, ""), "");
    if (wanted)
        next = LLVMBuildZExt(b, LLVMBuildICmp(b, LLVMIntEQ, next, wanted, ""), type, "");
    LLVMBuildStore(b, us_build_op(ir, op, LLVMBuildLoad2(b, type, total, ""), next), total);
    us_end_loop(ir, &loop);
    return LLVMBuildLoad2(b, type, total, "");
}

static void report_divergence(const us_driver *d, LLVMValueRef site, LLVMValueRef arrived)
{
    const LLVMValueRef *group = &d->values[US_ITEM_GROUP_ID];
    us_call(d->ir, "us_host_barrier_divergence", d->ir->none,
            US_VALUES(d->values[US_ITEM_CONTEXT], site, arrived, group[0], group[1], group[2]));
}

static void check_arrival(us_driver *d, unsigned index)
{
    us_ir *ir = d->ir;
    LLVMValueRef arrived = poll_items(d, us_const_int(ir->i16, index));
    LLVMBasicBlockRef after = us_begin_if(
        ir, LLVMBuildICmp(ir->builder, LLVMIntNE, LLVMBuildZExt(ir->builder, arrived, ir->i64, ""),
                          d->items, ""));
    report_divergence(d, us_i32(ir, d->k->regions.at[index].site), arrived);
    us_end_if(ir, after);
}

static void go_on(us_driver *d, const us_region *region, LLVMBasicBlockRef *starts)
{
    us_ir *ir = d->ir;
    if (!region->exits.count) {
        LLVMBuildBr(ir->builder, starts[d->k->regions.count]);
        return;
    }
    LLVMValueRef next =
        LLVMBuildLoad2(ir->builder, ir->i16, us_saving_at(d, US_SAVED_NEXT_REGION), "");
    LLVMValueRef choice =
        LLVMBuildSwitch(ir->builder, next, starts[region->exits.at[0]], region->exits.count);
    for (unsigned i = 1; i < region->exits.count; i++)
        LLVMAddCase(choice, us_const_int(ir->i16, region->exits.at[i]),
                    starts[region->exits.at[i]]);
}

static void restart(const us_driver *d, const us_accumulator *sum, bool has_result)
{
    us_ir *ir = d->ir;
    if (!sum->by_parts) {
        LLVMBuildStore(ir->builder, us_op_identity(sum->op, sum->type),
                       us_saving_at(d, sum->total));
        return;
    }
    LLVMTypeRef type = LLVMVectorType(sum->type, US_PARTIALS);
    LLVMValueRef partials =
        us_scratch_array(ir, d->values[US_ITEM_SCRATCH], d->values[US_ITEM_SLOTS], sum->partials);
    if (has_result)
        LLVMBuildStore(
            ir->builder,
            us_reduce_lanes(ir, LLVMBuildLoad2(ir->builder, type, partials, ""), sum->op),
            us_saving_at(d, sum->total));
    LLVMBuildStore(ir->builder, us_op_identity(sum->op, type), partials);
}

static void pass_barrier(us_driver *d)
{
    us_ir *ir = d->ir;
    LLVMBuildMemCpy(ir->builder, d->values[US_ITEM_SAVED], BLOCK_ALIGNMENT,
                    d->values[US_ITEM_SAVING], BLOCK_ALIGNMENT, us_i64(ir, d->k->saved_bytes));
    if (d->k->announces)
        us_call(ir, US_CHECK_BARRIER, ir->none, &d->values[US_ITEM_CONTEXT], 1);
}

/* Runs the items that have yielded, over and over, until each is at a barrier or has ended. */
static void resume_items(us_driver *d, LLVMBasicBlockRef end)
{
    us_ir *ir = d->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef any = us_variable(ir, ir->i1), is_first = us_variable(ir, ir->i32);
    LLVMBasicBlockRef done = us_new_block(ir), sweep = us_new_block(ir);
    LLVMBuildStore(b, us_i32(ir, 1), is_first);
    LLVMBuildBr(b, sweep);
    LLVMPositionBuilderAtEnd(b, sweep);
    LLVMBuildStore(b, us_const_int(ir->i1, 0), any);
    for (unsigned i = 1; i < d->k->regions.count; i++) {
        if (!d->k->regions.at[i].stop)
            continue;
        LLVMBasicBlockRef after =
            us_begin_if(ir, LLVMBuildIsNotNull(b, poll_items(d, us_const_int(ir->i16, i)), ""));
        us_run_region(d, &d->k->regions.at[i]);
        LLVMBuildStore(b, us_const_int(ir->i1, 1), any);
        us_end_if(ir, after);
    }
    LLVMBasicBlockRef again = us_new_block(ir);
    LLVMBuildCondBr(b, LLVMBuildLoad2(b, ir->i1, any, ""), again, done);
    LLVMPositionBuilderAtEnd(b, again);
    LLVMValueRef goes_on =
        us_call(ir, "us_host_end_sweep", ir->i32,
                US_VALUES(d->values[US_ITEM_SCRATCH], d->values[US_ITEM_SCRATCH_BYTES],
                          LLVMBuildLoad2(b, ir->i32, is_first, "")));
    LLVMBuildStore(b, us_i32(ir, 0), is_first);
    LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, goes_on, ""), sweep, end);
    LLVMPositionBuilderAtEnd(b, done);
}

static void run_group(us_driver *d)
{
    us_ir *ir = d->ir;
    const us_cpu_kernel *k = d->k;
    unsigned count = k->regions.count;
    LLVMBasicBlockRef *starts = US_NEW(&ir->arena, LLVMBasicBlockRef, count + 1);
    for (unsigned i = count + 1; i--;)
        starts[i] = us_new_block(ir);
    LLVMBasicBlockRef poll = k->tracked ? us_new_block(ir) : NULL;
    LLVMBuildBr(ir->builder, starts[0]);
    for (unsigned i = 0; i < count; i++) {
        LLVMPositionBuilderAtEnd(ir->builder, starts[i]);
        if (k->regions.at[i].stop) { /* resume_items leaves none here */
            LLVMBuildUnreachable(ir->builder);
            continue;
        }
        if (i && k->tracked && k->variant->checks && !ir->info->may_exit_early)
            check_arrival(d, i);
        for (unsigned a = 0; a < k->accumulators.count; a++)
            if (i == 0 || k->accumulators.at[a].region == i)
                restart(d, &k->accumulators.at[a], i != 0);
        if (i)
            pass_barrier(d);
        us_run_region(d, &k->regions.at[i]);
        if (poll)
            LLVMBuildBr(ir->builder, poll);
        else
            go_on(d, &k->regions.at[i], starts);
    }
    if (poll) {
        LLVMPositionBuilderAtEnd(ir->builder, poll);
        if (k->yields)
            resume_items(d, starts[count]);
        LLVMValueRef choice =
            LLVMBuildSwitch(ir->builder, poll_items(d, NULL), starts[count], count);
        for (unsigned i = 1; i < count; i++)
            LLVMAddCase(choice, us_const_int(ir->i16, i), starts[i]);
    }
    LLVMPositionBuilderAtEnd(ir->builder, starts[count]);
}

static LLVMValueRef turn_field(us_ir *ir, LLVMValueRef turns, size_t offset, LLVMTypeRef type)
{
    return LLVMBuildLoad2(ir->builder, type, us_byte_offset(ir, turns, us_i64(ir, (int64_t)offset)),
                          "");
}

static void run_turn(us_driver *d, const us_region *region, LLVMValueRef turns)
{
    us_ir *ir = d->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMValueRef position[3], rest = turn_field(ir, turns, offsetof(us_turns, first), ir->i64);
    for (unsigned i = 0; i < 2; i++) {
        position[i] = d->k->linear && !i ? rest : LLVMBuildURem(b, rest, d->end[i], "");
        rest = d->k->linear ? us_i64(ir, 0) : LLVMBuildUDiv(b, rest, d->end[i], "");
    }
    position[2] = rest;
    LLVMValueRef lanes =
        LLVMBuildTrunc(b, turn_field(ir, turns, offsetof(us_turns, lanes), ir->i32),
                       LLVMIntTypeInContext(ir->context, d->k->width), "");
    d->values[US_ITEM_MASK] = LLVMBuildBitCast(b, lanes, LLVMVectorType(ir->i1, d->k->width), "");
    us_call_at(d, region->part, position);
}

static void begin_case(us_ir *ir, LLVMValueRef choice, int number)
{
    LLVMBasicBlockRef block = us_new_block(ir);
    LLVMAddCase(choice, us_i32(ir, number), block);
    LLVMPositionBuilderAtEnd(ir->builder, block);
}

static void run_group_in_turns(us_driver *d)
{
    us_ir *ir = d->ir;
    const us_cpu_kernel *k = d->k;
    LLVMValueRef turns = stack_block(d, sizeof(us_turns)), *v = d->values;
    for (unsigned a = 0; a < k->accumulators.count; a++)
        restart(d, &k->accumulators.at[a], false);
    us_call(ir, "us_host_begin_turns", ir->none,
            US_VALUES(turns, us_add_turn_plan(k), v[US_ITEM_SCRATCH], v[US_ITEM_SCRATCH_BYTES],
                      v[US_ITEM_SLOTS], d->items));
    LLVMBasicBlockRef end = us_new_block(ir), next = us_new_block(ir);
    LLVMBuildBr(ir->builder, next);
    LLVMPositionBuilderAtEnd(ir->builder, next);
    LLVMValueRef choice = LLVMBuildSwitch(
        ir->builder, us_call(ir, "us_host_next_turn", ir->i32, &turns, 1), end, k->regions.count);
    for (unsigned i = 0; i < k->regions.count; i++) {
        begin_case(ir, choice, (int)i);
        run_turn(d, &k->regions.at[i], turns);
        LLVMBuildBr(ir->builder, next);
    }

    begin_case(ir, choice, US_TURN_DIVERGED);
    if (k->variant->checks)
        report_divergence(d, turn_field(ir, turns, offsetof(us_turns, site), ir->i32),
                          turn_field(ir, turns, offsetof(us_turns, arrived), ir->i32));
    LLVMBuildBr(ir->builder, next);

    begin_case(ir, choice, US_TURN_PASSED);
    for (unsigned a = 0; a < k->accumulators.count; a++)
        restart(d, &k->accumulators.at[a], true);
    pass_barrier(d);
    LLVMBuildBr(ir->builder, next);
    LLVMPositionBuilderAtEnd(ir->builder, end);
}

static void announce_group(us_driver *d)
{
    us_ir *ir = d->ir;
    LLVMValueRef *v = d->values, group = v[US_ITEM_GROUP_ID + 2];
    for (unsigned i = 2; i--;)
        group = add(d, multiply(d, group, v[US_ITEM_GROUP_COUNT + i]), v[US_ITEM_GROUP_ID + i]);
    us_call(ir, US_CHECK_GROUP, ir->none,
            US_VALUES(v[US_ITEM_CONTEXT], group, us_i32(ir, d->k->variant->sub_group_size)));
}

static void run_groups(us_driver *d, const LLVMValueRef begin[3], const LLVMValueRef end[3])
{
    us_ir *ir = d->ir;
    us_counted_loop loops[3];
    for (unsigned i = 3; i--;) {
        LLVMValueRef size = d->values[US_ITEM_LOCAL_SIZE + i];
        loops[i] = us_begin_loop(ir, begin[i], end[i], 1);
        d->values[US_ITEM_GROUP_ID + i] = loops[i].counter;
        d->origin[i] =
            add(d, multiply(d, loops[i].counter, size), d->values[US_ITEM_GLOBAL_OFFSET + i]);
        d->begin[i] = us_i64(ir, 0);
        d->end[i] = !d->k->linear ? size : i ? us_i64(ir, 1) : d->items;
    }
    if (d->k->announces)
        announce_group(d);
    (d->k->independent ? run_group_in_turns : run_group)(d);
    for (unsigned i = 0; i < 3; i++)
        us_end_loop(ir, &loops[i]);
}

static void size_scratch(us_driver *d)
{
    us_cpu_kernel *k = d->k;
    const us_plan *plan = &k->regions.at[0].plan;
    uint64_t unit = (uint64_t)plan->width * plan->jam[0] * plan->jam[1];
    k->traits.unit[plan->axis] = (uint64_t)plan->width * plan->jam[0];
    k->traits.unit[!plan->axis] = plan->jam[1];
    d->values[US_ITEM_SLOTS] =
        k->has_barriers
            ? LLVMBuildAnd(d->ir->builder, add(d, d->items, us_i64(d->ir, US_SLOT_MULTIPLE - 1)),
                           us_i64(d->ir, -US_SLOT_MULTIPLE), "")
            : us_i64(d->ir, (int64_t)unit);
    LLVMValueRef slots = LLVMIsAConstantInt(d->values[US_ITEM_SLOTS]);
    uint64_t bytes = slots ? k->slot_bytes * LLVMConstIntGetZExtValue(slots) : 0;
    if (!slots || bytes > MAX_STACK_SCRATCH || k->variant->checks) {
        k->traits.scratch_fixed = bytes;
        k->traits.scratch_per_item = slots ? 0 : k->slot_bytes;
        return;
    }
    /* On the stack, LLVM knows that nothing else touches it, and may keep it in registers. */
    d->values[US_ITEM_SCRATCH] = stack_block(d, bytes);
    d->values[US_ITEM_SCRATCH_BYTES] = us_i64(d->ir, (int64_t)bytes);
}

static LLVMValueRef add_entry(const us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    LLVMTypeRef parameters[] = {ir->ptr, ir->ptr, ir->ptr, ir->ptr};
    LLVMValueRef entry =
        LLVMAddFunction(ir->module, US_CPU_ENTRY,
                        LLVMFunctionType(ir->none, parameters, US_COUNT(parameters), false));
    us_add_attribute(ir, entry, LLVMAttributeFunctionIndex, "nounwind", 0);
    us_describe_arguments(ir, entry);
    /* Without these, Intel's processors get halves of 512-bit vectors. */
    const char *bits = us_text(ir, "%u", k->target.vector_bits);
    LLVMAddTargetDependentFunctionAttr(entry, "min-legal-vector-width", bits);
    LLVMAddTargetDependentFunctionAttr(entry, "prefer-vector-width", bits);
    return entry;
}

LLVMValueRef us_build_driver(us_cpu_kernel *k)
{
    us_ir *ir = k->ir;
    LLVMValueRef entry = add_entry(k), begin[3], end[3];
    LLVMPositionBuilderAtEnd(ir->builder, LLVMAppendBasicBlockInContext(ir->context, entry, ""));
    LLVMSetCurrentDebugLocation2(ir->builder, NULL);
    us_driver d = {.k = k, .ir = ir};
    load_launch(&d);
    size_scratch(&d);
    for (size_t i = 0; i < 3; i++) {
        d.begin[i] = begin[i] = field(ir, BOX, offsetof(us_cpu_box, begin) + 8 * i, ir->i64);
        d.end[i] = end[i] = field(ir, BOX, offsetof(us_cpu_box, end) + 8 * i, ir->i64);
        d.origin[i] = d.values[US_ITEM_GLOBAL_OFFSET + i];
    }
    if (k->traits.flat)
        us_run_region(&d, &k->regions.at[0]);
    else
        run_groups(&d, begin, end);
    if (k->streams)
        LLVMBuildFence(ir->builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
    LLVMBuildRetVoid(ir->builder);
    return entry;
}

LLVMValueRef us_driver_local_memory(const us_ir *ir, LLVMValueRef entry)
{
    US_EACH_IN_BLOCK (LLVMGetEntryBasicBlock(entry), in) {
        int64_t offset;
        if (us_opcode(in) == LLVMLoad &&
            us_strip_offset(ir, LLVMGetOperand(in, 0), &offset) == LLVMGetParam(entry, WORKER) &&
            offset == offsetof(us_cpu_worker, local))
            return in;
    }
    return NULL;
}
