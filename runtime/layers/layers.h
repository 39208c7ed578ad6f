/* layers.h: what may stand between a caller and the core.
 *
 * From the outside in: tracing, the mock's callbacks, the checks, validation, the count of the
 * program's references, and then the core or the mock's dummies.
 * Threads: any call, from any thread. */
#pragma once
#include "runtime/layers/call.h"
#include "support/numbers.h"

enum {
    US_LAYER_TRACING = 1 << 0,
    US_LAYER_PARAMETERS = 1 << 1,
    US_LAYER_BOUNDS = 1 << 2,
    US_LAYER_LEAKS = 1 << 3,
    US_LAYER_LIFETIMES = 1 << 4,
    US_LAYER_MOCK = 1 << 5,
    US_LAYER_ONLY_DUMMIES = 1 << 6, /* no call reaches the core */
    US_LAYER_ADMISSION = 1 << 7,    /* the program has not been admitted */
    US_LAYER_FORKED = 1 << 8,       /* the process is a child that has lost its backend */
};

extern __attribute__((visibility("hidden"))) _Atomic unsigned us_layers;

static inline unsigned us_layers_wanted(void)
{
    return atomic_load_explicit(&us_layers, memory_order_relaxed);
}

ur_result_t us_layers_call(us_call_id id, void *params);

/* The order of the layers' search trees. */
static inline int us_compare_addresses(const void *left, const void *right)
{
    return us_compare((uintptr_t)left, (uintptr_t)right);
}

/* loader.c */
unsigned us_layers_from_environment(void);
/* Writes " at FILE:LINE" if the program's callback knows the current call, else nothing. */
void us_code_location(char *text, size_t size);

/* trace.c */
void us_trace_enter(const us_call *call);
void us_trace_leave(const us_call *call, ur_result_t result);

/* validation.c */
ur_result_t us_validate_parameters(const us_call *call);
ur_result_t us_validate_bounds(const us_call *call);

/* references.c */
ur_result_t us_references_call(const us_call *call, bool refuse_unowned);
/* Forgets all references, and prints them first if asked. */
void us_references_end(bool report);

/* mock.c */
ur_result_t us_mock_call(const us_call *call, ur_result_t (*next)(const us_call *call));

/* dummy.c */
bool us_dummy_in_call(const us_call *call);
ur_result_t us_dummy_call(const us_call *call);
