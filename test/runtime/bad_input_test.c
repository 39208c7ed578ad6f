/* Bad input gives an error code and a cause, and leaves everything usable. */
#include "test/runtime/kernels.h"

#include <stdlib.h>

static ur_result_t launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, uint32_t dimensions,
                          const size_t *global, const size_t *local)
{
    return urEnqueueKernelLaunch(queue, kernel, dimensions, NULL, global, local, 0, NULL, 0, NULL,
                                 NULL);
}

TEST(null_and_wrong_handles)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    size_t one = 1;
    FAILS(urQueueFinish(NULL), INVALID_NULL_HANDLE, "hQueue");
    FAILS(urQueueFinish((ur_queue_handle_t)fixture.context), INVALID_QUEUE, "hQueue");
    FAILS(launch(queue, (ur_kernel_handle_t)kernels, 1, &one, NULL), INVALID_KERNEL, "hKernel");
    FAILS(urEnqueueEventsWait(queue, 1, (ur_event_handle_t *)&queue, NULL), INVALID_EVENT_WAIT_LIST,
          "not a live event");
    fixture_end_queue(queue);
}

TEST(handles_of_another_context)
{
    ur_context_handle_t other;
    ur_queue_handle_t queue, never = NULL;
    OK(urContextCreate(1, fixture.devices, NULL, &other));
    OK(urQueueCreate(other, fixture.devices[0], NULL, &queue));
    ur_mem_handle_t buffer = fixture_buffer(BYTES, NULL);
    uint32_t *values = fixture_shared(0, ITEMS, 0);
    ur_kernel_handle_t kernel = increment_of(values);
    FAILS(launch(queue, kernel, 1, &(size_t){1}, NULL), INVALID_CONTEXT,
          "the kernel belongs to another");
    FAILS(urEnqueueMemBufferRead(queue, buffer, true, 0, 4, values, 0, NULL, NULL), INVALID_CONTEXT,
          "the buffer belongs to another");
    FAILS(urUSMFree(other, values), INVALID_MEM_OBJECT, "of this context");
    if (fixture.device_count > 1)
        FAILS(urQueueCreate(other, fixture.devices[1], NULL, &never), INVALID_DEVICE,
              "not in the context");
    OK(urKernelRelease(kernel));
    OK(urMemRelease(buffer));
    fixture_free(values);
    fixture_end_queue(queue);
    OK(urContextRelease(other));
}

TEST(missing_and_wrong_arguments)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_kernel_handle_t kernel = multiply_add_by(2, 3), local = fixture_kernel(kernels, "reverse"),
                       never;
    uint64_t wide = 0;
    FAILS(urKernelCreate(kernels, "absent", &never), INVALID_KERNEL_NAME, "no kernel 'absent'");
    FAILS(launch(queue, kernel, 1, &(size_t){ITEMS}, NULL), INVALID_KERNEL_ARGS,
          "argument 0 of multiply_add has not been set");
    FAILS(urKernelSetArgValue(kernel, 3, 4, NULL, &wide), INVALID_KERNEL_ARGUMENT_INDEX,
          "has 3 parameters");
    FAILS(urKernelSetArgValue(kernel, 1, 8, NULL, &wide), INVALID_KERNEL_ARGUMENT_SIZE,
          "takes 4 bytes, not 8");
    FAILS(urKernelSetArgLocal(kernel, 0, 64, NULL), INVALID_ARGUMENT, "does not take local memory");
    FAILS(urKernelSetArgPointer(local, 1, NULL, &wide), INVALID_ARGUMENT, "takes local memory");

    uint32_t *values = fixture_shared(0, ITEMS, 1);
    OK(urKernelSetArgPointer(kernel, 0, NULL, values));
    fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    fixture_end_queue(queue);
    assert_all(values, ITEMS, 5);
    OK(urKernelRelease(kernel));
    OK(urKernelRelease(local));
    fixture_free(values);
}

