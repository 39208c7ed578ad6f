/* operands.c: registers, literals, addresses of variables and special registers. */
#include "compiler/ptx/reader.h"
#include "support/numbers.h"

enum { MAX_PRIVATE_BYTES = 16 << 20 };

const ptx_type ptx_pred = {".pred", PTX_PREDICATE, 1, 1}, ptx_b32 = {".b32", PTX_BITS, 32, 1},
               ptx_b64 = {".b64", PTX_BITS, 64, 1};

LLVMTypeRef ptx_llvm_type(const us_ir *ir, const ptx_type *type)
{
    if (type->class == PTX_REAL && type->bits >= 32)
        return type->bits == 32 ? ir->f32 : ir->f64;
    return LLVMIntTypeInContext(ir->context, type->bits * type->lanes);
}

const ptx_type *ptx_type_at(const ptx_reader *r, unsigned index)
{
    PTX_REQUIRE(r, r->s->types[index], "lacks a type");
    return r->s->types[index];
}

const ptx_type *ptx_integer_type(const ptx_reader *r)
{
    const ptx_type *type = ptx_type_at(r, 0);
    PTX_REQUIRE(r, !ptx_is_real(type) && type->bits > 1, "needs an integer type");
    return type;
}

const ptx_operand *ptx_operand_at(const ptx_reader *r, unsigned index)
{
    PTX_REQUIRE(r, index < r->s->operand_count, "has too few operands");
    return &r->s->operands[index];
}

static us_term variable_of(ptx_reader *r, const ptx_symbol *reg)
{
    us_ir *ir = r->ir;
    us_term variable = us_map_get(&r->body.places, reg);
    if (!variable) {
        variable = us_variable(ir, ptx_llvm_type(ir, reg->type));
        us_map_put(ir, &r->body.places, reg, variable);
    }
    return variable;
}

static uint32_t dynamic_start(const us_ir *ir)
{
    return us_round_up(ir->info->local_bytes, US_LOCAL_ALIGN);
}

static us_term dynamic_bytes(us_ir *ir)
{
    return us_intrinsic(
        ir, "llvm.usub.sat",
        US_VALUES(us_call_builtin(ir, US_LOCAL_BYTES, NULL), us_i32(ir, dynamic_start(ir))));
}

static uint32_t shared_offset(const ptx_reader *r, const ptx_symbol *variable)
{
    const ptx_shared *shared = us_map_get(&r->globals, variable);
    return shared ? shared->offset : dynamic_start(r->ir);
}

static us_term text_address(ptx_reader *r, const ptx_symbol *variable)
{
    us_term data = us_map_get(&r->globals, variable);
    if (!data) {
        unsigned char *bytes = US_NEW(&r->ir->arena, unsigned char, variable->size);
        ptx_write_variable(variable, 0, bytes);
        data = us_add_data(r->ir, bytes, variable->size, variable->align);
        us_map_put(r->ir, &r->globals, variable, data);
    }
    return data;
}

us_term ptx_variable_address(ptx_reader *r, const ptx_symbol *variable)
{
    us_ir *ir = r->ir;
    PTX_REQUIRE(r, variable->kind == PTX_VARIABLE, "takes the address of what is no variable");
    int64_t size = (int64_t)variable->size;
    if (variable->space == PTX_shared)
        return us_call_builtin(
            ir, US_LOCAL_MEMORY,
            (us_term[]){us_i32(ir, shared_offset(r, variable)),
                        variable->is_extern ? dynamic_bytes(ir) : us_i32(ir, size)});
    if (variable->is_text)
        return text_address(r, variable);
    if (variable->space == PTX_global || variable->space == PTX_const)
        return us_call_builtin(
            ir, US_VARIABLE, (us_term[]){us_i64(ir, (int64_t)variable->offset), us_i64(ir, size)});
    us_term address = us_map_get(&r->body.places, variable);
    if (!address) {
        PTX_REQUIRE(r, size <= MAX_PRIVATE_BYTES, "uses a local variable of more than 16 MiB");
        address = us_variable(ir, LLVMArrayType2(ir->i8, size));
        LLVMSetAlignment(address, variable->align);
        us_map_put(ir, &r->body.places, variable, address);
    }
    return address;
}

static us_term address_as_number(ptx_reader *r, const ptx_symbol *variable, int64_t offset)
{
    us_ir *ir = r->ir;
    if (variable->kind == PTX_FUNCTION)
        return us_i64(ir, (int64_t)variable->offset);
    us_term address = us_byte_offset(ir, ptx_variable_address(r, variable), us_i64(ir, offset));
    if (variable->space != PTX_shared)
        return LLVMBuildPtrToInt(ir->builder, address, ir->i64, "");
    us_term number =
        ptx_shared_offset(ir, address, us_i32(ir, shared_offset(r, variable) + offset));
    return t_resize(ir, number, ir->i64, false);
}

