/* mutation.h: damaged modules, shared by the seeded test and the fuzzer. */
#pragma once
#include "compiler/module.h"

/* Makes one small change that the module's structure suggests, and returns the new count. */
size_t mutate(uint32_t *words, size_t count, unsigned seed);

typedef struct {
    unsigned refused_modules, refused_kernels, compiled_kernels;
    unsigned unexplained; /* refusals with an empty log */
} outcomes;

/* Indexes the module and reads all its kernels; with `to_code`, compiles them for the CPU too. */
void exercise(us_bytes image, bool to_code, outcomes *seen);
