/* table.h: the entry points of the Unified Runtime, as one table.
 *
 * A row is F(function, its ur_..._params_t name, parameters...), and a
 * parameter is (type, name, role...). urLoaderTearDown alone has no parameters, and goes to F0.
 * The role says what the specification lets a caller pass:
 *
 *   ANY                     anything
 *   POINTER                 not null
 *   OUT                     not null; the call writes there
 *   HANDLE                  a handle of the parameter's type
 *   HANDLES, count          that many such handles
 *   FOUND, count            null, or room for that many handles
 *   LIST, count             null only if the count is 0
 *   WAIT_LIST, count        a LIST of events
 *   SYNC_LIST, count        a LIST of a command buffer's sync points
 *   UP_TO, last             an enumerator
 *   FLAGS, mask             no bit of the mask
 *   HAS_FLAGS, field, mask  points to a structure with FLAGS in that field
 *   INFO                    the answer of a query, between propSize and pPropSizeRet
 *   PROFILING_INFO          the same, with other error codes
 *
 * A role that ends in _OR_NULL also allows null. */
#pragma once

// clang-format off
#define UR_TABLE_INFO \
    (size_t, propSize, ANY), (void *, pPropValue, INFO), (size_t *, pPropSizeRet, OUT_OR_NULL)
#define UR_TABLE_WAIT_LIST \
    (uint32_t, numEventsInWaitList, ANY), \
    (const ur_event_handle_t *, phEventWaitList, WAIT_LIST, numEventsInWaitList)
#define UR_TABLE_EVENT (ur_event_handle_t *, phEvent, OUT_OR_NULL)
#define UR_TABLE_SYNC_LIST \
    (uint32_t, numSyncPointsInWaitList, ANY), \
    (const ur_exp_command_buffer_sync_point_t *, pSyncPointWaitList, SYNC_LIST, \
     numSyncPointsInWaitList)
#define UR_TABLE_APPEND \
    UR_TABLE_SYNC_LIST, UR_TABLE_WAIT_LIST, \
    (ur_exp_command_buffer_sync_point_t *, pSyncPoint, OUT_OR_NULL), UR_TABLE_EVENT, \
    (ur_exp_command_buffer_command_handle_t *, phCommand, OUT_OR_NULL)

#define UR_LOADER_FUNCTIONS(F, F0) \
    F(urLoaderConfigCreate, loader_config_create, \
      (ur_loader_config_handle_t *, phLoaderConfig, OUT)) \
    F(urLoaderConfigRetain, loader_config_retain, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE)) \
    F(urLoaderConfigRelease, loader_config_release, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE)) \
    F(urLoaderConfigGetInfo, loader_config_get_info, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE), \
      (ur_loader_config_info_t, propName, UP_TO, UR_LOADER_CONFIG_INFO_REFERENCE_COUNT), \
      UR_TABLE_INFO) \
    F(urLoaderConfigEnableLayer, loader_config_enable_layer, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE), (const char *, pLayerName, POINTER)) \
    F(urLoaderConfigSetCodeLocationCallback, loader_config_set_code_location_callback, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE), \
      (ur_code_location_callback_t, pfnCodeloc, POINTER), (void *, pUserData, ANY)) \
    F(urLoaderConfigSetMockingEnabled, loader_config_set_mocking_enabled, \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE), (ur_bool_t, enable, ANY)) \
    F(urLoaderInit, loader_init, \
      (ur_device_init_flags_t, device_flags, FLAGS, UR_DEVICE_INIT_FLAGS_MASK), \
      (ur_loader_config_handle_t, hLoaderConfig, HANDLE_OR_NULL)) \
    F(urDeviceGetSelected, device_get_selected, (ur_platform_handle_t, hPlatform, HANDLE), \
      (ur_device_type_t, DeviceType, UP_TO, UR_DEVICE_TYPE_VPU), (uint32_t, NumEntries, ANY), \
      (ur_device_handle_t *, phDevices, FOUND, NumEntries), \
      (uint32_t *, pNumDevices, OUT_OR_NULL)) \
    F0(urLoaderTearDown)

#define UR_ADAPTER_FUNCTIONS(F) \
    F(urAdapterGet, adapter_get, (uint32_t, NumEntries, ANY), \
      (ur_adapter_handle_t *, phAdapters, FOUND, NumEntries), \
      (uint32_t *, pNumAdapters, OUT_OR_NULL)) \
    F(urAdapterRelease, adapter_release, (ur_adapter_handle_t, hAdapter, HANDLE)) \
    F(urAdapterRetain, adapter_retain, (ur_adapter_handle_t, hAdapter, HANDLE)) \
    F(urAdapterGetLastError, adapter_get_last_error, (ur_adapter_handle_t, hAdapter, HANDLE), \
      (const char **, ppMessage, OUT), (int32_t *, pError, OUT)) \
    F(urAdapterGetInfo, adapter_get_info, (ur_adapter_handle_t, hAdapter, HANDLE), \
      (ur_adapter_info_t, propName, UP_TO, UR_ADAPTER_INFO_VERSION), UR_TABLE_INFO) \
    F(urAdapterSetLoggerCallback, adapter_set_logger_callback, \
      (ur_adapter_handle_t, hAdapter, HANDLE), (ur_logger_callback_t, pfnLoggerCallback, POINTER), \
      (void *, pUserData, ANY), (ur_logger_level_t, level, UP_TO, UR_LOGGER_LEVEL_QUIET)) \
    F(urAdapterSetLoggerCallbackLevel, adapter_set_logger_callback_level, \
      (ur_adapter_handle_t, hAdapter, HANDLE), \
      (ur_logger_level_t, level, UP_TO, UR_LOGGER_LEVEL_QUIET))

#define UR_PLATFORM_FUNCTIONS(F) \
    F(urPlatformGet, platform_get, (ur_adapter_handle_t, hAdapter, HANDLE), \
      (uint32_t, NumEntries, ANY), (ur_platform_handle_t *, phPlatforms, FOUND, NumEntries), \
      (uint32_t *, pNumPlatforms, OUT_OR_NULL)) \
    F(urPlatformGetInfo, platform_get_info, (ur_platform_handle_t, hPlatform, HANDLE), \
      (ur_platform_info_t, propName, UP_TO, UR_PLATFORM_INFO_ADAPTER), UR_TABLE_INFO) \
    F(urPlatformGetNativeHandle, platform_get_native_handle, \
      (ur_platform_handle_t, hPlatform, HANDLE), (ur_native_handle_t *, phNativePlatform, OUT)) \
    F(urPlatformCreateWithNativeHandle, platform_create_with_native_handle, \
      (ur_native_handle_t, hNativePlatform, ANY), (ur_adapter_handle_t, hAdapter, HANDLE), \
      (const ur_platform_native_properties_t *, pProperties, ANY), \
      (ur_platform_handle_t *, phPlatform, OUT)) \
    F(urPlatformGetApiVersion, platform_get_api_version, \
      (ur_platform_handle_t, hPlatform, HANDLE), (ur_api_version_t *, pVersion, OUT)) \
    F(urPlatformGetBackendOption, platform_get_backend_option, \
      (ur_platform_handle_t, hPlatform, HANDLE), (const char *, pFrontendOption, POINTER), \
      (const char **, ppPlatformOption, OUT))

#define UR_CONTEXT_FUNCTIONS(F) \
    F(urContextCreate, context_create, (uint32_t, DeviceCount, ANY), \
      (const ur_device_handle_t *, phDevices, HANDLES, DeviceCount), \
      (const ur_context_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_CONTEXT_FLAGS_MASK), (ur_context_handle_t *, phContext, OUT)) \
    F(urContextRetain, context_retain, (ur_context_handle_t, hContext, HANDLE)) \
    F(urContextRelease, context_release, (ur_context_handle_t, hContext, HANDLE)) \
    F(urContextGetInfo, context_get_info, (ur_context_handle_t, hContext, HANDLE), \
      (ur_context_info_t, propName, UP_TO, UR_CONTEXT_INFO_USM_FILL2D_SUPPORT), UR_TABLE_INFO) \
    F(urContextGetNativeHandle, context_get_native_handle, \
      (ur_context_handle_t, hContext, HANDLE), (ur_native_handle_t *, phNativeContext, OUT)) \
    F(urContextCreateWithNativeHandle, context_create_with_native_handle, \
      (ur_native_handle_t, hNativeContext, ANY), (ur_adapter_handle_t, hAdapter, HANDLE), \
      (uint32_t, numDevices, ANY), \
      (const ur_device_handle_t *, phDevices, HANDLES_OR_NULL, numDevices), \
      (const ur_context_native_properties_t *, pProperties, ANY), \
      (ur_context_handle_t *, phContext, OUT)) \
    F(urContextSetExtendedDeleter, context_set_extended_deleter, \
      (ur_context_handle_t, hContext, HANDLE), \
      (ur_context_extended_deleter_t, pfnDeleter, POINTER), (void *, pUserData, ANY))

