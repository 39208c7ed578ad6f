#include "compiler/cpu/units.h"

#include "compiler/cpu/widen.h"

LLVMValueRef us_saving_at(const us_driver *d, unsigned offset)
{
    return us_byte_offset(d->ir, d->values[US_ITEM_SAVING], us_i64(d->ir, offset));
}

void us_call_at(us_driver *d, LLVMValueRef function, const LLVMValueRef position[3])
{
    for (unsigned i = 0; i < 3; i++) {
        d->values[US_ITEM_LOCAL_ID + i] = position[i];
        d->values[US_ITEM_GLOBAL_ID + i] =
            LLVMBuildAdd(d->ir->builder, d->origin[i], position[i], "");
    }
    LLVMBuildCall2(d->ir->builder, LLVMGlobalGetValueType(function), function, d->values,
                   LLVMCountParams(function), "");
}

static LLVMValueRef unit_end(const us_driver *d, LLVMValueRef start, unsigned length)
{
    return LLVMBuildNUWAdd(d->ir->builder, start, us_i64(d->ir, length), "");
}

/* Runs the unit at `position` one vector at a time, with only the lanes that are in range. */
static void run_parts(us_driver *d, const us_region *region, const LLVMValueRef position[3])
{
    us_ir *ir = d->ir;
    const us_plan *plan = &region->plan;
    unsigned along = plan->axis, across = !along;
    LLVMValueRef at[3] = {position[0], position[1], position[2]};
    us_counted_loop loops[2];
    for (unsigned i = 2; i--;) {
        unsigned dimension = i ? across : along, step = i ? 1 : plan->width;
        if (plan->jam[i] == 1)
            continue;
        LLVMValueRef end = unit_end(d, position[dimension], step * plan->jam[i]);
        loops[i] = us_begin_loop(ir, position[dimension],
                                 us_build_op(ir, US_OP_UMIN, end, d->end[dimension]), step);
        at[dimension] = loops[i].counter;
    }
    /* In 32 bits, so that the lanes take few registers. */
    LLVMValueRef bounds[2] = {d->begin[along], d->end[along]},
                 lanes = us_lane_numbers(ir, ir->i32, plan->width);
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef count = us_intrinsic(ir, "llvm.usub.sat", US_VALUES(bounds[i], at[along]));
        count = LLVMBuildTrunc(
            ir->builder, us_build_op(ir, US_OP_UMIN, count, us_i64(ir, plan->width)), ir->i32, "");
        bounds[i] = LLVMBuildICmp(ir->builder, i ? LLVMIntULT : LLVMIntUGE, lanes,
                                  us_splat(ir, count, plan->width), "");
    }
    d->values[US_ITEM_MASK] = LLVMBuildAnd(ir->builder, bounds[0], bounds[1], "");
    us_call_at(d, region->part, at);
    for (unsigned i = 0; i < 2; i++)
        if (plan->jam[i] > 1)
            us_end_loop(ir, &loops[i]);
}

/* How many items along the axis, from `position` on, can run as whole units. */
static LLVMValueRef whole_run(us_driver *d, const us_region *region, const LLVMValueRef position[3])
{
    us_ir *ir = d->ir;
    LLVMBuilderRef b = ir->builder;
    const us_plan *plan = &region->plan;
    unsigned along = plan->axis, across = !along;
    LLVMValueRef unit = us_i64(ir, (int64_t)plan->width * plan->jam[0]),
                 allowed = us_saving_at(d, US_SAVED_RUN);
    LLVMValueRef inside = LLVMBuildICmp(b, LLVMIntUGE, position[along], d->begin[along], "");
    if (plan->jam[1] > 1)
        inside =
            LLVMBuildAnd(b, inside,
                         LLVMBuildICmp(b, LLVMIntULE, unit_end(d, position[across], plan->jam[1]),
                                       d->end[across], ""),
                         "");
    LLVMValueRef run = LLVMBuildSelect(
        b, inside, LLVMBuildSub(b, d->end[along], position[along], ""), us_i64(ir, 0), "");
    if (region->guard) {
        LLVMBuildStore(b, run, allowed);
        LLVMBasicBlockRef after = us_begin_if(ir, LLVMBuildICmp(b, LLVMIntUGE, run, unit, ""));
        us_call_at(d, region->guard, position);
        us_end_if(ir, after);
        run = LLVMBuildLoad2(b, ir->i64, allowed, "");
    }
    return LLVMBuildMul(b, LLVMBuildUDiv(b, run, unit, ""), unit, "");
}

