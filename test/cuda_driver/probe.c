/* probe.c: prints what the CUDA driver answers to many calls, right and wrong.
 *
 * hardware.txt is its output on NVIDIA's driver, and the simulated one must print the same. Nothing
 * that is printed depends on the model of the GPU, on addresses or on timing. */
#include <cuda.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 256, BYTES = COUNT * sizeof(uint32_t) };

static const char program[] =
    ".version 7.0\n.target sm_70\n.address_size 64\n"
    ".visible .global .align 4 .u32 table[4] = {1, 2, 3, 4};\n"
    ".extern .shared .align 16 .b8 dynamic[];\n"
    /* values[i] = values[i] * factor + term */
    ".visible .entry scale(.param .u64 values, .param .u16 factor, .param .u32 term) {\n"
    "  .reg .b32 %r<5>; .reg .b64 %a<3>;\n"
    "  ld.param.u64 %a0, [values]; ld.param.u16 %r0, [factor]; ld.param.u32 %r1, [term];\n"
    "  mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.x; mov.u32 %r4, %tid.x;\n"
    "  mad.lo.u32 %r2, %r2, %r3, %r4; mad.wide.u32 %a0, %r2, 4, %a0;\n"
    "  ld.u32 %r3, [%a0]; mad.lo.u32 %r3, %r3, %r0, %r1; st.u32 [%a0], %r3; ret;\n}\n"
    /* Reverses 64 values through dynamic shared memory. */
    ".visible .entry reverse(.param .u64 values) .reqntid 64, 1, 1 {\n"
    "  .reg .b32 %r<3>; .reg .b64 %a<4>;\n"
    "  ld.param.u64 %a0, [values]; mov.u32 %r0, %tid.x; mad.wide.u32 %a0, %r0, 4, %a0;\n"
    "  mov.u64 %a1, dynamic; mad.wide.u32 %a2, %r0, 4, %a1;\n"
    "  ld.u32 %r1, [%a0]; st.shared.u32 [%a2], %r1; bar.sync 0;\n"
    "  sub.u32 %r2, 63, %r0; mad.wide.u32 %a3, %r2, 4, %a1;\n"
    "  ld.shared.u32 %r1, [%a3]; st.u32 [%a0], %r1; ret;\n}\n"
    ".visible .entry fail() { trap; }\n";

static CUdevice device;
static CUcontext primary;
static CUmodule module;
static CUfunction scale;

static void show_result(const char *call, CUresult result)
{
    const char *name = "an unknown code";
    cuGetErrorName(result, &name);
    printf("%s: %s\n", call, name);
}

