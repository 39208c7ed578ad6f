#include "runtime/memory/virtual_memory.h"

#include "runtime/context.h"
#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "support/numbers.h"

#include <stdlib.h>

struct ur_physical_mem_handle_t_ {
    us_object object;
    _Atomic uint32_t keepers; /* the references, which retain the context, and each mapping */
    ur_context_handle_t context;
    ur_device_handle_t device;
    size_t size;
    ur_physical_mem_properties_t properties;
    us_physical *physical;
};

/* A reservation, or a mapping; or the part of a mapping that has an access of its own. */
typedef struct us_range_record {
    struct us_range_record *next; /* by address */
    char *start;
    size_t size;
    ur_physical_mem_handle_t physical;
    ur_virtual_mem_access_flags_t access;
    bool continues; /* the mapping of the record before it */
} record;

static ur_result_t check_support(void)
{
    return us_driver.virtual_memory ? UR_RESULT_SUCCESS
                                    : us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                                              "%s has no virtual memory", us_driver.platform_name);
}

static us_unit *first_unit(ur_context_handle_t context)
{
    return context->homes[0].device->unit;
}

/* What suits all of the context's devices. */
static size_t granularity(ur_context_handle_t context)
{
    size_t largest = 1;
    for (uint32_t i = 0; i < context->home_count; i++)
        largest =
            us_max(largest, us_driver.virtual_memory->granularity(context->homes[i].device->unit));
    return largest;
}

static ur_result_t check_range(ur_context_handle_t context, uintptr_t start, size_t size)
{
    US_TRY(check_support());
    size_t step = granularity(context);
    if (!size || size % step || size > PTRDIFF_MAX)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "the size %zu is not a positive multiple of the granularity, %zu", size,
                       step);
    if (start % step)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "0x%zx is not a multiple of the granularity, %zu", (size_t)start, step);
    return UR_RESULT_SUCCESS;
}

static void drop_keeper(ur_physical_mem_handle_t memory)
{
    if (--memory->keepers)
        return;
    us_driver.virtual_memory->physical_destroy(memory->physical);
    us_device_release(memory->device);
    free(memory);
}

/* ---- With the context's address lock held ---- */

/* The link to the first record that ends after `address`. */
static record **seek(record **link, const char *address)
{
    while (*link && (uintptr_t)((*link)->start + (*link)->size) <= (uintptr_t)address)
        link = &(*link)->next;
    return link;
}

static bool overlaps(record **list, const char *start, size_t size)
{
    record *first = *seek(list, start);
    return first && (uintptr_t)first->start < (uintptr_t)start + size;
}

static bool covers(record **list, const char *start, size_t size)
{
    uintptr_t at = (uintptr_t)start;
    for (record *each = *seek(list, start); each && (uintptr_t)each->start <= at; each = each->next)
        at = (uintptr_t)each->start + each->size;
    return at >= (uintptr_t)start + size;
}

static ur_result_t insert(record **list, record model)
{
    record *added = malloc(sizeof *added);
    if (!added)
        return us_out_of_memory();
    record **link = seek(list, model.start);
    *added = model;
    added->next = *link;
    *link = added;
    return UR_RESULT_SUCCESS;
}

static ur_result_t split_mapping(record **list, char *at)
{
    record *whole = *seek(list, at);
    if (!whole || (uintptr_t)whole->start >= (uintptr_t)at)
        return UR_RESULT_SUCCESS;
    record *rest = malloc(sizeof *rest);
    if (!rest)
        return us_out_of_memory();
    *rest = *whole;
    whole->size = (size_t)(at - whole->start);
    whole->next = rest;
    rest->start = at;
    rest->size -= whole->size;
    rest->continues = true;
    rest->physical->keepers++;
    return UR_RESULT_SUCCESS;
}

static ur_result_t check_mapped(ur_context_handle_t context, const char *start, size_t size)
{
    if (covers(&context->mappings, start, size))
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "not all of the %zu bytes at %p are mapped", size,
                   (const void *)start);
}

static ur_result_t set_access(ur_context_handle_t context, char *start, size_t size,
                              ur_virtual_mem_access_flags_t access)
{
    US_TRY(check_mapped(context, start, size));
    US_TRY(split_mapping(&context->mappings, start));
    US_TRY(split_mapping(&context->mappings, start + size));
    for (record *each = *seek(&context->mappings, start); each && each->start < start + size;
         each = each->next) {
        US_TRY(us_driver.virtual_memory->set_access(each->physical->device->unit, each->start,
                                                    each->size, access));
        each->access = access;
    }
    return UR_RESULT_SUCCESS;
}

