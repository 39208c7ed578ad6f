#include "simulator/drivers/cuda/command.h"

#include "simulator/drivers/cuda/graph.h"
#include "support/thread.h"

CUresult us_cu_command_copy(us_cu_command *to, const us_cu_command *from)
{
    void *data = malloc(from->data.size + 1);
    US_CU_REQUIRE(data, OUT_OF_MEMORY);
    if (from->data.size)
        memcpy(data, from->data.data, from->data.size);
    *to = *from;
    to->data.data = data;
    if (to->work.kind == US_WORK_LAUNCH)
        to->work.launch.args = data;
    if (to->work.kind == US_WORK_FILL)
        to->work.fill.pattern = to->data;
    if (to->code)
        to->code->references++;
    return CUDA_SUCCESS;
}

void us_cu_command_free(us_cu_command *command)
{
    free((void *)command->data.data);
    if (command->code)
        us_cu_code_release(command->code);
}

CUresult us_cu_describe_host(CUhostFn function, void *data, us_cu_command *out)
{
    US_CU_REQUIRE(function, INVALID_VALUE);
    *out = (us_cu_command){
        .type = CU_GRAPH_NODE_TYPE_HOST, .host_function = function, .host_data = data};
    return CUDA_SUCCESS;
}

/* As in NVIDIA's driver, host functions run one at a time. Each waits only for what was enqueued
 * before it, so their order of arrival is always a possible one. */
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

CUresult us_cu_call_later(const us_cu_command *command, us_marker *ready, us_marker **out)
{
    static bool has_thread;
    has_thread = has_thread || us_thread_start("us-cuda-host", make_calls, NULL);
    US_CU_REQUIRE(has_thread, OPERATING_SYSTEM);
    host_call *call = malloc(sizeof *call);
    if (!call || us_gate_create("host function", out) != UR_RESULT_SUCCESS) {
        free(call);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    *call = (host_call){.function = command->host_function, .data = command->host_data};
    us_marker_assign(&call->ready, ready);
    us_marker_assign(&call->gate, *out);
    pthread_mutex_lock(&calls_lock);
    STAILQ_INSERT_TAIL(&calls, call, link);
    pthread_cond_signal(&has_calls);
    pthread_mutex_unlock(&calls_lock);
    return CUDA_SUCCESS;
}

static CUresult run(CUstream stream, const us_cu_command *command)
{
    US_CU_TRY(us_cu_submit(stream, &command->work));
    if (!command->host_function)
        return CUDA_SUCCESS;
    us_marker *returned = NULL;
    US_CU_TRY(us_cu_call_later(command, stream->last, &returned));
    CUresult result = us_cu_follow(stream, returned);
    us_engine.marker_release(returned);
    return result;
}

CUresult us_cu_put(CUstream stream, us_cu_command *command)
{
    if (!command->context)
        command->context = stream->object.context;
    if (stream->capture)
        return us_cu_capture_add(stream, command);
    CUresult result = run(stream, command);
    us_cu_command_free(command);
    return result;
}
