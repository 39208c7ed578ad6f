/* What the CUDA backend adds to the bare driver, side by side in one process.
 * Usage: cuda_overheads increment.ptx. Prints microseconds for each, and their ratio. */
#include "support/clock.h"
#include "support/numbers.h"
#include "test/cuda/driver.h"

#include <string.h>
#include <ur_api.h>

#define CHECK(call)                                           \
    do {                                                      \
        int result = (call);                                  \
        if (result) {                                         \
            fprintf(stderr, "%s: error %d\n", #call, result); \
            exit(EXIT_FAILURE);                               \
        }                                                     \
    } while (0)

enum { ITEMS = 16, SEQUENCE = 100, ROUNDS = 9, COPY_BYTES = 256 << 20, BLOCK_BYTES = 4 << 20 };

static struct {
    ur_context_handle_t context;
    ur_device_handle_t device;
    ur_queue_handle_t queue;
    ur_kernel_handle_t kernel;
    ur_exp_command_buffer_handle_t sequence;
} ur;

static struct {
    CUstream stream;
    CUfunction function;
    CUgraphExec sequence;
    __typeof__(cuLaunchKernel) *launch;
    __typeof__(cuStreamSynchronize) *synchronize;
} bare;

static void *counter, *device_memory[2], *pinned, *pageable;
static void *copy_to, *copy_from;

static void bare_launch(void)
{
    CHECK(bare.launch(bare.function, 1, 1, 1, ITEMS, 1, 1, 0, bare.stream,
                      (void *[]){(void *)&counter}, NULL));
}

static void our_launch(ur_event_handle_t *done)
{
    CHECK(urKernelSetArgPointer(ur.kernel, 0, NULL, counter));
    CHECK(urEnqueueKernelLaunch(ur.queue, ur.kernel, 1, &(size_t){0}, &(size_t){ITEMS}, NULL, 0,
                                NULL, 0, NULL, done));
}

static void launch_and_wait(bool ours, int count)
{
    for (int i = 0; i < count; i++) {
        ur_event_handle_t done;
        if (ours) {
            our_launch(&done);
            CHECK(urEventWait(1, &done));
            CHECK(urEventRelease(done));
        } else {
            bare_launch();
            CHECK(bare.synchronize(bare.stream));
        }
    }
}

static void stream(bool ours, int count)
{
    for (int i = 0; i < count; i++)
        ours ? our_launch(NULL) : bare_launch();
}

static void replay(bool ours, int count)
{
    for (int i = 0; i < count / SEQUENCE; i++)
        CHECK(ours ? (int)urEnqueueCommandBufferExp(ur.queue, ur.sequence, 0, NULL, NULL)
                   : (int)DRIVER(cuGraphLaunch)(bare.sequence, bare.stream));
}

static void allocate_and_free(bool ours, int count)
{
    for (int i = 0; i < count; i++) {
        void *block;
        CHECK(ours ? (int)urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, BLOCK_BYTES, &block)
                   : (int)DRIVER(cuMemAlloc)((CUdeviceptr *)&block, BLOCK_BYTES));
        CHECK(ours ? (int)urUSMFree(ur.context, block)
                   : (int)DRIVER(cuMemFree)((CUdeviceptr)block));
    }
}

/* cuMemcpy may return before a copy to the device has ended. */
static void copy(bool ours, int count)
{
    for (int i = 0; i < count; i++)
        CHECK(ours ? (int)urEnqueueUSMMemcpy(ur.queue, true, copy_to, copy_from, COPY_BYTES, 0,
                                             NULL, NULL)
                   : (int)(DRIVER(cuMemcpy)((CUdeviceptr)copy_to, (CUdeviceptr)copy_from,
                                            COPY_BYTES) |
                           bare.synchronize(NULL)));
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The two sides take turns; each gets the median of its rounds. */
static void measure(const char *name, void (*run)(bool ours, int count), int count)
{
    double times[2][ROUNDS];
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bool ours = round % 2;
        uint64_t start = us_nanoseconds();
        run(ours, count);
        CHECK(ours ? (int)urQueueFinish(ur.queue) : (int)bare.synchronize(bare.stream));
        times[ours][round / 2] = (double)(us_nanoseconds() - start) / 1e3 / count;
    }
    qsort(times[0], ROUNDS, sizeof(double), by_value);
    qsort(times[1], ROUNDS, sizeof(double), by_value);
    double driver = times[0][ROUNDS / 2], ours = times[1][ROUNDS / 2];
    printf("%-28s%12.2f%12.2f%10.2f\n", name, driver, ours, driver / ours);
}

