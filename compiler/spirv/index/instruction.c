/* instruction.c: checked access to instructions, and to what their operands name. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"

#include <stdio.h>
#include <string.h>

/* Makes this file the home of the header's inline function. */
extern inline void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

void spv_fail(const spv_inst *in, const char *format, ...)
{
    char cause[512], module[32] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (in->unit->number)
        (void)snprintf(module, sizeof module, " module %u,", in->unit->number + 1);
    us_escape_with(in->escape, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "SPIR-V%s word %u: %s",
                   module, in->at, cause);
}

spv_inst spv_inst_at(const spv_unit *unit, uint32_t at, const us_escape *escape)
{
    spv_inst in = {.unit = unit, .escape = escape, .at = at};
    SPV_REQUIRE(&in, at < unit->word_count, "the module is truncated");
    in.count = unit->words[at] >> SpvWordCountShift;
    in.op = unit->words[at] & SpvOpCodeMask;
    SPV_REQUIRE(&in, in.count, "an instruction has no length");
    SPV_REQUIRE(&in, in.count <= unit->word_count - at,
                "the module is truncated inside an instruction of %u words", in.count);
    return in;
}

spv_inst spv_next(const spv_inst *in)
{
    return spv_inst_at(in->unit, in->at + in->count, in->escape);
}

uint32_t spv_word(const spv_inst *in, uint32_t index)
{
    SPV_REQUIRE(in, index < in->count, "opcode %u has too few operands", in->op);
    return in->unit->words[in->at + index];
}

const char *spv_string(const spv_inst *in, uint32_t index, uint32_t *after)
{
    spv_word(in, index);
    const char *text = (const char *)&in->unit->words[in->at + index];
    size_t room = (in->count - index) * sizeof(uint32_t), length = strnlen(text, room);
    SPV_REQUIRE(in, length < room, "a string has no end");
    if (after)
        *after = index + length / sizeof(uint32_t) + 1;
    return text;
}

uint32_t spv_result_word(SpvOp op)
{
    if (op == SpvOpConvertFToBF16INTEL || op == SpvOpConvertBF16ToFINTEL ||
        op == SpvOpArithmeticFenceEXT)
        return 2;
    bool has_result, has_type;
    SpvHasResultAndType(op, &has_result, &has_type);
    return has_result ? 1 + has_type : 0;
}

spv_id *spv_lookup(const spv_inst *in, uint32_t id)
{
    SPV_REQUIRE(in, id && id < in->unit->bound, "id %u is outside the module's bound", id);
    return &in->unit->ids[id];
}

spv_inst spv_definition(const spv_inst *in, uint32_t id)
{
    uint32_t at = spv_lookup(in, id)->at;
    SPV_REQUIRE(in, at, "id %u is not defined", id);
    return spv_inst_at(in->unit, at, in->escape);
}

const spv_type *spv_type_named(const spv_inst *in, uint32_t id)
{
    /* A type of an unknown extension must fail only the kernels that use it. */
    static const spv_type unknown = {.op = SpvOpTypeOpaque};
    const spv_id *entry = spv_lookup(in, id);
    if (entry->kind == SPV_IS_TYPE)
        return entry->type;
    SPV_REQUIRE(in, !entry->at && in->unit->has_unknown_opcodes, "id %u is not a type", id);
    return &unknown;
}

const spv_type *spv_type_of(const spv_inst *in, uint32_t value)
{
    spv_inst definition = spv_definition(in, value);
    SPV_REQUIRE(in, spv_result_word(definition.op) == 2, "id %u is not a value", value);
    return spv_type_named(&definition, spv_word(&definition, 1));
}

const spv_type *spv_pointee(const spv_inst *in, const spv_type *pointer)
{
    SPV_REQUIRE(in, pointer->op == SpvOpTypePointer, "an operand is not a pointer");
    const spv_type *type = spv_type_named(in, pointer->pointee);
    SPV_REQUIRE(in, type->align, "memory of type %u is not supported", pointer->pointee);
    return type;
}

