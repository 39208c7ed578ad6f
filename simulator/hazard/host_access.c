#include "simulator/hazard/host_access.h"

#include "simulator/hazard/guard.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/hazard/races.h"
#include "simulator/hazard/trap.h"
#include "simulator/kernel/checks.h"
#include "simulator/memory/address_space.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <string.h>
#include <sys/mman.h>

/* A page is opened for one instruction, which takes two signals. When the allowance of such steps
 * is spent, or a loop keeps finding the same thing, it stays open until the next submission. */
enum {
    STEP_ALLOWANCE = 8192,
    STEPS_PER_SUBMISSION = 4,
    OPEN_LIMIT = 4096,
    EARLY_LIMIT = 1024,
    EARLY_LOOKBACK = 32, /* a loop may be unrolled */
    KNOWN_INSTRUCTIONS = 251,
};

typedef struct {
    us_allocation *allocation;
    uintptr_t start;
    bool written;
} open_page;

/* Evenly spaced accesses of one instruction to what an unfinished command might touch. */
typedef struct {
    const us_allocation *allocation;
    uintptr_t instruction;
    uint64_t offset, stride, count;
    uint64_t host_time, after_command;
    bool writes;
    us_origin stack;
} early_access;

/* Static, since a signal handler fills it. */
static struct {
    open_page open[OPEN_LIMIT];
    early_access early[EARLY_LIMIT];
    size_t open_count, early_count;
    uintptr_t known[KNOWN_INSTRUCTIONS];
    uint64_t steps_taken;
} host;

static uint8_t *alias_of(const open_page *page)
{
    return page->allocation->alias + (ptrdiff_t)(page->start - page->allocation->base);
}

static void write_back(const open_page *page)
{
    us_allocation *allocation = page->allocation;
    uint64_t offset = page->start - allocation->base;
    if (US_CHECKING(UNINITIALIZED_READ) && offset < allocation->size)
        us_checks_fill(allocation, offset, us_min(us_page_size(), allocation->size - offset));
    memcpy(alias_of(page), (void *)page->start, us_page_size());
}

void us_host_access_settle(void)
{
    for (size_t i = 0; i < host.open_count; i++)
        if (host.open[i].written && us_slot_view(host.open[i].allocation) == US_VIEW_HIDDEN)
            write_back(&host.open[i]);
    for (size_t i = 0; i < host.open_count; i++) {
        const open_page *page = &host.open[i];
        bool hidden = us_slot_view(page->allocation) == US_VIEW_HIDDEN;
        mprotect((void *)page->start, us_page_size(),
                 hidden ? PROT_NONE : us_guard_protection(page->allocation, page->start));
        if (hidden)
            madvise((void *)page->start, us_page_size(), MADV_DONTNEED);
    }
    host.open_count = 0;
}

static bool unprotect(uintptr_t page)
{
    us_trap_protection_changed();
    return mprotect((void *)page, us_page_size(), PROT_READ | PROT_WRITE) == 0;
}

/* Device memory has no pages at the program's addresses, so the host is lent a copy. */
static us_trap_verdict let_through(us_allocation *allocation, const us_trap *trap, bool is_repeat)
{
    open_page page = {allocation, trap->address & ~(us_page_size() - 1), trap->writes};
    if (host.open_count == OPEN_LIMIT || !unprotect(page.start)) {
        us_host_access_settle();
        if (!unprotect(page.start))
            return US_TRAP_FOREIGN;
    }
    host.open[host.open_count++] = page;
    if (us_slot_view(allocation) == US_VIEW_HIDDEN) {
        memcpy((void *)page.start, alias_of(&page), us_page_size());
        if (!trap->writes)
            mprotect((void *)page.start, us_page_size(), PROT_READ);
    }
    if (is_repeat || !trap->can_step ||
        host.steps_taken >= STEP_ALLOWANCE + STEPS_PER_SUBMISSION * us_sim.submitted)
        return US_TRAP_RESUME;
    host.steps_taken++;
    return US_TRAP_STEP;
}

static bool is_repeat(const us_trap *trap)
{
    uintptr_t *known = &host.known[trap->instruction % KNOWN_INSTRUCTIONS];
    bool repeat = *known == trap->instruction;
    *known = trap->instruction;
    return repeat;
}

static void report_misuse(us_finding_kind kind, const char *summary,
                          const us_allocation *allocation, const us_trap *trap)
{
    int64_t offset = (int64_t)(trap->address - allocation->base);
    us_trap_report(trap, &(us_finding){
                             .kind = kind,
                             .summary = summary,
                             .accesses = {{.mode = trap->writes ? US_ACCESS_WRITE : US_ACCESS_READ,
                                           .begin = offset,
                                           .end = offset + 1}},
                             .access_count = 1,
                             .allocation = allocation,
                         });
}

