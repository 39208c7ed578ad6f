/* kernel.h: a kernel of a program, with the arguments for its next launch.
 *
 * Ownership: counted; retains its program.
 * Threads: any call, from any thread. Lock order: the kernel's, then the program's. */
#pragma once
#include "runtime/programs/arguments.h"
#include "runtime/programs/program.h"

/* What a launch on one home needs. */
typedef struct {
    us_instance *instance;
    us_function *function;
    const us_kernel_info *info;
} us_binding;

struct ur_kernel_handle_t_ {
    us_object object;
    ur_program_handle_t program;
    const us_kernel_info *info;      /* on the first home that the program was built for */
    uint32_t required_group_size[3]; /* the code's, or the metadata's; zeros if free */

    pthread_mutex_t lock; /* guards the rest */
    us_arguments arguments;
    ur_program_handle_t variant; /* runs in place of the program; NULL unless constants were set */
    us_binding bindings[];       /* by home; made on demand */
};

static inline ur_kernel_handle_t us_kernel_retain(ur_kernel_handle_t kernel)
{
    us_object_retain(&kernel->object);
    return kernel;
}
void us_kernel_release(ur_kernel_handle_t kernel); /* NULL is allowed */

ur_result_t us_find_kernel(us_code *code, const char *name, uint32_t *index);

/* With the kernel's lock held. Fails if the device cannot run the kernel. */
ur_result_t us_kernel_bind(ur_kernel_handle_t kernel, uint32_t home, const us_binding **out);
/* The same for a device, without the lock. */
ur_result_t us_kernel_bind_to(ur_kernel_handle_t kernel, ur_device_handle_t device,
                              const us_binding **out);

uint32_t us_kernel_max_group_items(const us_kernel_info *kernel, const us_unit_info *unit);
