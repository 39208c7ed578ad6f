/* adapter.c: the calls on the process's one adapter. */
#include "runtime/counters.h"
#include "runtime/devices/platform.h"
#include "runtime/entry_points.h"
#include "runtime/query.h"

struct ur_adapter_handle_t_ us_adapter = {.object = US_OBJECT(US_KIND_ADAPTER, 0)};
_Atomic uint64_t us_counters[US_COUNTER_COUNT];

ur_result_t us_urAdapterGet(uint32_t capacity, ur_adapter_handle_t *adapters, uint32_t *count)
{
    us_driver_start();
    if (count)
        *count = 1;
    if (adapters && capacity) {
        us_object_retain(&us_adapter.object);
        *adapters = &us_adapter;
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
