#include "runtime/memory/rescue.h"

#include "runtime/layers/layers.h"
#include "runtime/memory/buffer.h"
#include "runtime/scheduler/held.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A kernel that waits for the host must not keep the process from ending. */
enum { PATIENCE_MS = 30000 };

_Atomic bool us_driver_has_ended;

static bool is_armed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, ur_mem_handle_t_) roots;

void us_rescue_add(ur_mem_handle_t root)
{
    if (!is_armed)
        return;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&roots, root, among_rescuable);
    pthread_mutex_unlock(&lock);
}

void us_rescue_remove(ur_mem_handle_t root)
{
    if (!is_armed)
        return;
    pthread_mutex_lock(&lock);
    LIST_REMOVE(root, among_rescuable);
    pthread_mutex_unlock(&lock);
}

static ur_result_t wait_until_idle(ur_context_handle_t context, int *ms_left)
{
    ur_event_handle_t horizon;
    US_TRY(us_retire_horizon(context, 0, us_held_serial(), &horizon)); /* without held commands */
    int32_t outcome = UR_RESULT_SUCCESS;
    while (horizon && (outcome = us_event_peek(horizon)) == US_UNSEEN && --*ms_left > 0)
        usleep(1000);
    if (outcome != US_UNSEEN && horizon)
        outcome = (int32_t)us_event_wait(horizon);
    us_event_release(horizon);
    if (outcome == US_UNSEEN)
        return us_fail(UR_RESULT_ERROR_INVALID_OPERATION, "commands still run after %d s",
                       PATIENCE_MS / 1000);
    return (ur_result_t)outcome;
}

static ur_result_t rescue(ur_mem_handle_t root, int *ms_left)
{
    us_site site = {root->context, 0};
    uint32_t homes = root->migrates ? site.context->home_count : 1;
    while (site.home + 1 < homes && !root->copies[site.home].address)
        site.home++;
    US_TRY(wait_until_idle(site.context, ms_left));
    char *from = NULL;
    US_TRY(us_buffer_bring(root, site, 0, root->size, &from));
    char *to = malloc(root->size);
    if (!to)
        return us_out_of_memory();
    us_work copy = us_linear_copy(UR_COMMAND_MEM_BUFFER_READ, to, from, root->size);
    copy.internal = true;
    ur_result_t result = us_run_now(site, copy);
    if (result == UR_RESULT_SUCCESS)
        root->rescued = to;
    else
        free(to);
    return result;
}

static void rescue_all(void)
{
    if (us_layers_wanted() & US_LAYER_FORKED)
        return;
    int ms_left = PATIENCE_MS;
    ur_mem_handle_t root;
    pthread_mutex_lock(&lock);
    LIST_FOREACH (root, &roots, among_rescuable)
        if (rescue(root, &ms_left) != UR_RESULT_SUCCESS)
            fprintf(stderr, "understudy: warning: a buffer's contents are lost at exit: %s\n",
                    us_last_error());
    us_driver_has_ended = true;
    pthread_mutex_unlock(&lock);
}

void us_rescue_arm(void)
{
    is_armed = atexit(rescue_all) == 0;
}

static void copy_on_host(const us_copy *copy)
{
    for (size_t z = 0; z < copy->extent[2]; z++)
        for (size_t y = 0; y < copy->extent[1]; y++)
            memmove((char *)copy->to + (z * copy->to_pitch[1]) + (y * copy->to_pitch[0]),
                    (const char *)copy->from + (z * copy->from_pitch[1]) +
                        (y * copy->from_pitch[0]),
                    copy->extent[0]);
}

ur_result_t us_rescue_run(ur_queue_handle_t queue, const us_work *work, ur_event_handle_t *out)
{
    bool is_on_host = work->kind == US_WORK_COPY && !us_block_find(work->copy.to) &&
                      !us_block_find(work->copy.from);
    if (!is_on_host && work->kind != US_WORK_NONE)
        return us_fail(UR_RESULT_ERROR_UNINITIALIZED,
                       "the process is exiting, and the driver under %s has shut down",
                       us_driver.platform_name);
    if (is_on_host)
        copy_on_host(&work->copy);
    return out ? us_queue_ended_event(queue, work->command, out) : UR_RESULT_SUCCESS;
}
