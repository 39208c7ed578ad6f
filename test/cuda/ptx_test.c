/* Programs in NVIDIA's own formats, and the rules for their arguments. */
#include "test/cuda/testing.h"

#include <string.h>

enum { ITEMS = 64, BYTES = ITEMS * sizeof(uint32_t) };

static const size_t one[] = {1, 1, 1}, row[] = {ITEMS, 1, 1};
static ur_queue_handle_t queue;
static ur_program_handle_t entries;

static int set_up(void **state)
{
    fixture_open(state);
    queue = fixture_queue(0, IN_ORDER);
    entries = built_binary(ENTRIES);
    return 0;
}

static int tear_down(void **state)
{
    OK(urProgramRelease(entries));
    fixture_end_queue(queue);
    return fixture_close(state);
}

static void assert_increments(ur_program_handle_t program)
{
    ur_kernel_handle_t kernel = fixture_kernel(program, "increment");
    uint32_t *values = fixture_shared(0, ITEMS, 5);
    set_pointer(kernel, 0, values);
    OK(run_range(queue, kernel, NULL, row, (size_t[]){16, 1, 1}));
    assert_all(values, ITEMS, 6);
    fixture_free(values);
    OK(urKernelRelease(kernel));
}

/* Releases it. */
static void assert_stores_9(ur_program_handle_t program)
{
    ur_kernel_handle_t kernel = fixture_kernel(program, "nine");
    uint32_t *value = fixture_shared(0, 1, 0);
    set_pointer(kernel, 0, value);
    OK(run_range(queue, kernel, NULL, one, NULL));
    assert_int_equal(*value, 9);
    fixture_free(value);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

static void assert_runs_and_stores_9(const char *text, size_t length)
{
    ur_program_handle_t program = binary_program(text, length, NULL);
    OK(urProgramBuild(fixture.context, program, ""));
    assert_stores_9(program);
}

#define OLD_HEADER(end) ".version 3.2" end ".target sm_20" end ".address_size 64" end
#define NINE(end)                                                                                \
    OLD_HEADER(end)                                                                              \
    ".visible .entry nine(.param .u64 out)" end "{" end ".reg .s64 %rd<3>;" end ".loc 1 3 1" end \
    "ld.param.u64 %rd1, [out];" end "cvta.to.global.u64 %rd2, %rd1;" end                         \
    "st.global.u32 [%rd2], 9;" end "ret;" end "}"

TEST(old_text_is_taken_by_its_length)
{
    assert_runs_and_stores_9(NINE("\n") " and this is no part of it", strlen(NINE("\n")));
    assert_runs_and_stores_9(NINE("\n"), sizeof NINE("\n"));
}

TEST(text_may_be_saved_as_editors_do)
{
    static const char text[] = "\xef\xbb\xbf" NINE("\r\n");
    assert_runs_and_stores_9(text, strlen(text));
}

static void assert_build_fails(const void *image, size_t size, const char *word)
{
    ur_program_handle_t program = binary_program(image, size, NULL);
    assert_int_equal(urProgramBuild(fixture.context, program, ""),
                     UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    char log[4096] = "";
    OK(urProgramGetBuildInfo(program, fixture.devices[0], UR_PROGRAM_BUILD_INFO_LOG, sizeof log,
                             log, NULL));
    if (!strstr(log, word))
        fail_msg("\"%s\" is not in the log: %s", word, log);
    OK(urProgramRelease(program));
}

TEST(bad_text_gives_the_assemblers_log)
{
    static const char text[] = OLD_HEADER("\n") ".entry broken()\n{\nmov.u32 %undeclared, 1;\n}\n";
    assert_build_fails(text, strlen(text), "%undeclared");
}

TEST(a_cubin_and_a_fatbin_run)
{
    char architecture[64];
    OK(urDeviceGetInfo(fixture.devices[0], UR_DEVICE_INFO_VERSION, sizeof architecture,
                       architecture, NULL));
    if (driver_is_simulated() || strcmp(architecture, "sm_90") != 0)
        skip(); /* they hold machine code alone */
    static const char *const paths[] = {US_KERNEL_DIR "/entries.cubin",
                                        US_KERNEL_DIR "/entries.fatbin"};
    for (size_t i = 0; i < US_COUNT(paths); i++) {
        ur_program_handle_t program = built_binary(paths[i]);
        assert_increments(program);
        OK(urProgramRelease(program));
    }
}

TEST(a_binary_that_is_cut_short_is_refused)
{
    static const char *const paths[] = {US_KERNEL_DIR "/entries.cubin",
                                        US_KERNEL_DIR "/entries.fatbin"};
    for (size_t i = 0; i < US_COUNT(paths); i++) {
        size_t size;
        void *image = fixture_read_file(paths[i], &size);
        assert_build_fails(image, size / 2, "cut short");
        free(image);
    }
}

TEST(modules_are_compiled_and_linked)
{
    static const char *const texts[] = {
        ".version 6.0\n.target sm_50\n.address_size 64\n"
        ".visible .func (.param .u32 result) get() { st.param.u32 [result], 9; ret; }\n",
        ".version 6.0\n.target sm_50\n.address_size 64\n.extern .func (.param .u32 result) get();\n"
        ".visible .entry nine(.param .u64 out) { .reg .b32 %v; .reg .b64 %p;\n"
        "{ .param .u32 got; call (got), get, (); ld.param.u32 %v, [got]; }\n"
        "ld.param.u64 %p, [out]; st.global.u32 [%p], %v; ret; }\n"};
    ur_program_handle_t parts[US_COUNT(texts)], program;
    for (size_t i = 0; i < US_COUNT(texts); i++) {
        parts[i] = binary_program(texts[i], strlen(texts[i]), NULL);
        OK(urProgramCompile(fixture.context, parts[i], ""));
    }
    OK(urProgramLink(fixture.context, US_COUNT(parts), parts, "", &program));
    assert_stores_9(program);
    OK(urProgramRelease(parts[0]));
    OK(urProgramRelease(parts[1]));
}

/* The kernel `increment`, with that metadata. */
static ur_kernel_handle_t increment_requiring(const uint32_t *size, unsigned dimensions)
{
    uint32_t bytes[5] = {32 * dimensions, 0};
    memcpy(bytes + 2, size, dimensions * sizeof *size);
    const ur_program_metadata_t metadata = {"increment@reqd_work_group_size",
                                            UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY,
                                            (2 + dimensions) * sizeof *size,
                                            {.pData = bytes}};
    size_t length;
    void *text = fixture_read_file(ENTRIES, &length);
    ur_program_handle_t program = binary_program(text, length, &metadata);
    free(text);
    OK(urProgramBuild(fixture.context, program, ""));
    ur_kernel_handle_t kernel = fixture_kernel(program, "increment");
    OK(urProgramRelease(program));
    return kernel;
}

static void assert_required_size(ur_kernel_handle_t kernel, const size_t expected[3])
{
    size_t size[3];
    OK(urKernelGetGroupInfo(kernel, fixture.devices[0],
                            UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE, sizeof size, size, NULL));
    assert_memory_equal(size, expected, sizeof size);
}

TEST(a_required_size_that_cannot_run_still_builds)
{
    ur_kernel_handle_t kernel = increment_requiring((uint32_t[]){8, 16, 32}, 3);
    assert_required_size(kernel, (size_t[]){8, 16, 32});
    OK(urKernelRelease(kernel));
}

TEST(launches_are_held_to_a_required_size)
{
    ur_kernel_handle_t kernel = increment_requiring((uint32_t[]){8}, 1);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    set_pointer(kernel, 0, values);
    FAILS(run_range(queue, kernel, NULL, row, (size_t[]){16, 1, 1}), INVALID_WORK_GROUP_SIZE, NULL);
    OK(run_range(queue, kernel, NULL, row, (size_t[]){8, 1, 1}));
    OK(run_range(queue, kernel, NULL, row, NULL));
    assert_all(values, ITEMS, 2);
    fixture_free(values);
    OK(urKernelRelease(kernel));
}

TEST(the_texts_own_required_size_is_used)
{
    ur_kernel_handle_t kernel = fixture_kernel(entries, "fixed");
    assert_required_size(kernel, (size_t[]){16, 2, 1});
    uint32_t *height = fixture_shared(0, 1, 0);
    set_pointer(kernel, 0, height);
    OK(run_range(queue, kernel, NULL, (size_t[]){64, 8, 1}, NULL));
    assert_int_equal(*height, 2);
    fixture_free(height);
    OK(urKernelRelease(kernel));
}

TEST(values_are_copied_replaced_and_zero_extended)
{
    ur_kernel_handle_t kernel = fixture_kernel(entries, "echo");
    uint64_t *out = (uint64_t *)fixture_shared(0, 4, 0), wide = UINT64_MAX - 1;
    OK(urKernelSetArgValue(kernel, 0, 1, NULL, &(uint8_t){200}));
    OK(urKernelSetArgValue(kernel, 1, sizeof wide, NULL, &wide));
    set_pointer(kernel, 2, out);
    wide = 0;
    OK(run_range(queue, kernel, NULL, one, NULL));
    assert_int_equal(out[0], UINT64_MAX - 1);
    assert_int_equal(out[1], 200);

    set_u32(kernel, 1, 0x80000001);
    OK(run_range(queue, kernel, NULL, one, NULL));
    assert_int_equal(out[0], 0x80000001);
    FAILS(urKernelSetArgValue(kernel, 0, sizeof wide, NULL, &wide), INVALID_KERNEL_ARGUMENT_SIZE,
          NULL);
    fixture_free(out);
    OK(urKernelRelease(kernel));
}

TEST(spirv_kernels_keep_their_size_check)
{
    ur_program_handle_t program = fixture_program(KERNELS);
    ur_kernel_handle_t kernel = fixture_kernel(program, "store_at");
    FAILS(urKernelSetArgValue(kernel, 0, sizeof(uint32_t), NULL, &(uint32_t){1}),
          INVALID_KERNEL_ARGUMENT_SIZE, NULL);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

TEST(buffers_are_arguments)
{
    uint32_t values[ITEMS];
    for (uint32_t i = 0; i < ITEMS; i++)
        values[i] = i;
    ur_mem_handle_t from = fixture_buffer(BYTES, values), to = fixture_buffer(BYTES, NULL);
    ur_kernel_handle_t increment = fixture_kernel(entries, "increment"),
                       twice = fixture_kernel(entries, "twice");
    OK(urKernelSetArgMemObj(increment, 0, NULL, from));
    OK(urKernelSetArgMemObj(twice, 0, NULL, to));
    OK(urKernelSetArgMemObj(twice, 1, NULL, from));
    OK(run_range(queue, increment, NULL, row, NULL));
    OK(run_range(queue, twice, NULL, row, row));
    OK(urEnqueueMemBufferRead(queue, to, true, 0, BYTES, values, 0, NULL, NULL));
    for (uint32_t i = 0; i < ITEMS; i++)
        assert_int_equal(values[i], 2 * (i + 1));
    OK(urKernelRelease(increment));
    OK(urKernelRelease(twice));
    OK(urMemRelease(from));
    OK(urMemRelease(to));
}

TEST(usm_pointers_are_arguments)
{
    assert_increments(entries);
}

TEST(local_arguments_are_aligned_offsets_and_may_be_resized)
{
    static const uint32_t sizes[][2] = {{3, 16}, {1001, 16}, {3, 400}, {40000, 40000}};
    ur_kernel_handle_t kernel = fixture_kernel(entries, "locals");
    uint32_t *out = fixture_shared(0, 3, 0);
    set_pointer(kernel, 1, out);
    for (size_t i = 0; i < US_COUNT(sizes); i++) {
        OK(urKernelSetArgLocal(kernel, 0, sizes[i][0], NULL));
        if (!i || sizes[i][1] != sizes[i - 1][1])
            OK(urKernelSetArgLocal(kernel, 2, sizes[i][1], NULL));
        uint32_t last = sizes[i][1] / sizeof(uint32_t) - 1;
        set_u32(kernel, 3, last);
        OK(run_range(queue, kernel, NULL, one, NULL));
        assert_int_equal(out[0], 0);
        assert_in_range(out[1], sizes[i][0], sizes[i][0] + 128);
        assert_int_equal(out[1] % 16, 0);
        assert_int_equal(out[2], last);
    }
    fixture_free(out);
    OK(urKernelRelease(kernel));
}

TEST(an_offset_selects_the_entry_that_takes_it)
{
    ur_kernel_handle_t kernel = fixture_kernel(entries, "place");
    uint32_t *out = fixture_shared(0, 3, 1);
    set_pointer(kernel, 0, out);
    OK(run_range(queue, kernel, (size_t[]){3, 0, 5}, one, NULL));
    assert_memory_equal(out, ((uint32_t[]){3, 0, 5}), 3 * sizeof *out);
    OK(run_range(queue, kernel, NULL, one, NULL));
    assert_all(out, 3, 0);
    OK(urKernelRelease(kernel));

    kernel = fixture_kernel(entries, "increment");
    set_pointer(kernel, 0, out);
    FAILS(run_range(queue, kernel, (size_t[]){1, 0, 0}, one, NULL), INVALID_VALUE,
          "increment_with_offset");
    FAILS(run_range(queue, kernel, NULL, (size_t[]){1, 70000, 1}, one), INVALID_WORK_ITEM_SIZE,
          "65535");
    fixture_free(out);
    OK(urKernelRelease(kernel));
}

TEST(variables_are_found_by_name)
{
    uint32_t value = 0;
    OK(urEnqueueDeviceGlobalVariableRead(queue, entries, "answer", true, sizeof value, 0, &value, 0,
                                         NULL, NULL));
    assert_int_equal(value, 42);
    FAILS(urEnqueueDeviceGlobalVariableRead(queue, entries, "question", true, sizeof value, 0,
                                            &value, 0, NULL, NULL),
          INVALID_VALUE, "question");
}

TEST(what_understudy_compile_writes_is_such_a_program)
{
    ur_program_handle_t program = built_binary(US_KERNEL_DIR "/compiled.ptx");
    ur_kernel_handle_t kernel = fixture_kernel(program, "reverse");
    uint32_t *out = fixture_shared(0, 2 * ITEMS, 0);
    set_pointer(kernel, 0, out);
    OK(urKernelSetArgLocal(kernel, 1, 3 * BYTES, NULL));
    set_u32(kernel, 2, 3);
    OK(run_range(queue, kernel, NULL, row, row));
    OK(run_range(queue, kernel, (size_t[]){ITEMS, 0, 0}, row, row));
    for (uint32_t i = 0; i < 2 * ITEMS; i++)
        assert_int_equal(out[i], i ^ (ITEMS - 1));
    fixture_free(out);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_text_is_taken_by_its_length),
        cmocka_unit_test(text_may_be_saved_as_editors_do),
        cmocka_unit_test(bad_text_gives_the_assemblers_log),
        cmocka_unit_test(a_cubin_and_a_fatbin_run),
        cmocka_unit_test(a_binary_that_is_cut_short_is_refused),
        cmocka_unit_test(modules_are_compiled_and_linked),
        cmocka_unit_test(a_required_size_that_cannot_run_still_builds),
        cmocka_unit_test(launches_are_held_to_a_required_size),
        cmocka_unit_test(the_texts_own_required_size_is_used),
        cmocka_unit_test(values_are_copied_replaced_and_zero_extended),
        cmocka_unit_test(spirv_kernels_keep_their_size_check),
        cmocka_unit_test(buffers_are_arguments),
        cmocka_unit_test(usm_pointers_are_arguments),
        cmocka_unit_test(local_arguments_are_aligned_offsets_and_may_be_resized),
        cmocka_unit_test(an_offset_selects_the_entry_that_takes_it),
        cmocka_unit_test(variables_are_found_by_name),
        cmocka_unit_test(what_understudy_compile_writes_is_such_a_program),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
