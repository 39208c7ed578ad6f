/* pointer.c: what can be asked about an address. */
#include "simulator/drivers/cuda/memory.h"

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    US_CU_ENTER_CONTEXT(context);
    const us_allocation *found = us_cu_live_memory(dptr);
    US_CU_REQUIRE(found, NOT_FOUND);
    if (pbase)
        *pbase = found->base;
    if (psize)
        *psize = found->size;
    return CUDA_SUCCESS;
}

/* All zero for an address that is not the driver's. */
typedef struct {
    CUcontext context;
    CUmemoryPool pool;
    CUdeviceptr start, on_device, on_host, mapping_start;
    size_t size, mapping_size;
    unsigned type, is_managed, is_mapped, syncs_operations, access;
    int device;
} pointer_facts;

static unsigned access_to(const us_allocation *found, CUdeviceptr address)
{
    CUcontext current = NULL;
    CUdevice device =
        us_cu_context(NULL, &current) == CUDA_SUCCESS ? current->device : (CUdevice)found->device;
    if (found->is_reservation)
        return us_cu_mapping_access(address, device);
    bool reaches =
        found->kind != US_MEMORY_DEVICE || us_cu_reaches(device, (CUdevice)found->device);
    return reaches ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE
                   : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
}

static pointer_facts facts_of(CUdeviceptr address)
{
    static const us_cu_allocation none;
    const us_allocation *found = us_cu_live_memory(address);
    if (!found)
        return (pointer_facts){0};
    const us_cu_allocation *own = us_cu_allocation_at(address);
    const us_cu_object *mapping = us_cu_find_range(US_CU_MAPPING, address, 1);
    if (!own)
        own = &none;
    return (pointer_facts){.context = own->object.context,
                           .pool = own->pool,
                           .start = found->base,
                           .on_device = address,
                           .on_host = found->kind == US_MEMORY_DEVICE ? 0 : address,
                           .mapping_start = mapping ? mapping->start : found->base,
                           .size = found->size,
                           .mapping_size = mapping ? mapping->size : found->size,
                           .type = found->kind == US_MEMORY_HOST ? CU_MEMORYTYPE_HOST
                                                                 : CU_MEMORYTYPE_DEVICE,
                           .is_managed = found->kind == US_MEMORY_SHARED,
                           .is_mapped = !found->is_reservation || mapping,
                           .syncs_operations = own->syncs_operations,
                           .access = access_to(found, address),
                           .device = (int)found->device};
}

static CUresult answer(const pointer_facts *facts, CUpointer_attribute attribute, void *out)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    switch (attribute) {
#define FACT(name, member)                                               \
    case CU_POINTER_ATTRIBUTE_##name:                                    \
        memcpy(out, (const void *)&facts->member, sizeof facts->member); \
        return CUDA_SUCCESS
        FACT(CONTEXT, context);
        FACT(MEMORY_TYPE, type);
        FACT(DEVICE_POINTER, on_device);
        FACT(HOST_POINTER, on_host);
        FACT(SYNC_MEMOPS, syncs_operations);
        FACT(BUFFER_ID, start);
        FACT(IS_MANAGED, is_managed);
        FACT(DEVICE_ORDINAL, device);
        FACT(RANGE_START_ADDR, start);
        FACT(RANGE_SIZE, size);
        FACT(MAPPED, is_mapped);
        FACT(ACCESS_FLAGS, access);
        FACT(MEMPOOL_HANDLE, pool);
        FACT(MAPPING_SIZE, mapping_size);
        FACT(MAPPING_BASE_ADDR, mapping_start);
        FACT(MEMORY_BLOCK_ID, mapping_start);
#undef FACT
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: *(unsigned *)out = 0; return CUDA_SUCCESS;
    case CU_POINTER_ATTRIBUTE_P2P_TOKENS: return us_cu_refuse("tokens for GPUDirect");
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    US_CU_ENTER();
    pointer_facts facts = facts_of(ptr);
    US_CU_REQUIRE(facts.size, INVALID_VALUE);
    US_CU_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || facts.on_host, INVALID_VALUE);
    return answer(&facts, attribute, data);
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    US_CU_ENTER();
    US_CU_REQUIRE(numAttributes && attributes && data, INVALID_VALUE);
    pointer_facts facts = facts_of(ptr);
    for (unsigned i = 0; i < numAttributes; i++)
        US_TRY(answer(&facts, attributes[i], data[i]));
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    US_CU_ENTER();
    us_cu_allocation *found = us_cu_allocation_at(ptr);
    US_CU_REQUIRE(value && found && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, INVALID_VALUE);
    found->syncs_operations = *(const char *)value; /* programs pass a bool or an int */
    return CUDA_SUCCESS;
}
