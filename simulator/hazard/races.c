#include "simulator/hazard/races.h"

#include "simulator/hazard/early.h"
#include "simulator/hazard/guard.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/state.h"

#include <string.h>

static us_footprint *footprint_of(us_command *command)
{
    static us_footprint nothing;
    return command->task && !command->internal ? &command->task->footprint : &nothing;
}

static void expect(us_command *command, us_allocation *allocation, us_access_mode mode,
                   us_extent bytes)
{
    if (!us_guard_is_possible(allocation) || allocation->freed_after != US_NEVER)
        return;
    us_touch touch = {.allocation = allocation, .mode = mode};
    us_byte_set_add(&touch.bytes, bytes.begin, bytes.end);
    us_history_add(command, &touch, true);
    us_touch_free(&touch);
}

static void expect_box(us_command *command, const us_box *box, us_access_mode mode)
{
    if (box->extent[0])
        expect(command, box->allocation, mode,
               (us_extent){box->offset, box->offset + us_box_span(box)});
}

void us_races_expect(us_command *command)
{
    const us_sim_task *task = command->task;
    if (!task || command->internal || !US_CHECKING(HOST_RACE))
        return;
    expect_box(command, &task->to, US_ACCESS_WRITE);
    expect_box(command, &task->from, US_ACCESS_READ);
    for (size_t at = 0; task->kind == US_WORK_LAUNCH && at + sizeof(uintptr_t) <= task->data_size;
         at += sizeof(uintptr_t)) {
        uintptr_t word = 0;
        memcpy(&word, task->data + at, sizeof word);
        us_allocation *allocation = us_allocation_find(word);
        if (allocation)
            expect(command, allocation, US_ACCESS_WRITE, (us_extent){0, allocation->size});
    }
    us_history_update_guards();
}

static bool is_signal(const us_touch *touch)
{
    return us_access_is_atomic(touch->mode) && !touch->relaxed;
}

void us_races_follow_signals(us_command *command)
{
    const us_footprint *footprint = footprint_of(command);
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        us_history *history = is_signal(touch) ? us_history_of(touch->allocation, false) : NULL;
        if (!history)
            continue;
        us_record *record = NULL;
        us_extent bytes;
        TAILQ_FOREACH (record, &history->records, in_history)
            if (is_signal(&record->touch) &&
                (us_access_writes(touch->mode) || us_access_writes(record->touch.mode)) &&
                us_byte_set_overlap(&touch->bytes, &record->touch.bytes, &bytes))
                us_clock_follow(&command->moment.before, &record->command->moment);
    }
}

static bool conflict(us_access_mode a, us_access_mode b)
{
    return (us_access_writes(a) || us_access_writes(b)) &&
           !(us_access_is_atomic(a) && us_access_is_atomic(b));
}

static void report_command_race(const us_record *record, const us_touch *touch,
                                const us_command *command, us_extent bytes)
{
    us_finding finding = {
        .kind = US_FINDING_COMMAND_RACE,
        .summary = "two commands touch the same bytes with no dependency",
        .access_count = 2,
        .allocation = touch->allocation,
        .memory = "plain host memory",
    };
    bool in_order = record->command->actor.number < command->actor.number;
    finding.accesses[!in_order] = us_touch_access(&record->touch, record->command, bytes);
    finding.accesses[in_order] = us_touch_access(touch, command, bytes);
    for (size_t i = 0; i < 2; i++)
        if (strcmp(finding.accesses[i].actor->what, "free") == 0)
            finding.hint = "make the free depend on every command that uses the memory";
    us_report(&finding);
}

/* Whatever races with the older touch also races with the newer, which comes after it. */
static bool supersedes(const us_touch *newer, const us_touch *older)
{
    bool as_strong = newer->mode == US_ACCESS_WRITE ||
                     (newer->mode == older->mode && newer->device_scope == older->device_scope &&
                      newer->relaxed == older->relaxed);
    return as_strong && us_byte_set_covers(&newer->bytes, &older->bytes);
}

