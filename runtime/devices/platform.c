/* platform.c: chooses and starts the backend; the adapter's and the platform's calls. */
#include "runtime/devices/platform.h"

#include "runtime/counters.h"
#include "runtime/devices/device.h"
#include "runtime/entry_points.h"
#include "runtime/exports/client.h"
#include "runtime/memory/buffer.h"
#include "runtime/query.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"
#include "support/options.h"
#include "support/plugin.h"

#include <pthread.h>
#include <stdio.h>

struct ur_platform_handle_t_ us_platform = {.object = US_OBJECT(US_KIND_PLATFORM, 1)};
us_backend us_driver;
bool us_has_libsycl;
_Atomic uint64_t us_counters[US_COUNTER_COUNT];

static struct ur_adapter_handle_t_ the_adapter = {.object = US_OBJECT(US_KIND_ADAPTER, 0)};
static ur_result_t start_result;
static char start_cause[1024];

static ur_result_t load(const char *plugin, const char *name, void **symbol)
{
    us_log log = {0};
    *symbol = us_plugin_symbol(plugin, name, &log);
    if (!*symbol)
        us_fail(UR_RESULT_ERROR_UNINITIALIZED, "%s", log.text ? log.text : plugin);
    us_log_free(&log);
    return *symbol ? UR_RESULT_SUCCESS : UR_RESULT_ERROR_UNINITIALIZED;
}

static ur_result_t add_timeline(const us_backend **backend)
{
    void *wrap;
    US_TRY(load("timeline", "us_timeline_wrap", &wrap));
    *backend = ((const us_backend *(*)(const us_backend *))wrap)(*backend);
    return UR_RESULT_SUCCESS;
}

static ur_result_t start_backend(const char *name)
{
    static const us_host host = {.fail = us_fail_native,
                                 .find_allocation = us_find_allocation,
                                 .has_large_host_buffer = us_has_large_host_buffer,
                                 .describe_held = us_describe_held};
    char plugin[64];
    snprintf(plugin, sizeof plugin, "backend_%s", name);
    void *start;
    US_TRY(load(plugin, "us_backend_start", &start));
    const us_backend *backend;
    US_TRY(((__typeof__(&us_backend_start))start)(&host, &backend));

    us_unit *const *units;
    uint32_t count = 0;
    US_TRY(backend->enumerate(&units, &count));
    if (!count)
        return us_fail(UR_RESULT_ERROR_DEVICE_NOT_FOUND, "it finds no device");
    if (us_option_text(US_OPTION_TIMELINE)) {
        US_TRY(add_timeline(&backend));
        US_TRY(backend->enumerate(&units, &count));
    }
    us_driver = *backend;
    us_platform.device_count = count;
    return us_devices_create(units, count, NULL, &us_platform.devices);
}

static void start(void)
{
    us_has_libsycl = us_client_is_sycl() && !us_option_switch(US_OPTION_SHOW_SYCL_BACKEND);
    const char *name = us_option_backend();
    if (!name) {
        static const char *const gpus[] = {"cuda", "level_zero"};
        for (size_t i = 0; i < US_COUNT(gpus); i++)
            if (start_backend(gpus[i]) == UR_RESULT_SUCCESS)
                return;
        name = "cpu";
    }
    start_result = start_backend(name);
    if (start_result == UR_RESULT_SUCCESS)
        return;
    snprintf(start_cause, sizeof start_cause, "the %s backend cannot start: %s", name,
             us_last_error());
    /* Few programs ask for the cause, and libsycl would only say that there is no device. */
    fprintf(stderr, "understudy: error: %s\n", start_cause);
}

ur_backend_t us_shown_backend(void)
{
    if (us_driver.id == UR_BACKEND_LEVEL_ZERO || !us_client_is_sycl())
        return us_driver.id;
    return UR_BACKEND_OPENCL;
}

