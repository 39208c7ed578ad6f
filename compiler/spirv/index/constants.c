/* constants.c: constants, with specialization applied and expressions evaluated. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"

#include <string.h>

static void set_bits(spv_constant *constant, uint64_t bits)
{
    uint32_t width = constant->type->bits;
    constant->bits[0] = width < 64 ? bits & ((UINT64_C(1) << width) - 1) : bits;
}

static void read_literal(const spv_inst *in, spv_constant *constant)
{
    for (uint32_t i = 0; 32 * i < constant->type->bits; i++)
        constant->bits[i / 2] |= (uint64_t)spv_word(in, 3 + i) << (i % 2 * 32);
    set_bits(constant, constant->bits[0]);
}

static void specialize(const spv_inst *in, spv_constant *constant, const us_source *source)
{
    spv_inst note = spv_decoration(in, spv_word(in, 2), SpvDecorationSpecId);
    for (uint32_t i = 0; note.count && i < source->constant_count; i++) {
        const us_spec_constant *given = &source->constants[i];
        if (given->id != spv_word(&note, 3))
            continue;
        SPV_REQUIRE(in, given->value.size == constant->type->size,
                    "specialization constant %u has %zu bytes, but was given %zu", given->id,
                    (size_t)constant->type->size, given->value.size);
        constant->bits[0] = 0;
        memcpy(constant->bits, given->value.data, given->value.size);
        set_bits(constant,
                 constant->type->op == SpvOpTypeBool ? constant->bits[0] != 0 : constant->bits[0]);
    }
}

static const spv_constant *operand(const spv_inst *in, uint32_t index)
{
    static const spv_type no_type = {.op = SpvOpTypeOpaque};
    static const spv_constant unknown = {.type = &no_type, .unknown = true};
    const spv_constant *constant = spv_find_constant(in, spv_word(in, index));
    /* Such as the address of a function, which is defined later. */
    return constant ? constant : &unknown;
}

static void add_members(us_arena *arena, const spv_inst *in, spv_constant *composite,
                        uint32_t first)
{
    uint32_t count = composite->count + in->count - first;
    const spv_constant **members = US_NEW(arena, const spv_constant *, count);
    for (uint32_t i = 0; i < composite->count; i++)
        members[i] = composite->members[i];
    for (uint32_t i = composite->count; i < count; i++) {
        const spv_constant *member = members[i] = operand(in, first + i - composite->count);
        const spv_type *type = spv_member_of(in, composite->type, i).type;
        SPV_REQUIRE(in,
                    member->unknown ||
                        (member->type->size == type->size && member->type->depth == type->depth),
                    "member %u of a constant has the wrong type", i);
        composite->has_address |= member->has_address;
        composite->unknown |= member->unknown;
        if (member->base)
            member->base->pinned = true;
    }
    composite->members = members;
    composite->count = count;
}

void spv_continue_constant(us_arena *arena, const spv_inst *in, spv_constant *composite)
{
    SPV_REQUIRE(in, composite && composite->count, "there is no constant to continue");
    add_members(arena, in, composite, 1);
}

static bool fold_integers(SpvOp op, const spv_constant *left, const spv_constant *right,
                          uint64_t *out)
{
    uint64_t a = left->bits[0], b = right->bits[0], shift = b % us_max(left->type->bits, 1);
    int64_t x = spv_signed(left), y = spv_signed(right);
    int64_t rest = y && y != -1 ? x % y : 0;
    switch (op) {
    case SpvOpSConvert: *out = x; break;
    case SpvOpSNegate: *out = -a; break;
    case SpvOpNot:
    case SpvOpLogicalNot: *out = ~a; break;
    case SpvOpIAdd: *out = a + b; break;
    case SpvOpISub: *out = a - b; break;
    case SpvOpIMul: *out = a * b; break;
    case SpvOpUDiv: *out = b ? a / b : 0; break;
    case SpvOpSDiv: *out = y && y != -1 ? (uint64_t)(x / y) : a * b; break;
    case SpvOpUMod: *out = b ? a % b : 0; break;
    case SpvOpSRem: *out = rest; break;
    case SpvOpSMod: *out = rest && (rest < 0) != (y < 0) ? rest + y : rest; break;
    case SpvOpShiftLeftLogical: *out = a << shift; break;
    case SpvOpShiftRightLogical: *out = a >> shift; break;
    case SpvOpShiftRightArithmetic: *out = x >> shift; break;
    case SpvOpBitwiseOr:
    case SpvOpLogicalOr: *out = a | b; break;
    case SpvOpBitwiseAnd:
    case SpvOpLogicalAnd: *out = a & b; break;
    case SpvOpBitwiseXor: *out = a ^ b; break;
    case SpvOpIEqual:
    case SpvOpLogicalEqual: *out = a == b; break;
    case SpvOpINotEqual:
    case SpvOpLogicalNotEqual: *out = a != b; break;
    case SpvOpULessThan: *out = a < b; break;
    case SpvOpSLessThan: *out = x < y; break;
    case SpvOpUGreaterThan: *out = a > b; break;
    case SpvOpSGreaterThan: *out = x > y; break;
    case SpvOpULessThanEqual: *out = a <= b; break;
    case SpvOpSLessThanEqual: *out = x <= y; break;
    case SpvOpUGreaterThanEqual: *out = a >= b; break;
    case SpvOpSGreaterThanEqual: *out = x >= y; break;
    default: return false;
    }
    return true;
}

