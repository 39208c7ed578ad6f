/* testing.h: cmocka, and what the CPU engine's tests share. */
#pragma once

#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/numbers.h"
#include "test/common/files.h"
#include "test/common/unit.h"

/* assert_non_null, in a form that static analysis follows. */
static inline void *present(void *pointer)
{
    assert_non_null(pointer);
    if (!pointer)
        abort();
    return pointer;
}

static inline uint64_t next_random(uint64_t *seed, uint64_t below)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (*seed >> 24) % below;
}

static inline void make_scratch_folder(char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/understudy-test-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(path));
}

static inline int remove_one(const char *path, const struct stat *status, int kind, struct FTW *at)
{
    (void)status, (void)kind, (void)at;
    return remove(path);
}

static inline void remove_folder(const char *path)
{
    assert_int_equal(nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static inline void write_whole_file(const char *path, const void *data, size_t size)
{
    FILE *file = present(fopen(path, "wb"));
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

static inline pid_t start_child(void)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    return child;
}

static inline void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