#define CALL(call) show_result(#call, call)
#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
/* A call that only prepares, and is printed only if it fails. */
#define DO(call)                        \
    do {                                \
        CUresult result = (call);       \
        if (result != CUDA_SUCCESS)     \
            show_result(#call, result); \
    } while (0)

static CUcontext current(void)
{
    CUcontext context = NULL;
    DO(cuCtxGetCurrent(&context));
    return context;
}

static uint32_t element(CUdeviceptr values, size_t index)
{
    uint32_t value = 0;
    DO(cuMemcpyDtoH(&value, values + index * sizeof value, sizeof value));
    return value;
}

static CUdeviceptr filled(uint32_t value)
{
    CUdeviceptr values = 0;
    DO(cuMemAlloc(&values, BYTES));
    DO(cuMemsetD32(values, value, COUNT));
    DO(cuCtxSynchronize());
    return values;
}

static CUresult launch_scale(CUstream stream, CUdeviceptr values, uint16_t factor, uint32_t term)
{
    void *parameters[] = {&values, &factor, &term};
    return cuLaunchKernel(scale, COUNT / 64, 1, 1, 64, 1, 1, 0, stream, parameters, NULL);
}

static void before_any_context(void)
{
    int number = 0;
    CUdeviceptr memory;
    CUcontext context;
    CUstream stream;
    CUevent event;
    const char *text = "";
    CALL(cuDriverGetVersion(&number));
    CALL(cuDeviceGetCount(&number));
    CALL(cuCtxGetCurrent(&context));
    CALL(cuMemAlloc(&memory, 4));
    CALL(cuInit(1));
    CALL(cuInit(0));
    CALL(cuGetErrorName((CUresult)12345, &text));
    SHOW(text == NULL);
    CALL(cuDeviceGetCount(NULL));
    CALL(cuDeviceGet(&device, 1000));
    CALL(cuDeviceGet(&device, 0));
    CALL(cuDeviceGetAttribute(&number, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 1000));
    CALL(cuDeviceGetAttribute(&number, (CUdevice_attribute)10000, device));
    const CUdevice_attribute fixed[] = {CU_DEVICE_ATTRIBUTE_WARP_SIZE,
                                        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                                        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                                        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
                                        CU_DEVICE_ATTRIBUTE_MAX_PITCH,
                                        CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING,
                                        CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
        DO(cuDeviceGetAttribute(&number, fixed[i], device));
        printf("attribute %d = %d\n", fixed[i], number);
    }
    CALL(cuDeviceCanAccessPeer(&number, device, device));
    SHOW(number);
    SHOW(current() == NULL);
    CALL(cuMemAlloc(&memory, 4));
    CALL(cuStreamCreate(&stream, 0));
    CALL(cuEventCreate(&event, 0));
    CALL(cuModuleLoadData(&module, program));
    CALL(cuStreamSynchronize(NULL));
    CALL(cuCtxSynchronize());
    CALL(cuCtxGetDevice(&number));
    CALL(cuCtxPopCurrent(&context));
    CALL(cuCtxPushCurrent(NULL));
    CALL(cuCtxSetCurrent(NULL));
    CALL(cuDevicePrimaryCtxRelease(device));
}

static void *on_a_new_thread(void *stream)
{
    CUdeviceptr memory;
    SHOW(current() == NULL);
    CALL(cuMemAlloc(&memory, 4));
    CALL(cuStreamSynchronize(stream));
    CALL(cuCtxPushCurrent(primary));
    SHOW(current() == primary);
    return NULL;
}

static void contexts(void)
{
    unsigned flags, version = 0;
    int active;
    CUcontext own, again, popped;
    CUdeviceptr memory;
    CUstream stream;
    DO(cuDevicePrimaryCtxGetState(device, &flags, &active));
    SHOW(active);
    CALL(cuDevicePrimaryCtxRetain(&primary, device));
    SHOW(current() == NULL);
    CALL(cuCtxGetApiVersion(primary, &version));
    SHOW(version);
    CALL(cuCtxSetCurrent(primary));
    CALL(cuDevicePrimaryCtxRelease(device));
    DO(cuDevicePrimaryCtxGetState(device, &flags, &active));
    SHOW(active);
    SHOW(current() == primary);
    CALL(cuMemAlloc(&memory, 4));
    CALL(cuDevicePrimaryCtxRetain(&again, device));
    SHOW(again == primary);
    CALL(cuStreamCreate(&stream, 0));

    pthread_t thread;
    pthread_create(&thread, NULL, on_a_new_thread, stream);
    pthread_join(thread, NULL);

    CALL(cuCtxCreate(&own, NULL, 0, device));
    SHOW(current() == own);
    CALL(cuCtxGetApiVersion(own, &version));
    SHOW(version);
    CALL(cuCtxEnablePeerAccess(own, 0));
    CALL(cuCtxDisablePeerAccess(primary));
    CUevent event;
    DO(cuEventCreate(&event, 0));
    CALL(cuEventRecord(event, stream));
    CALL(cuStreamWaitEvent(stream, event, 0));
    CALL(cuStreamGetCtx(stream, &again));
    SHOW(again == primary);
    CALL(cuCtxPushCurrent(primary));
    CALL(cuCtxPopCurrent(&popped));
    SHOW(popped == primary && current() == own);
    CALL(cuCtxSetCurrent(NULL));
    SHOW(current() == primary);
    CALL(cuCtxPushCurrent(own));
    CALL(cuCtxDestroy(own));
    SHOW(current() == primary);
    CALL(cuCtxDestroy(NULL));
    DO(cuStreamDestroy(stream));
}

static long long pointer_attribute(CUpointer_attribute attribute, CUdeviceptr pointer)
{
    long long value = 0;
    CUresult result = cuPointerGetAttribute(&value, attribute, pointer);
    return result == CUDA_SUCCESS ? value : -(long long)result;
}

static void memory(void)
{
    CUdeviceptr values, managed, base;
    uint32_t *pinned, plain[COUNT] = {0};
    size_t size;
    CALL(cuMemAlloc(&values, 0));
    CALL(cuMemAlloc(NULL, 4));
    CALL(cuMemAlloc(&values, (size_t)1 << 46));
    CALL(cuMemAllocManaged(&managed, 0, CU_MEM_ATTACH_GLOBAL));
    CALL(cuMemAllocManaged(&managed, 4, 0));
    CALL(cuMemAllocHost((void **)&pinned, 0));
    CALL(cuMemFree(0));
    CALL(cuMemFreeHost(NULL));
    CALL(cuMemFreeHost(plain));
    CALL(cuMemAllocPitch(&values, &size, 100, 3, 3));
    CALL(cuMemAllocPitch(&values, &size, 100, 3, 4));
    SHOW(size);
    DO(cuMemFree(values));

    values = filled(7);
    DO(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    DO(cuMemAllocHost((void **)&pinned, BYTES));
    SHOW(values % 256);
    CALL(cuMemGetAddressRange(&base, &size, values + 100));
    SHOW(base == values && size == BYTES);
    CALL(cuMemGetAddressRange(&base, &size, (uintptr_t)plain));
    const CUdeviceptr pointers[] = {values + 8, managed, (uintptr_t)pinned, (uintptr_t)plain};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++) {
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, pointers[i]) > 0);
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_CONTEXT, pointers[i]) == (intptr_t)primary);
    }
    CALL(cuMemHostGetDevicePointer(&base, pinned, 0));
    SHOW(base == (uintptr_t)pinned);
    CALL(cuMemHostGetDevicePointer(&base, plain, 0));

    CALL(cuMemcpyDtoH(plain, values, 0));
    CALL(cuMemcpyDtoH(plain, values + 4, BYTES));
    CALL(cuMemcpyHtoD(0, plain, 4));
    CALL(cuMemcpyHtoD((uintptr_t)plain, pinned, 4));
    CALL(cuMemsetD32(values + 2, 0, 1));
    CALL(cuMemsetD8(values, 0, BYTES + 1));
    CALL(cuMemsetD8((uintptr_t)plain, 0, 4));
    CALL(cuMemsetD16(values + 4, 0x102, 2));
    CALL(cuMemsetD2D8(values + 64, 16, 0xff, 2, 3));
    CALL(cuMemcpy(managed, values, BYTES));
    DO(cuCtxSynchronize());
    CALL(cuMemcpyDtoH(pinned, managed, BYTES));
    SHOW(pinned[0] + pinned[1]);
    SHOW(pinned[24]);
    CUDA_MEMCPY2D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = values,
                         .srcPitch = 16,
                         .srcY = 3,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = plain,
                         .dstXInBytes = 4,
                         .dstPitch = 8,
                         .WidthInBytes = 4,
                         .Height = 3};
    CALL(cuMemcpy2D(&box));
    printf("%x %x %x %x\n", plain[0], plain[1], plain[3], plain[5]);
    box.WidthInBytes = 12;
    CALL(cuMemcpy2D(&box));
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CALL(cuMemPrefetchAsync(managed, BYTES, here, 0, NULL));
    CALL(cuMemAdvise(managed, BYTES, CU_MEM_ADVISE_SET_READ_MOSTLY, here));
    CALL(cuMemAdvise(values, BYTES, CU_MEM_ADVISE_SET_READ_MOSTLY, here));

    CALL(cuMemHostRegister(plain, BYTES, 0));
    CALL(cuMemHostRegister(plain, BYTES, 0));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)plain));
    CALL(cuMemHostUnregister(plain));
    CALL(cuMemHostUnregister(plain));
    CALL(cuMemFree(values + 4));
    CALL(cuMemFree(values));
    CALL(cuMemFree(values));
    CALL(cuMemFree(managed));
    CALL(cuMemFreeHost(pinned));
}

