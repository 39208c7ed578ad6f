/* call.h: what every call of the simulated libcuda goes through, and its table of handles.
 *
 * Threads: one lock guards all of the driver's state. An entry point holds it, except while it
 * waits for a device. Every other function here and in the driver's other headers needs it. */
#pragma once
#include "simulator/drivers/common/markers.h"
#include "support/try.h"

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define US_CU_REQUIRE(condition, error) \
    do {                                \
        if (!(condition))               \
            return CUDA_ERROR_##error;  \
    } while (0)

int us_cu_lock(void);
void us_cu_unlock(const int *unused);
extern bool us_cu_is_initialized;

/* Starts an entry point: holds the lock until that returns. */
#define US_CU_ENTER()                                                 \
    __attribute__((cleanup(us_cu_unlock))) int locked = us_cu_lock(); \
    US_CU_REQUIRE(us_cu_is_initialized, NOT_INITIALIZED)

/* Translates the engine's result. Prints a cause that the code alone would not tell. */
CUresult us_cu_result(ur_result_t result, const char *call);
/* Says what the driver lacks, and returns CUDA_ERROR_NOT_SUPPORTED. */
CUresult us_cu_refuse(const char *what);

typedef enum {
    US_CU_CONTEXT,
    US_CU_STREAM,
    US_CU_EVENT,
    US_CU_MEMORY,
    US_CU_POOL,
    US_CU_PHYSICAL,
    US_CU_RESERVATION,
    US_CU_MAPPING,
    US_CU_MODULE,
    US_CU_FUNCTION,
    US_CU_LINKER,
    US_CU_LIBRARY,
    US_CU_KERNEL,
    US_CU_GRAPH,
    US_CU_NODE,
    US_CU_EXEC,
} us_cu_kind;

/* The first member of all that the program names: by its handle, or by a range of addresses. */
typedef struct us_cu_object {
    us_cu_kind kind;
    uintptr_t start;
    size_t size;
    CUcontext context;         /* that destroys it, or NULL */
    void (*end)(void *object); /* frees it and what it holds; NULL if free() is enough */
    LIST_ENTRY(us_cu_object) in_context;
} us_cu_object;

/* A zeroed struct of `size` bytes that starts with `model`, or NULL without memory. A model with no
 * range is named by its address. */
void *us_cu_create(size_t size, us_cu_object model);
/* The object of this kind that overlaps the range, or NULL. */
void *us_cu_find_range(us_cu_kind kind, uintptr_t start, size_t size);
void us_cu_destroy(void *object);
/* Makes the handle invalid; the caller keeps the struct. */
void us_cu_forget(void *object);

static inline void *us_cu_find(us_cu_kind kind, const void *handle)
{
    us_cu_object *object = us_cu_find_range(kind, (uintptr_t)handle, 1);
    return object && object->start == (uintptr_t)handle ? object : NULL;
}

static inline void *us_cu_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}