static void measure_copy(const char *name, void *to, void *from)
{
    copy_to = to;
    copy_from = from;
    measure(name, copy, 2);
}

static void start_ours(const char *text)
{
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_program_handle_t program;
    CHECK(urLoaderInit(0, NULL));
    CHECK(urAdapterGet(1, &adapter, NULL));
    CHECK(urPlatformGet(adapter, 1, &platform, NULL));
    CHECK(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 1, &ur.device, NULL));
    CHECK(urContextCreate(1, &ur.device, NULL, &ur.context));
    CHECK(urQueueCreate(ur.context, ur.device, NULL, &ur.queue));
    CHECK(urProgramCreateWithBinary(ur.context, 1, &ur.device, &(size_t){strlen(text)},
                                    (const uint8_t **)&text, NULL, &program));
    CHECK(urProgramBuild(ur.context, program, ""));
    CHECK(urKernelCreate(program, "increment", &ur.kernel));
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, ITEMS * sizeof(int), &counter));
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, COPY_BYTES, &device_memory[0]));
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, COPY_BYTES, &device_memory[1]));
    CHECK(urUSMHostAlloc(ur.context, NULL, NULL, COPY_BYTES, &pinned));

    const ur_exp_command_buffer_desc_t in_order = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                                                   .isInOrder = true};
    CHECK(urCommandBufferCreateExp(ur.context, ur.device, &in_order, &ur.sequence));
    CHECK(urKernelSetArgPointer(ur.kernel, 0, NULL, counter));
    for (int i = 0; i < SEQUENCE; i++)
        CHECK(urCommandBufferAppendKernelLaunchExp(ur.sequence, ur.kernel, 1, &(size_t){0},
                                                   &(size_t){ITEMS}, NULL, 0, NULL, 0, NULL, 0,
                                                   NULL, NULL, NULL, NULL));
    CHECK(urCommandBufferFinalizeExp(ur.sequence));
}

/* In the context that the backend has left current. */
static void start_bare(const char *text)
{
    CUmodule module;
    CUgraph graph;
    bare.launch = DRIVER(cuLaunchKernel);
    bare.synchronize = DRIVER(cuStreamSynchronize);
    CHECK(DRIVER(cuModuleLoadData)(&module, text));
    CHECK(DRIVER(cuModuleGetFunction)(&bare.function, module, "increment"));
    CHECK(DRIVER(cuStreamCreate)(&bare.stream, CU_STREAM_NON_BLOCKING));
    CHECK(DRIVER(cuStreamBeginCapture)(bare.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    stream(false, SEQUENCE);
    CHECK(DRIVER(cuStreamEndCapture)(bare.stream, &graph));
    CHECK(DRIVER(cuGraphInstantiateWithFlags)(&bare.sequence, graph, 0));
}

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) {
        fprintf(stderr, "usage: cuda_overheads increment.ptx\n");
        return 2;
    }
    size_t length = fread(text, 1, sizeof text - 1, file);
    CHECK(fclose(file) || !length);
    start_ours(text);
    start_bare(text);
    CHECK(!(pageable = malloc(COPY_BYTES)));
    memset(pageable, 1, COPY_BYTES);

    printf("%-28s%12s%12s%10s\n", "", "driver us", "ours us", "speed-up");
    measure("launch_and_wait", launch_and_wait, 2000);
    measure("launch_in_stream", stream, 2000);
    measure("launch_in_replayed_graph", replay, 2000);
    measure("allocate_and_free_4m", allocate_and_free, 100);
    measure_copy("copy_256m_device_to_device", device_memory[0], device_memory[1]);
    measure_copy("copy_256m_pinned_to_device", device_memory[0], pinned);
    measure_copy("copy_256m_device_to_pinned", pinned, device_memory[0]);
    measure_copy("copy_256m_plain_to_device", device_memory[0], pageable);
    measure_copy("copy_256m_device_to_plain", pageable, device_memory[0]);
    return 0;
}
