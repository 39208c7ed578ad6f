#include "backends/native_cpu/kernel.h"

#include "backends/native_cpu/debugger.h"
#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/pool.h"
#include "backends/native_cpu/switches.h"
#include "compiler/object_cache.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGE_LAUNCH = 250000, /* instructions: about 0.1 ms of the quick tier's code */
    TINY_ALLOCATION = 64 << 10,
    USUAL_ARRAYS = 3, /* that share the cache during a launch */
    PREFERRED_GROUP_ITEMS = 256,
    GROUPS_PER_SEAT = 4,
    VECTOR_ITEMS = 16,
};

struct us_jit_kernel {
    us_module *module;
    uint32_t index;
    const us_kernel_info *info;
    us_cpu_settings settings;
    us_variants *variants;
};

static void destroy_code(void *kernel, void *loaded)
{
    (void)kernel;
    us_cpu_code *code = loaded;
    us_object_unload(code->object);
    free(code);
}

static ur_result_t load_code(us_jit_kernel *kernel, us_bytes image, us_log *log, us_built *out)
{
    us_cpu_code *code = calloc(1, sizeof *code);
    if (!code) {
        us_log_add(log, "no memory for a kernel's code");
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    size_t traits_size = 0;
    code->object = us_object_load(image, kernel->info->name, kernel->settings.resolve, log);
    if (code->object) {
        code->entry = (us_cpu_entry *)us_object_symbol(code->object, US_CPU_ENTRY, NULL);
        code->traits = us_object_symbol(code->object, US_CPU_TRAITS, &traits_size);
    }
    if (!code->entry || !code->traits || traits_size != sizeof *code->traits) {
        us_log_add(log, "the code of kernel %s is not usable", kernel->info->name);
        destroy_code(kernel, code);
        return UR_RESULT_ERROR_PROGRAM_LINK_FAILURE;
    }
    *out = (us_built){
        .code = code,
        .useful_words = code->traits->useful_words,
        .estimated_cost = code->traits->estimated_cost,
        .unbounded = !code->traits->bounded_cost,
        .flat = code->traits->flat,
    };
    return UR_RESULT_SUCCESS;
}

static ur_result_t build_code(void *context, const us_build_order *order, us_log *log,
                              us_built *out)
{
    us_jit_kernel *kernel = context;
    const us_cpu_switches *switches = us_cpu_switches_get();
    uint32_t required = kernel->info->required_sub_group_size;
    us_cpu_variant variant = {
        .known = *order->known,
        .tier = order->tier,
        .sub_group_size = required ? required : kernel->settings.sub_group_size,
        .checks = kernel->settings.checks,
        .lines = us_debugger_is_attached(),
        .width = switches->width,
        .jam = {switches->jam[0], switches->jam[1]},
    };
    memcpy(variant.cpu, switches->target, sizeof variant.cpu);
    const us_object_request request = {
        .compiler = "us_compile_cpu",
        .module = kernel->module,
        .kernel = kernel->index,
        .variant = {&variant, sizeof variant},
        .target = {&us_this_machine()->identity, sizeof(uint64_t)},
        .only_if_cached = order->only_if_cached,
    };

    void *image;
    size_t size;
    ur_result_t result = us_obtain_object(&request, log, &image, &size);
    if (result == UR_RESULT_SUCCESS && image)
        result = load_code(kernel, (us_bytes){image, size}, log, out);
    free(image);
    return result;
}

static uint64_t large_launch(const us_cpu_switches *switches)
{
    if (switches->quick)
        return UINT64_MAX;
    return switches->optimized ? 0 : LARGE_LAUNCH;
}

ur_result_t us_jit_kernel_create(us_module *module, uint32_t index, const us_cpu_settings *settings,
                                 us_log *log, us_jit_kernel **out)
{
    *out = NULL;
    const us_cpu_switches *switches = us_cpu_switches_get();
    if (*switches->complaint) {
        us_log_add(log, "%s", switches->complaint);
        return UR_RESULT_ERROR_INVALID_VALUE;
    }
    const us_kernel_info *info;
    ur_result_t result = us_module_kernel(module, index, log, &info);
    if (result != UR_RESULT_SUCCESS)
        return result;

    us_jit_kernel *kernel = malloc(sizeof *kernel);
    const us_variant_policy policy = {
        .context = kernel,
        .build = build_code,
        .destroy = destroy_code,
        .allocations = {.find = settings->find_allocation,
                        .tiny_bytes = TINY_ALLOCATION,
                        .huge_bytes = us_this_machine()->cache_bytes / USUAL_ARRAYS},
        .large_launch = large_launch(switches),
        .repeatable = settings->repeatable,
    };
    us_variants *variants = kernel ? us_variants_create(&policy) : NULL;
    if (!variants) {
        free(kernel);
        us_log_add(log, "no memory for kernel %s", info->name);
        return UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    *kernel = (us_jit_kernel){module, index, info, *settings, variants};
    *out = kernel;
    return UR_RESULT_SUCCESS;
}

void us_jit_kernel_destroy(us_jit_kernel *kernel)
{
    if (kernel)
        us_variants_destroy(kernel->variants);
    free(kernel);
}

const us_kernel_info *us_jit_kernel_info(const us_jit_kernel *kernel)
{
    return kernel->info;
}

const us_cpu_settings *us_jit_kernel_settings(const us_jit_kernel *kernel)
{
    return &kernel->settings;
}

us_variants *us_jit_kernel_variants(us_jit_kernel *kernel)
{
    return kernel->variants;
}

/* The largest divisor up to `limit`, and one that fills whole vectors if there is any. */
static uint32_t best_divisor(uint64_t size, uint32_t limit)
{
    if (size <= limit)
        return size;
    uint32_t step = size % VECTOR_ITEMS == 0 && limit >= VECTOR_ITEMS ? VECTOR_ITEMS : 1;
    uint32_t divisor = limit / step * step;
    while (size % divisor)
        divisor -= step;
    return divisor;
}

void us_cpu_suggest_local_size(const us_kernel_info *info, uint32_t max_items, us_range *range)
{
    if (info->required_group_size[0]) {
        memcpy(range->local_size, info->required_group_size, sizeof range->local_size);
        return;
    }
    uint64_t for_balance = us_range_items(range) / (GROUPS_PER_SEAT * us_pool_seats());
    uint32_t room = us_min(us_max(for_balance, VECTOR_ITEMS), PREFERRED_GROUP_ITEMS);
    room =
        us_min(room, info->max_group_items ? us_min(info->max_group_items, max_items) : max_items);
    for (int d = 0; d < 3; d++) {
        range->local_size[d] = us_max(best_divisor(range->global_size[d], room), 1);
        room /= range->local_size[d];
    }
}
