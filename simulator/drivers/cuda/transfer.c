/* transfer.c: copies and memsets, and when their calls return.
 *
 * The rules are those of "API synchronization behavior" in CUDA's reference. Where it says that a
 * call may wait and NVIDIA's driver always does, this one waits too, since programs rely on it. */
#include "backends/native_cpu/transfer.h"
#include "simulator/drivers/cuda/command.h"
#include "simulator/drivers/cuda/memory.h"
#include "simulator/hazard/plain_memory.h"

typedef struct {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    size_t x, y, z, pitch, height;
} side;

static bool multiply_add(size_t a, size_t b, size_t *sum)
{
    size_t product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

static CUresult locate(side given, const size_t extent[3], size_t pitch[2], void **start)
{
    if (given.type == CU_MEMORYTYPE_ARRAY)
        return us_cu_refuse("arrays");
    US_CU_REQUIRE(given.type && given.type <= CU_MEMORYTYPE_UNIFIED, INVALID_VALUE);
    bool has_slices = extent[2] > 1 || given.z, has_rows = has_slices || extent[1] > 1 || given.y;
    US_CU_REQUIRE(!has_rows || (given.pitch >= given.x + extent[0] && given.pitch <= INT32_MAX),
                  INVALID_VALUE);
    US_CU_REQUIRE(!has_slices || given.height >= given.y + extent[1], INVALID_VALUE);
    pitch[0] = has_rows ? given.pitch : extent[0];
    pitch[1] = 0;
    size_t address = given.type == CU_MEMORYTYPE_HOST ? (uintptr_t)given.host : given.device;
    size_t span = extent[0];
    US_CU_REQUIRE(address &&
                      multiply_add(pitch[0], has_slices ? given.height : extent[1], &pitch[1]),
                  INVALID_VALUE);
    US_CU_REQUIRE(multiply_add(1, given.x, &address) && multiply_add(given.y, pitch[0], &address) &&
                      multiply_add(given.z, pitch[1], &address),
                  INVALID_VALUE);
    US_CU_REQUIRE(multiply_add(extent[1] - 1, pitch[0], &span) &&
                      multiply_add(extent[2] - 1, pitch[1], &span) && us_cu_fits(address, span),
                  INVALID_VALUE);
    US_CU_REQUIRE(given.type != CU_MEMORYTYPE_DEVICE || us_cu_space_of(address) != US_CU_PAGEABLE,
                  INVALID_VALUE);
    *start = us_cu_pointer(address);
    return CUDA_SUCCESS;
}

CUresult us_cu_describe_copy(const CUDA_MEMCPY3D *copy, us_cu_command *out)
{
    US_CU_REQUIRE(copy, INVALID_VALUE);
    us_work work = {.command = UR_COMMAND_USM_MEMCPY, .origin = us_engine_origin()};
    if (copy->WidthInBytes && copy->Height && copy->Depth) {
        us_copy *box = &work.copy;
        *box = (us_copy){.extent = {copy->WidthInBytes, copy->Height, copy->Depth}};
        US_TRY(locate((side){copy->dstMemoryType, copy->dstHost, copy->dstDevice, copy->dstXInBytes,
                             copy->dstY, copy->dstZ, copy->dstPitch, copy->dstHeight},
                      box->extent, box->to_pitch, &box->to));
        US_TRY(locate((side){copy->srcMemoryType, copy->srcHost, copy->srcDevice, copy->srcXInBytes,
                             copy->srcY, copy->srcZ, copy->srcPitch, copy->srcHeight},
                      box->extent, box->from_pitch, (void **)&box->from));
        work.kind = US_WORK_COPY;
    }
    *out = (us_cu_command){.given = {CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy},
                           .work = work};
    return CUDA_SUCCESS;
}

CUresult us_cu_describe_memset(const CUDA_MEMSET_NODE_PARAMS_v2 *set, us_cu_command *out)
{
    US_CU_REQUIRE(set->elementSize == 1 || set->elementSize == 2 || set->elementSize == 4,
                  INVALID_VALUE);
    us_cu_command model = {.given = {CU_GRAPH_NODE_TYPE_MEMSET, .memset = *set},
                           .work = {.command = UR_COMMAND_USM_FILL, .origin = us_engine_origin()},
                           .data = {&set->value, set->elementSize}};
    size_t extent[3] = {0, set->height, 1}, pitch[2];
    US_CU_REQUIRE(multiply_add(set->width, set->elementSize, &extent[0]), INVALID_VALUE);
    if (extent[0] && extent[1]) {
        void *start = NULL;
        US_TRY(locate((side){CU_MEMORYTYPE_DEVICE, .device = set->dst, .pitch = set->pitch}, extent,
                      pitch, &start));
        US_CU_REQUIRE((set->dst | pitch[0]) % set->elementSize == 0, INVALID_VALUE);
        model.work.kind = US_WORK_FILL;
        model.work.fill = (us_fill){start, model.data, extent[0], extent[1], pitch[0]};
    }
    return us_cu_command_copy(out, &model);
}

static CUresult wait_for(CUstream stream)
{
    return us_cu_wait(stream->object.context, stream->last);
}

/* Calls without Async then end before they return. */
static bool is_synchronous(CUdeviceptr address)
{
    const us_cu_allocation *found = us_cu_allocation_at(address);
    return found && found->syncs_operations;
}

/* Pageable bytes are taken inside the call, and arrive later. */
static CUresult stage_and_put(CUstream stream, us_cu_command *command)
{
    us_copy *copy = &command->work.copy, taking = *copy;
    size_t slice = copy->extent[0] * copy->extent[1], size = slice * copy->extent[2];
    us_box source = {.offset = (uintptr_t)copy->from,
                     .extent = {copy->extent[0], copy->extent[1], copy->extent[2]},
                     .pitch = {copy->from_pitch[0], copy->from_pitch[1]}};
    if (!us_plain_memory_is_mapped(&source))
        return us_cu_put(stream, command); /* for the engine to report */
    us_unit *unit = us_cu_unit(stream->object.context->device);
    us_allocation_request request = {US_MEMORY_HOST, size, 1, true, command->work.origin};
    US_TRY(us_cu_result(us_engine.allocate(unit, &request, &taking.to), "a copy"));
    copy->from = taking.to;
    copy->from_pitch[0] = taking.to_pitch[0] = copy->extent[0];
    copy->from_pitch[1] = taking.to_pitch[1] = slice;
    us_cpu_copy(&taking, 1);
    CUresult result = us_cu_put(stream, command);
    us_engine.free(unit, US_MEMORY_HOST, taking.to, size, NULL);
    return result;
}

CUresult us_cu_copy(CUstream stream, const CUDA_MEMCPY3D *copy, bool is_async)
{
    us_cu_command command;
    US_TRY(us_cu_describe_copy(copy, &command));
    if (command.work.kind == US_WORK_NONE)
        return CUDA_SUCCESS;
    if (stream->capture)
        return is_async ? us_cu_put(stream, &command) : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    us_cu_space to = us_cu_space_of((uintptr_t)command.work.copy.to);
    us_cu_space from = us_cu_space_of((uintptr_t)command.work.copy.from);
    bool must_end = !is_async && (is_synchronous((uintptr_t)command.work.copy.to) ||
                                  is_synchronous((uintptr_t)command.work.copy.from));
    if (from == US_CU_PAGEABLE && to == US_CU_DEVICE && !must_end) {
        if (!is_async) {
            US_TRY(us_cu_follow(stream, NULL));
            US_TRY(wait_for(stream));
        }
        return stage_and_put(stream, &command);
    }
    US_TRY(us_cu_put(stream, &command));
    bool waits = is_async ? to == US_CU_PAGEABLE || from == US_CU_PAGEABLE ||
                                (to == US_CU_PINNED && from == US_CU_PINNED)
                          : to != US_CU_DEVICE || from != US_CU_DEVICE;
    return waits || must_end ? wait_for(stream) : CUDA_SUCCESS;
}

CUresult us_cu_memset(CUstream stream, const CUDA_MEMSET_NODE_PARAMS_v2 *set, bool is_async)
{
    us_cu_command command;
    US_TRY(us_cu_describe_memset(set, &command));
    US_TRY(us_cu_put(stream, &command));
    bool waits = us_cu_space_of(set->dst) != US_CU_DEVICE || is_synchronous(set->dst);
    return waits && !is_async ? wait_for(stream) : CUDA_SUCCESS;
}
