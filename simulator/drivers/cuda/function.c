/* function.c: what can be asked of a function, and the checks of its launch. */
#include "simulator/drivers/cuda/command.h"
#include "support/numbers.h"

static CUdevice device_of(CUfunction function)
{
    return function->module->object.context->device;
}

static uint32_t most_threads(CUfunction function)
{
    uint32_t limit = us_cu_info(device_of(function))->max_group_items;
    uint32_t own = function->info->max_group_items;
    return own && own < limit ? own : limit;
}

static uint32_t resident_blocks(CUfunction function, uint32_t threads, size_t shared_bytes)
{
    if (!function->function || threads > most_threads(function) ||
        shared_bytes > (size_t)function->dynamic_shared_limit)
        return 0;
    return us_engine.max_cooperative_groups(us_cu_unit(device_of(function)), function->function,
                                            threads, shared_bytes);
}

static CUresult read_range(const CUDA_KERNEL_NODE_PARAMS *given, us_range *range)
{
    const uint32_t grid[] = {given->gridDimX, given->gridDimY, given->gridDimZ};
    const uint32_t block[] = {given->blockDimX, given->blockDimY, given->blockDimZ};
    const uint32_t *required = given->func->info->required_group_size;
    const us_unit_info *device = us_cu_info(device_of(given->func));
    *range = (us_range){.dimensions = 1};
    uint64_t threads = 1;
    for (uint32_t i = 0; i < 3; i++) {
        US_CU_REQUIRE(grid[i] && grid[i] <= (i ? UINT16_MAX : INT32_MAX), INVALID_VALUE);
        US_CU_REQUIRE(block[i] && block[i] <= device->max_group_size[i], INVALID_VALUE);
        US_CU_REQUIRE(!*required || block[i] == required[i], INVALID_VALUE);
        threads *= block[i];
        range->local_size[i] = block[i];
        range->global_size[i] = (uint64_t)grid[i] * block[i];
        if (range->global_size[i] > 1)
            range->dimensions = i + 1;
    }
    US_CU_REQUIRE(threads <= most_threads(given->func), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static CUresult read_extra(void **extra, us_bytes *out)
{
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        US_CU_REQUIRE(extra[1] && (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                                   *extra == CU_LAUNCH_PARAM_BUFFER_SIZE),
                      INVALID_VALUE);
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            out->data = extra[1];
        else
            out->size = *(size_t *)extra[1];
    }
    return CUDA_SUCCESS;
}

/* Only the parameters' own bytes are taken, so that padding stays zero. */
static CUresult read_arguments(const CUDA_KERNEL_NODE_PARAMS *given, char *block)
{
    const us_kernel_info *info = given->func->info;
    us_bytes buffer = {0};
    US_CU_REQUIRE(!given->kernelParams || !given->extra, INVALID_VALUE);
    US_CU_REQUIRE(info->args_size <= US_ARGS_LIMIT, NOT_SUPPORTED);
    if (given->extra)
        US_CU_TRY(read_extra(given->extra, &buffer));
    memset(block, 0, info->args_size);
    for (uint32_t i = 0; i < info->param_count; i++) {
        const us_param *param = &info->params[i];
        US_CU_REQUIRE(given->kernelParams ? given->kernelParams[i] : buffer.data, INVALID_VALUE);
        if (given->kernelParams)
            memcpy(block + param->offset, given->kernelParams[i], param->size);
        else if (param->offset < buffer.size)
            memcpy(block + param->offset, (const char *)buffer.data + param->offset,
                   us_min(param->size, buffer.size - param->offset));
    }
    return CUDA_SUCCESS;
}

CUresult us_cu_describe_launch(const CUDA_KERNEL_NODE_PARAMS *launch, bool cooperative,
                               us_cu_command *out)
{
    US_CU_REQUIRE(launch, INVALID_VALUE);
    CUfunction function = launch->func;
    US_CU_TRY(us_cu_check_function(function));
    us_cu_code *code = function->module->code;
    if (!function->function) {
        us_function *unused;
        const us_kernel_info *info;
        us_engine.code_function(code->code, function->index, &unused, &info); /* for the cause */
        return us_cu_result(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "a launch");
    }
    char block[US_ARGS_LIMIT];
    us_cu_command model = {
        .type = CU_GRAPH_NODE_TYPE_KERNEL,
        .context = function->module->object.context,
        .work = {.kind = US_WORK_LAUNCH,
                 .launch = {code->instance, function->function, .cooperative = cooperative,
                            .dynamic_local_bytes = launch->sharedMemBytes},
                 .command = UR_COMMAND_KERNEL_LAUNCH,
                 .origin = us_engine_origin()},
        .data = {block, function->info->args_size},
        .code = code};
    US_CU_TRY(read_range(launch, &model.work.launch.range));
    US_CU_REQUIRE(launch->sharedMemBytes <= (unsigned)function->dynamic_shared_limit,
                  INVALID_VALUE);
    US_CU_TRY(read_arguments(launch, block));
    uint64_t blocks = (uint64_t)launch->gridDimX * launch->gridDimY * launch->gridDimZ;
    uint32_t threads = launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    US_CU_REQUIRE(!cooperative ||
                      blocks <= resident_blocks(function, threads, launch->sharedMemBytes),
                  COOPERATIVE_LAUNCH_TOO_LARGE);
    return us_cu_command_copy(out, &model);
}

#define ENTER_FUNCTION(function, output)       \
    US_CU_ENTER();                             \
    US_CU_TRY(us_cu_check_function(function)); \
    US_CU_REQUIRE(output, INVALID_VALUE)

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, pi && (unsigned)attrib < CU_FUNC_ATTRIBUTE_MAX);
    switch (attrib) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *pi = (int)most_threads(hfunc); break;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *pi = (int)hfunc->info->local_bytes; break;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: *pi = (int)hfunc->info->private_bytes; break;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: *pi = hfunc->dynamic_shared_limit; break;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: *pi = us_cu_architecture(device_of(hfunc)); break;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        *pi = CU_SHAREDMEM_CARVEOUT_DEFAULT;
        break;
    default: *pi = 0; /* registers and the like, which the simulator does not model */
    }
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER_FUNCTION(hfunc, attrib >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    if (attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT)
        return CUDA_SUCCESS;
    US_CU_REQUIRE(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, NOT_SUPPORTED);
    US_CU_REQUIRE(value >= 0 && (uint64_t)value + hfunc->info->local_bytes <=
                                    us_cu_info(device_of(hfunc))->local_bytes,
                  INVALID_VALUE);
    hfunc->dynamic_shared_limit = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    ENTER_FUNCTION(hfunc, config <= CU_FUNC_CACHE_PREFER_EQUAL);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, hmod);
    *hmod = hfunc->module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    ENTER_FUNCTION(hfunc, name);
    *name = us_engine.code_kernel_name(hfunc->module->code->code, hfunc->index);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    ENTER_FUNCTION(func, paramOffset && paramIndex < func->info->param_count);
    *paramOffset = func->info->params[paramIndex].offset;
    if (paramSize)
        *paramSize = func->info->params[paramIndex].size;
    return CUDA_SUCCESS;
}

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    ENTER_FUNCTION(function, state);
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    return CUDA_SUCCESS;
}

