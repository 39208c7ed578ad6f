#include "backends/level_zero/output.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static us_ze_markers launches = STAILQ_HEAD_INITIALIZER(launches); /* oldest first */
static _Atomic uint32_t launch_count;

static bool write_if_ended(us_marker *launch)
{
    if (!us_ze_marker_has_ended(launch))
        return false;
    ze.EventHostSynchronize(launch->event, UINT64_MAX);
    STAILQ_REMOVE(&launches, launch, us_marker, output_link);
    launch_count--;
    us_ze_marker_release(launch);
    return true;
}

void us_ze_expect_output(us_marker *launch)
{
    pthread_mutex_lock(&lock);
    /* So that a program which never waits does not pile up events. */
    for (bool wrote = true; wrote && launch_count;)
        wrote = write_if_ended(STAILQ_FIRST(&launches));
    us_ze_marker_retain(launch);
    STAILQ_INSERT_TAIL(&launches, launch, output_link);
    launch_count++;
    pthread_mutex_unlock(&lock);
}

void us_ze_write_output(void)
{
    if (!launch_count)
        return;
    pthread_mutex_lock(&lock);
    for (us_marker *launch = STAILQ_FIRST(&launches), *next = NULL; launch; launch = next) {
        next = STAILQ_NEXT(launch, output_link);
        write_if_ended(launch);
    }
    pthread_mutex_unlock(&lock);
}
