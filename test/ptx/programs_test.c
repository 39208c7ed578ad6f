/* PTX through the C API: the table against a GPU's record, and the rules for arguments. */
#include "support/numbers.h"
#include "test/common/fixture.h"
#include "test/ptx/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ur_program_handle_t build(const void *text, size_t size)
{
    ur_program_handle_t program;
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size,
                                 (const uint8_t **)&text, NULL, &program));
    OK(urProgramBuild(fixture.context, program, NULL));
    return program;
}

static ur_kernel_handle_t entry(const char *name)
{
    size_t size;
    void *text = fixture_read_file(US_KERNEL_DIR "/entries.ptx", &size);
    ur_program_handle_t program = build(text, size);
    ur_kernel_handle_t kernel = fixture_kernel(program, name);
    OK(urProgramRelease(program));
    free(text);
    return kernel;
}

static ur_result_t run(ur_kernel_handle_t kernel, size_t offset, size_t items, size_t group)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_result_t result =
        urEnqueueKernelLaunch(queue, kernel, 1, &offset, &items, &group, 0, NULL, 0, NULL, NULL);
    fixture_end_queue(queue);
    return result;
}

static bool is_close(const table_row *row, uint64_t got_bits, uint64_t recorded_bits)
{
    double got = table_real(row, got_bits), recorded = table_real(row, recorded_bits);
    if (!isfinite(got) || !isfinite(recorded))
        return got_bits == recorded_bits;
    /* A subnormal float has fewer digits. */
    double scale = fmax(fabs(recorded), row->tolerance < 0     ? 1
                                        : row->kinds[0] == 'f' ? 0x1p-126
                                                               : 0);
    return fabs(got - recorded) <= fabs(row->tolerance) * scale;
}

/* `record` is the row's line. */
static bool matches(const table_row *row, const uint64_t *values, char *record)
{
    size_t length = strlen(row->text);
    if (!record || strncmp(record, row->text, length) != 0 || record[length] != '\t') {
        print_error("recorded.txt lacks %s; record the table again\n", row->text);
        return false;
    }
    record += length;
    if (row->tolerance == 0)
        return strtoull(record, NULL, 16) == table_digest(row, values);
    for (int i = 0; i < TABLE_APPROXIMATE_VALUES; i++)
        if (!is_close(row, values[i], strtoull(record, &record, 16)))
            return false;
    return true;
}

TEST(instructions_give_what_a_gpu_gave)
{
    size_t count, operand_bytes, size;
    const table_row *rows = table_rows(&count);
    const uint64_t *table = table_operands(&operand_bytes);
    void *operands = memcpy(fixture_shared(0, operand_bytes / 4, 0), table, operand_bytes);
    uint64_t *results = (uint64_t *)fixture_shared(0, 2 * count * TABLE_THREADS, 0);
    const char *text = table_ptx();
    ur_program_handle_t program = build(text, strlen(text));
    for (size_t i = 0; i * TABLE_ROWS_PER_KERNEL < count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "table%zu", i);
        ur_kernel_handle_t kernel = fixture_kernel(program, name);
        OK(urKernelSetArgPointer(kernel, 0, NULL, results));
        OK(urKernelSetArgPointer(kernel, 1, NULL, operands));
        OK(run(kernel, 0, TABLE_THREADS, 128));
        OK(urKernelRelease(kernel));
    }

    char *file = fixture_read_file(US_KERNEL_DIR "/recorded.txt", &size);
    char *lines = strndup(file, size), *rest = lines;
    unsigned wrong = 0;
    assert_non_null(strstr(strsep(&rest, "\n"), "version 1,"));
    for (size_t i = 0; i < count; i++)
        if (!matches(&rows[i], results + i * TABLE_THREADS, strsep(&rest, "\n")) && ++wrong)
            print_error("%s differs\n", rows[i].text);
    free(lines);
    free(file);
    fixture_free(results);
    fixture_free(operands);
    OK(urProgramRelease(program));
    assert_int_equal(wrong, 0);
}

TEST(a_short_value_is_zero_extended_and_an_offset_selects_the_twin)
{
    enum { ITEMS = 64, OFFSET = 70 };
    uint64_t *out = (uint64_t *)fixture_shared(0, 2 * (OFFSET + ITEMS), 0);
    ur_kernel_handle_t kernel = entry("numbered");
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    OK(urKernelSetArgValue(kernel, 1, 8, NULL, &(uint64_t){UINT64_MAX}));
    OK(urKernelSetArgValue(kernel, 1, 4, NULL, &(uint32_t){UINT32_MAX}));
    OK(run(kernel, 0, ITEMS, 32));
    OK(run(kernel, OFFSET, ITEMS, 16));
    for (uint64_t i = 0; i < OFFSET + ITEMS; i++)
        assert_int_equal(out[i], i >= ITEMS && i < OFFSET ? 0 : i + UINT32_MAX + (i % 2 ? 32 : 48));
    OK(urKernelRelease(kernel));
    fixture_free(out);
}

TEST(local_arguments_are_offsets_and_launches_keep_to_the_entry)
{
    uint32_t *out = fixture_shared(0, 4, 0);
    ur_kernel_handle_t kernel = entry("locals");
    OK(urKernelSetArgPointer(kernel, 0, NULL, out));
    OK(urKernelSetArgLocal(kernel, 2, 4, NULL));
    for (size_t size = 6; size < 1000; size *= 50) {
        OK(urKernelSetArgLocal(kernel, 1, size, NULL));
        OK(run(kernel, 0, 1, 1));
        assert_true(out[0] == 1 && out[2] >= out[1] + size && out[2] % 4 == 0);
    }
    assert_int_equal(run(kernel, 0, 2, 2), UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE);
    FAILS(run(kernel, 5, 1, 1), INVALID_VALUE, "locals_with_offset");
    OK(urKernelRelease(kernel));
    fixture_free(out);
}

TEST(private_memory_is_what_the_entry_has_in_the_local_space)
{
    static const char text[] =
        ".version 6.0\n.target sm_50\n.address_size 64\n"
        ".visible .entry k(.param .u64 at) { .local .align 8 .b8 depot[96]; .reg .u64 %at, %to;\n"
        "ld.param.u64 %at, [at]; mov.u64 %to, depot; add.u64 %to, %to, %at;\n"
        "st.local.u64 [%to], %at; ld.local.u64 %to, [depot]; st.global.u64 [%at], %to; ret; }\n";
    ur_program_handle_t program = build(text, sizeof text);
    ur_kernel_handle_t kernel = fixture_kernel(program, "k");
    size_t bytes = 0;
    OK(urKernelGetGroupInfo(kernel, fixture.devices[0], UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE,
                            sizeof bytes, &bytes, NULL));
    assert_int_equal(bytes, 96);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_give_what_a_gpu_gave),
        cmocka_unit_test(a_short_value_is_zero_extended_and_an_offset_selects_the_twin),
        cmocka_unit_test(private_memory_is_what_the_entry_has_in_the_local_space),
        cmocka_unit_test(local_arguments_are_offsets_and_launches_keep_to_the_entry),
    };
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
