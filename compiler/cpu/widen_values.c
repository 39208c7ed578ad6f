/* widen_values.c: builds the copies of one instruction. */
#include "compiler/cpu/check_hooks.h"
#include "compiler/cpu/math.h"
#include "compiler/cpu/widen.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* Intrinsics that work on each lane alone. `overloads` lists the types that name one: r for the
 * result's, a digit for an operand's. From operand `scalars` on, operands stay scalar. */
static const struct lanewise {
    const char *name, *overloads;
    unsigned scalars;
} lanewise[] = {
    {"llvm.fma", "0", 3},
    {"llvm.fmuladd", "0", 3},
    {"llvm.fabs", "0", 1},
    {"llvm.sqrt", "0", 1},
    {"llvm.floor", "0", 1},
    {"llvm.ceil", "0", 1},
    {"llvm.trunc", "0", 1},
    {"llvm.rint", "0", 1},
    {"llvm.nearbyint", "0", 1},
    {"llvm.round", "0", 1},
    {"llvm.roundeven", "0", 1},
    {"llvm.copysign", "0", 2},
    {"llvm.minnum", "0", 2},
    {"llvm.maxnum", "0", 2},
    {"llvm.minimum", "0", 2},
    {"llvm.maximum", "0", 2},
    {"llvm.minimumnum", "0", 2},
    {"llvm.maximumnum", "0", 2},
    {"llvm.is.fpclass", "0", 1},
    {"llvm.fptosi.sat", "r0", 1},
    {"llvm.fptoui.sat", "r0", 1},
    {"llvm.abs", "0", 1},
    {"llvm.smin", "0", 2},
    {"llvm.smax", "0", 2},
    {"llvm.umin", "0", 2},
    {"llvm.umax", "0", 2},
    {"llvm.scmp", "r0", 2},
    {"llvm.ucmp", "r0", 2},
    {"llvm.ctpop", "0", 1},
    {"llvm.ctlz", "0", 1},
    {"llvm.cttz", "0", 1},
    {"llvm.bswap", "0", 1},
    {"llvm.bitreverse", "0", 1},
    {"llvm.fshl", "0", 3},
    {"llvm.fshr", "0", 3},
    {"llvm.sadd.sat", "0", 2},
    {"llvm.uadd.sat", "0", 2},
    {"llvm.ssub.sat", "0", 2},
    {"llvm.usub.sat", "0", 2},
    {"llvm.sadd.with.overflow", "0", 2},
    {"llvm.uadd.with.overflow", "0", 2},
    {"llvm.ssub.with.overflow", "0", 2},
    {"llvm.usub.with.overflow", "0", 2},
    {"llvm.smul.with.overflow", "0", 2},
    {"llvm.umul.with.overflow", "0", 2},
};

static const struct lanewise *lanewise_of(LLVMValueRef call)
{
    for (size_t i = 0; i < US_COUNT(lanewise); i++)
        if (us_is_intrinsic(call, lanewise[i].name))
            return us_is_lane_type(LLVMTypeOf(LLVMGetOperand(call, 0))) ? &lanewise[i] : NULL;
    return NULL;
}

bool us_has_vector_form(LLVMValueRef call)
{
    return !strncmp(us_callee_name(call), "us.", 3) || lanewise_of(call);
}

static bool has_result(const us_widener *w, LLVMValueRef in)
{
    return LLVMTypeOf(in) != w->ir->none;
}

LLVMValueRef us_widen_by_lane(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMTypeRef type = has_result(w, site->in) ? us_wide_type(w, LLVMTypeOf(site->in)) : NULL;
    LLVMValueRef bits = us_mask_bits(w, site->mask), left = us_variable(ir, LLVMTypeOf(bits));
    LLVMValueRef result = type ? us_variable(ir, type) : NULL;
    LLVMBuildStore(b, bits, left);
    if (type)
        LLVMBuildStore(b, LLVMConstNull(type), result);

    LLVMBasicBlockRef after = us_begin_if_reached(w, site), again = LLVMGetInsertBlock(b);
    bits = LLVMBuildLoad2(b, LLVMTypeOf(bits), left, "");
    LLVMValueRef lane = us_intrinsic(ir, "llvm.cttz", US_VALUES(bits, LLVMConstAllOnes(ir->i1)));
    lane = LLVMBuildIntCast2(b, lane, ir->i32, false, "");
    LLVMValueRef *operands = us_operands(ir, site->in);
    for (int i = 0; i < LLVMGetNumOperands(site->in); i++)
        operands[i] = us_lane(w, operands[i], site->copy, lane);
    LLVMValueRef copy = us_clone_with(ir, site->in, operands);
    if (type)
        LLVMBuildStore(b, us_with_lane(w, LLVMBuildLoad2(b, type, result, ""), lane, copy), result);
    bits = LLVMBuildAnd(b, bits, LLVMBuildSub(b, bits, us_const_int(LLVMTypeOf(bits), 1), ""), "");
    LLVMBuildStore(b, bits, left);
    LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, bits, ""), again, after);

    LLVMPositionBuilderAtEnd(b, after);
    return type ? LLVMBuildLoad2(b, type, result, "") : NULL;
}

