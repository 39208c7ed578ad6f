/* transfers.c: the many forms of copy and memset. */
#include "simulator/drivers/cuda/command.h"

/* The default stream with no Async, as opposed to a null stream with it. */
#define AT_ONCE NULL, false
#define ON(stream) stream, true

static CUresult copy_box(CUstream stream, bool is_async, const CUDA_MEMCPY3D *copy)
{
    US_CU_ENTER_STREAM(stream);
    return us_cu_copy(stream, copy, is_async);
}

static CUresult copy_rows(CUstream stream, bool is_async, const CUDA_MEMCPY2D *rows)
{
    US_CU_REQUIRE(rows, INVALID_VALUE);
#define SAME(member) .member = rows->member
    return copy_box(stream, is_async,
                    &(CUDA_MEMCPY3D){SAME(srcXInBytes), SAME(srcY), SAME(srcMemoryType),
                                     SAME(srcHost), SAME(srcDevice), SAME(srcPitch),
                                     SAME(dstXInBytes), SAME(dstY), SAME(dstMemoryType),
                                     SAME(dstHost), SAME(dstDevice), SAME(dstPitch),
                                     SAME(WidthInBytes), SAME(Height), .Depth = 1});
#undef SAME
}

typedef struct {
    CUmemorytype type;
    CUdeviceptr address;
} end;

#define ANYWHERE(pointer) ((end){CU_MEMORYTYPE_UNIFIED, (uintptr_t)(pointer)})
#define DEVICE(address) ((end){CU_MEMORYTYPE_DEVICE, address})

static CUDA_MEMCPY3D line(end to, end from, size_t size)
{
    return (CUDA_MEMCPY3D){.srcMemoryType = from.type,
                           .srcDevice = from.address,
                           .dstMemoryType = to.type,
                           .dstDevice = to.address,
                           .WidthInBytes = size,
                           .Height = 1,
                           .Depth = 1};
}

static CUresult copy_line(CUstream stream, bool is_async, end to, end from, size_t size)
{
    CUDA_MEMCPY3D copy = line(to, from, size);
    return copy_box(stream, is_async, &copy);
}

