#include "runtime/scheduler/retire.h"

#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>

/* A program that frees without waiting is slowed down to its devices' pace beyond this. */
enum { MOST_BYTES = 256 << 20, TAKE_BACK_DEPTH = 32, HELD_SKIPS = 2 };

typedef struct us_retirement {
    struct us_retirement *next;
    us_retiree retiree;
    us_events uses;
    bool has_known_use;
} us_retirement;

static void end(us_retirement *retirement)
{
    retirement->retiree.end(retirement->retiree.thing);
    us_events_free(&retirement->uses);
    free(retirement);
}

static us_retirement *remove_after(us_retirees *all, us_retirements *list, us_retirement *previous)
{
    us_retirement **link = previous ? &previous->next : &list->first, *removed = *link;
    *link = removed->next;
    if (list->last == removed)
        list->last = previous;
    if (list == &all->submitted)
        all->bytes -= removed->retiree.bytes;
    all->count--;
    return removed;
}

static void append(us_retirees *all, us_retirements *list, us_retirement *retirement)
{
    retirement->next = NULL;
    *(list->last ? &list->last->next : &list->first) = retirement;
    list->last = retirement;
    if (list == &all->submitted)
        all->bytes += retirement->retiree.bytes;
    all->count++;
}

static bool has_ended(const us_events *uses)
{
    for (uint32_t i = 0; i < uses->count; i++)
        if (!us_event_has_ended(uses->at[i]))
            return false;
    return true;
}

static void wait_for(const us_events *uses)
{
    for (uint32_t i = 0; i < uses->count; i++)
        us_event_wait_for_core(uses->at[i]);
}

/* With the lock held. */
static void forget_ended_queues(ur_context_handle_t context)
{
    for (ur_queue_handle_t *link = &context->queues; *link;) {
        ur_queue_handle_t queue = *link;
        bool is_over = false;
        if (!us_object_references(&queue->object)) {
            pthread_mutex_lock(&queue->lock);
            is_over = queue->closed && (!queue->mark || us_event_has_ended(queue->mark));
            pthread_mutex_unlock(&queue->lock);
        }
        if (is_over) {
            *link = queue->next;
            us_event_release(queue->mark);
            us_queue_drop_keeper(queue);
        } else {
            link = &queue->next;
        }
    }
}

/* Host tasks end in any order, or never, so up to *skips retirements that still wait go to the
 * back. Returns whether the first has ended then. */
static bool find_ended_among_held(us_retirees *all, uint32_t *skips)
{
    for (; all->held.first; --*skips) {
        if (has_ended(&all->held.first->uses))
            return true;
        if (!*skips)
            break;
        append(all, &all->held, remove_after(all, &all->held, NULL));
    }
    return false;
}

/* Ends what has ended, and waits for more while over `most_bytes` are tied up. */
static void reap(ur_context_handle_t context, size_t most_bytes)
{
    us_retirees *all = &context->retirees;
    for (uint32_t skips = most_bytes ? HELD_SKIPS : all->count;;) {
        us_retirement *next = NULL;
        pthread_mutex_lock(&context->lock);
        if (find_ended_among_held(all, &skips))
            next = remove_after(all, &all->held, NULL);
        else if (all->submitted.first &&
                 (all->bytes > most_bytes || has_ended(&all->submitted.first->uses)))
            next = remove_after(all, &all->submitted, NULL);
        else
            forget_ended_queues(context);
        pthread_mutex_unlock(&context->lock);
        if (!next)
            return;
        wait_for(&next->uses);
        end(next);
    }
}

void us_retire_reap(ur_context_handle_t context)
{
    reap(context, SIZE_MAX);
}

bool us_retire_drain(ur_context_handle_t context)
{
    uint32_t before = context->retirees.count;
    reap(context, 0);
    return context->retirees.count < before;
}

/* Beyond a few, it is safer to leak a thing than to free it or to wait for a host task. */
static void strand(ur_context_handle_t context, us_retirement *model)
{
    us_retirees *all = &context->retirees;
    us_events_free(&model->uses);
    pthread_mutex_lock(&context->lock);
    if (all->stranded_count < US_COUNT(all->stranded))
        all->stranded[all->stranded_count++] = model->retiree;
    pthread_mutex_unlock(&context->lock);
}