CUresult cuFuncLoad(CUfunction function)
{
    ENTER_FUNCTION(function, true);
    return CUDA_SUCCESS;
}

/* A simulated multiprocessor holds one block at a time. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    ENTER_FUNCTION(func, numBlocks && blockSize > 0);
    *numBlocks = resident_blocks(func, blockSize, dynamicSMemSize) > 0;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func,
                                                              int blockSize, size_t dynamicSMemSize,
                                                              unsigned flags)
{
    (void)flags;
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

static CUresult blocks_of_size(CUfunction function, int threads, size_t shared_bytes, int *out)
{
    ENTER_FUNCTION(function, out);
    *out = (int)resident_blocks(function, threads, shared_bytes);
    return CUDA_SUCCESS;
}

/* The program's function is called without the lock. */
CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit)
{
    US_CU_TRY(cuFuncGetAttribute(blockSize, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, func));
    if (blockSizeLimit > 0 && blockSizeLimit < *blockSize)
        *blockSize = blockSizeLimit;
    for (; *blockSize > 0; *blockSize = (*blockSize - 1) / US_CU_WARP * US_CU_WARP) {
        size_t shared_bytes =
            blockSizeToDynamicSMemSize ? blockSizeToDynamicSMemSize(*blockSize) : dynamicSMemSize;
        US_CU_TRY(blocks_of_size(func, *blockSize, shared_bytes, minGridSize));
        if (*minGridSize)
            break;
    }
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize,
                                                   CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit,
                                                   unsigned flags)
{
    (void)flags;
    return cuOccupancyMaxPotentialBlockSize(
        minGridSize, blockSize, func, blockSizeToDynamicSMemSize, dynamicSMemSize, blockSizeLimit);
}
