/* layers_test.c: the always-on checks, validation, the leak report, tracing and the mock. */
#include "test/common/unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <understudy.h>
#include <unistd.h>

#define OK(call) assert_int_equal(call, UR_RESULT_SUCCESS)
#define FAILS(error, call) assert_int_equal(call, UR_RESULT_ERROR_##error)

static ur_adapter_handle_t adapter;
static ur_device_handle_t device;
static ur_context_handle_t context;
static ur_queue_handle_t queue;

static ur_code_location_t locate(void *line)
{
    return (ur_code_location_t){"main", "app.cpp", *(uint32_t *)line, 1};
}

static void start(const char *layer, bool only_dummies)
{
    static uint32_t line = 41;
    ur_loader_config_handle_t config = NULL;
    ur_platform_handle_t platform = NULL;
    OK(urLoaderConfigCreate(&config));
    if (layer)
        OK(urLoaderConfigEnableLayer(config, layer));
    OK(urLoaderConfigSetMockingEnabled(config, only_dummies));
    OK(urLoaderConfigSetCodeLocationCallback(config, locate, &line));
    OK(urLoaderInit(0, config));
    OK(urLoaderConfigRelease(config));
    OK(urAdapterGet(1, &adapter, NULL));
    OK(urPlatformGet(adapter, 1, &platform, NULL));
    OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
    OK(urContextCreate(1, &device, NULL, &context));
    OK(urQueueCreate(context, device, NULL, &queue));
}

static void stop(void)
{
    OK(urMockClearCallbacksExp());
    OK(urQueueFinish(queue));
    OK(urQueueRelease(queue));
    OK(urContextRelease(context));
    OK(urAdapterRelease(adapter));
    OK(urLoaderTearDown());
}

static int saved_stderr;

static void capture_stderr(void)
{
    int file = memfd_create("stderr", 0);
    saved_stderr = dup(STDERR_FILENO);
    dup2(file, STDERR_FILENO);
    close(file);
}

static const char *captured_stderr(void)
{
    static char text[1 << 14];
    ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    dup2(saved_stderr, STDERR_FILENO);
    close(saved_stderr);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in: %s", part, text);
}

static const char *last_error(void)
{
    const char *message = NULL;
    int32_t code = 0;
    urAdapterGetLastError(adapter, &message, &code);
    return message;
}

static bool leads_with_handle(const char *parameters)
{
    return strncmp(strchr(strchr(parameters, ',') + 1, ','), ", HANDLE)", 9) == 0;
}

TEST(every_function_refuses_zeros_for_its_handles)
{
    int checked = 0;
    start(NULL, false);
#define ZERO(type, ...) (type){0}
#define TEXT(...) #__VA_ARGS__
#define F(function, params, ...)                                                                \
    if (leads_with_handle(TEXT(__VA_ARGS__))) {                                                 \
        FAILS(INVALID_NULL_HANDLE, function(UR_TABLE_EACH(ZERO, UR_TABLE_COMMA, __VA_ARGS__))); \
        assert_contains(last_error(), #function ": ");                                          \
        checked++;                                                                              \
    }
    UR_DISPATCH_TABLES(UR_TABLE_ROWS, F)
    assert_true(checked > 190);
    stop();
}

TEST(each_role_is_checked_without_a_layer)
{
    start(NULL, false);
    ur_event_handle_t not_events[] = {(ur_event_handle_t)queue, NULL};
    ur_device_handle_t not_devices[] = {device, (ur_device_handle_t)queue};
    ur_context_handle_t new_context = NULL;
    ur_queue_handle_t new_queue = NULL;
    ur_mem_handle_t buffer = NULL;
    void *memory = NULL;
    size_t size = 0;

    FAILS(INVALID_QUEUE, urQueueFinish((ur_queue_handle_t)context));
    assert_string_equal(last_error(), "urQueueFinish: hQueue is not a live queue");
    FAILS(INVALID_ARGUMENT, urUSMHostAlloc(context, NULL, (ur_usm_pool_handle_t)queue, 1, &memory));
    FAILS(INVALID_DEVICE, urContextCreate(2, not_devices, NULL, &new_context));
    FAILS(INVALID_NULL_POINTER, urQueueCreate(context, device, NULL, NULL));
    FAILS(INVALID_ENUMERATION, urMemBufferCreate(context, 1 << 20, 4, NULL, &buffer));
    FAILS(INVALID_ENUMERATION,
          urQueueCreate(context, device, &(ur_queue_properties_t){.flags = 1 << 30}, &new_queue));
    FAILS(INVALID_ENUMERATION, urQueueGetInfo(queue, (ur_queue_info_t)-1, 0, NULL, &size));
    FAILS(INVALID_NULL_POINTER, urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS, 0, NULL, NULL));
    FAILS(INVALID_NULL_POINTER, urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS, 4, NULL, &size));
    FAILS(INVALID_SIZE, urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS, 0, &size, NULL));
    FAILS(INVALID_SIZE, urAdapterGet(0, &adapter, NULL));
    FAILS(INVALID_EVENT_WAIT_LIST, urEnqueueEventsWait(queue, 1, NULL, NULL));
    FAILS(INVALID_EVENT_WAIT_LIST, urEnqueueEventsWait(queue, 1, &not_events[0], NULL));
    FAILS(INVALID_EVENT_WAIT_LIST, urEnqueueEventsWait(queue, 1, &not_events[1], NULL));
    OK(urEnqueueEventsWait(queue, 0, not_events, NULL));
    stop();
}