#define UR_EVENT_FUNCTIONS(F) \
    F(urEventGetInfo, event_get_info, (ur_event_handle_t, hEvent, HANDLE), \
      (ur_event_info_t, propName, UP_TO, UR_EVENT_INFO_REFERENCE_COUNT), UR_TABLE_INFO) \
    F(urEventGetProfilingInfo, event_get_profiling_info, (ur_event_handle_t, hEvent, HANDLE), \
      (ur_profiling_info_t, propName, UP_TO, UR_PROFILING_INFO_COMMAND_COMPLETE), \
      (size_t, propSize, ANY), (void *, pPropValue, PROFILING_INFO), \
      (size_t *, pPropSizeRet, OUT_OR_NULL)) \
    F(urEventWait, event_wait, (uint32_t, numEvents, ANY), \
      (const ur_event_handle_t *, phEventWaitList, HANDLES, numEvents)) \
    F(urEventRetain, event_retain, (ur_event_handle_t, hEvent, HANDLE)) \
    F(urEventRelease, event_release, (ur_event_handle_t, hEvent, HANDLE)) \
    F(urEventGetNativeHandle, event_get_native_handle, (ur_event_handle_t, hEvent, HANDLE), \
      (ur_native_handle_t *, phNativeEvent, OUT)) \
    F(urEventCreateWithNativeHandle, event_create_with_native_handle, \
      (ur_native_handle_t, hNativeEvent, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (const ur_event_native_properties_t *, pProperties, ANY), \
      (ur_event_handle_t *, phEvent, OUT)) \
    F(urEventSetCallback, event_set_callback, (ur_event_handle_t, hEvent, HANDLE), \
      (ur_execution_info_t, execStatus, UP_TO, UR_EXECUTION_INFO_QUEUED), \
      (ur_event_callback_t, pfnNotify, POINTER), (void *, pUserData, ANY))

#define UR_PROGRAM_FUNCTIONS(F) \
    F(urProgramCreateWithIL, program_create_with_il, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pIL, POINTER), (size_t, length, ANY), \
      (const ur_program_properties_t *, pProperties, ANY), \
      (ur_program_handle_t *, phProgram, OUT)) \
    F(urProgramCreateWithBinary, program_create_with_binary, \
      (ur_context_handle_t, hContext, HANDLE), (uint32_t, numDevices, ANY), \
      (ur_device_handle_t *, phDevices, HANDLES, numDevices), (size_t *, pLengths, POINTER), \
      (const uint8_t **, ppBinaries, POINTER), \
      (const ur_program_properties_t *, pProperties, ANY), \
      (ur_program_handle_t *, phProgram, OUT)) \
    F(urProgramBuild, program_build, (ur_context_handle_t, hContext, HANDLE), \
      (ur_program_handle_t, hProgram, HANDLE), (const char *, pOptions, ANY)) \
    F(urProgramCompile, program_compile, (ur_context_handle_t, hContext, HANDLE), \
      (ur_program_handle_t, hProgram, HANDLE), (const char *, pOptions, ANY)) \
    F(urProgramLink, program_link, (ur_context_handle_t, hContext, HANDLE), \
      (uint32_t, count, ANY), (const ur_program_handle_t *, phPrograms, HANDLES, count), \
      (const char *, pOptions, ANY), (ur_program_handle_t *, phProgram, OUT)) \
    F(urProgramRetain, program_retain, (ur_program_handle_t, hProgram, HANDLE)) \
    F(urProgramRelease, program_release, (ur_program_handle_t, hProgram, HANDLE)) \
    F(urProgramGetFunctionPointer, program_get_function_pointer, \
      (ur_device_handle_t, hDevice, HANDLE), (ur_program_handle_t, hProgram, HANDLE), \
      (const char *, pFunctionName, POINTER), (void **, ppFunctionPointer, OUT)) \
    F(urProgramGetGlobalVariablePointer, program_get_global_variable_pointer, \
      (ur_device_handle_t, hDevice, HANDLE), (ur_program_handle_t, hProgram, HANDLE), \
      (const char *, pGlobalVariableName, POINTER), \
      (size_t *, pGlobalVariableSizeRet, OUT_OR_NULL), (void **, ppGlobalVariablePointerRet, OUT)) \
    F(urProgramGetInfo, program_get_info, (ur_program_handle_t, hProgram, HANDLE), \
      (ur_program_info_t, propName, UP_TO, UR_PROGRAM_INFO_KERNEL_NAMES), UR_TABLE_INFO) \
    F(urProgramGetBuildInfo, program_get_build_info, (ur_program_handle_t, hProgram, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (ur_program_build_info_t, propName, UP_TO, UR_PROGRAM_BUILD_INFO_BINARY_TYPE), \
      UR_TABLE_INFO) \
    F(urProgramSetSpecializationConstants, program_set_specialization_constants, \
      (ur_program_handle_t, hProgram, HANDLE), (uint32_t, count, ANY), \
      (const ur_specialization_constant_info_t *, pSpecConstants, POINTER)) \
    F(urProgramGetNativeHandle, program_get_native_handle, \
      (ur_program_handle_t, hProgram, HANDLE), (ur_native_handle_t *, phNativeProgram, OUT)) \
    F(urProgramCreateWithNativeHandle, program_create_with_native_handle, \
      (ur_native_handle_t, hNativeProgram, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (const ur_program_native_properties_t *, pProperties, ANY), \
      (ur_program_handle_t *, phProgram, OUT))

#define UR_PROGRAM_EXP_FUNCTIONS(F) \
    F(urProgramBuildExp, program_build_exp, (ur_program_handle_t, hProgram, HANDLE), \
      (uint32_t, numDevices, ANY), (ur_device_handle_t *, phDevices, HANDLES, numDevices), \
      (const char *, pOptions, ANY)) \
    F(urProgramCompileExp, program_compile_exp, (ur_program_handle_t, hProgram, HANDLE), \
      (uint32_t, numDevices, ANY), (ur_device_handle_t *, phDevices, HANDLES, numDevices), \
      (const char *, pOptions, ANY)) \
    F(urProgramLinkExp, program_link_exp, (ur_context_handle_t, hContext, HANDLE), \
      (uint32_t, numDevices, ANY), (ur_device_handle_t *, phDevices, HANDLES, numDevices), \
      (uint32_t, count, ANY), (const ur_program_handle_t *, phPrograms, HANDLES, count), \
      (const char *, pOptions, ANY), (ur_program_handle_t *, phProgram, OUT))

#define UR_KERNEL_FUNCTIONS(F) \
    F(urKernelCreate, kernel_create, (ur_program_handle_t, hProgram, HANDLE), \
      (const char *, pKernelName, POINTER), (ur_kernel_handle_t *, phKernel, OUT)) \
    F(urKernelGetInfo, kernel_get_info, (ur_kernel_handle_t, hKernel, HANDLE), \
      (ur_kernel_info_t, propName, UP_TO, UR_KERNEL_INFO_SPILL_MEM_SIZE), UR_TABLE_INFO) \
    F(urKernelGetGroupInfo, kernel_get_group_info, (ur_kernel_handle_t, hKernel, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (ur_kernel_group_info_t, propName, UP_TO, \
       UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE), UR_TABLE_INFO) \
    F(urKernelGetSubGroupInfo, kernel_get_sub_group_info, (ur_kernel_handle_t, hKernel, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (ur_kernel_sub_group_info_t, propName, UP_TO, \
       UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL), UR_TABLE_INFO) \
    F(urKernelRetain, kernel_retain, (ur_kernel_handle_t, hKernel, HANDLE)) \
    F(urKernelRelease, kernel_release, (ur_kernel_handle_t, hKernel, HANDLE)) \
    F(urKernelGetNativeHandle, kernel_get_native_handle, (ur_kernel_handle_t, hKernel, HANDLE), \
      (ur_native_handle_t *, phNativeKernel, OUT)) \
    F(urKernelCreateWithNativeHandle, kernel_create_with_native_handle, \
      (ur_native_handle_t, hNativeKernel, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (ur_program_handle_t, hProgram, HANDLE_OR_NULL), \
      (const ur_kernel_native_properties_t *, pProperties, ANY), \
      (ur_kernel_handle_t *, phKernel, OUT)) \
    F(urKernelGetSuggestedLocalWorkSize, kernel_get_suggested_local_work_size, \
      (ur_kernel_handle_t, hKernel, HANDLE), (ur_queue_handle_t, hQueue, HANDLE), \
      (uint32_t, numWorkDim, ANY), (const size_t *, pGlobalWorkOffset, POINTER), \
      (const size_t *, pGlobalWorkSize, POINTER), (size_t *, pSuggestedLocalWorkSize, OUT)) \
    F(urKernelSetArgValue, kernel_set_arg_value, (ur_kernel_handle_t, hKernel, HANDLE), \
      (uint32_t, argIndex, ANY), (size_t, argSize, ANY), \
      (const ur_kernel_arg_value_properties_t *, pProperties, ANY), \
      (const void *, pArgValue, POINTER)) \
    F(urKernelSetArgLocal, kernel_set_arg_local, (ur_kernel_handle_t, hKernel, HANDLE), \
      (uint32_t, argIndex, ANY), (size_t, argSize, ANY), \
      (const ur_kernel_arg_local_properties_t *, pProperties, ANY)) \
    F(urKernelSetArgPointer, kernel_set_arg_pointer, (ur_kernel_handle_t, hKernel, HANDLE), \
      (uint32_t, argIndex, ANY), (const ur_kernel_arg_pointer_properties_t *, pProperties, ANY), \
      (const void *, pArgValue, ANY)) \
    F(urKernelSetExecInfo, kernel_set_exec_info, (ur_kernel_handle_t, hKernel, HANDLE), \
      (ur_kernel_exec_info_t, propName, UP_TO, UR_KERNEL_EXEC_INFO_CACHE_CONFIG), \
      (size_t, propSize, ANY), (const ur_kernel_exec_info_properties_t *, pProperties, ANY), \
      (const void *, pPropValue, POINTER)) \
    F(urKernelSetArgSampler, kernel_set_arg_sampler, (ur_kernel_handle_t, hKernel, HANDLE), \
      (uint32_t, argIndex, ANY), (const ur_kernel_arg_sampler_properties_t *, pProperties, ANY), \
      (ur_sampler_handle_t, hArgValue, HANDLE)) \
    F(urKernelSetArgMemObj, kernel_set_arg_mem_obj, (ur_kernel_handle_t, hKernel, HANDLE), \
      (uint32_t, argIndex, ANY), \
      (const ur_kernel_arg_mem_obj_properties_t *, pProperties, HAS_FLAGS_OR_NULL, memoryAccess, \
       UR_MEM_FLAGS_MASK), (ur_mem_handle_t, hArgValue, HANDLE_OR_NULL)) \
    F(urKernelSetSpecializationConstants, kernel_set_specialization_constants, \
      (ur_kernel_handle_t, hKernel, HANDLE), (uint32_t, count, ANY), \
      (const ur_specialization_constant_info_t *, pSpecConstants, POINTER)) \
    F(urKernelSuggestMaxCooperativeGroupCount, kernel_suggest_max_cooperative_group_count, \
      (ur_kernel_handle_t, hKernel, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (uint32_t, workDim, ANY), (const size_t *, pLocalWorkSize, POINTER), \
      (size_t, dynamicSharedMemorySize, ANY), (uint32_t *, pGroupCountRet, OUT))

#define UR_QUEUE_FUNCTIONS(F) \
    F(urQueueGetInfo, queue_get_info, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_queue_info_t, propName, UP_TO, UR_QUEUE_INFO_EMPTY), UR_TABLE_INFO) \
    F(urQueueCreate, queue_create, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_queue_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, UR_QUEUE_FLAGS_MASK), \
      (ur_queue_handle_t *, phQueue, OUT)) \
    F(urQueueRetain, queue_retain, (ur_queue_handle_t, hQueue, HANDLE)) \
    F(urQueueRelease, queue_release, (ur_queue_handle_t, hQueue, HANDLE)) \
    F(urQueueGetNativeHandle, queue_get_native_handle, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_queue_native_desc_t *, pDesc, ANY), (ur_native_handle_t *, phNativeQueue, OUT)) \
    F(urQueueCreateWithNativeHandle, queue_create_with_native_handle, \
      (ur_native_handle_t, hNativeQueue, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE_OR_NULL), \
      (const ur_queue_native_properties_t *, pProperties, ANY), \
      (ur_queue_handle_t *, phQueue, OUT)) \
    F(urQueueFinish, queue_finish, (ur_queue_handle_t, hQueue, HANDLE)) \
    F(urQueueFlush, queue_flush, (ur_queue_handle_t, hQueue, HANDLE))

#define UR_SAMPLER_FUNCTIONS(F) \
    F(urSamplerCreate, sampler_create, (ur_context_handle_t, hContext, HANDLE), \
      (const ur_sampler_desc_t *, pDesc, POINTER), (ur_sampler_handle_t *, phSampler, OUT)) \
    F(urSamplerRetain, sampler_retain, (ur_sampler_handle_t, hSampler, HANDLE)) \
    F(urSamplerRelease, sampler_release, (ur_sampler_handle_t, hSampler, HANDLE)) \
    F(urSamplerGetInfo, sampler_get_info, (ur_sampler_handle_t, hSampler, HANDLE), \
      (ur_sampler_info_t, propName, UP_TO, UR_SAMPLER_INFO_FILTER_MODE), UR_TABLE_INFO) \
    F(urSamplerGetNativeHandle, sampler_get_native_handle, \
      (ur_sampler_handle_t, hSampler, HANDLE), (ur_native_handle_t *, phNativeSampler, OUT)) \
    F(urSamplerCreateWithNativeHandle, sampler_create_with_native_handle, \
      (ur_native_handle_t, hNativeSampler, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (const ur_sampler_native_properties_t *, pProperties, ANY), \
      (ur_sampler_handle_t *, phSampler, OUT))

#define UR_MEM_FUNCTIONS(F) \
    F(urMemImageCreate, mem_image_create, (ur_context_handle_t, hContext, HANDLE), \
      (ur_mem_flags_t, flags, FLAGS, UR_MEM_FLAGS_MASK), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), (void *, pHost, ANY), \
      (ur_mem_handle_t *, phMem, OUT)) \
    F(urMemBufferCreate, mem_buffer_create, (ur_context_handle_t, hContext, HANDLE), \
      (ur_mem_flags_t, flags, FLAGS, UR_MEM_FLAGS_MASK), (size_t, size, ANY), \
      (const ur_buffer_properties_t *, pProperties, ANY), (ur_mem_handle_t *, phBuffer, OUT)) \
    F(urMemRetain, mem_retain, (ur_mem_handle_t, hMem, HANDLE)) \
    F(urMemRelease, mem_release, (ur_mem_handle_t, hMem, HANDLE)) \
    F(urMemBufferPartition, mem_buffer_partition, (ur_mem_handle_t, hBuffer, HANDLE), \
      (ur_mem_flags_t, flags, FLAGS, UR_MEM_FLAGS_MASK), \
      (ur_buffer_create_type_t, bufferCreateType, UP_TO, UR_BUFFER_CREATE_TYPE_REGION), \
      (const ur_buffer_region_t *, pRegion, POINTER), (ur_mem_handle_t *, phMem, OUT)) \
    F(urMemGetNativeHandle, mem_get_native_handle, (ur_mem_handle_t, hMem, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE_OR_NULL), (ur_native_handle_t *, phNativeMem, OUT)) \
    F(urMemBufferCreateWithNativeHandle, mem_buffer_create_with_native_handle, \
      (ur_native_handle_t, hNativeMem, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (const ur_mem_native_properties_t *, pProperties, ANY), (ur_mem_handle_t *, phMem, OUT)) \
    F(urMemImageCreateWithNativeHandle, mem_image_create_with_native_handle, \
      (ur_native_handle_t, hNativeMem, ANY), (ur_context_handle_t, hContext, HANDLE), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (const ur_mem_native_properties_t *, pProperties, ANY), (ur_mem_handle_t *, phMem, OUT)) \
    F(urMemGetInfo, mem_get_info, (ur_mem_handle_t, hMemory, HANDLE), \
      (ur_mem_info_t, propName, UP_TO, UR_MEM_INFO_REFERENCE_COUNT), UR_TABLE_INFO) \
    F(urMemImageGetInfo, mem_image_get_info, (ur_mem_handle_t, hMemory, HANDLE), \
      (ur_image_info_t, propName, UP_TO, UR_IMAGE_INFO_NUM_SAMPLES), UR_TABLE_INFO)

#define UR_PHYSICAL_MEM_FUNCTIONS(F) \
    F(urPhysicalMemCreate, physical_mem_create, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), (size_t, size, ANY), \
      (const ur_physical_mem_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_PHYSICAL_MEM_FLAGS_MASK), (ur_physical_mem_handle_t *, phPhysicalMem, OUT)) \
    F(urPhysicalMemRetain, physical_mem_retain, (ur_physical_mem_handle_t, hPhysicalMem, HANDLE)) \
    F(urPhysicalMemRelease, physical_mem_release, \
      (ur_physical_mem_handle_t, hPhysicalMem, HANDLE)) \
    F(urPhysicalMemGetInfo, physical_mem_get_info, \
      (ur_physical_mem_handle_t, hPhysicalMem, HANDLE), \
      (ur_physical_mem_info_t, propName, UP_TO, UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT), \
      UR_TABLE_INFO)

#define UR_ENQUEUE_FUNCTIONS(F) \
    F(urEnqueueKernelLaunch, enqueue_kernel_launch, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_kernel_handle_t, hKernel, HANDLE), (uint32_t, workDim, ANY), \
      (const size_t *, pGlobalWorkOffset, ANY), (const size_t *, pGlobalWorkSize, POINTER), \
      (const size_t *, pLocalWorkSize, ANY), (uint32_t, numPropsInLaunchPropList, ANY), \
      (const ur_kernel_launch_property_t *, launchPropList, LIST, numPropsInLaunchPropList), \
      UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueEventsWait, enqueue_events_wait, (ur_queue_handle_t, hQueue, HANDLE), \
      UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueEventsWaitWithBarrier, enqueue_events_wait_with_barrier, \
      (ur_queue_handle_t, hQueue, HANDLE), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferRead, enqueue_mem_buffer_read, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (bool, blockingRead, ANY), (size_t, offset, ANY), \
      (size_t, size, ANY), (void *, pDst, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferWrite, enqueue_mem_buffer_write, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (bool, blockingWrite, ANY), (size_t, offset, ANY), \
      (size_t, size, ANY), (const void *, pSrc, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferReadRect, enqueue_mem_buffer_read_rect, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_mem_handle_t, hBuffer, HANDLE), \
      (bool, blockingRead, ANY), (ur_rect_offset_t, bufferOrigin, ANY), \
      (ur_rect_offset_t, hostOrigin, ANY), (ur_rect_region_t, region, ANY), \
      (size_t, bufferRowPitch, ANY), (size_t, bufferSlicePitch, ANY), (size_t, hostRowPitch, ANY), \
      (size_t, hostSlicePitch, ANY), (void *, pDst, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferWriteRect, enqueue_mem_buffer_write_rect, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_mem_handle_t, hBuffer, HANDLE), \
      (bool, blockingWrite, ANY), (ur_rect_offset_t, bufferOrigin, ANY), \
      (ur_rect_offset_t, hostOrigin, ANY), (ur_rect_region_t, region, ANY), \
      (size_t, bufferRowPitch, ANY), (size_t, bufferSlicePitch, ANY), (size_t, hostRowPitch, ANY), \
      (size_t, hostSlicePitch, ANY), (void *, pSrc, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferCopy, enqueue_mem_buffer_copy, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hBufferSrc, HANDLE), (ur_mem_handle_t, hBufferDst, HANDLE), \
      (size_t, srcOffset, ANY), (size_t, dstOffset, ANY), (size_t, size, ANY), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueMemBufferCopyRect, enqueue_mem_buffer_copy_rect, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_mem_handle_t, hBufferSrc, HANDLE), \
      (ur_mem_handle_t, hBufferDst, HANDLE), (ur_rect_offset_t, srcOrigin, ANY), \
      (ur_rect_offset_t, dstOrigin, ANY), (ur_rect_region_t, region, ANY), \
      (size_t, srcRowPitch, ANY), (size_t, srcSlicePitch, ANY), (size_t, dstRowPitch, ANY), \
      (size_t, dstSlicePitch, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferFill, enqueue_mem_buffer_fill, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (const void *, pPattern, POINTER), \
      (size_t, patternSize, ANY), (size_t, offset, ANY), (size_t, size, ANY), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueMemImageRead, enqueue_mem_image_read, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hImage, HANDLE), (bool, blockingRead, ANY), \
      (ur_rect_offset_t, origin, ANY), (ur_rect_region_t, region, ANY), (size_t, rowPitch, ANY), \
      (size_t, slicePitch, ANY), (void *, pDst, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemImageWrite, enqueue_mem_image_write, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hImage, HANDLE), (bool, blockingWrite, ANY), \
      (ur_rect_offset_t, origin, ANY), (ur_rect_region_t, region, ANY), (size_t, rowPitch, ANY), \
      (size_t, slicePitch, ANY), (void *, pSrc, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemImageCopy, enqueue_mem_image_copy, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hImageSrc, HANDLE), (ur_mem_handle_t, hImageDst, HANDLE), \
      (ur_rect_offset_t, srcOrigin, ANY), (ur_rect_offset_t, dstOrigin, ANY), \
      (ur_rect_region_t, region, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueMemBufferMap, enqueue_mem_buffer_map, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (bool, blockingMap, ANY), \
      (ur_map_flags_t, mapFlags, FLAGS, UR_MAP_FLAGS_MASK), (size_t, offset, ANY), \
      (size_t, size, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT, (void **, ppRetMap, OUT)) \
    F(urEnqueueMemUnmap, enqueue_mem_unmap, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_mem_handle_t, hMem, HANDLE), (void *, pMappedPtr, POINTER), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueUSMFill, enqueue_usm_fill, (ur_queue_handle_t, hQueue, HANDLE), \
      (void *, pMem, POINTER), (size_t, patternSize, ANY), (const void *, pPattern, POINTER), \
      (size_t, size, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueUSMMemcpy, enqueue_usm_memcpy, (ur_queue_handle_t, hQueue, HANDLE), \
      (bool, blocking, ANY), (void *, pDst, POINTER), (const void *, pSrc, POINTER), \
      (size_t, size, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueUSMPrefetch, enqueue_usm_prefetch, (ur_queue_handle_t, hQueue, HANDLE), \
      (const void *, pMem, POINTER), (size_t, size, ANY), \
      (ur_usm_migration_flags_t, flags, FLAGS, UR_USM_MIGRATION_FLAGS_MASK), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueUSMAdvise, enqueue_usm_advise, (ur_queue_handle_t, hQueue, HANDLE), \
      (const void *, pMem, POINTER), (size_t, size, ANY), \
      (ur_usm_advice_flags_t, advice, FLAGS, UR_USM_ADVICE_FLAGS_MASK), UR_TABLE_EVENT) \
    F(urEnqueueUSMFill2D, enqueue_usm_fill_2d, (ur_queue_handle_t, hQueue, HANDLE), \
      (void *, pMem, POINTER), (size_t, pitch, ANY), (size_t, patternSize, ANY), \
      (const void *, pPattern, POINTER), (size_t, width, ANY), (size_t, height, ANY), \
      UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueUSMMemcpy2D, enqueue_usm_memcpy_2d, (ur_queue_handle_t, hQueue, HANDLE), \
      (bool, blocking, ANY), (void *, pDst, POINTER), (size_t, dstPitch, ANY), \
      (const void *, pSrc, POINTER), (size_t, srcPitch, ANY), (size_t, width, ANY), \
      (size_t, height, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueDeviceGlobalVariableWrite, enqueue_device_global_variable_write, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_program_handle_t, hProgram, HANDLE), \
      (const char *, name, POINTER), (bool, blockingWrite, ANY), (size_t, count, ANY), \
      (size_t, offset, ANY), (const void *, pSrc, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueDeviceGlobalVariableRead, enqueue_device_global_variable_read, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_program_handle_t, hProgram, HANDLE), \
      (const char *, name, POINTER), (bool, blockingRead, ANY), (size_t, count, ANY), \
      (size_t, offset, ANY), (void *, pDst, POINTER), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urEnqueueReadHostPipe, enqueue_read_host_pipe, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_program_handle_t, hProgram, HANDLE), (const char *, pipe_symbol, POINTER), \
      (bool, blocking, ANY), (void *, pDst, POINTER), (size_t, size, ANY), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueWriteHostPipe, enqueue_write_host_pipe, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_program_handle_t, hProgram, HANDLE), (const char *, pipe_symbol, POINTER), \
      (bool, blocking, ANY), (void *, pSrc, POINTER), (size_t, size, ANY), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueEventsWaitWithBarrierExt, enqueue_events_wait_with_barrier_ext, \
      (ur_queue_handle_t, hQueue, HANDLE), \
      (const ur_exp_enqueue_ext_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_EXP_ENQUEUE_EXT_FLAGS_MASK), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT)

#define UR_ENQUEUE_EXP_FUNCTIONS(F) \
    F(urEnqueueUSMDeviceAllocExp, enqueue_usm_device_alloc_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_usm_pool_handle_t, pPool, HANDLE_OR_NULL), \
      (const size_t, size, ANY), \
      (const ur_exp_async_usm_alloc_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK), UR_TABLE_WAIT_LIST, (void **, ppMem, OUT), \
      UR_TABLE_EVENT) \
    F(urEnqueueUSMSharedAllocExp, enqueue_usm_shared_alloc_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), (ur_usm_pool_handle_t, pPool, HANDLE_OR_NULL), \
      (const size_t, size, ANY), \
      (const ur_exp_async_usm_alloc_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK), UR_TABLE_WAIT_LIST, (void **, ppMem, OUT), \
      UR_TABLE_EVENT) \
    F(urEnqueueUSMHostAllocExp, enqueue_usm_host_alloc_exp, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_usm_pool_handle_t, pPool, HANDLE_OR_NULL), (const size_t, size, ANY), \
      (const ur_exp_async_usm_alloc_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK), UR_TABLE_WAIT_LIST, (void **, ppMem, OUT), \
      UR_TABLE_EVENT) \
    F(urEnqueueUSMFreeExp, enqueue_usm_free_exp, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_usm_pool_handle_t, pPool, HANDLE_OR_NULL), (void *, pMem, POINTER), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueCommandBufferExp, enqueue_command_buffer_exp, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), UR_TABLE_WAIT_LIST, \
      UR_TABLE_EVENT) \
    F(urEnqueueTimestampRecordingExp, enqueue_timestamp_recording_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), (bool, blocking, ANY), UR_TABLE_WAIT_LIST, \
      (ur_event_handle_t *, phEvent, OUT)) \
    F(urEnqueueNativeCommandExp, enqueue_native_command_exp, (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_exp_enqueue_native_command_function_t, pfnNativeEnqueue, POINTER), (void *, data, ANY), \
      (uint32_t, numMemsInMemList, ANY), \
      (const ur_mem_handle_t *, phMemList, HANDLES_OR_NULL, numMemsInMemList), \
      (const ur_exp_enqueue_native_command_properties_t *, pProperties, HAS_FLAGS_OR_NULL, flags, \
       UR_EXP_ENQUEUE_NATIVE_COMMAND_FLAGS_MASK), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT)

