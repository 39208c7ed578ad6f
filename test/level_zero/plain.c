#include "test/level_zero/plain.h"

#include "support/numbers.h"
#include "test/common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ze_driver_handle_t driver;
ze_context_handle_t context;
ze_device_handle_t devices[4];

void engine_give_up(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    _Exit(1);
}

void engine_start(void)
{
    uint32_t driver_count = 1, device_count = 4;
    setenv("ZE_ENABLE_ALT_DRIVERS", US_DRIVER, 1);
    OK(zeInit(0));
    OK(zeDriverGet(&driver_count, &driver));
    OK(zeDeviceGet(driver, &device_count, devices));
    OK(zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                       &context));
}

static ze_command_queue_desc_t queue_desc(uint32_t ordinal)
{
    return (ze_command_queue_desc_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .ordinal = ordinal,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
}

ze_command_list_handle_t immediate_list(uint32_t device, uint32_t ordinal)
{
    ze_command_queue_desc_t desc = queue_desc(ordinal);
    ze_command_list_handle_t list = NULL;
    OK(zeCommandListCreateImmediate(context, devices[device], &desc, &list));
    return list;
}

ze_command_list_handle_t regular_list(uint32_t device)
{
    ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    ze_command_list_handle_t list = NULL;
    OK(zeCommandListCreate(context, devices[device], &desc, &list));
    return list;
}

ze_command_queue_handle_t command_queue(uint32_t device)
{
    ze_command_queue_desc_t desc = queue_desc(COMPUTE);
    ze_command_queue_handle_t queue = NULL;
    OK(zeCommandQueueCreate(context, devices[device], &desc, &queue));
    return queue;
}

ze_event_handle_t event_of(ze_event_pool_flags_t flags, ze_event_scope_flags_t signal)
{
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, flags, 1};
    ze_event_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = signal};
    ze_event_pool_handle_t pool = NULL;
    ze_event_handle_t made = NULL;
    OK(zeEventPoolCreate(context, &pool_desc, 0, NULL, &pool));
    OK(zeEventCreate(pool, &desc, &made));
    return made;
}

ze_event_handle_t event(void)
{
    return event_of(ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
                    ZE_EVENT_SCOPE_FLAG_HOST);
}

static const ze_device_mem_alloc_desc_t on_device = {.stype =
                                                         ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};

uint32_t *device_values(uint32_t device)
{
    void *memory = NULL;
    OK(zeMemAllocDevice(context, &on_device, BYTES, 0, devices[device], &memory));
    return memory;
}

uint32_t *shared_values(void)
{
    ze_host_mem_alloc_desc_t on_host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *memory = NULL;
    OK(zeMemAllocShared(context, &on_device, &on_host, BYTES, 0, NULL, &memory));
    return memset(memory, 0, BYTES);
}

bool all_are(const uint32_t *values, uint32_t expected)
{
    for (size_t i = 0; i < ITEMS; i++)
        if (values[i] != expected)
            return false;
    return true;
}

ze_module_desc_t spirv_desc(const char *file)
{
    static us_bytes images[16]; /* kept to the end of the scenario */
    static size_t count;
    char path[4096];
    (void)snprintf(path, sizeof path, US_KERNEL_DIR "/%s", file);
    REQUIRE(count < US_COUNT(images));
    us_bytes image = images[count++] = read_whole_file(path);
    return (ze_module_desc_t){.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                              .format = ZE_MODULE_FORMAT_IL_SPIRV,
                              .inputSize = image.size,
                              .pInputModule = image.data};
}

ze_module_handle_t module_of(uint32_t device, const char *file)
{
    ze_module_desc_t desc = spirv_desc(file);
    ze_module_handle_t module = NULL;
    OK(zeModuleCreate(context, devices[device], &desc, &module, NULL));
    return module;
}

ze_kernel_handle_t kernel_of(ze_module_handle_t module, const char *name, const uint32_t *values)
{
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_kernel_handle_t kernel = NULL;
    OK(zeKernelCreate(module, &desc, &kernel));
    OK(zeKernelSetGroupSize(kernel, ITEMS, 1, 1));
    if (values)
        OK(zeKernelSetArgumentValue(kernel, 0, sizeof values, (const void *)&values));
    return kernel;
}

ze_kernel_handle_t increment_of(uint32_t device, const uint32_t *values)
{
    return kernel_of(module_of(device, "kernels.spv"), "increment", values);
}

ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   ze_event_handle_t after, ze_event_handle_t done)
{
    return zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){1, 1, 1}, done,
                                           after != NULL, after ? &after : NULL);
}

void finish(ze_command_list_handle_t list)
{
    ze_event_handle_t done = event();
    OK(zeCommandListAppendBarrier(list, done, 0, NULL));
    OK(zeEventHostSynchronize(done, UINT64_MAX));
}
