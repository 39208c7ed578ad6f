/* The vectorizer's random kernels must give the bits that its reference gives.
 *
 *     cuda_random [EVERY [LAUNCHES]]
 *
 * Takes one kernel in EVERY. Run it with several values of UNDERSTUDY_CUDA_JAM, which also makes
 * every launch get code of its own. */
#include "test/cuda/testing.h"
#include "test/vectorizer/launches.h"

static unsigned every = 1, launches = 1;
static ur_queue_handle_t queue;
static uint32_t *inputs; /* on the device; they are the same for all launches */

static void run_on_gpu(void *kernel, const launch_shape *shape, const launch_arguments *values)
{
    if (!inputs)
        inputs = device_copy(queue, values->pointers[IN], INPUTS * sizeof(uint32_t));
    unsigned count = 0, places[IN];
    uint32_t *written[IN];
    for (unsigned p = 0; p < IN; p++) {
        if (p == OUT || values->pointers[p] != values->pointers[OUT]) {
            places[count] = p;
            written[count++] =
                device_copy(queue, values->pointers[p], values->words[p] * sizeof(uint32_t));
        }
        set_pointer(kernel, p, written[count - 1]); /* `again` may be `out`, which it follows */
    }
    set_pointer(kernel, IN, inputs);
    set_pointer(kernel, MIDDLE, inputs + INPUTS / 2);
    OK(urKernelSetArgLocal(kernel, TILE, MAX_GROUP * sizeof(uint32_t), NULL));
    OK(urKernelSetArgLocal(kernel, BINS, MAX_GROUP * sizeof(uint32_t) * 2, NULL));
    for (unsigned p = N; p < PARAMETERS; p++)
        set_u32(kernel, p, values->scalars[p]);
    OK(run_range(queue, kernel, shape->offset, shape->global, shape->local));
    for (unsigned i = 0; i < count; i++) {
        OK(urEnqueueUSMMemcpy(queue, true, values->pointers[places[i]], written[i],
                              values->words[places[i]] * sizeof(uint32_t), 0, NULL, NULL));
        fixture_free(written[i]);
    }
}

TEST(kernels_match_the_reference)
{
    queue = fixture_queue(0, IN_ORDER);
    ur_program_handle_t program = fixture_program(US_KERNEL_DIR "/random.spv");
    unsigned failures = 0;
    for (unsigned k = 0; reference_kernels[k].name; k++) {
        const reference_kernel *reference = &reference_kernels[k];
        dice d = {reference->seed};
        for (unsigned i = 0; i < launches && k % every == 0; i++) {
            ur_kernel_handle_t kernel = fixture_kernel(program, reference->name);
            launch_family family = choose_family(&d);
            if (!launch_agrees_in(&d, &family, reference, run_on_gpu, kernel)) {
                print_error("%s is wrong in launch %u\n", reference->name, i);
                failures++;
            }
            OK(urKernelRelease(kernel));
        }
    }
    fixture_free(inputs);
    OK(urProgramRelease(program));
    fixture_end_queue(queue);
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
    every = argc > 1 ? us_max(strtoul(argv[1], NULL, 10), 1) : every;
    launches = argc > 2 ? strtoul(argv[2], NULL, 10) : launches;
    const struct CMUnitTest tests[] = {cmocka_unit_test(kernels_match_the_reference)};
    return cmocka_run_group_tests(tests, fixture_open, fixture_close);
}
