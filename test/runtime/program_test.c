/* Programs: the cache of builds, linking, binaries, variables, specialization constants. */
#include "test/runtime/kernels.h"

#include <spirv/unified1/spirv.h>
#include <stdlib.h>
#include <string.h>

static uint64_t builds(void)
{
    return fixture_counter(UR_EXP_COUNTER_BUILDS);
}

static uint64_t cached(void)
{
    return fixture_counter(UR_EXP_COUNTER_CACHED_PROGRAMS);
}

/* Runs and releases a kernel whose one argument is a 7 in memory, and returns what that becomes. */
static uint32_t run_kernel(ur_kernel_handle_t kernel, uint32_t device)
{
    ur_queue_handle_t queue = fixture_queue(device, IN_ORDER);
    uint32_t *values = fixture_shared(device, 1, 7);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    fixture_launch(queue, kernel, 1, NULL, NULL);
    fixture_end_queue(queue);
    uint32_t result = *values;
    OK(urKernelRelease(kernel));
    fixture_free(values);
    return result;
}

static uint32_t run(ur_program_handle_t program, const char *name, uint32_t device)
{
    return run_kernel(fixture_kernel(program, name), device);
}

static uint32_t references(ur_program_handle_t program)
{
    uint32_t count = 0;
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

/* The digits of `code` in base 4 name devices 1 to 3. Gives 0 unless they are distinct. */
static uint32_t ordered_subset(uint32_t code, uint32_t *indices)
{
    uint32_t count = 0, seen = 1;
    for (; code; code /= 4) {
        if (seen & (1U << (code % 4)))
            return 0;
        seen |= 1U << (code % 4);
        indices[count++] = (code % 4) - 1;
    }
    return count;
}

TEST(one_build_serves_every_subset_in_every_order)
{
    uint64_t built_before = builds(), cached_before = cached();
    ur_program_handle_t first = fixture_load(KERNELS);
    OK(urProgramBuild(fixture.context, first, "-cl-mad-enable"));
    uint32_t subsets = 0;
    for (uint32_t code = 1; code < 64; code++) {
        uint32_t indices[3], count = ordered_subset(code, indices);
        if (!count)
            continue;
        subsets++;
        ur_device_handle_t devices[3];
        for (uint32_t i = 0; i < count; i++)
            devices[i] = fixture.devices[indices[i]];
        ur_program_handle_t again = fixture_load(KERNELS);
        OK(urProgramBuildExp(first, count, devices, "-cl-mad-enable"));
        OK(urProgramBuildExp(again, count, devices, "-cl-mad-enable"));
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(run(again, "increment", indices[i]), 8);
        assert_int_equal(references(again), 1);
        OK(urProgramRelease(again));
    }
    assert_int_equal(subsets, 15);
    assert_int_equal(run(first, "increment", fixture.device_count - 1), 8);
    assert_int_equal(builds(), built_before + 1);
    assert_int_equal(cached(), cached_before + 1);
    assert_int_equal(references(first), 1);
    OK(urProgramRelease(first));
    assert_int_equal(cached(), cached_before);
}

enum { THREADS = 8 };
static ur_program_handle_t of_thread[THREADS];

static void build_and_run(unsigned thread)
{
    OK(urProgramBuild(fixture.context, of_thread[thread], "-cl-no-signed-zeros"));
    assert_all((uint32_t[]){run(of_thread[thread], "increment", thread)}, 1, 8);
}

TEST(threads_share_one_build)
{
    for (int i = 0; i < THREADS; i++)
        of_thread[i] = fixture_load(KERNELS);
    uint64_t before = builds();
    fixture_in_threads(THREADS, build_and_run);
    assert_int_equal(builds(), before + 1);
    for (int i = 0; i < THREADS; i++)
        OK(urProgramRelease(of_thread[i]));
}

TEST(a_program_runs_only_where_it_is_built)
{
    if (fixture.device_count < 2)
        skip();
    ur_program_handle_t program = fixture_load(KERNELS);
    OK(urProgramBuildExp(program, 1, &fixture.devices[1], NULL));
    ur_kernel_handle_t kernel = fixture_kernel(program, "count");
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    FAILS(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, 0, NULL, NULL),
          INVALID_PROGRAM_EXECUTABLE, "not been built for this device");
    OK(urProgramBuild(fixture.context, program, NULL));
    fixture_launch(queue, kernel, 1, NULL, NULL);
    FAILS(urProgramBuild(fixture.context, program, "-cl-mad-enable"), INVALID_OPERATION,
          "while it has kernels");
    fixture_end_queue(queue);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

static ur_program_handle_t compiled(const char *path)
{
    ur_program_handle_t program = fixture_load(path);
    OK(urProgramCompile(fixture.context, program, NULL));
    return program;
}

/* For the first device. The caller frees it. */
static uint8_t *binary_of(ur_program_handle_t program, size_t *size)
{
    size_t sizes[FIXTURE_DEVICES];
    uint8_t *binaries[FIXTURE_DEVICES] = {0};
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_BINARY_SIZES, sizeof sizes, sizes, NULL));
    binaries[0] = malloc(*size = sizes[0]);
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_BINARIES, sizeof binaries, (void *)binaries,
                        NULL));
    return binaries[0];
}

