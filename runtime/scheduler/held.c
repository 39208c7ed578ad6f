#include "runtime/scheduler/held.h"

#include "runtime/counters.h"
#include "runtime/entry_points.h"
#include "runtime/memory/buffer.h"
#include "runtime/scheduler/workers.h"
#include "support/fork.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

struct us_held {
    us_job job; /* of a host task */
    us_command command;
    ur_event_handle_t event;
    ur_event_handle_t mark; /* of a host task on an in-order queue: the work before it */

    /* Under the scheduler's lock. */
    uint32_t pending;       /* held dependencies, and 1 until us_held_start */
    us_held *older, *newer; /* among all */
    us_held *next_ready;

    uint32_t count;
    us_dependency dependencies[]; /* followed by the accesses, then the borrowed bytes */
};

pthread_mutex_t us_scheduler_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t us_scheduler_progress = PTHREAD_COND_INITIALIZER;
static us_held *newest;
static _Atomic uint64_t serial = 1;
static _Thread_local us_held *running_task;

/* The threads that would end these stayed with the parent, perhaps halfway through letting go of
 * what a command retains. So that is left as it is. */
static void fail_held_in_child(void)
{
    pthread_cond_init(&us_scheduler_progress, NULL);
    for (; newest; newest = newest->older) {
        ur_event_handle_t event = newest->event;
        us_event_fail(event, UR_RESULT_ERROR_INVALID_OPERATION,
                      "the command was in flight when the process forked");
        event->holding = NULL;
        event->held = false;
    }
    us_counters[UR_EXP_COUNTER_HELD_COMMANDS] = 0;
}

US_HOLD_ACROSS_FORK(us_scheduler_lock, fail_held_in_child())

uint64_t us_held_serial(void)
{
    return atomic_load_explicit(&serial, memory_order_relaxed);
}

static void link_in(us_held *held)
{
    held->pending = 1;
    for (uint32_t i = 0; i < held->count; i++) {
        us_dependency *dependency = &held->dependencies[i];
        if (!us_event_is_held(dependency->event))
            continue;
        dependency->command = held;
        dependency->next = dependency->event->dependents;
        dependency->event->dependents = dependency;
        held->pending++;
    }
    held->event->holding = held;
    held->event->held = true;
    held->older = newest;
    if (newest)
        newest->newer = held;
    newest = held;
}

ur_result_t us_hold(ur_queue_handle_t queue, const us_command *command,
                    const us_dependency *dependencies, uint32_t count, ur_event_handle_t event,
                    us_held **unstarted)
{
    const us_work *work = &command->work;
    us_bytes borrowed = {0};
    if (work->kind == US_WORK_LAUNCH)
        borrowed = (us_bytes){work->launch.args, command->args_size};
    if (work->kind == US_WORK_FILL)
        borrowed = work->fill.pattern;
    if (command->task_data_size)
        borrowed = (us_bytes){command->task_data, command->task_data_size};
    size_t head = us_round_up(sizeof(us_held) + (count * sizeof *dependencies) +
                                  (command->migrating_count * sizeof(us_access)),
                              US_ARGS_ALIGN);
    us_held *held = malloc(head + borrowed.size);
    if (!held)
        return us_out_of_memory();

    *held = (us_held){.command = *command, .event = us_event_retain(event), .count = count};
    void *copy = (char *)held + head;
    if (borrowed.size)
        memcpy(copy, borrowed.data, borrowed.size);
    if (work->kind == US_WORK_LAUNCH)
        held->command.work.launch.args = copy;
    if (work->kind == US_WORK_FILL)
        held->command.work.fill.pattern.data = copy;
    if (command->task_data_size)
        held->command.task_data = copy;
    for (uint32_t i = 0; i < count; i++) {
        held->dependencies[i] = dependencies[i];
        us_event_retain(dependencies[i].event);
    }
    us_access *accesses = (us_access *)(held->dependencies + count);
    held->command.migrating = accesses;
    for (uint32_t i = 0; i < command->migrating_count; i++) {
        accesses[i] = command->migrating[i];
        us_buffer_retain(accesses[i].buffer);
    }
    us_queue_retain(queue);
    us_context_retain(queue->context);
    us_count(UR_EXP_COUNTER_HELD_COMMANDS, 1);
    if (!work->internal || work->kind != US_WORK_NONE) /* the core's waits use nothing */
        queue->last_held = ++serial;

    pthread_mutex_lock(&us_scheduler_lock);
    link_in(held);
    pthread_mutex_unlock(&us_scheduler_lock);
    held->next_ready = *unstarted;
    *unstarted = held;
    return UR_RESULT_SUCCESS;
}

