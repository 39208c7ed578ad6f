/* widen_across.c: operations that combine lanes. Inactive lanes take part with the identity. */
#include "compiler/cpu/widen.h"
#include "compiler/ir/clone.h"

static LLVMValueRef active_values(const us_widener *w, const us_site *site, unsigned operand,
                                  us_op op)
{
    LLVMValueRef values = us_wide(w, LLVMGetOperand(site->in, operand), site->copy);
    return us_blend(w, site->mask, values, us_op_identity(op, LLVMTypeOf(values)));
}

static int offset_by(int lane, int distance)
{
    return lane + distance;
}

LLVMValueRef us_reduce_lanes(us_ir *ir, LLVMValueRef values, us_op op)
{
    for (unsigned half = LLVMGetVectorSize(LLVMTypeOf(values)) / 2; half; half /= 2)
        values = us_build_op(ir, op, us_permute(ir, values, NULL, half, offset_by, 0),
                             us_permute(ir, values, NULL, half, offset_by, (int)half));
    return LLVMBuildExtractElement(ir->builder, values, us_i32(ir, 0), "");
}

static LLVMValueRef shift_up(const us_widener *w, LLVMValueRef values, us_op op, unsigned distance)
{
    return us_permute(w->ir, us_op_identity(op, LLVMTypeOf(values)), values, w->width, offset_by,
                      (int)(w->width - distance));
}

static LLVMValueRef scan(const us_widener *w, LLVMValueRef values, us_op op, us_fold fold)
{
    for (unsigned distance = 1; distance < w->width; distance *= 2)
        values = us_build_op(w->ir, op, shift_up(w, values, op, distance), values);
    return fold == US_FOLD_EXCLUSIVE ? shift_up(w, values, op, 1) : values;
}

static LLVMValueRef shuffle(const us_widener *w, const us_site *site)
{
    bool uniform = us_shape_of(w->shapes, site->in).kind == US_SHAPE_EXACT;
    return us_pick_lanes(
        w, us_wide(w, LLVMGetOperand(site->in, 0), site->copy),
        (uniform ? us_as_built : us_wide)(w, LLVMGetOperand(site->in, 1), site->copy));
}

LLVMValueRef us_widen_sub_group(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    switch (us_builtin_of(site->in)) {
    case US_SUB_GROUP_SHUFFLE: return shuffle(w, site);
    case US_SUB_GROUP_BALLOT:
        return LLVMBuildZExtOrBitCast(
            ir->builder, us_mask_bits(w, active_values(w, site, 0, US_OP_OR)), ir->i32, "");
    case US_SUB_GROUP_FOLD: {
        us_op op = us_constant_operand(site->in, 1);
        us_fold fold = us_constant_operand(site->in, 2);
        LLVMValueRef values = active_values(w, site, 0, op);
        return fold == US_FOLD_REDUCE ? us_reduce_lanes(ir, values, op) : scan(w, values, op, fold);
    }
    case US_SUB_GROUP_BARRIER: return NULL; /* lanes are in lockstep */
    default:
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s: %s has no form on the CPU", ir->info->name,
                   us_callee_name(site->in));
    }
}

static bool order_matters(LLVMValueRef in, us_op op)
{
    return us_is_float(LLVMTypeOf(in)) && (op == US_OP_ADD || op == US_OP_MUL);
}

/* Applies operand 1 of each active lane in turn to *total, and returns what each lane found. */
static LLVMValueRef apply_lanes(const us_widener *w, const us_site *site, us_op op,
                                LLVMValueRef *total)
{
    us_ir *ir = w->ir;
    if (!order_matters(site->in, op)) {
        LLVMValueRef values = active_values(w, site, 1, op);
        LLVMValueRef found = us_build_op(ir, op, us_splat(ir, *total, w->width),
                                         scan(w, values, op, US_FOLD_EXCLUSIVE));
        *total = us_build_op(ir, op, *total, us_reduce_lanes(ir, values, op));
        return found;
    }
    LLVMValueRef values = us_wide(w, LLVMGetOperand(site->in, 1), site->copy);
    LLVMValueRef found = LLVMGetPoison(LLVMTypeOf(values));
    /* Adding -0 changes no number, not even -0. */
    values = us_blend(w, site->mask, values,
                      us_const_real(LLVMTypeOf(values), op == US_OP_ADD ? -0.0 : 1));
    for (unsigned i = 0; i < w->width; i++) {
        found = us_with_lane(w, found, us_i32(ir, i), *total);
        *total = us_build_op(ir, op, *total,
                             LLVMBuildExtractElement(ir->builder, values, us_i32(ir, i), ""));
    }
    return found;
}

static LLVMValueRef update_plainly(const us_widener *w, const us_site *site, us_op op,
                                   LLVMValueRef address)
{
    LLVMValueRef total = LLVMBuildLoad2(w->ir->builder, LLVMTypeOf(site->in), address, "");
    LLVMValueRef found = apply_lanes(w, site, op, &total);
    LLVMBuildStore(w->ir->builder, total, address);
    return found;
}

