#include "support/float_modes.h"
#include "test/cpu/device.h"

#include <fenv.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

#define ARGS(...) (&(struct { alignas(US_ARGS_ALIGN) void *slots[4]; }){{__VA_ARGS__}})

enum { LARGE = 1 << 20 };

static us_stream *one, *other;

static int open_streams(void **state)
{
    (void)state;
    one = device_stream();
    other = device_stream();
    return 0;
}

static int close_streams(void **state)
{
    (void)state;
    backend->stream_destroy(one);
    backend->stream_destroy(other);
    device_free_all();
    return 0;
}

static void run(us_work work)
{
    assert_int_equal(finish(submit(one, work, NULL)), UR_RESULT_SUCCESS);
}

static void send(us_stream *stream, us_work work)
{
    assert_int_equal(backend->submit(stream, &work, NULL), UR_RESULT_SUCCESS);
}

TEST(a_brief_launch_on_an_idle_stream_runs_inside_submit)
{
    int *p = device_zeros(64);
    send(one, launch_of("increment", ARGS(p), 16, 0, 0));
    assert_int_equal(p[15], 1);
}

TEST(spinning_kernels_hold_up_only_what_depends_on_them)
{
    atomic_int *flag = device_zeros(4);
    int *held = device_zeros(64), *large = device_zeros(LARGE * sizeof(int));
    us_marker *spinners[6];
    for (size_t i = 0; i < US_COUNT(spinners); i++) {
        us_stream *own = device_stream();
        held[i] = 1;
        spinners[i] = submit(own, launch_of("await_flag", ARGS(flag, held + i), 1, 0, 0), NULL);
        backend->stream_destroy(own);
    }
    us_marker *dependent = submit(one, launch_of("increment", ARGS(held), 1, 0, 0), spinners[0]);

    /* Polling lends no thread, so the pool must find one. */
    us_marker *independent = submit(other, launch_of("increment", ARGS(large), LARGE, 0, 0), NULL);
    while (!has_ended(independent))
        sched_yield();
    assert_int_equal(finish(independent), UR_RESULT_SUCCESS);
    assert_int_equal(large[LARGE - 1], 1);
    assert_false(has_ended(dependent));

    *flag = 1;
    assert_int_equal(finish(dependent), UR_RESULT_SUCCESS);
    assert_int_equal(held[0], 11);
    for (size_t i = 0; i < US_COUNT(spinners); i++)
        assert_int_equal(finish(spinners[i]), UR_RESULT_SUCCESS);
}

TEST(a_waiter_runs_nothing_that_comes_after_its_command)
{
    atomic_int *flag = device_zeros(4);
    int *large = device_zeros(LARGE * sizeof(int));
    for (int round = 0; round < 20; round++) {
        *flag = 0;
        us_marker *first = submit(one, launch_of("increment", ARGS(large), LARGE, 0, 0), NULL);
        us_marker *later = submit(one, launch_of("await_flag", ARGS(flag, large), 1, 0, 0), NULL);
        us_marker *beside =
            submit(other, launch_of("await_flag", ARGS(flag, large + 1), 1, 0, 0), first);
        large[LARGE - 1] -= finish(first) == UR_RESULT_SUCCESS;
        *flag = 1;
        assert_int_equal(finish(later) | finish(beside), UR_RESULT_SUCCESS);
        large[0] = large[1] = 0;
    }
    assert_int_equal(large[LARGE - 1], 0);
}

TEST(a_long_chain_over_two_streams_keeps_its_order)
{
    enum { LINKS = 100000 };
    atomic_int *flag = device_zeros(4);
    int *p = device_zeros(4);
    *p = 1;
    us_marker *last = submit(one, launch_of("await_flag", ARGS(flag, p), 1, 0, 0), NULL);
    const us_work increment = launch_of("increment", ARGS(p), 1, 0, 0);
    for (int i = 0; i < LINKS; i++) {
        us_marker *next = submit(i % 2 ? one : other, increment, last);
        backend->marker_release(last);
        last = next;
    }
    *flag = 1;
    assert_int_equal(finish(last), UR_RESULT_SUCCESS);
    assert_int_equal(*p, 10 + LINKS);
}

