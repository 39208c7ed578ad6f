#include "backends/native_cpu/cgroup.h"
#include "test/cpu/testing.h"

#include <sys/stat.h>

/* Each file is "path=contents", and each folder "path". The first is the membership. */
static us_cgroup_limits limits_in(const char *const *files)
{
    char root[PATH_MAX], path[2 * PATH_MAX];
    make_scratch_folder(root);
    for (; *files; files++) {
        const char *equals = strchrnul(*files, '=');
        snprintf(path, sizeof path, "%s/%.*s", root, (int)(equals - *files), *files);
        if (*equals)
            write_whole_file(path, equals + 1, strlen(equals + 1));
        else
            assert_int_equal(mkdir(path, 0700), 0);
    }
    snprintf(path, sizeof path, "%s/self", root);
    us_cgroup_limits limits = us_cgroup_read(path, root);
    remove_folder(root);
    return limits;
}

TEST(the_tightest_control_group_limits)
{
    us_cgroup_limits limits = limits_in((const char *[]){
        "self=0::/a/b\n", "a", "a/b", "a/b/cpu.max=max 100000\n", "a/cpu.max=250000 100000\n",
        "a/b/memory.max=4096\n", "a/memory.max=max\n", NULL});
    assert_int_equal(limits.cores, 3);
    assert_int_equal(limits.memory_bytes, 4096);

    limits = limits_in((const char *[]){"self=3:cpuacct,cpu:/docker/x\n2:memory:/\n", "cpu",
                                        "cpu/cpu.cfs_quota_us=50000\n",
                                        "cpu/cpu.cfs_period_us=100000\n", NULL});
    assert_int_equal(limits.cores, 1);
    assert_int_equal(limits.memory_bytes, UINT64_MAX);

    limits = limits_in(
        (const char *[]){"self=1:cpu:/\nnonsense\n", "cpu", "cpu/cpu.cfs_quota_us=-1\n", NULL});
    assert_int_equal(limits.cores, UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_control_group_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
