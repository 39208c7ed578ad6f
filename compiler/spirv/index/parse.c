/* parse.c: the one pass over a module, which checks its structure and fills its table of ids. */
#include "compiler/spirv/index/index.h"

#include <string.h>

enum { HEADER_WORDS = 5, NEWEST_VERSION = 0x10600, MAX_NOTES_PER_ID = 1024 };

typedef struct {
    us_module *module;
    us_arena *arena;
    spv_unit *unit;
    const us_source *source;
    spv_constant *last_constant;
    bool has_memory_model;
} parser;

static void read_header(const parser *p, const us_escape *escape)
{
    spv_unit *unit = p->unit;
    size_t size = p->source->image.size;
    spv_inst in = {.unit = unit, .escape = escape};
    SPV_REQUIRE(&in, size <= SPV_MAX_MODULE_BYTES, "the module is larger than 1 GiB");
    in.at = unit->word_count = size / sizeof(uint32_t);
    SPV_REQUIRE(&in, size % sizeof(uint32_t) == 0 && unit->word_count > HEADER_WORDS,
                "the module is truncated");

    uint32_t *words = US_NEW(p->arena, uint32_t, unit->word_count);
    unit->words = memcpy(words, p->source->image.data, size);
    if (words[0] != SpvMagicNumber)
        for (uint32_t i = 0; i < unit->word_count; i++)
            words[i] = __builtin_bswap32(words[i]);
    in.at = 1;
    SPV_REQUIRE(&in, words[1] >= 0x10000 && words[1] <= NEWEST_VERSION,
                "version %u.%u is not supported", words[1] >> 16, words[1] >> 8 & 0xff);
    in.at = 3;
    SPV_REQUIRE(&in, words[3] <= SPV_MAX_IDS, "the module has more than %d ids", SPV_MAX_IDS);
    unit->bound = words[3];
    unit->ids = US_NEW(p->arena, spv_id, unit->bound);
}

static void define_result(const spv_inst *in)
{
    uint32_t word = spv_result_word(in->op);
    if (!word)
        return;
    spv_id *entry = spv_lookup(in, spv_word(in, word));
    SPV_REQUIRE(in, !entry->at && (entry->kind == SPV_IS_OTHER || in->op == SpvOpTypePointer),
                "id %u is defined twice", spv_word(in, word));
    entry->at = in->at;
}

static void add_note(const parser *p, const spv_inst *in, uint32_t id, uint32_t at)
{
    spv_note **end = &spv_lookup(in, id)->notes;
    for (unsigned count = 1; *end; end = &(*end)->next, count++)
        SPV_REQUIRE(in, count < MAX_NOTES_PER_ID, "id %u has more than %d decorations", id,
                    MAX_NOTES_PER_ID);
    *end = US_NEW(p->arena, spv_note, 1);
    (*end)->at = at;
}

static void decorate_as_group(const parser *p, const spv_inst *in)
{
    const spv_id *group = spv_lookup(in, spv_word(in, 1));
    for (uint32_t i = 2; i < in->count; i++)
        for (const spv_note *note = group->notes; note; note = note->next)
            add_note(p, in, spv_word(in, i), note->at);
}

static void import_set(const spv_inst *in)
{
    const char *name = spv_string(in, 2, NULL);
    spv_id *entry = spv_lookup(in, spv_word(in, 1));
    entry->kind = SPV_IS_SET;
    if (!strcmp(name, "OpenCL.std"))
        entry->set = SPV_SET_OPENCL;
    else if (!strcmp(name, "OpenCL.DebugInfo.100"))
        entry->set = SPV_SET_DEBUG_OPENCL;
    else if (!strcmp(name, "NonSemantic.Shader.DebugInfo.100"))
        entry->set = SPV_SET_DEBUG_100;
    else if (!strcmp(name, "NonSemantic.Shader.DebugInfo.200"))
        entry->set = SPV_SET_DEBUG_200;
    else if (!strncmp(name, "NonSemantic.", strlen("NonSemantic.")) ||
             !strcmp(name, "SPIRV.debug") || !strcmp(name, "DebugInfo"))
        entry->set = SPV_SET_IGNORED;
    else
        entry->set = SPV_SET_UNKNOWN;
}

