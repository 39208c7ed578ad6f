/* order.c: what happens before what within one launch.
 *
 * Each access has a time, which barriers, sub-group operations and releases advance. Barriers give
 * an exact order. A vector clock for each item would cost too much, so acquires and releases are
 * judged generously: an access comes before what follows an acquire if its item released something
 * after it, the acquire has seen a release as late, and the two share an atomic variable, directly
 * or through a chain. Between groups, the one must also have released and the other acquired with
 * more than a group's scope. That never hides an order that exists. */
#include "simulator/kernel/launch.h"

#include <string.h>

enum { VARIABLE_SLOTS = 1024, SMALLEST_SUB_GROUP = 8, FEWEST_TIME_BITS = 8 };

struct us_sub_group_order {
    uint32_t time; /* of its latest operation */
    us_knowledge acquired, any_acquired;
};

/* For an item or a group: what it did before `time` has been released through `variables`. */
typedef _Atomic us_knowledge shared_knowledge;

struct us_releases {
    _Atomic uint32_t clock;
    _Alignas(uint64_t) shared_knowledge variables[VARIABLE_SLOTS];
    shared_knowledge *by_group, *by_item;
    _Atomic uint32_t *exported_times; /* by group: of its latest release beyond a group's scope */
};

static us_knowledge joined(us_knowledge a, us_knowledge b)
{
    return (us_knowledge){us_max(a.time, b.time), a.variables | b.variables};
}

static void share(shared_knowledge *to, us_knowledge news)
{
    us_knowledge old = atomic_load(to);
    while (!atomic_compare_exchange_weak(to, &old, joined(old, news)))
        ;
}

static unsigned bits_for(uint64_t count)
{
    return count > 1 ? us_last_bit(count - 1) + 1 : 0;
}

bool us_order_start_launch(us_checked_launch *launch)
{
    us_tag_layout *tags = &launch->tags;
    bool grouped = launch->kernel->grouped;
    tags->local_bits = grouped ? bits_for(launch->group_items) : 0;
    unsigned item_bits = tags->local_bits +
                         bits_for(grouped ? launch->groups : launch->groups * launch->group_items);
    tags->time_shift = US_TAG_SITE_SHIFT + bits_for(launch->kernel->site_count);
    if (item_bits + tags->time_shift + FEWEST_TIME_BITS > 64)
        return true; /* last_time stays 0: such a launch would not end in any case */
    unsigned time_bits = us_min(64 - item_bits - tags->time_shift, 31);
    tags->item_shift = tags->time_shift + time_bits;
    tags->last_time = (UINT32_C(1) << time_bits) - 1;
    if (!launch->kernel->synchronizes)
        return true;

    struct us_releases *releases = launch->releases = US_NEW(&launch->arena, struct us_releases, 1);
    if (!releases)
        return false;
    releases->by_group = US_NEW(&launch->arena, shared_knowledge, launch->groups);
    releases->by_item =
        US_NEW(&launch->arena, shared_knowledge, launch->groups << tags->local_bits);
    releases->exported_times = US_NEW(&launch->arena, _Atomic uint32_t, launch->groups);
    return releases->by_group && releases->by_item && releases->exported_times;
}

static uint32_t most_sub_groups(const us_checked_launch *launch)
{
    return us_divide_up(launch->group_items, SMALLEST_SUB_GROUP);
}

bool us_order_start_seat(us_seat *seat)
{
    const us_checked_launch *launch = seat->launch;
    us_order *order = &seat->order;
    order->unknown = !seat->tags.last_time;
    if (launch->kernel->has_sub_group_order &&
        !(order->sub_groups =
              US_NEW(&seat->arena, struct us_sub_group_order, most_sub_groups(launch))))
        return false;
    return !launch->releases ||
           (order->acquired = US_NEW(&seat->arena, us_knowledge, launch->group_items));
}

void us_order_start_group(us_seat *seat, uint64_t group, uint32_t sub_group_size)
{
    const us_checked_launch *launch = seat->launch;
    us_order *order = &seat->order;
    if (order->sub_groups)
        memset(order->sub_groups, 0, most_sub_groups(launch) * sizeof *order->sub_groups);
    if (order->any_acquired.time)
        memset(order->acquired, 0, launch->group_items * sizeof *order->acquired);
    uint32_t now = launch->releases ? atomic_load(&launch->releases->clock) : 0;
    *order = (us_order){
        .group = group,
        .first_item = group << seat->tags.local_bits,
        .now = now,
        .sub_group_bits = bits_for(sub_group_size),
        .unknown = now >= seat->tags.last_time,
        .sub_groups = order->sub_groups,
        .acquired = order->acquired,
    };
}

