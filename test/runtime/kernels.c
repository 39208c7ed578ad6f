#include "test/runtime/kernels.h"

ur_program_handle_t kernels;

int kernels_open(void **state)
{
    fixture_open(state);
    kernels = fixture_program(KERNELS);
    return 0;
}

int kernels_close(void **state)
{
    OK(urProgramRelease(kernels));
    kernels = NULL;
    return fixture_close(state);
}

ur_kernel_handle_t increment_of(uint32_t *values)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "increment");
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    return kernel;
}

ur_kernel_handle_t multiply_add_by(uint32_t factor, uint32_t term)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "multiply_add");
    OK(urKernelSetArgValue(kernel, 1, sizeof factor, NULL, &factor));
    OK(urKernelSetArgValue(kernel, 2, sizeof term, NULL, &term));
    return kernel;
}

void increment(ur_queue_handle_t queue, uint32_t *values, ur_event_handle_t after,
               ur_event_handle_t *done)
{
    ur_kernel_handle_t kernel = increment_of(values);
    fixture_launch(queue, kernel, ITEMS, after, done);
    OK(urKernelRelease(kernel));
}

void multiply_add(ur_queue_handle_t queue, uint32_t *values, uint32_t factor, uint32_t term,
                  ur_event_handle_t after, ur_event_handle_t *done)
{
    ur_kernel_handle_t kernel = multiply_add_by(factor, term);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    fixture_launch(queue, kernel, ITEMS, after, done);
    OK(urKernelRelease(kernel));
}

void increment_buffer(ur_queue_handle_t queue, ur_mem_handle_t buffer, size_t count,
                      ur_event_handle_t after, ur_event_handle_t *done)
{
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "increment");
    OK(urKernelSetArgMemObj(kernel, 0, NULL, buffer));
    fixture_launch(queue, kernel, count, after, done);
    OK(urKernelRelease(kernel));
}

void assert_buffer(ur_queue_handle_t queue, ur_mem_handle_t buffer, uint32_t expected)
{
    uint32_t values[ITEMS];
    OK(urEnqueueMemBufferRead(queue, buffer, true, 0, BYTES, values, 0, NULL, NULL));
    assert_all(values, ITEMS, expected);
}

bool runs_kernels_itself(void)
{
    ur_backend_t backend = UR_BACKEND_UNKNOWN;
    OK(urPlatformGetInfo(fixture.platform, UR_PLATFORM_INFO_BACKEND, sizeof backend, &backend,
                         NULL));
    return backend == UR_BACKEND_NATIVE_CPU;
}

ur_kernel_handle_t waiting_kernel(const char *name)
{
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/waits.spv");
    ur_kernel_handle_t kernel = fixture_kernel(program, name);
    OK(urProgramRelease(program));
    return kernel;
}

uint32_t *start_waiter(ur_queue_handle_t queue, ur_event_handle_t *done)
{
    uint32_t *flag = NULL;
    OK(urUSMHostAlloc(fixture.context, NULL, NULL, sizeof *flag, (void **)&flag));
    *flag = 0;
    ur_kernel_handle_t kernel = waiting_kernel("await_flag");
    OK(urKernelSetArgPointer(kernel, 0, NULL, flag));
    fixture_launch(queue, kernel, 1, NULL, done);
    OK(urKernelRelease(kernel));
    return flag;
}

void end_waiter(uint32_t *flag, bool fails)
{
    __atomic_store_n(flag, 1 + fails, __ATOMIC_RELEASE);
}
