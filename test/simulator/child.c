#include "test/simulator/child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run(void (*scenario)(void), const char *options, int output)
{
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    (void)signal(SIGSEGV, SIG_DFL); /* cmocka's would jump back into the tests */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!strstr(options, "MACHINE"))
        setenv("UNDERSTUDY_DEVICES", "4", 1);
    char name[32];
    char value[256];
    for (int used = 0; sscanf(options, " %31[^=]=%255s%n", name, value, &used) == 2;
         options += used) {
        char variable[64];
        (void)snprintf(variable, sizeof variable, "UNDERSTUDY_%s", name);
        setenv(variable, value, 1);
    }
    engine_start();
    scenario();
    exit(0);
}

const outcome *in_child(void (*scenario)(void), const char *options)
{
    static outcome result;
    FILE *output = tmpfile();
    REQUIRE(output);
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        run(scenario, options, fileno(output));
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    ssize_t length = pread(fileno(output), result.output, sizeof result.output - 1, 0);
    result.output[length > 0 ? length : 0] = 0;
    (void)fclose(output);
    return &result;
}

static void complain(const outcome *result, const char *expected)
{
    (void)fputs(result->output, stderr);
    fail_msg("expected %s; the status is %d, and the output is above", expected, result->status);
}

void expect_silence(void (*scenario)(void), const char *options)
{
    const outcome *result = in_child(scenario, options);
    if (result->status || strstr(result->output, "understudy:"))
        complain(result, "silence");
}

void expect_text(const outcome *result, const char *text)
{
    if (!strstr(result->output, text))
        complain(result, text);
}

const outcome *expect_finding(void (*scenario)(void), const char *options, const char *kind,
                              const char *with)
{
    const outcome *result = in_child(scenario, options);
    char summary[64];
    (void)snprintf(summary, sizeof summary, "understudy: 1 finding: 1 %s\n", kind);
    expect_text(result, summary);
    expect_text(result, with);
    assert_int_equal(result->status, 66);
    return result;
}
