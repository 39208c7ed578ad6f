#include "simulator/drivers/level_zero/event.h"

#include "simulator/drivers/level_zero/backlog.h"
#include "simulator/drivers/level_zero/later_api.h"

struct _ze_event_pool_handle_t {
    ze_object object;
    ze_event_pool_flags_t flags;
    uint64_t devices;      /* bit d: unit d */
    bool is_counter_based; /* its events stand for their latest signal, and start as signalled */
    uint32_t count;
    bool taken[];
};

static ze_event_pool_handle_t pool_of(ze_event_handle_t event)
{
    return (ze_event_pool_handle_t)event->object.parent;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t hContext, const ze_event_pool_desc_t *desc,
                              uint32_t numDevices, ze_device_handle_t *phDevices,
                              ze_event_pool_handle_t *phEventPool)
{
    ZE_ENTER(hContext, ZE_CONTEXT);
    ZE_REQUIRE(desc && phEventPool, INVALID_NULL_POINTER);
    ZE_REQUIRE(desc->count && (phDevices || !numDevices), INVALID_SIZE);
    ZE_REQUIRE(!(desc->flags & ZE_EVENT_POOL_FLAG_IPC), UNSUPPORTED_FEATURE);
    uint64_t devices = numDevices ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < numDevices; i++) {
        US_TRY(ze_check_device(hContext, phDevices[i]));
        devices |= UINT64_C(1) << phDevices[i]->index;
    }
    ze_event_pool_handle_t pool = *phEventPool =
        ze_object_create(ZE_EVENT_POOL, sizeof *pool + desc->count, &hContext->object);
    ZE_REQUIRE(pool, OUT_OF_HOST_MEMORY);
    pool->flags = desc->flags;
    pool->devices = devices;
    pool->is_counter_based = ze_find_extension(desc->pNext, (int)ZE_COUNTER_BASED_POOL_DESC);
    pool->count = desc->count;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t hEventPool)
{
    ZE_ENTER_ALONE(hEventPool, ZE_EVENT_POOL);
    US_TRY(ze_object_destroy(&hEventPool->object));
    ze_object_release(&hEventPool->object);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t signal_now(ze_event_handle_t event)
{
    us_marker *now = NULL;
    US_TRY(ze_result_of(us_gate_create("the host's signal", &now)));
    us_gate_open(now, NULL);
    ze_event_signal(event, now, false);
    ze_backlogs_advance();
    us_engine.marker_release(now);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t hEventPool, const ze_event_desc_t *desc,
                          ze_event_handle_t *phEvent)
{
    ZE_ENTER_ALONE(hEventPool, ZE_EVENT_POOL);
    ZE_REQUIRE(desc && phEvent, INVALID_NULL_POINTER);
    ZE_REQUIRE(desc->index < hEventPool->count, INVALID_ARGUMENT);
    if (hEventPool->taken[desc->index])
        return ze_misuse(ZE_RESULT_ERROR_INVALID_ARGUMENT, "give each event its own index",
                         "another event has index %u of this pool", desc->index);
    ze_event_handle_t event = *phEvent =
        ze_object_create(ZE_EVENT, sizeof *event, &hEventPool->object);
    ZE_REQUIRE(event, OUT_OF_HOST_MEMORY);
    event->desc = *desc;
    hEventPool->taken[desc->index] = true;
    return hEventPool->is_counter_based ? signal_now(event) : ZE_RESULT_SUCCESS;
}

ze_result_t zeEventDestroy(ze_event_handle_t hEvent)
{
    ZE_ENTER_ALONE(hEvent, ZE_EVENT);
    if (pool_of(hEvent)->is_counter_based) /* its waits have taken what they need */
        us_uses_clear(&hEvent->object.uses);
    US_TRY(ze_object_destroy(&hEvent->object));
    pool_of(hEvent)->taken[hEvent->desc.index] = false;
    ze_event_reset(hEvent);
    us_marker_assign(&hEvent->gate, NULL);
    ze_object_release(&hEvent->object);
    return ZE_RESULT_SUCCESS;
}

ze_result_t ze_event_check(ze_event_handle_t event, const ze_object *list,
                           ze_device_handle_t device)
{
    US_TRY(ze_check_handle(event, ZE_EVENT));
    US_TRY(ze_check_same_context(list, &event->object));
    if (pool_of(event)->devices >> device->index & 1)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "list the device in zeEventPoolCreate, or list none",
                     "the event's pool was not created for device %u", device->index);
}

