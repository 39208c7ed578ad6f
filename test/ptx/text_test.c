/* Malformed and unsupported PTX gets a log with its place, never a crash. */
#include "compiler/module.h"
#include "support/numbers.h"
#include "test/common/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"

/* Builds the texts together, and returns the first refusal of the module or of a kernel. */
static char *refusal(const char *first, const char *second)
{
    us_source sources[] = {{.image = {first, strlen(first)}},
                           {.image = {second, second ? strlen(second) : 0}}};
    us_log log = {0};
    us_module *module;
    const us_kernel_info *info;
    if (!us_module_create(&(us_build){sources, second ? 2 : 1, "", false}, &log, &module))
        for (uint32_t i = 0; us_module_kernel_name(module, i) && !log.text; i++)
            us_module_kernel(module, i, &log, &info);
    us_module_destroy(module);
    return log.text;
}

static void assert_refused(const char *first, const char *second, const char *cause)
{
    char *log = refusal(first, second);
    if (!log || !strstr(log, cause))
        fail_msg("the log lacks \"%s\": %s", cause, log ? log : "");
    free(log);
}

TEST(faults_are_named_with_their_place)
{
    static const char *const cases[][2] = {
        {"frob.u32 %r0, 1;", "line 6, column 1: frob is not an instruction"},
        {"add.u32 %r0, %r1;", "line 6, column 1: add.u32 has too few operands"},
        {"mov.u32 %r0, %r2;", "line 6, column 14: %r2 is not declared"},
        {"mov.u32 %r0, 12x;", "line 6, column 14: '12x' is not a number"},
        {"mov.u32 %r0, "
         "12345678901234567890123456789012345678901234567890123456789012345678901234567890123456789"
         "0;",
         "is not a number"},
        {"mov.u32 %r0, 1", "line 7, column 1: expected ;, not '}'"},
        {"again: again: ret;", "line 6, column 8: again is defined twice"},
        {"{ inner: ret; } bra inner;", "inner is not declared"},
        {".local .b8 huge[65536][65537];", "expected an integer up to 65536"},
        {"  tex.1d.v4.s32.s32 {%r0,%r0,%r0,%r0}, [t, {%r1}];",
         "line 6, column 3: tex.1d.v4.s32.s32 is not supported, in kernel k"},
        {"barrier.cluster.arrive;", "barrier.cluster.arrive is not supported"},
        {"mov.u32 %r0, %clusterid.x;", "%clusterid is not supported"},
    };
    for (size_t i = 0; i < US_COUNT(cases); i++) {
        char text[512];
        (void)snprintf(text, sizeof text, HEADER ".entry k() {\n.reg .b32 %%r<2>;\n%s\n}",
                       cases[i][0]);
        assert_refused(text, NULL, cases[i][1]);
    }
    assert_refused(".version 8.0\n.target sm_90\n.address_size 32\n", NULL,
                   "only 64-bit addresses");
    char deep[256] = HEADER ".entry k()";
    memset(deep + strlen(deep), '{', 100);
    assert_refused(deep, NULL, "braces nest more than 64 deep");
}

TEST(sources_link_by_their_visible_names)
{
    const char *caller = HEADER ".extern .func f(); .global .u32 own; .entry k() { call f; }";
    const char *callee = "\xef\xbb\xbf// saved by an editor\r\n.version 8.0\r\n.target sm_90\r\n"
                         ".global .u32 own; .visible .func f() { ret; }\r\n";
    assert_null(refusal(caller, callee));
    assert_null(refusal(callee, caller));
    assert_refused(caller, NULL, "f is declared, but no module defines it");
    assert_refused(callee, callee, "f is defined twice");
}

TEST(only_the_kernel_with_an_unsupported_instruction_fails)
{
    us_source source = {0};
    void *bytes = fixture_read_file(US_KERNEL_DIR "/entries.ptx", &source.image.size);
    source.image.data = bytes;
    us_log log = {0};
    us_module *module;
    const us_kernel_info *info;
    assert_int_equal(us_module_create(&(us_build){&source, 1, "", false}, &log, &module), 0);
    for (uint32_t i = 0; us_module_kernel_name(module, i); i++)
        assert_int_equal(us_module_kernel(module, i, &log, &info) != UR_RESULT_SUCCESS,
                         strcmp(us_module_kernel_name(module, i), "tensor") == 0);
    assert_non_null(log.text);
    us_log_free(&log);
    us_module_destroy(module);
    free(bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(sources_link_by_their_visible_names),
        cmocka_unit_test(only_the_kernel_with_an_unsupported_instruction_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