static LLVMValueRef wide_operand(const us_widener *w, const us_site *site, unsigned index)
{
    return us_wide(w, LLVMGetOperand(site->in, index), site->copy);
}

/* Where LLVM takes either, a scalar gives better code than a vector of equal lanes. */
static LLVMValueRef narrowest_operand(const us_widener *w, const us_site *site, unsigned index)
{
    LLVMValueRef operand = LLVMGetOperand(site->in, index);
    return us_is_uniform(us_shape_of(w->shapes, operand)) ? us_as_built(w, operand, site->copy)
                                                          : wide_operand(w, site, index);
}

static LLVMValueRef widen_check(const us_widener *w, const us_site *site, bool uniform)
{
    us_ir *ir = w->ir;
    if (uniform) {
        LLVMValueRef *operands = us_operands(w->ir, site->in);
        for (unsigned i = 0; i < LLVMGetNumArgOperands(site->in); i++)
            operands[i] = us_as_built(w, LLVMGetOperand(site->in, i), site->copy);
        return us_build_scalar_check(ir, site->in, operands,
                                     site->reached ? LLVMConstAllOnes(ir->i1)
                                                   : us_any(w, site->mask));
    }
    us_lanes *arguments = US_NEW(&ir->arena, us_lanes, LLVMGetNumArgOperands(site->in));
    for (unsigned i = 0; i < LLVMGetNumArgOperands(site->in); i++) {
        LLVMValueRef operand = LLVMGetOperand(site->in, i);
        us_shape shape = us_shape_of(w->shapes, operand);
        arguments[i].vector = wide_operand(w, site, i);
        if (shape.kind <= (LLVMTypeOf(operand) == ir->ptr ? US_SHAPE_ADDRESS : US_SHAPE_EXACT)) {
            arguments[i].base = us_base(w, site, operand);
            arguments[i].stride = shape.stride;
        }
    }
    return us_check_widen(ir, site->in, arguments, site->mask, w->width);
}

static LLVMValueRef widen_intrinsic(const us_widener *w, const us_site *site,
                                    const struct lanewise *form)
{
    unsigned count = LLVMGetNumArgOperands(site->in), overload_count = strlen(form->overloads);
    LLVMValueRef operands[count];
    LLVMTypeRef overloads[overload_count];
    for (unsigned i = 0; i < count; i++)
        operands[i] = i < form->scalars ? wide_operand(w, site, i) : LLVMGetOperand(site->in, i);
    for (unsigned i = 0; i < overload_count; i++)
        overloads[i] = form->overloads[i] == 'r' ? us_wide_type(w, LLVMTypeOf(site->in))
                                                 : LLVMTypeOf(operands[form->overloads[i] - '0']);
    return us_intrinsic_of(w->ir, form->name, overloads, overload_count, operands, count);
}

static LLVMValueRef widen_math(const us_widener *w, const us_site *site, bool uniform)
{
    LLVMValueRef *operands = us_operands(w->ir, site->in);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(site->in); i++)
        operands[i] = (uniform ? us_as_built : us_wide)(w, LLVMGetOperand(site->in, i), site->copy);
    return us_cpu_build_math(w->ir, site->in, operands, uniform ? 1 : w->width,
                             w->kernel->target.vector_bits);
}

/* The value came back from scratch as a vector; an exact shape wants lane 0's value. */
static LLVMValueRef widen_shaped(const us_widener *w, const us_site *site, us_shape shape)
{
    if (shape.kind != US_SHAPE_EXACT)
        return wide_operand(w, site, 0);
    LLVMValueRef first = us_first_lane(w, site);
    LLVMValueRef lane = us_lane(w, LLVMGetOperand(site->in, 0), site->copy, first);
    return us_advance(w, lane, first, (int64_t)-(uint64_t)shape.stride);
}