ze_result_t ze_event_check_timed(ze_event_handle_t event)
{
    if (pool_of(event)->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "create the pool with ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP",
                     "the event keeps no timestamps");
}

static ze_result_t check_visible(ze_event_handle_t event)
{
    if (pool_of(event)->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "create the pool with ZE_EVENT_POOL_FLAG_HOST_VISIBLE",
                     "the event is not visible to the host");
}

bool ze_event_is_counter_based(ze_event_handle_t event)
{
    return pool_of(event)->is_counter_based;
}

ze_result_t ze_event_create_gate(us_marker **out)
{
    return ze_result_of(us_gate_create("an event that nothing has signalled", out));
}

void ze_event_signal(ze_event_handle_t event, us_marker *marker, bool writes_for_host)
{
    if (event->signal && !pool_of(event)->is_counter_based)
        return;
    us_marker_assign(&event->signal, marker);
    event->signal_writes_for_host = writes_for_host;
    if (event->gate)
        us_gate_open(event->gate, marker);
    us_marker_assign(&event->gate, NULL);
}

void ze_event_reset(ze_event_handle_t event)
{
    us_marker_assign(&event->signal, NULL);
}

ze_result_t zeEventHostSignal(ze_event_handle_t hEvent)
{
    ZE_ENTER(hEvent, ZE_EVENT);
    ZE_REQUIRE(!pool_of(hEvent)->is_counter_based, INVALID_ARGUMENT);
    return signal_now(hEvent);
}

ze_result_t zeEventHostReset(ze_event_handle_t hEvent)
{
    ZE_ENTER(hEvent, ZE_EVENT);
    ZE_REQUIRE(!pool_of(hEvent)->is_counter_based, INVALID_ARGUMENT);
    /* Without a signal, whatever waits for the event goes on waiting. */
    if (hEvent->signal || hEvent->held_signals)
        US_TRY(ze_object_check_idle(&hEvent->object));
    ze_event_reset(hEvent);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t synchronize(ze_event_handle_t event, uint64_t timeout_ns)
{
    US_TRY(check_visible(event));
    if (!event->signal && !timeout_ns)
        return ZE_RESULT_NOT_READY;
    if (!event->signal && !event->gate)
        US_TRY(ze_event_create_gate(&event->gate));
    us_marker *marker = event->signal ? event->signal : event->gate;
    bool was_seen = us_marker_is_seen(marker);
    US_TRY(ze_wait(marker, timeout_ns));
    if (was_seen || !event->signal_writes_for_host ||
        (event->desc.signal | event->desc.wait) & ZE_EVENT_SCOPE_FLAG_HOST)
        return ZE_RESULT_SUCCESS;
    return ze_misuse(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
                     "create the event with the signal scope ZE_EVENT_SCOPE_FLAG_HOST",
                     "the event's scope does not show the host what its command wrote");
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t hEvent, uint64_t timeout)
{
    ZE_ENTER(hEvent, ZE_EVENT);
    return synchronize(hEvent, timeout);
}

ze_result_t zeEventQueryStatus(ze_event_handle_t hEvent)
{
    ZE_ENTER(hEvent, ZE_EVENT);
    return synchronize(hEvent, 0);
}

ze_kernel_timestamp_result_t ze_event_times(ze_event_handle_t event)
{
    uint64_t start = 0, end = 0;
    us_engine.marker_times(event->signal, &start, &end);
    ze_kernel_timestamp_data_t times = {ze_kernel_timestamp(start), ze_kernel_timestamp(end)};
    return (ze_kernel_timestamp_result_t){times, times};
}

ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t hEvent,
                                        ze_kernel_timestamp_result_t *dstptr)
{
    ZE_ENTER(hEvent, ZE_EVENT);
    ZE_REQUIRE(dstptr, INVALID_NULL_POINTER);
    US_TRY(ze_event_check_timed(hEvent));
    if (hEvent->signal)
        US_TRY(ze_wait(hEvent->signal, 0));
    if (!hEvent->signal) /* perhaps reset by another thread meanwhile */
        return ZE_RESULT_NOT_READY;
    *dstptr = ze_event_times(hEvent);
    return ZE_RESULT_SUCCESS;
}
