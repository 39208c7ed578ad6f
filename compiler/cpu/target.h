/* target.h: the processor that code is made for. */
#pragma once
#include "compiler/ir/ir.h"

typedef struct {
    unsigned vector_bits, vector_registers;
    unsigned permuted_words; /* of 32 bits, that x86 can pick from in one step; else 0 */
    bool has_masks;          /* masked operations cost no more than plain ones */
    bool has_fma;
} us_cpu_target;

/* `name` is an LLVM processor, or empty for the host. On failure the log says why. */
LLVMTargetMachineRef us_cpu_machine(const char *name, bool optimize, us_log *log,
                                    us_cpu_target *target);
