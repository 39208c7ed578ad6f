/* What the CUDA backend adds to the bare driver, side by side in one process.
 * Usage: cuda_overheads increment.ptx. Prints microseconds for each, and their ratio. */
#include "harness.h"
#include "test/cuda/driver.h"

enum { SEQUENCE = 100, ROUNDS = 9, COPY_BYTES = 256 << 20, BLOCK_BYTES = 4 << 20 };

static ur_queue_handle_t queue;
static ur_exp_command_buffer_handle_t sequence;

static struct {
    CUstream stream;
    CUfunction function;
    CUgraphExec sequence;
    __typeof__(cuLaunchKernel) *launch;
    __typeof__(cuStreamSynchronize) *synchronize;
} bare;

static void *device_memory[2], *pinned, *pageable;
static void *copy_to, *copy_from;

static void bare_launch(void)
{
    CHECK(bare.launch(bare.function, 1, 1, 1, ITEMS, 1, 1, 0, bare.stream,
                      (void *[]){(void *)&ur.counter}, NULL));
}

static void launch_and_wait(bool ours, int count)
{
    for (int i = 0; i < count; i++) {
        ur_event_handle_t done;
        if (ours) {
            launch(queue, NULL, &done);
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
        ours ? launch(queue, NULL, NULL) : bare_launch();
}

static void replay(bool ours, int count)
{
    for (int i = 0; i < count / SEQUENCE; i++)
        CHECK(ours ? (int)urEnqueueCommandBufferExp(queue, sequence, 0, NULL, NULL)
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
        CHECK(ours ? (int)urEnqueueUSMMemcpy(queue, true, copy_to, copy_from, COPY_BYTES, 0, NULL,
                                             NULL)
                   : (int)(DRIVER(cuMemcpy)((CUdeviceptr)copy_to, (CUdeviceptr)copy_from,
                                            COPY_BYTES) |
                           bare.synchronize(NULL)));
}

/* The two sides take turns; each gets the median of its rounds. */
static void measure(const char *name, void (*run)(bool ours, int count), int count)
{
    double times[2][ROUNDS];
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bool ours = round % 2;
        double start = microseconds();
        run(ours, count);
        CHECK(ours ? (int)urQueueFinish(queue) : (int)bare.synchronize(bare.stream));
        times[ours][round / 2] = (microseconds() - start) / count;
    }
    double driver = median(times[0], ROUNDS), ours = median(times[1], ROUNDS);
    printf("%-28s%12.2f%12.2f%10.2f\n", name, driver, ours, driver / ours);
}

static void measure_copy(const char *name, void *to, void *from)
{
    copy_to = to;
    copy_from = from;
    measure(name, copy, 2);
}

static void start_ours(const char *path)
{
    open_increment(path);
    require_backend(UR_BACKEND_CUDA);
    queue = open_queue(true);
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, COPY_BYTES, &device_memory[0]));
    CHECK(urUSMDeviceAlloc(ur.context, ur.device, NULL, NULL, COPY_BYTES, &device_memory[1]));
    CHECK(urUSMHostAlloc(ur.context, NULL, NULL, COPY_BYTES, &pinned));

    const ur_exp_command_buffer_desc_t in_order = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                                                   .isInOrder = true};
    CHECK(urCommandBufferCreateExp(ur.context, ur.device, &in_order, &sequence));
    CHECK(urKernelSetArgPointer(ur.kernel, 0, NULL, ur.counter));
    for (int i = 0; i < SEQUENCE; i++)
        CHECK(urCommandBufferAppendKernelLaunchExp(sequence, ur.kernel, 1, &(size_t){0},
                                                   &(size_t){ITEMS}, NULL, 0, NULL, 0, NULL, 0,
                                                   NULL, NULL, NULL, NULL));
    CHECK(urCommandBufferFinalizeExp(sequence));
}

/* In the context that the backend has left current. */
static void start_bare(void)
{
    CUmodule module;
    CUgraph graph;
    bare.launch = DRIVER(cuLaunchKernel);
    bare.synchronize = DRIVER(cuStreamSynchronize);
    CHECK(DRIVER(cuModuleLoadData)(&module, ur.image));
    CHECK(DRIVER(cuModuleGetFunction)(&bare.function, module, "increment"));
    CHECK(DRIVER(cuStreamCreate)(&bare.stream, CU_STREAM_NON_BLOCKING));
    CHECK(DRIVER(cuStreamBeginCapture)(bare.stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    stream(false, SEQUENCE);
    CHECK(DRIVER(cuStreamEndCapture)(bare.stream, &graph));
    CHECK(DRIVER(cuGraphInstantiateWithFlags)(&bare.sequence, graph, 0));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: cuda_overheads increment.ptx\n");
        return 2;
    }
    start_ours(argv[1]);
    start_bare();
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
