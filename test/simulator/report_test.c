/* Reports: once per place, their files, suppressions, and the exit status. */
#include "simulator/timeline/timeline.h"
#include "support/plugin.h"
#include "test/simulator/child.h"
#include "test/simulator/engine.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[] = "/tmp/understudy-report-XXXXXX";

static void say_goodbye(void)
{
    printf("goodbye");
}

enum { FIRST_PLACE = __LINE__ + 7 };
static void touch_device_memory_twice(void)
{
    volatile int *device = allocate(1, US_MEMORY_DEVICE, 2048);
    (void)atexit(say_goodbye);
    for (size_t i = 0; i < 3; i++) {
        OK(wait_for(submit(new_stream(1, false), fill_work((void *)device, 2048), NULL)));
        device[2] = 1;
        (void)device[3];
    }
}

static json_t *take_file(const char *name)
{
    json_t *root = json_load_file(name, 0, NULL);
    assert_non_null(root);
    assert_int_equal(unlink(name), 0);
    return root;
}

static void each_place_is_reported_once(void **state)
{
    (void)state;
    const outcome *result = in_child(touch_device_memory_twice, "REPORT=r.json");
    expect_text(result, "understudy: 2 findings: 2 host-access\n");
    expect_text(result, "goodbye");
    assert_int_equal(result->status, 66);

    json_t *report = take_file("r.json");
    const char *kind, *file, *function;
    int version, first_byte, line, size, device;
    json_t *second = NULL;
    assert_int_equal(json_unpack(report, "{si s[{ss s[{si s[{ss si ss}]}] s{si si}} o!]}",
                                 "version", &version, "findings", "kind", &kind, "accesses",
                                 "first_byte", &first_byte, "stack", "file", &file, "line", &line,
                                 "function", &function, "memory", "size", &size, "device", &device,
                                 &second),
                     0);
    assert_string_equal(kind, "host-access");
    assert_string_equal(basename(file), "report_test.c");
    assert_string_equal(function, "touch_device_memory_twice");
    assert_true(version == 1 && first_byte == 8 && line == FIRST_PLACE && size == 2048 &&
                device == 1);
    json_decref(report);
}

static void sarif_points_at_the_line(void **state)
{
    (void)state;
    assert_int_equal(in_child(touch_device_memory_twice, "REPORT=r.sarif")->status, 66);
    json_t *report = take_file("r.sarif");
    const char *version, *rule, *uri;
    int line = 0;
    assert_int_equal(json_unpack(report, "{ss s[{s[{ss s[{s{s{ss} s{si}}}]}]}]}", "version",
                                 &version, "runs", "results", "ruleId", &rule, "locations",
                                 "physicalLocation", "artifactLocation", "uri", &uri, "region",
                                 "startLine", &line),
                     0);
    assert_string_equal(version, "2.1.0");
    assert_string_equal(rule, "host-access");
    assert_memory_equal(uri, "file:///", strlen("file:///"));
    assert_int_equal(line, FIRST_PLACE);
    json_decref(report);
}

static void suppress(const char *pattern, int line)
{
    FILE *file = fopen("known", "w");
    REQUIRE(file);
    (void)fprintf(file, line ? "%s:%d\n" : "%s\n", pattern, line);
    assert_int_equal(fclose(file), 0);
}

static void suppressed_findings_do_not_count(void **state)
{
    (void)state;
    suppress("host-access:report_test.c", FIRST_PLACE);
    expect_finding(touch_device_memory_twice, "SUPPRESS=known", "host-access", "read of byte 12");
    suppress("*:touch_device_*", 0);
    expect_silence(touch_device_memory_twice, "SUPPRESS=known REPORT=r.json");
    json_t *report = take_file("r.json");
    json_t *findings = json_object_get(report, "findings");
    assert_true(json_is_array(findings) && json_array_size(findings) == 0);
    json_decref(report);
    assert_int_equal(unlink("known"), 0);
}

static void trace_a_finding(void)
{
    __typeof__(us_timeline_wrap) *wrap =
        us_plugin_symbol("timeline", "us_timeline_wrap", &(us_log){0});
    REQUIRE(wrap);
    sim = wrap(sim);
    touch_device_memory_twice();
}

static void the_timeline_marks_findings(void **state)
{
    (void)state;
    assert_int_equal(in_child(trace_a_finding, "TIMELINE=t.json")->status, 66);
    json_t *trace = take_file("t.json");
    json_t *events = json_object_get(trace, "traceEvents");
    size_t marks = 0;
    size_t fills = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(events, i), "name"));
        marks += strcmp(name, "host-access") == 0;
        fills += strcmp(name, "fill") == 0;
    }
    assert_true(marks == 2 && fills == 3);
    json_decref(trace);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_place_is_reported_once),
        cmocka_unit_test(sarif_points_at_the_line),
        cmocka_unit_test(suppressed_findings_do_not_count),
        cmocka_unit_test(the_timeline_marks_findings),
    };
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}
