#include "simulator/hazard/host_access.h"

#include "simulator/hazard/early.h"
#include "simulator/hazard/guard.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/hazard/races.h"
#include "simulator/hazard/trap.h"
#include "simulator/kernel/checks.h"
#include "simulator/memory/address_space.h"
#include "simulator/preload/system_calls.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* A page is opened for one instruction, which takes two signals. When the allowance of such steps
 * is spent, or a loop keeps finding the same thing, it stays open until the next submission. */
enum {
    STEP_ALLOWANCE = 8192,
    STEPS_PER_SUBMISSION = 4,
    OPEN_LIMIT = 4096,
    KNOWN_INSTRUCTIONS = 251,
};

typedef struct {
    us_allocation *allocation;
    uintptr_t start;
    bool written;
} open_page;

/* Static, since a signal handler fills it. */
static struct {
    open_page open[OPEN_LIMIT];
    size_t open_count;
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

/* Of device memory, or else of freed memory. */
static void report_misuse(const us_allocation *allocation, const us_trap *trap)
{
    static const char *const summaries[2][2] = {
        {"the host reads freed memory", "the host writes freed memory"},
        {"the host reads device memory", "the host writes device memory"},
    };
    bool hidden = us_slot_view(allocation) == US_VIEW_HIDDEN;
    int64_t offset = (int64_t)(trap->address - allocation->base);
    us_trap_report(trap, &(us_finding){
                             .kind = hidden ? US_FINDING_HOST_ACCESS : US_FINDING_USE_AFTER_FREE,
                             .summary = summaries[hidden][trap->writes],
                             .accesses = {{.mode = trap->writes ? US_ACCESS_WRITE : US_ACCESS_READ,
                                           .begin = offset,
                                           .end = offset + 1}},
                             .access_count = 1,
                             .allocation = allocation,
                         });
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
    bool nothing_new = early && !us_early_extend(allocation, trap);
    if (race && us_order_is_intact()) {
        us_finding finding =
            us_races_host_finding(&race->touch, race->command, offset, trap->writes);
        us_trap_report(trap, &finding);
    }
    us_trap_verdict verdict =
        let_through(allocation, trap, nothing_new || (race && is_repeat(trap)));
    if (early && verdict != US_TRAP_STEP)
        us_early_miss();
    return verdict;
}

static us_trap_verdict judge(us_allocation *allocation, const us_trap *trap)
{
    if (!allocation)
        return us_plain_memory_trapped(trap, 1) ? US_TRAP_RESUME : US_TRAP_FOREIGN;
    if (us_slot_view(allocation) == US_VIEW_HIDDEN) {
        report_misuse(allocation, trap);
        return let_through(allocation, trap, is_repeat(trap));
    }
    if (!(us_guard_protection(allocation, trap->address) & (trap->writes ? PROT_WRITE : PROT_READ)))
        return touched_guarded(allocation, trap);
    if (allocation->freed_after == US_NEVER)
        return US_TRAP_FOREIGN;
    report_misuse(allocation, trap);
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

static us_allocation *guarded_allocation(const void *buffer)
{
    us_allocation *allocation = us_allocation_find((uintptr_t)buffer);
    return us_guard_is_possible(allocation) && allocation->freed_after == US_NEVER ? allocation
                                                                                   : NULL;
}

static void *unguarded(const void *buffer)
{
    const us_allocation *allocation = guarded_allocation(buffer);
    return allocation ? allocation->alias + (ptrdiff_t)((uintptr_t)buffer - allocation->base)
                      : (void *)buffer;
}

static void judge_range(const us_allocation *allocation, const us_trap *trap, uint64_t size)
{
    uint64_t offset = trap->address - allocation->base;
    bool early = false;
    const us_record *record = NULL;
    TAILQ_FOREACH (record, &allocation->history->records, in_history) {
        us_extent bytes;
        if (record->command->moment.seen_at ||
            !us_byte_set_next(&record->touch.bytes, offset, offset + size, &bytes))
            continue;
        early |= record->expected;
        if (!record->expected && us_races_with_host(&record->touch, trap->writes) &&
            us_order_is_intact()) {
            us_finding finding =
                us_races_host_finding(&record->touch, record->command, bytes.begin, trap->writes);
            us_trap_report(trap, &finding);
            return;
        }
    }
    if (early)
        us_early_add(allocation, trap, size);
}

static void used_by_system_call(const void *buffer, size_t size, bool writes)
{
    const us_allocation *allocation = guarded_allocation(buffer);
    if (!allocation || !size)
        return;
    int saved_errno = errno;
    us_trap trap = {(uintptr_t)buffer, (uintptr_t)__builtin_return_address(0), writes, false};
    us_sim_lock();
    if (allocation->history)
        judge_range(allocation, &trap, size);
    us_sim_unlock();
    errno = saved_errno;
}

static void refused_by_system_call(const void *buffer, size_t size, bool writes)
{
    const us_allocation *allocation = us_allocation_find((uintptr_t)buffer);
    if (!size || (!allocation && !us_plain_memory_is_guarded()))
        return;
    us_trap trap = {(uintptr_t)buffer, (uintptr_t)__builtin_return_address(0), writes, false};
    us_sim_lock();
    if (!allocation)
        us_plain_memory_trapped(&trap, size);
    else if (us_slot_view(allocation) == US_VIEW_HIDDEN || allocation->freed_after != US_NEVER)
        report_misuse(allocation, &trap);
    us_sim_unlock();
    errno = EFAULT;
}

void us_host_access_arm(void)
{
    static const us_trap_handlers handlers = {trapped, stepped};
    static const us_system_call_hooks hooks = {unguarded, used_by_system_call,
                                               refused_by_system_call};
    if (!US_CHECKING(HOST_ACCESS) && !US_CHECKING(HOST_RACE) && !US_CHECKING(USE_AFTER_FREE))
        return;
    us_trap_install(&handlers);
    if (us_system_calls_hook)
        us_system_calls_hook(&hooks);
}
