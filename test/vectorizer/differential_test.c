/* Every variant of each random kernel must give the bits that the reference gives.
 * Usage: differential_test [KERNEL [VARIANT]] */
#include "backends/native_cpu/object.h"
#include "compiler/cpu_abi.h"
#include "support/numbers.h"
#include "support/plugin.h"
#include "test/vectorizer/reference.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum { OUT, IN, AGAIN, SUMS, TILE, BINS, N, M };
enum {
    ALL_FACTS =
        US_FACT_IDS_FIT_INT | US_FACT_NO_OFFSET | US_FACT_SMALL_ALLOCATIONS | US_FACT_MANY_ROWS
};

typedef struct {
    const char *name;
    us_cpu_variant variant;
    bool specialized;
} trial;

static const trial trials[] = {
    {"quick", {.tier = US_TIER_QUICK}, false},
    {"oracle", {.tier = US_TIER_OPTIMIZED, .width = 1}, false},
    {"general", {.tier = US_TIER_OPTIMIZED, .width = 16}, false},
    {"chosen", {.tier = US_TIER_OPTIMIZED}, true},
    {"narrow", {.tier = US_TIER_OPTIMIZED, .width = 4, .jam = {2, 2}}, true},
    {"avx2", {.tier = US_TIER_OPTIMIZED, .width = 8, .jam = {1, 2}, .cpu = "x86-64-v3"}, true},
};

static const launch_shape shapes[] = {
    {{256, 1, 1}, {128, 1, 1}, {0}},  {{96, 8, 1}, {32, 4, 1}, {0}},
    {{35, 6, 2}, {7, 3, 2}, {0}},     {{48, 16, 1}, {8, 8, 1}, {0}},
    {{74, 5, 1}, {37, 1, 1}, {3, 1}}, {{3, 40, 1}, {1, 20, 1}, {0}},
    {{64, 6, 1}, {16, 2, 1}, {5}},
};

static us_module *module;
static const char *only_kernel, *only_trial;
static __typeof__(us_compile_cpu) *compile_cpu;

typedef struct {
    char *mapping;
    size_t size;
    void *data;
} fenced;

/* Memory with a page that faults right after it, or right before it. */
static fenced fence(size_t bytes, bool after)
{
    size_t page = sysconf(_SC_PAGESIZE), inside = us_round_up(bytes, page);
    fenced block = {mmap(NULL, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    .size = inside + 2 * page};
    assert_int_equal(mprotect(block.mapping + page, inside, PROT_READ | PROT_WRITE), 0);
    block.data = block.mapping + page + (after ? inside - bytes : 0);
    return block;
}

static size_t items_of(const size_t size[3])
{
    return size[0] * size[1] * size[2];
}

typedef struct {
    fenced blocks[AGAIN + 2];
    launch_arguments values;
} buffers;

static buffers make_buffers(const launch_shape *shape, unsigned seed)
{
    size_t outputs = PLANES * items_of(shape->global);
    const size_t counts[] = {[OUT] = outputs, [IN] = INPUTS, [AGAIN] = outputs, [SUMS] = COUNTERS};
    buffers made;
    for (size_t b = 0; b < US_COUNT(counts); b++) {
        made.blocks[b] = fence(counts[b] * sizeof(uint32_t), seed & 1);
        for (uint32_t i = 0; i < counts[b]; i++)
            ((uint32_t *)made.blocks[b].data)[i] = (i + b + seed) * 2654435761U >> (1 + i % 24);
    }
    made.values = (launch_arguments){.out = made.blocks[OUT].data,
                                     .in = made.blocks[IN].data,
                                     .again = made.blocks[seed & 2 ? OUT : AGAIN].data,
                                     .counters = made.blocks[SUMS].data,
                                     .n = (int)shape->global[0] - 2,
                                     .m = 1 + seed % 19};
    return made;
}

static void free_buffers(const buffers *made)
{
    for (size_t b = 0; b < US_COUNT(made->blocks); b++)
        munmap(made->blocks[b].mapping, made->blocks[b].size);
}

static void pack(const us_kernel_info *info, const launch_arguments *a, char *args)
{
    enum { ARRAY_BYTES = MAX_GROUP * sizeof(uint32_t) };
    const us_local_slot tile = {0, ARRAY_BYTES}, bins = {ARRAY_BYTES, ARRAY_BYTES};
    const void *values[] = {&a->out, &a->in, &a->again, &a->counters, &tile, &bins, &a->n, &a->m};
    assert_int_equal(info->param_count, US_COUNT(values));
    for (size_t i = 0; i < US_COUNT(values); i++)
        memcpy(args + info->params[i].offset, values[i], info->params[i].size);
}

static void specialize(us_specialization *known, const us_kernel_info *info,
                       const launch_shape *shape, const launch_arguments *a)
{
    known->facts = ALL_FACTS & ~(shape->offset[0] ? US_FACT_NO_OFFSET : 0);
    for (int d = 0; d < 3; d++)
        known->local_size[d] = shape->local[d];
    for (int p = OUT; p <= SUMS; p++)
        known->allocation[info->params[p].offset / 8] =
            1 + (p == AGAIN && a->again == a->out ? OUT : p);
    known->pointer_facts[info->params[SUMS].offset / 8] = US_POINTER_TINY;
    known->pointer_facts[info->params[OUT].offset / 8] = US_POINTER_HUGE;
    if (a->m & 1) {
        known->constant_words = UINT64_C(1) << info->params[N].offset / 4;
        known->words[info->params[N].offset / 4] = a->n;
    }
}

static void run_object(us_object *object, const char *args, const launch_shape *shape)
{
    us_cpu_entry *entry = (us_cpu_entry *)us_object_symbol(object, US_CPU_ENTRY, NULL);
    const us_cpu_traits *traits = us_object_symbol(object, US_CPU_TRAITS, NULL);
    us_cpu_grid grid = {.range.dimensions = 3};
    us_cpu_box box = {0};
    for (int d = 0; d < 3; d++) {
        grid.range.global_size[d] = shape->global[d];
        grid.range.global_offset[d] = shape->offset[d];
        grid.range.local_size[d] = shape->local[d];
        grid.group_count[d] = shape->global[d] / shape->local[d];
        box.end[d] = traits->flat ? shape->global[d] : grid.group_count[d];
    }
    us_cpu_worker worker = {.local_bytes = 2 * sizeof(uint32_t) * MAX_GROUP,
                            .scratch_bytes =
                                traits->scratch_fixed +
                                traits->scratch_per_item * us_round_up(items_of(shape->local), 64)};
    fenced local = fence(worker.local_bytes, true), scratch = fence(worker.scratch_bytes, false);
    worker.local = local.data;
    worker.scratch = scratch.data;
    /* Two boxes, which meet inside a vector. */
    uint64_t end = box.end[0];
    box.end[0] = us_divide_up(end, 3);
    entry(args, &grid, &box, &worker);
    box.begin[0] = box.end[0];
    box.end[0] = end;
    entry(args, &grid, &box, &worker);
    munmap(local.mapping, local.size);
    munmap(scratch.mapping, scratch.size);
}

static bool agrees(const char *what, const uint32_t *got, const uint32_t *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (got[i] != wanted[i]) {
            print_error("%s[%zu] of %zu is %#x, not %#x\n", what, i, count, got[i], wanted[i]);
            return false;
        }
    }
    return true;
}

