/* reports.c: turns sites, items and offsets into what a finding says, and reports divergence. */
#include "simulator/intern.h"
#include "simulator/kernel/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool us_is_news(us_seat *seat, us_finding_kind kind, uint32_t site, uint32_t other_site)
{
    uint64_t key = (uint64_t)site << 34 | (uint64_t)other_site << 4 | kind;
    uint64_t *slot = &seat->reported[(site * 7 + other_site * 31 + kind) % US_REPORT_MEMORY];
    bool news = *slot != key;
    *slot = key;
    return news && seat->launch->checks >> kind & 1;
}

us_place us_place_of_site(const us_checked_launch *launch, const us_check_site *site)
{
    return (us_place){
        .file = site->file ? us_intern_text(launch->text + site->file) : NULL,
        .function = site->function ? us_intern_text(launch->text + site->function) : NULL,
        .line = site->line,
    };
}

us_access_mode us_mode_of_site(const us_check_site *site)
{
    switch (site->kind) {
    case US_SITE_WRITE: return US_ACCESS_WRITE;
    case US_SITE_ATOMIC_READ: return US_ACCESS_ATOMIC_READ;
    case US_SITE_ATOMIC_WRITE: return US_ACCESS_ATOMIC_WRITE;
    default: return US_ACCESS_READ;
    }
}

us_access us_describe_access(const us_seat *seat, uint32_t site, uint64_t item, int64_t offset)
{
    const us_checked_launch *launch = seat->launch;
    const us_range *range = &launch->cpu->grid.range;
    us_access access = {
        .mode = us_mode_of_site(&seat->sites[site]),
        .begin = offset,
        .end = (int64_t)((uint64_t)offset + seat->sites[site].size),
        .actor = launch->actor,
        .place = us_place_of_site(launch, &seat->sites[site]),
        .dimensions = range->dimensions,
        .has_item = true,
        .has_group = !launch->cpu->local_size_is_free,
    };
    uint64_t group = item >> seat->tags.local_bits;
    uint64_t local = item - (group << seat->tags.local_bits);
    for (unsigned d = 0; d < 3; d++) {
        uint64_t id = item % range->global_size[d];
        if (launch->kernel->grouped)
            id = group % launch->group_count[d] * range->local_size[d] +
                 local % range->local_size[d];
        access.item[d] = range->global_offset[d] + id;
        access.group[d] = id / range->local_size[d];
        item /= range->global_size[d];
        group /= launch->group_count[d];
        local /= range->local_size[d];
    }
    return access;
}

/* The local argument that holds `offset`, or else all the static local variables. */
static us_extent local_array_at(const us_checked_launch *launch, uint64_t offset)
{
    const us_kernel_info *info = us_jit_kernel_info(launch->cpu->kernel);
    for (const us_param *param = info->params; param < info->params + info->param_count; param++) {
        us_local_slot slot;
        if (param->kind != US_PARAM_LOCAL)
            continue;
        memcpy(&slot, (const char *)launch->cpu->args + param->offset, sizeof slot);
        uint64_t begin = us_round_up(info->local_bytes, US_LOCAL_ALIGN) + slot.offset;
        if (offset - begin < slot.size)
            return (us_extent){begin, begin + slot.size};
    }
    return (us_extent){0, info->local_bytes};
}

void us_report_in(const us_seat *seat, const us_region *region, us_finding *finding)
{
    char memory[64];
    if (region == &seat->local) {
        us_extent array = local_array_at(seat->launch, finding->accesses[0].begin);
        (void)snprintf(memory, sizeof memory, "%" PRIu64 " bytes of local memory",
                       array.end - array.begin);
        for (uint32_t i = 0; i < finding->access_count; i++) {
            finding->accesses[i].begin -= (int64_t)array.begin;
            finding->accesses[i].end -= (int64_t)array.begin;
        }
    }
    us_finding placed = *finding;
    placed.allocation = region ? region->allocation : NULL;
    if (region == &seat->local)
        placed.memory = memory;
    us_report(&placed);
}

static void report_divergence(us_seat *seat, uint32_t site, us_access access, uint32_t arrived,
                              const char *group)
{
    /* Whatever the missing barrier should have ordered is not a second bug. */
    seat->order.unknown = true;
    if (!us_is_news(seat, US_FINDING_BARRIER_DIVERGENCE, site, 0))
        return;
    bool collective = seat->sites[site].flags & US_SITE_COLLECTIVE;
    char summary[96], detail[96];
    (void)snprintf(summary, sizeof summary, "only part of a %s reaches %s", group,
                   collective ? "a group operation" : "a barrier");
    if (access.has_item)
        (void)snprintf(detail, sizeof detail, "%" PRIu32 " of the sub-group's work-items arrived",
                       arrived);
    else
        (void)snprintf(detail, sizeof detail,
                       "%" PRIu32 " of the group's %" PRIu32 " work-items arrived", arrived,
                       seat->launch->group_items);
    access.verb = collective ? "group operation reached" : "barrier reached";
    us_report(&(us_finding){
        .kind = US_FINDING_BARRIER_DIVERGENCE,
        .summary = summary,
        .accesses = {access},
        .access_count = 1,
        .detail = detail,
    });
}

void us_host_barrier_divergence(void *context, uint32_t site, uint32_t arrived, uint64_t group_x,
                                uint64_t group_y, uint64_t group_z)
{
    us_seat *seat = us_seat_of(context);
    us_access access = us_describe_access(seat, site, 0, 0);
    access.has_item = false;
    access.has_group = true;
    memcpy(access.group, (uint64_t[]){group_x, group_y, group_z}, sizeof access.group);
    report_divergence(seat, site, access, arrived, "work-group");
}

void us_host_check_sub_group_divergence(us_check_context *context, uint32_t site, uint32_t arrived,
                                        uint64_t item)
{
    us_seat *seat = us_seat_of(context);
    report_divergence(seat, site, us_describe_access(seat, site, seat->order.first_item + item, 0),
                      arrived, "sub-group");
}