static void compare(const us_touch *touch, const us_command *command)
{
    const us_history *history = us_history_of(touch->allocation, false);
    const us_extent bounds = us_byte_set_bounds(&touch->bytes);
    us_record *next = history ? TAILQ_FIRST(&history->records) : NULL;
    for (us_record *record = next; record; record = next) {
        next = TAILQ_NEXT(record, in_history);
        us_extent bytes;
        if (record->expected || record->bounds.end <= bounds.begin ||
            bounds.end <= record->bounds.begin)
            continue;
        if (us_moment_precedes(&record->command->moment, &command->moment)) {
            if (supersedes(touch, &record->touch))
                us_history_drop(record);
        } else if (conflict(touch->mode, record->touch.mode) && us_order_is_intact() &&
                   us_byte_set_overlap(&touch->bytes, &record->touch.bytes, &bytes)) {
            report_command_race(record, touch, command, bytes);
        }
    }
}

bool us_races_with_host(const us_touch *touch, bool host_writes)
{
    if (us_access_is_atomic(touch->mode))
        return touch->mode == US_ACCESS_ATOMIC_WRITE && touch->device_scope && touch->relaxed;
    return host_writes || touch->mode == US_ACCESS_WRITE;
}

us_finding us_races_host_finding(const us_touch *touch, const us_command *command, uint64_t offset,
                                 bool host_writes)
{
    us_extent bytes = {offset, offset + 1};
    us_byte_set_next(&touch->bytes, offset, UINT64_MAX, &bytes);
    return (us_finding){
        .kind = US_FINDING_HOST_RACE,
        .summary = host_writes ? "the host writes what a command uses, and has not waited for it"
                               : "the host reads what a command writes, and has not waited for it",
        .accesses = {us_touch_access(touch, command, bytes),
                     {.mode = host_writes ? US_ACCESS_WRITE : US_ACCESS_READ,
                      .begin = (int64_t)offset,
                      .end = (int64_t)offset + 1}},
        .access_count = 2,
        .allocation = touch->allocation,
    };
}

static void report_early_free(const us_touch *touch, const us_command *command, us_origin *origin)
{
    us_extent bytes;
    if (!us_order_is_intact() || !us_byte_set_next(&touch->bytes, 0, UINT64_MAX, &bytes))
        return;
    us_report(&(us_finding){
        .kind = US_FINDING_HOST_RACE,
        .summary = "the host frees what a command uses, and has not waited for it",
        .accesses = {us_touch_access(touch, command, bytes), {.verb = "free", .origin = origin}},
        .access_count = 2,
        .allocation = touch->allocation,
    });
}

void us_races_host_free(us_allocation *allocation, us_origin *origin)
{
    us_history *history = US_CHECKING(HOST_RACE) ? us_history_of(allocation, true) : NULL;
    if (!history)
        return;
    history->freed_by_host = true;
    const us_record *record = NULL;
    TAILQ_FOREACH (record, &history->records, in_history)
        if (!record->expected && !record->command->moment.seen_at)
            report_early_free(&record->touch, record->command, origin);
}

void us_races_command_ended(us_command *command)
{
    us_plain_memory_after_run(command);
    while (!LIST_EMPTY(&command->records))
        us_history_drop(LIST_FIRST(&command->records));
    us_footprint *footprint = footprint_of(command);
    bool met_host = us_early_review(command, footprint);
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        const us_history *history = us_history_of(touch->allocation, false);
        if (history && history->freed_by_host && !met_host)
            report_early_free(touch, command, touch->allocation->freed_at);
        compare(touch, command);
    }
    for (uint32_t i = 0; i < footprint->count; i++)
        us_history_add(command, &footprint->touches[i], false);
    if (met_host) {
        command->moment.before.host_time = ++us_sim.host_time;
        us_races_host_saw(command);
    }
    us_history_update_guards();
}

static void newly_seen(us_moment *moment)
{
    us_history_mark_seen(us_command_of(moment));
}

void us_races_host_saw(us_command *command)
{
    us_moment_see(&command->moment, newly_seen);
    us_history_update_guards();
    us_plain_memory_after_sync();
    us_races_retire();
}

void us_races_retire(void)
{
    us_history_retire(us_scheduler_oldest_unfinished());
}
