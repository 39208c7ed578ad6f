#include "test/cuda_driver/probe/probe.h"

#include <pthread.h>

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
                                        CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY,
                                        CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT,
                                        CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT,
                                        CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
                                        CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS,
                                        CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR,
                                        CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1,
                                        CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH};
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

static void settings(void)
{
    CUsharedconfig banks;
    CUdevprop properties;
    size_t limit = 0;
    CALL(cuCtxSetSharedMemConfig(CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE));
    CALL(cuCtxGetSharedMemConfig(&banks));
    SHOW(banks);
    CALL(cuCtxResetPersistingL2Cache());
    CALL(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
    CALL(cuCtxGetLimit(&limit, CU_LIMIT_STACK_SIZE));
    SHOW(limit);
    CALL(cuDeviceGetProperties(&properties, device));
    SHOW(properties.maxThreadsDim[2] + properties.maxGridSize[1] + properties.SIMDWidth);
}

void probe_contexts(void)
{
    before_any_context();
    contexts();
    symbols();
    settings();
}

void probe_sticky_error(void)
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
