/* A launch is a grid of tiles, numbered with x fastest. A tile is a group, or for a flat kernel a
 * few vectors of work-items. The pool hands out runs of tiles, and a run is at most five boxes. */
#include "backends/native_cpu/launch.h"

#include "backends/native_cpu/cooperation.h"
#include "backends/native_cpu/host_calls.h"
#include "backends/native_cpu/merged_adds.h"
#include "backends/native_cpu/pool.h"
#include "backends/native_cpu/workspace.h"
#include "support/float_modes.h"
#include "support/numbers.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    BRIEF_COST = 100000, /* instructions of all work-items, before vectorizing */
    /* Vectorized code may have up to this many, if it has been seen to be that fast. */
    MEASURED_BRIEF_COST = 2000000,
    BRIEF_NANOSECONDS = 3000,
    SCRATCH_ITEMS_ALIGN = 64,
};

typedef struct {
    const us_cpu_launch *launch;
    const us_cpu_hooks *hooks;
    uint64_t extent[3], tile[3]; /* in the units of a box */
    uint64_t tiles[3], tile_count;
    uint64_t local_bytes, scratch_bytes;
    us_merged_adds *merged;
    us_kernel_outcome outcome;
    atomic_bool exhausted;
} run_state;

/* What one thread needs for its boxes. */
typedef struct {
    run_state *run;
    unsigned number;
    const void *args;
    us_cpu_worker worker;
} seat_state;

ur_result_t us_cpu_prepare(us_cpu_launch *launch, us_log *log)
{
    const us_range *range = &launch->grid.range;
    for (int d = 0; d < 3; d++)
        launch->grid.group_count[d] = range->global_size[d] == range->local_size[d]
                                          ? 1
                                          : range->global_size[d] / range->local_size[d];
    if (us_range_items(range) == UINT64_MAX) {
        us_log_add(log, "a launch must have fewer than 2^64 work-items");
        return UR_RESULT_ERROR_INVALID_WORK_ITEM_SIZE;
    }
    const us_launch_view view = {
        .range = range,
        .args = launch->args,
        .args_size = us_jit_kernel_info(launch->kernel)->args_size,
        .small_allocations = launch->small_allocations,
    };
    void *code = NULL;
    us_variants *variants = us_jit_kernel_variants(launch->kernel);
    ur_result_t result = us_variants_choose(variants, &view, log, &code);
    launch->code = code;
    launch->weight = code ? us_variants_weigh(variants, &view) : 0;
    return result;
}

bool us_cpu_is_brief(const us_cpu_launch *launch)
{
    uint64_t items = us_range_items(&launch->grid.range);
    uint64_t cost = us_saturating_product(launch->code->traits->bounded_cost, items);
    if (!cost || cost > MEASURED_BRIEF_COST || launch->cooperative)
        return false;
    return cost <= BRIEF_COST || us_variants_predict(us_jit_kernel_variants(launch->kernel),
                                                     launch->weight) <= BRIEF_NANOSECONDS;
}

static void run_box(const seat_state *seat, const us_cpu_box *box)
{
    const us_cpu_launch *launch = seat->run->launch;
    const us_cpu_hooks *hooks = seat->run->hooks;
    us_cpu_worker worker = seat->worker;
    if (hooks->before)
        hooks->before(hooks->context, seat->number, box, &worker);
    launch->code->entry(seat->args, &launch->grid, box, &worker);
    if (hooks->after)
        hooks->after(hooks->context, seat->number, box, &worker);
}

/* The largest box that starts at tile `first` and has at most `limit` tiles; returns how many. */
static uint64_t box_at(const run_state *run, uint64_t first, uint64_t limit, us_cpu_box *box)
{
    uint64_t count = 1;
    bool spans_lower = true; /* the box has the whole of each faster dimension */
    for (int d = 0; d < 3; d++) {
        uint64_t at = first % run->tiles[d];
        first /= run->tiles[d];
        uint64_t length = spans_lower ? us_min(run->tiles[d] - at, limit) : 1;
        limit /= run->tiles[d];
        spans_lower &= length == run->tiles[d];
        count *= length;
        box->begin[d] = at * run->tile[d];
        box->end[d] = at + length == run->tiles[d] ? run->extent[d] : (at + length) * run->tile[d];
    }
    return count;
}

static bool take_seat(run_state *run, unsigned number, seat_state *seat)
{
    char *space = us_workspace(run->local_bytes + (size_t)2 * US_LOCAL_MARGIN + run->scratch_bytes);
    const void *args = run->merged ? us_merged_args(run->merged, number) : run->launch->args;
    if (!space || (run->merged && !args)) {
        run->exhausted = true;
        us_outcome_fail(&run->outcome, "no memory for its local and private variables");
        return false;
    }
    *seat = (seat_state){run,
                         number,
                         args,
                         {.local = space + US_LOCAL_MARGIN,
                          .local_bytes = run->local_bytes,
                          .scratch = space + run->local_bytes + (size_t)2 * US_LOCAL_MARGIN,
                          .scratch_bytes = run->scratch_bytes,
                          .cooperative = run->launch->cooperative}};
    us_host_calls_attach(&run->outcome);
    return true;
}