static uint32_t index_of(const char *name)
{
    uint32_t kernel = 0;
    while (strcmp(us_module_kernel_name(module, kernel), name) != 0)
        kernel++;
    return kernel;
}

static bool passes(const reference_kernel *reference, const trial *t, unsigned seed)
{
    const launch_shape *shape = &shapes[seed % US_COUNT(shapes)];
    buffers wanted = make_buffers(shape, seed), got = make_buffers(shape, seed);
    reference_run(reference, shape, &wanted.values);

    us_log log = {0};
    const us_kernel_info *info;
    uint32_t kernel = index_of(reference->name);
    assert_int_equal(us_module_kernel(module, kernel, &log, &info), UR_RESULT_SUCCESS);
    _Alignas(US_ARGS_ALIGN) char args[US_ARGS_LIMIT] = {0};
    pack(info, &got.values, args);
    us_cpu_variant variant = t->variant;
    variant.sub_group_size = reference->lanes;
    if (t->specialized)
        specialize(&variant.known, info, shape, &got.values);

    void *image = NULL;
    size_t size;
    us_object *object =
        compile_cpu(module, kernel, &variant, &log, &image, &size) == UR_RESULT_SUCCESS
            ? us_object_load((us_bytes){image, size}, reference->name, NULL, &log)
            : NULL;
    if (object)
        run_object(object, args, shape);
    else
        print_error("%s", log.text);
    bool right =
        object &&
        agrees("out", got.values.out, wanted.values.out, PLANES * items_of(shape->global)) &&
        agrees("counters", got.values.counters, wanted.values.counters, COUNTERS);
    us_object_unload(object);
    free(image);
    us_log_free(&log);
    free_buffers(&wanted);
    free_buffers(&got);
    return right;
}

static bool host_has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static void variant_matches_reference(void **state)
{
    const trial *t = *state;
    if ((only_trial && strcmp(only_trial, t->name) != 0) || (t->variant.cpu[0] && !host_has_avx2()))
        skip();
    unsigned failures = 0;
    for (unsigned k = 0; reference_kernels[k].name; k++) {
        if (only_kernel && strcmp(only_kernel, reference_kernels[k].name) != 0)
            continue;
        if (!passes(&reference_kernels[k], t, k + 5 * (unsigned)(t - trials))) {
            print_error("repeat with: differential_test %s %s\n", reference_kernels[k].name,
                        t->name);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

static int load_module(void **state)
{
    (void)state;
    static char image[16 << 20];
    FILE *file = fopen(US_KERNEL_DIR "/random.spv", "rb");
    if (!file)
        return -1;
    us_source source = {.image = {image, fread(image, 1, sizeof image, file)}};
    assert_int_equal(fclose(file), 0);
    us_log log = {0};
    compile_cpu = (__typeof__(compile_cpu))us_plugin_symbol("compiler", "us_compile_cpu", &log);
    if (!compile_cpu || us_module_create(&(us_build){&source, 1, "", false}, &log, &module))
        fail_msg("%s", log.text);
    return 0;
}

static int free_module(void **state)
{
    (void)state;
    us_module_destroy(module);
    return 0;
}

int main(int argc, char **argv)
{
    only_kernel = argc > 1 ? argv[1] : NULL;
    only_trial = argc > 2 ? argv[2] : NULL;
    struct CMUnitTest tests[US_COUNT(trials)];
    for (size_t i = 0; i < US_COUNT(trials); i++)
        tests[i] = (struct CMUnitTest){trials[i].name, variant_matches_reference,
                                       .initial_state = (void *)&trials[i]};
    return cmocka_run_group_tests(tests, load_module, free_module);
}
