#include "simulator/drivers/cuda/call.h"

#include "simulator/drivers/cuda/context.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>

bool us_cu_is_initialized;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *objects;

int us_cu_lock(void)
{
    return pthread_mutex_lock(&lock);
}

void us_cu_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

static CUresult translate(ur_result_t result)
{
    switch (result) {
    case UR_RESULT_SUCCESS: return CUDA_SUCCESS;
    case UR_RESULT_ERROR_OUT_OF_HOST_MEMORY:
    case UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY:
    case UR_RESULT_ERROR_INVALID_USM_SIZE: return CUDA_ERROR_OUT_OF_MEMORY;
    case UR_RESULT_ERROR_OUT_OF_RESOURCES: return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    case UR_RESULT_ERROR_DEVICE_LOST: return CUDA_ERROR_ECC_UNCORRECTABLE;
    case UR_RESULT_ERROR_UNSUPPORTED_FEATURE: return CUDA_ERROR_NOT_SUPPORTED;
    case UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE: return CUDA_ERROR_INVALID_PTX;
    case UR_RESULT_ERROR_ADAPTER_SPECIFIC:
        return strcasestr(us_engine_cause(), "assert") ? CUDA_ERROR_ASSERT
                                                       : CUDA_ERROR_LAUNCH_FAILED;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult us_cu_result(ur_result_t result, const char *call)
{
    CUresult code = translate(result);
    if (code != CUDA_SUCCESS && code != CUDA_ERROR_OUT_OF_MEMORY && code != CUDA_ERROR_ASSERT)
        us_engine_print_cause(call);
    return code;
}

CUresult us_cu_refuse(const char *what)
{
    static const char *_Atomic told;
    if (atomic_exchange(&told, what) != what)
        (void)fprintf(stderr, "understudy: the simulated CUDA driver does not have %s\n", what);
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* Objects of one kind that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const us_cu_object *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < b->size ? 0 : 1;
}

void *us_cu_create(size_t size, us_cu_object model)
{
    us_cu_object *object = calloc(1, size);
    if (!object)
        return NULL;
    *object = model;
    if (!model.size) {
        object->start = (uintptr_t)object;
        object->size = 1;
    }
    if (!tsearch(object, &objects, compare)) {
        free(object);
        return NULL;
    }
    if (object->context)
        LIST_INSERT_HEAD(&object->context->objects, object, in_context);
    return object;
}

void *us_cu_find_range(us_cu_kind kind, uintptr_t start, size_t size)
{
    void **node = (void **)tfind(&(us_cu_object){.kind = kind, .start = start, .size = size},
                                 &objects, compare);
    return node ? *node : NULL;
}

void us_cu_forget(void *object)
{
    us_cu_object *self = object;
    tdelete(self, &objects, compare);
    if (self->context)
        LIST_REMOVE(self, in_context);
}

void us_cu_destroy(void *object)
{
    us_cu_object *self = object;
    us_cu_forget(self);
    (self->end ? self->end : free)(self);
}

static CUresult describe(CUresult error, const char **out, bool by_name)
{
    US_CU_REQUIRE(out, INVALID_VALUE);
    switch (error) {
#define X(code, text) \
    case code: *out = by_name ? #code : text; return CUDA_SUCCESS;
        X(CUDA_SUCCESS, "no error")
#include "errors.inc"
#undef X
    default: *out = NULL; return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, pStr, true);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, pStr, false);
}
