/* ids.c: the built-in variables, which tell a work-item where it is.
 *
 * Compilers reach them through casts and address arithmetic, so each function gets a private copy.
 * Loads at constant offsets are then replaced; only a copy with other uses stays, and is filled.
 *
 *   before:  %p = getelementptr i8, %copy, 8     after:  %y = call @us.GLOBAL_ID(1)
 *            %y = load i64, %p */
#include "compiler/spirv/reader.h"

static us_term ask(us_ir *ir, us_builtin builtin, unsigned dimension)
{
    return us_call_builtin(ir, builtin, (us_term[]){us_i32(ir, dimension)});
}

LLVMValueRef spv_group_items(us_ir *ir)
{
    return t_mul(ir, t_mul(ir, ask(ir, US_LOCAL_SIZE, 0), ask(ir, US_LOCAL_SIZE, 1)),
                 ask(ir, US_LOCAL_SIZE, 2));
}

static us_term sub_group_size(us_ir *ir)
{
    return us_call_builtin(ir, US_SUB_GROUP_SIZE, NULL);
}

static us_term local_index(us_ir *ir)
{
    return t_resize(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), ir->i32, false);
}

LLVMValueRef spv_lane_id(us_ir *ir)
{
    return t_and(ir, local_index(ir), t_offset(ir, sub_group_size(ir), -1));
}

LLVMValueRef spv_lanes_below(us_ir *ir, LLVMValueRef lane)
{
    us_term bit = LLVMBuildShl(ir->builder, us_i32(ir, 1), t_mask(ir, lane, 31), "");
    return t_select(ir, t_int_is(ir, lane, LLVMIntULT, 32), t_offset(ir, bit, -1), us_i32(ir, -1));
}

/* The last sub-group of a group may be short. */
static us_term lanes_present(us_ir *ir)
{
    us_term first = t_and(ir, local_index(ir), t_neg(ir, sub_group_size(ir)));
    us_term items = t_resize(ir, spv_group_items(ir), ir->i32, false);
    us_term size = sub_group_size(ir), left = t_sub(ir, items, first);
    /* This test is redundant, but folds when the local size is known. */
    us_term whole = t_int_is(ir, t_and(ir, items, t_offset(ir, size, -1)), LLVMIntEQ, 0);
    return t_select(ir, whole, size, us_build_op(ir, US_OP_UMIN, size, left));
}

LLVMValueRef spv_all_lanes(us_ir *ir)
{
    return spv_lanes_below(ir, lanes_present(ir));
}

static us_term global_index(us_ir *ir)
{
    us_term index = NULL;
    for (unsigned i = 3; i--;) {
        us_term id = t_sub(ir, ask(ir, US_GLOBAL_ID, i), ask(ir, US_GLOBAL_OFFSET, i));
        index = index ? t_add(ir, t_mul(ir, index, ask(ir, US_GLOBAL_SIZE, i)), id) : id;
    }
    return index;
}

static us_term lane_mask(us_ir *ir, SpvBuiltIn built_in)
{
    us_term lane = spv_lane_id(ir);
    us_term below = spv_lanes_below(ir, lane), through = spv_lanes_below(ir, t_offset(ir, lane, 1));
    switch (built_in) {
    case SpvBuiltInSubgroupEqMask: return t_xor(ir, below, through);
    case SpvBuiltInSubgroupGeMask: return t_xor(ir, below, spv_all_lanes(ir));
    case SpvBuiltInSubgroupGtMask: return t_xor(ir, through, spv_all_lanes(ir));
    case SpvBuiltInSubgroupLeMask: return through;
    default: return below;
    }
}

