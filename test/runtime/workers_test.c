/* The threads of host tasks and callbacks, with a semaphore in place of a device's slow work. */
#include "runtime/error.h"
#include "runtime/scheduler/workers.h"
#include "test/common/unit.h"

#include <semaphore.h>

enum { SLOW_JOBS = 200 };

static sem_t slow_work, jobs_run;

ur_result_t us_fail_native(ur_result_t result, int32_t native_code, const char *format, ...)
{
    (void)native_code;
    (void)format;
    return result;
}

static void await_slow_work(us_job *job)
{
    (void)job;
    sem_wait(&slow_work);
}

static void await_nothing(us_job *job)
{
    (void)job;
}

static void count_run(us_job *job)
{
    (void)job;
    sem_post(&jobs_run);
}

static void a_full_line_does_not_hold_up_another(void **state)
{
    (void)state;
    static us_job_line slow_line, quick_line;
    static us_job slow[SLOW_JOBS];
    static us_job quick = {.await = await_nothing, .line = &quick_line, .run = count_run};
    sem_init(&slow_work, 0, 0);
    sem_init(&jobs_run, 0, 0);
    assert_int_equal(us_workers_prepare(), UR_RESULT_SUCCESS);
    for (int i = 0; i < SLOW_JOBS; i++) {
        slow[i] = (us_job){.await = await_slow_work, .line = &slow_line, .run = count_run};
        us_workers_post(&slow[i]);
    }
    us_workers_post(&quick);
    sem_wait(&jobs_run);
    assert_non_null(slow_line.backlog.first);

    for (int i = 0; i < SLOW_JOBS; i++)
        sem_post(&slow_work);
    for (int i = 0; i < SLOW_JOBS; i++)
        sem_wait(&jobs_run);
    assert_int_equal(slow_line.awaiting, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_full_line_does_not_hold_up_another)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
