/* widen_guard.c: tests a term of a guard, with scalars where the lanes follow a stride.
 *
 *   before:  require x < n      after:  x <= x + 63 && x + 63 < n */
#include "compiler/cpu/widen.h"

static LLVMValueRef compare(const us_widener *w, LLVMIntPredicate predicate,
                            const LLVMValueRef sides[2])
{
    return LLVMBuildICmp(w->ir->builder, predicate, sides[0], sides[1], "");
}

/* Whether the comparison holds for all values of operand `side` from ends[0] up to ends[1]. */
static LLVMValueRef holds_between(const us_widener *w, LLVMIntPredicate predicate, unsigned side,
                                  const LLVMValueRef ends[2], LLVMValueRef bound)
{
    LLVMBuilderRef b = w->ir->builder;
    if (predicate == LLVMIntNE)
        return LLVMBuildICmp(b, LLVMIntUGT, LLVMBuildSub(b, bound, ends[0], ""),
                             LLVMBuildSub(b, ends[1], ends[0], ""), "");
    LLVMValueRef sides[2] = {bound, bound};
    sides[side] = ends[us_is_less(predicate) != side];
    return LLVMBuildAnd(b, compare(w, predicate, sides),
                        compare(w, predicate >= LLVMIntSGT ? LLVMIntSLE : LLVMIntULE, ends), "");
}

/* NULL if the term needs a look at each lane. */
static LLVMValueRef test_at_ends(const us_widener *w, LLVMValueRef term, unsigned copy)
{
    enum { MAX_STRIDE = 1 << 16 };
    if (us_opcode(term) != LLVMICmp || LLVMGetICmpPredicate(term) == LLVMIntEQ)
        return NULL;
    unsigned side = us_is_uniform(us_shape_of(w->shapes, LLVMGetOperand(term, 0)));
    LLVMValueRef value = LLVMGetOperand(term, side), bound = LLVMGetOperand(term, !side);
    us_shape shape = us_shape_of(w->shapes, value), limit = us_shape_of(w->shapes, bound);
    if (shape.kind != US_SHAPE_EXACT || !us_is_uniform(limit) || shape.stride < -MAX_STRIDE ||
        shape.stride > MAX_STRIDE ||
        (LLVMTypeOf(value) != w->ir->i32 && LLVMTypeOf(value) != w->ir->i64))
        return NULL;

    unsigned vectors = shape.breaks || limit.ids & US_ALONG ? 1 : w->shapes->plan.jam[0];
    if (copy % vectors)
        return LLVMConstAllOnes(w->ir->i1); /* the first copy of the row speaks for it */
    LLVMValueRef ends[2];
    ends[shape.stride < 0] = LLVMBuildFreeze(w->ir->builder, us_built(w, value, copy), "");
    ends[shape.stride >= 0] =
        us_advance(w, ends[shape.stride < 0], us_i32(w->ir, vectors * w->width - 1), shape.stride);
    return holds_between(w, LLVMGetICmpPredicate(term), side, ends, us_built(w, bound, copy));
}

static LLVMValueRef test_term(const us_widener *w, LLVMValueRef term, unsigned copy)
{
    LLVMBuilderRef b = w->ir->builder;
    LLVMValueRef holds = us_is_uniform(us_shape_of(w->shapes, term)) ? us_built(w, term, copy)
                                                                     : test_at_ends(w, term, copy);
    if (holds)
        return LLVMBuildFreeze(b, holds, "");
    LLVMValueRef lanes = LLVMBuildFreeze(b, us_wide(w, term, copy), "");
    return LLVMBuildNot(b, us_any(w, LLVMBuildNot(b, lanes, "")), "");
}

void us_widen_requirement(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMValueRef fails =
        LLVMBuildNot(ir->builder, test_term(w, LLVMGetOperand(site->in, 0), site->copy), "");
    LLVMValueRef failed = us_byte_offset(ir, us_item_parameter_here(ir, US_ITEM_SAVING),
                                         us_i64(ir, US_SAVED_GUARD_FAILED));
    LLVMBuildStore(ir->builder,
                   LLVMBuildOr(ir->builder, LLVMBuildLoad2(ir->builder, ir->i8, failed, ""),
                               LLVMBuildZExt(ir->builder, fails, ir->i8, ""), ""),
                   failed);
}