us_term ptx_lane(us_ir *ir)
{
    return t_mask(ir, t_resize(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), ir->i32, false),
                  PTX_WARP - 1);
}

/* Time passes only when it is read, so that a wait for it ends, and runs repeat. */
static us_term tick(ptx_reader *r)
{
    enum { STEP = 1024 };
    us_ir *ir = r->ir;
    us_term now = t_offset(ir, LLVMBuildLoad2(ir->builder, ir->i64, r->body.clock, ""), STEP);
    LLVMBuildStore(ir->builder, now, r->body.clock);
    return now;
}

static us_term lane_mask(us_ir *ir, ptx_special special)
{
    us_term own = LLVMBuildShl(ir->builder, us_i32(ir, 1), ptx_lane(ir), "");
    us_term below = t_offset(ir, own, -1), through = t_or(ir, below, own);
    switch (special) {
    case PTX_SPECIAL_lanemask_eq: return own;
    case PTX_SPECIAL_lanemask_lt: return below;
    case PTX_SPECIAL_lanemask_le: return through;
    case PTX_SPECIAL_lanemask_ge: return t_not(ir, below);
    default: return t_not(ir, through);
    }
}

/* Only a cooperative launch has one, so that grid.sync() traps in any other. */
static us_term grid_workspace(ptx_reader *r, const ptx_symbol *variable)
{
    us_ir *ir = r->ir;
    return t_select(ir, us_call_builtin(ir, US_IS_COOPERATIVE, NULL),
                    address_as_number(r, variable, 0), us_i64(ir, 0));
}

static us_term read_special(ptx_reader *r, const ptx_operand *operand)
{
    us_ir *ir = r->ir;
    us_term dimension = us_i32(ir, (int64_t)operand->bits);
    switch (operand->special) {
    case PTX_SPECIAL_tid: return us_call_builtin(ir, US_LOCAL_ID, &dimension);
    case PTX_SPECIAL_ntid: return us_call_builtin(ir, US_LOCAL_SIZE, &dimension);
    case PTX_SPECIAL_ctaid: return us_call_builtin(ir, US_GROUP_ID, &dimension);
    case PTX_SPECIAL_nctaid: return us_call_builtin(ir, US_GROUP_COUNT, &dimension);
    case PTX_SPECIAL_laneid: return ptx_lane(ir);
    case PTX_SPECIAL_warpid: return t_lshr(ir, us_call_builtin(ir, US_LOCAL_INDEX, NULL), 5);
    case PTX_SPECIAL_nwarpid: return us_i32(ir, 64);
    case PTX_SPECIAL_smid: return us_i32(ir, 0);
    case PTX_SPECIAL_nsmid:
    case PTX_SPECIAL_gridid: return us_i32(ir, 1);
    case PTX_SPECIAL_clock:
    case PTX_SPECIAL_clock64:
    case PTX_SPECIAL_globaltimer: return tick(r);
    case PTX_SPECIAL_envreg1: return t_lshr(ir, grid_workspace(r, operand->symbol), 32);
    case PTX_SPECIAL_envreg2: return grid_workspace(r, operand->symbol);
    case PTX_SPECIAL_reserved_smem_offset_1: return address_as_number(r, operand->symbol, 0);
    case PTX_SPECIAL_dynamic_smem_size: return dynamic_bytes(ir);
    case PTX_SPECIAL_total_smem_size: return us_call_builtin(ir, US_LOCAL_BYTES, NULL);
    default: return lane_mask(ir, operand->special);
    }
}

static us_term reinterpret(us_ir *ir, us_term value, LLVMTypeRef type, bool is_signed)
{
    if (LLVMTypeOf(value) == type)
        return value;
    LLVMTypeRef bits = LLVMIntTypeInContext(ir->context, t_width(ir, type));
    return t_from_bits(ir, t_resize(ir, t_bits(ir, value), bits, is_signed), type);
}

