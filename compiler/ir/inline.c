/* inline.c: makes the kernel one function, as the vectorizer and the checks need it. */
#include "compiler/ir/build.h"
#include "compiler/ir/map.h"

#include <string.h>

/* Call trees can grow exponentially when inlined, so they are measured first. */
enum { MAX_INSTRUCTIONS = 4000000, MAX_CALL_DEPTH = 1000 };

/* Returns the function's size once inlined. A size of 0 marks a function that is being walked. */
static uint64_t inlined_size(us_ir *ir, us_map *sizes, LLVMValueRef function, unsigned depth)
{
    uint64_t *size = us_map_get(sizes, function);
    if (size && *size)
        return *size;
    if (size || depth > MAX_CALL_DEPTH)
        us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                   "kernel %s: calls are recursive, or nest more than %d deep", ir->info->name,
                   MAX_CALL_DEPTH);
    size = US_NEW(&ir->arena, uint64_t, 1);
    us_map_put(ir, sizes, function, size);

    uint64_t total = 0;
    US_EACH_INSTRUCTION (function, in) {
        total++;
        if (us_opcode(in) != LLVMCall)
            continue;
        LLVMValueRef callee = LLVMGetCalledValue(in);
        if (!LLVMIsAFunction(callee))
            us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                       "kernel %s: calls through pointers are not supported", ir->info->name);
        if (!LLVMIsDeclaration(callee))
            total += inlined_size(ir, sizes, callee, depth + 1);
        if (total > MAX_INSTRUCTIONS)
            us_ir_fail(ir, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
                       "kernel %s has more than %d instructions once its calls are inlined",
                       ir->info->name, MAX_INSTRUCTIONS);
    }
    return *size = total;
}

void us_ir_inline(us_ir *ir)
{
    us_map sizes = {0};
    inlined_size(ir, &sizes, ir->kernel, 0);
    LLVMSetLinkage(ir->kernel, LLVMExternalLinkage);
    unsigned noinline = LLVMGetEnumAttributeKindForName("noinline", strlen("noinline"));
    for (LLVMValueRef f = LLVMGetFirstFunction(ir->module); f; f = LLVMGetNextFunction(f)) {
        if (f == ir->kernel || LLVMIsDeclaration(f))
            continue;
        LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, noinline);
        LLVMSetLinkage(f, LLVMInternalLinkage);
        us_add_attribute(ir, f, LLVMAttributeFunctionIndex, "alwaysinline", 0);
    }
    us_ir_passes(ir, "always-inline,globaldce");
}
