/* launch.h: checks and describes a kernel launch, for queues and command buffers.
 *
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/programs/kernel.h"

/* As the program gave it. */
typedef struct {
    uint32_t dimensions;
    const size_t *offset, *global, *local; /* `offset` and `local` may be NULL */
    bool cooperative;
    size_t extra_local_bytes;
} us_launch_shape;

/* Memory that the operation will borrow. */
typedef struct {
    unsigned char *block; /* args_size bytes, aligned to US_ARGS_ALIGN */
    us_access *accesses;  /* one for each parameter that can hold an address */
} us_launch_room;

/* With the kernel's lock held. */
ur_result_t us_describe_launch(us_site site, ur_kernel_handle_t kernel,
                               const us_arguments *arguments, const us_launch_shape *shape,
                               us_launch_room room, us_operation *out);

ur_result_t us_check_dimensions(uint32_t dimensions);
