#include "test/common/fixture.h"

#include "test/common/files.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct fixture fixture;

static void give_up(const char *file, int line)
{
    if (gettid() == getpid())
        _fail(file, line);
    fprintf(stderr, "%s:%d: failed on another thread\n", file, line);
    _exit(1);
}

void fixture_expect(ur_result_t result, ur_result_t expected, const char *text, const char *call,
                    const char *file, int line)
{
    const char *cause = "";
    int32_t code;
    if (result != UR_RESULT_SUCCESS && fixture.adapter)
        urAdapterGetLastError(fixture.adapter, &cause, &code);
    if (result == expected && (!text || strstr(cause, text)))
        return;
    fprintf(stderr, "%s\n  gave %d \"%s\"\n  expected %d \"%s\"\n", call, result, cause, expected,
            text ? text : "");
    give_up(file, line);
}

void fixture_all(const uint32_t *values, size_t count, uint32_t expected, const char *file,
                 int line)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] != expected) {
            fprintf(stderr, "element %zu is %u, not %u\n", i, values[i], expected);
            give_up(file, line);
        }
}

int fixture_open(void **state)
{
    (void)state;
    OK(urLoaderInit(0, NULL));
    OK(urAdapterGet(1, &fixture.adapter, NULL));
    OK(urPlatformGet(fixture.adapter, 1, &fixture.platform, NULL));
    OK(urDeviceGet(fixture.platform, UR_DEVICE_TYPE_ALL, FIXTURE_DEVICES, fixture.devices,
                   &fixture.device_count));
    for (uint32_t i = fixture.device_count; i < FIXTURE_DEVICES; i++)
        fixture.devices[i] = fixture.devices[i - fixture.device_count];
    OK(urContextCreate(fixture.device_count, fixture.devices, NULL, &fixture.context));
    return 0;
}

int fixture_close(void **state)
{
    (void)state;
    /* The runtime's own commands behind a host task hold the context, and nobody waits for them. */
    enum { PATIENCE_MS = 30000 };
    for (int ms = 0; ms < PATIENCE_MS && fixture_counter(UR_EXP_COUNTER_HELD_COMMANDS); ms++)
        usleep(1000);
    uint32_t references = 0;
    OK(urContextGetInfo(fixture.context, UR_CONTEXT_INFO_REFERENCE_COUNT, sizeof references,
                        &references, NULL));
    OK(urContextRelease(fixture.context));
    uint64_t programs = fixture_counter(UR_EXP_COUNTER_CACHED_PROGRAMS);
    OK(urAdapterRelease(fixture.adapter));
    OK(urLoaderTearDown());
    fixture = (struct fixture){0}; /* so that a leak checker finds nothing through it */
    if (references == 1 && !programs)
        return 0;
    /* cmocka does not count a failed teardown as a failure. */
    fprintf(stderr, "the context has %u references at the end, and %zu programs are left\n",
            references, (size_t)programs);
    fflush(NULL);
    _exit(1);
}

ur_queue_handle_t fixture_queue(uint32_t device, ur_queue_flags_t flags)
{
    ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL, flags};
    ur_queue_handle_t queue = NULL;
    OK(urQueueCreate(fixture.context, fixture.devices[device], &properties, &queue));
    return queue;
}

void fixture_end_queue(ur_queue_handle_t queue)
{
    OK(urQueueFinish(queue));
    OK(urQueueRelease(queue));
}

void *fixture_read_file(const char *path, size_t *size)
{
    char moved[PATH_MAX];
    const char *folder = getenv("UNDERSTUDY_TEST_KERNELS");
    if (folder) {
        snprintf(moved, sizeof moved, "%s/%s", folder, basename(path));
        path = moved;
    }
    us_bytes file = read_whole_file(path);
    *size = file.size;
    return (void *)file.data;
}

ur_program_handle_t fixture_load(const char *path)
{
    size_t size;
    void *il = fixture_read_file(path, &size);
    ur_program_handle_t program = NULL;
    ur_result_t created = urProgramCreateWithIL(fixture.context, il, size, NULL, &program);
    free(il);
    OK(created);
    return program;
}

ur_program_handle_t fixture_program(const char *path)
{
    ur_program_handle_t program = fixture_load(path);
    OK(urProgramBuild(fixture.context, program, NULL));
    return program;
}

ur_kernel_handle_t fixture_kernel(ur_program_handle_t program, const char *name)
{
    ur_kernel_handle_t kernel = NULL;
    OK(urKernelCreate(program, name, &kernel));
    return kernel;
}

uint32_t *fixture_shared(uint32_t device, size_t count, uint32_t value)
{
    void *memory = NULL;
    OK(urUSMSharedAlloc(fixture.context, fixture.devices[device], NULL, NULL,
                        count * sizeof(uint32_t), &memory));
    for (size_t i = 0; i < count; i++)
        ((uint32_t *)memory)[i] = value;
    return memory;
}

void fixture_free(void *memory)
{
    OK(urUSMFree(fixture.context, memory));
}

ur_mem_handle_t fixture_buffer(size_t size, const void *contents)
{
    ur_buffer_properties_t properties = {UR_STRUCTURE_TYPE_BUFFER_PROPERTIES, NULL,
                                         (void *)contents};
    ur_mem_flags_t flags =
        UR_MEM_FLAG_READ_WRITE | (contents ? UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER : 0);
    ur_mem_handle_t buffer = NULL;
    OK(urMemBufferCreate(fixture.context, flags, size, &properties, &buffer));
    return buffer;
}

void fixture_launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, size_t items,
                    ur_event_handle_t after, ur_event_handle_t *done)
{
    OK(urEnqueueKernelLaunch(queue, kernel, 1, NULL, &items, NULL, 0, NULL, after != NULL,
                             after ? &after : NULL, done));
}

ur_event_status_t fixture_status(ur_event_handle_t event)
{
    ur_event_status_t status = UR_EVENT_STATUS_ERROR;
    OK(urEventGetInfo(event, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

void fixture_end_event(ur_event_handle_t event)
{
    OK(urEventWait(1, &event));
    OK(urEventRelease(event));
}

uint64_t fixture_counter(ur_exp_counter_t counter)
{
    uint64_t value = 0;
    OK(urAdapterGetCounterExp(fixture.adapter, counter, &value));
    return value;
}

bool fixture_device_has(ur_device_info_t property)
{
    ur_bool_t value = false;
    OK(urDeviceGetInfo(fixture.devices[0], property, sizeof value, &value, NULL));
    return value;
}

typedef struct {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*body)(unsigned index);
    unsigned index;
} member;

static void *run_member(void *data)
{
    member *self = data;
    pthread_barrier_wait(self->start);
    self->body(self->index);
    return NULL;
}

void fixture_in_threads(unsigned count, void (*body)(unsigned index))
{
    member members[count];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        members[i] = (member){.start = &start, .body = body, .index = i};
        assert_int_equal(pthread_create(&members[i].thread, NULL, run_member, &members[i]), 0);
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(members[i].thread, NULL);
    pthread_barrier_destroy(&start);
}
