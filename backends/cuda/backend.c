/* backend.c: NVIDIA's GPUs, through the CUDA driver API. */
#include "backends/common/defaults.h"
#include "backends/cuda/code.h"
#include "backends/cuda/graph.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/native.h"
#include "backends/cuda/stream.h"
#include "backends/cuda/switches.h"

enum { STREAMS_PER_QUEUE = 8 };

static void activate(us_unit *unit)
{
    us_cuda_use_quietly(unit);
}

static ur_result_t code_build(us_unit *unit, const us_build *build, us_log *log, us_code **out)
{
    for (uint32_t i = 0; i < build->source_count; i++)
        if (us_is_spirv(build->sources[i].image))
            return us_cuda_build_spirv(unit, build, log, out);
    return us_cuda_build_binary(unit, build, log, out);
}

static void code_destroy(us_code *code)
{
    code->kind->destroy(code);
}

static const char *code_kernel_name(us_code *code, uint32_t index)
{
    return code->kind->kernel_name(code, index);
}

static ur_result_t code_function(us_code *code, uint32_t index, us_function **function,
                                 const us_kernel_info **info)
{
    US_TRY(code->kind->function(code, index, function));
    *info = (*function)->info;
    return UR_RESULT_SUCCESS;
}

static uint32_t max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes)
{
    return function->code->kind->max_cooperative_groups(unit, function, group_items,
                                                        dynamic_local_bytes);
}

static ur_result_t instance_variable(us_instance *instance, const char *name, void **address,
                                     size_t *size)
{
    return instance->code->kind->variable(instance, name, address, size);
}

static const us_backend backend = {
    .platform_name = "Understudy CUDA",
    .id = UR_BACKEND_CUDA,
    .ends_at_exit = true,
    .streams_per_queue = STREAMS_PER_QUEUE,
    .enumerate = us_cuda_enumerate,
    .open = us_cuda_open,
    .close = us_cuda_close,
    .activate = activate,
    .allocate = us_cuda_allocate,
    .free = us_cuda_free,
    .free_bytes = us_cuda_free_bytes,
    .stream_create = us_cuda_stream_create,
    .stream_destroy = us_cuda_stream_destroy,
    .stream_flush = us_cuda_stream_flush,
    .submit = us_cuda_submit,
    .marker_sync = us_cuda_marker_sync,
    .marker_times = us_cuda_marker_times,
    .marker_release = us_cuda_marker_release,
    .clock = us_default_clock, /* events' times are moved to it */
    .code_build = code_build,
    .code_destroy = code_destroy,
    .code_kernel_name = code_kernel_name,
    .code_function = code_function,
    .suggest_local_size = us_cuda_suggest_local_size,
    .max_cooperative_groups = max_cooperative_groups,
    .instance_load = us_cuda_load,
    .instance_unload = us_cuda_unload,
    .instance_variable = instance_variable,
    .peers = &us_cuda_peer_ops,
    .natives = &us_cuda_native_ops,
    .graphs = &us_cuda_graph_ops,
    .virtual_memory = &us_cuda_virtual_memory_ops,
};

__attribute__((visibility("default"))) ur_result_t us_backend_start(const us_host *host,
                                                                    const us_backend **out)
{
    us_core = host;
    US_TRY(us_cuda_open_driver());
    US_TRY(us_cuda_read_switches());
    US_TRY(us_cuda_find_units());
    *out = &backend;
    return UR_RESULT_SUCCESS;
}
