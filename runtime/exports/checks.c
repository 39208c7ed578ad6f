#include "runtime/exports/checks.h"

#include "runtime/error.h"

ur_result_t us_refuse(ur_result_t result, const char *function, const char *name,
                      const char *problem)
{
    return us_fail(result, "%s: %s %s", function, name, problem);
}

ur_result_t us_check_odd_handle(const char *function, const char *name, const void *handle,
                                us_kind kind)
{
    if (!handle)
        return us_refuse(UR_RESULT_ERROR_INVALID_NULL_HANDLE, function, name, "is a null handle");
    if (us_object_is(handle, US_KIND_DUMMY))
        return UR_RESULT_SUCCESS;
    return us_fail(us_kind_error(kind), "%s: %s is not a live %s", function, name,
                   us_kind_noun(kind));
}

ur_result_t us_check_odd_wait(const char *function, ur_event_handle_t event)
{
    if (us_object_is(event, US_KIND_DUMMY))
        return UR_RESULT_SUCCESS;
    return us_refuse(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, function, "phEventWaitList",
                     event ? "holds something that is not a live event" : "holds a null handle");
}
