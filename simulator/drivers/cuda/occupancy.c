/* occupancy.c: how many blocks run at once. A simulated multiprocessor holds one. */
#include "simulator/drivers/cuda/module.h"

uint32_t us_cu_resident_blocks(CUfunction function, uint32_t threads, size_t shared_bytes)
{
    if (!function->function || threads > us_cu_most_threads(function) ||
        shared_bytes > (size_t)us_cu_setting_of(function, US_CU_DYNAMIC_SHARED_LIMIT))
        return 0;
    return us_engine.max_cooperative_groups(us_cu_unit(function->module->device),
                                            function->function, threads, shared_bytes);
}

#define ENTER_FUNCTION(function, output)                 \
    US_CU_ENTER();                                       \
    US_TRY(us_cu_function(function, NULL, &(function))); \
    US_CU_REQUIRE(output, INVALID_VALUE)

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    ENTER_FUNCTION(func, numBlocks && blockSize > 0);
    *numBlocks = us_cu_resident_blocks(func, blockSize, dynamicSMemSize) > 0;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func,
                                                              int blockSize, size_t dynamicSMemSize,
                                                              unsigned flags)
{
    (void)flags;
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, CUfunction func,
                                                 int numBlocks, int blockSize)
{
    ENTER_FUNCTION(func, dynamicSmemSize && numBlocks == 1 && blockSize > 0 &&
                             us_cu_resident_blocks(func, blockSize, 0));
    *dynamicSmemSize = us_cu_setting_of(func, US_CU_DYNAMIC_SHARED_LIMIT);
    return CUDA_SUCCESS;
}

static CUresult largest_block(CUfunction function, int *out)
{
    ENTER_FUNCTION(function, out);
    *out = (int)us_cu_most_threads(function);
    return CUDA_SUCCESS;
}

static CUresult blocks_of_size(CUfunction function, int threads, size_t shared_bytes, int *out)
{
    ENTER_FUNCTION(function, out);
    *out = (int)us_cu_resident_blocks(function, threads, shared_bytes);
    return CUDA_SUCCESS;
}

/* The program's function is called without the lock. */
CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                          size_t dynamicSMemSize, int blockSizeLimit)
{
    US_TRY(largest_block(func, blockSize));
    if (blockSizeLimit > 0 && blockSizeLimit < *blockSize)
        *blockSize = blockSizeLimit;
    for (; *blockSize > 0; *blockSize = (*blockSize - 1) / US_CU_WARP * US_CU_WARP) {
        size_t shared_bytes =
            blockSizeToDynamicSMemSize ? blockSizeToDynamicSMemSize(*blockSize) : dynamicSMemSize;
        US_TRY(blocks_of_size(func, *blockSize, shared_bytes, minGridSize));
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