/* NULL for a variable that kernels do not have. */
static us_term component(us_ir *ir, SpvBuiltIn built_in, unsigned i)
{
    if (i >= 3)
        return us_i32(ir, 0);
    switch (built_in) {
    case SpvBuiltInGlobalInvocationId: return ask(ir, US_GLOBAL_ID, i);
    case SpvBuiltInGlobalSize: return ask(ir, US_GLOBAL_SIZE, i);
    case SpvBuiltInGlobalOffset: return ask(ir, US_GLOBAL_OFFSET, i);
    case SpvBuiltInLocalInvocationId: return ask(ir, US_LOCAL_ID, i);
    case SpvBuiltInWorkgroupSize:
    case SpvBuiltInEnqueuedWorkgroupSize: return ask(ir, US_LOCAL_SIZE, i);
    case SpvBuiltInWorkgroupId: return ask(ir, US_GROUP_ID, i);
    case SpvBuiltInNumWorkgroups: return ask(ir, US_GROUP_COUNT, i);
    case SpvBuiltInWorkDim: return us_call_builtin(ir, US_DIMENSIONS, NULL);
    case SpvBuiltInGlobalLinearId: return global_index(ir);
    case SpvBuiltInLocalInvocationIndex: return us_call_builtin(ir, US_LOCAL_INDEX, NULL);
    case SpvBuiltInSubgroupSize: return lanes_present(ir);
    case SpvBuiltInSubgroupMaxSize: return sub_group_size(ir);
    case SpvBuiltInSubgroupId: return t_div(ir, local_index(ir), sub_group_size(ir));
    case SpvBuiltInSubgroupLocalInvocationId: return spv_lane_id(ir);
    case SpvBuiltInNumSubgroups:
    case SpvBuiltInNumEnqueuedSubgroups: {
        us_term last = t_offset(ir, t_resize(ir, spv_group_items(ir), ir->i32, false), -1);
        return t_offset(ir, t_div(ir, last, sub_group_size(ir)), 1);
    }
    case SpvBuiltInSubgroupEqMask:
    case SpvBuiltInSubgroupGeMask:
    case SpvBuiltInSubgroupGtMask:
    case SpvBuiltInSubgroupLeMask:
    case SpvBuiltInSubgroupLtMask: return i ? us_i32(ir, 0) : lane_mask(ir, built_in);
    default: return NULL;
    }
}

/* The components from `first` on, as a value of `type`. */
static us_term components(spv_reader *r, const spv_global *variable, LLVMTypeRef type,
                          unsigned first)
{
    us_term lanes[SPV_MAX_LANES];
    for (unsigned i = 0; i < t_lanes(type); i++) {
        us_term value = component(r->ir, variable->built_in, first + i);
        SPV_REQUIRE(&r->body.begin, value, "built-in variable %u is not supported",
                    variable->built_in);
        lanes[i] = t_resize(r->ir, value, t_element(type), false);
    }
    return spv_pack(r, type, lanes);
}

LLVMValueRef spv_id_address(spv_reader *r, const spv_inst *in, const spv_global *variable)
{
    spv_require_class(in, spv_llvm_type(r, in, variable->type), SPV_INTEGERS);
    us_term copy = spv_allocate(r, in, variable->type, variable->align);
    US_PUSH(&r->ir->arena, r->body.id_variables, (spv_id_variable){variable, copy});
    return copy;
}

static void replace_loads(spv_reader *r, const spv_global *variable, us_term pointer,
                          uint64_t offset, unsigned depth)
{
    us_ir *ir = r->ir;
    const spv_type *lane = spv_scalar_of(variable->type);
    for (LLVMUseRef use = LLVMGetFirstUse(pointer), next; use; use = next) {
        next = LLVMGetNextUse(use);
        us_term user = LLVMGetUser(use);
        LLVMTypeRef type = LLVMTypeOf(user);
        if (us_opcode(user) == LLVMGetElementPtr && LLVMGetGEPSourceElementType(user) == ir->i8 &&
            LLVMIsAConstantInt(LLVMGetOperand(user, 1)) && depth < SPV_MAX_TYPE_DEPTH) {
            replace_loads(r, variable, user, offset + us_constant_operand(user, 1), depth + 1);
            if (!LLVMGetFirstUse(user))
                us_replace(user, NULL);
        } else if (us_opcode(user) == LLVMLoad && offset < variable->type->size &&
                   offset % lane->size == 0 &&
                   LLVMGetTypeKind(t_element(type)) == LLVMIntegerTypeKind &&
                   t_width(ir, type) == lane->bits) {
            us_build_before(ir, user);
            us_replace(user, components(r, variable, type, offset / lane->size));
        }
    }
}

void spv_resolve_ids(spv_reader *r)
{
    us_ir *ir = r->ir;
    for (unsigned i = 0; i < r->body.id_variables.count; i++) {
        spv_id_variable id = r->body.id_variables.at[i];
        replace_loads(r, id.variable, id.copy, 0, 0);
        if (!LLVMGetFirstUse(id.copy)) {
            us_replace(id.copy, NULL);
            continue;
        }
        us_build_before(ir, LLVMGetBasicBlockTerminator(r->body.prologue));
        LLVMTypeRef type = spv_llvm_type(r, &r->body.begin, id.variable->type);
        spv_store(ir, components(r, id.variable, type, 0), id.copy, id.variable->align);
    }
}
