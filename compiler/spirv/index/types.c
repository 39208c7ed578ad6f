/* types.c: types, laid out by the rules of OpenCL C. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"

static uint64_t power_of_two_from(uint64_t value)
{
    uint64_t power = 1;
    while (power < value)
        power *= 2;
    return power;
}

static void make_scalar(spv_type *type, uint32_t bits)
{
    type->bits = bits;
    type->size = type->align = power_of_two_from(us_divide_up(bits, 8));
    type->scalars = 1;
}

static void add_members(const spv_inst *in, spv_type *type, const spv_type *member, uint64_t count)
{
    SPV_REQUIRE(in, member->depth < SPV_MAX_TYPE_DEPTH, "types nest more than %d deep",
                SPV_MAX_TYPE_DEPTH);
    SPV_REQUIRE(in, count <= (SPV_MAX_TYPE_BYTES - type->size) / us_max(member->size, 1),
                "a type is larger than 1 TiB");
    type->depth = us_max(type->depth, member->depth + 1);
    type->size += count * member->size;
    type->scalars =
        us_min(type->scalars + count * us_max(member->scalars, 1), SPV_MAX_VALUE_SCALARS + 1);
}

static void make_vector(const spv_inst *in, spv_type *type)
{
    type->element = spv_type_named(in, spv_word(in, 2));
    type->count = spv_word(in, 3);
    SPV_REQUIRE(in, type->element->bits || !type->element->align, "a vector holds no scalars");
    SPV_REQUIRE(in, type->count, "a vector has no components");
    if (type->count > 64 || !type->element->align)
        return;
    add_members(in, type, type->element, type->count);
    type->size = type->align = power_of_two_from(type->size);
}

static void make_array(const spv_inst *in, spv_type *type)
{
    type->op = SpvOpTypeArray;
    type->element = spv_type_named(in, spv_word(in, 2));
    type->count = in->op == SpvOpTypeArray ? spv_number(in, spv_word(in, 3)) : 0;
    type->align = type->element->align;
    type->scalars = type->count ? 0 : type->element->scalars;
    add_members(in, type, type->element, type->count);
}

static void make_struct(us_arena *arena, const spv_inst *in, spv_type *type)
{
    type->packed = spv_decoration(in, spv_word(in, 1), SpvDecorationCPacked).count;
    type->count = in->count - 2;
    type->members = US_NEW(arena, spv_member, type->count);
    uint32_t align = 1;
    bool has_layout = true;
    for (uint32_t i = 0; i < type->count; i++) {
        const spv_type *member = spv_type_named(in, spv_word(in, 2 + i));
        uint32_t member_align = type->packed || !member->align ? 1 : member->align;
        type->size = us_round_up(type->size, member_align);
        type->members[i] = (spv_member){member, type->size};
        add_members(in, type, member, 1);
        align = us_max(align, member_align);
        has_layout &= member->align != 0;
    }
    type->size = us_round_up(type->size, align);
    type->align = has_layout ? align : 0;
}

/* A type that is not supported is left without a layout. */
static void make_type(us_arena *arena, const spv_inst *in, spv_type *type)
{
    switch (in->op) {
    case SpvOpTypeBool: make_scalar(type, 1); break;
    case SpvOpTypeInt:
        SPV_REQUIRE(in, spv_word(in, 2), "an integer type has no bits");
        if (spv_word(in, 2) <= 128)
            make_scalar(type, spv_word(in, 2));
        break;
    case SpvOpTypeFloat: {
        uint32_t bits = spv_word(in, 2);
        if (in->count == 3 && (bits == 16 || bits == 32 || bits == 64))
            make_scalar(type, bits);
        break;
    }
    case SpvOpTypePointer: type->pointee = spv_word(in, 3); /* fall through */
    case SpvOpTypeForwardPointer:
        type->op = SpvOpTypePointer;
        type->storage = spv_word(in, 2); /* fall through */
    case SpvOpTypeEvent: make_scalar(type, 64); break;
    case SpvOpTypeVector: make_vector(in, type); break;
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray: make_array(in, type); break;
    case SpvOpTypeStruct: make_struct(arena, in, type); break;
    default: break;
    }
}

void spv_add_type(us_arena *arena, const spv_inst *in)
{
    spv_id *entry = spv_lookup(in, spv_word(in, 1));
    bool declared = entry->kind == SPV_IS_TYPE;
    SPV_REQUIRE(in, declared ? in->op == SpvOpTypePointer : !entry->at || entry->at == in->at,
                "id %u is defined twice", spv_word(in, 1));
    spv_type *type = declared ? entry->type : US_NEW(arena, spv_type, 1);
    type->op = in->op;
    make_type(arena, in, type);
    entry->kind = SPV_IS_TYPE;
    entry->type = type;
}

const spv_type *spv_scalar_of(const spv_type *type)
{
    return type->op == SpvOpTypeVector ? type->element : type;
}

spv_member spv_member_of(const spv_inst *in, const spv_type *composite, uint64_t index)
{
    SPV_REQUIRE(in, index < composite->count, "a type has no member %llu",
                (unsigned long long)index);
    if (composite->members)
        return composite->members[index];
    return (spv_member){composite->element, index * composite->element->size};
}

int64_t spv_signed(const spv_constant *number)
{
    uint64_t sign = UINT64_C(1) << (number->type->bits - 1);
    return (int64_t)((number->bits[0] ^ sign) - sign);
}
