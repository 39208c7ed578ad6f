#include "simulator/drivers/level_zero/kernel.h"

#include "simulator/allocation.h"
#include "simulator/drivers/level_zero/list.h"
#include "support/numbers.h"

#include <string.h>

static ze_module_handle_t module_of(ze_kernel_handle_t kernel)
{
    return (ze_module_handle_t)kernel->object.parent;
}

static ze_device_handle_t device_of(ze_kernel_handle_t kernel)
{
    return module_of(kernel)->device;
}

ze_result_t zeKernelCreate(ze_module_handle_t hModule, const ze_kernel_desc_t *desc,
                           ze_kernel_handle_t *phKernel)
{
    ZE_ENTER(hModule, ZE_MODULE);
    ZE_REQUIRE(desc && desc->pKernelName && phKernel, INVALID_NULL_POINTER);
    ZE_REQUIRE(hModule->program, INVALID_MODULE_UNLINKED);
    us_code *code = hModule->program->code;
    uint32_t index = 0;
    const char *name = NULL;
    while ((name = us_engine.code_kernel_name(code, index)) && strcmp(name, desc->pKernelName) != 0)
        index++;
    ZE_REQUIRE(name, INVALID_KERNEL_NAME);
    us_function *function = NULL;
    const us_kernel_info *info = NULL;
    US_TRY(ze_result_of(us_engine.code_function(code, index, &function, &info)));
    ze_kernel_handle_t kernel = *phKernel = ze_object_create(
        ZE_KERNEL, sizeof *kernel + info->args_size + info->param_count, &hModule->object);
    ZE_REQUIRE(kernel, OUT_OF_HOST_MEMORY);
    kernel->function = function;
    kernel->info = info;
    kernel->is_set = (bool *)kernel->args + info->args_size;
    kernel->forces_residency = desc->flags & ZE_KERNEL_FLAG_FORCE_RESIDENCY;
    for (size_t i = 0; i < 3; i++)
        kernel->group_size[i] = (uint32_t)us_max(info->required_group_size[i], 1);
    hModule->is_used = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t hKernel)
{
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    US_TRY(ze_object_destroy(&hKernel->object));
    ze_object_release(&hKernel->object);
    return ZE_RESULT_SUCCESS;
}

static uint32_t max_group_items(ze_kernel_handle_t kernel)
{
    uint32_t most = device_of(kernel)->info->max_group_items, own = kernel->info->max_group_items;
    return own && own < most ? own : most;
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t hKernel, uint32_t groupSizeX,
                                 uint32_t groupSizeY, uint32_t groupSizeZ)
{
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    const uint32_t size[] = {groupSizeX, groupSizeY, groupSizeZ};
    for (size_t i = 0; i < 3; i++) {
        uint32_t required = hKernel->info->required_group_size[i];
        ZE_REQUIRE(size[i] && size[i] <= device_of(hKernel)->info->max_group_size[i] &&
                       (!required || size[i] == required),
                   INVALID_GROUP_SIZE_DIMENSION);
    }
    ZE_REQUIRE((uint64_t)size[0] * size[1] * size[2] <= max_group_items(hKernel),
               INVALID_GROUP_SIZE_DIMENSION);
    memcpy(hKernel->group_size, size, sizeof size);
    return ZE_RESULT_SUCCESS;
}

/* The API does not pass the number of dimensions. */
static uint32_t dimensions_of(const uint64_t size[3])
{
    return size[2] > 1 ? 3 : size[1] > 1 ? 2 : 1;
}

ze_result_t zeKernelSuggestGroupSize(ze_kernel_handle_t hKernel, uint32_t globalSizeX,
                                     uint32_t globalSizeY, uint32_t globalSizeZ,
                                     uint32_t *groupSizeX, uint32_t *groupSizeY,
                                     uint32_t *groupSizeZ)
{
    ZE_ENTER(hKernel, ZE_KERNEL);
    ZE_REQUIRE(groupSizeX && groupSizeY && groupSizeZ, INVALID_NULL_POINTER);
    ZE_REQUIRE(globalSizeX && globalSizeY && globalSizeZ, INVALID_GLOBAL_WIDTH_DIMENSION);
    us_range range = {.global_size = {globalSizeX, globalSizeY, globalSizeZ}};
    range.dimensions = dimensions_of(range.global_size);
    us_engine.suggest_local_size(device_of(hKernel)->unit, hKernel->function, &range);
    *groupSizeX = range.local_size[0];
    *groupSizeY = range.local_size[1];
    *groupSizeZ = range.local_size[2];
    return ZE_RESULT_SUCCESS;
}

/* Gives each local argument its place, and returns the bytes that they take. */
static uint64_t place_local_arguments(ze_kernel_handle_t kernel)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < kernel->info->param_count; i++) {
        const us_param *param = &kernel->info->params[i];
        if (param->kind != US_PARAM_LOCAL)
            continue;
        us_local_slot *slot = (us_local_slot *)(kernel->args + param->offset);
        size = us_round_up(size, US_LOCAL_ALIGN);
        slot->offset = (uint32_t)size;
        size += slot->size;
    }
    return us_min(size, UINT32_MAX);
}

