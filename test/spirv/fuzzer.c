/* libFuzzer's entry points for the SPIR-V reader. */
#include "test/spirv/mutation.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t limit, unsigned seed)
{
    if (seed % 4 == 0)
        return LLVMFuzzerMutate(data, size, limit);
    return mutate((uint32_t *)data, size / sizeof(uint32_t), seed) * sizeof(uint32_t);
}

/* FUZZ_TO_CODE=1 goes on to machine code, which is some twenty times slower. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    outcomes seen = {0};
    exercise((us_bytes){data, size}, getenv("FUZZ_TO_CODE"), &seen);
    if (seen.unexplained)
        abort();
    return 0;
}
