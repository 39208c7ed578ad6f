/* SPIR-V kernels where CUDA differs from other devices, and launches large enough for code of
 * their own. */
#include "test/cuda/testing.h"

#include <math.h>

static ur_queue_handle_t queue;
static ur_program_handle_t kernels;

static int set_up(void **state)
{
    fixture_open(state);
    queue = fixture_queue(0, IN_ORDER);
    kernels = fixture_program(KERNELS);
    return 0;
}

static int tear_down(void **state)
{
    OK(urProgramRelease(kernels));
    fixture_end_queue(queue);
    return fixture_close(state);
}

/* Runs a kernel whose first argument is `size` bytes of output, and releases it. */
static void *output_of(ur_kernel_handle_t kernel, size_t size, const size_t offset[3],
                       const size_t global[3], const size_t local[3])
{
    void *out = device_copy(queue, NULL, size);
    set_pointer(kernel, 0, out);
    OK(run_range(queue, kernel, offset, global, local));
    void *seen = host_copy(queue, out, size);
    fixture_free(out);
    OK(urKernelRelease(kernel));
    return seen;
}

static void assert_each_runs_once(const char *name, const size_t offset[3], const size_t global[3],
                                  const size_t local[3])
{
    size_t items = global[0] * global[1] * global[2];
    uint32_t *counts = output_of(fixture_kernel(kernels, name), (items + 1) * sizeof *counts,
                                 offset, global, local);
    assert_all(counts, items, 1);
    assert_int_equal(counts[items], 0);
    free(counts);
}

TEST(grids_may_exceed_cudas_limits)
{
    const size_t pair[] = {2, 1, 1};
    assert_each_runs_once("count_groups", NULL, (size_t[]){4, 70001, 1}, pair);
    assert_each_runs_once("count_groups", NULL, (size_t[]){2, 2, 66000}, pair);
    assert_each_runs_once("count_flat", NULL, (size_t[]){32, 1, 65537}, (size_t[]){32, 1, 1});
    assert_each_runs_once("count_flat", (size_t[]){1ULL << 33, 5, 6}, (size_t[]){3, 70001, 2},
                          NULL);
}

TEST(flat_ranges_of_any_size_are_covered)
{
    assert_each_runs_once("count_flat", NULL, (size_t[]){1, 1, 1}, NULL);
    assert_each_runs_once("count_flat", NULL, (size_t[]){7, 11, 131}, NULL);
    assert_each_runs_once("count_flat", NULL, (size_t[]){1000003, 1, 1}, NULL);
}

TEST(local_memory_may_exceed_48_kib)
{
    enum { GROUP = 64, ITEMS = 3 * GROUP, SHARE = 300 };
    ur_kernel_handle_t both[] = {fixture_kernel(kernels, "reverse"),
                                 fixture_kernel(kernels, "reverse_in_own")};
    set_u32(both[0], 2, SHARE);
    OK(urKernelSetArgLocal(both[0], 1, sizeof(uint32_t) * GROUP * SHARE, NULL));
    OK(urKernelSetArgLocal(both[1], 1, sizeof(uint32_t) * GROUP, NULL));
    for (size_t k = 0; k < US_COUNT(both); k++) {
        uint32_t *out = output_of(both[k], ITEMS * sizeof *out, NULL, (size_t[]){ITEMS, 1, 1},
                                  (size_t[]){GROUP, 1, 1});
        for (uint32_t i = 0; i < ITEMS; i++)
            assert_int_equal(out[i], i ^ (GROUP - 1));
        free(out);
    }
}

static int64_t sum_of_first(int64_t count)
{
    return (count * (count - 1) / 2 << 31) + count;
}

TEST(groups_fold_across_whole_and_partial_warps)
{
    static const size_t sizes[] = {1, 20, 32, 75, 1024};
    for (size_t s = 0; s < US_COUNT(sizes); s++) {
        int64_t size = (int64_t)sizes[s];
        int64_t (*out)[4] = output_of(fixture_kernel(kernels, "fold"), 2 * size * sizeof *out, NULL,
                                      (size_t[]){2 * size, 1, 1}, (size_t[]){size, 1, 1});
        for (int64_t i = 0; i < 2 * size; i++) {
            int64_t mine = i % size;
            const int64_t expected[] = {sum_of_first(size), sum_of_first(mine + 1),
                                        mine * (mine - 1) / 2, (size - 1) << 31 | 1};
            assert_memory_equal(out[i], expected, sizeof expected);
        }
        free(out);
    }
}

