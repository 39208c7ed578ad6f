/* What a module tells without LLVM, and how it refuses bad input. */
#include "support/numbers.h"
#include "test/spirv/modules.h"

#include <spirv/unified1/spirv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const us_kernel_info *describe(us_module *module, const char *name)
{
    const us_kernel_info *info;
    us_log log = {0};
    assert_int_equal(us_module_kernel(module, find_kernel(module, name), &log, &info), 0);
    return info;
}

static ur_result_t create(const us_source *sources, uint32_t count, bool partial, us_log *log)
{
    us_module *module;
    ur_result_t result = us_module_create(&(us_build){sources, count, "", partial}, log, &module);
    assert_true((module != NULL) == (result == UR_RESULT_SUCCESS));
    us_module_destroy(module);
    return result;
}

static void assert_refused(image bad, const char *cause)
{
    us_source source = source_of(bad);
    us_log log = {0};
    assert_int_not_equal(create(&source, 1, false, &log), UR_RESULT_SUCCESS);
    assert_logged(&log, cause);
}

TEST(parameters_have_aligned_slots)
{
    us_module *module = build_module("described");
    const us_kernel_info *info = describe(module, "parameters");
    const us_param expected[] = {{0, 8, US_PARAM_POINTER},
                                 {8, 1, US_PARAM_VALUE},
                                 {16, 32, US_PARAM_VALUE},
                                 {48, 8, US_PARAM_LOCAL},
                                 {56, 8, US_PARAM_VALUE}};
    assert_int_equal(info->param_count, US_COUNT(expected));
    assert_memory_equal(info->params, expected, sizeof expected);
    assert_int_equal(info->args_size, 64);
    us_module_destroy(module);
}

TEST(attributes_and_needs_are_each_kernels_own)
{
    us_module *module = build_module("described");
    const us_kernel_info *info = describe(module, "attributes"),
                         *other = describe(module, "doubles");
    assert_memory_equal(info->required_group_size, ((uint32_t[]){4, 2, 1}), 12);
    assert_int_equal(info->required_sub_group_size, 8);
    assert_in_range(info->local_bytes, 403, 404);
    assert_int_equal(info->needs, 0);
    assert_int_equal(other->local_bytes + other->required_group_size[0], 0);
    assert_int_equal(other->needs, US_NEEDS_FP64);
    us_module_destroy(module);
}

