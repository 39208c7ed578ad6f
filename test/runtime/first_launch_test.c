/* first_launch [PROCESSES]: in each of many fresh processes, threads build one program and make
 * its kernel's first launch together. Every other process has no disk cache, and must compile. */
#include "test/runtime/kernels.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, USUAL_PROCESSES = 10 };

static pthread_barrier_t all_are_ready;

static void build_and_launch(unsigned thread)
{
    ur_program_handle_t program = fixture_program(KERNELS);
    ur_kernel_handle_t kernel = fixture_kernel(program, "increment");
    ur_queue_handle_t queue = fixture_queue(thread, IN_ORDER);
    uint32_t *values = fixture_shared(thread, ITEMS, thread);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    pthread_barrier_wait(&all_are_ready);
    fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    fixture_end_queue(queue);
    assert_all(values, ITEMS, thread + 1);
    fixture_free(values);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(program));
}

TEST(one_build_and_eight_right_results)
{
    pthread_barrier_init(&all_are_ready, NULL, THREADS);
    fixture_in_threads(THREADS, build_and_launch);
    assert_int_equal(fixture_counter(UR_EXP_COUNTER_BUILDS), 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_build_and_eight_right_results)};
    long processes = argc > 1 ? strtol(argv[1], NULL, 10) : USUAL_PROCESSES;
    for (long i = 0; i < processes; i++) {
        pid_t child = fork(); /* this process never starts the runtime */
        if (child == 0) {
            if (i % 2)
                setenv("UNDERSTUDY_CACHE_MAX_MB", "0", 1);
            return cmocka_run_group_tests(tests, fixture_open, fixture_close);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