/* Returns a time that is later than all that the seat has done. */
static uint32_t tick(us_seat *seat)
{
    us_order *order = &seat->order;
    struct us_releases *releases = seat->launch->releases;
    if (!order->unknown)
        order->now = releases ? atomic_fetch_add(&releases->clock, 1) + 1 : order->now + 1;
    order->unknown |= order->now >= seat->tags.last_time;
    return order->now;
}

void us_host_check_barrier(us_check_context *context)
{
    us_seat *seat = us_seat_of(context);
    seat->order.barrier_time = tick(seat);
    seat->order.group_acquired = seat->order.any_acquired;
    us_forget_local_accesses(seat);
}

static struct us_sub_group_order *sub_group_of(const us_order *order, uint64_t local)
{
    return order->sub_groups ? &order->sub_groups[local >> order->sub_group_bits] : NULL;
}

static us_knowledge knowledge_of(const us_order *order, uint64_t local)
{
    const struct us_sub_group_order *sub_group = sub_group_of(order, local);
    us_knowledge known = joined(order->acquired[local], order->group_acquired);
    return sub_group ? joined(known, sub_group->acquired) : known;
}

static void acquire(us_order *order, const us_check_site *site, uint64_t local, us_knowledge news)
{
    if (!(site->flags & US_SITE_NARROW))
        order->imported_time = us_max(order->imported_time, news.time);
    struct us_sub_group_order *sub_group = sub_group_of(order, local);
    order->acquired[local] = joined(order->acquired[local], news);
    order->any_acquired = joined(order->any_acquired, news);
    if (sub_group)
        sub_group->any_acquired = joined(sub_group->any_acquired, news);
}

/* Releases all that happens before the item's present: its own accesses, its group's up to the last
 * barrier, and its sub-group's up to the last operation. */
static void release(us_seat *seat, const us_check_site *site, uint64_t local, uint32_t variables)
{
    const us_order *order = &seat->order;
    struct us_releases *releases = seat->launch->releases;
    if (!(site->flags & US_SITE_NARROW))
        releases->exported_times[order->group] = order->now;
    shared_knowledge *items = &releases->by_item[order->first_item];
    share(&items[local], (us_knowledge){order->now, variables});
    if (order->barrier_time)
        share(&releases->by_group[order->group], (us_knowledge){order->barrier_time, variables});
    const struct us_sub_group_order *sub_group = sub_group_of(order, local);
    if (!sub_group || sub_group->time <= order->barrier_time)
        return;
    uint64_t size = UINT64_C(1) << order->sub_group_bits, first = local & -size;
    for (uint64_t i = first; i < us_min(first + size, seat->launch->group_items); i++)
        share(&items[i], (us_knowledge){sub_group->time, variables});
}

/* From nothing that differs between runs, such as an address. */
static unsigned variable_at(us_seat *seat, uint64_t address)
{
    const us_region *region = us_region_at(seat, address);
    if (!region)
        return 0;
    uint64_t name = region->allocation ? 1 : 0;
    for (uint32_t root = 0; name == 1 && root < seat->launch->kernel->root_count; root++)
        if (seat->launch->root_allocations[root] == region->allocation)
            name = root + 2;
    return ((address - region->view.base) / sizeof(uint32_t) + name * 13) % VARIABLE_SLOTS;
}

/* A variable is a word, so that an atomic of two words meets those on either half. */
static unsigned words_of(const us_check_site *site)
{
    return us_divide_up(site->size, sizeof(uint32_t));
}

static void publish(us_seat *seat, const us_check_site *site, uint64_t local, unsigned variable)
{
    const us_order *order = &seat->order;
    us_knowledge news = {order->fence_time, order->fence_time ? UINT32_MAX : 0};
    if (site->flags & US_SITE_RELEASE) {
        uint32_t bit = UINT32_C(1) << variable % 32;
        release(seat, site, local, bit);
        news = joined(news, joined(knowledge_of(order, local), (us_knowledge){order->now, bit}));
    }
    share(&seat->launch->releases->variables[variable], news);
}

