#include "backends/cuda/sink.h"

static ur_result_t added(us_cuda_sink *sink, const CUgraphNode *node, ur_result_t result)
{
    sink->last = *node;
    sink->after = &sink->last;
    sink->after_count = 1;
    return result;
}

#define ADD_NODE(sink, node, call, ...) \
    added(                              \
        sink, &(node),                  \
        US_CUDA(call, &(node), (sink)->graph, (sink)->after, (sink)->after_count, ##__VA_ARGS__))

ur_result_t us_cuda_put_grid(us_cuda_sink *sink, const us_cuda_grid *grid, const void *parameters)
{
    size_t size = grid->size;
    void *buffer[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)parameters,
                      CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    void **extra = size ? buffer : NULL;
    const uint32_t *g = grid->grid, *b = grid->block;
    if (!sink->graph)
        return US_CUDA(cuLaunchKernel, grid->function, g[0], g[1], g[2], b[0], b[1], b[2],
                       grid->shared_bytes, sink->stream, NULL, extra);
    const CUDA_KERNEL_NODE_PARAMS kernel = {
        grid->function, g[0], g[1], g[2], b[0], b[1], b[2], grid->shared_bytes, .extra = extra};
    CUgraphNode node = NULL;
    return ADD_NODE(sink, node, cuGraphAddKernelNode, &kernel);
}

static bool is_known(CUdeviceptr address)
{
    unsigned type;
    return us_cuda.cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) ==
           CUDA_SUCCESS;
}

ur_result_t us_cuda_put_copy(us_cuda_sink *sink, const CUDA_MEMCPY3D *copy)
{
    if (!sink->graph && copy->Height == 1 && copy->Depth == 1)
        return US_CUDA(cuMemcpyAsync, copy->dstDevice, copy->srcDevice, copy->WidthInBytes,
                       sink->stream);
    if (!sink->graph)
        return US_CUDA(cuMemcpy3DAsync, copy, sink->stream);
    if (!is_known(copy->dstDevice) || !is_known(copy->srcDevice))
        return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
    CUgraphNode node = NULL;
    return ADD_NODE(sink, node, cuGraphAddMemcpyNode, copy, sink->unit->context);
}

ur_result_t us_cuda_put_memset(us_cuda_sink *sink, const CUDA_MEMSET_NODE_PARAMS *set)
{
    CUgraphNode node = NULL;
    if (sink->graph)
        return ADD_NODE(sink, node, cuGraphAddMemsetNode, set, sink->unit->context);
#define SET(row_call, box_call)                                                           \
    (set->height == 1 ? US_CUDA(row_call, set->dst, set->value, set->width, sink->stream) \
                      : US_CUDA(box_call, set->dst, set->pitch, set->value, set->width,   \
                                set->height, sink->stream))
    switch (set->elementSize) {
    case 1: return SET(cuMemsetD8Async, cuMemsetD2D8Async);
    case 2: return SET(cuMemsetD16Async, cuMemsetD2D16Async);
    default: return SET(cuMemsetD32Async, cuMemsetD2D32Async);
    }
#undef SET
}

ur_result_t us_cuda_put_nothing(us_cuda_sink *sink)
{
    CUgraphNode node = NULL;
    return ADD_NODE(sink, node, cuGraphAddEmptyNode);
}
