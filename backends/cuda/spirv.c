/* spirv.c: SPIR-V programs, whose kernels are compiled for the launches that they meet. */
#include "backends/cuda/code.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/switches.h"
#include "compiler/build_gate.h"
#include "compiler/object_cache.h"
#include "compiler/variants.h"
#include "support/numbers.h"
#include "support/options.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Costs are in instructions of all work-items. */
enum {
    COST_PER_NANOSECOND = 5000,
    BRIEF_COST = 2000 * COST_PER_NANOSECOND, /* any more is worth code for its own facts */

    FEW_THREADS = 128,
};

/* One variant's PTX. */
typedef struct image {
    struct image *next;
    us_ptx_variant variant;
    uint32_t number; /* in the program */
    us_ptx_traits traits;
    char *object;
} image;

typedef struct kernel kernel;

/* The variants for one form of range. */
typedef struct {
    kernel *kernel;
    us_ptx_form form;
    us_variants *variants;
} family;

struct kernel {
    us_function base;
    uint32_t index;
    family families[US_FORM_COUNT];
    pthread_mutex_t building;
    image *images; /* families share those that they have in common */
};

typedef struct {
    us_code base;
    us_module *module;
    uint32_t architecture, kernel_count;
    atomic_uint image_count;
    pthread_mutex_t lock;
    kernel *kernels[]; /* made when first asked for */
} program;

static ur_result_t obtain(program *p, uint32_t index, const us_ptx_variant *variant,
                          bool only_if_cached, us_log *log, char **object)
{
    if (p->architecture < US_PTX_OLDEST) {
        us_log_add(log, "SPIR-V needs a GPU of sm_%d or newer", US_PTX_OLDEST);
        return UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
    }
    const us_object_request request = {
        .compiler = "us_compile_ptx",
        .module = p->module,
        .kernel = index,
        .variant = {variant, sizeof *variant},
        .target = {US_LIBDEVICE_HASH, sizeof US_LIBDEVICE_HASH},
        .only_if_cached = only_if_cached,
    };
    size_t size;
    return us_obtain_object(&request, log, (void **)object, &size);
}

