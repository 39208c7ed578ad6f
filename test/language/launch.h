/* launch.h: runs this folder's kernels on the first device. A failure fails the test.
 *
 * Ownership: programs and memory last until the tests end. */
#pragma once
#include "support/numbers.h"
#include "test/common/fixture.h"

#define RUN_TESTS(tests) cmocka_run_group_tests(tests, open_device, close_device)

int open_device(void **state);
int close_device(void **state);

void *shared(size_t bytes); /* zeroed */

/* Launches a kernel of FILE.spv in two dimensions, and waits. A NULL ends `pointers`. */
ur_result_t launch(const char *file, const char *name, const size_t global[2],
                   const size_t local[2], void *const *pointers);
#define LAUNCH(file, kernel, global, local, ...)                         \
    OK(launch(file, kernel, (size_t[]){global, 1}, (size_t[]){local, 1}, \
              (void *[]){__VA_ARGS__, NULL}))

void check_value(const char *name, size_t item, int64_t got, int64_t expected);
