/* gate.h: a host task that blocks on a mutex until the test opens it. */
#pragma once
#include "test/common/fixture.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t mutex;
    ur_event_handle_t event;
    ur_result_t failure; /* with which the task ends */
} gate;

/* `after` may be NULL. */
void gate_enqueue(gate *self, ur_queue_handle_t queue, ur_event_handle_t after);
void gate_open(gate *self, ur_result_t failure);
/* Waits for the task, checks its result, and releases the event. */
void gate_end(gate *self);

/* Whether the event's command is held back by this gate. */
bool gate_holds(const gate *self, ur_event_handle_t event);
