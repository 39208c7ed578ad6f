/* Builds the module that is named, and launches each kernel once on each device. A kernel takes an
 * array, and then any number of 32-bit values. Prints the array's checksum for growth.py. */
#include "test/common/fixture.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { ITEMS = 256, GROUP_ITEMS = 64, ARRAY_ELEMENTS = 1 << 20 };

static void launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, const uint32_t *array)
{
    const size_t offset = 0, items = ITEMS, group_items = GROUP_ITEMS;
    uint32_t count, value = 3;
    OK(urKernelGetInfo(kernel, UR_KERNEL_INFO_NUM_ARGS, sizeof count, &count, NULL));
    OK(urKernelSetArgPointer(kernel, 0, NULL, array));
    for (uint32_t i = 1; i < count; i++)
        OK(urKernelSetArgValue(kernel, i, sizeof value, NULL, &value));
    OK(urEnqueueKernelLaunch(queue, kernel, 1, &offset, &items, &group_items, 0, NULL, 0, NULL,
                             NULL));
}

static void use_device(uint32_t device, ur_program_handle_t program, const char *names)
{
    ur_queue_handle_t queue = fixture_queue(device, IN_ORDER);
    uint32_t *array = fixture_shared(device, ARRAY_ELEMENTS, 1);
    char *copy = strdup(names);
    for (char *rest = copy; rest;) {
        ur_kernel_handle_t kernel = fixture_kernel(program, strsep(&rest, ";"));
        launch(queue, kernel, array);
        OK(urKernelRelease(kernel));
    }
    fixture_end_queue(queue);
    if (device == 0)
        printf("%016" PRIx64 "\n", XXH3_64bits(array, ARRAY_ELEMENTS * sizeof *array));
    fixture_free(array);
    free(copy);
}

/* SPIR-V and PTX both pass for a binary. */
static ur_program_handle_t build(const char *path)
{
    size_t sizes[FIXTURE_DEVICES];
    const uint8_t *images[FIXTURE_DEVICES];
    void *image = fixture_read_file(path, sizes);
    for (uint32_t device = 0; device < fixture.device_count; device++) {
        sizes[device] = sizes[0];
        images[device] = image;
    }
    ur_program_handle_t program;
    OK(urProgramCreateWithBinary(fixture.context, fixture.device_count, fixture.devices, sizes,
                                 images, NULL, &program));
    OK(urProgramBuild(fixture.context, program, NULL));
    free(image);
    return program;
}

int main(int argc, char **argv)
{
    if (argc != 2 || fixture_open(NULL))
        return EXIT_FAILURE;
    ur_program_handle_t program = build(argv[1]);
    size_t size;
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES, 0, NULL, &size));
    char *names = malloc(size);
    OK(urProgramGetInfo(program, UR_PROGRAM_INFO_KERNEL_NAMES, size, names, NULL));
    for (uint32_t device = 0; device < fixture.device_count; device++)
        use_device(device, program, names);
    free(names);
    OK(urProgramRelease(program));
    return fixture_close(NULL);
}
