#include "test/cuda_driver/probe/probe.h"

#include <stdlib.h>

static long long pointer_attribute(CUpointer_attribute attribute, CUdeviceptr pointer)
{
    long long value = 0;
    CUresult result = cuPointerGetAttribute(&value, attribute, pointer);
    return result == CUDA_SUCCESS ? value : -(long long)result;
}

static void memory(void)
{
    CUdeviceptr values, managed, base;
    uint32_t *pinned, plain[COUNT] = {0};
    size_t size;
    CALL(cuMemAlloc(&values, 0));
    CALL(cuMemAlloc(NULL, 4));
    CALL(cuMemAlloc(&values, (size_t)1 << 46));
    CALL(cuMemAllocManaged(&managed, 0, CU_MEM_ATTACH_GLOBAL));
    CALL(cuMemAllocManaged(&managed, 4, 0));
    CALL(cuMemAllocHost((void **)&pinned, 0));
    CALL(cuMemFree(0));
    CALL(cuMemFreeHost(NULL));
    CALL(cuMemFreeHost(plain));
    CALL(cuMemAllocPitch(&values, &size, 100, 3, 3));
    CALL(cuMemAllocPitch(&values, &size, 100, 3, 4));
    SHOW(size);
    DO(cuMemFree(values));

    values = filled(7);
    DO(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    DO(cuMemAllocHost((void **)&pinned, BYTES));
    SHOW(values % 256);
    CALL(cuMemGetAddressRange(&base, &size, values + 100));
    SHOW(base == values && size == BYTES);
    CALL(cuMemGetAddressRange(&base, &size, (uintptr_t)plain));
    const CUdeviceptr pointers[] = {values + 8, managed, (uintptr_t)pinned, (uintptr_t)plain};
    for (size_t i = 0; i < sizeof pointers / sizeof *pointers; i++) {
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_RANGE_SIZE, pointers[i]));
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_HOST_POINTER, pointers[i]) > 0);
        SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_CONTEXT, pointers[i]) == (intptr_t)primary);
    }
    CALL(cuMemHostGetDevicePointer(&base, pinned, 0));
    SHOW(base == (uintptr_t)pinned);
    CALL(cuMemHostGetDevicePointer(&base, plain, 0));

    CALL(cuMemcpyDtoH(plain, values, 0));
    CALL(cuMemcpyDtoH(plain, values + 4, BYTES));
    CALL(cuMemcpyHtoD(0, plain, 4));
    CALL(cuMemcpyHtoD((uintptr_t)plain, pinned, 4));
    CALL(cuMemsetD32(values + 2, 0, 1));
    CALL(cuMemsetD8(values, 0, BYTES + 1));
    CALL(cuMemsetD8((uintptr_t)plain, 0, 4));
    CALL(cuMemsetD16(values + 4, 0x102, 2));
    CALL(cuMemsetD2D8(values + 64, 16, 0xff, 2, 3));
    CALL(cuMemcpy(managed, values, BYTES));
    DO(cuCtxSynchronize());
    CALL(cuMemcpyDtoH(pinned, managed, BYTES));
    SHOW(pinned[0] + pinned[1]);
    SHOW(pinned[24]);
    CUDA_MEMCPY2D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = values,
                         .srcPitch = 16,
                         .srcY = 3,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = plain,
                         .dstXInBytes = 4,
                         .dstPitch = 8,
                         .WidthInBytes = 4,
                         .Height = 3};
    CALL(cuMemcpy2D(&box));
    printf("%x %x %x %x\n", plain[0], plain[1], plain[3], plain[5]);
    box.WidthInBytes = 12;
    CALL(cuMemcpy2D(&box));
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CALL(cuMemPrefetchAsync(managed, BYTES, here, 0, NULL));
    CALL(cuMemAdvise(managed, BYTES, CU_MEM_ADVISE_SET_READ_MOSTLY, here));
    CALL(cuMemAdvise(values, BYTES, CU_MEM_ADVISE_SET_READ_MOSTLY, here));

    CALL(cuMemHostRegister(plain, BYTES, 0));
    CALL(cuMemHostRegister(plain, BYTES, 0));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)plain));
    CALL(cuMemHostUnregister(plain));
    CALL(cuMemHostUnregister(plain));
    CALL(cuMemFree(values + 4));
    CALL(cuMemFree(values));
    CALL(cuMemFree(values));
    CALL(cuMemFree(managed));
    CALL(cuMemFreeHost(pinned));
}

