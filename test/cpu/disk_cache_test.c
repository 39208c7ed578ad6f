#include "support/disk_cache.h"
#include "test/cpu/testing.h"

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>

static char folder[PATH_MAX];

static int use_new_folder(void **state)
{
    (void)state;
    make_scratch_folder(folder);
    unsetenv("UNDERSTUDY_CACHE_MAX_MB");
    return setenv("UNDERSTUDY_CACHE_DIR", folder, 1);
}

static int drop_folder(void **state)
{
    (void)state;
    remove_folder(folder);
    return 0;
}

static us_cache_key key(uint32_t number)
{
    return us_cache_key_of(&(us_bytes){&number, sizeof number}, 1);
}

static void store(uint32_t number, size_t size)
{
    char *data = malloc(size);
    memset(data, (int)number, size);
    us_cache_store(key(number), (us_bytes){data, size});
    free(data);
}

/* 1 for a hit with what `store` wrote, 0 for a miss, and -1 for any other hit. */
static int look_up(uint32_t number, size_t expected_size)
{
    void *data;
    size_t size;
    if (!us_cache_load(key(number), &data, &size))
        return 0;
    bool right = size == expected_size;
    for (size_t i = 0; i < size; i++)
        right &= ((uint8_t *)data)[i] == (uint8_t)number;
    free(data);
    return right ? 1 : -1;
}

static const char *only_entry(void)
{
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/*/*", folder);
    glob_t found;
    assert_int_equal(glob(path, 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

TEST(entries_come_back_and_are_private)
{
    assert_int_equal(look_up(1, 100), 0);
    store(1, 100);
    assert_int_equal(look_up(1, 100), 1);
    assert_int_equal(look_up(2, 100), 0);
    struct stat status;
    assert_int_equal(stat(only_entry(), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(keys_tell_where_parts_end)
{
    us_cache_key a = us_cache_key_of((us_bytes[]){{"ab", 2}, {"c", 1}}, 2);
    us_cache_key b = us_cache_key_of((us_bytes[]){{"a", 1}, {"bc", 2}}, 2);
    assert_memory_not_equal(&a, &b, sizeof a);
}

TEST(any_damage_is_a_miss_and_is_repaired)
{
    store(1, 40);
    const char *path = only_entry();
    us_bytes good = read_whole_file(path);
    for (size_t i = 0; i < good.size; i++) {
        write_whole_file(path, good.data, i);
        assert_int_equal(look_up(1, 40), 0);
        ((char *)good.data)[i] ^= 0x10;
        write_whole_file(path, good.data, good.size);
        assert_int_equal(look_up(1, 40), 0);
        ((char *)good.data)[i] ^= 0x10;
    }
    write_whole_file(path, good.data, good.size + 1);
    assert_int_equal(look_up(1, 40), 0);
    store(1, 40);
    assert_int_equal(look_up(1, 40), 1);
    free((void *)good.data);
}

TEST(foreign_entries_are_misses)
{
    store(2, 40);
    us_bytes of_another_key = read_whole_file(only_entry());
    assert_int_equal(unlink(only_entry()), 0);
    store(1, 40);
    const char *path = only_entry();
    assert_int_equal(chmod(path, 0666), 0);
    assert_int_equal(look_up(1, 40), 0);

    assert_int_equal(chmod(path, 0600), 0);
    write_whole_file(path, of_another_key.data, of_another_key.size);
    assert_int_equal(look_up(1, 40), 0);
    free((void *)of_another_key.data);

    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0600), 0);
    assert_int_equal(look_up(1, 40), 0);
}

TEST(a_disk_that_cannot_be_written_only_loses_the_caching)
{
    pid_t child = start_child();
    if (!child) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){50, 50});
        store(1, 100);
        _exit(look_up(1, 100));
    }
    assert_child_succeeds(child);

    char below_a_file[2 * PATH_MAX];
    store(1, 100);
    snprintf(below_a_file, sizeof below_a_file, "%.4000s/cache", only_entry());
    setenv("UNDERSTUDY_CACHE_DIR", below_a_file, 1);
    store(2, 100);
    assert_int_equal(look_up(2, 100), 0);
}

TEST(the_size_is_bounded_and_the_newest_entry_stays)
{
    setenv("UNDERSTUDY_CACHE_MAX_MB", "1", 1);
    for (uint32_t i = 0; i < 400; i++) {
        store(i, 10000);
        assert_int_equal(look_up(i, 10000), 1);
    }
    us_cache_usage usage;
    assert_int_equal(us_cache_measure(&usage), 0);
    assert_in_range(usage.bytes, 1 << 19, 1 << 20);

    setenv("UNDERSTUDY_CACHE_MAX_MB", "0", 1);
    store(1000, 10);
    assert_int_equal(look_up(1000, 10), 0);
}

TEST(processes_never_see_half_an_entry)
{
    enum { PROCESSES = 8, SIZE = 200000 };
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) {
        children[i] = start_child();
        if (children[i])
            continue;
        bool whole = true;
        for (uint32_t round = 0; round < 20; round++) {
            store(round % 2, SIZE);
            whole &= look_up(round % 2, SIZE) == 1;
        }
        _exit(!whole);
    }
    for (int i = 0; i < PROCESSES; i++)
        assert_child_succeeds(children[i]);
}

TEST(clear_removes_entries_and_drafts_but_nothing_else)
{
    store(1, 100);
    char draft[3 * PATH_MAX], users[3 * PATH_MAX];
    snprintf(draft, sizeof draft, "%s.new-killed", only_entry());
    snprintf(users, sizeof users, "%s.txt", only_entry());
    write_whole_file(draft, "half", 4);
    write_whole_file(users, "mine", 4);

    us_cache_usage usage;
    assert_int_equal(us_cache_clear(&usage), 0);
    assert_int_equal(usage.entries, 1);
    assert_string_equal(usage.directory, folder);
    assert_string_equal(only_entry(), users);
}

#define CACHE_TEST(name) cmocka_unit_test_setup_teardown(name, use_new_folder, drop_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CACHE_TEST(entries_come_back_and_are_private),
        CACHE_TEST(keys_tell_where_parts_end),
        CACHE_TEST(any_damage_is_a_miss_and_is_repaired),
        CACHE_TEST(foreign_entries_are_misses),
        CACHE_TEST(a_disk_that_cannot_be_written_only_loses_the_caching),
        CACHE_TEST(the_size_is_bounded_and_the_newest_entry_stays),
        CACHE_TEST(processes_never_see_half_an_entry),
        CACHE_TEST(clear_removes_entries_and_drafts_but_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