/* Removes one whole mapping, even if the backend refuses. */
static ur_result_t unmap_one(record **link)
{
    record *first = *link;
    while (first->next && first->next->continues) {
        record *part = first->next;
        first->size += part->size;
        first->next = part->next;
        part->physical->keepers--;
        free(part);
    }
    ur_result_t result =
        us_driver.virtual_memory->unmap(first->physical->device->unit, first->start, first->size);
    *link = first->next;
    drop_keeper(first->physical);
    free(first);
    return result;
}

static ur_result_t unmap(ur_context_handle_t context, char *start, size_t size)
{
    US_TRY(check_mapped(context, start, size));
    record **link = seek(&context->mappings, start), *after = *seek(link, start + size);
    if ((*link)->start != start || (*link)->continues ||
        (after && (after->start < start + size || after->continues)))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "only whole mappings can be unmapped");
    while (*link != after)
        US_TRY(unmap_one(link));
    return UR_RESULT_SUCCESS;
}

static ur_result_t map(ur_context_handle_t context, record wanted, size_t offset)
{
    if (!covers(&context->reservations, wanted.start, wanted.size) ||
        overlaps(&context->mappings, wanted.start, wanted.size))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "the %zu bytes at %p are not reserved, or are mapped already", wanted.size,
                       (void *)wanted.start);
    us_unit *unit = wanted.physical->device->unit;
    const us_virtual_memory_ops *ops = us_driver.virtual_memory;
    US_TRY(ops->map(unit, wanted.start, wanted.size, wanted.physical->physical, offset));
    ur_result_t result = ops->set_access(unit, wanted.start, wanted.size, wanted.access);
    if (result == UR_RESULT_SUCCESS)
        result = insert(&context->mappings, wanted);
    if (result == UR_RESULT_SUCCESS)
        wanted.physical->keepers++;
    else
        ops->unmap(unit, wanted.start, wanted.size);
    return result;
}

static void unreserve_one(ur_context_handle_t context, record **link)
{
    record *reservation = *link;
    *link = reservation->next;
    us_driver.virtual_memory->unreserve(first_unit(context), reservation->start, reservation->size);
    free(reservation);
}

static ur_result_t unreserve(ur_context_handle_t context, const char *start, size_t size)
{
    record **link = seek(&context->reservations, start);
    if (!*link || (*link)->start != start || (*link)->size != size)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the %zu bytes at %p are not a reservation",
                       size, (const void *)start);
    if (overlaps(&context->mappings, start, size))
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "the reservation is still mapped");
    unreserve_one(context, link);
    return UR_RESULT_SUCCESS;
}

/* ---- Without it ---- */

void us_reservations_destroy(ur_context_handle_t context)
{
    while (context->mappings)
        unmap_one(&context->mappings);
    while (context->reservations)
        unreserve_one(context, &context->reservations);
}

bool us_describe_mapping(ur_context_handle_t context, const void *address, us_block *out)
{
    pthread_mutex_lock(&context->address_lock);
    record *mapping = *seek(&context->mappings, address);
    record *reservation = *seek(&context->reservations, address);
    bool is_mapped = mapping && reservation && (uintptr_t)mapping->start <= (uintptr_t)address;
    if (is_mapped)
        *out = (us_block){.base = reservation->start,
                          .size = reservation->size,
                          .kind = US_MEMORY_DEVICE,
                          .device = mapping->physical->device};
    pthread_mutex_unlock(&context->address_lock);
    return is_mapped;
}

ur_result_t us_urVirtualMemGranularityGetInfo(ur_context_handle_t context,
                                              ur_device_handle_t device, size_t allocation_size,
                                              ur_virtual_mem_granularity_info_t property,
                                              size_t capacity, void *value, size_t *size)
{
    (void)device, (void)allocation_size, (void)property;
    US_TRY(check_support());
    return us_answer_u64((us_query){capacity, value, size}, granularity(context));
}

ur_result_t us_urVirtualMemReserve(ur_context_handle_t context, const void *hint, size_t size,
                                   void **out)
{
    US_TRY(check_range(context, (uintptr_t)hint, size));
    void *start;
    US_TRY(us_driver.virtual_memory->reserve(first_unit(context), hint, size, &start));
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = insert(&context->reservations, (record){.start = start, .size = size});
    pthread_mutex_unlock(&context->address_lock);
    if (result == UR_RESULT_SUCCESS)
        *out = start;
    else
        us_driver.virtual_memory->unreserve(first_unit(context), start, size);
    return result;
}

