#include "backends/level_zero/kernel.h"

#include "support/numbers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* It remembers what the handle was last given, and sets only what changes. */
struct us_ze_kernel {
    ze_kernel_handle_t handle;
    pthread_mutex_t lock;
    bool is_exposed; /* the program may set things too */
    bool has_args;
    uint32_t group_size[3], offset[3];
    uint32_t suggested_for[3], suggested[3];
    uint8_t *args;
};

void us_ze_kernel_destroy(us_ze_kernel *kernel)
{
    if (!kernel)
        return;
    if (kernel->handle)
        ze.KernelDestroy(kernel->handle);
    pthread_mutex_destroy(&kernel->lock);
    free(kernel->args);
    free(kernel);
}

/* With the code's lock held. A kernel may follow any pointer to USM that it finds in memory. */
static ur_result_t create_kernel(us_instance *instance, const us_function *function)
{
    if (instance->kernels[function->index])
        return UR_RESULT_SUCCESS;
    us_ze_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return us_core_no_memory("a kernel");
    pthread_mutex_init(&kernel->lock, NULL);
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = function->name};
    ur_result_t result = ZE(KernelCreate, instance->module, &desc, &kernel->handle);
    if (result == UR_RESULT_SUCCESS)
        result = ZE(KernelSetIndirectAccess, kernel->handle,
                    ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE |
                        ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED);
    if (result == UR_RESULT_SUCCESS)
        instance->kernels[function->index] = kernel;
    else
        us_ze_kernel_destroy(kernel);
    return result;
}

static ur_result_t find_kernel(us_instance *instance, const us_function *function,
                               us_ze_kernel **out)
{
    if ((*out = instance->kernels[function->index]))
        return UR_RESULT_SUCCESS;
    pthread_mutex_lock(&instance->code->lock);
    ur_result_t result = create_kernel(instance, function);
    pthread_mutex_unlock(&instance->code->lock);
    *out = instance->kernels[function->index];
    return result;
}

/* Where only their number is known, the parameters get equal shares of the block. */
static ur_result_t share_out_slots(us_function *function, uint32_t count)
{
    uint32_t size = US_ARGS_LIMIT / (uint32_t)us_max(count, 1) / US_ARGS_ALIGN * US_ARGS_ALIGN;
    if (size < sizeof(us_sized_slot) + sizeof(void *))
        return us_core->fail(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, 0,
                             "kernel %s has too many parameters: %u", function->name, count);
    if (!(function->own_params = calloc(count + 1, sizeof(us_param))))
        return us_core_no_memory("a kernel");
    for (uint32_t i = 0; i < count; i++)
        function->own_params[i] = (us_param){i * size, size, US_PARAM_SIZED};
    function->info = (us_kernel_info){.name = function->name,
                                      .params = function->own_params,
                                      .param_count = count,
                                      .args_size = count * size};
    return UR_RESULT_SUCCESS;
}

