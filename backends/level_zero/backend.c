/* backend.c: the table of operations, and the native handles. */
#include "backends/level_zero/graph.h"
#include "backends/level_zero/kernel.h"
#include "backends/level_zero/memory.h"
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

static ur_result_t get_native(us_native_kind kind, void *object, ur_native_handle_t *out)
{
    const void *handle = NULL;
    switch (kind) {
    case US_NATIVE_PLATFORM: handle = us_ze.driver; break;
    case US_NATIVE_DEVICE: handle = ((us_unit *)object)->device; break;
    case US_NATIVE_CONTEXT: handle = us_ze.context; break;
    case US_NATIVE_EVENT: handle = ((us_marker *)object)->event; break;
    case US_NATIVE_PROGRAM: handle = ((us_instance *)object)->module; break;
    case US_NATIVE_QUEUE:
        ((us_stream *)object)->is_exposed = true;
        handle = ((us_stream *)object)->lanes[US_ZE_COMPUTE].list;
        break;
    }
    *out = (ur_native_handle_t)handle;
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe_memory(ur_native_handle_t native, us_unit **unit, size_t *size)
{
    void *start = NULL;
    if (!(*unit = us_ze_owner_of((const void *)native)))
        return us_core->fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT, 0,
                             "the native handle is not device memory of this context");
    US_TRY(ZE(MemGetAddressRange, us_ze.context, (const void *)native, &start, size));
    *size -= native - (uintptr_t)start;
    return UR_RESULT_SUCCESS;
}

static const us_native_ops natives = {
    .get = get_native,
    .get_kernel = us_ze_kernel_expose,
    .adopt_stream = us_ze_stream_adopt,
    .adopt_marker = us_ze_marker_adopt,
    .adopt_code = us_ze_code_adopt,
    .adopt_kernel = us_ze_kernel_adopt,
    .describe_memory = describe_memory,
    .run = us_ze_stream_run,
};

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
    .natives = &natives,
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
