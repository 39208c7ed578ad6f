/* interrupt_test UNDERSTUDY: types Ctrl-C at a terminal where the launcher runs this same program,
 * with a kernel that never ends. */
#include "test/survive/process.h"

#include <fcntl.h>
#include <jansson.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define READY "ready for Ctrl-C"

enum { HANDLED_STATUS = 7, FINDINGS_STATUS = 66 };

static char *launcher, self[PATH_MAX], folder[PATH_MAX];

static void exit_in_handler(int number)
{
    (void)number;
    exit(HANDLED_STATUS); // NOLINT(bugprone-signal-handler): as many programs do
}

static _Noreturn void be_the_program(const char *manner)
{
    kernels_open(NULL);
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *values = fixture_shared(0, strstr(manner, "overrun") ? ITEMS - 1 : ITEMS, 0);
    increment(queue, values, NULL, NULL);
    OK(urQueueFinish(queue));
    start_waiter(queue, NULL);
    if (strstr(manner, "handler"))
        signal(SIGINT, exit_in_handler);
    /* An explored run's output is kept from the terminal. */
    const char *path = getenv("INTERRUPT_TEST_TERMINAL");
    int terminal = path ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (terminal < 0 || write(terminal, READY, strlen(READY)) < 0)
        abort();
    close(terminal);
    for (;;)
        sleep(1);
}

/* Gives the launcher's status, once no process has the terminal any more. */
static int interrupt(const char *manner, const char *const *options)
{
    const char *words[16] = {launcher, "run"};
    size_t count = 2;
    while (*options)
        words[count++] = *options++;
    words[count++] = "--";
    words[count++] = self;
    words[count++] = "--be";
    words[count++] = manner;

    assert_int_equal(mkdir("tmp", 0700), 0);
    int terminal = -1;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    assert_true(child >= 0);
    if (!child) {
        char tmp[PATH_MAX];
        setenv("TMPDIR", realpath("tmp", tmp), 1);
        setenv("INTERRUPT_TEST_TERMINAL", ttyname(STDOUT_FILENO), 1);
        signal(SIGINT, SIG_DFL);
        execv(launcher, (char *const *)words);
        _exit(EXIT_FAILURE);
    }
    char output[1 << 14] = "";
    size_t length = 0;
    bool has_typed = false;
    for (ssize_t got; (got = read(terminal, output + length, sizeof output - 1 - length)) > 0;) {
        length += (size_t)got;
        if (!has_typed && strstr(output, READY))
            has_typed = write(terminal, "\003", 1) == 1;
    }
    int status = status_of(child);
    close(terminal);
    if (!has_typed)
        fail_msg("the program ended too early: %s", output);
    assert_int_equal(rmdir("tmp"), 0); /* so it is empty */
    return status;
}

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

static size_t count_in(const char *file, const char *list)
{
    json_error_t error;
    json_t *root = json_load_file(file, 0, &error);
    if (!root)
        fail_msg("%s: %s", file, error.text);
    size_t count = json_array_size(json_is_array(root) ? root : json_object_get(root, list));
    json_decref(root);
    return count;
}

TEST(the_launcher_ends_as_the_program_does)
{
    assert_int_equal(interrupt("plain", OPTIONS("--backend", "cpu")), 128 + SIGINT);
    assert_int_equal(interrupt("handler", OPTIONS("--backend", "cpu")), HANDLED_STATUS);
    assert_int_equal(interrupt("handler", OPTIONS("--devices", "2")), HANDLED_STATUS);
}

TEST(the_report_and_the_timeline_are_whole)
{
    const char *const *options =
        OPTIONS("--devices", "2", "--report", "report.json", "--timeline", "timeline.json");
    assert_int_equal(interrupt("overrun", options), 128 + SIGINT);
    assert_int_equal(count_in("report.json", "findings"), 1);
    assert_true(count_in("timeline.json", "traceEvents") > 0);

    assert_int_equal(interrupt("overrun with a handler", options), FINDINGS_STATUS);
    assert_int_equal(count_in("report.json", "findings"), 1);
    assert_true(count_in("timeline.json", "traceEvents") > 0);
}

TEST(exploring_stops_all_its_runs)
{
    assert_int_equal(interrupt("plain", OPTIONS("--devices", "2", "--explore", "100")),
                     128 + SIGINT);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        be_the_program(argv[2]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_launcher_ends_as_the_program_does),
        cmocka_unit_test(the_report_and_the_timeline_are_whole),
        cmocka_unit_test(exploring_stops_all_its_runs),
    };
    make_folder(folder);
    launcher = argc == 2 ? realpath(argv[1], NULL) : NULL;
    if (!launcher || !realpath(argv[0], self) || chdir(folder) != 0)
        return EXIT_FAILURE;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_folder(folder);
    return failures;
}