ur_result_t us_urVirtualMemFree(ur_context_handle_t context, const void *start, size_t size)
{
    US_TRY(check_range(context, (uintptr_t)start, size));
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = unreserve(context, start, size);
    pthread_mutex_unlock(&context->address_lock);
    return result;
}

ur_result_t us_urVirtualMemMap(ur_context_handle_t context, const void *start, size_t size,
                               ur_physical_mem_handle_t memory, size_t offset,
                               ur_virtual_mem_access_flags_t access)
{
    US_TRY(us_context_match(context, memory->context, "physical memory"));
    US_TRY(check_range(context, (uintptr_t)start, size));
    US_TRY(check_range(context, offset, size));
    if (offset > memory->size || size > memory->size - offset)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "%zu bytes at offset %zu do not fit in %zu bytes of physical memory", size,
                       offset, memory->size);
    record wanted = {.start = (char *)start, .size = size, .physical = memory, .access = access};
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = map(context, wanted, offset);
    pthread_mutex_unlock(&context->address_lock);
    return result;
}

ur_result_t us_urVirtualMemUnmap(ur_context_handle_t context, const void *start, size_t size)
{
    US_TRY(check_range(context, (uintptr_t)start, size));
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = unmap(context, (char *)start, size);
    pthread_mutex_unlock(&context->address_lock);
    return result;
}

ur_result_t us_urVirtualMemSetAccess(ur_context_handle_t context, const void *start, size_t size,
                                     ur_virtual_mem_access_flags_t access)
{
    US_TRY(check_range(context, (uintptr_t)start, size));
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = set_access(context, (char *)start, size, access);
    pthread_mutex_unlock(&context->address_lock);
    return result;
}

ur_result_t us_urVirtualMemGetInfo(ur_context_handle_t context, const void *start, size_t length,
                                   ur_virtual_mem_info_t property, size_t capacity, void *value,
                                   size_t *size)
{
    (void)property;
    pthread_mutex_lock(&context->address_lock);
    ur_result_t result = check_mapped(context, start, us_max(length, 1));
    record *first = *seek(&context->mappings, start);
    ur_virtual_mem_access_flags_t access = first ? first->access : 0;
    pthread_mutex_unlock(&context->address_lock);
    US_TRY(result);
    return us_answer_u32((us_query){capacity, value, size}, access);
}

ur_result_t us_urPhysicalMemCreate(ur_context_handle_t context, ur_device_handle_t device,
                                   size_t size, const ur_physical_mem_properties_t *properties,
                                   ur_physical_mem_handle_t *out)
{
    uint32_t home;
    US_TRY(us_context_home(context, device, &home));
    US_TRY(check_range(context, 0, size));
    us_physical *physical;
    US_TRY(us_driver.virtual_memory->physical_create(device->unit, size, &physical));
    ur_physical_mem_handle_t memory = malloc(sizeof *memory);
    if (!memory) {
        us_driver.virtual_memory->physical_destroy(physical);
        return us_out_of_memory();
    }
    *memory = (struct ur_physical_mem_handle_t_){
        .object = US_OBJECT(US_KIND_PHYSICAL_MEM, 1),
        .keepers = 1,
        .context = context,
        .device = device,
        .size = size,
        .properties = {.stype = UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES,
                       .flags = properties ? properties->flags : 0},
        .physical = physical};
    us_context_retain(context);
    us_device_retain(device);
    *out = memory;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urPhysicalMemRetain(ur_physical_mem_handle_t memory)
{
    us_object_retain(&memory->object);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urPhysicalMemRelease(ur_physical_mem_handle_t memory)
{
    ur_context_handle_t context = memory->context;
    if (us_object_release(&memory->object)) {
        drop_keeper(memory);
        us_context_release(context);
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urPhysicalMemGetInfo(ur_physical_mem_handle_t memory,
                                    ur_physical_mem_info_t property, size_t capacity, void *value,
                                    size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_PHYSICAL_MEM_INFO_CONTEXT: return us_answer_pointer(query, memory->context);
    case UR_PHYSICAL_MEM_INFO_DEVICE: return us_answer_pointer(query, memory->device);
    case UR_PHYSICAL_MEM_INFO_SIZE: return us_answer_u64(query, memory->size);
    case UR_PHYSICAL_MEM_INFO_PROPERTIES:
        return us_answer_bytes(query, &memory->properties, sizeof memory->properties);
    case UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT: return us_answer_references(query, &memory->object);
    default: return us_no_answer(property);
    }
}
