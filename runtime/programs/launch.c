#include "runtime/programs/launch.h"

#include "runtime/entry_points.h"
#include "support/numbers.h"

#include <inttypes.h>

ur_result_t us_check_dimensions(uint32_t dimensions)
{
    if (dimensions >= 1 && dimensions <= 3)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_WORK_DIMENSION,
                   "a range has 1, 2 or 3 dimensions, not %u", dimensions);
}

static ur_result_t read_global(const us_launch_shape *shape, us_range *range, uint64_t *items)
{
    US_TRY(us_check_dimensions(shape->dimensions));
    *range = (us_range){{1, 1, 1}, {0, 0, 0}, {1, 1, 1}, shape->dimensions};
    *items = 1;
    bool overflows = false;
    for (uint32_t i = 0; i < shape->dimensions; i++) {
        range->global_size[i] = shape->global[i];
        range->global_offset[i] = shape->offset ? shape->offset[i] : 0;
        overflows |= __builtin_mul_overflow(*items, shape->global[i], items);
        overflows |= range->global_offset[i] > UINT64_MAX - range->global_size[i];
    }
    if (overflows || *items > INT64_MAX)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "the range is too large for 64-bit ids");
    return UR_RESULT_SUCCESS;
}

static ur_result_t accept_local(ur_kernel_handle_t kernel, const us_kernel_info *info,
                                const us_unit_info *unit, const size_t local[3], us_range *range)
{
    const uint32_t *required = kernel->required_group_size;
    uint64_t most = us_kernel_max_group_items(info, unit), items = 1;
    for (int i = 0; i < 3; i++) {
        if (*required && local[i] != required[i])
            return us_fail(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                           "%s requires work-groups of %u x %u x %u", info->name, required[0],
                           required[1], required[2]);
        if (!local[i] || range->global_size[i] % local[i])
            return us_fail(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                           "the work-group size %zu does not divide the global size %" PRIu64
                           " in dimension %d",
                           local[i], range->global_size[i], i);
        if (local[i] > most || (items *= local[i]) > most)
            return us_fail(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                           "work-groups of %zu x %zu x %zu exceed the %" PRIu64
                           " work-items that %s can have on %s",
                           local[0], local[1], local[2], most, info->name, unit->name);
        if (local[i] > unit->max_group_size[i])
            return us_fail(UR_RESULT_ERROR_INVALID_WORK_ITEM_SIZE,
                           "the work-group size %zu in dimension %d exceeds the %u of %s", local[i],
                           i, unit->max_group_size[i], unit->name);
        range->local_size[i] = (uint32_t)local[i];
    }
    return UR_RESULT_SUCCESS;
}

static ur_result_t choose_local(ur_kernel_handle_t kernel, const us_binding *binding,
                                ur_device_handle_t device, const size_t *given, us_launch *launch)
{
    const uint32_t *required = kernel->required_group_size;
    launch->local_size_is_free = !given && !*required;
    if (launch->local_size_is_free) {
        us_driver.suggest_local_size(device->unit, binding->function, &launch->range);
        return UR_RESULT_SUCCESS;
    }
    size_t local[3] = {1, 1, 1};
    for (uint32_t i = 0; i < (given ? launch->range.dimensions : 3); i++)
        local[i] = given ? given[i] : required[i];
    return accept_local(kernel, binding->info, device->info, local, &launch->range);
}

static ur_result_t check_local_memory(const us_kernel_info *info, const us_unit_info *unit,
                                      uint64_t dynamic_bytes)
{
    uint64_t bytes = info->local_bytes;
    if (dynamic_bytes)
        bytes = us_round_up(bytes, US_LOCAL_ALIGN) + dynamic_bytes;
    if (bytes <= unit->local_bytes)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES,
                   "%s needs %" PRIu64 " bytes of local memory, and %s has %u", info->name, bytes,
                   unit->name, unit->local_bytes);
}

static ur_result_t check_cooperation(ur_device_handle_t device, const us_launch *launch,
                                     uint64_t items)
{
    const uint32_t *local = launch->range.local_size;
    uint32_t group_items = local[0] * local[1] * local[2];
    uint32_t most = us_driver.max_cooperative_groups(device->unit, launch->function, group_items,
                                                     launch->dynamic_local_bytes);
    if (items / group_items <= most)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_OUT_OF_RESOURCES,
                   "%s can run %u such work-groups at the same time, not %" PRIu64,
                   device->info->name, most, items / group_items);
}

