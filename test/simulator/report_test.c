/* Reports: once per place, their files, suppressions, and the exit status. */
#include "simulator/config/sarif.h"
#include "simulator/report/origin.h"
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

static void start_timeline(void)
{
    __typeof__(us_timeline_wrap) *wrap =
        us_plugin_symbol("timeline", "us_timeline_wrap", &(us_log){0});
    REQUIRE(wrap);
    sim = wrap(sim);
}

static void trace_a_finding(void)
{
    start_timeline();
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

/* A kernel's name, and the path that this file takes at its end, in each of their forms. They hold
 * quotes, a backslash, a terminal's escapes, UTF-8, a stray byte, and the markup of SARIF and URIs.
 */
#define ODD_NAME "a\"b\\\n\033[2J\302\233\303\251\377{0}[c](1)"
#define ODD_NAME_IN_JSON "a\"b\\\n\033[2J\302\233\303\251\\xff{0}[c](1)"
#define ODD_NAME_SHOWN "a\"b\\\\x0a\\x1b[2J\\xc2\\x9b\303\251\\xff{0}[c](1)"
#define ODD_PATH_IN_JSON "/my src/100%/\"\303\251\\xe9\033\t#?:.c"
#define ODD_PATH_SHOWN "/my src/100%/\"\303\251\\xe9\\x1b\\x09#?:.c"
#define ODD_PATH_URI "file:///my%20src/100%25/%22%C3%A9%E9%1B%09%23%3F%3A.c"

static void call_from_odd_path(us_origin **origin);

/* A captured origin would start with the simulator's own frames, as it is linked in here. */
static __attribute__((noinline)) us_origin *caller(void)
{
    return us_origin_intern(&(us_origin){.depth = 1, .frames = {__builtin_return_address(0)}});
}

static void overrun_with_odd_names(void)
{
    start_timeline();
    rename_kernel("to_be_given_an_odd_name", ODD_NAME);
    us_work work = launch_work(0, ODD_NAME, 8, 8, allocate(0, US_MEMORY_DEVICE, 16), NULL);
    call_from_odd_path(&work.origin);
    us_marker *done = NULL;
    OK(sim->submit(new_stream(0, false), &work, &done));
    OK(wait_for(done));
}

static void odd_names_stay_text_on_the_terminal_and_in_json(void **state)
{
    (void)state;
    const outcome *result = expect_finding(overrun_with_odd_names, "REPORT=r.json", "out-of-bounds",
                                           "kernel " ODD_NAME_SHOWN " on device 0");
    expect_text(result, "at " ODD_PATH_SHOWN ":");
    assert_null(strpbrk(result->output, "\033\t\233\351\377"));

    json_t *report = take_file("r.json");
    const char *kernel, *file, *uri;
    assert_int_equal(json_unpack(report, "{s[{s[{ss s[{ss ss}]}]}]}", "findings", "accesses",
                                 "kernel", &kernel, "stack", "file", &file, "uri", &uri),
                     0);
    assert_string_equal(kernel, ODD_NAME_IN_JSON);
    assert_string_equal(file, ODD_PATH_IN_JSON);
    assert_string_equal(uri, ODD_PATH_URI);
    json_decref(report);
}

static void odd_names_stay_text_in_sarif(void **state)
{
    (void)state;
    assert_int_equal(in_child(overrun_with_odd_names, "REPORT=r.sarif")->status, 66);
    json_t *report = take_file("r.sarif");
    const char *text, *uri;
    assert_int_equal(json_unpack(report, "{s[{s[{s{ss} s[{s{s{ss!}}}]}]}]}", "runs", "results",
                                 "message", "text", &text, "locations", "physicalLocation",
                                 "artifactLocation", "uri", &uri),
                     0);
    assert_non_null(strstr(text, "{{0}}\\[c\\](1)"));
    assert_string_equal(uri, ODD_PATH_URI);
    json_decref(report);
}

static void odd_names_stay_text_in_the_timeline(void **state)
{
    (void)state;
    assert_int_equal(in_child(overrun_with_odd_names, "TIMELINE=t.json")->status, 66);
    json_t *trace = take_file("t.json");
    json_t *events = NULL;
    int version = 0;
    assert_int_equal(
        json_unpack(trace, "{s{si} so}", "otherData", "version", &version, "traceEvents", &events),
        0);
    size_t slices = 0;
    size_t marks = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *name = "", *report = "";
        json_unpack(json_array_get(events, i), "{ss s?{s?s}}", "name", &name, "args", "report",
                    &report);
        slices += strcmp(name, ODD_NAME_IN_JSON) == 0;
        marks += strstr(report, ODD_NAME_SHOWN) && strstr(report, ODD_PATH_SHOWN);
    }
    assert_true(version == 1 && slices == 1 && marks == 1);
    json_decref(trace);
}

static void sarif_paths_count_from_the_working_folder(void **state)
{
    (void)state;
    json_t *findings = json_pack("[{ss ss ss s[{ss s{so si}}]}]", "kind", "host-race", "id", "1",
                                 "text", "", "accesses", "text", "", "place", "uri",
                                 json_sprintf("file://%s/a%%20b.c", folder), "line", 3);
    json_t *report = us_sarif_log(findings);
    const char *root, *uri, *base;
    assert_int_equal(json_unpack(report, "{s[{s{s{ss}} s[{s[{s{s{ss ss}}}]}]}]}", "runs",
                                 "originalUriBaseIds", "SRCROOT", "uri", &root, "results",
                                 "locations", "physicalLocation", "artifactLocation", "uri", &uri,
                                 "uriBaseId", &base),
                     0);
    assert_string_equal(strstr(root, folder) + strlen(folder), "/");
    assert_string_equal(uri, "a%20b.c");
    assert_string_equal(base, "SRCROOT");
    json_decref(report);
    json_decref(findings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_place_is_reported_once),
        cmocka_unit_test(sarif_points_at_the_line),
        cmocka_unit_test(suppressed_findings_do_not_count),
        cmocka_unit_test(the_timeline_marks_findings),
        cmocka_unit_test(odd_names_stay_text_on_the_terminal_and_in_json),
        cmocka_unit_test(odd_names_stay_text_in_sarif),
        cmocka_unit_test(odd_names_stay_text_in_the_timeline),
        cmocka_unit_test(sarif_paths_count_from_the_working_folder),
    };
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(folder);
    return failures;
}

#line 1 "/my src/100%/\"\303\251\351\033\t#?:.c"
static void call_from_odd_path(us_origin **origin)
{
    *origin = caller();
}