TEST(what_is_not_built_says_so)
{
    start(NULL, false);
    ur_sampler_handle_t sampler = NULL;
    FAILS(UNSUPPORTED_FEATURE, urSamplerCreate(context, &(ur_sampler_desc_t){0}, &sampler));
    assert_contains(last_error(), "urSamplerCreate");
    stop();
}

TEST(a_configuration_lists_its_layers)
{
    ur_loader_config_handle_t config = NULL;
    char names[512];
    size_t size = 0;
    uint32_t references = 0;
    const ur_loader_config_info_t layers = UR_LOADER_CONFIG_INFO_AVAILABLE_LAYERS;
    OK(urLoaderConfigCreate(&config));
    OK(urLoaderConfigGetInfo(config, layers, sizeof names, names, &size));
    assert_int_equal(size, strlen(names) + 1);
    assert_contains(names, "UR_LAYER_TRACING;");
    FAILS(INVALID_SIZE, urLoaderConfigGetInfo(config, layers, size - 1, names, NULL));
    for (char *rest = names; rest;)
        OK(urLoaderConfigEnableLayer(config, strsep(&rest, ";")));
    FAILS(LAYER_NOT_PRESENT, urLoaderConfigEnableLayer(config, "UR_LAYER_TRAC"));
    OK(urLoaderConfigRetain(config));
    OK(urLoaderConfigGetInfo(config, UR_LOADER_CONFIG_INFO_REFERENCE_COUNT, sizeof references,
                             &references, NULL));
    assert_int_equal(references, 2);
    OK(urLoaderConfigRelease(config));
    OK(urLoaderConfigRelease(config));
}

