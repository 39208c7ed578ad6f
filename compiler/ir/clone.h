/* clone.h: copies of code, which LLVM's C API does not offer. */
#pragma once
#include "compiler/ir/map.h"

/* Maps each parameter of `from` to the same one of `to`. */
void us_map_parameters(us_ir *ir, us_map *copies, LLVMValueRef from, LLVMValueRef to);

/* Appends to `function` a copy of `start` and all that it reaches, and returns the copy of `start`.
 * `copies` maps what they use from outside, and receives the new blocks and instructions. */
LLVMBasicBlockRef us_clone_blocks(us_ir *ir, LLVMBasicBlockRef start, LLVMValueRef function,
                                  us_map *copies);

/* What `copies` maps the value to, or the value itself if it was not copied. */
LLVMValueRef us_copy_of(const us_map *copies, LLVMValueRef value);

/* Inserts a copy of `in` at the builder's position. It still uses the operands of `in`. */
LLVMValueRef us_clone_instruction(us_ir *ir, LLVMValueRef in);

/* The same, but on other operands. */
LLVMValueRef us_clone_with(us_ir *ir, LLVMValueRef in, LLVMValueRef *operands);

/* For a copy that runs where the original did not: drops the promises not to overflow. */
void us_drop_promises(LLVMValueRef in);