static void end_after(ur_context_handle_t context, us_retirement model)
{
    us_retirees *all = &context->retirees;
    us_retirements *list = &all->submitted;
    for (uint32_t i = 0; i < model.uses.count; i++)
        if (us_event_is_held(model.uses.at[i]))
            list = &all->held;

    us_retirement *retirement = model.uses.count ? malloc(sizeof *retirement) : NULL;
    if (!retirement && list == &all->held) {
        strand(context, &model);
        return;
    }
    if (!retirement) {
        wait_for(&model.uses);
        model.retiree.end(model.retiree.thing);
        us_events_free(&model.uses);
        return;
    }
    *retirement = model;
    pthread_mutex_lock(&context->lock);
    append(all, list, retirement);
    pthread_mutex_unlock(&context->lock);
    bool may_wait = !model.has_known_use && !us_backend_checks();
    reap(context, may_wait ? MOST_BYTES : SIZE_MAX);
}

/* Takes over the reference. Without memory to note the use, it waits for it if that is safe. */
static ur_result_t add_use(us_events *uses, ur_event_handle_t use,
                           bool (*is_over)(ur_event_handle_t))
{
    ur_result_t result = UR_RESULT_SUCCESS;
    if (use && !is_over(use))
        result = us_events_adopt(uses, us_event_retain(use));
    if (result != UR_RESULT_SUCCESS && !us_event_is_held(use)) {
        us_event_wait_for_core(use);
        result = UR_RESULT_SUCCESS;
    }
    us_event_release(use);
    return result;
}

static ur_result_t gather_tails(ur_context_handle_t context, uint64_t birth,
                                bool (*is_over)(ur_event_handle_t), us_events *tails)
{
    us_held *unstarted = NULL;
    ur_result_t result = UR_RESULT_SUCCESS;
    pthread_mutex_lock(&context->lock);
    for (ur_queue_handle_t queue = context->queues; queue; queue = queue->next) {
        ur_event_handle_t tail;
        ur_result_t step = us_queue_tail_deferred(queue, birth, &tail, &unstarted);
        if (step == UR_RESULT_SUCCESS)
            step = add_use(tails, tail, is_over);
        if (step == UR_RESULT_ERROR_OUT_OF_HOST_MEMORY)
            result = step; /* any other failure is that of a device that runs nothing any more */
    }
    pthread_mutex_unlock(&context->lock);
    us_held_start(unstarted);
    return result;
}

void us_retire(ur_context_handle_t context, us_retiree retiree)
{
    us_retirement retirement = {.retiree = retiree};
    if (gather_tails(context, retiree.birth, us_event_has_ended, &retirement.uses) ==
        UR_RESULT_SUCCESS)
        end_after(context, retirement);
    else
        strand(context, &retirement);
}

ur_result_t us_retire_horizon(ur_context_handle_t context, uint32_t home, uint64_t birth,
                              ur_event_handle_t *out)
{
    *out = NULL;
    us_events tails = {0};
    ur_result_t result = gather_tails(context, birth, us_event_is_settled, &tails);
    if (result == UR_RESULT_SUCCESS && tails.count)
        result = us_schedule_own(context, home, (us_work){.command = UR_COMMAND_EVENTS_WAIT},
                                 &tails, out);
    us_events_free(&tails);
    return result;
}

void us_retire_after(ur_context_handle_t context, ur_event_handle_t last_use, us_retiree retiree)
{
    us_retirement retirement = {.retiree = retiree, .has_known_use = true};
    if (add_use(&retirement.uses, us_event_retain(last_use), us_event_has_ended) ==
        UR_RESULT_SUCCESS)
        end_after(context, retirement);
    else
        strand(context, &retirement);
}

void *us_retire_take_back(ur_queue_handle_t queue, bool (*fits)(const us_retiree *, const void *),
                          const void *wish)
{
    us_retirees *all = &queue->context->retirees;
    us_retirement *found = NULL, *previous = NULL;
    pthread_mutex_lock(&queue->context->lock);
    us_retirement *at = all->submitted.first;
    for (int depth = 0; at && !found && depth < TAKE_BACK_DEPTH; depth++) {
        if (at->has_known_use && at->uses.at[0]->queue == queue && fits(&at->retiree, wish))
            found = remove_after(all, &all->submitted, previous);
        previous = at;
        at = at->next;
    }
    pthread_mutex_unlock(&queue->context->lock);
    if (!found)
        return NULL;
    void *thing = found->retiree.thing;
    us_events_free(&found->uses);
    free(found);
    return thing;
}

void us_retire_all(ur_context_handle_t context)
{
    while (context->queues) {
        ur_queue_handle_t queue = context->queues;
        context->queues = queue->next;
        if (queue->mark)
            us_event_wait(queue->mark);
        us_event_release(queue->mark);
        us_queue_drop_keeper(queue);
    }
    us_retirees *all = &context->retirees;
    while (all->count)
        end(remove_after(all, all->held.first ? &all->held : &all->submitted, NULL));
    for (us_retiree *each = all->stranded; each < all->stranded + all->stranded_count; each++)
        each->end(each->thing);
}
