/* types.h: the handles, structures and callbacks of the Unified Runtime. Include <ur_api.h>. */
#pragma once
#include "constants.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t ur_bool_t;
typedef uintptr_t ur_native_handle_t;
typedef uintptr_t ur_exp_image_native_handle_t;
typedef uintptr_t ur_exp_image_mem_native_handle_t;
typedef uint32_t ur_exp_command_buffer_sync_point_t;

typedef struct ur_loader_config_handle_t_ *ur_loader_config_handle_t;
typedef struct ur_adapter_handle_t_ *ur_adapter_handle_t;
typedef struct ur_platform_handle_t_ *ur_platform_handle_t;
typedef struct ur_device_handle_t_ *ur_device_handle_t;
typedef struct ur_context_handle_t_ *ur_context_handle_t;
typedef struct ur_event_handle_t_ *ur_event_handle_t;
typedef struct ur_program_handle_t_ *ur_program_handle_t;
typedef struct ur_kernel_handle_t_ *ur_kernel_handle_t;
typedef struct ur_queue_handle_t_ *ur_queue_handle_t;
typedef struct ur_sampler_handle_t_ *ur_sampler_handle_t;
typedef struct ur_mem_handle_t_ *ur_mem_handle_t;
typedef struct ur_physical_mem_handle_t_ *ur_physical_mem_handle_t;
typedef struct ur_usm_pool_handle_t_ *ur_usm_pool_handle_t;
typedef struct ur_exp_external_mem_handle_t_ *ur_exp_external_mem_handle_t;
typedef struct ur_exp_external_semaphore_handle_t_ *ur_exp_external_semaphore_handle_t;
typedef struct ur_exp_command_buffer_handle_t_ *ur_exp_command_buffer_handle_t;
typedef struct ur_exp_command_buffer_command_handle_t_ *ur_exp_command_buffer_command_handle_t;

typedef struct ur_base_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_base_properties_t;

typedef struct ur_base_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
} ur_base_desc_t;

typedef struct ur_rect_offset_t {
    uint64_t x;
    uint64_t y;
    uint64_t z;
} ur_rect_offset_t;

typedef struct ur_rect_region_t {
    uint64_t width;
    uint64_t height;
    uint64_t depth;
} ur_rect_region_t;

typedef struct ur_code_location_t {
    const char *functionName;
    const char *sourceFile;
    uint32_t lineNumber;
    uint32_t columnNumber;
} ur_code_location_t;

typedef ur_code_location_t (*ur_code_location_callback_t)(void *pUserData);

typedef void (*ur_logger_callback_t)(ur_logger_level_t level, const char *pLoggerMsg,
                                     void *pUserData);

typedef struct ur_platform_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_platform_native_properties_t;

typedef struct ur_device_binary_t {
    ur_structure_type_t stype;
    const void *pNext;
    const char *pDeviceTargetSpec;
} ur_device_binary_t;

typedef union ur_device_partition_value_t {
    uint32_t equally;
    uint32_t count;
    ur_device_affinity_domain_flags_t affinity_domain;
} ur_device_partition_value_t;

typedef struct ur_device_partition_property_t {
    ur_device_partition_t type;
    ur_device_partition_value_t value;
} ur_device_partition_property_t;

typedef struct ur_device_partition_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    const ur_device_partition_property_t *pProperties;
    size_t PropCount;
} ur_device_partition_properties_t;

typedef struct ur_device_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_device_native_properties_t;

typedef struct ur_context_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_context_flags_t flags;
} ur_context_properties_t;

typedef struct ur_context_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_context_native_properties_t;

typedef void (*ur_context_extended_deleter_t)(void *pUserData);

typedef struct ur_image_format_t {
    ur_image_channel_order_t channelOrder;
    ur_image_channel_type_t channelType;
} ur_image_format_t;

typedef struct ur_image_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_mem_type_t type;
    size_t width;
    size_t height;
    size_t depth;
    size_t arraySize;
    size_t rowPitch;
    size_t slicePitch;
    uint32_t numMipLevel;
    uint32_t numSamples;
} ur_image_desc_t;

typedef struct ur_buffer_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    void *pHost;
} ur_buffer_properties_t;

