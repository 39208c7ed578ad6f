/* The choice of code, with a builder that only notes what it was asked for. */
#include "compiler/variants.h"
#include "test/cpu/testing.h"

#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { BLOCK = 256, SMALL = 16, MEDIUM = 50000, LARGE = 1 << 20, COST = 10, COUNT_WORD = 6 };

/* Blocks 0, 2 and 4 are allocations, and so is 5, which touches 4. */
static alignas(64) char heap[6][BLOCK];

typedef struct {
    char *pointers[3];
    uint32_t count, unused;
} arguments;

typedef struct {
    us_specialization known;
    us_tier tier;
} fake_code;

static atomic_uint builds;
static bool optimizer_is_broken, has_loop;
static fake_code on_disk[US_MAX_VARIANTS];
static unsigned on_disk_count;

static bool find(const void *address, us_bytes *out)
{
    uintptr_t block = ((uintptr_t)address - (uintptr_t)heap) / BLOCK;
    if (block > 5 || block == 1 || block == 3)
        return false;
    *out = (us_bytes){heap[block], BLOCK};
    return true;
}

static ur_result_t build(void *context, const us_build_order *order, us_log *log, us_built *out)
{
    (void)context, (void)log;
    fake_code wanted = {*order->known, order->tier};
    bool cached = false;
    for (unsigned i = 0; i < on_disk_count; i++)
        cached |= on_disk[i].tier == wanted.tier &&
                  memcmp(&on_disk[i].known, &wanted.known, sizeof wanted.known) == 0;
    if (!cached && order->only_if_cached)
        return UR_RESULT_SUCCESS;
    if (optimizer_is_broken && order->tier == US_TIER_OPTIMIZED)
        return UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE;
    if (!cached) {
        on_disk[on_disk_count++] = wanted;
        builds++;
    }
    fake_code *code = malloc(sizeof *code);
    *code = wanted;
    *out = (us_built){.code = code,
                      .useful_words = 1 << COUNT_WORD | !has_loop,
                      .estimated_cost = COST,
                      .unbounded = has_loop};
    return UR_RESULT_SUCCESS;
}

static void destroy(void *context, void *code)
{
    (void)context;
    free(code);
}

static us_variants *new_set_on_same_disk(bool repeatable)
{
    builds = 0;
    return us_variants_create(&(us_variant_policy){.build = build,
                                                   .destroy = destroy,
                                                   .allocations = {.find = find},
                                                   .large_launch = 1000000,
                                                   .repeatable = repeatable});
}

static us_variants *new_set(bool repeatable)
{
    on_disk_count = 0;
    optimizer_is_broken = has_loop = false;
    return new_set_on_same_disk(repeatable);
}

static const fake_code *choose_for(us_variants *set, const us_range *range, const arguments *args)
{
    void *code = NULL;
    us_log log = {0};
    us_variants_choose(set, &(us_launch_view){range, args, sizeof *args, true}, &log, &code);
    return code;
}

static const fake_code *choose(us_variants *set, uint64_t items, uint32_t count)
{
    return choose_for(set, &(us_range){{items, 1, 1}, {0}, {16, 1, 1}, 1},
                      &(arguments){{heap[0], heap[2], heap[2] + 64}, count, 0});
}

TEST(a_small_launch_gets_quick_general_code)
{
    us_variants *set = new_set(false);
    const fake_code *code = choose(set, SMALL, 1);
    assert_int_equal(code->tier, US_TIER_QUICK);
    assert_int_equal(code->known.constant_words | code->known.local_size[0], 0);
    assert_ptr_equal(choose(set, SMALL, 2), code);
    assert_int_equal(builds, 1);
    us_variants_destroy(set);
}

TEST(a_large_launch_is_specialised_at_once)
{
    us_variants *set = new_set(false);
    const fake_code *code = choose(set, LARGE, 7);
    assert_int_equal(code->tier, US_TIER_OPTIMIZED);
    assert_int_equal(code->known.constant_words, 1 << COUNT_WORD); /* word 0 is a pointer's */
    assert_int_equal(code->known.words[COUNT_WORD], 7);
    assert_int_equal(code->known.local_size[0], 16);
    assert_memory_equal(code->known.allocation, ((uint8_t[]){1, 2, 2, 0}), 4);
    assert_memory_equal(code->known.pointer_facts,
                        ((uint8_t[]){US_POINTER_ALIGNED, US_POINTER_ALIGNED, US_POINTER_ALIGNED}),
                        3);
    us_variants_destroy(set);
}