TEST(a_failure_passes_to_dependents_until_it_has_been_seen)
{
    int *p = device_zeros(4);
    const us_work increment = launch_of("increment", ARGS(p), 1, 0, 0);
    us_marker *failed = submit(one, launch_of("require_positive", ARGS(p), 1, 0, 0), NULL);
    us_marker *behind = submit(one, increment, NULL), *dependent = submit(other, increment, failed);

    assert_int_equal(finish(failed), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    us_marker *afresh = submit(one, increment, NULL);
    assert_int_equal(finish(behind), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    *last_error = '\0';
    assert_int_equal(finish(dependent), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    assert_non_null(strstr(last_error, "kernels.cl:18"));
    assert_non_null(strstr(last_error, "p[0] > 0"));
    assert_int_equal(finish(afresh), UR_RESULT_SUCCESS);
    assert_int_equal(*p, 1);
}

TEST(cooperative_groups_run_together_and_their_launches_apart)
{
    enum { GROUPS = 3 };
    atomic_uint *arrived = device_zeros(4);
    int *met = device_zeros(GROUPS * sizeof *met);
    us_work work = launch_of("meet", ARGS(arrived, met), GROUPS, 0, 0);
    work.launch.range.local_size[0] = 1;
    work.launch.cooperative = true;
    us_marker *first = submit(one, work, NULL), *second = submit(other, work, NULL);
    assert_int_equal(finish(second) | finish(first), UR_RESULT_SUCCESS);
    assert_memory_equal(met, ((int[]){4, 4, 4}), GROUPS * sizeof *met);
}

TEST(timestamps_follow_the_order_of_commands)
{
    int *p = device_zeros(LARGE * sizeof(int));
    us_work works[] = {launch_of("increment", ARGS(p), 1, 0, 0),
                       launch_of("increment", ARGS(p), LARGE, 0, 0),
                       {.kind = US_WORK_NONE}};
    uint64_t previous = backend->clock(device_unit()), start, end;
    for (size_t i = 0; i < US_COUNT(works); i++) {
        works[i].timed = true;
        us_marker *marker = submit(one, works[i], NULL);
        run((us_work){.kind = US_WORK_NONE});
        assert_int_equal(backend->marker_times(marker, &start, &end), UR_RESULT_SUCCESS);
        assert_in_range(start, previous, end);
        previous = end;
        backend->marker_release(marker);
    }
    assert_true(previous <= backend->clock(device_unit()));
}

TEST(every_item_of_an_odd_range_runs_once)
{
    static const uint64_t limits[][3] = {{70000, 1, 1}, {300, 200, 1}, {40, 30, 50}, {3, 2, 9000}};
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        uint64_t size[3];
        for (int d = 0; d < 3; d++)
            size[d] = 1 + next_random(&seed, limits[round / 2 % 4][d]);
        size_t items = size[0] * size[1] * size[2];
        int *p = device_zeros((items + 64) * sizeof(int));
        run(launch_of(round % 2 ? "count_by_group" : "count_by_item", ARGS(p), size[0], size[1],
                      size[2]));
        for (size_t i = 0; i < items + 64; i++)
            if (p[i] != (i < items))
                fail_msg("item %zu ran %d times in round %d", i, p[i], round);
        device_free_all();
    }
}

TEST(ids_go_beyond_32_bits)
{
    uint64_t *ids = device_zeros(8 * sizeof *ids);
    run(launch_of("note_rare_ids", ARGS(ids), (UINT64_C(1) << 32) + 16, 0, 0));
    for (uint64_t i = 0; i < 8; i++)
        assert_int_equal(ids[i], i < 5 ? (i << 30) + 5 : 0);
}

TEST(specialised_code_is_left_when_its_guard_fails)
{
    int *a = device_zeros((LARGE + 1) * sizeof(int)), *b = device_zeros(LARGE * sizeof(int));
    run(launch_of("overwrite", ARGS(a, b, (void *)3), LARGE, 0, 0));
    assert_int_equal(a[LARGE - 1], (LARGE - 1) / 3);
    run(launch_of("overwrite", ARGS(a + 1, b, (void *)7), LARGE, 0, 0));
    assert_int_equal(a[LARGE], (LARGE - 1) / 7);
    run(launch_of("overwrite", ARGS(a, a, (void *)3), LARGE, 0, 0));
    assert_int_equal(a[LARGE - 1], 1000 / 3);
}

TEST(atomic_adds_to_small_arrays_all_arrive)
{
    const uint64_t items = 7 * LARGE / 8;
    uint32_t *bins = device_zeros(9 * sizeof *bins);
    uint64_t *total = device_zeros(sizeof *total);
    us_marker *beside = submit(other, launch_of("tally", ARGS(bins + 1, total), items, 0, 0), NULL);
    run(launch_of("tally", ARGS(bins + 1, total), items, 0, 0));
    assert_int_equal(finish(beside), UR_RESULT_SUCCESS);
    for (int i = 0; i < 9; i++)
        assert_int_equal(bins[i], i == 0 || i == 8 ? 0 : 2 * items / 7);
    assert_int_equal(*total, items * (items - 1));
}

TEST(kernels_ignore_the_callers_floating_point_modes)
{
    const uint32_t flush_to_zero = US_FLOAT_DEFAULTS ? 0x8040 : 1 << 24;
    uint32_t *bits = device_zeros(LARGE * sizeof *bits);
    const uint64_t sizes[] = {16, LARGE};
    for (size_t s = 0; s < US_COUNT(sizes); s++) {
        for (size_t i = 0; i < sizes[s]; i++)
            bits[i] = 5; /* a denormal, whose half is a tie */
        fesetround(FE_UPWARD);
        uint64_t modes = us_float_modes_get() | flush_to_zero;
        us_float_modes_set(modes);
        run(launch_of("halve", ARGS(bits), sizes[s], 0, 0));
        assert_int_equal(us_float_modes_get() | US_FLOAT_STATUS_BITS, modes | US_FLOAT_STATUS_BITS);
        fesetenv(FE_DFL_ENV);
        for (size_t i = 0; i < sizes[s]; i++)
            assert_int_equal(bits[i], 2);
    }
}

TEST(memory_is_aligned_accounted_and_finite)
{
    us_unit *unit = device_unit();
    uint64_t available = backend->free_bytes(unit);
    us_allocation_request request = {.kind = US_MEMORY_DEVICE};
    void *memory;
    for (request.size = 3; request.size < 40 << 20; request.size *= 8) {
        for (request.alignment = 1; request.alignment <= 8 << 20; request.alignment *= 8) {
            assert_int_equal(backend->allocate(unit, &request, &memory), UR_RESULT_SUCCESS);
            assert_int_equal((uintptr_t)memory % us_max(request.alignment, 128), 0);
            assert_int_equal(backend->free_bytes(unit), available - request.size);
            ((char *)memory)[request.size - 1] = 1;
            backend->free(unit, request.kind, memory, request.size, NULL);
        }
    }
    request.size = available + 1;
    assert_int_equal(backend->allocate(unit, &request, &memory),
                     UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_non_null(strstr(last_error, "cannot allocate"));
    assert_int_equal(backend->free_bytes(unit), available);
}

TEST(physical_memory_shows_at_two_addresses)
{
    const us_virtual_memory_ops *ops = backend->virtual_memory;
    us_unit *unit = device_unit();
    size_t page = ops->granularity(unit);
    char *range;
    us_physical *physical;
    assert_int_equal(ops->reserve(unit, NULL, 3 * page, (void **)&range) |
                         ops->physical_create(unit, 2 * page, &physical),
                     UR_RESULT_SUCCESS);
    assert_int_equal(ops->map(unit, range, 2 * page, physical, 0) |
                         ops->map(unit, range + 2 * page, page, physical, page),
                     UR_RESULT_SUCCESS);
    assert_int_equal(ops->set_access(unit, range, 3 * page, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE),
                     UR_RESULT_SUCCESS);
    run(launch_of("increment", ARGS(range + page), 1, 0, 0));
    assert_int_equal(*(int *)(range + 2 * page), 1);
    assert_int_equal(*(int *)range, 0);
    assert_int_equal(ops->unmap(unit, range, 3 * page), UR_RESULT_SUCCESS);
    ops->physical_destroy(physical);
    ops->unreserve(unit, range, 3 * page);
}

TEST(a_forked_child_fails_what_was_in_flight_and_goes_on)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* it does not support new threads after a fork */
#endif
    atomic_int *flag = device_zeros(4);
    int *p = device_zeros(LARGE * sizeof(int));
    us_marker *spinner = submit(one, launch_of("await_flag", ARGS(flag, p), 1, 0, 0), NULL);
    us_marker *parked = submit(other, launch_of("increment", ARGS(p), 1, 0, 0), spinner);
    pid_t child = start_child();
    if (!child) {
        bool failed = finish(spinner) != UR_RESULT_SUCCESS && finish(parked) != UR_RESULT_SUCCESS;
        run(launch_of("increment", ARGS(p), LARGE, 0, 0));
        _exit(!(failed && p[0] == 1 && p[LARGE - 1] == 1));
    }
    *flag = 1;
    assert_int_equal(finish(spinner) | finish(parked), UR_RESULT_SUCCESS);
    assert_child_succeeds(child);
}

#define DEVICE_TEST(name) cmocka_unit_test_setup_teardown(name, open_streams, close_streams)

int main(void)
{
    device_start();
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(a_brief_launch_on_an_idle_stream_runs_inside_submit),
        DEVICE_TEST(spinning_kernels_hold_up_only_what_depends_on_them),
        DEVICE_TEST(a_waiter_runs_nothing_that_comes_after_its_command),
        DEVICE_TEST(a_long_chain_over_two_streams_keeps_its_order),
        DEVICE_TEST(a_failure_passes_to_dependents_until_it_has_been_seen),
        DEVICE_TEST(cooperative_groups_run_together_and_their_launches_apart),
        DEVICE_TEST(timestamps_follow_the_order_of_commands),
        DEVICE_TEST(every_item_of_an_odd_range_runs_once),
        DEVICE_TEST(ids_go_beyond_32_bits),
        DEVICE_TEST(specialised_code_is_left_when_its_guard_fails),
        DEVICE_TEST(atomic_adds_to_small_arrays_all_arrive),
        DEVICE_TEST(kernels_ignore_the_callers_floating_point_modes),
        DEVICE_TEST(memory_is_aligned_accounted_and_finite),
        DEVICE_TEST(physical_memory_shows_at_two_addresses),
        DEVICE_TEST(a_forked_child_fails_what_was_in_flight_and_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
