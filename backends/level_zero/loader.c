#include "backends/level_zero/loader.h"

#include "support/numbers.h"
#include "support/options.h"
#include "support/plugin.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

us_ze_functions ze;

/* The launcher does this too, for plain programs. Once the driver is loaded its bare name finds
 * it, and that has no comma to break the loader's list. */
static ur_result_t offer_simulated_driver(void)
{
    static const char variable[] = "ZE_ENABLE_ALT_DRIVERS", name[] = "driver_level_zero.so";
    const char *offered = getenv(variable);
    if (!us_option_switch(US_OPTION_SIMULATE_DRIVER) || (offered && strstr(offered, name)))
        return UR_RESULT_SUCCESS;
    us_log log = {0};
    if (!us_plugin_symbol("driver_level_zero", "zeGetGlobalProcAddrTable", &log))
        return us_core_report(UR_RESULT_ERROR_UNINITIALIZED, &log);
    return setenv(variable, name, 1) == 0 ? UR_RESULT_SUCCESS : us_core_no_memory(variable);
}

ur_result_t us_ze_load(void)
{
    US_TRY(offer_simulated_driver());
    void *loader = dlopen("libze_loader.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!loader)
        return us_core->fail(UR_RESULT_ERROR_UNINITIALIZED, 0,
                             "the Level Zero loader cannot be opened (%s); Debian has it in libze1",
                             dlerror());
#define X(name)                                                      \
    if (!(ze.name = (__typeof__(ze.name))dlsym(loader, "ze" #name))) \
        return us_core->fail(UR_RESULT_ERROR_UNINITIALIZED, 0,       \
                             "the Level Zero loader is too old: it has no %s", "ze" #name);
    US_ZE_FUNCTIONS(X)
#undef X
    ze_result_t code = ze.Init(ZE_INIT_FLAG_GPU_ONLY);
    if (code == ZE_RESULT_ERROR_UNINITIALIZED)
        return us_core->fail(UR_RESULT_ERROR_UNINITIALIZED, (int32_t)code,
                             "the Level Zero loader finds no driver with a GPU; install Intel's "
                             "(libze-intel-gpu1), or pass --simulate-driver");
    return us_ze_check("zeInit", code);
}

ur_result_t us_ze_fail(const char *call, ze_result_t code)
{
#define ROW(theirs, ours) {ZE_RESULT_ERROR_##theirs, UR_RESULT_ERROR_##ours, #theirs}
#define SAME(name) ROW(name, name)
    static const struct {
        ze_result_t code;
        ur_result_t result;
        const char *name;
    } errors[] = {
        SAME(DEVICE_LOST),
        SAME(DEVICE_REQUIRES_RESET),
        SAME(DEVICE_IN_LOW_POWER_STATE),
        SAME(OUT_OF_HOST_MEMORY),
        SAME(OUT_OF_DEVICE_MEMORY),
        SAME(UNINITIALIZED),
        SAME(UNSUPPORTED_VERSION),
        SAME(UNSUPPORTED_FEATURE),
        SAME(UNSUPPORTED_ALIGNMENT),
        SAME(INVALID_SIZE),
        SAME(INVALID_KERNEL_NAME),
        SAME(INVALID_KERNEL_ARGUMENT_INDEX),
        SAME(INVALID_KERNEL_ARGUMENT_SIZE),
        ROW(INVALID_ARGUMENT, INVALID_VALUE),
        ROW(INVALID_GLOBAL_NAME, INVALID_VALUE),
        ROW(OVERLAPPING_REGIONS, INVALID_VALUE),
        ROW(UNSUPPORTED_SIZE, INVALID_USM_SIZE),
        ROW(MODULE_BUILD_FAILURE, PROGRAM_BUILD_FAILURE),
        ROW(MODULE_LINK_FAILURE, PROGRAM_LINK_FAILURE),
        ROW(INVALID_NATIVE_BINARY, INVALID_BINARY),
        ROW(INVALID_MODULE_UNLINKED, PROGRAM_UNLINKED),
        ROW(INVALID_GROUP_SIZE_DIMENSION, INVALID_WORK_GROUP_SIZE),
        ROW(INVALID_SYNCHRONIZATION_OBJECT, INVALID_EVENT),
        ROW(HANDLE_OBJECT_IN_USE, INVALID_OPERATION),
        ROW(UNKNOWN, ADAPTER_SPECIFIC),
    };
    for (size_t i = 0; i < US_COUNT(errors); i++)
        if (errors[i].code == code)
            return us_core->fail(errors[i].result, (int32_t)code, "%s gives ZE_RESULT_ERROR_%s",
                                 call, errors[i].name);
    return us_core->fail(UR_RESULT_ERROR_ADAPTER_SPECIFIC, (int32_t)code, "%s gives 0x%x", call,
                         code);
}
