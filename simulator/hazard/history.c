#include "simulator/hazard/history.h"

#include "simulator/hazard/guard.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <stdlib.h>

enum { RECORD_LIMIT = 2048, LEAST_HEAP_LIMIT = 4 << 20 };

static us_history plain_memory = {.records = TAILQ_HEAD_INITIALIZER(plain_memory.records)};
static us_command_list seen = TAILQ_HEAD_INITIALIZER(seen); /* that still have records */
static us_history *changed;

us_history *us_history_of(us_allocation *allocation, bool create)
{
    if (!allocation)
        return &plain_memory;
    if (!allocation->history && create && (allocation->history = calloc(1, sizeof(us_history)))) {
        allocation->history->allocation = allocation;
        TAILQ_INIT(&allocation->history->records);
    }
    return allocation->history;
}

static void mark_changed(us_history *history)
{
    if (history->changed || !us_guard_is_possible(history->allocation))
        return;
    history->changed = true;
    history->next_changed = changed;
    changed = history;
}

void us_history_update_guards(void)
{
    for (; changed; changed = changed->next_changed) {
        changed->changed = false;
        us_guard_update(changed);
    }
}

void us_history_drop(us_record *record)
{
    us_history *history = us_history_of(record->touch.allocation, false);
    us_command *command = record->command;
    TAILQ_REMOVE(&history->records, record, in_history);
    LIST_REMOVE(record, in_command);
    history->count--;
    history->heap_bytes -= record->touch.bytes.heap_bytes;
    if (!command->moment.seen_at)
        mark_changed(history);
    else if (LIST_EMPTY(&command->records))
        TAILQ_REMOVE(&seen, command, in_seen);
    us_touch_free(&record->touch);
    free(record);
    us_command_release(command);
}

static void shrink(us_history *history, size_t count, size_t heap_bytes)
{
    us_record *next = TAILQ_FIRST(&history->records);
    while (next && (history->count > count || history->heap_bytes > heap_bytes)) {
        us_record *oldest = next;
        next = TAILQ_NEXT(oldest, in_history);
        us_history_drop(oldest);
    }
}

void us_history_add(us_command *command, us_touch *touch, bool expected)
{
    us_history *history = touch->bytes.count ? us_history_of(touch->allocation, true) : NULL;
    us_record *record = history ? malloc(sizeof *record) : NULL;
    if (!record)
        return;
    size_t heap_limit =
        us_max(LEAST_HEAP_LIMIT, touch->allocation ? touch->allocation->size / 2 : 0);
    shrink(history, RECORD_LIMIT - 1, heap_limit);

    *record = (us_record){.touch = *touch,
                          .command = command,
                          .expected = expected,
                          .bounds = us_byte_set_bounds(&touch->bytes)};
    *touch = (us_touch){.allocation = touch->allocation, .mode = touch->mode};
    command->references++;
    LIST_INSERT_HEAD(&command->records, record, in_command);
    TAILQ_INSERT_TAIL(&history->records, record, in_history);
    history->count++;
    history->heap_bytes += record->touch.bytes.heap_bytes;
    mark_changed(history);
}

void us_history_mark_seen(us_command *command)
{
    if (LIST_EMPTY(&command->records))
        return;
    command->seen_after = us_sim.submitted;
    TAILQ_INSERT_TAIL(&seen, command, in_seen);
    us_record *record = NULL;
    LIST_FOREACH (record, &command->records, in_command)
        mark_changed(us_history_of(record->touch.allocation, false));
}

void us_history_retire(uint64_t oldest_unfinished)
{
    for (us_command *command = NULL;
         (command = TAILQ_FIRST(&seen)) && command->seen_after < oldest_unfinished;)
        us_history_drop(LIST_FIRST(&command->records));
}

void us_history_destroy(us_allocation *allocation)
{
    us_history *history = allocation->history;
    if (!history)
        return;
    shrink(history, 0, 0);
    us_history_update_guards();
    free(history->guard);
    free(history);
    allocation->history = NULL;
}

bool us_touch_holds(const us_touch *touch, uint64_t offset)
{
    us_extent run;
    return us_byte_set_next(&touch->bytes, offset, offset + 1, &run);
}

static us_place place_of(const us_touch *touch, uint64_t offset)
{
    us_place place = {0};
    for (uint32_t i = 0; i < touch->site_count; i++) {
        const us_touch_site *site = &touch->sites[i];
        if (offset < site->bounds.begin || offset >= site->bounds.end)
            continue;
        if (!site->stride || (offset - site->bounds.begin) % site->stride < site->width)
            return site->place;
        place = site->place;
    }
    return place;
}

us_access us_touch_access(const us_touch *touch, const us_command *command, us_extent bytes)
{
    /* In plain memory the bytes count from the start of this command's own range. */
    uint64_t start = touch->allocation ? 0 : us_byte_set_bounds(&touch->bytes).begin;
    return (us_access){.mode = touch->mode,
                       .begin = (int64_t)(bytes.begin - start),
                       .end = (int64_t)(bytes.end - start),
                       .actor = &command->actor,
                       .place = place_of(touch, bytes.begin)};
}
