/* shapes.c: iterates from "all is uniform" until shapes and divergence no longer change. */
#include "compiler/cpu/shapes.h"

#include "compiler/cpu/check_hooks.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

static const us_shape varying = {.kind = US_SHAPE_VARYING, .ids = US_ALL_IDS};

bool us_is_uniform(us_shape shape)
{
    return shape.kind <= US_SHAPE_EXACT && !shape.stride;
}

bool us_asks_unit(LLVMValueRef in)
{
    return us_is_intrinsic(in, US_CHECK_ALL) || us_is_intrinsic(in, US_ALL);
}

bool us_is_unanimous(const us_shapes *s, LLVMValueRef value)
{
    us_shape shape = us_shape_of(s, value);
    return us_is_uniform(shape) && !(shape.ids & s->jammed);
}

us_shape us_shape_of(const us_shapes *s, LLVMValueRef value)
{
    const us_shape *found = us_map_get(&s->shapes, value);
    if (found)
        return *found;
    if (LLVMIsAInstruction(value))
        return (us_shape){.kind = US_SHAPE_UNSEEN};
    us_shape shape = {.kind = US_SHAPE_EXACT, .no_wrap = true};
    if (LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64)
        shape.zeros = shape.unit_zeros =
            __builtin_ctzll(LLVMConstIntGetZExtValue(value) | UINT64_C(1) << 63);
    return shape;
}

static us_shape phi_shape(const us_shapes *s, const us_block *block, LLVMValueRef phi)
{
    bool joins = us_step_of(s, block)->joins;
    us_shape shape = {.kind = US_SHAPE_UNSEEN};
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, i);
        if (us_cfg_block(s->cfg, LLVMGetIncomingBlock(phi, i)) && !LLVMIsUndef(value))
            shape = us_merge_shapes(shape, us_shape_of(s, value), joins);
    }
    if (!joins)
        return shape.kind == US_SHAPE_UNSEEN ? us_shape_of(s, LLVMGetPoison(LLVMTypeOf(phi)))
                                             : shape;
    shape = us_merge_shapes(shape, shape, true);
    shape.ids = US_ALL_IDS;
    return shape.kind == US_SHAPE_UNSEEN ? varying : shape;
}

static us_shape call_shape(const us_shapes *s, LLVMValueRef call)
{
    const us_shape per_vector = {.kind = US_SHAPE_EXACT, .ids = US_ALL_IDS, .no_wrap = true};
    if (us_is_intrinsic(call, US_COMMON))
        return (us_shape){.kind = US_SHAPE_EXACT,
                          .ids = us_shape_of(s, LLVMGetOperand(call, 0)).ids,
                          .no_wrap = true};
    if (us_is_intrinsic(call, "llvm.prefetch") || us_is_intrinsic(call, US_REQUIRE))
        return (us_shape){.kind = US_SHAPE_VARYING,
                          .ids = us_shape_of(s, LLVMGetOperand(call, 0)).ids};
    if (us_is_intrinsic(call, US_SHAPED) && s->plan.axis == 0)
        return (us_shape){.stride = (int64_t)us_constant_operand(call, 1),
                          .kind = us_constant_operand(call, 2),
                          .ids = US_ALL_IDS,
                          .breaks = true};
    switch (us_builtin_of(call)) {
    case US_SUB_GROUP_BALLOT: return per_vector;
    case US_SUB_GROUP_FOLD:
        return us_constant_operand(call, 2) == US_FOLD_REDUCE ? per_vector : varying;
    case US_SUB_GROUP_SHUFFLE:
        return us_is_uniform(us_shape_of(s, LLVMGetOperand(call, 1))) ? per_vector : varying;
    default: return varying;
    }
}

static us_shape instruction_shape(const us_shapes *s, const us_block *block, LLVMValueRef in)
{
    LLVMOpcode op = us_opcode(in);
    if (op == LLVMPHI)
        return phi_shape(s, block, in);
    if (op == LLVMLoad || op == LLVMStore) {
        const us_ir *ir = s->kernel->ir;
        if (op == LLVMLoad && s->jammed == US_ALL_IDS && s->kernel->takes_turns &&
            us_argument_offset(ir, in) < 0 && !us_get_metadata(ir, in, US_SETTLED))
            return varying;
        us_shape address = us_shape_of(s, us_access_pointer(in));
        /* Another unit may read another value from an atomic. */
        unsigned ids = address.ids | us_shape_of(s, LLVMGetOperand(in, 0)).ids |
                       (us_is_plain_access(in) ? 0 : US_OUTER);
        if (op == LLVMStore && address.stride)
            ids = US_ALL_IDS; /* it may write the values of other stores too; see records.h */
        bool uniform = op == LLVMLoad && us_is_uniform(address);
        return (us_shape){
            .kind = uniform ? US_SHAPE_EXACT : US_SHAPE_VARYING, .ids = ids, .no_wrap = uniform};
    }
    if (op == LLVMFence)
        return us_shape_of(s, LLVMConstNull(s->kernel->ir->i1));
    if (us_asks_unit(in)) /* another unit may get another answer */
        return (us_shape){.kind = US_SHAPE_EXACT,
                          .ids = us_derive_shape(s, in).ids ? US_OUTER : 0,
                          .no_wrap = true};
    if ((us_is_pure(in) && !us_is_intrinsic(in, "us.cpu")) || us_is_intrinsic(in, "us.check.load"))
        return us_derive_shape(s, in);
    return op == LLVMCall ? call_shape(s, in) : varying;
}