static LLVMValueRef update_by_exchange(const us_widener *w, const us_site *site, us_op op,
                                       LLVMValueRef address)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMTypeRef type = LLVMTypeOf(site->in);
    LLVMTypeRef bits = LLVMIntTypeInContext(ir->context, 8 * us_size_of(ir, type));
    LLVMBasicBlockRef done = us_new_block(ir), again = us_new_block(ir);
    us_end_if(ir, again);
    LLVMValueRef old = LLVMBuildLoad2(b, bits, address, "");
    LLVMSetOrdering(old, LLVMAtomicOrderingMonotonic);
    LLVMValueRef total = LLVMBuildBitCast(b, old, type, ""),
                 found = apply_lanes(w, site, op, &total);
    LLVMValueRef exchange =
        LLVMBuildAtomicCmpXchg(b, address, old, LLVMBuildBitCast(b, total, bits, ""),
                               LLVMGetOrdering(site->in), LLVMAtomicOrderingMonotonic, false);
    LLVMBuildCondBr(b, LLVMBuildExtractValue(b, exchange, 1, ""), done, again);
    LLVMPositionBuilderAtEnd(b, done);
    return found;
}

static LLVMValueRef update_once(const us_widener *w, const us_site *site, us_op op,
                                LLVMValueRef address)
{
    us_ir *ir = w->ir;
    LLVMValueRef values = active_values(w, site, 1, op), total = us_reduce_lanes(ir, values, op);
    LLVMValueRef atomic = us_clone_instruction(ir, site->in);
    LLVMSetOperand(atomic, 0, address);
    LLVMSetOperand(atomic, 1, total);
    return us_build_op(ir, op, us_splat(ir, atomic, w->width),
                       scan(w, values, op, US_FOLD_EXCLUSIVE));
}

static bool has_element_per_lane(const us_widener *w, const us_site *site)
{
    us_shape shape = us_shape_of(w->shapes, LLVMGetOperand(site->in, 0));
    return shape.kind <= US_SHAPE_ADDRESS &&
           shape.stride == (int64_t)us_size_of(w->ir, LLVMTypeOf(site->in));
}

/* This thread owns the memory, also that of inactive lanes. */
static LLVMValueRef update_each(const us_widener *w, const us_site *site, us_op op)
{
    us_ir *ir = w->ir;
    LLVMValueRef values = us_wide(w, LLVMGetOperand(site->in, 1), site->copy);
    LLVMValueRef address = us_base(w, site, LLVMGetOperand(site->in, 0));
    LLVMValueRef old = LLVMBuildLoad2(ir->builder, LLVMTypeOf(values), address, "");
    LLVMValueRef updated = us_blend(w, site->mask, us_build_op(ir, op, old, values), old);
    LLVMSetAlignment(old, 1);
    LLVMSetAlignment(LLVMBuildStore(ir->builder, updated, address), 1);
    return old;
}

LLVMValueRef us_widen_accumulate(const us_widener *w, const us_site *site)
{
    us_op op = us_constant_operand(site->in, 2);
    LLVMValueRef pointer = LLVMGetOperand(site->in, 0);
    us_shape shape = us_shape_of(w->shapes, pointer);
    if (us_is_uniform(shape))
        return update_plainly(w, site, op, us_as_built(w, pointer, site->copy));
    return shape.kind == US_SHAPE_EXACT && has_element_per_lane(w, site)
               ? update_each(w, site, op)
               : us_widen_by_lane(w, site);
}

LLVMValueRef us_widen_atomic(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMValueRef pointer = LLVMGetOperand(site->in, 0);
    us_shape shape = us_shape_of(w->shapes, pointer);
    bool owned = LLVMIsAtomicSingleThread(site->in);
    us_op op;
    if (!us_atomic_op(site->in, &op))
        return us_widen_by_lane(w, site);
    if (owned && site->full && has_element_per_lane(w, site))
        return update_each(w, site, op);
    if (!us_is_uniform(shape))
        return us_widen_by_lane(w, site);

    LLVMTypeRef type = us_wide_type(w, LLVMTypeOf(site->in));
    LLVMValueRef result = us_variable(ir, type), address = us_as_built(w, pointer, site->copy);
    LLVMBuildStore(ir->builder, LLVMConstNull(type), result);
    LLVMBasicBlockRef after = us_begin_if_reached(w, site);
    LLVMValueRef found = owned               ? update_plainly(w, site, op, address)
                         : us_is_float(type) ? update_by_exchange(w, site, op, address)
                                             : update_once(w, site, op, address);
    LLVMBuildStore(ir->builder, found, result);
    us_end_if(ir, after);
    return LLVMBuildLoad2(ir->builder, type, result, "");
}