TEST(validation_adds_the_strict_rules)
{
    start("UR_LAYER_FULL_VALIDATION", false);
    char *memory = NULL, host[128] = {0};
    ur_event_handle_t event = NULL;
    OK(urUSMHostAlloc(context, NULL, NULL, 64, (void **)&memory));
    FAILS(INVALID_EVENT_WAIT_LIST, urEnqueueEventsWait(queue, 0, &event, NULL));
    FAILS(INVALID_SIZE, urEnqueueUSMFill2D(queue, memory, 6, 3, "abc", 6, 2, 0, NULL, NULL));
    FAILS(INVALID_SIZE, urEnqueueUSMMemcpy(queue, true, host, memory + 1, 64, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy(queue, true, memory + 1, host, 63, 0, NULL, NULL));
    FAILS(INVALID_SIZE,
          urEnqueueUSMMemcpy2D(queue, true, memory, 22, host, 4, 4, 3, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy2D(queue, true, memory, 21, host, 4, 4, 3, 0, NULL, NULL));
    OK(urUSMFree(context, memory));
    stop();
}

TEST(leaks_are_reported_with_their_origin)
{
    ur_event_handle_t leaked = NULL, released = NULL;
    start("UR_LAYER_LEAK_CHECKING", false);
    OK(urEnqueueEventsWait(queue, 0, NULL, &leaked));
    OK(urEnqueueEventsWait(queue, 0, NULL, &released));
    OK(urEventRetain(leaked));
    OK(urEventRelease(released));
    capture_stderr();
    stop();
    const char *report = captured_stderr();
    char expected[128];
    snprintf(expected, sizeof expected,
             "understudy: leak: 2 references to event %p, from urEnqueueEventsWait at app.cpp:41\n",
             (void *)leaked);
    assert_string_equal(report, expected);
    OK(urEventRelease(leaked));
    OK(urEventRelease(leaked));
}

TEST(a_release_too_many_is_refused)
{
    start("UR_LAYER_LIFETIME_VALIDATION", false);
    OK(urContextRelease(context)); /* the queue keeps it alive */
    capture_stderr();
    ur_result_t result = urContextRelease(context);
    assert_contains(captured_stderr(), "holds no reference to context");
    FAILS(INVALID_CONTEXT, result);
    OK(urContextRetain(context));
    stop();
}

TEST(the_trace_has_arguments_outputs_and_results)
{
    ur_event_handle_t event = NULL;
    ur_kernel_handle_t kernel = NULL;
    capture_stderr();
    start("UR_LAYER_TRACING", false);
    urEnqueueEventsWait(queue, 0, NULL, &event);
    urEventWait(1, &event);
    urKernelCreate(NULL, "two\nlines", &kernel);
    urEventRelease(event);
    stop();
    const char *trace = captured_stderr();

    char expected[256];
    snprintf(expected, sizeof expected,
             "urEnqueueEventsWait(hQueue=%p, numEventsInWaitList=0, phEventWaitList=NULL, "
             "phEvent=[%p]) at app.cpp:41 = UR_RESULT_SUCCESS\n",
             (void *)queue, (void *)event);
    assert_contains(trace, expected);
    snprintf(expected, sizeof expected, "urEventWait(numEvents=1, phEventWaitList={%p})",
             (void *)event);
    assert_contains(trace, expected);
    assert_contains(trace, "app.cpp:41 ...\n");
    assert_contains(trace, "pKernelName=\"two\\x0alines\"");
    assert_contains(trace, "= UR_RESULT_ERROR_INVALID_NULL_HANDLE \"urKernelCreate: hProgram");
}

static ur_result_t double_size(void *params, void *order)
{
    *((ur_usm_host_alloc_params_t *)params)->psize *= 2;
    *strchr(order, '\0') = 'b';
    return UR_RESULT_SUCCESS;
}

static ur_result_t allocate_shared(void *params, void *order)
{
    const ur_usm_host_alloc_params_t *p = params;
    *strchr(order, '\0') = 'r';
    return urUSMSharedAlloc(*p->phContext, device, NULL, NULL, *p->psize, *p->pppMem);
}

static ur_result_t see_output(void *params, void *order)
{
    *strchr(order, '\0') = **((ur_usm_host_alloc_params_t *)params)->pppMem ? 'a' : '0';
    return UR_RESULT_SUCCESS;
}

static ur_result_t lose_device(void *params, void *data)
{
    (void)params, (void)data;
    return UR_RESULT_ERROR_DEVICE_LOST;
}

TEST(callbacks_run_in_order_and_see_the_arguments)
{
    start(NULL, false);
    char order[8] = "";
    void *memory = NULL;
    size_t size = 0;
    OK(urMockSetCallbackExp("urUSMHostAlloc", UR_EXP_MOCK_STAGE_BEFORE, double_size, order));
    OK(urMockSetCallbackExp("urUSMHostAlloc", UR_EXP_MOCK_STAGE_REPLACE, allocate_shared, order));
    OK(urMockSetCallbackExp("urUSMHostAlloc", UR_EXP_MOCK_STAGE_AFTER, see_output, order));
    OK(urMockSetCallbackExp("urUSMSharedAlloc", UR_EXP_MOCK_STAGE_BEFORE, lose_device, NULL));
    OK(urUSMHostAlloc(context, NULL, NULL, 100, &memory));
    assert_string_equal(order, "bra");
    OK(urUSMGetMemAllocInfo(context, memory, UR_USM_ALLOC_INFO_SIZE, sizeof size, &size, NULL));
    assert_int_equal(size, 200);
    OK(urUSMFree(context, memory));

    OK(urMockSetCallbackExp("urUSMHostAlloc", UR_EXP_MOCK_STAGE_BEFORE, lose_device, NULL));
    FAILS(DEVICE_LOST, urUSMHostAlloc(context, NULL, NULL, 100, &memory));
    OK(urMockClearCallbacksExp());
    OK(urUSMHostAlloc(context, NULL, NULL, 100, &memory));
    assert_string_equal(order, "bra");
    OK(urUSMFree(context, memory));
    FAILS(INVALID_VALUE, urMockSetCallbackExp("urTypo", UR_EXP_MOCK_STAGE_AFTER, NULL, NULL));
    stop();
}

TEST(a_dummy_is_counted_beside_real_handles)
{
    start("UR_LAYER_FULL_VALIDATION", false);
    void *dummy = NULL, *data = NULL;
    uint32_t references = 0;
    OK(urMockCreateHandleExp(4, &dummy));
    ur_event_handle_t event = dummy;
    OK(urEventRetain(event));
    OK(urEventWait(1, &event));
    OK(urMockGetHandleInfoExp(dummy, &references, &data));
    assert_int_equal(references, 2);
    assert_memory_equal(data, "\0\0\0", 4);
    OK(urEventRelease(event));
    OK(urEventGetInfo(event, UR_EVENT_INFO_REFERENCE_COUNT, sizeof references, &references, NULL));
    assert_int_equal(references, 1);
    OK(urEventRelease(event));
    FAILS(INVALID_ARGUMENT, urMockGetHandleInfoExp(queue, &references, NULL));
    stop();
}

TEST(with_mocking_enabled_every_handle_is_a_dummy)
{
    start(NULL, true);
    ur_program_handle_t program = NULL;
    ur_mem_handle_t buffer = NULL;
    void *memory = NULL;
    OK(urMockGetHandleInfoExp(device, NULL, NULL));
    OK(urProgramCreateWithIL(context, "not SPIR-V", 10, NULL, &program));
    OK(urProgramBuild(context, program, NULL));
    OK(urProgramRelease(program));
    OK(urUSMDeviceAlloc(context, device, NULL, NULL, 8, &memory));
    memset(memory, 1, 8);
    OK(urUSMFree(context, memory));
    OK(urUSMFree(context, &memory)); /* as if a callback had handed it out */
    OK(urMemBufferCreate(context, 0, 8, NULL, &buffer));
    OK(urEnqueueMemBufferMap(queue, buffer, true, 0, 4, 4, 0, NULL, NULL, &memory));
    memset(memory, 1, 4);
    FAILS(INVALID_SIZE,
          urEnqueueMemBufferMap(queue, buffer, true, 0, 4, 5, 0, NULL, NULL, &memory));
    OK(urMemRelease(buffer));
    stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_refuses_zeros_for_its_handles),
        cmocka_unit_test(each_role_is_checked_without_a_layer),
        cmocka_unit_test(what_is_not_built_says_so),
        cmocka_unit_test(a_configuration_lists_its_layers),
        cmocka_unit_test(validation_adds_the_strict_rules),
        cmocka_unit_test(leaks_are_reported_with_their_origin),
        cmocka_unit_test(a_release_too_many_is_refused),
        cmocka_unit_test(the_trace_has_arguments_outputs_and_results),
        cmocka_unit_test(callbacks_run_in_order_and_see_the_arguments),
        cmocka_unit_test(a_dummy_is_counted_beside_real_handles),
        cmocka_unit_test(with_mocking_enabled_every_handle_is_a_dummy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
