/* host_call.c: the threads that run host functions.
 *
 * A stream that has some pending has a thread, since it may wait for a value that another stream
 * writes later. As in NVIDIA's driver, only one function runs at a time. */
#include "simulator/drivers/cuda/command.h"
#include "support/thread.h"

typedef struct host_call {
    STAILQ_ENTRY(host_call) link;
    CUDA_HOST_NODE_PARAMS_v2 function;
    us_marker *ready, *gate;
} host_call;

/* Its thread frees it when it is empty. */
typedef struct call_queue {
    uint32_t stream; /* its number */
    STAILQ_HEAD(, host_call) calls;
    LIST_ENTRY(call_queue) link;
} call_queue;

static LIST_HEAD(, call_queue) queues;

static void make_call(host_call *call)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    bool ended;
    bool is_sound = us_marker_wait_for(call->ready, UINT64_MAX, &ended) == UR_RESULT_SUCCESS;
    pthread_mutex_lock(&turn);
    if (is_sound)
        call->function.fn(call->function.userData);
    pthread_mutex_unlock(&turn);
    us_gate_open(call->gate, is_sound ? NULL : call->ready);
    us_engine.marker_release(call->ready);
    us_engine.marker_release(call->gate);
    free(call);
}

static void *make_calls(void *data)
{
    call_queue *queue = data;
    us_cu_lock();
    for (host_call *call; (call = STAILQ_FIRST(&queue->calls));) {
        STAILQ_REMOVE_HEAD(&queue->calls, link);
        us_cu_unlock(NULL);
        make_call(call);
        us_cu_lock();
    }
    LIST_REMOVE(queue, link);
    us_cu_unlock(NULL);
    free(queue);
    return NULL;
}

static CUresult find_queue(CUstream stream, call_queue **out)
{
    for (*out = LIST_FIRST(&queues); *out; *out = LIST_NEXT(*out, link))
        if ((*out)->stream == stream->number)
            return CUDA_SUCCESS;
    call_queue *queue = *out = malloc(sizeof *queue);
    US_CU_REQUIRE(queue, OUT_OF_MEMORY);
    queue->stream = stream->number;
    STAILQ_INIT(&queue->calls);
    if (!us_thread_start("us-cuda-host", make_calls, queue)) {
        free(queue);
        return CUDA_ERROR_OPERATING_SYSTEM;
    }
    LIST_INSERT_HEAD(&queues, queue, link);
    return CUDA_SUCCESS;
}

CUresult us_cu_call_later(CUstream stream, CUDA_HOST_NODE_PARAMS_v2 function, us_marker *ready,
                          us_marker **out)
{
    call_queue *queue = NULL;
    US_TRY(find_queue(stream, &queue));
    host_call *call = malloc(sizeof *call);
    if (!call || us_gate_create("host function", out) != UR_RESULT_SUCCESS) {
        free(call);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *call = (host_call){.function = function};
    us_marker_assign(&call->ready, ready);
    us_marker_assign(&call->gate, *out);
    STAILQ_INSERT_TAIL(&queue->calls, call, link);
    return CUDA_SUCCESS;
}