static void modules(void)
{
    char log[512] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log};
    CALL(cuModuleLoad(&module, "/no/such/file.ptx"));
    CALL(cuModuleLoadData(&module, NULL));
    CALL(cuModuleLoadData(&module, "this is no image"));
    const char *bad = ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k( {";
    CALL(cuModuleLoadDataEx(&module, bad, 2, options, settings));
    SHOW(strlen(log) > 0);
    CALL(cuModuleLoadData(&module, program));
    CALL(cuModuleGetFunction(&scale, module, "absent"));
    CALL(cuModuleGetFunction(&scale, module, "scale"));
    unsigned count = 0;
    CALL(cuModuleGetFunctionCount(&count, module));
    SHOW(count);
    size_t offset = 0, size = 0;
    for (size_t i = 1; i < 4; i++) {
        CALL(cuFuncGetParamInfo(scale, i, &offset, &size));
        SHOW(offset * 100 + size);
    }
    CUdeviceptr table;
    CALL(cuModuleGetGlobal(&table, &size, module, "absent"));
    CALL(cuModuleGetGlobal(&table, &size, module, "table"));
    SHOW(size);
    SHOW(element(table, 2));

    CUlinkState linker;
    void *image;
    CUmodule linked;
    CALL(cuLinkCreate(0, NULL, NULL, &linker));
    CALL(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)bad, strlen(bad) + 1, "bad", 0, NULL,
                       NULL));
    DO(cuLinkDestroy(linker));
    DO(cuLinkCreate(0, NULL, NULL, &linker));
    CALL(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)program, sizeof program, "good", 0, NULL,
                       NULL));
    CALL(cuLinkComplete(linker, &image, &size));
    CALL(cuModuleLoadData(&linked, image));
    CALL(cuLinkDestroy(linker));
    CALL(cuModuleUnload(linked));
}