#define UR_USM_FUNCTIONS(F) \
    F(urUSMHostAlloc, usm_host_alloc, (ur_context_handle_t, hContext, HANDLE), \
      (const ur_usm_desc_t *, pUSMDesc, HAS_FLAGS_OR_NULL, hints, UR_USM_ADVICE_FLAGS_MASK), \
      (ur_usm_pool_handle_t, pool, HANDLE_OR_NULL), (size_t, size, ANY), (void **, ppMem, OUT)) \
    F(urUSMDeviceAlloc, usm_device_alloc, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_usm_desc_t *, pUSMDesc, HAS_FLAGS_OR_NULL, hints, UR_USM_ADVICE_FLAGS_MASK), \
      (ur_usm_pool_handle_t, pool, HANDLE_OR_NULL), (size_t, size, ANY), (void **, ppMem, OUT)) \
    F(urUSMSharedAlloc, usm_shared_alloc, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_usm_desc_t *, pUSMDesc, HAS_FLAGS_OR_NULL, hints, UR_USM_ADVICE_FLAGS_MASK), \
      (ur_usm_pool_handle_t, pool, HANDLE_OR_NULL), (size_t, size, ANY), (void **, ppMem, OUT)) \
    F(urUSMFree, usm_free, (ur_context_handle_t, hContext, HANDLE), (void *, pMem, POINTER)) \
    F(urUSMGetMemAllocInfo, usm_get_mem_alloc_info, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pMem, POINTER), \
      (ur_usm_alloc_info_t, propName, UP_TO, UR_USM_ALLOC_INFO_POOL), UR_TABLE_INFO) \
    F(urUSMPoolCreate, usm_pool_create, (ur_context_handle_t, hContext, HANDLE), \
      (ur_usm_pool_desc_t *, pPoolDesc, HAS_FLAGS, flags, UR_USM_POOL_FLAGS_MASK), \
      (ur_usm_pool_handle_t *, ppPool, OUT)) \
    F(urUSMPoolRetain, usm_pool_retain, (ur_usm_pool_handle_t, pPool, HANDLE)) \
    F(urUSMPoolRelease, usm_pool_release, (ur_usm_pool_handle_t, pPool, HANDLE)) \
    F(urUSMPoolGetInfo, usm_pool_get_info, (ur_usm_pool_handle_t, hPool, HANDLE), \
      (ur_usm_pool_info_t, propName, UP_TO, UR_USM_POOL_INFO_USED_HIGH_EXP), UR_TABLE_INFO)