void us_order_publish(us_seat *seat, const us_check_call *call, uint64_t address, uint64_t item,
                      uint64_t lanes)
{
    const us_check_context *context = us_context_of(seat);
    const us_check_site *site = &seat->sites[call->site];
    if (site->flags & US_SITE_RELEASE)
        tick(seat);
    else if (!seat->order.fence_time)
        return;
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = us_first_bit(lanes);
        unsigned variable = variable_at(seat, us_lane_address(context, call, address, lane));
        for (unsigned word = 0; word < words_of(site); word++)
            publish(seat, site, us_lane_item(context, call, item, lane),
                    (variable + word) % VARIABLE_SLOTS);
    }
}

static void observe(us_seat *seat, const us_check_site *site, uint64_t local, uint64_t address)
{
    const shared_knowledge *variables = seat->launch->releases->variables;
    unsigned variable = variable_at(seat, address);
    us_knowledge news = {0};
    for (unsigned word = 0; word < words_of(site); word++)
        news = joined(news, atomic_load(&variables[(variable + word) % VARIABLE_SLOTS]));
    seat->order.observed = joined(seat->order.observed, news);
    if (site->flags & US_SITE_ACQUIRE)
        acquire(&seat->order, site, local, news);
}

/* A fence pairs with the atomics of its whole group, and with any variable. */
static void fence(us_seat *seat, const us_check_site *site, uint64_t local)
{
    if (site->flags & US_SITE_ACQUIRE)
        acquire(&seat->order, site, local, seat->order.observed);
    if (site->flags & US_SITE_RELEASE) {
        release(seat, site, local, UINT32_MAX);
        seat->order.fence_time = seat->order.now;
    }
}

/* A named barrier is as a variable through which all that arrive release. */
static void pass_named_barrier(us_seat *seat, const us_check_site *site, uint64_t local,
                               unsigned number)
{
    us_order *order = &seat->order;
    us_knowledge *known = &order->named_barriers[number], own = {order->now, UINT32_C(1) << number};
    if (site->flags & US_SITE_ACQUIRE) {
        acquire(order, site, local, *known);
        return;
    }
    release(seat, site, local, own.variables);
    *known = joined(*known, joined(knowledge_of(order, local), own));
}

void us_host_check_order(us_check_context *context, const us_check_call *call, uint64_t address,
                         uint64_t item, uint64_t lanes)
{
    us_seat *seat = us_seat_of(context);
    const us_check_site *site = &seat->sites[call->site];
    if (lanes && site->kind != US_SITE_OBSERVE)
        tick(seat);
    /* One lane of each sub-group is enough. */
    if (site->kind == US_SITE_SUB_GROUP && call->width >> seat->order.sub_group_bits <= 2)
        lanes = us_end_bits(lanes);
    for (; lanes; lanes &= lanes - 1) {
        unsigned lane = us_first_bit(lanes);
        uint64_t local = us_lane_item(context, call, item, lane);
        if (site->kind == US_SITE_OBSERVE) {
            observe(seat, site, local, us_lane_address(context, call, address, lane));
        } else if (site->kind == US_SITE_FENCE) {
            fence(seat, site, local);
        } else if (site->kind == US_SITE_NAMED_BARRIER) {
            pass_named_barrier(seat, site, local,
                               us_lane_address(context, call, address, lane) % US_NAMED_BARRIERS);
        } else {
            struct us_sub_group_order *sub_group = sub_group_of(&seat->order, local);
            sub_group->time = seat->order.now;
            sub_group->acquired = sub_group->any_acquired;
        }
    }
}

static bool reaches(us_knowledge released, uint32_t time, us_knowledge acquired)
{
    return released.time > time && (released.variables & acquired.variables);
}

bool us_happens_before(const us_seat *seat, uint64_t other, uint32_t time, uint64_t item)
{
    const us_order *order = &seat->order;
    uint64_t group = other >> seat->tags.local_bits, local = item - order->first_item;
    if (other == item || (group == order->group && time < order->barrier_time))
        return true;
    if (order->sub_groups && group == order->group && !((other ^ item) >> order->sub_group_bits) &&
        time < sub_group_of(order, local)->time)
        return true;
    if (!order->any_acquired.time)
        return false;
    struct us_releases *releases = seat->launch->releases;
    if (group != order->group &&
        (releases->exported_times[group] <= time || order->imported_time <= time))
        return false;
    us_knowledge acquired = knowledge_of(order, local);
    return acquired.time > time &&
           (reaches(atomic_load(&releases->by_item[other]), time, acquired) ||
            reaches(atomic_load(&releases->by_group[group]), time, acquired));
}

bool us_has_acquired(const us_seat *seat, uint64_t item)
{
    const us_order *order = &seat->order;
    return order->any_acquired.time && knowledge_of(order, item - order->first_item).time;
}
