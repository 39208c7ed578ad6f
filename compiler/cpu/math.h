/* math.h: the math functions that readers leave to the target, on the CPU.
 *
 * They are calls to pure functions named "us.math.*", with scalar arguments and one result. */
#pragma once
#include "compiler/ir/ir.h"

/* Before vectorizing: replaces the calls that have a short form by plain scalar IR in the kernel.
 */
void us_cpu_inline_math(us_ir *ir);

/* Builds what the remaining `call` computes, for `width` lanes; arguments and result are scalars
 * at width 1, else vectors. Inactive lanes hold any bits. The processor has `vector_bits` wide
 * registers. Adds no block. */
LLVMValueRef us_cpu_build_math(us_ir *ir, LLVMValueRef call, LLVMValueRef *arguments,
                               unsigned width, unsigned vector_bits);

/* About how many instructions the remaining `call` takes for one register of lanes. */
unsigned us_cpu_math_cost(LLVMValueRef call);
