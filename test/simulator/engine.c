#include "test/simulator/engine.h"

#include "simulator/simulator.h"
#include "test/common/files.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const us_backend *sim;
us_unit *const *units;
uint32_t unit_count;
char last_error[1024];

void engine_give_up(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, condition, last_error);
    _exit(1);
}

__attribute__((format(printf, 3, 4))) static ur_result_t
record_failure(ur_result_t result, int32_t native_code, const char *format, ...)
{
    (void)native_code;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return result;
}

void engine_start(void)
{
    OK(us_simulator_start(&(us_host){.fail = record_failure}, &sim));
    OK(sim->enumerate(&units, &unit_count));
}

us_origin *here(void)
{
    us_origin *origin = NULL;
    OK(sim->origins->capture(&origin));
    return origin;
}

us_stream *new_stream(uint32_t device, bool unordered)
{
    static uint32_t queues;
    us_stream *stream = NULL;
    OK(sim->stream_create(units[device],
                          &(us_stream_request){.queue_number = ++queues, .unordered = unordered},
                          &stream));
    return stream;
}

void *allocate(uint32_t device, us_memory_kind kind, size_t size)
{
    void *memory = NULL;
    OK(sim->allocate(units[device], &(us_allocation_request){kind, size, 0, false, here()},
                     &memory));
    return memory;
}

void release(void *memory)
{
    sim->free(units[0], US_MEMORY_DEVICE, memory, 0, here());
}

us_work copy_work(void *to, const void *from, size_t size)
{
    return (us_work){.kind = US_WORK_COPY,
                     .copy = {to, from, {size, 1, 1}, {size, size}, {size, size}}};
}

us_work fill_work(void *to, size_t size)
{
    return (us_work){.kind = US_WORK_FILL, .fill = {to, {"\7", 1}, size, 1, size}};
}

static const char *old_name, *new_name;

void rename_kernel(const char *name, const char *to)
{
    REQUIRE(strlen(name) == strlen(to));
    old_name = name;
    new_name = to;
}

static us_code *load_code(void)
{
    static us_code *code;
    if (code)
        return code;
    us_source source = {.image = read_whole_file(US_KERNEL_DIR "/kernels.spv")};
    char *name =
        old_name ? memmem(source.image.data, source.image.size, old_name, strlen(old_name)) : NULL;
    if (name)
        memcpy(name, new_name, strlen(new_name) + 1);
    us_log log = {0};
    if (sim->code_build(units[0], &(us_build){&source, 1, "", false}, &log, &code) !=
        UR_RESULT_SUCCESS)
        engine_give_up(__FILE__, __LINE__, log.text);
    us_log_free(&log);
    free((void *)source.image.data);
    return code;
}

us_work launch_work(uint32_t device, const char *kernel, size_t items, uint32_t local, void *first,
                    void *second)
{
    static _Alignas(US_ARGS_ALIGN) void *args[2];
    static us_instance *instances[US_MAX_DEVICES];
    us_code *code = load_code();
    if (!instances[device])
        OK(sim->instance_load(units[device], code, &instances[device]));
    uint32_t index = 0;
    while (strcmp(sim->code_kernel_name(code, index), kernel) != 0)
        index++;
    us_work work = {.kind = US_WORK_LAUNCH,
                    .launch = {instances[device], .range = {{items, 1, 1}, {0}, {local, 1, 1}, 1},
                               .args = (void *)args}};
    const us_kernel_info *info = NULL;
    OK(sim->code_function(code, index, &work.launch.function, &info));
    args[0] = first;
    args[1] = second;
    return work;
}

us_marker *submit(us_stream *stream, us_work work, us_marker *after)
{
    us_marker *done = NULL;
    work.origin = here();
    work.waits = &after;
    work.wait_count = after != NULL;
    OK(sim->submit(stream, &work, &done));
    return done;
}

ur_result_t wait_for(us_marker *marker)
{
    ur_event_status_t status;
    return sim->marker_sync(marker, US_SYNC_WAIT, &status);
}

void finish(us_stream *stream)
{
    us_marker *marker = submit(stream, (us_work){.after_all = true}, NULL);
    OK(wait_for(marker));
    sim->marker_release(marker);
}