static us_term read_register(ptx_reader *r, const ptx_operand *operand, LLVMTypeRef type)
{
    us_ir *ir = r->ir;
    const ptx_symbol *reg = ptx_defined(operand->symbol);
    LLVMTypeRef held = ptx_llvm_type(ir, reg->type);
    PTX_REQUIRE(r, t_width(ir, held) >= t_width(ir, type) && (held == ir->i1) == (type == ir->i1),
                "has an operand of the wrong size");
    us_term value = LLVMBuildLoad2(ir->builder, held, variable_of(r, reg), "");
    if (held == ir->i1)
        return operand->negated ? t_not(ir, value) : value;
    return operand->bits ? t_offset(ir, t_bits(ir, value), (int64_t)operand->bits) : value;
}

us_term ptx_get(ptx_reader *r, const ptx_operand *operand, const ptx_type *type)
{
    us_ir *ir = r->ir;
    LLVMTypeRef wanted = ptx_llvm_type(ir, type);
    PTX_REQUIRE(r, operand->form < PTX_GROUP && !operand->in_brackets,
                "has an operand that is no value");
    us_term value;
    if (operand->form == PTX_SPECIAL)
        value = read_special(r, operand);
    else if (operand->form != PTX_NAME && wanted == ir->i1)
        value = us_const_int(wanted, (operand->bits != 0) != operand->negated);
    else if (operand->form != PTX_NAME)
        value = us_i64(ir, (int64_t)ptx_literal_bits(operand, type));
    else if (ptx_defined(operand->symbol)->kind == PTX_REGISTER)
        value = read_register(r, operand, wanted);
    else
        value = address_as_number(r, ptx_defined(operand->symbol), (int64_t)operand->bits);
    return reinterpret(ir, value, wanted, false);
}

us_term ptx_get_at(ptx_reader *r, unsigned index, const ptx_type *type)
{
    return ptx_get(r, ptx_operand_at(r, index), type);
}

void ptx_put(ptx_reader *r, const ptx_operand *operand, us_term value, bool is_signed)
{
    us_ir *ir = r->ir;
    if (operand->form == PTX_SINK)
        return;
    const ptx_symbol *reg = operand->form == PTX_NAME ? ptx_defined(operand->symbol) : NULL;
    PTX_REQUIRE(r, reg && reg->kind == PTX_REGISTER && !operand->in_brackets,
                "must write to a register");
    LLVMTypeRef held = ptx_llvm_type(ir, reg->type), given = LLVMTypeOf(value);
    PTX_REQUIRE(r, t_width(ir, held) >= t_width(ir, given) && (held == ir->i1) == (given == ir->i1),
                "writes to a register of the wrong size");
    LLVMBuildStore(ir->builder, reinterpret(ir, value, held, is_signed), variable_of(r, reg));
}

us_term ptx_put_pair(ptx_reader *r, us_term value, us_term predicate)
{
    const ptx_operand *first = ptx_operand_at(r, 0);
    bool is_pair = first->form == PTX_GROUP && first->items.count == 2;
    ptx_put(r, is_pair ? &first->items.at[0] : first, value, false);
    if (is_pair)
        ptx_put(r, &first->items.at[1], predicate, false);
    return NULL;
}

us_term ptx_join(us_ir *ir, const us_term *parts, unsigned count)
{
    unsigned width = t_width(ir, LLVMTypeOf(parts[0]));
    LLVMTypeRef type = LLVMIntTypeInContext(ir->context, width * count);
    us_term whole = t_resize(ir, parts[0], type, false);
    for (unsigned i = 1; i < count; i++)
        whole = t_or(ir, whole, t_shl(ir, t_resize(ir, parts[i], type, false), i * width));
    return whole;
}

/* mov also packs and unpacks. */
us_term ptx_read_move(ptx_reader *r)
{
    us_ir *ir = r->ir;
    const ptx_type *type = ptx_type_at(r, 0);
    const ptx_operand *to = ptx_operand_at(r, 0), *from = ptx_operand_at(r, 1);
    const ptx_operand *group = to->form == PTX_GROUP ? to : from;
    if (group->form != PTX_GROUP)
        return ptx_get(r, from, type);
    unsigned count = group->items.count, width = type->bits * type->lanes;
    PTX_REQUIRE(r, (count == 2 || count == 4) && width / count >= 8, "cannot split this type so");
    const ptx_type part = {"", PTX_BITS, width / count, 1};
    us_term parts[4], whole = group == to ? t_bits(ir, ptx_get(r, from, type)) : NULL;
    for (unsigned i = 0; i < count; i++) {
        if (whole)
            ptx_put(r, &to->items.at[i],
                    t_resize(ir, t_lshr(ir, whole, i * part.bits), ptx_llvm_type(ir, &part), false),
                    false);
        else
            parts[i] = ptx_get(r, &from->items.at[i], &part);
    }
    return whole ? NULL : ptx_join(ir, parts, count);
}
