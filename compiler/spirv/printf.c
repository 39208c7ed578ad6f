/* printf.c: OpenCL's printf as C's, with its values packed into memory.
 *
 *   before:  printf("%v2hlf", v)     after:  us.PRINTF("%f,%f", {(double)v.x, (double)v.y}) */
#include "compiler/spirv/reader.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT = 5, MAX_FORMAT_BYTES = 1 << 20, MAX_CASTS = 16 };

typedef struct {
    spv_reader *r;
    const spv_inst *in;
    uint32_t next; /* the word of the next argument */
    US_LIST(char) format;
    US_LIST(us_term) values;
} call;

static bool keeps_address(const spv_inst *in)
{
    if (in->op == SpvOpBitcast || in->op == SpvOpPtrCastToGeneric ||
        in->op == SpvOpGenericCastToPtr)
        return true;
    if (in->op < SpvOpAccessChain || in->op > SpvOpInBoundsPtrAccessChain)
        return false;
    for (uint32_t i = 4; i < in->count; i++) {
        const spv_constant *index = spv_find_constant(in, spv_word(in, i));
        if (!spv_is_number(index) || index->bits[0])
            return false;
    }
    return true;
}

/* NULL unless the format is a constant. */
static const char *constant_format(spv_reader *r, const spv_inst *in)
{
    uint32_t id = spv_word(in, FORMAT);
    for (unsigned i = 0; i < MAX_CASTS && !spv_find_constant(in, id); i++) {
        spv_inst definition = spv_definition(in, id);
        if (!keeps_address(&definition))
            return NULL;
        id = spv_word(&definition, 3);
    }
    const spv_constant *address = spv_find_constant(in, id);
    const spv_global *variable = address && address->base ? address->base->definition : NULL;
    if (!variable || !variable->initializer || variable->type->size > MAX_FORMAT_BYTES ||
        address->bits[0] >= variable->type->size ||
        (variable->home != SPV_READ_ONLY &&
         variable->address.type->storage != SpvStorageClassUniformConstant))
        return NULL;
    unsigned char *text = US_NEW(&r->ir->arena, unsigned char, variable->type->size + 1);
    spv_write_constant(variable->initializer, 0, text);
    return (const char *)text + address->bits[0];
}

static void append(call *c, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        US_PUSH(&c->r->ir->arena, c->format, text[i]);
}

/* SYCL passes small integers as they are, so only the format tells how to extend them. `cut`, if
 * not NULL, is the type that h or hh asks for, which CUDA's printf lacks. Returns the number of
 * lanes. */
static unsigned add_argument(call *c, bool is_signed, bool is_long, LLVMTypeRef cut)
{
    us_ir *ir = c->r->ir;
    us_term lanes[SPV_MAX_LANES];
    unsigned count = spv_unpack(c->r, spv_operand_of(c->r, c->in, c->next++, SPV_ANY_LANES), lanes);
    for (unsigned i = 0; i < count; i++) {
        us_term value = lanes[i];
        LLVMTypeRef type = LLVMTypeOf(value);
        if (us_is_float(type))
            value = LLVMBuildFPCast(ir->builder, value, ir->f64, "");
        else if (type != ir->ptr)
            value =
                t_resize(ir, cut ? t_resize(ir, value, cut, is_signed && type != ir->i1) : value,
                         is_long ? ir->i64 : ir->i32, is_signed && type != ir->i1);
        US_PUSH(&ir->arena, c->values, value);
    }
    return count;
}

static const spv_type *next_type(const call *c)
{
    SPV_REQUIRE(c->in, c->next < c->in->count, "printf has too few arguments for its format");
    return spv_scalar_of(spv_type_of(c->in, spv_word(c->in, c->next)));
}

/* conversion: % flags width .precision vN length letter. Returns the text after it. */
static const char *add_conversion(call *c, const char *text)
{
    size_t prefix = 1 + strspn(text + 1, "-+ #0123456789.*");
    for (size_t i = 0; i < prefix; i++)
        if (text[i] == '*')
            add_argument(c, true, false, NULL);
    const char *length = text + prefix;
    if (*length == 'v')
        length += 1 + strspn(length + 1, "0123456789");
    const char *letter = length + strspn(length, "hljztL");
    if (!*letter || *letter == '%') {
        append(c, "%%", 2);
        return letter + (*letter != 0);
    }

    /* The argument's own size decides, so that a wrong length cannot shift the others. */
    const spv_type *type = next_type(c);
    bool is_integer = strchr("diouxX", *letter), is_long = is_integer && type->bits > 32;
    SPV_REQUIRE(c->in, *letter != 's' || type->op == SpvOpTypePointer,
                "printf's %%s is given what is no string");
    const char *size = is_long ? "ll" : "";
    LLVMTypeRef cut = NULL;
    if (is_integer && length[0] == 'h' && length[1] != 'l')
        cut = length[1] == 'h' ? c->r->ir->i8 : c->r->ir->i16;
    unsigned lanes = add_argument(c, *letter == 'd' || *letter == 'i',
                                  is_integer ? is_long : type->bits > 32 && *letter != 'c', cut);
    for (unsigned i = 0; i < lanes; i++) {
        append(c, ",", i != 0);
        append(c, text, prefix);
        append(c, size, strlen(size));
        append(c, letter, 1);
    }
    return letter + 1;
}

static us_term rewrite(call *c, const char *text)
{
    while (*text) {
        size_t plain = strcspn(text, "%");
        append(c, text, plain);
        text = text[plain] ? add_conversion(c, text + plain) : text + plain;
    }
    append(c, "", 1);
    return us_add_data(c->r->ir, c->format.at, c->format.count, 1);
}

static us_term pack_values(const call *c)
{
    us_ir *ir = c->r->ir;
    us_term block = us_variable(ir, LLVMArrayType2(ir->i64, us_max(c->values.count, 1)));
    uint64_t offset = 0;
    for (unsigned i = 0; i < c->values.count; i++) {
        uint64_t size = us_size_of(ir, LLVMTypeOf(c->values.at[i]));
        offset = us_round_up(offset, size);
        spv_store(ir, c->values.at[i], spv_element(ir, block, 1, us_i64(ir, (int64_t)offset)),
                  size);
        offset += size;
    }
    return block;
}

LLVMValueRef spv_read_printf(spv_reader *r, const spv_inst *in)
{
    call c = {.r = r, .in = in, .next = FORMAT + 1};
    us_term format = spv_operand_as(r, in, FORMAT, r->ir->ptr);
    const char *text = constant_format(r, in);
    if (text)
        format = rewrite(&c, text);
    while (!text && c.next < in->count)
        SPV_REQUIRE(in, add_argument(&c, true, next_type(&c)->bits > 32, NULL) == 1,
                    "printf of a vector needs a constant format");
    return us_call_builtin(r->ir, US_PRINTF, (us_term[]){format, pack_values(&c)});
}