TEST(math_comes_from_libdevice)
{
    float *values = (float *)fixture_shared(0, 100, 0);
    for (int i = 0; i < 100; i++)
        values[i] = (float)(i * i * i);
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "wave");
    set_pointer(kernel, 0, values);
    OK(run_range(queue, kernel, NULL, (size_t[]){100, 1, 1}, NULL));
    for (int i = 0; i < 100; i++)
        assert_float_equal(values[i], exp(sin(i * i * i)), 2e-6);
    OK(urKernelRelease(kernel));
    fixture_free(values);
}

/* The first launch earns code that assumes three aligned, separate arrays. */
TEST(special_code_is_not_used_where_its_facts_fail)
{
    enum { ITEMS = 4000001, BYTES = (ITEMS + 1) * sizeof(float) };
    float *numbers = malloc(BYTES);
    assert_non_null(numbers);
    for (int i = 0; i <= ITEMS; i++)
        numbers[i] = (float)(i % 1000);
    float *a = device_copy(queue, NULL, BYTES), *b = device_copy(queue, numbers, BYTES),
          *c = device_copy(queue, numbers, BYTES);
    float *const launches[][3] = {{a, b, c}, {a, a, c + 1}, {a, b + 1, a}};
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "triad");
    for (size_t l = 0; l < US_COUNT(launches); l++) {
        for (uint32_t i = 0; i < 3; i++)
            set_pointer(kernel, i, launches[l][i]);
        OK(run_range(queue, kernel, NULL, (size_t[]){ITEMS, 1, 1}, NULL));
    }
    float *seen = host_copy(queue, a, BYTES);
    for (int i = 0; i <= ITEMS; i++)
        if (seen[i] != (i < ITEMS ? 12 * numbers[i] + 10 * numbers[i + 1] : 0))
            fail_msg("element %d is %g", i, seen[i]);
    free(seen);
    free(numbers);
    OK(urKernelRelease(kernel));
    for (size_t i = 0; i < 3; i++)
        fixture_free(launches[0][i]);
}

TEST(a_product_with_ragged_edges_is_exact)
{
    enum { WIDTH = 1004, HEIGHT = 901, DEPTH = 12 };
    static uint32_t numbers[WIDTH * DEPTH];
    for (uint32_t i = 0; i < US_COUNT(numbers); i++)
        numbers[i] = i * 2654435761U;
    uint32_t *a = device_copy(queue, numbers, sizeof numbers),
             *b = device_copy(queue, numbers, sizeof numbers);
    ur_kernel_handle_t kernel = fixture_kernel(kernels, "product");
    set_pointer(kernel, 1, a);
    set_pointer(kernel, 2, b);
    set_u32(kernel, 3, WIDTH);
    set_u32(kernel, 4, DEPTH);
    uint32_t *c =
        output_of(kernel, sizeof *c * WIDTH * HEIGHT, NULL, (size_t[]){WIDTH - 1, HEIGHT, 1}, NULL);
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++) {
        uint32_t x = i % WIDTH, y = i / WIDTH, sum = 0;
        for (uint32_t k = 0; k < DEPTH && x < WIDTH - 1; k++)
            sum += numbers[y * DEPTH + k] * numbers[k * WIDTH + x];
        if (c[i] != sum)
            fail_msg("element %u, %u is %u, not %u", x, y, c[i], sum);
    }
    free(c);
    fixture_free(a);
    fixture_free(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grids_may_exceed_cudas_limits),
        cmocka_unit_test(flat_ranges_of_any_size_are_covered),
        cmocka_unit_test(local_memory_may_exceed_48_kib),
        cmocka_unit_test(groups_fold_across_whole_and_partial_warps),
        cmocka_unit_test(math_comes_from_libdevice),
        cmocka_unit_test(special_code_is_not_used_where_its_facts_fail),
        cmocka_unit_test(a_product_with_ragged_edges_is_exact),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
