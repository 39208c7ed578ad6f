/* undefined.c: reads and writes that involve undefined bytes, and the reports of their use.
 *
 * A value's shadow does not say where it came from. So the latest read of undefined bytes is kept
 * for each item and each site, and a report takes the one that fits. */
#include "simulator/kernel/launch.h"

enum { REMEMBERED_ITEMS = 1024 };

static us_finding finding_of_read(const us_seat *seat, const us_undefined_read *read)
{
    us_finding finding = {
        .kind = US_FINDING_UNINITIALIZED_READ,
        .summary = "a kernel uses a value that was never written",
    };
    if (!read)
        return finding;
    finding.accesses[finding.access_count++] =
        us_describe_access(seat, read->site, read->item, (int64_t)read->offset);
    if (!read->region->allocation)
        finding.hint =
            "let the group write its local memory, and pass a barrier, before reading it";
    return finding;
}

static const us_undefined_read *origin_of(const us_seat *seat, uint32_t source, uint64_t item)
{
    if (!seat->undefined_by_item)
        return NULL;
    const us_undefined_read *own = &seat->undefined_by_item[item % REMEMBERED_ITEMS];
    if (own->site && own->item == item && (!source || own->site == source))
        return own;
    return seat->undefined_by_site[source].site ? &seat->undefined_by_site[source] : NULL;
}

static void report_use(us_seat *seat, uint32_t site, uint64_t item)
{
    if (!us_is_news(seat, US_FINDING_UNINITIALIZED_READ, site, 0))
        return;
    const us_undefined_read *read = origin_of(seat, seat->sites[site].source, item);
    us_finding finding = finding_of_read(seat, read);
    const us_check_site *source = &seat->sites[seat->sites[site].source];
    if (source != seat->sites && !source->roots && !(source->flags & US_SITE_LOCAL)) {
        finding.accesses[finding.access_count++] =
            us_describe_access(seat, seat->sites[site].source, item, 0);
        finding.memory = "private memory";
        finding.hint = "give the array an initializer, as in `int counts[8] = {}`";
    }
    us_access *use = &finding.accesses[finding.access_count++];
    *use = us_describe_access(seat, site, item, 0);
    use->verb = "use of the value";
    use->end = 0;
    us_report_in(seat, read ? read->region : NULL, &finding);
}

void us_host_check_use(us_check_context *context, uint32_t site, uint64_t item)
{
    us_seat *seat = us_seat_of(context);
    report_use(seat, site, seat->order.first_item + item);
}

static void remember(us_seat *seat, const us_undefined_read *read)
{
    if (!seat->undefined_by_item) {
        uint32_t count = REMEMBERED_ITEMS + seat->launch->kernel->site_count;
        if (!(seat->undefined_by_item = US_SEAT_NEW(seat, us_undefined_read, count)))
            return;
        seat->undefined_by_site = seat->undefined_by_item + REMEMBERED_ITEMS;
    }
    seat->undefined_by_item[read->item % REMEMBERED_ITEMS] = *read;
    seat->undefined_by_site[read->site] = seat->undefined_by_site[0] = *read;
}

/* Bit i of `undefined` stands for the byte at offset + i. */
static void set_bytes(us_shadows *defined, uint64_t offset, uint64_t size, uint64_t undefined)
{
    for (uint64_t at = offset, end = offset + size; at < end;) {
        uint64_t bits = ~undefined >> (at - offset) << at % US_LINE;
        us_line_part part = us_take_line(&at, end);
        us_shadows_set(defined, part, bits & part.bytes);
    }
}

uint32_t us_read_undefined(us_seat *seat, const us_trace *trace, uint64_t offset, uint64_t item)
{
    const us_check_site *site = trace->site;
    const us_region *region = trace->reach->region;
    uint32_t shadow =
        ~us_shadows_read(region->defined, offset, site->size) & us_bit_run(0, site->size);
    if (!shadow)
        return 0;
    us_undefined_read read = {(uint32_t)(site - seat->sites), item, offset, region};
    if (!(site->flags & US_SITE_USES)) {
        remember(seat, &read);
        return shadow;
    }
    if (us_is_news(seat, US_FINDING_UNINITIALIZED_READ, read.site, 0)) {
        us_finding finding = finding_of_read(seat, &read);
        us_report_in(seat, region, &finding);
    }
    if (site->kind == US_SITE_ATOMIC_WRITE)
        set_bytes(region->defined, offset, site->size, 0);
    return 0;
}

void us_write_undefined(us_seat *seat, const us_trace *trace, uint64_t offset, uint64_t item,
                        uint32_t shadow)
{
    const us_check_site *site = trace->site;
    const us_region *region = trace->reach->region;
    uint32_t computed = shadow >> US_SHADOW_COMPUTED;
    /* Arithmetic on a vector of three also runs on its padding. */
    if (site->flags & US_SITE_PADDING)
        computed &= us_bit_run(0, site->size - site->size / 4);
    /* oneDPL's scans store what their idle lanes compute where nobody will read it. */
    if (site->flags & US_SITE_LIBRARY)
        computed = 0;
    if (computed)
        report_use(seat, (uint32_t)(site - seat->sites), item);
    if (!region->defined)
        return;
    /* What has been reported counts as defined, so that one bug gives one report. */
    uint32_t undefined = shadow & ~computed & us_bit_run(0, site->size);
    set_bytes(region->defined, offset, site->size, undefined);
    if (undefined)
        us_note_undefined_store(seat, region);
}
