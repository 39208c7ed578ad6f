#include "backends/native_cpu/object.h"
#include "backends/native_cpu/relocation.h"
#include "test/cpu/testing.h"

#include <elf.h>

static us_bytes image;
static int number = 100;

static int twice(int value)
{
    return 2 * value;
}

static void *resolve(const char *name)
{
    if (strcmp(name, "imported_number") == 0)
        return &number;
    return strcmp(name, "imported_twice") == 0 ? (void *)twice : NULL;
}

static void assert_protection(const void *address, const char *expected)
{
    FILE *maps = present(fopen("/proc/self/maps", "r"));
    char line[PATH_MAX + 128], *rest = line;
    while (fgets(line, sizeof line, maps)) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start <= (uintptr_t)address && (uintptr_t)address < end)
            break;
    }
    fclose(maps);
    assert_memory_equal(rest + 1, expected, 3);
}

TEST(an_object_runs_with_its_imports_constants_and_variables)
{
    us_log log = {0};
    us_object *object = us_object_load(image, "label", resolve, &log);
    assert_non_null(object);
    int (*entry)(int, double, const char **) = us_object_symbol(object, "entry", NULL);
    const char *word;
    assert_int_equal(entry(1, 27, &word), 200 + 12 + 1);
    assert_string_equal(word, "one");
    assert_int_equal(entry(2, 64, &word), 200 + 2 + 2);
    assert_string_equal(word, "two");

    size_t size;
    assert_non_null(us_object_symbol(object, "factors", &size));
    assert_int_equal(size, 2 * sizeof(double));
    assert_null(us_object_symbol(object, "calls", NULL));
    us_bytes extent = us_object_extent(object);
    assert_protection((void *)entry, "r-x");
    assert_protection((const char *)extent.data + extent.size - 1, "rw-");
    us_object_unload(object);
}

TEST(a_missing_import_is_named)
{
    us_log log = {0};
    assert_null(us_object_load(image, "label", NULL, &log));
    assert_non_null(strstr(log.text, "imported_"));
    us_log_free(&log);
}

TEST(damaged_objects_load_or_are_refused_with_a_cause)
{
    uint64_t seed = 1;
    uint8_t *copy = malloc(image.size);
    for (int round = 0; round < 3000; round++) {
        memcpy(copy, image.data, image.size);
        copy[next_random(&seed, image.size)] = next_random(&seed, 256);
        size_t size = round % 10 ? image.size : next_random(&seed, image.size);
        us_log log = {0};
        us_object *object = us_object_load((us_bytes){copy, size}, "label", resolve, &log);
        assert_true(!object == !!log.text);
        us_object_unload(object);
        us_log_free(&log);
    }
    free(copy);
}

/* The results are what an assembler makes of the instructions in the comments. */
TEST(aarch64_instructions_are_patched)
{
    enum { PLACE = 0x10000ff8, LINK = 0x10002010 };
    static const struct {
        uint32_t type, before, after;
        uint64_t symbol;
    } cases[] = {
        {R_AARCH64_CALL26, 0x94000000, 0x97fffffe, PLACE - 8},            /* bl .-8 */
        {R_AARCH64_JUMP26, 0x14000000, 0x14000406, UINT64_C(1) << 40},    /* b .+0x1018 */
        {R_AARCH64_ADR_PREL_PG_HI21, 0x90000003, 0xb0000023, 0x10005000}, /* adrp x3, .+0x5000 */
        {R_AARCH64_ADR_PREL_PG_HI21, 0x90000003, 0xf0ffffe3, 0x0ffffff0}, /* adrp x3, .-0x1000 */
        {R_AARCH64_ADD_ABS_LO12_NC, 0x91000063, 0x912af063, 0x10005abc},  /* add x3, x3, #0xabc */
        {R_AARCH64_LDST128_ABS_LO12_NC, 0x3dc00060, 0x3dc2ac60,
         0x10005ab0},                                            /* ldr q0, [x3, #0xab0] */
        {R_AARCH64_ADR_GOT_PAGE, 0x90000003, 0xd0000003, 1},     /* adrp x3, .+0x2000 */
        {R_AARCH64_LD64_GOT_LO12_NC, 0xf9400063, 0xf9400c63, 1}, /* ldr x3, [x3, #0x18] */
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        uint32_t instruction = cases[i].before;
        us_relocation relocation = {
            cases[i].type, (uint8_t *)&instruction, 4, PLACE, cases[i].symbol, LINK, 0};
        assert_null(us_aarch64.relocate(&relocation));
        assert_int_equal(instruction, cases[i].after);
    }
    uint32_t instruction = 0;
    assert_non_null(
        us_aarch64.relocate(&(us_relocation){R_AARCH64_ADR_PREL_PG_HI21, (uint8_t *)&instruction, 4,
                                             PLACE, UINT64_C(1) << 40, LINK, 0}));
}

int main(void)
{
    image = read_whole_file(US_LOADABLE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_object_runs_with_its_imports_constants_and_variables),
        cmocka_unit_test(a_missing_import_is_named),
        cmocka_unit_test(damaged_objects_load_or_are_refused_with_a_cause),
        cmocka_unit_test(aarch64_instructions_are_patched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
