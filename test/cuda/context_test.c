/* How the backend treats CUDA's contexts. Each test starts and ends with no UR context. */
#include "test/cuda/testing.h"

#include <pthread.h>

static ur_device_handle_t device;

static int find_device(void **state)
{
    (void)state;
    OK(urLoaderInit(0, NULL));
    OK(urAdapterGet(1, &fixture.adapter, NULL));
    OK(urPlatformGet(fixture.adapter, 1, &fixture.platform, NULL));
    OK(urDeviceGet(fixture.platform, UR_DEVICE_TYPE_GPU, 1, &device, NULL));
    return 0;
}

static CUdevice native_device(void)
{
    ur_native_handle_t native;
    OK(urDeviceGetNativeHandle(device, &native));
    return (CUdevice)native;
}

static bool primary_is_active(void)
{
    unsigned flags;
    int active;
    CU(cuDevicePrimaryCtxGetState, native_device(), &flags, &active);
    return active;
}

static CUcontext current(void)
{
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent)(&context);
    return context;
}

static ur_context_handle_t new_context(void)
{
    ur_context_handle_t context;
    OK(urContextCreate(1, &device, NULL, &context));
    return context;
}

static CUcontext native_of(ur_context_handle_t context)
{
    ur_native_handle_t native;
    OK(urContextGetNativeHandle(context, &native));
    return (CUcontext)native;
}

/* Returns what comes back from a buffer that was filled with 7. */
static uint32_t use(ur_context_handle_t context)
{
    ur_queue_handle_t queue;
    ur_mem_handle_t buffer;
    uint32_t value = 0;
    OK(urQueueCreate(context, device, NULL, &queue));
    OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 1024, NULL, &buffer));
    OK(urEnqueueMemBufferFill(queue, buffer, &(uint32_t){7}, sizeof value, 0, 1024, 0, NULL, NULL));
    OK(urEnqueueMemBufferRead(queue, buffer, true, 1020, sizeof value, &value, 0, NULL, NULL));
    OK(urMemRelease(buffer));
    OK(urQueueRelease(queue));
    return value;
}

static void in_new_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

TEST(listing_devices_creates_no_context)
{
    char name[256] = "", native_name[256];
    OK(urDeviceGetInfo(device, UR_DEVICE_INFO_NAME, sizeof name, name, NULL));
    CU(cuDeviceGetName, native_name, sizeof native_name, native_device());
    assert_string_equal(name, native_name);
    assert_false(primary_is_active());
    assert_null(current());
}

TEST(a_context_is_the_primary_one)
{
    ur_context_handle_t context = new_context();
    CUcontext primary;
    unsigned version;
    CU(cuDevicePrimaryCtxRetain, &primary, native_device());
    assert_ptr_equal(native_of(context), primary);
    CU(cuCtxGetApiVersion, primary, &version);
    assert_int_equal(version, 3020);
    CU(cuDevicePrimaryCtxRelease, native_device());
    assert_int_equal(use(context), 7);
    OK(urContextRelease(context));
    assert_false(primary_is_active());
}

typedef struct {
    ur_context_handle_t context;
    CUcontext at_first, pushed, popped, used;
} sightings;

static void *look_push_and_use(void *argument)
{
    sightings *seen = argument;
    seen->at_first = current();
    DRIVER(cuCtxPushCurrent)(native_of(seen->context));
    seen->pushed = current();
    DRIVER(cuCtxPopCurrent)(&(CUcontext){NULL});
    seen->popped = current();
    use(seen->context);
    seen->used = current();
    return NULL;
}

TEST(it_is_not_current_on_a_new_thread_until_used_or_pushed)
{
    sightings seen = {.context = new_context()};
    in_new_thread(look_push_and_use, &seen);
    assert_null(seen.at_first);
    assert_ptr_equal(seen.pushed, native_of(seen.context));
    assert_null(seen.popped);
    assert_ptr_equal(seen.used, native_of(seen.context));
    OK(urContextRelease(seen.context));
}

TEST(it_is_current_after_a_buffer_is_created)
{
    ur_context_handle_t context = new_context();
    CU(cuCtxSetCurrent, NULL);
    ur_mem_handle_t buffer;
    OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 1024, NULL, &buffer));
    assert_ptr_equal(current(), native_of(context));
    OK(urMemRelease(buffer));
    OK(urContextRelease(context));
}

TEST(the_users_own_context_stays_valid_and_does_not_disturb)
{
    CUcontext own;
    CUdeviceptr memory;
#if CUDA_VERSION >= 13000
    CU(cuCtxCreate, &own, NULL, CU_CTX_MAP_HOST, native_device());
#else
    CU(cuCtxCreate, &own, CU_CTX_MAP_HOST, native_device());
#endif
    CU(cuMemAlloc, &memory, sizeof(uint32_t));
    CU(cuMemsetD32, memory, 11, 1);

    ur_context_handle_t context = new_context();
    assert_ptr_not_equal(native_of(context), own);
    assert_int_equal(use(context), 7);
    assert_ptr_equal(current(), native_of(context));
    CU(cuCtxSetCurrent, own);
    assert_int_equal(use(context), 7);
    OK(urContextRelease(context));

    uint32_t value = 0;
    CU(cuCtxSetCurrent, own);
    CU(cuMemcpyDtoH, &value, memory, sizeof value);
    assert_int_equal(value, 11);
    CU(cuMemFree, memory);
    CU(cuCtxDestroy, own);
}

static void *make_context(void *out)
{
    *(ur_context_handle_t *)out = new_context();
    return NULL;
}

TEST(a_thread_uses_one_context_and_then_another_threads)
{
    ur_context_handle_t first = new_context(), second;
    assert_int_equal(use(first), 7);
    OK(urContextRelease(first));
    in_new_thread(make_context, (void *)&second);
    assert_int_equal(use(second), 7);
    assert_ptr_equal(current(), native_of(second));
    OK(urContextRelease(second));
}

TEST(a_queue_reports_its_own_context)
{
    ur_context_handle_t contexts[] = {new_context(), new_context()};
    for (size_t i = 0; i < US_COUNT(contexts); i++) {
        ur_queue_handle_t queue;
        ur_context_handle_t reported;
        OK(urQueueCreate(contexts[i], device, NULL, &queue));
        OK(urQueueGetInfo(queue, UR_QUEUE_INFO_CONTEXT, sizeof reported, (void *)&reported, NULL));
        assert_ptr_equal(reported, contexts[i]);
        OK(urQueueRelease(queue));
    }
    OK(urContextRelease(contexts[0]));
    OK(urContextRelease(contexts[1]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(listing_devices_creates_no_context),
        cmocka_unit_test(a_context_is_the_primary_one),
        cmocka_unit_test(it_is_not_current_on_a_new_thread_until_used_or_pushed),
        cmocka_unit_test(it_is_current_after_a_buffer_is_created),
        cmocka_unit_test(the_users_own_context_stays_valid_and_does_not_disturb),
        cmocka_unit_test(a_thread_uses_one_context_and_then_another_threads),
        cmocka_unit_test(a_queue_reports_its_own_context),
    };
    return cmocka_run_group_tests(tests, find_device, NULL);
}
