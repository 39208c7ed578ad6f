/* run.c: sets up a checked launch and its seats, and takes them down. */
#include "backends/native_cpu/pool.h"
#include "simulator/kernel/launch.h"

#include <stdlib.h>
#include <string.h>

/* The engine's frames between its call to a hook and its call to the kernel. */
enum { STACK_SLACK = 4096 };

void *us_checks_resolve(const char *name)
{
#define IMPORT(function)              \
    {                                 \
        #function, (void *)(function) \
    }
    static const struct {
        const char *name;
        void *address;
    } imports[] = {
        IMPORT(us_host_check_access),
        IMPORT(us_host_check_barrier),
        IMPORT(us_host_check_fault),
        IMPORT(us_host_check_group),
        IMPORT(us_host_check_order),
        IMPORT(us_host_check_private_fault),
        IMPORT(us_host_check_sub_group_divergence),
        IMPORT(us_host_check_use),
        IMPORT(us_host_check_views),
        IMPORT(us_host_barrier_divergence),
    };
#undef IMPORT
    for (size_t i = 0; i < US_COUNT(imports); i++)
        if (!strcmp(name, imports[i].name))
            return imports[i].address;
    return NULL;
}

static us_view view_of(const void *memory, uint64_t size)
{
    return (us_view){(uintptr_t)memory, size, size, 0};
}

static bool start_local_memory(us_seat *seat, uint64_t size)
{
    uint32_t checks = seat->launch->checks;
    us_region *local = &seat->local;
    /* The seat has its own, so that it stays in one place from box to box. */
    local->data = aligned_alloc(US_LOCAL_ALIGN, us_round_up(size + 1, US_LOCAL_ALIGN));
    local->size = size;
    local->view = view_of(local->data, size);
    local->may_race = checks & US_CHECK(KERNEL_RACE);
    seat->local_windows = US_NEW(&seat->arena, us_window *, seat->launch->window_count);
    if (checks & US_CHECK(UNINITIALIZED_READ) &&
        !(local->defined = us_shadows_create(local->data, size)))
        return false;
    return local->data && seat->local_windows &&
           us_page_table_init(&local->race_pages, &seat->arena, size);
}

static void destroy_seat(us_seat *seat)
{
    if (!seat)
        return;
    free(seat->local.data);
    us_shadows_destroy(seat->local.defined);
    us_arena_free(&seat->arena);
    free(seat);
}

static us_seat *create_seat(us_checked_launch *launch, uint64_t local_bytes)
{
    static const us_view nothing;
    size_t size =
        US_SEAT_BYTES + sizeof(us_check_context) + launch->window_count * sizeof(us_window);
    us_seat *seat = aligned_alloc(US_LINE, us_round_up(size, US_LINE));
    if (!seat)
        return NULL;
    memset(seat, 0, size);
    seat->launch = launch;
    seat->sites = launch->sites;
    seat->tags = launch->tags;
    us_bytes object = us_object_extent(launch->cpu->code->object);
    seat->private_views[2] =
        view_of(launch->cpu->args, us_jit_kernel_info(launch->cpu->kernel)->args_size);
    seat->private_views[3] = view_of(object.data, object.size);

    us_check_context *context = us_context_of(seat);
    memcpy(context->roots, launch->roots, launch->kernel->root_count * sizeof *launch->roots);
    for (unsigned i = 0; i < US_CHECK_RECENT; i++)
        context->recent[i] = &nothing;
    if ((!local_bytes || start_local_memory(seat, local_bytes)) && us_order_start_seat(seat))
        return seat;
    destroy_seat(seat);
    return NULL;
}

static void before_box(void *context, unsigned number, const us_cpu_box *box, us_cpu_worker *worker)
{
    (void)box;
    us_checked_launch *launch = context;
    us_seat *seat = launch->seats[number];
    worker->context = us_context_of(seat);
    if (seat->local.data)
        worker->local = seat->local.data;
    /* us_host_check_views finds the lower end of the stack. */
    seat->private_views[0] = view_of((char *)__builtin_frame_address(0) + STACK_SLACK, 0);
    seat->private_views[1] = view_of(worker->scratch, worker->scratch_bytes);
}

void us_host_check_group(us_check_context *context, uint64_t group, uint32_t sub_group_size)
{
    us_seat *seat = us_seat_of(context);
    us_order_start_group(seat, group, sub_group_size);
    us_close_local_windows(seat);
    us_forget_local_accesses(seat);
    if (seat->local.defined)
        us_shadows_reset(seat->local.defined);
}

