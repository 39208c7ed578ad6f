#include "simulator/hazard/plain_memory.h"

#include "simulator/memory/address_space.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { WATCH_LIMIT = 256 };

typedef struct {
    us_command *command; /* counted */
    us_box box;
    us_access_mode mode;
    us_extent guarded; /* the protected addresses; if there are none, `hash` holds */
    uint64_t hash;
    bool is_spent; /* by a report from a signal handler, which must not free */
} watch;

static watch watches[WATCH_LIMIT]; /* oldest first */
static size_t watch_count;
static _Atomic size_t guard_count;
static size_t kernels_running; /* which may be writing registered memory */

static bool is_plain(const us_box *box)
{
    return box->extent[0] && !box->allocation;
}

bool us_plain_memory_is_used(const us_command *command)
{
    return command->task && (is_plain(&command->task->to) || is_plain(&command->task->from));
}

bool us_plain_memory_is_guarded(void)
{
    return guard_count > 0;
}

bool us_plain_memory_is_mapped(const us_box *box)
{
    uintptr_t start = box->offset & ~(us_page_size() - 1);
    return msync((void *)start, box->offset + us_box_span(box) - start, MS_ASYNC) == 0;
}

us_allocation *us_plain_memory_registration(const us_box *box)
{
    us_allocation *range = is_plain(box) ? us_registered_find(box->offset) : NULL;
    return range && us_allocation_holds(range, box->offset, us_box_span(box)) ? range : NULL;
}

/* A fault on the stack of a function that has returned would leave no room for the handler. */
static bool is_on_this_stack(uintptr_t address)
{
    static _Thread_local void *start;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &start, &size);
        pthread_attr_destroy(&attributes);
    }
    return !size || address - (uintptr_t)start < size;
}

static us_extent whole_pages(const us_box *box)
{
    us_extent pages = {us_round_up(box->offset, us_page_size()),
                       (box->offset + box->extent[0]) & ~(us_page_size() - 1)};
    return us_box_rows(box) == 1 && pages.begin < pages.end ? pages : (us_extent){0};
}

void us_plain_memory_prepare(us_sim_task *task)
{
    /* Without the check for invalid pointers, kernels may touch plain memory as well. */
    task->may_guard = US_CHECKING(HOST_RACE) && US_CHECKING(INVALID_POINTER) &&
                      is_plain(&task->to) && whole_pages(&task->to).end &&
                      !is_on_this_stack(task->to.offset) && !us_registered_find(task->to.offset);
}

static uint64_t hash_of(const us_box *box)
{
    uint64_t hash = 0;
    for (size_t row = 0; row < us_box_rows(box); row++)
        hash = XXH3_64bits_withSeed((void *)us_box_row(box, row), box->extent[0], hash);
    return hash;
}

static bool overlap(const us_box *a, const us_box *b)
{
    return is_plain(a) && is_plain(b) && a->offset < b->offset + us_box_span(b) &&
           b->offset < a->offset + us_box_span(a);
}

static us_finding finding_for(const watch *watched, const char *summary)
{
    return (us_finding){
        .kind = US_FINDING_HOST_RACE,
        .summary = summary,
        .accesses = {{.mode = watched->mode,
                      .end = (int64_t)us_box_span(&watched->box),
                      .actor = &watched->command->actor}},
        .access_count = 1,
        .memory = "plain host memory",
    };
}

static void lift(watch *watched)
{
    us_trap_protection_changed();
    mprotect((void *)watched->guarded.begin, watched->guarded.end - watched->guarded.begin,
             PROT_READ | PROT_WRITE);
    watched->is_spent = true;
    guard_count--;
}

static void verify(const watch *watched)
{
    const char *summary = NULL;
    if (kernels_running && us_registered_find(watched->box.offset))
        return;
    if (!us_plain_memory_is_mapped(&watched->box))
        summary = "the host frees what a copy uses, and has not waited for it";
    else if (!watched->guarded.end && hash_of(&watched->box) != watched->hash)
        summary = "the host changes or frees what a copy uses, and has not waited for it";
    if (summary && us_order_is_intact()) {
        us_finding finding = finding_for(watched, summary);
        us_report(&finding);
    }
}

static void conclude(size_t index, bool with_verdict)
{
    watch *watched = &watches[index];
    if (!watched->is_spent && with_verdict)
        verify(watched);
    if (!watched->is_spent && watched->guarded.end)
        lift(watched);
    us_command_release(watched->command);
    memmove(watched, watched + 1, (--watch_count - index) * sizeof *watched);
}

