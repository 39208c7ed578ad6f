/* virtual_memory.c: reserved addresses, physical memory and mappings. They belong to no context. */
#include "simulator/drivers/cuda/memory.h"
#include "support/numbers.h"

/* The engine's range is larger than the program's if that has an alignment of more than a page. */
typedef struct {
    us_cu_object object;
    void *start;
    size_t size;
} reservation;

typedef struct {
    us_cu_object object;
    unsigned references; /* each handle, and each mapping */
    unsigned handles;
    CUmemAllocationProp properties;
    size_t size;
    us_physical *memory;
} physical;

typedef struct {
    us_cu_object object;
    physical *source;
    uint64_t readers, writers; /* a bit for each device */
} mapping;

static size_t page_size(void)
{
    return us_engine.virtual_memory->granularity(us_cu_unit(0));
}

static bool is_whole_pages(CUdeviceptr start, size_t size)
{
    return size && start % page_size() == 0 && size % page_size() == 0;
}

static CUresult check_properties(const CUmemAllocationProp *properties)
{
    US_CU_REQUIRE(properties && properties->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return us_cu_refuse("virtual memory on the host");
    US_CU_REQUIRE(us_cu_is_device(properties->location.id), INVALID_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    US_CU_ENTER();
    US_CU_REQUIRE(granularity, INVALID_VALUE);
    US_TRY(check_properties(prop));
    *granularity = page_size();
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    US_CU_ENTER();
    US_CU_REQUIRE(ptr && !flags && is_whole_pages(addr, size), INVALID_VALUE);
    US_CU_REQUIRE(!alignment || us_is_power_of_two(alignment), INVALID_VALUE);
    alignment = us_max(alignment, page_size());
    size_t padded = size + (alignment - page_size());
    US_CU_REQUIRE(padded >= size, OUT_OF_MEMORY);
    void *start = NULL;
    US_TRY(us_cu_result(
        us_engine.virtual_memory->reserve(us_cu_unit(0), us_cu_pointer(addr), padded, &start),
        "cuMemAddressReserve"));
    *ptr = us_round_up((uintptr_t)start, alignment);
    reservation *made = us_cu_create(
        sizeof *made, (us_cu_object){.kind = US_CU_RESERVATION, .start = *ptr, .size = size});
    if (!made) {
        us_engine.virtual_memory->unreserve(us_cu_unit(0), start, padded);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    made->start = start;
    made->size = padded;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    US_CU_ENTER();
    reservation *range = us_cu_find(US_CU_RESERVATION, us_cu_pointer(ptr));
    US_CU_REQUIRE(range && range->object.size == size &&
                      !us_cu_find_range(US_CU_MAPPING, ptr, size),
                  INVALID_VALUE);
    us_engine.virtual_memory->unreserve(us_cu_unit(0), range->start, range->size);
    us_cu_destroy(range);
    return CUDA_SUCCESS;
}

static void release_physical(physical *self)
{
    if (--self->references)
        return;
    if (self->memory)
        us_engine.virtual_memory->physical_destroy(self->memory);
    us_cu_destroy(self);
}

static us_unit *unit_of(const physical *self)
{
    return us_cu_unit(self->properties.location.id);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    US_CU_ENTER();
    US_CU_REQUIRE(handle && !flags && is_whole_pages(0, size), INVALID_VALUE);
    US_TRY(check_properties(prop));
    physical *made = us_cu_create(sizeof *made, (us_cu_object){.kind = US_CU_PHYSICAL});
    US_CU_REQUIRE(made, OUT_OF_MEMORY);
    made->references = made->handles = 1;
    made->properties = *prop;
    made->size = size;
    CUresult result =
        us_cu_result(us_engine.virtual_memory->physical_create(unit_of(made), size, &made->memory),
                     "cuMemCreate");
    if (result == CUDA_SUCCESS)
        *handle = (uintptr_t)made;
    else
        release_physical(made);
    return result;
}

#define ENTER_PHYSICAL(self, handle)                                    \
    US_CU_ENTER();                                                      \
    physical *self = us_cu_find(US_CU_PHYSICAL, us_cu_pointer(handle)); \
    US_CU_REQUIRE((self) && (self)->handles, INVALID_VALUE)

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER_PHYSICAL(self, handle);
    self->handles--;
    release_physical(self);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    ENTER_PHYSICAL(self, handle);
    US_CU_REQUIRE(prop, INVALID_VALUE);
    *prop = self->properties;
    return CUDA_SUCCESS;
}

static void end_mapping(void *object)
{
    mapping *self = object;
    us_engine.virtual_memory->unmap(unit_of(self->source), us_cu_pointer(self->object.start),
                                    self->object.size);
    release_physical(self->source);
    free(self);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER_PHYSICAL(source, handle);
    US_CU_REQUIRE(!flags && is_whole_pages(ptr, size), INVALID_VALUE);
    US_CU_REQUIRE(!offset && size == source->size, NOT_SUPPORTED);
    US_CU_REQUIRE(us_cu_find_range(US_CU_RESERVATION, ptr, 1) && us_cu_fits(ptr, size) &&
                      !us_cu_find_range(US_CU_MAPPING, ptr, size),
                  INVALID_VALUE);
    mapping *made = us_cu_create(
        sizeof *made,
        (us_cu_object){.kind = US_CU_MAPPING, .start = ptr, .size = size, .end = end_mapping});
    US_CU_REQUIRE(made, OUT_OF_MEMORY);
    made->source = source;
    source->references++;
    CUresult result =
        us_cu_result(us_engine.virtual_memory->map(unit_of(source), us_cu_pointer(ptr), size,
                                                   source->memory, offset),
                     "cuMemMap");
    if (result != CUDA_SUCCESS)
        us_cu_destroy(made);
    return result;
}

static mapping *mapping_at(CUdeviceptr start)
{
    return us_cu_find(US_CU_MAPPING, us_cu_pointer(start));
}

static bool is_whole_mappings(CUdeviceptr start, size_t size)
{
    CUdeviceptr at = start;
    while (at - start < size && mapping_at(at))
        at += mapping_at(at)->object.size;
    return size && at - start == size;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    US_CU_ENTER();
    US_CU_REQUIRE(is_whole_mappings(ptr, size), INVALID_VALUE);
    for (mapping *each; (each = us_cu_find_range(US_CU_MAPPING, ptr, size));)
        us_cu_destroy(each);
    return CUDA_SUCCESS;
}

/* The flags are kept for queries; the engine lets every device reach every mapping. */
CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    US_CU_ENTER();
    US_CU_REQUIRE(desc && is_whole_mappings(ptr, size), INVALID_VALUE);
    for (const CUmemAccessDesc *each = desc; each < desc + count; each++) {
        US_CU_REQUIRE(each->location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        US_CU_REQUIRE(us_cu_is_device(each->location.id), INVALID_DEVICE);
        us_unit *unit = us_cu_unit(each->location.id);
        uint64_t bit = UINT64_C(1) << each->location.id;
        for (CUdeviceptr at = ptr; at - ptr < size; at += mapping_at(at)->object.size) {
            mapping *self = mapping_at(at);
            us_unit *owner = unit_of(self->source);
            US_CU_REQUIRE(unit == owner || us_engine.peers->link(unit, owner).access,
                          INVALID_DEVICE);
            self->readers = each->flags ? self->readers | bit : self->readers & ~bit;
            self->writers = each->flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                ? self->writers | bit
                                : self->writers & ~bit;
        }
    }
    return CUDA_SUCCESS;
}

CUmemAccess_flags us_cu_mapping_access(CUdeviceptr address, CUdevice device)
{
    const mapping *self = us_cu_find_range(US_CU_MAPPING, address, 1);
    if (!self || !(self->readers >> device & 1))
        return CU_MEM_ACCESS_FLAGS_PROT_NONE;
    return self->writers >> device & 1 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                                       : CU_MEM_ACCESS_FLAGS_PROT_READ;
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location, CUdeviceptr ptr)
{
    US_CU_ENTER();
    US_CU_REQUIRE(flags && location && us_cu_find_range(US_CU_MAPPING, ptr, 1) &&
                      us_cu_is_device(location->id),
                  INVALID_VALUE);
    *flags = us_cu_mapping_access(ptr, location->id);
    return CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    US_CU_ENTER();
    const mapping *self = us_cu_find_range(US_CU_MAPPING, (uintptr_t)addr, 1);
    US_CU_REQUIRE(handle && self, INVALID_VALUE);
    self->source->references++;
    self->source->handles++;
    *handle = (uintptr_t)self->source;
    return CUDA_SUCCESS;
}
