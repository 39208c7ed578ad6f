#include "backends/cuda/native.h"

#include "backends/cuda/code.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/stream.h"

/* The stream of the native command that this thread is in. Its handle is for that command alone. */
static _Thread_local const us_stream *commanding;

static ur_result_t get_event(us_marker *marker, ur_native_handle_t *out)
{
    if (!marker->sealed)
        US_TRY(us_cuda_stream_settle(marker, NULL));
    *out = (uintptr_t)marker->event;
    return UR_RESULT_SUCCESS;
}

static ur_result_t get(us_native_kind kind, void *object, ur_native_handle_t *out)
{
    const us_unit *unit = object;
    us_stream *stream = object;
    us_instance *instance = object;
    switch (kind) {
    case US_NATIVE_DEVICE: *out = unit->device; return UR_RESULT_SUCCESS;
    case US_NATIVE_CONTEXT:
        us_cuda_stop_batching();
        *out = (uintptr_t)unit->context;
        return UR_RESULT_SUCCESS;
    case US_NATIVE_QUEUE:
        *out = (uintptr_t)stream->native;
        return us_cuda_stream_expose(stream, stream != commanding);
    case US_NATIVE_EVENT: return get_event(object, out);
    case US_NATIVE_PROGRAM: return instance->code->kind->native_module(instance, (CUmodule *)out);
    default:
        return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, 0,
                             "CUDA has no handle for a platform");
    }
}

static ur_result_t get_kernel(us_instance *instance, us_function *function, ur_native_handle_t *out)
{
    CUmodule module;
    US_TRY(instance->code->kind->native_module(instance, &module));
    US_TRY(us_cuda_use(instance->unit));
    return US_CUDA(cuModuleGetFunction, (CUfunction *)out, module, function->info->name);
}

static ur_result_t run(us_stream *stream, void (*enqueue)(void *data), void *data)
{
    US_TRY(us_cuda_stream_expose(stream, false));
    const us_stream *outer = commanding;
    commanding = stream;
    enqueue(data);
    commanding = outer;
    return UR_RESULT_SUCCESS;
}

const us_native_ops us_cuda_native_ops = {
    .get = get,
    .get_kernel = get_kernel,
    .adopt_stream = us_cuda_stream_adopt,
    .adopt_marker = us_cuda_marker_adopt,
    .adopt_code = us_cuda_adopt_module,
    .describe_memory = us_cuda_describe_memory,
    .run = run,
};