/* Releases the program, and makes another from its binary. */
static ur_program_handle_t round_trip(ur_program_handle_t program)
{
    size_t size;
    uint8_t *binary = binary_of(program, &size);
    OK(urProgramRelease(program));
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size,
                                 (const uint8_t **)&binary, NULL, &program));
    free(binary);
    return program;
}

TEST(objects_link_and_their_binaries_round_trip)
{
    ur_program_handle_t parts[] = {compiled(US_KERNEL_DIR "/importer.spv"),
                                   compiled(US_KERNEL_DIR "/exporter.spv")},
                        linked;
    FAILS(urProgramLink(fixture.context, 1, parts, NULL, &linked), PROGRAM_LINK_FAILURE, "triple");
    char log[1024];
    OK(urProgramGetBuildInfo(linked, fixture.devices[0], UR_PROGRAM_BUILD_INFO_LOG, sizeof log, log,
                             NULL));
    assert_non_null(strstr(log, "triple"));
    OK(urProgramRelease(linked));

    parts[1] = round_trip(parts[1]);
    OK(urProgramLinkExp(fixture.context, 1, fixture.devices, 2, parts, NULL, &linked));
    OK(urProgramRelease(parts[0]));
    OK(urProgramRelease(parts[1]));
    assert_int_equal(run(linked, "triple_all", 0), 21);
    linked = round_trip(linked);
    OK(urProgramBuild(fixture.context, linked, NULL));
    assert_int_equal(run(linked, "triple_all", 0), 21);
    OK(urProgramRelease(linked));
}

TEST(an_option_is_kept_though_it_is_part_of_an_earlier_one)
{
    ur_program_handle_t program = fixture_load(US_KERNEL_DIR "/exporter.spv");
    OK(urProgramCompile(fixture.context, program, "-DN=10"));
    const char *const options[] = {"-DN=1", "-DN=10"};
    for (size_t i = 0; i < US_COUNT(options); i++) {
        program = round_trip(program);
        OK(urProgramCompile(fixture.context, program, options[i]));
    }
    size_t size;
    uint8_t *binary = binary_of(program, &size);
    assert_non_null(memmem(binary, size, "-DN=10 -DN=1", sizeof "-DN=10 -DN=1"));
    free(binary);
    OK(urProgramRelease(program));
}

TEST(a_damaged_binary_is_refused)
{
    size_t size;
    uint8_t *binary = binary_of(kernels, &size);
    const uint8_t **list = (const uint8_t **)&binary;
    ur_program_handle_t never;
    FAILS(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &(size_t){size - 1}, list,
                                    NULL, &never),
          INVALID_BINARY, "damaged");
    binary[size / 2] ^= 1;
    FAILS(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size, list, NULL, &never),
          INVALID_BINARY, "damaged");
    binary[8] = 200;
    FAILS(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size, list, NULL, &never),
          INVALID_BINARY, "format 200");
    free(binary);
}

static uint32_t read_counter(ur_queue_handle_t queue, ur_program_handle_t program, size_t index)
{
    uint32_t value = 0;
    OK(urEnqueueDeviceGlobalVariableRead(queue, program, "counters", true, 4, 4 * index, &value, 0,
                                         NULL, NULL));
    return value;
}

TEST(programs_that_share_code_have_their_own_variables)
{
    ur_program_handle_t program = fixture_program(KERNELS), twin = fixture_program(KERNELS);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER), other = fixture_queue(1, IN_ORDER);
    ur_kernel_handle_t kernel = fixture_kernel(program, "count");
    uint32_t value = 500;
    OK(urEnqueueDeviceGlobalVariableWrite(queue, program, "counters", false, 4, 8, &value, 0, NULL,
                                          NULL));
    fixture_launch(queue, kernel, 4, NULL, NULL);
    assert_int_equal(read_counter(queue, program, 1), 21);
    assert_int_equal(read_counter(queue, program, 2), 501);
    assert_int_equal(read_counter(queue, twin, 2), 30);
    assert_int_equal(read_counter(other, program, 2), fixture.device_count > 1 ? 30 : 501);
    FAILS(urEnqueueDeviceGlobalVariableRead(queue, program, "counters", true, 4, 13, &value, 0,
                                            NULL, NULL),
          INVALID_VALUE, "which has 16");
    FAILS(urEnqueueDeviceGlobalVariableRead(queue, program, "absent", true, 4, 0, &value, 0, NULL,
                                            NULL),
          INVALID_VALUE, "no variable 'absent'");
    fixture_end_queue(queue);
    fixture_end_queue(other);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
    OK(urProgramRelease(twin));
}

static size_t private_bytes(const char *name)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, name);
    size_t bytes = 1;
    OK(urKernelGetGroupInfo(kernel, fixture.devices[0], UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE,
                            sizeof bytes, &bytes, NULL));
    OK(urKernelRelease(kernel));
    return bytes;
}

TEST(a_kernel_tells_its_private_memory)
{
    assert_int_equal(private_bytes("increment"), 0);
    assert_in_range(private_bytes("look_up"), 400, 512); /* a driver may add to it */
}

