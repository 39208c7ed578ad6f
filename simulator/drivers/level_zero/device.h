/* device.h: the simulator's machine as Level Zero devices. They live for ever and never change. */
#pragma once
#include "simulator/drivers/level_zero/call.h"

enum { ZE_COMPUTE_GROUP, ZE_COPY_GROUP, ZE_GROUP_COUNT };

typedef struct {
    ze_command_queue_group_property_flags_t flags;
    size_t largest_pattern;
    uint32_t engines;
} ze_queue_group;

extern const ze_queue_group ze_queue_groups[ZE_GROUP_COUNT];

/* A tile is a part of its parent's unit. */
struct _ze_device_handle_t {
    ze_object object;
    us_unit *unit;
    const us_unit_info *info;
    uint32_t index; /* of the unit */
    ze_device_handle_t parent;
};

ze_device_handle_t ze_device_of(uint32_t unit_index);
ze_result_t ze_check_driver(ze_driver_handle_t handle);

/* Whether `from` can touch the device memory of unit number `to`. */
us_link ze_link(ze_device_handle_t from, uint32_t to);

/* The device's timer at that time of the engine's clock, as the two kinds of timestamp. */
uint64_t ze_global_timestamp(uint64_t nanoseconds);
uint64_t ze_kernel_timestamp(uint64_t nanoseconds);
