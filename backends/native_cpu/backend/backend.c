/* backend.c: the host's processors as one device. */
#include "backends/common/core.h"
#include "backends/common/defaults.h"
#include "backends/native_cpu/backend/code.h"
#include "backends/native_cpu/backend/memory.h"
#include "backends/native_cpu/backend/stream.h"
#include "backends/native_cpu/machine.h"
#include "backends/native_cpu/pool.h"
#include "backends/native_cpu/switches.h"
#include "compiler/build_gate.h"

#include <stdio.h>
#include <string.h>

enum { LOCAL_BYTES = 256 << 10, STREAMS_PER_QUEUE = 4 };

struct us_unit {
    us_unit_info info;
};

static us_unit cpu = {{
    .driver_version = US_VERSION,
    .target = "cpu",
    .uuid = "us-cpu",
    .type = UR_DEVICE_TYPE_CPU,
    .local_bytes = LOCAL_BYTES,
    .max_group_items = US_CPU_MAX_GROUP_ITEMS,
    .max_group_size = {US_CPU_MAX_GROUP_ITEMS, US_CPU_MAX_GROUP_ITEMS, US_CPU_MAX_GROUP_ITEMS},
    .sub_group_sizes = {US_CPU_SUB_GROUP_SIZE, 8, 32},
    .fp16 = true,
    .fp64 = true,
    .atomic64 = true,
    .shares_host_memory = true,
}};

static void describe_cpu(us_unit_info *info)
{
    const us_machine_info *machine = us_this_machine();
    snprintf(info->name, sizeof info->name, "%s", machine->name);
    snprintf(info->vendor, sizeof info->vendor, "%s", machine->vendor);
    memcpy(info->uuid + sizeof info->uuid - sizeof machine->identity, &machine->identity,
           sizeof machine->identity);
    info->vendor_id = machine->vendor_id;
    info->compute_units = us_pool_seats();
    info->clock_mhz = machine->clock_mhz;
    info->memory_bytes = info->max_allocation_bytes = machine->memory_bytes;
    info->cache_bytes = machine->cache_bytes;
    info->cache_line_bytes = machine->cache_line_bytes;
}

static ur_result_t enumerate(us_unit *const **units, uint32_t *count)
{
    static us_unit *const all[] = {&cpu};
    *units = all;
    *count = 1;
    return UR_RESULT_SUCCESS;
}

static uint32_t max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes)
{
    (void)unit, (void)function, (void)group_items, (void)dynamic_local_bytes;
    return us_pool_seats();
}

static const us_backend backend = {
    .platform_name = "Understudy CPU",
    .id = UR_BACKEND_NATIVE_CPU,
    .splits_compute_units = true,
    .survives_fork = true,
    .streams_per_queue = STREAMS_PER_QUEUE,
    .enumerate = enumerate,
    .open = us_default_open,
    .close = us_default_close,
    .allocate = us_memory_allocate,
    .free = us_memory_free,
    .free_bytes = us_memory_free_bytes,
    .stream_create = us_stream_create,
    .stream_destroy = us_stream_destroy,
    .submit = us_stream_submit,
    .marker_sync = us_marker_sync,
    .marker_times = us_marker_times,
    .marker_release = us_marker_release,
    .clock = us_default_clock,
    .code_build = us_code_build,
    .code_destroy = us_code_destroy,
    .code_kernel_name = us_code_kernel_name,
    .code_function = us_code_function,
    .suggest_local_size = us_code_suggest_local_size,
    .max_cooperative_groups = max_cooperative_groups,
    .instance_load = us_instance_load,
    .instance_unload = us_instance_unload,
    .instance_variable = us_instance_variable,
    .virtual_memory = &us_memory_virtual_ops,
};

__attribute__((visibility("default"))) ur_result_t us_backend_start(const us_host *host,
                                                                    const us_backend **out)
{
    us_core = host;
    const char *complaint = us_cpu_switches_get()->complaint;
    if (*complaint)
        return host->fail(UR_RESULT_ERROR_INVALID_VALUE, 0, "%s", complaint);
    describe_cpu(&cpu.info);
    us_streams_watch_fork();
    us_gate_watch_fork();
    *out = &backend;
    return UR_RESULT_SUCCESS;
}
