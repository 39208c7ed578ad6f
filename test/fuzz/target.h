/* target.h: what libFuzzer calls in a target, and what the targets share. */
#pragma once
#include "support/program_info.h"

#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);
#pragma GCC visibility pop

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

/* A finding, unless the condition holds. */
#define REQUIRE(condition)                                                                  \
    ((condition)                                                                            \
         ? (void)0                                                                          \
         : ((void)fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), \
            abort()))

/* The path of a file with these contents, until the next call. */
const char *as_file(us_bytes contents);

/* A random number, for a mutator; 0 if the limit is. */
static inline size_t below(unsigned *seed, size_t limit)
{
    return limit ? rand_r(seed) % limit : 0;
}