static uint32_t max_cooperative_groups(ze_kernel_handle_t kernel)
{
    const uint32_t *size = kernel->group_size;
    return us_engine.max_cooperative_groups(device_of(kernel)->unit, kernel->function,
                                            size[0] * size[1] * size[2],
                                            (uint32_t)place_local_arguments(kernel));
}

ze_result_t zeKernelSuggestMaxCooperativeGroupCount(ze_kernel_handle_t hKernel,
                                                    uint32_t *totalGroupCount)
{
    ZE_ENTER(hKernel, ZE_KERNEL);
    ZE_REQUIRE(totalGroupCount, INVALID_NULL_POINTER);
    *totalGroupCount = max_cooperative_groups(hKernel);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t hKernel, uint32_t argIndex, size_t argSize,
                                     const void *pArgValue)
{
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    ZE_REQUIRE(argIndex < hKernel->info->param_count, INVALID_KERNEL_ARGUMENT_INDEX);
    const us_param *param = &hKernel->info->params[argIndex];
    void *slot = hKernel->args + param->offset;
    if (param->kind == US_PARAM_LOCAL) {
        ZE_REQUIRE(!pArgValue && argSize <= UINT32_MAX, INVALID_KERNEL_ARGUMENT_SIZE);
        ((us_local_slot *)slot)->size = (uint32_t)argSize;
    } else if (pArgValue) {
        ZE_REQUIRE(argSize == param->size, INVALID_KERNEL_ARGUMENT_SIZE);
        memcpy(slot, pArgValue, argSize);
    } else {
        memset(slot, 0, param->size);
    }
    hKernel->is_set[argIndex] = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetGlobalOffsetExp(ze_kernel_handle_t hKernel, uint32_t offsetX,
                                       uint32_t offsetY, uint32_t offsetZ)
{
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    memcpy(hKernel->offset, (uint32_t[]){offsetX, offsetY, offsetZ}, sizeof hKernel->offset);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetIndirectAccess(ze_kernel_handle_t hKernel,
                                      ze_kernel_indirect_access_flags_t flags)
{
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    hKernel->indirect = flags;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelGetIndirectAccess(ze_kernel_handle_t hKernel,
                                      ze_kernel_indirect_access_flags_t *pFlags)
{
    ZE_ENTER(hKernel, ZE_KERNEL);
    ZE_REQUIRE(pFlags, INVALID_NULL_POINTER);
    *pFlags = hKernel->indirect;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelSetCacheConfig(ze_kernel_handle_t hKernel, ze_cache_config_flags_t flags)
{
    (void)flags; /* a preference */
    ZE_ENTER_ALONE(hKernel, ZE_KERNEL);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelGetProperties(ze_kernel_handle_t hKernel,
                                  ze_kernel_properties_t *pKernelProperties)
{
    ZE_ENTER(hKernel, ZE_KERNEL);
    ZE_REQUIRE(pKernelProperties, INVALID_NULL_POINTER);
    const us_kernel_info *info = hKernel->info;
    uint32_t lanes = info->required_sub_group_size ? info->required_sub_group_size
                                                   : device_of(hKernel)->info->sub_group_sizes[0];
    *pKernelProperties = (ze_kernel_properties_t){
        .stype = pKernelProperties->stype,
        .pNext = pKernelProperties->pNext,
        .numKernelArgs = info->param_count,
        .requiredGroupSizeX = info->required_group_size[0],
        .requiredGroupSizeY = info->required_group_size[1],
        .requiredGroupSizeZ = info->required_group_size[2],
        .requiredSubgroupSize = info->required_sub_group_size,
        .maxSubgroupSize = lanes,
        .maxNumSubgroups = (uint32_t)us_divide_up(max_group_items(hKernel), lanes),
        .localMemSize = info->local_bytes,
        .privateMemSize = (uint32_t)info->private_bytes,
    };
    ze_kernel_preferred_group_size_properties_t *preferred = ze_find_extension(
        pKernelProperties->pNext, ZE_STRUCTURE_TYPE_KERNEL_PREFERRED_GROUP_SIZE_PROPERTIES);
    if (preferred)
        preferred->preferredMultiple = lanes;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeKernelGetName(ze_kernel_handle_t hKernel, size_t *pSize, char *pName)
{
    ZE_ENTER(hKernel, ZE_KERNEL);
    const char *name = hKernel->info->name;
    return ze_answer_bytes(pSize, pName, (us_bytes){name, strlen(name) + 1});
}

static const void *pointer_at(ze_kernel_handle_t kernel, size_t offset)
{
    const void *pointer = NULL;
    memcpy((void *)&pointer, kernel->args + offset, sizeof pointer);
    return pointer;
}

static bool is_passed_directly(ze_kernel_handle_t kernel, const void *pointer)
{
    for (uint32_t i = 0; i < kernel->info->param_count; i++) {
        const us_param *param = &kernel->info->params[i];
        if (param->kind == US_PARAM_POINTER &&
            us_allocation_find((uintptr_t)pointer_at(kernel, param->offset)) ==
                us_allocation_find((uintptr_t)pointer))
            return true;
    }
    return false;
}

/* A driver makes resident what the pointer arguments name, but cannot see into a struct. */
static ze_result_t check_residency(ze_kernel_handle_t kernel, uint32_t index)
{
    const us_param *param = &kernel->info->params[index];
    if (param->size <= sizeof(void *) || kernel->forces_residency)
        return ZE_RESULT_SUCCESS;
    for (size_t at = 0; at + sizeof(void *) <= param->size; at += sizeof(void *)) {
        const void *pointer = pointer_at(kernel, param->offset + at);
        if (ze_residency_needed(device_of(kernel), pointer) & ~kernel->indirect &&
            !is_passed_directly(kernel, pointer))
            return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT,
                             "call zeKernelSetIndirectAccess or zeContextMakeMemoryResident",
                             "argument %u holds a pointer to memory that is not resident", index);
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t check_arguments(ze_kernel_handle_t kernel, bool *writes_for_host)
{
    for (uint32_t i = 0; i < kernel->info->param_count; i++) {
        const us_param *param = &kernel->info->params[i];
        if (!kernel->is_set[i])
            return ze_misuse(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX,
                             "call zeKernelSetArgumentValue for each",
                             "argument %u of the kernel has no value", i);
        if (param->kind == US_PARAM_POINTER)
            *writes_for_host |= ze_is_host_readable(pointer_at(kernel, param->offset));
        else if (param->kind == US_PARAM_VALUE)
            US_TRY(check_residency(kernel, i));
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t check_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel)
{
    US_TRY(ze_check_handle(kernel, ZE_KERNEL));
    if (kernel->object.callers)
        return ze_refuse_overlap(&kernel->object);
    US_TRY(ze_check_same_context(&list->object, &kernel->object));
    ze_device_handle_t device = list->sequence.device;
    if (device_of(kernel) != device && device_of(kernel) != device->parent)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "create a module for each device",
                         "the kernel's module was created for another device");
    if (list->sequence.ordinal != ZE_COMPUTE_GROUP)
        return ze_misuse(ZE_RESULT_ERROR_INVALID_COMMAND_LIST_TYPE,
                         "pick a queue group that has the COMPUTE flag",
                         "a kernel is launched on a copy engine");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t append_launch(ze_command_list_handle_t list, const ze_group_count_t *groups,
                                 bool cooperative, ze_command command)
{
    ze_kernel_handle_t kernel = command.kernel;
    US_TRY(check_launch(list, kernel));
    ZE_REQUIRE(groups, INVALID_NULL_POINTER);
    US_TRY(check_arguments(kernel, &command.writes_for_host));
    us_launch launch = {.instance = module_of(kernel)->program->instance,
                        .function = kernel->function,
                        .cooperative = cooperative,
                        .args = kernel->args,
                        .dynamic_local_bytes = (uint32_t)place_local_arguments(kernel)};
    const uint64_t counts[] = {groups->groupCountX, groups->groupCountY, groups->groupCountZ};
    for (size_t i = 0; i < 3; i++) {
        launch.range.global_size[i] = counts[i] * kernel->group_size[i];
        launch.range.global_offset[i] = kernel->offset[i];
        launch.range.local_size[i] = kernel->group_size[i];
    }
    launch.range.dimensions = dimensions_of(launch.range.global_size);
    unsigned __int128 group_count = (unsigned __int128)counts[0] * counts[1] * counts[2];
    ZE_REQUIRE(group_count <= (cooperative ? max_cooperative_groups(kernel) : UINT64_C(1) << 47),
               INVALID_ARGUMENT);
    if (group_count)
        command.work = (us_work){
            .kind = US_WORK_LAUNCH, .launch = launch, .command = UR_COMMAND_KERNEL_LAUNCH};
    return ze_list_append(list, command);
}

#define APPEND_LAUNCH(function, cooperative)                                                      \
    ze_result_t function(ze_command_list_handle_t hCommandList, ze_kernel_handle_t hKernel,       \
                         const ze_group_count_t *pLaunchFuncArgs, ze_event_handle_t hSignalEvent, \
                         uint32_t numWaitEvents, ze_event_handle_t *phWaitEvents)                 \
    {                                                                                             \
        ZE_ENTER_ALONE(hCommandList, ZE_LIST);                                                    \
        return append_launch(hCommandList, pLaunchFuncArgs, cooperative,                          \
                             (ze_command){.kernel = hKernel,                                      \
                                          .signal = hSignalEvent,                                 \
                                          .waits = phWaitEvents,                                  \
                                          .wait_count = numWaitEvents});                          \
    }
APPEND_LAUNCH(zeCommandListAppendLaunchKernel, false)
APPEND_LAUNCH(zeCommandListAppendLaunchCooperativeKernel, true)