#define UR_USM_EXP_FUNCTIONS(F) \
    F(urUSMPoolCreateExp, usm_pool_create_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (ur_usm_pool_desc_t *, pPoolDesc, HAS_FLAGS, flags, UR_USM_POOL_FLAGS_MASK), \
      (ur_usm_pool_handle_t *, pPool, OUT)) \
    F(urUSMPoolDestroyExp, usm_pool_destroy_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), (ur_usm_pool_handle_t, hPool, HANDLE)) \
    F(urUSMPoolGetDefaultDevicePoolExp, usm_pool_get_default_device_pool_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_usm_pool_handle_t *, pPool, OUT)) \
    F(urUSMPoolGetInfoExp, usm_pool_get_info_exp, (ur_usm_pool_handle_t, hPool, HANDLE), \
      (ur_usm_pool_info_t, propName, UP_TO, UR_USM_POOL_INFO_USED_HIGH_EXP), \
      (void *, pPropValue, ANY), (size_t *, pPropSizeRet, OUT_OR_NULL)) \
    F(urUSMPoolSetInfoExp, usm_pool_set_info_exp, (ur_usm_pool_handle_t, hPool, HANDLE), \
      (ur_usm_pool_info_t, propName, UP_TO, UR_USM_POOL_INFO_USED_HIGH_EXP), \
      (void *, pPropValue, POINTER), (size_t, propSize, ANY)) \
    F(urUSMPoolSetDevicePoolExp, usm_pool_set_device_pool_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_usm_pool_handle_t, hPool, HANDLE)) \
    F(urUSMPoolGetDevicePoolExp, usm_pool_get_device_pool_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_usm_pool_handle_t *, pPool, OUT)) \
    F(urUSMPoolTrimToExp, usm_pool_trim_to_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), (ur_usm_pool_handle_t, hPool, HANDLE), \
      (size_t, minBytesToKeep, ANY)) \
    F(urUSMPitchedAllocExp, usm_pitched_alloc_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_usm_desc_t *, pUSMDesc, HAS_FLAGS_OR_NULL, hints, UR_USM_ADVICE_FLAGS_MASK), \
      (ur_usm_pool_handle_t, pool, HANDLE_OR_NULL), (size_t, widthInBytes, ANY), \
      (size_t, height, ANY), (size_t, elementSizeBytes, ANY), (void **, ppMem, OUT), \
      (size_t *, pResultPitch, OUT)) \
    F(urUSMContextMemcpyExp, usm_context_memcpy_exp, (ur_context_handle_t, hContext, HANDLE), \
      (void *, pDst, POINTER), (const void *, pSrc, POINTER), (size_t, size, ANY)) \
    F(urUSMImportExp, usm_import_exp, (ur_context_handle_t, hContext, HANDLE), \
      (void *, pMem, POINTER), (size_t, size, ANY)) \
    F(urUSMReleaseExp, usm_release_exp, (ur_context_handle_t, hContext, HANDLE), \
      (void *, pMem, POINTER))

