/* kernels.c: what a kernel takes and needs, from its parameters and from all that it calls. */
#include "compiler/spirv/index/index.h"
#include "support/numbers.h"

typedef struct {
    us_arena *arena;
    spv_kernel *kernel;
    us_kernel_info *info;
    uint32_t visit;
    US_LIST(const spv_global *) functions;
} walk;

static const char *feature_of(SpvOp op)
{
    if (op == SpvOpTypeImage || op == SpvOpTypeSampler || op == SpvOpTypeSampledImage ||
        (op >= SpvOpSampledImage && op <= SpvOpImageQuerySamples))
        return "images and samplers";
    if (op == SpvOpTypePipe || (op >= SpvOpReadPipe && op <= SpvOpGroupCommitWritePipe) ||
        op == SpvOpReadPipeBlockingINTEL || op == SpvOpWritePipeBlockingINTEL)
        return "pipes";
    if (op == SpvOpTypeQueue || (op >= SpvOpEnqueueMarker && op <= SpvOpBuildNDRange))
        return "launches from a kernel";
    if (op == SpvOpFunctionPointerCallINTEL)
        return "calls through pointers";
    if (op == SpvOpAsmCallINTEL)
        return "assembly statements";
    if (op >= SpvOpVariableLengthArrayINTEL && op <= SpvOpRestoreMemoryINTEL)
        return "arrays of variable length";
    return NULL;
}

static _Noreturn void refuse(const walk *w, const spv_inst *in, SpvOp op)
{
    if (feature_of(op))
        spv_fail(in, "%s are not supported, in kernel %s", feature_of(op), w->info->name);
    spv_fail(in, "opcode %u is not supported, in kernel %s", op, w->info->name);
}

static void add_local(walk *w, const spv_inst *in, const spv_global *variable)
{
    uint64_t offset = us_round_up(w->info->local_bytes, variable->align);
    SPV_REQUIRE(in, offset + variable->type->size <= SPV_MAX_LOCAL_BYTES,
                "kernel %s has more than 1 GiB of local memory", w->info->name);
    US_PUSH(w->arena, w->kernel->locals, (spv_local){variable, offset});
    w->info->local_bytes = offset + variable->type->size;
}

static void reach(walk *w, const spv_inst *in, const spv_global *global)
{
    if (global->home == SPV_FUNCTION && spv_is_runtime_function(global->label))
        return;
    spv_global *definition = global->definition;
    if (!definition || definition->visit == w->visit)
        return;
    definition->visit = w->visit;
    if (definition->home == SPV_FUNCTION)
        US_PUSH(w->arena, w->functions, definition);
    else if (definition->home == SPV_LOCAL)
        add_local(w, in, definition);
}

static void reach_through(walk *w, const spv_inst *in, const spv_constant *constant)
{
    if (!constant->has_address || constant->type->scalars > SPV_MAX_VALUE_SCALARS)
        return;
    if (constant->base)
        reach(w, in, constant->base);
    for (uint32_t i = 0; i < constant->count; i++)
        reach_through(w, in, constant->members[i]);
}

static bool is_atomic(SpvOp op)
{
    return (op >= SpvOpAtomicLoad && op <= SpvOpAtomicXor) || op == SpvOpAtomicFAddEXT ||
           op == SpvOpAtomicFMinEXT || op == SpvOpAtomicFMaxEXT;
}

static bool is_printf(const spv_inst *in)
{
    return in->op == SpvOpExtInst && spv_set_of(in) == SPV_SET_OPENCL &&
           spv_word(in, 4) == OpenCLstd_Printf;
}

static void note_needs(const walk *w, const spv_inst *in, const spv_type *type)
{
    type = spv_scalar_of(type);
    if (type->op == SpvOpTypeFloat && type->bits != 32)
        w->info->needs |= type->bits == 16 ? US_NEEDS_FP16 : US_NEEDS_FP64;
    if (is_atomic(in->op) && type->bits == 64)
        w->info->needs |= US_NEEDS_ATOMIC64;
}

/* The words of `in` from `*first` up to the result may name globals. */
static uint32_t find_operands(const walk *w, const spv_inst *in, uint32_t *first)
{
    *first = spv_result_word(in->op) + 1;
    if (in->op == SpvOpExtInst) {
        SPV_REQUIRE(in, spv_set_of(in) != SPV_SET_UNKNOWN,
                    "an extended instruction set is not supported, in kernel %s", w->info->name);
        *first = 5;
        return spv_set_of(in) == SPV_SET_OPENCL ? in->count : 0;
    }
#define X(opcode, handler, literals) {SpvOp##opcode, literals},
    static const struct {
        uint16_t op, literals;
    } supported[] = {{SpvOpLabel, 1}, {SpvOpFunctionParameter, 1}, SPV_OPCODES(X)};
#undef X
    for (size_t i = 0; i < US_COUNT(supported); i++)
        if (supported[i].op == in->op)
            return supported[i].literals ? us_min(supported[i].literals, in->count) : in->count;
    refuse(w, in, in->op);
}