static uint64_t scheduled_group(void *context, uint64_t position, uint64_t count)
{
    const us_cpu_hooks *schedule = ((us_checked_launch *)context)->schedule;
    return schedule->order(schedule->context, position, count);
}

static us_cpu_hooks hooks_for(us_checked_launch *launch)
{
    const us_cpu_hooks *schedule = launch->schedule;
    us_cpu_hooks hooks = {.context = launch, .before = before_box};
    if (schedule) {
        hooks.max_threads = schedule->max_threads;
        hooks.single_groups = schedule->single_groups;
        hooks.order = schedule->order ? scheduled_group : NULL;
    }
    /* Which release an acquire sees decides the verdict, so it must not be left to timing. But a
     * group that waits for a later one needs another thread. */
    if (launch->kernel->synchronizes && !launch->kernel->may_spin && !launch->cpu->cooperative)
        hooks.max_threads = 1;
    if (us_cpu_is_brief(launch->cpu))
        hooks.max_threads = 1; /* which saves setting up the other seats */
    return hooks;
}

static bool read_tables(us_checked_launch *launch)
{
    const us_object *object = launch->cpu->code->object;
    const uint32_t *window_count = us_object_symbol(object, US_CHECK_WINDOW_COUNT, NULL);
    launch->kernel = us_object_symbol(object, US_CHECK_KERNEL, NULL);
    launch->sites = us_object_symbol(object, US_CHECK_SITES, NULL);
    launch->text = us_object_symbol(object, US_CHECK_TEXT, NULL);
    launch->window_count = window_count ? *window_count : 0;
    return window_count && launch->kernel && launch->sites && launch->text;
}

static void count_groups(us_checked_launch *launch)
{
    const us_range *range = &launch->cpu->grid.range;
    launch->groups = launch->group_items = 1;
    for (unsigned d = 0; d < 3; d++) {
        launch->group_count[d] = range->global_size[d] / range->local_size[d];
        launch->groups *= launch->group_count[d];
        launch->group_items *= range->local_size[d];
    }
}

static unsigned count_seats(const us_checked_launch *launch, const us_cpu_hooks *hooks)
{
    if (launch->cpu->cooperative)
        return us_min(launch->groups, US_POOL_MAX_SEATS);
    return hooks->max_threads == 1 ? 1 : us_pool_seats();
}

static bool create_seats(us_checked_launch *launch, unsigned count)
{
    const us_kernel_info *info = us_jit_kernel_info(launch->cpu->kernel);
    uint64_t local_bytes =
        us_round_up(info->local_bytes, US_LOCAL_ALIGN) + launch->cpu->dynamic_local_bytes;
    for (unsigned i = 0; i < count; i++)
        if (!(launch->seats[i] = create_seat(launch, local_bytes)))
            return false;
    return true;
}

ur_result_t us_checks_run(const us_cpu_launch *cpu, uint32_t checks, const us_actor *actor,
                          const us_cpu_hooks *schedule, us_footprint *footprint, us_log *log)
{
    us_seat *seats[US_POOL_MAX_SEATS] = {0};
    us_checked_launch launch = {
        .cpu = cpu,
        .checks = checks,
        .actor = actor,
        .schedule = schedule,
        .seats = seats,
        .race_budget = US_FIRST_RACE_BUDGET,
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!read_tables(&launch)) {
        us_log_add(log, "the kernel was compiled without checks");
        return UR_RESULT_ERROR_INVALID_KERNEL;
    }
    count_groups(&launch);
    us_find_roots(&launch);
    us_cpu_hooks hooks = hooks_for(&launch);
    unsigned seat_count = count_seats(&launch, &hooks);

    ur_result_t result = UR_RESULT_SUCCESS;
    if (launch.exhausted || !us_order_start_launch(&launch) || !create_seats(&launch, seat_count))
        launch.exhausted = true;
    else
        result = us_cpu_run(cpu, &hooks, log);
    for (unsigned i = 0; i < seat_count && seats[i]; i++)
        us_end_streams(seats[i]);
    if (checks & US_CHECKS_FOOTPRINT && !us_collect_footprint(&launch, footprint))
        launch.exhausted = true;
    if (launch.exhausted && result == UR_RESULT_SUCCESS) {
        us_log_add(log, "there is too little memory to check the launch");
        result = UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (unsigned i = 0; i < seat_count; i++)
        destroy_seat(seats[i]);
    us_arena_free(&launch.arena);
    return result;
}