static LLVMValueRef widen_own_call(const us_widener *w, const us_site *site, us_shape shape)
{
    bool uniform = shape.kind == US_SHAPE_EXACT;
    if (us_is_intrinsic(site->in, "us.check"))
        return widen_check(w, site, uniform);
    if (us_is_intrinsic(site->in, "us.math"))
        return widen_math(w, site, uniform);
    if (us_is_intrinsic(site->in, US_SHAPED))
        return widen_shaped(w, site, shape);
    if (us_is_intrinsic(site->in, US_COMMON))
        return LLVMBuildFreeze(
            w->ir->builder,
            us_compute_lane(w, site, LLVMGetOperand(site->in, 0), us_first_lane(w, site)), "");
    if (us_is_intrinsic(site->in, US_REQUIRE)) {
        us_widen_requirement(w, site);
        return NULL;
    }
    if (us_is_intrinsic(site->in, US_ACCUMULATE))
        return us_widen_accumulate(w, site);
    return us_widen_sub_group(w, site);
}

static LLVMValueRef divide_as_reals(const us_widener *w, LLVMValueRef a, LLVMValueRef b,
                                    LLVMTypeRef real, bool is_signed, bool remainder)
{
    LLVMBuilderRef builder = w->ir->builder;
    LLVMOpcode to = is_signed ? LLVMSIToFP : LLVMUIToFP, back = is_signed ? LLVMFPToSI : LLVMFPToUI;
    real = us_wide_type(w, real);
    LLVMValueRef quotient = LLVMBuildFDiv(builder, LLVMBuildCast(builder, to, a, real, ""),
                                          LLVMBuildCast(builder, to, b, real, ""), "");
    quotient = LLVMBuildCast(builder, back, quotient, LLVMTypeOf(a), "");
    return remainder ? LLVMBuildSub(builder, a, LLVMBuildMul(builder, quotient, b, ""), "")
                     : quotient;
}

/* Processors divide no vectors of integers. A real division truncates to the same result while the
 * dividend fits in the mantissa. */
static LLVMValueRef widen_division(const us_widener *w, const us_site *site, LLVMValueRef *operands)
{
    us_ir *ir = w->ir;
    LLVMOpcode op = us_opcode(site->in);
    LLVMTypeRef type = LLVMTypeOf(operands[0]);
    LLVMValueRef constant = LLVMIsAConstantInt(LLVMGetOperand(site->in, 1));
    unsigned bits = LLVMGetIntTypeWidth(LLVMTypeOf(site->in));
    bool remainder = op == LLVMURem || op == LLVMSRem;
    if (bits > 64)
        return us_widen_by_lane(w, site);
    if (constant && (bits <= 32 || us_is_power_of_two(LLVMConstIntGetZExtValue(constant))))
        return us_build_like(ir, site->in, type, operands);
    if (bits <= 32)
        return divide_as_reals(w, operands[0], operands[1], bits <= 16 ? ir->f32 : ir->f64,
                               op == LLVMSDiv || op == LLVMSRem, remainder);

    LLVMValueRef result = us_variable(ir, type);
    LLVMValueRef both = LLVMBuildOr(ir->builder, operands[0], operands[1], "");
    LLVMValueRef limit = us_const_int(type, INT64_C(1) << us_min(bits - 1, 53));
    LLVMValueRef large =
        us_blend(w, site->mask, LLVMBuildICmp(ir->builder, LLVMIntUGE, both, limit, ""),
                 LLVMConstNull(LLVMTypeOf(site->mask)));
    LLVMBasicBlockRef pending = us_begin_if(ir, us_any(w, LLVMBuildFreeze(ir->builder, large, "")));
    LLVMBuildStore(ir->builder, us_widen_by_lane(w, site), result);
    pending = us_begin_else(ir, pending);
    LLVMBuildStore(ir->builder,
                   divide_as_reals(w, operands[0], operands[1], ir->f64, true, remainder), result);
    us_end_if(ir, pending);
    return LLVMBuildLoad2(ir->builder, type, result, "");
}

static LLVMValueRef widen_gep(const us_widener *w, const us_site *site)
{
    unsigned count = LLVMGetNumOperands(site->in);
    LLVMValueRef operands[count];
    for (unsigned i = 0; i < count; i++)
        operands[i] = narrowest_operand(w, site, i);
    LLVMValueRef gep = LLVMBuildGEP2(w->ir->builder, LLVMGetGEPSourceElementType(site->in),
                                     operands[0], operands + 1, count - 1, "");
    return us_is_lane_type(LLVMTypeOf(gep)) ? us_splat(w->ir, gep, w->width) : gep;
}

