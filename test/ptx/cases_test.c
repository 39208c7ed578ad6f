/* ptx_cases FILE.ptx...: every kernel must give what a GPU gave for the one of its name. */
#include "support/numbers.h"
#include "test/common/files.h"
#include "test/common/fixture.h"
#include "test/ptx/cases.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t run(ur_program_handle_t program, const ptx_case *wanted)
{
    ur_kernel_handle_t kernel = fixture_kernel(program, wanted->name);
    uint32_t *in = fixture_shared(0, CASE_WORDS, 0), *out = fixture_shared(0, CASE_WORDS, 0);
    case_prepare(in, out);
    OK(urKernelSetArgPointer(kernel, 0, NULL, in));
    OK(urKernelSetArgPointer(kernel, 1, NULL, out));
    const size_t local[] = {wanted->block[0], wanted->block[1]};
    uint32_t blocks = CASE_BLOCKS;
    if (wanted->cooperative)
        OK(urKernelSuggestMaxCooperativeGroupCount(kernel, fixture.devices[0], 2, local, 0,
                                                   &blocks));
    const size_t global[] = {local[0] * us_min(blocks, CASE_BLOCKS), local[1]};
    const ur_kernel_launch_property_t together = {UR_KERNEL_LAUNCH_PROPERTY_ID_COOPERATIVE,
                                                  {.cooperative = 1}};
    ur_queue_handle_t queue = fixture_queue(0, IN_ORDER);
    OK(urEnqueueKernelLaunch(queue, kernel, 2, NULL, global, local, wanted->cooperative, &together,
                             0, NULL, NULL));
    fixture_end_queue(queue);
    uint64_t digest = case_digest(out);
    fixture_free(in);
    fixture_free(out);
    OK(urKernelRelease(kernel));
    return digest;
}

static void kernels_give_what_a_gpu_gave(void **state)
{
    char *text = (char *)read_whole_file(*state).data;
    char *recorded = (char *)read_whole_file(US_KERNEL_DIR "/cases/recorded.txt").data;
    assert_non_null(strstr(recorded, "version 1,"));
    ur_program_handle_t program;
    OK(urProgramCreateWithBinary(fixture.context, 1, fixture.devices, &(size_t){strlen(text)},
                                 (const uint8_t **)&text, NULL, &program));
    OK(urProgramBuild(fixture.context, program, NULL));
    unsigned count = 0, wrong = 0;
    ptx_case kernel;
    for (const char *rest = text; case_next(&rest, &kernel); count++) {
        char line[128];
        (void)snprintf(line, sizeof line, "\n%s\t%016" PRIx64, kernel.name, run(program, &kernel));
        if (!strstr(recorded, line) && ++wrong)
            print_error("%s differs\n", kernel.name);
    }
    OK(urProgramRelease(program));
    free(recorded);
    free(text);
    assert_true(count > 0 && !wrong);
}

int main(int argc, char **argv)
{
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        const struct CMUnitTest tests[] = {
            {argv[i], kernels_give_what_a_gpu_gave, .initial_state = argv[i]}};
        failures += cmocka_run_group_tests(tests, fixture_open, fixture_close);
    }
    return failures;
}
