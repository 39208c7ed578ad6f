#include "runtime/memory/migration.h"

#include "runtime/counters.h"
#include "runtime/memory/buffer.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

typedef enum { READ = 1, WRITE = 2, MIGRATE_OUT = 4, MIGRATE_IN = 8, ANY = 15 } use_kind;

/* Of one home's copy, by a command that may not have ended. */
typedef struct us_past_use {
    ur_event_handle_t event;
    size_t begin, end;
    uint32_t home;
    use_kind kind;
} us_past_use;

enum { FEW_USES = 32, MANY_USES = 256 };

void us_history_free(us_history *history)
{
    for (uint32_t i = 0; i < history->use_count; i++)
        us_event_release(history->uses[i].event);
    free(history->uses);
    us_validity_free(&history->validity);
}

/* ---- Who may still be using the copies ---- */

/* A use that has failed stays until the next review, so that a migration after it fails too, and
 * does not spread bytes that were never written. */
static bool has_succeeded(ur_event_handle_t event)
{
    return us_backend_checks() ? us_event_outcome(event) == UR_RESULT_SUCCESS
                               : us_event_peek(event) == UR_RESULT_SUCCESS;
}

static void drop_uses(us_history *history, bool (*is_over)(ur_event_handle_t))
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < history->use_count; i++) {
        us_past_use *use = &history->uses[i];
        if (use->event && !is_over(use->event))
            history->uses[kept++] = *use;
        else
            us_event_release(use->event);
    }
    history->use_count = kept;
}

static bool are_alike(const us_past_use *a, const us_past_use *b, bool in_any_range)
{
    return b->event && a->home == b->home && a->kind == b->kind &&
           (in_any_range || (a->begin == b->begin && a->end == b->end));
}

/* Puts one event in place of a use and the later ones like it. */
static ur_result_t join_alike(ur_mem_handle_t root, uint32_t first, bool in_any_range)
{
    us_history *history = &root->history;
    us_past_use joined = history->uses[first];
    us_events alike = {0};
    US_TRY(us_events_reserve(&alike, history->use_count - first));
    for (uint32_t i = first; i < history->use_count; i++)
        if (are_alike(&joined, &history->uses[i], in_any_range))
            alike.at[alike.count++] = us_event_retain(history->uses[i].event);
    bool is_alone = alike.count == 1;
    ur_result_t result = UR_RESULT_SUCCESS;
    if (!is_alone)
        result =
            us_schedule_own(root->context, joined.home,
                            (us_work){.command = UR_COMMAND_EVENTS_WAIT}, &alike, &joined.event);
    us_events_free(&alike);
    if (is_alone || result != UR_RESULT_SUCCESS)
        return result;

    for (uint32_t i = first; i < history->use_count; i++) {
        us_past_use *use = &history->uses[i];
        if (!are_alike(&joined, use, in_any_range))
            continue;
        joined.begin = us_min(joined.begin, use->begin);
        joined.end = us_max(joined.end, use->end);
        us_event_release(use->event);
        use->event = NULL;
    }
    history->uses[first] = joined;
    return UR_RESULT_SUCCESS;
}

/* Keeps the list short however long the program goes without waiting. */
static ur_result_t make_room_for_uses(ur_mem_handle_t root, uint32_t more)
{
    us_history *history = &root->history;
    if (history->use_count + more <= history->use_capacity)
        return UR_RESULT_SUCCESS;
    drop_uses(history, has_succeeded);
    ur_result_t result = UR_RESULT_SUCCESS;
    if (history->use_count >= FEW_USES) {
        for (uint32_t i = 0; i < history->use_count && result == UR_RESULT_SUCCESS; i++)
            if (history->uses[i].event)
                result = join_alike(root, i, history->use_count >= MANY_USES);
        drop_uses(history, has_succeeded);
    }
    US_TRY(result);
    uint32_t capacity = 2 * (history->use_count + more);
    if (capacity <= history->use_capacity)
        return UR_RESULT_SUCCESS;
    us_past_use *larger = reallocarray(history->uses, capacity, sizeof *larger);
    if (!larger)
        return us_out_of_memory();
    history->uses = larger;
    history->use_capacity = capacity;
    return UR_RESULT_SUCCESS;
}

static void add_use(us_history *history, us_past_use use)
{
    us_event_retain(use.event);
    history->uses[history->use_count++] = use;
}