static void scan(walk *w, const spv_global *function, const us_escape *escape)
{
    const spv_unit *unit = function->unit;
    spv_inst in = spv_inst_at(unit, unit->ids[function->id].at, escape);
    for (in = spv_next(&in); in.op != SpvOpFunctionEnd; in = spv_next(&in)) {
        uint32_t first, end = find_operands(w, &in, &first);
        if (spv_result_word(in.op) == 2)
            note_needs(w, &in, spv_type_named(&in, spv_word(&in, 1)));
        else if (in.op == SpvOpAtomicStore)
            note_needs(w, &in, spv_type_of(&in, spv_word(&in, 4)));
        if (in.op == SpvOpVariable)
            w->info->private_bytes += spv_pointee(&in, spv_type_named(&in, spv_word(&in, 1)))->size;
        w->info->prints |= is_printf(&in);
        if (in.op == SpvOpFunctionCall)
            reach(w, &in, spv_function(&in, spv_word(&in, first++)));
        for (uint32_t i = first; i < end; i++) {
            /* A few instructions have a small literal among their ids. */
            uint32_t id = spv_word(&in, i);
            const spv_constant *constant =
                id && id < unit->bound ? spv_find_constant(&in, id) : NULL;
            if (constant)
                reach_through(w, &in, constant);
        }
    }
}

static us_param describe_parameter(const walk *w, const spv_inst *in, uint32_t *align)
{
    const spv_type *type = spv_type_named(in, spv_word(in, 1));
    us_param_kind kind = US_PARAM_VALUE;
    if (spv_is_by_value(in))
        type = spv_pointee(in, type);
    else if (type->op == SpvOpTypePointer)
        kind = type->storage == SpvStorageClassWorkgroup ? US_PARAM_LOCAL : US_PARAM_POINTER;
    if (!type->align)
        refuse(w, in, type->op);
    *align = us_min(type->align, US_ARGS_ALIGN);
    return (us_param){.size = us_min(type->size, UINT32_MAX), .kind = kind};
}

static void describe_parameters(const walk *w, spv_inst in)
{
    US_LIST(us_param) params = {0};
    uint64_t size = 0;
    for (in = spv_next(&in); in.op != SpvOpLabel; in = spv_next(&in)) {
        if (in.op != SpvOpFunctionParameter)
            continue;
        uint32_t align;
        us_param param = describe_parameter(w, &in, &align);
        param.offset = us_round_up(size, align);
        size = (uint64_t)param.offset + param.size;
        SPV_REQUIRE(&in, size <= US_ARGS_LIMIT, "kernel %s has more than %d bytes of arguments",
                    w->info->name, US_ARGS_LIMIT);
        US_PUSH(w->arena, params, param);
    }
    w->info->params = params.at;
    w->info->param_count = params.count;
    w->info->args_size = size;
}

static void describe_attributes(const walk *w, const spv_inst *in)
{
    uint32_t id = w->kernel->function->id;
    spv_inst size = spv_execution_mode(in, id, SpvExecutionModeLocalSize);
    spv_inst size_ids = spv_execution_mode(in, id, SpvExecutionModeLocalSizeId);
    spv_inst limit = spv_execution_mode(in, id, SpvExecutionModeMaxWorkgroupSizeINTEL);
    uint64_t items = limit.count != 0;
    for (uint32_t i = 0; i < 3; i++) {
        uint64_t required = size.count       ? spv_word(&size, 3 + i)
                            : size_ids.count ? spv_number(&size_ids, spv_word(&size_ids, 3 + i))
                                             : 0;
        SPV_REQUIRE(in, (required && required <= UINT32_MAX) || !(size.count || size_ids.count),
                    "kernel %s requires an impossible group size", w->info->name);
        w->info->required_group_size[i] = required;
        if (limit.count)
            items = us_min(items * spv_word(&limit, 3 + i), UINT32_MAX);
    }
    w->info->max_group_items = items;

    spv_inst lanes = spv_execution_mode(in, id, SpvExecutionModeSubgroupSize);
    /* SYCL's "primary" size is written as -1. */
    if (lanes.count && spv_word(&lanes, 3) != UINT32_MAX)
        w->info->required_sub_group_size = spv_word(&lanes, 3);
    w->kernel->may_contract = !spv_execution_mode(in, id, SpvExecutionModeContractionOff).count;
}

void spv_describe(us_module *module, us_module_entry *entry, const us_escape *escape)
{
    spv_program *program = module->program;
    spv_kernel *kernel = entry->detail;
    walk w = {&module->arena, kernel, &entry->info, ++program->visits, {0}};
    /* An earlier attempt may have failed half way. */
    kernel->locals.count = entry->info.local_bytes = 0;
    entry->info.private_bytes = 0;

    spv_inst entry_point = spv_inst_at(kernel->unit, kernel->at, escape);
    describe_parameters(&w, spv_definition(&entry_point, kernel->function->id));
    describe_attributes(&w, &entry_point);
    US_PUSH(w.arena, w.functions, kernel->function);
    for (unsigned i = 0; i < w.functions.count; i++)
        scan(&w, w.functions.at[i], escape);
}