typedef struct ur_buffer_channel_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    uint32_t channel;
} ur_buffer_channel_properties_t;

typedef struct ur_buffer_alloc_location_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    uint32_t location;
} ur_buffer_alloc_location_properties_t;

typedef struct ur_buffer_region_t {
    ur_structure_type_t stype;
    const void *pNext;
    size_t origin;
    size_t size;
} ur_buffer_region_t;

typedef struct ur_mem_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_mem_native_properties_t;

typedef struct ur_sampler_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    bool normalizedCoords;
    ur_sampler_addressing_mode_t addressingMode;
    ur_sampler_filter_mode_t filterMode;
} ur_sampler_desc_t;

typedef struct ur_sampler_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_sampler_native_properties_t;

typedef struct ur_usm_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_usm_advice_flags_t hints;
    uint32_t align;
} ur_usm_desc_t;

typedef struct ur_usm_host_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_usm_host_mem_flags_t flags;
} ur_usm_host_desc_t;

typedef struct ur_usm_device_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_usm_device_mem_flags_t flags;
} ur_usm_device_desc_t;

typedef struct ur_usm_alloc_location_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    uint32_t location;
} ur_usm_alloc_location_desc_t;

typedef struct ur_usm_pool_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_usm_pool_flags_t flags;
} ur_usm_pool_desc_t;

typedef struct ur_usm_pool_limits_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    size_t maxPoolableSize;
    size_t minDriverAllocSize;
} ur_usm_pool_limits_desc_t;

typedef struct ur_physical_mem_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_physical_mem_flags_t flags;
} ur_physical_mem_properties_t;

typedef union ur_program_metadata_value_t {
    uint32_t data32;
    uint64_t data64;
    char *pString;
    void *pData;
} ur_program_metadata_value_t;

typedef struct ur_program_metadata_t {
    const char *pName;
    ur_program_metadata_type_t type;
    size_t size;
    ur_program_metadata_value_t value;
} ur_program_metadata_t;

typedef struct ur_program_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    uint32_t count;
    const ur_program_metadata_t *pMetadatas;
} ur_program_properties_t;

typedef struct ur_specialization_constant_info_t {
    uint32_t id;
    size_t size;
    const void *pValue;
} ur_specialization_constant_info_t;

typedef struct ur_program_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_program_native_properties_t;

typedef struct ur_kernel_arg_value_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_kernel_arg_value_properties_t;

typedef struct ur_kernel_arg_local_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_kernel_arg_local_properties_t;

typedef struct ur_kernel_arg_pointer_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_kernel_arg_pointer_properties_t;

typedef struct ur_kernel_exec_info_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_kernel_exec_info_properties_t;

typedef struct ur_kernel_arg_sampler_properties_t {
    ur_structure_type_t stype;
    void *pNext;
} ur_kernel_arg_sampler_properties_t;

typedef struct ur_kernel_arg_mem_obj_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_mem_flags_t memoryAccess;
} ur_kernel_arg_mem_obj_properties_t;

typedef struct ur_kernel_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_kernel_native_properties_t;

typedef struct ur_queue_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_queue_flags_t flags;
} ur_queue_properties_t;

typedef struct ur_queue_index_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    uint32_t computeIndex;
} ur_queue_index_properties_t;

typedef struct ur_queue_native_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    void *pNativeData;
} ur_queue_native_desc_t;

typedef struct ur_queue_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_queue_native_properties_t;

typedef struct ur_event_native_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    bool isNativeHandleOwned;
} ur_event_native_properties_t;

typedef void (*ur_event_callback_t)(ur_event_handle_t hEvent, ur_execution_info_t execStatus,
                                    void *pUserData);

typedef union ur_kernel_launch_property_value_t {
    uint32_t clusterDim[3];
    int cooperative;
    size_t workgroup_mem_size;
    int opportunistic_queue_serialize;
} ur_kernel_launch_property_value_t;

typedef struct ur_kernel_launch_property_t {
    ur_kernel_launch_property_id_t id;
    ur_kernel_launch_property_value_t value;
} ur_kernel_launch_property_t;

typedef struct ur_exp_async_usm_alloc_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_exp_async_usm_alloc_flags_t flags;
} ur_exp_async_usm_alloc_properties_t;

