/* kernels.h: the fixture, with kernels.cl built for all devices. */
#pragma once
#include "support/numbers.h"
#include "test/common/gate.h"

#define KERNELS US_KERNEL_DIR "/kernels.spv"
#define RUN(tests) cmocka_run_group_tests(tests, kernels_open, kernels_close)

enum { ITEMS = 100, BYTES = ITEMS * sizeof(uint32_t) };

extern ur_program_handle_t kernels;

int kernels_open(void **state);
int kernels_close(void **state);

/* The kernel `increment`, with its argument set. */
ur_kernel_handle_t increment_of(uint32_t *values);
/* The kernel `multiply_add`, with all but its first argument set. */
ur_kernel_handle_t multiply_add_by(uint32_t factor, uint32_t term);

/* Each launches a kernel of its own over ITEMS. `after` and `done` may be NULL. */
void increment(ur_queue_handle_t queue, uint32_t *values, ur_event_handle_t after,
               ur_event_handle_t *done);
void multiply_add(ur_queue_handle_t queue, uint32_t *values, uint32_t factor, uint32_t term,
                  ur_event_handle_t after, ur_event_handle_t *done);

/* Adds 1 to each of the buffer's first `count` elements. */
void increment_buffer(ur_queue_handle_t queue, ur_mem_handle_t buffer, size_t count,
                      ur_event_handle_t after, ur_event_handle_t *done);
/* Reads ITEMS elements, and checks each. */
void assert_buffer(ur_queue_handle_t queue, ur_mem_handle_t buffer, uint32_t expected);

/* Whether the backend is the CPU or the simulator, with no vendor's driver under it. */
bool runs_kernels_itself(void);

/* From waits.cl, which the test must have among its kernels. */
ur_kernel_handle_t waiting_kernel(const char *name);
/* Launches a kernel that runs until `end_waiter`, and then fails if told to. `done` may be NULL. */
uint32_t *start_waiter(ur_queue_handle_t queue, ur_event_handle_t *done);
void end_waiter(uint32_t *flag, bool fails);
