/* widen_guard.c: finds how far a condition holds, for a guard or for the rounds of a loop.
 *
 *   before:  require x < n      after:  run = min(run, x < n ? n - x : 0)
 *
 * A term that follows a stride thus takes a few scalar steps for a whole row. Any other is tested
 * for one unit. */
#include "compiler/cpu/widen.h"

enum { MAX_RUN = 1 << 30 };

typedef struct {
    LLVMValueRef holds; /* in the first lane */
    LLVMValueRef steps; /* i64: if so, in how many lanes after it, were the vector endless */
} reach;

/* Operand `side` of the comparison is the one with a stride. */
static reach reach_of(const us_widener *w, LLVMValueRef term, unsigned side, unsigned copy)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMIntPredicate predicate = LLVMGetICmpPredicate(term);
    int64_t stride = us_shape_of(w->shapes, LLVMGetOperand(term, side)).stride;
    LLVMValueRef sides[2];
    const us_site site = {.in = term, .copy = copy, .full = true};
    for (unsigned i = 0; i < 2; i++)
        sides[i] = LLVMBuildFreeze(b, us_base(w, &site, LLVMGetOperand(term, i)), "");
    LLVMTypeRef type = LLVMTypeOf(sides[0]);

    /* Lanes that move away from the bound are good until they wrap round. */
    static const us_op extremes[2][2] = {{US_OP_UMAX, US_OP_UMIN}, {US_OP_SMAX, US_OP_SMIN}};
    bool rises = stride > 0,
         approaches = predicate == LLVMIntNE || (us_is_less(predicate) != side) == rises;
    bool inclusive = !approaches || predicate == LLVMIntULE || predicate == LLVMIntUGE ||
                     predicate == LLVMIntSLE || predicate == LLVMIntSGE;
    LLVMValueRef end =
        approaches ? sides[!side] : us_op_identity(extremes[predicate >= LLVMIntSGT][rises], type);
    LLVMValueRef room = LLVMBuildSub(b, rises ? end : sides[side], rises ? sides[side] : end, "");
    room = LLVMBuildZExtOrBitCast(b, LLVMBuildSub(b, room, us_const_int(type, !inclusive), ""),
                                  ir->i64, "");
    return (reach){LLVMBuildICmp(b, predicate, sides[0], sides[1], ""),
                   LLVMBuildUDiv(b, room, us_i64(ir, rises ? stride : -stride), "")};
}

static LLVMValueRef covers(us_ir *ir, reach r, unsigned lanes)
{
    return LLVMBuildAnd(ir->builder, r.holds,
                        LLVMBuildICmp(ir->builder, LLVMIntUGE, r.steps, us_i64(ir, lanes - 1), ""),
                        "");
}

/* The operand of a comparison that has an exact stride while the other is uniform; else -1. */
static int strided_side(const us_shapes *s, LLVMValueRef term)
{
    if (us_opcode(term) != LLVMICmp || LLVMGetICmpPredicate(term) == LLVMIntEQ)
        return -1;
    int side = us_is_uniform(us_shape_of(s, LLVMGetOperand(term, 0)));
    LLVMValueRef value = LLVMGetOperand(term, side);
    us_shape shape = us_shape_of(s, value);
    bool exact = shape.kind == US_SHAPE_EXACT ||
                 (shape.kind == US_SHAPE_ADDRESS && shape.stride > 0 && LLVMIsAInstruction(value) &&
                  us_get_metadata(s->kernel->ir, value, US_WITHIN_ALLOCATION));
    bool fits = exact && shape.stride && shape.stride != INT64_MIN &&
                LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind &&
                us_is_uniform(us_shape_of(s, LLVMGetOperand(term, !side)));
    return fits ? side : -1;
}

static LLVMValueRef holds_for_vector(const us_widener *w, LLVMValueRef term, unsigned copy)
{
    LLVMBuilderRef b = w->ir->builder;
    int side = strided_side(w->shapes, term);
    if (side >= 0)
        return covers(w->ir, reach_of(w, term, side, copy), w->width);
    if (us_is_uniform(us_shape_of(w->shapes, term)))
        return LLVMBuildFreeze(b, us_as_built(w, term, copy), "");
    LLVMValueRef lanes = LLVMBuildFreeze(b, us_wide(w, term, copy), "");
    return LLVMBuildNot(b, us_any(w, LLVMBuildNot(b, lanes, "")), "");
}

/* As strided_side, if the stride goes on from each vector to the next. */
static int unbroken_side(const us_shapes *s, LLVMValueRef term)
{
    int side = strided_side(s, term);
    return side < 0 || us_shape_of(s, LLVMGetOperand(term, 0)).breaks ||
                   us_shape_of(s, LLVMGetOperand(term, 1)).breaks
               ? -1
               : side;
}

LLVMValueRef us_widen_all(const us_widener *w, LLVMValueRef term)
{
    int side = unbroken_side(w->shapes, term);
    unsigned vectors = side < 0 ? 1 : w->shapes->plan.jam[0];
    LLVMValueRef all = LLVMConstAllOnes(w->ir->i1);
    for (unsigned copy = 0; copy < w->copy_count; copy += vectors)
        all = LLVMBuildAnd(w->ir->builder, all,
                           side < 0
                               ? holds_for_vector(w, term, copy)
                               : covers(w->ir, reach_of(w, term, side, copy), vectors * w->width),
                           "");
    return all;
}

/* NULL if another copy speaks for this one. */
static LLVMValueRef run_of(const us_widener *w, LLVMValueRef term, unsigned copy)
{
    us_ir *ir = w->ir;
    unsigned vectors = w->shapes->plan.jam[0];
    int side = unbroken_side(w->row_shapes, term);
    if (side < 0) {
        int64_t run =
            us_shape_of(w->row_shapes, term).ids & US_ALONG ? (int64_t)vectors * w->width : MAX_RUN;
        return LLVMBuildSelect(ir->builder, holds_for_vector(w, term, copy), us_i64(ir, run),
                               us_i64(ir, 0), "");
    }
    if (copy % vectors)
        return NULL;
    reach r = reach_of(w, term, side, copy);
    LLVMValueRef run = LLVMBuildAdd(
        ir->builder, us_build_op(ir, US_OP_UMIN, r.steps, us_i64(ir, MAX_RUN)), us_i64(ir, 1), "");
    return LLVMBuildSelect(ir->builder, r.holds, run, us_i64(ir, 0), "");
}

void us_widen_requirement(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMValueRef run = run_of(w, LLVMGetOperand(site->in, 0), site->copy);
    if (!run)
        return;
    LLVMValueRef allowed =
        us_byte_offset(ir, us_item_parameter_here(ir, US_ITEM_SAVING), us_i64(ir, US_SAVED_RUN));
    LLVMBuildStore(
        ir->builder,
        us_build_op(ir, US_OP_UMIN, LLVMBuildLoad2(ir->builder, ir->i64, allowed, ""), run),
        allowed);
}
