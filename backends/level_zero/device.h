/* device.h: the driver's GPUs and their sub-devices, and the context that they share.
 *
 * Events and memory work across devices only within one context, so there is one for all, made
 * when a unit is first opened. Ownership: it and the units live for ever.
 * Threads: any call, from any thread. */
#pragma once
#include "backends/level_zero/loader.h"
#include "backends/level_zero/timer.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum { US_ZE_COMPUTE, US_ZE_COPY, US_ZE_ENGINE_COUNT } us_ze_engine;

typedef struct {
    uint32_t ordinal, queue_count; /* no queues if the device lacks such a group */
    size_t largest_pattern;
    bool cooperative;
} us_ze_queue_group;

struct us_unit {
    us_unit_info info;
    ze_device_handle_t device;
    us_unit *root; /* itself, unless it is a sub-device */
    us_unit **parts;
    uint32_t part_count;
    us_ze_queue_group groups[US_ZE_ENGINE_COUNT];
    uint32_t max_group_count[3];
    ze_native_kernel_uuid_t native_format;
    _Atomic uint32_t next_queue;
    _Atomic uint64_t allocated_bytes;

    pthread_mutex_t lock; /* for the rest */
    us_ze_timer timer;
    us_stream *relay; /* for its half of a copy between devices that have no link; or NULL */
};

typedef struct {
    ze_driver_handle_t driver;
    ze_driver_properties_t properties;
    bool has_global_offset, has_linking, has_pci_properties;
    bool is_fully_linked; /* each unit reaches the memory of each other */
    us_unit **units;
    uint32_t unit_count;
    ze_context_handle_t context; /* once a unit has been opened */
} us_ze_platform;

extern us_ze_platform us_ze;

/* Fills us_ze from the driver that has the most compute units. */
ur_result_t us_ze_discover(void);

ur_result_t us_ze_open(us_unit *unit);
us_unit *us_ze_unit_of(ze_device_handle_t device); /* NULL if it is none of ours */
us_link us_ze_link(us_unit *from, us_unit *to);
uint64_t us_ze_clock(us_unit *unit);
