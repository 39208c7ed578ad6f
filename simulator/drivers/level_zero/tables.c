/* tables.c: the tables of entry points, which are all that the driver exports. */
#include "simulator/drivers/level_zero/later_api.h"

#include <level_zero/ze_ddi.h>
#include <level_zero/zes_ddi.h>
#include <level_zero/zet_ddi.h>

typedef void (*entry)(void);

static ze_result_t unsupported(void)
{
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

/* Tables only grow. A loader that is older than the headers has room for fewer entries than we
 * would write, and a newer one answers by itself for those that we leave out. */
static ze_result_t fill(ze_api_version_t version, void *table, const void *built, size_t size,
                        void (*extend)(ze_api_version_t version, void *table))
{
    ZE_REQUIRE(table, INVALID_NULL_POINTER);
    ZE_REQUIRE(ZE_MAJOR_VERSION(version) == 1 && version >= ZE_API_VERSION_CURRENT,
               UNSUPPORTED_VERSION);
    const entry *entries = built;
    for (size_t i = 0; i < size / sizeof(entry); i++)
        ((entry *)table)[i] = entries[i] ? entries[i] : (entry)unsupported;
    if (extend)
        extend(version, table);
    return ZE_RESULT_SUCCESS;
}

#define EXTENDED_TABLE(api, Name, name, extend, ...)                                \
    ze_result_t api##Get##Name##ProcAddrTable(ze_api_version_t version,             \
                                              api##_##name##_dditable_t *pDdiTable) \
    {                                                                               \
        static const api##_##name##_dditable_t built = {__VA_ARGS__};               \
        return fill(version, pDdiTable, &built, sizeof built, extend);              \
    }
#define TABLE(api, Name, name, ...) EXTENDED_TABLE(api, Name, name, NULL, __VA_ARGS__)

// clang-format off
EXTENDED_TABLE(ze, Global, global, ze_extend_global_table, .pfnInit = zeInit)

#define F(name) .pfn##name = zeDriver##name
TABLE(ze, Driver, driver, F(Get), F(GetApiVersion), F(GetProperties), F(GetExtensionProperties))
#undef F

#define F(name) .pfn##name = zeDevice##name
TABLE(ze, Device, device, F(Get), F(GetSubDevices), F(GetProperties), F(GetComputeProperties),
      F(GetModuleProperties), F(GetCommandQueueGroupProperties), F(GetMemoryProperties),
      F(GetMemoryAccessProperties), F(GetCacheProperties), F(GetImageProperties),
      F(GetExternalMemoryProperties), F(GetP2PProperties), F(CanAccessPeer), F(GetStatus),
      F(GetGlobalTimestamps))
#undef F

#define F(name) .pfn##name = zeContext##name
TABLE(ze, Context, context, F(Create), F(CreateEx), F(Destroy), F(GetStatus),
      F(MakeMemoryResident), F(EvictMemory))
#undef F

#define F(name) .pfn##name = zeCommandQueue##name
TABLE(ze, CommandQueue, command_queue, F(Create), F(Destroy), F(ExecuteCommandLists),
      F(Synchronize))
#undef F

#define F(name) .pfn##name = zeCommandList##name
EXTENDED_TABLE(ze, CommandList, command_list, ze_extend_command_list_table,
      F(Create), F(CreateImmediate), F(Destroy), F(Close), F(Reset),
      F(AppendWriteGlobalTimestamp), F(AppendBarrier), F(AppendMemoryRangesBarrier),
      F(AppendMemoryCopy), F(AppendMemoryFill), F(AppendMemoryCopyRegion),
      F(AppendMemoryCopyFromContext), F(AppendMemoryPrefetch), F(AppendMemAdvise),
      F(AppendSignalEvent), F(AppendWaitOnEvents), F(AppendEventReset),
      F(AppendQueryKernelTimestamps), F(AppendLaunchKernel), F(AppendLaunchCooperativeKernel))
#undef F

#define F(name) .pfn##name = zeFence##name
TABLE(ze, Fence, fence, F(Create), F(Destroy), F(HostSynchronize), F(QueryStatus), F(Reset))
#undef F

TABLE(ze, EventPool, event_pool, .pfnCreate = zeEventPoolCreate, .pfnDestroy = zeEventPoolDestroy)

#define F(name) .pfn##name = zeEvent##name
TABLE(ze, Event, event, F(Create), F(Destroy), F(HostSignal), F(HostSynchronize), F(QueryStatus),
      F(HostReset), F(QueryKernelTimestamp))
#undef F

#define F(name) .pfn##name = zeModule##name
TABLE(ze, Module, module, F(Create), F(Destroy), F(DynamicLink), F(GetNativeBinary),
      F(GetGlobalPointer), F(GetKernelNames), F(GetProperties))
#undef F

TABLE(ze, ModuleBuildLog, module_build_log, .pfnDestroy = zeModuleBuildLogDestroy,
      .pfnGetString = zeModuleBuildLogGetString)

#define F(name) .pfn##name = zeKernel##name
TABLE(ze, Kernel, kernel, F(Create), F(Destroy), F(SetCacheConfig), F(SetGroupSize),
      F(SuggestGroupSize), F(SuggestMaxCooperativeGroupCount), F(SetArgumentValue),
      F(SetIndirectAccess), F(GetIndirectAccess), F(GetProperties), F(GetName))
TABLE(ze, KernelExp, kernel_exp, F(SetGlobalOffsetExp))
#undef F

#define F(name) .pfn##name = zeMem##name
TABLE(ze, Mem, mem, F(AllocShared), F(AllocDevice), F(AllocHost), F(Free), F(FreeExt),
      F(GetAllocProperties), F(GetAddressRange))
#undef F

TABLE(ze, PhysicalMem, physical_mem, .pfnCreate = zePhysicalMemCreate,
      .pfnDestroy = zePhysicalMemDestroy)

#define F(name) .pfn##name = zeVirtualMem##name
TABLE(ze, VirtualMem, virtual_mem, F(Reserve), F(Free), F(QueryPageSize), F(Map), F(Unmap),
      F(SetAccessAttribute), F(GetAccessAttribute))
#undef F

/* The loader takes no driver that lacks one of these. */
#define NONE(api, Name, name) TABLE(api, Name, name, 0)
NONE(ze, DeviceExp, device_exp) NONE(ze, Image, image) NONE(ze, ImageExp, image_exp)
NONE(ze, EventExp, event_exp) NONE(ze, Sampler, sampler)
NONE(ze, FabricVertexExp, fabric_vertex_exp) NONE(ze, FabricEdgeExp, fabric_edge_exp)

NONE(zet, Device, device) NONE(zet, Context, context) NONE(zet, CommandList, command_list)
NONE(zet, Module, module) NONE(zet, Kernel, kernel) NONE(zet, MetricGroup, metric_group)
NONE(zet, MetricGroupExp, metric_group_exp) NONE(zet, Metric, metric)
NONE(zet, MetricStreamer, metric_streamer) NONE(zet, MetricQueryPool, metric_query_pool)
NONE(zet, MetricQuery, metric_query) NONE(zet, TracerExp, tracer_exp) NONE(zet, Debug, debug)

NONE(zes, Driver, driver) NONE(zes, Device, device) NONE(zes, Scheduler, scheduler)
NONE(zes, PerformanceFactor, performance_factor) NONE(zes, Power, power)
NONE(zes, Frequency, frequency) NONE(zes, Engine, engine) NONE(zes, Standby, standby)
NONE(zes, Firmware, firmware) NONE(zes, Memory, memory) NONE(zes, FabricPort, fabric_port)
NONE(zes, Temperature, temperature) NONE(zes, Psu, psu) NONE(zes, Fan, fan) NONE(zes, Led, led)
NONE(zes, Ras, ras) NONE(zes, Diagnostics, diagnostics)
    // clang-format on