#define UR_BINDLESS_IMAGES_EXP_FUNCTIONS(F) \
    F(urBindlessImagesUnsampledImageHandleDestroyExp, \
      bindless_images_unsampled_image_handle_destroy_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), (ur_exp_image_native_handle_t, hImage, ANY)) \
    F(urBindlessImagesSampledImageHandleDestroyExp, \
      bindless_images_sampled_image_handle_destroy_exp, (ur_context_handle_t, hContext, HANDLE), \
      (ur_device_handle_t, hDevice, HANDLE), (ur_exp_image_native_handle_t, hImage, ANY)) \
    F(urBindlessImagesImageAllocateExp, bindless_images_image_allocate_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (ur_exp_image_mem_native_handle_t *, phImageMem, OUT)) \
    F(urBindlessImagesImageFreeExp, bindless_images_image_free_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_image_mem_native_handle_t, hImageMem, ANY)) \
    F(urBindlessImagesUnsampledImageCreateExp, bindless_images_unsampled_image_create_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_image_mem_native_handle_t, hImageMem, ANY), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (ur_exp_image_native_handle_t *, phImage, OUT)) \
    F(urBindlessImagesSampledImageCreateExp, bindless_images_sampled_image_create_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_image_mem_native_handle_t, hImageMem, ANY), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (const ur_sampler_desc_t *, pSamplerDesc, POINTER), \
      (ur_exp_image_native_handle_t *, phImage, OUT)) \
    F(urBindlessImagesImageCopyExp, bindless_images_image_copy_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), (const void *, pSrc, POINTER), (void *, pDst, POINTER), \
      (const ur_image_desc_t *, pSrcImageDesc, POINTER), \
      (const ur_image_desc_t *, pDstImageDesc, POINTER), \
      (const ur_image_format_t *, pSrcImageFormat, POINTER), \
      (const ur_image_format_t *, pDstImageFormat, POINTER), \
      (ur_exp_image_copy_region_t *, pCopyRegion, POINTER), \
      (ur_exp_image_copy_flags_t, imageCopyFlags, FLAGS, UR_EXP_IMAGE_COPY_FLAGS_MASK), \
      UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urBindlessImagesImageGetInfoExp, bindless_images_image_get_info_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_exp_image_mem_native_handle_t, hImageMem, ANY), \
      (ur_image_info_t, propName, UP_TO, UR_IMAGE_INFO_NUM_SAMPLES), (void *, pPropValue, ANY), \
      (size_t *, pPropSizeRet, OUT_OR_NULL)) \
    F(urBindlessImagesGetImageMemoryHandleTypeSupportExp, \
      bindless_images_get_image_memory_handle_type_support_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (ur_exp_image_mem_type_t, imageMemHandleType, UP_TO, UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE), \
      (ur_bool_t *, pSupportedRet, OUT)) \
    F(urBindlessImagesGetImageUnsampledHandleSupportExp, \
      bindless_images_get_image_unsampled_handle_support_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (ur_exp_image_mem_type_t, imageMemHandleType, UP_TO, UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE), \
      (ur_bool_t *, pSupportedRet, OUT)) \
    F(urBindlessImagesGetImageSampledHandleSupportExp, \
      bindless_images_get_image_sampled_handle_support_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (ur_exp_image_mem_type_t, imageMemHandleType, UP_TO, UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE), \
      (ur_bool_t *, pSupportedRet, OUT)) \
    F(urBindlessImagesMipmapGetLevelExp, bindless_images_mipmap_get_level_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_image_mem_native_handle_t, hImageMem, ANY), (uint32_t, mipmapLevel, ANY), \
      (ur_exp_image_mem_native_handle_t *, phImageMem, OUT)) \
    F(urBindlessImagesMipmapFreeExp, bindless_images_mipmap_free_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_image_mem_native_handle_t, hMem, ANY)) \
    F(urBindlessImagesImportExternalMemoryExp, bindless_images_import_external_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (size_t, size, ANY), \
      (ur_exp_external_mem_type_t, memHandleType, UP_TO, \
       UR_EXP_EXTERNAL_MEM_TYPE_WIN32_NT_DX11_RESOURCE), \
      (ur_exp_external_mem_desc_t *, pExternalMemDesc, POINTER), \
      (ur_exp_external_mem_handle_t *, phExternalMem, OUT)) \
    F(urBindlessImagesMapExternalArrayExp, bindless_images_map_external_array_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_image_format_t *, pImageFormat, POINTER), \
      (const ur_image_desc_t *, pImageDesc, POINTER), \
      (ur_exp_external_mem_handle_t, hExternalMem, HANDLE), \
      (ur_exp_image_mem_native_handle_t *, phImageMem, OUT)) \
    F(urBindlessImagesMapExternalLinearMemoryExp, bindless_images_map_external_linear_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (uint64_t, offset, ANY), (uint64_t, size, ANY), \
      (ur_exp_external_mem_handle_t, hExternalMem, HANDLE), (void **, ppRetMem, OUT)) \
    F(urBindlessImagesReleaseExternalMemoryExp, bindless_images_release_external_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_external_mem_handle_t, hExternalMem, HANDLE)) \
    F(urBindlessImagesFreeMappedLinearMemoryExp, bindless_images_free_mapped_linear_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (void *, pMem, POINTER)) \
    F(urBindlessImagesSupportsImportingHandleTypeExp, \
      bindless_images_supports_importing_handle_type_exp, (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_external_mem_type_t, memHandleType, UP_TO, \
       UR_EXP_EXTERNAL_MEM_TYPE_WIN32_NT_DX11_RESOURCE), (ur_bool_t *, pSupportedRet, OUT)) \
    F(urBindlessImagesImportExternalSemaphoreExp, bindless_images_import_external_semaphore_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_external_semaphore_type_t, semHandleType, UP_TO, \
       UR_EXP_EXTERNAL_SEMAPHORE_TYPE_TIMELINE_WIN32_NT), \
      (ur_exp_external_semaphore_desc_t *, pExternalSemaphoreDesc, POINTER), \
      (ur_exp_external_semaphore_handle_t *, phExternalSemaphore, OUT)) \
    F(urBindlessImagesReleaseExternalSemaphoreExp, bindless_images_release_external_semaphore_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_external_semaphore_handle_t, hExternalSemaphore, HANDLE)) \
    F(urBindlessImagesWaitExternalSemaphoreExp, bindless_images_wait_external_semaphore_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_exp_external_semaphore_handle_t, hSemaphore, HANDLE), (bool, hasWaitValue, ANY), \
      (uint64_t, waitValue, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT) \
    F(urBindlessImagesSignalExternalSemaphoreExp, bindless_images_signal_external_semaphore_exp, \
      (ur_queue_handle_t, hQueue, HANDLE), \
      (ur_exp_external_semaphore_handle_t, hSemaphore, HANDLE), (bool, hasSignalValue, ANY), \
      (uint64_t, signalValue, ANY), UR_TABLE_WAIT_LIST, UR_TABLE_EVENT)

