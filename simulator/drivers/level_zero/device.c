#include "simulator/drivers/level_zero/device.h"

#include "simulator/drivers/level_zero/later_api.h"
#include "support/numbers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TILES = 2,
    INTEL = 0x8086,
    DRIVER_VERSION = 0x01040000,
    TICK_NS = 10,
    GLOBAL_TIMESTAMP_BITS = 36,
    KERNEL_TIMESTAMP_BITS = 32,
    SEEDED_WRAP_NS = 100000000, /* with a seed, the timer wraps this soon after the start */
};

const ze_queue_group ze_queue_groups[ZE_GROUP_COUNT] = {
    [ZE_COMPUTE_GROUP] = {ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE |
                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
                              ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS,
                          128, 4},
    [ZE_COPY_GROUP] = {ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY, 4, 1},
};

static struct _ze_driver_handle_t {
    struct _ze_device_handle_t devices[US_MAX_DEVICES], tiles[US_MAX_DEVICES][TILES];
    ze_device_handle_t visible[US_MAX_DEVICES];
    uint32_t visible_count;
    bool has_tiles;
    uint64_t start_ns, first_tick;
} driver;

static const uint8_t driver_uuid[ZE_MAX_DRIVER_UUID_SIZE] = "understudy-ze-1";

static const char *const hints[US_FINDING_KIND_COUNT] = {
    [US_FINDING_INVALID_POINTER] =
        "allocate it with zeMemAllocDevice, zeMemAllocShared or zeMemAllocHost",
    [US_FINDING_HOST_ACCESS] =
        "copy the data with zeCommandListAppendMemoryCopy, or allocate it with zeMemAllocShared",
    [US_FINDING_PEER_ACCESS] = "ask zeDeviceCanAccessPeer, or copy the data to this device",
    [US_FINDING_COMMAND_RACE] =
        "signal an event from the first command for the second to wait on, or append a barrier",
};

/* The mask lists devices, in order. An entry that names a tile shows its whole device. */
static void apply_affinity_mask(uint32_t count)
{
    const char *mask = getenv("ZE_AFFINITY_MASK");
    for (uint32_t i = 0; i < count && !(mask && *mask); i++)
        driver.visible[driver.visible_count++] = &driver.devices[i];
    uint64_t shown = 0;
    for (; mask && *mask; mask += strcspn(mask, ","), mask += *mask == ',') {
        char *end = NULL;
        unsigned long index = strtoul(mask, &end, 10);
        if (end == mask || index >= count || shown >> index & 1)
            continue;
        shown |= UINT64_C(1) << index;
        driver.visible[driver.visible_count++] = &driver.devices[index];
    }
}

static void start(void)
{
    us_unit *const *units = NULL;
    uint32_t count = 0;
    if (!us_engine_start() || us_engine.enumerate(&units, &count) != UR_RESULT_SUCCESS)
        return;
    for (uint32_t i = 0; i < count; i++) {
        ze_device_handle_t device = &driver.devices[i];
        *device = (struct _ze_device_handle_t){
            {.kind = ZE_DEVICE}, units[i], us_describe_unit(units[i]), i, NULL};
        for (size_t tile = 0; tile < TILES; tile++) {
            driver.tiles[i][tile] = *device;
            driver.tiles[i][tile].parent = device;
        }
        /* Level Zero has no call to enable peer access: what is linked is reachable. */
        for (uint32_t peer = 0; peer < count; peer++)
            if (peer != i && ze_link(device, peer).access)
                us_engine.peers->set_access(units[i], units[peer], true);
    }
    const char *hierarchy = getenv("ZE_FLAT_DEVICE_HIERARCHY");
    driver.has_tiles = hierarchy && strcmp(hierarchy, "COMPOSITE") == 0;
    driver.start_ns = us_engine.clock(units[0]);
    if (us_option_number(US_OPTION_SEED, 0))
        driver.first_tick -= SEEDED_WRAP_NS / TICK_NS;
    us_engine_offer_hints(hints, "backend_level_zero");
    apply_affinity_mask(count);
    ze_lock_survives_fork();
}

ze_device_handle_t ze_device_of(uint32_t unit_index)
{
    return &driver.devices[unit_index];
}

us_link ze_link(ze_device_handle_t from, uint32_t to)
{
    return from->index == to ? (us_link){true, true}
                             : us_simulator_machine()->links[from->index][to];
}