TEST(a_scalar_that_changes_costs_one_more_build)
{
    us_variants *set = new_set(false);
    for (uint32_t step = 0; step < 50; step++)
        assert_int_equal(choose(set, LARGE, step)->known.allocation[1], 2);
    assert_int_equal(builds, 3);
    us_variants_destroy(set);
}

TEST(alignment_by_chance_costs_at_most_one_more_build)
{
    us_variants *set = new_set(false);
    for (int i = 0; i < 8; i++)
        choose_for(
            set, &(us_range){{LARGE, 1, 1}, {0}, {16, 1, 1}, 1},
            &(arguments){
                {heap[0] + (i & 1) * 16, heap[2] + (i & 2) * 8, heap[4] + (i & 4) * 4}, 0, 0});
    assert_int_equal(builds, 3);
    us_variants_destroy(set);
}

TEST(the_end_of_one_allocation_is_not_taken_for_the_next)
{
    us_specialization facts;
    const us_range range = {{1, 1, 1}, {0}, {1, 1, 1}, 1};
    const arguments args = {{heap[4], heap[4] + BLOCK, heap[5] + 1}, 0, 0};
    us_facts_of_launch(&(us_launch_view){&range, &args, sizeof args, true},
                       &(us_allocation_view){.find = find}, 0, &facts);
    assert_memory_equal(facts.allocation, ((uint8_t[]){1, 0, 2}), 3);
}

TEST(a_hot_kernel_improves_in_the_background_and_a_warm_cache_starts_there)
{
    us_variants *set = new_set(false);
    assert_int_equal(choose(set, MEDIUM, 3)->tier, US_TIER_QUICK);
    while (choose(set, MEDIUM, 3)->tier == US_TIER_QUICK)
        sched_yield();
    assert_int_equal(choose(set, MEDIUM, 3)->known.words[COUNT_WORD], 3);
    us_variants_destroy(set);

    set = new_set_on_same_disk(false);
    assert_int_equal(choose(set, MEDIUM, 3)->known.words[COUNT_WORD], 3);
    assert_int_equal(builds, 0);
    us_variants_destroy(set);

    set = new_set_on_same_disk(true);
    assert_int_equal(choose(set, MEDIUM, 3)->tier, US_TIER_QUICK);
    us_variants_destroy(set);
}

TEST(a_launch_that_proves_slow_counts_as_large)
{
    us_variants *set = new_set(false);
    assert_int_equal(choose(set, SMALL, 1)->tier, US_TIER_QUICK);
    us_variants_record(set, SMALL, 1000000);
    assert_int_equal(choose(set, SMALL, 1)->tier, US_TIER_OPTIMIZED);
    us_variants_destroy(set);
}

TEST(a_high_trip_count_makes_a_launch_large)
{
    us_variants *set = new_set(false);
    has_loop = true;
    assert_int_equal(choose(set, 1, 1000)->tier, US_TIER_QUICK);
    assert_int_equal(choose(set, 1, 100000000)->tier, US_TIER_OPTIMIZED);
    us_variants_destroy(set);
}

TEST(one_very_slow_launch_leaves_better_code_for_the_next_process)
{
    us_variants *set = new_set(false);
    assert_int_equal(choose(set, 1, 1)->tier, US_TIER_QUICK);
    while (builds < 2) {
        us_variants_record(set, 1, 1000000000);
        sched_yield();
    }
    us_variants_destroy(set);

    set = new_set_on_same_disk(false);
    assert_int_equal(choose(set, 1, 1)->tier, US_TIER_OPTIMIZED);
    us_variants_destroy(set);
}

TEST(quick_code_stands_in_if_the_optimiser_fails)
{
    us_variants *set = new_set(false);
    optimizer_is_broken = true;
    assert_int_equal(choose(set, LARGE, 1)->tier, US_TIER_QUICK);
    us_variants_destroy(set);
}