TEST(an_unsupported_feature_fails_only_its_kernel)
{
    us_module *module = build_module("described");
    const us_kernel_info *info;
    us_log log = {0};
    assert_int_equal(us_module_kernel(module, find_kernel(module, "with_image"), &log, &info),
                     UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    assert_logged(&log, "images and samplers are not supported, in kernel with_image");
    describe(module, "doubles");
    us_module_destroy(module);
}

static size_t offset_of(const us_module *module, const char *name, size_t expected_size)
{
    size_t offset, size;
    assert_true(us_module_find_variable(module, name, &offset, &size));
    assert_int_equal(size, expected_size);
    return offset;
}

TEST(variables_start_with_their_values_and_addresses)
{
    enum { ADDRESS = 0x70000 };
    us_module *module = build_module("described");
    int64_t block[8];
    assert_in_range(us_module_variables_size(module), 36, sizeof block);
    us_module_variables_init(module, ADDRESS, block);
    size_t table = offset_of(module, "table", 24), unused;
    assert_memory_equal((char *)block + offset_of(module, "counter", 4), &(int32_t){7}, 4);
    assert_memory_equal((char *)block + table, ((int64_t[]){1, 2, 3}), 24);
    assert_int_equal(block[offset_of(module, "last", 8) / 8], ADDRESS + table + 16);
    assert_false(us_module_find_variable(module, "absent", &unused, &unused));
    us_module_destroy(module);
}

TEST(specialization_reaches_sizes_values_and_the_digest)
{
    image loaded = load_image("specialized");
    us_spec_constant constants[] = {
        {7, {&(int32_t){9}, 4}}, {8, {&(char){2}, 1}}, {99, {&(char){0}, 1}}};
    us_source source = {source_of(loaded).image, constants, US_COUNT(constants)};
    us_module *general = build_module("specialized"), *special;
    us_log log = {0};
    assert_int_equal(us_module_create(&(us_build){&source, 1, "", false}, &log, &special), 0);
    assert_int_equal(describe(general, "specialized")->local_bytes, 5 * 2 * 4);
    assert_int_equal(describe(special, "specialized")->local_bytes, 9 * 2 * 4);
    int64_t block[2];
    assert_int_equal(offset_of(special, "dev", sizeof block), 0);
    us_module_variables_init(special, 0, block);
    assert_memory_equal(block, ((int64_t[]){1, -9}), sizeof block);
    assert_memory_not_equal(us_module_digest(general).data, us_module_digest(special).data,
                            us_module_digest(general).size);

    constants[0].value.size = 2;
    assert_int_equal(create(&source, 1, false, &log), UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    assert_logged(&log, "specialization constant 7 has 4 bytes, but was given 2");
    us_module_destroy(general);
    us_module_destroy(special);
    free(loaded.words);
}

TEST(names_are_resolved_once_and_only_once)
{
    image caller = load_image("caller"), callee = load_image("callee");
    us_source sources[] = {source_of(caller), source_of(callee), source_of(callee)};
    us_log log = {0};
    assert_int_equal(create(sources, 1, true, &log), UR_RESULT_SUCCESS);
    assert_int_equal(create(sources, 2, false, &log), UR_RESULT_SUCCESS);
    assert_int_equal(create(sources, 1, false, &log), UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE);
    assert_logged(&log, "shared_total is imported, but no module defines it");
    assert_int_equal(create(sources, 3, false, &log), UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);
    assert_logged(&log, "elsewhere is defined twice");
    free(caller.words);
    free(callee.words);
}

TEST(the_other_byte_order_reads_the_same)
{
    image swapped = load_image("described");
    for (size_t i = 0; i < swapped.count; i++)
        swapped.words[i] = __builtin_bswap32(swapped.words[i]);
    us_source source = source_of(swapped);
    us_module *module;
    us_log log = {0};
    assert_int_equal(us_module_create(&(us_build){&source, 1, "", false}, &log, &module), 0);
    assert_int_equal(describe(module, "parameters")->args_size, 64);
    us_module_destroy(module);
    free(swapped.words);
}

TEST(every_truncation_is_refused)
{
    image whole = load_image("assorted");
    for (size_t size = 0; size < whole.count * sizeof(uint32_t); size++) {
        us_log log = {0};
        assert_int_not_equal(create(&(us_source){.image = {whole.words, size}}, 1, false, &log), 0);
        assert_logged(&log, size < 4 ? "not SPIR-V" : "truncated");
    }
    free(whole.words);
}

TEST(damage_is_named_with_its_word)
{
    static const struct {
        SpvOp op; /* OpNop stands for the header */
        uint32_t word, value;
        const char *cause;
    } cases[] = {
        {SpvOpNop, 1, 0x20000, "version 2.0 is not supported"},
        {SpvOpNop, 3, UINT32_MAX, "the module has more than 16777216 ids"},
        {SpvOpMemoryModel, 0, 0, "an instruction has no length"},
        {SpvOpMemoryModel, 1, SpvAddressingModelPhysical32, "only 64-bit"},
        {SpvOpEntryPoint, 1, SpvExecutionModelFragment, "shaders are not supported"},
        {SpvOpTypeInt, 1, 1, "id 1 is defined twice"},
        {SpvOpTypeInt, 1, 1 << 20, "id 1048576 is outside the module's bound"},
        {SpvOpTypeVector, 2, 1, "id 1 is not a type"},
        {SpvOpTypeArray, 3, 1, "id 1 is not an integer constant"},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        image bad = load_image("assorted");
        size_t at = cases[i].op ? find_instruction(bad, cases[i].op) : 0;
        bad.words[at + cases[i].word] = cases[i].value;
        char cause[128];
        (void)snprintf(cause, sizeof cause, "word %zu: %s", at ? at : cases[i].word,
                       cases[i].cause);
        assert_refused(bad, cause);
        free(bad.words);
    }
}

/* Each type is a struct of `members` of the one before. */
static void assert_nesting_refused(uint32_t members, const char *cause)
{
    enum { TYPES = 300 };
    uint32_t words[9 + TYPES * 4] = {SpvMagicNumber,         0x10000, 0,  TYPES + 2, 0,
                                     4 << 16 | SpvOpTypeInt, 1,       32, 0};
    size_t count = 9;
    for (uint32_t id = 2; id < TYPES + 2; id++) {
        words[count++] = (2 + members) << 16 | SpvOpTypeStruct;
        words[count++] = id;
        for (uint32_t i = 0; i < members; i++)
            words[count++] = id - 1;
    }
    assert_refused((image){words, count}, cause);
}

TEST(types_past_the_limits_are_refused)
{
    assert_nesting_refused(1, "types nest more than 255 deep");
    assert_nesting_refused(2, "a type is larger than 1 TiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_have_aligned_slots),
        cmocka_unit_test(attributes_and_needs_are_each_kernels_own),
        cmocka_unit_test(an_unsupported_feature_fails_only_its_kernel),
        cmocka_unit_test(variables_start_with_their_values_and_addresses),
        cmocka_unit_test(specialization_reaches_sizes_values_and_the_digest),
        cmocka_unit_test(names_are_resolved_once_and_only_once),
        cmocka_unit_test(the_other_byte_order_reads_the_same),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(damage_is_named_with_its_word),
        cmocka_unit_test(types_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