static void run_tiles(void *context, unsigned number, uint64_t begin, uint64_t end)
{
    run_state *run = context;
    const us_cpu_hooks *hooks = run->hooks;
    seat_state seat;
    if (!take_seat(run, number, &seat))
        return;

    /* After a failure the other groups still run, since some may be waiting for them. */
    uint64_t modes = us_float_modes_reset();
    while (begin < end) {
        us_cpu_box box;
        if (hooks->single_groups && hooks->order)
            begin += box_at(run, hooks->order(hooks->context, begin, run->tile_count), 1, &box);
        else
            begin += box_at(run, begin, hooks->single_groups ? 1 : end - begin, &box);
        run_box(&seat, &box);
    }
    us_float_modes_restore(modes);
}

/* The same as one run of all tiles, without the divisions. */
static void run_whole(run_state *run)
{
    seat_state seat;
    if (!take_seat(run, 0, &seat))
        return;
    const us_cpu_box box = {.end = {run->extent[0], run->extent[1], run->extent[2]}};
    uint64_t modes = us_float_modes_reset();
    run_box(&seat, &box);
    us_float_modes_restore(modes);
}

static void measure(run_state *run)
{
    const us_cpu_launch *launch = run->launch;
    const us_cpu_traits *traits = launch->code->traits;
    const uint32_t *local = launch->grid.range.local_size;
    uint64_t group_items = (uint64_t)local[0] * local[1] * local[2];
    run->local_bytes =
        us_round_up(us_jit_kernel_info(launch->kernel)->local_bytes, US_LOCAL_ALIGN) +
        us_round_up(launch->dynamic_local_bytes, US_LOCAL_ALIGN);
    run->scratch_bytes = traits->scratch_fixed +
                         traits->scratch_per_item * us_round_up(group_items, SCRATCH_ITEMS_ALIGN);
    for (int d = 0; d < 3; d++)
        run->extent[d] =
            traits->flat ? launch->grid.range.global_size[d] : launch->grid.group_count[d];
}

static void cut_tiles(run_state *run)
{
    const us_cpu_launch *launch = run->launch;
    const us_cpu_traits *traits = launch->code->traits;
    bool by_group = launch->cooperative || run->hooks->single_groups;
    run->tile_count = 1;
    for (int d = 0; d < 3; d++) {
        run->tile[d] = 1;
        if (traits->flat && by_group)
            run->tile[d] = launch->grid.range.local_size[d];
        else if (traits->flat && d < 2)
            run->tile[d] = us_max(traits->unit[d], 1);
        run->tiles[d] = us_divide_up(run->extent[d], run->tile[d]);
        run->tile_count *= run->tiles[d];
    }
}

static void run_on_pool(run_state *run)
{
    const us_cpu_launch *launch = run->launch;
    us_variants *variants = us_jit_kernel_variants(launch->kernel);
    cut_tiles(run);
    uint64_t predicted = us_variants_predict(variants, launch->weight);
    const us_pool_loop loop = {
        .body = run_tiles,
        .context = run,
        .count = run->tile_count,
        .expected_nanoseconds = predicted == UINT64_MAX ? 0 : predicted + 1,
        .max_seats = run->hooks->max_threads,
        .any_order = launch->code->traits->any_order,
        .tag = launch->tag,
    };
    if (!launch->cooperative) {
        us_variants_record(variants, launch->weight, us_pool_run(&loop));
    } else if (!us_cooperate(&loop, launch->grid.variables)) {
        run->exhausted = true;
        us_outcome_fail(&run->outcome, "there are not enough threads to run all groups at once");
    }
}

static ur_result_t conclude(run_state *run, us_log *log)
{
    if (run->merged)
        us_merged_end(run->merged);
    if (run->outcome.printed)
        fflush(stdout);
    if (!run->outcome.failed)
        return UR_RESULT_SUCCESS;
    us_log_add(log, "kernel %s failed: %s", us_jit_kernel_info(run->launch->kernel)->name,
               run->outcome.cause ? run->outcome.cause : "no memory");
    free(run->outcome.cause);
    return run->exhausted ? UR_RESULT_ERROR_OUT_OF_RESOURCES : UR_RESULT_ERROR_ADAPTER_SPECIFIC;
}

ur_result_t us_cpu_run(const us_cpu_launch *launch, const us_cpu_hooks *hooks, us_log *log)
{
    static const us_cpu_hooks no_hooks;
    if (!us_range_items(&launch->grid.range))
        return UR_RESULT_SUCCESS;
    run_state run = {.launch = launch, .hooks = hooks ? hooks : &no_hooks};
    measure(&run);

    const uint64_t *merged_adds = launch->code->traits->merged_adds;
    if (merged_adds[0] | merged_adds[1]) {
        run.merged =
            us_merged_begin(launch, launch->cooperative ? US_POOL_MAX_SEATS : us_pool_seats());
        if (!run.merged) {
            run.exhausted = true;
            us_outcome_fail(&run.outcome, "an argument has been freed, or memory has run out");
            return conclude(&run, log);
        }
    }
    if (us_cpu_is_brief(launch) && !run.hooks->single_groups)
        run_whole(&run);
    else
        run_on_pool(&run);
    return conclude(&run, log);
}