static void post_all(us_job *jobs)
{
    while (jobs) {
        us_job *next = jobs->next;
        us_workers_post(jobs);
        jobs = next;
    }
}

/* Ends the hold, and puts the commands that this frees in front of *ready. */
static void let_go(us_held *held, us_held **ready)
{
    ur_event_handle_t event = held->event;
    ur_context_handle_t context = event->queue->context;
    us_origin_release(held->command.work.origin);
    /* Before anyone wakes, so that the program's own release is the last if it comes after. */
    us_queue_release(event->queue);
    us_context_release(context);
    us_count(UR_EXP_COUNTER_HELD_COMMANDS, -1);

    pthread_mutex_lock(&us_scheduler_lock);
    *(held->newer ? &held->newer->older : &newest) = held->older;
    if (held->older)
        held->older->newer = held->newer;
    event->holding = NULL;
    atomic_store_explicit(&event->held, false, memory_order_release);
    for (us_dependency *at = event->dependents; at; at = at->next)
        if (!--at->command->pending) {
            at->command->next_ready = *ready;
            *ready = at->command;
        }
    if (event->has_sleeper)
        pthread_cond_broadcast(&us_scheduler_progress);
    pthread_mutex_unlock(&us_scheduler_lock);

    post_all(event->start_callbacks);
    post_all(event->callbacks);
    for (uint32_t i = 0; i < held->count; i++)
        us_event_release(held->dependencies[i].event);
    us_event_release(held->mark);
    us_event_release(event);
    free(held);
}

static void release_ready(us_held *ready);

static void wait_before_task(us_held *held, ur_event_handle_t before, bool inherits)
{
    ur_result_t result = us_event_wait(before);
    if (result != UR_RESULT_SUCCESS && inherits)
        us_event_fail(held->event, result, us_last_error());
}

static void await_task(us_job *job)
{
    us_held *held = (us_held *)job;
    for (uint32_t i = 0; i < held->count; i++)
        wait_before_task(held, held->dependencies[i].event, held->dependencies[i].inherits);
    if (held->mark)
        wait_before_task(held, held->mark, held->mark->epoch == held->event->epoch);
}

static void announce_start(ur_event_handle_t event)
{
    pthread_mutex_lock(&us_scheduler_lock);
    event->running = true;
    us_job *callbacks = event->start_callbacks;
    event->start_callbacks = NULL;
    pthread_mutex_unlock(&us_scheduler_lock);
    post_all(callbacks);
}

static void run_task(us_job *job)
{
    us_held *held = (us_held *)job;
    if (!job->await)
        await_task(job); /* it will not block, but the backend must see the host wait */
    ur_event_handle_t event = held->event;
    us_unit *unit = event->queue->device->unit;
    if (event->timed)
        event->submitted = event->started = us_driver.clock(unit);
    if (event->failure == UR_RESULT_SUCCESS) {
        announce_start(event);
        running_task = held;
        held->command.task(held->command.task_data);
        running_task = NULL;
    }
    if (event->timed)
        event->ended = us_driver.clock(unit);

    us_workers_finishing();
    us_held *ready = NULL;
    let_go(held, &ready);
    release_ready(ready);
}

static void start_task(us_held *held)
{
    ur_queue_handle_t queue = held->event->queue;
    if (queue->in_order) {
        pthread_mutex_lock(&queue->lock);
        ur_result_t result = us_queue_mark(queue, &held->mark);
        pthread_mutex_unlock(&queue->lock);
        if (result != UR_RESULT_SUCCESS)
            us_event_fail(held->event, result, us_last_error());
    }
    bool blocks = held->mark && !us_event_has_ended(held->mark);
    for (uint32_t i = 0; i < held->count && !blocks; i++)
        blocks = !us_event_has_ended(held->dependencies[i].event);
    held->job =
        (us_job){.await = blocks ? await_task : NULL, .line = &queue->jobs, .run = run_task};
    us_workers_post(&held->job);
}

static ur_result_t submit_as_it_is(us_held *held)
{
    ur_queue_handle_t queue = held->event->queue;
    pthread_mutex_lock(&queue->lock);
    ur_result_t result =
        us_submit(queue, &held->command, held->dependencies, held->count, held->event);
    pthread_mutex_unlock(&queue->lock);
    return result;
}

