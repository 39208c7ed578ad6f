/* memory.h: device, managed, pinned, registered and pooled memory. */
#pragma once
#include "simulator/allocation.h"
#include "simulator/drivers/cuda/stream.h"

typedef enum { US_CU_PAGEABLE, US_CU_PINNED, US_CU_MANAGED, US_CU_DEVICE } us_cu_space;

typedef struct us_cu_allocation {
    us_cu_object object;
    us_memory_kind kind;
    CUdevice device;
    unsigned flags;
    bool is_registered, syncs_operations;
    CUmemoryPool pool;
    struct us_cu_advice *advice; /* for each page of managed memory; NULL until there is some */
    us_marker *last_use; /* set just before the end; NULL if the host has waited for everything */

    /* A graph's memory keeps its address, and stays, while a node holds it or the program does. */
    unsigned holders;
    bool is_of_graph, is_taken;
} us_cu_allocation;

static inline us_cu_allocation *us_cu_allocation_at(CUdeviceptr address)
{
    return us_cu_find_range(US_CU_MEMORY, address, 1);
}

/* The engine's record, which variables and reserved addresses have too; or NULL. */
const us_allocation *us_cu_live_memory(CUdeviceptr address);

/* Where an address lies. Freed memory keeps its space, so that the engine can report its use. */
us_cu_space us_cu_space_of(CUdeviceptr address);
/* False if the bytes start in live memory of the driver's and leave it. */
bool us_cu_fits(CUdeviceptr address, size_t size);

/* `pool` may be NULL for the device's current one. */
CUresult us_cu_allocate_in_order(CUstream stream, CUmemoryPool pool, size_t size, CUdeviceptr *out);
CUresult us_cu_free_in_order(CUstream stream, CUdeviceptr address);

/* Each of the first two gives a node its hold. */
CUresult us_cu_graph_memory_create(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *request, us_cu_allocation **out);
CUresult us_cu_graph_memory_retain(CUdeviceptr address, us_cu_allocation **out);
void us_cu_graph_memory_release(us_cu_allocation *memory);

/* Checks a prefetch, and notes it for queries. */
CUresult us_cu_note_prefetch(CUdeviceptr start, size_t size, CUmemLocation location);

/* What cuMemSetAccess has given the device; none where nothing is mapped. */
CUmemAccess_flags us_cu_mapping_access(CUdeviceptr address, CUdevice device);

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
/* Gives devices access to all of the owner's memory, or takes it back. *granted has a bit for each.
 */
CUresult us_cu_grant(CUdevice owner, const CUmemAccessDesc *list, size_t count, uint64_t *granted);
