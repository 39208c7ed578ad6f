/* What takes a fresh process. Each test forks before anything has started, and the child leaves
 * through exit(). */
#include "compiler/build_gate.h"
#include "support/disk_cache.h"
#include "test/cpu/device.h"

#include <glob.h>
#include <stdalign.h>

enum { LARGE = 1 << 20 };

static char cache[PATH_MAX];
static us_stream *stream;
static alignas(US_ARGS_ALIGN) int *args[2];

static int use_empty_cache(void **state)
{
    (void)state;
    make_scratch_folder(cache);
    return setenv("UNDERSTUDY_CACHE_DIR", cache, 1);
}

static int drop_cache(void **state)
{
    (void)state;
    remove_folder(cache);
    return 0;
}

static pid_t spawn(bool (*body)(void))
{
    pid_t child = start_child();
    if (child)
        return child;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    device_start();
    stream = device_stream();
    args[0] = device_zeros(LARGE * sizeof(int));
    exit(!body());
}

static bool increments(const char *kernel, uint64_t items)
{
    int before = args[0][items - 1];
    return finish(submit(stream, launch_of(kernel, args, items, 0, 0), NULL)) ==
               UR_RESULT_SUCCESS &&
           args[0][items - 1] == before + 1;
}

static bool llvm_is_loaded(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[PATH_MAX];
    bool found = false;
    while (maps && fgets(line, sizeof line, maps))
        found |= strstr(line, "libLLVM") != NULL;
    return maps && fclose(maps) == 0 && found;
}

static bool runs(void)
{
    return increments("increment", 16) && increments("increment", LARGE);
}

static bool runs_with_llvm(void)
{
    return runs() && llvm_is_loaded();
}

static bool runs_without_llvm(void)
{
    return runs() && !llvm_is_loaded();
}

TEST(processes_fill_a_cache_together_which_then_needs_no_llvm)
{
    pid_t children[8];
    for (size_t i = 0; i < US_COUNT(children); i++)
        children[i] = spawn(runs);
    for (size_t i = 0; i < US_COUNT(children); i++)
        assert_child_succeeds(children[i]);
    assert_child_succeeds(spawn(runs_without_llvm));

    us_cache_usage usage;
    assert_int_equal(us_cache_measure(&usage), 0);
    assert_int_equal(usage.entries, 2); /* of one kernel in the module, quick and optimised */
}

TEST(damaged_entries_are_rebuilt)
{
    assert_child_succeeds(spawn(runs_with_llvm));
    char pattern[2 * PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*/*", cache);
    glob_t entries;
    assert_int_equal(glob(pattern, 0, NULL, &entries), 0);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        assert_int_equal(truncate(entries.gl_pathv[i], 200), 0);
    globfree(&entries);
    assert_child_succeeds(spawn(runs_with_llvm));
    assert_child_succeeds(spawn(runs_without_llvm));
}

static bool leaves_work_in_flight(void)
{
    /* Enough launches to start a compile in the background, and then one that never ends. */
    us_work work = launch_of("increment", args, 4096, 0, 0);
    for (int i = 0; i < 2000; i++)
        backend->submit(stream, &work, NULL);
    args[0] = args[1] = device_zeros(4);
    work = launch_of("await_flag", args, 1, 0, 0);
    return backend->submit(stream, &work, NULL) == UR_RESULT_SUCCESS;
}

TEST(exit_does_not_wait_for_kernels)
{
    assert_child_succeeds(spawn(leaves_work_in_flight));
}

static void launch_another_kernel(void)
{
    if (!increments("count_by_group", 64))
        _exit(1);
}

static bool launches_during_exit(void)
{
    return atexit(launch_another_kernel) == 0 && increments("increment", 16);
}

TEST(a_new_kernel_can_be_launched_after_llvms_destructors)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* their run-time cannot be loaded twice */
#endif
    assert_child_succeeds(spawn(launches_during_exit));
}

static bool exits_inside_a_build(void)
{
    us_gate_enter(); /* as when a signal handler calls exit */
    return true;
}

TEST(exit_does_not_wait_for_its_own_build)
{
    assert_child_succeeds(spawn(exits_inside_a_build));
}

TEST(the_perf_map_names_kernels)
{
    setenv("UNDERSTUDY_PERF_MAP", "1", 1);
    pid_t child = spawn(runs);
    unsetenv("UNDERSTUDY_PERF_MAP");
    assert_child_succeeds(child);

    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", child);
    us_bytes map = read_whole_file(path);
    assert_int_equal(unlink(path), 0);
    assert_non_null(strstr(map.data, " increment\n"));
    free((void *)map.data);
}

#define PROCESS_TEST(name) cmocka_unit_test_setup_teardown(name, use_empty_cache, drop_cache)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROCESS_TEST(processes_fill_a_cache_together_which_then_needs_no_llvm),
        PROCESS_TEST(damaged_entries_are_rebuilt),
        PROCESS_TEST(exit_does_not_wait_for_kernels),
        PROCESS_TEST(a_new_kernel_can_be_launched_after_llvms_destructors),
        PROCESS_TEST(exit_does_not_wait_for_its_own_build),
        PROCESS_TEST(the_perf_map_names_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
