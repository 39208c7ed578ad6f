/* mock.h: callbacks around any API call, and dummy handles. Include <understudy.h>.
 * See docs/layers.md.
 *
 * Threads: any call, from any thread. A callback runs on the thread that made the call. */
#pragma once
#include <ur_api.h>
#include <ur_api/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ur_exp_mock_stage_t {
    UR_EXP_MOCK_STAGE_BEFORE,  /* may change the arguments; an error ends the call */
    UR_EXP_MOCK_STAGE_REPLACE, /* runs in place of the call */
    UR_EXP_MOCK_STAGE_AFTER,   /* runs if the call succeeded, and gives its result */
    UR_EXP_MOCK_STAGE_FORCE_UINT32 = 0x7fffffff
} ur_exp_mock_stage_t;

/* pParams points to the function's ur_..._params_t. Calls that a callback makes are not mocked. */
typedef ur_result_t (*ur_exp_mock_callback_t)(void *pParams, void *pUserData);

/* Sets one stage of the function of that name, such as "urUSMDeviceAlloc". NULL clears it. */
UR_APIEXPORT ur_result_t urMockSetCallbackExp(const char *pFunctionName, ur_exp_mock_stage_t stage,
                                              ur_exp_mock_callback_t pfnCallback, void *pUserData);
UR_APIEXPORT ur_result_t urMockClearCallbacksExp(void);

/* Makes a dummy, which passes for a handle of any type, with a count of 1 and `size` zeroed bytes
 * for the test's own use. Every Retain and Release function counts it; any other call that is
 * given it succeeds and does nothing. */
UR_APIEXPORT ur_result_t urMockCreateHandleExp(size_t size, void **phDummy);
/* Either output may be NULL. */
UR_APIEXPORT ur_result_t urMockGetHandleInfoExp(void *hDummy, uint32_t *pReferenceCount,
                                                void **ppData);

/* The other extensions, in the form of ur_api/table.h. */
// clang-format off
#define UNDERSTUDY_FUNCTIONS(F) \
    F(urEnqueueHostTaskExp, enqueue_host_task_exp, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_exp_host_task_function_t, pfnHostTask, POINTER), (void *, data, ANY), \
      (const ur_exp_host_task_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, UINT32_MAX), \
      UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urHostTaskFailExp, host_task_fail_exp, (ur_result_t, error, ANY)) \
    F(urEventGetHolderExp, event_get_holder_exp, (ur_event_handle_t, hEvent, HANDLE), \
      (ur_event_handle_t *, phHostTask, OUT)) \
    F(urAdapterGetCounterExp, adapter_get_counter_exp, (ur_adapter_handle_t, hAdapter, HANDLE), \
      (ur_exp_counter_t, counter, ANY), (uint64_t *, pValue, OUT))
// clang-format on

UNDERSTUDY_FUNCTIONS(UR_TABLE_DECLARE)

#ifdef __cplusplus
}
#endif
