/* relay.cu: a program on the CUDA driver API, in which one GPU computes what another then reads.
 *
 *     understudy run --backend cuda --simulate-driver --devices 2 -- build/bin/relay
 *     understudy run --backend cuda --simulate-driver --devices 2 -- build/bin/relay --forget-wait
 *
 * The second command leaves out one cuStreamWaitEvent. Real GPUs often get away with that; here it
 * is reported on every run. This file is compiled twice: by nvcc -ptx, and as C for the host. */
enum { COUNT = 1024, BLOCK = 128, GRID = COUNT / BLOCK };

#ifdef __CUDACC__

extern "C" __global__ void produce(int *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = i;
}

extern "C" __global__ void consume(int *squares, const int *values)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    squares[i] = values[i] * values[i];
}

#else

#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    CUcontext context;
    CUstream stream;
    CUfunction kernel;
    CUdeviceptr memory;
} gpu;

#define CHECK(call) check(call, #call)
static void check(CUresult result, const char *call)
{
    const char *name = "";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorName(result, &name);
    fprintf(stderr, "relay: %s failed with %s\n", call, name);
    exit(1);
}

/* Leaves its context current. */
static gpu open_gpu(int ordinal, const char *kernel)
{
    gpu self;
    CUdevice device;
    CUmodule module;
    CHECK(cuDeviceGet(&device, ordinal));
    CHECK(cuDevicePrimaryCtxRetain(&self.context, device));
    CHECK(cuCtxSetCurrent(self.context));
    CHECK(cuStreamCreate(&self.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuModuleLoad(&module, RELAY_PTX));
    CHECK(cuModuleGetFunction(&self.kernel, module, kernel));
    CHECK(cuMemAlloc(&self.memory, COUNT * sizeof(int)));
    return self;
}

int main(int argc, char **argv)
{
    bool forget_wait = argc == 2 && !strcmp(argv[1], "--forget-wait");
    CHECK(cuInit(0));
    gpu second = open_gpu(1, "consume"), first = open_gpu(0, "produce");

    CUevent produced;
    void *output[] = {&first.memory};
    CHECK(cuEventCreate(&produced, CU_EVENT_DISABLE_TIMING));
    CHECK(cuLaunchKernel(first.kernel, GRID, 1, 1, BLOCK, 1, 1, 0, first.stream, output, 0));
    CHECK(cuEventRecord(produced, first.stream));

    void *both[] = {&second.memory, &first.memory};
    CHECK(cuCtxSetCurrent(second.context));
    CHECK(cuCtxEnablePeerAccess(first.context, 0));
    if (!forget_wait)
        CHECK(cuStreamWaitEvent(second.stream, produced, 0));
    CHECK(cuLaunchKernel(second.kernel, GRID, 1, 1, BLOCK, 1, 1, 0, second.stream, both, 0));

    int squares[COUNT], wrong = 0;
    CHECK(cuMemcpyDtoHAsync(squares, second.memory, sizeof squares, second.stream));
    CHECK(cuStreamSynchronize(second.stream));
    for (int i = 0; i < COUNT; i++)
        wrong += squares[i] != i * i;
    puts(wrong ? "WRONG" : "the result is right");
    return wrong != 0;
}

#endif
