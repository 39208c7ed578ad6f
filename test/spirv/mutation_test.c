/* Damaged modules get a log, never a crash. An argument multiplies the number of rounds. */
#include "support/numbers.h"
#include "test/spirv/modules.h"
#include "test/spirv/mutation.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 600, COMPILE_EVERY = 60 };

static unsigned rounds = ROUNDS;

static void survives(void **state)
{
    image original = load_image(*state), damaged = load_image(*state);
    outcomes seen = {0};
    for (unsigned round = 0; round < rounds; round++) {
        unsigned seed = round;
        memcpy(damaged.words, original.words, original.count * sizeof(uint32_t));
        damaged.count = original.count;
        for (unsigned i = 0; i <= round % 3; i++)
            damaged.count = mutate(damaged.words, damaged.count, rand_r(&seed));
        exercise(source_of(damaged).image, round % COMPILE_EVERY == 0, &seen);
    }
    assert_int_equal(seen.unexplained, 0);
    /* The damage reaches every stage. */
    assert_true(seen.refused_modules && seen.refused_kernels && seen.compiled_kernels);
    free(original.words);
    free(damaged.words);
}

int main(int argc, char **argv)
{
    static char *const modules[] = {"assorted", "assorted_O0", "core", "lines", "specialized"};
    if (argc > 1)
        rounds *= strtoul(argv[1], NULL, 10);
    struct CMUnitTest tests[US_COUNT(modules)];
    for (size_t i = 0; i < US_COUNT(modules); i++)
        tests[i] = (struct CMUnitTest){modules[i], survives, .initial_state = modules[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