static void run_units(us_driver *d, const us_region *region, LLVMValueRef position[3],
                      LLVMValueRef end)
{
    const us_plan *plan = &region->plan;
    us_counted_loop loop =
        us_begin_loop(d->ir, position[plan->axis], end, (uint64_t)plan->width * plan->jam[0]);
    position[plan->axis] = loop.counter;
    if (region->whole)
        us_call_at(d, region->whole, position);
    else
        run_parts(d, region, position);
    us_end_loop(d->ir, &loop);
}

/* Alternates between runs of whole units, which take no test, and single units in parts. */
static void run_mixed_row(us_driver *d, const us_region *region, LLVMValueRef position[3])
{
    us_ir *ir = d->ir;
    LLVMBuilderRef b = ir->builder;
    const us_plan *plan = &region->plan;
    LLVMValueRef next = us_variable(ir, ir->i64);
    LLVMBuildStore(b, position[plan->axis], next);
    LLVMBasicBlockRef again = us_new_block(ir);
    LLVMBuildBr(b, again);
    LLVMPositionBuilderAtEnd(b, again);

    LLVMValueRef start = position[plan->axis] = LLVMBuildLoad2(b, ir->i64, next, "");
    LLVMValueRef run = whole_run(d, region, position), end = LLVMBuildNUWAdd(b, start, run, "");
    LLVMBasicBlockRef from = LLVMGetInsertBlock(b),
                      pending = us_begin_if(ir, LLVMBuildIsNull(b, run, ""));
    us_mark_likely(ir, LLVMGetBasicBlockTerminator(from), false);
    run_parts(d, region, position);
    LLVMBuildStore(b, unit_end(d, start, plan->width * plan->jam[0]), next);
    pending = us_begin_else(ir, pending);
    run_units(d, region, position, end);
    LLVMBuildStore(b, end, next);
    us_end_if(ir, pending);

    LLVMValueRef more =
        LLVMBuildICmp(b, LLVMIntULT, LLVMBuildLoad2(b, ir->i64, next, ""), d->end[plan->axis], "");
    LLVMBasicBlockRef done = us_new_block(ir);
    LLVMBuildCondBr(b, more, again, done);
    LLVMPositionBuilderAtEnd(b, done);
}

void us_run_region(us_driver *d, const us_region *region)
{
    us_ir *ir = d->ir;
    const us_plan *plan = &region->plan;
    if (region->first_alone) {
        us_call_at(d, region->whole, d->begin);
        return;
    }
    unsigned along = plan->axis, across = !along;
    us_counted_loop planes = us_begin_loop(ir, d->begin[2], d->end[2], 1);
    us_counted_loop rows = us_begin_loop(ir, d->begin[across], d->end[across], plan->jam[1]);
    LLVMValueRef position[3] = {[2] = planes.counter};
    position[across] = rows.counter;
    /* Shapes rely on vectors starting at multiples of the width. */
    position[along] =
        LLVMBuildAnd(ir->builder, d->begin[along], us_i64(ir, -(int64_t)plan->width), "");
    if (region->whole && region->part)
        run_mixed_row(d, region, position);
    else
        run_units(d, region, position, d->end[along]);
    us_end_loop(ir, &rows);
    us_end_loop(ir, &planes);
}
