/* The driver's handles both ways, native commands, and what follows a kernel's fault. */
#include "test/cuda/testing.h"

#include <string.h>

enum { ITEMS = 64, BYTES = ITEMS * sizeof(uint32_t) };

static ur_queue_handle_t queue;
static ur_program_handle_t entries, kernels;
static ur_kernel_handle_t increment;

static int set_up(void **state)
{
    fixture_open(state);
    queue = fixture_queue(0, IN_ORDER);
    entries = built_binary(ENTRIES);
    kernels = fixture_program(US_KERNEL_DIR "/cuda_kernels_small.spv");
    increment = fixture_kernel(entries, "increment");
    return 0;
}

static int tear_down(void **state)
{
    OK(urKernelRelease(increment));
    OK(urProgramRelease(kernels));
    OK(urProgramRelease(entries));
    OK(urQueueRelease(queue));
    return fixture_close(state);
}

static void assert_device_values(const uint32_t *memory, uint32_t expected)
{
    uint32_t *values = host_copy(queue, memory, BYTES);
    assert_all(values, ITEMS, expected);
    free(values);
}

static CUstream stream_of(ur_queue_handle_t of)
{
    ur_native_handle_t native;
    OK(urQueueGetNativeHandle(of, NULL, &native));
    return (CUstream)native;
}

TEST(a_queues_stream_takes_the_programs_own_work)
{
    ur_queue_handle_t own = fixture_queue(0, IN_ORDER);
    uint32_t *values = device_copy(own, NULL, BYTES), seen[ITEMS];
    set_pointer(increment, 0, values);
    for (int i = 0; i < 100; i++)
        fixture_launch(own, increment, ITEMS, NULL, NULL);
    CUstream stream = stream_of(own);
    for (int i = 0; i < 100; i++)
        fixture_launch(own, increment, ITEMS, NULL, NULL);
    CU(cuMemcpyDtoHAsync, seen, (CUdeviceptr)values, BYTES, stream);
    CU(cuStreamSynchronize, stream);
    assert_all(seen, ITEMS, 200);
    fixture_end_queue(own);
    fixture_free(values);
}

TEST(streams_and_events_cross_both_ways)
{
    uint32_t *values = device_copy(queue, NULL, BYTES);
    set_pointer(increment, 0, values);
    CUstream stream;
    CUevent set;
    CU(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CU(cuEventCreate, &set, CU_EVENT_DEFAULT);
    CU(cuMemsetD32Async, (CUdeviceptr)values, 10, ITEMS, stream);
    CU(cuEventRecord, set, stream);

    ur_event_handle_t adopted, incremented;
    const ur_event_native_properties_t owned = {UR_STRUCTURE_TYPE_EVENT_NATIVE_PROPERTIES, NULL,
                                                true};
    OK(urEventCreateWithNativeHandle((ur_native_handle_t)set, fixture.context, &owned, &adopted));
    fixture_launch(queue, increment, ITEMS, adopted, &incremented);
    ur_native_handle_t native;
    OK(urEventGetNativeHandle(incremented, &native));
    CU(cuStreamWaitEvent, stream, (CUevent)native, 0);

    ur_queue_handle_t over_stream;
    OK(urQueueCreateWithNativeHandle((ur_native_handle_t)stream, fixture.context,
                                     fixture.devices[0], NULL, &over_stream));
    assert_ptr_equal(stream_of(over_stream), stream);
    fixture_launch(over_stream, increment, ITEMS, NULL, NULL);
    fixture_end_queue(over_stream);
    CU(cuStreamDestroy, stream);
    assert_device_values(values, 12);
    fixture_end_event(adopted);
    fixture_end_event(incremented);
    fixture_free(values);
}

TEST(memory_crosses_both_ways)
{
    CUdeviceptr memory;
    OK(urQueueFinish(queue));
    CU(cuMemAlloc, &memory, BYTES);
    CU(cuMemsetD32, memory, 3, ITEMS);
    CU(cuCtxSynchronize);
    ur_mem_handle_t buffer;
    size_t size;
    ur_native_handle_t native;
    OK(urMemBufferCreateWithNativeHandle(memory, fixture.context, NULL, &buffer));
    OK(urMemGetInfo(buffer, UR_MEM_INFO_SIZE, sizeof size, &size, NULL));
    assert_int_equal(size, BYTES);
    OK(urMemGetNativeHandle(buffer, fixture.devices[0], &native));
    assert_int_equal(native, memory);
    OK(urKernelSetArgMemObj(increment, 0, NULL, buffer));
    fixture_launch(queue, increment, ITEMS, NULL, NULL);
    assert_device_values((uint32_t *)memory, 4);
    set_pointer(increment, 0, NULL);
    OK(urMemRelease(buffer));
    CU(cuMemFree, memory);
}

TEST(modules_and_functions_cross_both_ways)
{
    uint32_t *values = device_copy(queue, NULL, BYTES), factor = 5, term = 2;
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "multiply_add");
    ur_native_handle_t function, module;
    OK(urKernelGetNativeHandle(kernel, &function));
    CU(cuLaunchKernel, (CUfunction)function, 2, 1, 1, ITEMS / 2, 1, 1, 0, NULL,
       ((void *[]){(void *)&values, &factor, &term}), NULL);
    CU(cuCtxSynchronize);
    OK(urKernelRelease(kernel));

    ur_program_handle_t adopted;
    OK(urProgramGetNativeHandle(entries, &module));
    OK(urProgramCreateWithNativeHandle(module, fixture.context, NULL, &adopted));
    kernel = fixture_kernel(adopted, "increment");
    set_pointer(kernel, 0, values);
    fixture_launch(queue, kernel, ITEMS, NULL, NULL);
    assert_device_values(values, 3);
    OK(urKernelRelease(kernel));
    OK(urProgramRelease(adopted));
    fixture_free(values);
}