#define UR_COMMAND_BUFFER_EXP_FUNCTIONS(F) \
    F(urCommandBufferCreateExp, command_buffer_create_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_exp_command_buffer_desc_t *, pCommandBufferDesc, POINTER), \
      (ur_exp_command_buffer_handle_t *, phCommandBuffer, OUT)) \
    F(urCommandBufferRetainExp, command_buffer_retain_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE)) \
    F(urCommandBufferReleaseExp, command_buffer_release_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE)) \
    F(urCommandBufferFinalizeExp, command_buffer_finalize_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE)) \
    F(urCommandBufferAppendKernelLaunchExp, command_buffer_append_kernel_launch_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_kernel_handle_t, hKernel, HANDLE), (uint32_t, workDim, ANY), \
      (const size_t *, pGlobalWorkOffset, POINTER), (const size_t *, pGlobalWorkSize, POINTER), \
      (const size_t *, pLocalWorkSize, ANY), (uint32_t, numKernelAlternatives, ANY), \
      (ur_kernel_handle_t *, phKernelAlternatives, HANDLES_OR_NULL, numKernelAlternatives), \
      UR_TABLE_APPEND) \
    F(urCommandBufferAppendUSMMemcpyExp, command_buffer_append_usm_memcpy_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), (void *, pDst, POINTER), \
      (const void *, pSrc, POINTER), (size_t, size, ANY), UR_TABLE_APPEND) \
    F(urCommandBufferAppendUSMFillExp, command_buffer_append_usm_fill_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), (void *, pMemory, POINTER), \
      (const void *, pPattern, POINTER), (size_t, patternSize, ANY), (size_t, size, ANY), \
      UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferCopyExp, command_buffer_append_mem_buffer_copy_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hSrcMem, HANDLE), (ur_mem_handle_t, hDstMem, HANDLE), \
      (size_t, srcOffset, ANY), (size_t, dstOffset, ANY), (size_t, size, ANY), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferWriteExp, command_buffer_append_mem_buffer_write_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (size_t, offset, ANY), (size_t, size, ANY), \
      (const void *, pSrc, POINTER), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferReadExp, command_buffer_append_mem_buffer_read_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (size_t, offset, ANY), (size_t, size, ANY), \
      (void *, pDst, POINTER), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferCopyRectExp, command_buffer_append_mem_buffer_copy_rect_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hSrcMem, HANDLE), (ur_mem_handle_t, hDstMem, HANDLE), \
      (ur_rect_offset_t, srcOrigin, ANY), (ur_rect_offset_t, dstOrigin, ANY), \
      (ur_rect_region_t, region, ANY), (size_t, srcRowPitch, ANY), (size_t, srcSlicePitch, ANY), \
      (size_t, dstRowPitch, ANY), (size_t, dstSlicePitch, ANY), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferWriteRectExp, command_buffer_append_mem_buffer_write_rect_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (ur_rect_offset_t, bufferOffset, ANY), \
      (ur_rect_offset_t, hostOffset, ANY), (ur_rect_region_t, region, ANY), \
      (size_t, bufferRowPitch, ANY), (size_t, bufferSlicePitch, ANY), (size_t, hostRowPitch, ANY), \
      (size_t, hostSlicePitch, ANY), (void *, pSrc, POINTER), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferReadRectExp, command_buffer_append_mem_buffer_read_rect_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (ur_rect_offset_t, bufferOffset, ANY), \
      (ur_rect_offset_t, hostOffset, ANY), (ur_rect_region_t, region, ANY), \
      (size_t, bufferRowPitch, ANY), (size_t, bufferSlicePitch, ANY), (size_t, hostRowPitch, ANY), \
      (size_t, hostSlicePitch, ANY), (void *, pDst, POINTER), UR_TABLE_APPEND) \
    F(urCommandBufferAppendMemBufferFillExp, command_buffer_append_mem_buffer_fill_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_mem_handle_t, hBuffer, HANDLE), (const void *, pPattern, POINTER), \
      (size_t, patternSize, ANY), (size_t, offset, ANY), (size_t, size, ANY), UR_TABLE_APPEND) \
    F(urCommandBufferAppendUSMPrefetchExp, command_buffer_append_usm_prefetch_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), (const void *, pMemory, POINTER), \
      (size_t, size, ANY), (ur_usm_migration_flags_t, flags, FLAGS, UR_USM_MIGRATION_FLAGS_MASK), \
      UR_TABLE_APPEND) \
    F(urCommandBufferAppendUSMAdviseExp, command_buffer_append_usm_advise_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), (const void *, pMemory, POINTER), \
      (size_t, size, ANY), (ur_usm_advice_flags_t, advice, FLAGS, UR_USM_ADVICE_FLAGS_MASK), \
      UR_TABLE_APPEND) \
    F(urCommandBufferAppendNativeCommandExp, command_buffer_append_native_command_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_exp_command_buffer_native_command_function_t, pfnNativeCommand, POINTER), \
      (void *, pData, ANY), (ur_exp_command_buffer_handle_t, hChildCommandBuffer, HANDLE_OR_NULL), \
      UR_TABLE_SYNC_LIST, (ur_exp_command_buffer_sync_point_t *, pSyncPoint, OUT_OR_NULL)) \
    F(urCommandBufferUpdateKernelLaunchExp, command_buffer_update_kernel_launch_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), (uint32_t, numKernelUpdates, ANY), \
      (const ur_exp_command_buffer_update_kernel_launch_desc_t *, pUpdateKernelLaunch, POINTER)) \
    F(urCommandBufferUpdateSignalEventExp, command_buffer_update_signal_event_exp, \
      (ur_exp_command_buffer_command_handle_t, hCommand, HANDLE), \
      (ur_event_handle_t *, phSignalEvent, OUT)) \
    F(urCommandBufferUpdateWaitEventsExp, command_buffer_update_wait_events_exp, \
      (ur_exp_command_buffer_command_handle_t, hCommand, HANDLE), UR_TABLE_WAIT_LIST) \
    F(urCommandBufferGetInfoExp, command_buffer_get_info_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_exp_command_buffer_info_t, propName, UP_TO, UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR), \
      UR_TABLE_INFO) \
    F(urCommandBufferGetNativeHandleExp, command_buffer_get_native_handle_exp, \
      (ur_exp_command_buffer_handle_t, hCommandBuffer, HANDLE), \
      (ur_native_handle_t *, phNativeCommandBuffer, OUT))

