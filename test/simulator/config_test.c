#include "simulator/config/settings.h"
#include "simulator/config/text_file.h"
#include "support/numbers.h"
#include "test/simulator/child.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static us_machine machine;

static void expect_log(us_log *log, const char *text)
{
    if (!log->text || !strstr(log->text, text))
        fail_msg("'%s' lacks '%s'", log->text, text);
    us_log_free(log);
}

static void presets_differ_as_published(void **state)
{
    (void)state;
    us_log log = {0};
    assert_true(us_machine_load("h100x8", 0, &machine, &log));
    assert_int_equal(machine.device_count, 8);
    assert_int_equal(machine.devices[7].memory_bytes, UINT64_C(80) << 30);
    assert_true(machine.links[0][7].atomics && !machine.links[3][3].access);
    assert_true(us_machine_load("pcie4", 0, &machine, &log));
    assert_true(machine.links[2][3].access && !machine.links[2][3].atomics &&
                !machine.links[1][2].access);
    assert_true(us_machine_load("consumer2", 1, &machine, &log));
    assert_int_equal(machine.device_count, 1);
    assert_false(machine.devices[0].fp64 || machine.links[0][1].access);
    assert_false(us_machine_load("consumer2", 3, &machine, &log));
    expect_log(&log, "asks for 3 devices, but consumer2 has 2");
    assert_false(us_machine_load("h200x8", 0, &machine, &log));
    expect_log(&log, US_MACHINE_PRESETS);
}

static char *written(const char *source)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    assert_true(us_machine_load(source, source ? 0 : US_MAX_DEVICES, &machine, &(us_log){0}));
    assert_true(us_machine_write(file, &machine));
    assert_int_equal(fclose(file), 0);
    return text;
}

static void a_written_machine_reads_back(void **state)
{
    (void)state;
    static us_machine again;
    const char *sources[] = {"pcie4", "consumer2", NULL};
    for (size_t i = 0; i < US_COUNT(sources); i++) {
        char *text = written(sources[i]);
        assert_true(us_machine_parse("m", text, &again, &(us_log){0}));
        assert_int_equal(again.device_count, machine.device_count);
        assert_memory_equal(again.links, machine.links, sizeof machine.links);
        assert_string_equal(again.devices[1].name, machine.devices[1].name);
        assert_int_equal(again.devices[1].max_allocation_bytes,
                         machine.devices[1].max_allocation_bytes);
        assert_memory_equal(again.devices[1].sub_group_sizes, machine.devices[1].sub_group_sizes,
                            16);
        assert_int_equal(again.devices[1].fp64, machine.devices[1].fp64);
        free(text);
    }
}

static void a_wrong_machine_is_refused_by_field_and_line(void **state)
{
    (void)state;
#define HEAD "{\"version\": 1,\r\n\"devices\": [{\"name\": \"a,]}\\\"\", \"count\": 2},\r\n"
    static const char *const cases[][2] = {
        {"[]", "m:1: the file: must be an object"},
        {"{\"devices\": [{}]}", "m:1: version: must be 1"},
        {"{\n\"version\": 2}", "m:2: version: must be 1"},
        {"{\"version\": 1,\n\"devices\": []}", "m:2: devices: must be a list"},
        {HEAD "{\n\"memory_bytes\": -1}]}", "m:4: devices[1].memory_bytes: must be a whole number"},
        {HEAD "{\"fp64\": true,\n\n\"fp16\": 1}]}", "m:5: devices[1].fp16: must be true or false"},
        {HEAD "{\"count\": 1.5}]}", "count: must be a whole number from 1 to 64"},
        {HEAD "{\"count\": \"2\"}]}", "from 1 to 64, without quotes"},
        {HEAD "{\"memory\": 1}]}", "m:3: devices[1].memory: a device has no such field"},
        {HEAD "{\"sub_group_sizes\": [8,\n64]}]}", "m:4: devices[1].sub_group_sizes[1]"},
        {HEAD "{\"sub_group_sizes\": [24]}]}", "8, 16 or 32"},
        {HEAD "{\"max_group_size\": [4, 4]}]}", "must give x, y and z"},
        {HEAD "{\"count\": 63}]}", "m:3: devices[1]: a machine has at most 64"},
        {HEAD "{}],\n\"peer_access\": [[1], [0]]}",
         "m:4: peer_access: must be true, false, or 3 lists"},
        {HEAD "{}], \"peer_access\": [[1],\n[1], []]}",
         "m:4: peer_access[1][0]: a device is not its own peer"},
        {HEAD "{}], \"peer_access\": false, \"peer_atomics\": [[2], [], []]}", "peer_access lacks"},
        {HEAD "{}],\n\"links\": 1}", "m:4: links: a machine has no such field"},
        {HEAD "{},\n]}", "m:4: not valid JSON"},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        us_log log = {0};
        assert_false(us_machine_parse("m", cases[i][0], &machine, &log));
        expect_log(&log, cases[i][1]);
    }
}

