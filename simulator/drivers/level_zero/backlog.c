#include "simulator/drivers/level_zero/backlog.h"

#include <stdlib.h>
#include <sys/queue.h>

typedef struct step {
    enum { WAIT, SIGNAL, RESET } action;
    ze_event_handle_t event; /* counted */
    us_marker *marker;       /* a wait's gate, or what gives a signal */
    bool writes_for_host;
    uint64_t number; /* in the order of submission */
    STAILQ_ENTRY(step) link;
} step;

/* Never empty. Between calls it starts with a wait that has no signal. */
typedef struct backlog {
    uint32_t queue;
    STAILQ_HEAD(, step) steps;
    LIST_ENTRY(backlog) link;
} backlog;

static LIST_HEAD(, backlog) backlogs;

static backlog *backlog_of(uint32_t queue)
{
    backlog *found = LIST_FIRST(&backlogs);
    while (found && found->queue != queue)
        found = LIST_NEXT(found, link);
    return found;
}

static ze_result_t put_off(uint32_t queue, step model)
{
    static uint64_t submitted;
    backlog *held = backlog_of(queue);
    step *made = malloc(sizeof *made);
    if (made && !held && (held = malloc(sizeof *held))) {
        held->queue = queue;
        STAILQ_INIT(&held->steps);
        LIST_INSERT_HEAD(&backlogs, held, link);
    }
    if (!made || !held) {
        free(made);
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = model;
    made->number = ++submitted;
    made->event->object.references++;
    made->event->held_signals += made->action == SIGNAL;
    if (made->marker)
        us_marker_retain(made->marker);
    STAILQ_INSERT_TAIL(&held->steps, made, link);
    return ZE_RESULT_SUCCESS;
}

/* Waits go first, so that a signal which is reset at once still lets go all that wait for it. */
static backlog *next_to_go_on(void)
{
    backlog *next = NULL;
    for (backlog *each = LIST_FIRST(&backlogs); each; each = LIST_NEXT(each, link)) {
        const step *first = STAILQ_FIRST(&each->steps);
        if (first->action == WAIT && first->event->signal)
            return each;
        if (first->action != WAIT && (!next || first->number < STAILQ_FIRST(&next->steps)->number))
            next = each;
    }
    return next;
}

static void take_effect(step *self)
{
    ze_event_handle_t event = self->event;
    if (self->action == WAIT)
        us_gate_open(self->marker, event->signal);
    else if (self->action == RESET)
        ze_event_reset(event);
    else
        ze_event_signal(event, self->marker, self->writes_for_host);
    event->held_signals -= self->action == SIGNAL;
    us_marker_assign(&self->marker, NULL);
    ze_object_release(&event->object);
    free(self);
}

void ze_backlogs_advance(void)
{
    for (backlog *next; (next = next_to_go_on());) {
        step *first = STAILQ_FIRST(&next->steps);
        STAILQ_REMOVE_HEAD(&next->steps, link);
        if (STAILQ_EMPTY(&next->steps)) {
            LIST_REMOVE(next, link);
            free(next);
        }
        take_effect(first);
    }
}

/* A counter-based event stands for the latest signal that was submitted. */
static bool takes_effect_now(uint32_t queue, ze_event_handle_t event)
{
    return !backlog_of(queue) || ze_event_is_counter_based(event);
}

ze_result_t ze_backlog_wait(uint32_t queue, ze_event_handle_t event, us_marker **out)
{
    *out = NULL;
    if (event->signal && takes_effect_now(queue, event)) {
        us_marker_assign(out, event->signal);
        return ZE_RESULT_SUCCESS;
    }
    US_TRY(ze_event_create_gate(out));
    ze_result_t result = put_off(queue, (step){.action = WAIT, .event = event, .marker = *out});
    if (result != ZE_RESULT_SUCCESS) {
        us_gate_open(*out, NULL);
        us_marker_assign(out, NULL);
    }
    return result;
}

ze_result_t ze_backlog_signal(uint32_t queue, ze_event_handle_t event, us_marker *marker,
                              bool writes_for_host)
{
    if (!takes_effect_now(queue, event))
        return put_off(queue, (step){SIGNAL, event, marker, .writes_for_host = writes_for_host});
    ze_event_signal(event, marker, writes_for_host);
    ze_backlogs_advance();
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_backlog_reset(uint32_t queue, ze_event_handle_t event)
{
    if (!takes_effect_now(queue, event))
        return put_off(queue, (step){.action = RESET, .event = event});
    ze_event_reset(event);
    return ZE_RESULT_SUCCESS;
}