#define UR_MEMORY_EXPORT_EXP_FUNCTIONS(F) \
    F(urMemoryExportAllocExportableMemoryExp, memory_export_alloc_exportable_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (size_t, alignment, ANY), (size_t, size, ANY), \
      (ur_exp_external_mem_type_t, handleTypeToExport, UP_TO, \
       UR_EXP_EXTERNAL_MEM_TYPE_WIN32_NT_DX11_RESOURCE), (void **, ppMem, OUT)) \
    F(urMemoryExportFreeExportableMemoryExp, memory_export_free_exportable_memory_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (void *, pMem, POINTER)) \
    F(urMemoryExportExportMemoryHandleExp, memory_export_export_memory_handle_exp, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE), \
      (ur_exp_external_mem_type_t, handleTypeToExport, UP_TO, \
       UR_EXP_EXTERNAL_MEM_TYPE_WIN32_NT_DX11_RESOURCE), (void *, pMem, POINTER), \
      (void *, pMemHandleRet, POINTER))

#define UR_USM_P2P_EXP_FUNCTIONS(F) \
    F(urUsmP2PEnablePeerAccessExp, usm_p2p_enable_peer_access_exp, \
      (ur_device_handle_t, commandDevice, HANDLE), (ur_device_handle_t, peerDevice, HANDLE)) \
    F(urUsmP2PDisablePeerAccessExp, usm_p2p_disable_peer_access_exp, \
      (ur_device_handle_t, commandDevice, HANDLE), (ur_device_handle_t, peerDevice, HANDLE)) \
    F(urUsmP2PPeerAccessGetInfoExp, usm_p2p_peer_access_get_info_exp, \
      (ur_device_handle_t, commandDevice, HANDLE), (ur_device_handle_t, peerDevice, HANDLE), \
      (ur_exp_peer_info_t, propName, UP_TO, UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT), \
      UR_TABLE_INFO)

#define UR_VIRTUAL_MEM_FUNCTIONS(F) \
    F(urVirtualMemGranularityGetInfo, virtual_mem_granularity_get_info, \
      (ur_context_handle_t, hContext, HANDLE), (ur_device_handle_t, hDevice, HANDLE_OR_NULL), \
      (size_t, allocationSize, ANY), \
      (ur_virtual_mem_granularity_info_t, propName, UP_TO, \
       UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED), UR_TABLE_INFO) \
    F(urVirtualMemReserve, virtual_mem_reserve, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, ANY), (size_t, size, ANY), (void **, ppStart, OUT)) \
    F(urVirtualMemFree, virtual_mem_free, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, POINTER), (size_t, size, ANY)) \
    F(urVirtualMemMap, virtual_mem_map, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, POINTER), (size_t, size, ANY), \
      (ur_physical_mem_handle_t, hPhysicalMem, HANDLE), (size_t, offset, ANY), \
      (ur_virtual_mem_access_flags_t, flags, FLAGS, UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK)) \
    F(urVirtualMemUnmap, virtual_mem_unmap, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, POINTER), (size_t, size, ANY)) \
    F(urVirtualMemSetAccess, virtual_mem_set_access, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, POINTER), (size_t, size, ANY), \
      (ur_virtual_mem_access_flags_t, flags, FLAGS, UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK)) \
    F(urVirtualMemGetInfo, virtual_mem_get_info, (ur_context_handle_t, hContext, HANDLE), \
      (const void *, pStart, POINTER), (size_t, size, ANY), \
      (ur_virtual_mem_info_t, propName, UP_TO, UR_VIRTUAL_MEM_INFO_ACCESS_MODE), UR_TABLE_INFO)

