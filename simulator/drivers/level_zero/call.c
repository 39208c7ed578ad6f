#include "simulator/drivers/level_zero/call.h"

#include "support/numbers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const char *call_name;

static const char *name_of(ze_kind kind)
{
    static const char *const names[] = {"context",   "device",     "command queue",  "command list",
                                        "fence",     "event pool", "event",          "module",
                                        "build log", "kernel",     "physical memory"};
    return names[kind - ZE_CONTEXT];
}

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

void ze_lock_survives_fork(void)
{
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

/* A caller is counted before it queues for the lock, which would hide the overlap. */
ze_call ze_call_begin(const char *name, void *alone, ze_kind kind)
{
    ze_object *object = alone;
    ze_call call = {.alone = object && object->kind == kind ? object : NULL};
    call.overlaps = call.alone && object->callers++;
    call_name = name;
    take_lock();
    return call;
}

void ze_call_end(ze_call *call)
{
    if (call->alone)
        call->alone->callers--;
    drop_lock();
}

ze_result_t ze_misuse(ze_result_t result, const char *hint, const char *format, ...)
{
    char summary[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(summary, sizeof summary, format, arguments);
    va_end(arguments);
    us_engine_report_misuse(call_name, summary, hint);
    return result;
}

ze_result_t ze_refuse_overlap(const ze_object *object)
{
    return ze_misuse(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
                     "guard it with a lock, or give each thread its own",
                     "two threads use one %s at the same time", name_of(object->kind));
}

ze_result_t ze_result_of(ur_result_t result)
{
    switch (result) {
    case UR_RESULT_SUCCESS: return ZE_RESULT_SUCCESS;
    case UR_RESULT_ERROR_OUT_OF_HOST_MEMORY: return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    case UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY: return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    default: us_engine_print_cause(call_name);
    }
    switch (result) {
    case UR_RESULT_ERROR_DEVICE_LOST: return ZE_RESULT_ERROR_DEVICE_LOST;
    case UR_RESULT_ERROR_OUT_OF_RESOURCES: return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    case UR_RESULT_ERROR_INVALID_VALUE: return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    case UR_RESULT_ERROR_UNSUPPORTED_FEATURE: return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    case UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE: return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    default: return ZE_RESULT_ERROR_UNKNOWN;
    }
}

ze_result_t ze_wait(us_marker *marker, uint64_t timeout_ns)
{
    bool ended = false;
    us_marker_retain(marker);
    drop_lock();
    ur_result_t result = us_marker_wait_for(marker, timeout_ns, &ended);
    us_engine.marker_release(marker);
    take_lock();
    return ended ? ze_result_of(result) : ZE_RESULT_NOT_READY;
}

void *ze_object_create(ze_kind kind, size_t size, ze_object *parent)
{
    ze_object *object = calloc(1, size);
    if (!object)
        return NULL;
    object->kind = kind;
    object->references = 1;
    object->parent = parent;
    if (parent) {
        object->context = parent->context;
        parent->references++;
        parent->children++;
    }
    return object;
}

void ze_object_release(ze_object *object)
{
    static ze_object *quarantine[4096];
    static size_t next;
    for (; object && !--object->references; object = object->parent) {
        ze_object **place = &quarantine[next++ % US_COUNT(quarantine)];
        free(*place);
        *place = object;
    }
}

ze_result_t ze_object_check_idle(ze_object *object)
{
    if (us_uses_are_pending(&object->uses))
        return ze_misuse(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE,
                         "first wait for every command that uses it, or for one that follows them",
                         "the device may still use this %s", name_of(object->kind));
    us_uses_clear(&object->uses);
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_object_destroy(ze_object *object)
{
    /* Only for a context does the specification leave the order open. */
    if (object->children && object->kind != ZE_CONTEXT)
        return ze_misuse(ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE, "destroy those first",
                         "objects that were created from this %s still exist",
                         name_of(object->kind));
    US_TRY(ze_object_check_idle(object));
    object->destroyed = true;
    if (object->parent)
        object->parent->children--;
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_check_handle(const void *handle, ze_kind kind)
{
    const ze_object *object = handle;
    ZE_REQUIRE(object, INVALID_NULL_HANDLE);
    if (object->kind != kind)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "check the order of the arguments",
                         "a handle is not that of a %s", name_of(kind));
    if (object->destroyed)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "destroy it only after its last use",
                         "this %s has been destroyed", name_of(kind));
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_check_same_context(const ze_object *user, const ze_object *used)
{
    if (user->context == used->context)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "create both in one context",
                     "the %s and the %s belong to different contexts", name_of(user->kind),
                     name_of(used->kind));
}

uint32_t ze_answer_count(uint32_t *count, const void *array, uint32_t available)
{
    uint32_t written = array ? (uint32_t)us_min(*count, available) : 0;
    if (!*count || *count > available)
        *count = available;
    return written;
}

ze_result_t ze_answer_bytes(size_t *size, void *buffer, us_bytes bytes)
{
    ZE_REQUIRE(size, INVALID_NULL_POINTER);
    if (buffer && *size) {
        ZE_REQUIRE(*size >= bytes.size, INVALID_SIZE);
        memcpy(buffer, bytes.data, bytes.size);
    }
    *size = bytes.size;
    return ZE_RESULT_SUCCESS;
}

void *ze_find_extension(const void *chain, ze_structure_type_t type)
{
    const ze_base_desc_t *extension = chain;
    while (extension && extension->stype != type)
        extension = extension->pNext;
    return (void *)extension;
}
