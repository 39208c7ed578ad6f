/* validation.c: rules of the specification that the runtime does not need, and so only enforces on
 * request. Other runtimes do need them. */
#include "runtime/error.h"
#include "runtime/exports/checks.h"
#include "runtime/layers/layers.h"

static ur_result_t validate_argument(const us_call *call, uint32_t index)
{
    const char *function = call->info->name, *name = call->info->parameters[index].name;
    us_role role = call->info->parameters[index].role;
    bool is_list = role == US_ROLE_WAIT_LIST || role == US_ROLE_SYNC_LIST;
    if (is_list && us_call_pointer(call, index) && us_call_number(call, index - 1) == 0)
        return us_refuse(role == US_ROLE_WAIT_LIST
                             ? UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST
                             : UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP,
                         function, name, "is not null, but its count is 0");
    if (role == US_ROLE_INFO && call->id != US_CALL_urEventGetProfilingInfo &&
        !us_call_pointer(call, index) && !us_call_pointer(call, index + 1))
        return us_refuse(UR_RESULT_ERROR_INVALID_NULL_POINTER, function, name,
                         "is null, and so is pPropSizeRet");
    return UR_RESULT_SUCCESS;
}

ur_result_t us_validate_parameters(const us_call *call)
{
    if (call->id == US_CALL_urEnqueueMemBufferFill || call->id == US_CALL_urEnqueueUSMFill2D) {
        uint64_t size = us_call_named(call, "patternSize");
        if (size & (size - 1))
            return us_refuse(UR_RESULT_ERROR_INVALID_SIZE, call->info->name, "patternSize",
                             "is not a power of two");
    }
    if (call->id == US_CALL_urSamplerCreate) {
        const ur_sampler_desc_t *sampler = *((ur_sampler_create_params_t *)call->params)->ppDesc;
        const char *function = call->info->name;
        US_CHECK_UP_TO(sampler->addressingMode, UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT)
        US_CHECK_UP_TO(sampler->filterMode, UR_SAMPLER_FILTER_MODE_LINEAR)
    }
    for (uint32_t i = 0; i < call->info->parameter_count; i++)
        US_TRY(validate_argument(call, i));
    return UR_RESULT_SUCCESS;
}

/* The specification counts the whole pitch of the last row. Memory that is not USM has no bounds
 * that we know. */
static ur_result_t validate_range(const us_call *call, const char *name, const void *start,
                                  size_t pitch, size_t rows)
{
    ur_context_handle_t context = NULL;
    const char *base = NULL;
    size_t size = 0, extent = 0;
    US_TRY(us_urQueueGetInfo(us_call_pointer(call, 0), UR_QUEUE_INFO_CONTEXT,
                             sizeof(ur_context_handle_t), (void *)&context, NULL));
    if (us_urUSMGetMemAllocInfo(context, start, UR_USM_ALLOC_INFO_BASE_PTR, sizeof base,
                                (void *)&base, NULL) != UR_RESULT_SUCCESS ||
        us_urUSMGetMemAllocInfo(context, start, UR_USM_ALLOC_INFO_SIZE, sizeof size, &size, NULL) !=
            UR_RESULT_SUCCESS ||
        !base)
        return UR_RESULT_SUCCESS;

    if (__builtin_mul_overflow(pitch, rows, &extent) ||
        extent > size - (size_t)((const char *)start - base))
        return us_refuse(UR_RESULT_ERROR_INVALID_SIZE, call->info->name, name,
                         "starts a range that leaves its allocation");
    return UR_RESULT_SUCCESS;
}

#define RANGE(pointer) validate_range(call, #pointer, *p->p##pointer, *p->psize, 1)
#define ROWS(pointer, pitch) \
    validate_range(call, #pointer, *p->p##pointer, *p->p##pitch, *p->pheight)

/* The core always checks the bounds of buffers. */
ur_result_t us_validate_bounds(const us_call *call)
{
    switch (call->id) {
    case US_CALL_urEnqueueUSMFill: {
        const ur_enqueue_usm_fill_params_t *p = call->params;
        return RANGE(pMem);
    }
    case US_CALL_urEnqueueUSMPrefetch: {
        const ur_enqueue_usm_prefetch_params_t *p = call->params;
        return RANGE(pMem);
    }
    case US_CALL_urEnqueueUSMAdvise: {
        const ur_enqueue_usm_advise_params_t *p = call->params;
        return RANGE(pMem);
    }
    case US_CALL_urEnqueueUSMMemcpy: {
        const ur_enqueue_usm_memcpy_params_t *p = call->params;
        US_TRY(RANGE(pDst));
        return RANGE(pSrc);
    }
    case US_CALL_urEnqueueUSMFill2D: {
        const ur_enqueue_usm_fill_2d_params_t *p = call->params;
        return ROWS(pMem, pitch);
    }
    case US_CALL_urEnqueueUSMMemcpy2D: {
        const ur_enqueue_usm_memcpy_2d_params_t *p = call->params;
        US_TRY(ROWS(pDst, dstPitch));
        return ROWS(pSrc, srcPitch);
    }
    default: return UR_RESULT_SUCCESS;
    }
}
