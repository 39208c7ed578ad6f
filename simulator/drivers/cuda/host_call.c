/* host_call.c: the thread that runs host functions, one at a time as in NVIDIA's driver.
 *
 * Each waits only for what was enqueued before it, so their order of arrival is a possible one. */
#include "simulator/drivers/cuda/command.h"
#include "support/thread.h"

typedef struct host_call {
    STAILQ_ENTRY(host_call) link;
    CUhostFn function;
    void *data;
    us_marker *ready, *gate;
} host_call;

static STAILQ_HEAD(, host_call) calls = STAILQ_HEAD_INITIALIZER(calls);
static pthread_mutex_t calls_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_calls = PTHREAD_COND_INITIALIZER;

static void *make_calls(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&calls_lock);
        while (STAILQ_EMPTY(&calls))
            pthread_cond_wait(&has_calls, &calls_lock);
        host_call *call = STAILQ_FIRST(&calls);
        STAILQ_REMOVE_HEAD(&calls, link);
        pthread_mutex_unlock(&calls_lock);

        bool ended;
        bool is_sound = us_marker_wait_for(call->ready, UINT64_MAX, &ended) == UR_RESULT_SUCCESS;
        if (is_sound)
            call->function(call->data);
        us_gate_open(call->gate, is_sound ? NULL : call->ready);
        us_engine.marker_release(call->ready);
        us_engine.marker_release(call->gate);
        free(call);
    }
    return unused;
}

CUresult us_cu_call_later(CUDA_HOST_NODE_PARAMS_v2 function, us_marker *ready, us_marker **out)
{
    static bool has_thread;
    has_thread = has_thread || us_thread_start("us-cuda-host", make_calls, NULL);
    US_CU_REQUIRE(has_thread, OPERATING_SYSTEM);
    host_call *call = malloc(sizeof *call);
    if (!call || us_gate_create("host function", out) != UR_RESULT_SUCCESS) {
        free(call);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *call = (host_call){.function = function.fn, .data = function.userData};
    us_marker_assign(&call->ready, ready);
    us_marker_assign(&call->gate, *out);
    pthread_mutex_lock(&calls_lock);
    STAILQ_INSERT_TAIL(&calls, call, link);
    pthread_cond_signal(&has_calls);
    pthread_mutex_unlock(&calls_lock);
    return CUDA_SUCCESS;
}
