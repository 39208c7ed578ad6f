/* plan.c: chooses how many items run at once, and in which arrangement. */
#include "compiler/cpu/cost.h"
#include "compiler/cpu/guard.h"
#include "compiler/cpu/survey.h"
#include "compiler/ir/build.h"
#include "compiler/ir/pointers.h"
#include "support/numbers.h"

#include <math.h>

/* Bounds on the code that a region may grow to, in instructions, which bound the time to compile.
 */
enum {
    MAX_KERNEL_SIZE = 8000,
    MAX_JAMMED_SIZE = 2400,
    MAX_DOUBLED_SIZE = 2000,
    MAX_WIDENED_SIZE = 40000
};
enum {
    MAX_WIDENED_BLOCKS = 1024,
    MAX_DOUBLED_REGIONS = 32,
    MAX_FOLDED_SIZE = 600,
    MIN_WIDTH = 4,
    MAX_UNIT_SCRATCH = 32 << 10,
    MAX_FLAT_JAM = 8,
    MAX_USUAL_COPIES = 16
};

static unsigned natural_width(const us_cpu_kernel *k, uint64_t widest_bytes)
{
    unsigned width = k->target.vector_bits / (widest_bytes && widest_bytes <= 2 ? 16 : 32);
    uint64_t row = k->extent[0] > 1 ? k->extent[0] : k->extent[1];
    while (row && width > MIN_WIDTH && width / 2 >= row)
        width /= 2;
    return width;
}

void us_choose_width(us_cpu_kernel *k)
{
    const us_cpu_variant *variant = k->variant;
    uint64_t widest_bytes = 0;
    US_EACH_INSTRUCTION (k->ir->kernel, in) {
        us_builtin builtin = us_builtin_of(in);
        k->has_barriers |= builtin >= US_BARRIER && builtin <= US_GROUP_BROADCAST;
        k->has_sub_groups |= us_is_sub_group_operation(in);
        if (us_access_pointer(in) && us_argument_offset(k->ir, in) < 0)
            widest_bytes = us_max(widest_bytes, us_size_of(k->ir, us_access_type(in)));
    }

    const uint32_t *size = variant->known.local_size;
    k->linear = k->has_sub_groups && (!size[0] || size[0] % variant->sub_group_size);
    for (unsigned d = 0; d < 3 && !k->traits.flat; d++)
        k->extent[d] = !k->linear ? size[d] : d ? 1 : (uint64_t)size[0] * size[1] * size[2];
    k->width = k->has_sub_groups                ? variant->sub_group_size
               : variant->width                 ? variant->width
               : variant->tier == US_TIER_QUICK ? 1
                                                : natural_width(k, widest_bytes);
}

static bool tiles(const us_cpu_kernel *k, us_plan plan)
{
    uint64_t along = k->extent[plan.axis], unit = us_max((uint64_t)plan.width * plan.jam[0], 1);
    return along && along % unit == 0 && k->extent[!plan.axis] % us_max(plan.jam[1], 1) == 0;
}

static bool is_whole_group(const us_cpu_kernel *k, us_plan plan)
{
    return k->has_barriers && k->extent[2] == 1 &&
           k->extent[plan.axis] == (uint64_t)plan.width * plan.jam[0] &&
           k->extent[!plan.axis] == plan.jam[1];
}

/* A jam that does not tile the group would leave much of it to the slower code for parts. */
static bool fits(const us_cpu_kernel *k, const us_survey *region, us_plan plan)
{
    uint64_t along = k->extent[plan.axis];
    unsigned copies = plan.jam[0] * plan.jam[1];
    if ((plan.axis || plan.jam[1] > 1) && region->ordered)
        return false;
    bool many_rows =
        k->variant->known.facts & US_FACT_MANY_ROWS || k->extent[1] || k->variant->jam[0];
    if ((plan.axis || plan.jam[1] > 1) && !many_rows)
        return false;
    if ((plan.axis && k->has_sub_groups) || (along == 1 && !region->has_sub_groups))
        return false;
    if (copies == 1 || k->variant->jam[0])
        return copies <= US_MAX_COPIES;
    /* Narrow vectors need twice the copies to cover a group of the usual size. */
    unsigned allowance = is_whole_group(k, plan) && k->target.vector_bits < 512 ? 2 : 1;
    if (copies > allowance * MAX_USUAL_COPIES ||
        (uint64_t)copies * region->size * plan.width / allowance >
            k->width * us_min(MAX_JAMMED_SIZE, MAX_KERNEL_SIZE / k->regions.count) ||
        (!k->has_barriers && k->slot_bytes * copies * plan.width > MAX_UNIT_SCRATCH))
        return false;
    if (k->traits.flat)
        return plan.jam[0] <= MAX_FLAT_JAM;
    return tiles(k, plan);
}

