/* harness.h: what the benchmarks of the C API share. It needs only the standard API's header, so
 * they build against any libur_loader.so.0. */
#pragma once
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ur_api.h>

/* For any API whose success is 0. */
#define CHECK(call)                                           \
    do {                                                      \
        int result = (int)(call);                             \
        if (result) {                                         \
            fprintf(stderr, "%s: error %d\n", #call, result); \
            exit(EXIT_FAILURE);                               \
        }                                                     \
    } while (0)

enum { ITEMS = 16 };

/* The first device, with the kernel `increment` and ITEMS integers for it. */
static struct {
    ur_adapter_handle_t adapter;
    ur_device_handle_t device;
    ur_context_handle_t context;
    ur_kernel_handle_t kernel;
    void *counter;
    uint8_t image[1 << 16]; /* with a NUL after it */
    size_t image_size;
} ur;

/* The file is PTX if its name says so, and else SPIR-V. */
static inline void open_increment(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    ur.image_size = fread(ur.image, 1, sizeof ur.image - 1, file);
    CHECK(fclose(file));

    ur_platform_handle_t platform;
    ur_program_handle_t program;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &ur.adapter, NULL));
    CHECK(urPlatformGet(ur.adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &ur.device, NULL));
    CHECK(urContextCreate(1, &ur.device, NULL, &ur.context));
    if (strstr(path, ".ptx"))
        CHECK(urProgramCreateWithBinary(ur.context, 1, &ur.device, &ur.image_size,
                                        (const uint8_t *[]){ur.image}, NULL, &program));
    else
        CHECK(urProgramCreateWithIL(ur.context, ur.image, ur.image_size, NULL, &program));
    CHECK(urProgramBuild(ur.context, program, ""));
    CHECK(urKernelCreate(program, "increment", &ur.kernel));
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, ITEMS * sizeof(int), &ur.counter));
}

static inline void require_backend(ur_backend_t wanted)
{
    ur_backend_t backend;
    CHECK(urAdapterGetInfo(ur.adapter, UR_ADAPTER_INFO_BACKEND, sizeof backend, &backend, NULL));
    CHECK(backend != wanted);
}

static inline ur_queue_handle_t open_queue(bool in_order)
{
    ur_queue_handle_t queue;
    ur_queue_properties_t order = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                   in_order ? 0 : UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    CHECK(urQueueCreate(ur.context, ur.device, &order, &queue));
    return queue;
}

/* `after` and `done` may be NULL. */
static inline void launch(ur_queue_handle_t queue, ur_event_handle_t after, ur_event_handle_t *done)
{
    const size_t offset = 0, items = ITEMS;
    CHECK(urKernelSetArgPointer(ur.kernel, 0, NULL, ur.counter));
    CHECK(urEnqueueKernelLaunch(queue, ur.kernel, 1, &offset, &items, NULL, 0, NULL, after != NULL,
                                after ? &after : NULL, done));
}

static inline double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e6) + ((double)now.tv_nsec / 1e3);
}

static inline int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. */
static inline double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}
