#include "runtime/devices/device.h"

#include "runtime/entry_points.h"
#include "runtime/error.h"
#include "support/clock.h"
#include "support/fork.h"
#include "support/numbers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t devices_lock = PTHREAD_MUTEX_INITIALIZER;

US_RESET_AFTER_FORK(devices_lock)

static const ur_device_partition_property_t by_domain = {
    UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    {.affinity_domain = UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA}};

ur_result_t us_devices_create(us_unit *const *units, uint32_t count, ur_device_handle_t parent,
                              ur_device_handle_t *out)
{
    ur_device_handle_t devices = calloc(count, sizeof *devices);
    if (!devices)
        return us_out_of_memory();
    for (uint32_t i = 0; i < count; i++) {
        ur_device_handle_t device = &devices[i];
        us_object_init(&device->object, US_KIND_DEVICE);
        device->unit = units[i];
        device->info = us_describe_unit(units[i]);
        device->whole = device;
        device->parent = parent;
        device->compute_units = device->info->compute_units;
        device->partition = by_domain;
    }
    *out = devices;
    return UR_RESULT_SUCCESS;
}

void us_device_init_part(ur_device_handle_t part, ur_device_handle_t parent,
                         ur_device_partition_property_t how, uint32_t first, uint32_t count)
{
    *part = (struct ur_device_handle_t_){.object = US_OBJECT(US_KIND_DEVICE, 1),
                                         .unit = parent->unit,
                                         .info = parent->info,
                                         .whole = parent->whole,
                                         .parent = parent,
                                         .is_counted =
                                             how.type != UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                                         .first_compute_unit = parent->first_compute_unit + first,
                                         .compute_units = count,
                                         .partition = how};
    us_device_retain(parent);
}

void us_device_retain(ur_device_handle_t device)
{
    if (device->is_counted)
        us_object_retain(&device->object);
}

void us_device_release(ur_device_handle_t device)
{
    while (device->is_counted && us_object_release(&device->object)) {
        ur_device_handle_t parent = device->parent;
        free(device);
        device = parent;
    }
}

ur_result_t us_device_open(ur_device_handle_t device)
{
    pthread_mutex_lock(&devices_lock);
    ur_result_t result = device->whole->opens ? UR_RESULT_SUCCESS : us_driver.open(device->unit);
    if (result == UR_RESULT_SUCCESS)
        device->whole->opens++;
    pthread_mutex_unlock(&devices_lock);
    return result;
}

void us_device_close(ur_device_handle_t device)
{
    pthread_mutex_lock(&devices_lock);
    if (!--device->whole->opens)
        us_driver.close(device->unit);
    pthread_mutex_unlock(&devices_lock);
}

uint32_t us_device_tile_count(ur_device_handle_t device)
{
    if (device != device->whole)
        return 0;
    us_unit *const *units;
    uint32_t count = device->info->tiles > 1 ? device->info->tiles : 0;
    if (us_driver.sub_units)
        us_driver.sub_units(device->unit, &units, &count);
    return count;
}

static ur_result_t create_tiles(ur_device_handle_t device)
{
    uint32_t count = device->info->tiles;
    if (us_driver.sub_units) {
        us_unit *const *units;
        us_driver.sub_units(device->unit, &units, &count);
        return us_devices_create(units, count, device, &device->tiles);
    }
    device->tiles = calloc(count, sizeof *device->tiles);
    if (!device->tiles)
        return us_out_of_memory();
    uint32_t each = device->compute_units / count;
    for (uint32_t i = 0; i < count; i++)
        us_device_init_part(&device->tiles[i], device, by_domain, i * each, each);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_device_tiles(ur_device_handle_t device, ur_device_handle_t *out)
{
    pthread_mutex_lock(&devices_lock);
    ur_result_t result = device->tiles ? UR_RESULT_SUCCESS : create_tiles(device);
    *out = device->tiles;
    pthread_mutex_unlock(&devices_lock);
    return result;
}

bool us_device_has_type(ur_device_handle_t device, ur_device_type_t type)
{
    if (type == UR_DEVICE_TYPE_DEFAULT)
        return device == us_platform.devices;
    return type == UR_DEVICE_TYPE_ALL || type == device->info->type;
}

ur_result_t us_urDeviceGet(ur_platform_handle_t platform, ur_device_type_t type, uint32_t capacity,
                           ur_device_handle_t *devices, uint32_t *count)
{
    if (capacity && !devices)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "phDevices is NULL");
    uint32_t found = 0;
    for (uint32_t i = 0; i < platform->device_count; i++) {
        if (!us_device_has_type(&platform->devices[i], type))
            continue;
        if (found < capacity)
            devices[found] = &platform->devices[i];
        found++;
    }
    if (count)
        *count = found;
    return UR_RESULT_SUCCESS;
}

US_COUNTED(Device, ur_device_handle_t, device)

ur_result_t us_urDeviceSelectBinary(ur_device_handle_t device, const ur_device_binary_t *binaries,
                                    uint32_t count, uint32_t *selected)
{
    (void)device;
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "there are no binaries to select from");
    const char *const wanted[] = {UR_DEVICE_BINARY_TARGET_SPIRV64,
                                  us_driver.id == UR_BACKEND_CUDA ? UR_DEVICE_BINARY_TARGET_NVPTX64
                                                                  : NULL};
    for (size_t choice = 0; choice < US_COUNT(wanted) && wanted[choice]; choice++)
        for (uint32_t i = 0; i < count; i++)
            if (binaries[i].pDeviceTargetSpec &&
                !strcmp(binaries[i].pDeviceTargetSpec, wanted[choice])) {
                *selected = i;
                return UR_RESULT_SUCCESS;
            }
    return us_fail(UR_RESULT_ERROR_INVALID_BINARY, "none of the binaries is for the target spir64");
}

ur_result_t us_urDeviceGetGlobalTimestamps(ur_device_handle_t device, uint64_t *device_time,
                                           uint64_t *host_time)
{
    if (device_time) {
        US_TRY(us_device_open(device));
        *device_time = us_driver.clock(device->unit);
    }
    if (host_time)
        *host_time = us_nanoseconds();
    if (device_time)
        us_device_close(device);
    return UR_RESULT_SUCCESS;
}
