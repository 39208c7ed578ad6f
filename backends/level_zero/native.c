#include "backends/level_zero/native.h"

#include "backends/level_zero/kernel.h"
#include "backends/level_zero/memory.h"
#include "backends/level_zero/stream.h"

static ur_result_t get_native(us_native_kind kind, void *object, ur_native_handle_t *out)
{
    const void *handle = NULL;
    switch (kind) {
    case US_NATIVE_PLATFORM: handle = us_ze.driver; break;
    case US_NATIVE_DEVICE: handle = ((us_unit *)object)->device; break;
    case US_NATIVE_CONTEXT: handle = us_ze.context; break;
    case US_NATIVE_EVENT: handle = ((us_marker *)object)->event; break;
    case US_NATIVE_PROGRAM: handle = ((us_instance *)object)->module; break;
    case US_NATIVE_QUEUE:
        ((us_stream *)object)->is_exposed = true;
        handle = ((us_stream *)object)->lanes[US_ZE_COMPUTE].list;
        break;
    }
    *out = (ur_native_handle_t)handle;
    return UR_RESULT_SUCCESS;
}

static ur_result_t describe_memory(ur_native_handle_t native, us_unit **unit, size_t *size)
{
    void *start = NULL;
    if (!(*unit = us_ze_owner_of((const void *)native)))
        return us_core->fail(UR_RESULT_ERROR_INVALID_MEM_OBJECT, 0,
                             "the native handle is not device memory of this context");
    US_TRY(ZE(MemGetAddressRange, us_ze.context, (const void *)native, &start, size));
    *size -= native - (uintptr_t)start;
    return UR_RESULT_SUCCESS;
}

const us_native_ops us_ze_natives = {
    .get = get_native,
    .get_kernel = us_ze_kernel_expose,
    .adopt_stream = us_ze_stream_adopt,
    .adopt_marker = us_ze_marker_adopt,
    .adopt_code = us_ze_code_adopt,
    .adopt_kernel = us_ze_kernel_adopt,
    .describe_memory = describe_memory,
    .run = us_ze_stream_run,
};