/* `indexed` is NULL if the index has no such kernel, or knows less than the driver. */
static ur_result_t describe(us_function *function, const us_kernel_info *indexed)
{
    us_instance *first = function->code->first;
    US_TRY(create_kernel(first, function));
    ze_kernel_properties_t kernel = {.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    US_TRY(ZE(KernelGetProperties, first->kernels[function->index]->handle, &kernel));
    us_kernel_info *info = &function->info;
    if (indexed)
        *info = *indexed;
    else
        US_TRY(share_out_slots(function, kernel.numKernelArgs));
    info->local_bytes = kernel.localMemSize;
    info->private_bytes = kernel.privateMemSize;
    info->required_group_size[0] = kernel.requiredGroupSizeX;
    info->required_group_size[1] = kernel.requiredGroupSizeY;
    info->required_group_size[2] = kernel.requiredGroupSizeZ;
    info->required_sub_group_size = kernel.requiredSubgroupSize;
    info->sub_group_size = kernel.maxSubgroupSize;
    uint32_t most = kernel.maxNumSubgroups * kernel.maxSubgroupSize;
    if (most &&
        most < (info->max_group_items ? info->max_group_items : first->unit->info.max_group_items))
        info->max_group_items = most;
    function->is_described = true;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_ze_code_function(us_code *code, uint32_t index, us_function **function,
                                const us_kernel_info **info)
{
    const us_kernel_info *indexed = NULL;
    us_log log = {0};
    ur_result_t refusal =
        code->index ? us_module_kernel(code->index, index, &log, &indexed) : UR_RESULT_SUCCESS;
    *function = &code->functions[index];
    *info = &(*function)->info;
    pthread_mutex_lock(&code->lock);
    ur_result_t result =
        (*function)->is_described ? UR_RESULT_SUCCESS : describe(*function, indexed);
    pthread_mutex_unlock(&code->lock);
    /* Where both refuse the kernel, the index says why. */
    if (result != UR_RESULT_SUCCESS && refusal != UR_RESULT_SUCCESS && log.text)
        result = us_core->fail(refusal, 0, "%s", us_log_message(&log));
    us_log_free(&log);
    return result;
}

/* The driver takes 32-bit sizes, and a divisor of a divisor is as good. */
static uint32_t narrow(uint64_t size)
{
    uint64_t divisor = size <= UINT32_MAX ? size : 1024;
    while (size % divisor)
        divisor--;
    return (uint32_t)divisor;
}

void us_ze_suggest_local_size(us_unit *unit, us_function *function, us_range *range)
{
    (void)unit;
    us_ze_kernel *kernel = function->code->first->kernels[function->index];
    const uint32_t size[] = {narrow(range->global_size[0]), narrow(range->global_size[1]),
                             narrow(range->global_size[2])};
    uint32_t *local = kernel->suggested;
    pthread_mutex_lock(&kernel->lock);
    if (memcmp(size, kernel->suggested_for, sizeof size) != 0 &&
        ze.KernelSuggestGroupSize(kernel->handle, size[0], size[1], size[2], &local[0], &local[1],
                                  &local[2]) != ZE_RESULT_SUCCESS)
        local[0] = local[1] = local[2] = 1;
    memcpy(kernel->suggested_for, size, sizeof size);
    memcpy(range->local_size, local, sizeof range->local_size);
    pthread_mutex_unlock(&kernel->lock);
}

static ur_result_t set_group_size(us_ze_kernel *kernel, const uint32_t size[3])
{
    if (!kernel->is_exposed && memcmp(size, kernel->group_size, sizeof kernel->group_size) == 0)
        return UR_RESULT_SUCCESS;
    kernel->group_size[0] = 0; /* a call that fails may still change it */
    US_TRY(ZE(KernelSetGroupSize, kernel->handle, size[0], size[1], size[2]));
    memcpy(kernel->group_size, size, sizeof kernel->group_size);
    return UR_RESULT_SUCCESS;
}

uint32_t us_ze_max_cooperative_groups(us_unit *unit, us_function *function, uint32_t group_items,
                                      uint32_t dynamic_local_bytes)
{
    (void)dynamic_local_bytes; /* the driver goes by the local arguments of the last launch */
    us_ze_kernel *kernel = function->code->first->kernels[function->index];
    const uint32_t *required = function->info.required_group_size;
    uint32_t count = 0;
    pthread_mutex_lock(&kernel->lock);
    if (unit->groups[US_ZE_COMPUTE].cooperative &&
        set_group_size(kernel, *required ? required : (uint32_t[]){group_items, 1, 1}) ==
            UR_RESULT_SUCCESS)
        ze.KernelSuggestMaxCooperativeGroupCount(kernel->handle, &count);
    pthread_mutex_unlock(&kernel->lock);
    return count;
}

static ur_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, const us_param *param,
                                const uint8_t *slot)
{
    us_bytes value = {slot, param->size};
    if (param->kind == US_PARAM_LOCAL) {
        value = (us_bytes){NULL, ((const us_local_slot *)slot)->size};
    } else if (param->kind == US_PARAM_POINTER && !*(const void *const *)slot) {
        value.data = NULL; /* the only way to say null that the specification names */
    } else if (param->kind == US_PARAM_SIZED) {
        const us_sized_slot *sized = (const us_sized_slot *)slot;
        value = (us_bytes){sized->is_local ? NULL : sized + 1, sized->size};
    }
    return ZE(KernelSetArgumentValue, kernel, index, value.size, value.data);
}

/* A driver notes which allocation a pointer names, and another may have its address by now. So
 * pointers are always set. */
static ur_result_t set_arguments(us_ze_kernel *kernel, const us_kernel_info *info,
                                 const uint8_t *args)
{
    if (!kernel->args && !(kernel->args = malloc(info->args_size + 1)))
        return us_core_no_memory("a kernel");
    bool is_known = kernel->has_args && !kernel->is_exposed;
    kernel->has_args = false;
    for (uint32_t i = 0; i < info->param_count; i++) {
        const us_param *param = &info->params[i];
        const uint8_t *slot = args + param->offset;
        if (param->kind == US_PARAM_VALUE || param->kind == US_PARAM_LOCAL) {
            if (is_known && memcmp(slot, kernel->args + param->offset, param->size) == 0)
                continue;
            memcpy(kernel->args + param->offset, slot, param->size);
        }
        US_TRY(set_argument(kernel->handle, i, param, slot));
    }
    kernel->has_args = true;
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_offset(us_ze_kernel *kernel, const uint64_t wide[3])
{
    const uint32_t offset[] = {(uint32_t)wide[0], (uint32_t)wide[1], (uint32_t)wide[2]};
    if ((wide[0] | wide[1] | wide[2]) > (us_ze.has_global_offset ? UINT32_MAX : 0))
        return us_core->fail(UR_RESULT_ERROR_INVALID_VALUE, 0, "the driver takes %s",
                             us_ze.has_global_offset ? "global offsets of 32 bits only"
                                                     : "no global offsets");
    bool is_known = !kernel->is_exposed || !us_ze.has_global_offset;
    if (is_known && memcmp(offset, kernel->offset, sizeof offset) == 0)
        return UR_RESULT_SUCCESS;
    US_TRY(ZE(KernelSetGlobalOffsetExp, kernel->handle, offset[0], offset[1], offset[2]));
    memcpy(kernel->offset, offset, sizeof offset);
    return UR_RESULT_SUCCESS;
}

static ur_result_t launch_locked(ze_command_list_handle_t list, us_ze_kernel *kernel,
                                 const us_launch *launch, const ze_group_count_t *groups,
                                 us_ze_events events)
{
    US_TRY(set_group_size(kernel, launch->range.local_size));
    US_TRY(set_offset(kernel, launch->range.global_offset));
    US_TRY(set_arguments(kernel, &launch->function->info, launch->args));
    if (launch->cooperative)
        return ZE(CommandListAppendLaunchCooperativeKernel, list, kernel->handle, groups,
                  events.signal, events.wait_count, events.waits);
    return ZE(CommandListAppendLaunchKernel, list, kernel->handle, groups, events.signal,
              events.wait_count, events.waits);
}

ur_result_t us_ze_append_launch(ze_command_list_handle_t list, const us_unit *unit,
                                const us_launch *launch, us_ze_events events)
{
    uint32_t counts[3];
    for (size_t i = 0; i < 3; i++) {
        uint64_t count = launch->range.global_size[i] / launch->range.local_size[i];
        if (count > unit->max_group_count[i])
            return us_core->fail(UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE, 0,
                                 "%" PRIu64 " work-groups in dimension %zu exceed the %u of %s",
                                 count, i, unit->max_group_count[i], unit->info.name);
        counts[i] = (uint32_t)count;
    }
    us_ze_kernel *kernel = NULL;
    US_TRY(find_kernel(launch->instance, launch->function, &kernel));
    pthread_mutex_lock(&kernel->lock);
    ur_result_t result = launch_locked(
        list, kernel, launch, &(ze_group_count_t){counts[0], counts[1], counts[2]}, events);
    pthread_mutex_unlock(&kernel->lock);
    return result;
}

ur_result_t us_ze_kernel_expose(us_instance *instance, us_function *function,
                                ur_native_handle_t *out)
{
    us_ze_kernel *kernel = NULL;
    US_TRY(find_kernel(instance, function, &kernel));
    pthread_mutex_lock(&kernel->lock);
    kernel->is_exposed = true;
    pthread_mutex_unlock(&kernel->lock);
    *out = (ur_native_handle_t)kernel->handle;
    return UR_RESULT_SUCCESS;
}

/* Only its name is used: launches go through a handle of our own, which needs no other lock. */
ur_result_t us_ze_kernel_adopt(us_code *code, ur_native_handle_t native, bool owned,
                               uint32_t *index)
{
    ze_kernel_handle_t handle = (ze_kernel_handle_t)native;
    size_t size = 0;
    US_TRY(ZE(KernelGetName, handle, &size, NULL));
    char *name = calloc(1, size + 1);
    if (!name)
        return us_core_no_memory("a kernel");
    ur_result_t result = ZE(KernelGetName, handle, &size, name);
    for (*index = 0; *index < code->function_count; ++*index)
        if (strcmp(code->functions[*index].name, name) == 0)
            break;
    if (result == UR_RESULT_SUCCESS && *index == code->function_count)
        result = us_core->fail(UR_RESULT_ERROR_INVALID_KERNEL_NAME, 0,
                               "the program has no kernel %s", name);
    free(name);
    US_TRY(result);
    return owned ? us_ze_code_own_kernel(code, handle) : UR_RESULT_SUCCESS;
}
