/* Just enough of CUDA 13's runtime library, on our API, to run a program that nvcc compiled with
 * -cudart none. The kernels come from the program's path with ".ptx" added. */
#include "compiler/module.h"
#include "test/common/fixture.h"
#include "test/common/modules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 256 };

typedef struct {
    unsigned size[3];
} dim3;

typedef struct {
    const void *stub;
    const char *name;
    ur_kernel_handle_t handle;
    const us_kernel_info *info;
} kernel;

static kernel kernels[MAX_KERNELS];
static size_t kernel_count;
static ur_queue_handle_t queue;
static ur_program_handle_t program;
static us_module *module; /* tells the sizes of parameters */
static struct {
    dim3 grid, block;
    size_t shared;
} pushed;

static void start(void)
{
    if (queue)
        return;
    fixture_open(NULL);
    queue = fixture_queue(0, IN_ORDER);
    char path[4096];
    size_t size;
    (void)snprintf(path, sizeof path, "%s.ptx", program_invocation_name);
    void *text = fixture_read_file(path, &size);
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &size,
                                 (const uint8_t **)&text, NULL, &program));
    OK(urProgramBuild(fixture.context, program, NULL));
    OK(us_module_create(&(us_build){&(us_source){.image = {text, size}}, 1, "", false},
                        &(us_log){0}, &module));
    free(text);
}

void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void)
{
}

void __cudaUnregisterFatBinary(void)
{
}

void __cudaRegisterVar(void)
{
}

char __cudaInitModule(void)
{
    return 1;
}

void __cudaRegisterFunction(__attribute__((unused)) void **binary, const void *stub,
                            const char *name)
{
    assert_true(kernel_count < MAX_KERNELS);
    kernels[kernel_count++] = (kernel){.stub = stub, .name = name};
}

int __cudaGetKernel(kernel **out, const void *stub)
{
    start();
    for (*out = kernels; (*out)->stub != stub;)
        ++*out;
    (*out)->handle = fixture_kernel(program, (*out)->name);
    uint32_t index = find_kernel(module, (*out)->name);
    return us_module_kernel(module, index, &(us_log){0}, &(*out)->info);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared)
{
    pushed.grid = grid;
    pushed.block = block;
    pushed.shared = shared;
    return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream)
{
    *grid = pushed.grid;
    *block = pushed.block;
    *shared = pushed.shared;
    *stream = NULL;
    return 0;
}

int __cudaLaunchKernel(const kernel *k, dim3 grid, dim3 block, void **arguments, size_t shared)
{
    for (uint32_t i = 0; i < k->info->param_count; i++)
        OK(urKernelSetArgValue(k->handle, i, k->info->params[i].size, NULL, arguments[i]));
    size_t global[3], local[3];
    for (int d = 0; d < 3; d++) {
        local[d] = block.size[d];
        global[d] = local[d] * grid.size[d];
    }
    ur_kernel_launch_property_t memory = {UR_KERNEL_LAUNCH_PROPERTY_ID_WORK_GROUP_MEMORY,
                                          {.workgroup_mem_size = shared}};
    OK(urEnqueueKernelLaunch(queue, k->handle, 3, NULL, global, local, shared != 0, &memory, 0,
                             NULL, NULL));
    return 0;
}

int cudaDeviceSynchronize(void)
{
    return urQueueFinish(queue);
}

int cudaGetLastError(void)
{
    return 0;
}

const char *cudaGetErrorString(void)
{
    const char *cause = "";
    urAdapterGetLastError(fixture.adapter, &cause, &(int32_t){0});
    return cause;
}

int cudaMalloc(void **memory, size_t size)
{
    start();
    return urUSMDeviceAlloc(fixture.context, fixture.devices[0], NULL, NULL, size, memory);
}

int cudaFree(void *memory)
{
    OK(urQueueFinish(queue));
    return urUSMFree(fixture.context, memory);
}

int cudaMemcpy(void *to, const void *from, size_t size)
{
    return urEnqueueUSMMemcpy(queue, true, to, from, size, 0, NULL, NULL);
}
