/* testing.h: what the CUDA backend's tests share, beyond the fixture. */
#pragma once
#include "support/numbers.h"
#include "test/common/fixture.h"
#include "test/cuda/driver.h"

#define CU(name, ...) assert_int_equal(DRIVER(name)(__VA_ARGS__), CUDA_SUCCESS)
#define KERNELS US_KERNEL_DIR "/cuda_kernels.spv"
#define ENTRIES US_KERNEL_DIR "/entries.ptx"

/* For the first device, and not built yet. `metadata` may be NULL. */
ur_program_handle_t binary_program(const void *image, size_t size,
                                   const ur_program_metadata_t *metadata);
ur_program_handle_t built_binary(const char *path);

/* Launches and waits. `offset` and `local` may be NULL. */
ur_result_t run_range(ur_queue_handle_t queue, ur_kernel_handle_t kernel, const size_t offset[3],
                      const size_t global[3], const size_t local[3]);

/* On the first device. `contents` may be NULL, for zeros. */
void *device_copy(ur_queue_handle_t queue, const void *contents, size_t size);
/* The caller frees it. */
void *host_copy(ur_queue_handle_t queue, const void *memory, size_t size);

void set_u32(ur_kernel_handle_t kernel, uint32_t index, uint32_t value);
void set_pointer(ur_kernel_handle_t kernel, uint32_t index, const void *pointer);

bool driver_is_simulated(void);
