/* queue.h: runs commands with no more order than the specification promises.
 *
 * Commands start in order, so a wait holds back all that follows it; but they end in any order,
 * so nothing follows an earlier command unless an event or a barrier says so.
 * Threads: with the driver's lock held. */
#pragma once
#include "simulator/drivers/level_zero/event.h"

typedef enum {
    ZE_DO_WORK,
    ZE_DO_WAIT,
    ZE_DO_BARRIER,     /* for its waits, or without any for all earlier commands */
    ZE_DO_SIGNAL,      /* after all earlier commands */
    ZE_DO_RESET,       /* `subject`, likewise */
    ZE_DO_WRITE_TIME,  /* at work.fill.to */
    ZE_DO_WRITE_TIMES, /* of `subject`, likewise */
} ze_action;

typedef struct {
    ze_action action;
    us_work work;              /* without waits */
    ze_kernel_handle_t kernel; /* of a launch */
    bool writes_for_host;
    ze_event_handle_t signal, subject;
    const ze_event_handle_t *waits;
    uint32_t wait_count;
} ze_command;

/* Of a command queue or an immediate list. */
typedef struct {
    ze_device_handle_t device;
    uint32_t number, ordinal;
    bool synchronous;
    us_stream *stream;
    us_marker *hold; /* all later commands wait for it; may be NULL */
    us_marker *tail; /* after all commands so far; NULL until it is asked for */
} ze_sequence;

ze_result_t ze_sequence_open(ze_sequence *sequence, ze_context_handle_t context,
                             ze_device_handle_t device, const ze_command_queue_desc_t *desc);
void ze_sequence_close(ze_sequence *sequence);
/* Work counts as a use of `list`. With `in_order`, later commands wait for this one. */
ze_result_t ze_sequence_run(ze_sequence *sequence, const ze_command *command, ze_object *list,
                            bool in_order);
/* Waits for all commands so far. */
ze_result_t ze_sequence_wait(ze_sequence *sequence, uint64_t timeout_ns);
