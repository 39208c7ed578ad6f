/* query.h: answers to the GetInfo calls. */
#pragma once
#include "runtime/error.h"
#include "runtime/object.h"

#include <string.h>

/* The last three parameters of such a call. */
typedef struct {
    size_t capacity;
    void *value;
    size_t *size;
} us_query;

/* For a caller that then writes the value itself, unless query.value is NULL. */
static inline ur_result_t us_answer_size(us_query query, size_t size)
{
    if (!query.value && !query.size && size)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "both outputs are NULL");
    if (query.value && query.capacity < size)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE,
                       "the answer takes %zu bytes, but there is room for %zu", size,
                       query.capacity);
    if (query.size)
        *query.size = size;
    return UR_RESULT_SUCCESS;
}

static inline ur_result_t us_answer_bytes(us_query query, const void *bytes, size_t size)
{
    US_TRY(us_answer_size(query, size));
    if (query.value && size)
        memcpy(query.value, bytes, size);
    return UR_RESULT_SUCCESS;
}

static inline ur_result_t us_answer_text(us_query query, const char *text)
{
    return us_answer_bytes(query, text ? text : "", text ? strlen(text) + 1 : 1);
}

static inline ur_result_t us_answer_bool(us_query query, bool value)
{
    return us_answer_bytes(query, &(ur_bool_t){value}, sizeof(ur_bool_t));
}

/* Also for enumerations and flags. */
static inline ur_result_t us_answer_u32(us_query query, uint32_t value)
{
    return us_answer_bytes(query, &value, sizeof value);
}

/* Also for size_t. */
static inline ur_result_t us_answer_u64(us_query query, uint64_t value)
{
    _Static_assert(sizeof(size_t) == sizeof value, "size_t has 64 bits");
    return us_answer_bytes(query, &value, sizeof value);
}

static inline ur_result_t us_answer_pointer(us_query query, const void *value)
{
    return us_answer_bytes(query, (const void *)&value, sizeof value);
}

static inline ur_result_t us_answer_references(us_query query, const us_object *object)
{
    return us_answer_u32(query, us_object_references(object));
}

static inline ur_result_t us_no_answer(unsigned property)
{
    return us_fail(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "property %u is not available",
                   property);
}

/* The extension of this type in a pNext chain, or NULL. */
static inline const void *us_find_extension(const void *chain, ur_structure_type_t type)
{
    const ur_base_desc_t *link = chain;
    while (link && link->stype != type)
        link = link->pNext;
    return link;
}