/* Packs or unpacks the elements of a short vector with shifts. */
static LLVMValueRef widen_packing(const us_widener *w, const us_site *site)
{
    us_ir *ir = w->ir;
    LLVMBuilderRef b = ir->builder;
    LLVMTypeRef from = LLVMTypeOf(LLVMGetOperand(site->in, 0)), to = LLVMTypeOf(site->in);
    if (!us_is_lane_type(from) && !us_is_lane_type(to))
        return us_widen_by_lane(w, site);
    bool packs = us_is_lane_type(to);
    LLVMTypeRef vector = packs ? from : to, element = LLVMGetElementType(vector);
    unsigned count = LLVMGetVectorSize(vector), bits = LLVMSizeOfTypeInBits(ir->layout, element);
    LLVMTypeRef whole = us_wide_type(w, LLVMIntTypeInContext(ir->context, count * bits));
    LLVMTypeRef piece = us_wide_type(w, LLVMIntTypeInContext(ir->context, bits));
    LLVMValueRef source = wide_operand(w, site, 0);
    LLVMValueRef result = LLVMConstNull(packs ? whole : us_wide_type(w, to));
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef shift = us_const_int(whole, (int64_t)i * bits), part;
        if (packs) {
            part = LLVMBuildBitCast(b, LLVMBuildExtractValue(b, source, i, ""), piece, "");
            part = LLVMBuildZExtOrBitCast(b, LLVMBuildFreeze(b, part, ""), whole, "");
            result = LLVMBuildOr(b, result, LLVMBuildShl(b, part, shift, ""), "");
        } else {
            part = LLVMBuildLShr(b, LLVMBuildBitCast(b, source, whole, ""), shift, "");
            part = LLVMBuildBitCast(b, LLVMBuildTruncOrBitCast(b, part, piece, ""),
                                    us_wide_type(w, element), "");
            result = LLVMBuildInsertValue(b, result, part, i, "");
        }
    }
    return packs ? LLVMBuildBitCast(b, result, us_wide_type(w, to), "") : result;
}

/* The part that an extract or insert names, if it is one constant step; else -1. */
static int named_part(LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMExtractValue || op == LLVMInsertValue)
        return LLVMGetNumIndices(in) == 1 ? (int)LLVMGetIndices(in)[0] : -1;
    LLVMValueRef index = LLVMGetOperand(in, LLVMGetNumOperands(in) - 1);
    bool inside =
        LLVMIsAConstantInt(index) &&
        LLVMConstIntGetZExtValue(index) < LLVMGetVectorSize(LLVMTypeOf(LLVMGetOperand(in, 0)));
    return inside ? (int)LLVMConstIntGetZExtValue(index) : -1;
}

static LLVMValueRef widen_aggregate(const us_widener *w, const us_site *site)
{
    LLVMBuilderRef b = w->ir->builder;
    switch (us_opcode(site->in)) {
    case LLVMBitCast: return widen_packing(w, site);
    case LLVMFreeze: return LLVMBuildFreeze(b, wide_operand(w, site, 0), "");
    case LLVMSelect:
        if (!us_is_lane_type(LLVMTypeOf(LLVMGetOperand(site->in, 0))))
            break;
        return us_blend(w, wide_operand(w, site, 0), wide_operand(w, site, 1),
                        wide_operand(w, site, 2));
    case LLVMExtractValue:
    case LLVMExtractElement:
        if (named_part(site->in) < 0)
            break;
        return LLVMBuildExtractValue(b, wide_operand(w, site, 0), named_part(site->in), "");
    case LLVMInsertValue:
    case LLVMInsertElement:
        if (named_part(site->in) < 0)
            break;
        return LLVMBuildInsertValue(b, wide_operand(w, site, 0), wide_operand(w, site, 1),
                                    named_part(site->in), "");
    default: break;
    }
    return us_widen_by_lane(w, site);
}

static LLVMValueRef widen_arithmetic(const us_widener *w, const us_site *site)
{
    LLVMValueRef in = site->in, *operands = us_operands(w->ir, in);
    LLVMOpcode op = us_opcode(in);
    if (!us_is_lane_type(LLVMTypeOf(in)) || !us_is_lane_type(LLVMTypeOf(LLVMGetOperand(in, 0))))
        return widen_aggregate(w, site);
    if (op == LLVMGetElementPtr)
        return widen_gep(w, site);
    for (int i = 0; i < LLVMGetNumOperands(in); i++)
        operands[i] = (op == LLVMSelect && i == 0 ? narrowest_operand : wide_operand)(w, site, i);
    if (us_is_division(in))
        return widen_division(w, site, operands);
    return us_build_like(w->ir, in, us_wide_type(w, LLVMTypeOf(in)), operands);
}

