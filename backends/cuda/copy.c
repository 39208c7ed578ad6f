/* copy.c: a copy as one or more of the driver's. */
#include "backends/common/box.h"
#include "backends/cuda/transfer.h"

static bool fits_driver(const us_unit *unit, const us_copy *copy, const size_t pitch[2])
{
    return pitch[0] >= copy->extent[0] && pitch[0] <= unit->max_pitch &&
           (copy->extent[2] == 1 ||
            (pitch[1] % pitch[0] == 0 && pitch[1] / pitch[0] >= copy->extent[1]));
}

static ur_result_t copy_box(us_cuda_sink *sink, const us_copy *copy)
{
    bool is_flat = copy->extent[2] == 1;
    const CUDA_MEMCPY3D box = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (uintptr_t)copy->from,
        .srcPitch = copy->from_pitch[0],
        .srcHeight = is_flat ? copy->extent[1] : copy->from_pitch[1] / copy->from_pitch[0],
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (uintptr_t)copy->to,
        .dstPitch = copy->to_pitch[0],
        .dstHeight = is_flat ? copy->extent[1] : copy->to_pitch[1] / copy->to_pitch[0],
        .WidthInBytes = copy->extent[0],
        .Height = copy->extent[1],
        .Depth = copy->extent[2],
    };
    return us_cuda_put_copy(sink, &box);
}

ur_result_t us_cuda_copy(us_cuda_sink *sink, const us_copy *copy)
{
    if (!copy->extent[0] || !copy->extent[1] || !copy->extent[2])
        return UR_RESULT_SUCCESS;
    us_copy whole = us_copy_simplified(*copy);
    if (whole.extent[1] == 1 || (fits_driver(sink->unit, &whole, whole.to_pitch) &&
                                 fits_driver(sink->unit, &whole, whole.from_pitch)))
        return copy_box(sink, &whole);
    for (size_t i = 0; i < us_copy_part_count(&whole); i++) {
        us_copy part = us_copy_part(&whole, i);
        US_TRY(us_cuda_copy(sink, &part));
    }
    return UR_RESULT_SUCCESS;
}
