/* The PTX that launches get. Needs no GPU: the text is read, and NVIDIA's assembler takes it. */
#include "backends/cuda/ptx_text.h"
#include "compiler/nvptx/abi.h"
#include "support/plugin.h"
#include "test/common/modules.h"
#include "test/cuda/testing.h"

#include <string.h>

static __typeof__(us_compile_ptx) *compile_ptx;
static us_module *kernels, *random_kernels;
static struct {
    char *object;
    us_ptx_traits traits;
    const char *text;
} last;

static us_module *open_module(const char *path)
{
    us_source source = {0};
    source.image.data = fixture_read_file(path, &source.image.size);
    us_log log = {0};
    us_module *module;
    if (us_module_create(&(us_build){&source, 1, "", false}, &log, &module))
        fail_msg("%s", log.text);
    free((void *)source.image.data);
    return module;
}

static int set_up(void **state)
{
    (void)state;
    compile_ptx =
        (__typeof__(compile_ptx))us_plugin_symbol("compiler", "us_compile_ptx", &(us_log){0});
    kernels = open_module(KERNELS);
    random_kernels = open_module(RANDOM_KERNELS);
    return !compile_ptx;
}

static int tear_down(void **state)
{
    (void)state;
    free(last.object);
    us_module_destroy(kernels);
    us_module_destroy(random_kernels);
    return 0;
}

static void assemble(us_module *module, uint32_t kernel, us_ptx_variant variant)
{
    us_log log = {0};
    size_t size;
    variant.architecture = US_PTX_PORTABLE;
    free(last.object);
    if (compile_ptx(module, kernel, &variant, &log, (void **)&last.object, &size))
        fail_msg("%s", log.text);
    memcpy(&last.traits, last.object, sizeof last.traits);
    last.text = last.object + sizeof last.traits;

    FILE *file = fopen("lowered.ptx", "w");
    assert_true(file && fputs(last.text, file) >= 0 && fclose(file) == 0);
    /* NOLINTNEXTLINE(bugprone-command-processor): the command is a constant */
    assert_int_equal(
        system("'" PTXAS "' -arch=sm_90 -O0 --warning-as-error lowered.ptx -o lowered.cubin"), 0);
}

static void assemble_named(const char *name, us_ptx_variant variant)
{
    uint32_t kernel = find_kernel(kernels, name);
    assemble(kernels, kernel, variant);
}

#define assert_has(part) assert_non_null(strstr(last.text, part))
#define assert_lacks(part) assert_null(strstr(last.text, part))

/* The first three arguments are aligned, and lie in these allocations. */
static us_ptx_variant with_arrays(us_ptx_form form, uint8_t first, uint8_t second, uint8_t third)
{
    return (us_ptx_variant){
        .known = {.allocation = {first, second, third},
                  .pointer_facts = {US_POINTER_ALIGNED, US_POINTER_ALIGNED, US_POINTER_ALIGNED},
                  .facts = US_FACT_IDS_FIT_INT | US_FACT_NO_OFFSET},
        .form = form};
}

TEST(general_code_assumes_nothing_but_the_address_space)
{
    assemble_named("triad", (us_ptx_variant){0});
    assert_has("ld.global.");
    assert_lacks(".nc.");
    assert_lacks(".v4.");
    assert_true(last.traits.flat && last.traits.bounded && !last.traits.tile[0]);
}

TEST(separate_aligned_arrays_get_wide_read_only_loads)
{
    assemble_named("triad", with_arrays(US_FORM_ROWS, 1, 2, 3));
    assert_has("ld.global.nc.v4.");
    assert_has("st.global.v4.");
    assert_int_equal(last.traits.tile[0], 4 * last.traits.block[0]);
}

TEST(an_array_that_may_be_written_is_not_read_only)
{
    assemble_named("triad", with_arrays(US_FORM_ROWS, 1, 1, 1));
    assert_lacks(".nc.");
    assemble_named("triad", with_arrays(US_FORM_ROWS, 0, 1, 2));
    assert_lacks(".nc.");
}

TEST(a_small_launch_keeps_one_item_for_each_thread)
{
    assemble_named("triad", with_arrays(US_FORM_COMPACT, 1, 2, 3));
    assert_int_equal(last.traits.tile[0], 0);
}