typedef struct ur_usm_pool_buffer_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    void *pMem;
    size_t size;
    ur_usm_type_t memType;
    ur_device_handle_t device;
} ur_usm_pool_buffer_desc_t;

typedef struct ur_exp_file_descriptor_t {
    ur_structure_type_t stype;
    const void *pNext;
    int fd;
} ur_exp_file_descriptor_t;

typedef struct ur_exp_win32_handle_t {
    ur_structure_type_t stype;
    const void *pNext;
    void *handle;
} ur_exp_win32_handle_t;

typedef struct ur_exp_sampler_mip_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    float minMipmapLevelClamp;
    float maxMipmapLevelClamp;
    float maxAnisotropy;
    ur_sampler_filter_mode_t mipFilterMode;
} ur_exp_sampler_mip_properties_t;

typedef struct ur_exp_sampler_addr_modes_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_sampler_addressing_mode_t addrModes[3];
} ur_exp_sampler_addr_modes_t;

typedef struct ur_exp_sampler_cubemap_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_exp_sampler_cubemap_filter_mode_t cubemapFilterMode;
} ur_exp_sampler_cubemap_properties_t;

typedef struct ur_exp_external_mem_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
} ur_exp_external_mem_desc_t;

typedef struct ur_exp_external_semaphore_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
} ur_exp_external_semaphore_desc_t;

typedef struct ur_exp_image_copy_region_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_rect_offset_t srcOffset;
    ur_rect_offset_t dstOffset;
    ur_rect_region_t copyExtent;
} ur_exp_image_copy_region_t;

typedef struct ur_exp_command_buffer_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_bool_t isUpdatable;
    ur_bool_t isInOrder;
    ur_bool_t enableProfiling;
} ur_exp_command_buffer_desc_t;

typedef struct ur_exp_command_buffer_update_memobj_arg_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    uint32_t argIndex;
    const ur_kernel_arg_mem_obj_properties_t *pProperties;
    ur_mem_handle_t hNewMemObjArg;
} ur_exp_command_buffer_update_memobj_arg_desc_t;

typedef struct ur_exp_command_buffer_update_pointer_arg_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    uint32_t argIndex;
    const ur_kernel_arg_pointer_properties_t *pProperties;
    const void *pNewPointerArg;
} ur_exp_command_buffer_update_pointer_arg_desc_t;

typedef struct ur_exp_command_buffer_update_value_arg_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    uint32_t argIndex;
    size_t argSize;
    const ur_kernel_arg_value_properties_t *pProperties;
    const void *pNewValueArg;
} ur_exp_command_buffer_update_value_arg_desc_t;

typedef struct ur_exp_command_buffer_update_kernel_launch_desc_t {
    ur_structure_type_t stype;
    const void *pNext;
    ur_exp_command_buffer_command_handle_t hCommand;
    ur_kernel_handle_t hNewKernel;
    uint32_t numNewMemObjArgs;
    uint32_t numNewPointerArgs;
    uint32_t numNewValueArgs;
    uint32_t newWorkDim;
    const ur_exp_command_buffer_update_memobj_arg_desc_t *pNewMemObjArgList;
    const ur_exp_command_buffer_update_pointer_arg_desc_t *pNewPointerArgList;
    const ur_exp_command_buffer_update_value_arg_desc_t *pNewValueArgList;
    size_t *pNewGlobalWorkOffset;
    size_t *pNewGlobalWorkSize;
    size_t *pNewLocalWorkSize;
} ur_exp_command_buffer_update_kernel_launch_desc_t;

typedef void (*ur_exp_command_buffer_native_command_function_t)(void *pUserData);

typedef struct ur_exp_enqueue_ext_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_exp_enqueue_ext_flags_t flags;
} ur_exp_enqueue_ext_properties_t;

typedef struct ur_exp_enqueue_native_command_properties_t {
    ur_structure_type_t stype;
    void *pNext;
    ur_exp_enqueue_native_command_flags_t flags;
} ur_exp_enqueue_native_command_properties_t;

typedef void (*ur_exp_enqueue_native_command_function_t)(ur_queue_handle_t hQueue, void *pUserData);