static LLVMValueRef build_scalar(const us_widener *w, const us_site *site)
{
    LLVMValueRef in = site->in, copy = us_clone_instruction(w->ir, in);
    bool strided = false;
    for (int i = 0; i < LLVMGetNumOperands(in); i++) {
        strided |= us_shape_of(w->shapes, LLVMGetOperand(in, i)).stride != 0;
        LLVMSetOperand(copy, i, us_as_built(w, LLVMGetOperand(in, i), site->copy));
    }
    if (!strided || (site->full && !us_map_get(&w->doubted, in)))
        return copy;
    /* Promises speak only for the lanes that use the value, and lane 0 may not be one. */
    us_drop_promises(copy);
    if (us_opcode(in) != LLVMICmp && !(us_opcode(in) == LLVMOr && LLVMGetIsDisjoint(in)))
        return copy;
    LLVMValueRef operands[] = {LLVMGetOperand(copy, 0), LLVMGetOperand(copy, 1)};
    us_replace(copy, NULL);
    return us_opcode(in) == LLVMOr ? LLVMBuildAdd(w->ir->builder, operands[0], operands[1], "")
                                   : us_build_like(w->ir, in, LLVMTypeOf(in), operands);
}

static LLVMValueRef build_copy(const us_widener *w, const us_site *site, us_shape shape)
{
    switch (us_opcode(site->in)) {
    case LLVMLoad: return us_widen_load(w, site);
    case LLVMStore: us_widen_store(w, site); return NULL;
    case LLVMAtomicRMW: return us_widen_atomic(w, site);
    case LLVMAtomicCmpXchg: return us_widen_by_lane(w, site);
    case LLVMCall:
        if (!strncmp(us_callee_name(site->in), "us.", 3))
            return widen_own_call(w, site, shape);
        if (us_is_intrinsic(site->in, "llvm.prefetch"))
            return us_widen_prefetch(w, site);
        if (shape.kind == US_SHAPE_EXACT)
            return build_scalar(w, site);
        return lanewise_of(site->in) ? widen_intrinsic(w, site, lanewise_of(site->in))
                                     : us_widen_by_lane(w, site);
    default:
        return shape.kind == US_SHAPE_EXACT ? build_scalar(w, site) : widen_arithmetic(w, site);
    }
}

static us_site site_of(const us_widener *w, LLVMValueRef in, unsigned ids, unsigned copy)
{
    us_site site = {.in = in, .copy = copy, .mask = w->mask.of[copy]};
    site.full = site.mask == LLVMConstAllOnes(LLVMTypeOf(site.mask));
    site.reached = site.full || (w->reached && !(ids & w->shapes->jammed));
    for (unsigned other = copy + 1; other < w->copy_count && !site.full; other++)
        if (us_first_sharing(w, ids, other) == copy)
            site.mask = LLVMBuildOr(w->ir->builder, site.mask, w->mask.of[other], "");
    return site;
}

static LLVMValueRef holds_for_unit(const us_widener *w, LLVMValueRef test)
{
    us_ir *ir = w->ir;
    us_shape shape = us_derive_shape(w->shapes, test);
    LLVMValueRef all = LLVMConstAllOnes(ir->i1);
    for (unsigned copy = 0; copy < w->copy_count; copy++) {
        if (us_first_sharing(w, shape.ids, copy) != copy)
            continue;
        us_site site = site_of(w, test, shape.ids, copy);
        LLVMValueRef answer = widen_check(w, &site, us_is_uniform(shape));
        if (!us_is_uniform(shape))
            answer = LLVMBuildExtractElement(ir->builder, answer, us_i32(ir, 0), "");
        all = LLVMBuildAnd(ir->builder, all, answer, "");
    }
    return all;
}

void us_widen_instruction(us_widener *w, LLVMValueRef in)
{
    us_shape shape = us_shape_of(w->shapes, in);
    us_copies *copies = US_NEW(&w->ir->arena, us_copies, 1);
    LLVMSetCurrentDebugLocation2(w->ir->builder, LLVMInstructionGetDebugLoc(in));
    for (unsigned copy = 0; copy < w->copy_count; copy++) {
        unsigned first = us_first_sharing(w, shape.ids, copy);
        if (first == copy) {
            us_site site = site_of(w, in, shape.ids, copy);
            copies->of[copy] = us_is_intrinsic(in, US_ALL) ? us_widen_all(w, LLVMGetOperand(in, 0))
                               : us_is_intrinsic(in, US_CHECK_ALL) ? holds_for_unit(w, in)
                                                                   : build_copy(w, &site, shape);
        }
        copies->of[copy] = copies->of[first];
    }
    us_map_put(w->ir, &w->values, in, copies);
}