TEST(items_share_the_loads_of_a_product)
{
    enum { WIDTH = 6, DEPTH = 7 }; /* words of the argument block */
    us_ptx_variant variant = with_arrays(US_FORM_LARGE_PLANE, 1, 2, 3);
    assemble_named("product", variant);
    assert_int_equal(last.traits.useful_words, 1 << WIDTH | 1 << DEPTH);
    variant.known.constant_words = last.traits.useful_words;
    variant.known.words[WIDTH] = variant.known.words[DEPTH] = 1024;
    assemble_named("product", variant);
    assert_true(last.traits.tile[0] > last.traits.block[0] &&
                last.traits.tile[1] > last.traits.block[1]);
    assert_has("ld.global.nc.v4.");
}

TEST(items_pass_a_barrier_together_in_shared_memory)
{
    assemble_named("reverse",
                   (us_ptx_variant){.known.local_size = {256, 1, 1}, .form = US_FORM_ROWS});
    assert_int_equal(last.traits.block[0], 64);
    assert_has("st.shared.");
    assert_null(strstr(strstr(last.text, "bar.sync") + 1, "bar.sync"));
}

TEST(items_that_may_wait_for_each_other_keep_their_threads)
{
    static const char *const names[] = {"wait_for_flag", "fold"};
    for (size_t i = 0; i < US_COUNT(names); i++) {
        assemble_named(
            names[i],
            (us_ptx_variant){.known.local_size = {256, 1, 1}, .form = US_FORM_ROWS, .jam = {4, 1}});
        assert_int_equal(last.traits.tile[0], 0);
    }
}

TEST(math_is_linked_in)
{
    assemble_named("wave", (us_ptx_variant){0});
    assert_has("ex2.approx");
    assert_lacks(".extern .func");
}

TEST(random_kernels_assemble_with_several_items_for_each_thread)
{
    unsigned jammed = 0;
    for (uint32_t kernel = 0; us_module_kernel_name(random_kernels, kernel); kernel++) {
        assemble(
            random_kernels, kernel,
            (us_ptx_variant){.known.local_size = {32, 4, 1}, .form = US_FORM_PLANE, .jam = {1, 2}});
        jammed += last.traits.tile[1] > last.traits.block[1];
    }
    assert_true(jammed > 0);
}

TEST(an_unknown_architecture_is_refused_by_name)
{
    us_log log = {0};
    void *object;
    assert_int_equal(
        compile_ptx(kernels, 0, &(us_ptx_variant){.architecture = 35}, &log, &object, &(size_t){0}),
        UR_RESULT_ERROR_INVALID_VALUE);
    assert_non_null(strstr(log.text, "sm_35"));
    us_log_free(&log);
}

static void list_entry(void *log, const char *name, int length, const us_ptx_entry_notes *notes)
{
    const uint32_t *size = notes->required_group_size;
    us_log_add(log, "%.*s %u %u %u %s", length, name, size[0], size[1], size[2],
               notes->straight ? "straight" : "may loop");
}

TEST(entries_are_noted_from_the_text)
{
    us_log log = {0};
    us_ptx_read_entries(
        "// .entry comment() {}\n.file 1 \".entry string() {}\"\n.entry declared();\n"
        ".entry ahead(.param .u32 a) .reqntid 8, 0x10 { @%p bra.uni end; {} end: ret; }\n"
        "/* { */ .visible .entry back() { top: ld.shared::cta.u32 %r, [a]; bra top; }\n"
        ".entry calls { call.uni f; }",
        list_entry, &log);
    assert_string_equal(log.text,
                        "ahead 8 16 1 straight\nback 0 0 0 may loop\ncalls 0 0 0 may loop\n");
    us_log_free(&log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(general_code_assumes_nothing_but_the_address_space),
        cmocka_unit_test(separate_aligned_arrays_get_wide_read_only_loads),
        cmocka_unit_test(an_array_that_may_be_written_is_not_read_only),
        cmocka_unit_test(a_small_launch_keeps_one_item_for_each_thread),
        cmocka_unit_test(items_share_the_loads_of_a_product),
        cmocka_unit_test(items_pass_a_barrier_together_in_shared_memory),
        cmocka_unit_test(items_that_may_wait_for_each_other_keep_their_threads),
        cmocka_unit_test(math_is_linked_in),
        cmocka_unit_test(random_kernels_assemble_with_several_items_for_each_thread),
        cmocka_unit_test(an_unknown_architecture_is_refused_by_name),
        cmocka_unit_test(entries_are_noted_from_the_text),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
