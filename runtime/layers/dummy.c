/* dummy.c: the mock's handles, and what a call does that is given one. It succeeds, hands out more
 * dummies and answers queries with zeros. Only memory is real, since callers write to it. */
#include "runtime/error.h"
#include "runtime/exports/kinds.h"
#include "runtime/layers/layers.h"
#include "support/fork.h"

#include <pthread.h>
#include <search.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    us_object object;
    size_t size;
    alignas(max_align_t) char data[];
} dummy;

/* Nobody releases platforms, devices or commands, so there is one lasting dummy for each. */
static us_object lasting[] = {
    {.kind = US_KIND_DUMMY, .references = 1},
    {.kind = US_KIND_DUMMY, .references = 1},
    {.kind = US_KIND_DUMMY, .references = 1},
};

static void *lasting_dummy(us_kind kind)
{
    switch (kind) {
    case US_KIND_PLATFORM: return &lasting[0];
    case US_KIND_DEVICE: return &lasting[1];
    case US_KIND_COMMAND: return &lasting[2];
    default: return NULL;
    }
}

static bool is_lasting(const void *handle)
{
    return (uintptr_t)handle - (uintptr_t)lasting < sizeof lasting;
}

ur_result_t urMockCreateHandleExp(size_t size, void **phDummy)
{
    if (!phDummy)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "phDummy is null");
    dummy *made = size < PTRDIFF_MAX / 2 ? calloc(1, sizeof *made + size) : NULL;
    if (!made)
        return us_out_of_memory();
    us_object_init(&made->object, US_KIND_DUMMY);
    made->size = size;
    us_layers |= US_LAYER_MOCK;
    *phDummy = made;
    return UR_RESULT_SUCCESS;
}

ur_result_t urMockGetHandleInfoExp(void *hDummy, uint32_t *pReferenceCount, void **ppData)
{
    if (!us_object_is(hDummy, US_KIND_DUMMY))
        return us_fail(UR_RESULT_ERROR_INVALID_ARGUMENT, "hDummy is not a live dummy");
    if (pReferenceCount)
        *pReferenceCount = us_object_references(hDummy);
    if (ppData)
        *ppData = is_lasting(hDummy) ? NULL : ((dummy *)hDummy)->data;
    return UR_RESULT_SUCCESS;
}

bool us_dummy_in_call(const us_call *call)
{
    for (uint32_t i = 0; i < call->info->parameter_count; i++) {
        uint32_t count = 0;
        void *const *handles = us_call_handles(call, i, &count);
        for (uint32_t j = 0; j < count; j++)
            if (us_object_is(handles[j], US_KIND_DUMMY))
                return true;
    }
    return false;
}

static void answer_query(const us_call *call, uint32_t index)
{
    const char *query =
        us_enumerator_name(call->info->parameters[index - 2].type, us_call_named(call, "propName"));
    void *value = us_call_pointer(call, index);
    size_t size = us_call_named(call, "propSize"), *size_output = us_call_pointer(call, index + 1);
    if (size_output)
        *size_output = size ? size : sizeof(uint64_t);
    if (!value)
        return;
    memset(value, 0, size);
    if (query && strstr(query, "_REFERENCE_COUNT") && size >= sizeof(uint32_t)) {
        uint32_t references = us_object_references(us_call_pointer(call, 0));
        memcpy(value, &references, sizeof references);
    }
}

static ur_result_t map_buffer(const ur_enqueue_mem_buffer_map_params_t *params)
{
    dummy *buffer = (dummy *)*params->phBuffer;
    size_t offset = *params->poffset;
    if (!us_object_is(buffer, US_KIND_DUMMY) || is_lasting(buffer) || offset > buffer->size ||
        *params->psize > buffer->size - offset)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "the range is not inside a dummy's bytes");
    **params->pppRetMap = buffer->data + offset;
    return UR_RESULT_SUCCESS;
}

static ur_result_t fill_output(const us_call *call, uint32_t index)
{
    const us_parameter *parameter = &call->info->parameters[index];
    void **handle = us_call_new_handle(call, index);
    if (parameter->role == US_ROLE_FOUND && us_call_pointer(call, index + 1))
        *(uint32_t *)us_call_pointer(call, index + 1) = 1;

    if (handle && lasting_dummy(parameter->kind))
        *handle = lasting_dummy(parameter->kind);
    else if (handle)
        return urMockCreateHandleExp(
            parameter->kind == US_KIND_MEM ? us_call_named(call, "size") : 0, handle);
    else if (parameter->role == US_ROLE_INFO)
        answer_query(call, index);
    return UR_RESULT_SUCCESS;
}

/* A search tree of what was allocated here, since a callback may hand out memory of its own. */
static void *allocations;
static pthread_mutex_t allocations_lock = PTHREAD_MUTEX_INITIALIZER;

US_RESET_AFTER_FORK(allocations_lock)

static ur_result_t allocate(size_t size, void **out)
{
    void *memory = calloc(1, size);
    pthread_mutex_lock(&allocations_lock);
    bool kept = memory && tsearch(memory, &allocations, us_compare_addresses);
    pthread_mutex_unlock(&allocations_lock);
    if (!kept) {
        free(memory);
        return us_out_of_memory();
    }
    *out = memory;
    return UR_RESULT_SUCCESS;
}

static void free_if_ours(void *memory)
{
    pthread_mutex_lock(&allocations_lock);
    if (tdelete(memory, &allocations, us_compare_addresses))
        free(memory);
    pthread_mutex_unlock(&allocations_lock);
}

static ur_result_t handle_memory(const us_call *call)
{
    if (call->id == US_CALL_urEnqueueMemBufferMap)
        return map_buffer(call->params);
    bool frees = call->id == US_CALL_urUSMFree || call->id == US_CALL_urEnqueueUSMFreeExp;
    for (uint32_t i = 0; i < call->info->parameter_count; i++) {
        const char *name = call->info->parameters[i].name;
        if (strcmp(name, "ppMem") == 0)
            return allocate(us_call_named(call, "size"), (void **)us_call_pointer(call, i));
        if (frees && strcmp(name, "pMem") == 0)
            free_if_ours(us_call_pointer(call, i));
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_dummy_call(const us_call *call)
{
    void *handle = NULL;
    us_kind kind = US_KIND_NONE;
    int change = us_call_counting(call, &handle, &kind);
    if (change && us_object_is(handle, US_KIND_DUMMY) && !is_lasting(handle)) {
        if (change > 0)
            us_object_retain(handle);
        else if (us_object_release(handle))
            free(handle);
    }
    if (change)
        return UR_RESULT_SUCCESS;

    US_TRY(handle_memory(call));
    for (uint32_t i = 0; i < call->info->parameter_count; i++)
        US_TRY(fill_output(call, i));
    return UR_RESULT_SUCCESS;
}
