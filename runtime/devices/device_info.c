/* device_info.c: urDeviceGetInfo. */
#include "runtime/devices/device.h"
#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "support/numbers.h"

#include <stdio.h>

enum {
    FP_CONFIG = UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST |
                UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_ZERO |
                UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_INF | UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN |
                UR_DEVICE_FP_CAPABILITY_FLAG_DENORM | UR_DEVICE_FP_CAPABILITY_FLAG_FMA,
    QUEUE_FLAGS =
        ~(UR_QUEUE_FLAGS_MASK | UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT),
    USM_ACCESS = UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS |
                 UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS |
                 UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS,
    USM_COHERENT = USM_ACCESS | UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS,
};

static ur_result_t answer_extensions(us_query query, const us_unit_info *info)
{
    char text[1024];
    snprintf(
        text, sizeof text, "%s%s%s%s%s",
        "cl_khr_il_program cl_khr_subgroups cl_intel_subgroups cl_intel_required_subgroup_size "
        "cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics "
        "cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics "
        "cl_khr_local_int32_extended_atomics cl_ext_float_atomics cl_intel_devicelib_assert "
        "ur_exp_command_buffer ur_exp_multi_device_compile",
        info->fp16 ? " cl_khr_fp16" : "", info->fp64 ? " cl_khr_fp64" : "",
        info->atomic64 ? " cl_khr_int64_base_atomics cl_khr_int64_extended_atomics" : "",
        us_driver.peers ? " ur_exp_usm_p2p" : "");
    return us_answer_text(query, text);
}

