#include "test/cpu/device.h"

#include "support/plugin.h"

const us_backend *backend;
char last_error[512];

static us_code *code;
static us_instance *instance;
static us_bytes allocations[16];
static size_t allocation_count;

static ur_result_t note_failure(ur_result_t result, int32_t native_code, const char *format, ...)
{
    (void)native_code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return result;
}

static bool has_large_host_buffer(void)
{
    return false;
}

static bool find_allocation(const void *address, us_bytes *out)
{
    for (size_t i = 0; i < allocation_count; i++) {
        *out = allocations[i];
        if ((uintptr_t)address - (uintptr_t)out->data < out->size)
            return true;
    }
    return false;
}

static void succeed(ur_result_t result)
{
    if (result != UR_RESULT_SUCCESS)
        fail_msg("error %d: %s", result, last_error);
}

us_unit *device_unit(void)
{
    us_unit *const *units;
    uint32_t count;
    succeed(backend->enumerate(&units, &count));
    return units[0];
}

void device_start(void)
{
    static const us_host host = {.fail = note_failure,
                                 .find_allocation = find_allocation,
                                 .has_large_host_buffer = has_large_host_buffer};
    us_log log = {0};
    __typeof__(us_backend_start) *start = us_plugin_symbol("backend_cpu", "us_backend_start", &log);
    assert_non_null(start);
    succeed(start(&host, &backend));

    us_source source = {.image = read_whole_file(US_KERNEL_DIR "/kernels.spv")};
    const us_build build = {.sources = &source, .source_count = 1, .options = ""};
    succeed(backend->code_build(device_unit(), &build, &log, &code));
    succeed(backend->instance_load(device_unit(), code, &instance));
    free((void *)source.image.data);
    us_log_free(&log);
}

void *device_zeros(size_t size)
{
    void *memory;
    assert_true(allocation_count < US_COUNT(allocations));
    succeed(backend->allocate(
        device_unit(), &(us_allocation_request){.kind = US_MEMORY_SHARED, .size = size}, &memory));
    allocations[allocation_count++] = (us_bytes){memory, size};
    return memset(memory, 0, size);
}

void device_free_all(void)
{
    for (; allocation_count; allocation_count--) {
        us_bytes last = allocations[allocation_count - 1];
        backend->free(device_unit(), US_MEMORY_SHARED, (void *)last.data, last.size, NULL);
    }
}

us_stream *device_stream(void)
{
    us_stream *stream;
    succeed(backend->stream_create(device_unit(), &(us_stream_request){0}, &stream));
    return stream;
}

us_work launch_of(const char *kernel, const void *args, uint64_t x, uint64_t y, uint64_t z)
{
    uint32_t index = 0;
    while (strcmp(backend->code_kernel_name(code, index), kernel) != 0)
        index++;
    us_launch launch = {.instance = instance,
                        .range = {.global_size = {x, us_max(y, 1), us_max(z, 1)}, .dimensions = 3},
                        .local_size_is_free = true,
                        .args = args};
    const us_kernel_info *info;
    succeed(backend->code_function(code, index, &launch.function, &info));
    backend->suggest_local_size(device_unit(), launch.function, &launch.range);
    return (us_work){.kind = US_WORK_LAUNCH, .launch = launch};
}

us_marker *submit(us_stream *stream, us_work work, us_marker *after)
{
    us_marker *done;
    work.waits = &after;
    work.wait_count = after != NULL;
    succeed(backend->submit(stream, &work, &done));
    return done;
}

ur_result_t finish(us_marker *marker)
{
    ur_event_status_t status;
    ur_result_t result = backend->marker_sync(marker, US_SYNC_WAIT, &status);
    assert_int_equal(status, UR_EVENT_STATUS_COMPLETE);
    backend->marker_release(marker);
    return result;
}

bool has_ended(us_marker *marker)
{
    ur_event_status_t status;
    backend->marker_sync(marker, US_SYNC_POLL, &status);
    return status == UR_EVENT_STATUS_COMPLETE;
}
