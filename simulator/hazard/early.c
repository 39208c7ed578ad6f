#include "simulator/hazard/early.h"

#include "simulator/hazard/guard.h"
#include "simulator/hazard/races.h"
#include "simulator/schedule/scheduler.h"
#include "simulator/state.h"

enum {
    EARLY_LIMIT = 1024,
    EARLY_LOOKBACK = 32, /* a loop may be unrolled */
};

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
    early_access accesses[EARLY_LIMIT];
    size_t count;
    uint64_t incomplete_until; /* the last command for which some may have been missed */
} early;

bool us_early_add(const us_allocation *allocation, const us_trap *trap, uint64_t size)
{
    if (early.count == EARLY_LIMIT)
        return false;
    early_access *access = &early.accesses[early.count++];
    *access = (early_access){.allocation = allocation,
                             .instruction = trap->instruction,
                             .offset = trap->address - allocation->base,
                             .stride = 1,
                             .count = size,
                             .host_time = us_sim.host_time,
                             .after_command = us_sim.submitted,
                             .writes = trap->writes};
    us_trap_stack(trap, &access->stack);
    return true;
}

bool us_early_extend(const us_allocation *allocation, const us_trap *trap)
{
    uint64_t offset = trap->address - allocation->base;
    for (size_t back = 1; back <= EARLY_LOOKBACK && back <= early.count; back++) {
        early_access *access = &early.accesses[early.count - back];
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
    return us_early_add(allocation, trap, 1);
}

void us_early_miss(void)
{
    early.incomplete_until = us_sim.submitted;
}

static bool meets(const early_access *access, const us_touch *touch, uint64_t *offset)
{
    uint64_t width = access->stride == 1 ? access->count : 1;
    for (uint64_t n = 0; n < access->count; n += width) {
        uint64_t begin = access->offset + n * access->stride;
        us_extent bytes;
        if (us_byte_set_next(&touch->bytes, begin, begin + width, &bytes)) {
            *offset = bytes.begin;
            return true;
        }
    }
    return false;
}

static bool may_talk_to_host(const us_command *command, const us_touch *touch)
{
    return us_access_is_atomic(touch->mode) && us_guard_is_possible(touch->allocation) &&
           (!touch->device_scope || !touch->relaxed || command->was_overdue);
}

static const us_touch *first_met(const early_access *access, const us_command *command,
                                 const us_footprint *footprint, bool atomic, uint64_t *offset)
{
    if (access->host_time < command->moment.before.host_time)
        return NULL;
    for (uint32_t i = 0; i < footprint->count; i++) {
        const us_touch *touch = &footprint->touches[i];
        bool counts =
            atomic ? may_talk_to_host(command, touch) : us_races_with_host(touch, access->writes);
        if (counts && touch->allocation == access->allocation && meets(access, touch, offset))
            return touch;
    }
    return NULL;
}

static void forget_early_accesses(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < early.count; i++)
        if (early.accesses[i].after_command >= us_scheduler_oldest_unfinished())
            early.accesses[kept++] = early.accesses[i];
    early.count = kept;
}

bool us_early_review(const us_command *command, const us_footprint *footprint)
{
    if (early.count && early.accesses[0].after_command < us_scheduler_oldest_unfinished())
        forget_early_accesses();
    for (uint32_t i = 0; command->actor.number <= early.incomplete_until && i < footprint->count;
         i++)
        if (may_talk_to_host(command, &footprint->touches[i]))
            return true;
    uint64_t offset = 0;
    for (size_t i = 0; i < early.count; i++)
        if (first_met(&early.accesses[i], command, footprint, true, &offset))
            return true;
    for (size_t i = 0; i < early.count; i++) {
        const early_access *access = &early.accesses[i];
        const us_touch *touch = first_met(access, command, footprint, false, &offset);
        if (!touch)
            continue;
        us_finding finding = us_races_host_finding(touch, command, offset, access->writes);
        finding.accesses[1].origin = us_origin_intern(&access->stack);
        us_report(&finding);
    }
    return false;
}
