/* regions.c: what a pointer may reach, and what is wrong when an access leaves that.
 *
 * Memory that the kernel must not touch has a view of size 0, so the code needs only one test. */
#include "simulator/kernel/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NARROW = 1 << (US_SITE_ATOMIC_WRITE + 1), NULL_PAGE = 1 << 16 };

static const us_view no_view, open_view = {0, UINT64_MAX, UINT64_MAX, 0};

static bool may_reach(const us_checked_launch *launch, const us_allocation *allocation, bool atomic)
{
    if (us_actor_sees_freed(launch->actor, allocation))
        return false;
    return !(launch->checks & US_CHECK(PEER_ACCESS)) ||
           us_actor_reaches(launch->actor, allocation, atomic);
}

static unsigned kinds_of_access(const us_checked_launch *launch, const us_allocation *allocation)
{
    unsigned kinds = launch->root_kinds[US_CHECK_ROOTS];
    for (uint32_t root = 0; root < launch->kernel->root_count; root++)
        if (launch->root_allocations[root] == allocation)
            kinds |= launch->root_kinds[root];
    return kinds;
}

static us_region *create_region(us_checked_launch *launch, us_allocation *allocation)
{
    us_region *region = US_NEW(&launch->arena, us_region, 1);
    if (!region)
        return NULL;
    region->allocation = allocation;
    region->view = (us_view){.base = allocation->base};
    if (!may_reach(launch, allocation, false))
        return region;
    region->data = allocation->alias;
    region->view.size = region->size = allocation->size;
    region->view.atomic_size = may_reach(launch, allocation, true) ? allocation->size : 0;
    region->view.shift = (uintptr_t)allocation->alias - allocation->base;
    unsigned kinds = kinds_of_access(launch, allocation);
    if (launch->checks & US_CHECK(UNINITIALIZED_READ))
        region->defined = us_shadows_of(allocation);
    /* Only a plain write can make bytes undefined again. */
    if (region->defined && us_shadows_survey(region->defined) && !(kinds & 1 << US_SITE_WRITE))
        region->defined = NULL;

    bool atomics_conflict =
        kinds & 1 << US_SITE_ATOMIC_WRITE && kinds & (1 << US_SITE_READ | NARROW);
    region->has_narrow_atomics = kinds & NARROW;
    region->may_race =
        launch->checks & US_CHECK(KERNEL_RACE) && (kinds & 1 << US_SITE_WRITE || atomics_conflict);
    if (region->may_race && !us_page_table_init(&region->race_pages, &launch->arena, region->size))
        return NULL;
    region->next = launch->regions;
    return launch->regions = region;
}

static us_region *shared_region(us_checked_launch *launch, us_allocation *allocation)
{
    pthread_mutex_lock(&launch->lock);
    void **slot = us_table_slot(&launch->region_table, &launch->arena, allocation, 0);
    if (slot && !*slot)
        *slot = create_region(launch, allocation);
    us_region *region = slot ? *slot : NULL;
    pthread_mutex_unlock(&launch->lock);
    return us_needed(launch, region);
}

/* Without that check, host memory works as on a CPU. */
static const us_view *host_view(const us_checked_launch *launch, uint64_t pointer)
{
    return launch->checks & US_CHECK(INVALID_POINTER) || pointer < NULL_PAGE ? &no_view
                                                                             : &open_view;
}

void us_find_roots(us_checked_launch *launch)
{
    const us_check_kernel *kernel = launch->kernel;
    for (const us_check_site *site = launch->sites; site < launch->sites + kernel->site_count;
         site++)
        for (uint64_t roots = site->roots; roots; roots &= roots - 1)
            launch->root_kinds[us_first_bit(roots)] |=
                1 << site->kind | (site->flags & US_SITE_NARROW ? NARROW : 0);

    for (uint32_t root = 0; root < kernel->root_count; root++) {
        uint64_t pointer;
        memcpy(&pointer, (const char *)launch->cpu->args + kernel->root_offsets[root],
               sizeof pointer);
        launch->root_allocations[root] = us_allocation_for_kernel(pointer);
        launch->roots[root] = *host_view(launch, pointer);
    }
    for (uint32_t root = 0; root < kernel->root_count; root++) {
        us_allocation *allocation = launch->root_allocations[root];
        const us_region *region = allocation ? shared_region(launch, allocation) : NULL;
        if (region)
            launch->roots[root] = region->view;
    }
}

us_region *us_region_at(us_seat *seat, uint64_t address)
{
    if (seat->local.data && address - seat->local.view.base <= seat->local.size)
        return &seat->local;
    us_allocation *allocation = us_allocation_for_kernel(address);
    if (!allocation)
        return NULL;
    void **slot =
        us_needed(seat->launch, us_table_slot(&seat->regions, &seat->arena, allocation, 0));
    if (slot && !*slot)
        *slot = shared_region(seat->launch, allocation);
    return slot ? *slot : NULL;
}

static const us_view *view_at(us_seat *seat, uint64_t pointer)
{
    const us_region *region = us_region_at(seat, pointer);
    if (region)
        return &region->view;
    for (size_t i = 0; i < US_COUNT(seat->private_views); i++)
        if (pointer - seat->private_views[i].base <= seat->private_views[i].size)
            return &seat->private_views[i];
    return host_view(seat->launch, pointer);
}

