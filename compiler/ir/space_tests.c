/* space_tests.c: answers where a pointer lies, if its root tells.
 *
 *   before:  %b = us.IS_LOCAL(%alloca + 8)      after:  %b = false */
#include "compiler/ir/build.h"
#include "compiler/ir/builtins.h"
#include "compiler/ir/passes.h"
#include "compiler/ir/pointers.h"

void us_fold_space_tests(us_ir *ir)
{
    US_EACH_INSTRUCTION (ir->kernel, in) {
        us_builtin test = us_builtin_of(in);
        if (test != US_IS_LOCAL && test != US_IS_PRIVATE)
            continue;
        LLVMValueRef root = us_pointer_root(LLVMGetOperand(in, 0));
        if (!root)
            continue;
        bool is_private = us_opcode(root) == LLVMAlloca;
        bool is_local = us_builtin_of(root) == US_LOCAL_MEMORY;
        if (is_private || is_local || us_argument_offset(ir, root) >= 0)
            us_replace(in, us_const_int(ir->i1, test == US_IS_LOCAL ? is_local : is_private));
    }
}