#define UR_DEVICE_FUNCTIONS(F) \
    F(urDeviceGet, device_get, (ur_platform_handle_t, hPlatform, HANDLE), \
      (ur_device_type_t, DeviceType, UP_TO, UR_DEVICE_TYPE_VPU), (uint32_t, NumEntries, ANY), \
      (ur_device_handle_t *, phDevices, FOUND, NumEntries), \
      (uint32_t *, pNumDevices, OUT_OR_NULL)) \
    F(urDeviceGetInfo, device_get_info, (ur_device_handle_t, hDevice, HANDLE), \
      (ur_device_info_t, propName, UP_TO, UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP), \
      UR_TABLE_INFO) \
    F(urDeviceRetain, device_retain, (ur_device_handle_t, hDevice, HANDLE)) \
    F(urDeviceRelease, device_release, (ur_device_handle_t, hDevice, HANDLE)) \
    F(urDevicePartition, device_partition, (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_device_partition_properties_t *, pProperties, POINTER), \
      (uint32_t, NumDevices, ANY), (ur_device_handle_t *, phSubDevices, FOUND, NumDevices), \
      (uint32_t *, pNumDevicesRet, OUT_OR_NULL)) \
    F(urDeviceSelectBinary, device_select_binary, (ur_device_handle_t, hDevice, HANDLE), \
      (const ur_device_binary_t *, pBinaries, POINTER), (uint32_t, NumBinaries, ANY), \
      (uint32_t *, pSelectedBinary, OUT)) \
    F(urDeviceGetNativeHandle, device_get_native_handle, (ur_device_handle_t, hDevice, HANDLE), \
      (ur_native_handle_t *, phNativeDevice, OUT)) \
    F(urDeviceCreateWithNativeHandle, device_create_with_native_handle, \
      (ur_native_handle_t, hNativeDevice, ANY), (ur_adapter_handle_t, hAdapter, HANDLE), \
      (const ur_device_native_properties_t *, pProperties, ANY), \
      (ur_device_handle_t *, phDevice, OUT)) \
    F(urDeviceGetGlobalTimestamps, device_get_global_timestamps, \
      (ur_device_handle_t, hDevice, HANDLE), (uint64_t *, pDeviceTimestamp, OUT_OR_NULL), \
      (uint64_t *, pHostTimestamp, OUT_OR_NULL))

/* An adapter's dispatch tables, as T(name, rows, F). Tables and rows are in the order of the ABI. */
#define UR_DISPATCH_TABLES(T, F) \
    T(Adapter, UR_ADAPTER_FUNCTIONS, F) \
    T(Platform, UR_PLATFORM_FUNCTIONS, F) \
    T(Context, UR_CONTEXT_FUNCTIONS, F) \
    T(Event, UR_EVENT_FUNCTIONS, F) \
    T(Program, UR_PROGRAM_FUNCTIONS, F) \
    T(ProgramExp, UR_PROGRAM_EXP_FUNCTIONS, F) \
    T(Kernel, UR_KERNEL_FUNCTIONS, F) \
    T(Queue, UR_QUEUE_FUNCTIONS, F) \
    T(Sampler, UR_SAMPLER_FUNCTIONS, F) \
    T(Mem, UR_MEM_FUNCTIONS, F) \
    T(PhysicalMem, UR_PHYSICAL_MEM_FUNCTIONS, F) \
    T(Enqueue, UR_ENQUEUE_FUNCTIONS, F) \
    T(EnqueueExp, UR_ENQUEUE_EXP_FUNCTIONS, F) \
    T(USM, UR_USM_FUNCTIONS, F) \
    T(USMExp, UR_USM_EXP_FUNCTIONS, F) \
    T(BindlessImagesExp, UR_BINDLESS_IMAGES_EXP_FUNCTIONS, F) \
    T(CommandBufferExp, UR_COMMAND_BUFFER_EXP_FUNCTIONS, F) \
    T(MemoryExportExp, UR_MEMORY_EXPORT_EXP_FUNCTIONS, F) \
    T(UsmP2PExp, UR_USM_P2P_EXP_FUNCTIONS, F) \
    T(VirtualMem, UR_VIRTUAL_MEM_FUNCTIONS, F) \
    T(Device, UR_DEVICE_FUNCTIONS, F)

#define UR_TABLE_ROWS(name, rows, F) rows(F)
#define UR_FUNCTIONS(F, F0) UR_LOADER_FUNCTIONS(F, F0) UR_DISPATCH_TABLES(UR_TABLE_ROWS, F)
// clang-format on

/* UR_TABLE_EACH(M, S, (a...), (b...)) is M(a...) S() M(b...), for up to 18 parameters. */
#define UR_TABLE_EACH(M, S, ...)                                                              \
    UR_TABLE_PICK(__VA_ARGS__, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, \
                  0)(M, S, __VA_ARGS__)
#define UR_TABLE_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, count, ...) \
    UR_TABLE_##count
#define UR_TABLE_1(M, S, first) M first
#define UR_TABLE_2(M, S, first, ...) M first S() UR_TABLE_1(M, S, __VA_ARGS__)
#define UR_TABLE_3(M, S, first, ...) M first S() UR_TABLE_2(M, S, __VA_ARGS__)
#define UR_TABLE_4(M, S, first, ...) M first S() UR_TABLE_3(M, S, __VA_ARGS__)
#define UR_TABLE_5(M, S, first, ...) M first S() UR_TABLE_4(M, S, __VA_ARGS__)
#define UR_TABLE_6(M, S, first, ...) M first S() UR_TABLE_5(M, S, __VA_ARGS__)
#define UR_TABLE_7(M, S, first, ...) M first S() UR_TABLE_6(M, S, __VA_ARGS__)
#define UR_TABLE_8(M, S, first, ...) M first S() UR_TABLE_7(M, S, __VA_ARGS__)
#define UR_TABLE_9(M, S, first, ...) M first S() UR_TABLE_8(M, S, __VA_ARGS__)
#define UR_TABLE_10(M, S, first, ...) M first S() UR_TABLE_9(M, S, __VA_ARGS__)
#define UR_TABLE_11(M, S, first, ...) M first S() UR_TABLE_10(M, S, __VA_ARGS__)
#define UR_TABLE_12(M, S, first, ...) M first S() UR_TABLE_11(M, S, __VA_ARGS__)
#define UR_TABLE_13(M, S, first, ...) M first S() UR_TABLE_12(M, S, __VA_ARGS__)
#define UR_TABLE_14(M, S, first, ...) M first S() UR_TABLE_13(M, S, __VA_ARGS__)
#define UR_TABLE_15(M, S, first, ...) M first S() UR_TABLE_14(M, S, __VA_ARGS__)
#define UR_TABLE_16(M, S, first, ...) M first S() UR_TABLE_15(M, S, __VA_ARGS__)
#define UR_TABLE_17(M, S, first, ...) M first S() UR_TABLE_16(M, S, __VA_ARGS__)
#define UR_TABLE_18(M, S, first, ...) M first S() UR_TABLE_17(M, S, __VA_ARGS__)
#define UR_TABLE_COMMA() ,
#define UR_TABLE_NOTHING()

#define UR_TABLE_PARAMETER(type, name, ...) type name
#define UR_TABLE_PARAMETERS(...) UR_TABLE_EACH(UR_TABLE_PARAMETER, UR_TABLE_COMMA, __VA_ARGS__)
#define UR_TABLE_FIELD(type, name, ...) type *p##name;

/* A function's prototype, and the pointers to its arguments that a mock callback is given. */
#define UR_TABLE_DECLARE(function, params, ...)                          \
    UR_APIEXPORT ur_result_t function(UR_TABLE_PARAMETERS(__VA_ARGS__)); \
    typedef struct ur_##params##_params_t {                              \
        UR_TABLE_EACH(UR_TABLE_FIELD, UR_TABLE_NOTHING, __VA_ARGS__)     \
    } ur_##params##_params_t;
#define UR_TABLE_DECLARE0(function) UR_APIEXPORT ur_result_t function(void);
