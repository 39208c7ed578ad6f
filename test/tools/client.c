/* client.c: prints the number of devices. With an argument it also fills past an allocation. */
#include <stdio.h>
#include <ur_api.h>

static ur_result_t overrun(ur_device_handle_t device)
{
    ur_context_handle_t context = NULL;
    ur_queue_handle_t queue = NULL;
    void *memory = NULL;
    urContextCreate(1, &device, NULL, &context);
    urQueueCreate(context, device, NULL, &queue);
    urUSMDeviceAlloc(context, device, NULL, NULL, 64, &memory);
    urEnqueueUSMFill(queue, memory, 1, "x", 65, 0, NULL, NULL);
    return urQueueFinish(queue);
}

int main(int argc, char **argv)
{
    (void)argv;
    ur_adapter_handle_t adapter = NULL;
    ur_platform_handle_t platform = NULL;
    ur_device_handle_t device = NULL;
    uint32_t count = 0;
    if (urLoaderInit(0, NULL) || urAdapterGet(1, &adapter, NULL) ||
        urPlatformGet(adapter, 1, &platform, NULL) ||
        urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, &count))
        return 3;
    printf("%u\n", count);
    return argc > 1 && overrun(device) != UR_RESULT_SUCCESS;
}
