/* kernel_info.c: what can be asked of a kernel. */
#include "runtime/entry_points.h"
#include "runtime/programs/kernel.h"
#include "runtime/query.h"
#include "support/numbers.h"

#include <stdio.h>

static ur_result_t answer_attributes(us_query query, ur_kernel_handle_t kernel)
{
    char text[128] = "";
    const uint32_t *size = kernel->required_group_size;
    int length = 0;
    if (*size)
        length = snprintf(text, sizeof text, "reqd_work_group_size(%u,%u,%u)", size[0], size[1],
                          size[2]);
    if (kernel->info->required_sub_group_size)
        snprintf(text + length, sizeof text - (size_t)length, "%sintel_reqd_sub_group_size(%u)",
                 length ? " " : "", kernel->info->required_sub_group_size);
    return us_answer_text(query, text);
}

ur_result_t us_urKernelGetInfo(ur_kernel_handle_t kernel, ur_kernel_info_t property,
                               size_t capacity, void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_KERNEL_INFO_FUNCTION_NAME: return us_answer_text(query, kernel->info->name);
    case UR_KERNEL_INFO_NUM_ARGS: return us_answer_u32(query, kernel->info->param_count);
    case UR_KERNEL_INFO_REFERENCE_COUNT: return us_answer_references(query, &kernel->object);
    case UR_KERNEL_INFO_CONTEXT: return us_answer_pointer(query, kernel->program->context);
    case UR_KERNEL_INFO_PROGRAM: return us_answer_pointer(query, kernel->program);
    case UR_KERNEL_INFO_ATTRIBUTES: return answer_attributes(query, kernel);
    default: return us_no_answer(property);
    }
}

static uint32_t sub_group_size(ur_kernel_handle_t kernel, ur_device_handle_t device)
{
    uint32_t required = kernel->info->required_sub_group_size;
    if (required)
        return required;
    return kernel->info->sub_group_size ? kernel->info->sub_group_size
                                        : device->info->sub_group_sizes[0];
}

static ur_result_t answer_local_bytes(us_query query, ur_kernel_handle_t kernel)
{
    pthread_mutex_lock(&kernel->lock);
    uint64_t bytes = kernel->info->local_bytes + us_arguments_local_bytes(&kernel->arguments);
    pthread_mutex_unlock(&kernel->lock);
    return us_answer_u64(query, bytes);
}

ur_result_t us_urKernelGetGroupInfo(ur_kernel_handle_t kernel, ur_device_handle_t device,
                                    ur_kernel_group_info_t property, size_t capacity, void *value,
                                    size_t *size)
{
    us_query query = {capacity, value, size};
    const uint32_t *required = kernel->required_group_size;
    switch (property) {
    case UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE:
        return us_answer_u64(query, us_kernel_max_group_items(kernel->info, device->info));
    case UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE:
        return us_answer_bytes(query, (size_t[]){required[0], required[1], required[2]},
                               3 * sizeof(size_t));
    case UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE: return answer_local_bytes(query, kernel);
    case UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return us_answer_u64(query, sub_group_size(kernel, device));
    case UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE:
        return us_answer_u64(query, kernel->info->private_bytes);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urKernelGetSubGroupInfo(ur_kernel_handle_t kernel, ur_device_handle_t device,
                                       ur_kernel_sub_group_info_t property, size_t capacity,
                                       void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    uint32_t width = sub_group_size(kernel, device);
    switch (property) {
    case UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE: return us_answer_u32(query, width);
    case UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS:
        return us_answer_u32(
            query,
            (uint32_t)us_divide_up(us_kernel_max_group_items(kernel->info, device->info), width));
    case UR_KERNEL_SUB_GROUP_INFO_COMPILE_NUM_SUB_GROUPS: return us_answer_u32(query, 0);
    case UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL:
        return us_answer_u32(query, kernel->info->required_sub_group_size);
    default: return us_no_answer(property);
    }
}