TEST(impossible_work_sizes)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    uint32_t *values = fixture_shared(0, ITEMS, 1);
    ur_kernel_handle_t kernel = increment_of(values),
                       fixed = fixture_kernel(kernels, "fixed_group");
    size_t huge = (size_t)1 << 32, items = ITEMS;
    OK(urKernelSetArgPointer(fixed, 0, NULL, values));
    FAILS(launch(queue, kernel, 0, &items, NULL), INVALID_WORK_DIMENSION, "not 0");
    FAILS(launch(queue, kernel, 4, (size_t[]){1, 1, 1, 1}, NULL), INVALID_WORK_DIMENSION, "not 4");
    FAILS(launch(queue, kernel, 1, &items, &(size_t){7}), INVALID_WORK_GROUP_SIZE,
          "does not divide");
    FAILS(launch(queue, kernel, 1, &items, &(size_t){0}), INVALID_WORK_GROUP_SIZE,
          "does not divide");
    FAILS(launch(queue, kernel, 1, &huge, &huge), INVALID_WORK_GROUP_SIZE, "exceed");
    FAILS(launch(queue, kernel, 2, (size_t[]){512, 512}, (size_t[]){512, 512}),
          INVALID_WORK_GROUP_SIZE, "exceed");
    FAILS(launch(queue, kernel, 3, (size_t[]){huge, huge, huge}, NULL), INVALID_VALUE, "too large");
    FAILS(launch(queue, fixed, 2, (size_t[]){8, 4}, (size_t[]){8, 1}), INVALID_WORK_GROUP_SIZE,
          "requires work-groups of 4 x 2 x 1");
    FAILS(launch(queue, fixed, 2, (size_t[]){6, 4}, NULL), INVALID_WORK_GROUP_SIZE,
          "does not divide");

    ur_kernel_handle_t local = fixture_kernel(kernels, "reverse");
    OK(urKernelSetArgPointer(local, 0, NULL, values));
    OK(urKernelSetArgLocal(local, 1, UINT32_MAX, NULL));
    OK(urKernelSetArgLocal(local, 2, 256, NULL));
    FAILS(launch(queue, local, 1, &items, NULL), OUT_OF_RESOURCES, "bytes of local memory");
    fixture_end_queue(queue);
    assert_all(values, ITEMS, 1);
    OK(urKernelRelease(kernel));
    OK(urKernelRelease(fixed));
    OK(urKernelRelease(local));
    fixture_free(values);
}

TEST(impossible_allocations)
{
    ur_device_handle_t device = fixture.devices[0];
    void *memory = &memory;
    ur_mem_handle_t buffer;
    FAILS(urUSMDeviceAlloc(fixture.context, device, NULL, NULL, 0, &memory), INVALID_USM_SIZE,
          "0 bytes");
    assert_null(memory);
    FAILS(urUSMSharedAlloc(fixture.context, device, NULL, NULL, SIZE_MAX, &memory),
          INVALID_USM_SIZE, "cannot allocate");
    FAILS(urUSMHostAlloc(fixture.context, &(ur_usm_desc_t){.align = 24}, NULL, 8, &memory),
          INVALID_VALUE, "power of two");
    FAILS(urMemBufferCreate(fixture.context, 0, SIZE_MAX, NULL, &buffer), INVALID_BUFFER_SIZE,
          "cannot make a buffer");
    FAILS(urUSMHostAlloc(fixture.context, NULL, NULL, (size_t)1 << 55, &memory), OUT_OF_HOST_MEMORY,
          "");

    uint32_t *values = fixture_shared(0, ITEMS, 0);
    FAILS(urUSMFree(fixture.context, values + 1), INVALID_MEM_OBJECT, "not the start");
    fixture_free(values);
    FAILS(urUSMFree(fixture.context, values), INVALID_MEM_OBJECT, "already freed");
}

