#include "test/language/launch.h"

#include <stdio.h>
#include <string.h>

enum { MAX_ALLOCATIONS = 64 };

static ur_queue_handle_t queue;
static ur_program_handle_t program;
static const char *program_file;
static void *allocations[MAX_ALLOCATIONS];
static size_t allocation_count;

int open_device(void **state)
{
    int result = fixture_open(state);
    queue = fixture_queue(0, IN_ORDER);
    return result;
}

static void release_program(void)
{
    if (program)
        OK(urProgramRelease(program));
    program = NULL;
}

int close_device(void **state)
{
    while (allocation_count)
        fixture_free(allocations[--allocation_count]);
    release_program();
    fixture_end_queue(queue);
    return fixture_close(state);
}

void *shared(size_t bytes)
{
    assert_true(allocation_count < MAX_ALLOCATIONS);
    return allocations[allocation_count++] = fixture_shared(0, us_divide_up(bytes, 4), 0);
}

ur_result_t launch(const char *file, const char *name, const size_t global[2],
                   const size_t local[2], void *const *pointers)
{
    if (!program || strcmp(file, program_file) != 0) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/%s.spv", US_KERNEL_DIR, file);
        release_program();
        program = fixture_program(path);
        program_file = file;
    }
    ur_kernel_handle_t kernel = fixture_kernel(program, name);
    for (uint32_t i = 0; pointers[i]; i++)
        OK(urKernelSetArgPointer(kernel, i, NULL, pointers[i]));
    ur_result_t result =
        urEnqueueKernelLaunch(queue, kernel, 2, NULL, global, local, 0, NULL, 0, NULL, NULL);
    OK(urKernelRelease(kernel));
    return result == UR_RESULT_SUCCESS ? urQueueFinish(queue) : result;
}

void check_value(const char *name, size_t item, int64_t got, int64_t expected)
{
    if (got != expected)
        fail_msg("%s, item %zu: %ld, not %ld", name, item, got, expected);
}