const spv_constant *spv_find_constant(const spv_inst *in, uint32_t id)
{
    const spv_id *entry = spv_lookup(in, id);
    if (entry->kind == SPV_IS_GLOBAL && entry->global->home != SPV_FUNCTION)
        return &entry->global->address;
    return entry->kind == SPV_IS_CONSTANT ? entry->constant : NULL;
}

bool spv_is_number(const spv_constant *constant)
{
    return constant && !constant->unknown && !constant->base && constant->type->bits <= 64 &&
           (constant->type->op == SpvOpTypeInt || constant->type->op == SpvOpTypeBool);
}

uint64_t spv_number(const spv_inst *in, uint32_t id)
{
    const spv_constant *constant = spv_find_constant(in, id);
    SPV_REQUIRE(in, spv_is_number(constant), "id %u is not an integer constant", id);
    return constant->bits[0];
}

spv_global *spv_function(const spv_inst *in, uint32_t id)
{
    const spv_id *entry = spv_lookup(in, id);
    SPV_REQUIRE(in, entry->kind == SPV_IS_GLOBAL && entry->global->home == SPV_FUNCTION,
                "id %u is not a function; is the module truncated?", id);
    return entry->global;
}

bool spv_is_grid_barrier(const spv_inst *in)
{
    const spv_constant *scope =
        in->op == SpvOpControlBarrier ? spv_find_constant(in, spv_word(in, 1)) : NULL;
    return spv_is_number(scope) && scope->bits[0] <= SpvScopeDevice;
}

spv_set spv_set_of(const spv_inst *extended)
{
    const spv_id *entry = spv_lookup(extended, spv_word(extended, 3));
    SPV_REQUIRE(extended, entry->kind == SPV_IS_SET, "an operand is not an instruction set");
    return entry->set;
}

/* Matches the first operand too, unless `operand` is negative. */
static spv_inst find_note(const spv_inst *in, uint32_t id, bool mode, uint32_t kind, int operand)
{
    for (const spv_note *note = spv_lookup(in, id)->notes; note; note = note->next) {
        spv_inst found = spv_inst_at(in->unit, note->at, in->escape);
        bool is_mode = found.op == SpvOpExecutionMode || found.op == SpvOpExecutionModeId;
        if (found.op != SpvOpName && is_mode == mode && spv_word(&found, 2) == kind &&
            (operand < 0 || spv_word(&found, 3) == (uint32_t)operand))
            return found;
    }
    return (spv_inst){.unit = in->unit, .escape = in->escape, .at = in->at};
}

spv_inst spv_decoration(const spv_inst *in, uint32_t id, SpvDecoration decoration)
{
    return find_note(in, id, false, decoration, -1);
}

spv_inst spv_execution_mode(const spv_inst *in, uint32_t id, SpvExecutionMode mode)
{
    return find_note(in, id, true, mode, -1);
}

const char *spv_debug_name(const spv_inst *in, uint32_t id)
{
    for (const spv_note *note = spv_lookup(in, id)->notes; note; note = note->next) {
        spv_inst found = spv_inst_at(in->unit, note->at, in->escape);
        if (found.op == SpvOpName)
            return spv_string(&found, 2, NULL);
    }
    return "";
}

bool spv_is_by_value(const spv_inst *parameter)
{
    return find_note(parameter, spv_word(parameter, 2), false, SpvDecorationFuncParamAttr,
                     SpvFunctionParameterAttributeByVal)
        .count;
}

uint32_t spv_alignment(const spv_inst *in, uint32_t id, uint32_t natural)
{
    spv_inst note = spv_decoration(in, id, SpvDecorationAlignment);
    uint32_t align = note.count ? spv_word(&note, 3) : 0;
    SPV_REQUIRE(&note, !align || (us_is_power_of_two(align) && align <= SPV_MAX_ALIGN),
                "the alignment %u is not a power of two up to %d", align, SPV_MAX_ALIGN);
    return us_max(align, natural);
}