/* Adds the events of the uses that overlap `bytes` at its home, and are of one of its kinds. */
static ur_result_t collect(const us_history *history, us_past_use bytes, us_events *events)
{
    for (uint32_t i = 0; i < history->use_count; i++) {
        const us_past_use *use = &history->uses[i];
        if (use->home == bytes.home && (use->kind & bytes.kind) && use->begin < bytes.end &&
            bytes.begin < use->end && us_event_outcome(use->event) != UR_RESULT_SUCCESS)
            US_TRY(us_events_adopt(events, us_event_retain(use->event)));
    }
    return UR_RESULT_SUCCESS;
}

/* ---- Moving them ---- */

/* Whatever must come after one of these uses will come after the migration that covers it. */
static void forget_covered(us_history *history, us_past_use migration)
{
    for (uint32_t i = 0; i < history->use_count; i++) {
        us_past_use *use = &history->uses[i];
        if (use->home == migration.home && use->begin >= migration.begin &&
            use->end <= migration.end) {
            us_event_release(use->event);
            use->event = NULL;
        }
    }
    drop_uses(history, has_succeeded);
}

static ur_result_t enqueue_migration(ur_mem_handle_t root, us_past_use source, uint32_t to,
                                     const us_events *after, ur_event_handle_t *out)
{
    ur_queue_handle_t queue;
    US_TRY(us_context_queue(root->context, to, US_OWN_TRANSFERS, &queue));
    us_command copy = {.work = us_linear_copy(UR_COMMAND_MEM_BUFFER_COPY,
                                              root->copies[to].address + source.begin,
                                              root->copies[source.home].address + source.begin,
                                              source.end - source.begin)};
    copy.work.internal = true;
    return us_schedule(queue, &copy, (us_waits){after->count, after->at}, out);
}

static ur_result_t migrate(ur_mem_handle_t root, us_run *run, size_t begin, uint32_t to)
{
    us_history *history = &root->history;
    US_TRY(make_room_for_uses(root, 2));
    size_t end = run->end;
    uint32_t from = (uint32_t)__builtin_ctzll(run->valid);
    us_past_use source = {NULL, begin, end, from, WRITE | MIGRATE_IN};
    us_events after = {0};
    ur_event_handle_t event = NULL;
    ur_result_t result = collect(history, source, &after);
    if (result == UR_RESULT_SUCCESS)
        result = collect(history, (us_past_use){NULL, begin, end, to, ANY}, &after);
    if (result == UR_RESULT_SUCCESS)
        result = enqueue_migration(root, source, to, &after, &event);
    us_events_free(&after);
    US_TRY(result);

    us_past_use arrival = {event, begin, end, to, MIGRATE_IN};
    forget_covered(history, arrival);
    add_use(history, arrival);
    add_use(history, (us_past_use){event, begin, end, from, MIGRATE_OUT});
    us_validity_claim(&history->validity, run, begin, to, true, event);
    us_event_release(event);
    us_count(UR_EXP_COUNTER_MIGRATED_BYTES, (int64_t)(end - begin));
    return UR_RESULT_SUCCESS;
}

static ur_result_t review_failures(ur_mem_handle_t root)
{
    if (!us_validity_is_in_doubt(&root->history.validity))
        return UR_RESULT_SUCCESS;
    US_TRY(us_validity_review(&root->history.validity, root->size));
    drop_uses(&root->history, us_event_is_settled);
    return UR_RESULT_SUCCESS;
}

static ur_result_t make_valid(const us_access *access, uint32_t home)
{
    ur_mem_handle_t root = access->buffer;
    us_validity *validity = &root->history.validity;
    US_TRY(us_validity_split(validity, root->size, access->begin, access->end));
    US_TRY(us_validity_reserve(validity));
    size_t begin = 0;
    for (us_run *run = validity->runs; access->reads && begin < access->end; begin = run++->end)
        if (begin >= access->begin && run->valid && !(run->valid >> home & 1))
            US_TRY(migrate(root, run, begin, home));
    return us_validity_reserve(validity); /* for the command's own claims */
}

static ur_result_t prepare(const us_command *command, uint32_t home, us_events *after)
{
    for (uint32_t i = 0; i < command->migrating_count; i++)
        if (command->migrating[i].buffer->migrates)
            US_TRY(review_failures(command->migrating[i].buffer));
    for (uint32_t i = 0; i < command->migrating_count; i++)
        if (command->migrating[i].buffer->migrates)
            US_TRY(make_valid(&command->migrating[i], home));
    for (uint32_t i = 0; i < command->migrating_count; i++) {
        const us_access *access = &command->migrating[i];
        if (!access->buffer->migrates)
            continue;
        US_TRY(make_room_for_uses(access->buffer, command->migrating_count));
        use_kind conflicts = access->writes ? MIGRATE_IN | MIGRATE_OUT : MIGRATE_IN;
        US_TRY(collect(&access->buffer->history,
                       (us_past_use){NULL, access->begin, access->end, home, conflicts}, after));
    }
    return UR_RESULT_SUCCESS;
}