/* Holding `building`. Leaves *out NULL if it is only wanted from the cache, and is not there. */
static ur_result_t find_image(kernel *k, const us_ptx_variant *variant, bool only_if_cached,
                              us_log *log, image **out)
{
    for (*out = k->images; *out; *out = (*out)->next)
        if (memcmp(&(*out)->variant, variant, sizeof *variant) == 0)
            return UR_RESULT_SUCCESS;
    program *p = (program *)k->base.code;
    char *object = NULL;
    ur_result_t result = obtain(p, k->index, variant, only_if_cached, log, &object);
    if (result != UR_RESULT_SUCCESS || !object)
        return result;
    if (!(*out = malloc(sizeof **out))) {
        free(object);
        us_log_add(log, "no memory for a kernel's code");
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    **out = (image){k->images, *variant, p->image_count++, .object = object};
    memcpy(&(*out)->traits, object, sizeof(us_ptx_traits));
    k->images = *out;
    return UR_RESULT_SUCCESS;
}

/* All code is optimised. The quick tier is that with one item for each thread. */
static ur_result_t build_variant(void *context, const us_build_order *order, us_log *log,
                                 us_built *out)
{
    family *f = context;
    kernel *k = f->kernel;
    const us_ptx_variant variant = {
        .known = *order->known,
        .architecture = ((program *)k->base.code)->architecture,
        .form = order->tier == US_TIER_QUICK ? us_min(f->form, US_FORM_COMPACT) : f->form,
        .jam = {us_cuda_switch.jam[0], us_cuda_switch.jam[1]},
    };
    image *found;
    pthread_mutex_lock(&k->building);
    ur_result_t result = find_image(k, &variant, order->only_if_cached, log, &found);
    pthread_mutex_unlock(&k->building);
    if (result != UR_RESULT_SUCCESS || !found)
        return result;
    const us_ptx_traits *traits = &found->traits;
    *out = (us_built){found, traits->useful_words, traits->estimated_cost, !traits->bounded,
                      traits->flat};
    /* Launches are not timed, and left alone the variants would guess at a CPU's pace. */
    us_variants_record(f->variants, COST_PER_NANOSECOND, traits->estimated_cost);
    return UR_RESULT_SUCCESS;
}

static void keep_image(void *context, void *code)
{
    (void)context, (void)code;
}

static void destroy_kernel(kernel *k)
{
    for (unsigned form = 0; form < US_FORM_COUNT; form++)
        us_variants_destroy(k->families[form].variants);
    for (image *next; k->images; k->images = next) {
        next = k->images->next;
        free(k->images->object);
        free(k->images);
    }
    pthread_mutex_destroy(&k->building);
    free(k);
}

static ur_result_t create_kernel(program *p, uint32_t index)
{
    us_log log = {0};
    const us_kernel_info *info;
    US_TRY(us_core_report(us_module_kernel(p->module, index, &log, &info), &log));
    kernel *k = calloc(1, sizeof *k);
    if (!k)
        return us_core_no_memory("a kernel");
    k->base = (us_function){&p->base, info};
    k->index = index;
    pthread_mutex_init(&k->building, NULL);
    for (unsigned form = 0; form < US_FORM_COUNT; form++) {
        const us_variant_policy policy = {
            .context = &k->families[form],
            .build = build_variant,
            .destroy = keep_image,
            .allocations = {.find = us_core->find_allocation},
            .large_launch = us_cuda_switch.jam[0] ? 0 : BRIEF_COST,
            .repeatable = us_option_simulated(),
        };
        k->families[form] = (family){k, form, us_variants_create(&policy)};
        if (!k->families[form].variants) {
            destroy_kernel(k);
            return us_core_no_memory("a kernel");
        }
    }
    p->kernels[index] = k;
    return UR_RESULT_SUCCESS;
}

static ur_result_t function(us_code *code, uint32_t index, us_function **out)
{
    program *p = (program *)code;
    pthread_mutex_lock(&p->lock);
    ur_result_t result = p->kernels[index] ? UR_RESULT_SUCCESS : create_kernel(p, index);
    *out = (us_function *)p->kernels[index];
    pthread_mutex_unlock(&p->lock);
    return result;
}

static us_ptx_form form_of(const us_unit *unit, const us_range *range)
{
    enum { LONG_ROW = 1024, WIDE_ROW = 96, MANY_ROWS = 32 };
    const uint64_t *size = range->global_size, *offset = range->global_offset;
    if ((offset[0] | offset[1] | offset[2]) || size[0] > US_PTX_COMPACT_SIZE ||
        size[1] > UINT16_MAX || size[2] > UINT16_MAX)
        return US_FORM_ANY;
    uint64_t items = us_range_items(range);
    if (items <= unit->resident_threads / 4)
        return US_FORM_FEW;
    if (items < 2ULL * unit->resident_threads)
        return US_FORM_COMPACT;
    if (size[0] >= WIDE_ROW && size[1] >= MANY_ROWS)
        return items >= 8ULL * unit->resident_threads ? US_FORM_LARGE_PLANE : US_FORM_PLANE;
    return size[0] >= LONG_ROW ? US_FORM_ROWS : US_FORM_COMPACT;
}

static uint32_t span(uint64_t size, uint32_t limit)
{
    uint32_t threads = 1;
    while (threads < size && threads < limit)
        threads *= 2;
    return threads;
}

/* Any block runs a flat kernel. A program's own choice is kept if it fills warps. */
static void choose_flat_block(const us_launch *launch, uint32_t block[3])
{
    const us_unit *unit = launch->instance->unit;
    const uint64_t *size = launch->range.global_size;
    uint32_t given = block[0] * block[1] * block[2];
    if (given <= US_PTX_FLAT_THREADS && !launch->local_size_is_free && given % US_WARP == 0)
        return;
    uint32_t threads =
        us_range_items(&launch->range) < unit->resident_threads ? FEW_THREADS : US_PTX_FLAT_THREADS;
    uint32_t row = span(size[0], US_WARP);
    block[1] = span(size[1], threads / row);
    block[0] = span(size[0], threads / block[1]);
    block[2] = span(size[2], us_min(threads / block[0] / block[1], unit->info.max_group_size[2]));
}

static ur_result_t prepare(const us_launch *launch, us_cuda_launch *out)
{
    kernel *k = (kernel *)launch->function;
    const us_kernel_info *info = k->base.info;
    const us_range *range = &launch->range;
    const us_launch_view view = {range, launch->args, info->args_size, false};
    us_log log = {0};
    const image *code;
    us_variants *variants = k->families[form_of(launch->instance->unit, range)].variants;
    US_TRY(us_core_report(us_variants_choose(variants, &view, &log, (void **)&code), &log));

    const us_ptx_traits *traits = &code->traits;
    uint32_t *block = out->grid.block, at = us_ptx_grid_offset(info);
    memcpy(block, traits->block[0] ? traits->block : range->local_size, sizeof traits->block);
    if (traits->flat && !traits->block[0])
        choose_flat_block(launch, block);
    us_ptx_grid grid = {.variables = (uintptr_t)launch->instance->variables,
                        .dimensions = range->dimensions};
    for (int d = 0; d < 3; d++) {
        grid.global_size[d] = range->global_size[d];
        grid.global_offset[d] = range->global_offset[d];
        grid.group_count[d] = out->blocks[d] =
            us_divide_up(range->global_size[d], traits->tile[d] ? traits->tile[d] : block[d]);
    }
    memset(mempcpy(out->parameters, launch->args, info->args_size), 0, at - info->args_size);
    memcpy(out->parameters + at, &grid, sizeof grid);
    if (traits->flat) /* its blocks are no groups, and cannot wait for each other */
        out->cooperative = NULL;
    out->first_block_at = at + offsetof(us_ptx_grid, first_group);
    out->grid.size = at + sizeof grid;
    out->grid.shared_bytes = traits->dynamic_local_start + launch->dynamic_local_bytes;
    out->brief = traits->bounded &&
                 us_saturating_product(us_range_items(range), traits->estimated_cost) <= BRIEF_COST;
    return us_cuda_find_entry(launch->instance, code->number, code->object + sizeof *traits, NULL,
                              &out->grid);
}

/* The first contents are there before any stream can run a kernel. */
static ur_result_t load(us_instance *instance)
{
    us_unit *unit = instance->unit;
    const us_module *module = ((program *)instance->code)->module;
    size_t size = us_module_variables_size(module);
    if (!size)
        return UR_RESULT_SUCCESS;
    const us_allocation_request request = {
        .kind = US_MEMORY_DEVICE, .size = size, .alignment = US_LOCAL_ALIGN};
    US_TRY(us_cuda_allocate(unit, &request, &instance->variables));
    void *contents = malloc(size);
    if (!contents)
        return us_core_no_memory("a program's variables");
    us_module_variables_init(module, (uintptr_t)instance->variables, contents);
    ur_result_t result = US_CUDA(cuMemcpyAsync, (uintptr_t)instance->variables, (uintptr_t)contents,
                                 size, unit->own_stream);
    if (result == UR_RESULT_SUCCESS)
        result = US_CUDA(cuStreamSynchronize, unit->own_stream);
    free(contents);
    return result;
}

static ur_result_t variable(us_instance *instance, const char *name, void **address, size_t *size)
{
    size_t offset;
    if (!us_module_find_variable(((program *)instance->code)->module, name, &offset, size))
        return UR_RESULT_ERROR_INVALID_VALUE;
    *address = (char *)instance->variables + offset;
    return UR_RESULT_SUCCESS;
}

static ur_result_t load_whole_module(us_instance *instance)
{
    program *p = (program *)instance->code;
    us_log log = {0};
    char *text = NULL;
    us_gate_enter();
    ur_result_t result =
        obtain(p, US_PTX_WHOLE_MODULE, &(us_ptx_variant){.architecture = p->architecture}, false,
               &log, &text);
    us_gate_leave();
    if (result == UR_RESULT_SUCCESS)
        result = us_cuda_load_module(text, &log, &instance->module);
    free(text);
    return us_core_report(result, &log);
}

/* The kernels that launches run have other parameters, so this is a second build of the program. */
static ur_result_t native_module(us_instance *instance, CUmodule *out)
{
    if (instance->variables)
        return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, 0,
                             "a SPIR-V program with variables has no module that shares them");
    US_TRY(us_cuda_use(instance->unit));
    pthread_mutex_lock(&instance->lock);
    ur_result_t result = instance->module ? UR_RESULT_SUCCESS : load_whole_module(instance);
    *out = instance->module;
    pthread_mutex_unlock(&instance->lock);
    return result;
}

