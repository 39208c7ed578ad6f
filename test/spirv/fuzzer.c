/* libFuzzer's entry points for the SPIR-V and PTX readers. */
#include "test/spirv/mutation.h"

#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

__attribute__((visibility("default"))) size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                                                      size_t limit, unsigned seed)
{
    /* SPIR-V begins with the byte 3; anything else is taken for PTX, which is text. */
    if (seed % 4 == 0 || !size || data[0] != 3)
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
