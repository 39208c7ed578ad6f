#include "backends/level_zero/device.h"

#include "support/clock.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of drivers, devices, queue groups, memories and caches; any more are left out. */
enum { MOST = 64, INTEL = 0x8086 };

us_ze_platform us_ze;

static ur_result_t read_queue_groups(us_unit *unit)
{
    ze_command_queue_group_properties_t groups[MOST];
    uint32_t count = MOST;
    for (size_t i = 0; i < MOST; i++)
        groups[i] = (ze_command_queue_group_properties_t){
            .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    US_TRY(ZE(DeviceGetCommandQueueGroupProperties, unit->device, &count, groups));
    for (uint32_t i = count; i--;) {
        ze_command_queue_group_property_flags_t flags = groups[i].flags;
        us_ze_queue_group group = {i, groups[i].numQueues, groups[i].maxMemoryFillPatternSize,
                                   flags &
                                       ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS};
        if (flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            unit->groups[US_ZE_COMPUTE] = group;
        else if (flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY)
            unit->groups[US_ZE_COPY] = group;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t read_memories(us_unit *unit)
{
    ze_device_memory_properties_t memories[MOST];
    ze_device_cache_properties_t caches[MOST];
    uint32_t memory_count = MOST, cache_count = MOST;
    for (size_t i = 0; i < MOST; i++) {
        memories[i] =
            (ze_device_memory_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES};
        caches[i] =
            (ze_device_cache_properties_t){.stype = ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES};
    }
    US_TRY(ZE(DeviceGetMemoryProperties, unit->device, &memory_count, memories));
    US_TRY(ZE(DeviceGetCacheProperties, unit->device, &cache_count, caches));
    for (uint32_t i = 0; i < memory_count; i++)
        unit->info.memory_bytes += memories[i].totalSize;
    for (uint32_t i = 0; i < cache_count; i++)
        unit->info.cache_bytes = us_max(unit->info.cache_bytes, caches[i].cacheSize);
    unit->info.cache_line_bytes = 64; /* that of Intel's GPUs; API 1.4 has no query */
    return UR_RESULT_SUCCESS;
}

static ur_result_t read_kernel_limits(us_unit *unit)
{
    ze_device_compute_properties_t compute = {.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    ze_device_module_properties_t module = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
    US_TRY(ZE(DeviceGetComputeProperties, unit->device, &compute));
    US_TRY(ZE(DeviceGetModuleProperties, unit->device, &module));
    us_unit_info *info = &unit->info;
    info->local_bytes = compute.maxSharedLocalMemory;
    info->max_group_items = compute.maxTotalGroupSize;
    memcpy(info->max_group_size,
           (uint32_t[]){compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ},
           sizeof info->max_group_size);
    memcpy(unit->max_group_count,
           (uint32_t[]){compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ},
           sizeof unit->max_group_count);
    for (size_t i = 0; i < us_min(compute.numSubGroupSizes, US_COUNT(info->sub_group_sizes)); i++)
        info->sub_group_sizes[i] = compute.subGroupSizes[i];
    info->fp16 = module.flags & ZE_DEVICE_MODULE_FLAG_FP16;
    info->fp64 = module.flags & ZE_DEVICE_MODULE_FLAG_FP64;
    info->atomic64 = module.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    unit->native_format = module.nativeKernelSupported;
    return UR_RESULT_SUCCESS;
}

static ur_result_t read_identity(const us_ze_platform *platform, us_unit *unit)
{
    /* Only with this type is the timer's resolution exact, in cycles per second. */
    ze_device_properties_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
    US_TRY(ZE(DeviceGetProperties, unit->device, &device));
    us_unit_info *info = &unit->info;
    uint32_t version = platform->properties.driverVersion;
    (void)snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, device.name);
    if (device.vendorId == INTEL)
        strcpy(info->vendor, "Intel(R) Corporation");
    else
        (void)snprintf(info->vendor, sizeof info->vendor, "0x%04x", device.vendorId);
    (void)snprintf(info->driver_version, sizeof info->driver_version, "%u.%u.%u", version >> 24,
                   version >> 16 & 0xff, version & 0xffff);
    memcpy(info->uuid, device.uuid.id, sizeof info->uuid);
    info->vendor_id = device.vendorId;
    info->device_id = device.deviceId;
    info->type = device.type == ZE_DEVICE_TYPE_GPU ? UR_DEVICE_TYPE_GPU : UR_DEVICE_TYPE_ALL;
    info->compute_units = device.numSlices * device.numSubslicesPerSlice * device.numEUsPerSubslice;
    info->clock_mhz = device.coreClockRate;
    info->max_allocation_bytes = device.maxMemAllocSize;
    unit->timer = (us_ze_timer){.hertz = us_max(device.timerResolution, 1),
                                .global_bits = device.timestampValidBits,
                                .kernel_bits = device.kernelTimestampValidBits};

    ze_pci_ext_properties_t pci = {.stype = ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES};
    if (platform->has_pci_properties &&
        ze.DevicePciGetPropertiesExt(unit->device, &pci) == ZE_RESULT_SUCCESS)
        (void)snprintf(info->pci_address, sizeof info->pci_address, "%04x:%02x:%02x.%x",
                       pci.address.domain & 0xffff, pci.address.bus & 0xff,
                       pci.address.device & 0xff, pci.address.function & 0xf);
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe(const us_ze_platform *platform, us_unit *unit)
{
    US_TRY(read_identity(platform, unit));
    US_TRY(read_kernel_limits(unit));
    US_TRY(read_memories(unit));
    US_TRY(read_queue_groups(unit));
    /* What a kernel may do is read from one unit of a target, so their limits must agree. */
    const us_unit_info *info = &unit->info;
    (void)snprintf(unit->info.target, sizeof info->target, "ze_%04x_%04x_%u_%u", info->vendor_id,
                   info->device_id, info->max_group_items, info->sub_group_sizes[0]);
    return UR_RESULT_SUCCESS;
}

static void free_units(us_unit **units, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        free_units(units[i]->parts, units[i]->part_count);
        free(units[i]);
    }
    free((void *)units);
}

static ur_result_t list_devices(const us_ze_platform *platform, const us_unit *parent,
                                uint32_t *count, ze_device_handle_t *devices)
{
    return parent ? ZE(DeviceGetSubDevices, parent->device, count, devices)
                  : ZE(DeviceGet, platform->driver, count, devices);
}

/* The GPUs of the driver, or the parts of `parent`. The caller frees them, also on failure. */
static ur_result_t add_units(const us_ze_platform *platform, us_unit *parent, us_unit ***units,
                             uint32_t *count)
{
    ze_device_handle_t devices[MOST];
    uint32_t found = 0;
    US_TRY(list_devices(platform, parent, &found, NULL));
    found = (uint32_t)us_min(found, MOST);
    if (found)
        US_TRY(list_devices(platform, parent, &found, devices));
    if (found && !(*units = (us_unit **)calloc(found, sizeof **units)))
        return us_core_no_memory("the devices");
    for (uint32_t i = 0; i < found; i++) {
        us_unit *unit = calloc(1, sizeof *unit);
        if (!unit)
            return us_core_no_memory("the devices");
        (*units)[(*count)++] = unit;
        unit->device = devices[i];
        unit->root = parent ? parent->root : unit;
        pthread_mutex_init(&unit->lock, NULL);
        US_TRY(describe(platform, unit));
        if (unit->info.type == UR_DEVICE_TYPE_GPU && unit->groups[US_ZE_COMPUTE].queue_count)
            US_TRY(add_units(platform, unit, &unit->parts, &unit->part_count));
        else
            free((*units)[--*count]);
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t read_extensions(us_ze_platform *platform)
{
    uint32_t count = 0;
    US_TRY(ZE(DriverGetExtensionProperties, platform->driver, &count, NULL));
    ze_driver_extension_properties_t *all = calloc(count + 1, sizeof *all);
    if (!all)
        return us_core_no_memory("the devices");
    ur_result_t result = ZE(DriverGetExtensionProperties, platform->driver, &count, all);
    for (uint32_t i = 0; i < count; i++) {
        platform->has_global_offset |= strcmp(all[i].name, ZE_GLOBAL_OFFSET_EXP_NAME) == 0;
        platform->has_linking |= strcmp(all[i].name, ZE_MODULE_PROGRAM_EXP_NAME) == 0;
        platform->has_pci_properties |= strcmp(all[i].name, ZE_PCI_PROPERTIES_EXT_NAME) == 0;
    }
    free(all);
    return result;
}

static ur_result_t read_driver(us_ze_platform *platform)
{
    ze_api_version_t version = 0;
    US_TRY(ZE(DriverGetApiVersion, platform->driver, &version));
    if (version < ZE_API_VERSION_1_2)
        return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_VERSION, 0,
                             "the Level Zero driver has API %u.%u, and 1.2 is needed",
                             ZE_MAJOR_VERSION(version), ZE_MINOR_VERSION(version));
    platform->properties.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES;
    US_TRY(ZE(DriverGetProperties, platform->driver, &platform->properties));
    US_TRY(read_extensions(platform));
    return add_units(platform, NULL, &platform->units, &platform->unit_count);
}

static uint64_t compute_units_of(const us_ze_platform *platform)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < platform->unit_count; i++)
        sum += us_max(platform->units[i]->info.compute_units, 1);
    return sum;
}

ur_result_t us_ze_discover(void)
{
    ze_driver_handle_t drivers[MOST];
    uint32_t count = 0;
    US_TRY(ZE(DriverGet, &count, NULL));
    count = (uint32_t)us_min(count, MOST);
    if (count)
        US_TRY(ZE(DriverGet, &count, drivers));
    ur_result_t failure = UR_RESULT_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        us_ze_platform platform = {.driver = drivers[i]};
        ur_result_t result = read_driver(&platform);
        bool is_best =
            result == UR_RESULT_SUCCESS && compute_units_of(&platform) > compute_units_of(&us_ze);
        us_ze_platform loser = is_best ? us_ze : platform;
        us_ze = is_best ? platform : us_ze;
        free_units(loser.units, loser.unit_count);
        failure = result == UR_RESULT_SUCCESS ? failure : result;
    }
    if (us_ze.unit_count)
        return UR_RESULT_SUCCESS;
    US_TRY(failure);
    return us_core->fail(UR_RESULT_ERROR_DEVICE_NOT_FOUND, 0, "no Level Zero driver has a GPU%s",
                         getenv("ZE_AFFINITY_MASK") ? " that ZE_AFFINITY_MASK allows" : "");
}

static ur_result_t create_context(void)
{
    us_ze.is_fully_linked = true;
    for (uint32_t from = 0; from < us_ze.unit_count; from++)
        for (uint32_t to = 0; to < us_ze.unit_count; to++)
            us_ze.is_fully_linked &= us_ze_link(us_ze.units[from], us_ze.units[to]).access;
    return ZE(ContextCreate, us_ze.driver,
              &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &us_ze.context);
}

ur_result_t us_ze_open(us_unit *unit)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    (void)unit;
    pthread_mutex_lock(&lock);
    ur_result_t result = us_ze.context ? UR_RESULT_SUCCESS : create_context();
    pthread_mutex_unlock(&lock);
    return result;
}

static us_unit *find(us_unit *const *units, uint32_t count, ze_device_handle_t device)
{
    us_unit *found = NULL;
    for (uint32_t i = 0; i < count && !found; i++)
        found = units[i]->device == device ? units[i]
                                           : find(units[i]->parts, units[i]->part_count, device);
    return found;
}

us_unit *us_ze_unit_of(ze_device_handle_t device)
{
    return find(us_ze.units, us_ze.unit_count, device);
}

us_link us_ze_link(us_unit *from, us_unit *to)
{
    ze_device_p2p_properties_t link = {.stype = ZE_STRUCTURE_TYPE_DEVICE_P2P_PROPERTIES};
    if (from == to)
        return (us_link){true, true};
    if (ze.DeviceGetP2PProperties(from->device, to->device, &link) != ZE_RESULT_SUCCESS)
        link.flags = 0;
    return (us_link){from->root == to->root || link.flags & ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS,
                     link.flags & ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS};
}

uint64_t us_ze_clock(us_unit *unit)
{
    uint64_t host = 0, device = 0;
    pthread_mutex_lock(&unit->lock);
    us_ze_timer *timer = &unit->timer;
    uint64_t now = us_nanoseconds();
    uint64_t ns = ze.DeviceGetGlobalTimestamps(unit->device, &host, &device) == ZE_RESULT_SUCCESS
                      ? us_ze_timer_read(timer, device, now)
                      : us_ze_timer_ns(timer, us_ze_timer_estimate(timer, now));
    pthread_mutex_unlock(&unit->lock);
    return ns;
}