ur_result_t us_urAdapterGet(uint32_t capacity, ur_adapter_handle_t *adapters, uint32_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    if (count)
        *count = 1;
    if (adapters && capacity) {
        us_object_retain(&the_adapter.object);
        *adapters = &the_adapter;
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urAdapterRetain(ur_adapter_handle_t adapter)
{
    us_object_retain(&adapter->object);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urAdapterRelease(ur_adapter_handle_t adapter)
{
    uint32_t count = us_object_references(&adapter->object);
    while (count && !atomic_compare_exchange_weak(&adapter->object.references, &count, count - 1)) {
    }
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urAdapterGetInfo(ur_adapter_handle_t adapter, ur_adapter_info_t property,
                                size_t capacity, void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_ADAPTER_INFO_BACKEND: return us_answer_u32(query, us_shown_backend());
    case UR_ADAPTER_INFO_REFERENCE_COUNT: return us_answer_references(query, &adapter->object);
    case UR_ADAPTER_INFO_VERSION: return us_answer_u32(query, 1);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urAdapterSetLoggerCallback(ur_adapter_handle_t adapter,
                                          ur_logger_callback_t callback, void *data,
                                          ur_logger_level_t level)
{
    (void)adapter;
    us_error_listen(callback, data);
    us_error_listen_from(level);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urAdapterSetLoggerCallbackLevel(ur_adapter_handle_t adapter, ur_logger_level_t level)
{
    (void)adapter;
    us_error_listen_from(level);
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urAdapterGetCounterExp(ur_adapter_handle_t adapter, ur_exp_counter_t counter,
                                      uint64_t *value)
{
    (void)adapter;
    if ((unsigned)counter >= US_COUNTER_COUNT)
        return us_fail(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no counter %u", counter);
    *value = us_counters[counter];
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urPlatformGet(ur_adapter_handle_t adapter, uint32_t capacity,
                             ur_platform_handle_t *platforms, uint32_t *count)
{
    (void)adapter;
    if (!platforms && !count)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "both outputs are NULL");
    if (count)
        *count = start_result == UR_RESULT_SUCCESS;
    if (start_result != UR_RESULT_SUCCESS)
        return us_fail(start_result, "%s", start_cause);
    if (platforms && capacity)
        *platforms = &us_platform;
    return UR_RESULT_SUCCESS;
}

ur_result_t us_urPlatformGetInfo(ur_platform_handle_t platform, ur_platform_info_t property,
                                 size_t capacity, void *value, size_t *size)
{
    (void)platform;
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_PLATFORM_INFO_NAME: return us_answer_text(query, us_driver.platform_name);
    case UR_PLATFORM_INFO_VENDOR_NAME: return us_answer_text(query, "Understudy");
    case UR_PLATFORM_INFO_VERSION: return us_answer_text(query, US_API_TEXT);
    case UR_PLATFORM_INFO_EXTENSIONS: return us_answer_text(query, "cl_khr_il_program");
    case UR_PLATFORM_INFO_PROFILE: return us_answer_text(query, "FULL_PROFILE");
    case UR_PLATFORM_INFO_BACKEND: return us_answer_u32(query, us_shown_backend());
    case UR_PLATFORM_INFO_ADAPTER: return us_answer_pointer(query, &the_adapter);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urPlatformGetApiVersion(ur_platform_handle_t platform, ur_api_version_t *version)
{
    (void)platform;
    *version = UR_API_VERSION_CURRENT;
    return UR_RESULT_SUCCESS;
}

/* The front end's optimisation level is already in the SPIR-V; kernels are always optimised. */
ur_result_t us_urPlatformGetBackendOption(ur_platform_handle_t platform, const char *option,
                                          const char **translated)
{
    (void)platform;
    static const char *const known[] = {"",
                                        "-O0",
                                        "-O1",
                                        "-O2",
                                        "-O3",
                                        "-ftarget-compile-fast",
                                        "-foffload-fp32-prec-div",
                                        "-foffload-fp32-prec-sqrt"};
    for (size_t i = 0; i < US_COUNT(known); i++)
        if (!strcmp(option, known[i])) {
            *translated = strstr(option, "-prec-") ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
            return UR_RESULT_SUCCESS;
        }
    return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "unknown front-end option '%s'", option);
}
