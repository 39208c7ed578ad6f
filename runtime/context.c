#include "runtime/context.h"

#include "runtime/entry_points.h"
#include "runtime/fork.h"
#include "runtime/memory/pool.h"
#include "runtime/memory/virtual_memory.h"
#include "runtime/query.h"
#include "runtime/scheduler/queue.h"
#include "support/numbers.h"

#include <stdlib.h>

typedef struct us_deleter {
    struct us_deleter *next;
    ur_context_extended_deleter_t call;
    void *data;
} us_deleter;

void us_context_drop_keeper(ur_context_handle_t context)
{
    if (atomic_fetch_sub_explicit(&context->keepers, 1, memory_order_acq_rel) != 1)
        return;
    for (uint32_t i = 0; i < context->home_count; i++)
        us_device_close(context->homes[i].device);
    for (uint32_t i = 0; i < context->device_count; i++)
        us_device_release(context->devices[i]);
    pthread_mutex_destroy(&context->lock);
    pthread_mutex_destroy(&context->address_lock);
    pthread_mutex_destroy(&context->migration_lock);
    free((void *)context->devices);
    free(context);
}

void us_context_release(ur_context_handle_t context)
{
    if (!us_object_release(&context->object))
        return;
    us_fork_remove_context(context);
    for (uint32_t i = 0; i < context->home_count; i++)
        for (int which = 0; which < US_OWN_COUNT; which++)
            if (context->homes[i].queues[which])
                us_queue_release(context->homes[i].queues[which]);
    us_retire_all(context);
    us_reservations_destroy(context);
    us_pools_destroy(context);
    while (context->deleters) {
        us_deleter *deleter = context->deleters;
        context->deleters = deleter->next;
        deleter->call(deleter->data);
        free(deleter);
    }
    us_context_drop_keeper(context);
}

static uint32_t find_home(ur_context_handle_t context, ur_device_handle_t device)
{
    uint32_t home = 0;
    while (home < context->home_count && context->homes[home].device != device->whole)
        home++;
    return home;
}

ur_result_t us_context_home(ur_context_handle_t context, ur_device_handle_t device, uint32_t *home)
{
    *home = find_home(context, device);
    if (*home < context->home_count)
        return UR_RESULT_SUCCESS;
    return us_fail(UR_RESULT_ERROR_INVALID_DEVICE, "the device %s is not in the context",
                   device->info->name);
}

ur_result_t us_context_queue(ur_context_handle_t context, uint32_t home, us_own_queue which,
                             ur_queue_handle_t *out)
{
    return us_queue_on_demand(context, context->homes[home].device, 0,
                              &context->homes[home].queues[which], out);
}

static ur_result_t add_device(ur_context_handle_t context, ur_device_handle_t device)
{
    for (uint32_t i = 0; i < context->device_count; i++)
        if (context->devices[i] == device)
            return UR_RESULT_SUCCESS;
    if (find_home(context, device) == context->home_count) {
        if (context->home_count == US_MAX_HOMES)
            return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "a context holds at most %d devices",
                           US_MAX_HOMES);
        US_TRY(us_device_open(device));
        context->homes[context->home_count++].device = device->whole;
        context->buffers_migrate |= context->home_count > 1 && !device->info->shares_host_memory;
    }
    us_device_retain(device);
    context->devices[context->device_count++] = device;
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_up(ur_context_handle_t context, const ur_device_handle_t *devices,
                          uint32_t count)
{
    context->devices = (ur_device_handle_t *)calloc(count, sizeof(ur_device_handle_t));
    if (!context->devices)
        return us_out_of_memory();
    for (uint32_t i = 0; i < count; i++)
        US_TRY(add_device(context, devices[i]));
    return us_pool_create_own(context, &context->pool);
}

ur_result_t us_urContextCreate(uint32_t count, const ur_device_handle_t *devices,
                               const ur_context_properties_t *properties, ur_context_handle_t *out)
{
    (void)properties;
    if (!count)
        return us_fail(UR_RESULT_ERROR_INVALID_SIZE, "a context needs a device");
    ur_context_handle_t context =
        calloc(1, sizeof *context + us_min(count, US_MAX_HOMES) * sizeof(us_home));
    if (!context)
        return us_out_of_memory();
    us_object_init(&context->object, US_KIND_CONTEXT);
    context->keepers = 1;
    pthread_mutex_init(&context->lock, NULL);
    pthread_mutex_init(&context->address_lock, NULL);
    pthread_mutex_init(&context->migration_lock, NULL);
    us_fork_add_context(context);
    ur_result_t result = set_up(context, devices, count);
    if (result == UR_RESULT_SUCCESS)
        *out = context;
    else
        us_context_release(context);
    return result;
}

US_COUNTED(Context, ur_context_handle_t, context)

ur_result_t us_urContextGetInfo(ur_context_handle_t context, ur_context_info_t property,
                                size_t capacity, void *value, size_t *size)
{
    us_query query = {capacity, value, size};
    switch (property) {
    case UR_CONTEXT_INFO_NUM_DEVICES: return us_answer_u32(query, context->device_count);
    case UR_CONTEXT_INFO_DEVICES:
        return us_answer_bytes(query, (const void *)context->devices,
                               context->device_count * sizeof(ur_device_handle_t));
    case UR_CONTEXT_INFO_REFERENCE_COUNT: return us_answer_references(query, &context->object);
    case UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT:
    case UR_CONTEXT_INFO_USM_FILL2D_SUPPORT: return us_answer_bool(query, true);
    default: return us_no_answer(property);
    }
}

ur_result_t us_urContextSetExtendedDeleter(ur_context_handle_t context,
                                           ur_context_extended_deleter_t call, void *data)
{
    us_deleter *deleter = malloc(sizeof *deleter);
    if (!deleter)
        return us_out_of_memory();
    pthread_mutex_lock(&context->lock);
    *deleter = (us_deleter){context->deleters, call, data};
    context->deleters = deleter;
    pthread_mutex_unlock(&context->lock);
    return UR_RESULT_SUCCESS;
}
