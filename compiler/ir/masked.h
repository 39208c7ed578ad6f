/* masked.h: LLVM's masked loads, stores, gathers and scatters, whose operands differ by version. */
#pragma once
#include "compiler/ir/ir.h"

typedef struct {
    LLVMTypeRef type;
    LLVMValueRef address; /* one pointer for consecutive elements, or a vector of them */
    LLVMValueRef mask;
    LLVMValueRef stored;    /* NULL for a load */
    LLVMValueRef otherwise; /* what a load gives in idle lanes; NULL for poison */
} us_masked_access;

/* False if `in` is none of the four. */
bool us_masked_access_of(LLVMValueRef in, us_masked_access *out);
LLVMValueRef us_build_masked(us_ir *ir, const us_masked_access *access, unsigned alignment);