#define OP(name, ...) ((sizeof((uint32_t[]){__VA_ARGS__}) / 4 + 1) << 16 | SpvOp##name), __VA_ARGS__

/* OpenCL C cannot say this: kernel void k(global uint *out) { *out = constant 42, or 5; } */
static ur_program_handle_t in_byte_order(bool swapped, const uint32_t *value)
{
    enum { VOID = 1, UINT, POINTER, SIGNATURE, CONSTANT, KERNEL, OUT, LABEL, BOUND };
    // clang-format off
    uint32_t words[] = {
        SpvMagicNumber, 0x10000, 0, BOUND, 0,
        OP(Capability, SpvCapabilityAddresses),
        OP(Capability, SpvCapabilityKernel),
        OP(MemoryModel, SpvAddressingModelPhysical64, SpvMemoryModelOpenCL),
        OP(EntryPoint, SpvExecutionModelKernel, KERNEL, 'k'),
        OP(Decorate, CONSTANT, SpvDecorationSpecId, 42),
        OP(TypeVoid, VOID),
        OP(TypeInt, UINT, 32, 0),
        OP(TypePointer, POINTER, SpvStorageClassCrossWorkgroup, UINT),
        OP(TypeFunction, SIGNATURE, VOID, POINTER),
        OP(SpecConstant, UINT, CONSTANT, 5),
        OP(Function, VOID, KERNEL, 0, SIGNATURE),
        OP(FunctionParameter, POINTER, OUT),
        OP(Label, LABEL),
        OP(Store, OUT, CONSTANT),
        1 << 16 | SpvOpReturn,
        1 << 16 | SpvOpFunctionEnd,
    };
    // clang-format on
    for (size_t i = 0; swapped && i < US_COUNT(words); i++)
        words[i] = __builtin_bswap32(words[i]);
    ur_program_handle_t program;
    OK(urProgramCreateWithIL(fixture.context, words, sizeof words, NULL, &program));
    FAILS(urProgramSetSpecializationConstants(program, 1,
                                              &(ur_specialization_constant_info_t){41, 4, words}),
          INVALID_SPEC_ID, "constant 41");
    FAILS(urProgramSetSpecializationConstants(program, 1,
                                              &(ur_specialization_constant_info_t){42, 8, words}),
          INVALID_VALUE, "of 4 bytes");
    if (value)
        OK(urProgramSetSpecializationConstants(program, 1,
                                               &(ur_specialization_constant_info_t){42, 4, value}));
    OK(urProgramBuild(fixture.context, program, NULL));
    return program;
}

static ur_program_handle_t with_constant(const uint32_t *value)
{
    return in_byte_order(false, value);
}

TEST(a_module_in_the_other_byte_order_has_its_constants)
{
    ur_program_handle_t program = in_byte_order(true, &(uint32_t){8});
    assert_int_equal(run(program, "k", 0), 8);
    OK(urProgramRelease(program));
}

TEST(specialization_constants_are_part_of_the_build)
{
    uint64_t before = builds();
    ur_program_handle_t programs[] = {with_constant(NULL), with_constant(&(uint32_t){8}),
                                      with_constant(&(uint32_t){9}), with_constant(&(uint32_t){8})};
    assert_int_equal(builds(), before + 3);
    programs[2] = round_trip(programs[2]);
    OK(urProgramBuild(fixture.context, programs[2], NULL));
    const uint32_t expected[] = {5, 8, 9, 8};
    for (size_t i = 0; i < US_COUNT(programs); i++) {
        assert_int_equal(run(programs[i], "k", 0), expected[i]);
        OK(urProgramRelease(programs[i]));
    }
}

TEST(a_kernel_can_have_constants_of_its_own)
{
    ur_program_handle_t program = with_constant(&(uint32_t){8});
    ur_kernel_handle_t kernel = fixture_kernel(program, "k");
    for (uint32_t value = 11; value <= 12; value++)
        OK(urKernelSetSpecializationConstants(kernel, 1,
                                              &(ur_specialization_constant_info_t){42, 4, &value}));
    assert_int_equal(run_kernel(kernel, 1), 12);
    assert_int_equal(run(program, "k", 1), 8);
    OK(urProgramRelease(program));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_build_serves_every_subset_in_every_order),
        cmocka_unit_test(threads_share_one_build),
        cmocka_unit_test(a_program_runs_only_where_it_is_built),
        cmocka_unit_test(objects_link_and_their_binaries_round_trip),
        cmocka_unit_test(an_option_is_kept_though_it_is_part_of_an_earlier_one),
        cmocka_unit_test(a_module_in_the_other_byte_order_has_its_constants),
        cmocka_unit_test(a_damaged_binary_is_refused),
        cmocka_unit_test(programs_that_share_code_have_their_own_variables),
        cmocka_unit_test(a_kernel_tells_its_private_memory),
        cmocka_unit_test(specialization_constants_are_part_of_the_build),
        cmocka_unit_test(a_kernel_can_have_constants_of_its_own),
    };
    return RUN(tests);
}