static void pools(void)
{
    CUstream stream = CU_STREAM_PER_THREAD;
    CUmemoryPool same;
    CUmemoryPool pool;
    CUdeviceptr values;
    cuuint64_t used = 0;
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CALL(cuDeviceGetDefaultMemPool(&pool, device));
    CALL(cuMemGetDefaultMemPool(&same, &properties.location, properties.allocType));
    SHOW(same == pool);
    CALL(cuMemSetMemPool(&properties.location, properties.allocType, pool));
    CALL(cuMemGetMemPool(&same, &properties.location, properties.allocType));
    SHOW(same == pool);
    CALL(cuMemPoolDestroy(pool));
    CALL(cuMemAllocAsync(&values, 0, stream));
    SHOW(values);
    CALL(cuMemPoolCreate(&pool, &properties));
    CALL(cuMemAllocFromPoolAsync(&values, BYTES, pool, stream));
    DO(cuMemsetD32Async(values, 1, COUNT, stream));
    DO(launch_scale(stream, values, 2, 2));
    CALL(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    SHOW(used);
    CALL(cuMemFreeAsync(values, stream));
    DO(cuStreamSynchronize(stream));
    DO(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    SHOW(used);
    CALL(cuMemPoolTrimTo(pool, 0));
    CALL(cuMemPoolDestroy(pool));
}

static void virtual_memory(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle physical;
    CUdeviceptr start;
    size_t page = 0;
    CALL(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    SHOW(page);
    CALL(cuMemCreate(&physical, 4096, &properties, 0));
    CALL(cuMemCreate(&physical, 2 * page, &properties, 0));
    CALL(cuMemAddressReserve(&start, 100, 0, 0, 0));
    CALL(cuMemAddressReserve(&start, 4 * page, 0, 0, 0));
    CALL(cuMemSetAccess(start, page, &access, 1));
    CALL(cuMemMap(start, page, page, physical, 0));
    cuMemUnmap(start, page);
    CALL(cuMemMap(start, 2 * page, 0, physical, 0));
    CALL(cuMemMap(start, 2 * page, 0, physical, 0));
    CALL(cuMemSetAccess(start, 2 * page, &access, 1));
    CUmemGenericAllocationHandle again = 0;
    CALL(cuMemRetainAllocationHandle(&again, (void *)(start + page)));
    SHOW(again == physical);
    CALL(cuMemRelease(again));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_MAPPING_SIZE, start + page) / (long long)page);
    CALL(cuMemsetD32(start + page, 44, 4));
    DO(cuCtxSynchronize());
    CALL(cuMemUnmap(start, 2 * page));
    CALL(cuMemMap(start + 2 * page, 2 * page, 0, physical, 0));
    CALL(cuMemRelease(physical));
    DO(cuMemSetAccess(start + 2 * page, 2 * page, &access, 1));
    SHOW(element(start + 3 * page, 1));
    CALL(cuMemUnmap(start + 2 * page, 2 * page));
    CALL(cuMemAddressFree(start, page));
    CALL(cuMemAddressFree(start, 4 * page));
    CALL(cuMemAddressReserve(&start, page, 3 * page, 0, 0));
    CALL(cuMemAddressReserve(&start, page, 64 * page, 0, 0));
    SHOW(start % (64 * page));
    CALL(cuMemAddressFree(start, page));
}

static void registered_memory(void)
{
    uint32_t *block = calloc(3, BYTES), *host = block + 3;
    CUdeviceptr mapped = 0, values = filled(6), base = 0;
    unsigned flags = 0;
    size_t size = 0;
    CALL(cuMemHostRegister(host, BYTES, 0x100));
    CALL(cuMemHostRegister(host, BYTES, CU_MEMHOSTREGISTER_DEVICEMAP));
    CALL(cuMemHostGetDevicePointer(&mapped, host + 1, 0));
    SHOW(mapped == (uintptr_t)(host + 1));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, mapped) == (long long)mapped);
    CALL(cuMemHostGetFlags(&flags, host));
    SHOW(flags);
    CALL(cuMemGetAddressRange(&base, &size, mapped));
    SHOW(base == (uintptr_t)host && size == BYTES);
    CALL(cuMemHostUnregister(host + 1));
    CALL(cuMemFreeHost(host));

    mapped = (uintptr_t)host;
    host[5] = 4;
    CALL(launch_scale(NULL, mapped, 2, 1));
    CALL(cuCtxSynchronize());
    SHOW(host[5]);
    DO(cuMemcpyDtoHAsync(host, values, BYTES, NULL));
    DO(launch_scale(NULL, mapped, 2, 1));
    DO(cuMemcpyHtoDAsync(values, host, BYTES, NULL));
    CALL(cuMemsetD32Async(mapped, 9, 4, NULL));
    DO(launch_scale(NULL, mapped, 1, 100));
    DO(cuCtxSynchronize());
    printf("%u %u %u\n", host[0], host[5], element(values, 0));
    CALL(cuMemHostUnregister(host));
    DO(cuMemFree(values));
    free(block);
}

