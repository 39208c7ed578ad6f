/* call.h: how each call of the API begins, checks its handles, and fails.
 *
 * What the specification gives a result code for is an error. What it forbids with "must" is a
 * misuse: the call is refused too, and reported as a finding, since a real driver would go on.
 *
 * Ownership: objects are counted. A destroyed one stays in memory for a while, so that a stale
 * handle is recognised. Threads: one lock guards all objects; it is let go for waits. */
#pragma once
#include "simulator/drivers/common/markers.h"
#include "support/try.h"

#include <level_zero/ze_api.h>
#include <stdatomic.h>

typedef enum {
    ZE_CONTEXT = 0x7a650001, /* values that stray memory is unlikely to hold */
    ZE_DEVICE,
    ZE_QUEUE,
    ZE_LIST,
    ZE_FENCE,
    ZE_EVENT_POOL,
    ZE_EVENT,
    ZE_MODULE,
    ZE_BUILD_LOG,
    ZE_KERNEL,
    ZE_PHYSICAL_MEMORY,
} ze_kind;

/* The first member of what each handle points at. */
typedef struct ze_object {
    ze_kind kind;
    bool destroyed;
    uint32_t references;
    uint32_t children;        /* which must be destroyed first */
    _Atomic uint32_t callers; /* in calls that are not thread-safe */
    struct ze_object *parent;
    ze_context_handle_t context;
    us_uses uses;
} ze_object;

/* Zeroed but for its header; NULL without memory. The parent, if any, gives the context. */
void *ze_object_create(ze_kind kind, size_t size, ze_object *parent);
void ze_object_release(ze_object *object);
/* Refuses an object that the device may still use. */
ze_result_t ze_object_check_idle(ze_object *object);
/* Also refuses one that has children. On success the caller frees what the object holds, and then
 * releases it. */
ze_result_t ze_object_destroy(ze_object *object);

ze_result_t ze_check_handle(const void *handle, ze_kind kind);
ze_result_t ze_check_same_context(const ze_object *user, const ze_object *used);

typedef struct {
    ze_object *alone;
    bool overlaps; /* another thread's call with the same object */
} ze_call;

ze_call ze_call_begin(const char *name, void *alone, ze_kind kind);
void ze_call_end(ze_call *call);
ze_result_t ze_refuse_overlap(const ze_object *object);
void ze_lock_survives_fork(void);

#define ZE_REQUIRE(condition, ERROR)        \
    do {                                    \
        if (!(condition))                   \
            return ZE_RESULT_ERROR_##ERROR; \
    } while (0)

/* Holds the lock until the function returns, and checks the handle. The call must not overlap
 * another that has the same `alone`, which may be NULL. */
#define ZE_ENTER_AS(name, alone, handle, kind)                                             \
    __attribute__((cleanup(ze_call_end))) ze_call call = ze_call_begin(name, alone, kind); \
    US_TRY(ze_check_handle(handle, kind));                                                 \
    US_TRY(call.overlaps ? ze_refuse_overlap((const ze_object *)(handle)) : ZE_RESULT_SUCCESS)
#define ZE_ENTER(handle, kind) ZE_ENTER_AS(__func__, NULL, handle, kind)
#define ZE_ENTER_ALONE(handle, kind) ZE_ENTER_AS(__func__, handle, handle, kind)

/* Reports the current call, and returns `result`. */
ze_result_t ze_misuse(ze_result_t result, const char *hint, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The API's code for a result of the engine, whose cause is printed if the code would hide it. */
ze_result_t ze_result_of(ur_result_t result);

/* As us_marker_wait_for, without the lock meanwhile. Gives ZE_RESULT_NOT_READY if time runs out. */
ze_result_t ze_wait(us_marker *marker, uint64_t timeout_ns);

/* For calls that give a count first and then fill an array: sets *count, and returns how many
 * elements to write. */
uint32_t ze_answer_count(uint32_t *count, const void *array, uint32_t available);
/* The same for a size and bytes. */
ze_result_t ze_answer_bytes(size_t *size, void *buffer, us_bytes bytes);
/* The extension of that type in a pNext chain, or NULL. */
void *ze_find_extension(const void *chain, ze_structure_type_t type);
