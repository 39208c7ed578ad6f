/* peers.c: access by one device's kernels to another's device memory. */
#include "runtime/devices/device.h"
#include "runtime/entry_points.h"
#include "runtime/query.h"
#include "support/fork.h"

#include <pthread.h>
#include <stdlib.h>

/* Both units stay open while it lasts, so that it outlives contexts. */
typedef struct grant {
    struct grant *next;
    us_unit *from, *to;
} grant;

static pthread_mutex_t grants_lock = PTHREAD_MUTEX_INITIALIZER;
static grant *grants;

US_RESET_AFTER_FORK(grants_lock)

static us_link link_between(ur_device_handle_t from, ur_device_handle_t to)
{
    if (from->unit == to->unit)
        return (us_link){true, true};
    return us_driver.peers ? us_driver.peers->link(from->unit, to->unit) : (us_link){0};
}

static grant **find(ur_device_handle_t from, ur_device_handle_t to)
{
    grant **at = &grants;
    while (*at && ((*at)->from != from->unit || (*at)->to != to->unit))
        at = &(*at)->next;
    return at;
}

static ur_result_t open_and_allow(ur_device_handle_t from, ur_device_handle_t to)
{
    US_TRY(us_device_open(from));
    ur_result_t result = us_device_open(to);
    if (result == UR_RESULT_SUCCESS) {
        result = us_driver.peers->set_access(from->unit, to->unit, true);
        if (result != UR_RESULT_SUCCESS)
            us_device_close(to);
    }
    if (result != UR_RESULT_SUCCESS)
        us_device_close(from);
    return result;
}

static ur_result_t enable(ur_device_handle_t from, ur_device_handle_t to)
{
    grant **at = find(from, to);
    if (*at)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "peer access is already enabled");
    grant *added = malloc(sizeof *added);
    if (!added)
        return us_out_of_memory();
    *added = (grant){.from = from->unit, .to = to->unit};
    ur_result_t result = open_and_allow(from, to);
    if (result == UR_RESULT_SUCCESS)
        *at = added;
    else
        free(added);
    return result;
}

static ur_result_t disable(ur_device_handle_t from, ur_device_handle_t to)
{
    grant **at = find(from, to), *removed = *at;
    if (!removed)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "peer access is not enabled");
    US_TRY(us_driver.peers->set_access(from->unit, to->unit, false));
    *at = removed->next;
    free(removed);
    us_device_close(to);
    us_device_close(from);
    return UR_RESULT_SUCCESS;
}

static ur_result_t set_access(ur_device_handle_t from, ur_device_handle_t to, bool enabled)
{
    if (from->unit == to->unit)
        return UR_RESULT_SUCCESS;
    if (!link_between(from, to).access)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "there is no peer link from %s to %s",
                       from->info->name, to->info->name);
    pthread_mutex_lock(&grants_lock);
    ur_result_t result = enabled ? enable(from, to) : disable(from, to);
    pthread_mutex_unlock(&grants_lock);
    return result;
}

ur_result_t us_urUsmP2PEnablePeerAccessExp(ur_device_handle_t from, ur_device_handle_t to)
{
    return set_access(from, to, true);
}

ur_result_t us_urUsmP2PDisablePeerAccessExp(ur_device_handle_t from, ur_device_handle_t to)
{
    return set_access(from, to, false);
}

ur_result_t us_urUsmP2PPeerAccessGetInfoExp(ur_device_handle_t from, ur_device_handle_t to,
                                            ur_exp_peer_info_t property, size_t capacity,
                                            void *value, size_t *size)
{
    us_link link = link_between(from, to);
    return us_answer_u32((us_query){capacity, value, size},
                         property == UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT ? link.access
                                                                             : link.atomics);
}
