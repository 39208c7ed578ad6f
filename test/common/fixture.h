/* fixture.h: what tests of the C API share. They run on whatever backend the launcher selects.
 *
 * Link with test_fixture. Give fixture_open and fixture_close to cmocka as a group's set-up and
 * teardown. Every helper checks its own calls. */
#pragma once

#include "test/common/unit.h"

#include <understudy.h>

/* A failure prints the call and urAdapterGetLastError. Off the main thread it ends the process,
 * since cmocka cannot unwind there. */
#define OK(call) fixture_expect(call, UR_RESULT_SUCCESS, NULL, #call, __FILE__, __LINE__)
/* The call gives UR_RESULT_ERROR_`error`, and a cause that holds `text`. */
#define FAILS(call, error, text) \
    fixture_expect(call, UR_RESULT_ERROR_##error, text, #call, __FILE__, __LINE__)
void fixture_expect(ur_result_t result, ur_result_t expected, const char *text, const char *call,
                    const char *file, int line);

enum { FIXTURE_DEVICES = 64 };

extern struct fixture {
    ur_adapter_handle_t adapter;
    ur_platform_handle_t platform;
    ur_context_handle_t context; /* of all devices */
    uint32_t device_count;
    /* With fewer devices than that, they repeat. */
    ur_device_handle_t devices[FIXTURE_DEVICES];
} fixture;

int fixture_open(void **state);
/* Also checks that the test has released all that retains the context. */
int fixture_close(void **state);

enum { IN_ORDER = 0, OUT_OF_ORDER = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE };

ur_queue_handle_t fixture_queue(uint32_t device, ur_queue_flags_t flags);
/* Finishes and releases it. */
void fixture_end_queue(ur_queue_handle_t queue);

/* The caller frees the bytes. Where tests run away from their build folder, the variable
 * UNDERSTUDY_TEST_KERNELS names the folder that holds the file. */
void *fixture_read_file(const char *path, size_t *size);
/* From a SPIR-V file, such as US_KERNEL_DIR "/kernels.spv"; not built yet. */
ur_program_handle_t fixture_load(const char *path);
/* Built for all devices. */
ur_program_handle_t fixture_program(const char *path);
ur_kernel_handle_t fixture_kernel(ur_program_handle_t program, const char *name);

/* Shared USM with each element set to `value`. */
uint32_t *fixture_shared(uint32_t device, size_t count, uint32_t value);
void fixture_free(void *memory);
ur_mem_handle_t fixture_buffer(size_t size, const void *contents); /* contents may be NULL */

/* One-dimensional, with the arguments that are set. `after` and `done` may be NULL. */
void fixture_launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel, size_t items,
                    ur_event_handle_t after, ur_event_handle_t *done);

ur_event_status_t fixture_status(ur_event_handle_t event);
/* Waits for it and releases it. */
void fixture_end_event(ur_event_handle_t event);
uint64_t fixture_counter(ur_exp_counter_t counter);
bool fixture_device_has(ur_device_info_t property);

/* Runs body(0) to body(count - 1), each on its own thread, released together. */
void fixture_in_threads(unsigned count, void (*body)(unsigned index));

#define assert_all(values, count, expected) fixture_all(values, count, expected, __FILE__, __LINE__)
void fixture_all(const uint32_t *values, size_t count, uint32_t expected, const char *file,
                 int line);
