/* The vectorizer's random kernels must give the bits that its reference gives. Run it with several
 * values of UNDERSTUDY_CUDA_JAM, which also makes every launch get code of its own. */
#include "test/cuda/testing.h"
#include "test/vectorizer/reference.h"

#include <string.h>

enum { OUT, IN, AGAIN, SUMS, TILE, BINS, N, M };

static const launch_shape shapes[] = {
    {{256, 1, 1}, {128, 1, 1}, {0}},  {{96, 8, 1}, {32, 4, 1}, {0}},
    {{36, 6, 2}, {12, 2, 2}, {0}},    {{48, 16, 1}, {8, 8, 1}, {0}},
    {{74, 5, 1}, {37, 1, 1}, {3, 1}},
};

static bool passes(ur_queue_handle_t queue, ur_program_handle_t program,
                   const reference_kernel *reference, unsigned seed)
{
    const launch_shape *shape = &shapes[seed % US_COUNT(shapes)];
    size_t outputs = PLANES * shape->global[0] * shape->global[1] * shape->global[2];
    const size_t counts[] = {[OUT] = outputs, [IN] = INPUTS, [AGAIN] = outputs, [SUMS] = COUNTERS};
    uint32_t *host[US_COUNT(counts)], *device[US_COUNT(counts)];
    ur_kernel_handle_t kernel = fixture_kernel(program, reference->name);
    for (uint32_t b = 0; b < US_COUNT(counts); b++) {
        host[b] = test_calloc(counts[b], sizeof(uint32_t));
        for (uint32_t i = 0; i < counts[b]; i++)
            host[b][i] = (i * 7 + b + seed) * 2246822519U >> (1 + i % 23);
        device[b] = device_copy(queue, host[b], counts[b] * sizeof(uint32_t));
        set_pointer(kernel, b, b == AGAIN && seed & 1 ? device[OUT] : device[b]);
    }
    const launch_arguments arguments = {
        host[OUT],    host[IN], host[seed & 1 ? OUT : AGAIN], host[SUMS], (int)shape->global[0] - 3,
        1 + seed % 19};
    OK(urKernelSetArgLocal(kernel, TILE, MAX_GROUP * sizeof(uint32_t), NULL));
    OK(urKernelSetArgLocal(kernel, BINS, MAX_GROUP * sizeof(uint32_t), NULL));
    set_u32(kernel, N, arguments.n);
    set_u32(kernel, M, arguments.m);
    OK(run_range(queue, kernel, shape->offset, shape->global, shape->local));
    OK(urKernelRelease(kernel));
    reference_run(reference, shape, &arguments);

    bool right = true;
    for (uint32_t b = 0; b < US_COUNT(counts); b++) {
        uint32_t *seen = host_copy(queue, device[b], counts[b] * sizeof(uint32_t));
        right &= memcmp(seen, host[b], counts[b] * sizeof(uint32_t)) == 0;
        free(seen);
        test_free(host[b]);
        fixture_free(device[b]);
    }
    return right;
}

static unsigned rounds = 1;

TEST(kernels_match_the_reference)
{
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/random.spv");
    unsigned failures = 0;
    for (unsigned k = 0; reference_kernels[k].name; k++) {
        for (unsigned seed = k; seed < k + rounds; seed++) {
            if (passes(queue, program, &reference_kernels[k], seed))
                continue;
            print_error("%s is wrong with seed %u\n", reference_kernels[k].name, seed);
            failures++;
        }
    }
    OK(urProgramRelease(program));
    fixture_end_queue(queue);
    assert_int_equal(failures, 0);
}

/* The argument, if any, is how many launches each kernel gets. */
int main(int argc, char **argv)
{
    rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : rounds;
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_match_the_reference)};
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