/* It comes after all earlier work, and before all later work, of the three contexts. */
static CUresult copy_between(CUcontext to, CUcontext from, CUDA_MEMCPY3D copy)
{
    CUstream stream = NULL;
    US_CU_ENTER_STREAM(stream);
    US_CU_REQUIRE(!stream->capture, STREAM_CAPTURE_UNSUPPORTED);
    CUcontext contexts[] = {stream->object.context, to, from};
    for (int i = 0; i < 3; i++) {
        US_TRY(us_cu_context(contexts[i], &contexts[i]));
        US_TRY(us_cu_follow_context(stream, contexts[i]));
    }
    US_TRY(us_cu_copy(stream, &copy, false));
    for (int i = 0; i < 3; i++) {
        US_TRY(us_cu_fence(contexts[i], stream->last));
        US_TRY(us_cu_follow(contexts[i]->legacy, NULL));
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    return copy_between(dstContext, srcContext,
                        line(DEVICE(dstDevice), DEVICE(srcDevice), ByteCount));
}

/* It has contexts where a plain box has reserved pointers, which are not read. */
static CUDA_MEMCPY3D box_of(const CUDA_MEMCPY3D_PEER *peer)
{
    CUDA_MEMCPY3D box;
    _Static_assert(sizeof box == sizeof *peer, "the two have one layout");
    memcpy(&box, peer, sizeof box);
    return box;
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *pCopy)
{
    US_CU_REQUIRE(pCopy, INVALID_VALUE);
    return copy_between(pCopy->dstContext, pCopy->srcContext, box_of(pCopy));
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream)
{
    US_CU_REQUIRE(pCopy, INVALID_VALUE);
    CUDA_MEMCPY3D box = box_of(pCopy);
    return copy_box(ON(hStream), &box);
}

/* The copies run in turn. A source that must be read within the call makes the call wait. */
CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                            CUstream hStream)
{
    US_CU_REQUIRE(dsts && srcs && sizes && attrs && attrsIdxs && numAttrs && numAttrs <= count &&
                      (hStream ? hStream : US_CU_DEFAULT_STREAM) != CU_STREAM_LEGACY,
                  INVALID_VALUE);
    bool waits = false;
    for (size_t i = 0; i < numAttrs; i++)
        waits |= attrs[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
    for (size_t i = 0; i < count; i++)
        US_TRY(cuMemcpyAsync(dsts[i], srcs[i], sizes[i], hStream));
    return waits ? cuStreamSynchronize(hStream) : CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    (void)dstContext, (void)srcContext;
    return copy_line(ON(hStream), DEVICE(dstDevice), DEVICE(srcDevice), ByteCount);
}

static CUresult set(CUstream stream, bool is_async, CUDA_MEMSET_NODE_PARAMS_v2 rows)
{
    US_CU_ENTER_STREAM(stream);
    return us_cu_memset(stream, &rows, is_async);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return copy_line(AT_ONCE, ANYWHERE(dst), ANYWHERE(src), ByteCount);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return copy_line(ON(hStream), ANYWHERE(dst), ANYWHERE(src), ByteCount);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return copy_line(AT_ONCE, DEVICE(dstDevice), ANYWHERE(srcHost), ByteCount);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    return copy_line(ON(hStream), DEVICE(dstDevice), ANYWHERE(srcHost), ByteCount);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return copy_line(AT_ONCE, ANYWHERE(dstHost), DEVICE(srcDevice), ByteCount);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return copy_line(ON(hStream), ANYWHERE(dstHost), DEVICE(srcDevice), ByteCount);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return copy_line(AT_ONCE, DEVICE(dstDevice), DEVICE(srcDevice), ByteCount);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    return copy_line(ON(hStream), DEVICE(dstDevice), DEVICE(srcDevice), ByteCount);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy)
{
    return copy_rows(AT_ONCE, pCopy);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    return copy_rows(ON(hStream), pCopy);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *pCopy)
{
    return copy_rows(AT_ONCE, pCopy);
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *pCopy)
{
    return copy_box(AT_ONCE, pCopy);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    return copy_box(ON(hStream), pCopy);
}

#define ROWS(pitch, value, width, height)                           \
    (CUDA_MEMSET_NODE_PARAMS_v2)                                    \
    {                                                               \
        dstDevice, pitch, value, sizeof(value), width, height, NULL \
    }

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    return set(AT_ONCE, ROWS(0, uc, N, 1));
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    return set(ON(hStream), ROWS(0, uc, N, 1));
}

CUresult cuMemsetD2D8(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                      size_t Height)
{
    return set(AT_ONCE, ROWS(dstPitch, uc, Width, Height));
}

CUresult cuMemsetD2D8Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                           size_t Height, CUstream hStream)
{
    return set(ON(hStream), ROWS(dstPitch, uc, Width, Height));
}

CUresult cuMemsetD16(CUdeviceptr dstDevice, unsigned short us, size_t N)
{
    return set(AT_ONCE, ROWS(0, us, N, 1));
}

CUresult cuMemsetD16Async(CUdeviceptr dstDevice, unsigned short us, size_t N, CUstream hStream)
{
    return set(ON(hStream), ROWS(0, us, N, 1));
}

CUresult cuMemsetD2D16(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width,
                       size_t Height)
{
    return set(AT_ONCE, ROWS(dstPitch, us, Width, Height));
}

CUresult cuMemsetD2D16Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned short us, size_t Width,
                            size_t Height, CUstream hStream)
{
    return set(ON(hStream), ROWS(dstPitch, us, Width, Height));
}

CUresult cuMemsetD32(CUdeviceptr dstDevice, unsigned ui, size_t N)
{
    return set(AT_ONCE, ROWS(0, ui, N, 1));
}

CUresult cuMemsetD32Async(CUdeviceptr dstDevice, unsigned ui, size_t N, CUstream hStream)
{
    return set(ON(hStream), ROWS(0, ui, N, 1));
}

CUresult cuMemsetD2D32(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui, size_t Width,
                       size_t Height)
{
    return set(AT_ONCE, ROWS(dstPitch, ui, Width, Height));
}

CUresult cuMemsetD2D32Async(CUdeviceptr dstDevice, size_t dstPitch, unsigned ui, size_t Width,
                            size_t Height, CUstream hStream)
{
    return set(ON(hStream), ROWS(dstPitch, ui, Width, Height));
}