/* A shape may only come to say less, or the iteration might not end. */
static us_shape weaken(us_shape old, us_shape shape)
{
    if (old.kind == US_SHAPE_UNSEEN)
        return shape;
    if (old.stride != shape.stride)
        shape.kind = US_SHAPE_VARYING;
    return us_merge_shapes(old, shape, false);
}

static bool update_shapes(us_shapes *s)
{
    us_ir *ir = s->kernel->ir;
    bool changed = false;
    for (unsigned b = 0; b < s->cfg->blocks.count; b++) {
        US_EACH_IN_BLOCK (s->cfg->blocks.at[b]->llvm, in) {
            us_shape *known = us_map_get(&s->shapes, in);
            if (known && known->kind == US_SHAPE_VARYING && known->ids == US_ALL_IDS)
                continue;
            us_shape shape = instruction_shape(s, s->cfg->blocks.at[b], in);
            if (!known) {
                known = US_NEW(&ir->arena, us_shape, 1);
                us_map_put(ir, &s->shapes, in, known);
            }
            shape.breaks |= !shape.stride && shape.ids & US_ALONG;
            shape = weaken(*known, shape);
            changed |= shape.kind != known->kind || shape.ids != known->ids ||
                       shape.zeros != known->zeros || shape.no_wrap != known->no_wrap ||
                       shape.breaks != known->breaks || shape.unit_zeros != known->unit_zeros;
            *known = shape;
        }
    }
    return changed;
}

/* The value for the first lane of a unit is a multiple of `multiple`. */
static void set_parameter(us_shapes *s, us_item_parameter parameter, unsigned ids,
                          uint64_t multiple)
{
    us_ir *ir = s->kernel->ir;
    us_shape *shape = US_NEW(&ir->arena, us_shape, 1);
    unsigned zeros = ids & US_ALONG ? __builtin_ctzll(multiple) : 0;
    *shape = (us_shape){.stride = ids & US_ALONG,
                        .kind = US_SHAPE_EXACT,
                        .ids = ids,
                        .zeros = us_min(zeros, __builtin_ctz(s->plan.width)),
                        .unit_zeros = zeros,
                        .no_wrap = true};
    us_map_put(ir, &s->shapes, LLVMGetParam(s->cfg->function, parameter), shape);
}

static us_shapes *analyze(const us_cpu_kernel *k, const us_cfg *cfg, us_plan plan, unsigned jammed)
{
    us_shapes *s = US_NEW(&k->ir->arena, us_shapes, 1);
    *s = (us_shapes){.kernel = k, .cfg = cfg, .plan = plan, .jammed = jammed};
    uint64_t row = k->extent[plan.axis], unit = (uint64_t)plan.width * plan.jam[0];
    uint64_t local = k->traits.flat ? plan.width : unit;
    bool aligned = k->variant->known.facts & US_FACT_NO_OFFSET && (k->traits.flat || row);
    for (unsigned d = 0; d < 3; d++) {
        unsigned ids = d == 2 ? US_OUTER : d == plan.axis ? US_ALONG : US_ACROSS;
        if (k->extent[d] == 1)
            continue;
        set_parameter(s, US_ITEM_LOCAL_ID + d, ids, local);
        set_parameter(s, US_ITEM_GLOBAL_ID + d, ids, aligned ? local | row : 1);
    }
    set_parameter(s, US_ITEM_SLOT, US_ALL_IDS, plan.width);

    us_list_steps(k->ir, s);
    for (bool changed = true; changed;) {
        changed = update_shapes(s);
        while (us_route_steps(s))
            changed = true;
    }
    return s;
}

us_shapes *us_shapes_of(const us_cpu_kernel *k, const us_cfg *cfg, us_plan plan)
{
    return analyze(k, cfg, plan,
                   (plan.jam[0] > 1 ? US_ALONG : 0) | (plan.jam[1] > 1 ? US_ACROSS : 0));
}

us_shapes *us_group_shapes_of(const us_cpu_kernel *k, const us_cfg *cfg)
{
    return analyze(k, cfg, (us_plan){.width = k->width, .jam = {1, 1}}, US_ALL_IDS);
}
