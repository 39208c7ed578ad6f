/* call.h: an API call as data, so that a layer handles every function with one piece of code.
 *
 * Threads: the descriptions are constant; a call belongs to the thread that makes it. */
#pragma once
#include "runtime/entry_points.h"
#include "runtime/object.h"

#define F(function, ...) US_CALL_##function,
typedef enum { US_FUNCTIONS(F, F) US_CALL_COUNT } us_call_id;
#undef F

/* The roles of ur_api/table.h. Those that differ only in what is checked share a value. */
typedef enum {
    US_ROLE_ANY,
    US_ROLE_OUT,
    US_ROLE_HANDLE,
    US_ROLE_HANDLES,
    US_ROLE_FOUND,
    US_ROLE_WAIT_LIST,
    US_ROLE_SYNC_LIST,
    US_ROLE_INFO,
    US_ROLE_POINTER = US_ROLE_ANY,
    US_ROLE_LIST = US_ROLE_ANY,
    US_ROLE_UP_TO = US_ROLE_ANY,
    US_ROLE_FLAGS = US_ROLE_ANY,
    US_ROLE_HAS_FLAGS = US_ROLE_ANY,
    US_ROLE_HAS_FLAGS_OR_NULL = US_ROLE_ANY,
    US_ROLE_PROFILING_INFO = US_ROLE_INFO,
    US_ROLE_OUT_OR_NULL = US_ROLE_OUT,
    US_ROLE_HANDLE_OR_NULL = US_ROLE_HANDLE,
    US_ROLE_HANDLES_OR_NULL = US_ROLE_HANDLES,
} us_role;

/* The count of a list is the parameter before it. */
typedef struct {
    const char *name, *type;
    us_kind kind; /* of the handle, or of those that it points to */
    uint8_t role, size;
} us_parameter;

typedef struct {
    const char *name;
    const us_parameter *parameters;
    uint32_t parameter_count;
} us_function_info;

extern const us_function_info us_function_infos[US_CALL_COUNT];

typedef struct {
    us_call_id id;
    const us_function_info *info;
    void *params; /* the function's ur_..._params_t: a pointer to each argument */
} us_call;

typedef enum { US_STEP_CHECK, US_STEP_RUN } us_step;
typedef ur_result_t us_call_stub(void *params, us_step step);
extern us_call_stub *const us_call_stubs[US_CALL_COUNT];

/* Where an argument lies, and its value as a pointer or as an unsigned number. */
const void *us_call_argument(const us_call *call, uint32_t index);
void *us_call_pointer(const us_call *call, uint32_t index);
uint64_t us_call_number(const us_call *call, uint32_t index);
/* The value of the parameter of that name, or 0 if there is none. */
uint64_t us_call_named(const us_call *call, const char *name);

/* The handles that the caller passes in that parameter, if any. */
void *const *us_call_handles(const us_call *call, uint32_t index, uint32_t *count);
/* Where the call stores a handle for the caller in that parameter, or NULL. */
void **us_call_new_handle(const us_call *call, uint32_t index);
/* 1 for a Retain function, -1 for a Release function, else 0; with the handle that it counts. */
int us_call_counting(const us_call *call, void **handle, us_kind *kind);

/* The name of an enumerator of that C type, or NULL. */
const char *us_enumerator_name(const char *type, uint32_t value);