void us_host_check_views(us_check_context *context, uint32_t slot, uint64_t lanes)
{
    us_seat *seat = us_seat_of(context);
    us_view *stack = &seat->private_views[0];
    uint64_t here = (uintptr_t)__builtin_frame_address(0), top = stack->base + stack->size;
    *stack = (us_view){here, top - here, top - here, 0};

    for (; lanes; lanes &= lanes - 1) {
        uint64_t *pointer = &context->addresses[us_first_bit(lanes)];
        const us_view *view = context->recent[slot];
        if (*pointer - view->base >= view->size)
            view = view_at(seat, *pointer);
        if (view->base)
            context->recent[slot] = view;
        *pointer = (uintptr_t)view;
    }
}

static const char *verb_of(const us_check_site *site)
{
    return site->kind == US_SITE_WRITE || site->kind == US_SITE_ATOMIC_WRITE ? "writes" : "reads";
}

static void report_outside(us_seat *seat, uint32_t site, uint64_t item, int64_t offset,
                           const char *what, us_finding finding)
{
    char summary[128];
    (void)snprintf(summary, sizeof summary, "a kernel %s %s of %s", verb_of(&seat->sites[site]),
                   offset < 0 ? "before the start" : "past the end", what);
    finding.kind = US_FINDING_OUT_OF_BOUNDS;
    finding.summary = summary;
    finding.accesses[0] = us_describe_access(seat, site, seat->order.first_item + item, offset);
    finding.access_count = 1;
    us_report(&finding);
}

static void report_variable(us_seat *seat, uint32_t site, uint64_t item, int64_t offset,
                            uint64_t size, const char *space)
{
    if (!us_is_news(seat, US_FINDING_OUT_OF_BOUNDS, site, 0))
        return;
    char memory[64], what[32];
    (void)snprintf(memory, sizeof memory, "%" PRIu64 " bytes of %s memory", size, space);
    (void)snprintf(what, sizeof what, "a %s array", space);
    report_outside(seat, site, item, offset, what, (us_finding){.memory = memory});
}

void us_host_check_private_fault(us_check_context *context, uint32_t site, uint64_t offset,
                                 uint64_t size, uint64_t item)
{
    us_seat *seat = us_seat_of(context);
    report_variable(seat, site, item, (int64_t)offset, size,
                    seat->sites[site].flags & US_SITE_CONSTANT ? "constant" : "private");
}

static void report_invalid(us_seat *seat, uint32_t site, uint64_t item, uint64_t address)
{
    if (!us_is_news(seat, US_FINDING_INVALID_POINTER, site, 0))
        return;
    bool null = address < NULL_PAGE;
    char summary[128], detail[96];
    (void)snprintf(summary, sizeof summary, "a kernel %s through %s", verb_of(&seat->sites[site]),
                   null ? "a null pointer" : "a pointer that is not to USM or to a buffer");
    (void)snprintf(detail, sizeof detail, "at the address %#" PRIx64 "%s", address,
                   null ? "" : ", which may be plain host memory");
    us_finding finding = {
        .kind = US_FINDING_INVALID_POINTER,
        .summary = summary,
        .accesses = {us_describe_access(seat, site, seat->order.first_item + item, 0)},
        .access_count = 1,
        .detail = detail,
        .hint = null ? "check that the allocation succeeded, and that the pointer was set" : NULL,
    };
    finding.accesses[0].end = 0;
    us_report(&finding);
}

static void report_unreachable(us_seat *seat, uint32_t site, uint64_t item, uint64_t address,
                               const us_allocation *allocation)
{
    const us_actor *actor = seat->launch->actor;
    bool freed = us_actor_sees_freed(actor, allocation);
    us_finding finding = {.kind = freed ? US_FINDING_USE_AFTER_FREE : US_FINDING_PEER_ACCESS};
    if (!us_is_news(seat, finding.kind, site, 0))
        return;
    const char *what = "memory that has been freed";
    if (!freed && us_actor_reaches(actor, allocation, false)) {
        what = "another device's memory atomically, over a link that has no atomics";
        finding.hint = "keep the variable on this device, and combine the results afterwards";
    } else if (!freed && actor->links >> allocation->device & 1) {
        what = "another device's memory without peer access enabled";
        finding.hint = "call ext_oneapi_enable_peer_access first, or copy the data to this device";
    } else if (!freed) {
        what = "the memory of a device to which this one has no link";
        finding.hint = "ask ext_oneapi_can_access_peer, and copy the data where it says no";
    }
    char summary[128];
    (void)snprintf(summary, sizeof summary, "a kernel %s %s", verb_of(&seat->sites[site]), what);
    finding.summary = summary;
    finding.accesses[finding.access_count++] = us_describe_access(
        seat, site, seat->order.first_item + item, (int64_t)(address - allocation->base));
    finding.allocation = allocation;
    us_report(&finding);
}

void us_host_check_fault(us_check_context *context, uint32_t site, uint64_t address, uint64_t base,
                         uint64_t size, uint64_t item)
{
    us_seat *seat = us_seat_of(context);
    const us_region *region = base ? us_region_at(seat, base) : NULL;
    const us_allocation *allocation = region ? region->allocation : NULL;
    int64_t offset = (int64_t)(address - base);
    if (!base)
        report_invalid(seat, site, item, address);
    else if (!allocation)
        report_variable(seat, site, item, offset, size, region ? "local" : "private");
    else if (!may_reach(seat->launch, allocation, seat->sites[site].kind >= US_SITE_ATOMIC_READ))
        report_unreachable(seat, site, item, address, allocation);
    else if (base != allocation->base || size != allocation->size)
        report_variable(seat, site, item, offset, size, "global");
    else if (us_is_news(seat, US_FINDING_OUT_OF_BOUNDS, site, 0))
        report_outside(seat, site, item, offset,
                       allocation->for_buffer ? "a buffer" : "an allocation",
                       (us_finding){.allocation = allocation});
}