static void launches(void)
{
    CUdeviceptr values = filled(1);
    struct {
        CUdeviceptr values;
        uint16_t factor;
        uint32_t term;
    } block = {values, 3, 4};
    size_t size = sizeof block;
    void *parameters[] = {&block.values, &block.factor, &block.term};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &block, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, NULL, extra));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 4, 1, 1, 0, NULL, parameters, NULL));
    printf("%u %u %u\n", element(values, 0), element(values, 4), element(values, 8));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, parameters, extra));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 8, 1, 1, 0, NULL, NULL, NULL));
    CALL(cuLaunchKernel(NULL, 1, 1, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 0, 1, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 65536, 1, 8, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 0, 1, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchKernel(scale, 1, 1, 1, 64, 32, 1, 0, NULL, parameters, NULL));
    CALL(cuLaunchCooperativeKernel(scale, 1 << 20, 1, 1, 64, 1, 1, 0, NULL, parameters));

    CUfunction reverse;
    int number = 0;
    DO(cuModuleGetFunction(&reverse, module, "reverse"));
    CALL(cuFuncGetAttribute(&number, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, reverse));
    SHOW(number);
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 32, 1, 1, 256, NULL, parameters, NULL));
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 64, 1, 1, 50000, NULL, parameters, NULL));
    CALL(cuFuncSetAttribute(reverse, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 24));
    CALL(cuFuncSetAttribute(reverse, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50000));
    CALL(cuLaunchKernel(reverse, 1, 1, 1, 64, 1, 1, 50000, NULL, parameters, NULL));
    SHOW(element(values, 63));
    CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor(&number, scale, 128, 0));
    SHOW(number > 0);
    DO(cuMemFree(values));
}

