/* Waits and releases work however late they come: here, after main has returned with work in
 * flight, after the loader's teardown, and in the program's last destructor. */
#include "test/runtime/kernels.h"

#include <stdlib.h>
#include <unistd.h>

static ur_queue_handle_t queue;
static ur_mem_handle_t buffer;
static ur_event_handle_t last;
static gate never_opened;
static bool is_on_nvidias_driver;

static void tear_down(void)
{
    OK(urLoaderTearDown());
}

__attribute__((destructor(101))) static void at_the_very_end(void)
{
    uint32_t values[ITEMS] = {0};
    ur_result_t waited = urEventWait(1, &last);
    ur_result_t read = urEnqueueMemBufferRead(queue, buffer, true, 0, BYTES, values, 0, NULL, NULL);
    /* NVIDIA's own driver has shut down by now, and runs nothing more. */
    bool is_driver_gone = is_on_nvidias_driver && read == UR_RESULT_ERROR_UNINITIALIZED;
    const ur_result_t results[] = {waited,
                                   is_driver_gone ? UR_RESULT_SUCCESS : read,
                                   urEventRelease(last),
                                   urMemRelease(buffer),
                                   urQueueRelease(queue),
                                   urProgramRelease(kernels),
                                   urContextRelease(fixture.context),
                                   urDeviceRelease(fixture.devices[0]),
                                   urAdapterRelease(fixture.adapter)};
    for (size_t i = 0; i < US_COUNT(results); i++)
        if (results[i] != UR_RESULT_SUCCESS)
            _exit(10 + (int)i);
    if (!is_driver_gone && (values[0] != 3 || values[ITEMS - 1] != 3))
        _exit(1);
}

int main(void)
{
    static const uint32_t zeros[ITEMS];
    kernels_open(NULL);
    atexit(tear_down);
    ur_backend_t backend;
    OK(urPlatformGetInfo(fixture.platform, UR_PLATFORM_INFO_BACKEND, sizeof backend, &backend,
                         NULL));
    is_on_nvidias_driver = backend == UR_BACKEND_CUDA && !getenv("UNDERSTUDY_SIMULATE_DRIVER");
    ur_queue_handle_t blocked = fixture_queue(0, IN_ORDER);
    gate_enqueue(&never_opened, blocked, NULL); /* must not keep the process alive */
    queue = fixture_queue(1, IN_ORDER);
    buffer = fixture_buffer(BYTES, zeros);
    increment_buffer(queue, buffer, ITEMS, NULL, NULL);
    increment_buffer(queue, buffer, ITEMS, NULL, NULL);
    increment_buffer(queue, buffer, ITEMS, NULL, &last);
    return 0;
}