static void add_entry_point(const parser *p, const spv_inst *in)
{
    SPV_REQUIRE(in, spv_word(in, 1) == SpvExecutionModelKernel,
                "shaders are not supported, only kernels");
    spv_kernel *kernel = US_NEW(p->arena, spv_kernel, 1);
    kernel->unit = p->unit;
    kernel->at = in->at;
    US_PUSH(p->arena, p->module->kernels,
            (us_module_entry){.info.name = spv_string(in, 3, NULL), .detail = kernel});
}

static spv_global *new_global(const parser *p, const spv_inst *in)
{
    spv_global *global = US_NEW(p->arena, spv_global, 1);
    *global =
        (spv_global){.unit = p->unit, .id = spv_word(in, 2), .name = "", .definition = global};
    spv_inst note = spv_decoration(in, global->id, SpvDecorationLinkageAttributes);
    if (note.count) {
        uint32_t after;
        global->name = spv_string(&note, 3, &after);
        global->linkage = spv_word(&note, after);
        if (global->linkage == SpvLinkageTypeImport)
            global->definition = NULL;
    }
    global->label = *global->name ? global->name : spv_debug_name(in, global->id);
    spv_program *program = p->module->program;
    US_PUSH(p->arena, program->globals, global);
    return global;
}

static void publish(const spv_inst *in, spv_global *global)
{
    spv_id *entry = spv_lookup(in, global->id);
    entry->kind = SPV_IS_GLOBAL;
    entry->global = global;
}

static spv_home home_of(const spv_inst *in, const spv_global *variable)
{
    const spv_constant *initializer = variable->initializer;
    if (!variable->type->align || (initializer && initializer->unknown))
        return SPV_UNSUPPORTED;
    if (spv_decoration(in, variable->id, SpvDecorationBuiltIn).count)
        return SPV_BUILT_IN;
    bool read_only = spv_decoration(in, variable->id, SpvDecorationConstant).count;
    switch (spv_word(in, 3)) {
    case SpvStorageClassWorkgroup: return SPV_LOCAL;
    case SpvStorageClassUniformConstant: return SPV_READ_ONLY;
    case SpvStorageClassCrossWorkgroup:
    case SpvStorageClassDeviceOnlyINTEL:
    case SpvStorageClassHostOnlyINTEL: return read_only ? SPV_READ_ONLY : SPV_IN_BLOCK;
    default: return read_only ? SPV_READ_ONLY : SPV_UNSUPPORTED;
    }
}

static void add_variable(const parser *p, const spv_inst *in)
{
    spv_global *variable = new_global(p, in);
    const spv_type *pointer = spv_type_named(in, spv_word(in, 1));
    SPV_REQUIRE(in, pointer->op == SpvOpTypePointer, "a variable's type is not a pointer");
    variable->address = (spv_constant){.type = pointer, .base = variable, .has_address = true};
    variable->type = spv_type_named(in, pointer->pointee);
    variable->align = spv_alignment(in, variable->id, variable->type->align);
    if (in->count > 4) {
        const spv_constant *initializer = spv_find_constant(in, spv_word(in, 4));
        SPV_REQUIRE(in, initializer && initializer->type->size == variable->type->size,
                    "a variable's initializer is not a constant of its type");
        if (initializer->base)
            initializer->base->pinned = true;
        variable->initializer = initializer;
    }
    variable->home = home_of(in, variable);
    if (variable->home == SPV_BUILT_IN) {
        spv_inst note = spv_decoration(in, variable->id, SpvDecorationBuiltIn);
        variable->built_in = spv_word(&note, 3);
        variable->definition = variable;
        variable->name = "";
    }
    publish(in, variable);
}

/* Leaves `in` at the function's end. */
static void add_function(const parser *p, spv_inst *in)
{
    spv_global *function = new_global(p, in);
    publish(in, function);
    bool has_body = false;
    for (*in = spv_next(in); in->op != SpvOpFunctionEnd; *in = spv_next(in)) {
        SPV_REQUIRE(in, in->op != SpvOpFunction, "a function begins inside another");
        define_result(in);
        has_body |= in->op == SpvOpLabel;
        p->unit->has_grid_barrier |= spv_is_grid_barrier(in);
    }
    if (!has_body) {
        SPV_REQUIRE(in, *function->name, "a function has no body and is not imported");
        function->definition = NULL;
    }
}

