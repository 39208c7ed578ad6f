/* pointers.h: what an address is made of, and what it points into. */
#pragma once
#include "compiler/ir/map.h"

/* The address operand of a load, store or atomic; NULL for any other value. */
LLVMValueRef us_access_pointer(LLVMValueRef in);
unsigned us_access_pointer_index(LLVMValueRef in);
LLVMTypeRef us_access_type(LLVMValueRef in);
/* A load or store that is neither atomic nor volatile. */
bool us_is_plain_access(LLVMValueRef in);

/* True if its result depends on its operands alone, and it has no effect. */
bool us_is_pure(LLVMValueRef in);

/* Operand `index` (from 1) of a getelementptr adds `scale` times its value, and `bytes`. A constant
 * operand has scale 0. */
typedef struct {
    int64_t scale, bytes;
} us_gep_term;
us_gep_term us_gep_term_of(const us_ir *ir, LLVMValueRef gep, unsigned index);

/* Strips constant offsets from `pointer`, and returns their sum in *offset. */
LLVMValueRef us_strip_offset(const us_ir *ir, LLVMValueRef pointer, int64_t *offset);

/* The offset in the argument block that `value` is loaded from, or -1. The block is the first
 * parameter of the function. */
int64_t us_argument_offset(const us_ir *ir, LLVMValueRef value);

/* The one value that `pointer` is derived from by offsets, phis and selects: an alloca, a call, a
 * load, a global or a parameter. NULL if there are several. */
LLVMValueRef us_pointer_root(LLVMValueRef pointer);

/* Lists the users of `root` and of all that is derived from it alone: loads, stores and atomics in
 * `accesses`, offsets and merges in `derived`. False if the address has any other use. */
bool us_find_accesses(us_ir *ir, LLVMValueRef root, us_values *accesses, us_values *derived);
