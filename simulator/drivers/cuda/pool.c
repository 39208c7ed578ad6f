/* pool.c: memory pools. They only count: no address is reused, so that a use after a free is
 * found. */
#include "simulator/drivers/cuda/memory.h"
#include "support/numbers.h"

static CUmemoryPool default_pools[US_MAX_DEVICES], current_pools[US_MAX_DEVICES];

static CUresult create(CUdevice device, CUmemoryPool *out)
{
    *out = us_cu_create(sizeof **out, (us_cu_object){.kind = US_CU_POOL});
    US_CU_REQUIRE(*out, OUT_OF_MEMORY);
    (*out)->device = device;
    return CUDA_SUCCESS;
}

static CUresult default_pool(CUdevice device, CUmemoryPool *out)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    US_CU_REQUIRE(us_cu_is_device(device), INVALID_DEVICE);
    if (!default_pools[device])
        US_TRY(create(device, &default_pools[device]));
    *out = default_pools[device];
    return CUDA_SUCCESS;
}

CUresult us_cu_current_pool(CUdevice device, CUmemoryPool *out)
{
    US_TRY(default_pool(device, out));
    if (current_pools[device])
        *out = current_pools[device];
    return CUDA_SUCCESS;
}

CUresult us_cu_pool_take(CUmemoryPool pool, size_t size)
{
    US_CU_REQUIRE(!pool->maximum || size <= pool->maximum - pool->used, OUT_OF_MEMORY);
    pool->used += size;
    pool->used_high = us_max(pool->used_high, pool->used);
    return CUDA_SUCCESS;
}

void us_cu_pool_give(CUmemoryPool pool, size_t size)
{
    pool->used -= size;
    if (pool->is_destroyed && !pool->used)
        free(pool);
}

CUresult us_cu_grant(CUdevice owner, const CUmemAccessDesc *list, size_t count, uint64_t *granted)
{
    US_CU_REQUIRE(list, INVALID_VALUE);
    for (const CUmemAccessDesc *each = list; each < list + count; each++) {
        CUdevice device = each->location.id;
        US_CU_REQUIRE(each->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        US_CU_REQUIRE(us_cu_is_device(device), INVALID_DEVICE);
        bool allowed = each->flags != CU_MEM_ACCESS_FLAGS_PROT_NONE;
        if (allowed == (*granted >> device & 1))
            continue;
        US_CU_REQUIRE(device == owner || us_cu_allow_peer(device, owner, allowed) == CUDA_SUCCESS,
                      INVALID_DEVICE);
        *granted ^= UINT64_C(1) << device;
    }
    return CUDA_SUCCESS;
}

#define ENTER_POOL(pool) \
    US_CU_ENTER();       \
    US_CU_REQUIRE(us_cu_find(US_CU_POOL, pool), INVALID_VALUE)

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    US_CU_ENTER();
    return default_pool(dev, pool_out);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    US_CU_ENTER();
    return us_cu_current_pool(dev, pool);
}

CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool)
{
    ENTER_POOL(pool);
    US_CU_REQUIRE(dev == pool->device, INVALID_VALUE);
    current_pools[dev] = pool;
    return CUDA_SUCCESS;
}

static CUresult check_place(const CUmemLocation *location, CUmemAllocationType type)
{
    US_CU_REQUIRE(location && location->type && type, INVALID_VALUE);
    if (location->type != CU_MEM_LOCATION_TYPE_DEVICE || type != CU_MEM_ALLOCATION_TYPE_PINNED)
        return us_cu_refuse("pools of host or managed memory");
    return CUDA_SUCCESS;
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool_out, CUmemLocation *location,
                                CUmemAllocationType type)
{
    US_TRY(check_place(location, type));
    return cuDeviceGetDefaultMemPool(pool_out, location->id);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type)
{
    US_TRY(check_place(location, type));
    return cuDeviceGetMemPool(pool, location->id);
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool)
{
    US_TRY(check_place(location, type));
    return cuDeviceSetMemPool(location->id, pool);
}

/* A graph's memory is given back as soon as nothing holds it. */
CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    US_CU_ENTER();
    return us_cu_is_device(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    US_CU_ENTER();
    US_CU_REQUIRE(pool && poolProps, INVALID_VALUE);
    US_TRY(check_place(&poolProps->location, poolProps->allocType));
    US_CU_REQUIRE(us_cu_is_device(poolProps->location.id), INVALID_VALUE);
    US_TRY(create(poolProps->location.id, pool));
    (*pool)->maximum = poolProps->maxSize;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    ENTER_POOL(pool);
    US_CU_REQUIRE(pool != default_pools[pool->device], INVALID_VALUE);
    if (current_pools[pool->device] == pool)
        current_pools[pool->device] = NULL;
    us_cu_forget(pool);
    pool->is_destroyed = true;
    us_cu_pool_give(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep)
{
    (void)minBytesToKeep;
    ENTER_POOL(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *map, size_t count)
{
    ENTER_POOL(pool);
    return us_cu_grant(pool->device, map, count, &pool->peers);
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool memPool, CUmemLocation *location)
{
    ENTER_POOL(memPool);
    US_CU_REQUIRE(flags && location && us_cu_is_device(location->id), INVALID_VALUE);
    bool allowed = location->id == memPool->device || (memPool->peers >> location->id & 1);
    *flags = allowed ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    ENTER_POOL(pool);
    US_CU_REQUIRE(value && attr && attr <= CU_MEMPOOL_ATTR_USED_MEM_HIGH, INVALID_VALUE);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) /* a policy of reuse */
        *(int *)value = 0;
    else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        *(cuuint64_t *)value = pool->threshold;
    else if (attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH || attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        *(cuuint64_t *)value = pool->used_high;
    else
        *(cuuint64_t *)value = pool->used;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    ENTER_POOL(pool);
    US_CU_REQUIRE(value && attr, INVALID_VALUE);
    if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->threshold = *(cuuint64_t *)value;
    else if (attr == CU_MEMPOOL_ATTR_USED_MEM_HIGH || attr == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH)
        pool->used_high = pool->used;
    else
        US_CU_REQUIRE(attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, INVALID_VALUE);
    return CUDA_SUCCESS;
}