static bool is_type(SpvOp op)
{
    return (op >= SpvOpTypeVoid && op <= SpvOpTypeForwardPointer) || op == SpvOpTypePipeStorage ||
           op == SpvOpTypeNamedBarrier || op == SpvOpTypeVmeImageINTEL ||
           op == SpvOpTypeBufferSurfaceINTEL;
}

static void add_declaration(parser *p, spv_inst *in)
{
    switch (in->op) {
    case SpvOpMemoryModel:
        SPV_REQUIRE(in,
                    spv_word(in, 1) == SpvAddressingModelPhysical64 &&
                        spv_word(in, 2) == SpvMemoryModelOpenCL,
                    "only 64-bit OpenCL modules (spir64) are supported");
        p->has_memory_model = true;
        break;
    case SpvOpExtInstImport: import_set(in); break;
    case SpvOpEntryPoint: add_entry_point(p, in); break;
    case SpvOpSource: p->unit->is_opencl_c = spv_word(in, 1) == SpvSourceLanguageOpenCL_C; break;
    case SpvOpName:
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString: add_note(p, in, spv_word(in, 1), in->at); break;
    case SpvOpGroupDecorate: decorate_as_group(p, in); break;
    case SpvOpUndef:
    case SpvOpConstantTrue:
    case SpvOpConstantFalse:
    case SpvOpConstant:
    case SpvOpConstantComposite:
    case SpvOpConstantNull:
    case SpvOpConstantSampler:
    case SpvOpSpecConstantTrue:
    case SpvOpSpecConstantFalse:
    case SpvOpSpecConstant:
    case SpvOpSpecConstantComposite:
    case SpvOpSpecConstantOp:
        spv_add_constant(p->arena, in, p->source);
        p->last_constant = spv_lookup(in, spv_word(in, 2))->constant;
        return;
    case SpvOpConstantCompositeContinuedINTEL:
    case SpvOpSpecConstantCompositeContinuedINTEL:
        spv_continue_constant(p->arena, in, p->last_constant);
        return;
    case SpvOpTypeStructContinuedINTEL: spv_fail(in, "a struct has more than 65,533 members");
    case SpvOpVariable: add_variable(p, in); break;
    case SpvOpFunction: add_function(p, in); break;
    case SpvOpFunctionParameter:
    case SpvOpFunctionEnd:
    case SpvOpLabel: spv_fail(in, "opcode %u is outside a function", in->op);
    default:
        if (is_type(in->op))
            spv_add_type(p->arena, in);
        else if (in->op > SpvOpPtrDiff && !spv_result_word(in->op))
            p->unit->has_unknown_opcodes = true;
    }
    p->last_constant = NULL;
}

/* A module that was cut between two functions still names those that it lost. */
static void check_complete(const parser *p, const us_escape *escape)
{
    const spv_unit *unit = p->unit;
    spv_inst end = {.unit = unit, .escape = escape, .at = unit->word_count};
    SPV_REQUIRE(&end, p->has_memory_model, "the module is truncated, or has no memory model");
    bool has_content = false;
    for (uint32_t id = 1; id < unit->bound; id++) {
        has_content |= unit->ids[id].kind == SPV_IS_TYPE;
        SPV_REQUIRE(&end,
                    unit->ids[id].at || !unit->ids[id].notes ||
                        !spv_decoration(&end, id, SpvDecorationLinkageAttributes).count,
                    "the module is truncated: id %u has a name but no definition", id);
    }
    SPV_REQUIRE(&end, has_content, "the module is truncated, or empty");
}

void spv_parse(us_module *module, spv_unit *unit, const us_source *source, const us_escape *escape)
{
    parser p = {.module = module, .arena = &module->arena, .unit = unit, .source = source};
    unsigned first_kernel = module->kernels.count;
    read_header(&p, escape);
    for (uint32_t at = HEADER_WORDS; at < unit->word_count;) {
        spv_inst in = spv_inst_at(unit, at, escape);
        define_result(&in);
        add_declaration(&p, &in);
        at = in.at + in.count;
    }
    for (unsigned i = first_kernel; i < module->kernels.count; i++) {
        spv_kernel *kernel = module->kernels.at[i].detail;
        spv_inst entry = spv_inst_at(unit, kernel->at, escape);
        kernel->function = spv_function(&entry, spv_word(&entry, 2));
        SPV_REQUIRE(&entry, kernel->function->definition, "a kernel has no body");
    }
    check_complete(&p, escape);
}