static void a_whole_number_may_have_a_point(void **state)
{
    (void)state;
    const char *text =
        "{\"version\": 1.0, \"devices\": [{\"count\": 2.0, \"memory_bytes\": 16e9}]}";
    assert_true(us_machine_parse("m", text, &machine, &(us_log){0}));
    assert_int_equal(machine.devices[1].memory_bytes, 16000000000);
}

static char *read_back(const char *bytes, size_t size, us_log *log)
{
    char path[] = "/tmp/understudy-text-XXXXXX";
    int file = mkstemp(path);
    assert_int_equal(write(file, bytes, size), size);
    close(file);
    char *text = us_text_file_read(path, log);
    unlink(path);
    return text;
}

static void suppressions_read_as_users_save_them(void **state)
{
    (void)state;
    static const char saved[] = "\xEF\xBB\xBFversion 1\r\n\r\n# known\r\n command-race : "
                                "halo.cpp:41 \r\n*:Step<*>\t# why\r# an old Mac's line\r"
                                "\xEF\xBB\xBF*:{lambda#1}\xC2\xA0\nmemory:lib/*";
    us_log log = {0};
    us_suppressions list;
    assert_true(us_suppressions_parse("s", read_back(saved, sizeof saved - 1, &log), &list, &log));
    assert_true(us_suppressions_match(&list, US_FINDING_COMMAND_RACE, "/src/halo.cpp:41"));
    assert_false(us_suppressions_match(&list, US_FINDING_COMMAND_RACE, "/src/halo.cpp:410"));
    assert_false(us_suppressions_match(&list, US_FINDING_COMMAND_RACE, "/src/myhalo.cpp:41"));
    assert_false(us_suppressions_match(&list, US_FINDING_HOST_RACE, "/src/halo.cpp:41"));
    assert_true(us_suppressions_match(&list, US_FINDING_KERNEL_RACE, "Step<int [3]>"));
    assert_true(us_suppressions_match(&list, US_FINDING_OUT_OF_BOUNDS, "/src/lib/a/b.h"));
    assert_true(us_suppressions_match(&list, US_FINDING_KERNEL_RACE, "{lambda#1}"));
    assert_int_equal(list.count, 4);
    us_suppressions_free(&list);

    assert_null(read_back("\xFF\xFE"
                          "a\0",
                          4, &log));
    expect_log(&log, "not UTF-8");
    assert_false(us_suppressions_parse("s", strdup("\nrace:a"), &list, &log));
    expect_log(&log, "s:2: 'race': there is no such kind");
    assert_false(us_suppressions_parse("s", strdup("version 2"), &list, &log));
    expect_log(&log, "only 'version 1'");
}

static uint32_t checks_of(const char *text)
{
    uint32_t checks = 0;
    assert_true(us_checks_parse(text, &checks, &(us_log){0}));
    return checks;
}

static void checks_add_and_subtract(void **state)
{
    (void)state;
    assert_int_equal(checks_of(NULL), US_CHECKS_ALL);
    assert_int_equal(checks_of("none"), 0);
    assert_int_equal(checks_of("-host-race"), US_CHECKS_ALL & ~US_CHECK(HOST_RACE));
    assert_int_equal(checks_of("memory,kernel-race,-peer-access"),
                     (US_CHECKS_MEMORY | US_CHECK(KERNEL_RACE)) & ~US_CHECK(PEER_ACCESS));
    us_log log = {0};
    assert_false(us_checks_parse("memory,races", &(uint32_t){0}, &log));
    expect_log(&log, "no check 'races'");
}

static void faults_are_parsed_or_refused(void **state)
{
    (void)state;
    static us_fault_plan plan;
    us_log log = {0};
    assert_true(us_fault_plan_parse("oom=3,lost=1@5,lost=0,slow=host-1@7", 2, &plan, &log));
    assert_true(plan.allocation == 3 && plan.lost_at[1] == 5 && plan.lost_at[0] == 1);
    assert_int_equal(plan.delay_ms[1][US_MAX_DEVICES], 7);
    const char *wrong[] = {"oom",    "oom=0",  "oom=1x",    "oom=1,",
                           "lost=2", "slow=0", "launch=-1", "build=99999999999999999999"};
    for (size_t i = 0; i < US_COUNT(wrong); i++) {
        assert_false(us_fault_plan_parse(wrong[i], 2, &plan, &log));
        expect_log(&log, "--fail: cannot read");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(presets_differ_as_published),
        cmocka_unit_test(a_written_machine_reads_back),
        cmocka_unit_test(a_wrong_machine_is_refused_by_field_and_line),
        cmocka_unit_test(a_whole_number_may_have_a_point),
        cmocka_unit_test(suppressions_read_as_users_save_them),
        cmocka_unit_test(checks_add_and_subtract),
        cmocka_unit_test(faults_are_parsed_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
