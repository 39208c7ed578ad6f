#include "runtime/devices/platform.h"

#include "runtime/entry_points.h"
#include "runtime/exports/client.h"
#include "runtime/query.h"
#include "support/numbers.h"

struct ur_platform_handle_t_ us_platform = {.object = US_OBJECT(US_KIND_PLATFORM, 1)};

ur_backend_t us_shown_backend(void)
{
    if (us_driver.id == UR_BACKEND_LEVEL_ZERO || !us_client_is_sycl())
        return us_driver.id;
    return UR_BACKEND_OPENCL;
}

ur_result_t us_urPlatformGet(ur_adapter_handle_t adapter, uint32_t capacity,
                             ur_platform_handle_t *platforms, uint32_t *count)
{
    (void)adapter;
    if (!platforms && !count)
        return us_fail(UR_RESULT_ERROR_INVALID_VALUE, "both outputs are NULL");
    ur_result_t result = us_driver_status();
    if (count)
        *count = result == UR_RESULT_SUCCESS;
    US_TRY(result);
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
    case UR_PLATFORM_INFO_ADAPTER: return us_answer_pointer(query, &us_adapter);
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
