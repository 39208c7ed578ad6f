/* The engine as the simulator uses it: without streams, and with hooks. */
#include "backends/native_cpu/launch.h"
#include "backends/native_cpu/program.h"
#include "compiler/object_cache.h"
#include "test/common/modules.h"
#include "test/cpu/testing.h"

#include <pthread.h>
#include <stdalign.h>

enum { GROUPS = 12, GROUP_ITEMS = 5, THREADS = 8 };

typedef struct {
    alignas(US_ARGS_ALIGN) int *args;
    int counts[GROUPS * GROUP_ITEMS];
    const char *kernel;
    const us_cpu_hooks *hooks;
    uint64_t first_items[GROUPS];
    unsigned boxes;
} trial;

static us_cpu_program *program;

/* Returns NULL if each item ran once. */
static void *run_trial(void *argument)
{
    trial *t = argument;
    t->args = t->counts;
    uint32_t index = find_kernel(us_cpu_program_module(program), t->kernel);
    us_log log = {0};
    us_cpu_launch launch = {
        .grid.range = {{US_COUNT(t->counts), 1, 1}, {0}, {GROUP_ITEMS, 1, 1}, 1}, .args = &t->args};
    const us_cpu_settings settings = {.sub_group_size = 8, .repeatable = true};
    if (us_cpu_program_kernel(program, index, &settings, &log, &launch.kernel) ||
        us_cpu_prepare(&launch, &log) || us_cpu_run(&launch, t->hooks, &log))
        return t;
    for (size_t i = 0; i < US_COUNT(t->counts); i++)
        if (t->counts[i] != 1)
            return t;
    return NULL;
}

TEST(first_launches_from_many_threads_compile_one_kernel_once)
{
    assert_int_equal(us_compile_count(), 0);
    pthread_t threads[THREADS];
    trial trials[THREADS];
    for (int i = 0; i < THREADS; i++) {
        trials[i] = (trial){.kernel = "increment"};
        assert_int_equal(pthread_create(&threads[i], NULL, run_trial, &trials[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    assert_int_equal(us_compile_count(), 1);
}

static uint64_t last_first(void *context, uint64_t position, uint64_t count)
{
    (void)context;
    return count - 1 - position;
}

static void note_first_item(void *context, unsigned seat, const us_cpu_box *box,
                            us_cpu_worker *worker)
{
    (void)seat, (void)box, (void)worker;
    trial *t = context;
    uint64_t item = 0;
    while (!t->counts[item])
        item++;
    t->first_items[t->boxes++] = item;
}

TEST(hooks_order_the_groups_of_flat_and_grouped_kernels)
{
    static const char *const kernels[] = {"count_by_item", "count_by_group"};
    for (size_t k = 0; k < US_COUNT(kernels); k++) {
        trial t = {.kernel = kernels[k]};
        t.hooks = &(us_cpu_hooks){.context = &t,
                                  .max_threads = 1,
                                  .single_groups = true,
                                  .order = last_first,
                                  .after = note_first_item};
        assert_null(run_trial(&t));
        assert_int_equal(t.boxes, GROUPS);
        for (unsigned i = 0; i < GROUPS; i++)
            assert_int_equal(t.first_items[i], (GROUPS - 1 - i) * GROUP_ITEMS);
    }
}

TEST(suggested_local_sizes_divide_the_range_and_keep_to_the_limits)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        const us_kernel_info info = {.max_group_items =
                                         next_random(&seed, 2) * next_random(&seed, 300)};
        us_range range = {
            .global_size = {1 + next_random(&seed, round % 2 ? 100 : UINT64_C(1) << 36),
                            1 + next_random(&seed, 40), 1 + next_random(&seed, 4)}};
        us_cpu_suggest_local_size(&info, 100, &range);
        uint64_t items = 1;
        for (int d = 0; d < 3; d++) {
            assert_int_equal(range.global_size[d] % range.local_size[d], 0);
            items *= range.local_size[d];
        }
        assert_in_range(items, 1, info.max_group_items ? us_min(info.max_group_items, 100) : 100);
    }
}

int main(void)
{
    setenv("UNDERSTUDY_CACHE_MAX_MB", "0", 1);
    us_source source = {.image = read_whole_file(US_KERNEL_DIR "/kernels.spv")};
    us_log log = {0};
    if (us_cpu_program_create(&(us_build){&source, 1, "", false}, &log, &program))
        return 1;
    free((void *)source.image.data);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_launches_from_many_threads_compile_one_kernel_once),
        cmocka_unit_test(hooks_order_the_groups_of_flat_and_grouped_kernels),
        cmocka_unit_test(suggested_local_sizes_divide_the_range_and_keep_to_the_limits),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    us_cpu_program_destroy(program);
    return failures;
}
