// What a C program pays any libur_loader.so.0 per operation, on its first device.
// Usage: ur_overheads increment.{spv,ptx}. Prints "name microseconds checksum".
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ur_api.h>

#define CHECK(call)                                                    \
    do {                                                               \
        ur_result_t result = (call);                                   \
        if (result != UR_RESULT_SUCCESS)                               \
            fprintf(stderr, "%s: error %d\n", #call, result), exit(1); \
    } while (0)

enum { ITEMS = 16, BATCH = 2000, BATCHES = 8 };
static ur_context_handle_t context;
static ur_device_handle_t device;
static ur_queue_handle_t ordered, unordered;
static ur_kernel_handle_t kernel;
static void *counter;

static void launch(ur_queue_handle_t queue, ur_event_handle_t after, ur_event_handle_t *done)
{
    const size_t offset = 0, items = ITEMS;
    CHECK(urKernelSetArgPointer(kernel, 0, NULL, counter));
    CHECK(urEnqueueKernelLaunch(queue, kernel, 1, &offset, &items, NULL, 0, NULL, after != NULL,
                                after ? &after : NULL, done));
}

static void launch_and_wait(void)
{
    for (int i = 0; i < BATCH; i++) {
        ur_event_handle_t done;
        launch(ordered, NULL, &done);
        CHECK(urEventWait(1, &done));
        CHECK(urEventRelease(done));
    }
}

static void in_order_stream(void)
{
    for (int i = 0; i < BATCH; i++)
        launch(ordered, NULL, NULL);
    CHECK(urQueueFinish(ordered));
}

static void chain(ur_queue_handle_t queue)
{
    ur_event_handle_t last = NULL, next;
    for (int i = 0; i < BATCH; i++, last = next) {
        launch(queue, last, &next);
        if (last)
            CHECK(urEventRelease(last));
    }
    CHECK(urEventWait(1, &last));
    CHECK(urEventRelease(last));
}
static void in_order_events(void)
{
    chain(ordered);
}
static void event_chain(void)
{
    chain(unordered);
}

static void malloc_free(void)
{
    for (int i = 0; i < BATCH; i++) {
        void *block;
        CHECK(urUSMDeviceAlloc(context, device, NULL, NULL, 1 << 22, &block));
        CHECK(urUSMFree(context, block));
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, void (*batch)(void))
{
    int count[ITEMS] = {0};
    double times[BATCHES];
    CHECK(urEnqueueUSMMemcpy(ordered, true, counter, count, sizeof count, 0, NULL, NULL));
    for (int i = 0; i < BATCHES; i++) {
        struct timespec a, b;
        clock_gettime(CLOCK_MONOTONIC, &a), batch(), clock_gettime(CLOCK_MONOTONIC, &b);
        times[i] = ((b.tv_sec - a.tv_sec) * 1e6 + (b.tv_nsec - a.tv_nsec) / 1e3) / BATCH;
    }
    qsort(times + 1, BATCHES - 1, sizeof *times, by_value);
    CHECK(urEnqueueUSMMemcpy(ordered, true, count, counter, sizeof count, 0, NULL, NULL));
    printf("%s %.3f %d\n", name, times[BATCHES / 2], count[0]);
}

int main(int argc, char **argv)
{
    static uint8_t image[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file)
        return fprintf(stderr, "usage: ur_overheads increment.{spv,ptx}\n"), 2;
    size_t size = fread(image, 1, sizeof image - 1, file);
    fclose(file);
    const uint8_t *images = image;

    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_program_handle_t program;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(urContextCreate(1, &device, NULL, &context));
    ur_queue_properties_t any_order = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                       UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE};
    CHECK(urQueueCreate(context, device, NULL, &ordered));
    CHECK(urQueueCreate(context, device, &any_order, &unordered));
    if (strstr(argv[1], ".ptx"))
        CHECK(urProgramCreateWithBinary(context, 1, &device, &size, &images, NULL, &program));
    else
        CHECK(urProgramCreateWithIL(context, image, size, NULL, &program));
    CHECK(urProgramBuild(context, program, ""));
    CHECK(urKernelCreate(program, "increment", &kernel));
    CHECK(urUSMDeviceAlloc(context, device, NULL, NULL, ITEMS * sizeof(int), &counter));

    measure("ur_launch_and_wait", launch_and_wait);
    measure("ur_in_order_stream", in_order_stream);
    measure("ur_in_order_events", in_order_events);
    measure("ur_event_chain", event_chain);
    measure("ur_malloc_free_4m", malloc_free);
    return 0;
}