uint64_t ze_global_timestamp(uint64_t nanoseconds)
{
    uint64_t ticks = (nanoseconds - driver.start_ns) / TICK_NS + driver.first_tick;
    return ticks & ((UINT64_C(1) << GLOBAL_TIMESTAMP_BITS) - 1);
}

uint64_t ze_kernel_timestamp(uint64_t nanoseconds)
{
    return ze_global_timestamp(nanoseconds) & ((UINT64_C(1) << KERNEL_TIMESTAMP_BITS) - 1);
}

ze_result_t zeInit(ze_init_flags_t flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    ZE_REQUIRE(!flags || flags & ZE_INIT_FLAG_GPU_ONLY, UNINITIALIZED);
    pthread_once(&once, start);
    return driver.start_ns ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t zeDriverGet(uint32_t *pCount, ze_driver_handle_t *phDrivers)
{
    ZE_REQUIRE(driver.start_ns, UNINITIALIZED);
    ZE_REQUIRE(pCount, INVALID_NULL_POINTER);
    if (ze_answer_count(pCount, phDrivers, 1))
        *phDrivers = &driver;
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_check_driver(ze_driver_handle_t handle)
{
    ZE_REQUIRE(handle, INVALID_NULL_HANDLE);
    ZE_REQUIRE(handle == &driver, INVALID_ARGUMENT);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetApiVersion(ze_driver_handle_t hDriver, ze_api_version_t *version)
{
    US_TRY(ze_check_driver(hDriver));
    ZE_REQUIRE(version, INVALID_NULL_POINTER);
    *version = ZE_API_VERSION_1_4;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetProperties(ze_driver_handle_t hDriver,
                                  ze_driver_properties_t *pDriverProperties)
{
    US_TRY(ze_check_driver(hDriver));
    ZE_REQUIRE(pDriverProperties, INVALID_NULL_POINTER);
    memcpy(pDriverProperties->uuid.id, driver_uuid, sizeof driver_uuid);
    pDriverProperties->driverVersion = DRIVER_VERSION;
    ze_driver_memory_free_ext_properties_t *frees = ze_find_extension(
        pDriverProperties->pNext, ZE_STRUCTURE_TYPE_DRIVER_MEMORY_FREE_EXT_PROPERTIES);
    if (frees)
        frees->freePolicies = ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE |
                              ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_DEFER_FREE;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionProperties(ze_driver_handle_t hDriver, uint32_t *pCount,
                                           ze_driver_extension_properties_t *pExtensionProperties)
{
    static const ze_driver_extension_properties_t extensions[] = {
        {ZE_GLOBAL_OFFSET_EXP_NAME, ZE_GLOBAL_OFFSET_EXP_VERSION_1_0},
        {ZE_MODULE_PROGRAM_EXP_NAME, ZE_MODULE_PROGRAM_EXP_VERSION_1_0},
        {ZE_COUNTER_BASED_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_APPEND_LISTS_NAME, ZE_MAKE_VERSION(1, 0)},
        {ZE_MEMORY_FREE_POLICIES_EXT_NAME, ZE_MEMORY_FREE_POLICIES_EXT_VERSION_1_0},
        {ZE_LINKONCE_ODR_EXT_NAME, ZE_LINKONCE_ODR_EXT_VERSION_1_0},
        {ZE_SUBGROUPS_EXT_NAME, ZE_SUBGROUP_EXT_VERSION_1_0},
    };
    US_TRY(ze_check_driver(hDriver));
    ZE_REQUIRE(pCount, INVALID_NULL_POINTER);
    for (uint32_t i = ze_answer_count(pCount, pExtensionProperties, US_COUNT(extensions)); i--;)
        pExtensionProperties[i] = extensions[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t hDriver, uint32_t *pCount, ze_device_handle_t *phDevices)
{
    US_TRY(ze_check_driver(hDriver));
    ZE_REQUIRE(pCount, INVALID_NULL_POINTER);
    for (uint32_t i = ze_answer_count(pCount, phDevices, driver.visible_count); i--;)
        phDevices[i] = driver.visible[i];
    return ZE_RESULT_SUCCESS;
}

#define ENTER_QUERY(device, answer) \
    ZE_ENTER(device, ZE_DEVICE);    \
    ZE_REQUIRE(answer, INVALID_NULL_POINTER)

/* Sets all of a structure of properties but its type and its chain. */
#define ANSWER(properties, ...) \
    (*(properties) =            \
         (__typeof__(*(properties))){(properties)->stype, (properties)->pNext, __VA_ARGS__})

ze_result_t zeDeviceGetSubDevices(ze_device_handle_t hDevice, uint32_t *pCount,
                                  ze_device_handle_t *phSubdevices)
{
    ENTER_QUERY(hDevice, pCount);
    uint32_t count = driver.has_tiles && !hDevice->parent ? TILES : 0;
    for (uint32_t i = ze_answer_count(pCount, phSubdevices, count); i--;)
        phSubdevices[i] = &driver.tiles[hDevice->index][i];
    return ZE_RESULT_SUCCESS;
}

static uint64_t share_of(ze_device_handle_t device, uint64_t whole)
{
    return device->parent ? us_max(whole / TILES, 1) : whole;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t hDevice,
                                  ze_device_properties_t *pDeviceProperties)
{
    ENTER_QUERY(hDevice, pDeviceProperties);
    const us_unit_info *info = hDevice->info;
    uint32_t tile = hDevice->parent ? (uint32_t)(hDevice - driver.tiles[hDevice->index]) : 0;
    bool in_hertz = pDeviceProperties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    ANSWER(pDeviceProperties, .type = ZE_DEVICE_TYPE_GPU,
           /* Programs for Level Zero often skip the devices of other vendors. */
           .vendorId = info->vendor_id ? info->vendor_id : INTEL, .deviceId = info->device_id,
           .flags = hDevice->parent ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0, .subdeviceId = tile,
           .coreClockRate = info->clock_mhz,
           .maxMemAllocSize =
               us_min(info->max_allocation_bytes, share_of(hDevice, info->memory_bytes)),
           .maxHardwareContexts = 1 << 16, .numThreadsPerEU = 8, .physicalEUSimdWidth = 8,
           .numEUsPerSubslice = 1, .numSubslicesPerSlice = share_of(hDevice, info->compute_units),
           .numSlices = 1, .timerResolution = in_hertz ? 1000000000 / TICK_NS : TICK_NS,
           .timestampValidBits = GLOBAL_TIMESTAMP_BITS,
           .kernelTimestampValidBits = KERNEL_TIMESTAMP_BITS);
    memcpy(pDeviceProperties->uuid.id, info->uuid, sizeof info->uuid);
    pDeviceProperties->uuid.id[0] ^= hDevice->parent ? tile + 1 : 0;
    memcpy(pDeviceProperties->name, info->name, sizeof info->name);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetComputeProperties(ze_device_handle_t hDevice,
                                         ze_device_compute_properties_t *pComputeProperties)
{
    ENTER_QUERY(hDevice, pComputeProperties);
    const us_unit_info *info = hDevice->info;
    ANSWER(pComputeProperties, .maxTotalGroupSize = info->max_group_items,
           .maxGroupSizeX = info->max_group_size[0], .maxGroupSizeY = info->max_group_size[1],
           .maxGroupSizeZ = info->max_group_size[2], .maxGroupCountX = UINT32_MAX,
           .maxGroupCountY = UINT32_MAX, .maxGroupCountZ = UINT32_MAX,
           .maxSharedLocalMemory = info->local_bytes);
    for (size_t i = 0; i < US_COUNT(info->sub_group_sizes) && info->sub_group_sizes[i]; i++)
        pComputeProperties->subGroupSizes[pComputeProperties->numSubGroupSizes++] =
            info->sub_group_sizes[i];
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetModuleProperties(ze_device_handle_t hDevice,
                                        ze_device_module_properties_t *pModuleProperties)
{
    ENTER_QUERY(hDevice, pModuleProperties);
    const us_unit_info *info = hDevice->info;
    ze_device_fp_flags_t ieee = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                                ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST |
                                ZE_DEVICE_FP_FLAG_ROUND_TO_ZERO | ZE_DEVICE_FP_FLAG_ROUND_TO_INF |
                                ZE_DEVICE_FP_FLAG_FMA | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;
    ANSWER(pModuleProperties, .spirvVersionSupported = ZE_MAKE_VERSION(1, 4),
           .flags = (info->fp16 ? ZE_DEVICE_MODULE_FLAG_FP16 : 0) |
                    (info->fp64 ? ZE_DEVICE_MODULE_FLAG_FP64 : 0) |
                    (info->atomic64 ? ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS : 0),
           .fp16flags = info->fp16 ? ieee : 0, .fp32flags = ieee,
           .fp64flags = info->fp64 ? ieee : 0, .maxArgumentsSize = US_ARGS_LIMIT,
           .printfBufferSize = 4 << 20);
    memcpy(pModuleProperties->nativeKernelSupported.id, driver_uuid, sizeof driver_uuid);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(
    ze_device_handle_t hDevice, uint32_t *pCount,
    ze_command_queue_group_properties_t *pCommandQueueGroupProperties)
{
    ENTER_QUERY(hDevice, pCount);
    for (uint32_t i = ze_answer_count(pCount, pCommandQueueGroupProperties, ZE_GROUP_COUNT); i--;)
        ANSWER(&pCommandQueueGroupProperties[i], ze_queue_groups[i].flags,
               ze_queue_groups[i].largest_pattern, ze_queue_groups[i].engines);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetMemoryProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                        ze_device_memory_properties_t *pMemProperties)
{
    ENTER_QUERY(hDevice, pCount);
    if (ze_answer_count(pCount, pMemProperties, 1))
        ANSWER(pMemProperties, .maxClockRate = hDevice->info->clock_mhz, .maxBusWidth = 64,
               .totalSize = share_of(hDevice, hDevice->info->memory_bytes), .name = "HBM");
    return ZE_RESULT_SUCCESS;
}

ze_result_t
zeDeviceGetMemoryAccessProperties(ze_device_handle_t hDevice,
                                  ze_device_memory_access_properties_t *pMemAccessProperties)
{
    ENTER_QUERY(hDevice, pMemAccessProperties);
    ze_memory_access_cap_flags_t all =
        ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC |
        ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
    ANSWER(pMemAccessProperties, all, all, all, all, .sharedSystemAllocCapabilities = 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCacheProperties(ze_device_handle_t hDevice, uint32_t *pCount,
                                       ze_device_cache_properties_t *pCacheProperties)
{
    ENTER_QUERY(hDevice, pCount);
    if (ze_answer_count(pCount, pCacheProperties, 1))
        ANSWER(pCacheProperties, .cacheSize = share_of(hDevice, hDevice->info->cache_bytes));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetImageProperties(ze_device_handle_t hDevice,
                                       ze_device_image_properties_t *pImageProperties)
{
    ENTER_QUERY(hDevice, pImageProperties);
    ANSWER(pImageProperties, .maxImageDims1D = 0); /* which says that there are no images */
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetExternalMemoryProperties(
    ze_device_handle_t hDevice, ze_device_external_memory_properties_t *pExternalMemoryProperties)
{
    ENTER_QUERY(hDevice, pExternalMemoryProperties);
    ANSWER(pExternalMemoryProperties, .memoryAllocationImportTypes = 0);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetP2PProperties(ze_device_handle_t hDevice, ze_device_handle_t hPeerDevice,
                                     ze_device_p2p_properties_t *pP2PProperties)
{
    ENTER_QUERY(hDevice, pP2PProperties);
    US_TRY(ze_check_handle(hPeerDevice, ZE_DEVICE));
    us_link link = ze_link(hDevice, hPeerDevice->index);
    ANSWER(pP2PProperties, (link.access ? ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS : 0) |
                               (link.atomics ? ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS : 0));
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t hDevice, ze_device_handle_t hPeerDevice,
                                  ze_bool_t *value)
{
    ENTER_QUERY(hDevice, value);
    US_TRY(ze_check_handle(hPeerDevice, ZE_DEVICE));
    *value = ze_link(hDevice, hPeerDevice->index).access;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetStatus(ze_device_handle_t hDevice)
{
    ZE_ENTER(hDevice, ZE_DEVICE);
    return us_engine_has_lost(hDevice->unit) ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetGlobalTimestamps(ze_device_handle_t hDevice, uint64_t *hostTimestamp,
                                        uint64_t *deviceTimestamp)
{
    ENTER_QUERY(hDevice, hostTimestamp && deviceTimestamp);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    *hostTimestamp = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    *deviceTimestamp = ze_global_timestamp(us_engine.clock(hDevice->unit));
    return ZE_RESULT_SUCCESS;
}
