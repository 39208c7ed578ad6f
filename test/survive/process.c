#include "test/survive/process.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HANG_SECONDS = 200, BUSY_THREADS = 3 };

pid_t start_child(void)
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child)
        return child;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(HANG_SECONDS);
    return 0;
}

int status_of(pid_t child)
{
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int in_process(void (*scenario)(void))
{
    pid_t child = start_child();
    if (child)
        return status_of(child);
    /* Otherwise cmocka would go on with the next test, in the child. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL);
    kernels_open(NULL);
    scenario();
    exit(0);
}

void await(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

void make_folder(char path[PATH_MAX])
{
    const char *parent = getenv("TMPDIR");
    snprintf(path, PATH_MAX, "%s/understudy-test-XXXXXX", parent ? parent : "/tmp");
    assert_non_null(mkdtemp(path));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

void remove_folder(const char *path)
{
    assert_int_equal(nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

static void count_task(void *calls)
{
    ++*(_Atomic unsigned *)calls;
}

static void count_callback(ur_event_handle_t event, ur_execution_info_t status, void *calls)
{
    (void)event, (void)status;
    count_task(calls);
}

void use_the_runtime(void)
{
    static const uint32_t zeros[ITEMS];
    ur_queue_handle_t queues[] = {fixture_queue(0, IN_ORDER), fixture_queue(1, OUT_OF_ORDER)};
    ur_mem_handle_t buffer = fixture_buffer(BYTES, zeros);
    ur_event_handle_t task, last;
    _Atomic unsigned calls = 0;
    increment_buffer(queues[0], buffer, ITEMS, NULL, NULL);
    OK(urEnqueueHostTaskExp(queues[0], count_task, (void *)&calls, NULL, 0, NULL, &task));
    increment_buffer(queues[1], buffer, ITEMS, task, &last);
    OK(urEventSetCallback(last, UR_EXECUTION_INFO_COMPLETE, count_callback, (void *)&calls));
    fixture_end_event(last);
    assert_int_equal(calls, 2);
    assert_buffer(queues[0], buffer, 2);
    OK(urEventRelease(task));
    OK(urMemRelease(buffer));
    fixture_end_queue(queues[0]);
    fixture_end_queue(queues[1]);
}

static void *stay_busy(void *has_begun)
{
    use_the_runtime();
    sem_post(has_begun);
    for (;;)
        use_the_runtime();
    return NULL;
}

void start_busy_threads(void)
{
    static sem_t has_begun;
    sem_init(&has_begun, 0, 0);
    for (int i = 0; i < BUSY_THREADS; i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, stay_busy, &has_begun), 0);
        pthread_detach(thread);
    }
    for (int i = 0; i < BUSY_THREADS; i++)
        await(&has_begun);
}
