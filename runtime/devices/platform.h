/* platform.h: the process's one backend, with its adapter, platform and devices.
 *
 * Ownership: all of these live for ever, so that calls from exit handlers are safe.
 * Threads: set once, before any handle exists. */
#pragma once
#include "runtime/backend.h"
#include "runtime/object.h"

#define US_API_TEXT "Unified Runtime 0.12"

struct ur_adapter_handle_t_ {
    us_object object;
};

struct ur_platform_handle_t_ {
    us_object object;
    ur_device_handle_t devices; /* an array */
    uint32_t device_count;
};

extern struct ur_adapter_handle_t_ us_adapter;
extern struct ur_platform_handle_t_ us_platform;
extern us_backend us_driver; /* the backend's operations */

/* The first call fills in us_driver and the platform's devices. */
void us_driver_start(void);
/* After that: fails, with the cause, if the backend could not start. */
ur_result_t us_driver_status(void);

/* Such a backend must be told every dependency of the program, also one that has ended, and must
 * not see the host wait unless the program does. */
static inline bool us_backend_checks(void)
{
    return us_driver.exact_allocations;
}

/* libsycl gives SPIR-V only to OpenCL and Level Zero, so it is not always shown the true id. */
ur_backend_t us_shown_backend(void);

/* Whether libsycl is really there, and not only its view asked for. */
extern bool us_has_libsycl;

/* Where the program is making its call, if the backend wants to know; otherwise NULL. */
static inline us_origin *us_origin_capture(void)
{
    us_origin *origin = NULL;
    if (us_driver.origins && us_driver.origins->capture(&origin) != UR_RESULT_SUCCESS)
        return NULL;
    return origin;
}

static inline void us_origin_release(us_origin *origin)
{
    if (origin)
        us_driver.origins->release(origin);
}
