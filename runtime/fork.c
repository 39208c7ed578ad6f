#include "runtime/fork.h"

#include "runtime/layers/layers.h"
#include "runtime/scheduler/queue.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, ur_context_handle_t_) contexts;

void us_fork_add_context(ur_context_handle_t context)
{
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&contexts, context, among_all);
    pthread_mutex_unlock(&lock);
}

void us_fork_remove_context(ur_context_handle_t context)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(context, among_all);
    pthread_mutex_unlock(&lock);
}

static void lock_contexts(void)
{
    pthread_mutex_lock(&lock);
    ur_context_handle_t context;
    LIST_FOREACH (context, &contexts, among_all) {
        pthread_mutex_lock(&context->migration_lock);
        pthread_mutex_lock(&context->lock);
        for (ur_queue_handle_t queue = context->queues; queue; queue = queue->next)
            pthread_mutex_lock(&queue->lock);
    }
}

static void unlock_contexts(void)
{
    ur_context_handle_t context;
    LIST_FOREACH (context, &contexts, among_all) {
        for (ur_queue_handle_t queue = context->queues; queue; queue = queue->next)
            pthread_mutex_unlock(&queue->lock);
        pthread_mutex_unlock(&context->lock);
        pthread_mutex_unlock(&context->migration_lock);
    }
    pthread_mutex_unlock(&lock);
}

static void lose_backend(void)
{
    us_layers |= US_LAYER_FORKED;
}

void us_fork_watch(void)
{
    if (us_driver.survives_fork)
        pthread_atfork(lock_contexts, unlock_contexts, unlock_contexts);
    else
        pthread_atfork(NULL, NULL, lose_backend);
}

/* Letting go succeeds and does nothing, so that the child's destructors run to their end. */
ur_result_t us_fork_answer(const us_call *call)
{
    void *handle;
    us_kind kind;
    if (call->id == US_CALL_urAdapterGetLastError)
        return us_call_stubs[call->id](call->params, US_STEP_RUN);
    if (us_call_counting(call, &handle, &kind) || call->id == US_CALL_urUSMFree ||
        call->id == US_CALL_urLoaderTearDown)
        return UR_RESULT_SUCCESS;
    /* For this code alone, libsycl shows the cause. */
    return us_fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                   "the driver under %s does not work in a forked child: fork before the first "
                   "call, or exec in the child",
                   us_driver.platform_name);
}
