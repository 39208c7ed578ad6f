#include "runtime/memory/migration.h"

#include "runtime/counters.h"
#include "runtime/memory/buffer.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

/* Runs are sorted, and each begins where the one before it ends. */
typedef struct us_run {
    size_t end;
    uint64_t valid; /* a bit for each home; none if never written */
} us_run;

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
    free(history->runs);
}

/* ---- Which copies are valid ---- */

/* Makes a run end at `at`. */
static ur_result_t split(ur_mem_handle_t root, size_t at)
{
    us_history *history = &root->history;
    if (history->run_count + 2 > history->run_capacity) {
        uint32_t capacity = (2 * history->run_capacity) + 4;
        us_run *larger = reallocarray(history->runs, capacity, sizeof *larger);
        if (!larger)
            return us_out_of_memory();
        history->runs = larger;
        history->run_capacity = capacity;
    }
    if (!history->run_count)
        history->runs[history->run_count++] = (us_run){root->size, history->first_valid};
    us_run *run = history->runs;
    while (run->end < at)
        run++;
    if (at && run->end != at) {
        memmove(run + 1, run, (size_t)(history->runs + history->run_count++ - run) * sizeof *run);
        run->end = at;
    }
    return UR_RESULT_SUCCESS;
}

static void merge_runs(us_history *history)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < history->run_count; i++) {
        if (kept && history->runs[kept - 1].valid == history->runs[i].valid)
            kept--;
        history->runs[kept++] = history->runs[i];
    }
    history->run_count = kept;
}

/* ---- Who may still be using them ---- */

static void drop_settled(us_history *history)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < history->use_count; i++) {
        us_past_use *use = &history->uses[i];
        if (use->event && !us_event_is_settled(use->event))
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
    drop_settled(history);
    ur_result_t result = UR_RESULT_SUCCESS;
    if (history->use_count >= FEW_USES) {
        for (uint32_t i = 0; i < history->use_count && result == UR_RESULT_SUCCESS; i++)
            if (history->uses[i].event)
                result = join_alike(root, i, history->use_count >= MANY_USES);
        drop_settled(history);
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
            bytes.begin < use->end && us_event_outcome(use->event) == US_UNSEEN)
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
    drop_settled(history);
}

static ur_result_t migrate(ur_mem_handle_t root, size_t begin, size_t end, uint32_t from,
                           uint32_t to)
{
    us_history *history = &root->history;
    US_TRY(make_room_for_uses(root, 2));
    us_events after = {0};
    ur_event_handle_t event = NULL;
    ur_result_t result =
        collect(history, (us_past_use){NULL, begin, end, from, WRITE | MIGRATE_IN}, &after);
    if (result == UR_RESULT_SUCCESS)
        result = collect(history, (us_past_use){NULL, begin, end, to, ANY}, &after);
    if (result == UR_RESULT_SUCCESS)
        result = us_schedule_own(root->context, to,
                                 us_linear_copy(UR_COMMAND_MEM_BUFFER_COPY,
                                                root->copies[to].address + begin,
                                                root->copies[from].address + begin, end - begin),
                                 &after, &event);
    us_events_free(&after);
    US_TRY(result);

    us_past_use arrival = {event, begin, end, to, MIGRATE_IN};
    forget_covered(history, arrival);
    add_use(history, arrival);
    add_use(history, (us_past_use){event, begin, end, from, MIGRATE_OUT});
    us_event_release(event);
    us_count(UR_EXP_COUNTER_MIGRATED_BYTES, (int64_t)(end - begin));
    return UR_RESULT_SUCCESS;
}

static ur_result_t make_valid(const us_access *access, uint32_t home)
{
    ur_mem_handle_t root = access->buffer;
    US_TRY(split(root, access->begin));
    US_TRY(split(root, access->end));
    uint64_t bit = (uint64_t)1 << home;
    size_t begin = 0;
    for (us_run *run = root->history.runs; begin < access->end; begin = run++->end) {
        if (!access->reads || begin < access->begin || !run->valid || (run->valid & bit))
            continue;
        US_TRY(migrate(root, begin, run->end, (uint32_t)__builtin_ctzll(run->valid), home));
        run->valid |= bit;
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t prepare(const us_command *command, uint32_t home, us_events *after)
{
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
        for (us_run *run = history->runs; access->writes && begin < access->end; begin = run++->end)
            if (begin >= access->begin)
                run->valid = (uint64_t)1 << home;
    }
    for (uint32_t i = 0; i < command->migrating_count; i++)
        merge_runs(&command->migrating[i].buffer->history);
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
