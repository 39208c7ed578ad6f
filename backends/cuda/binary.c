/* binary.c: programs in NVIDIA's own formats: PTX, cubin and fatbin, and adopted modules.
 *
 * The driver builds them, and tells their entries and parameters. */
#include "backends/cuda/code.h"
#include "backends/cuda/image.h"
#include "backends/cuda/ptx_text.h"
#include "compiler/launch_facts.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { BRIEF_ITEMS = 1 << 16, OFFSET_BYTES = 3 * sizeof(uint32_t) };

static const char offset_suffix[] = "_with_offset";

typedef struct entry {
    us_function base;
    us_kernel_info info;
    uint32_t number;
    bool straight;
    bool is_twin;       /* of another kernel, and so not listed */
    struct entry *twin; /* takes the global offset as one more parameter */
} entry;

typedef struct {
    us_code base;
    us_arena arena;
    const void *image; /* NULL if the module was adopted, or is only compiled */
    entry *entries;    /* sorted by name */
    entry **kernels;
    uint32_t entry_count, kernel_count;
    us_unit *adopter; /* open, since the program holds its context */
    CUmodule adopted;
    bool owns_adopted;
} program;

/* The argument block is laid out as the driver's buffer of parameters. */
static ur_result_t read_parameters(program *p, CUfunction function, us_kernel_info *info)
{
    size_t offset, size;
    CUresult result;
    while ((result = us_cuda.cuFuncGetParamInfo(function, info->param_count, &offset, &size)) ==
           CUDA_SUCCESS)
        info->param_count++;
    if (result != CUDA_ERROR_INVALID_VALUE) /* which is the end of the list */
        return us_cuda_failure(result, "cuFuncGetParamInfo");
    us_param *params = US_NEW(&p->arena, us_param, info->param_count + 1);
    if (!params)
        return us_core_no_memory("a kernel");
    for (uint32_t i = 0; i < info->param_count; i++) {
        US_TRY(US_CUDA(cuFuncGetParamInfo, function, i, &offset, &size));
        params[i] = (us_param){offset, size, US_PARAM_UNTYPED};
        info->args_size = offset + size;
    }
    info->params = params;
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe(program *p, CUmodule module, CUfunction function, entry *e)
{
    const char *name;
    US_TRY(US_CUDA(cuFuncGetName, &name, function));
    char *copy = US_NEW(&p->arena, char, strlen(name) + 1);
    if (!copy)
        return us_core_no_memory("a kernel");
    e->info.name = memcpy(copy, name, strlen(name) + 1);
    US_TRY(US_CUDA(cuModuleGetFunction, &function, module, copy)); /* which loads it */
    US_TRY(US_CUDA(cuFuncGetAttribute, (int *)&e->info.local_bytes,
                   CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    US_TRY(US_CUDA(cuFuncGetAttribute, (int *)&e->info.max_group_items,
                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    int private_bytes;
    US_TRY(
        US_CUDA(cuFuncGetAttribute, &private_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function));
    e->info.private_bytes = private_bytes;
    e->info.refuses_offset = true; /* until its twin is found */
    return read_parameters(p, function, &e->info);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->info.name, ((const entry *)b)->info.name);
}

static int name_against_entry(const void *key, const void *element)
{
    const us_bytes *name = key;
    const char *other = ((const entry *)element)->info.name;
    int order = strncmp(name->data, other, name->size);
    return order ? order : -(other[name->size] != '\0');
}

static entry *find_entry(const program *p, const char *name, size_t length)
{
    return bsearch(&(us_bytes){name, length}, p->entries, p->entry_count, sizeof(entry),
                   name_against_entry);
}

static void pair_with_original(const program *p, entry *twin)
{
    const us_kernel_info *info = &twin->info;
    size_t length = strlen(info->name) - us_min(strlen(info->name), strlen(offset_suffix));
    entry *original =
        strcmp(info->name + length, offset_suffix) == 0 ? find_entry(p, info->name, length) : NULL;
    if (original && info->param_count == original->info.param_count + 1 &&
        info->params[info->param_count - 1].size >= OFFSET_BYTES) {
        original->twin = twin;
        original->info.refuses_offset = false;
        twin->is_twin = true;
    }
}

static ur_result_t list_entries(program *p, CUmodule module)
{
    US_TRY(US_CUDA(cuModuleGetFunctionCount, &p->entry_count, module));
    CUfunction *functions = US_NEW(&p->arena, CUfunction, p->entry_count + 1);
    p->entries = US_NEW(&p->arena, entry, p->entry_count + 1);
    p->kernels = US_NEW(&p->arena, entry *, p->entry_count + 1);
    if (!functions || !p->entries || !p->kernels)
        return us_core_no_memory("a program");
    if (p->entry_count)
        US_TRY(US_CUDA(cuModuleEnumerateFunctions, functions, p->entry_count, module));
    for (uint32_t i = 0; i < p->entry_count; i++)
        US_TRY(describe(p, module, functions[i], &p->entries[i]));
    qsort(p->entries, p->entry_count, sizeof *p->entries, by_name);
    for (uint32_t i = 0; i < p->entry_count; i++) {
        entry *e = &p->entries[i];
        e->base = (us_function){&p->base, &e->info};
        e->number = i;
        pair_with_original(p, e);
        if (!e->is_twin)
            p->kernels[p->kernel_count++] = e;
    }
    return UR_RESULT_SUCCESS;
}

static void take_notes(void *context, const char *name, int length, const us_ptx_entry_notes *notes)
{
    entry *e = find_entry(context, name, length);
    if (!e)
        return;
    e->straight = notes->straight;
    memcpy(e->info.required_group_size, notes->required_group_size,
           sizeof notes->required_group_size);
}

static ur_result_t function(us_code *code, uint32_t index, us_function **out)
{
    entry *e = ((program *)code)->kernels[index];
    if ((e->twin ? e->twin : e)->info.args_size > US_ARGS_LIMIT)
        return us_core->fail(UR_RESULT_ERROR_INVALID_KERNEL, 0,
                             "kernel %s has more than %d bytes of parameters", e->info.name,
                             US_ARGS_LIMIT);
    *out = &e->base;
    return UR_RESULT_SUCCESS;
}

static ur_result_t add_offset(const us_launch *launch, const entry *e, us_cuda_launch *out)
{
    const uint64_t *offset = launch->range.global_offset;
    if ((offset[0] | offset[1] | offset[2]) > UINT32_MAX)
        return us_core->fail(UR_RESULT_ERROR_INVALID_VALUE, 0,
                             "the global offset of a PTX kernel must fit in 32 bits");
    const us_kernel_info *info = &e->twin->info;
    memset(out->parameters + e->info.args_size, 0,
           info->args_size - us_min(e->info.args_size, info->args_size));
    memcpy(out->parameters + info->params[info->param_count - 1].offset,
           (uint32_t[]){offset[0], offset[1], offset[2]}, OFFSET_BYTES);
    return UR_RESULT_SUCCESS;
}

static ur_result_t prepare(const us_launch *launch, us_cuda_launch *out)
{
    const entry *e = (const entry *)launch->function;
    const us_range *range = &launch->range;
    memcpy(out->parameters, launch->args, e->info.args_size);
    if (range->global_offset[0] | range->global_offset[1] | range->global_offset[2]) {
        US_TRY(add_offset(launch, e, out));
        e = e->twin;
    }
    for (int d = 0; d < 3; d++) {
        out->grid.block[d] = range->local_size[d];
        out->blocks[d] = range->global_size[d] / range->local_size[d];
    }
    out->grid.size = e->info.args_size;
    out->grid.shared_bytes = launch->dynamic_local_bytes;
    out->layout = &e->info;
    out->brief = e->straight && us_range_items(range) <= BRIEF_ITEMS;
    return us_cuda_find_entry(launch->instance, e->number, NULL, e->info.name, &out->grid);
}

static ur_result_t load(us_instance *instance)
{
    const program *p = (const program *)instance->code;
    us_log log = {0};
    if (p->image)
        return us_core_report(us_cuda_load_module(p->image, &log, &instance->module), &log);
    if (!p->adopted || p->adopter->device != instance->unit->device)
        return us_core->fail(UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE, 0,
                             "the program has no code for this device");
    instance->module = p->adopted;
    instance->borrows_module = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t variable(us_instance *instance, const char *name, void **address, size_t *size)
{
    CUdeviceptr start;
    US_TRY(us_cuda_use(instance->unit));
    CUresult result = us_cuda.cuModuleGetGlobal(&start, size, instance->module, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return UR_RESULT_ERROR_INVALID_VALUE;
    US_TRY(us_cuda_check(result, "cuModuleGetGlobal"));
    *address = us_cuda_pointer(start);
    return UR_RESULT_SUCCESS;
}

static ur_result_t native_module(us_instance *instance, CUmodule *out)
{
    *out = instance->module;
    return UR_RESULT_SUCCESS;
}

/* The answer needs a loaded function, and is rarely asked for. */
static uint32_t max_cooperative_groups(us_unit *unit, us_function *f, uint32_t group_items,
                                       uint32_t dynamic_local_bytes)
{
    us_instance *instance;
    if (us_cuda_load(unit, f->code, &instance) != UR_RESULT_SUCCESS)
        return 0;
    us_cuda_grid grid = {.shared_bytes = dynamic_local_bytes};
    int blocks = 0;
    if (us_cuda_find_entry(instance, 0, NULL, f->info->name, &grid) == UR_RESULT_SUCCESS)
        us_cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, grid.function,
                                                            (int)group_items, dynamic_local_bytes);
    us_cuda_unload(instance);
    return blocks * unit->info.compute_units;
}

static const char *kernel_name(us_code *code, uint32_t index)
{
    const program *p = (const program *)code;
    return index < p->kernel_count ? p->kernels[index]->info.name : NULL;
}

static void destroy(us_code *code)
{
    program *p = (program *)code;
    if (p->owns_adopted) {
        us_cuda_use_quietly(p->adopter);
        us_cuda.cuModuleUnload(p->adopted);
    }
    us_arena_free(&p->arena);
    free(p);
}

static ur_result_t create(us_unit *unit, program **out)
{
    static const us_cuda_code_kind kind = {
        destroy,  kernel_name, function,      load,
        variable, prepare,     native_module, max_cooperative_groups};
    US_TRY(us_cuda_use(unit));
    if (!(*out = calloc(1, sizeof **out)))
        return us_core_no_memory("a program");
    (*out)->base.kind = &kind;
    return UR_RESULT_SUCCESS;
}

static ur_result_t hand_over(program *p, ur_result_t result, us_code **out)
{
    if (result == UR_RESULT_SUCCESS)
        *out = &p->base;
    else
        destroy(&p->base);
    return result;
}

static ur_result_t examine(program *p, const us_build *build, us_log *log)
{
    us_bytes image;
    US_TRY(us_cuda_make_image(&p->arena, build, log, &image));
    p->image = image.data;
    if (!p->image)
        return UR_RESULT_SUCCESS;
    CUmodule module;
    US_TRY(us_cuda_load_module(p->image, log, &module));
    ur_result_t result = list_entries(p, module);
    us_cuda.cuModuleUnload(module);
    if (result == UR_RESULT_SUCCESS && us_cuda_is_ptx(image))
        us_ptx_read_entries(p->image, take_notes, p);
    return result;
}

ur_result_t us_cuda_build_binary(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    program *p;
    US_TRY(create(unit, &p));
    return hand_over(p, examine(p, build, log), out);
}

ur_result_t us_cuda_adopt_module(us_unit *unit, ur_native_handle_t native, bool owned,
                                 us_code **out)
{
    program *p;
    US_TRY(create(unit, &p));
    ur_result_t result = list_entries(p, us_cuda_pointer(native));
    if (result == UR_RESULT_SUCCESS) {
        p->adopter = unit;
        p->adopted = us_cuda_pointer(native);
        p->owns_adopted = owned;
    }
    return hand_over(p, result, out);
}
