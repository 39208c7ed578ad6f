/* Every variant of each random kernel must give the bits that the reference gives.
 * Usage: differential_test [PATTERN], such as 'random7.*' or '*.avx2' */
#include "backends/native_cpu/host_calls.h"
#include "backends/native_cpu/object.h"
#include "support/numbers.h"
#include "support/plugin.h"
#include "test/common/files.h"
#include "test/common/modules.h"
#include "test/vectorizer/launches.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LAUNCHES = 4 };

typedef enum { NEVER, SOMETIMES, ALWAYS } how_often;

typedef struct {
    const char *name;
    us_cpu_variant variant;
    how_often specialized, forced; /* to a random width and jam */
    unsigned machine;              /* that the code is for; 0 for the host */
} trial;

static const trial trials[] = {
    {"quick", {.tier = US_TIER_QUICK}, NEVER, NEVER, 0},
    {"scalar", {.tier = US_TIER_OPTIMIZED, .width = 1}, SOMETIMES, NEVER, 0},
    {"general", {.tier = US_TIER_OPTIMIZED}, NEVER, SOMETIMES, 0},
    {"chosen", {.tier = US_TIER_OPTIMIZED}, ALWAYS, NEVER, 0},
    {"forced", {.tier = US_TIER_OPTIMIZED}, ALWAYS, ALWAYS, 0},
    {"avx2", {.tier = US_TIER_OPTIMIZED, .cpu = "x86-64-v3"}, ALWAYS, SOMETIMES, EM_X86_64},
    {"neon", {.tier = US_TIER_OPTIMIZED, .cpu = "aarch64"}, ALWAYS, SOMETIMES, EM_AARCH64},
};

typedef struct {
    const reference_kernel *kernel;
    const trial *trial;
    char name[32];
} test_case;

static us_module *module;
static __typeof__(us_compile_cpu) *compile_cpu;

static bool host_runs(unsigned machine)
{
#ifdef __x86_64__
    return !machine || (machine == EM_X86_64 && __builtin_cpu_supports("avx2") &&
                        __builtin_cpu_supports("fma"));
#else
    return machine != EM_X86_64;
#endif
}

static bool happens(dice *d, how_often often)
{
    return often == ALWAYS || (often == SOMETIMES && roll(d, 2));
}

static void force_plan(dice *d, us_cpu_variant *variant)
{
    static const uint32_t plans[][3] = {{2, 1, 1}, {2, 4, 1},  {4, 1, 1},  {4, 2, 2},
                                        {4, 3, 1}, {4, 1, 3},  {8, 1, 2},  {8, 2, 1},
                                        {8, 4, 1}, {16, 1, 1}, {16, 2, 1}, {32, 1, 1}};
    const uint32_t *plan = plans[roll(d, US_COUNT(plans))];
    variant->width = plan[0];
    memcpy(variant->jam, plan + 1, sizeof variant->jam);
}

static void variant_matches_reference(void **state)
{
    const test_case *test = *state;
    const trial *t = test->trial;
    dice d = {test->kernel->seed << 8 | (t - trials)};
    us_log log = {0};
    const us_kernel_info *info;
    uint32_t kernel = find_kernel(module, test->kernel->name);
    assert_int_equal(us_module_kernel(module, kernel, &log, &info), UR_RESULT_SUCCESS);
    assert_int_equal(info->param_count, PARAMETERS);

    launch_family family = choose_family(&d);
    us_cpu_variant variant = t->variant;
    variant.sub_group_size = test->kernel->lanes;
    if (happens(&d, t->specialized))
        variant.known = facts_of(&d, &family, info);
    if (happens(&d, t->forced))
        force_plan(&d, &variant);
    void *image;
    size_t size;
    if (compile_cpu(module, kernel, &variant, &log, &image, &size) != UR_RESULT_SUCCESS)
        fail_msg("%s", log.text);
    assert_true(!t->machine || ((const Elf64_Ehdr *)image)->e_machine == t->machine);

    if (host_runs(t->machine)) {
        us_object *object = us_object_load((us_bytes){image, size}, test->name, NULL, &log);
        if (!object)
            fail_msg("%s", log.text);
        us_cpu_entry *entry = (us_cpu_entry *)us_object_symbol(object, US_CPU_ENTRY, NULL);
        const us_cpu_traits *traits = us_object_symbol(object, US_CPU_TRAITS, NULL);
        us_kernel_outcome outcome = {0};
        us_host_calls_attach(&outcome);
        for (unsigned i = 0; i < LAUNCHES; i++)
            assert_true(launch_agrees(&d, &family, test->kernel, info, entry, traits));
        assert_false(outcome.failed);
        us_host_calls_attach(NULL);
        us_object_unload(object);
    }
    free(image);
    us_log_free(&log);
}

static int load_module(void **state)
{
    (void)state;
    const us_source source = {.image = read_whole_file(US_KERNEL_DIR "/random.spv")};
    us_log log = {0};
    compile_cpu = (__typeof__(compile_cpu))us_plugin_symbol("compiler", "us_compile_cpu", &log);
    if (!compile_cpu || us_module_create(&(us_build){&source, 1, "", false}, &log, &module))
        fail_msg("%s", log.text);
    free((void *)source.image.data);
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
    size_t count = US_COUNT(trials);
    for (const reference_kernel *kernel = reference_kernels + 1; kernel->name; kernel++)
        count += US_COUNT(trials);
    test_case cases[count];
    struct CMUnitTest tests[count];
    for (size_t i = 0; i < count; i++) {
        test_case *test = &cases[i];
        test->kernel = &reference_kernels[i / US_COUNT(trials)];
        test->trial = &trials[i % US_COUNT(trials)];
        (void)snprintf(test->name, sizeof test->name, "%s.%s", test->kernel->name,
                       test->trial->name);
        tests[i] =
            (struct CMUnitTest){test->name, variant_matches_reference, .initial_state = test};
    }
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, load_module, free_module);
}
