#include "simulator/run/launch.h"

#include "backends/native_cpu/pool.h"
#include "simulator/hazard/plain_memory.h"
#include "simulator/kernel/checks.h"
#include "simulator/memory/memory.h"
#include "simulator/run/program.h"
#include "simulator/state.h"
#include "support/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SUGGESTED_GROUP_ITEMS = 256 };

static _Atomic unsigned compiling;

bool us_launch_is_compiling(void)
{
    return compiling > 0;
}

const char *us_launch_find_text(const char *address)
{
    static const char stand_in[] = "(invalid)";
    const us_allocation *allocation = us_allocation_find((uintptr_t)address);
    if (!allocation) {
        us_box first_byte = {.offset = (uintptr_t)address, .extent = {1, 1, 1}};
        return !address || us_plain_memory_is_mapped(&first_byte) ? address : stand_in;
    }
    if (!us_allocation_holds(allocation, (uintptr_t)address, 1))
        return stand_in;
    return (const char *)allocation->alias + ((uintptr_t)address - allocation->base);
}

void us_sim_suggest_local_size(us_unit *unit, us_function *function, us_range *range)
{
    const us_unit_info *device = &unit->info;
    us_cpu_suggest_local_size(
        function->info, (uint32_t)us_min(device->max_group_items, SUGGESTED_GROUP_ITEMS), range);
    for (size_t i = 0; i < 3 && !function->info->required_group_size[0]; i++)
        while (range->local_size[i] > 1 && (range->local_size[i] > device->max_group_size[i] ||
                                            range->global_size[i] % range->local_size[i]))
            range->local_size[i]--;
}

static uint64_t local_bytes(const us_kernel_info *kernel, uint32_t dynamic_bytes)
{
    return dynamic_bytes ? us_round_up(kernel->local_bytes, US_LOCAL_ALIGN) + dynamic_bytes
                         : kernel->local_bytes;
}

uint32_t us_sim_max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                       uint32_t dynamic_local_bytes)
{
    if (group_items > unit->info.max_group_items ||
        local_bytes(function->info, dynamic_local_bytes) > unit->info.local_bytes)
        return 0;
    return (uint32_t)us_min(unit->info.compute_units, US_POOL_MAX_SEATS);
}

static const char *missing_feature(const us_unit_info *device, const us_kernel_info *kernel)
{
    if ((kernel->needs & US_NEEDS_FP64) && !device->fp64)
        return "double precision (fp64)";
    if ((kernel->needs & US_NEEDS_FP16) && !device->fp16)
        return "half precision (fp16)";
    if ((kernel->needs & US_NEEDS_ATOMIC64) && !device->atomic64)
        return "64-bit atomics";
    bool has_size = !kernel->required_sub_group_size;
    for (size_t i = 0; i < US_COUNT(device->sub_group_sizes); i++)
        has_size |= device->sub_group_sizes[i] == kernel->required_sub_group_size;
    return has_size ? NULL : "the sub-group size that it requires";
}

static ur_result_t check_limits(const us_unit *unit, const us_launch *launch)
{
    const us_unit_info *device = &unit->info;
    const us_kernel_info *kernel = launch->function->info;
    const uint32_t *size = launch->range.local_size;
    const char *missing = missing_feature(device, kernel);
    if (missing)
        return us_sim.host.fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, 0,
                                "kernel %s cannot run: device %u lacks %s", kernel->name,
                                unit->index, missing);
    uint64_t local = local_bytes(kernel, launch->dynamic_local_bytes);
    if (local > device->local_bytes)
        return us_sim.host.fail(UR_RESULT_ERROR_OUT_OF_RESOURCES, 0,
                                "kernel %s needs %" PRIu64
                                " bytes of local memory, and device %u has %u",
                                kernel->name, local, unit->index, device->local_bytes);
    if (size[0] > device->max_group_size[0] || size[1] > device->max_group_size[1] ||
        size[2] > device->max_group_size[2] ||
        (uint64_t)size[0] * size[1] * size[2] > device->max_group_items)
        return us_sim.host.fail(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE, 0,
                                "a work-group of %u x %u x %u is too large for device %u", size[0],
                                size[1], size[2], unit->index);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_launch_prepare(us_unit *unit, const us_launch *launch, us_command *command)
{
    ur_result_t result = check_limits(unit, launch);
    if (result != UR_RESULT_SUCCESS)
        return result;
    size_t args_size = launch->function->info->args_size;
    us_sim_task *task = command->task = calloc(1, sizeof *task + args_size);
    if (!task)
        return us_sim_out_of_memory();
    command->actor.what = "kernel";
    command->actor.kernel = launch->function->name;
    task->kind = US_WORK_LAUNCH;
    task->data_size = args_size;
    if (args_size)
        memcpy(task->data, launch->args, args_size);
    const us_allocation *variables = launch->instance->variables;
    task->launch = (us_cpu_launch){
        .grid = {.range = launch->range, .variables = variables ? (void *)variables->base : NULL},
        .args = task->data,
        .dynamic_local_bytes = launch->dynamic_local_bytes,
        .local_size_is_free = launch->local_size_is_free,
        .cooperative = launch->cooperative,
        .small_allocations = us_sim_memory_is_small(),
    };
    us_log log = {0};
    compiling++;
    result = us_function_kernel(launch->function, unit, &log, &task->launch.kernel);
    if (result == UR_RESULT_SUCCESS)
        result = us_cpu_prepare(&task->launch, &log);
    compiling--;
    return us_core_report(result, &log);
}

/* A Feistel network on the smallest even number of bits that holds `count`. Applied until the
 * result is in range, it permutes [0, count) with no table. */
static uint64_t shuffle(void *context, uint64_t position, uint64_t count)
{
    const us_actor *actor = context;
    unsigned half = (65 - (unsigned)__builtin_clzll(count)) / 2;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    do {
        for (uint64_t round = 0; round < 4; round++) {
            uint64_t low = position & mask;
            uint64_t noise = us_seeded((actor->number << 34) ^ (round << 32) ^ low);
            position = low << half | (((position >> half) ^ noise) & mask);
        }
    } while (position >= count);
    return position;
}

ur_result_t us_launch_run(us_command *command, us_log *cause)
{
    us_sim_task *task = command->task;
    us_cpu_hooks shuffled = {
        .context = &command->actor, .max_threads = 1, .single_groups = true, .order = shuffle};
    const us_cpu_hooks *schedule =
        us_sim.settings.seed && !task->launch.cooperative ? &shuffled : NULL;
    if (!us_kernel_checks())
        return us_cpu_run(&task->launch, schedule, cause);
    return us_checks_run(&task->launch, us_kernel_checks(), &command->actor, schedule,
                         &task->footprint, cause);
}