/* An increment, the command, and another increment, ordered by events alone. */
static void run_between_kernels(void *values, ur_exp_enqueue_native_command_function_t command,
                                void *data)
{
    ur_queue_handle_t unordered = fixture_queue(0, OUT_OF_ORDER);
    ur_event_handle_t first, second;
    set_pointer(increment, 0, values);
    fixture_launch(unordered, increment, ITEMS, NULL, &first);
    OK(urEnqueueNativeCommandExp(unordered, command, data, 0, NULL, NULL, 1, &first, &second));
    fixture_launch(unordered, increment, ITEMS, second, NULL);
    fixture_end_queue(unordered);
    fixture_end_event(first);
    fixture_end_event(second);
}

static void copy_to_next_row(ur_queue_handle_t on, void *values)
{
    DRIVER(cuMemcpyDtoDAsync)((CUdeviceptr)values + BYTES, (CUdeviceptr)values, BYTES,
                              stream_of(on));
}

TEST(a_native_command_is_ordered_between_kernels)
{
    uint32_t *values = device_copy(queue, NULL, 2 * BYTES);
    run_between_kernels(values, copy_to_next_row, values);
    assert_device_values(values, 2);
    assert_device_values(values + ITEMS, 1);
    fixture_free(values);
}

typedef struct {
    void *library, *handle;
    float *values;
    int status;
} blas;

#define BLAS(b, name, ...) ((int (*)(__VA_ARGS__))dlsym((b)->library, name))

static void double_with_cublas(ur_queue_handle_t on, void *data)
{
    blas *b = data;
    b->status = BLAS(b, "cublasSetStream_v2", void *, CUstream)(b->handle, stream_of(on)) |
                BLAS(b, "cublasSscal_v2", void *, int, const float *, float *,
                     int)(b->handle, ITEMS, &(float){2}, b->values, 1);
}

TEST(a_cublas_call_is_ordered_between_kernels)
{
    static const char *const names[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so"};
    blas b = {0};
    for (size_t i = 0; i < US_COUNT(names) && !b.library && !driver_is_simulated(); i++)
        b.library = dlopen(names[i], RTLD_NOW);
    if (!b.library)
        skip();
    /* The kernels add 1 to the bits of 1.0f, and doubling adds 1 to its exponent. */
    enum { ONE = 0x3f800000, EXPONENT = 1 << 23 };
    uint32_t *values = device_copy(queue, NULL, BYTES);
    OK(urEnqueueUSMFill(queue, values, sizeof *values, &(uint32_t){ONE}, BYTES, 0, NULL, NULL));
    OK(urQueueFinish(queue));
    b.values = (float *)values;
    assert_int_equal(BLAS(&b, "cublasCreate_v2", void **)(&b.handle), 0);
    run_between_kernels(values, double_with_cublas, &b);
    assert_int_equal(b.status, 0);
    assert_device_values(values, ONE + EXPONENT + 2);
    assert_int_equal(BLAS(&b, "cublasDestroy_v2", void *)(b.handle), 0);
    fixture_free(values);
}

/* The last test, since the context is of no use afterwards. */
TEST(after_a_fault_calls_fail_and_nothing_hangs)
{
    ur_queue_handle_t other = fixture_queue(0, OUT_OF_ORDER);
    uint32_t *values = device_copy(queue, NULL, BYTES), seen[ITEMS];
    ur_kernel_handle_t kernel = fixture_kernel(entries, "fail");
    ur_event_handle_t faulted;
    fixture_launch(queue, kernel, 1, NULL, &faulted);
    FAILS(urEventWait(1, &faulted), ADAPTER_SPECIFIC, "CUDA_ERROR_");
    assert_int_equal(fixture_status(faulted), UR_EVENT_STATUS_ERROR);

    set_pointer(increment, 0, values);
    FAILS(run_range(other, increment, NULL, (size_t[]){ITEMS, 1, 1}, NULL), ADAPTER_SPECIFIC,
          "CUDA_ERROR_");
    FAILS(urEnqueueUSMMemcpy(queue, true, seen, values, BYTES, 0, NULL, NULL), ADAPTER_SPECIFIC,
          "CUDA_ERROR_");
    FAILS(
        urUSMDeviceAlloc(fixture.context, fixture.devices[0], NULL, NULL, 1 << 24, &(void *){NULL}),
        ADAPTER_SPECIFIC, "cuMemAlloc: CUDA_ERROR_");
    fixture_free(values);
    OK(urEventRelease(faulted));
    OK(urKernelRelease(kernel));
    OK(urQueueRelease(other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queues_stream_takes_the_programs_own_work),
        cmocka_unit_test(streams_and_events_cross_both_ways),
        cmocka_unit_test(memory_crosses_both_ways),
        cmocka_unit_test(modules_and_functions_cross_both_ways),
        cmocka_unit_test(a_native_command_is_ordered_between_kernels),
        cmocka_unit_test(a_cublas_call_is_ordered_between_kernels),
        cmocka_unit_test(after_a_fault_calls_fail_and_nothing_hangs),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
