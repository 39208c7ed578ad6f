/* memory.h: device, managed, pinned and pooled memory. */
#pragma once
#include "simulator/drivers/cuda/stream.h"

typedef enum { US_CU_PAGEABLE, US_CU_PINNED, US_CU_MANAGED, US_CU_DEVICE } us_cu_space;

/* Where an address lies. Freed memory keeps its space, so that the engine can report its use. */
us_cu_space us_cu_space_of(CUdeviceptr address);
/* False if the bytes start in live memory of the driver's and leave it. */
bool us_cu_fits(CUdeviceptr address, size_t size);

/* `pool` may be NULL for the device's current one. */
CUresult us_cu_allocate_in_order(CUstream stream, CUmemoryPool pool, size_t size, CUdeviceptr *out);
CUresult us_cu_free_in_order(CUstream stream, CUdeviceptr address);

struct CUmemPoolHandle_st {
    us_cu_object object;
    CUdevice device;
    bool is_destroyed; /* but some of its memory is not freed yet */
    uint64_t peers, maximum;
    cuuint64_t threshold, used, used_high;
};

/* Accounts for memory that is taken from the pool, or given back. */
CUresult us_cu_pool_take(CUmemoryPool pool, size_t size);
void us_cu_pool_give(CUmemoryPool pool, size_t size);
CUresult us_cu_current_pool(CUdevice device, CUmemoryPool *out);