TEST(regions_outside_a_buffer)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_mem_handle_t buffer = fixture_buffer(BYTES, NULL), part;
    char host[BYTES];
    void *mapped;
    ur_rect_offset_t zero = {0}, far = {0, UINT64_MAX / 2, 0};
    FAILS(urEnqueueMemBufferRead(queue, buffer, true, 1, BYTES, host, 0, NULL, NULL), INVALID_SIZE,
          "do not fit");
    FAILS(urEnqueueMemBufferWrite(queue, buffer, true, SIZE_MAX, 2, host, 0, NULL, NULL),
          INVALID_SIZE, "do not fit");
    FAILS(urEnqueueMemBufferFill(queue, buffer, host, 3, 0, 10, 0, NULL, NULL), INVALID_SIZE,
          "pattern of 3");
    FAILS(urEnqueueMemBufferReadRect(queue, buffer, true, far, zero, (ur_rect_region_t){4, 2, 1}, 8,
                                     0, 0, 0, host, 0, NULL, NULL),
          INVALID_SIZE, "do not fit");
    FAILS(urEnqueueMemBufferReadRect(queue, buffer, true, zero, zero, (ur_rect_region_t){16, 2, 1},
                                     8, 0, 0, 0, host, 0, NULL, NULL),
          INVALID_SIZE, "row pitch");
    FAILS(urEnqueueMemBufferMap(queue, buffer, true, UR_MAP_FLAG_READ, 8, BYTES, 0, NULL, NULL,
                                &mapped),
          INVALID_SIZE, "do not fit");
    FAILS(urEnqueueMemUnmap(queue, buffer, host, 0, NULL, NULL), INVALID_VALUE, "not a mapping");
    ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, 128, BYTES};
    FAILS(urMemBufferPartition(buffer, 0, UR_BUFFER_CREATE_TYPE_REGION, &region, &part),
          INVALID_BUFFER_SIZE, "not a part");
    OK(urMemRelease(buffer));
    fixture_end_queue(queue);
}

static void assert_build_fails(const void *il, size_t size)
{
    ur_program_handle_t program;
    ur_kernel_handle_t kernel;
    OK(urProgramCreateWithIL(fixture.context, il, size, NULL, &program));
    FAILS(urProgramBuild(fixture.context, program, NULL), PROGRAM_BUILD_FAILURE, "");
    ur_program_build_status_t status;
    size_t log_size = 0;
    for (uint32_t i = 0; i < fixture.device_count; i++) {
        OK(urProgramGetBuildInfo(program, fixture.devices[i], UR_PROGRAM_BUILD_INFO_STATUS,
                                 sizeof status, &status, NULL));
        OK(urProgramGetBuildInfo(program, fixture.devices[i], UR_PROGRAM_BUILD_INFO_LOG, 0, NULL,
                                 &log_size));
        assert_int_equal(status, UR_PROGRAM_BUILD_STATUS_ERROR);
        assert_true(log_size > 10);
    }
    FAILS(urKernelCreate(program, "increment", &kernel), INVALID_PROGRAM_EXECUTABLE,
          "not been built");
    OK(urProgramRelease(program));
}

TEST(truncated_and_unsupported_spirv)
{
    size_t size;
    uint32_t *words = fixture_read_file(KERNELS, &size);
    ur_program_handle_t never;
    FAILS(urProgramCreateWithIL(fixture.context, "kernel void f() {}", 18, NULL, &never),
          INVALID_BINARY, "magic number");
    const size_t lengths[] = {4, 21, size / 2, size - 4, size - 1};
    for (size_t i = 0; i < US_COUNT(lengths); i++)
        assert_build_fails(words, lengths[i]);
    words[1] = 9 << 16; /* version 9.0 */
    assert_build_fails(words, size);
    free(words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(null_and_wrong_handles),
        cmocka_unit_test(handles_of_another_context),
        cmocka_unit_test(missing_and_wrong_arguments),
        cmocka_unit_test(impossible_work_sizes),
        cmocka_unit_test(impossible_allocations),
        cmocka_unit_test(regions_outside_a_buffer),
        cmocka_unit_test(truncated_and_unsupported_spirv),
    };
    return RUN(tests);
}
