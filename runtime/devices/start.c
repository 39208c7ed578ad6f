/* start.c: chooses the process's backend, and starts it. */
#include "runtime/devices/device.h"
#include "runtime/exports/client.h"
#include "runtime/fork.h"
#include "runtime/memory/buffer.h"
#include "runtime/memory/rescue.h"
#include "runtime/scheduler/held.h"
#include "support/numbers.h"
#include "support/options.h"
#include "support/plugin.h"

#include <pthread.h>
#include <stdio.h>

us_backend us_driver;
bool us_has_libsycl;

static ur_result_t start_result;
static char start_cause[1024];

static ur_result_t load(const char *plugin, const char *name, void **symbol)
{
    us_log log = {0};
    *symbol = us_plugin_symbol(plugin, name, &log);
    if (!*symbol)
        us_fail(UR_RESULT_ERROR_UNINITIALIZED, "%s", log.text ? us_log_message(&log) : plugin);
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
    void *entry;
    US_TRY(load(plugin, "us_backend_start", &entry));
    const us_backend *backend;
    US_TRY(((__typeof__(&us_backend_start))entry)(&host, &backend));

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
    US_TRY(us_devices_create(units, count, NULL, &us_platform.devices));
    us_fork_watch();
    if (us_driver.ends_at_exit && us_client_is_sycl())
        us_rescue_arm();
    return UR_RESULT_SUCCESS;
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

void us_driver_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

ur_result_t us_driver_status(void)
{
    return start_result == UR_RESULT_SUCCESS ? start_result
                                             : us_fail(start_result, "%s", start_cause);
}
