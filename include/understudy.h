/* understudy.h: what Understudy adds to the Unified Runtime API. See docs/c-api.md. */
#ifndef UNDERSTUDY_H
#define UNDERSTUDY_H
#include <stdbool.h>

#include <ur_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Host tasks ---- */

/* The UR_EVENT_INFO_COMMAND_TYPE of a host task. */
#define UR_COMMAND_HOST_TASK_EXP ((ur_command_t)0x7000)

typedef void (*ur_exp_host_task_function_t)(void *pUserData);

typedef struct ur_exp_host_task_properties_t {
    ur_structure_type_t stype; /* ignored */
    void *pNext;
    uint32_t flags; /* must be 0 */
} ur_exp_host_task_properties_t;

/* Enqueues a call of pfnHostTask as a command. It runs on a thread of its own once all that it
 * depends on has ended; it may block and may call the runtime. Commands that depend on it are held
 * back until it returns, without blocking the caller or other commands. If something that it
 * depends on fails, it is not called and fails with the same error. pProperties may be NULL.
 * The function of a native command that is held back is called only when that is let go, so its
 * data must last until the command has ended. */
UR_APIEXPORT ur_result_t UR_APICALL
urEnqueueHostTaskExp(ur_queue_handle_t hQueue, ur_exp_host_task_function_t pfnHostTask, void *data,
                     const ur_exp_host_task_properties_t *pProperties, uint32_t numEventsInWaitList,
                     const ur_event_handle_t *phEventWaitList, ur_event_handle_t *phEvent);

/* Called inside a host task: when it returns, it and its dependents fail with `error`.
 * Anywhere else this gives UR_RESULT_ERROR_INVALID_OPERATION. */
UR_APIEXPORT ur_result_t UR_APICALL urHostTaskFailExp(ur_result_t error);

/* Gives the unfinished host task that holds back hEvent's command, directly or through a chain,
 * or NULL if none does. The caller releases *phHostTask. */
UR_APIEXPORT ur_result_t UR_APICALL urEventGetHolderExp(ur_event_handle_t hEvent,
                                                        ur_event_handle_t *phHostTask);

/* ---- Counters ---- */

typedef enum ur_exp_counter_t {
    UR_EXP_COUNTER_BUILDS = 0,      /* programs built so far; one found in memory does not count */
    UR_EXP_COUNTER_CACHED_PROGRAMS, /* built programs now in memory */
    UR_EXP_COUNTER_HELD_COMMANDS,   /* unfinished host tasks, and the commands behind them */
    UR_EXP_COUNTER_MIGRATED_BYTES,  /* of buffers, copied between devices so far */
    UR_EXP_COUNTER_FORCE_UINT32 = 0x7fffffff
} ur_exp_counter_t;

/* Reads one of the process's counters. */
UR_APIEXPORT ur_result_t UR_APICALL urAdapterGetCounterExp(ur_adapter_handle_t hAdapter,
                                                           ur_exp_counter_t counter,
                                                           uint64_t *pValue);

#ifdef __cplusplus
}
#endif

#include "understudy/mock.h"
#endif
