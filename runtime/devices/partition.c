/* partition.c: sub-devices, as runs of a unit's compute units or as its tiles. */
#include "runtime/devices/device.h"
#include "runtime/entry_points.h"
#include "runtime/error.h"

#include <stdlib.h>

static ur_result_t by_affinity(ur_device_handle_t device, ur_device_affinity_domain_flags_t domain,
                               uint32_t capacity, ur_device_handle_t *parts, uint32_t *count)
{
    *count = us_device_tile_count(device);
    if (!*count || !(domain & (UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA |
                               UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE)))
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "%s has no such affinity domain",
                       device->info->name);
    ur_device_handle_t all;
    US_TRY(us_device_tiles(device, &all));
    for (uint32_t i = 0; i < *count && i < capacity; i++)
        parts[i] = &all[i];
    return UR_RESULT_SUCCESS;
}

static ur_result_t count_parts(ur_device_handle_t device,
                               const ur_device_partition_properties_t *request, uint32_t *count)
{
    const ur_device_partition_property_t *list = request->pProperties;
    bool equally = list->type == UR_DEVICE_PARTITION_EQUALLY;
    if (!us_driver.splits_compute_units ||
        (!equally && list->type != UR_DEVICE_PARTITION_BY_COUNTS))
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "%s cannot be partitioned in this way",
                       device->info->name);
    uint64_t total = 0;
    for (size_t i = 0; i < (equally ? 1 : request->PropCount); i++) {
        if (list[i].type != list->type)
            return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "kinds of partition cannot be mixed");
        total += list[i].value.count;
        if (!list[i].value.count || total > device->compute_units)
            return us_fail(UR_RESULT_ERROR_INVALID_DEVICE_PARTITION_COUNT,
                           "each part needs at least 1 of the device's %u compute units",
                           device->compute_units);
    }
    *count = equally ? device->compute_units / (uint32_t)total : (uint32_t)request->PropCount;
    return UR_RESULT_SUCCESS;
}

static ur_result_t by_compute_units(ur_device_handle_t device,
                                    const ur_device_partition_properties_t *request,
                                    uint32_t capacity, ur_device_handle_t *parts, uint32_t *count)
{
    US_TRY(count_parts(device, request, count));
    const ur_device_partition_property_t *list = request->pProperties;
    uint32_t next = 0;
    for (uint32_t i = 0; i < *count && i < capacity; i++) {
        ur_device_handle_t part = malloc(sizeof *part);
        if (!part) {
            while (i--)
                us_device_release(parts[i]);
            return us_out_of_memory();
        }
        ur_device_partition_property_t how =
            list[list->type == UR_DEVICE_PARTITION_EQUALLY ? 0 : i];
        us_device_init_part(part, device, how, next, how.value.count);
        next += part->compute_units;
        parts[i] = part;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urDevicePartition(ur_device_handle_t device,
                                 const ur_device_partition_properties_t *request, uint32_t capacity,
                                 ur_device_handle_t *parts, uint32_t *count)
{
    if (!request->pProperties)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "pProperties->pProperties is NULL");
    if (!request->PropCount)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the partition has no properties");
    if (!parts)
        capacity = 0;
    uint32_t found = 0;
    const ur_device_partition_property_t *first = request->pProperties;
    US_TRY(first->type == UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN
               ? by_affinity(device, first->value.affinity_domain, capacity, parts, &found)
               : by_compute_units(device, request, capacity, parts, &found));
    if (count)
        *count = found;
    return UR_RESULT_SUCCESS;
}