static void wait_for_the_test(void *semaphore)
{
    sem_wait(semaphore);
}

static void double_first(void *values)
{
    *(uint32_t *)values *= 2;
}

static void streams_and_events(void)
{
    CUstream blocking, apart;
    CUevent start, end, untimed;
    float milliseconds = -1;
    CALL(cuStreamCreate(&blocking, 77));
    CALL(cuEventCreate(&start, 77));
    CALL(cuStreamDestroy(NULL));
    CALL(cuEventQuery(NULL));
    DO(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    DO(cuStreamCreateWithPriority(&apart, CU_STREAM_NON_BLOCKING, 1000));
    int priority = -1;
    CALL(cuStreamGetPriority(apart, &priority));
    SHOW(priority);
    DO(cuEventCreate(&start, CU_EVENT_DEFAULT));
    DO(cuEventCreate(&end, CU_EVENT_DEFAULT));
    DO(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    CALL(cuEventQuery(start));
    CALL(cuEventSynchronize(start));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    CALL(cuStreamQuery(blocking));

    /* The default stream comes after blocking streams, and they after it. */
    CUdeviceptr values = filled(1);
    sem_t go;
    sem_init(&go, 0, 0);
    DO(launch_scale(blocking, values, 1, 0));
    DO(cuEventRecord(start, blocking));
    DO(cuStreamSynchronize(blocking));
    CALL(cuLaunchHostFunc(blocking, wait_for_the_test, &go));
    DO(launch_scale(blocking, values, 2, 0));
    DO(launch_scale(NULL, values, 1, 3));
    DO(launch_scale(CU_STREAM_PER_THREAD, values, 10, 0));
    DO(cuEventRecord(end, NULL));
    DO(cuEventRecord(untimed, NULL));
    CALL(cuStreamQuery(blocking));
    CALL(cuStreamQuery(NULL));
    CALL(cuEventQuery(end));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    CALL(cuStreamSynchronize(apart));
    CALL(cuStreamWaitEvent(apart, untimed, 0));
    DO(launch_scale(apart, values, 1, 1));
    sem_post(&go);
    CALL(cuStreamSynchronize(apart));
    CALL(cuEventQuery(end));
    CALL(cuStreamQuery(blocking));
    CALL(cuEventElapsedTime(&milliseconds, start, end));
    SHOW(milliseconds >= 0);
    CALL(cuEventElapsedTime(&milliseconds, start, untimed));
    SHOW(element(values, 0));

    /* Pageable memory is the program's again when a copy returns; pinned memory is not. */
    uint32_t plain = 5, *pinned;
    DO(cuMemAllocHost((void **)&pinned, 4));
    CALL(cuMemcpyHtoDAsync(values, &plain, 4, apart));
    plain = 0;
    DO(cuMemcpyDtoHAsync(pinned, values, 4, apart));
    DO(cuLaunchHostFunc(apart, double_first, pinned));
    DO(cuMemcpyHtoDAsync(values, pinned, 4, apart));
    CALL(cuMemcpyDtoHAsync(&plain, values, 4, apart));
    SHOW(plain);

    DO(launch_scale(blocking, values, 1, 1));
    CALL(cuStreamDestroy(blocking));
    SHOW(element(values, 0));
    DO(launch_scale(apart, values, 1, 1));
    CALL(cuMemFree(values));
    DO(cuMemFreeHost(pinned));
    DO(cuStreamDestroy(apart));
    DO(cuEventDestroy(start));
    DO(cuEventDestroy(end));
    DO(cuEventDestroy(untimed));
}

static void built_graph(CUstream stream, CUdeviceptr values)
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode set, kernel, empty;
    uint16_t factor = 2;
    uint32_t term = 1;
    void *parameters[] = {&values, &factor, &term};
    CUDA_MEMSET_NODE_PARAMS fill = {
        .dst = values, .value = 10, .elementSize = 4, .width = 1, .height = 1};
    CUDA_KERNEL_NODE_PARAMS launch = {scale, 1, 1, 1, 2, 1, 1, .kernelParams = parameters};
    CALL(cuGraphCreate(&graph, 1));
    CALL(cuGraphCreate(&graph, 0));
    CALL(cuGraphAddKernelNode(&kernel, graph, NULL, 0, &launch));
    CALL(cuGraphAddMemsetNode(&set, graph, NULL, 0, &fill, primary));
    CALL(cuGraphAddDependencies(graph, &set, &kernel, NULL, 1));
    CALL(cuGraphAddDependencies(graph, &set, &kernel, NULL, 1));
    CALL(cuGraphAddEmptyNode(&empty, graph, (CUgraphNode[]){set, set}, 2));
    CALL(cuGraphAddEmptyNode(&empty, graph, &kernel, 1));
    term = 100;
    CALL(cuGraphInstantiate(&exec, graph, 0));
    CALL(cuGraphLaunch(exec, stream));
    CALL(cuGraphExecKernelNodeSetParams(exec, kernel, &launch));
    CALL(cuGraphLaunch(exec, stream));
    CALL(cuGraphExecDestroy(exec));
    DO(cuStreamSynchronize(stream));
    printf("%u %u\n", element(values, 0), element(values, 1));
    CALL(cuGraphAddDependencies(graph, &empty, &set, NULL, 1));
    CALL(cuGraphInstantiate(&exec, graph, 0));
    CALL(cuGraphDestroy(graph));
}

static void captured_graph(CUstream stream, CUdeviceptr values)
{
    CUstream side;
    CUevent event;
    CUgraph graph;
    CUgraphExec exec;
    CUstreamCaptureStatus status;
    size_t count = 0;
    DO(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    DO(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CALL(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamEndCapture(stream, &graph));
    CALL(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(cuMemsetD32Async(values, 3, COUNT, stream));
    DO(cuEventRecord(event, stream));
    DO(cuStreamWaitEvent(side, event, 0));
    CALL(cuStreamIsCapturing(side, &status));
    SHOW(status);
    DO(launch_scale(side, values, 5, 0));
    DO(cuEventRecord(event, side));
    DO(cuStreamWaitEvent(stream, event, 0));
    DO(launch_scale(stream, values, 1, 2));
    CALL(cuStreamEndCapture(stream, &graph));
    CALL(cuGraphGetNodes(graph, NULL, &count));
    SHOW(count);
    SHOW(element(values, 9));
    DO(cuGraphInstantiate(&exec, graph, 0));
    DO(cuGraphDestroy(graph));
    CALL(cuGraphLaunch(exec, NULL));
    SHOW(element(values, 9));
    DO(cuGraphExecDestroy(exec));

    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CALL(cuStreamSynchronize(stream));
    CALL(launch_scale(stream, values, 1, 1));
    CALL(cuStreamEndCapture(stream, &graph));
    SHOW(graph == NULL);

    DO(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    DO(cuEventRecord(event, stream));
    DO(cuStreamWaitEvent(side, event, 0));
    DO(launch_scale(side, values, 1, 1));
    CALL(cuStreamEndCapture(stream, &graph));
}

static void pools(CUstream stream)
{
    CUmemoryPool pool;
    CUdeviceptr values;
    cuuint64_t used = 0;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CALL(cuDeviceGetDefaultMemPool(&pool, device));
    CALL(cuMemPoolDestroy(pool));
    CALL(cuMemAllocAsync(&values, 0, stream));
    SHOW(values);
    CALL(cuMemPoolCreate(&pool, &properties));
    CALL(cuMemAllocFromPoolAsync(&values, BYTES, pool, stream));
    DO(cuMemsetD32Async(values, 1, COUNT, stream));
    DO(launch_scale(stream, values, 2, 2));
    CALL(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    SHOW(used);
    CALL(cuMemFreeAsync(values, stream));
    DO(cuStreamSynchronize(stream));
    DO(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    SHOW(used);
    CALL(cuMemPoolTrimTo(pool, 0));
    CALL(cuMemPoolDestroy(pool));
}

static void virtual_memory(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr start;
    size_t page = 0;
    CALL(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SHOW(page);
    CALL(cuMemCreate(&physical, 4096, &properties, 0));
    CALL(cuMemCreate(&physical, 2 * page, &properties, 0));
    CALL(cuMemAddressReserve(&start, 100, 0, 0, 0));
    CALL(cuMemAddressReserve(&start, 4 * page, 0, 0, 0));
    CALL(cuMemSetAccess(start, page, &access, 1));
    CALL(cuMemMap(start, page, page, physical, 0));
    cuMemUnmap(start, page);
    CALL(cuMemMap(start, 2 * page, 0, physical, 0));
    CALL(cuMemMap(start, 2 * page, 0, physical, 0));
    CALL(cuMemSetAccess(start, 2 * page, &access, 1));
    CALL(cuMemsetD32(start + page, 44, 4));
    DO(cuCtxSynchronize());
    CALL(cuMemUnmap(start, 2 * page));
    CALL(cuMemMap(start + 2 * page, 2 * page, 0, physical, 0));
    CALL(cuMemRelease(physical));
    DO(cuMemSetAccess(start + 2 * page, 2 * page, &access, 1));
    SHOW(element(start + 3 * page, 1));
    CALL(cuMemUnmap(start + 2 * page, 2 * page));
    CALL(cuMemAddressFree(start, page));
    CALL(cuMemAddressFree(start, 4 * page));
}

static void symbols(void)
{
    void *address = NULL;
    CUdriverProcAddressQueryResult status;
    CALL(cuGetProcAddress("cuNoSuchCall", &address, CUDA_VERSION, 0, &status));
    SHOW(status);
    CALL(cuGetProcAddress("cuMemAllocAsync", &address, 10000, 0, &status));
    SHOW(status);
    CALL(cuGetProcAddress("cuCtxCreate", &address, 11000, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                          &status));
    CUcontext old = NULL;
    CALL(((CUresult (*)(CUcontext *, unsigned, CUdevice))address)(&old, 0, device));
    SHOW(current() == old);
    DO(cuCtxDestroy(old));
    CALL(cuGetProcAddress("cuStreamBeginCapture", &address, 12000,
                          CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, &status));
    CALL(((__typeof__(&cuStreamBeginCapture))address)(NULL, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUgraph graph;
    CALL(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
    DO(cuGraphDestroy(graph));
}

static void sticky_error(void)
{
    CUfunction fail;
    CUdeviceptr values;
    CUstream stream;
    CUevent event;
    DO(cuEventCreate(&event, 0));
    DO(cuModuleGetFunction(&fail, module, "fail"));
    CALL(cuLaunchKernel(fail, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CALL(cuCtxSynchronize());
    CALL(cuCtxSynchronize());
    CALL(cuMemAlloc(&values, 4));
    CALL(cuStreamCreate(&stream, 0));
    CALL(cuEventRecord(event, NULL));
    CALL(cuEventQuery(event));
    CALL(cuLaunchKernel(fail, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
    CALL(cuModuleUnload(module));
    SHOW(current() == primary);
    CALL(cuDevicePrimaryCtxRelease(device));
}

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    before_any_context();
    contexts();
    memory();
    modules();
    launches();
    streams_and_events();
    CUstream stream;
    DO(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUdeviceptr values = filled(1);
    built_graph(stream, values);
    pools(stream);
    virtual_memory();
    symbols();
    captured_graph(stream, values);
    sticky_error();
    return 0;
}
