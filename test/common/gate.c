#include "test/common/gate.h"

static void pass(void *data)
{
    gate *self = data;
    pthread_mutex_lock(&self->mutex);
    if (self->failure != UR_RESULT_SUCCESS)
        OK(urHostTaskFailExp(self->failure));
    pthread_mutex_unlock(&self->mutex);
}

void gate_enqueue(gate *self, ur_queue_handle_t queue, ur_event_handle_t after)
{
    *self = (gate){.mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_mutex_lock(&self->mutex);
    OK(urEnqueueHostTaskExp(queue, pass, self, NULL, after != NULL, after ? &after : NULL,
                            &self->event));
}

void gate_open(gate *self, ur_result_t failure)
{
    self->failure = failure;
    pthread_mutex_unlock(&self->mutex);
}

void gate_end(gate *self)
{
    assert_int_equal(urEventWait(1, &self->event), self->failure);
    OK(urEventRelease(self->event));
    pthread_mutex_destroy(&self->mutex);
}

bool gate_holds(const gate *self, ur_event_handle_t event)
{
    ur_event_handle_t holder = NULL;
    OK(urEventGetHolderExp(event, &holder));
    if (holder)
        OK(urEventRelease(holder));
    return holder == self->event && fixture_status(event) == UR_EVENT_STATUS_QUEUED;
}
