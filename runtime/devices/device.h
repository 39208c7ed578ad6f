/* device.h: a backend's unit, or some of its compute units.
 *
 * Ownership: whole units and their tiles live for ever and are not counted. Any other part is
 * counted and retains its parent.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/devices/platform.h"

enum { US_MEMORY_ALIGN = 128 }; /* of every allocation: the size of the largest type */

struct ur_device_handle_t_ {
    us_object object;
    us_unit *unit;
    const us_unit_info *info;
    ur_device_handle_t whole; /* the device that is all of `unit`; may be this one */
    ur_device_handle_t parent;
    bool is_counted;
    uint32_t first_compute_unit, compute_units;
    ur_device_partition_property_t partition; /* how it came from its parent */

    /* Of a whole unit, under the devices' lock. */
    uint32_t opens;
    ur_device_handle_t tiles; /* an array, made on demand */
};

/* Makes an array of whole devices. */
ur_result_t us_devices_create(us_unit *const *units, uint32_t count, ur_device_handle_t parent,
                              ur_device_handle_t *out);
/* Makes `part` that run of the parent's compute units. */
void us_device_init_part(ur_device_handle_t part, ur_device_handle_t parent,
                         ur_device_partition_property_t how, uint32_t first, uint32_t count);

void us_device_retain(ur_device_handle_t device);
void us_device_release(ur_device_handle_t device);

/* Counted: the backend's unit is open from the first to the last. */
ur_result_t us_device_open(ur_device_handle_t device);
void us_device_close(ur_device_handle_t device);

bool us_device_has_type(ur_device_handle_t device, ur_device_type_t type);

/* Its affinity domains: the backend's sub-units, or else the runs of us_unit_info.tiles. */
uint32_t us_device_tile_count(ur_device_handle_t device);
/* Of a device that has some: an array of that many. */
ur_result_t us_device_tiles(ur_device_handle_t device, ur_device_handle_t *out);