/* Variants differ in their registers. One group fits on a multiprocessor with any of them. */
static uint32_t max_cooperative_groups(us_unit *unit, us_function *f, uint32_t group_items,
                                       uint32_t dynamic_local_bytes)
{
    (void)f, (void)group_items, (void)dynamic_local_bytes;
    return unit->info.compute_units;
}

static const char *kernel_name(us_code *code, uint32_t index)
{
    return us_module_kernel_name(((program *)code)->module, index);
}

static void destroy(us_code *code)
{
    program *p = (program *)code;
    for (uint32_t i = 0; i < p->kernel_count; i++)
        if (p->kernels[i])
            destroy_kernel(p->kernels[i]);
    us_module_destroy(p->module);
    pthread_mutex_destroy(&p->lock);
    free(p);
}

ur_result_t us_cuda_build_spirv(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    static const us_cuda_code_kind kind = {
        destroy,  kernel_name, function,      load,
        variable, prepare,     native_module, max_cooperative_groups};
    us_module *module;
    US_TRY(us_module_create(build, log, &module));
    uint32_t count = us_module_kernel_count(module);
    program *p = calloc(1, sizeof *p + count * sizeof(kernel *));
    if (!p) {
        us_module_destroy(module);
        return us_core_no_memory("a program");
    }
    p->base.kind = &kind;
    p->module = module;
    p->architecture = us_min(unit->architecture, US_PTX_PORTABLE);
    p->kernel_count = count;
    pthread_mutex_init(&p->lock, NULL);
    *out = &p->base;
    return UR_RESULT_SUCCESS;
}
