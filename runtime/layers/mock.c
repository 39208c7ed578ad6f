/* mock.c: the program's callbacks before, in place of and after a call. */
#include "runtime/error.h"
#include "runtime/layers/layers.h"
#include "support/fork.h"

#include <pthread.h>
#include <string.h>

typedef struct {
    ur_exp_mock_callback_t function;
    void *data;
} callback;

typedef struct {
    callback stages[UR_EXP_MOCK_STAGE_AFTER + 1];
} callback_set;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static callback_set callbacks[US_CALL_COUNT];
static _Thread_local bool in_callback;

US_RESET_AFTER_FORK(lock)

ur_result_t urMockSetCallbackExp(const char *pFunctionName, ur_exp_mock_stage_t stage,
                                 ur_exp_mock_callback_t pfnCallback, void *pUserData)
{
    if (!pFunctionName)
        return us_fail(UR_RESULT_ERROR_INVALID_NULL_POINTER, "pFunctionName is null");
    if ((uint32_t)stage > UR_EXP_MOCK_STAGE_AFTER)
        return us_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no stage %d", (int)stage);
    for (int id = 0; id < US_CALL_COUNT; id++) {
        if (strcmp(us_function_infos[id].name, pFunctionName) != 0)
            continue;
        pthread_mutex_lock(&lock);
        callbacks[id].stages[stage] = (callback){pfnCallback, pUserData};
        pthread_mutex_unlock(&lock);
        us_layers |= US_LAYER_MOCK;
        return UR_RESULT_SUCCESS;
    }
    return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "there is no function %s", pFunctionName);
}

ur_result_t urMockClearCallbacksExp(void)
{
    pthread_mutex_lock(&lock);
    memset(callbacks, 0, sizeof callbacks);
    pthread_mutex_unlock(&lock);
    return UR_RESULT_SUCCESS;
}

static ur_result_t run(const us_call *call, callback stage)
{
    if (!stage.function)
        return UR_RESULT_SUCCESS;
    in_callback = true;
    ur_result_t result = stage.function(call->params, stage.data);
    in_callback = false;
    if (result != UR_RESULT_SUCCESS)
        us_fail(result, "%s: failed by a mock callback", call->info->name);
    return result;
}

ur_result_t us_mock_call(const us_call *call, ur_result_t (*next)(const us_call *call))
{
    if (in_callback)
        return next(call);
    pthread_mutex_lock(&lock);
    callback_set set = callbacks[call->id];
    pthread_mutex_unlock(&lock);

    callback replacement = set.stages[UR_EXP_MOCK_STAGE_REPLACE];
    US_TRY(run(call, set.stages[UR_EXP_MOCK_STAGE_BEFORE]));
    US_TRY(replacement.function ? run(call, replacement) : next(call));
    return run(call, set.stages[UR_EXP_MOCK_STAGE_AFTER]);
}
