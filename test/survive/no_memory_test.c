/* Fails each of the product's requests for memory or a thread in turn, from its start to the last
 * release, in a program that uses most of the API. Each time the program must get an error or the
 * right result, leak nothing, and be able to do it all again. */
#include "test/survive/cache_hook.h"
#include "test/survive/failing_allocator.h"
#include "test/survive/process.h"
#include "test/survive/tour.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GOT_RESULT = 0, GOT_ERROR = 3, NOT_REACHED = 4, PATIENCE_MS = 20000 };

static us_bytes il;
static struct {
    stacks requests[2]; /* with a cold cache, and with a warm one */
    stacks kept;        /* blocks that the product keeps for good */
} *survey;

static void add_all(stacks *to, const stacks *from)
{
    for (size_t i = 0; i < from->count; i++)
        if (!stacks_hold(to, from->at[i]))
            to->at[to->count++] = from->at[i];
}

static void take_survey(stacks *requests)
{
    pid_t child = start_child();
    if (!child) {
        static stacks live;
        allocator_watch(0);
        bool has_worked = tour_start() == UR_RESULT_SUCCESS && tour(il) == UR_RESULT_SUCCESS;
        allocator_stacks(requests);
        allocator_live(&live);
        add_all(&survey->kept, &live);
        exit(!has_worked);
    }
    assert_int_equal(status_of(child), 0);
}

static uint64_t find_leak(void)
{
    static stacks live;
    allocator_live(&live);
    for (size_t i = 0; i < live.count; i++)
        if (!stacks_hold(&survey->kept, live.at[i]))
            return live.at[i];
    return 0;
}

static _Noreturn void give_up(const char *why, uint64_t site)
{
    fprintf(stderr, "%s\n", why);
    allocator_print_site(site);
    abort();
}

static void tell_of_crash(int number)
{
    allocator_print_failure(); // NOLINT(bugprone-signal-handler): the test has failed anyway
    signal(number, SIG_DFL);
    raise(number);
}

static int tour_with_failure(uint64_t failing)
{
    signal(SIGSEGV, tell_of_crash);
    signal(SIGABRT, tell_of_crash);
    signal(SIGALRM, tell_of_crash);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    allocator_watch(failing);
    if (tour_start() != UR_RESULT_SUCCESS)
        return GOT_ERROR;
    ur_result_t result = tour(il);
    if (!allocator_has_failed())
        return NOT_REACHED;
    /* A thread of the runtime may still be letting go. */
    for (int ms = 0; find_leak() && ms < PATIENCE_MS; ms++)
        usleep(1000);
    if (find_leak())
        give_up("a block leaks, from:", find_leak());
    if (tour(il) != UR_RESULT_SUCCESS)
        give_up("the next tour fails too", 0);
    return result == UR_RESULT_SUCCESS ? GOT_RESULT : GOT_ERROR;
}

static unsigned outcomes[NOT_REACHED + 1], faults;

static void fail_in_child(uint64_t failing)
{
    pid_t child = start_child();
    if (!child)
        exit(tour_with_failure(failing));
    int status = status_of(child);
    if (status == GOT_RESULT || status == GOT_ERROR || status == NOT_REACHED)
        outcomes[status]++;
    else
        faults++;
}

/* So that no child has to load LLVM. */
static void load_compiler(void)
{
    Dl_info library;
    assert_true(dladdr(dlsym(RTLD_NEXT, "urContextCreate"), &library));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*sunderstudy/compiler.so",
             (int)(basename(library.dli_fname) - library.dli_fname), library.dli_fname);
    assert_non_null(dlopen(path, RTLD_NOW | RTLD_LOCAL));
}

TEST(any_one_request_may_fail)
{
    survey = mmap(NULL, sizeof *survey, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(survey != MAP_FAILED);
    il.data = fixture_read_file(KERNELS, &il.size);
    stacks *cold = &survey->requests[0], *warm = &survey->requests[1];
    take_survey(cold);
    take_survey(warm);
    for (size_t i = 0; i < warm->count; i++)
        fail_in_child(warm->at[i]);

    load_compiler();
    for (size_t i = 0; i < cold->count; i++) {
        if (stacks_hold(warm, cold->at[i]))
            continue;
        drop_cache(NULL);
        use_empty_cache(NULL);
        fail_in_child(cold->at[i]);
    }
    print_message("%u failures gave an error, %u did no harm, and %u requests did not come again\n",
                  outcomes[GOT_ERROR], outcomes[GOT_RESULT], outcomes[NOT_REACHED]);
    assert_int_equal(faults, 0);
    assert_true(outcomes[GOT_ERROR] > 50);
    free((void *)il.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {CACHE_TEST(any_one_request_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