/* Gives `constant` the value of `from`, if their types are alike. */
static bool take(spv_constant *constant, const spv_constant *from)
{
    const spv_type *type = constant->type;
    if (from->unknown || (type != from->type && !(type->bits && from->type->bits)) ||
        (from->base && type->bits != 64))
        return false;
    *constant = *from;
    constant->type = type;
    if (type->bits)
        set_bits(constant, constant->bits[0]);
    return true;
}

static bool fold_access_chain(const spv_inst *in, spv_constant *constant, bool has_element)
{
    if (!take(constant, operand(in, 4)))
        return false;
    const spv_type *type = spv_pointee(in, operand(in, 4)->type);
    /* clang 22 writes an offset in bytes as an index into the array, and gives it a char's type. */
    if (in->unit->is_opencl_c && has_element && in->count == 7 && type->op == SpvOpTypeArray &&
        spv_pointee(in, constant->type)->bits == 8 && spv_is_number(operand(in, 6))) {
        constant->bits[0] +=
            spv_number(in, spv_word(in, 5)) * type->size + spv_signed(operand(in, 6));
        return true;
    }
    for (uint32_t i = 5; i < in->count; i++) {
        const spv_constant *index = operand(in, i);
        if (!spv_is_number(index))
            return false;
        bool descends = i > 5 || !has_element;
        if (descends && !type->element) {
            spv_member member = spv_member_of(in, type, index->bits[0]);
            constant->bits[0] += member.offset;
            type = member.type;
        } else {
            type = descends ? type->element : type;
            constant->bits[0] += spv_signed(index) * type->size;
        }
    }
    return true;
}

static bool fold_extract(const spv_inst *in, spv_constant *constant)
{
    const spv_constant *part = operand(in, 4);
    for (uint32_t i = 5; i < in->count && !part->unknown; i++) {
        spv_member_of(in, part->type, spv_word(in, i));
        if (spv_word(in, i) >= part->count)
            return true;
        part = part->members[spv_word(in, i)];
    }
    return take(constant, part);
}

static bool fold(const spv_inst *in, spv_constant *constant)
{
    SpvOp op = spv_word(in, 3);
    const spv_constant *first = operand(in, 4);
    switch (op) {
    case SpvOpBitcast:
    case SpvOpUConvert:
    case SpvOpConvertPtrToU:
    case SpvOpConvertUToPtr:
    case SpvOpPtrCastToGeneric:
    case SpvOpGenericCastToPtr:
    case SpvOpPtrCastToCrossWorkgroupINTEL:
    case SpvOpCrossWorkgroupCastToPtrINTEL: return take(constant, first);
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain: return fold_access_chain(in, constant, false);
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain: return fold_access_chain(in, constant, true);
    case SpvOpCompositeExtract: return fold_extract(in, constant);
    case SpvOpSelect:
        return spv_is_number(first) && take(constant, operand(in, first->bits[0] ? 5 : 6));
    default: break;
    }
    const spv_constant *last = operand(in, us_min(5, in->count - 1));
    bool moves_address = first->base && (op == SpvOpIAdd || op == SpvOpISub);
    uint64_t bits;
    if (!(moves_address ? take(constant, first) : spv_is_number(first)) || !spv_is_number(last) ||
        !constant->type->bits || constant->type->bits > 64 ||
        !fold_integers(op, first, last, &bits))
        return false;
    set_bits(constant, bits);
    return true;
}

static void evaluate(us_arena *arena, const spv_inst *in, spv_constant *constant,
                     const us_source *source)
{
    switch (in->op) {
    case SpvOpUndef:
    case SpvOpConstantNull: return;
    case SpvOpConstantComposite:
    case SpvOpSpecConstantComposite: add_members(arena, in, constant, 3); return;
    case SpvOpSpecConstantOp: constant->unknown = !fold(in, constant); return;
    default: break;
    }
    SPV_REQUIRE(in, constant->type->bits, "a literal's type is not a scalar");
    if (in->op == SpvOpConstant || in->op == SpvOpSpecConstant)
        read_literal(in, constant);
    else
        constant->bits[0] = in->op == SpvOpConstantTrue || in->op == SpvOpSpecConstantTrue;
    specialize(in, constant, source);
}

void spv_add_constant(us_arena *arena, const spv_inst *in, const us_source *source)
{
    spv_constant *constant = US_NEW(arena, spv_constant, 1);
    constant->type = spv_type_named(in, spv_word(in, 1));
    if (constant->type->align)
        evaluate(arena, in, constant, source);
    else
        constant->unknown = true;
    spv_id *entry = spv_lookup(in, spv_word(in, 2));
    entry->kind = SPV_IS_CONSTANT;
    entry->constant = constant;
}

void spv_write_constant(const spv_constant *constant, uint64_t block, unsigned char *bytes)
{
    const spv_type *type = constant->type;
    if (constant->unknown || !type->size)
        return;
    if (type->bits) {
        uint64_t bits[2] = {constant->bits[0], constant->bits[1]};
        if (constant->base && constant->base->definition)
            bits[0] += block + constant->base->definition->offset;
        memcpy(bytes, bits, type->size);
    }
    for (uint32_t i = 0; i < constant->count; i++)
        spv_write_constant(constant->members[i], block,
                           bytes +
                               (type->members ? type->members[i].offset : i * type->element->size));
}
