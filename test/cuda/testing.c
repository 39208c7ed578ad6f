#include "test/cuda/testing.h"

#include "support/options.h"

ur_program_handle_t binary_program(const void *image, size_t size,
                                   const ur_program_metadata_t *metadata)
{
    const ur_program_properties_t properties = {UR_STRUCTURE_TYPE_PROGRAM_PROPERTIES, NULL, 1,
                                                metadata};
    ur_program_handle_t program;
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size,
                                 (const uint8_t **)&image, metadata ? &properties : NULL,
                                 &program));
    return program;
}

ur_program_handle_t built_binary(const char *path)
{
    size_t size;
    void *image = fixture_read_file(path, &size);
    ur_program_handle_t program = binary_program(image, size, NULL);
    free(image);
    OK(urProgramBuild(fixture.context, program, ""));
    return program;
}

ur_result_t run_range(ur_queue_handle_t queue, ur_kernel_handle_t kernel, const size_t offset[3],
                      const size_t global[3], const size_t local[3])
{
    static const size_t none[3];
    ur_result_t result = urEnqueueKernelLaunch(queue, kernel, 3, offset ? offset : none, global,
                                               local, 0, NULL, 0, NULL, NULL);
    return result == UR_RESULT_SUCCESS ? urQueueFinish(queue) : result;
}

void *device_copy(ur_queue_handle_t queue, const void *contents, size_t size)
{
    void *memory;
    OK(urUSMDeviceAlloc(fixture.context, fixture.devices[0], NULL, NULL, size, &memory));
    OK(contents ? urEnqueueUSMMemcpy(queue, false, memory, contents, size, 0, NULL, NULL)
                : urEnqueueUSMFill(queue, memory, 1, "", size, 0, NULL, NULL));
    OK(urQueueFinish(queue));
    return memory;
}

void *host_copy(ur_queue_handle_t queue, const void *memory, size_t size)
{
    void *copy = malloc(size);
    assert_non_null(copy);
    OK(urEnqueueUSMMemcpy(queue, true, copy, memory, size, 0, NULL, NULL));
    return copy;
}

void set_u32(ur_kernel_handle_t kernel, uint32_t index, uint32_t value)
{
    OK(urKernelSetArgValue(kernel, index, sizeof value, NULL, &value));
}

void set_pointer(ur_kernel_handle_t kernel, uint32_t index, const void *pointer)
{
    OK(urKernelSetArgPointer(kernel, index, NULL, pointer));
}

bool driver_is_simulated(void)
{
    return us_option_simulated();
}