/* Ends the watches that stand in the way of reading or of writing the box. */
static void make_way(const us_box *box, bool writing, bool with_verdict)
{
    for (size_t i = is_plain(box) ? watch_count : 0; i--;)
        if ((writing || watches[i].guarded.end) && overlap(&watches[i].box, box))
            conclude(i, with_verdict);
}

static void start_watch(us_command *command, const us_box *box, us_access_mode mode, bool guard)
{
    if (!is_plain(box) || command->internal || !US_CHECKING(HOST_RACE))
        return;
    if (watch_count == WATCH_LIMIT)
        conclude(0, true);
    watch watched = {command, *box, mode, guard ? whole_pages(box) : (us_extent){0}, 0, false};
    guard_count += guard;
    if (!guard)
        watched.hash = hash_of(box);
    else if (mprotect((void *)watched.guarded.begin, watched.guarded.end - watched.guarded.begin,
                      PROT_NONE) != 0)
        lift(&watched);
    command->references++;
    watches[watch_count++] = watched;
}

/* Copies of plain memory that run now. Nothing is hashed or protected under them. */
static size_t copies_running;

static void watch_source(us_command *command)
{
    us_sim_task *task = command->task;
    make_way(&task->from, false, true);
    if (!copies_running)
        start_watch(command, &task->from, US_ACCESS_READ, false);
}

void us_plain_memory_submitted(us_command *command)
{
    if (us_plain_memory_is_used(command))
        watch_source(command);
}

void us_plain_memory_expect(us_command *command)
{
    if (!command->task || !command->task->may_guard || copies_running)
        return;
    make_way(&command->task->to, true, true);
    start_watch(command, &command->task->to, US_ACCESS_WRITE, true);
}

static bool source_is_watched(const us_command *command)
{
    for (size_t i = watch_count; i--;)
        if (watches[i].command == command && watches[i].mode == US_ACCESS_READ)
            return true;
    return false;
}

void us_plain_memory_before_run(us_command *command)
{
    kernels_running += command->task->kind == US_WORK_LAUNCH;
    if (!us_plain_memory_is_used(command))
        return;
    us_sim_task *task = command->task;
    /* The host may have freed it since the submission, and that must not crash the report. */
    if ((is_plain(&task->to) && !us_plain_memory_is_mapped(&task->to)) ||
        (is_plain(&task->from) && !us_plain_memory_is_mapped(&task->from))) {
        verify(&(watch){command, is_plain(&task->to) ? task->to : task->from,
                        is_plain(&task->to) ? US_ACCESS_WRITE : US_ACCESS_READ, .guarded = {0, 1}});
        task->to = task->from = (us_box){0};
        return;
    }
    if (source_is_watched(command))
        make_way(&task->from, false, true);
    else
        watch_source(command);
    make_way(&task->to, true, true);
    copies_running++;
}

/* What a kernel has written in registered memory is not the host's doing. */
static void excuse_kernel(const us_footprint *footprint)
{
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        if (!touch->allocation || !us_access_writes(touch->mode))
            continue;
        us_extent bytes = us_byte_set_bounds(&touch->bytes);
        make_way(&(us_box){.offset = touch->allocation->base + bytes.begin,
                           .extent = {bytes.end - bytes.begin, 1, 1}},
                 true, false);
    }
    kernels_running--;
}

void us_plain_memory_after_run(us_command *command)
{
    if (command->state == US_RUNNING && command->task->kind == US_WORK_LAUNCH)
        excuse_kernel(&command->task->footprint);
    if (command->state != US_RUNNING || !us_plain_memory_is_used(command))
        return;
    if (--copies_running)
        return;
    make_way(&command->task->to, true, false);
    start_watch(command, &command->task->to, US_ACCESS_WRITE, command->task->may_guard);
}

void us_plain_memory_after_sync(void)
{
    for (size_t i = watch_count; i--;)
        if (watches[i].command->moment.seen_at)
            conclude(i, true);
}

bool us_plain_memory_trapped(const us_trap *trap, size_t size)
{
    for (watch *watched = watches; watched < watches + watch_count; watched++) {
        if (watched->is_spent || trap->address + size <= watched->guarded.begin ||
            trap->address >= watched->guarded.end)
            continue;
        lift(watched);
        us_finding finding = finding_for(
            watched, trap->writes ? "the host writes what a copy writes, and has not waited for it"
                                  : "the host reads what a copy writes, and has not waited for it");
        int64_t offset =
            (int64_t)(us_max(trap->address, watched->box.offset) - watched->box.offset);
        finding.accesses[finding.access_count++] =
            (us_access){.mode = trap->writes ? US_ACCESS_WRITE : US_ACCESS_READ,
                        .begin = offset,
                        .end = offset + 1};
        us_trap_report(trap, &finding);
        return true;
    }
    return false;
}
