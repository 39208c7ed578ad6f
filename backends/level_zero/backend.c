/* backend.c: Intel's GPUs, through Level Zero. */
#include "backends/level_zero/graph.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/memory.h"
#include "backends/level_zero/native.h"
#include "backends/level_zero/output.h"
#include "backends/level_zero/relay.h"

static ur_result_t enumerate(us_unit *const **units, uint32_t *count)
{
    *units = us_ze.units;
    *count = us_ze.unit_count;
    return UR_RESULT_SUCCESS;
}

static void sub_units(us_unit *unit, us_unit *const **units, uint32_t *count)
{
    *units = unit->parts;
    *count = unit->part_count;
}

static void close_unit(us_unit *unit)
{
    (void)unit;
    us_ze_reap_streams();
}

static ur_result_t submit(us_stream *stream, const us_work *work, us_marker **done)
{
    return us_ze_needs_relay(stream->unit, work) ? us_ze_relay(stream, work, done)
                                                 : us_ze_submit(stream, work, done);
}

static ur_result_t marker_sync(us_marker *marker, us_sync how, ur_event_status_t *status)
{
    ur_result_t result = us_ze_marker_sync(marker, how, status);
    if (how != US_SYNC_PEEK && *status == UR_EVENT_STATUS_COMPLETE)
        us_ze_write_output();
    return result;
}

static const us_backend backend = {
    .platform_name = "Understudy on Level Zero",
    .id = UR_BACKEND_LEVEL_ZERO,
    .unordered_streams = true,
    .enumerate = enumerate,
    .open = us_ze_open,
    .close = close_unit,
    .allocate = us_ze_allocate,
    .free = us_ze_free,
    .free_bytes = us_ze_free_bytes,
    .stream_create = us_ze_stream_create,
    .stream_destroy = us_ze_stream_destroy,
    .submit = submit,
    .marker_sync = marker_sync,
    .marker_times = us_ze_marker_times,
    .marker_release = us_ze_marker_release,
    .clock = us_ze_clock,
    .code_build = us_ze_code_build,
    .code_destroy = us_ze_code_destroy,
    .code_kernel_name = us_ze_code_kernel_name,
    .code_function = us_ze_code_function,
    .suggest_local_size = us_ze_suggest_local_size,
    .max_cooperative_groups = us_ze_max_cooperative_groups,
    .instance_load = us_ze_instance_load,
    .instance_unload = us_ze_instance_unload,
    .instance_variable = us_ze_instance_variable,
    .peers = &us_ze_peers,
    .natives = &us_ze_natives,
    .graphs = &us_ze_graphs,
    .virtual_memory = &us_ze_virtual_memory,
    .sub_units = sub_units,
};

__attribute__((visibility("default"))) ur_result_t us_backend_start(const us_host *host,
                                                                    const us_backend **out)
{
    us_core = host;
    US_TRY(us_ze_load());
    US_TRY(us_ze_discover());
    *out = &backend;
    return UR_RESULT_SUCCESS;
}