/* In ascending order. */
static uint32_t sub_group_sizes(const us_unit_info *info, uint32_t *sorted)
{
    uint32_t count = 0;
    for (; count < US_COUNT(info->sub_group_sizes) && info->sub_group_sizes[count]; count++) {
        uint32_t at = count;
        for (; at && sorted[at - 1] > info->sub_group_sizes[count]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = info->sub_group_sizes[count];
    }
    return count;
}

static ur_result_t answer_partitions(us_query query, ur_device_handle_t device)
{
    ur_device_partition_t kinds[3];
    size_t count = 0;
    if (us_driver.splits_compute_units && device->compute_units > 1) {
        kinds[count++] = UR_DEVICE_PARTITION_EQUALLY;
        kinds[count++] = UR_DEVICE_PARTITION_BY_COUNTS;
    }
    if (us_device_tile_count(device))
        kinds[count++] = UR_DEVICE_PARTITION_BY_AFFINITY_DOMAIN;
    return us_answer_bytes(query, kinds, count * sizeof *kinds);
}

static ur_result_t answer_free_memory(us_query query, ur_device_handle_t device)
{
    US_TRY(us_device_open(device));
    uint64_t bytes = us_driver.free_bytes(device->unit);
    us_device_close(device);
    return us_answer_u64(query, bytes);
}

static ur_result_t answer_triple(us_query query, size_t x, size_t y, size_t z)
{
    size_t triple[] = {x, y, z};
    return us_answer_bytes(query, triple, sizeof triple);
}

/* What is the same on every device. */
static ur_result_t answer_constant(us_query query, ur_device_info_t property)
{
    switch (property) {
    case UR_DEVICE_INFO_ENDIAN_LITTLE:
    case UR_DEVICE_INFO_AVAILABLE:
    case UR_DEVICE_INFO_COMPILER_AVAILABLE:
    case UR_DEVICE_INFO_LINKER_AVAILABLE:
    case UR_DEVICE_INFO_PREFERRED_INTEROP_USER_SYNC:
    case UR_DEVICE_INFO_GLOBAL_VARIABLE_SUPPORT:
    case UR_DEVICE_INFO_USM_POOL_SUPPORT:
    case UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS:
    case UR_DEVICE_INFO_KERNEL_SET_SPECIALIZATION_CONSTANTS:
    case UR_DEVICE_INFO_USE_NATIVE_ASSERT:
    case UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP:
    case UR_DEVICE_INFO_COMMAND_BUFFER_EVENT_SUPPORT_EXP:
    case UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP:
    case UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP:
    case UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP:
    case UR_DEVICE_INFO_MULTI_DEVICE_COMPILE_SUPPORT_EXP:
    case UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP: return us_answer_bool(query, true);
    case UR_DEVICE_INFO_IMAGE_SUPPORT:
    case UR_DEVICE_INFO_IMAGE_SRGB:
    case UR_DEVICE_INFO_ERROR_CORRECTION_SUPPORT:
    case UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS:
    case UR_DEVICE_INFO_BUILD_ON_SUBDEVICE:
    case UR_DEVICE_INFO_ASYNC_BARRIER:
    case UR_DEVICE_INFO_MEM_CHANNEL_SUPPORT:
    case UR_DEVICE_INFO_HOST_PIPE_READ_WRITE_SUPPORT:
    case UR_DEVICE_INFO_ESIMD_SUPPORT:
    case UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE:
    case UR_DEVICE_INFO_COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_IMAGES_SHARED_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_IMAGES_1D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_IMAGES_2D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_MIPMAP_SUPPORT_EXP:
    case UR_DEVICE_INFO_MIPMAP_ANISOTROPY_SUPPORT_EXP:
    case UR_DEVICE_INFO_MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP:
    case UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP:
    case UR_DEVICE_INFO_EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP:
    case UR_DEVICE_INFO_CUBEMAP_SUPPORT_EXP:
    case UR_DEVICE_INFO_CUBEMAP_SEAMLESS_FILTERING_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_1D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_1D_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP:
    case UR_DEVICE_INFO_IMAGE_ARRAY_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_UNIQUE_ADDRESSING_PER_DIM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLE_1D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_SAMPLE_2D_USM_SUPPORT_EXP:
    case UR_DEVICE_INFO_BINDLESS_IMAGES_GATHER_SUPPORT_EXP:
    case UR_DEVICE_INFO_LOW_POWER_EVENTS_SUPPORT_EXP:
    case UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP:
    case UR_DEVICE_INFO_BFLOAT16: return us_answer_bool(query, false);
    case UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS:
    case UR_DEVICE_INFO_MAX_WRITE_IMAGE_ARGS:
    case UR_DEVICE_INFO_MAX_READ_WRITE_IMAGE_ARGS:
    case UR_DEVICE_INFO_MAX_SAMPLERS:
    case UR_DEVICE_INFO_QUEUE_ON_DEVICE_PROPERTIES:
    case UR_DEVICE_INFO_IMAGE_PITCH_ALIGN_EXP:
    case UR_DEVICE_INFO_MIPMAP_MAX_ANISOTROPY_EXP:
    case UR_DEVICE_INFO_2D_BLOCK_ARRAY_CAPABILITIES_EXP: return us_answer_u32(query, 0);
    case UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH:
    case UR_DEVICE_INFO_IMAGE2D_MAX_HEIGHT:
    case UR_DEVICE_INFO_IMAGE3D_MAX_WIDTH:
    case UR_DEVICE_INFO_IMAGE3D_MAX_HEIGHT:
    case UR_DEVICE_INFO_IMAGE3D_MAX_DEPTH:
    case UR_DEVICE_INFO_IMAGE_MAX_BUFFER_SIZE:
    case UR_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE:
    case UR_DEVICE_INFO_MAX_IMAGE_LINEAR_WIDTH_EXP:
    case UR_DEVICE_INFO_MAX_IMAGE_LINEAR_HEIGHT_EXP:
    case UR_DEVICE_INFO_MAX_IMAGE_LINEAR_PITCH_EXP: return us_answer_u64(query, 0);
    /* Work-items are the lanes of vectors, so a kernel gains nothing from its own. */
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR:
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_SHORT:
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_INT:
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG:
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_FLOAT:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_CHAR:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_SHORT:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_INT:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_FLOAT:
    case UR_DEVICE_INFO_MAX_COMPUTE_QUEUE_INDICES: return us_answer_u32(query, 1);
    case UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS: return us_answer_u32(query, 3);
    case UR_DEVICE_INFO_ADDRESS_BITS: return us_answer_u32(query, 64);
    case UR_DEVICE_INFO_SINGLE_FP_CONFIG:
        return us_answer_u32(query, FP_CONFIG |
                                        UR_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    case UR_DEVICE_INFO_QUEUE_PROPERTIES:
    case UR_DEVICE_INFO_QUEUE_ON_HOST_PROPERTIES: return us_answer_u32(query, QUEUE_FLAGS);
    case UR_DEVICE_INFO_MAX_PARAMETER_SIZE: return us_answer_u64(query, US_ARGS_LIMIT);
    case UR_DEVICE_INFO_MAX_CONSTANT_ARGS:
        return us_answer_u32(query, US_ARGS_LIMIT / sizeof(void *));
    case UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN: return us_answer_u32(query, US_MEMORY_ALIGN * 8);
    case UR_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE:
        return us_answer_u32(query, UR_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE);
    case UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION: return us_answer_u64(query, 1);
    case UR_DEVICE_INFO_EXECUTION_CAPABILITIES:
        return us_answer_u32(query, UR_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL);
    case UR_DEVICE_INFO_BUILT_IN_KERNELS: return us_answer_text(query, "");
    case UR_DEVICE_INFO_PLATFORM: return us_answer_pointer(query, &us_platform);
    case UR_DEVICE_INFO_IL_VERSION:
        return us_answer_text(
            query, "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4 SPIR-V_1.5 SPIR-V_1.6");
    case UR_DEVICE_INFO_PROFILE: return us_answer_text(query, "FULL_PROFILE");
    case UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION: return us_answer_text(query, US_API_TEXT);
    case UR_DEVICE_INFO_PRINTF_BUFFER_SIZE: return us_answer_u64(query, 1 << 20);
    case UR_DEVICE_INFO_USM_DEVICE_SUPPORT: return us_answer_u32(query, USM_COHERENT);
    case UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES:
    case UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES:
        return us_answer_u32(query, ~UR_MEMORY_ORDER_CAPABILITY_FLAGS_MASK);
    case UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES:
    case UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES:
        return us_answer_u32(query, ~UR_MEMORY_SCOPE_CAPABILITY_FLAGS_MASK);
    case UR_DEVICE_INFO_COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP:
        return us_answer_u32(query, ~UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAGS_MASK);
    case UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES:
        return us_answer_u32(query,
                             UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE |
                                 UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY |
                                 UR_KERNEL_LAUNCH_PROPERTIES_FLAG_OPPORTUNISTIC_QUEUE_SERIALIZE);
    case UR_DEVICE_INFO_MAX_WORK_GROUPS_3D:
        return answer_triple(query, SIZE_MAX, SIZE_MAX, SIZE_MAX);
    case UR_DEVICE_INFO_COMPOSITE_DEVICE: return us_answer_pointer(query, NULL);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urDeviceGetInfo(ur_device_handle_t device, ur_device_info_t property,
                               size_t capacity, void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    const us_unit_info *info = device->info;
    uint32_t sizes[US_COUNT(info->sub_group_sizes)] = {1};
    switch (property) {
    case UR_DEVICE_INFO_TYPE: return us_answer_u32(query, info->type);
    case UR_DEVICE_INFO_NAME: return us_answer_text(query, info->name);
    case UR_DEVICE_INFO_VERSION: return us_answer_text(query, info->target);
    case UR_DEVICE_INFO_VENDOR: return us_answer_text(query, info->vendor);
    case UR_DEVICE_INFO_DRIVER_VERSION: return us_answer_text(query, info->driver_version);
    case UR_DEVICE_INFO_VENDOR_ID: return us_answer_u32(query, info->vendor_id);
    case UR_DEVICE_INFO_DEVICE_ID: return us_answer_u32(query, info->device_id);
    case UR_DEVICE_INFO_UUID: return us_answer_bytes(query, info->uuid, sizeof info->uuid);
    case UR_DEVICE_INFO_PCI_ADDRESS:
        return *info->pci_address ? us_answer_text(query, info->pci_address)
                                  : us_no_answer(property);
    case UR_DEVICE_INFO_EXTENSIONS: return answer_extensions(query, info);
    case UR_DEVICE_INFO_REFERENCE_COUNT: return us_answer_references(query, &device->object);
    case UR_DEVICE_INFO_MAX_COMPUTE_UNITS:
    case UR_DEVICE_INFO_NUM_COMPUTE_UNITS: return us_answer_u32(query, device->compute_units);
    case UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY: return us_answer_u32(query, info->clock_mhz);
    case UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES:
        return answer_triple(query, info->max_group_size[0], info->max_group_size[1],
                             info->max_group_size[2]);
    case UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE: return us_answer_u64(query, info->max_group_items);
    case UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL:
        return us_answer_bytes(query, sizes, sub_group_sizes(info, sizes) * sizeof *sizes);
    case UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS:
        sub_group_sizes(info, sizes);
        return us_answer_u32(query, (uint32_t)us_divide_up(info->max_group_items, sizes[0]));
    case UR_DEVICE_INFO_HALF_FP_CONFIG: return us_answer_u32(query, info->fp16 ? FP_CONFIG : 0);
    case UR_DEVICE_INFO_DOUBLE_FP_CONFIG: return us_answer_u32(query, info->fp64 ? FP_CONFIG : 0);
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_HALF:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF: return us_answer_u32(query, info->fp16);
    case UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_DOUBLE:
    case UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_DOUBLE: return us_answer_u32(query, info->fp64);
    case UR_DEVICE_INFO_ATOMIC_64: return us_answer_bool(query, info->atomic64);
    case UR_DEVICE_INFO_GLOBAL_MEM_SIZE: return us_answer_u64(query, info->memory_bytes);
    case UR_DEVICE_INFO_GLOBAL_MEM_FREE: return answer_free_memory(query, device);
    case UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE:
    case UR_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE:
        return us_answer_u64(query, info->max_allocation_bytes);
    case UR_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE: return us_answer_u64(query, info->cache_bytes);
    case UR_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE:
        return us_answer_u32(query, info->cache_line_bytes);
    case UR_DEVICE_INFO_LOCAL_MEM_TYPE:
        return us_answer_u32(query, info->type == UR_DEVICE_TYPE_CPU
                                        ? UR_DEVICE_LOCAL_MEM_TYPE_GLOBAL
                                        : UR_DEVICE_LOCAL_MEM_TYPE_LOCAL);
    case UR_DEVICE_INFO_LOCAL_MEM_SIZE: return us_answer_u64(query, info->local_bytes);
    case UR_DEVICE_INFO_HOST_UNIFIED_MEMORY: return us_answer_bool(query, info->shares_host_memory);
    case UR_DEVICE_INFO_USM_HOST_SUPPORT:
    case UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT:
    case UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT:
        return us_answer_u32(query, info->shares_host_memory ? USM_COHERENT : USM_ACCESS);
    case UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT:
        return us_answer_u32(query, info->type == UR_DEVICE_TYPE_CPU ? USM_COHERENT : 0);
    case UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP: return us_answer_bool(query, us_driver.peers);
    case UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT:
        return us_answer_bool(query, us_driver.virtual_memory);
    case UR_DEVICE_INFO_PARENT_DEVICE: return us_answer_pointer(query, device->parent);
    case UR_DEVICE_INFO_SUPPORTED_PARTITIONS: return answer_partitions(query, device);
    case UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES:
        return us_answer_u32(query, us_driver.splits_compute_units ? device->compute_units
                                                                   : us_device_tile_count(device));
    case UR_DEVICE_INFO_PARTITION_AFFINITY_DOMAIN:
        return us_answer_u32(query, us_device_tile_count(device)
                                        ? UR_DEVICE_AFFINITY_DOMAIN_FLAG_NUMA |
                                              UR_DEVICE_AFFINITY_DOMAIN_FLAG_NEXT_PARTITIONABLE
                                        : 0);
    case UR_DEVICE_INFO_PARTITION_TYPE:
        return us_answer_bytes(query, &device->partition,
                               device->parent ? sizeof device->partition : 0);
    default: return answer_constant(query, property);
    }
}