typedef struct {
    us_plan plan;
    bool guarded;
    double cycles;
} choice;

/* Checks number the items in all dimensions, also in those that the kernel does not have. */
static bool serves_kernel(LLVMValueRef value, unsigned depth)
{
    US_EACH_USE (value, use) {
        LLVMValueRef user = LLVMGetUser(use);
        if (depth && LLVMIsABinaryOperator(user) ? serves_kernel(user, depth - 1)
                                                 : !us_is_intrinsic(user, "us.check"))
            return true;
    }
    return false;
}

static bool uses(LLVMValueRef item, us_item_parameter parameter)
{
    enum { DEPTH = 6 };
    return serves_kernel(LLVMGetParam(item, parameter), DEPTH);
}

static bool uses_id(LLVMValueRef item, unsigned dimension)
{
    return uses(item, US_ITEM_LOCAL_ID + dimension) || uses(item, US_ITEM_GLOBAL_ID + dimension);
}

/* The share of units that run in parts: those at the edges of a range, or of the group if the guard
 * looks at local ids alone. */
static double share_of_parts(const us_cpu_kernel *k, const us_region *guarded, us_plan plan)
{
    enum { USUAL_RANGE = 1024 };
    LLVMValueRef guard = guarded ? guarded->guard : NULL;
    double share = guarded ? guarded->breaks * plan.width * plan.jam[0] : 0;
    for (unsigned i = 0; i < 2; i++) {
        unsigned d = i ? !plan.axis : plan.axis;
        double length = plan.jam[i] * (i ? 1 : plan.width);
        if (guard && uses(guard, US_ITEM_LOCAL_ID + d) && !uses(guard, US_ITEM_GROUP_ID + d) &&
            k->extent[d])
            share += length / (double)k->extent[d];
        else
            share += length / USUAL_RANGE * ((guard && uses_id(guard, d)) + 0.5 * k->traits.flat);
    }
    return fmin(share, 1);
}

static double cycles_of(const us_cpu_kernel *k, const us_cfg *cfg, us_plan plan)
{
    uint64_t along = k->extent[plan.axis];
    double idle = along ? plan.width * ceil((double)along / plan.width) / (double)along : 1;
    return idle * us_cycles_per_item(us_shapes_of(k, cfg, plan), false);
}

/* Tries each jam on the region, with or without its guard. One vector under a mask takes
 * `plain.cycles`. */
static void try_jams(const us_cpu_kernel *k, const us_region *region, bool guard,
                     const us_survey *found, choice plain, choice *best)
{
    enum { GUARD_CYCLES = 1 };
    LLVMValueRef item = guard ? region->whole : region->item;
    const us_cfg *cfg = us_cfg_of(k->ir, item);
    us_plan plan = plain.plan;
    /* Each row is another stream for the prefetchers, which only reuse in a loop makes up for. */
    unsigned rows = !uses_id(item, !plan.axis) ? 1
                    : k->has_barriers          ? MAX_USUAL_COPIES
                    : cfg->loops.count         ? 4
                                               : 2;
    for (plan.jam[1] = 1; plan.jam[1] <= rows; plan.jam[1] *= 2) {
        for (plan.jam[0] = 1; fits(k, found, plan); plan.jam[0] *= 2) {
            double copies = plan.jam[0] * plan.jam[1],
                   parts = share_of_parts(k, guard ? region : NULL, plan);
            double cycles = (1 - parts) * cycles_of(k, cfg, plan) + parts * plain.cycles +
                            (guard ? GUARD_CYCLES / (plan.width * copies) : 0);
            /* More code must win clearly, as it takes longer to compile. */
            double growth = 0.04 * log2(copies) + (guard ? 0.0004 * found->size : 0);
            double masks_saved = guard ? (k->target.has_masks ? 0.08 : 0.3) * (1 - parts) : 0;
            cycles *= 1 + growth - masks_saved;
            /* Local ids are constants in a unit that is the whole group, and so are their masks. */
            if (!guard && !cfg->loops.count &&
                fmin(copies, MAX_USUAL_COPIES) * found->size <= MAX_FOLDED_SIZE &&
                is_whole_group(k, plan))
                cycles *= k->target.has_masks ? 0.5 : 0.2;
            if (cycles < best->cycles)
                *best = (choice){plan, guard, cycles};
        }
    }
}