static void *choose_large(void *set)
{
    return (void *)choose(set, LARGE, 5);
}

TEST(threads_that_ask_together_share_the_builds)
{
    us_variants *set = new_set(false);
    pthread_t threads[8];
    for (size_t i = 0; i < US_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, choose_large, set), 0);
    for (size_t i = 0; i < US_COUNT(threads); i++) {
        void *code;
        pthread_join(threads[i], &code);
        assert_ptr_equal(code, choose(set, LARGE, 5));
    }
    assert_int_equal(builds, 2);
    us_variants_destroy(set);
}

/* Reads the facts as the compiler does, without the guard's help. */
static void assert_facts_hold(const us_specialization *known, const us_range *range,
                              const arguments *args)
{
    if (known->facts & US_FACT_NO_OFFSET)
        assert_int_equal(range->global_offset[0], 0);
    if (known->facts & US_FACT_IDS_FIT_INT)
        assert_true(range->global_offset[0] + range->global_size[0] <= INT32_MAX);
    if (known->local_size[0])
        assert_int_equal(known->local_size[0], range->local_size[0]);
    if (known->constant_words >> COUNT_WORD & 1)
        assert_int_equal(known->words[COUNT_WORD], args->count);
    for (int i = 0; i < 3; i++) {
        us_bytes mine = {0}, other = {0};
        if (known->pointer_facts[i] & US_POINTER_ALIGNED)
            assert_int_equal((uintptr_t)args->pointers[i] % 64, 0);
        if (!known->allocation[i])
            continue;
        assert_true(find(args->pointers[i], &mine));
        for (int j = 0; j < i; j++)
            if (known->allocation[j] && find(args->pointers[j], &other))
                assert_int_equal(known->allocation[i] == known->allocation[j],
                                 mine.data == other.data);
    }
}

TEST(random_launches_only_get_code_whose_facts_hold)
{
    static const uint64_t sizes[] = {SMALL, MEDIUM, LARGE, LARGE, UINT64_C(5) << 30};
    static const uint64_t offsets[] = {0, 0, 0, 0, 0, 0, 3, INT32_MAX};
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        us_variants *set = new_set(true);
        for (int launch = 0; launch < 100; launch++) {
            const us_range range = {{sizes[next_random(&seed, US_COUNT(sizes))], 1, 1},
                                    {offsets[next_random(&seed, US_COUNT(offsets))]},
                                    {4 << next_random(&seed, 3), 1, 1},
                                    1};
            arguments args = {.count = next_random(&seed, 3)};
            for (int i = 0; i < 3; i++)
                args.pointers[i] = heap[next_random(&seed, 6)] + 32 * next_random(&seed, 3);
            const fake_code *code = choose_for(set, &range, &args);
            assert_facts_hold(&code->known, &range, &args);
            if (range.global_size[0] >= LARGE)
                assert_int_equal(code->tier, US_TIER_OPTIMIZED);
        }
        assert_in_range(builds, 2, US_MAX_VARIANTS);
        us_variants_destroy(set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_launch_gets_quick_general_code),
        cmocka_unit_test(a_large_launch_is_specialised_at_once),
        cmocka_unit_test(a_scalar_that_changes_costs_one_more_build),
        cmocka_unit_test(alignment_by_chance_costs_at_most_one_more_build),
        cmocka_unit_test(the_end_of_one_allocation_is_not_taken_for_the_next),
        cmocka_unit_test(a_hot_kernel_improves_in_the_background_and_a_warm_cache_starts_there),
        cmocka_unit_test(a_launch_that_proves_slow_counts_as_large),
        cmocka_unit_test(a_high_trip_count_makes_a_launch_large),
        cmocka_unit_test(one_very_slow_launch_leaves_better_code_for_the_next_process),
        cmocka_unit_test(quick_code_stands_in_if_the_optimiser_fails),
        cmocka_unit_test(threads_that_ask_together_share_the_builds),
        cmocka_unit_test(random_launches_only_get_code_whose_facts_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
