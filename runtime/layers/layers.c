#include "runtime/layers/layers.h"

#include "runtime/error.h"
#include "runtime/exports/client.h"
#include "runtime/fork.h"

#include <pthread.h>

/* The first call comes here even when no layer is asked for. */
_Atomic unsigned us_layers = US_LAYER_ADMISSION;

static void enable_layers(void)
{
    us_layers |= us_layers_from_environment();
    us_layers &= ~US_LAYER_ADMISSION;
}

static bool is_for_loader(const us_call *call)
{
    return call->id <= US_CALL_urLoaderTearDown && call->id != US_CALL_urDeviceGetSelected;
}

static ur_result_t check_and_run(const us_call *call)
{
    unsigned layers = us_layers_wanted();
    US_TRY(us_call_stubs[call->id](call->params, US_STEP_CHECK));
    if (layers & US_LAYER_FORKED)
        return us_fork_answer(call);
    if (layers & US_LAYER_PARAMETERS)
        US_TRY(us_validate_parameters(call));
    if ((layers & US_LAYER_ONLY_DUMMIES && !is_for_loader(call)) ||
        (layers & US_LAYER_MOCK && us_dummy_in_call(call)))
        return us_dummy_call(call);
    if (layers & US_LAYER_BOUNDS)
        US_TRY(us_validate_bounds(call));
    if (layers & (US_LAYER_LEAKS | US_LAYER_LIFETIMES))
        return us_references_call(call, layers & US_LAYER_LIFETIMES);
    return us_call_stubs[call->id](call->params, US_STEP_RUN);
}

ur_result_t us_layers_call(us_call_id id, void *params)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    US_TRY(us_client_admit());
    pthread_once(&once, enable_layers);

    const us_call call = {id, &us_function_infos[id], params};
    unsigned layers = us_layers_wanted();
    if (layers & US_LAYER_TRACING)
        us_trace_enter(&call);
    ur_result_t result =
        layers & US_LAYER_MOCK ? us_mock_call(&call, check_and_run) : check_and_run(&call);
    if (layers & US_LAYER_TRACING)
        us_trace_leave(&call, result);
    return result;
}