static void more_pointer_attributes(void)
{
    CUdeviceptr values = filled(0), managed;
    DO(cuMemAllocManaged(&managed, BYTES, CU_MEM_ATTACH_GLOBAL));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, values));
    CALL(cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, values));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, values));
    CALL(cuPointerSetAttribute(&(unsigned){1}, CU_POINTER_ATTRIBUTE_IS_MANAGED, values));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, values));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, values));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, managed));
    SHOW(pointer_attribute(CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE, managed));
    SHOW(pointer_attribute((CUpointer_attribute)1000, values));
    DO(cuMemFree(values));
    DO(cuMemFree(managed));
}

static int range_attribute(CUmem_range_attribute attribute, CUdeviceptr start, size_t size)
{
    int value = 0;
    CUresult result = cuMemRangeGetAttribute(&value, sizeof value, attribute, start, size);
    return result == CUDA_SUCCESS ? value : -1000 - (int)result;
}

static void advice(void)
{
    enum { HALF = 2 << 20 };
    CUdeviceptr managed, values = filled(0);
    CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE, device},
                  host = {CU_MEM_LOCATION_TYPE_HOST, 0};
    DO(cuMemAllocManaged(&managed, 2 * HALF, CU_MEM_ATTACH_GLOBAL));
    SHOW(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, values, BYTES));
    CALL(cuMemPrefetchAsync(managed, HALF, host, 0, NULL));
    CALL(cuMemAdvise(managed, HALF, CU_MEM_ADVISE_SET_READ_MOSTLY, here));
    CALL(cuMemAdvise(managed, HALF, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, here));
    CALL(cuMemAdvise(managed, HALF, CU_MEM_ADVISE_SET_ACCESSED_BY, here));
    CALL(cuMemAdvise(managed, HALF, (CUmem_advise)100, here));
    CALL(cuMemPrefetchAsync(managed, HALF, (CUmemLocation){here.type, 1000}, 0, NULL));
    DO(cuCtxSynchronize());
    for (size_t size = HALF; size <= 2 * HALF; size += HALF)
        for (int attribute = CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY;
             attribute <= CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID; attribute++)
            printf("range attribute %d = %d\n", attribute,
                   range_attribute(attribute, managed, size));
    CALL(cuMemAdvise(managed, HALF, CU_MEM_ADVISE_UNSET_READ_MOSTLY, here));
    SHOW(range_attribute(CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, managed, HALF));
    DO(cuMemFree(managed));
    DO(cuMemFree(values));
}

static void boxes_and_batches(void)
{
    CUdeviceptr from = filled(1), to = filled(0);
    CUDA_MEMCPY3D_PEER box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = from,
                              .srcContext = primary,
                              .srcPitch = 16,
                              .srcHeight = 2,
                              .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                              .dstDevice = to,
                              .dstContext = primary,
                              .dstPitch = 32,
                              .dstHeight = 4,
                              .dstZ = 1,
                              .WidthInBytes = 8,
                              .Height = 2,
                              .Depth = 2};
    CALL(cuMemcpy3DPeer(&box));
    box.dstXInBytes = 16;
    CALL(cuMemcpy3DPeerAsync(&box, NULL));
    printf("%u %u %u %u\n", element(to, 31), element(to, 73), element(to, 74), element(to, 77));

    uint32_t plain = 7;
    CUdeviceptr targets[] = {to, to + 4}, sources[] = {from, (uintptr_t)&plain};
    size_t sizes[] = {4, 4}, firsts[] = {0, 1};
    CUmemcpyAttributes orders[] = {{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
                                   {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL}};
    CALL(cuMemcpyBatchAsync(targets, sources, sizes, 2, orders, firsts, 2, NULL));
    CALL(cuMemcpyBatchAsync(targets, sources, sizes, 2, orders, firsts, 2, CU_STREAM_PER_THREAD));
    plain = 0;
    printf("%u %u\n", element(to, 0), element(to, 1));
    DO(cuMemFree(from));
    DO(cuMemFree(to));
}

void probe_memory(void)
{
    memory();
    registered_memory();
    more_pointer_attributes();
    advice();
    boxes_and_batches();
    pools();
    virtual_memory();
}