ur_result_t us_describe_launch(us_site site, ur_kernel_handle_t kernel,
                               const us_arguments *arguments, const us_launch_shape *shape,
                               us_launch_room room, us_operation *out)
{
    US_TRY(us_context_match(site.context, kernel->program->context, "kernel"));
    ur_device_handle_t device = site.context->homes[site.home].device;
    us_operation_init(out, UR_COMMAND_KERNEL_LAUNCH);
    out->accesses = room.accesses;
    us_launch *launch = &out->command.work.launch;
    uint64_t items, local_bytes = 0;
    const us_binding *binding;
    US_TRY(read_global(shape, &launch->range, &items));
    US_TRY(us_kernel_bind(kernel, site.home, &binding));
    if (!items)
        return UR_RESULT_SUCCESS;
    const uint64_t *offset = launch->range.global_offset;
    if (binding->info->refuses_offset && (offset[0] | offset[1] | offset[2]))
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE,
                       "a global offset needs the entry %s_with_offset", binding->info->name);
    US_TRY(choose_local(kernel, binding, device, shape->local, launch));
    US_TRY(us_arguments_place(arguments, site, room.block, &local_bytes, out));
    local_bytes = us_max(local_bytes, us_min(shape->extra_local_bytes, UINT32_MAX));
    US_TRY(check_local_memory(binding->info, device->info, local_bytes));

    out->command.work.kind = US_WORK_LAUNCH;
    out->command.args_size = binding->info->args_size;
    launch->instance = binding->instance;
    launch->function = binding->function;
    launch->args = room.block;
    launch->dynamic_local_bytes = (uint32_t)local_bytes;
    launch->cooperative = shape->cooperative;
    return shape->cooperative ? check_cooperation(device, launch, items) : UR_RESULT_SUCCESS;
}

static ur_result_t read_property(const ur_kernel_launch_property_t *property,
                                 us_launch_shape *shape)
{
    switch (property->id) {
    case UR_KERNEL_LAUNCH_PROPERTY_ID_IGNORE:
    case UR_KERNEL_LAUNCH_PROPERTY_ID_OPPORTUNISTIC_QUEUE_SERIALIZE: return UR_RESULT_SUCCESS;
    case UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE:
        shape->cooperative = property->value.cooperative;
        return UR_RESULT_SUCCESS;
    case UR_KERNEL_LAUNCH_PROPERTY_ID_WORK_GROUP_MEMORY:
        shape->extra_local_bytes = property->value.workgroup_mem_size;
        return UR_RESULT_SUCCESS;
    case UR_KERNEL_LAUNCH_PROPERTY_ID_CLUSTER_DIMENSION:
        return us_fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "clusters are not supported");
    default:
        return us_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no launch property %u",
                       property->id);
    }
}

ur_result_t us_urEnqueueKernelLaunch(ur_queue_handle_t queue, ur_kernel_handle_t kernel,
                                     uint32_t dimensions, const size_t *offset,
                                     const size_t *global, const size_t *local,
                                     uint32_t property_count,
                                     const ur_kernel_launch_property_t *properties,
                                     uint32_t wait_count, const ur_event_handle_t *waits,
                                     ur_event_handle_t *out)
{
    us_launch_shape shape = {dimensions, offset, global, local, false, 0};
    for (uint32_t i = 0; i < property_count; i++)
        US_TRY(read_property(&properties[i], &shape));
    _Alignas(US_ARGS_ALIGN) unsigned char block[US_ARGS_LIMIT];
    us_access accesses[US_ARGS_LIMIT / sizeof(void *)];
    us_operation operation;
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = us_describe_launch(us_site_of(queue), kernel, &kernel->arguments, &shape,
                                            (us_launch_room){block, accesses}, &operation);
    pthread_mutex_unlock(&kernel->lock);
    US_TRY(result);
    return us_enqueue(queue, &operation, (us_waits){wait_count, waits}, out);
}

ur_result_t us_urKernelGetSuggestedLocalWorkSize(ur_kernel_handle_t kernel, ur_queue_handle_t queue,
                                                 uint32_t dimensions, const size_t *offset,
                                                 const size_t *global, size_t *local)
{
    us_launch launch;
    uint64_t items;
    const us_binding *binding;
    US_TRY(read_global(
        &(us_launch_shape){.dimensions = dimensions, .offset = offset, .global = global},
        &launch.range, &items));
    US_TRY(us_kernel_bind_to(kernel, queue->device, &binding));
    if (items)
        US_TRY(choose_local(kernel, binding, queue->device, NULL, &launch));
    for (uint32_t i = 0; i < dimensions; i++)
        local[i] = launch.range.local_size[i];
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urKernelSuggestMaxCooperativeGroupCount(ur_kernel_handle_t kernel,
                                                       ur_device_handle_t device,
                                                       uint32_t dimensions, const size_t *local,
                                                       size_t local_bytes, uint32_t *count)
{
    US_TRY(us_check_dimensions(dimensions));
    const us_binding *binding;
    US_TRY(us_kernel_bind_to(kernel, device, &binding));
    uint64_t items = 1;
    for (uint32_t i = 0; i < dimensions; i++)
        items *= us_min(local[i], 1 << 20);
    *count = 0;
    if (items && items <= us_kernel_max_group_items(binding->info, device->info) &&
        local_bytes <= device->info->local_bytes)
        *count = us_driver.max_cooperative_groups(device->unit, binding->function, (uint32_t)items,
                                                  (uint32_t)local_bytes);
    return UR_RESULT_SUCCESS;
}
