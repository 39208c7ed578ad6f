/* driver.h: the calls that the backend makes of libcuda.so.1, and their errors.
 *
 * Threads: any call, from any thread, after us_cuda_open_driver. */
#pragma once
#include "backends/common/core.h"

#include <cuda.h>

/* cuda.h turns some of these names into their versioned forms, and those are looked up. */
// clang-format off
#define US_CUDA_CALLS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
    \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetUuid_v2) \
    X(cuDeviceGetPCIBusId) X(cuDeviceTotalMem) X(cuDeviceGetAttribute) \
    X(cuDeviceCanAccessPeer) X(cuDeviceGetP2PAttribute) \
    \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxGetCurrent) \
    X(cuCtxSetCurrent) X(cuCtxGetStreamPriorityRange) X(cuCtxEnablePeerAccess) \
    X(cuCtxDisablePeerAccess) \
    \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemAllocManaged) X(cuMemHostAlloc) X(cuMemFree) \
    X(cuMemFreeHost) X(cuPointerGetAttribute) X(cuMemPrefetchAsync_v2) X(cuMemAdvise_v2) \
    \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) \
    X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) \
    \
    X(cuMemcpyAsync) X(cuMemcpy3DAsync) X(cuMemsetD8Async) X(cuMemsetD16Async) \
    X(cuMemsetD32Async) X(cuMemsetD2D8Async) X(cuMemsetD2D16Async) X(cuMemsetD2D32Async) \
    \
    X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
    X(cuEventElapsedTime) X(cuStreamWriteValue32) \
    \
    X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
    X(cuModuleGetFunctionCount) X(cuModuleEnumerateFunctions) \
    X(cuLinkCreate) X(cuLinkAddData) X(cuLinkComplete) X(cuLinkDestroy) \
    X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernel) X(cuLaunchCooperativeKernel) \
    \
    X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddMemcpyNode) \
    X(cuGraphAddMemsetNode) X(cuGraphAddEmptyNode) X(cuGraphInstantiateWithFlags) \
    X(cuGraphExecDestroy) X(cuGraphLaunch)
// clang-format on

#define X(name) __typeof__(name) *name;
extern struct us_cuda_calls {
    US_CUDA_CALLS(X)
} us_cuda;
#undef X

/* Loads and initialises the driver. */
ur_result_t us_cuda_open_driver(void);

/* The one translation of the driver's errors. Records the call's name, and the error's. */
ur_result_t us_cuda_failure(CUresult error, const char *call);

static inline ur_result_t us_cuda_check(CUresult result, const char *call)
{
    return result == CUDA_SUCCESS ? UR_RESULT_SUCCESS : us_cuda_failure(result, call);
}

/* Makes a call, and gives a ur_result_t. */
#define US_CUDA(name, ...) us_cuda_check(us_cuda.name(__VA_ARGS__), #name)

static inline void *us_cuda_pointer(uint64_t handle_or_address)
{
    return (void *)(uintptr_t)handle_or_address;
}
