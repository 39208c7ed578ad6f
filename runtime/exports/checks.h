/* checks.h: what each role in ur_api/table.h asks of an argument. These checks are always on.
 *
 * US_CHECK_ROLE(name, ...) returns the error from the function that it stands in, whose name is
 * the variable `function`. All that is rare or slow is out of line. */
#pragma once
#include "runtime/exports/kinds.h"

#define US_COLD __attribute__((cold))

/* Records the cause and returns `result`. */
US_COLD ur_result_t us_refuse(ur_result_t result, const char *function, const char *name,
                              const char *problem);
/* Both succeed only for the mock's dummies. */
US_COLD ur_result_t us_check_odd_handle(const char *function, const char *name, const void *handle,
                                        us_kind kind);
US_COLD ur_result_t us_check_odd_wait(const char *function, ur_event_handle_t event);

#define US_REFUSE_IF(condition, error, name, problem) \
    if (condition)                                    \
        return us_refuse(UR_RESULT_ERROR_##error, function, #name, problem);
#define US_UNLESS_KIND(handle, kind, diagnosis) \
    if (!us_object_is(handle, kind)) {          \
        ur_result_t result = diagnosis;         \
        if (result != UR_RESULT_SUCCESS)        \
            return result;                      \
    }
#define US_CHECK_KIND(handle, name)          \
    US_UNLESS_KIND(handle, US_KIND_OF(name), \
                   us_check_odd_handle(function, #name, handle, US_KIND_OF(name)))

#define US_CHECK(type, name, role, ...) US_CHECK_##role(name, __VA_ARGS__)

#define US_CHECK_ANY(name, ...) (void)(name);
#define US_CHECK_OUT_OR_NULL US_CHECK_ANY
#define US_CHECK_POINTER(name, ...) US_REFUSE_IF(!(name), INVALID_NULL_POINTER, name, "is null")
#define US_CHECK_OUT US_CHECK_POINTER

#define US_CHECK_HANDLE(name, ...) US_CHECK_KIND(name, name)
#define US_CHECK_HANDLE_OR_NULL(name, ...) \
    if (name) {                            \
        US_CHECK_KIND(name, name)          \
    }
#define US_CHECK_HANDLES(name, count) US_CHECK_POINTER(name) US_CHECK_HANDLES_OR_NULL(name, count)
#define US_CHECK_HANDLES_OR_NULL(name, count)          \
    for (uint32_t i = 0; (name) && i < (count); i++) { \
        US_CHECK_KIND((name)[i], name)                 \
    }
#define US_CHECK_FOUND(name, count) \
    US_REFUSE_IF((name) && !(count), INVALID_SIZE, count, "is 0, but there is a list to fill")

#define US_CHECK_COUNT(name, count, error) \
    US_REFUSE_IF((count) && !(name), error, name, "is null, but its count is not 0")
#define US_CHECK_LIST(name, count) US_CHECK_COUNT(name, count, INVALID_NULL_POINTER)
#define US_CHECK_SYNC_LIST(name, count) \
    US_CHECK_COUNT(name, count, INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP)
#define US_CHECK_WAIT_LIST(name, count)                                                  \
    US_CHECK_COUNT(name, count, INVALID_EVENT_WAIT_LIST)                                 \
    for (uint32_t i = 0; i < (count); i++) {                                             \
        US_UNLESS_KIND((name)[i], US_KIND_EVENT, us_check_odd_wait(function, (name)[i])) \
    }

#define US_CHECK_UP_TO(name, last) \
    US_REFUSE_IF((uint32_t)(name) > (last), INVALID_ENUMERATION, name, "is out of range")
#define US_CHECK_FLAGS(name, mask) \
    US_REFUSE_IF((name) & (mask), INVALID_ENUMERATION, name, "has unknown flags")
#define US_CHECK_HAS_FLAGS(name, field, mask) \
    US_CHECK_POINTER(name) US_CHECK_HAS_FLAGS_OR_NULL(name, field, mask)
#define US_CHECK_HAS_FLAGS_OR_NULL(name, field, mask) \
    US_REFUSE_IF((name) && (name)->field & (mask), INVALID_ENUMERATION, name, "has unknown flags")

/* The rest depends on the answer's size, since callers fetch an empty one into nothing. */
#define US_CHECK_INFO(name, ...) US_CHECK_COUNT(name, propSize, INVALID_NULL_POINTER)
#define US_CHECK_PROFILING_INFO(name, ...) \
    US_REFUSE_IF((name) && !propSize, INVALID_VALUE, propSize, "is 0")