/* False if there is nothing more to learn from this loop. */
static bool remember(const us_allocation *allocation, const us_trap *trap)
{
    uint64_t offset = trap->address - allocation->base;
    for (size_t back = 1; back <= EARLY_LOOKBACK && back <= host.early_count; back++) {
        early_access *access = &host.early[host.early_count - back];
        if (access->instruction != trap->instruction || access->allocation != allocation ||
            access->host_time != us_sim.host_time)
            continue;
        if (offset == access->offset)
            return false;
        if (access->count == 1)
            access->stride = offset - access->offset;
        if (offset != access->offset + access->count * access->stride)
            break;
        access->count++;
        return true;
    }
    if (host.early_count == EARLY_LIMIT)
        return false;
    early_access *access = &host.early[host.early_count++];
    *access = (early_access){allocation,       trap->instruction, offset,       0,  1,
                             us_sim.host_time, us_sim.submitted,  trap->writes, {0}};
    us_trap_stack(trap, &access->stack);
    return true;
}

static us_trap_verdict touched_guarded(us_allocation *allocation, const us_trap *trap)
{
    uint64_t offset = trap->address - allocation->base;
    const us_record *race = NULL;
    const us_record *signal = NULL;
    const us_record *record = NULL;
    bool early = false;
    TAILQ_FOREACH (record, &allocation->history->records, in_history) {
        if (record->command->moment.seen_at || !us_touch_holds(&record->touch, offset))
            continue;
        if (record->expected)
            early = true;
        else if (us_races_with_host(&record->touch, trap->writes))
            race = record;
        else if (record->touch.mode == US_ACCESS_ATOMIC_WRITE && !record->touch.relaxed)
            signal = record;
    }
    if (signal) { /* such as a flag that the kernel raised when its results were ready */
        us_command *command = signal->command;
        command->references++;
        us_races_host_saw(command);
        us_command_release(command);
        return US_TRAP_RESUME;
    }
    bool nothing_new = early && !remember(allocation, trap);
    if (race && us_order_is_intact()) {
        us_finding finding =
            us_races_host_finding(&race->touch, race->command, offset, trap->writes);
        us_trap_report(trap, &finding);
    }
    return let_through(allocation, trap, nothing_new || (race && is_repeat(trap)));
}

static us_trap_verdict judge(us_allocation *allocation, const us_trap *trap)
{
    if (!allocation)
        return us_plain_memory_trapped(trap) ? US_TRAP_RESUME : US_TRAP_FOREIGN;
    if (us_slot_view(allocation) == US_VIEW_HIDDEN) {
        report_misuse(US_FINDING_HOST_ACCESS,
                      trap->writes ? "the host writes device memory"
                                   : "the host reads device memory",
                      allocation, trap);
        return let_through(allocation, trap, is_repeat(trap));
    }
    if (!(us_guard_protection(allocation, trap->address) & (trap->writes ? PROT_WRITE : PROT_READ)))
        return touched_guarded(allocation, trap);
    if (allocation->freed_after == US_NEVER)
        return US_TRAP_FOREIGN;
    report_misuse(US_FINDING_USE_AFTER_FREE,
                  trap->writes ? "the host writes freed memory" : "the host reads freed memory",
                  allocation, trap);
    return unprotect(trap->address & ~(us_page_size() - 1)) ? US_TRAP_RESUME : US_TRAP_FOREIGN;
}

static us_trap_verdict trapped(const us_trap *trap)
{
    us_allocation *allocation = us_allocation_find(trap->address);
    if (!allocation && !us_plain_memory_is_guarded())
        return US_TRAP_FOREIGN;
    us_sim_lock();
    us_trap_verdict verdict = judge(allocation, trap);
    us_sim_unlock();
    return verdict;
}

static void stepped(void)
{
    us_sim_lock();
    us_host_access_settle();
    us_sim_unlock();
}

void us_host_access_arm(void)
{
    static const us_trap_handlers handlers = {trapped, stepped};
    if (US_CHECKING(HOST_ACCESS) || US_CHECKING(HOST_RACE) || US_CHECKING(USE_AFTER_FREE))
        us_trap_install(&handlers);
}

static const us_touch *first_met(const early_access *access, const us_command *command,
                                 const us_footprint *footprint, bool atomic, uint64_t *offset)
{
    if (access->host_time < command->moment.before.host_time)
        return NULL;
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        bool counts = atomic ? us_access_is_atomic(touch->mode) &&
                                   (!touch->device_scope || !touch->relaxed || command->was_overdue)
                             : us_races_with_host(touch, access->writes);
        for (uint64_t n = 0; counts && touch->allocation == access->allocation && n < access->count;
             n++) {
            *offset = access->offset + n * access->stride;
            if (us_touch_holds(touch, *offset))
                return touch;
        }
    }
    return NULL;
}

static void forget_early_accesses(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < host.early_count; i++)
        if (host.early[i].after_command >= us_scheduler_oldest_unfinished())
            host.early[kept++] = host.early[i];
    host.early_count = kept;
}

bool us_host_access_review(const us_command *command, const us_footprint *footprint)
{
    if (host.early_count && host.early[0].after_command < us_scheduler_oldest_unfinished())
        forget_early_accesses();
    uint64_t offset = 0;
    for (size_t i = 0; i < host.early_count; i++)
        if (first_met(&host.early[i], command, footprint, true, &offset))
            return true;
    for (size_t i = 0; i < host.early_count; i++) {
        const early_access *access = &host.early[i];
        const us_touch *touch = first_met(access, command, footprint, false, &offset);
        if (!touch)
            continue;
        us_finding finding = us_races_host_finding(touch, command, offset, access->writes);
        finding.accesses[1].origin = us_origin_intern(&access->stack);
        us_report(&finding);
    }
    return false;
}