static choice best_vector_plan(const us_cpu_kernel *k, const us_cfg *cfg, const us_region *region,
                               const us_survey *found, unsigned width)
{
    enum { MASKED_CYCLES = 3 };
    choice plain = {.cycles = INFINITY};
    for (unsigned axis = 0; axis < 2; axis++) {
        us_plan plan = {width, {1, 1}, axis, false};
        if (!fits(k, found, plan) || !(uses_id(region->item, axis) || found->has_sub_groups))
            continue;
        /* Launches are split by rows, so x is the safer axis. */
        double cycles = cycles_of(k, cfg, plan) * (axis ? 1.3 : 1);
        if (cycles < plain.cycles)
            plain = (choice){plan, false, cycles};
    }
    choice best = plain;
    if (!plain.plan.width)
        return best;
    plain.cycles += (double)MASKED_CYCLES / width;
    try_jams(k, region, false, found, plain, &best);
    if (region->guard)
        try_jams(k, region, true, found, plain, &best);
    return best;
}

static us_plan forced_plan(const us_cpu_kernel *k, const us_survey *region)
{
    const uint32_t *jam = k->variant->jam;
    us_plan plan = {k->width, {us_max(jam[0], 1), us_max(jam[1], 1)}, 0, false};
    return fits(k, region, plan) ? plan : (us_plan){k->width, {1, 1}, 0, false};
}

static us_plan choose(us_cpu_kernel *k, us_region *region, const us_survey *found)
{
    const us_plan scalar = {1, {1, 1}, 0, false}, plain = {k->width, {1, 1}, 0, false};
    if (!found->has_sub_groups &&
        (k->width == 1 || found->first_alone || found->waits || found->size > MAX_WIDENED_SIZE ||
         LLVMCountBasicBlocks(region->item) > MAX_WIDENED_BLOCKS ||
         (k->extent[0] == 1 && k->variant->width)))
        return scalar;
    if (k->variant->width || k->variant->jam[0] || k->variant->tier == US_TIER_QUICK)
        return forced_plan(k, found);

    const us_cfg *cfg = us_cfg_of(k->ir, region->item);
    choice best = best_vector_plan(k, cfg, region, found, k->width);
    /* Where each lane walks a row of its own, few lanes hide latency without crowding the cache. */
    if (cfg->loops.count && !found->has_sub_groups && k->width > MIN_WIDTH) {
        choice narrow = best_vector_plan(k, cfg, region, found, MIN_WIDTH);
        best = narrow.cycles < 0.8 * best.cycles ? narrow : best;
    }
    if (!found->has_sub_groups &&
        us_cycles_per_item(us_shapes_of(k, cfg, plain), true) <= best.cycles)
        return scalar;
    if (!best.guarded)
        us_drop_guard(region);
    return best.plan.width ? best.plan : plain;
}

void us_choose_plan(us_cpu_kernel *k, us_region *region)
{
    if (k->independent) {
        region->plan = (us_plan){k->width, {1, 1}, 0, false};
        region->part = region->item;
        return;
    }
    us_survey found = k->width > 1 ? us_survey_of(k, region->item) : (us_survey){0};
    us_plan plan = region->plan = choose(k, region, &found);
    region->first_alone = found.first_alone;
    if (plan.width == 1) {
        us_drop_guard(region);
        region->whole = region->item;
        return;
    }
    uint64_t along = k->extent[plan.axis];
    bool one_version = plan.jam[0] * plan.jam[1] == 1 &&
                       (found.size > MAX_DOUBLED_SIZE || k->regions.count > MAX_DOUBLED_REGIONS ||
                        k->variant->tier == US_TIER_QUICK || (along && along < plan.width));
    if (one_version)
        us_drop_guard(region);
    if (!region->whole && (tiles(k, plan) || !one_version))
        region->whole = region->item;
    if (region->guard || !tiles(k, plan))
        region->part = region->item;
}
