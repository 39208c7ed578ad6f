#include "backends/cuda/launch.h"

#include "backends/cuda/code.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_THREADS = 256 };

static const uint32_t most_blocks[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

ur_result_t us_cuda_prepare_launch(const us_launch *launch, us_cuda_launch *out)
{
    out->first_block_at = 0;
    out->layout = NULL;
    out->cooperative = launch->cooperative ? launch->instance : NULL;
    US_TRY(launch->function->code->kind->prepare(launch, out));
    out->brief &= !launch->cooperative;
    for (int d = 0; d < 3; d++) {
        out->grid.grid[d] = us_min(out->blocks[d], most_blocks[d]);
        if (out->grid.grid[d] == out->blocks[d])
            continue;
        out->brief = false;
        if (!out->first_block_at)
            return us_core->fail(UR_RESULT_ERROR_INVALID_WORK_ITEM_SIZE, 0,
                                 "kernel %s is launched with %llu groups in %c, and CUDA allows %u",
                                 launch->function->info->name, (unsigned long long)out->blocks[d],
                                 "xyz"[d], most_blocks[d]);
    }
    return UR_RESULT_SUCCESS;
}

/* A program's kernels share the counter of their barrier across groups, so they take turns. */
static ur_result_t take_turn(us_cuda_sink *sink, const us_cuda_launch *launch, void **pointers)
{
    CUevent *last = &launch->cooperative->last_cooperative;
    US_TRY(*last ? US_CUDA(cuStreamWaitEvent, sink->stream, *last, 0)
                 : US_CUDA(cuEventCreate, last, CU_EVENT_DISABLE_TIMING));
    const uint32_t *g = launch->grid.grid, *b = launch->grid.block;
    US_TRY(US_CUDA(cuLaunchCooperativeKernel, launch->grid.function, g[0], g[1], g[2], b[0], b[1],
                   b[2], launch->grid.shared_bytes, sink->stream, pointers));
    return US_CUDA(cuEventRecord, *last, sink->stream);
}

/* The driver's call takes no buffer, but a pointer to each parameter. */
static ur_result_t put_cooperative(us_cuda_sink *sink, us_cuda_launch *launch)
{
    if (sink->graph)
        return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    uint32_t count = launch->layout ? launch->layout->param_count : 1;
    void **pointers = (void **)calloc(count + 1, sizeof(void *));
    if (!pointers)
        return us_core_no_memory("a launch");
    for (uint32_t i = 0; i < count; i++)
        pointers[i] = launch->parameters + (launch->layout ? launch->layout->params[i].offset : 0);
    pthread_mutex_lock(&launch->cooperative->lock);
    ur_result_t result = take_turn(sink, launch, pointers);
    pthread_mutex_unlock(&launch->cooperative->lock);
    free((void *)pointers);
    return result;
}

ur_result_t us_cuda_put_launch(us_cuda_sink *sink, us_cuda_launch *launch)
{
    if (launch->cooperative)
        return put_cooperative(sink, launch);
    uint64_t first[3] = {0};
    for (;;) {
        US_TRY(us_cuda_put_grid(sink, &launch->grid, launch->parameters));
        int d = 0;
        while (d < 3 && (first[d] += launch->grid.grid[d]) == launch->blocks[d])
            first[d++] = 0;
        if (d == 3)
            return UR_RESULT_SUCCESS;
        for (d = 0; d < 3; d++)
            launch->grid.grid[d] = us_min(launch->blocks[d] - first[d], most_blocks[d]);
        memcpy(launch->parameters + launch->first_block_at, first, sizeof first);
    }
}

/* The largest divisor up to `limit`, and one of whole warps if there is any. */
static uint32_t divisor_of(uint64_t size, uint32_t limit)
{
    if (size <= limit)
        return us_max(size, 1);
    uint32_t step = size % US_WARP || limit < US_WARP ? 1 : US_WARP;
    uint32_t divisor = limit / step * step;
    while (divisor > 1 && size % divisor)
        divisor -= step;
    return divisor;
}

void us_cuda_suggest_local_size(us_unit *unit, us_function *function, us_range *range)
{
    const us_kernel_info *info = function->info;
    uint32_t room =
        us_min(USUAL_THREADS, info->max_group_items ? info->max_group_items : USUAL_THREADS);
    for (int d = 0; d < 3; d++) {
        range->local_size[d] =
            divisor_of(range->global_size[d], us_min(room, unit->info.max_group_size[d]));
        room /= range->local_size[d];
    }
}
