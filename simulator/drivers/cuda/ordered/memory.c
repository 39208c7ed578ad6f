/* memory.c: the calls that allocate, free and move memory in the order of a stream. */
#include "simulator/drivers/cuda/memory.h"

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_allocate_in_order(hStream, NULL, bytesize, dptr);
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(pool, INVALID_VALUE);
    return us_cu_allocate_in_order(hStream, pool, bytesize, dptr);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    return us_cu_free_in_order(hStream, dptr);
}

CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUmemLocation location,
                            unsigned flags, CUstream hStream)
{
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(!flags, INVALID_VALUE);
    US_TRY(us_cu_note_prefetch(devPtr, count, location));
    return hStream->capture ? CUDA_SUCCESS : us_cu_follow(hStream, NULL);
}

CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned flags)
{
    (void)length, (void)flags;
    US_CU_ENTER_STREAM(hStream);
    US_CU_REQUIRE(us_cu_space_of(dptr) == US_CU_MANAGED, INVALID_VALUE);
    return CUDA_SUCCESS;
}
