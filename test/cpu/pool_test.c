#include "backends/native_cpu/pool.h"
#include "test/cpu/testing.h"

#include <dirent.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { SEATS = 4, MAX_COUNT = 5000 };

typedef struct {
    uint8_t visits[MAX_COUNT];
    atomic_bool occupied[SEATS];
    atomic_uint clashes;
} tally;

static void visit(void *context, unsigned seat, uint64_t begin, uint64_t end)
{
    tally *t = context;
    t->clashes += atomic_exchange(&t->occupied[seat], true);
    for (uint64_t i = begin; i < end; i++)
        t->visits[i]++;
    if (begin % 16 == 0)
        sched_yield();
    t->occupied[seat] = false;
}

/* Returns NULL if all went well. */
static void *run_random_loops(void *seed)
{
    for (int round = 0; round < 50; round++) {
        tally t = {0};
        us_pool_loop loop = {.body = visit, .context = &t};
        loop.count = next_random(seed, round % 2 ? 12 : MAX_COUNT);
        loop.any_order = next_random(seed, 2);
        loop.max_seats = next_random(seed, SEATS + 1);
        loop.expected_nanoseconds = next_random(seed, 4) * 10000;
        us_pool_run(&loop);
        for (uint64_t i = 0; i < MAX_COUNT; i++)
            if (t.visits[i] != (i < loop.count) || t.clashes)
                return seed;
    }
    return NULL;
}

TEST(each_iteration_runs_once_whoever_else_uses_the_pool)
{
    uint64_t seeds[] = {1, 2, 3};
    pthread_t threads[US_COUNT(seeds)];
    for (size_t i = 0; i < US_COUNT(seeds); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_random_loops, &seeds[i]), 0);
    for (size_t i = 0; i < US_COUNT(seeds); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
}

static void add_length(void *total, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)seat;
    *(atomic_uint_least64_t *)total += end - begin;
}

TEST(counts_have_64_bits)
{
    atomic_uint_least64_t total = 0;
    us_pool_run(
        &(us_pool_loop){.body = add_length, .context = (void *)&total, .count = UINT64_MAX});
    assert_int_equal(total, UINT64_MAX);
}

static void follow_predecessor(void *finished, unsigned seat, uint64_t begin, uint64_t end)
{
    (void)seat;
    while (*(atomic_uint_least64_t *)finished != begin)
        sched_yield();
    *(atomic_uint_least64_t *)finished = end;
}

TEST(an_iteration_may_wait_for_earlier_ones)
{
    atomic_uint_least64_t finished = 0;
    us_pool_run(
        &(us_pool_loop){.body = follow_predecessor, .context = (void *)&finished, .count = 99});
    assert_int_equal(finished, 99);
}

static void meet(void *barrier, unsigned seat, uint64_t begin, uint64_t end)
{
    if (seat == begin && end == begin + 1)
        pthread_barrier_wait(barrier);
}

static bool meet_on_threads(unsigned count)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count);
    bool ran =
        us_pool_run_together(&(us_pool_loop){.body = meet, .context = &barrier, .count = count});
    pthread_barrier_destroy(&barrier);
    return ran;
}

TEST(iterations_can_run_together_beyond_the_cores)
{
    assert_true(meet_on_threads(3 * SEATS));
    assert_false(meet_on_threads(US_POOL_MAX_SEATS + 1));
}

TEST(a_forked_child_has_a_pool_of_its_own)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* it does not support new threads after a fork */
#endif
    assert_true(meet_on_threads(SEATS));
    pid_t child = start_child();
    if (!child)
        _exit(!meet_on_threads(SEATS));
    assert_child_succeeds(child);
}

static unsigned running_threads(void)
{
    unsigned running = 0;
    DIR *threads = present(opendir("/proc/self/task"));
    for (const struct dirent *thread; (thread = readdir(threads));) {
        char path[PATH_MAX], status[256] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", thread->d_name);
        FILE *file = *thread->d_name == '.' ? NULL : fopen(path, "r");
        if (!file)
            continue;
        running += fgets(status, sizeof status, file) && strstr(status, "(us-worker) R");
        fclose(file);
    }
    closedir(threads);
    return running;
}

TEST(idle_workers_go_to_sleep)
{
    assert_true(meet_on_threads(SEATS));
    for (int tries = 0; running_threads(); tries++) {
        assert_true(tries < 60000);
        usleep(1000);
    }
}

int main(void)
{
    setenv("UNDERSTUDY_CPU_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_iteration_runs_once_whoever_else_uses_the_pool),
        cmocka_unit_test(counts_have_64_bits),
        cmocka_unit_test(an_iteration_may_wait_for_earlier_ones),
        cmocka_unit_test(iterations_can_run_together_beyond_the_cores),
        cmocka_unit_test(a_forked_child_has_a_pool_of_its_own),
        cmocka_unit_test(idle_workers_go_to_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
