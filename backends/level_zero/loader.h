/* loader.h: the Level Zero loader, opened at run time, and its errors.
 *
 * Threads: us_ze_load once, before all else; then any call from any thread. */
#pragma once
#include "backends/common/core.h"

#include <level_zero/ze_api.h>

// clang-format off
#define US_ZE_FUNCTIONS(X) \
    X(Init) X(DriverGet) X(DriverGetApiVersion) X(DriverGetProperties) \
    X(DriverGetExtensionProperties) \
    X(DeviceGet) X(DeviceGetSubDevices) X(DeviceGetProperties) X(DeviceGetComputeProperties) \
    X(DeviceGetModuleProperties) X(DeviceGetCommandQueueGroupProperties) \
    X(DeviceGetMemoryProperties) X(DeviceGetCacheProperties) X(DeviceGetP2PProperties) \
    X(DeviceGetGlobalTimestamps) X(DevicePciGetPropertiesExt) \
    X(ContextCreate) X(ContextMakeMemoryResident) \
    X(CommandQueueCreate) X(CommandQueueDestroy) X(CommandQueueExecuteCommandLists) \
    X(FenceCreate) X(FenceDestroy) X(FenceHostSynchronize) X(FenceReset) \
    X(CommandListCreate) X(CommandListCreateImmediate) X(CommandListDestroy) X(CommandListClose) \
    X(CommandListAppendBarrier) X(CommandListAppendWaitOnEvents) X(CommandListAppendMemoryCopy) \
    X(CommandListAppendMemoryCopyRegion) X(CommandListAppendMemoryFill) \
    X(CommandListAppendMemoryPrefetch) X(CommandListAppendMemAdvise) \
    X(CommandListAppendLaunchKernel) X(CommandListAppendLaunchCooperativeKernel) \
    X(EventPoolCreate) X(EventPoolDestroy) \
    X(EventCreate) X(EventDestroy) X(EventHostSignal) X(EventHostReset) \
    X(EventHostSynchronize) X(EventQueryStatus) X(EventQueryKernelTimestamp) \
    X(MemAllocHost) X(MemAllocDevice) X(MemAllocShared) X(MemFree) X(MemGetAllocProperties) \
    X(MemGetAddressRange) \
    X(VirtualMemQueryPageSize) X(VirtualMemReserve) X(VirtualMemFree) X(VirtualMemMap) \
    X(VirtualMemUnmap) X(VirtualMemSetAccessAttribute) X(PhysicalMemCreate) X(PhysicalMemDestroy) \
    X(ModuleCreate) X(ModuleDestroy) X(ModuleDynamicLink) X(ModuleGetProperties) \
    X(ModuleGetNativeBinary) X(ModuleGetGlobalPointer) X(ModuleGetKernelNames) \
    X(ModuleBuildLogGetString) X(ModuleBuildLogDestroy) \
    X(KernelCreate) X(KernelDestroy) X(KernelGetProperties) X(KernelGetName) \
    X(KernelSetArgumentValue) X(KernelSetGroupSize) X(KernelSetGlobalOffsetExp) \
    X(KernelSetIndirectAccess) X(KernelSuggestGroupSize) X(KernelSuggestMaxCooperativeGroupCount)
// clang-format on

typedef struct {
#define X(name) __typeof__(&ze##name) name;
    US_ZE_FUNCTIONS(X)
#undef X
} us_ze_functions;

extern us_ze_functions ze;

ur_result_t us_ze_load(void);

/* Records the call and its code as the cause, and returns the nearest result of ours. */
ur_result_t us_ze_fail(const char *call, ze_result_t code);

static inline ur_result_t us_ze_check(const char *call, ze_result_t code)
{
    return code == ZE_RESULT_SUCCESS ? UR_RESULT_SUCCESS : us_ze_fail(call, code);
}

/* ZE(EventCreate, ...) calls zeEventCreate, and gives a ur_result_t. */
#define ZE(name, ...) us_ze_check("ze" #name, ze.name(__VA_ARGS__))