static void record(const us_command *command, uint32_t home, ur_event_handle_t event)
{
    for (uint32_t i = 0; i < command->migrating_count; i++) {
        const us_access *access = &command->migrating[i];
        if (!access->buffer->migrates)
            continue;
        us_history *history = &access->buffer->history;
        add_use(history, (us_past_use){event, access->begin, access->end, home,
                                       access->writes ? WRITE : READ});
        size_t begin = 0;
        for (us_run *run = history->validity.runs; access->writes && begin < access->end;
             begin = run++->end)
            if (begin >= access->begin)
                us_validity_claim(&history->validity, run, begin, home, false, event);
    }
    for (uint32_t i = 0; i < command->migrating_count; i++)
        us_validity_merge(&command->migrating[i].buffer->history.validity);
}

ur_result_t us_migrate_and_schedule(ur_queue_handle_t queue, us_operation *operation,
                                    us_waits waits, ur_event_handle_t *out)
{
    us_command *command = &operation->command;
    command->migrating = operation->accesses;
    command->migrating_count = operation->access_count;
    us_events after = {0};
    ur_event_handle_t event = NULL;
    us_held *held = NULL;
    pthread_mutex_lock(&queue->context->migration_lock);
    ur_result_t result = prepare(command, queue->home, &after);
    for (uint32_t i = 0; after.count && i < waits.count && result == UR_RESULT_SUCCESS; i++)
        result = us_events_adopt(&after, us_event_retain(waits.at[i]));
    if (result == UR_RESULT_SUCCESS)
        result = us_schedule_deferred(
            queue, command, after.count ? (us_waits){after.count, after.at} : waits, &event, &held);
    else
        us_origin_release(command->work.origin);
    if (result == UR_RESULT_SUCCESS && !held && event->failure == UR_RESULT_SUCCESS)
        record(command, queue->home, event);
    pthread_mutex_unlock(&queue->context->migration_lock);
    us_held_start(held);
    us_events_free(&after);
    if (out && event)
        *out = event;
    else
        us_event_release(event);
    return result;
}

/* The command's own event is held for a moment longer, so the history gets one that follows it. */
static ur_result_t submit_and_record(us_command *command, const us_dependency *dependencies,
                                     uint32_t count, ur_event_handle_t event)
{
    ur_queue_handle_t queue = event->queue;
    ur_event_handle_t follower = NULL;
    pthread_mutex_lock(&queue->lock);
    ur_result_t result = us_event_create(queue, UR_COMMAND_EVENTS_WAIT, &follower);
    if (result == UR_RESULT_SUCCESS)
        result = us_submit(queue, command, dependencies, count, event);
    bool runs = result == UR_RESULT_SUCCESS && event->failure == UR_RESULT_SUCCESS;
    us_command nothing = {.work = {.internal = true, .command = UR_COMMAND_EVENTS_WAIT}};
    bool is_followed = runs && us_submit(queue, &nothing, &(us_dependency){.event = event}, 1,
                                         follower) == UR_RESULT_SUCCESS;
    pthread_mutex_unlock(&queue->lock);
    ur_event_status_t status;
    if (runs && !is_followed) /* without a marker, the follower counts as ended */
        us_driver.marker_sync(event->marker, US_SYNC_WAIT, &status);
    if (runs)
        record(command, queue->home, follower);
    us_event_release(follower);
    return result;
}

static ur_result_t submit_after(const us_events *after, us_command *command,
                                const us_dependency *dependencies, uint32_t count,
                                ur_event_handle_t event)
{
    us_dependency *all = calloc((size_t)count + after->count, sizeof *all);
    if (!all)
        return us_out_of_memory();
    memcpy(all, dependencies, count * sizeof *all);
    for (uint32_t i = 0; i < after->count; i++)
        all[count++] = (us_dependency){.event = after->at[i], .inherits = true};
    ur_result_t result = submit_and_record(command, all, count, event);
    free(all);
    return result;
}

ur_result_t us_migrate_and_submit(us_command *command, const us_dependency *dependencies,
                                  uint32_t count, ur_event_handle_t event)
{
    ur_queue_handle_t queue = event->queue;
    us_events after = {0};
    pthread_mutex_lock(&queue->context->migration_lock);
    ur_result_t result = prepare(command, queue->home, &after);
    if (result == UR_RESULT_SUCCESS)
        result = submit_after(&after, command, dependencies, count, event);
    pthread_mutex_unlock(&queue->context->migration_lock);
    us_events_free(&after);
    return result;
}
