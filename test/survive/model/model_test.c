/* model_test [CALLS [SEED]]: 32 threads make random valid calls over 8 devices. All that they read
 * must agree with a model, and memory use must not grow. Under the launcher, a report from the
 * checks fails the run too. The seed fixes each thread's draws, though not how threads interleave.
 */
#include "support/numbers.h"
#include "test/survive/model/world.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 32,
    ROUNDS = 10,
    WARM_ROUNDS = 4,
    LATE_ROUNDS = 3,
    HEAP_SLACK = 3 << 20,
    RESIDENT_SLACK = 32 << 20, /* LLVM may be loaded late, for a kernel that has become hot */
};

static uint64_t wanted_calls = 1000000, seed = 1, round_number;
static _Atomic uint64_t total_calls;

typedef struct {
    size_t heap, resident;
} footprint;

static void run_thread(unsigned index)
{
    random_state = (seed << 48) + (round_number << 40) + ((uint64_t)(index + 1) << 32);
    act(us_divide_up(wanted_calls, (uint64_t)THREADS * ROUNDS));
    total_calls += calls_made;
}

static footprint measure(void)
{
    for (region *each = regions; each < regions + REGIONS; each++)
        region_wait(each);
    malloc_trim(0);
    struct mallinfo2 heap = mallinfo2();
    size_t resident_kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        abort();
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strstr(line, "RssAnon:") || strstr(line, "RssShmem:"))
            resident_kib += strtoul(strchr(line, ':') + 1, NULL, 10);
    fclose(status);
    assert_true(resident_kib > 0);
    return (footprint){heap.uordblks + heap.hblkhd, resident_kib << 10};
}

static void random_calls_agree_with_the_model(void **state)
{
    (void)state;
    random_state = seed << 48;
    ur_program_handle_t keeps_the_code = fixture_program(MODEL_KERNELS);
    world_open();
    /* What is in flight makes the figures jump, but only a leak raises their floor. */
    footprint warm = {0}, late = {SIZE_MAX, SIZE_MAX};
    for (round_number = 1; round_number <= ROUNDS; round_number++) {
        fixture_in_threads(THREADS, run_thread);
        footprint now = measure();
        print_message("%9" PRIu64 " calls: heap %zu KiB, resident %zu KiB\n", total_calls,
                      now.heap >> 10, now.resident >> 10);
        if (round_number <= WARM_ROUNDS)
            warm = (footprint){us_max(warm.heap, now.heap), us_max(warm.resident, now.resident)};
        if (round_number > ROUNDS - LATE_ROUNDS)
            late = (footprint){us_min(late.heap, now.heap), us_min(late.resident, now.resident)};
    }
    world_close();
    OK(urProgramRelease(keeps_the_code));
    while (callbacks_outstanding())
        usleep(1000);
#ifndef US_SANITIZED /* a sanitizer has its own heap, and keeps what is freed */
    assert_in_range(late.heap, 0, warm.heap + HEAP_SLACK);
    assert_in_range(late.resident, 0, warm.resident + RESIDENT_SLACK);
#endif
}

int main(int argc, char **argv)
{
    if (argc > 1)
        wanted_calls = strtoull(argv[1], NULL, 10);
    if (argc > 2)
        seed = strtoull(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_agree_with_the_model)};
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
