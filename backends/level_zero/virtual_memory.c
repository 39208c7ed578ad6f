/* virtual_memory.c: a us_physical is the driver's own handle. */
#include "backends/level_zero/memory.h"

/* The page size may grow with the size of an allocation, and that of a large one suits all. */
static size_t granularity(us_unit *unit)
{
    size_t size = 2 << 20;
    if (us_ze_open(unit) == UR_RESULT_SUCCESS)
        ze.VirtualMemQueryPageSize(us_ze.context, unit->device, unit->info.max_allocation_bytes,
                                   &size);
    return size;
}

static ur_result_t reserve(us_unit *unit, const void *hint, size_t size, void **out)
{
    ze_result_t code = ze.VirtualMemReserve(us_ze.context, hint, size, out);
    /* The validation layer of API 1.4 demands a hint, which a driver is free to ignore. */
    if (code == ZE_RESULT_ERROR_INVALID_NULL_POINTER && !hint)
        code = ze.VirtualMemReserve(us_ze.context, (void *)granularity(unit), size, out);
    return us_ze_check("zeVirtualMemReserve", code);
}

static void unreserve(us_unit *unit, void *start, size_t size)
{
    (void)unit;
    ze.VirtualMemFree(us_ze.context, start, size);
}

static ur_result_t physical_create(us_unit *unit, size_t size, us_physical **out)
{
    ze_physical_mem_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = size};
    ze_physical_mem_handle_t memory = NULL;
    US_TRY(ZE(PhysicalMemCreate, us_ze.context, unit->device, &desc, &memory));
    *out = (us_physical *)memory;
    return UR_RESULT_SUCCESS;
}

static void physical_destroy(us_physical *physical)
{
    ze.PhysicalMemDestroy(us_ze.context, (ze_physical_mem_handle_t)physical);
}

static ur_result_t map(us_unit *unit, void *start, size_t size, us_physical *physical,
                       size_t offset)
{
    (void)unit;
    return ZE(VirtualMemMap, us_ze.context, start, size, (ze_physical_mem_handle_t)physical, offset,
              ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
}

static ur_result_t unmap(us_unit *unit, void *start, size_t size)
{
    (void)unit;
    return ZE(VirtualMemUnmap, us_ze.context, start, size);
}

static ur_result_t set_access(us_unit *unit, void *start, size_t size,
                              ur_virtual_mem_access_flags_t access)
{
    (void)unit;
    ze_memory_access_attribute_t attribute = ZE_MEMORY_ACCESS_ATTRIBUTE_NONE;
    if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE)
        attribute = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
    else if (access & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY)
        attribute = ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY;
    return ZE(VirtualMemSetAccessAttribute, us_ze.context, start, size, attribute);
}

const us_virtual_memory_ops us_ze_virtual_memory = {
    granularity, reserve, unreserve, physical_create, physical_destroy, map, unmap, set_access,
};