static void submit_held(us_held *held)
{
    ur_event_handle_t event = held->event;
    us_command *command = &held->command;
    ur_result_t result =
        command->migrating_count
            ? us_migrate_and_submit(command, held->dependencies, held->count, event)
            : submit_as_it_is(held);
    if (result != UR_RESULT_SUCCESS) {
        us_event_fail(event, result, us_last_error());
        /* Now as empty work. If that fails too, the event has ended without a marker. */
        submit_as_it_is(held);
    }
    for (uint32_t i = 0; i < command->migrating_count; i++)
        us_buffer_release(command->migrating[i].buffer);
}

static void release_ready(us_held *ready)
{
    while (ready) {
        us_held *held = ready;
        ready = held->next_ready;
        if (held->command.task) {
            start_task(held);
        } else {
            submit_held(held);
            let_go(held, &ready);
        }
    }
}

void us_held_start(us_held *unstarted)
{
    while (unstarted) {
        us_held *held = unstarted;
        unstarted = held->next_ready;
        held->next_ready = NULL;
        pthread_mutex_lock(&us_scheduler_lock);
        bool is_ready = !--held->pending;
        pthread_mutex_unlock(&us_scheduler_lock);
        if (is_ready)
            release_ready(held);
    }
}

static void sleep_while_held(ur_event_handle_t event)
{
    event->has_sleeper = true;
    while (us_event_is_held(event))
        pthread_cond_wait(&us_scheduler_progress, &us_scheduler_lock);
}

void us_wait_while_held(ur_event_handle_t event)
{
    pthread_mutex_lock(&us_scheduler_lock);
    sleep_while_held(event);
    pthread_mutex_unlock(&us_scheduler_lock);
}

/* Follows held dependencies to the nearest host task, or to a command that is on its way to the
 * backend. That may be `held` itself. */
static us_held *follow(us_held *held)
{
    for (uint32_t i = 0; i < held->count;) {
        us_held *before = held->dependencies[i++].event->holding;
        if (!before)
            continue;
        if (before->command.task)
            return before;
        held = before;
        i = 0;
    }
    return held;
}

ur_result_t us_urEventGetHolderExp(ur_event_handle_t handle, ur_event_handle_t *holder)
{
    ur_event_handle_t event = us_event_resolve(handle);
    *holder = NULL;
    for (bool is_known = false; !is_known;) {
        pthread_mutex_lock(&us_scheduler_lock);
        us_held *end = event->holding ? follow(event->holding) : NULL;
        ur_event_handle_t found = end && end != event->holding ? us_event_retain(end->event) : NULL;
        is_known = !found || end->command.task;
        if (!is_known)
            sleep_while_held(found); /* briefly; a host task may yet be found along another path */
        pthread_mutex_unlock(&us_scheduler_lock);
        if (is_known)
            *holder = found;
        else
            us_event_release(found);
    }
    us_event_release(event);
    return UR_RESULT_SUCCESS;
}

void us_describe_held(us_log *log)
{
    if (pthread_mutex_trylock(&us_scheduler_lock))
        return;
    us_held *oldest = newest;
    while (oldest && oldest->older)
        oldest = oldest->older;
    uint32_t told[32], told_count = 0;
    for (us_held *held = oldest; held && told_count < US_COUNT(told); held = held->newer) {
        uint32_t number = held->event->queue->number, at = 0;
        while (at < told_count && told[at] != number)
            at++;
        if (at < told_count || !number)
            continue;
        told[told_count++] = number;
        us_held *holder = follow(held);
        if (holder != held && holder->command.task)
            us_log_add(log, "queue %u waits for a host task on queue %u", number,
                       holder->event->queue->number);
        else if (held->command.task)
            us_log_add(log, "queue %u waits for its host task, which %s", number,
                       held->event->running ? "has not returned" : "waits for work on a device");
    }
    pthread_mutex_unlock(&us_scheduler_lock);
}

ur_result_t us_urHostTaskFailExp(ur_result_t error)
{
    if (!running_task)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "this thread is not in a host task");
    if ((int32_t)error <= UR_RESULT_SUCCESS)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "a host task can only fail with an error");
    us_event_fail(running_task->event, error, "a host task failed");
    return UR_RESULT_SUCCESS;
}
